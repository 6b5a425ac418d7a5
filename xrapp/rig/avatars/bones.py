"""The bones that an avatar's mesh is weighted to, and the kernel that turns a body into skin matrices.

They are the humanoid's 22 joints, then bones that follow from those, then any fingers, then any eyes.
"""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import humanoid
from xrapp.rig.humanoid import HAND, HEAD, LOWER_ARM, NECK, SHOULDER, UPPER_ARM, UPPER_CHEST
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

SCALE, BONE_COLUMNS = 7, 10
"""A bone's row holds its pose, and from the column `SCALE` on its scale along its own axes."""


@kernel
def pose_bones(joints: Floats, shoulder_shift: Vec2, bones: Floats) -> None:
    """Write `bones` (B, 10) up to the fingers. `joints` is (22, 7), or (22, 8) with a stretch along X."""
    for bone in range(len(bones)):
        scalar.put(bones, bone, (1.0, 1.0, 1.0), SCALE)
    for joint in range(len(joints)):
        for k in range(joints.shape[1]):
            bones[joint, k] = joints[joint, k]
    for side in range(2):
        _shift_shoulder(bones, side, shoulder_shift)
        _twist_forearm(bones, side)
    for i in range(len(HALVED)):
        # The short way round flips at 180 degrees, which none of these joints reaches.
        turn = scalar.nlerp(turn_of(bones, _HALVED_PARENTS[i]), turn_of(bones, HALVED[i]), 0.5)
        put_bone(bones, FIRST_HALF + i, place_of(bones, HALVED[i]), turn)


@kernel
def pose_eyes(eyes: Floats, look: Quat, bones: Floats) -> None:
    """Write the last bones, which lie at `eyes` (E, 3) in the head's space and turn by `look` in it."""
    head = turn_of(bones, HEAD)
    for i in range(len(eyes)):
        place = scalar.add(place_of(bones, HEAD), scalar.rotate(head, scalar.vec_at(eyes, i)))
        put_bone(bones, len(bones) - len(eyes) + i, place, scalar.mul(head, look))


@kernel
def skin_matrices(
    bones: Floats, binds: Floats, neck_base: Vec3, eyes: int, hide_head: bool, out: Floats
) -> None:
    """Write `out` (B, 4, 4): each bone's pose times `binds` (B, 4, 4), which lead from mesh to bone."""
    for bone in range(len(bones)):
        turn, (x, y, z) = turn_of(bones, bone), scalar.vec_at(bones, bone, SCALE)
        for k in range(4):
            column = scalar.rotate(
                turn, (binds[bone, 0, k] * x, binds[bone, 1, k] * y, binds[bone, 2, k] * z)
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
            for eye in range(len(bones) - eyes, len(bones)):
                for k in range(4):
                    out[eye, row, k] = out[HEAD, row, k]


@kernel
def _shift_shoulder(bones: Floats, side: int, shift: Vec2) -> None:
    """Move the root of the upper arm outwards and up, and keep its other end on the elbow."""
    arm, elbow = UPPER_ARM[side], place_of(bones, LOWER_ARM[side])
    moved = scalar.rotate(turn_of(bones, SHOULDER[side]), (shift[0] if side else -shift[0], shift[1], 0.0))
    before = scalar.sub(elbow, place_of(bones, arm))
    after = scalar.sub(before, moved)
    put_bone(
        bones, arm, scalar.sub(elbow, after), scalar.mul(scalar.between(before, after), turn_of(bones, arm))
    )
    bones[arm, SCALE] *= (scalar.length(after) + 1e-9) / (scalar.length(before) + 1e-9)


@kernel
def _twist_forearm(bones: Floats, side: int) -> None:
    """Spread the twist between upper arm and hand along the forearm, whichever joint the body gave it to."""
    elbow, forearm = place_of(bones, LOWER_ARM[side]), turn_of(bones, LOWER_ARM[side])
    axis = scalar.unit(scalar.sub(place_of(bones, HAND[side]), elbow))
    at_elbow = _twist(forearm, turn_of(bones, UPPER_ARM[side]), axis)
    at_wrist = _twist(forearm, turn_of(bones, HAND[side]), axis)
    for bone, share in ((LOWER_ARM[side], 0.0), (HALF_TWIST[side], 0.5), (FULL_TWIST[side], 1.0)):
        twist = scalar.from_rotvec(scalar.scale(axis, at_elbow + share * (at_wrist - at_elbow)))
        put_bone(bones, bone, elbow, scalar.mul(twist, forearm))
        bones[bone, SCALE] = bones[LOWER_ARM[side], SCALE]


@kernel
def _twist(start: Quat, end: Quat, axis: Vec3) -> float:
    x, y, z, w = scalar.mul(end, scalar.inverse(start))
    return scalar.wrap(2.0 * math.atan2(scalar.dot((x, y, z), axis), w))


@kernel
def place_of(bones: Floats, bone: int) -> Vec3:
    return (bones[bone, 0], bones[bone, 1], bones[bone, 2])


@kernel
def turn_of(bones: Floats, bone: int) -> Quat:
    return (bones[bone, 3], bones[bone, 4], bones[bone, 5], bones[bone, 6])


@kernel
def put_bone(bones: Floats, bone: int, place: Vec3, turn: Quat) -> None:
    bones[bone, 0], bones[bone, 1], bones[bone, 2] = place
    bones[bone, 3], bones[bone, 4], bones[bone, 5], bones[bone, 6] = turn
