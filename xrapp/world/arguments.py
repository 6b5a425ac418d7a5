"""Checks of a command's arguments, which may come from the user's Python or from a peer."""

import math
from typing import Any

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.scene_values import MAX_METRES
from xrapp.world.shapes import Shape, ShapeKind

_KINDS: dict[str, ShapeKind] = {"box": "box", "sphere": "sphere", "cylinder": "cylinder"}


def numbers(name: str, value: Any, count: int, low: float = -MAX_METRES, high: float = MAX_METRES) -> Any:
    """Return a tuple of `count` floats from `low` to `high`."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0)
    if array.shape != (count,) or array.dtype.kind not in "iuf" or not all((low <= array) & (array <= high)):
        what = "a number" if count == 1 else f"{count} numbers"
        shown = value[0] if count == 1 else value
        span = f"from {low:g} to {high:g}" if math.isfinite(high) else f"from {low:g} up"
        raise XrappError(f"{name} must be {what} {span}, not {shown!r:.80}.")
    return tuple(array.astype(float).tolist())


def number(name: str, value: Any, low: float = -MAX_METRES, high: float = MAX_METRES) -> float:
    return numbers(name, [value], 1, low, high)[0]


def words(name: str, value: Any) -> str:
    """Return an id or a label."""
    if not isinstance(value, str) or not 0 < len(value) <= 64 or not value.isprintable():
        raise XrappError(f"{name} must be text of 1 to 64 visible characters, not {value!r:.80}.")
    return value


def pose_of(position: Any, rotation: Any) -> Pose:
    turn = numbers("rotation", rotation, 4, -2, 2)
    if not math.isclose(math.hypot(*turn), 1.0, abs_tol=0.05):
        raise XrappError(f"rotation must be a quaternion x, y, z, w of length 1, not {rotation!r:.80}.")
    return Pose.of(numbers("position", position, 3), turn)


def colour_of(colour: Any) -> Vec3:
    return numbers("colour", colour, 3, 0, 1)


def shape_of(shape: Any, position: Any, rotation: Any, size: Any, colour: Any) -> Shape:
    """`size` is one number or three."""
    if not isinstance(shape, str) or shape not in _KINDS:
        raise XrappError(f"There is no shape {shape!r:.80}. {suggest(str(shape), _KINDS)}")
    extents = (
        (number("size", size, 0.001, 10),) * 3 if np.isscalar(size) else numbers("size", size, 3, 0.001, 10)
    )
    return Shape(_KINDS[shape], pose_of(position, rotation), extents, colour_of(colour))
