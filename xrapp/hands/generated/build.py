"""Turns the sculpted field into the left hand's skinned mesh."""

import numpy as np

from xrapp.hands.generated import anatomy, tone
from xrapp.hands.generated.surface import Surface
from xrapp.hands.generated.weights import skin_weights
from xrapp.rig.avatars.sculpting import ramp
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_VOXEL = 2.0
"""Millimetres: finer than the gap between two fingers."""


def build_left_hand() -> SkinnedMesh:
    """Return one closed surface in metres, in the pose `anatomy.BIND_POSES`."""
    points, triangles = _march()
    surface = Surface(points, triangles)
    surface.coarsen(_spacing(points))
    for _ in range(3):
        surface.flip_thin()
        points, triangles = surface.arrays()
        surface = Surface(_relax(points, triangles), triangles)
    points, triangles = _cut_outlines(surface)
    # Normals see no finer than the triangles do, or a fold between two points would show as a blotch.
    normals = quat.normalize(anatomy.slope(points, 1.5)[1])
    joints, weights = skin_weights(points)
    return SkinnedMesh(
        points / 1000, normals, triangles, joints, weights, colours=tone.colours(points, normals)
    )


def _march() -> tuple[Floats, Ints]:
    from scipy.ndimage import zoom
    from skimage.measure import marching_cubes

    low, high = anatomy.JOINTS.min(axis=0) - 23.3, anatomy.JOINTS.max(axis=0) + (20, 30, 40)
    cells = np.ceil((high - low) / (3 * _VOXEL)).astype(int)
    grid = (low + _VOXEL * np.moveaxis(np.indices(3 * cells + 1), 0, -1)).astype(np.float32)
    # A coarse pass finds the thin shell in which the exact field matters.
    coarse = anatomy.distance(grid[::3, ::3, ::3].reshape(-1, 3)).reshape(cells + 1)
    field = zoom(coarse, (3 * cells + 1) / (cells + 1), order=1)
    shell = np.abs(field) < 3 * _VOXEL
    field[shell] = anatomy.distance(grid[shell])
    points, triangles, _, _ = marching_cubes(field, 0.0)
    return low + _VOXEL * points.astype(float), triangles


def _spacing(points: Floats) -> Floats:
    """Return the shortest edge wanted at each point: short where the skin curves or bends."""
    spacing = 3.7 - 1.1 * ramp(anatomy.digit_distances(points).min(axis=0), 12, 2)
    for joint in anatomy.RADII:
        away = np.linalg.norm(points - anatomy.JOINTS[joint], axis=1) - anatomy.RADII[joint]
        spacing = np.minimum(spacing, 2.15 + 0.3 * np.maximum(away - 1, 0))
    return spacing


def _relax(points: Floats, triangles: Ints) -> Floats:
    """Slide each point towards the middle of its neighbours, and put it back on the skin."""
    corners, others = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    for _ in range(2):
        total = np.zeros_like(points)
        np.add.at(total, corners, points[others])
        points = _project((points + total / np.bincount(corners)[:, None]) / 2)
    return _project(points)


def _project(points: Floats) -> Floats:
    height, gradient = anatomy.slope(points)
    return points - gradient * (height / np.maximum(np.sum(gradient**2, axis=1), 0.25))[:, None]


def _cut_outlines(surface: Surface) -> tuple[Floats, Ints]:
    """Add edges round the nails and along the creases, so that vertex colours can draw them."""
    fields = np.array(tone.outlines(np.array(surface.points)))
    for index in range(len(fields)):
        surface.cut(fields[index])
        if added := surface.points[fields.shape[1] :]:
            fields = np.hstack([fields, tone.outlines(np.array(added))])
    return surface.arrays()
