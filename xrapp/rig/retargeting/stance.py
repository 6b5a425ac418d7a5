"""Telling whether a pose is one that a rig is built in: standing straight, with both sides alike."""

import math

import numpy as np
from numpy.typing import ArrayLike

from xrapp.rig.humanoid import FOOT, HAND, HEAD, LOWER_ARM, UPPER_ARM, UPPER_LEG, Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

RIGHT, UP, BACK = np.eye(3)


def find_stance(points: Floats, forward: Floats | None = None) -> Floats | None:
    """Return the turn of a body (30, 3) from the humanoid's axes, or None if it is not standing straight.

    `forward` is the way that it faces, where its hips are not to be believed.
    """
    right = quat.normalize(points[UPPER_LEG[1]] - points[UPPER_LEG[0]])
    up = quat.normalize(points[HEAD] - points[UPPER_LEG, :].mean(axis=0))
    checks = [
        (points[UPPER_ARM[1]] - points[UPPER_ARM[0]], right, 15),
        (points[UPPER_ARM, :].mean(axis=0) - points[UPPER_LEG, :].mean(axis=0), up, 20),
        *((points[UPPER_LEG[side]] - points[FOOT[side]], up, 32) for side in Side),
    ]
    for top, end in ((UPPER_LEG, FOOT), (UPPER_ARM, HAND)):
        left_limb, right_limb = points[end, :] - points[top, :]
        checks.append((left_limb - 2 * (left_limb @ right) * right, right_limb, 15))
    if abs(right @ up) > 0.2 or any(degrees_apart(found, wanted) > most for found, wanted, most in checks):
        return None
    # A skeleton is built along the axes, and a trunk is never quite in line with them.
    right, up = (
        axis if degrees_apart(each, axis := _nearest_axis(each)) < 15 else each for each in (right, up)
    )
    return frame(UP, up, RIGHT, right) if forward is None else frame(UP, up, -BACK, forward)


def is_t_pose(points: Floats) -> bool:
    turn = find_stance(points)
    return turn is not None and all(
        degrees_apart(points[tip[side]] - points[UPPER_ARM[side]], quat.rotate(turn, outward(side))) < 20
        for side in Side
        for tip in (LOWER_ARM, HAND)
    )


def _nearest_axis(direction: Floats) -> Floats:
    axis = int(np.argmax(np.abs(direction)))
    return np.eye(3)[axis] * (1 if direction[axis] >= 0 else -1)


def frame(axis: Floats, to: ArrayLike, second: Floats, towards: ArrayLike) -> Floats:
    """Return the turns that take `axis` exactly `to` a direction, and `second` as near `towards` one."""
    first = quat.normalize(to)
    third = quat.normalize(np.cross(first, np.asarray(towards) + (1e-9, 2e-9, 3e-9)))
    source = np.stack([axis, second, np.cross(axis, second)])
    return quat.from_matrix(np.stack(np.broadcast_arrays(first, np.cross(third, first), third), -1) @ source)


def outward(side: Side) -> Floats:
    return RIGHT if side else -RIGHT


def degrees_apart(a: Floats, b: Floats) -> float:
    return math.degrees(math.acos(np.clip(quat.normalize(a) @ quat.normalize(b), -1, 1)))
