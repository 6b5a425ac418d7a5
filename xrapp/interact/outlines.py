"""The outline, seen from above, of those parts of a mesh that lie between two heights."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.spatial.types import Bools, Floats

_CELL = 0.02
"""Metres. Cells grow for a mesh that would need more than `_MOST_CELLS`, which is beyond 60 by 60 m."""
_MOST_CELLS = 9e6
_CRACK = 7
"""Cells. A narrower gap lets nobody through. Filling it shortens the outline of a plant or a railing."""


def outline(triangles: Floats, low: float, high: float) -> Floats:
    """Return closed loops as segments (M, 4) of x0, z0, x1, z1, for triangles (F, 3, 3) in world space."""
    from scipy import ndimage
    from skimage.measure import approximate_polygon, find_contours

    heights = triangles[..., 1]
    triangles = triangles[(heights.max(axis=1) >= low) & (heights.min(axis=1) <= high)].astype(float)
    if not len(triangles):
        return np.zeros((0, 4))
    least, most = triangles[..., ::2].min(axis=(0, 1)), triangles[..., ::2].max(axis=(0, 1))
    cell = max(_CELL, math.sqrt(np.prod(most - least) / _MOST_CELLS), np.max(most - least) / 1e5)
    corner = least - _CRACK * cell
    triangles[..., ::2] = (triangles[..., ::2] - corner) / cell
    covered = np.zeros(((most - corner) / cell).astype(int) + _CRACK + 1, bool)
    _cover(triangles, low, high, covered)
    covered = ndimage.minimum_filter(ndimage.maximum_filter(covered, _CRACK), _CRACK)
    # Below a cell, the tolerance keeps apart the two sides of a wall that has no thickness.
    loops = (approximate_polygon(loop, 0.9) for loop in find_contours(covered, 0.5, fully_connected="high"))
    segments = [np.c_[loop[:-1], loop[1:]] for loop in loops]
    return np.concatenate([np.zeros((0, 4)), *segments]) * cell + np.tile(corner, 2)


def encloses(segments: Floats, point: complex) -> bool:
    """Whether `point` lies in what the closed loops of `segments` (M, 4 or more) outline."""
    x0, z0, x1, z1 = segments[(segments[:, 1] > point.imag) != (segments[:, 3] > point.imag), :4].T
    return bool(np.count_nonzero(x0 + (x1 - x0) * (point.imag - z0) / (z1 - z0) > point.real) % 2)


@kernel
def _cover(triangles: Floats, low: float, high: float, covered: Bools) -> None:
    """Mark each cell that the part of a triangle between the heights touches. Its x and z are in cells."""
    first, second = np.empty((8, 3)), np.empty((8, 3))
    for triangle in triangles:
        count = _clip(second, _clip(triangle, 3, 1, low, 1.0, second), 1, high, -1.0, first)
        if count == 0:
            continue
        strip = np.empty((8, 3))
        for row in range(round(first[:count, 0].min()), round(first[:count, 0].max()) + 1):
            kept = _clip(second, _clip(first, count, 0, row - 0.5, 1.0, second), 0, row + 0.5, -1.0, strip)
            if kept:
                covered[row, round(strip[:kept, 2].min()) : round(strip[:kept, 2].max()) + 1] = True


@kernel
def _clip(polygon: Floats, count: int, axis: int, limit: float, side: float, kept: Floats) -> int:
    """Write the part of a convex polygon on one `side` of `limit` into `kept`. Return how many corners."""
    written = 0
    for i in range(count):
        j = (i + 1) % count
        here, there = side * (polygon[i, axis] - limit), side * (polygon[j, axis] - limit)
        for share in (0.0 if here >= 0 else -1.0, here / (here - there) if here * there < 0 else -1.0):
            if share >= 0 and written < len(kept):
                for k in range(3):
                    kept[written, k] = polygon[i, k] + share * (polygon[j, k] - polygon[i, k])
                written += 1
    return written
