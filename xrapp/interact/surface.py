"""The surface of a box, ball, cylinder or mesh, as the signed distance from it in the object's own space."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xrapp.kernels import kernel
from xrapp.spatial.scalar import add, clamp, cross, dot, length, scale, sub, unit, vec_at
from xrapp.spatial.types import Floats, Ints, Vec3

_BOX, _SPHERE, _CYLINDER, CLOSED_MESH, _OPEN_MESH = range(5)
_FORMS = {"box": _BOX, "sphere": _SPHERE, "cylinder": _CYLINDER}
_LEAF = 4
"""Triangles in each of the tree's smallest boxes."""
_FAR = 0.05
"""Metres, beyond which the box round a mesh stands for it."""
SHEET = 0.0002
"""Metres to each side of a mesh that encloses nothing."""


class Surface(NamedTuple):
    """Kernels take it as one argument."""

    form: int
    half: Vec3
    """Metres from the object's origin to the sides of a box round it."""
    boxes: Floats
    """(2 L, 6): a mesh's tree as least and greatest corners. Row i holds rows 2 i and 2 i + 1, from row 1."""
    triangles: Floats
    """(4 L, 9), in the order of the tree's last L rows."""


@lru_cache(maxsize=4096)
def plain_surface(kind: str, size: Vec3) -> Surface:
    """Return that of a `box`, `sphere` or `cylinder` with these whole extents."""
    return Surface(_FORMS[kind], (size[0] / 2, size[1] / 2, size[2] / 2), np.empty((0, 6)), np.empty((0, 9)))


def mesh_surface(points: Floats, triangles: Ints) -> Surface:
    """Return that of a mesh whose `triangles` (F, 3) share their `points` (V, 3) wherever they meet."""
    corners = points[triangles].astype(float)
    edges = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=-1).reshape(-1, 2).astype(np.int64)
    is_closed = np.array_equal(np.sort(edges @ (len(points), 1)), np.sort(edges @ (1, len(points))))
    if np.linalg.det(corners).sum() < 0:  # It is inside out.
        corners = corners[:, ::-1]
    levels = max(math.ceil(math.log2(len(corners) / _LEAF)), 0)
    corners = corners[np.arange(_LEAF << levels) % len(corners)]
    centres, order = corners.mean(axis=1), np.arange(len(corners))
    for level in range(levels):
        groups = centres[order].reshape(1 << level, -1, 3)
        along = groups[np.arange(len(groups)), :, np.ptp(groups, axis=1).argmax(axis=1)]
        order = np.take_along_axis(order.reshape(along.shape), along.argsort(kind="stable"), axis=1).ravel()
    corners = corners[order]
    layers = [corners.reshape(1 << level, -1, 3) for level in (0, *range(levels + 1))]
    boxes = np.vstack([np.hstack([each.min(axis=1), each.max(axis=1)]) for each in layers])
    x, y, z = np.abs(points).max(axis=0).tolist()
    form = CLOSED_MESH if is_closed else _OPEN_MESH
    return Surface(form, (x, y, z), boxes, np.ascontiguousarray(corners.reshape(-1, 9)))


@kernel
def distance(surface: Surface, point: Vec3) -> float:
    """Return the metres from `point` to the surface, which are negative inside it."""
    form = surface.form
    boxed = from_plain(form, surface.half, point)
    if form < CLOSED_MESH or boxed > _FAR:
        return boxed
    signed = _from_mesh(surface.boxes, surface.triangles, point)
    return abs(signed) - SHEET if form == _OPEN_MESH else max(signed, boxed)


@kernel
def from_plain(form: int, half: Vec3, point: Vec3) -> float:
    """Like `distance`, but a mesh counts as its box. With no arrays to pass, it is several times as fast."""
    if form == _SPHERE:
        return _from_ellipsoid(point, half)
    x, y, z = abs(point[0]) - half[0], abs(point[1]) - half[1], abs(point[2]) - half[2]
    if form == _CYLINDER:
        x, z = _from_ellipsoid((point[0], 0.0, point[2]), (half[0], half[0], half[2])), -math.inf
    return length((max(x, 0.0), max(y, 0.0), max(z, 0.0))) + min(max(x, y, z), 0.0)


@kernel
def normal(surface: Surface, point: Vec3) -> Vec3:
    """Return the unit direction out of the surface where it is nearest to `point`."""
    here, step = distance(surface, point), 1e-5
    x = distance(surface, add(point, (step, 0.0, 0.0)))
    y = distance(surface, add(point, (0.0, step, 0.0)))
    z = distance(surface, add(point, (0.0, 0.0, step)))
    return unit(((x - here) / step, (y - here) / step, (z - here) / step))


@kernel
def _from_ellipsoid(point: Vec3, half: Vec3) -> float:
    """Exact for a ball, and to first order near any other ellipsoid."""
    x, y, z = point[0] / half[0], point[1] / half[1], point[2] / half[2]
    size, slope = length((x, y, z)), length((x / half[0], y / half[1], z / half[2]))
    return size * (size - 1.0) / slope if slope > 0.0 else -min(half[0], half[1], half[2])


@kernel
def _from_mesh(boxes: Floats, triangles: Floats, point: Vec3) -> float:
    """Walk the tree, nearer child first. The bits of `waiting` are the levels with a sibling still to see."""
    best, facing, leaves = math.inf, 0.0, len(boxes) // 2
    node, waiting = 1, 0
    while True:
        if _from_box(boxes, node, point) <= best + 1e-9:
            if node < leaves:
                node = 2 * node + (_from_box(boxes, 2 * node + 1, point) < _from_box(boxes, 2 * node, point))
                waiting = 2 * waiting + 1
                continue
            for row in range((node - leaves) * _LEAF, (node - leaves + 1) * _LEAF):
                apart, height = _from_triangle(triangles, row, point)
                # Of triangles that share the nearest edge, the one that faces the point most knows the side.
                if apart < best - 1e-9 or (apart <= best + 1e-9 and abs(height) > abs(facing)):
                    best, facing = apart, height
        while waiting and not waiting & 1:
            node, waiting = node // 2, waiting // 2
        if not waiting:
            return math.copysign(best, facing)
        node, waiting = node ^ 1, waiting - 1


@kernel
def _from_box(boxes: Floats, row: int, point: Vec3) -> float:
    below, above = sub(vec_at(boxes, row, 0), point), sub(point, vec_at(boxes, row, 3))
    return length((max(below[0], above[0], 0.0), max(below[1], above[1], 0.0), max(below[2], above[2], 0.0)))


@kernel
def _from_triangle(triangles: Floats, row: int, point: Vec3) -> tuple[float, float]:
    """Return the distance from a triangle, and the signed height over its plane."""
    a, b, c = vec_at(triangles, row, 0), vec_at(triangles, row, 3), vec_at(triangles, row, 6)
    up = cross(sub(b, a), sub(c, a))
    height, nearest = dot(sub(point, a), up) / length(up), math.inf
    for start, end in ((a, b), (b, c), (c, a)):
        edge, offset = sub(end, start), sub(point, start)
        if dot(cross(edge, offset), up) < 0.0:
            along = clamp(dot(offset, edge) / dot(edge, edge), 0.0, 1.0)
            nearest = min(nearest, length(sub(offset, scale(edge, along))))
    return (nearest if nearest < math.inf else abs(height)), height
