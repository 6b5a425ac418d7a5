"""Clips that pass through key poses, for what is no gait: sitting, kneeling, lying and the like."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrapp.motion.generated.limbs import bend_limb
from xrapp.motion.generated.signals import RATE, ease, slope, through_keys, turned
from xrapp.rig import humanoid, kinematics
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import (
    FOOT,
    HAND,
    HEAD,
    HIPS,
    LOWER_ARM,
    LOWER_LEG,
    SHOULDER,
    TOES,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
    Side,
)
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Vec2, Vec3

_CURL_SHARES = (0.0, 0.4, 0.75, 1.0, 1.0, 1.0)
_NOD_SHARES = (0.0, 0.0, 0.0, 0.0, 0.3, 1.0)
_LOWEST_WRIST, _LOWEST_TOE = 0.04, 0.02


class Leg(NamedTuple):
    """A leg of a `KeyPose`."""

    ankle: Vec3 = (0.12, 0.08, 0.0)
    """Metres out to its own side, up and ahead."""
    pitch: float = 0.0
    """Degrees by which the foot points down."""
    splay: float = 8.0
    """Degrees by which the knee points outwards."""


class KeyPose(NamedTuple):
    """A pose of the default skeleton, in metres and degrees."""

    posture: str
    """The tag of the frames that are nearest to this key."""
    hips: Vec2
    """Up and ahead."""
    pitch: float = 0.0
    """How far the pelvis tips forwards. At 90 it lies on its front, and at -90 on its back."""
    curl: float = 0.0
    """How much further the chest does."""
    nod: float = 0.0
    """How much further than the chest the head does."""
    roll: float = 0.0
    """How far the whole body then turns left about its own length."""
    legs: tuple[Leg, Leg] = (Leg(), Leg())
    wrists: tuple[Vec3, Vec3] = ((0.04, -0.53, 0.06),) * 2
    """From each shoulder: outwards, up and ahead. They stop at the floor."""
    seconds: float = 0.8
    """The time from the key before."""


def through_poses(name: str, keys: Sequence[KeyPose], offsets: Floats) -> Clip:
    """Return a clip on the skeleton `offsets`, which is posed at the default one's size and scaled back."""
    size = humanoid.leg_length(offsets) / humanoid.leg_length(humanoid.DEFAULT_OFFSETS)
    bones = np.asarray(offsets, float) / size
    times = np.cumsum([0.0, *(key.seconds for key in keys[1:])])
    frames = round(times[-1] * RATE) + 1

    def curve(values: Sequence[object]) -> Floats:
        return through_keys(times, np.array(values, float), frames)

    pitch, curl, nod, roll = np.radians(curve([(k.pitch, k.curl, k.nod, k.roll) for k in keys])).T
    rolled = quat.from_heading(roll)
    rotations = quat.identity(frames, humanoid.JOINT_COUNT)
    bends = turned(pitch=-np.outer(curl, _CURL_SHARES) - np.outer(nod, _NOD_SHARES))
    rotations[:, : HEAD + 1] = quat.mul(quat.mul(turned(pitch=-pitch), rolled)[:, None], bends)
    pelvis, chest = rotations[:, HIPS], rotations[:, UPPER_CHEST]
    rotations[:, SHOULDER] = chest[:, None]
    hips = curve([(0.0, key.hips[0], -key.hips[1]) for key in keys])
    joints = kinematics.world_positions(humanoid.PARENTS, bones, hips, rotations)
    for side in Side:
        out = 2 * side - 1
        legs = [key.legs[side] for key in keys]
        tip, splay = np.radians(curve([(leg.pitch, leg.splay) for leg in legs])).T
        foot = quat.mul(turned(pitch=-tip), quat.from_heading(roll - 0.7 * out * splay))
        ankle = curve([leg.ankle for leg in legs]) * (out, 1, -1)
        ankle[:, 1] = np.maximum(ankle[:, 1], _LOWEST_TOE - quat.rotate(foot, bones[TOES[side]])[:, 1])
        reach = ankle - joints[:, UPPER_LEG[side]]
        outwards = quat.from_rotvec(quat.normalize(reach) * (out * splay)[:, None])
        hinge = quat.rotate(quat.mul(outwards, pelvis), (1.0, 0.0, 0.0))
        rotations[:, [UPPER_LEG[side], LOWER_LEG[side]]] = bend_limb(
            reach, hinge, bones[[LOWER_LEG[side], FOOT[side]]], (1.0, 0.0, 0.0), 0.14
        )
        rotations[:, [FOOT[side], TOES[side]]] = foot[:, None]

        reach = curve([key.wrists[side] for key in keys]) * (out, 1, -1)
        reach[:, 1] = np.maximum(reach[:, 1], _LOWEST_WRIST - joints[:, UPPER_ARM[side], 1])
        elbow = quat.rotate(chest, (0.6 * out, -0.4, 0.7))
        lying = ease(joints[:, UPPER_ARM[side], 1], 0.35, 0.2)
        elbow += lying[:, None] * (0.8 * out, 0.0, 0.0)
        elbow[:, 1] += lying * np.maximum(0.2 - elbow[:, 1], 0)
        hinge = np.cross(reach, elbow)
        arm = bend_limb(reach, hinge, bones[[LOWER_ARM[side], HAND[side]]], (0.0, -out, 0.0), 0.2)
        rotations[:, [UPPER_ARM[side], LOWER_ARM[side], HAND[side]]] = arm[:, [0, 1, 1]]

    edges = [0.0, *((times[1:] + times[:-1]) / 2).tolist(), float(times[-1])]
    tags = tuple(Tag(key.posture, start, end) for key, start, end in zip(keys, edges, edges[1:]))
    toes = kinematics.world_positions(humanoid.PARENTS, bones, hips, rotations)[:, TOES]
    contacts = (toes[..., 1] < 0.06) & (np.linalg.norm(slope(toes), axis=-1) < 0.2)
    skeleton, hips, rotations = (np.array(each, np.float32) for each in (offsets, hips * size, rotations))
    return Clip(name, RATE, skeleton, hips, rotations, tags, contacts)
