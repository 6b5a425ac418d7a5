"""The tables of a scene file that can be used: doors, buttons and beams, and characters who use them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from xrapp.errors import suggest
from xrapp.formats.toml_table import Table
from xrapp.interact.leaves import DoorSpec
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.scene_values import MAX_METRES, by_id, read_colour, read_heading, read_spot

_MOST = 256
_DOOR_KEYS = (
    *("id", "position", "heading", "kind", "hinge", "opens", "width", "handle_height", "locked"),
    *("closer", "link", "wall", "colour"),
)
_POINT_KEYS = ("id", "position", "heading", "link")
_BEAM_KEYS = (*_POINT_KEYS, "height", "width")
_CHARACTER_KEYS = ("name", "position", "heading", "visits", "pause")


@dataclass(frozen=True)
class FixtureSpec:
    kind: str
    """A button, a beam, or a point on another object."""
    id: str
    point: Vec3
    heading: float
    link: str = ""
    width: float = 0.0


@dataclass(frozen=True)
class CharacterSpec:
    name: str
    spot: Pose
    visits: tuple[str, ...]
    """The ids of what it uses in turn, over and over."""
    pause: float
    """Seconds between two visits."""


def read_fittings(
    scene: Table, hosts: Sequence[tuple[Table, Pose]]
) -> tuple[tuple[DoorSpec, ...], tuple[FixtureSpec, ...], tuple[CharacterSpec, ...]]:
    """`hosts` are the objects that may have an `interact` table, each with its pose."""
    doors, buttons = scene.tables("door", _DOOR_KEYS, _MOST), scene.tables("button", _POINT_KEYS, _MOST)
    beams = scene.tables("beam", _BEAM_KEYS, _MOST)
    points = [(host.table("interact", _POINT_KEYS), pose) for host, pose in hosts if "interact" in host]
    named = by_id([*doors, *buttons, *beams, *(table for table, _ in points)])
    for table in named.values():
        if "link" in table:
            _check_id(table, table.text("link"), named)
    fixtures = (
        *(_point("button", table, Pose()) for table in buttons),
        *map(_beam, beams),
        *(_point("point", table, pose) for table, pose in points),
    )
    characters = by_id(scene.tables("character", _CHARACTER_KEYS, 16), "name")
    return tuple(map(_door, doors)), fixtures, tuple(_character(each, named) for each in characters.values())


def _check_id(table: Table, name: str, ids: Collection[str]) -> None:
    if name not in ids:
        raise table.error(f"nothing that can be used has the id {name!r}. {suggest(name, ids)}")


def _door(table: Table) -> DoorSpec:
    x, _, z = read_spot(table).position
    kind = table.choice("kind", ("single", "double", "sliding"), "single")
    if isinstance(table.values.get("closer", True), bool):
        closer = DoorSpec.closer if table.flag("closer", True) else math.inf
    else:
        closer = table.number("closer", low=0, high=3600)
    if isinstance(table.values.get("wall"), list):
        wall = table.numbers("wall", 2, low=0, high=MAX_METRES)
    else:
        wall = (table.number("wall", 2.0, 0, MAX_METRES),) * 2
    return DoorSpec(
        id=table.text("id"),
        place=complex(x, z),
        heading=read_heading(table),
        kind=kind,
        hinge=table.choice("hinge", ("left", "right"), "left"),
        opens=table.choice("opens", ("back", "front"), "back"),
        width=table.number("width", 1.6 if kind == "double" else 0.9, 0.3, 4.0),
        handle_height=table.number("handle_height", 1.0, 0.05, 3.0),
        locked=table.flag("locked", False),
        closer=closer,
        link=table.text("link", ""),
        wall=wall,
        colour=read_colour(table, (0.55, 0.68, 0.74) if kind == "sliding" else DoorSpec.colour),
    )


def _point(kind: str, table: Table, host: Pose) -> FixtureSpec:
    """The position is from the spot on the floor under the host, along the host's axes."""
    foot = Pose.on_floor(host.position[0], host.position[2], host.heading)
    point = foot.apply(table.numbers("position", 3, low=-MAX_METRES, high=MAX_METRES))
    return FixtureSpec(
        kind, table.text("id"), point, foot.heading + read_heading(table), table.text("link", "")
    )


def _beam(table: Table) -> FixtureSpec:
    x, _, z = read_spot(table).position
    point, width = (x, table.number("height", 1.4, 0.3, 3.0), z), table.number("width", 1.6, 0.6, 20)
    return FixtureSpec("beam", table.text("id"), point, read_heading(table), table.text("link", ""), width)


def _character(table: Table, ids: Collection[str]) -> CharacterSpec:
    visits = table.values.get("visits", [])
    if not isinstance(visits, list) or not all(isinstance(name, str) for name in visits):
        raise table.error(f'visits must be a list of ids, such as ["front", "back"], not {visits!r}.')
    for name in visits:
        _check_id(table, name, ids)
    return CharacterSpec(
        table.text("name"), read_spot(table), tuple(visits), table.number("pause", 1.0, 0, 3600)
    )
