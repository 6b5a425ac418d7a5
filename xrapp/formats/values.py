"""Checks of the values that come from a typed file, from the user's Python or from a peer."""

import math
import reprlib
from typing import Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.spatial.pose import Pose

MAX_METRES = 1000.0


def numbers(name: str, value: Any, count: int, low: float = -MAX_METRES, high: float = MAX_METRES) -> Any:
    """Return a tuple of `count` floats from `low` to `high`."""
    if (found := _floats(value, count, low, high)) is None:
        is_split = isinstance(value, list) and len(value) > count and all(type(x) is int for x in value)
        hint = " Write decimals with a point, as in 1.5." if is_split else ""
        raise XrappError(
            f"{name} must be {count} numbers {_span(low, high)}, not {reprlib.repr(value)}.{hint}"
        )
    return found


def number(name: str, value: Any, low: float = -MAX_METRES, high: float = MAX_METRES) -> float:
    if (found := _floats([value], 1, low, high)) is None:
        raise XrappError(f"{name} must be a number {_span(low, high)}, not {reprlib.repr(value)}.")
    return found[0]


def extents(name: str, value: Any, count: int, low: float, high: float) -> Any:
    """Return `count` floats, which one number may stand for."""
    if np.isscalar(value):
        return (number(name, value, low, high),) * count
    return numbers(name, value, count, low, high)


def identifier(name: str, value: Any) -> str:
    """Return an id or a label."""
    if not isinstance(value, str) or not 0 < len(value) <= 64 or not value.isprintable():
        raise XrappError(f"{name} must be text of 1 to 64 visible characters, not {value!r:.80}.")
    return value


def pose_of(position: Any, rotation: Any) -> Pose:
    turn = numbers("rotation", rotation, 4, -2, 2)
    if not math.isclose(math.hypot(*turn), 1.0, abs_tol=0.05):
        raise XrappError(f"rotation must be a quaternion x, y, z, w of length 1, not {rotation!r:.80}.")
    return Pose.of(numbers("position", position, 3), turn)


def _floats(value: Any, count: int, low: float, high: float) -> tuple[float, ...] | None:
    if isinstance(value, list | tuple) and any(isinstance(each, bool) for each in value):
        return None
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    if array.shape != (count,) or array.dtype.kind not in "iuf":
        return None
    found = tuple(array.astype(float).tolist())
    return found if all(low <= each <= high for each in found) else None


def _span(low: float, high: float) -> str:
    return f"from {low:g} to {high:g}" if math.isfinite(high) else f"from {low:g} up"
