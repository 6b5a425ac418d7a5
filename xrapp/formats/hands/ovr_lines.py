"""Hands in Quest's OVR form as JSON lines: `{"t": seconds, "left": hand, "right": hand}`.

A hand is null or has `root_position`, `root_rotation` and `bone_rotations`, and may have `root_scale`,
`valid` and `confidence`. A line may have a `head`. `"convention": "unity"` holds from its line on.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError, suggest, warn
from xrapp.files import read_text
from xrapp.formats.hands.conventions import IMPOSSIBLE, find_reading
from xrapp.formats.syntax import parse_json
from xrapp.hands.hand import JOINT_COUNT
from xrapp.hands.ovr import (
    BONE_COUNT,
    LOW_CONFIDENCE,
    SKINNED_BONE_COUNT,
    OvrHand,
    flip_z,
    from_ovr_all,
)
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Frame

MAX_BYTES = 1 << 30
"""About two hours of two hands at 90 Hz."""
VERSION = 1
_MAX_VALUE = 1e15
_MAX_TIME = 1e19
"""Nanoseconds since 1970 are below it."""
_TIME_UNITS = {
    "milliseconds": 1e-3,
    "microseconds": 1e-6,
    ".NET's ticks of 100 ns": 1e-7,
    "nanoseconds": 1e-9,
}
_LONGEST_STEP, _USUAL_RATE = 3.0, 60.0
_SCALES = (0.25, 2.5)

_LINE_KEYS = ("t", "left", "right", "head", "convention", "version")
_HAND_KEYS = ("root_position", "root_rotation", "bone_rotations", "root_scale", "valid", "confidence")
_WORDS = {"high": 1.0, "low": LOW_CONFIDENCE, "true": 1.0, "false": 0.0}


class _BadLine(Exception):
    """What is wrong with one line, and the remedy."""


def read_ovr_lines(path: Path) -> list[Frame]:
    """Return a Frame for each line that has a time."""
    reader, lines = _Reader(), read_text(path, MAX_BYTES).rstrip().split("\n")
    if len(lines) > 1 and lines[-1].count("{") > lines[-1].count("}") and "}" in lines[-2]:
        warn(
            f"{path}: the last line is cut off, as when a logger is stopped while it writes. It is left out."
        )
        lines.pop()
    for number, line in enumerate(lines, 1):
        try:
            reader.read(line.strip())
        except _BadLine as error:
            raise XrappError(f"{path}, line {number}: {error}") from None
    if not reader.hands:
        raise XrappError(
            f'{path} holds no hand. Each line needs {{"t": seconds, "left": ..., "right": ...}}.'
        )
    for key, valid in list(reader.unknown_keys.items())[:5]:
        warn(f"{path}: the key {key[:40]!r} is ignored. {suggest(key, valid)}")
    is_unity = {False: False, True: True}
    for (says_unity, _), logged in reader.hands.items():
        is_unity[says_unity] = _add_hands(path, logged, says_unity)
    for frame, head, says_unity in reader.heads:
        frame.head = flip_z(head) if is_unity[says_unity] else head
    _put_in_seconds(path, reader.frames)
    return reader.frames


class _Logged(NamedTuple):
    frame: Frame
    hand: OvrHand
    """With the file's own numbers."""
    confidence: float


def _add_hands(path: Path, logged: list[_Logged], says_unity: bool) -> bool:
    """Put hands of one convention into their Frames, and return whether their axes are Unity's."""
    reading, strain = find_reading([each.hand for each in logged], says_unity)
    is_openxr = len(logged[0].hand.bone_rotations) == JOINT_COUNT
    if strain > IMPOSSIBLE:
        warn(f"{path}: no reading of its bone rotations makes a possible hand. Check the order of the bones.")
    elif reading.unity != says_unity or (reading.space != "parent" and not is_openxr):
        warn(f"{path} is read in {reading}, since only that makes a possible hand.")
    for side in Side:
        own = [each for each in logged if each.hand.side == side]
        for (frame, _, confidence), hand in zip(own, from_ovr_all(side, [reading.raw(e.hand) for e in own])):
            hand.confidence = confidence
            frame.hands = (frame.hands[0], hand) if side else (hand, frame.hands[1])
    return reading.unity


def _put_in_seconds(path: Path, frames: list[Frame]) -> None:
    """No tracker's samples are seconds apart, so such times are in the unit that gives a tracker's rate."""
    if (
        len(frames) < 4
        or (step := float(np.median(np.diff([frame.time for frame in frames])))) < _LONGEST_STEP
    ):
        return
    name = min(_TIME_UNITS, key=lambda name: abs(math.log(step * _TIME_UNITS[name] * _USUAL_RATE)))
    unit = _TIME_UNITS[name]
    warn(f'{path}: "t" is read as {name}, which gives {1 / (step * unit):.3g} samples a second.')
    for frame in frames:
        frame.time, frame.device_time = frame.time * unit, frame.device_time * unit


class _Reader:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.hands: dict[tuple[bool, int], list[_Logged]] = {}
        """By whether the file says "unity" there, and by their number of bones."""
        self.heads: list[tuple[Frame, Pose, bool]] = []
        self.unknown_keys: dict[str, tuple[str, ...]] = {}
        self._unity = False

    def read(self, line: str) -> None:
        is_title = not self.frames and "{" not in line
        if not line or line.startswith(("#", "//")) or is_title:
            return
        try:
            record = self._object(parse_json(line, "it"), "the line", _LINE_KEYS)
        except XrappError as error:
            raise _BadLine(f"{error}\nEach line must hold one whole object.") from None
        self._read_settings(record)
        if record.keys() & {"convention", "version"} and not record.keys() & {"t", "left", "right"}:
            return
        seconds = float(_numbers(record, "t", ()))
        if not abs(seconds) < _MAX_TIME:
            raise _BadLine('"t" must be the time in seconds.')
        if self.frames and seconds < self.frames[-1].device_time:
            raise _BadLine("the time runs backwards. Keep one take in a file.")
        frame = Frame(seconds - self.frames[0].device_time if self.frames else 0.0, device_time=seconds)
        if not self.frames or seconds > self.frames[-1].device_time:
            self.frames.append(frame)
        frame = self.frames[-1]  # Lines with one time add up, as when each hand has its own.
        if record.get("head") is not None:
            head = _pose(self._object(record["head"], "the head", ("position", "rotation")), "")
            self.heads += [(frame, head, self._unity)] if head else []
        for side in Side:
            if record.get(side.label) is not None:
                self._read_hand(side, self._object(record[side.label], "a hand", _HAND_KEYS), frame)

    def _read_settings(self, record: dict[str, Any]) -> None:
        if str(record.get("version", VERSION)).removesuffix(".0") != str(VERSION):
            raise _BadLine(f"this xrapp reads version {VERSION} of the format, and no other. Update xrapp.")
        if "convention" in record:
            name = str(record["convention"]).strip().casefold()[:40]
            if name not in ("ovr", "unity"):
                raise _BadLine(f"{name!r} is no convention. {suggest(name, ('ovr', 'unity'))}")
            self._unity = name == "unity"

    def _read_hand(self, side: Side, record: dict[str, Any], frame: Frame) -> None:
        valid, confidence = _share(record, "valid") > 0, _share(record, "confidence")
        if not record or record.get("bone_rotations", [0] if valid else []) in ([], None):
            return  # Unity's JsonUtility cannot write null, so a lost hand is an empty one.
        root = _pose(record, "root_")
        given = _numbers(record, "bone_rotations", (SKINNED_BONE_COUNT, 4), (BONE_COUNT, 4), (JOINT_COUNT, 4))
        bones = np.vstack([given, quat.identity(max(BONE_COUNT - len(given), 0))])
        if root is None or not ((np.abs(bones) < _MAX_VALUE).all() and bones.any(axis=1).all()):
            return  # Loggers write zeros or NaN for a lost hand.
        scale = float(_numbers(record, "root_scale", ())) if "root_scale" in record else 1.0
        if not _SCALES[0] < scale < _SCALES[1]:
            if not valid:
                return
            raise _BadLine(f'"root_scale" is {scale:g}. It is the size against a standard hand, near 1.')
        logged = _Logged(frame, OvrHand(side, root, bones, scale, valid), confidence)
        self.hands.setdefault((self._unity, len(bones)), []).append(logged)

    def _object(self, value: object, what: str, valid: tuple[str, ...]) -> dict[str, Any]:
        """Return a JSON object with its keys in our spelling, so that `RootScale` is `root_scale`."""
        if not isinstance(value, dict):
            raise _BadLine(f"{what} must be an object with the keys {', '.join(valid)}.")
        spelling = {key.replace("_", ""): key for key in valid}
        record = {spelling.get(key.casefold().replace("_", "")) or key: each for key, each in value.items()}
        self.unknown_keys.update((key, valid) for key in record if key not in valid)
        return record


def _pose(record: dict[str, Any], prefix: str) -> Pose | None:
    pose = Pose.of(_numbers(record, f"{prefix}position", (3,)), _numbers(record, f"{prefix}rotation", (4,)))
    return pose if pose.is_finite and max(map(abs, pose.position)) < _MAX_VALUE else None


def _numbers(record: dict[str, Any], key: str, *shapes: tuple[int, ...]) -> Floats:
    if key not in record:
        raise _BadLine(
            f'the key "{key}" is missing (there are: {", ".join(record)[:200]}). Add or rename it.'
        )
    value = record[key]
    try:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = [_components(each) for each in value]
        numbers = np.array(_components(value) if isinstance(value, dict) else value, float)
        if numbers.shape in shapes:
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = " or ".join(
        " x ".join(map(str, shape)) + " numbers" if shape else "a number" for shape in shapes
    )
    raise _BadLine(f'"{key}" must be {wanted}.')


def _components(vector: dict[str, float]) -> list[float]:
    """Unity's JsonUtility writes vectors and quaternions as objects."""
    return [vector[key] for axis in "xyzw" for key in (axis, axis.upper()) if key in vector]


def _share(record: dict[str, Any], key: str) -> float:
    value = record.get(key, 1.0)
    value = _WORDS.get(value.casefold()) if isinstance(value, str) else value
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise _BadLine(f'"{key}" must be true, false, "high", "low" or a number from 0 to 1.')
    return float(value)
