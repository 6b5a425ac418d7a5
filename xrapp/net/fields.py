"""Positions and rotations as whole numbers, and whole numbers as bits.

A layout is an array of widths in bits. A position takes three fields and a rotation four.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.kernels import kernel
from xrapp.spatial.scalar import normalize
from xrapp.spatial.types import Ints, Quat, Vec3

Bytes: TypeAlias = NDArray[np.uint8]

STEP = 1 / 4096
"""Metres between two positions."""
WORLD_POSITION = (22, 22, 22)
REACH = 511.9
"""Metres from the origin that a world position reaches along each axis."""


def rotation(bits: int) -> tuple[int, int, int, int]:
    """Return the widths of a rotation: which component is the largest, then the other three."""
    return 2, bits, bits, bits


def byte_count(layout: Ints) -> int:
    return (int(layout.sum()) + 7) // 8


@kernel
def pack(fields: Ints, layout: Ints, data: Bytes, at: int) -> int:
    """Write the fields end to end from byte `at` on, lowest bit first, and return the next free byte."""
    pending = filled = 0
    for i in range(len(layout)):
        pending |= min(max(fields[i], 0), (1 << layout[i]) - 1) << filled
        filled += layout[i]
        while filled >= 8:
            data[at] = pending & 255
            pending, filled, at = pending >> 8, filled - 8, at + 1
    if filled:
        data[at] = pending
    return at + (filled > 0)


@kernel
def unpack(data: Bytes, at: int, layout: Ints) -> Ints:
    """Invert `pack` from byte `at` on. The caller has checked the length."""
    fields = np.empty(len(layout), np.int64)
    pending = filled = 0
    for i in range(len(layout)):
        while filled < layout[i]:
            pending |= int(data[at]) << filled
            filled, at = filled + 8, at + 1
        fields[i] = pending & (1 << layout[i]) - 1
        pending, filled = pending >> layout[i], filled - layout[i]
    return fields


@kernel
def put_position(fields: Ints, layout: Ints, i: int, position: Vec3) -> int:
    """Round a position into the fields from `i` on, and return the next field."""
    for k in range(3):
        middle = 1 << layout[i + k] - 1
        fields[i + k] = int(min(max(position[k] / STEP + middle + 0.5, 0.0), 2.0 * middle - 1))
    return i + 3


@kernel
def position_at(fields: Ints, layout: Ints, i: int) -> Vec3:
    middle = 1 << layout[i] - 1
    return (fields[i] - middle) * STEP, (fields[i + 1] - middle) * STEP, (fields[i + 2] - middle) * STEP


@kernel
def put_rotation(fields: Ints, layout: Ints, i: int, q: Quat) -> int:
    """Round a rotation to its three smallest components, and return the next field."""
    q = normalize(q)
    largest = 0
    for k in range(1, 4):
        if abs(q[k]) > abs(q[largest]):
            largest = k
    middle = (1 << layout[i + 1] - 1) - 1
    gain = math.copysign(middle * math.sqrt(2.0), q[largest])
    fields[i] = largest
    for k in range(1, 4):
        fields[i + k] = int(q[(largest + k) % 4] * gain + middle + 0.5)
    return i + 4


@kernel
def rotation_at(fields: Ints, layout: Ints, i: int) -> Quat:
    middle = (1 << layout[i + 1] - 1) - 1
    step = 1 / (middle * math.sqrt(2.0))
    a, b, c = (
        (fields[i + 1] - middle) * step,
        (fields[i + 2] - middle) * step,
        (fields[i + 3] - middle) * step,
    )
    turned, first = (math.sqrt(max(1 - a * a - b * b - c * c, 0.0)), a, b, c), 4 - fields[i]
    return normalize(
        (turned[first % 4], turned[(first + 1) % 4], turned[(first + 2) % 4], turned[(first + 3) % 4])
    )
