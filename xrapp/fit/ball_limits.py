"""Limits on a ball joint's whole rotation, in the form that the solver's kernels enforce."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xrapp.kernels import kernel
from xrapp.spatial.scalar import inverse, length, mul, to_rotvec, unit
from xrapp.spatial.types import Floats, Quat, Vec3

BALL = 0


@dataclass(frozen=True, eq=False)
class BallLimit:
    """The rotations that `segment` may take against `reference`, which is any of its ancestors."""

    segment: str
    reference: str
    numbers: Floats
    """(N,): the kind of limit, then its measures, as `excess` reads them."""

    @staticmethod
    def around(segment: str, reference: str, centre: Quat, radians: float) -> "BallLimit":
        """Allow every rotation within `radians` of `centre`."""
        return BallLimit(segment, reference, np.array([BALL, *centre, radians]))


def pack_limits(limits: Sequence[BallLimit]) -> Floats:
    """Return the limits' numbers as the rows of one array."""
    numbers = np.zeros((len(limits), max((len(limit.numbers) for limit in limits), default=1)))
    for row, limit in zip(numbers, limits):
        row[: len(limit.numbers)] = limit.numbers
    return numbers


@kernel
def excess(numbers: Floats, row: int, q: Quat) -> tuple[float, Vec3]:
    """Return by how many radians `q` lies outside limit `row`, and the gradient. Inside, zero or less.

    The gradient is for a small turn applied after `q`, about the reference segment's axes.
    """
    centre = (numbers[row, 1], numbers[row, 2], numbers[row, 3], numbers[row, 4])
    away = to_rotvec(mul(q, inverse(centre)))
    return length(away) - numbers[row, 5], unit(away)
