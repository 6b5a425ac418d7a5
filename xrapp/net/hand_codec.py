"""A hand in 34 bytes as a wrist and 20 hinges, or joint by joint where it does not fit that model."""

import math
from typing import TypeAlias

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, WRIST, Hand
from xrapp.hands.hinges import FIXED, HINGE_COUNT, HINGE_RANGES, LINKS, best_root, fit_angles, pose_joints
from xrapp.kernels import kernel
from xrapp.net.fields import (
    WORLD_POSITION,
    Bytes,
    byte_count,
    pack,
    position_at,
    put_position,
    put_rotation,
    rotation,
    rotation_at,
    unpack,
)
from xrapp.spatial.scalar import add, dot, inverse, length, mul, put, quat_at, rotate, scale, sub, vec_at
from xrapp.spatial.types import Floats, Ints, Vec3

Model: TypeAlias = tuple[Floats, Floats]
MODELS = ((LINKS[0], FIXED[0]), (LINKS[1], FIXED[1]))
"""Each side's tables. They are arguments, since read-only globals would compile the hinges twice."""

TIP_TOLERANCE = 0.001
JOINT_TOLERANCE = 0.004
"""Metres by which the hinges may miss a fingertip, and any other measured joint."""

TRAIT_BITS = 21  # Scale 10, validity 1, confidence 5, pinch strength 5.
_NO_PINCH = 31
_HINGE_BITS = np.array([8, 8, 7, 7] + [7, 8, 8, 7] * 4)
_HINGED = np.array([TRAIT_BITS, *WORLD_POSITION, *rotation(11), *_HINGE_BITS])
_GENERAL = np.array(
    [TRAIT_BITS, *WORLD_POSITION, *rotation(13), *(12, 12, 12, *rotation(9)) * (JOINT_COUNT - 1)]
)
HINGED_BYTES, GENERAL_BYTES = byte_count(_HINGED), byte_count(_GENERAL)

_POSITION, _ROTATION, _FINGERS = 1, 4, 8  # The first field of each.
_LOW = HINGE_RANGES[:, 0].copy()
_STEPS = np.diff(HINGE_RANGES)[:, 0] / (2**_HINGE_BITS - 1)
_STEP_COST = 0.00012**2
"""Square metres at the fingertip that it must save to move a hinge one step from its nearest value."""


def pack_traits(hand: Hand) -> int:
    """Return a hand's scale, validity, confidence and pinch strength as its first field."""
    pinch = _level(hand.pinch, 30) if math.isfinite(hand.pinch) else _NO_PINCH
    size = _level((hand.scale - 0.4995) / 1.023, 1023)
    # Confidence is rounded down, so that a doubtful hand never arrives as a confident one.
    return size | bool(hand.valid) << 10 | _level(hand.confidence, 30) << 11 | pinch << 16


def unpack_traits(traits: int) -> tuple[float, bool, float, float]:
    """Invert `pack_traits`."""
    pinch = traits >> 16 & 31
    confidence = min(traits >> 11 & 31, 30) / 30
    return (
        (500 + (traits & 1023)) / 1000,
        bool(traits & 1024),
        confidence,
        pinch / 30 if pinch < 31 else math.nan,
    )


def _level(share: float, levels: int) -> int:
    return int(min(share, 1.0) * levels + 1e-6) if share > 0 else 0


@kernel
def decode_hand(data: Bytes, at: int, model: Model, is_general: bool, anchor: Vec3, out: Floats) -> None:
    """Fill `out` (26, 7): the wrist in the world, and every other joint in the wrist's space."""
    layout = _GENERAL if is_general else _HINGED
    fields = unpack(data, at, layout)
    if is_general:
        i = _FINGERS
        for joint in range(JOINT_COUNT):
            if joint != WRIST:
                put(out, joint, position_at(fields, layout, i), 0)
                put(out, joint, rotation_at(fields, layout, i + 3), 3)
                i += 7
    else:
        root = np.zeros(7)
        root[6] = 1.0
        _pose_fields(model, root, fields, out)
    put(out, WRIST, add(anchor, position_at(fields, layout, _POSITION)), 0)
    put(out, WRIST, rotation_at(fields, layout, _ROTATION), 3)


@kernel
def _pose_fields(model: Model, root: Floats, fields: Ints, out: Floats) -> None:
    angles = np.empty(HINGE_COUNT)
    for i in range(HINGE_COUNT):
        angles[i] = _LOW[i] + fields[_FINGERS + i] * _STEPS[i]
    pose_joints(model[0], model[1], root, (500 + (fields[0] & 1023)) / 1000, angles, out)


@kernel
def encode_hand(model: Model, traits: int, anchor: Vec3, world: Floats, data: Bytes, at: int) -> int:
    """Write finite joints (26, 7) as `pack` does: as hinges, if the fingertips then stay within tolerance."""
    joints = world.copy()
    for joint in range(JOINT_COUNT):
        put(joints, joint, sub(vec_at(world, joint, 0), anchor), 0)
    fields = np.empty(len(_GENERAL), np.int64)
    fields[0] = traits
    if _round_hinges(model, joints, fields):
        return pack(fields, _HINGED, data, at)
    i = put_position(fields, _GENERAL, _POSITION, vec_at(joints, WRIST, 0))
    i = put_rotation(fields, _GENERAL, i, quat_at(joints, WRIST, 3))
    wrist, back = position_at(fields, _GENERAL, _POSITION), inverse(rotation_at(fields, _GENERAL, _ROTATION))
    for joint in range(JOINT_COUNT):
        if joint != WRIST:
            i = put_position(fields, _GENERAL, i, rotate(back, sub(vec_at(joints, joint, 0), wrist)))
            i = put_rotation(fields, _GENERAL, i, mul(back, quat_at(joints, joint, 3)))
    return pack(fields, _GENERAL, data, at)


@kernel
def _round_hinges(model: Model, joints: Floats, fields: Ints) -> bool:
    """Fill the hinged fields, each making up for the rounding of those before. Return whether they fit."""
    size = (500 + (fields[0] & 1023)) / 1000
    i = put_position(fields, _HINGED, _POSITION, best_root(model[0], size, joints))
    put_rotation(fields, _HINGED, i, quat_at(joints, WRIST, 3))
    root, angles = np.empty(7), np.empty(HINGE_COUNT)
    for k, value in enumerate(
        position_at(fields, _HINGED, _POSITION) + rotation_at(fields, _HINGED, _ROTATION)
    ):
        root[k] = value
    if not fit_angles(model[0], model[1], root, size, joints, angles) <= JOINT_TOLERANCE:
        return False
    for i in range(HINGE_COUNT):
        fields[_FINGERS + i] = int((angles[i] - _LOW[i]) / _STEPS[i] + 0.5)

    # Digits do not move each other, so five poses show what a step of each hinge does to its fingertip.
    posed = np.empty((5, JOINT_COUNT, 7), np.float32)
    _pose_fields(model, root, fields, posed[4])
    for k in range(4):
        for digit in range(5):
            fields[_FINGERS + 4 * digit + k] += 1
        _pose_fields(model, root, fields, posed[k])
        for digit in range(5):
            fields[_FINGERS + 4 * digit + k] -= 1
    for digit in range(5):
        _nudge(digit, posed, joints, fields)
    _pose_fields(model, root, fields, posed[4])
    worst = 0.0
    for tip in range(5, JOINT_COUNT, 5):
        worst = max(worst, length(sub(vec_at(posed[4], tip, 0), vec_at(joints, tip, 0))))
    return worst <= TIP_TOLERANCE


@kernel
def _nudge(digit: int, posed: Floats, joints: Floats, fields: Ints) -> None:
    """Try one step either way on each of a digit's hinges, and keep what brings its tip nearest."""
    tip, first = 5 * digit + 5, 4 * digit
    nearest = vec_at(posed[4], tip, 0)
    effects = np.empty((4, 3))
    for k in range(4):
        put(effects, k, sub(vec_at(posed[k], tip, 0), nearest), 0)
    best, least = 40, math.inf  # A choice has a ternary digit for each hinge, and 40 moves none.
    for choice in range(81):
        miss, cost, rest = sub(nearest, vec_at(joints, tip, 0)), 0.0, choice
        for k in range(4):
            step, rest = rest % 3 - 1, rest // 3
            miss = add(miss, scale(vec_at(effects, k, 0), float(step)))
            in_range = 0 <= fields[_FINGERS + first + k] + step < 1 << _HINGE_BITS[first + k]
            cost += abs(step) * _STEP_COST if in_range else math.inf
        if cost + dot(miss, miss) < least:
            best, least = choice, cost + dot(miss, miss)
    for k in range(4):
        fields[_FINGERS + first + k] += best % 3 - 1
        best //= 3
