"""Makes one person of a fitted body and a headset: head and wrists win, feet stay, and no bone stretches."""

import math

from xrapp.kernels import kernel
from xrapp.rig import limbs
from xrapp.rig.humanoid import HEAD, JOINT_COUNT, NECK, SPINE, UPPER_LEG
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Vec3

_LEAN = 0.6
"""The share of the head's gap that the back takes by leaning. The hips take the rest."""


@kernel
def join(fitted: Floats, offsets: Floats, targets: Floats, weights: Floats, lead: Vec3) -> Floats:
    """Return `fitted` (22, 7) with its head and hand joints on `targets` (3, 7): head, left, right.

    `weights` (2,) say how far each hand goes. `lead` is the hips' way since the stage saw them.
    """
    joints = fitted.copy()
    head, turned = scalar.vec_at(targets, 0), scalar.quat_at(targets, 0, 3)
    limbs.turn_branch(
        joints, offsets, NECK, scalar.slerp(scalar.IDENTITY, limbs.turn_to(joints, HEAD, turned), 0.4)
    )
    trunk = scalar.sub(scalar.vec_at(joints, HEAD), scalar.vec_at(joints, SPINE))
    gap = scalar.sub(scalar.sub(head, scalar.vec_at(joints, HEAD)), lead)
    limbs.turn_branch(
        joints, offsets, SPINE, scalar.between(trunk, scalar.add(trunk, scalar.scale(gap, _LEAN)))
    )
    shift = scalar.sub(head, scalar.vec_at(joints, HEAD))
    for j in range(JOINT_COUNT):
        scalar.put(joints, j, scalar.add(scalar.vec_at(joints, j), shift))
    scalar.put(joints, HEAD, turned, 3)
    for side in range(2):
        foot = UPPER_LEG[side] + 2
        spot = _foothold(joints, offsets, UPPER_LEG[side], scalar.vec_at(fitted, foot))
        limbs.reach(joints, offsets, UPPER_LEG[side], spot, scalar.quat_at(fitted, foot, 3), -1.0)
        if weights[side] > 0:
            place, rotation = scalar.vec_at(targets, side + 1), scalar.quat_at(targets, side + 1, 3)
            limbs.reach_hand(joints, offsets, side, place, rotation, weights[side])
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
