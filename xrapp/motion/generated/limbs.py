"""Two-bone IK for whole clips."""

import numpy as np

from xrapp.motion.generated.signals import dot, soft_limit
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Vec3


def span(bones: Floats, flexion: Floats | float) -> Floats:
    """Return the length in metres of a limb with `bones` (2, 3) whose joint is bent by `flexion` radians."""
    upper, lower = np.linalg.norm(bones, axis=1)
    return np.sqrt(upper**2 + lower**2 + 2 * upper * lower * np.cos(flexion))


def flexion(bones: Floats, length: Floats) -> Floats:
    """Invert `span`. A length out of reach gives 0."""
    upper, lower = np.linalg.norm(bones, axis=1)
    return np.arccos(np.clip((length**2 - upper**2 - lower**2) / (2 * upper * lower), -1, 1))


def soft_length(length: Floats, bones: Floats, soft: Floats | float) -> Floats:
    """Shorten the lengths that would leave a limb straighter than `soft` radians, so that it never locks."""
    free = span(bones, soft)
    spare = span(bones, 0.0) - free
    return free + spare * soft_limit((length - free) / spare, 0.0, 0.8)


def bend_limb(reach: Floats, hinge: Floats, bones: Floats, rest_hinge: Vec3, soft: Floats | float) -> Floats:
    """Return the world rotations (T, 2, 4) of two bones that span `reach` (T, 3).

    The middle joint turns about `hinge` (T, 3), which is `rest_hinge` in the T-pose, and juts towards
    hinge x reach. Straighter than `soft` radians it falls short of its goal, so that it cannot snap.
    """
    upper, lower = np.linalg.norm(bones, axis=1)
    length = np.maximum(soft_length(np.linalg.norm(reach, axis=1), bones, soft), span(bones, 2.7))
    along = quat.normalize(reach)
    axis = quat.normalize(hinge - along * dot(hinge, along)[:, None])
    ahead = (upper**2 - lower**2 + length**2) / (2 * length)
    middle = along * ahead[:, None] + np.cross(axis, along) * np.sqrt(upper**2 - ahead**2)[:, None]
    directions = np.stack([middle, along * length[:, None] - middle], axis=1)
    return quat.mul(_frame(directions, axis[:, None]), quat.inverse(_frame(bones, np.array(rest_hinge))))


def _frame(direction: Floats, hinge: Floats) -> Floats:
    x = quat.normalize(direction)
    z = quat.normalize(np.cross(x, hinge))
    return quat.from_matrix(np.stack([x, np.cross(z, x), z], axis=-1))
