"""Makes one person of a fitted body and a headset: head and wrists win, feet stay, and no bone stretches."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import ik
from xrapp.rig.humanoid import HEAD, JOINT_COUNT, NECK, PARENTS, SHOULDER, SPINE, UPPER_ARM, UPPER_LEG
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3

_LEAN = 0.6
"""The share of the head's gap that the back takes by leaning. The hips take the rest."""


@kernel
def join(fitted: Floats, offsets: Floats, targets: Floats, weights: Floats, lead: Vec3) -> Floats:
    """Return `fitted` (22, 7) with its head and hand joints on `targets` (3, 7): head, left, right.

    `weights` (2,) say how far each hand goes. `lead` is the hips' way since the stage saw them.
    """
    joints = fitted.copy()
    head, turned = scalar.vec_at(targets, 0), scalar.quat_at(targets, 0, 3)
    _turn(joints, offsets, NECK, scalar.slerp(scalar.IDENTITY, _from_to(joints, HEAD, turned), 0.4))
    trunk = scalar.sub(scalar.vec_at(joints, HEAD), scalar.vec_at(joints, SPINE))
    gap = scalar.sub(scalar.sub(head, scalar.vec_at(joints, HEAD)), lead)
    _turn(joints, offsets, SPINE, scalar.between(trunk, scalar.add(trunk, scalar.scale(gap, _LEAN))))
    shift = scalar.sub(head, scalar.vec_at(joints, HEAD))
    for j in range(JOINT_COUNT):
        scalar.put(joints, j, scalar.add(scalar.vec_at(joints, j), shift))
    scalar.put(joints, HEAD, turned, 3)
    for side in range(2):
        foot, arm = UPPER_LEG[side] + 2, UPPER_ARM[side]
        spot = _foothold(joints, offsets, UPPER_LEG[side], scalar.vec_at(fitted, foot))
        _reach(joints, offsets, UPPER_LEG[side], spot, scalar.quat_at(fitted, foot, 3), -1.0)
        if weights[side] > 0:
            wrist = scalar.lerp(
                scalar.vec_at(joints, arm + 2), scalar.vec_at(targets, side + 1), weights[side]
            )
            hand = scalar.slerp(
                scalar.quat_at(joints, arm + 2, 3), scalar.quat_at(targets, side + 1, 3), weights[side]
            )
            # The collarbone gives what the arm lacks.
            span = scalar.sub(wrist, scalar.vec_at(joints, arm))
            length = scalar.length(scalar.vec_at(offsets, arm + 1)) + scalar.length(
                scalar.vec_at(offsets, arm + 2)
            )
            # It begins before the arm is straight, where the elbow would snap.
            now = scalar.length(scalar.sub(scalar.vec_at(joints, arm + 2), scalar.vec_at(joints, arm)))
            lack = ik.ramp(scalar.length(span) - length + 0.015, 0.03) - ik.ramp(now - length + 0.015, 0.03)
            short = 0.08 * math.tanh(lack / 0.08)
            collar = scalar.sub(scalar.vec_at(joints, arm), scalar.vec_at(joints, SHOULDER[side]))
            drawn = scalar.add(collar, scalar.scale(scalar.unit(span), short))
            _turn(joints, offsets, SHOULDER[side], scalar.between(collar, drawn))
            _reach(joints, offsets, arm, wrist, hand, 1.0)
    return joints


@kernel
def _foothold(joints: Floats, offsets: Floats, hip: int, spot: Vec3) -> Vec3:
    """Return the place nearest to `spot` that a leg reaches with no snap of a straight knee."""
    root = scalar.vec_at(joints, hip)
    span, now = scalar.sub(spot, root), scalar.length(scalar.sub(scalar.vec_at(joints, hip + 2), root))
    reach = scalar.length(scalar.vec_at(offsets, hip + 1)) + scalar.length(scalar.vec_at(offsets, hip + 2))
    change, room = scalar.length(span) - now, 0.7 * max(reach - now, 1e-9)
    if change > 0:
        change = room * math.tanh(change / room)
    else:
        change *= (room - change) / (room - change + 0.01 * math.exp(-room / 0.01))
    return scalar.add(root, scalar.scale(scalar.unit(span), now + change))


@kernel
def _from_to(joints: Floats, joint: int, rotation: Quat) -> Quat:
    return scalar.mul(rotation, scalar.inverse(scalar.quat_at(joints, joint, 3)))


@kernel
def _turn(joints: Floats, offsets: Floats, top: int, turn: Quat) -> None:
    """Turn a joint and all below it, in world axes."""
    below = np.zeros(JOINT_COUNT, np.bool_)
    for j in range(top, JOINT_COUNT):
        below[j] = j == top or below[PARENTS[j]]
        if below[j]:
            bone = scalar.rotate(scalar.quat_at(joints, PARENTS[j], 3), scalar.vec_at(offsets, j))
            scalar.put(joints, j, scalar.add(scalar.vec_at(joints, PARENTS[j]), bone))
            scalar.put(joints, j, scalar.mul(turn, scalar.quat_at(joints, j, 3)), 3)


@kernel
def _reach(joints: Floats, offsets: Floats, top: int, place: Vec3, rotation: Quat, back: float) -> None:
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
    _turn(joints, offsets, top, scalar.between(upper, first))
    lower = scalar.sub(scalar.vec_at(joints, top + 2), scalar.vec_at(joints, top + 1))
    _turn(joints, offsets, top + 1, scalar.between(lower, second))
    _turn(joints, offsets, top + 2, _from_to(joints, top + 2, rotation))
