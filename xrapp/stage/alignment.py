"""How a stage lines up with a headset, and the file that keeps it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.files import read_text, whole_file
from xrapp.formats.syntax import parse_toml
from xrapp.formats.toml_table import MAX_TOML_BYTES, Table, check_version
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

VERSION = 1
MAX_MARKERS = 64
CORNERS: Floats = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) * 0.03
"""(4, 3) metres: the points that stand for a rigid body, about as far apart as its markers are."""

_KEYS = ("version", "position", "rotation", "delay", "residual", "markers", "body")


@dataclass(frozen=True)
class Alignment:
    """`stage.apply(marker at t + delay) == eyes(t).apply(offset)` for each point that moves with the head."""

    stage: Pose = field(default_factory=Pose)
    """The stage's space in the headset's tracking space."""
    delay: float = 0.0
    """Seconds by which a movement arrives later from the stage than from the headset."""
    residual: float = 0.0
    """The RMS distance in metres that the equation left."""
    markers: Mapping[str, Vec3] = field(default_factory=dict)
    """The head markers by their full names: metres from between the eyes, in the eyes' axes."""
    body: str = ""
    """The rigid body on the headset, if that was used and not markers."""
    mount: Pose = field(default_factory=Pose)
    """That body in the eyes' space."""

    @property
    def offsets(self) -> Floats:
        """(K, 3): the markers, or the body's `CORNERS`, in the eyes' space."""
        if self.body:
            return body_points(np.concatenate(self.mount))
        return np.array(list(self.markers.values()), float).reshape(-1, 3)


def body_points(poses: Floats) -> Floats:
    """Return the corners (..., 4, 3) of rigid bodies (..., 7)."""
    return poses[..., None, :3] + quat.rotate(poses[..., None, 3:], CORNERS)


def load_alignment(path: Path) -> Alignment:
    values = parse_toml(read_text(path, MAX_TOML_BYTES), str(path))
    check_version(values, str(path), VERSION)
    top = Table(values, str(path), _KEYS)
    markers, body = top.table("markers", None), top.table("body", ("name", "position", "rotation"))
    if len(markers.values) > MAX_MARKERS:
        raise markers.error(f"it has {len(markers.values):,} markers, and the limit is {MAX_MARKERS}.")
    return Alignment(
        _read_pose(top),
        top.number("delay", 0.0, -1.0, 1.0),
        top.number("residual", 0.0, 0.0),
        {name: markers.numbers(name, 3, low=-1.0, high=1.0) for name in markers.values},
        body.text("name") if body.values else "",
        _read_pose(body) if body.values else Pose(),
    )


def save_alignment(path: Path, alignment: Alignment) -> None:
    lines = [
        "# The stage's space in the headset's tracking space. Metres, seconds, quaternions x, y, z, w.",
        f"version = {VERSION}",
        *_pose_lines(alignment.stage),
        f"delay = {alignment.delay:.6f}",
        f"residual = {alignment.residual:.6f}",
    ]
    if alignment.markers:
        lines += ["", "[markers]  # From between the eyes: right, up, back."]
        lines += [f"{_quoted(name)} = {_numbers(offset)}" for name, offset in alignment.markers.items()]
    if alignment.body:
        lines += ["", "[body]  # In the eyes' space.", f"name = {_quoted(alignment.body)}"]
        lines += _pose_lines(alignment.mount)
    with whole_file(path) as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _read_pose(table: Table) -> Pose:
    position, rotation = table.numbers("position", 3, low=-1e3, high=1e3), table.numbers("rotation", 4)
    if abs(math.hypot(*rotation) - 1) > 0.01:
        raise table.error(f"rotation must be a unit quaternion x, y, z, w, not {list(rotation)}.")
    return Pose.of(position, rotation)


def _pose_lines(pose: Pose) -> list[str]:
    return [f"position = {_numbers(pose.position)}", f"rotation = {_numbers(pose.rotation)}"]


def _numbers(values: Any) -> str:
    return f"[{', '.join(f'{value:z.8f}' for value in values)}]"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
