"""Brings the roll of a runtime's finger joints to Quest's, so that a mesh is not wrung about its bones."""

import math

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, PARENTS, WRIST, Hand
from xrapp.hands.poses import POSES
from xrapp.hands.skeleton import KNUCKLES, rest_poses
from xrapp.kernels import kernel
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.scalar import dot, mul, put, quat_at, rotate, vec_at
from xrapp.spatial.types import Floats, Ints

_KEPT, _MENDED = math.radians(40), math.radians(55)
"""A roll that is off by less than the first is a measurement, and by more than the second a convention."""
_ABOVE: Ints = np.where(np.isin(np.arange(JOINT_COUNT), KNUCKLES), WRIST, PARENTS)


def _bending_axes(side: Side) -> Floats:
    """Return each joint's X (26, 3) in the space of the joint above it. Curling a finger leaves it alone."""
    rotations = rest_poses(side, POSES["relaxed"])[:, 3:]
    return quat.rotate(rotations[_ABOVE] * (-1, -1, -1, 1), quat.rotate(rotations, np.array([1.0, 0, 0])))


_AXES = tuple(_bending_axes(side) for side in Side)


def mend_rolls(hand: Hand) -> None:
    """Turn the joints of a hand that is still being made about their bones. No position changes."""
    _mend(hand.joints, _ABOVE, _AXES[hand.side])


@kernel
def _mend(joints: Floats, above: Ints, axes: Floats) -> None:
    for joint in range(WRIST + 1, JOINT_COUNT):
        rotation = quat_at(joints, joint, 3)
        wanted = rotate(quat_at(joints, above[joint], 3), vec_at(axes, joint, 0))
        across, up = rotate(rotation, (1.0, 0.0, 0.0)), rotate(rotation, (0.0, 1.0, 0.0))
        roll = math.atan2(dot(wanted, up), dot(wanted, across))
        if abs(roll) > _KEPT:
            half = roll * min((abs(roll) - _KEPT) / (_MENDED - _KEPT), 1.0) / 2
            put(joints, joint, mul(rotation, (0.0, 0.0, math.sin(half), math.cos(half))), 3)
