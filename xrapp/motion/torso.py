"""Bend a clip's trunk so that its head lies on a tracked one. Bones keep their lengths: the hips give way."""

from xrapp.kernels import kernel
from xrapp.rig.humanoid import (
    HEAD,
    HIPS,
    JOINT_COUNT,
    NECK,
    PARENTS,
    SHOULDER,
    UPPER_CHEST,
    UPPER_LEG,
)
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3

# For hips, spine, chest, upper chest and neck.
_LOOK_SHARES = (0.0, 0.04, 0.1, 0.2, 0.6)
_TILT_SHARES = (0.65, 0.9, 1.1, 1.2, 0.5)
_LEAN_SHARE = 0.85
"""Of a head's way along the floor, what the trunk leans. The hips go the rest."""


@kernel
def pose_torso(
    clip: Floats,
    offsets: Floats,
    head: Vec3,
    gaze: Quat,
    weight: float,
    sink: float,
    joints: Floats,
) -> None:
    """Write `clip` (22, 7) to `joints`, with the head joint the share `weight` of the way to its target.

    The legs are left hanging from the hips, unsolved. `sink` lowers an untracked body.
    """
    hips, own = scalar.vec_at(clip, HIPS, 0), scalar.vec_at(clip, HEAD, 0)
    head = scalar.lerp(scalar.sub(own, (0.0, sink, 0.0)), head, weight)
    to_chest = scalar.inverse(scalar.quat_at(clip, UPPER_CHEST, 3))
    own_look = scalar.to_rotvec(scalar.mul(scalar.quat_at(clip, HEAD, 3), to_chest))
    look = scalar.scale(scalar.sub(scalar.to_rotvec(scalar.mul(gaze, to_chest)), own_look), weight)

    trunk = scalar.sub(own, hips)
    miss = scalar.sub(head, own)
    wanted = scalar.add(trunk, (_LEAN_SHARE * miss[0], miss[1], _LEAN_SHARE * miss[2]))
    tilt = scalar.scale(scalar.to_rotvec(scalar.between(trunk, wanted)), weight)

    for joint in range(JOINT_COUNT):
        turn = scalar.IDENTITY
        if joint <= NECK or joint in SHOULDER:
            link = joint if joint <= NECK else UPPER_CHEST
            turn = scalar.from_rotvec(
                scalar.add(scalar.scale(tilt, _TILT_SHARES[link]), scalar.scale(look, _LOOK_SHARES[link]))
            )
        elif HEAD < joint < UPPER_LEG[0]:
            turn = scalar.from_rotvec(scalar.scale(tilt, 0.3))  # Arms hang however the chest leans.
        rotation = scalar.mul(turn, scalar.quat_at(clip, joint, 3))
        if joint == HEAD:
            rotation = scalar.slerp(scalar.quat_at(clip, HEAD, 3), gaze, weight)
        scalar.put(joints, joint, rotation, 3)
        position = hips
        if joint:
            bone = scalar.rotate(scalar.quat_at(joints, PARENTS[joint], 3), scalar.vec_at(offsets, joint, 0))
            position = scalar.add(scalar.vec_at(joints, PARENTS[joint], 0), bone)
        scalar.put(joints, joint, position, 0)
    shift = scalar.sub(head, scalar.vec_at(joints, HEAD, 0))
    for joint in range(JOINT_COUNT):
        scalar.put(joints, joint, scalar.add(scalar.vec_at(joints, joint, 0), shift), 0)
