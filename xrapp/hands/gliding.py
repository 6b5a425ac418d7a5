"""A head or hand on its way between two rows of values: position, heading, pitch, roll and hinge angles."""

import math

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, Hand
from xrapp.hands.hinges import FIXED, HINGE_COUNT, LINKS, pose_joints
from xrapp.kernels import kernel
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import lerp
from xrapp.spatial.types import Floats, Quat, Vec3


def rotation_of(heading: float, pitch: float, roll: float) -> Quat:
    """In radians: to the left, up, and anticlockwise seen from behind."""
    sh, sp, sr = math.sin(heading / 2), math.sin(pitch / 2), math.sin(roll / 2)
    ch, cp, cr = math.cos(heading / 2), math.cos(pitch / 2), math.cos(roll / 2)
    a, b, c, d = ch * sp, sh * cp, -sh * sp, ch * cp  # The heading times the pitch.
    return a * cr + b * sr, b * cr - a * sr, c * cr + d * sr, d * cr - c * sr


_rotation_kernel = kernel(rotation_of)


def pose_between(start: Floats, end: Floats, share: float) -> Pose:
    """Return the pose at `share` of the way."""
    return Pose(*_pose_between(start, end, share))


def hand_between(side: Side, start: Floats, end: Floats, share: float, lost: bool) -> Hand:
    """Return the hand at `share` of the way. A lost one is there, but not valid."""
    joints = np.empty((JOINT_COUNT, 7), np.float32)
    _hand_between(LINKS[side], FIXED[side], start, end, share, joints)
    return Hand(side, joints, valid=False, confidence=0.0) if lost else Hand(side, joints)


@kernel
def _pose_between(start: Floats, end: Floats, share: float) -> tuple[Vec3, Quat]:
    heading, pitch, roll = lerp((start[3], start[4], start[5]), (end[3], end[4], end[5]), share)
    position = lerp((start[0], start[1], start[2]), (end[0], end[1], end[2]), share)
    return position, _rotation_kernel(heading, pitch, roll)


@kernel
def _hand_between(
    links: Floats, fixed: Floats, start: Floats, end: Floats, share: float, joints: Floats
) -> None:
    wrist, angles = np.empty(7), np.empty(HINGE_COUNT)
    position, rotation = _pose_between(start, end, share)
    for k, value in enumerate(position + rotation):
        wrist[k] = value
    for k in range(HINGE_COUNT):
        angles[k] = start[6 + k] + (end[6 + k] - start[6 + k]) * share
    pose_joints(links, fixed, wrist, 1.0, angles, joints)
