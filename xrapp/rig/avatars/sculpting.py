"""Smooth surfaces from fields: functions of points (N, 3) that are about the distance, negative inside."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints, Vec3

Field: TypeAlias = Callable[[Floats], Floats]


def ramp(values: Floats, start: float | Floats, end: float | Floats) -> Floats:
    """Rise smoothly from 0 at `start` to 1 at `end`."""
    t = np.clip((values - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def blend(a: Floats, b: Floats, width: float | Floats) -> Floats:
    """Unite two shapes, and fill their seam over about `width`."""
    overlap = np.maximum(1 - np.abs(a - b) / width, 0)
    return np.minimum(a, b) - overlap**3 * width / 6


def ellipsoid(points: Floats, centre: Vec3, radii: Vec3) -> Floats:
    scaled = (points - centre) / radii
    size = np.linalg.norm(scaled, axis=1)
    return (size - 1) * size / np.maximum(np.linalg.norm(scaled / radii, axis=1), 1e-9)


def capsule(points: Floats, start: Vec3, end: Vec3, radii: tuple[float, float]) -> Floats:
    along, relative = np.subtract(end, start), points - start
    t = np.clip(relative @ along / (along @ along), 0, 1)
    return np.linalg.norm(relative - t[:, None] * along, axis=1) - (radii[0] + t * (radii[1] - radii[0]))


def loft(
    along: Floats,
    u: Floats,
    v: Floats,
    sections: Sequence[Sequence[float]],
    caps: tuple[float, float],
    squareness: float = 2.0,
) -> Floats:
    """A tube through oval `sections`: the place along it, then the radii to +u, -u, +v and -v.

    Its ends are domes as deep as `caps`. A `squareness` above 2 fills out the ovals' corners.
    """
    from scipy.interpolate import CubicSpline

    table = np.array(sections)
    within = np.clip(along, table[0, 0], table[-1, 0])
    radii = CubicSpline(table[:, 0], table[:, 1:], bc_type="clamped")(within)
    across = np.abs(u / np.where(u > 0, radii[:, 0], radii[:, 1])) ** squareness
    across += np.abs(v / np.where(v > 0, radii[:, 2], radii[:, 3])) ** squareness
    beyond = (along - within) / np.where(along < within, *caps)
    return (np.sqrt(across ** (2 / squareness) + beyond**2) - 1) * radii.mean(axis=1)


def gradient(field: Field, points: Floats, step: float = 0.001) -> Floats:
    """Return the slope (N, 3) of `field`."""
    probes = points + step * np.vstack([np.eye(3), -np.eye(3)])[:, None]
    ahead, behind = field(probes.reshape(-1, 3)).reshape(2, 3, -1)
    return (ahead - behind).T / (2 * step)


def surface(field: Field, xs: Floats, ys: Floats, zs: Floats) -> tuple[Floats, Ints]:
    """Return the vertices and triangles of a closed surface, as fine as the grid is at each place."""
    from skimage.measure import marching_cubes

    grid = np.stack(np.meshgrid(xs, ys, zs, indexing="ij"), axis=-1)
    cells, triangles, _, _ = marching_cubes(field(grid.reshape(-1, 3)).reshape(grid.shape[:3]), 0.0)
    vertices = np.stack([np.interp(c, range(len(a)), a) for c, a in zip(cells.T, (xs, ys, zs))], axis=1)
    starts, ends = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    # Marching cubes leaves slivers. Vertices drift towards their neighbours, and back onto the surface.
    for drift in (0.7, 0.7, 0.7, 0.0, 0.0):
        sums = np.stack([np.bincount(starts, column[ends]) for column in vertices.T], axis=1)
        vertices += drift * (sums / np.bincount(starts)[:, None] - vertices)
        slope = gradient(field, vertices)
        vertices -= quat.normalize(slope) * (field(vertices) / np.linalg.norm(slope, axis=1))[:, None]
    return vertices, triangles.astype(int)


def paint(vertices: Floats, triangles: Ints, coats: Sequence[Field]) -> tuple[Floats, Ints, Ints]:
    """Cut a surface along the border of each coat, which covers the places where its field is negative.

    Return vertices, triangles and each vertex's top coat, from 1, or 0 for none. A vertex on a border
    exists once for each side, so that the colours meet in a crisp line.
    """
    top = np.zeros(len(triangles), int)
    for number, field in enumerate(coats, 1):
        inside = (field(vertices) < 0)[triangles]
        crossed = inside.any(axis=1) & ~inside.all(axis=1)
        lone_inside = inside[crossed].sum(axis=1) == 1
        first = np.argmax(inside[crossed] == lone_inside[:, None], axis=1)
        lone, b, c = np.take_along_axis(triangles[crossed], (first[:, None] + np.arange(3)) % 3, axis=1).T
        ends = np.sort(np.stack([np.tile(lone, 2), np.concatenate([b, c])], axis=1), axis=1)
        edges, which = np.unique(ends, axis=0, return_inverse=True)
        on_b, on_c = len(vertices) + which.reshape(2, -1)
        vertices = np.vstack([vertices, _crossings(field, *vertices[edges.T])])
        pieces = [np.stack(each, axis=1) for each in ((lone, on_b, on_c), (on_b, b, c), (on_b, c, on_c))]
        triangles = np.vstack([triangles[~crossed], *pieces])
        covered = np.concatenate([inside[~crossed, 0], lone_inside, ~lone_inside, ~lone_inside])
        top = np.where(covered, number, np.concatenate([top[~crossed], np.tile(top[crossed], 3)]))
    keys, corners = np.unique(top[:, None] * len(vertices) + triangles, return_inverse=True)
    return vertices[keys % len(vertices)], corners.reshape(-1, 3), keys // len(vertices)


def _crossings(field: Field, starts: Floats, ends: Floats) -> Floats:
    """Find by halving where `field` changes its sign on each edge."""
    starts_inside = field(starts) < 0
    for _ in range(10):
        middles = (starts + ends) / 2
        is_before = ((field(middles) < 0) == starts_inside)[:, None]
        starts, ends = np.where(is_before, middles, starts), np.where(is_before, ends, middles)
    return (starts + ends) / 2
