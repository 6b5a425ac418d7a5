"""One vector or quaternion at a time, as tuples, for use inside kernels: nothing here allocates."""

import math

from xrapp.kernels import kernel
from xrapp.spatial.types import Floats, Quat, Vec3

ZERO: Vec3 = (0.0, 0.0, 0.0)
UP: Vec3 = (0.0, 1.0, 0.0)
FORWARD: Vec3 = (0.0, 0.0, -1.0)
IDENTITY: Quat = (0.0, 0.0, 0.0, 1.0)


@kernel
def vec_at(rows: Floats, i: int, column: int = 0) -> Vec3:
    """Read three values from row `i` of a 2D array, in double precision."""
    return (rows[i, column] + 0.0, rows[i, column + 1] + 0.0, rows[i, column + 2] + 0.0)


@kernel
def quat_at(rows: Floats, i: int, column: int = 0) -> Quat:
    """Read four values from row `i` of a 2D array, in double precision."""
    x, y, z = vec_at(rows, i, column)
    return (x, y, z, rows[i, column + 3] + 0.0)


@kernel
def put(rows: Floats, i: int, values: tuple[float, ...], column: int = 0) -> None:
    """Write a tuple into row `i` of a 2D array."""
    for k in range(len(values)):
        rows[i, column + k] = values[k]


@kernel
def add(a: Vec3, b: Vec3) -> Vec3:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@kernel
def sub(a: Vec3, b: Vec3) -> Vec3:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@kernel
def scale(a: Vec3, factor: float) -> Vec3:
    return (a[0] * factor, a[1] * factor, a[2] * factor)


@kernel
def dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vec3, b: Vec3) -> Vec3:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@kernel
def length(a: Vec3) -> float:
    return math.sqrt(dot(a, a))


@kernel
def unit(a: Vec3) -> Vec3:
    """Return the direction of `a`. Zero stays zero."""
    return scale(a, 1.0 / max(length(a), 1e-300))


@kernel
def lerp(a: Vec3, b: Vec3, t: float) -> Vec3:
    return add(a, scale(sub(b, a), t))


@kernel
def clamp(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@kernel
def wrap(radians: float) -> float:
    """Return the same angle in [-pi, pi)."""
    return (radians + math.pi) % math.tau - math.pi


@kernel
def mul(a: Quat, b: Quat) -> Quat:
    """Return the rotation `b` followed by `a`."""
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


@kernel
def inverse(q: Quat) -> Quat:
    return (-q[0], -q[1], -q[2], q[3])


@kernel
def normalize(q: Quat) -> Quat:
    """Return `q` at unit length. Zero gives the identity."""
    size = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3])
    if size < 1e-150:
        return IDENTITY
    return (q[0] / size, q[1] / size, q[2] / size, q[3] / size)


@kernel
def rotate(q: Quat, v: Vec3) -> Vec3:
    axis = (q[0], q[1], q[2])
    t = scale(cross(axis, v), 2.0)
    return add(add(v, scale(t, q[3])), cross(axis, t))


@kernel
def from_rotvec(v: Vec3) -> Quat:
    """Return the turn about `v` by its length in radians."""
    angle = length(v)
    factor = 0.5 if angle < 1e-8 else math.sin(angle / 2) / angle
    return (v[0] * factor, v[1] * factor, v[2] * factor, math.cos(angle / 2))


@kernel
def to_rotvec(q: Quat) -> Vec3:
    """Return axis times angle, the short way round."""
    axis = (q[0], q[1], q[2])
    sine = length(axis)
    factor = 2.0 if sine < 1e-8 else 2.0 * math.atan2(sine, abs(q[3])) / sine
    return scale(axis, -factor if q[3] < 0 else factor)


@kernel
def from_heading(radians: float) -> Quat:
    return (0.0, math.sin(radians / 2), 0.0, math.cos(radians / 2))


@kernel
def heading(q: Quat) -> float:
    """Return the twist about +Y, which stays defined when -Z points straight down."""
    return math.atan2(2 * q[1] * q[3], q[3] * q[3] - q[1] * q[1])


@kernel
def between(a: Vec3, b: Vec3) -> Quat:
    """Return the shortest turn from direction `a` to `b`. Opposite ones turn about any normal."""
    start, end = unit(a), unit(b)
    w = 1.0 + dot(start, end)
    if w < 1e-12:
        end = (1.0, 0.0, 0.0) if abs(start[0]) < 0.9 else UP
    x, y, z = cross(start, end)
    return normalize((x, y, z, w))


@kernel
def slerp(a: Quat, b: Quat, t: float) -> Quat:
    """Go the share `t` of the short way from `a` to `b`."""
    return mul(a, from_rotvec(scale(to_rotvec(mul(inverse(a), b)), t)))


@kernel
def nlerp(a: Quat, b: Quat, t: float) -> Quat:
    """A cheap `slerp` for rotations that are close, such as neighbouring frames."""
    s = 1.0 - t
    if a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] < 0:
        t = -t
    return normalize((a[0] * s + b[0] * t, a[1] * s + b[1] * t, a[2] * s + b[2] * t, a[3] * s + b[3] * t))
