"""The TOML file beside a clip, which overrides what the reader would decide and adds tags."""

import difflib
import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xrapp.files import folded
from xrapp.formats.toml_table import Table, read_toml
from xrapp.rig import humanoid
from xrapp.rig.clip import Tag
from xrapp.rig.retargeting.placement import AXES, UNITS
from xrapp.rig.retargeting.retarget import Overrides
from xrapp.spatial.types import Vec3

Span = tuple[float, float]
"""Seconds from the animation's first frame."""

_FILE_KEYS = ("units", "up", "forward", "mirror", "floor", "rest", "positions", "rate", "joints", "animation")
_CLIP_KEYS = ("skip", "start", "end", "drop", "clean", "level", "speed", "tags", "tag", "planted", "contact")
_DAY = 86_400.0


class Contact(NamedTuple):
    """A contact with an object. What is empty or NaN is left for the bake to find."""

    kind: str
    start: float
    end: float
    joint: str
    place: Vec3 | None


@dataclass(frozen=True, slots=True)
class Edits:
    """What to do with one animation. Times are in seconds from its first frame."""

    skip: bool = False
    keep: Span = (0.0, math.inf)
    drop: tuple[Span, ...] = ()
    clean: bool = True
    """Whether the bake drops T-poses and glitches by itself."""
    level: bool = True
    """Whether the bake puts every planted foot on the floor."""
    speed: float | None = None
    """Metres a second at which a walk on the spot should travel; 0 leaves it there."""
    tags: tuple[Tag, ...] = ()
    planted: tuple[tuple[Span, ...] | None, ...] = (None, None)
    """When the left and the right foot is planted."""
    contacts: tuple[Contact, ...] | None = None
    """None lets the bake look for some."""


@dataclass(frozen=True, slots=True)
class Sidecar:
    path: Path | None = None
    overrides: Overrides = field(default_factory=Overrides)
    positions: str = "auto"
    rate: float | None = None
    edits: Edits = field(default_factory=Edits)
    animations: dict[str, Edits] = field(default_factory=dict)
    """Edits for single animations of a file that has several, by name."""


def sidecar_path(clip: Path) -> Path | None:
    """Return `walk.toml` or `walk.bvh.toml` for `walk.bvh`, in any letter case, if there is one."""
    beside: dict[str, str] = {}
    with suppress(OSError, ValueError):
        listed = sorted(os.listdir(clip.parent))  # noqa: PTH208 - a library's folder has thousands.
        beside = {name: folded(name[:-5]) for name in listed if name[-5:].lower() == ".toml"}
    for stem in (clip.name, clip.stem):
        plain = folded(stem)
        if alike := [name for name, each in beside.items() if each == plain]:
            return clip.with_name(max(alike, key=lambda name: name.startswith(stem)))
    return None


def read_sidecar(clip: Path) -> Sidecar:
    """Return what is said beside the file `clip`, which may be nothing."""
    path = sidecar_path(clip)
    if path is None or _serves_another_end(path):
        return Sidecar()
    table = read_toml(path, _FILE_KEYS + _CLIP_KEYS)
    joints = table.table("joints", humanoid.NAMES)
    overrides = Overrides(
        unit=_unit(table),
        up=_axis(table, "up"),
        forward=_axis(table, "forward"),
        mirror=table.flag("mirror") if "mirror" in table else None,
        floor=table.number("floor") if "floor" in table else None,
        rest=_rest(table),
        joints={name: joints.text(name) for name in joints.values},
    )
    edits = _edits(table, Edits(level=overrides.floor is None))
    animations = {}
    for each in table.tables("animation", ("name", *_CLIP_KEYS)):
        if each.text("name") in animations:
            raise each.error(f"{each.text('name')!r} has a table already. Merge the two.")
        animations[each.text("name")] = _edits(each, edits)
    positions = table.choice("positions", ("auto", "replace", "add"), "auto")
    rate = table.number("rate", low=0.1, high=10_000) if "rate" in table else None
    return Sidecar(path, overrides, positions, rate, edits, animations)


def _serves_another_end(path: Path) -> bool:
    """Whether it is a scene or a script of the same name: only tables, and none much like a sidecar's."""
    values = read_toml(path, None).values
    entries = (each for value in values.values() for each in (value if isinstance(value, list) else [value]))
    own = ("joints", "animation", "tag", "planted", "contact")
    is_own = any(difflib.get_close_matches(folded(key), own, cutoff=0.7) for key in values)
    return bool(values) and not is_own and all(isinstance(entry, dict) for entry in entries)


def _unit(table: Table) -> float | None:
    if "units" not in table:
        return None
    if isinstance(table.values["units"], str):
        return UNITS[table.choice("units", UNITS)]
    return table.number("units", low=1e-9, high=1e6)


def _axis(table: Table, key: str) -> str | None:
    if key not in table:
        return None
    name: str = table.choice(key, (*AXES, "x", "y", "z"))
    return name if name in AXES else "+" + name


def _rest(table: Table) -> str | int | None:
    if "rest" not in table:
        return None
    if isinstance(table.values["rest"], str):
        return table.choice("rest", ("zero", "motion"))
    return round(table.number("rest", low=0, high=1e9))


def _edits(table: Table, inherited: Edits) -> Edits:
    names = table.values.get("tags", [])
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(name, str) and name for name in names):
        raise table.error(f'tags must be a list of names, such as ["walk", "tired"], not {names!r:.80}.')
    timed = [
        Tag(each.text("name"), *_span(each, (0.0, math.inf)))
        for each in table.tables("tag", ("name", "start", "end"))
    ]
    planted = table.table("planted", ("left", "right"))
    return Edits(
        skip=table.flag("skip", inherited.skip),
        keep=_span(table, inherited.keep),
        drop=inherited.drop + _spans(table, "drop"),
        clean=table.flag("clean", inherited.clean),
        level=table.flag("level", inherited.level),
        speed=table.number("speed", low=0, high=20) if "speed" in table else inherited.speed,
        tags=(*inherited.tags, *map(Tag, names), *timed),
        planted=tuple(
            _spans(planted, side.label) if side.label in planted else inherited.planted[side]
            for side in humanoid.Side
        ),
        contacts=_contacts(table) if "contact" in table else inherited.contacts,
    )


def _contacts(table: Table) -> tuple[Contact, ...]:
    if isinstance(table.values["contact"], bool):
        return (Contact("", math.nan, math.nan, "", None),) if table.flag("contact") else ()
    contacts = []
    for each in table.tables("contact", ("kind", "joint", "place", "start", "end"), most=100):
        joint, place = each.choice("joint", humanoid.NAMES, ""), each.numbers("place", 3, None, -1e4, 1e4)
        if place is not None and (joint or not all(key in each for key in ("kind", "start", "end"))):
            raise each.error("a contact with a place needs kind, start and end, and has no joint.")
        kind = each.choice("kind", ("push", "pull", "press", "duck"), "")
        contacts.append(Contact(kind, *_span(each, (math.nan, math.nan)), joint, place))
    return tuple(contacts)


def _span(table: Table, default: Span) -> Span:
    start, end = (table.number(key, value, 0, _DAY) for key, value in zip(("start", "end"), default))
    if end < start:
        raise table.error(f"end ({end:g}) comes before start ({start:g}). Both are in seconds.")
    return start, end


def _spans(table: Table, key: str) -> tuple[Span, ...]:
    pairs = table.values.get(key, [])
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise table.error(
            f"{key} must be a list of [start, end] in seconds, such as [[1.0, 1.5]], not {pairs!r:.80}."
        )
    rows = (Table({"start": start, "end": end}, f"{table.place}, {key}", None) for start, end in pairs)
    return tuple(_span(row, (0.0, 0.0)) for row in rows)
