"""Finds the coordinates of an OpenSim model that best explain its markers."""

import numpy as np

from xrapp.fit.chain import DEPTH, SEGMENT
from xrapp.fit.equations import Equations, Points
from xrapp.fit.opensim.descent import BARRIER, HIGH, LOW, REST, STIFFNESS, Traces, descend
from xrapp.fit.opensim.linkage import DRIVER, build_linkage
from xrapp.fit.opensim.model import OpenSimModel
from xrapp.fit.solver import CLEARLY_BETTER, STARTS
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

GUIDE_STIFFNESS = 1e-4
"""m²/rad²: in a search, it brings what no marker decides back to its default."""
OPENSIM_BARRIER = 1e-5 / 11
"""m²: on a model with constraints, OpenSim's IK uses an interior-point method, which at its default accuracy
stops with a barrier of this weight. That holds a weakly seen angle up to 10 degrees off its clamp."""
_NO_TRACES = Traces(np.empty((0, 0, 7)), np.empty((0, 0)), np.empty((0, 0)))


class CoordinateSolver:
    """Least squares on `sum |model marker - observed|²`, as OpenSim's own IK has it with equal weights.

    Markers are (K, 3) in metres, in the model's order, with NaN for a hidden one. With `clamps`, the
    clamped coordinates keep to their ranges, but for those that place the subject in the room.
    """

    def __init__(self, model: OpenSimModel, clamps: bool = True) -> None:
        self.model = model
        self._chain, self._posture, self._linkage = build_linkage(model.mechanism)
        free = [model.mechanism.coordinates[k] for k in model.mechanism.free]
        self.parameters = np.array([each.default for each in free], float)
        """(P,): the present free coordinates, and the start of the next solve."""
        self.tolerance = 1e-5
        """A solve ends when a step promises less than this share of the cost."""

        self._is_global = np.array([each.is_global for each in free], bool)
        rows = [(*each.range, each.default, GUIDE_STIFFNESS, 0.0) for each in free]
        self._guide = np.array(rows).reshape(-1, 5)
        self._guide[self._is_global, :2] = -np.inf, np.inf
        self._terms = self._guide * (1, 1, 1, 0, 0)
        self._terms[[not (clamps and each.clamped) for each in free], :2] = -np.inf, np.inf
        self._unbounded = np.tile((-np.inf, np.inf, 0.0, 0.0, 0.0), (len(free), 1))
        table = np.zeros((len(model.markers), 6))
        table[:, :3] = model.marker_offsets
        self._points = Points(model.marker_segments, table)
        moves, order = self._linkage.moves, self._chain.order
        depth = 1 + max(each[:, DEPTH].max(initial=0) for each in (order, self._linkage.order))
        self._equations = Equations(
            np.zeros((len(moves), depth)), np.zeros(len(moves)), np.zeros((len(model.segments), 16))
        )
        driven = moves[:, DRIVER] >= 0
        if model.mechanism.couplers:
            has_markers = model.carries[:, model.marker_segments].sum(axis=1) > 0
            moving = moves[driven & has_markers[order[:, SEGMENT]], DRIVER]
            widths = self._terms[moving, HIGH] - self._terms[moving, LOW]
            self._terms[moving[(widths > 0) & np.isfinite(widths)], BARRIER] = OPENSIM_BARRIER
        self._limb_parameters = np.zeros((len(model.limbs), len(free)), bool)
        for own, limb in zip(self._limb_parameters, model.limbs):
            own[moves[driven & limb[order[:, SEGMENT]], DRIVER]] = True

    def solve(self, markers: Floats, iterations: int = 60) -> float:
        """Improve the present pose, and return its cost in m²."""
        return float(self.follow(markers[None], iterations)[1][0])

    def follow(self, markers: Floats, iterations: int = 60) -> tuple[Floats, Floats]:
        """Return the poses (T, P) and costs (T,) for `markers` (T, K, 3), each started from the last."""
        poses = np.empty((len(markers), len(self.parameters)))
        poses[0] = self.parameters
        costs = self._descend(self._terms, markers, poses, iterations, self.tolerance, follow=True)
        self.parameters = poses[-1].copy()
        return poses, costs

    def refine(self, poses: Floats, markers: Floats) -> None:
        """Improve each of `poses` (T, P) in place."""
        self._descend(self._terms, markers, poses, 60, self.tolerance)

    def trace(self, poses: Floats, markers: Floats) -> tuple[Traces, Floats]:
        """Return what `poses` (T, P) look like, and the model's markers (T, K, 3) in them."""
        count, model = len(poses), self.model
        traces = Traces(
            np.empty((count, len(model.segments), 7)),
            np.empty((count, len(model.mechanism.coordinates))),
            np.empty(poses.shape),
        )
        self._descend(self._unbounded, markers, poses.copy(), 0, 0.0, traces=traces)
        carriers = traces.frames[:, model.marker_segments]
        return traces, carriers[..., :3] + quat.rotate(carriers[..., 3:], model.marker_offsets)

    def find_pose(self, markers: Floats, rounds: int = 8) -> float:
        """Find the pose with no start, whichever way the subject faces or lies, and return its cost.

        The model is placed as a whole, then bent from its default pose, and then from seeded ones.
        """
        guide, random = self._guide, np.random.default_rng(0)
        low, high = np.clip(guide[:, :2].T, guide[:, REST] - 2.5, guide[:, REST] + 2.5)
        starts = low + random.uniform(0.1, 0.9, (1 + STARTS, len(guide))) * (high - low)
        starts[0] = guide[:, REST]
        if self._is_global.any():
            rigid = guide.copy()
            rigid[~self._is_global, LOW] = rigid[~self._is_global, HIGH] = guide[~self._is_global, REST]
            # Of the two sets of Euler angles for one rotation, the spring chooses that nearer the default.
            rigid[:, STIFFNESS] *= 10
            placed = starts[: 1 + rounds // 2].copy()
            costs = self._search(rigid, placed, markers)
            starts[:, self._is_global] = placed[costs.argmin(), self._is_global]
        poses = starts[: 1 + rounds // 2]
        costs = self._search(guide, poses, markers)
        costs[0] *= CLEARLY_BETTER
        errors = np.nan_to_num(((self.trace(poses, markers[None])[1] - markers) ** 2).sum(axis=2))
        limb_costs = errors @ self.model.limbs[:, self.model.marker_segments].T + 1e-5
        limb_costs[0] *= 0.8
        mixed = poses[[costs.argmin()]]
        for own, best in zip(self._limb_parameters, limb_costs.argmin(axis=0)):
            mixed[0, own] = poses[best, own]
        is_better = self._search(guide, mixed, markers)[0] < costs.min()
        best = mixed if is_better else poses[[costs.argmin()]]
        self._descend(guide, markers[None], best, 30, 1e-8)
        self.parameters = best[0]
        return self.solve(markers, 200)

    def warm_up(self) -> None:
        """Compile or load every kernel."""
        self.trace(self.parameters[None], self.model.marker_offsets[None])

    def _search(self, terms: Floats, poses: Floats, markers: Floats) -> Floats:
        return self._descend(terms, markers[None], poses, 30, 3e-3)

    def _descend(
        self,
        terms: Floats,
        markers: Floats,
        poses: Floats,
        iterations: int,
        tolerance: float,
        follow: bool = False,
        traces: Traces = _NO_TRACES,
    ) -> Floats:
        # The kernel checks no bounds, and would be compiled again for another kind of array.
        targets, costs = np.empty((len(poses), len(self.model.markers), 3)), np.empty(len(poses))
        targets[:] = markers
        if poses.shape[1:] != (len(terms),):
            raise ValueError(f"A pose of {self.model.name} has {len(terms)} free coordinates.")
        problem = (self._chain, self._linkage, self._posture, self._points, self._equations)
        descend(*problem, terms, targets, poses, costs, traces, follow, iterations, tolerance)
        return costs
