"""How far one can see among a scene's shapes, so that a camera stays out of walls and in front of them."""

from collections.abc import Iterable

import numpy as np

from xrapp.render.solids import model_or_nothing
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.world.shapes import Shape

_SMALLEST = 0.35
"""Metres. A shape that is narrower than this in two directions hides little."""


class Obstacles:
    """The larger shapes, as boxes."""

    def __init__(self, shapes: Iterable[Shape]) -> None:
        boxes = [box for box in map(_box, shapes) if sorted(box[7:])[1] >= _SMALLEST]
        rows = np.array(boxes, float).reshape(-1, 10)
        self._centres, self._halves = rows[:, :3], rows[:, 7:] / 2
        self._axes = quat.to_matrix(rows[:, 3:7]) if boxes else np.empty((0, 3, 3))

    def clear_share(self, starts: Floats, ends: Floats, margin: float = 0.0) -> Floats:
        """Return the share (...) of the way from `starts` to `ends` (..., 3) that is free.

        A box that holds the start, such as the model of a whole room, does not count.
        """
        origin = np.einsum("...ni,nij->...nj", starts[..., None, :] - self._centres, self._axes)
        along = np.einsum("...i,nij->...nj", ends - starts, self._axes)
        along = np.where(np.abs(along) < 1e-9, 1e-9, along)
        # The margin shrinks beside a wall, which must still count when the start is that close to it.
        room = (np.abs(origin) - self._halves).max(axis=-1, keepdims=True)
        halves = self._halves + np.clip(room / 2, 0, margin)
        low, high = (-halves - origin) / along, (halves - origin) / along
        enters, leaves = np.minimum(low, high).max(axis=-1), np.maximum(low, high).min(axis=-1)
        return np.where((enters > 0) & (enters < leaves), enters, 1.0).min(axis=-1, initial=1.0)


def _box(shape: Shape) -> tuple[float, ...]:
    """Return centre, rotation and extents."""
    if shape.kind != "model":
        return (*shape.pose.position, *shape.pose.rotation, *shape.size)
    low, high = _bounds(shape.model) * shape.size
    x, y, z = (low + high) / 2
    return (*shape.pose.apply((x, y, z)), *shape.pose.rotation, *np.abs(high - low))


def _bounds(path: str) -> Floats:
    model = model_or_nothing(path)
    return np.zeros((2, 3)) if model is None else model.bounds
