"""The ISB's way to state a joint's rotation: anatomical frames, and three turns in a fixed order.

An ISB frame has X forward, Y up the segment and Z to the right, in the anatomical position: upright, arms
hanging, palms forward (Wu and others, 2002 and 2005). The left side is mirrored first.
"""

import warnings

import numpy as np

from xrapp.spatial import quat
from xrapp.spatial.types import Floats

ISB_AXES = quat.from_heading(np.pi / 2)
"""Takes the ISB's axes to ours: X to -Z, and Z to +X."""
MIRROR = np.array([1, -1, -1, 1])
"""Mirrors a quaternion, in our axes, between left and right."""
SWING = "swing"
"""In place of an order: the parts about Z and X of the shortest turn that takes Y to its place, and then the
turn about Y. Unlike any order of three turns, it has no gimbal lock until the segment is upside down."""


def split_turns(rotations: Floats, order: str) -> tuple[Floats, Floats]:
    """Return the radians (T, 3) of `rotations` (T, 4), each about an axis that the one before has moved.

    Beside them come their derivatives (T, 3, 3) by a small turn of the segment about its own axes.
    """
    from scipy.spatial.transform import Rotation

    if order == SWING:
        twist = (2 * np.arctan2(rotations[:, 1], rotations[:, 3]) + np.pi) % (2 * np.pi) - np.pi
        about = quat.from_heading(twist)
        x, _, z = quat.to_rotvec(quat.mul(rotations, quat.inverse(about))).T
        return np.column_stack([z, x, twist]), quat.to_matrix(about)[:, [2, 0, 1]]
    with warnings.catch_warnings(action="ignore"):  # A hanging arm is at gimbal lock, as the ISB accepts.
        angles = Rotation.from_quat(rotations).as_euler(order)
    if order == "YXY":
        # Of the two solutions, the ISB takes the one with a negative elevation.
        angles[:, ::2] = angles[:, ::2] % (2 * np.pi) - np.pi
        angles[:, 1] *= -1
    first, second, third = np.eye(3)[["XYZ".index(letter) for letter in order]]
    back = quat.from_rotvec(-angles[:, 2:] * third)
    first = quat.rotate(back, quat.rotate(quat.from_rotvec(-angles[:, 1:2] * second), first))
    axes = np.stack(np.broadcast_arrays(first, quat.rotate(back, second), third), axis=1)
    duals = np.cross(axes[:, [1, 2, 0]], axes[:, [2, 0, 1]])
    # At gimbal lock two axes coincide, and their angles get derivatives that are huge but finite.
    volume = np.maximum(np.abs((duals[:, 0] * axes[:, 0]).sum(axis=1)), 1e-6)
    rates = duals / volume[:, None, None]
    rates[:, 1] = axes[:, 1]
    return angles, rates


def frame_from(right: Floats, up: Floats) -> Floats:
    """Return the rotation, in our axes, that lays X along `right` and Y towards `up`."""
    right, back = quat.normalize(right), quat.normalize(np.cross(right, up))
    return quat.from_matrix(np.stack([right, np.cross(back, right), back], axis=-1))
