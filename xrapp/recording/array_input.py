"""An `.npz` of arrays as an input: its tracked streams and markers become Frames."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.arrays import marker_names
from xrapp.formats.npz import Arrays, read_npz
from xrapp.hands.hand import CONFIDENT, JOINT_COUNT, PALM, WRIST, Hand
from xrapp.hands.poses import WRIST_FROM_GRIP
from xrapp.hands.rigs import RigError, bind_poses
from xrapp.hands.skeleton import measure_scale
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.fields import Array, Labels
from xrapp.tracking.frame import Button, Controller, Frame
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.stream import Stream
from xrapp.tracking.streams import OPTIONAL

INPUT_KEYS = (
    "head/position",
    "hand/left/positions",
    "hand/right/positions",
    "markers/positions",
    "markers/unlabelled",
    *(f"{stream.key}/{stream.record.columns[0].key}" for stream in OPTIONAL),
)
_MIDDLE_METACARPAL = [11, 12]
"""Its two ends. OpenXR's palm lies between them."""
_SMALLEST_SCALE = 0.01


def read_array_frames(path: Path) -> Iterator[Frame]:
    """Check the file, and return its Frames with time counted from 0."""
    arrays = read_npz(path, "arrays")
    if not any(key in arrays for key in INPUT_KEYS):
        raise XrappError(
            f"{path} holds nothing to replay. It needs time, and one of: {', '.join(INPUT_KEYS)}."
        )
    if "time" not in arrays and any(key.endswith("/device_time") for key in arrays):
        raise XrappError(f"{path} is a raw export, which has no ticks to replay. Convert without --raw.")
    time = _numbers(path, arrays, "time", (-1,)).astype(float)
    if not len(time) or not np.isfinite(time).all() or (np.diff(time) < 0).any():
        raise XrappError(f"{path}: time must be finite seconds that never go back, with at least one tick.")
    count = len(time)
    heads = _poses(path, arrays, "head/position", "head/rotation", (count,))
    if heads is not None and "head/rotation" not in arrays:
        warn(f"{path} has no head/rotation, so the head looks along -Z throughout.")
        heads[:, 3:] = Pose().rotation
    hands = [_hands(path, arrays, side, count) for side in Side]
    markers = _markers(path, arrays, time)
    optional = {stream.slot.keyword: _samples(path, arrays, stream, count) for stream in OPTIONAL}

    def frames() -> Iterator[Frame]:
        for tick, now in enumerate(time.tolist()):
            head = None if heads is None else Pose.of_row(heads[tick])
            left, right = (next(each, None) for each in hands)
            samples: dict[str, Any] = {name: next(each, None) for name, each in optional.items()}
            yield Frame(
                now - time.item(0),
                head if head is not None and head.is_finite else None,
                (left if isinstance(left, Hand) else None, right if isinstance(right, Hand) else None),
                (
                    left if isinstance(left, Controller) else None,
                    right if isinstance(right, Controller) else None,
                ),
                device_time=now,
                markers=next(markers, ()),
                **samples,
            )

    return frames()


def _numbers(path: Path, arrays: Arrays, key: str, shape: tuple[int, ...]) -> Floats:
    """Return an array of `shape`, in which -1 stands for any size."""
    if key not in arrays:
        raise XrappError(f"{path} lacks the array {key}.")
    values = arrays[key]
    fits = values.ndim == len(shape) and all(want in (-1, has) for want, has in zip(shape, values.shape))
    if not fits or values.dtype.kind not in "fiub":
        wanted = ", ".join("any" if size < 0 else str(size) for size in shape)
        raise XrappError(
            f"{path}: {key} must be numbers of shape ({wanted}), not {values.dtype} {values.shape}."
        )
    return values


def _samples(path: Path, arrays: Arrays, stream: Stream, count: int) -> Iterator[Any]:
    """Return a stream's samples by its declaration, with None for a row that is NaN."""
    record, prefix = stream.record, stream.key + "/"
    if not any(prefix + column.key in arrays for column in record.columns):
        return iter(())
    values: list[Iterable[Any]] = []
    for field in record.stored:
        if isinstance(field, Labels):
            if prefix + field.name not in arrays:
                raise XrappError(f"{path} lacks the array {prefix}{field.name}.")
            values.append(repeat(tuple(arrays[prefix + field.name].astype(str).ravel().tolist())))
        else:
            shape = field.shape if isinstance(field, Array) else (field.size,) * (field.size > 1)
            rows = (_numbers(path, arrays, prefix + each.key, (count, *shape)) for each in field.columns)
            values.append(map(field.join, *rows))
    try:
        return iter([record.settled(record.made(each)) for each in zip(*values)])
    except XrappError as error:
        raise XrappError(f"{path}: {error}") from None


def _poses(
    path: Path, arrays: Arrays, positions: str, rotations: str, shape: tuple[int, ...]
) -> Floats | None:
    """Return (*shape, 7), with NaN for a rotation that is left out or has no length."""
    if positions not in arrays and rotations not in arrays:
        return None
    place = _numbers(path, arrays, positions, (*shape, 3))
    turn = _numbers(path, arrays, rotations, (*shape, 4)) if rotations in arrays else np.zeros((*shape, 4))
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        size = np.linalg.norm(turn, axis=-1, keepdims=True)
        # What is of unit length already keeps its bits.
        return np.concatenate([place, np.where(np.abs(size - 1) < 1e-6, turn, turn / size)], axis=-1)


def _hands(path: Path, arrays: Arrays, side: Side, count: int) -> Iterator[Hand | Controller | None]:
    prefix = f"hand/{side.label}/"
    joints = _poses(path, arrays, prefix + "positions", prefix + "rotations", (count, JOINT_COUNT))
    if joints is None:
        return iter(())
    key = prefix + "confidence"
    confidences = _numbers(path, arrays, key, (count,)).astype(float) if key in arrays else np.ones(count)
    return (_hand(side, rows, sure) for rows, sure in zip(joints, np.clip(confidences, 0, 1).tolist()))


def _hand(side: Side, joints: Floats, confidence: float) -> Hand | Controller | None:
    """Make the most of joints (26, 7). A wrist without fingers moves the arm as a controller would."""
    positions = joints[:, :3]
    if not np.isfinite(positions[PALM]).all():
        positions[PALM] = positions[_MIDDLE_METACARPAL].mean(axis=0)
        joints[PALM, 3:] = joints[WRIST, 3:]
    scale = float(measure_scale(positions))
    if not (np.isfinite(positions).all() and scale > _SMALLEST_SCALE):
        wrist = Pose.of_row(joints[WRIST])
        grip = wrist @ WRIST_FROM_GRIP[side].inverse()
        is_there = wrist.is_finite and any(wrist.position) and confidence >= CONFIDENT
        return Controller(grip, grip, buttons=Button.THUMB_RESTS | Button.INDEX_RESTS) if is_there else None
    if not np.isfinite(joints).all():
        try:
            joints = bind_poses(side, positions.astype(float), np.full((JOINT_COUNT, 4), np.nan))
        except RigError:
            return None
    return Hand(side, joints, scale, True, confidence)


def _markers(path: Path, arrays: Arrays, time: Floats) -> Iterator[tuple[MarkerFrame, ...]]:
    if "markers/positions" not in arrays and "markers/unlabelled" not in arrays:
        return iter(())
    names = tuple(marker_names(arrays))
    named, loose = (
        _numbers(path, arrays, key, (len(time), size, 3)) if key in arrays else np.empty((len(time), 0, 3))
        for key, size in (("markers/positions", len(names) or -1), ("markers/unlabelled", -1))
    )
    if named.shape[1] != len(names):
        raise XrappError(f"{path} needs both markers/names and markers/positions, with one name a marker.")
    return (
        (MarkerFrame(now, names, positions, points[np.isfinite(points).all(axis=1)]),)
        for now, positions, points in zip(time.tolist(), named, loose)
    )
