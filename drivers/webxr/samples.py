"""What the page sends for each of the headset's frames. `page/tracking.js` writes it.

All is little-endian. `HEADER` comes first, then float32 numbers for each part whose bit is set, in the order
of `PARTS`, and last, as uint32, the numbers of the stimuli that the frame's image lacked.
"""

import math
import struct
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from xrapp.formats.hands.emulator_capture import place_palm
from xrapp.hands.hand import JOINT_COUNT, Hand
from xrapp.hands.skeleton import measure_scale
from xrapp.rig.humanoid import SIDES, Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec2
from xrapp.tracking.frame import Button, Controller, Reading

HEADER = struct.Struct("<IHHdd")
"""The frame's number, the parts' bits, the count of recentres, the stamp, and the drawn State's time."""
PARTS = {"head": 7, "left": 175, "right": 175, "left_controller": 19, "right_controller": 19, "recentre": 7}
"""A pose is a position and a rotation. A hand is 25 poses. A controller is its grip and aim, its trigger,
squeeze and `Button` bits, and its stick to the right and ahead. A recentre is the new origin in the old."""
BLANK = 1 << len(PARTS)
"""The bit that says that the image did not show the world."""
_FARTHEST = 1e4
_SMALLEST_HAND = 0.2
_CENTRED = (0.0, 0.0)


class Sample(NamedTuple):
    number: int
    reading: Reading
    """In the page's reference space. Its stamp is the frame's display time in the headset's seconds."""
    sticks: tuple[Vec2, Vec2]
    recentres: int
    recentre: Pose | None
    state_time: float
    """NaN before the page has had a State."""
    is_blank: bool
    lacking: tuple[int, ...]
    is_partly_empty: bool
    """Whether a part held zeros or NaN, and is left out."""


def read_sample(message: bytes) -> Sample:
    """Raise ValueError for what the page would not send."""
    if len(message) < HEADER.size or len(message) % 4:
        raise ValueError("no sample")
    number, bits, recentres, stamp, state_time = HEADER.unpack_from(message)
    sizes = {name: size for bit, (name, size) in enumerate(PARTS.items()) if bits >> bit & 1}
    if bits >= 2 * BLANK or not 0 <= stamp < 1e11 or math.isinf(state_time):
        raise ValueError("no sample")
    numbers = np.frombuffer(message, "<f4", sum(sizes.values()), HEADER.size)
    lacking = np.frombuffer(message, "<u4", offset=HEADER.size + numbers.nbytes)
    parts = {name: numbers[end - sizes[name] : end] for name, end in zip(sizes, accumulate(sizes.values()))}
    with np.errstate(invalid="ignore"):
        sound = {name: part for name, part in parts.items() if _is_sound(part)}
    left, right = (_hand(side, sound.get(side.label)) for side in SIDES)
    held = [_controller(sound.get(f"{side.label}_controller")) for side in SIDES]
    reading = Reading(stamp, _pose(sound.get("head")), (left, right), (held[0][0], held[1][0]))
    is_partly_empty = len(reading.keys) < len(parts) - ("recentre" in parts)
    return Sample(
        *(number, reading, (held[0][1], held[1][1]), recentres, _pose(sound.get("recentre"))),
        *(state_time, bool(bits & BLANK), tuple(lacking.tolist()), is_partly_empty),
    )


def _is_sound(part: Floats) -> bool:
    if not np.abs(part).max() < _FARTHEST:
        return False
    rotations = part[: len(part) // 7 * 7].reshape(-1, 7)[:, 3:]
    return bool(np.abs(np.square(rotations).sum(axis=1) - 1).max() < 0.1)


def _pose(numbers: Floats | None) -> Pose | None:
    return None if numbers is None else Pose.of(numbers[:3].tolist(), numbers[3:7].tolist())


def _hand(side: Side, numbers: Floats | None) -> Hand | None:
    if numbers is None:
        return None
    joints = np.empty((JOINT_COUNT, 7), np.float32)
    joints[1:] = numbers.reshape(-1, 7)
    place_palm(joints)
    scale = round(float(measure_scale(joints[:, :3])), 3)
    return Hand(side, joints, scale) if scale > _SMALLEST_HAND else None


def _controller(numbers: Floats | None) -> tuple[Controller | None, Vec2]:
    if numbers is None or not (grip := _pose(numbers[:7])) or not (aim := _pose(numbers[7:])):
        return None, _CENTRED
    trigger, squeeze, buttons, right, ahead = numbers[14:].tolist()
    levels = (min(max(level, 0.0), 1.0) for level in (trigger, squeeze))
    return Controller(grip, aim, next(levels), next(levels), Button(int(buttons) & 63)), (right, ahead)
