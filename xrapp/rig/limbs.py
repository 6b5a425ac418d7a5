"""Changes to a posed humanoid, `joints` (22, 7) on the bones `offsets` (22, 3), in place."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import ik
from xrapp.rig.humanoid import JOINT_COUNT, PARENTS, SHOULDER, UPPER_ARM
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3


@kernel
def turn_to(joints: Floats, joint: int, rotation: Quat) -> Quat:
    """Return the turn in world axes that gives a joint `rotation`."""
    return scalar.mul(rotation, scalar.inverse(scalar.quat_at(joints, joint, 3)))


@kernel
def turn_branch(joints: Floats, offsets: Floats, top: int, turn: Quat) -> None:
    """Turn a joint and all below it, in world axes."""
    below = np.zeros(JOINT_COUNT, np.bool_)
    for j in range(top, JOINT_COUNT):
        below[j] = j == top or below[PARENTS[j]]
        if below[j]:
            bone = scalar.rotate(scalar.quat_at(joints, PARENTS[j], 3), scalar.vec_at(offsets, j))
            scalar.put(joints, j, scalar.add(scalar.vec_at(joints, PARENTS[j]), bone))
            scalar.put(joints, j, scalar.mul(turn, scalar.quat_at(joints, j, 3)), 3)


@kernel
def reach(joints: Floats, offsets: Floats, top: int, place: Vec3, rotation: Quat, back: float) -> None:
    """Bring a limb's end to a pose, in its own plane. `back` is 1 for an elbow and -1 for a knee."""
    root, middle = scalar.vec_at(joints, top), scalar.vec_at(joints, top + 1)
    upper, lower = scalar.sub(middle, root), scalar.sub(scalar.vec_at(joints, top + 2), middle)
    span, old = scalar.sub(place, root), scalar.add(upper, lower)
    # A straight limb has no plane, so as it must bend, the joint's natural side decides.
    bent = ik.across(upper, scalar.unit(old))
    need = 0.05 * max(1 - scalar.length(bent) / 0.05, 0.0) ** 2
    pole = scalar.add(
        bent,
        scalar.rotate(scalar.quat_at(joints, top, 3), (0.0, 0.0, back * need)),
    )
    pole = scalar.rotate(scalar.between(old, span), pole)
    first, second = ik.bend(span, scalar.length(upper), scalar.length(lower), pole)
    turn_branch(joints, offsets, top, scalar.between(upper, first))
    lower = scalar.sub(scalar.vec_at(joints, top + 2), scalar.vec_at(joints, top + 1))
    turn_branch(joints, offsets, top + 1, scalar.between(lower, second))
    turn_branch(joints, offsets, top + 2, turn_to(joints, top + 2, rotation))


@kernel
def reach_hand(
    joints: Floats, offsets: Floats, side: int, place: Vec3, rotation: Quat, weight: float
) -> None:
    """Bring a hand joint the share `weight` of the way to a pose."""
    arm = UPPER_ARM[side]
    wrist = scalar.lerp(scalar.vec_at(joints, arm + 2), place, weight)
    hand = scalar.slerp(scalar.quat_at(joints, arm + 2, 3), rotation, weight)
    # The collarbone gives what the arm lacks.
    span = scalar.sub(wrist, scalar.vec_at(joints, arm))
    length = scalar.length(scalar.vec_at(offsets, arm + 1)) + scalar.length(scalar.vec_at(offsets, arm + 2))
    # It begins before the arm is straight, where the elbow would snap.
    now = scalar.length(scalar.sub(scalar.vec_at(joints, arm + 2), scalar.vec_at(joints, arm)))
    lack = ik.ramp(scalar.length(span) - length + 0.015, 0.03) - ik.ramp(now - length + 0.015, 0.03)
    short = 0.08 * math.tanh(lack / 0.08)
    collar = scalar.sub(scalar.vec_at(joints, arm), scalar.vec_at(joints, SHOULDER[side]))
    drawn = scalar.add(collar, scalar.scale(scalar.unit(span), short))
    turn_branch(joints, offsets, SHOULDER[side], scalar.between(collar, drawn))
    reach(joints, offsets, arm, wrist, hand, 1.0)
