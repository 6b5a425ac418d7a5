"""The Python cost of drawing both eyes, beside the same frame skinned by numpy.

A software rasteriser does a graphics card's work inside each draw call. So the frame is timed with every
draw cut to one triangle an instance and with tiny images, which leaves our own code, the uploads and the
driver's handling of each call. The time of the whole picture on this machine's GL is given apart.
"""

import io
import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import moderngl
import numpy as np
from PIL import Image

import xrapp
from xrapp.formats.gltf.builder import Builder
from xrapp.hands.hand import ShownHand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.render import renderer as rendering
from xrapp.render import shadows
from xrapp.render.appearances import Appearances
from xrapp.render.camera import lens
from xrapp.render.canvas import Canvas
from xrapp.render.context import offscreen_context
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import skin
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import View
from xrapp.tracking.person import Person
from xrapp.world.scene_file import demo_scene
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import State

EYES = ((-0.032, (-1.38, 0.84, -1.43, 0.97)), (0.032, (-0.84, 1.38, -1.43, 0.97)))
ROOM = [Shape("box", Pose((n - 20.0, 1.3, -6.0)), (0.9, 2.6, 0.1)) for n in range(40)]

VALID = Path(__file__).resolve().parents[2] / "shared/data/models/valid"


def write_large_room(path: Path) -> None:
    """Write 1,000 meshes of 500 triangles, each with its own material.

    A third have one of 100 pictures of three sizes, some of those a normal map too, and 20 are glass.
    """
    random, builder = np.random.default_rng(0), Builder()
    for number in range(100):
        file, noise = io.BytesIO(), random.integers(256, size=(32, 32, 3), dtype=np.uint8)
        Image.fromarray(noise).resize((256 << number % 3,) * 2).save(file, "JPEG")
        builder.add(
            "textures", {"source": builder.add("images", {"bufferView": builder.view(file.getvalue())})}
        )
    uvs = np.stack(np.meshgrid(np.linspace(0, 1, 26), np.linspace(0, 1, 11)), axis=-1).reshape(-1, 2)
    grid = np.arange(len(uvs)).reshape(11, 26)
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], -1)[
        ..., [0, 1, 2, 0, 2, 3]
    ]
    for number in range(1000):
        base = {"baseColorFactor": [*random.random(3), 0.4], "roughnessFactor": random.random()}
        look = {"pbrMetallicRoughness": base, "alphaMode": "OPAQUE" if number % 50 else "BLEND"}
        if number % 3 == 0:
            base["baseColorTexture"] = {"index": number % 100}
        if number % 12 == 0:
            look["normalTexture"] = {"index": (number + 3) % 100}
        vertices = np.column_stack([uvs, random.normal(0, 0.01, len(uvs))])
        columns = {"POSITION": vertices, "NORMAL": vertices * 0 + (0, 0, 1), "TEXCOORD_0": uvs}
        primitive = {
            "attributes": {name: builder.accessor(rows) for name, rows in columns.items()},
            "indices": builder.accessor(corners.ravel(), "<u2"),
            "material": builder.add("materials", look),
        }
        place = random.uniform((-10, 0, -10), (10, 3, 10)).tolist()
        builder.add(
            "nodes", {"mesh": builder.add("meshes", {"primitives": [primitive]}), "translation": place}
        )
    builder.write(path)


def large_room(context: moderngl.Context) -> tuple[rendering.Renderer, State]:
    """Load the large room and the VALID avatars, and print how long the room took."""
    files = sorted(VALID.glob("*.glb"))
    appearances = Appearances(files[0])
    with tempfile.TemporaryDirectory() as folder:
        write_large_room(path := Path(folder, "room.glb"))
        began, began_cpu = time.perf_counter(), time.process_time()
        renderer = rendering.Renderer(
            context, [Shape("model", Pose(), (1, 1, 1), model=str(path))], appearances
        )
        context.finish()
    cpu, wall = time.process_time() - began_cpu, time.perf_counter() - began
    print(f"Reading and uploading the large room: {cpu:.2f} s of CPU, {wall:.2f} s on the wall clock")
    state = crowd(8)
    others = tuple(replace(each, avatar=files[n % len(files)].stem) for n, each in enumerate(state.others))
    return renderer, replace(state, others=others)


def crowd(count: int, tracked: bool = True, heading: float = 0.0) -> State:
    """Return people in a ring, with 30 moving shapes and a label. The local one faces `heading`."""
    rest, people = Body.t_pose(), []
    for n in range(count):
        place = Pose.on_floor(0, 0, heading + n * math.tau / count) @ Pose((0.0, 0.0, 2.5))
        body = Body(place.apply_rows(rest.joints), rest.offsets)
        left, right = (ShownHand(from_hinges(side, body.wrist(side), POSES["point"])) for side in Side)
        people.append(Person(f"person {n}", body.eyes, (left, right) if tracked else (None, None), body))
    kinds = ("box", "sphere", "cylinder")
    shapes = tuple(Shape(kinds[n % 3], Pose((n / 10 - 1.5, 1.0, 0.0)), (0.06, 0.06, 0.06)) for n in range(30))
    labels = (Label("A label", (0.0, 1.3, 0.0)),)
    return State(0.0, Pose(), people[0], tuple(people[1:]), shapes=shapes, labels=labels)


def milliseconds(work, repeats: int, clock=time.thread_time) -> str:
    times = []
    for _ in range(repeats + 3):
        began = clock()
        work()
        times.append(clock() - began)
    median, worst = np.percentile(times[3:], (50, 99)) * 1e3
    return f"{median:8.2f} {worst:8.2f}"


def cut_draws() -> list[int]:
    """Cut every draw from now on to one triangle an instance. Return a list that grows with each."""
    render, calls = moderngl.VertexArray.render, []

    def render_one_triangle(array, mode=None, vertices=-1, first=0, instances=-1):
        calls.append(1)
        render(array, mode, 3, first, instances)

    moderngl.VertexArray.render = render_one_triangle
    return calls


def main() -> None:
    context = offscreen_context()
    print(f"{context.info['GL_RENDERER']}\n{'ms a frame':70} {'median':>8} {'p99':>8}")
    renderer, picture, busiest = rendering.Renderer(context, ROOM), Canvas(context, (1280, 720)), crowd(8)

    def whole_picture() -> None:
        renderer.prepare(busiest)
        renderer.draw(lens(busiest.me.head, picture.aspect, 1.4), picture, first_person=True)
        picture.picture()

    def skin_in_numpy() -> None:
        appearances = renderer.people.appearances
        for person in busiest.people:
            skin(appearances.own.meshes[0], appearances.own.matrices(person.body))
            for model, shown in zip(appearances.hands, person.hands):
                skin(model.meshes[0], model.matrices(shown.hand))

    print(
        f"{'8 people, one whole 1280 x 720 picture, wall clock':70}",
        milliseconds(whole_picture, 10, time.perf_counter),
    )
    print(f"{'8 people, skinning alone in numpy':70}", milliseconds(skin_in_numpy, 10))

    calls, shadows.PIXELS, canvas = cut_draws(), 16, Canvas(context, (16, 16))
    targets = [context.framebuffer(context.texture(canvas.size, 4)) for _ in EYES]

    def row(name: str, renderer: rendering.Renderer, state: State) -> None:
        def both_eyes() -> None:
            calls.clear()
            renderer.prepare(state)
            for (offset, tangents), target in zip(EYES, targets):
                eye = View(state.me.head @ Pose((offset, 0.0, 0.0)), tangents)
                renderer.draw(eye, canvas, first_person=True)
                canvas.resolve(target)

        figures = milliseconds(both_eyes, 1000)
        print(f"{f'{name}, {len(calls)} draw calls':70}", figures)

    renderer = rendering.Renderer(context, ROOM)
    for count, tracked in ((1, True), (8, True), (8, False), (32, True)):
        row(f"{count} people, {'tracked' if tracked else 'relaxed'} hands", renderer, crowd(count, tracked))

    large = large_room(context) if VALID.is_dir() else None
    if large is not None:
        row("8 VALID avatars, large room", *large)

    scene = demo_scene()
    shapes = scene.shapes() + scene.decor
    with xrapp.run(scene="demo", headless=True, seconds=0.01) as run:
        furnished = replace(crowd(8, heading=-math.pi / 2), shapes=next(iter(run)).shapes)
    row("8 people, demo room without its mirror", rendering.Renderer(context, shapes), furnished)
    renderer = rendering.Renderer(context, shapes, mirrors=scene.mirrors)
    row("8 people, demo room, mirror in view", renderer, furnished)
    moderngl.VertexArray.render = lambda *given, **named: calls.append(1)
    moderngl.Context.copy_framebuffer = lambda *given: None
    row("The same, with the driver's draws and copies left out", renderer, furnished)
    if large is not None:
        row("8 VALID avatars, large room, likewise", *large)
        renderer, state = large
        posing = milliseconds(lambda: renderer.people.batches(state), 1000)
        print(f"{'Of that, posing their bodies, fingers and faces':70}", posing)


if __name__ == "__main__":
    main()
