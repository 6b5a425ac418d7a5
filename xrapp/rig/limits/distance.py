"""How far a rotation lies outside a limit, for every kind of limit, as a kernel that solvers call.

A limit is a table (R, 8) of float64. Row 0 holds its kind, then a surface's count of spheres and blend.

- A surface has a row for each sphere: its centre as a quaternion, and its radius in radians.
- A box or cone has two quaternions in row 1, such that q = before X(a) Y(b) X(c) after. Every Euler order
  takes that form, and so does a swing by b about the axis (0, cos a, sin a) after a twist by a + c.
  A box's row 2 has the middles of a, b and c, then their half widths. A cone's has its half angles
  about Y and Z, then the middle and half width of its twist.
"""

import math

from xrapp.kernels import kernel
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3

BOX, CONE, SURFACE = 0, 1, 2
COLUMNS = 8

_LOCKED = 1e-6


@kernel
def signed_distance(table: Floats, q: Quat) -> tuple[float, Vec3]:
    """Return by how many radians the unit `q` lies outside the limit (negative inside), and the gradient.

    Turning the joint by a small rotation vector w in its parent's axes, exp(w) q, adds w . gradient.
    The value is exact in sign. In size it is a difference of angles, which is close to the distance.
    """
    if table[0, 0] == SURFACE:
        return _from_spheres(table, q)
    before = scalar.quat_at(table, 1, 0)
    x, y, z, w = scalar.mul(
        scalar.mul(scalar.inverse(before), q), scalar.inverse(scalar.quat_at(table, 1, 4))
    )
    if (w, x, y, z) < (0.0, 0.0, 0.0, 0.0):
        x, y, z, w = -x, -y, -z, -w
    mean, half_gap = math.atan2(x + 0.0, w + 0.0), math.atan2(z + 0.0, y + 0.0)
    a, b, c = mean + half_gap, 2 * math.atan2(math.hypot(y, z), math.hypot(x, w)), mean - half_gap
    if table[0, 0] == BOX:
        if math.sin(b) < _LOCKED:
            a, c = _share_out(table, a, c, math.cos(b))
        distance, by_a, by_b, by_c = _from_box(table, a, b, c, 1.0)
        twin = _from_box(table, a + math.pi, -b, c + math.pi, -1.0)  # The same rotation's other angles.
        if twin[0] < distance:
            distance, by_a, by_b, by_c = twin
    else:
        distance, by_a, by_b, by_c = _from_cone(table, a, b, c)
    # The inverse of the matrix whose columns are the three axes of turning.
    across = (by_c - by_a * math.cos(b)) / max(math.sin(b), _LOCKED)
    sine, cosine = math.sin(a), math.cos(a)
    return distance, scalar.rotate(
        before, (by_a, by_b * cosine + across * sine, by_b * sine - across * cosine)
    )


@kernel
def _from_spheres(table: Floats, q: Quat) -> tuple[float, Vec3]:
    """The field is the sum of exp((radius - angle to the centre) / blend), whose logarithm is a distance."""
    blend = table[0, 2]
    total = px = py = pz = pw = 0.0
    for row in range(1, 1 + int(table[0, 1])):
        x, y, z, w = table[row, 0], table[row, 1], table[row, 2], table[row, 3]
        cosine = q[0] * x + q[1] * y + q[2] * z + q[3] * w
        near = min(abs(cosine), 1.0)
        field = math.exp((table[row, 4] - 2 * math.acos(near)) / blend)
        total += field
        pull = math.copysign(field, cosine) / math.sqrt(max(1 - near * near, 1e-14))
        px, py, pz, pw = px + pull * x, py + pull * y, pz + pull * z, pw + pull * w
    away = scalar.mul(q, (-px / total, -py / total, -pz / total, pw / total))
    return -blend * math.log(total), (away[0], away[1], away[2])


@kernel
def _share_out(table: Floats, a: float, c: float, cosine: float) -> tuple[float, float]:
    """At gimbal lock only a + c or a - c is fixed. Return the pair that keeps best to both ranges."""
    sign = math.copysign(1.0, cosine)
    off = scalar.wrap(a - table[2, 0] + sign * (c - table[2, 2])) / (table[2, 3] + table[2, 5])
    return table[2, 0] + off * table[2, 3], table[2, 2] + sign * off * table[2, 5]


@kernel
def _from_box(table: Floats, a: float, b: float, c: float, sign: float) -> Quat:
    """Return the distance in angles and its derivatives by a, `sign` times b, and c."""
    a, b, c = scalar.wrap(a - table[2, 0]), scalar.wrap(b - table[2, 1]), scalar.wrap(c - table[2, 2])
    distance, by_a, by_b, by_c = _combine(abs(a) - table[2, 3], abs(b) - table[2, 4], abs(c) - table[2, 5])
    return distance, math.copysign(by_a, a), math.copysign(by_b, b * sign), math.copysign(by_c, c)


@kernel
def _from_cone(table: Floats, a: float, b: float, c: float) -> Quat:
    """Return the distance in swing and twist and its derivatives by a, b and c."""
    rim, twist = rim_of_cone(table, a), scalar.wrap(a + c - table[2, 2])
    distance, by_swing, by_twist, _ = _combine(b - rim, abs(twist) - table[2, 3], -math.inf)
    by_twist = math.copysign(by_twist, twist)
    narrowing = rim**3 * math.sin(a) * math.cos(a) * (1 / table[2, 1] ** 2 - 1 / table[2, 0] ** 2)
    return distance, by_twist + by_swing * narrowing, by_swing, by_twist


@kernel
def rim_of_cone(table: Floats, a: float) -> float:
    """Return the largest swing about the axis (0, cos a, sin a)."""
    return 1 / math.hypot(math.cos(a) / table[2, 0], math.sin(a) / table[2, 1])


@kernel
def _combine(first: float, second: float, third: float) -> Quat:
    """Return the distance from a corner, given the excess over each of its faces, and the derivatives."""
    most = max(first, max(second, third))
    if most <= 0:
        if most == first:
            return most, 1.0, 0.0, 0.0
        return (most, 0.0, 1.0, 0.0) if most == second else (most, 0.0, 0.0, 1.0)
    first, second, third = max(first, 0.0), max(second, 0.0), max(third, 0.0)
    size = math.sqrt(first * first + second * second + third * third)
    return size, first / size, second / size, third / size
