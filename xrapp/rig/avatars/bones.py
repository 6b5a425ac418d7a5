"""The bones that an avatar's mesh is weighted to, and the kernel that turns a body into skin matrices.

They are the humanoid's 22 joints, then bones that follow from those, then any fingers.
"""

import math
from typing import NamedTuple

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import humanoid
from xrapp.rig.humanoid import HAND, HEAD, LOWER_ARM, NECK, SHOULDER, UPPER_ARM, UPPER_CHEST, WRIST_FROM_HAND
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints, Quat, Vec2, Vec3

HALF_TWIST, FULL_TWIST = (22, 23), (24, 25)
"""By Side: the forearm with half and with all of the hand's twist. `LOWER_ARM` itself has none."""

HALVED = (*UPPER_ARM, *LOWER_ARM, *humanoid.UPPER_LEG, *humanoid.LOWER_LEG)
"""The joints that have a second bone which turns half as far. Blending through it keeps their volume."""

FIRST_HALF = 26
FIRST_FINGER = FIRST_HALF + len(HALVED)

OWNERS: Ints = np.array([*range(humanoid.JOINT_COUNT), *LOWER_ARM, *LOWER_ARM, *HALVED])
"""(34,): the joint at which each bone but a finger starts."""

_HALVED_PARENTS = tuple(int(humanoid.PARENTS[joint]) for joint in HALVED)
_WRIST_TURNS = (WRIST_FROM_HAND[0].rotation, WRIST_FROM_HAND[1].rotation)
_WRIST = 1


class Fingers(NamedTuple):
    """Finger bones, parents first, with OpenXR's axes: -Z to the tip, +Y out of the hand's back."""

    links: Ints = np.zeros((0, 3), np.int64)
    """(F, 3): the side, the parent bone, and the joint of a `Hand` that turns this bone."""
    offsets: Floats = np.zeros((0, 3))
    """(F, 3): from the parent bone, in its space."""
    relaxed: Floats = np.zeros((0, 4))
    """(F, 4): the rotation in the wrist's space while there is no `Hand`."""


@kernel
def pose_bones(
    joints: Floats,
    shoulder_shift: Vec2,
    links: Ints,
    offsets: Floats,
    relaxed: Floats,
    left: Floats,
    right: Floats,
    bones: Floats,
) -> None:
    """Write `bones` (B, 8): a pose and a stretch along X. Hands are (26, 7), or (0, 7) when absent."""
    for bone in range(len(bones)):
        bones[bone, 7] = 1.0
    for joint in range(len(joints)):
        for k in range(7):
            bones[joint, k] = joints[joint, k]
    for side in range(2):
        _shift_shoulder(bones, side, shoulder_shift)
        _twist_forearm(bones, side)
    for i in range(len(HALVED)):
        # The short way round flips at 180 degrees, which none of these joints reaches.
        turn = scalar.nlerp(_turn(bones, _HALVED_PARENTS[i]), _turn(bones, HALVED[i]), 0.5)
        _put(bones, FIRST_HALF + i, _place(bones, HALVED[i]), turn)
    for i in range(len(links)):
        side, parent, tracked = links[i, 0], links[i, 1], links[i, 2]
        hand = right if side else left
        turn = scalar.quat_at(relaxed, i)
        if len(hand):
            turn = scalar.mul(
                scalar.inverse(scalar.quat_at(hand, _WRIST, 3)), scalar.quat_at(hand, tracked, 3)
            )
        turn = scalar.mul(scalar.mul(_turn(bones, HAND[side]), _WRIST_TURNS[side]), turn)
        offset = scalar.rotate(_turn(bones, parent), scalar.vec_at(offsets, i))
        _put(bones, FIRST_FINGER + i, scalar.add(_place(bones, parent), offset), turn)


@kernel
def skin_matrices(bones: Floats, binds: Floats, neck_base: Vec3, hide_head: bool, out: Floats) -> None:
    """Write `out` (B, 4, 4): each bone's pose times `binds` (B, 4, 4), which lead from mesh to bone."""
    for bone in range(len(bones)):
        turn = _turn(bones, bone)
        for k in range(4):
            column = scalar.rotate(
                turn, (binds[bone, 0, k] * bones[bone, 7], binds[bone, 1, k], binds[bone, 2, k])
            )
            for row in range(3):
                out[bone, row, k] = column[row] + (bones[bone, row] if k == 3 else 0.0)
            out[bone, 3, k] = 1.0 if k == 3 else 0.0
    if hide_head:
        # Head and neck shrink into the base of the neck, which draws the collar shut behind them.
        for row in range(3):
            base = out[UPPER_CHEST, row, 3] + 0.0
            for k in range(3):
                base += out[UPPER_CHEST, row, k] * neck_base[k]
                out[NECK, row, k] = out[HEAD, row, k] = 0.0
            out[NECK, row, 3] = out[HEAD, row, 3] = base


@kernel
def _shift_shoulder(bones: Floats, side: int, shift: Vec2) -> None:
    """Move the root of the upper arm outwards and up, and keep its other end on the elbow."""
    arm, elbow = UPPER_ARM[side], _place(bones, LOWER_ARM[side])
    moved = scalar.rotate(_turn(bones, SHOULDER[side]), (shift[0] if side else -shift[0], shift[1], 0.0))
    before = scalar.sub(elbow, _place(bones, arm))
    after = scalar.sub(before, moved)
    _put(bones, arm, scalar.sub(elbow, after), scalar.mul(scalar.between(before, after), _turn(bones, arm)))
    bones[arm, 7] = (scalar.length(after) + 1e-9) / (scalar.length(before) + 1e-9)


@kernel
def _twist_forearm(bones: Floats, side: int) -> None:
    """Spread the twist between upper arm and hand along the forearm, whichever joint the body gave it to."""
    elbow, forearm = _place(bones, LOWER_ARM[side]), _turn(bones, LOWER_ARM[side])
    axis = scalar.unit(scalar.sub(_place(bones, HAND[side]), elbow))
    at_elbow = _twist(forearm, _turn(bones, UPPER_ARM[side]), axis)
    at_wrist = _twist(forearm, _turn(bones, HAND[side]), axis)
    for bone, share in ((LOWER_ARM[side], 0.0), (HALF_TWIST[side], 0.5), (FULL_TWIST[side], 1.0)):
        twist = scalar.from_rotvec(scalar.scale(axis, at_elbow + share * (at_wrist - at_elbow)))
        _put(bones, bone, elbow, scalar.mul(twist, forearm))


@kernel
def _twist(start: Quat, end: Quat, axis: Vec3) -> float:
    x, y, z, w = scalar.mul(end, scalar.inverse(start))
    return scalar.wrap(2.0 * math.atan2(scalar.dot((x, y, z), axis), w))


@kernel
def _place(bones: Floats, bone: int) -> Vec3:
    return (bones[bone, 0], bones[bone, 1], bones[bone, 2])


@kernel
def _turn(bones: Floats, bone: int) -> Quat:
    return (bones[bone, 3], bones[bone, 4], bones[bone, 5], bones[bone, 6])


@kernel
def _put(bones: Floats, bone: int, place: Vec3, turn: Quat) -> None:
    bones[bone, 0], bones[bone, 1], bones[bone, 2] = place
    bones[bone, 3], bones[bone, 4], bones[bone, 5], bones[bone, 6] = turn
