"""The ball of rotations, in which a limit can be seen: each point is a quaternion's vector part."""

from typing import NamedTuple

import numpy as np

from xrapp.fit.limits.cloud import centred, mean_rotation
from xrapp.rig.limits.limit import Limit, even_rotations
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_CELLS = 36
"""Along the longest side of what the limit allows."""


class Skin(NamedTuple):
    """A limit's boundary in the ball."""

    vertices: Floats
    """(V, 3)."""
    normals: Floats
    """(V, 3), outwards."""
    triangles: Ints
    """(F, 3)."""
    contours: Ints
    """(E, 2): the edges that lie in the planes of the grid."""


class RotationBall:
    """The centre is the samples' mean, or without samples the limit's. The rim is half a turn from it."""

    def __init__(self, limit: Limit, samples: Floats) -> None:
        self.limit = limit
        self._allowed = limit.project(even_rotations(600))
        self.centre = mean_rotation(samples if len(samples) else self._allowed)

    def points(self, rotations: Floats) -> Floats:
        """Return the places (..., 3) of rotations (..., 4)."""
        return centred(rotations, self.centre)[..., :3]

    def rotations(self, points: Floats) -> Floats:
        """Invert `points`."""
        w = np.sqrt(np.maximum(1 - np.square(points).sum(axis=-1, keepdims=True), 0))
        return quat.mul(np.concatenate([points, w], axis=-1), self.centre)

    def skin(self) -> Skin:
        """Return the boundary, by marching cubes. Where the limit reaches the ball's rim, that closes it."""
        from skimage.measure import marching_cubes

        reached = self.points(self._allowed)
        edge = max(float(np.ptp(reached, axis=0).max()), 0.01) / _CELLS
        low, high = reached.min(axis=0) - 5 * edge, reached.max(axis=0) + 5 * edge
        grid = np.stack(np.meshgrid(*map(np.arange, low, high, [edge] * 3), indexing="ij"), axis=-1)
        field = np.maximum(self.limit.distance(self.rotations(grid)), np.linalg.norm(grid, axis=-1) - 1)
        if field.min() >= 0:
            return Skin(np.empty((0, 3)), np.empty((0, 3)), np.empty((0, 3), int), np.empty((0, 2), int))
        cells, triangles, normals, _ = marching_cubes(-field, 0.0)
        edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)
        first, second = cells[edges[:, 0]], cells[edges[:, 1]]
        in_plane = ((first == second) & (first % 2 == 0)).any(axis=1)
        return Skin(low + edge * cells, normals, triangles, edges[in_plane])
