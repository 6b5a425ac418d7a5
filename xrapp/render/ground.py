"""What the fixed shapes do to the built-in floor: models replace it, and boxes hide the sky from it."""

import numpy as np

from xrapp.spatial.types import Floats
from xrapp.world.shapes import Shape

_HIGHEST_FLOOR, _SMALLEST_FLOOR = 0.05, 0.2
"""A model has a floor of its own if this many square metres of it are level and no higher than this."""
_LARGEST_UNDERSIDE = 4.0
"""Square metres that face down. More is no piece of furniture, but a floor that was wound the other way."""
_CELL, _MOST_CELLS = 0.05, 512
_SOFTNESS = 0.28
"""Metres over which the shade beside a box fades."""


def own_floor(triangles: Floats) -> Floats:
    """Return the corners (N, 2) in x and z of what is floor among a model's triangles (F, 3, 3)."""
    low = triangles[triangles[:, :, 1].min(axis=1) < _HIGHEST_FLOOR]
    areas = np.cross(low[:, 1] - low[:, 0], low[:, 2] - low[:, 0]) / 2
    is_level = np.abs(areas[:, 1]) > 0.5 * np.linalg.norm(areas, axis=1)
    upwards = areas[is_level, 1]
    if upwards.clip(min=0).sum() < _SMALLEST_FLOOR and -upwards.sum() <= _LARGEST_UNDERSIDE:
        return np.zeros((0, 2))
    return low[:, :, ::2].reshape(-1, 2)


def occlusion_map(boxes: list[Shape]) -> tuple[Floats, Floats]:
    """Return how much of the sky upright boxes hide (Z, X, 2), on the floor and at the height of a head.

    With it comes what takes x and z to its texture coordinates (4,): two factors and two terms.
    """
    boxes = [box for box in boxes if abs(box.pose.rotate((0.0, 1.0, 0.0))[1]) > 0.99]
    if not boxes:
        return np.zeros((1, 1, 2)), np.zeros(4)
    centres = np.array([box.pose.position[::2] for box in boxes])
    radii = np.array([[np.hypot(box.size[0], box.size[2]) / 2 + 4 * _SOFTNESS] for box in boxes])
    low, high = (centres - radii).min(axis=0), (centres + radii).max(axis=0)
    cell = max(_CELL, float((high - low).max()) / _MOST_CELLS)
    xs, zs = (start + cell * (np.arange((end - start) // cell + 1) + 0.5) for start, end in zip(low, high))
    cover = np.zeros((len(zs), len(xs), 2))
    for box, first, last in zip(boxes, (centres - radii - low) // cell, (centres + radii - low) // cell + 1):
        (x, y, z), (width, height, depth) = box.pose.position, box.size
        columns, rows = (slice(int(start), int(end)) for start, end in zip(first, last))
        east, south = xs[columns] - x, zs[rows, None] - z
        a, _, b = box.pose.rotate((1.0, 0.0, 0.0))
        # A wall hides the sky as a thick one would, so it counts as wider than it is.
        grown = min(height, max(width, depth), 1.0) * 0.2
        outside = np.maximum(
            np.abs(a * east + b * south) - width / 2, np.abs(a * south - b * east) - depth / 2
        )
        inside = np.clip((grown - outside) / cell + 0.5, 0, 1)
        bottom, top = y - height / 2, y + height / 2
        shares = np.clip([min(top / 0.5, 1 - bottom / 2.2), min(top - 1.2, 1.7 - bottom)], 0, 1)
        cover[rows, columns] = np.maximum(cover[rows, columns], inside[..., None] * shares)
    blur_z, blur_x = (np.exp(-(((each - each[:, None]) / _SOFTNESS) ** 2) / 2) for each in (zs, xs))
    blur_z, blur_x = (each / each.sum(axis=1, keepdims=True) for each in (blur_z, blur_x))
    extents = cell * np.array([len(xs), len(zs)])
    blurred = (blur_z @ cover.transpose(2, 0, 1) @ blur_x.T).transpose(1, 2, 0)
    return blurred, np.concatenate([1 / extents, -low / extents])
