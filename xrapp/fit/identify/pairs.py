"""Proposes sites for markers from the distances between them, which needs no pose.

Made-up people in made-up poses tell how far apart two sites usually are, how much that distance changes, and
which is higher. A beam search then gives each marker the site that best suits its name and its neighbours.
Distances cannot tell a body from its mirror image, so the proposals are only starts for `body.BodyFit`.
"""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np

from xrapp.fit.identify import sites
from xrapp.fit.identify.sites import OFF_BODY
from xrapp.fit.identify.skeleton import skeleton, stretches, usual_angles
from xrapp.fit.solver import Solver
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_PEOPLE = 120
_DISTANCES = np.linspace(np.log(0.03), np.log(3.0), 116)
"""The bins of the logarithm of a distance plus `_CLOSE`."""
_CLOSE = 0.03
_RISES = np.linspace(-2.0, 2.0, 81)
_CHANGES = np.geomspace(0.001, 0.3, 14)
_NEIGHBOURS = 6
_NEAR_WEIGHT, _FAR_WEIGHT = 0.45, 3.0
"""Pairs repeat each other's evidence. A near one has the first weight, and all far ones share the second."""


class _Tables(NamedTuple):
    """The costs of what a pair of markers shows, for each two sites."""

    distances: Floats
    """(B, S + 1, S + 1), by the bins `_DISTANCES`."""
    rises: Floats
    """(B, S + 1, S + 1), by the bins `_RISES`: the first site's height above the second."""
    changes: Floats
    """(S, S) metres: the distance's standard deviation as one person moves."""
    lengths: Floats
    """(S, S) metres: its usual value."""
    deviations: Floats
    """(S, S): the standard deviation of its logarithm."""
    heights: Floats
    """(2, S) metres: the mean and standard deviation of a site's height above the lowest one."""


def _student(errors: Floats, deviations: Floats) -> Floats:
    return 3 * np.log1p(np.square(errors / deviations) / 5) + np.log(deviations)


def _distances(points: Floats) -> Floats:
    squares = (points**2).sum(axis=-1)
    products = points @ points.swapaxes(-1, -2)
    return np.sqrt(np.maximum(squares[..., None] + squares[..., None, :] - 2 * products, 0))


@cache
def _tables() -> _Tables:
    random, model = np.random.default_rng(0), skeleton()
    assert model.parameter_names[3:] == model.angle_names
    mean, deviation = usual_angles()
    angles = np.clip(mean + 0.8 * deviation * random.normal(size=(_PEOPLE, len(mean))), *model.ranges.T)
    frames = Solver(model).motion(np.column_stack([np.zeros((_PEOPLE, 3)), angles])).frames
    turns = quat.to_matrix(frames[..., 3:])

    def placed(scales: Floats, offsets: Floats) -> Floats:
        joints = np.zeros((_PEOPLE, humanoid.JOINT_COUNT, 3))
        for joint, parent in enumerate(humanoid.PARENTS.tolist()[1:], 1):
            bone = scales[:, parent] * model.offsets[joint]
            joints[:, joint] = joints[:, parent] + np.einsum("nij,nj->ni", turns[:, parent], bone)
        local = scales[:, sites.SEGMENTS] * offsets
        points = joints[:, sites.SEGMENTS] + np.einsum("nsij,nsj->nsi", turns[:, sites.SEGMENTS], local)
        return points.astype(np.float32)

    builds = random.normal(size=(_PEOPLE, len(stretches()))) * np.r_[0.25, np.ones(len(stretches()) - 1)]
    scales = 1 + np.tensordot(builds, stretches(), 1)
    # Two markers in one patch lie apart, so each end of a pair has a draw of its own.
    first, second = (
        placed(scales, sites.OFFSETS + sites.SPREADS * random.normal(size=(_PEOPLE, OFF_BODY, 3)))
        for _ in range(2)
    )
    logs = np.log(_distances(np.hstack([first, second]))[:, :OFF_BODY, OFF_BODY:] + _CLOSE)
    logs = np.concatenate([logs, logs.swapaxes(1, 2)])
    changes = _distances(placed(np.ones_like(scales), sites.OFFSETS)).std(axis=0)
    heights = first[..., 1] - first[..., 1].mean(axis=0)
    variances = heights.var(axis=0)
    rise_deviations = np.sqrt(np.abs(variances[:, None] + variances - 2 * heights.T @ heights / _PEOPLE))
    rise_deviations = np.hypot(rise_deviations, 0.04).astype(np.float32)

    def symmetric(table: Floats) -> Floats:
        twins = sites.MIRRORED[:-1]
        return (table + table[np.ix_(twins, twins)]) / 2

    centre, deviations = symmetric(logs.mean(axis=0)), symmetric(logs.std(axis=0))
    rise = symmetric(first[..., 1].mean(axis=0)[:, None] - first[..., 1].mean(axis=0))
    distances = np.empty((len(_DISTANCES), OFF_BODY + 1, OFF_BODY + 1), np.float32)
    distances[:] = _student(_DISTANCES - np.log(0.8), np.array(0.9))[:, None, None] + 0.3
    distances[:, :-1, :-1] = _student(_DISTANCES.astype(np.float32)[:, None, None] - centre, deviations)
    rises = np.zeros((len(_RISES), OFF_BODY + 1, OFF_BODY + 1), np.float32)
    # A person may lie or stoop, so a wrong height costs little more than an unknown one.
    rises[:, :-1, :-1] = np.minimum(
        _student(_RISES.astype(np.float32)[:, None, None] - rise, symmetric(rise_deviations)), 1.0
    )
    above = first[..., 1] - first[:, sites.INDEX["LHEE"] : sites.INDEX["RMT5"], 1].min(axis=1, keepdims=True)
    standing = np.array([above.mean(axis=0), np.hypot(above.std(axis=0), 0.05)])
    return _Tables(distances, 0.4 * rises, symmetric(changes), np.exp(centre) - _CLOSE, deviations, standing)


class Pairs:
    """What each two of a trial's markers show, and the cost of any choice of their sites."""

    def __init__(self, paths: Floats) -> None:
        """Measure `paths` (T, M, 3)."""
        distances = np.linalg.norm(paths[:, :, None] - paths[:, None], axis=3)
        seen = np.isfinite(distances).any(axis=0) & ~np.eye(paths.shape[1], dtype=bool)
        low, self.lengths, high = _quantiles(distances, (0.1, 0.5, 0.9))
        changes = (high - low) / 2.56
        with warnings.catch_warnings(action="ignore"):  # Two markers may never be seen together.
            heights = paths[..., 1] - np.nanmin(paths[..., 1], axis=1)[:, None]
            # Heights say most while the person is most upright.
            tall = np.nanmean(heights, axis=1)
            heights = heights[tall >= np.nanpercentile(tall, 70)]
            self._rises = np.nan_to_num(np.nanmean(heights[:, :, None] - heights[:, None], axis=0))
            self._heights = np.nan_to_num(np.nanmedian(heights, axis=0), nan=0.7)
        self.rigid = seen & (self.lengths < 0.45) & (changes < 0.02)
        """(M, M): the pairs that are close and keep their distance."""
        self.apart = np.where(seen, self.lengths + 5 * changes, np.inf)
        """(M, M) metres: small for markers that are close and stay so."""
        near = self.apart.argsort(axis=1).argsort(axis=1) < _NEIGHBOURS
        self._weights = seen * np.where(near | near.T, _NEAR_WEIGHT, min(0.2, _FAR_WEIGHT / len(seen)))
        self._weights = self._weights.astype(np.float32)
        self._change_bins = np.abs(np.log((changes[..., None] + 1e-4) / _CHANGES)).argmin(axis=2)
        far = seen & (self.lengths > 0.3)
        activity = np.clip(np.median(changes[far]) / 0.05, 0.02, 1.5) if far.any() else 0.3
        tables, slide = _tables(), 0.003 * np.maximum.outer(sites.LOOSENESS, sites.LOOSENESS)
        expected = np.hypot(activity * tables.changes, slide * min(1, 3 * activity))
        shown = _CHANGES[:, None, None]
        self._changes = np.empty((len(_CHANGES), OFF_BODY + 1, OFF_BODY + 1), np.float32)
        self._changes[:] = 0.3 + 0.5 * np.abs(np.log((shown + 0.002) / (0.1 * activity + 0.002)))
        self._changes[:, :-1, :-1] = 0.9 * np.abs(np.log((shown + 0.002) / (expected + 0.002)))
        self._changes[:, :-1, :-1] += 3 * np.log(shown / (2 * tables.changes + 4 * slide)).clip(0)

    def size(self, chosen: Ints) -> float:
        """Return the person's size against the average, if the markers are at the sites `chosen` (M,)."""
        tables, on = _tables(), np.flatnonzero(chosen != OFF_BODY)
        pairs, own = np.ix_(chosen[on], chosen[on]), np.ix_(on, on)
        weights = ((self._weights[own] > 0) / tables.deviations[pairs] ** 2).ravel()
        ratios = (self.lengths[own] / tables.lengths[pairs]).ravel()
        if not weights.any():
            return 1.0
        order = ratios.argsort()
        middle = order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
        return float(np.clip(ratios[middle], 0.4, 1.35))

    def cost(self, chosen: Ints, size: float) -> float:
        """Return how badly the sites `chosen` (M,) suit the pairs."""
        tables, (lengths, rises), rows = _tables(), self._bins(size), chosen[:, None]
        costs = tables.distances[lengths, rows, chosen] + tables.rises[rises, rows, chosen]
        return float(((costs + self._changes[self._change_bins, rows, chosen]) * self._weights).sum() / 2)

    def standing_costs(self, size: float) -> Floats:
        """Return (M, S + 1): how badly each marker's height suits each site, with the lowest on the feet."""
        mean, deviation = _tables().heights
        costs = _student(self._heights[:, None] / size - mean, deviation) - np.log(deviation)
        return np.column_stack([np.minimum(costs, 8), np.full(len(costs), 3)])

    def search(self, names: Floats, size: float, width: int, downwards: bool = False) -> Ints:
        """Return the best sites (M,) for the costs `names` (M, S + 1), from the feet up or the head down."""
        tables, (lengths, rises) = _tables(), self._bins(size)
        order = self._order(names, downwards)
        beam, costs = np.zeros((1, 0), np.int64), np.zeros(1, np.float32)
        shared = np.append(~sites.IS_LANDMARK, True)
        for step, marker in enumerate(order):
            totals = costs[:, None] + names[marker].astype(np.float32)
            # The beam's rows agree on most markers, so each marker and site that occurs is looked up once.
            keys, back = np.unique(np.array(order[:step], int) * len(shared) + beam, return_inverse=True)
            other, own = np.divmod(keys, len(shared))
            pair = tables.distances[lengths[other, marker], own] + tables.rises[rises[other, marker], own]
            pair += self._changes[self._change_bins[other, marker], own]
            has = np.zeros((len(beam), len(keys)), np.float32)
            np.put_along_axis(has, back.reshape(beam.shape), 1.0, axis=1)
            totals += (has * self._weights[other, marker]) @ pair
            taken = np.zeros(totals.shape, bool)
            np.put_along_axis(taken, beam, True, axis=1)
            totals[taken & ~shared] = np.inf
            best = np.argpartition(totals.ravel(), min(4 * width, totals.size - 1))[: 4 * width]
            best = best[totals.ravel()[best].argsort()]
            beam = np.column_stack([beam[best // totals.shape[1]], best % totals.shape[1]])
            keep = _varied(beam, width)
            beam, costs = beam[keep], totals.ravel()[best[keep]]
        return beam[0, np.argsort(order)]

    def _bins(self, size: float) -> tuple[Ints, Ints]:
        lengths = np.interp(np.log(self.lengths / size + _CLOSE), _DISTANCES, np.arange(len(_DISTANCES)))
        rises = np.interp(self._rises / size, _RISES, np.arange(len(_RISES)))
        return lengths.round().astype(int), rises.round().astype(int)

    def _order(self, names: Floats, downwards: bool) -> list[int]:
        """Take the markers with clear names first, and each next one near to those before."""
        sure = np.exp(names.min(axis=1, keepdims=True) - names).sum(axis=1) < 4
        apart = np.minimum(self.apart, 9.0)
        crowded = np.sort(apart, axis=1)[:, :3].sum(axis=1)
        order = [int(np.argmin(crowded + (-1 if downwards else 1) * self._heights - 9 * sure))]
        while len(order) < len(names):
            nearest = apart[order].min(axis=0) - 9 * sure
            nearest[order] = np.inf
            order.append(int(nearest.argmin()))
        return order


def _quantiles(values: Floats, shares: tuple[float, ...]) -> Floats:
    """Return quantiles along the first axis, leaving out NaN, or zero. `np.nanquantile` loops in Python."""
    last = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0)
    ranks = np.multiply.outer(shares, last).round().astype(int)
    return np.nan_to_num(np.take_along_axis(np.sort(values, axis=0), ranks, axis=0))


def _varied(beam: Ints, width: int) -> Ints:
    """Return the best rows, with few that agree on every segment, lest one idea fill the beam."""
    segments = np.append(sites.SEGMENTS, -1)[beam]
    keys = segments @ np.random.default_rng(0).integers(1, 2**40, beam.shape[1])
    order = keys.argsort(kind="stable")
    ranks = np.empty(len(keys), int)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return np.sort(np.argsort(ranks >= max(2, width // 10), kind="stable")[:width])
