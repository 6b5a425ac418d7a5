"""Text and fixed shapes that a script shows to the local person alone."""

from collections.abc import Callable
from typing import Any

from xrapp.errors import XrappError, suggest
from xrapp.formats.values import identifier, number, numbers, pose_of
from xrapp.snapshot import Snapshot, Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.tracking.person import Person
from xrapp.world.looks import look_of
from xrapp.world.part import Context, Part
from xrapp.world.shapes import Label, Shape, colour_of
from xrapp.world.tick import Tick

MAX_SHOWN = 1024
MAX_LETTERS = 2000

_READING_DISTANCE = 1.5


def before_the_eyes(person: Person, rise: float = 0.0) -> Vec3:
    """Return where text is easy to read. It turns with the head, but does not nod with it."""
    head = person.head or Pose((0.0, 1.6, 0.0))
    x, y, z = head.position
    return Pose.on_floor(x, z, head.heading).apply((0.0, y + rise, -_READING_DISTANCE))


def label_of(text: Any, position: Any, height: Any, colour: Any) -> Label:
    if not isinstance(text, str) or len(text) > MAX_LETTERS:
        raise XrappError(f"text must be a string of up to {MAX_LETTERS:,} characters, not {text!r:.80}.")
    place = (0.0, 0.0, 0.0) if position is None else numbers("position", position, 3)
    return Label(text, place, number("height", height, 0.001, 10), colour_of(colour))


def _restored_shapes(stored: Snapshot) -> dict[str, Shape]:
    return {id: Shape(kind, Pose.restored(pose), *frozen(rest)) for id, (kind, pose, *rest) in stored.items()}


class Stimuli(Part):
    name = "stimuli"
    stored = keys(
        shapes=Via("shapes", _restored_shapes),
        labels=Via("_labels", lambda labels: {id: label_of(*label) for id, label in labels.items()}),
        following="_following",
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.shapes: dict[str, Shape] = {}
        self._labels: dict[str, Label] = {}
        self._following: list[str] = []

    @property
    def is_idle(self) -> bool:
        return not (self.shapes or self._labels)

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "add_shape": self._add,
            "move_shape": self._move,
            "remove_shape": self._remove,
            "show_text": self._show_text,
        }

    def step(self, tick: Tick) -> None:
        for id in self._following:
            self._labels[id] = self._labels[id]._replace(position=before_the_eyes(tick.me))
        tick.shapes += self.shapes.values()
        tick.labels += self._labels.values()

    def _add(self, tick: Tick, id: str, **look: Any) -> None:
        self._make_room(identifier("id", id), self.shapes)
        self.shapes[id] = look_of(**look).shown

    def _move(self, tick: Tick, id: str, position: Any, rotation: Any = None) -> None:
        shape = self._find(id)
        pose = pose_of(position, shape.pose.rotation if rotation is None else rotation)
        self.shapes[id] = shape._replace(pose=pose)

    def _remove(self, tick: Tick, id: str) -> None:
        self._find(id)
        del self.shapes[id]

    def _show_text(self, tick: Tick, id: str, text: str, position: Any, height: float, colour: Any) -> None:
        label = label_of(text, position, height, colour)
        self._make_room(identifier("id", id), self._labels)
        self._following = [each for each in self._following if each != id]
        self._labels[id] = label
        if not text:
            del self._labels[id]
        elif position is None:
            self._following.append(id)

    def _find(self, id: str) -> Shape:
        if id not in self.shapes:
            raise XrappError(f"There is no shape {id!r}. {suggest(str(id), self.shapes)}")
        return self.shapes[id]

    def _make_room(self, id: str, shown: dict[str, Any]) -> None:
        if id not in shown and len(shown) >= MAX_SHOWN:
            raise XrappError(f"{MAX_SHOWN:,} are shown already, which is the limit. Remove some.")
