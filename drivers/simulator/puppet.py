"""A head or hand as a few numbers that can be typed, nudged and blended."""

import math
from collections.abc import Sequence

import numpy as np

from xrapp.hands.gliding import rotation_of
from xrapp.hands.hand import Hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.streams.gaze import Gaze

EYE_HEIGHT = humanoid.eye_height(humanoid.DEFAULT_OFFSETS)

# A head is the first six numbers, and a hand has its hinge angles after them.
POSITION, ANGLES, HINGES = slice(0, 3), slice(3, 6), slice(6, None)
"""`ANGLES` are radians: heading to the left, pitch up, and roll anticlockwise seen from behind."""


def hand_values(side: Side, raised: bool) -> Floats:
    """Return a relaxed hand, held in view or hanging, from the eyes of someone who looks along -Z."""
    right = (0.15, -0.24, -0.36, 0.25, 0.55, -0.5) if raised else (0.23, -0.74, 0.04, 0.0, -1.45, -1.57)
    place = np.array(right) * (1 if side else np.array([-1, 1, 1, -1, 1, -1]))
    return np.concatenate([place, POSES["relaxed"]])


def pose_of(values: Sequence[float] | Floats) -> Pose:
    x, y, z, heading, pitch, roll = map(float, values[:6])
    return Pose((x, y, z), rotation_of(heading, pitch, roll))


def hand_of(side: Side, wrist: Pose, values: Sequence[float] | Floats, lost: bool) -> Hand:
    """Return the hand as a runtime reports it: a lost one is there, but not valid."""
    hand = from_hinges(side, wrist, values[HINGES])
    return Hand(side, hand.joints, valid=False, confidence=0.0) if lost else hand


def gaze_of(head: Pose, heading: float = 0.0, pitch: float = 0.0) -> Gaze:
    """Return the ray of eyes that are turned in `head` by so many radians, to the left and up."""
    return Gaze(
        head.position, (head @ pose_of((0.0, 0.0, 0.0, heading, pitch, 0.0))).rotate((0.0, 0.0, -1.0))
    )


def blend(start: Pose, end: Pose, share: float) -> Pose:
    """Go `share` of the way, slowly at both ends."""
    share = ease(share)
    sign = math.copysign(1.0, sum(a * b for a, b in zip(start.rotation, end.rotation)))
    return Pose.of(
        (a + (b - a) * share for a, b in zip(start.position, end.position)),
        (a + (sign * b - a) * share for a, b in zip(start.rotation, end.rotation)),
    )


def ease(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)
