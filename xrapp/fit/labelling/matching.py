"""Pairs a model's markers with a cloud of points.

A pair's cost is its negative log likelihood against leaving both apart, so only a negative one is worth it.
"""

import math

import numpy as np

from xrapp.kernels import fast_kernel, kernel
from xrapp.spatial.types import Floats, Ints

SPREAD = 0.012
"""Metres: how far skin carries a marker from its place on a calibrated model, along one axis."""
REWARD = 9.0
"""What a pair is worth at no distance and that spread. It sets the gate, at seven spreads."""
_FAR = 1e3
"""Metres. No stage is this large, so a point beyond is a fault."""


@kernel
def surprise(squared: float, spread: float) -> float:
    """Return the cost of a point at a squared distance, by Student's t with four degrees of freedom."""
    return 3.5 * math.log1p(squared / (4 * spread * spread)) + 3 * math.log(spread / SPREAD) - REWARD


@kernel
def pair_costs(expected: Floats, spreads: Floats, points: Floats) -> Floats:
    """Return the costs (K, N) between markers `expected` (K, 3) within `spreads` (K,) and `points` (N, 3)."""
    costs = np.zeros((len(expected), len(points)))
    for k in range(len(expected)):
        for n in range(len(points)):
            x, y, z = (
                expected[k, 0] - points[n, 0],
                expected[k, 1] - points[n, 1],
                expected[k, 2] - points[n, 2],
            )
            if x * x + y * y + z * z < 0.09:
                costs[k, n] = min(surprise(x * x + y * y + z * z, spreads[k]), 0.0)
    return costs


@fast_kernel
def nearness(expected: Floats, spreads: Floats, points: Floats) -> Floats:
    """Return a quick score (H,) for guesses `expected` (H, K, 3): 1 for each marker that lies on a point."""
    scores = np.zeros(len(expected))
    for h in range(len(expected)):
        for k in range(len(spreads)):
            least = 1e9
            for n in range(len(points)):
                x, y = expected[h, k, 0] - points[n, 0], expected[h, k, 1] - points[n, 1]
                z = expected[h, k, 2] - points[n, 2]
                least = min(least, x * x + y * y + z * z)
            scores[h] += 1 / (1 + least / (spreads[k] * spreads[k]))
    return scores


def assign(costs: Floats) -> tuple[Ints, Floats]:
    """Return each marker's point or -1, and its cost, in the pairing of least total cost."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(costs)
    chosen, paid = np.full(len(costs), -1), np.zeros(len(costs))
    chosen[rows], paid[rows] = columns, costs[rows, columns]
    chosen[paid >= 0] = -1
    return chosen, paid


def gather(points: Floats, chosen: Ints) -> Floats:
    """Return the chosen ones of `points` (N, 3), and NaN for -1."""
    return np.concatenate([points, _NOWHERE])[chosen]


_NOWHERE = np.full((1, 3), np.nan)


def gather_cloud(
    labelled: Floats, unlabelled: Floats, columns: Ints, all_labels: bool
) -> tuple[Floats, Ints]:
    """Return the visible points (N, 3), and for each marker the one that the stage gave its label, or -1.

    `columns` (K,) has each marker's row of `labelled`, or -1. With `all_labels`, the other rows join the
    unlabelled points, since a file may call those anything.
    """
    named = np.flatnonzero(columns >= 0)
    rest = (np.delete(labelled, columns[named], axis=0),) if all_labels else ()
    points = np.concatenate([labelled[columns[named]], unlabelled, *rest])
    seen = np.abs(points).max(axis=1) < _FAR
    given = np.full(len(columns), -1)
    given[named[seen[: len(named)]]] = np.arange(np.count_nonzero(seen[: len(named)]))
    return points[seen], given
