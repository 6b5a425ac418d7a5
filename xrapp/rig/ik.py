"""Inverse kinematics for one limb, as kernels on tuples."""

import math

from xrapp.kernels import kernel
from xrapp.spatial import scalar
from xrapp.spatial.types import Quat, Vec3


@kernel
def across(vector: Vec3, axis: Vec3) -> Vec3:
    """Return the part of `vector` that is at right angles to the unit `axis`."""
    return scalar.sub(vector, scalar.scale(axis, scalar.dot(vector, axis)))


@kernel
def bend(span: Vec3, upper: float, lower: float, pole: Vec3) -> tuple[Vec3, Vec3]:
    """Return the two bones, of lengths `upper` and `lower`, that add up to `span` and bend towards `pole`.

    A span out of reach straightens the limb towards it, and one too near folds it. A span of zero counts
    as pointing down, and a pole on the span's line gives any plane.
    """
    distance = scalar.length(span)
    axis = scalar.scale(span, 1 / distance) if distance > 1e-9 else (0.0, -1.0, 0.0)
    side = across(pole, axis)
    if scalar.length(side) < 1e-9:
        side = across(scalar.FORWARD if abs(axis[2]) < 0.9 else scalar.UP, axis)
    distance = scalar.clamp(distance, abs(upper - lower) + 1e-9, upper + lower)
    along = (distance * distance + upper * upper - lower * lower) / (2 * distance)
    out = math.sqrt(max(upper * upper - along * along, 0.0))
    first = scalar.add(scalar.scale(axis, along), scalar.scale(scalar.unit(side), out))
    return first, scalar.sub(scalar.scale(axis, distance), first)


@kernel
def ramp(x: float, width: float) -> float:
    """Return max(x, 0) with its corner rounded over `width` each way, so that no velocity jumps there."""
    return x if x > width else max(x + width, 0.0) ** 2 / (4 * width)


@kernel
def soften(distance: float, reach: float, zone: float) -> float:
    """Return `distance` held smoothly below `reach`. It falls short by `zone` / 2 at full reach.

    A limb's middle joint moves infinitely fast as the limb comes straight; this keeps it from snapping.
    """
    slack = reach - distance
    return (
        reach - (slack + math.sqrt(slack * slack + zone * zone * math.exp(-max(slack, 0.0) / (2 * zone)))) / 2
    )


@kernel
def aim(rest_bone: Vec3, rest_hinge: Vec3, bone: Vec3, hinge: Vec3) -> Quat:
    """Return the rotation that lays `rest_bone` along `bone`, and `rest_hinge` as near `hinge` as it can."""
    swing = scalar.between(rest_bone, bone)
    axis = scalar.unit(bone)
    start, end = across(scalar.rotate(swing, rest_hinge), axis), across(hinge, axis)
    angle = math.atan2(scalar.dot(scalar.cross(start, end), axis), scalar.dot(start, end))
    return scalar.mul(scalar.from_rotvec(scalar.scale(axis, angle)), swing)


@kernel
def twist_about(q: Quat, axis: Vec3) -> float:
    """Return the angle in [-pi, pi] by which `q` turns about the unit `axis`."""
    along = scalar.dot((q[0], q[1], q[2]), axis)
    return 2 * math.atan2(-along if q[3] < 0 else along, abs(q[3]))
