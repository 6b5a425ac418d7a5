"""A body's pose as one row of numbers that can be mixed linearly, to be sent, played back or faded.

A row holds the hips' position and world rotation, and then each other joint's rotation vector in its
parent's space. No joint of a person turns half way round, so those never wrap.
"""

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig.humanoid import HAND, JOINT_COUNT, PARENTS
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.springs import ease
from xrapp.spatial.types import Floats

WIDTH = 7 + 3 * (JOINT_COUNT - 1)
UPPER_BODY = slice(7, 7 + 3 * HAND[1])
FADE_SECONDS = 0.4


def to_row(joints: Floats, beside: Floats | None = None) -> Floats:
    """Return the row of `joints` (22, 7). The hips' rotation takes the sign that it has in `beside`."""
    row = np.zeros(WIDTH) if beside is None else np.array(beside[:WIDTH], float)
    renew_row(np.asarray(joints, float), row)
    return row


def to_joints(row: Floats, offsets: Floats) -> Floats:
    joints = np.empty((JOINT_COUNT, 7))
    _to_joints(np.array(row[None, :WIDTH], float), np.array(offsets, float), joints)
    return joints


class Fade(Stored):
    """Hides a change in what poses a body: the difference from the last pose dies away."""

    stored = keys("gap row left is_due")

    def __init__(self) -> None:
        self.gap: Floats = np.zeros(WIDTH)
        self.row: Floats = np.zeros(WIDTH)
        """The last pose without the gap."""
        self.left = 0.0
        """Seconds."""
        self.is_due = False
        """Whether the next pose comes from another source than the last."""

    def apply(self, dt: float, joints: Floats, last: Floats, offsets: Floats) -> Floats:
        """Return `joints` with what is left of the difference. A body that has moved far is not faded."""
        if not (self.left or self.is_due):
            return joints
        row = self.row = to_row(joints, self.row)
        if self.is_due:
            self.gap, self.is_due = to_row(last, row) - row, False
            self.left = FADE_SECONDS * float(np.abs(self.gap[0:3:2]).max() < 0.7)
        self.left = max(self.left - dt, 0.0)
        return to_joints(row + self.gap * ease(self.left, 0.0, FADE_SECONDS), offsets)


@kernel
def renew_row(joints: Floats, row: Floats) -> None:
    """Write `joints` (22, 7) over the start of `row`. The hips' rotation keeps its sign."""
    x, y, z, w = scalar.quat_at(joints, 0, 3)
    sign = -1.0 if x * row[3] + y * row[4] + z * row[5] + w * row[6] < 0 else 1.0
    for k in range(7):
        row[k] = joints[0, k] * (sign if k >= 3 else 1.0)
    for joint in range(1, JOINT_COUNT):
        back = scalar.inverse(scalar.quat_at(joints, PARENTS[joint], 3))
        turn = scalar.to_rotvec(scalar.mul(back, scalar.quat_at(joints, joint, 3)))
        for k in range(3):
            row[4 + 3 * joint + k] = turn[k]


@kernel
def _to_joints(row: Floats, offsets: Floats, joints: Floats) -> None:
    scalar.put(joints, 0, scalar.vec_at(row, 0, 0), 0)
    scalar.put(joints, 0, scalar.normalize(scalar.quat_at(row, 0, 3)), 3)
    for joint in range(1, JOINT_COUNT):
        parent = scalar.quat_at(joints, PARENTS[joint], 3)
        bone = scalar.rotate(parent, scalar.vec_at(offsets, joint, 0))
        scalar.put(joints, joint, scalar.add(scalar.vec_at(joints, PARENTS[joint], 0), bone), 0)
        scalar.put(
            joints, joint, scalar.mul(parent, scalar.from_rotvec(scalar.vec_at(row, 0, 4 + 3 * joint))), 3
        )
