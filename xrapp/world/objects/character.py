"""`[[character]]`: a character of the scene's own, who stands until directed or goes from thing to thing."""

import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from xrapp.errors import XrappError
from xrapp.files import folded
from xrapp.formats.toml_table import Table
from xrapp.formats.values import identifier, number, numbers
from xrapp.spatial.pose import Pose
from xrapp.world.objects.model import find_named
from xrapp.world.scene import Kind, Scene, by_id, read_spot

MAX_CHARACTERS = 32
_KEYS = ("name", "position", "heading", "visits", "pause", "avatar", "name_tag")


@dataclass(frozen=True)
class CharacterSpec:
    name: str
    spot: Pose
    avatar: str = ""
    """As `Person.avatar`."""
    name_tag: bool = True
    visits: tuple[str, ...] = ()
    """The ids of what it uses in turn, over and over."""
    pause: float = 1.0
    """Seconds between two visits."""
    avatar_file: str = ""
    """Where a scene has the avatar."""


def spec_of(name: Any, position: Any, heading: Any, avatar: Any, name_tag: Any) -> CharacterSpec:
    """Check what a script or a room says of a character. `heading` is in degrees."""
    x, z = numbers("position", position, 2)
    spot = Pose.on_floor(x, z, math.radians(number("heading", heading)))
    if not isinstance(name_tag, bool):
        raise XrappError(f"name_tag must be True or False, not {name_tag!r:.80}.")
    return CharacterSpec(
        identifier("name", name), spot, identifier("avatar", avatar) if avatar else "", name_tag
    )


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("character", _KEYS, most=MAX_CHARACTERS)
    for name, table in by_id(tables, "name").items():
        visits, file = table.checked("visits", (), _ids), table.text("avatar", "")
        for id in visits:
            scene.check_id(table, id)
        if file:  # Its folder differs between machines.
            table.parsed["avatar"] = folded(PureWindowsPath(file).name)
        look = PureWindowsPath(file).stem, table.flag("name_tag", True)
        pause = table.number("pause", 1.0, 0, 3600)
        scene.objects.append(CharacterSpec(name, read_spot(table), *look, visits, pause, file))


def _locate(document: Table, folder: Path) -> None:
    document.values["character"] = [
        each.values
        | ({"avatar": str(find_named(each, "avatar", folder).resolve())} if "avatar" in each else {})
        for each in document.tables("character", _KEYS)
    ]


def _ids(key: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise XrappError(f'{key} must be a list of ids, such as ["front", "back"], not {value!r}.')
    return tuple(value)


KIND = Kind("character", _read, locate=_locate)
