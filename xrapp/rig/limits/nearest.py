"""The allowed rotation nearest to a given one, by the angle of the turn between them."""

import math

from xrapp.kernels import kernel
from xrapp.rig.limits.distance import BOX, SURFACE, rim_of_cone, signed_distance
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat

_INSIDE = 1e-7
"""Radians. A result lies this far inside, so that rounding cannot put it outside again."""
_STARTS = 3
_SCAN = 16
_FAR = 0.85
"""The overlap of quaternions 64 degrees apart. From further off, the other end of a range can be nearer."""
_GOLDEN = (math.sqrt(5) - 1) / 2


@kernel
def nearest(table: Floats, q: Quat) -> Quat:
    """Return the unit `q` if it is allowed, or else the nearest allowed rotation, with the sign of `q`."""
    if not signed_distance(table, q)[0] > 0:
        return q
    sign = -1.0 if (q[3], q[0], q[1], q[2]) < (0.0, 0.0, 0.0, 0.0) else 1.0
    start = (sign * q[0] + 0.0, sign * q[1] + 0.0, sign * q[2] + 0.0, sign * q[3] + 0.0)
    p = _on_surface(table, start) if table[0, 0] == SURFACE else _within_angles(table, start)
    sign = math.copysign(1.0, _dot(p, q))
    return (sign * p[0], sign * p[1], sign * p[2], sign * p[3])


@kernel
def _dot(a: Quat, b: Quat) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def _on_surface(table: Floats, q: Quat) -> Quat:
    """The surface is not convex, so slide along it from the few spheres that come nearest."""
    best, best_angle, tried = q, math.inf, -math.inf
    for _ in range(_STARTS):
        gap, centre, share = math.inf, q, 0.0
        for row in range(1, 1 + int(table[0, 1])):
            other = scalar.quat_at(table, row, 0)
            angle, radius = 2 * math.acos(min(abs(_dot(q, other)), 1.0)), table[row, 4]
            if not (tried < angle - radius < gap and radius > 0):
                continue
            # A sphere that touches the best point so far would only lead there again.
            if best_angle == math.inf or abs(_dot(best, other)) < math.cos(radius / 2 + 1.5 * table[0, 2]):
                gap, centre, share = angle - radius, other, radius / angle
        if gap >= best_angle + 2 * table[0, 2]:
            break
        tried = gap
        p = _slide(table, q, scalar.slerp(centre, q, share))
        angle = 2 * math.acos(min(abs(_dot(q, p)), 1.0))
        if angle < best_angle:
            best, best_angle = p, angle
    return best


@kernel
def _slide(table: Floats, q: Quat, inner: Quat) -> Quat:
    """From the allowed rotation `inner`, find a point of the surface whose normal passes through `q`."""
    p, step, before = inner, scalar.ZERO, scalar.ZERO
    for _ in range(14):
        distance, gradient = signed_distance(table, p)
        slope, normal = scalar.length(gradient), scalar.unit(gradient)
        way = scalar.to_rotvec(scalar.mul(q, scalar.inverse(p)))
        along = scalar.sub(way, scalar.scale(normal, scalar.dot(way, normal)))
        if abs(distance) < 1e-4 and scalar.length(along) < 5e-3 * scalar.length(way) + 1e-5:
            break
        # Barzilai and Borwein's stride, because the surface's curvature shortens the way along it.
        bend = scalar.dot(step, scalar.sub(before, along))
        stride = scalar.clamp(scalar.dot(step, step) / bend, 0.03, 3.0) if bend > 0 else 0.5
        stride = min(stride, 0.2 / max(scalar.length(along), 1e-9))
        step, before = scalar.scale(along, stride), along
        back = scalar.clamp(distance / max(slope, 1e-3), -0.2, 0.2)
        p = scalar.mul(scalar.from_rotvec(scalar.sub(step, scalar.scale(normal, back))), p)
    for _ in range(20):
        distance, gradient = signed_distance(table, p)
        if -1e-5 < distance <= -_INSIDE / 2:
            return scalar.normalize(p)
        back = scalar.clamp((distance + 10 * _INSIDE) / max(scalar.length(gradient), 1e-3), -0.1, 0.1)
        p = scalar.mul(scalar.from_rotvec(scalar.scale(scalar.unit(gradient), -back)), p)
    return inner


@kernel
def _within_angles(table: Floats, q: Quat) -> Quat:
    """Scan the first angle and refine it by golden section. The other two follow in closed form."""
    before, after = scalar.quat_at(table, 1, 0), scalar.quat_at(table, 1, 4)
    r = scalar.mul(scalar.mul(scalar.inverse(before), q), scalar.inverse(after))
    middle, half = (table[2, 0], table[2, 3] - _INSIDE) if table[0, 0] == BOX else (0.0, math.inf)
    spacing = 2 * min(half, math.pi) / _SCAN
    best, best_a = (0.0, 0.0, 0.0, 0.0), middle
    for k in range(_SCAN + 1):
        a = middle + (k - _SCAN / 2) * spacing
        p = _given_first(table, r, a)
        if abs(_dot(p, r)) >= abs(_dot(best, r)):
            best, best_a = p, a
    half = math.inf if half > math.pi - 2 * _INSIDE else half
    low, high = max(best_a - spacing, middle - half), min(best_a + spacing, middle + half)
    for _ in range(22):
        a = best_a + (1 - _GOLDEN) * ((high if high - best_a > best_a - low else low) - best_a)
        p = _given_first(table, r, a)
        if abs(_dot(p, r)) > abs(_dot(best, r)):
            best, best_a, a = p, a, best_a
        low, high = (low, a) if a > best_a else (a, high)
    return scalar.mul(scalar.mul(before, best), after)


@kernel
def _given_first(table: Floats, r: Quat, a: float) -> Quat:
    """Return the allowed X(a) Y(b) X(c) nearest to `r`."""
    if table[0, 0] == BOX:
        b_middle, b_half, c_middle, c_half = table[2, 1], table[2, 4], table[2, 2], table[2, 5]
    else:
        b_middle, b_half, c_middle, c_half = (
            0.0,
            min(rim_of_cone(table, a), math.pi),
            table[2, 2] - a,
            table[2, 3],
        )
    first = (math.sin(a / 2), 0.0, 0.0, math.cos(a / 2))
    x, y, z, w = scalar.mul(scalar.inverse(first), r)
    ranges = (b_middle, b_half - _INSIDE, c_middle, c_half - _INSIDE)
    # The overlap is (cos, sin)(b/2) [[w, x], [y, -z]] (cos, sin)(c/2): start from its singular vector.
    c = scalar.wrap(math.atan2(2 * (w * x - y * z), w * w + y * y - x * x - z * z) - c_middle)
    best = _alternate((x, y, z, w), ranges, c)
    if abs(_dot(best, (x, y, z, w))) < _FAR:
        other = _alternate((x, y, z, w), ranges, -math.copysign(c_half, c))
        best = other if abs(_dot(other, (x, y, z, w))) > abs(_dot(best, (x, y, z, w))) else best
    return scalar.mul(first, best)


@kernel
def _alternate(r: Quat, ranges: Quat, c_from_middle: float) -> Quat:
    """Return a Y(b) X(c) near `r`, by taking the best b for a c and the best c for that b, twice."""
    (x, y, z, w), (b_middle, b_half, c_middle, c_half) = r, ranges
    c = c_middle + scalar.clamp(c_from_middle, -c_half, c_half)
    sin_b, cos_b, sin_c, cos_c = 0.0, 1.0, math.sin(c / 2), math.cos(c / 2)
    for _ in range(2):
        b = scalar.wrap(2 * math.atan2(y * cos_c - z * sin_c, w * cos_c + x * sin_c) - b_middle)
        b = b_middle + scalar.clamp(b, -b_half, b_half)
        sin_b, cos_b = math.sin(b / 2), math.cos(b / 2)
        again = scalar.wrap(2 * math.atan2(x * cos_b - z * sin_b, w * cos_b + y * sin_b) - c_middle)
        again = c_middle + scalar.clamp(again, -c_half, c_half)
        if abs(again - c) < 1e-9:
            break
        c, sin_c, cos_c = again, math.sin(again / 2), math.cos(again / 2)
    return (cos_b * sin_c, sin_b * cos_c, -sin_b * sin_c, cos_b * cos_c)
