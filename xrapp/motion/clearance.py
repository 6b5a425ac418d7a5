"""Keep a posed body's joints out of the floor, with its head and wrists where they are."""

import math

from xrapp.kernels import kernel
from xrapp.rig import ik
from xrapp.rig.humanoid import (
    CHEST,
    HAND,
    HEAD,
    HIPS,
    JOINT_COUNT,
    LOWER_ARM,
    LOWER_LEG,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
)
from xrapp.spatial import scalar
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.types import Floats, Quat, Vec3

# The least heights of joints in metres: about the flesh round them.
_HIPS, _KNEE, _ANKLE, _TOE, _ELBOW, _WRIST = 0.1, 0.045, 0.04, 0.015, 0.035, 0.02


@kernel
def _raised(bone: Vec3, least: float) -> Vec3:
    """Return `bone` tilted up, if need be, until it rises by `least`."""
    if bone[1] >= least:
        return bone
    length = scalar.length(bone)
    rise = min(least, length)
    flat = scalar.scale(scalar.unit((bone[0], 0.0, bone[2] + 1e-9)), math.sqrt(length * length - rise * rise))
    return (flat[0], rise, flat[2])


@kernel
def _turn(joints: Floats, first: int, end: int, pivot: Vec3, turn: Quat) -> None:
    for joint in range(first, end):
        away = scalar.rotate(turn, scalar.sub(scalar.vec_at(joints, joint, 0), pivot))
        scalar.put(joints, joint, scalar.add(pivot, away), 0)
        scalar.put(joints, joint, scalar.mul(turn, scalar.quat_at(joints, joint, 3)), 3)


@kernel
def lift_trunk(joints: Floats) -> None:
    """Bring the hips of `joints` (22, 7) clear: a slanting trunk swings up, and an upright one curls."""
    head, gaze = scalar.vec_at(joints, HEAD, 0), scalar.quat_at(joints, HEAD, 3)
    trunk, least = scalar.sub(scalar.vec_at(joints, HIPS, 0), head), _HIPS - head[1]
    if trunk[1] >= least:
        return
    slant = ease(math.hypot(trunk[0], trunk[2]), 0.0, 0.35)
    span = scalar.lerp((trunk[0], least, trunk[2]), _raised(trunk, least), slant)
    upper = scalar.sub(scalar.vec_at(joints, CHEST, 0), head)
    back = scalar.rotate(scalar.quat_at(joints, CHEST, 3), (0.0, 0.0, 0.01))
    pole = scalar.rotate(scalar.between(trunk, span), scalar.add(ik.across(upper, scalar.unit(trunk)), back))
    first, second = ik.bend(span, scalar.length(upper), scalar.length(scalar.sub(trunk, upper)), pole)
    _turn(joints, 0, JOINT_COUNT, head, scalar.between(upper, first))
    scalar.put(joints, HEAD, gaze, 3)
    chest = scalar.vec_at(joints, CHEST, 0)
    curl = scalar.between(scalar.sub(scalar.vec_at(joints, HIPS, 0), chest), second)
    _turn(joints, HIPS, CHEST, chest, curl)
    _turn(joints, UPPER_LEG[0], JOINT_COUNT, chest, curl)


@kernel
def _lift_chain(joints: Floats, first: int, heights: tuple[float, float, float]) -> None:
    """Tilt up each bone from the joint before `first`, and aim the next at where its end was."""
    ends = (
        scalar.vec_at(joints, first, 0),
        scalar.vec_at(joints, first + 1, 0),
        scalar.vec_at(joints, first + 2, 0),
    )
    if min(ends[0][1] - heights[0], ends[1][1] - heights[1], ends[2][1] - heights[2]) >= 0:
        return
    for k in range(3):
        start = scalar.vec_at(joints, first + k - 1, 0)
        bone = scalar.sub(scalar.vec_at(joints, first + k, 0), start)
        aimed = scalar.scale(scalar.unit(scalar.sub(ends[k], start)), scalar.length(bone))
        _turn(
            joints,
            first + k - 1,
            first + 3,
            start,
            scalar.between(bone, _raised(aimed, heights[k] - start[1])),
        )


@kernel
def lift_limbs(joints: Floats, free: tuple[bool, bool]) -> None:
    """Lift knees, feet and elbows. A wrist stays, unless its arm is `free` or lain on."""
    for side in range(2):
        _lift_chain(joints, LOWER_LEG[side], (_KNEE, _ANKLE, _TOE))
        if free[side] or joints[UPPER_ARM[side], 1] < _ELBOW:
            _lift_chain(joints, UPPER_ARM[side], (_ELBOW, _ELBOW, _WRIST))
        elif joints[LOWER_ARM[side], 1] < _ELBOW:
            _swivel_up(joints, side)


@kernel
def _swivel_up(joints: Floats, side: int) -> None:
    """Swing an elbow round the line from shoulder to wrist, away from the chest, until it is clear."""
    shoulder, elbow = scalar.vec_at(joints, UPPER_ARM[side], 0), scalar.vec_at(joints, LOWER_ARM[side], 0)
    axis = scalar.unit(scalar.sub(scalar.vec_at(joints, HAND[side], 0), shoulder))
    jut, up = ik.across(scalar.sub(elbow, shoulder), axis), scalar.unit(ik.across((0.0, 1.0, 0.0), axis))
    level = scalar.cross(axis, up)
    if scalar.dot(level, scalar.sub(shoulder, scalar.vec_at(joints, UPPER_CHEST, 0))) < 0:
        level = scalar.scale(level, -1.0)
    radius = scalar.length(jut)
    rise = scalar.clamp((_ELBOW - elbow[1] + jut[1]) / max(up[1], 1e-6), -radius, radius)
    wanted = scalar.add(scalar.scale(up, rise), scalar.scale(level, math.sqrt(radius * radius - rise * rise)))
    angle = math.atan2(scalar.dot(scalar.cross(jut, wanted), axis), scalar.dot(jut, wanted))
    _turn(joints, UPPER_ARM[side], HAND[side], shoulder, scalar.from_rotvec(scalar.scale(axis, angle)))
