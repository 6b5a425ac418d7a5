"""Wrapping an implicit surface round a cloud of rotations, after Herda, Fua and others.

The cloud is voxelised into a solid. The spheres on the solid's medial axis are the candidates, a few that
cover it are chosen, and their centres and radii are then optimised together.
"""

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from xrapp.fit.limits.cloud import centred, mean_rotation, thinned
from xrapp.rig.limits.kinds import MIN_BLEND, Surface, covering_spheres
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats, Ints

_VOXELS = 48**3
_CANDIDATES = 600
_PROBES = 4000
_HELD = 0.995
"""The share of the samples that ends up inside."""
_GAP, _BLEND, _SPACING = 0.45, 0.06, 0.04
"""Shares of the cloud's spread: the widest hollow that is filled, the fillets, and the samples' thinning."""


class _Solid(NamedTuple):
    """Voxels in the stereographic ball, xyz / (1 + w), where spheres of rotations stay spheres."""

    rotations: Floats
    """(X, Y, Z, 4)."""
    depth: Floats
    """(X, Y, Z): radians from the solid's boundary, negative outside."""
    widths: Floats
    """(X, Y, Z): each voxel's edge in radians. Its cube is the voxel's Haar measure."""


def learn_surface(rotations: Floats, spheres: int = 56) -> Surface:
    """Return a surface of at most `spheres` spheres round rotations (N, 4) that are free of outliers."""
    mean = mean_rotation(rotations)
    cloud = centred(rotations, mean)
    spread = max(math.sqrt(np.mean(np.square(quat.to_rotvec(cloud)).sum(axis=1))), 0.05)
    solid = _voxelise(cloud, _GAP * spread)
    few = cloud[_some(np.isin(np.arange(len(cloud)), thinned(cloud, _SPACING * spread)[0]), 3 * _PROBES)]
    surface = _choose(solid, math.ceil(0.75 * spheres), max(_BLEND * spread, MIN_BLEND))
    # A soft boundary lets the spheres travel, and a sharp one then draws them tight round the samples.
    surface = _optimise(surface, solid, few, softness=0.4, sample_weight=1.0)
    surface = _optimise(_patch(surface, few, spheres), solid, few, softness=0.1, sample_weight=6.0)
    surface = replace(surface, centres=quat.mul(surface.centres, mean))
    return surface.grown(float(np.quantile(surface.distance(rotations), _HELD, method="higher")) + 1e-5)


def _voxelise(cloud: Floats, gap: float) -> _Solid:
    """Close the cloud with a ball of radius `gap`: grow it, fill what it encloses, and shrink it again."""
    from scipy import ndimage

    points = cloud[:, :3] / (1 + cloud[:, 3:])
    border = 0.35 * gap * (1 + np.square(points).sum(axis=1).max())
    low, high = points.min(axis=0) - border, points.max(axis=0) + border
    edge = (np.prod(high - low) / _VOXELS) ** (1 / 3)
    grid = np.stack(np.meshgrid(*map(np.arange, low, high + edge, [edge] * 3), indexing="ij"), axis=-1)
    squared = np.square(grid).sum(axis=-1, keepdims=True)
    widths = 4 * edge / (1 + squared[..., 0])
    empty = np.ones(grid.shape[:3], bool)
    empty[*np.rint((points - low) / edge).astype(int).T] = False
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(empty) * widths <= gap)
    depth = (ndimage.distance_transform_edt(grown) - 0.5) * widths - gap
    depth[~empty] = np.maximum(depth[~empty], 0.0)
    return _Solid(np.concatenate([2 * grid, 1 - squared], axis=-1) / (1 + squared), depth, widths)


def _medial_axis(solid: _Solid) -> Bools:
    """Mark the voxels whose largest sphere does not lie within a neighbour's."""
    depth = solid.depth / solid.widths
    padded, axis = np.pad(depth, 1, mode="edge"), solid.depth >= 0
    for shift in product(range(3), repeat=3):
        if step := math.dist(shift, (1, 1, 1)):
            neighbour = padded[*(slice(start, start + size) for start, size in zip(shift, depth.shape))]
            axis &= neighbour - depth < 0.8 * step
    return axis


def _choose(solid: _Solid, most: int, blend: float) -> Surface:
    """Take the sphere of the medial axis that covers most of what is still bare, until nothing is."""
    candidates, inside = _some(_medial_axis(solid), _CANDIDATES), _some(solid.depth >= 0, _PROBES)
    rotations = solid.rotations.reshape(-1, 4)
    centres, radii = rotations[candidates], solid.depth.flat[candidates]
    reaches = radii + blend + solid.widths.flat[candidates]
    chosen = covering_spheres(centres, reaches, rotations[inside], most)
    return Surface(centres[chosen], radii[chosen], blend)


def _patch(surface: Surface, samples: Floats, most: int) -> Surface:
    """Add small spheres under the samples that stick out furthest, at corners and thin parts."""
    centres, radii, radius = list(surface.centres), list(surface.radii), 3 * surface.blend
    outside = surface.distance(samples)
    while len(radii) < most and outside.max() > 0:
        worst = samples[np.argmax(outside)]
        centres.append(quat.mul(quat.from_rotvec(-radius * quat.normalize(surface.gradient(worst))), worst))
        radii.append(radius)
        outside = np.minimum(outside, quat.angle_between(samples, centres[-1]) - radius - 2 * surface.blend)
    return Surface(np.array(centres), np.array(radii), surface.blend)


def _optimise(
    surface: Surface, solid: _Solid, samples: Floats, softness: float, sample_weight: float
) -> Surface:
    """Make the surface part the solid and the samples from the space round them, by logistic regression."""
    from scipy.optimize import minimize
    from scipy.special import expit

    probes = _some(np.abs(solid.depth) < -0.8 * np.median(solid.depth[0]), 2 * _PROBES)
    volumes = solid.widths.flat[probes] ** 3
    points = np.vstack([solid.rotations.reshape(-1, 4)[probes], samples]).astype(np.float32)
    sides = np.concatenate([np.where(solid.depth.flat[probes] >= 0, 1, -1), np.ones(len(samples))])
    weights = np.concatenate([volumes / volumes.sum(), np.full(len(samples), sample_weight / len(samples))])
    blend, softness = surface.blend, softness * surface.blend

    def cost(values: Floats) -> tuple[float, Floats]:
        raw, size = values.reshape(-1, 5)[:, :4], values.reshape(-1, 5)[:, 4]
        unit = quat.normalize(raw)
        cosines = unit.astype(np.float32) @ points.T
        near = np.minimum(np.abs(cosines), np.float32(1 - 1e-6))
        heights = (size.astype(np.float32)[:, None] - 2 * np.arccos(near)) / np.float32(blend)
        top = heights.max(axis=0)
        fields = np.exp(np.maximum(heights - top, -30))
        total = fields.sum(axis=0)
        wrong = -sides * blend * (top + np.log(total)) / softness
        shares = fields * (weights * sides * expit(wrong) / softness / total).astype(np.float32)
        by_unit = -2 * (shares * np.sign(cosines) / np.sqrt(1 - near * near)) @ points
        by_raw = (by_unit - unit * (by_unit * unit).sum(axis=1, keepdims=True)) / np.linalg.norm(
            raw, axis=1, keepdims=True
        )
        return weights @ np.logaddexp(0, wrong), np.column_stack([by_raw, -shares.sum(axis=1)]).ravel()

    start = np.column_stack([surface.centres, surface.radii]).ravel()
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x.reshape(-1, 5)
    found = found[found[:, 4] >= min(-blend, found[:, 4].max())]  # The others have shrunk to nothing.
    return Surface(quat.normalize(found[:, :4]), found[:, 4], blend)


def _some(mask: Bools, most: int) -> Ints:
    """Return the flat indices of at most `most` of the marked voxels, the same on every run."""
    return np.random.default_rng(0).permutation(np.flatnonzero(mask))[:most]
