"""A State as the page draws it, in JSON. `page/renderer.js` reads it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from xrapp.errors import warn
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person
from xrapp.world.panels import Panel
from xrapp.world.scene import Scene
from xrapp.world.scenery import Environment
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import State
from xrapp.world.stimulus import Stimulus

from .assets import Assets

_ABOVE_EYES, _TAG_HEIGHT = 0.25, 0.06


class View:
    """One connection's. Each part is sent when it differs from what the page has."""

    def __init__(self, scene: Scene, assets: Assets, shows_names: bool) -> None:
        self._scene, self._assets, self._shows_names = scene, assets, shows_names
        self._fixed = (*scene.shapes(), *scene.decor, *scene.mirrors)
        self._sent: dict[str, object] = {}

    def changes(self, state: State, offset: Pose) -> dict[str, Any]:
        """`offset` is the page's reference space in tracking space. All else is in the world."""
        head = state.me.head or Pose()
        parts: dict[str, tuple[Any, Callable[[Any], Any]]] = {
            "space": (state.origin @ offset, _row),
            "environment": ((state.scenery or self._scene.scenery).environment, self._environment),
            "fixed": (self._fixed, self._shapes),
            "shapes": (state.shapes, self._shapes),
            "labels": ((*state.labels, *self._name_tags(state.others)), list),
            "stimuli": (state.stimuli, lambda stimuli: [self._stimulus(each, head) for each in stimuli]),
            "panels": (state.panels, lambda panels: list(map(_panel, panels))),
            "people": (state.others, lambda people: list(map(_person, people))),
        }
        changed: dict[str, Any] = {"time": state.time}
        for name, (value, convert) in parts.items():
            if self._sent.get(name) != value:
                self._sent[name], changed[name] = value, convert(value)
        return changed

    def _environment(self, environment: Environment) -> dict[str, Any]:
        panorama, sun = environment.panorama, environment.sun
        return {
            "sky": None if panorama else environment.sky,
            "panorama": panorama and self._assets.address("sky", panorama),
            "floor": environment.drawn_floor,
            "sun": sun and sun.direction,
        }

    def _shapes(self, shapes: Iterable[Shape]) -> dict[str, list[float]]:
        """Return a pose, a size and a colour for each, by its kind or its model's address."""
        groups: dict[str, list[float]] = {}
        for kind, (position, rotation), size, colour, model in shapes:
            mesh = self._assets.address("model", model) if kind == "model" else kind
            groups.setdefault(mesh, []).extend((*position, *rotation, *size, *colour))
        return {mesh: _rounded(np.array(values)) for mesh, values in groups.items()}

    def _stimulus(self, stimulus: Stimulus, head: Pose) -> dict[str, Any]:
        """One on the head is given in the head's space, so that the page's own head pose carries it."""
        kind, source = stimulus.kind, stimulus.source
        if kind not in ("text", "image"):
            warn(
                f"The headset's browser shows no {kind} as a stimulus, so {source} is missed. It needs Link."
            )
        return {
            "number": stimulus.number,
            "placement": stimulus.placement,
            "pose": _row(head.inverse() @ stimulus.pose if stimulus.placement == "head" else stimulus.pose),
            "size": stimulus.size,
            "colour": stimulus.colour,
            "text": source if kind == "text" else None,
            "image": self._assets.address("image", source) if kind == "image" else None,
        }

    def _name_tags(self, people: Sequence[Person]) -> Iterable[Label]:
        for person in people if self._shows_names else ():
            if person.name_tag and person.head is not None:
                x, y, z = person.head.position
                yield Label(person.name, (x, y + _ABOVE_EYES, z), _TAG_HEIGHT)


def _panel(panel: Panel) -> dict[str, Any]:
    widgets = [widget._asdict() for widget in panel.widgets]
    return {"pose": _row(panel.pose), "size": panel.size, "widgets": widgets, "beams": panel.beams}


def _person(person: Person) -> dict[str, Any]:
    """A hand has WebXR's joints, so no palm."""
    return {
        "head": person.head and _row(person.head),
        "body": person.body and _rounded(person.body.positions),
        "hands": [_rounded(shown.hand.positions[1:]) for shown in person.hands if shown],
    }


def _row(pose: Pose) -> list[float]:
    return [*pose.position, *pose.rotation]


def _rounded(values: Floats) -> list[float]:
    """Short numbers are quicker to write and to read."""
    return np.round(values.astype(float), 5).ravel().tolist()
