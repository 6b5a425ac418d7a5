"""A scene: a floor and the objects on it, and what a kind of object declares."""

import hashlib
import json
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from xrapp.errors import suggest
from xrapp.formats.toml_table import REQUIRED, Table
from xrapp.formats.values import MAX_METRES, identifier
from xrapp.interact.interactable import Interactable
from xrapp.interact.obstacles import Obstacle, between
from xrapp.motion import floor
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.tracking.stream import Stream
from xrapp.world.scenery import Scenery
from xrapp.world.shapes import Shape

T = TypeVar("T")

_THIN = 0.2
"""Metres. The corners of a thinner box are too small to matter, so one line stands for it."""


@dataclass
class Scene:
    """The default is a bare floor. Each kind adds its objects in `parse_scene`, and nothing changes after."""

    solids: tuple[Shape, ...] = ()
    """Walls and furniture."""
    models: tuple[Shape, ...] = ()
    decor: tuple[Shape, ...] = ()
    """What is drawn, and is in nobody's way."""
    mirrors: tuple[Shape, ...] = ()
    """Boxes whose +Z face reflects."""
    scenery: Scenery = Scenery()  # noqa: RUF009
    obstacles: tuple[Obstacle, ...] = ()
    """What nobody walks through and never moves."""
    interactables: dict[str, Callable[[], Interactable]] = field(default_factory=dict)
    """By id, what makes each anew for a World."""
    objects: list[object] = field(default_factory=list)
    """All else that the kinds have read, for `all`."""
    source: dict[str, Any] = field(default_factory=dict, repr=False)
    """The TOML with absolute paths, from which `parse_scene` makes this scene again."""
    parsed: dict[str, Any] = field(default_factory=dict, repr=False)
    """The checked values that differ from their defaults, under the file's keys."""
    _linking: list[Table] = field(default_factory=list, repr=False)

    @property
    def digest(self) -> str:
        """Equal for equal scenes, however they are typed, and whatever keys and kinds later versions add."""
        return hashlib.sha256(json.dumps(_canonical(self.parsed), sort_keys=True).encode()).hexdigest()

    def all(self, kind: type[T]) -> list[T]:
        return [each for each in self.objects if isinstance(each, kind)]

    def shapes(self) -> tuple[Shape, ...]:
        """Return all that never moves."""
        return self.solids + self.models

    def add_solids(self, shapes: Iterable[Shape], blocking: Iterable[Shape]) -> None:
        """Add shapes that are drawn and carry props, and upright boxes that walkers go round."""
        self.solids += tuple(shapes)
        self.obstacles += tuple(obstacle for box in blocking for obstacle in _footprint(box))

    def add_interactable(self, table: Table, kind: Callable[..., Interactable], *arguments: Any) -> None:
        """Add `kind(id, *arguments, link)`, with the table's `id` and `link`."""
        self.add_factory(table, partial(kind, table.text("id"), *arguments, table.text("link", "")))

    def add_factory(self, table: Table, make: Callable[[], Interactable]) -> None:
        """Add what `make` returns, under the table's `id`."""
        self.interactables[_new_id(table, "id", self.interactables)] = make
        if "link" in table:
            self._linking.append(table)

    def check_id(self, table: Table, id: str) -> None:
        if id not in self.interactables:
            raise table.error(
                f"nothing that can be used has the id {id!r}. {suggest(id, self.interactables)}"
            )

    def check_links(self) -> None:
        for table in self._linking:
            self.check_id(table, table.text("link"))


class Kind(NamedTuple):
    """A kind of object. Its module in `objects/` has one as `KIND`."""

    key: str | None
    """At the top of a scene file. None for a kind that stands within other tables."""
    read: Callable[[Table, Scene], None]
    """It takes the whole file, and adds its own objects to the scene."""
    stream: Stream | None = None
    """What a recording holds of each in every tick."""
    locate: Callable[[Table, Path], None] | None = None
    """It makes the names of files absolute, given the scene's folder."""


def read_spot(table: Table) -> Pose:
    x, z = table.numbers("position", 2, low=-MAX_METRES, high=MAX_METRES)
    return Pose.on_floor(x, z, read_heading(table))


def read_heading(table: Table) -> float:
    return math.radians(table.number("heading", 0.0))


def read_colour(table: Table, default: Vec3) -> Vec3:
    return table.numbers("colour", 3, default, 0.0, 1.0)


def read_position(table: Table) -> Vec3:
    return table.numbers("position", 3, low=-MAX_METRES, high=MAX_METRES)


def by_id(tables: list[Table], key: str = "id") -> dict[str, Table]:
    found: dict[str, Table] = {}
    for table in tables:
        found[_new_id(table, key, found)] = table
    return found


def _new_id(table: Table, key: str, taken: Collection[str]) -> str:
    if (name := table.checked(key, REQUIRED, identifier)) in taken:
        raise table.error(f"the {key} {name!r} is taken. Give each its own.")
    return name


def _footprint(box: Shape) -> list[Obstacle]:
    along, across = box.size[0] / 2 + 0j, box.size[2] / 2 * 1j
    if abs(across) > abs(along):
        along, across = across, along
    radius = abs(across)
    if 2 * radius <= _THIN:
        end = along * (1 - radius / abs(along))
        return [between(floor.moved(-end, box.pose), floor.moved(end, box.pose), radius)]
    corners = [floor.moved(a * along + b * across, box.pose) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    return [between(corners[index - 1], corner, 0.0) for index, corner in enumerate(corners)]


def _canonical(value: Any) -> Any:
    """Leave out the kinds and tables that hold nothing, and the sign of zero."""
    if isinstance(value, dict):
        entries = {key: _canonical(each) for key, each in value.items()}
        return {key: each for key, each in entries.items() if each not in ([], {})}
    if isinstance(value, list | tuple):
        return list(map(_canonical, value))
    return value + 0.0 if isinstance(value, float) else value
