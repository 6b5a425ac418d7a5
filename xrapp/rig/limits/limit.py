"""What every kind of limit can do: test a rotation, say how far outside it is, and project it."""

import math
from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xrapp.kernels import kernel
from xrapp.rig.limits.distance import signed_distance
from xrapp.rig.limits.nearest import nearest
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints


class Limit(ABC):
    """A set of allowed rotations of one ball joint. Each method takes one quaternion or an array (..., 4).

    Quaternions need not have unit length, and q and -q give the same answer. NaN is never allowed.
    """

    kind: ClassVar[str]

    @cached_property
    def table(self) -> Floats:
        """(R, 8): the form that the kernels `signed_distance` and `nearest` take."""
        return np.ascontiguousarray(self._tabulate(), float)

    def contains(self, rotations: ArrayLike) -> Any:
        """Return whether each rotation is allowed."""
        return self.distance(rotations) <= 0

    def distance(self, rotations: ArrayLike) -> Any:
        """Return about how many radians each rotation lies outside; negative inside."""
        q = np.ascontiguousarray(rotations, float)
        if q.shape == (4,):
            return _distance_of_one(self.table, q)
        return self._measure(q)[..., 0]

    def gradient(self, rotations: ArrayLike) -> Floats:
        """Return the derivative (..., 3) of `distance` by a small turn in the parent's axes."""
        return self._measure(rotations)[..., 1:]

    def project(self, rotations: ArrayLike) -> Floats:
        """Return the nearest allowed rotations."""
        q, rows = _as_rows(rotations)
        _project_rows(self.table, rows)
        return q

    def volume(self, count: int = 200_000) -> float:
        """Return the share of all rotations that is allowed, by the uniform (Haar) measure."""
        return float(np.mean(self.contains(even_rotations(count))))

    @abstractmethod
    def grown(self, radians: float) -> Self:
        """Return the limit with its boundary moved outwards, or inwards if `radians` is negative."""

    @abstractmethod
    def mirrored(self) -> Self:
        """Return the same limit for the other side of the body."""

    @abstractmethod
    def describe(self) -> str:
        """Return one line for people, in degrees."""

    @abstractmethod
    def _tabulate(self) -> Floats: ...

    def _measure(self, rotations: ArrayLike) -> Floats:
        q, rows = _as_rows(rotations)
        _measure_rows(self.table, rows)
        return q


def mirror(rotations: ArrayLike) -> Floats:
    """Return what the other side of the body does in the mirror image: x becomes -x."""
    return np.asarray(rotations, float) * (1.0, -1.0, -1.0, 1.0)


@cache
def even_rotations(count: int) -> Floats:
    """Return rotations (count, 4) spread evenly over all there are, on Alexa's super-Fibonacci spiral."""
    steps: Ints = np.arange(count)
    inner, outer = np.sqrt((steps + 0.5) / count), np.sqrt(1 - (steps + 0.5) / count)
    first, second = math.tau * (steps + 0.5) / math.sqrt(2), math.tau * (steps + 0.5) / 1.533751168755204
    spread = np.stack(
        [inner * np.sin(first), inner * np.cos(first), outer * np.sin(second), outer * np.cos(second)], axis=1
    )
    spread.flags.writeable = False
    return spread


def _as_rows(rotations: ArrayLike) -> tuple[Floats, Floats]:
    """Return a copy of the quaternions, and a view (N, 4) of it."""
    q = np.array(rotations, float, order="C")
    if q.shape[-1:] != (4,):
        raise ValueError(f"rotations must be quaternions (..., 4), and these have the shape {q.shape}")
    return q, q.reshape(-1, 4)


@kernel
def _distance_of_one(table: Floats, q: Floats) -> float:
    if not math.isfinite(q[0] + q[1] + q[2] + q[3]):
        return math.nan
    return signed_distance(table, scalar.normalize((q[0], q[1], q[2], q[3])))[0]


@kernel
def _measure_rows(table: Floats, rows: Floats) -> None:
    """Replace each quaternion by its distance and gradient."""
    for row in range(len(rows)):
        q = scalar.quat_at(rows, row, 0)
        distance, (x, y, z) = signed_distance(table, scalar.normalize(q))
        missing = 0 * (q[0] + q[1] + q[2] + q[3])
        scalar.put(rows, row, (distance + missing, x + missing, y + missing, z + missing), 0)


@kernel
def _project_rows(table: Floats, rows: Floats) -> None:
    for row in range(len(rows)):
        q = scalar.quat_at(rows, row, 0)
        if math.isfinite(q[0] + q[1] + q[2] + q[3]):
            scalar.put(rows, row, nearest(table, scalar.normalize(q)), 0)
