"""Hands for tests: our own poses, and the real still poses."""

import numpy as np
from scipy.spatial.transform import Rotation

from xrapp.hands.hand import TIPS, Hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose

WRIST_POSE = Pose.of((0.3, 1.2, -0.4), (0.2, -0.5, 0.3, 0.8))
STILL_NAMES = ("fist", "flat", "point", "relax")


def posed_hand(name="relaxed", side=Side.RIGHT, wrist=WRIST_POSE, scale=1.0):
    return from_hinges(side, wrist, POSES[name], scale)


def still_hand(data, name, side):
    """A real pose at full precision. The file has no palm, so the wrist stands in for it."""
    values = np.fromfile(data / "hands" / "poses" / f"{name}.handpose", "<f4")
    matrices = values[1:801].reshape(2, 25, 4, 4)[side].mT
    joints = np.hstack([matrices[:, :3, 3], Rotation.from_matrix(matrices[:, :3, :3]).as_quat()])
    return Hand(side, np.vstack([joints[:1], joints]))


def tip_error(a, b):
    return np.linalg.norm(a.positions - b.positions, axis=1)[list(TIPS)].max()
