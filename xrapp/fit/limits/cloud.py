"""A cloud of rotations: its mean, coherent signs, thinning and outliers."""

import math

import numpy as np

from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats, Ints

_LINK = math.radians(20)
"""Samples closer than this hang together, or more in a sparse cloud."""
_ISLAND = 0.005
"""A group apart from the rest is an outlier if it holds less than this share of the samples."""
_MOST_OUTLIERS = 0.05


def mean_rotation(rotations: Floats) -> Floats:
    """Return the mean (4,) of rotations (N, 4), whatever their signs."""
    mean = np.linalg.eigh(rotations.T @ rotations)[1][:, -1]
    return mean * math.copysign(1, mean[np.argmax(np.abs(mean))])


def centred(rotations: Floats, mean: Floats) -> Floats:
    """Return the turns from `mean` to `rotations`, with w >= 0.

    Their vector parts lie in the unit ball, clear of its surface, where opposite points are one rotation.
    """
    turns = quat.mul(rotations, quat.inverse(mean))
    return np.where(turns[..., 3:] < 0, -turns, turns)


def thinned(rotations: Floats, spacing: float) -> tuple[Ints, Ints]:
    """Return one sample's index for each occupied cell `spacing` radians wide, and each sample's cell."""
    cells = np.floor(quat.to_rotvec(centred(rotations, mean_rotation(rotations))) / spacing).astype(np.int64)
    _, kept, cell_of = np.unique(cells @ (1, 1 << 20, 1 << 40), return_index=True, return_inverse=True)
    return kept, cell_of


def find_outliers(rotations: Floats) -> Bools:
    """Mark small groups that lie apart from all others, as swapped markers make. Fast motion is kept."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    kept, cell_of = thinned(rotations, _LINK / 4)
    if len(kept) < 2:
        return np.zeros(len(rotations), bool)
    points = rotations[kept]
    tree = KDTree(np.vstack([points, -points]))
    chord = max(2 * math.sin(_LINK / 4), 3 * float(np.median(tree.query(points, 2)[0][cell_of, 1])))
    pairs = tree.query_pairs(chord, output_type="ndarray") % len(points)
    links = coo_array((np.ones(len(pairs), bool), pairs.T), (len(points), len(points)))
    group = connected_components(links, directed=False)[1][cell_of]
    apart = np.bincount(group)[group] < max(_ISLAND * len(rotations), 2)
    return apart if apart.mean() <= _MOST_OUTLIERS else np.zeros(len(rotations), bool)
