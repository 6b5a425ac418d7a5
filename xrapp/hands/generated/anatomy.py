"""The shape of a left hand as a signed distance field: bones and muscles that melt into each other.

Everything here is in millimetres, in the wrist's space: -Z to the fingers, +Y out of the back of the
hand, +X to the thumb.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xrapp.hands.skeleton import KNUCKLES, rest_poses
from xrapp.rig.avatars.sculpting import blend
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

# Half curled, so that linear skinning loses little volume on the way to a fist or to a flat hand, and
# spread, so that the fingers do not fuse.
_BIND_DEGREES = [(2, 4, 16, 18), (13, 13, 34, 22), (3, 13, 34, 26), (-3, 13, 34, 20), (-12, 11, 34, 20)]

BIND_POSES = rest_poses(Side.LEFT, np.radians(_BIND_DEGREES).ravel())
"""(26, 7), in metres."""
JOINTS: Floats = BIND_POSES[:, :3] * 1000
AXES: Floats = quat.to_matrix(BIND_POSES[:, 3:])

RADII = {
    3: 12.8,
    4: 11.2,
    5: 9.8,
    7: 11.4,
    8: 10.0,
    9: 8.7,
    10: 7.7,
    12: 11.2,
    13: 10.1,
    14: 8.9,
    15: 7.9,
    17: 10.5,
    18: 9.5,
    19: 8.4,
    20: 7.5,
    22: 10.0,
    23: 8.6,
    24: 7.6,
    25: 6.8,
}
"""Half a digit's width at each joint, and just before its tip."""
TIP_BEYOND = 2.0
"""How far the skin reaches past a tip joint."""


class Limb(NamedTuple):
    """A cone with round ends, squeezed along the axes of `frame`."""

    start: Floats
    end: Floats
    start_radius: float
    end_radius: float
    frame: Floats

    def distance(self, points: Floats) -> Floats:
        axis = ((self.end - self.start) @ self.frame).astype(points.dtype)
        offset = (points - self.start.astype(points.dtype)) @ self.frame.astype(points.dtype)
        along = np.clip(offset @ axis / (axis @ axis + 1e-9), 0, 1)
        offset -= along[:, None] * axis
        radius = self.start_radius + (self.end_radius - self.start_radius) * along
        return np.sqrt(np.einsum("ij,ij->i", offset, offset)) - radius


def limb(
    start: ArrayLike, end: ArrayLike, radii: tuple[float, float], shape: ArrayLike = (1, 1, 1), joint: int = 1
) -> Limb:
    """Make a Limb whose section is stretched by `shape` along the axes of `joint`."""
    return Limb(np.array(start, float), np.array(end, float), *radii, AXES[joint] / np.array(shape, float))


def at(joint: int, x: float = 0, y: float = 0, ahead: float = 0) -> Floats:
    """Return a point given in a joint's space."""
    return JOINTS[joint] + AXES[joint] @ (x, y, -ahead)


def local(points: Floats, joint: int) -> tuple[Floats, Floats, Floats]:
    """Invert `at` for points (N, 3)."""
    x, y, z = ((points - JOINTS[joint]) @ AXES[joint]).T
    return x, y, -z


def bone_length(joint: int) -> float:
    return float(np.linalg.norm(JOINTS[joint + 1] - JOINTS[joint]))


Part = list[tuple[Limb, float]]
"""Limbs, each with the reach over which it melts into those before it."""


def _phalanx(joint: int) -> Part:
    """A waisted bone between two wider joints, with a pad of flesh under it."""
    size, near, far = bone_length(joint), RADII[joint], RADII[joint + 1]
    waist = (near + far) / 2 - 0.85
    middle = at(joint, 0, -0.1, size * 0.52)
    pad = at(joint, 0, -2.4, size * 0.4), at(joint, 0, -2.1, size * 0.62)
    return [
        (limb(at(joint), middle, (near - 0.35, waist), (1, 0.93, 1), joint), 1.0),
        (limb(middle, at(joint + 1), (waist, far - 0.35), (1, 0.93, 1), joint), 1.0),
        (limb(*pad, (waist - 0.5, waist - 1.0), (1, 1, 1.15), joint), 2.5),
    ]


def _fingertip(joint: int) -> Part:
    """Flat under the nail, and full in the pulp."""
    near, far = RADII[joint], RADII[joint + 1]
    end = bone_length(joint) + TIP_BEYOND
    pulp = at(joint, 0, -2.0, end * 0.45), at(joint, 0, -1.5, end - far * 1.15)
    return [
        (limb(at(joint), at(joint, 0, 0, end - far), (near - 0.35, far - 0.2), (1, 0.8, 1), joint), 1.0),
        (limb(*pulp, (far - 0.2, far - 0.8), (1, 0.86, 1.2), joint), 2.5),
    ]


def _finger(knuckle: int) -> Part:
    return [*_phalanx(knuckle), *_phalanx(knuckle + 1), *_fingertip(knuckle + 2)]


def _palm() -> Part:
    bases = [(12, -1, -20), (2, 0, -20), (-7, -1, -20), (-14, -3, -20)]
    part = [(limb((0, 0, 12), (0, -1, -8), (28.0, 26.5), (1, 0.74, 0.64)), 1.0)]
    for base, knuckle in zip(bases, KNUCKLES):
        part.append((limb(base, JOINTS[knuckle] + (0, -1.5, 2), (14.0, RADII[knuckle] - 1.6)), 13.0))
    part.append((limb((0, -6, -40), (-1, -9, -80), (12.0, 10.0), (2.2, 1, 1)), 8.0))  # The palm's floor.
    # One pad runs across under the knuckles, and reaches a third of the way up the first phalanges.
    pads = [
        JOINTS[knuckle] + (-0.08 * JOINTS[knuckle, 0], -7.5 - 2 * (knuckle == 12), -2) for knuckle in KNUCKLES
    ]
    part += [(limb(a, b, (8.3, 8.3), (1, 1, 1.75)), 6.0) for a, b in pairwise(pads)]
    part.append((limb((-13, -12, -25), (-29, -16, -60), (14.5, 12.0)), 14.0))  # The hypothenar pad.
    return part


def _thumb_base() -> Part:
    return [
        (limb((12, -7, -14), JOINTS[2], (14.0, 13.0)), 1.0),
        (limb(JOINTS[2], JOINTS[3], (13.0, RADII[3] - 1.2)), 3.0),
        (limb((12, -14, -27), (26, -25, -46), (14.5, 14.5)), 12.0),  # The thenar pad.
        (limb((10, -14, -56), at(3, 0, -3, -4), (9.0, 9.0), (1, 1, 1.4)), 14.0),  # The adductor.
        (limb((23, -6, -42), (29, -14, -68), (10.0, 9.5)), 14.0),  # The muscle on the back of the web.
        (limb((26, -14, -83), at(3, 0, -5, 6), (4.5, 4.5)), 16.0),  # The web's free edge.
    ]


def _relief() -> Part:
    """The knuckles' heads, and the webs between the fingers."""
    part = []
    for knuckle in KNUCKLES:
        head = JOINTS[knuckle] + (0, RADII[knuckle] - 7.9, 0.5)
        part.append((limb(head + (-0.15 * head[0], -0.3, 22), head, (5.6, 7.0)), 6.0))
    for a, b in pairwise(KNUCKLES):
        edge = (at(a, 0, -5, bone_length(a) * 0.34) + at(b, 0, -5, bone_length(b) * 0.42)) / 2
        part.append((limb((JOINTS[a] + JOINTS[b]) / 2 - (0, 3, 0), edge, (7.5, 3.0), (1.4, 1, 1)), 5.0))
    return part


_PALM, _THUMB_BASE, _RELIEF = _palm(), _thumb_base(), _relief()
_DIGITS = [[*_phalanx(3), *_fingertip(4)], *map(_finger, KNUCKLES)]


def _field(part: Part, points: Floats, start: Floats | None = None) -> Floats:
    field = np.full(len(points), 1e3, points.dtype) if start is None else start
    for each, reach in part:
        field = blend(field, each.distance(points), reach)
    return field


def digit_distances(points: Floats) -> Floats:
    """Return the distance (5, N) from the thumb and from each finger, without their metacarpals."""
    return np.array([_field(digit, points) for digit in _DIGITS])


def distance(points: Floats) -> Floats:
    """Return about how far points (N, 3) are outside the skin."""
    body = blend(_field(_PALM, points), _field(_THUMB_BASE, points), 11.0)
    digits = reduce(lambda a, b: blend(a, b, 1.5), digit_distances(points))
    return _field(_RELIEF, points, blend(body, digits, 5.0))


def slope(points: Floats, step: float = 0.5) -> tuple[Floats, Floats]:
    """Return the field (N,) and its gradient (N, 3), both averaged over `step`."""
    corners = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
    values = distance((points + step * corners[:, None]).reshape(-1, 3)).reshape(4, -1)
    return values.mean(axis=0), values.T @ corners / (4 * step)


def past(points: Floats, joint: int) -> tuple[Floats, Floats]:
    """Return how far points are beyond the plane that halves the bend at `joint`, and how far above it."""
    axes = AXES[joint] + AXES[1 if joint in KNUCKLES else joint - 1]
    _, up, back = ((points - JOINTS[joint]) @ (axes / np.linalg.norm(axes, axis=0))).T
    return -back, up
