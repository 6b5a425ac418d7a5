"""The ways to write a joint's rotation as numbers, each with its analytic Jacobian.

A Jacobian here is an axis for each parameter: the angular velocity, in the parent's space, that a unit
rate of that parameter gives. The solver needs nothing else to know of a joint.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xrapp.kernels import kernel
from xrapp.spatial import quat
from xrapp.spatial.scalar import (
    IDENTITY,
    ZERO,
    add,
    cross,
    dot,
    from_rotvec,
    length,
    mul,
    normalize,
    rotate,
    scale,
    sub,
    unit,
)
from xrapp.spatial.types import Floats, Quat, Vec3

HINGES, EXPONENTIAL_MAP, AXIS_ANGLE, QUATERNION, MATRIX_3, MATRIX_4 = range(6)
XYZ: tuple[Vec3, Vec3, Vec3] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Joint(ABC):
    """A rotation of a segment against its parent."""

    kind: ClassVar[int]
    label: ClassVar[str]
    """Its name in a model file."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of parameters."""

    @abstractmethod
    def parameters(self, rotation: ArrayLike) -> Floats:
        """Return the parameters that come nearest to a quaternion."""

    @property
    def freedom(self) -> int:
        """The number of angles: one a hinge, or the three parts of a ball's rotation vector."""
        return 3

    @property
    def hinge_axes(self) -> Floats:
        """(size, 3): zero but for hinges."""
        return np.zeros((self.size, 3))

    def from_angles(self, angles: ArrayLike) -> Floats:
        """Return the parameters for `freedom` angles in radians."""
        return self.parameters(quat.from_rotvec(angles))

    def evaluate(self, parameters: ArrayLike) -> tuple[Floats, Floats]:
        """Return the quaternion (4,) and the Jacobian (size, 3)."""
        axes = np.zeros((self.size, 3))
        return np.array(
            turn(self.kind, np.array(parameters, float), 0, self.size, self.hinge_axes, axes)
        ), axes


@dataclass(frozen=True)
class Hinges(Joint):
    """Turns about unit axes in order, each carried by those before. Three are Euler angles; none, a weld."""

    axes: tuple[Vec3, ...] = XYZ
    kind, label = HINGES, "hinges"

    @property
    def size(self) -> int:
        return len(self.axes)

    @property
    def freedom(self) -> int:
        return len(self.axes)

    @property
    def hinge_axes(self) -> Floats:
        return np.array(self.axes, float).reshape(-1, 3)

    def from_angles(self, angles: ArrayLike) -> Floats:
        return np.array(angles, float)

    def parameters(self, rotation: ArrayLike) -> Floats:
        angles = np.zeros(self.size)
        for _ in range(60 if self.size else 0):
            reached, axes = self.evaluate(angles)
            error = quat.to_rotvec(quat.mul(rotation, quat.inverse(reached)))
            step = np.linalg.solve(axes @ axes.T + 1e-4 * np.eye(self.size), axes @ error)
            size = float(np.linalg.norm(step))
            angles += step / max(1.0, 2 * size)
            if size < 1e-12:
                break
        return angles


@dataclass(frozen=True)
class ExponentialMap(Joint):
    """Axis times angle. Kept within half a turn, it is never near its singularity at a full one."""

    kind, label, size = EXPONENTIAL_MAP, "exponential-map", 3

    def parameters(self, rotation: ArrayLike) -> Floats:
        return quat.to_rotvec(rotation)


@dataclass(frozen=True)
class AxisAngle(Joint):
    """An axis and an angle. Near angle zero the axis has little effect, and the solve is slow."""

    kind, label, size = AXIS_ANGLE, "axis-angle", 4

    def parameters(self, rotation: ArrayLike) -> Floats:
        vector = quat.to_rotvec(rotation)
        angle = float(np.linalg.norm(vector))
        return np.append(vector / angle, angle) if angle > 1e-9 else np.array([1.0, 0.0, 0.0, 0.0])


@dataclass(frozen=True)
class Quaternion(Joint):
    """x, y, z, w, brought back to unit length after each step."""

    kind, label, size = QUATERNION, "quaternion", 4

    def parameters(self, rotation: ArrayLike) -> Floats:
        return quat.normalize(rotation)


@dataclass(frozen=True)
class Matrix3(Joint):
    """Nine entries by columns, made orthonormal again after each step."""

    kind, label, size = MATRIX_3, "matrix3", 9

    def parameters(self, rotation: ArrayLike) -> Floats:
        return quat.to_matrix(rotation).T.flatten()


@dataclass(frozen=True)
class Matrix4(Joint):
    """Sixteen entries by columns. The last row and column are held: the bone carries the translation."""

    kind, label, size = MATRIX_4, "matrix4", 16

    def parameters(self, rotation: ArrayLike) -> Floats:
        return quat.to_transform(np.zeros(3), rotation).T.flatten()


BALLS: tuple[Joint, ...] = (ExponentialMap(), AxisAngle(), Quaternion(), Matrix3(), Matrix4())


@kernel
def row(rows: Floats, i: int) -> Vec3:
    """Read the first three values of a row. Without a column argument, it compiles only once."""
    return (rows[i, 0], rows[i, 1], rows[i, 2])


@kernel
def set_row(rows: Floats, i: int, v: Vec3) -> None:
    rows[i, 0], rows[i, 1], rows[i, 2] = v


@kernel
def _three(values: Floats, i: int) -> Vec3:
    return (values[i], values[i + 1], values[i + 2])


@kernel
def _from_columns(x: Vec3, y: Vec3) -> Quat:
    """Return the rotation whose matrix has the orthonormal columns `x` and `y`."""
    z = cross(x, y)
    if x[0] + y[1] + z[2] > 0:
        q = (y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2])
    elif x[0] >= y[1] and x[0] >= z[2]:
        q = (1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2], y[2] - z[1])
    elif y[1] >= z[2]:
        q = (x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2])
    else:
        q = (z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0])
    return normalize(q)


@kernel
def turn(kind: int, values: Floats, first: int, count: int, hinges: Floats, axes: Floats) -> Quat:
    """Return the rotation of `values[first:first + count]`, and write those rows of the Jacobian `axes`."""
    if kind == HINGES:
        q = IDENTITY
        for p in range(first, first + count):
            axis = row(hinges, p)
            set_row(axes, p, rotate(q, axis))
            x, y, z = scale(axis, math.sin(values[p] / 2))
            q = mul(q, (x, y, z, math.cos(values[p] / 2)))
        return q
    v = _three(values, first)
    if kind == EXPONENTIAL_MAP:
        angle = max(length(v), 1e-5)
        sine, cosine = math.sin(angle / 2), math.cos(angle / 2)
        a, b = 2 * (sine / angle) ** 2, (angle - 2 * sine * cosine) / (angle * angle * angle)
        for k in range(3):
            across = cross(v, XYZ[k])
            set_row(axes, first + k, add(XYZ[k], add(scale(across, a), scale(cross(v, across), b))))
        x, y, z = scale(v, sine / angle)
        return (x, y, z, cosine)
    if kind == AXIS_ANGLE:
        axis, angle = unit(v), values[first + 3]
        for k in range(3):
            aim = scale(sub(XYZ[k], scale(axis, axis[k])), 1 / length(v))
            set_row(
                axes,
                first + k,
                add(scale(aim, math.sin(angle)), scale(cross(axis, aim), 1 - math.cos(angle))),
            )
        set_row(axes, first + 3, axis)
        return from_rotvec(scale(axis, angle))
    if kind == QUATERNION:
        w = values[first + 3]
        factor = 2 / (dot(v, v) + w * w)
        for k in range(3):
            set_row(axes, first + k, scale(add(scale(XYZ[k], w), cross(v, XYZ[k])), factor))
        set_row(axes, first + 3, scale(v, -factor))
        return normalize((v[0], v[1], v[2], w))
    # A matrix turns as its first two columns do under Gram-Schmidt; the other entries follow them.
    stride = 3 if kind == MATRIX_3 else 4
    second = _three(values, first + stride)
    ex = unit(v)
    ez = unit(cross(ex, second))
    ey = cross(ez, ex)
    for p in range(first, first + count):
        set_row(axes, p, ZERO)
    for k in range(3):
        roll = scale(ex, ez[k] / dot(second, ey))
        set_row(axes, first + k, scale(sub(cross(ex, XYZ[k]), scale(roll, dot(second, ex))), 1 / length(v)))
        set_row(axes, first + stride + k, roll)
    return _from_columns(ex, ey)


@kernel
def advance(kind: int, values: Floats, first: int, count: int, step: Floats) -> None:
    """Add `step` to one joint's parameters, and bring them back to their normal form."""
    for p in range(first, first + count):
        values[p] += step[p]
    if kind == HINGES:
        return
    v = _three(values, first)
    size = length(v)
    if kind == EXPONENTIAL_MAP:
        v = scale(v, 1 - math.tau * round(size / math.tau) / size) if size > math.pi else v
    elif kind == AXIS_ANGLE:
        v = unit(v)
        angle = values[first + 3] - math.tau * round(values[first + 3] / math.tau)
        # Exactly at zero no step could turn the axis, so rest a hair beside it.
        values[first + 3] = angle if abs(angle) > 1e-6 else 1e-6
    elif kind == QUATERNION:
        x, y, z, values[first + 3] = normalize((v[0], v[1], v[2], values[first + 3]))
        v = (x, y, z)
    else:
        stride = 3 if kind == MATRIX_3 else 4
        v = unit(v)
        ez = unit(cross(v, _three(values, first + stride)))
        ey = cross(ez, v)
        for k in range(3):
            values[first + stride + k], values[first + 2 * stride + k] = ey[k], ez[k]
    values[first], values[first + 1], values[first + 2] = v
