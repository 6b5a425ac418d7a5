"""Several moments side by side in one picture, to look at motion without a window."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from xrapp.errors import XrappError, suggest
from xrapp.files import whole_file
from xrapp.hands.hand import Hand, ShownHand
from xrapp.render import camera as cameras
from xrapp.render.canvas import Canvas
from xrapp.render.context import offscreen_context
from xrapp.render.lettering import main_font_file
from xrapp.render.overlay import Overlay
from xrapp.render.renderer import Renderer
from xrapp.render.wardrobe import Wardrobe
from xrapp.rig.body import Body
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import View
from xrapp.tracking.person import Person
from xrapp.world.shapes import Shape
from xrapp.world.state import State

SIDES = {"three-quarter": (35, 11), "front": (0, 5), "side": (-90, 5), "back": (180, 11), "top": (180, 88)}
"""Bearing from the first moment's heading, and elevation, in degrees."""

Moment = State | Person | Body | Hand


def as_state(moment: Moment, time: float = 0.0) -> State:
    """Return a State that holds only `moment`."""
    if isinstance(moment, Hand):
        shown = ShownHand(moment)
        moment = Person("me", hands=(None, shown) if moment.side else (shown, None))
    if isinstance(moment, Body):
        moment = Person("me", moment.eyes, body=moment)
    return State(time, Pose(), moment) if isinstance(moment, Person) else moment


def save_strip(
    path: Path | str,
    moments: Iterable[Moment],
    camera: str | View | Callable[[State], View] = "three-quarter",
    shapes: Iterable[Shape] = (),
    size: tuple[int, int] = (240, 340),
    columns: int = 8,
    captions: Sequence[str] = (),
    overlays: Sequence[Overlay] = (),
    wardrobe: Wardrobe | None = None,
) -> None:
    """Write a PNG with one picture of `size` for each moment.

    `camera` is one of `SIDES`, which follows at a fixed direction and distance; "auto", which avoids walls;
    "first" for first person; or a `View`, such as `camera.look_at` makes, or a function that returns one.
    """
    states, shapes = [as_state(moment) for moment in moments], tuple(shapes)
    context = offscreen_context()
    renderer, canvas = Renderer(context, shapes, wardrobe), Canvas(context, size)
    columns = min(columns, len(states))
    sheet = Image.new("RGB", (size[0] * columns, size[1] * math.ceil(len(states) / columns)))
    pen, font = ImageDraw.Draw(sheet), ImageFont.truetype(main_font_file(), 13)
    for index, (state, view) in enumerate(zip(states, _views(states, camera, shapes, canvas.aspect))):
        points = np.concatenate(cameras.subjects(state)[0])
        x, y, z = points.mean(axis=0).tolist()
        reach = float(np.clip(2.5 * np.ptp(points, axis=0).max(), 0.5, 7.0))
        renderer.prepare(state, overlays[index] if index < len(overlays) else None, (x, y, z), reach)
        renderer.draw(view, canvas, first_person=camera == "first")
        left, top = index % columns * size[0], index // columns * size[1]
        sheet.paste(canvas.picture(), (left, top))
        if index < len(captions):
            pen.text((left + 5, top + 4), captions[index], "white", font, stroke_width=2, stroke_fill="black")
    canvas.release()
    with whole_file(Path(path)) as partial:
        sheet.save(partial)


def _views(
    states: list[State],
    camera: str | View | Callable[[State], View],
    shapes: tuple[Shape, ...],
    aspect: float,
) -> list[View]:
    if not isinstance(camera, str):
        return [camera if isinstance(camera, View) else camera(state) for state in states]
    if camera == "first":
        return [cameras.lens(state.me.head or state.origin, aspect, math.radians(85)) for state in states]
    if camera == "auto":
        return [cameras.AutoCamera(shapes).view(state, aspect) for state in states]
    if camera not in SIDES:
        raise XrappError(f"There is no camera {camera!r}. {suggest(camera, [*SIDES, 'auto', 'first'])}")
    bearing, elevation = map(math.radians, SIDES[camera])
    direction = cameras.Orbit((0, 0, 0), cameras.subjects(states[0])[1] + bearing, elevation)
    clouds = [np.concatenate(cameras.subjects(state)[0]) for state in states]
    orbits = [
        direction.fitted(points, aspect, 0.02 + 0.11 * np.ptp(points, axis=0).max()) for points in clouds
    ]
    distance = max(orbit.distance for orbit in orbits)
    farthest = [cameras.Orbit(orbit.target, orbit.bearing, elevation, distance) for orbit in orbits]
    return [cameras.lens(orbit.pose, aspect) for orbit in farthest]
