"""Bend a clip's trunk so that its head lies on a tracked one. Bones keep their lengths: the hips give way."""

import math

from xrapp.kernels import kernel
from xrapp.rig.humanoid import (
    HEAD,
    HIPS,
    JOINT_COUNT,
    NECK,
    PARENTS,
    SHOULDER,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
)
from xrapp.spatial import scalar
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.types import Floats, Quat, Vec3

# For hips, spine, chest, upper chest and neck.
_LOOK_SHARES = (0.0, 0.04, 0.1, 0.2, 0.6)
_TILT_SHARES = (0.65, 0.9, 1.1, 1.2, 0.5)


@kernel
def pose_torso(
    clip: Floats,
    offsets: Floats,
    head: Vec3,
    gaze: Quat,
    weight: float,
    heading: float,
    seated: float,
    sink: float,
    joints: Floats,
) -> float:
    """Write `clip` (22, 7) to `joints`, with the head joint the share `weight` of the way to its target.

    The legs are left hanging from the hips, unsolved. `sink` lowers an untracked body.
    Return by how many metres the feet belong further ahead, for someone who sits.
    """
    hips, own = scalar.vec_at(clip, HIPS, 0), scalar.vec_at(clip, HEAD, 0)
    head = scalar.lerp(scalar.sub(own, (0.0, sink, 0.0)), head, weight)
    to_chest = scalar.inverse(scalar.quat_at(clip, UPPER_CHEST, 3))
    own_look = scalar.to_rotvec(scalar.mul(scalar.quat_at(clip, HEAD, 3), to_chest))
    look = scalar.scale(scalar.sub(scalar.to_rotvec(scalar.mul(gaze, to_chest)), own_look), weight)

    trunk = scalar.sub(own, hips)
    length = scalar.length(trunk)
    lean = (head[0] - own[0], 0.0, head[2] - own[2])
    bow = min(scalar.dot(lean, lean) / length**2, 0.9)
    depth = (own[1] - head[1]) / length - (1 - math.sqrt(1 - bow))  # What leaning does not explain.
    facing = scalar.from_heading(heading)
    ahead, right = scalar.rotate(facing, scalar.FORWARD), scalar.rotate(facing, (1.0, 0.0, 0.0))
    # In a crouch or a deep bow the hips go back, to keep the weight over the feet.
    back = length * ease(depth, 0.02, 0.8) * (0.36 - 0.24 * seated)
    flat = scalar.add(scalar.scale(lean, 0.85 + 0.35 * bow), scalar.scale(ahead, back))
    flat = scalar.add((trunk[0], 0.0, trunk[2]), flat)
    reach = min(scalar.length(flat), 0.95 * length)
    # Under a head near the floor the trunk must lie down, or the hips would go through it.
    rise = min(math.sqrt(length * length - reach * reach), max(head[1] - 0.4 * length, -0.2 * length))
    # Nor may a bow lift the hips higher than the legs reach.
    rise += max(min(head[1] - hips[1] + 0.08 * bow, trunk[1]) - rise, 0.0) * ease(bow, 0.03, 0.25)
    needed = math.sqrt(max(length * length - rise * rise, 0.0))
    flat = scalar.add(
        scalar.scale(scalar.unit(flat), min(reach, needed)), scalar.scale(ahead, max(needed - reach, 0.0))
    )
    tilt = scalar.scale(scalar.to_rotvec(scalar.between(trunk, (flat[0], rise, flat[2]))), weight)

    low = weight * ease(depth, 0.05, 0.6)
    for joint in range(JOINT_COUNT):
        turn = scalar.IDENTITY
        if joint <= NECK or joint in SHOULDER:
            link = joint if joint <= NECK else UPPER_CHEST
            turn = scalar.from_rotvec(
                scalar.add(scalar.scale(tilt, _TILT_SHARES[link]), scalar.scale(look, _LOOK_SHARES[link]))
            )
        elif HEAD < joint < UPPER_LEG[0]:
            # Arms hang however the chest leans, and come forward over the thighs as the body goes down.
            raised = low * (0.15 + 0.2 * (1 - seated) if joint in UPPER_ARM else 0.85 + 0.35 * (1 - seated))
            raised += weight * ease(head[1] / length, 1.3, 0.6) * (0.7 if joint in UPPER_ARM else 0.4)
            turn = scalar.from_rotvec(
                scalar.add(
                    scalar.scale(right, raised - 0.5 * scalar.dot(tilt, right)), scalar.scale(tilt, 0.7)
                )
            )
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
    return seated * 0.55 * length * ease(depth, 0.1, 0.6)
