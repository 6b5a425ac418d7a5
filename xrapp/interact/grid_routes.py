"""Routes among very many obstacles, such as a model's outline, whose corners are too many to search."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.motion.floor import Complexes
from xrapp.spatial.types import Floats

_CELL = 0.06
"""Metres: fine enough for a doorway of 0.7 m."""
_MOST_CELLS = 1e6
_DETOURS = (2.0, 8.0, 32.0)
"""Metres round the start and the end within which a way is sought, one after the other."""


def cheapest_cells(
    start: complex, end: complex, obstacles: Floats, least: float, comfort: float
) -> Complexes:
    """Return the centres of the cells on a way that keeps `least` from every surface, if there is one.

    Coming nearer than `comfort` costs more. A start or an end that is too near a surface may be left.
    """
    from scipy.ndimage import label
    from skimage.graph import MCP_Geometric

    ends = np.array([(start.real, start.imag), (end.real, end.imag)])
    everything, margin = np.r_[ends, obstacles[:, :4].reshape(-1, 2)], obstacles[:, 4].max() + 2 * comfort
    for detour in _DETOURS:
        corner = np.maximum(ends.min(axis=0) - detour, everything.min(axis=0) - margin)
        size = np.minimum(ends.max(axis=0) + detour, everything.max(axis=0) + margin) - corner
        cell = max(_CELL, math.sqrt(size.prod() / _MOST_CELLS))
        x, z = (corner[axis] + cell * np.arange(size[axis] / cell) for axis in range(2))
        places = x[:, None] + 1j * z
        gaps = _gaps(places, obstacles, cell, comfort)
        is_free = gaps >= least
        first, last = (tuple(each) for each in np.round((ends - corner) / cell).astype(int))
        for index in (first, last):
            is_free |= (np.abs(places - places[index]) < 2 * least) & (gaps >= max(gaps[index], cell / 2))
        regions = label(is_free, np.ones((3, 3)))[0]  # Far quicker than a search that fails.
        if regions[first] == regions[last] != 0:
            search = MCP_Geometric(np.where(is_free, 1 + 8 * (comfort - gaps), -1))
            search.find_costs([first], [last])
            return places[tuple(np.transpose(search.traceback(last)))]
    return np.zeros(0, complex)


@kernel
def _gaps(places: Complexes, obstacles: Floats, cell: float, most: float) -> Floats:
    """Return the distance from each place of a grid to the nearest surface, up to `most`."""
    gaps, corner, size = np.full(places.shape, most), places[0, 0], places.shape
    for x0, z0, x1, z1, radius in obstacles:
        a, along, reach = complex(x0, z0), complex(x1 - x0, z1 - z0), radius + most
        rows = (min(x0, x1) - reach - corner.real) / cell, (max(x0, x1) + reach - corner.real) / cell
        columns = (min(z0, z1) - reach - corner.imag) / cell, (max(z0, z1) + reach - corner.imag) / cell
        for i in range(max(int(rows[0]), 0), min(int(rows[1]) + 1, size[0])):
            for j in range(max(int(columns[0]), 0), min(int(columns[1]) + 1, size[1])):
                away = places[i, j] - a
                share = (away * along.conjugate()).real / max(along.real**2 + along.imag**2, 1e-18)
                away -= along * min(max(share, 0.0), 1.0)
                gaps[i, j] = min(gaps[i, j], math.sqrt(away.real**2 + away.imag**2) - radius)
    return gaps
