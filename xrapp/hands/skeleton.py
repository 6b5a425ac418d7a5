"""The measurements of Quest's standard hand, in OpenXR's axes.

They describe a left hand: -Z to the fingers, +Y out of its back, +X to the thumb. A right hand is its
mirror image in X.
"""

from typing import NamedTuple

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, WRIST
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints, Vec3


class Bone(NamedTuple):
    """A joint in its parent's space. Posed, it turns by `rest` and then about each hinge in order."""

    offset: Vec3 = (0, 0, 0)
    """Millimetres."""
    rest: Vec3 = (0, 0, 0)
    """A rotation vector in degrees."""
    hinges: tuple[Vec3, ...] = ()


BONES = (
    Bone((2.12, -5.48, -65.331)),
    Bone(),
    # Thumb
    Bone((0, 0, -24.853), (-14.612, -2.829, -30.255), ((0, 0.9963, 0.0862),)),
    Bone((0, 0, -32.513), (9.665, 8.849, 9.509), ((-0.9977, -0.0001, -0.0682),)),
    Bone((0, 0, -33.793), (6.694, -7.468, -9.593), ((-0.9965, 0, 0.0834),)),
    Bone((-0.67, 1.027, -24.591)),
    # Index
    Bone((18.724, -11.042, -37.178)),
    Bone(
        (23.551, -7.316, -95.996),
        (-4.962, 2.162, -3.518),
        ((0.0068, -0.9994, -0.0326), (-0.9995, -0.0005, -0.0312)),
    ),
    Bone((0, 0, -37.927), (-0.377, 0.816, 2.963), ((-1, 0, -0.0019),)),
    Bone((0, 0, -24.304), (8.263, 3.114, 1.842), ((-0.9998, 0.0001, -0.021),)),
    Bone((-0.296, 1.025, -22.363)),
    # Middle
    Bone((2.515, -8.416, -35.016)),
    Bone(
        (1.726, -2.543, -95.647), (-5.945, 5.903, 1.04), ((0.0201, -0.9982, -0.056), (-1, -0.0013, -0.0059))
    ),
    Bone((0, 0, -42.927), (0.227, 0.502, 1.287), ((-1, 0, 0.0021),)),
    Bone((0, 0, -27.55), (10.675, 0.529, 3.939), ((-0.9953, 0, 0.097),)),
    Bone((-0.309, 1.137, -24.965)),
    # Ring
    Bone((-14.992, -6.016, -34.776)),
    Bone(
        (-17.465, -6.529, -88.694),
        (-5.728, 14.155, 6.113),
        ((0.0472, -0.9978, -0.0456), (-1, -0.0011, -0.0094)),
    ),
    Bone((0, 0, -38.996), (-0.651, 0.32, 3.855), ((-0.9998, 0, 0.0223),)),
    Bone((0, 0, -26.573), (2.869, -3.345, 0.399), ((-0.9971, 0, 0.0761),)),
    Bone((-0.258, 1.608, -24.326)),
    # Little
    Bone((-22.999, -9.42, -34.074), (-2.121, 16.256, 23.981)),
    Bone(
        (0.002, -0.001, -45.651),
        (-3.228, -0.467, -10.457),
        ((-0.0137, -0.9992, -0.0383), (-0.9989, -0.0006, 0.0474)),
    ),
    Bone((0, 0, -30.72), (1.523, 4.923, 4.313), ((-0.999, 0, 0.045),)),
    Bone((0, 0, -20.311), (2.754, -5.637, -0.074), ((-0.999, 0, 0.0456),)),
    Bone((0.246, 1.216, -21.922)),
    # The trapezium
    Bone((10.497, -11.554, -20.069), (0.948, -51.728, -45.734), ((0.935, 0, 0.3545),)),
)
"""OpenXR's joints in their order, and then the one that it hides."""

TRAPEZIUM = JOINT_COUNT
"""Quest's Thumb0. It has no OpenXR joint, and it moves the thumb's metacarpal by up to 14 mm."""

BONE_PARENTS: Ints = np.array(
    [1, -1, 26, 2, 3, 4, 1, 1, 7, 8, 9, 1, 1, 12, 13, 14, 1, 1, 17, 18, 19, 1, 21, 22, 23, 24, 1]
)
BONE_ORDER = (0, TRAPEZIUM, *range(2, JOINT_COUNT))
"""Every bone but the wrist, parents first."""

KNUCKLES = (7, 12, 17, 22)
SYNTHETIC = (0, 6, 11, 16)
"""The palm and three metacarpals. Quest does not track them, and firmwares place them up to 22 degrees
apart, so nothing hangs from them here."""

MIRROR_POSITION: Floats = np.array([(1.0, 1, 1), (-1, 1, 1)])
MIRROR_ROTATION: Floats = np.array([(1.0, 1, 1, 1), (1, -1, -1, 1)])
"""By Side: the factors that take a left hand's positions and rotations to that side."""

OFFSETS: Floats = np.array([bone.offset for bone in BONES]) / 1000
"""(27, 3) metres."""
REST_ROTATIONS: Floats = quat.from_rotvec(np.radians([bone.rest for bone in BONES]))
"""(27, 4), each in its parent's space."""

PHALANX_ENDS = np.array([3, 4, 5, 8, 9, 10, 13, 14, 15, 18, 19, 20, 23, 24, 25])
"""The joints that end a bone of a digit. Each such bone starts at the joint before."""
_PHALANX_LENGTH = float(np.linalg.norm(OFFSETS[PHALANX_ENDS], axis=1).sum())


def measure_scale(positions: Floats) -> Floats:
    """Return the size (...) of hands (..., 26, 3) against the standard one. The pose does not matter."""
    bones = positions[..., PHALANX_ENDS, :] - positions[..., PHALANX_ENDS - 1, :]
    return np.linalg.norm(bones, axis=-1).sum(axis=-1) / _PHALANX_LENGTH


def pose_bones(side: Side, wrists: Floats, rotations: Floats, scales: Floats) -> Floats:
    """Return poses (..., 27, 7) from wrists (..., 7), parent-relative rotations (..., 27, 4) and scales."""
    poses = np.empty((*rotations.shape[:-1], 7))
    poses[..., WRIST, :] = wrists
    for bone in BONE_ORDER:
        parent = poses[..., BONE_PARENTS[bone], :]
        offset = OFFSETS[bone] * MIRROR_POSITION[side] * scales[..., None]
        poses[..., bone, :3] = parent[..., :3] + quat.rotate(parent[..., 3:], offset)
        poses[..., bone, 3:] = quat.mul(parent[..., 3:], rotations[..., bone, :])
    return poses


def rest_poses(side: Side, angles: Floats | None = None) -> Floats:
    """Return the joints (26, 7) of a standard hand at the origin, at rest or with hinge `angles` (20,).

    This is for offline work, and compiles nothing. `hinges.from_hinges` is the fast way.
    """
    rotations = REST_ROTATIONS.copy()
    hinges = [(bone, axis) for bone in BONE_ORDER for axis in BONES[bone].hinges]
    for (bone, axis), angle in zip(hinges, () if angles is None else angles):
        rotations[bone] = quat.mul(rotations[bone], quat.from_axis_angle(axis, angle))
    wrist = np.array([0.0, 0, 0, 0, 0, 0, 1])
    return pose_bones(side, wrist, rotations * MIRROR_ROTATION[side], np.array(1.0))[:JOINT_COUNT]
