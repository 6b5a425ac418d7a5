"""Swinging an elbow about the line from shoulder to wrist, to bring the shoulder within its limit."""

import math

from xrapp.kernels import kernel
from xrapp.rig.limits.distance import signed_distance
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3

_STEP, _STEPS = 0.3, 6
"""The swings that are tried first: this many of these radians to each side."""
_WEIGHT = 16.0
"""The cost of a radian outside the limit, where a swing costs its square."""
_CLEARANCE = 0.02
"""Radians inside the limit at which it starts to push."""


@kernel
def best_swivel(table: Floats, upper_arm: Quat, axis: Vec3, before: float) -> float:
    """Return the least turn of `upper_arm` about the unit `axis` that is allowed, or that comes near to it.

    Where both ways round would do, it keeps to the side of the turn `before`, so that no elbow dithers.
    """
    if not signed_distance(table, upper_arm)[0] > -_CLEARANCE:
        return 0.0
    best, lowest = 0.0, math.inf
    for k in range(-_STEPS, _STEPS + 1):
        cost = _cost(table, upper_arm, axis, k * _STEP)[0] - 2 * k * _STEP * scalar.clamp(before, -0.3, 0.3)
        if cost < lowest:
            best, lowest = k * _STEP, cost
    low, high = best - _STEP, best + _STEP
    for _ in range(8):
        best = (low + high) / 2
        low, high = (low, best) if _cost(table, upper_arm, axis, best)[1] > 0 else (best, high)
    return (low + high) / 2


@kernel
def _cost(table: Floats, upper_arm: Quat, axis: Vec3, swivel: float) -> tuple[float, float]:
    """Return the cost and its derivative. It grows only linearly far outside, where no swing may help."""
    distance, gradient = signed_distance(
        table, scalar.mul(scalar.from_rotvec(scalar.scale(axis, swivel)), upper_arm)
    )
    outside = max(distance + _CLEARANCE, 0.0)
    softened = math.hypot(outside, 0.05)
    return swivel * swivel + _WEIGHT * softened, 2 * swivel + _WEIGHT * outside / softened * scalar.dot(
        gradient, axis
    )
