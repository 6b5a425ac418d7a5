"""Captures in the recording format of Meta's Immersive Web Emulation Runtime.

A file is `{schema: [[index, {handedness, hasGrip, hasHand, jointSequence}]], frames: [...]}`. A frame is
`[ms, head xyz, head xyzw, input...]`, and an input is `[index, ray xyz, ray xyzw, [grip], [joints],
[gamepad]]`, with only the lists that its schema announces. Joints are relative to the ray.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.files import read_text
from xrapp.formats.syntax import parse_json
from xrapp.hands.hand import JOINT_COUNT, NAMES, PALM, Hand
from xrapp.hands.skeleton import measure_scale
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Controller, Frame

MAX_BYTES = 1 << 30
"""About an hour of two hands at 90 Hz."""
_MAX_VALUE = 1e15

WEBXR_NAMES = tuple(
    name.replace("little", "pinky")
    .replace("_", "-" if name.startswith("thumb") else "-finger-")
    .replace("proximal", "phalanx-proximal")
    .replace("intermediate", "phalanx-intermediate")
    .replace("distal", "phalanx-distal")
    for name in NAMES[1:]
)
"""WebXR's 25 joints: OpenXR's without the palm."""

_MALFORMED = (TypeError, ValueError, IndexError, KeyError, AttributeError, OverflowError)


@dataclass(slots=True)
class _Source:
    """One hand or controller of the schema. A hand gathers its samples, to convert them all at once."""

    side: Side | None
    has_grip: bool
    order: list[int] | None
    """For a hand: where each of WebXR's joints is in the file."""
    frames: list[Frame] = field(default_factory=list)
    samples: list[Floats] = field(default_factory=list)
    """Each (26, 7): the ray, then the joints relative to it."""


def read_capture(path: Path) -> list[Frame]:
    """Return the head, hands and controller poses of a capture. Sticks and buttons are ignored."""
    schema, rows = _read_document(path)
    try:
        sources = {index: _source(entry) for index, entry in schema}
    except _MALFORMED:
        raise XrappError(
            f"{path} has a schema that is not a list of [index, input] with a handedness of left, "
            "right or none, and WebXR's 25 joint names for a hand. Export the capture again."
        ) from None
    frames: list[Frame] = []
    for number, row in enumerate(rows, 1):
        try:
            frame = _frame(row, sources)
        except _MALFORMED:
            raise XrappError(
                f"{path}: frame {number} is not a time, a head pose and inputs as the schema describes them. "
                "Export the capture again."
            ) from None
        if frames and frame.device_time < frames[-1].device_time:
            raise XrappError(f"{path}: the time runs backwards at frame {number}. Keep one take in a file.")
        if not frames or frame.device_time > frames[-1].device_time:
            frame.time = frame.device_time - (frames[0] if frames else frame).device_time
            frames.append(frame)
    for source in sources.values():
        _add_hands(source)
    return frames


def place_palm(joints: Floats) -> None:
    """Fill in the palm of hands (..., 26, 7). It is the middle of the middle finger's metacarpal bone."""
    metacarpal = NAMES.index("middle_metacarpal")
    joints[..., PALM, :] = joints[..., metacarpal, :]
    joints[..., PALM, :3] = (joints[..., metacarpal, :3] + joints[..., metacarpal + 1, :3]) / 2


def _read_document(path: Path) -> tuple[list[Any], list[Any]]:
    document = parse_json(read_text(path, MAX_BYTES), str(path))
    parts = {key.casefold(): value for key, value in document.items()} if isinstance(document, dict) else {}
    if not all(isinstance(parts.get(key), list) for key in ("schema", "frames")):
        raise XrappError(
            f'{path} is not an emulator capture: it lacks the lists "schema" and "frames". '
            "Hands in OVR form go in a .jsonl file."
        )
    if not parts["frames"]:
        raise XrappError(f"{path} holds no frames. Record it again.")
    return parts["schema"], parts["frames"]


def _source(entry: dict[str, Any]) -> _Source:
    entry = {key.casefold(): value for key, value in entry.items()}
    side = {"left": Side.LEFT, "right": Side.RIGHT, "none": None}[entry["handedness"].strip().casefold()]
    names = [name.casefold() for name in entry.get("jointsequence", WEBXR_NAMES)]
    order = [names.index(name) for name in WEBXR_NAMES] if entry.get("hashand") else None
    return _Source(side, bool(entry.get("hasgrip")), order)


def _frame(row: list[Any], sources: dict[int, _Source]) -> Frame:
    milliseconds = float(row[0])
    if not isinstance(row, list) or not abs(milliseconds) < _MAX_VALUE:
        raise ValueError("no time")
    frame = Frame(0.0, _pose(row[1:8]), device_time=milliseconds / 1000)
    controllers: list[Controller | None] = [None, None]
    for entry in row[8:]:
        source, ray = sources[entry[0]], _pose(entry[1:8])
        if source.side is None or ray is None:
            continue
        if source.order is not None:
            joints = np.array(entry[8 + source.has_grip], float).reshape(len(WEBXR_NAMES), 8)
            source.frames.append(frame)
            source.samples.append(np.vstack([ray.position + ray.rotation, joints[source.order, :7]]))
        elif source.has_grip and (grip := _pose(entry[8])):
            controllers[source.side] = Controller(grip, ray)
    frame.controllers = (controllers[0], controllers[1])
    return frame


def _pose(values: list[float | None]) -> Pose | None:
    if len(values) != 7:
        raise ValueError("a pose has seven numbers")
    numbers = [np.nan if value is None else value for value in values]  # JavaScript writes NaN as null.
    pose = Pose.of(numbers[:3], numbers[3:])
    return pose if pose.is_finite and max(map(abs, pose.position)) < _MAX_VALUE else None


def _add_hands(source: _Source) -> None:
    if source.side is None or not source.samples:
        return
    samples = np.array(source.samples)
    sound = (np.abs(samples) < _MAX_VALUE).all(axis=(1, 2)) & np.all(samples[..., 3:].any(axis=2), axis=1)
    rays, local = samples[sound, :1], samples[sound, 1:]
    joints = np.empty((len(rays), JOINT_COUNT, 7))
    joints[:, 1:, :3] = rays[..., :3] + quat.rotate(rays[..., 3:], local[..., :3])
    joints[:, 1:, 3:] = quat.mul(rays[..., 3:], quat.normalize(local[..., 3:]))
    place_palm(joints)
    # One size for the whole take: a single frame's would jitter with the rounding.
    scale = round(float(np.median(measure_scale(joints[..., :3]))), 3) if len(joints) else 1.0
    for index, pose in zip(np.flatnonzero(sound), joints):
        frame, hand = source.frames[index], Hand(source.side, pose, scale)
        frame.hands = (frame.hands[0], hand) if source.side else (hand, frame.hands[1])
