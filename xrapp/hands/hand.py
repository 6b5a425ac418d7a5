"""The one hand type: OpenXR's 26 joints."""

import math
from dataclasses import dataclass
from enum import IntEnum, IntFlag

import numpy as np

from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Ints

_FINGER_JOINTS = ("metacarpal", "proximal", "intermediate", "distal", "tip")
NAMES = (
    *("palm", "wrist", "thumb_metacarpal", "thumb_proximal", "thumb_distal", "thumb_tip"),
    *(f"{finger}_{joint}" for finger in ("index", "middle", "ring", "little") for joint in _FINGER_JOINTS),
)
JOINT_COUNT = len(NAMES)
PALM, WRIST = 0, 1
TIPS = THUMB_TIP, INDEX_TIP, MIDDLE_TIP, RING_TIP, LITTLE_TIP = 5, 10, 15, 20, 25
PARENTS: Ints = np.array(
    [1, -1, 1, 2, 3, 4, 1, 6, 7, 8, 9, 1, 11, 12, 13, 14, 1, 16, 17, 18, 19, 1, 21, 22, 23, 24]
)
CONFIDENT = 0.5
"""The least confidence that counts as Quest's "high"."""


@dataclass(slots=True, eq=False)
class Hand:
    """One hand at one moment. Its array is in its stored precision, and nobody changes it once made."""

    side: Side
    joints: Floats
    """(26, 7) float32: position in metres, then rotation (-Z to the tip, +Y out of the hand's back)."""
    scale: float = 1.0
    """The size against Quest's standard hand. The joints already include it."""
    valid: bool = True
    confidence: float = 1.0
    """From 0 to 1."""
    pinch: float = math.nan
    """The runtime's own pinch strength from 0 to 1, or NaN where it gives none."""

    def __post_init__(self) -> None:
        self.joints = np.ascontiguousarray(self.joints, np.float32)

    @property
    def positions(self) -> Floats:
        return self.joints[:, :3]

    @property
    def rotations(self) -> Floats:
        return self.joints[:, 3:]

    @property
    def wrist(self) -> Pose:
        return Pose.of_row(self.joints[WRIST])

    def moved(self, by: Pose) -> "Hand":
        """Return this hand taken from the space `by` to that space's parent."""
        return Hand(
            self.side, by.apply_rows(self.joints), self.scale, self.valid, self.confidence, self.pinch
        )


class HandStatus(IntEnum):
    """What moves a hand that is shown."""

    TRACKED = 0
    POSED = 1
    """A controller or an animation: the fingers are not measured."""
    LOST = 2
    """Nothing: it stays where it was last tracked, and fades."""


class Gesture(IntFlag):
    NONE = 0
    PINCH = 1
    GRIP = 2
    POINT = 4


@dataclass(slots=True, eq=False)
class ShownHand:
    """A person's hand as everyone sees it, in world space."""

    hand: Hand
    status: HandStatus = HandStatus.TRACKED
    opacity: float = 1.0
    gestures: Gesture = Gesture.NONE
