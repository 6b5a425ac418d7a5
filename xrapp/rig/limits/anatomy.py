"""Normal ranges of motion, and the built-in shoulder that is generated from them.

docs/limits.md gives the source of each figure, and says which are our own estimates.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from xrapp.cache import cached_file
from xrapp.rig.limits.joints import LIMIT_JOINTS, SHOULDERS
from xrapp.rig.limits.kinds import Cone, Surface, covering_spheres
from xrapp.rig.limits.limit import Limit, even_rotations, mirror
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

_REACH = (
    (0, 180),  # Abduction and flexion.
    (-45, 90),  # Horizontal extension.
    (-90, 60),  # Extension.
    (-150, 20),  # The elbow behind the back.
    (140, 45),  # Adduction, in front of the trunk.
    (130, 90),  # Horizontal flexion.
)
"""Degrees: the rim of where a right upper arm can point, as plane of elevation and elevation."""
_MEDIAL, _LATERAL = 70, 90
"""Degrees of rotation about the upper arm, held out to the side."""
_SPARE = math.radians(8)
"""Added to each sphere, so that the corners of the normal range lie inside too."""
_SPHERES, _BLEND = 40, 0.06

_CONES = {
    "hip": ((-30, 120), (-45, 40), (-25, 45)),
    "spine": ((-75, 30), (-45, 45), (-35, 35)),
    "neck": ((-80, 55), (-70, 70), (-35, 35)),
    "wrist": ((-40, 40), (-30, 20), (-80, 70)),
    "ankle": ((-50, 20), (-20, 20), (-35, 25)),
    "scapula": ((-25, 25), (15, 60), (-10, 60)),
    "glenohumeral": ((-70, 90), (-60, 60), (-100, 30)),
}
"""Degrees about X, Y and Z of the T-pose, on the right side. The range about the bone is the twist."""


def shoulder_rotation(plane: ArrayLike, elevation: ArrayLike, lateral: ArrayLike = 0.0) -> Floats:
    """Return a right shoulder's rotations for clinical angles in radians.

    The hanging arm, whose forearm would bend forwards, turns outwards about itself by `lateral`. It is then
    raised by `elevation` in a `plane` that is 0 to the side and a quarter turn ahead.
    """
    plane = np.asarray(plane, float)
    lift = quat.from_axis_angle(np.stack([np.sin(plane), 0 * plane, np.cos(plane)], axis=-1), elevation)
    hanging = quat.mul(quat.from_rotvec((0, 0, -math.pi / 2)), quat.from_axis_angle((1, 0, 0), lateral))
    return quat.mul(lift, hanging)


def is_normal(joint: str, rotations: Floats) -> Bools:
    """Return whether a healthy adult's `joint` can take each of the rotations (N, 4)."""
    right = mirror(rotations) if joint.startswith("left") else rotations
    if joint in SHOULDERS:
        return _shoulder_excess(right) <= 0
    return _normal_cone(joint.replace("left", "right")).contains(right)


def normal_rotations(joint: str) -> Floats:
    """Return rotations (N, 4) spread evenly over a joint's normal range."""
    spread = even_rotations(40_000 if joint in SHOULDERS else 200_000)
    return spread[is_normal(joint, spread)]


@cache
def builtin_shoulders() -> tuple[Limit, Limit]:
    """Return the left and right shoulder's default limits: the normal range, and a little more."""
    right = cached_file(
        __name__, "shoulder.npz", "Generating the shoulder's limit", _write_shoulder, _read_shoulder
    )
    return right.mirrored(), right


def _read_shoulder(path: Path) -> Surface:
    with path.open("rb") as stream, np.load(stream) as arrays:
        return Surface(arrays["centres"], arrays["radii"], _BLEND)


def _write_shoulder(path: Path) -> None:
    """Fill the normal range with the largest spheres that fit into it."""
    spread = even_rotations(30_000)
    excess = _shoulder_excess(spread)
    inside, shell = spread[excess <= 0], spread[(excess > 0) & (excess < 0.2)]
    centres = inside[::6]
    radii = 2 * np.arccos(np.abs(centres @ shell.T).max(axis=1))
    chosen = covering_spheres(centres, radii + 0.8 * _SPARE, inside, _SPHERES)
    np.savez(path, centres=centres[chosen], radii=radii[chosen] + _SPARE)


def _shoulder_excess(rotations: Floats) -> Floats:
    """Return the radians by which right shoulders (N, 4) exceed the normal swing or twist."""
    centre = shoulder_rotation(math.pi / 4, math.pi / 2)

    def polar(turns: Floats) -> tuple[Floats, Floats]:
        x, y, z = quat.rotate(quat.mul(quat.inverse(centre), turns), (1.0, 0.0, 0.0)).T
        return np.arctan2(z, y), np.arctan2(np.hypot(y, z), x)

    about, swing = polar(rotations)
    rim = np.interp(about, *polar(shoulder_rotation(*np.radians(_REACH).T)), period=math.tau)
    # Twist is counted from the T-pose. Its range turns outwards as the arm comes forward and goes overhead.
    _, up, back = quat.rotate(rotations, (1.0, 0.0, 0.0)).T
    middle = np.radians(
        (_LATERAL - _MEDIAL) / 2 - np.where(back > 0, 75, 30) * back + np.where(up > 0, 70, 20) * up
    )
    twist = (2 * np.arctan2(rotations[:, 0], rotations[:, 3]) - middle + math.pi) % math.tau - math.pi
    return np.maximum(swing - rim, np.abs(twist) - math.radians(_LATERAL + _MEDIAL) / 2)


def _normal_cone(joint: str) -> Cone:
    ranges, bone = np.radians(_CONES[LIMIT_JOINTS[joint].group]), LIMIT_JOINTS[joint].bone
    axes = quat.between((1.0, 0.0, 0.0), bone)
    along = np.abs(quat.to_matrix(axes)).argmax(axis=0)
    swing = ranges.mean(axis=1) * (1 - np.abs(bone))
    return Cone(
        quat.from_rotvec(swing),
        axes,
        np.ptp(ranges[along[1:]], axis=1) / 2,
        np.sort(ranges[along[0]] * sum(bone)),
    )
