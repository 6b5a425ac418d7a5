"""The one humanoid that clips, fits, avatars and the network all convert to.

It has the 22 body joints of VRM 1.0. Every rotation is the identity in a T-pose that faces -Z, with the
left hand towards -X, the palms down and the feet flat. Fingers belong to `Hand`.
"""

import math
from enum import IntEnum

import numpy as np

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Ints, Vec3


class Side(IntEnum):
    """An index into any pair of left and right."""

    LEFT = 0
    RIGHT = 1

    @property
    def label(self) -> str:
        return "right" if self else "left"


SIDES = tuple(Side)
"""For the frame loop, where going through the enum itself is slow."""

NAMES = (
    *("hips", "spine", "chest", "upperChest", "neck", "head"),
    *(side.label + name for side in Side for name in ("Shoulder", "UpperArm", "LowerArm", "Hand")),
    *(side.label + name for side in Side for name in ("UpperLeg", "LowerLeg", "Foot", "Toes")),
)
JOINT_COUNT = len(NAMES)
INDEX = {name: index for index, name in enumerate(NAMES)}

HIPS, SPINE, CHEST, UPPER_CHEST, NECK, HEAD = range(6)
# Pairs, indexed by Side.
SHOULDER, UPPER_ARM, LOWER_ARM, HAND = (6, 10), (7, 11), (8, 12), (9, 13)
UPPER_LEG, LOWER_LEG, FOOT, TOES = (14, 18), (15, 19), (16, 20), (17, 21)

PARENTS: Ints = np.array([-1, 0, 1, 2, 3, 4, 3, 6, 7, 8, 3, 10, 11, 12, 0, 14, 15, 16, 0, 18, 19, 20])
"""(22,): a parent always comes before its children."""

MIRRORED: Ints = np.array([0, 1, 2, 3, 4, 5, 10, 11, 12, 13, 6, 7, 8, 9, 18, 19, 20, 21, 14, 15, 16, 17])
"""(22,): each joint's twin on the other side."""

_TRUNK = [(0, 0.95, 0), (0, 0.09, 0), (0, 0.12, 0), (0, 0.13, 0), (0, 0.17, 0), (0, 0.09, 0)]
_ARM = np.array([(0.03, 0.125, 0), (0.15, 0, 0), (0.29, 0, 0), (0.26, 0, 0)])
_LEG = np.array([(0.09, -0.05, 0), (0, -0.415, 0), (0, -0.405, 0), (0, -0.06, -0.135)])
DEFAULT_OFFSETS: Floats = np.vstack([_TRUNK, _ARM * (-1, 1, 1), _ARM, _LEG * (-1, 1, 1), _LEG])
"""(22, 3) metres: each joint from its parent in the T-pose, and the hips from the floor. 1.74 m tall."""

EYES_FROM_HEAD: Vec3 = (0.0, 0.075, -0.085)
"""The point between the eyes in the head joint's space, for everyone: heads vary little with height."""

PALM_FROM_HAND: tuple[Vec3, Vec3] = ((-0.08, -0.03, 0.0), (0.08, -0.03, 0.0))
"""The grip point, where the axis of a held handle lies, in each hand joint's space."""

WRIST_FROM_HAND = (Pose.on_floor(0, 0, math.pi / 2), Pose.on_floor(0, 0, -math.pi / 2))
"""OpenXR's wrist (-Z to the fingers, +Y out of the back of the hand) in each hand joint's space."""

HAND_FROM_WRIST = (WRIST_FROM_HAND[0].inverse(), WRIST_FROM_HAND[1].inverse())

GRIP_FROM_WRIST = HAND_FROM_WRIST[0].apply(PALM_FROM_HAND[0])
"""The grip point in a wrist's space, the same for both hands."""


def rest_positions(offsets: Floats) -> Floats:
    """Return the joints (22, 3) of a T-pose that stands on the origin."""
    positions = np.array(offsets, float)
    for joint in range(1, JOINT_COUNT):
        positions[joint] += positions[PARENTS[joint]]
    return positions


def eye_height(offsets: Floats) -> float:
    """Return the height of the eyes in metres for a person who stands upright."""
    return float(offsets[: HEAD + 1, 1].sum()) + EYES_FROM_HEAD[1]


def leg_length(offsets: Floats) -> float:
    """Return the mean length in metres from a hip to its ankle."""
    return float(np.linalg.norm(offsets[[*LOWER_LEG, *FOOT]], axis=1).sum() / 2)
