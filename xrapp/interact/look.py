"""Turn a character's head and trunk to a point. The head leads, and the trunk follows a wide turn."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import ik
from xrapp.rig.humanoid import EYES_FROM_HEAD, HAND, HEAD, NECK, PARENTS, SPINE, UPPER_CHEST
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.springs import spring_kernel as spring
from xrapp.spatial.types import Floats, Quat, Vec3

WIDEST = 1.7
"""Radians to each side of the hips that head and trunk turn together."""
_NOWHERE = (math.nan, math.nan, math.nan)
_YAW, _PITCH, _TRUNK, _WEIGHT = range(4)


class Look(Stored):
    stored = keys("springs miss")

    def __init__(self) -> None:
        self.springs: Floats = np.zeros((4, 2))
        """The head's yaw from the root and its pitch, the trunk's twist and their weight, with rates."""
        self.miss = math.pi
        """Radians by which the head has yet to turn."""

    def turn(self, dt: float, point: Vec3 | None, heading: float, offsets: Floats, joints: Floats) -> Pose:
        """Turn `joints` (22, 7) to `point`, or back to how they are. Return the pose between the eyes."""
        position, rotation, self.miss = _turn(dt, point or _NOWHERE, heading, self.springs, offsets, joints)
        return Pose(position, rotation)


@kernel
def _turn(
    dt: float, point: Vec3, heading: float, springs: Floats, offsets: Floats, joints: Floats
) -> tuple[Vec3, Quat, float]:
    head = scalar.quat_at(joints, HEAD, 3)
    ahead = scalar.rotate(head, scalar.FORWARD)
    own_yaw, own_pitch = scalar.wrap(scalar.heading(head) - heading), math.asin(scalar.clamp(ahead[1], -1, 1))
    yaw, pitch, weight, miss = own_yaw, own_pitch, 0.0, math.pi
    if not math.isnan(point[0]):
        way = scalar.sub(point, scalar.add(scalar.vec_at(joints, HEAD, 0), (0.0, EYES_FROM_HEAD[1], 0.0)))
        bearing = scalar.wrap(math.atan2(-way[0], -way[2]) - heading)
        # Nobody looks at what is right behind them, or the head would swing from side to side.
        yaw = scalar.clamp(bearing, -WIDEST, WIDEST) * ease(abs(bearing), 3.0, 2.3)
        pitch, weight = scalar.clamp(math.atan2(way[1], math.hypot(way[0], way[2])), -0.95, 0.7), 1.0
        miss = math.hypot(yaw - springs[_YAW, 0], pitch - springs[_PITCH, 0]) + 1 - springs[_WEIGHT, 0]
        miss += abs(bearing - yaw)
    twist = math.copysign(0.5 * ik.ramp(abs(yaw) - 0.4, 0.3), yaw) * weight
    for row, goal, half_life in ((_YAW, yaw, 0.1), (_PITCH, pitch, 0.1), (_TRUNK, twist, 0.2)):
        springs[row, 0], springs[row, 1] = spring(springs[row, 0], springs[row, 1], goal, half_life, dt)
    springs[_WEIGHT, 0], springs[_WEIGHT, 1] = spring(
        springs[_WEIGHT, 0], springs[_WEIGHT, 1], weight, 0.1, dt
    )
    if weight == 0 and springs[_WEIGHT, 0] < 1e-5:
        springs[_TRUNK, 0] = springs[_TRUNK, 1] = springs[_WEIGHT, 0] = springs[_WEIGHT, 1] = 0.0
    else:
        yaw = (springs[_YAW, 0] - own_yaw) * springs[_WEIGHT, 0]
        pitch, twist = (springs[_PITCH, 0] - own_pitch) * springs[_WEIGHT, 0], springs[_TRUNK, 0]
        right = scalar.rotate(scalar.from_heading(heading + own_yaw), (1.0, 0.0, 0.0))
        for joint in range(SPINE, HAND[1] + 1):
            share = min((joint - SPINE + 1) / (UPPER_CHEST - SPINE + 1), 1.0)
            about, up = twist * share, 0.12 * pitch * share * (joint <= UPPER_CHEST)
            if joint in (NECK, HEAD):
                about, up = (yaw, pitch) if joint == HEAD else ((yaw + twist) / 2, 0.5 * pitch)
            turn = scalar.mul(scalar.from_heading(about), scalar.from_rotvec(scalar.scale(right, up)))
            parent = PARENTS[joint]
            bone = scalar.rotate(scalar.quat_at(joints, parent, 3), scalar.vec_at(offsets, joint, 0))
            scalar.put(joints, joint, scalar.add(scalar.vec_at(joints, parent, 0), bone), 0)
            scalar.put(joints, joint, scalar.mul(turn, scalar.quat_at(joints, joint, 3)), 3)
    head = scalar.quat_at(joints, HEAD, 3)
    return scalar.add(scalar.vec_at(joints, HEAD, 0), scalar.rotate(head, EYES_FROM_HEAD)), head, miss
