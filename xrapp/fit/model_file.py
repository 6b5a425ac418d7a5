"""Models as TOML text and as plain data, and gait tasks in JSON. Angles in our own format are degrees."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.files import read_text, whole_file
from xrapp.fit.joints import BALLS, ExponentialMap, Hinges, Joint
from xrapp.fit.marker_sets import MARKER_SETS, builtin_model, mapped_model
from xrapp.fit.model import FREE, Angle, Coupling, Marker, Model, Segment
from xrapp.fit.opensim.file import read_osim
from xrapp.formats.syntax import parse_json, parse_toml
from xrapp.formats.toml_table import MAX_TOML_BYTES, Table, check_version
from xrapp.spatial.types import Vec3

VERSION = 1
MAX_SEGMENTS, MAX_MARKERS, MAX_COUPLINGS = 256, 1024, 1024
MAX_METRES = 100.0
_KEYS = ("version", "name", "calibrated", "segment", "marker", "coupling", "sole", "base", "names")
_TASK_KEYS = ("segments", "markers", "units", "up", "trc", "root", "cost")
_JOINTS = {joint.label: joint for joint in BALLS}


def load_model(name_or_path: str | Path) -> Model:
    """Return a built-in model by name, or read a model file, a name map, a gait task or an `.osim`."""
    path, name = Path(name_or_path), str(name_or_path).casefold()
    if name in MARKER_SETS:
        return builtin_model(name)
    if not path.suffix and not path.exists():
        raise XrappError(
            f"There is no model {str(name_or_path)!r}, built in or as a file. {suggest(name, MARKER_SETS)}"
        )
    if path.suffix.casefold() == ".osim":
        return read_osim(path)
    text = read_text(path, MAX_TOML_BYTES)
    if not text.lstrip().startswith("{") and path.suffix.casefold() != ".json":
        return _read(parse_toml(text, str(path)), str(path), path.stem)
    data = parse_json(text, str(path))
    if not isinstance(data, dict):
        raise XrappError(f"{path} is not a marker model: it must begin with {{.")
    keys = {key.casefold() for key in data}
    if len(keys.intersection(_TASK_KEYS)) > len(keys.intersection(_KEYS)):
        return _read_task(Table(data, str(path), _TASK_KEYS), path.stem)
    return _read(data, str(path), path.stem)


def save_model(path: Path, model: Model) -> None:
    """Write a model as TOML, or as JSON if the name ends in `.json`."""
    data = model_to_data(model)
    lines = ["# An xrapp marker model. Metres and degrees."]
    lines += [f"{key} = {_toml(value)}" for key, value in data.items() if not isinstance(value, list)]
    for key, entries in data.items():
        for entry in entries if isinstance(entries, list) else ():
            lines += ["", f"[[{key}]]", *(f"{name} = {_toml(value)}" for name, value in entry.items())]
    text = json.dumps(data, indent=1) if Path(path).suffix.casefold() == ".json" else "\n".join(lines)
    with whole_file(Path(path)) as partial:
        partial.write_text(text + "\n", encoding="utf-8", errors="replace")


def model_to_data(model: Model) -> dict[str, Any]:
    """Return what a model file holds, as data that JSON can store."""
    return {
        "version": VERSION,
        "name": model.name,
        "calibrated": model.calibrated,
        "segment": [_segment_data(segment) for segment in model.segments],
        "marker": [
            {
                "name": m.name,
                "segment": m.segment,
                "offset": list(m.offset),
                "weight": m.weight,
                "spread": list(m.spread),
            }
            for m in model.markers
        ],
        "coupling": [
            {
                "angle": c.angle,
                "driver": c.driver,
                "ratio": c.ratio,
                "shift": _degrees(c.shift),
                "stiffness": c.stiffness,
            }
            for c in model.couplings
        ],
        "sole": [{"name": s.name, "segment": s.segment, "offset": list(s.offset)} for s in model.soles],
    }


def model_from_data(data: object, source: str = "The model") -> Model:
    """The inverse of `model_to_data`, with every check that a file gets."""
    if not isinstance(data, dict):
        raise XrappError(f"{source} is not a marker model.")
    return _read(data, source, "model")


def _degrees(radians: float) -> float:
    return round(math.degrees(radians), 9)


def _segment_data(segment: Segment) -> dict[str, Any]:
    angles = []
    for angle, axis in zip(segment.angles, segment.joint.hinge_axes):
        entry: dict[str, Any] = {"name": angle.name}
        if isinstance(segment.joint, Hinges):
            entry["axis"] = axis.tolist()
        if angle.range != FREE:
            entry["range"] = [min(max(_degrees(end), -1e6), 1e6) for end in angle.range]
        if angle.rest or angle.stiffness:
            entry |= {"rest": _degrees(angle.rest), "stiffness": angle.stiffness}
        angles.append(entry)
    parent = {} if segment.parent is None else {"parent": segment.parent}
    shape = {"offset": list(segment.offset), "length": segment.length, "joint": segment.joint.label}
    return {"name": segment.name, **parent, **shape, "angles": angles}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _read(values: dict[str, Any], place: str, name: str) -> Model:
    check_version(values, place, VERSION)
    top = Table(values, place, _KEYS)
    if "names" in top:
        if extra := [key for key in top.values if key not in ("version", "name", "base", "names")]:
            raise top.error(f"a name map takes no {extra[0]}. Remove it, or remove [names].")
        return mapped_model(top, name)
    if "base" in top:
        raise top.error("base belongs in a name map. Add [names], or remove it.")
    tables = top.tables("segment", ("name", "parent", "offset", "length", "joint", "angles"), MAX_SEGMENTS)
    names = list(map(_name, tables))
    segments = [_read_segment(each, names) for each in tables]
    angles = [angle.name for segment in segments for angle in segment.angles]
    couplings = tuple(
        Coupling(
            each.choice("angle", angles),
            each.choice("driver", angles),
            each.number("ratio", low=-100, high=100),
            math.radians(each.number("shift", 0.0)),
            each.number("stiffness", Coupling.stiffness, low=0),
        )
        for each in top.tables("coupling", ("angle", "driver", "ratio", "shift", "stiffness"), MAX_COUPLINGS)
    )
    markers, soles = _read_markers(top, "marker", names), _read_markers(top, "sole", names)
    name, calibrated = top.text("name", name), top.flag("calibrated", False)
    return _build(top, name, segments, markers, couplings=couplings, soles=soles, calibrated=calibrated)


def _read_segment(table: Table, segments: list[str]) -> Segment:
    entries = table.tables("angles", ("name", "axis", "range", "rest", "stiffness"), 3)
    default = Hinges.label if any("axis" in entry for entry in entries) else ExponentialMap.label
    label = table.choice("joint", (Hinges.label, *_JOINTS), default)
    joint: Joint = Hinges(tuple(map(_axis, entries))) if label == Hinges.label else _JOINTS[label]
    if entries and len(entries) != joint.freedom:
        raise table.error(f"a ball joint has three angles, for x, y and z, and this lists {len(entries)}.")
    angles = tuple(
        Angle(
            _name(entry),
            _range(entry, math.pi / 180),
            math.radians(entry.number("rest", 0.0, -360, 360)),
            entry.number("stiffness", 0.0, low=0),
        )
        for entry in entries
    )
    length = table.number("length", 1.0, 0.01, 100)
    return Segment(_name(table), _parent(table, segments), _offset(table), joint, angles, length)


def _read_markers(top: Table, key: str, segments: list[str], unit: float = 1.0) -> tuple[Marker, ...]:
    return tuple(
        Marker(
            _name(each),
            each.choice("segment", segments),
            _offset(each, unit),
            each.number("weight", 1.0, low=0),
            each.numbers("spread", 3, Marker.spread, 0, 1),
        )
        for each in top.tables(key, ("name", "segment", "offset", "weight", "spread"), MAX_MARKERS)
    )


def _read_task(top: Table, name: str) -> Model:
    """Read a gait task: hinges in order, with ranges in radians."""
    unit = {"m": 1.0, "cm": 0.01, "mm": 0.001}[top.choice("units", ("m", "cm", "mm"), "m")]
    # The root turns freely, so the model's own up axis does not matter to a fit.
    tables = top.tables("segments", ("name", "parent", "offset", "dofs"), MAX_SEGMENTS)
    names, segments = list(map(_name, tables)), []
    for table in tables:
        entries = table.tables("dofs", ("name", "axis", "range"), 3)
        angles = [Angle(_name(entry), _range(entry, 1.0)) for entry in entries]
        rested = tuple(replace(angle, rest=float(np.clip(0.0, *angle.range))) for angle in angles)
        joint = Hinges(tuple(map(_axis, entries)))
        segments.append(Segment(_name(table), _parent(table, names), _offset(table, unit), joint, rested))
    return _build(top, name, segments, _read_markers(top, "markers", names, unit))


def _build(top: Table, name: str, segments: list[Segment], markers: tuple[Marker, ...], **rest: Any) -> Model:
    if not segments or not any(marker.weight for marker in markers):
        raise top.error(
            "a model needs a [[segment]] and a [[marker]] with weight, and a name map needs [names]."
        )
    try:
        return Model(name, _parents_first(segments), markers, **rest)
    except XrappError as error:
        raise top.error(str(error)) from None


def _parents_first(segments: list[Segment]) -> tuple[Segment, ...]:
    """Keep the file's order where it is valid. What cannot be placed comes last, for the model to refuse."""
    placed: list[Segment] = []
    names: set[str | None] = {None}
    waiting = list(segments)
    while ready := next((segment for segment in waiting if segment.parent in names), None):
        waiting.remove(ready)
        placed.append(ready)
        names.add(ready.name)
    return (*placed, *waiting)


def _name(table: Table) -> str:
    if not table.text("name").strip():
        raise table.error("name is empty.")
    return table.text("name")


def _parent(table: Table, segments: list[str]) -> str | None:
    return None if table.values.get("parent") is None else table.choice("parent", segments)


def _offset(table: Table, unit: float = 1.0) -> Vec3:
    x, y, z = table.numbers("offset", 3, (0.0, 0.0, 0.0), -MAX_METRES / unit, MAX_METRES / unit)
    return (x * unit, y * unit, z * unit)


def _axis(table: Table) -> Vec3:
    x, y, z = table.numbers("axis", 3)
    size = math.hypot(x, y, z)
    if size < 1e-6:
        raise table.error("axis has no direction. Give one such as [1, 0, 0].")
    return (x, y, z) if abs(size - 1) < 1e-12 else (x / size, y / size, z / size)


def _range(table: Table, unit: float) -> tuple[float, float]:
    if table.values.get("range") is None:
        return FREE
    low, high = table.numbers("range", 2)
    if low > high:
        raise table.error(f"range runs from {low:g} down to {high:g}. Give the lower end first.")
    return (low * unit, high * unit)
