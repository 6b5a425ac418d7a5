"""Writing points as a C3D file: Intel floats, millimetres, +Z up."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.markers.c3d_parameters import BLOCK, INTEL
from xrapp.spatial.types import Floats

_Value: TypeAlias = str | float | list[int] | list[str]
_LABEL_BYTES = 120
"""A record is at most 32,767 bytes long, and holds up to 255 labels."""


def write_c3d(
    path: Path,
    labels: Sequence[str],
    values: Floats,
    rate: float,
    lists: Mapping[str, Sequence[str]],
    residuals: Floats | None = None,
) -> None:
    """Write (T, P, 3) values. `lists` are further POINT parameters that list labels, such as ANGLES.

    `residuals` (T, K) are millimetres for the first K points. NaN is written as 0: computed, not measured.
    """
    frames, count = values.shape[:2]
    last = min(frames, 65535)
    point: dict[str, _Value] = {
        "USED": [count],
        "FRAMES": [last],
        "LONG_FRAMES": float(frames),
        "DATA_START": [0],
        "SCALE": -1.0,
        "RATE": float(rate),
        "UNITS": "mm",
        "X_SCREEN": "+X",
        "Y_SCREEN": "+Z",
    }
    for key, texts in {"LABELS": labels, "DESCRIPTIONS": [""] * count, **lists}.items():
        for part, first in enumerate(range(0, len(texts), 255), 1):
            point[f"{key}{part if part > 1 else ''}"] = list(texts[first : first + 255])
    groups: dict[str, dict[str, _Value]] = {
        "POINT": point,
        "ANALOG": {"USED": [0], "RATE": 0.0, "GEN_SCALE": 1.0},
        "FORCE_PLATFORM": {"USED": [0]},
        "TRIAL": {"ACTUAL_START_FIELD": [1, 0], "ACTUAL_END_FIELD": [frames & 0xFFFF, frames >> 16]},
        "MANUFACTURER": {"SOFTWARE": "xrapp"},
    }
    blocks = len(_section(groups)) // BLOCK
    if blocks > 255:
        raise XrappError(f"The labels of {count:,} points do not fit in a C3D file. Write .trc or .npz.")
    point["DATA_START"] = [blocks + 2]
    header = struct.pack("<BB5HfHHf", 2, 0x50, count, 0, 1, last, 0, -1.0, blocks + 2, 0, rate)
    with path.open("wb") as stream:
        stream.write(header.ljust(BLOCK, b"\0") + _section(groups))
        for first in range(0, frames, 4096):
            piece = values[first : first + 4096]
            words = np.zeros((len(piece), count, 4), "<f4")
            words[..., :3] = piece
            if residuals is not None:
                whole = np.clip(np.round(residuals[first : first + 4096]), 1, 255)
                words[:, : whole.shape[1], 3] = np.nan_to_num(whole)
            words[np.isnan(piece).any(axis=-1)] = (0, 0, 0, -1)
            stream.write(words.tobytes())
        stream.write(bytes(-stream.tell() % BLOCK))


def _section(groups: Mapping[str, Mapping[str, _Value]]) -> bytes:
    records = b""
    for number, (group, parameters) in enumerate(groups.items(), 1):
        records += _record(group, -number, b"")
        records += b"".join(_record(name, number, _encode(value)) for name, value in parameters.items())
    blocks = (4 + len(records)) // BLOCK + 1
    return (bytes([1, 0x50, min(blocks, 255), INTEL]) + records).ljust(blocks * BLOCK, b"\0")


def _record(name: str, group: int, body: bytes) -> bytes:
    return (
        struct.pack("<bb", len(name), group) + name.encode() + struct.pack("<h", len(body) + 3) + body + b"\0"
    )


def _encode(value: _Value) -> bytes:
    if isinstance(value, float):
        return struct.pack("<bBf", 4, 0, value)
    if isinstance(value, str):
        return struct.pack("<bBB", -1, 1, len(value)) + value.encode()
    if isinstance(value[0], int):
        shape = bytes([1, len(value)] if len(value) > 1 else [0])
        return b"\2" + shape + struct.pack(f"<{len(value)}H", *value)
    texts = [str(text).encode()[:_LABEL_BYTES].decode(errors="ignore").encode() for text in value]
    width = max(1, *map(len, texts))
    return struct.pack("<bBBB", -1, 2, width, len(texts)) + b"".join(text.ljust(width) for text in texts)
