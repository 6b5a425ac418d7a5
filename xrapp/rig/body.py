"""One pose of the humanoid."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from xrapp.rig import humanoid
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3


class Source(IntEnum):
    """Where a joint's pose came from."""

    INFERRED = 0
    TRACKED = 1
    FITTED = 2
    BODY_TRACKING = 3
    """The headset's own estimate, from its cameras and its model of a body."""


@dataclass(slots=True, eq=False)
class Body:
    """A posed humanoid. Its arrays are in their stored precision, and nobody changes them once made."""

    joints: Floats
    """(22, 7) float32: position in metres, then world rotation, in `humanoid.NAMES` order."""
    offsets: Floats
    """(22, 3) float32: this person's proportions, as `humanoid.DEFAULT_OFFSETS`. Bones never stretch."""
    source: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(humanoid.JOINT_COUNT, np.uint8))
    """(22,): a `Source` for each joint."""

    def __post_init__(self) -> None:
        self.joints = np.ascontiguousarray(self.joints, np.float32)
        self.offsets = np.ascontiguousarray(self.offsets, np.float32)

    @staticmethod
    def t_pose(offsets: Floats = humanoid.DEFAULT_OFFSETS) -> "Body":
        """Return a T-pose that stands on the origin."""
        joints = np.zeros((humanoid.JOINT_COUNT, 7))
        joints[:, :3] = humanoid.rest_positions(offsets)
        joints[:, 6] = 1
        return Body(joints, offsets)

    @property
    def positions(self) -> Floats:
        return self.joints[:, :3]

    @property
    def rotations(self) -> Floats:
        return self.joints[:, 3:]

    @property
    def eyes(self) -> Pose:
        """The pose between the eyes."""
        return self.pose(humanoid.HEAD) @ Pose(humanoid.EYES_FROM_HEAD)

    def pose(self, joint: int) -> Pose:
        return Pose.of_row(self.joints[joint])

    def wrist(self, side: int) -> Pose:
        """Return a wrist with OpenXR's axes."""
        return self.pose(humanoid.HAND[side]) @ humanoid.WRIST_FROM_HAND[side]

    def palm(self, side: int) -> Vec3:
        """Return a hand's grip point."""
        return self.pose(humanoid.HAND[side]).apply(humanoid.PALM_FROM_HAND[side])
