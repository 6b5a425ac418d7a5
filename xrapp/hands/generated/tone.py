"""The built-in hand's colours: skin, nails and creases. Lengths are in millimetres."""

import numpy as np

from xrapp.hands.generated import anatomy
from xrapp.hands.generated.anatomy import JOINTS, RADII, bone_length, local, past
from xrapp.hands.skeleton import KNUCKLES
from xrapp.rig.avatars.sculpting import ramp
from xrapp.spatial.types import Floats

# Linear RGB.
_BACK = np.array([0.56, 0.335, 0.225])
_PALM = np.array([0.66, 0.41, 0.305])
_FLUSH = np.array([0.60, 0.285, 0.215])
_CREASE = np.array([0.40, 0.19, 0.135])
_NAIL = np.array([0.65, 0.38, 0.32])
_NAIL_EDGE = np.array([0.78, 0.62, 0.51])

_END_JOINTS = (4, 9, 14, 19, 24)
_NAIL_RIM = 0.3
_CREASE_WIDTH = 1.0

# Each line of the palm as a parabola through three points x, z.
_PALM_LINES = (
    ((-42, -68), (-14, -74), (13, -93)),
    ((34, -80), (4, -70), (-24, -52)),
    ((30, -76), (3, -51), (-1, -18)),
)


def outlines(points: Floats) -> list[Floats]:
    """Return fields (N,) along whose zeros the colour changes sharply, so the mesh needs edges there."""
    nail = _nails(points)[0]
    creases = [field + shift for field, _ in _creases(points) for shift in (0, -_CREASE_WIDTH, _CREASE_WIDTH)]
    return [nail - _NAIL_RIM, nail + _NAIL_RIM, *creases]


def colours(points: Floats, normals: Floats) -> Floats:
    """Return linear RGB (N, 3) for points on the skin."""
    colour = _mix(_BACK, _PALM, ramp(_facing_back(points, normals), 0.5, -0.8))
    for tip in _END_JOINTS:
        colour = _mix(colour, _FLUSH, 0.55 * _near(points, anatomy.at(tip + 1, 0, -2, -3), 13))
    for joint in (3, 4, *(knuckle + k for knuckle in KNUCKLES for k in range(3))):
        top = anatomy.at(joint, 0, RADII[joint])
        colour = _mix(colour, _FLUSH * 0.88, 0.42 * _near(points, top, RADII[joint] * 0.75))
    for pad in ((20, -38, -38), (-25, -28, -42), *(JOINTS[knuckle] - (0, 16, 0) for knuckle in KNUCKLES)):
        colour = _mix(colour, _FLUSH, 0.3 * _near(points, np.array(pad), 13))
    for field, depth in _creases(points):
        colour = _mix(colour, _CREASE, np.nan_to_num(depth * ramp(np.abs(field), _CREASE_WIDTH, 0)))

    nail, along = _nails(points)
    colour = _mix(colour, _CREASE, 0.4 * np.nan_to_num(ramp(nail, 1.6, 0)))
    plate = _mix(_NAIL, _NAIL_EDGE, np.maximum(ramp(along, 0.45, 0.95), 0.5 * ramp(along, -0.45, -0.95)))
    colour = _mix(colour, plate, np.nan_to_num(ramp(nail, _NAIL_RIM, -_NAIL_RIM)))

    # Hollows are darker: there a point 6 mm off the skin is nearer than that to some other skin.
    return _mix(colour, colour * (0.8, 0.68, 0.64), ramp(anatomy.distance(points + 6 * normals), 5.4, 1.0))


def _mix(a: Floats, b: Floats, share: Floats) -> Floats:
    return a + (b - a) * share[:, None]


def _near(points: Floats, centre: Floats, radius: float) -> Floats:
    return np.exp(-np.sum((points - centre) ** 2, axis=1) / radius**2)


def _facing_back(points: Floats, normals: Floats) -> Floats:
    """Return the cosine between each normal and the back of the nearest bones."""
    joints = [1, 2, *(joint for joint in RADII if joint % 5)]
    ends = [(JOINTS[joint], JOINTS[12 if joint == 1 else joint + 1]) for joint in joints]
    shares = np.array([anatomy.limb(*pair, (0, 0)).distance(points) for pair in ends]).T ** -4.0
    backs = shares @ anatomy.AXES[joints, :, 1]
    return np.sum(backs * normals, axis=1) / np.linalg.norm(backs, axis=1)


def _nails(points: Floats) -> tuple[Floats, Floats]:
    """Return the distance outside a nail (NaN far from all), and the place along it from -1 to 1."""
    outside, along = np.full(len(points), np.nan), np.zeros(len(points))
    for joint in _END_JOINTS:
        x, y, ahead = local(points, joint)
        radius, end = RADII[joint + 1], bone_length(joint) + anatomy.TIP_BEYOND
        width, half = radius * 0.7, radius * 0.95
        # The distance over the skin, which falls away at the tip.
        ahead = ahead + np.maximum(radius * 0.6 - y, 0) * ramp(ahead, end - 6, end - 1) * 0.7
        share = (ahead - (end - 0.2 - half)) / half
        rounded = (np.abs(x / width) ** 2.8 + np.abs(share) ** 2.8) ** (1 / 2.8)
        here = (y > -2) & (y < radius + 3) & (np.abs(x) < radius + 2) & (np.abs(share) < 2.2)
        outside[here], along[here] = ((rounded - 1) * width)[here], share[here]
    return outside, along


def _creases(points: Floats) -> list[tuple[Floats, Floats]]:
    """Return for each family of creases the signed distance from it (NaN far away), and its depth."""
    across, depth = np.full(len(points), np.nan), np.zeros(len(points))
    owner = anatomy.digit_distances(points).argmin(axis=0)
    for joint in (4, *(knuckle + k for knuckle in KNUCKLES for k in range(3))):
        ahead, up = past(points, joint)
        if joint in KNUCKLES:
            _, up, ahead = local(points, joint)
            ahead = ahead - bone_length(joint) * 0.46
        here = (owner == (joint - 1) // 5) & (np.abs(ahead) < 6.5) & (up < -1.5) & (up > -16)
        across[here], depth[here] = ahead[here], 0.5 * ramp(up, -3, -6.5)[here]
    return [(across, depth), *(_palm_line(points, np.array(line, float)) for line in _PALM_LINES)]


def _palm_line(points: Floats, line: Floats) -> tuple[Floats, Floats]:
    t = np.linspace(0, 2, 80)
    curve = np.vander(t, 3) @ np.polyfit([0, 1, 2], line, 2)
    offsets = points[:, None, ::2] - curve
    nearest = np.einsum("ijk,ijk->ij", offsets, offsets).argmin(axis=1)
    (dx, dz), (x, z) = np.gradient(curve, axis=0)[nearest].T, offsets[np.arange(len(points)), nearest].T
    side = (dx * z - dz * x) / np.hypot(dx, dz)
    here = (np.hypot(x, z) < 8) & (points[:, 1] < -12) & (points[:, 1] > -36)
    depth = 0.42 * ramp(t[nearest], 2, 1.4) * ramp(t[nearest], 0, 0.25)
    return np.where(here, side, np.nan), depth
