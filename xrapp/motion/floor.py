"""Vectors on the floor as complex numbers, x + z j, for Python floats and arrays alike.

Turning one by a heading is then one product, and `abs` is its length.
"""

import cmath
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats

Complexes: TypeAlias = NDArray[np.complexfloating[Any, Any]]

AHEAD = -1j
"""Where heading 0 faces."""


def turn(heading: float) -> complex:
    """Return the factor that turns a vector about +Y."""
    return cmath.rect(1.0, -heading)


def heading_of(direction: complex) -> float:
    return math.atan2(-direction.real, -direction.imag)


def wrap(radians: float) -> float:
    """Return the same angle in [-pi, pi]."""
    return math.remainder(radians, math.tau)


def soft_limit(vector: complex, limit: float) -> complex:
    """Leave a short vector as it is, and bring a long one smoothly to the length `limit`."""
    size = abs(vector)
    return vector * (limit * math.tanh(size / limit) / size) if size > 1e-12 else vector


def moved(point: complex, by: Pose) -> complex:
    """Take a point from the upright space `by` to its parent's."""
    return point * turn(by.heading) + complex(by.position[0], by.position[2])


def flatten(points: Floats) -> Complexes:
    """Drop points (..., 3) on the floor."""
    return points[..., 0] + 1j * points[..., 2]


def columns(vectors: Complexes) -> Floats:
    """Return (..., K) vectors as (..., 2 K) numbers: x, z, x, z and so on."""
    return np.ascontiguousarray(vectors, complex).view(float)
