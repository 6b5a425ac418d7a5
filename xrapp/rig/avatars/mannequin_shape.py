"""The mannequin's form, as fields in metres. It has the humanoid's default proportions.

It is sculpted with the arms half lowered and the legs a little apart, the middle of their usual range.
Fields of paired parts describe the right one.
"""

import numpy as np

from xrapp.rig import humanoid, kinematics
from xrapp.rig.avatars.sculpting import blend, capsule, ellipsoid, loft, ramp
from xrapp.rig.humanoid import LOWER_LEG, UPPER_ARM, UPPER_LEG, Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_ARM_DROP, _LEG_SPREAD = np.radians(55), np.radians(4)
_ANKLE_HEIGHT = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)[humanoid.FOOT[1], 1]


def _stance() -> Floats:
    rolls = np.zeros(humanoid.JOINT_COUNT)
    for side, sign in zip(Side, (-1, 1)):
        rolls[UPPER_ARM[side] : humanoid.HAND[side] + 1] = -sign * _ARM_DROP
        rolls[[UPPER_LEG[side], LOWER_LEG[side]]] = sign * _LEG_SPREAD
    turns = quat.from_axis_angle((0, 0, 1), rolls)
    offsets = humanoid.DEFAULT_OFFSETS
    return quat.to_transform(kinematics.world_positions(humanoid.PARENTS, offsets, offsets[0], turns), turns)


STANCE: Floats = _stance()
"""(22, 4, 4): the joints in the sculpted pose."""

NECK_BASE = (0.0, 1.455, 0.012)

# Height, then the radii to both sides, the back and the front.
_TRUNK = (
    (0.895, 0.150, 0.150, 0.100, 0.082),
    (0.960, 0.154, 0.154, 0.101, 0.093),
    (1.030, 0.142, 0.142, 0.085, 0.097),
    (1.100, 0.133, 0.133, 0.078, 0.097),
    (1.180, 0.141, 0.141, 0.087, 0.102),
    (1.270, 0.154, 0.154, 0.100, 0.113),
    (1.340, 0.158, 0.158, 0.104, 0.105),
)
# From the shoulder joint, then the radii to the top, the underside, the back and the front.
_ARM = (
    (0.020, 0.041, 0.044, 0.052, 0.050),
    (0.085, 0.047, 0.044, 0.054, 0.052),
    (0.150, 0.043, 0.041, 0.049, 0.048),
    (0.210, 0.040, 0.040, 0.043, 0.046),
    (0.285, 0.037, 0.037, 0.039, 0.036),
    (0.355, 0.038, 0.039, 0.041, 0.043),
    (0.440, 0.029, 0.030, 0.034, 0.035),
    (0.525, 0.0215, 0.0215, 0.0285, 0.0285),
)
# Down from the hip joint, then the radii to the outside, the inside, the back and the front.
_LEG = (
    (0.020, 0.074, 0.066, 0.078, 0.074),
    (0.110, 0.078, 0.080, 0.082, 0.086),
    (0.220, 0.071, 0.070, 0.072, 0.080),
    (0.345, 0.054, 0.055, 0.054, 0.059),
    (0.415, 0.049, 0.052, 0.048, 0.056),
    (0.475, 0.050, 0.048, 0.056, 0.047),
    (0.555, 0.055, 0.053, 0.070, 0.044),
    (0.665, 0.042, 0.040, 0.052, 0.038),
    (0.770, 0.031, 0.031, 0.036, 0.033),
    (0.810, 0.029, 0.029, 0.033, 0.031),
)
# Forwards from the ankle, then the radii to the outside, the inside, the top and the bottom.
_SHOE = (
    (-0.025, 0.037, 0.037, 0.075, 0.06),
    (0.030, 0.041, 0.039, 0.080, 0.06),
    (0.080, 0.046, 0.042, 0.056, 0.06),
    (0.125, 0.049, 0.047, 0.039, 0.06),
    (0.150, 0.047, 0.047, 0.035, 0.06),
)
# Height, then the radii to the outside, the inside, the back and the front.
_SHOE_COLLAR = ((0.05, 0.034, 0.034, 0.046, 0.045), (0.112, 0.039, 0.042, 0.047, 0.044))


def in_joint(points: Floats, joint: int) -> Floats:
    """Fold points onto the right side, and take them to the space of a joint there."""
    return (_folded(points) - STANCE[joint, :3, 3]) @ STANCE[joint, :3, :3]


def trunk(points: Floats) -> Floats:
    x, y, z = points.T
    right = _folded(points)
    shape = loft(y, x, z, _TRUNK, caps=(0.085, 0.135), squareness=2.3)
    shape = blend(shape, ellipsoid(right, (0.068, 0.905, 0.045), (0.078, 0.088, 0.074)), 0.03)
    shape = blend(shape, ellipsoid(right, (0.066, 1.315, -0.062), (0.078, 0.066, 0.052)), 0.03)
    shape = blend(shape, capsule(right, (0.02, 1.455, 0.024), (0.172, 1.402, 0.003), (0.043, 0.047)), 0.045)
    return blend(shape, capsule(points, (0, 1.44, 0.018), (0, 1.575, 0.004), (0.053, 0.046)), 0.03)


def arm(points: Floats) -> Floats:
    x, y, z = in_joint(points, UPPER_ARM[1]).T
    return loft(x, y, z, _ARM, caps=(0.048, 0.018))


def leg(points: Floats) -> Floats:
    x, y, z = in_joint(points, UPPER_LEG[1]).T
    return loft(-y, x, z, _LEG, caps=(0.11, 0.02))


def figure(points: Floats) -> Floats:
    """All but the head, the shoes and the cuffs."""
    return blend(
        blend(trunk(points), arm(points), 0.02 + 0.02 * ramp(points[:, 1], 1.32, 1.40)), leg(points), 0.035
    )


def head(points: Floats) -> Floats:
    right = _folded(points)
    shape = ellipsoid(points, (0, 1.655, 0.004), (0.074, 0.085, 0.095))
    shape = blend(shape, ellipsoid(points, (0, 1.596, -0.024), (0.064, 0.072, 0.066)), 0.025)
    shape = blend(shape, ellipsoid(points, (0, 1.552, -0.046), (0.038, 0.034, 0.041)), 0.025)
    shape = blend(shape, ellipsoid(points, (0, 1.655, -0.054), (0.056, 0.022, 0.036)), 0.02)
    shape = blend(shape, capsule(points, (0, 1.626, -0.086), (0, 1.592, -0.096), (0.006, 0.011)), 0.02)
    shape = blend(shape, ellipsoid(right, (0.066, 1.620, 0.008), (0.013, 0.025, 0.018)), 0.018)
    return shape - 0.003 * ramp(visor(points), 0.006, -0.008)


def visor(points: Floats) -> Floats:
    """Negative on the band across the eyes, which arches over the nose."""
    x, y, z = points.T
    around = np.arctan2(np.abs(x), -z)
    arch = 0.005 * np.exp(-((x / 0.016) ** 2))
    height = 0.018 - arch - 0.003 * np.minimum(around, 1.2)
    return (((np.abs(y - 1.629 - arch) / height) ** 4 + (around / 1.15) ** 8) ** 0.25 - 1) * height


def shoe(points: Floats) -> Floats:
    """Its sole is flat at `floor_level`."""
    x, _, z = in_joint(points, humanoid.FOOT[1]).T
    y = points[:, 1] - floor_level()
    shape = loft(-z, x, y - 0.018, _SHOE, caps=(0.042, 0.058), squareness=2.3)
    shape = blend(shape, loft(y, x, z, _SHOE_COLLAR, caps=(0.03, 0.016)), 0.02)
    return -blend(-shape, y, 0.012)


def floor_level() -> float:
    """Spreading the legs lifts the soles a little."""
    return float(STANCE[humanoid.FOOT[1], 1, 3] - _ANKLE_HEIGHT)


def _folded(points: Floats) -> Floats:
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:]])
