"""Finds the pose of a model that best explains what was observed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.fit.ball_limits import BallLimit
from xrapp.fit.chain import DEPTH, NEXT, SEGMENT, build_chain, new_posture, trace
from xrapp.fit.descent import descend
from xrapp.fit.direct_call import DirectCall
from xrapp.fit.equations import FLOOR_HEIGHT, FLOOR_WEIGHT, ROBUST_SCALE, STIFFNESS, Equations, Points
from xrapp.fit.limits.choice import solver_limits
from xrapp.fit.model import Model
from xrapp.fit.observations import Observation
from xrapp.fit.springs import build_springs
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

Limits = str | Path | Sequence[BallLimit]
"""`none`, `box` for the model's ranges, or besides those `cone`, a file of limits, or ball limits."""

ROBUST_METRES = 0.03
"""A marker this far from its place pulls with half its weight."""
SOLE_WEIGHT = 0.5
STARTS = 16
"""Seeded poses that limbs are tried from."""
WIDE_SCALE = 0.15
"""Metres: the robust scale while the limbs are still far from their markers."""
CLEARLY_BETTER = 0.98
"""Between equal answers the first stands, which is the one nearest to rest."""


class Motion(NamedTuple):
    """Poses in world space."""

    frames: Floats
    """(T, S, 7): each joint's position, then its segment's rotation."""
    angles: Floats
    """(T, A) radians."""
    points: Floats
    """(T, N, 3): the markers, then the soles, then the observations' points."""


class Solver:
    """Damped least squares on `sum w loss(|model marker - observed|) + sum stiffness * angle error²`.

    Markers are given as (K, 3) in metres, in the model's order, with NaN for a hidden one. `plain` leaves
    only the weighted squares: no robust loss, limits, rest angles or couplings.
    """

    def __init__(
        self,
        model: Model,
        limits: Limits = "box",
        plain: bool = False,
        observations: Sequence[Observation] = (),
    ) -> None:
        self.model, self.plain, self.observations = model, plain, tuple(observations)
        limits = "none" if plain else limits
        self.limits = solver_limits(limits) if isinstance(limits, str | Path) else limits
        self.chain, self.posture = build_chain(model), new_posture(model)
        self.springs = build_springs(model, self.chain, self.limits, plain)
        self.parameters = model.pose()
        """(P,): the present pose, and the start of the next solve. It may be changed or replaced."""
        self.tolerance = 1e-4
        """A solve ends when a step promises less than this share of the cost."""

        fixed = [(point.segment, point.offset) for point in model.markers + model.soles]
        fixed += [(each.segment, offset) for each in self.observations for offset in each.offsets()]
        table = np.zeros((len(fixed), 6))
        table[:, :3] = [offset for _, offset in fixed]
        self.points = Points(np.array([model.segment_index(name) for name, _ in fixed], np.int64), table)
        self._count = len(model.markers)
        self.weights = np.zeros(len(fixed))
        """(N,): each point's weight, on a scale where the markers' average is 1."""
        self.weights[: self._count] = model.weights / (model.weights.mean() if model.weights.any() else 1)
        self.set_robust_scale(0.0 if plain else ROBUST_METRES)
        size, depth = len(self.parameters), self.chain.order[:, DEPTH].max() + 1
        self.equations = Equations(
            np.zeros((size, depth)), np.zeros(size), np.zeros((len(model.segments), 16))
        )
        self._not_held = np.empty((0, len(model.angles)))
        # A live stage solves one frame a call, where making these anew would take as long as the solve.
        self._targets, self._cost, self._scratch = (
            np.full((1, len(fixed), 3), np.nan),
            np.empty(1),
            np.empty(size),
        )
        self._frame_shapes = (self._count, 3), (1, size)
        self._solve_frame, self._trace = DirectCall(descend), DirectCall(trace)

    def solve(self, markers: Floats, iterations: int = 30) -> float:
        """Improve the present pose by at most `iterations` steps, and return its cost in m²."""
        markers, poses = np.asarray(markers), np.array(self.parameters, float, ndmin=2)
        if self.observations or (markers.shape, poses.shape) != self._frame_shapes:
            poses, costs = self.follow(markers[None], iterations)
        else:
            self._targets[0, : self._count], costs = markers, self._cost
            problem = (self.chain, self.posture, self.points, self.springs, self.equations)
            data = (self._targets, _plain(self.weights)[None], self._not_held, poses, costs, self._scratch)
            self._solve_frame.call(*problem, *data, False, int(iterations), float(self.tolerance))
        self.parameters = poses[0]
        return costs.item()

    def find_pose(self, markers: Floats, rounds: int = 8) -> float:
        """Find the pose with no start, whichever way the subject faces or lies, and return its cost."""
        return self.search.find(np.asarray(markers, float), rounds)

    def follow(self, markers: Floats, iterations: int = 30) -> tuple[Floats, Floats]:
        """Return the poses (T, P) and costs (T,) for `markers` (T, K, 3), each started from the last."""
        poses = np.empty((len(markers), len(self.parameters)))
        self.parameters = np.array(self.parameters, float)
        return poses, self._descend(poses, markers, None, None, self.parameters, True, iterations)

    def refine(
        self,
        poses: Floats,
        targets: Floats,
        weights: Floats | None = None,
        held: Floats | None = None,
        iterations: int = 30,
    ) -> Floats:
        """Improve each of `poses` (T, P) in place, and return the costs (T,).

        `targets` (T, N, 3) and `weights` (T, N) cover the markers, or all points. `held` (T, A) are the
        angles that `set_hold` pulls towards, in place of those that a pose starts with.
        """
        return self._descend(poses, targets, weights, held, np.empty(poses.shape[1]), False, iterations)

    def set_robust_scale(self, metres: float) -> None:
        """Set the scale of the markers' Cauchy loss. Zero gives plain squares."""
        self.points.table[: self._count, ROBUST_SCALE] = metres

    def set_hold(self, stiffness: float) -> None:
        """Pull every joint but the root towards where it was, in m²/rad², for when markers leave it free."""
        self.springs.table[self.model.segments[0].joint.freedom : len(self.model.angles), STIFFNESS] = (
            stiffness
        )

    def set_floor(self, height: float | None) -> None:
        """Resist the soles' sinking below `height`, or with None, let them."""
        soles = self.points.table[self._count : self._count + len(self.model.soles)]
        soles[:, FLOOR_WEIGHT], soles[:, FLOOR_HEIGHT] = (0, 0) if height is None else (SOLE_WEIGHT, height)

    def motion(self, poses: Floats) -> Motion:
        """Return the forward kinematics of `poses` (T, P)."""
        poses, count, (segments, table) = _plain(poses), len(poses), self.points
        if poses.shape[1:] != self._scratch.shape:  # The kernel checks no bounds.
            raise ValueError(f"A pose of {self.model.name} has {len(self._scratch)} parameters.")
        motion = Motion(
            np.empty((count, *self.posture.frames.shape)),
            np.empty((count, len(self.posture.angles))),
            np.empty((count, len(segments), 3)),
        )
        self._trace.call(self.chain, poses, segments, table, self.posture, *motion)
        return motion

    @property
    def marker_names(self) -> tuple[str, ...]:
        """The order of the rows of markers."""
        return self.model.marker_names

    @property
    def segment_names(self) -> tuple[str, ...]:
        """The order of the rows of `positions` and `rotations`."""
        return self.model.segment_names

    @property
    def positions(self) -> Floats:
        """(S, 3): the joints of the present pose."""
        return self._now().frames[0, :, :3]

    @property
    def rotations(self) -> Floats:
        """(S, 4): the segments' world rotations."""
        return self._now().frames[0, :, 3:]

    @property
    def markers(self) -> Floats:
        """(K, 3): where the model has its markers."""
        return self._now().points[0, : self._count]

    @property
    def angles(self) -> Floats:
        """(A,) radians."""
        return self._now().angles[0]

    def jacobian(self, pose: Floats) -> Floats:
        """Return the derivative (K, 3, P) of the markers at `pose`: axis cross lever."""
        markers = self.motion(pose[None]).points[0, : self._count]
        moved = self.model.carries[self.chain.order[:, SEGMENT]][:, self.model.marker_segments].T
        rates = np.cross(self.posture.axes, markers[:, None]) + self.posture.moments
        return (rates * moved[..., None]).transpose(0, 2, 1)

    def linearize(self, pose: Floats, markers: Floats) -> tuple[float, Floats, Floats]:
        """Return the cost at `pose`, half its gradient (P,), and Gauss-Newton's matrix (P, P)."""
        cost = self.refine(np.array([pose]), markers[None], iterations=0)[0]
        rows, columns = self._pattern
        matrix = np.zeros((len(pose), len(pose)))
        matrix[rows, columns] = matrix[columns, rows] = self.equations.matrix[
            rows, self.chain.order[columns, DEPTH]
        ]
        return float(cost), -self.equations.descent, matrix

    def warm_up(self) -> None:
        """Compile or load every kernel, and prepare the search. The pose stays as it is."""
        before = self.parameters.copy()
        self.find_pose(self.markers, rounds=1)
        self.parameters = before

    @cached_property
    def search(self) -> "PoseSearch":
        return PoseSearch(self)

    @cached_property
    def _pattern(self) -> Floats:
        pairs = []
        for i in range(len(self.parameters)):
            j = i
            while j >= 0:
                pairs.append((i, j))
                j = self.chain.order[j, NEXT]
        return np.array(pairs).T

    def _now(self) -> Motion:
        return self.motion(np.asarray(self.parameters)[None])

    def _descend(
        self,
        poses: Floats,
        targets: Floats,
        weights: Floats | None,
        held: Floats | None,
        start: Floats,
        follow: bool,
        iterations: int,
    ) -> Floats:
        count, total = len(poses), len(self.weights)
        # The kernels check no bounds.
        if targets.shape not in ((count, self._count, 3), (count, total, 3)):
            raise ValueError(
                f"Expected {count} frames of {self._count} markers, not an array {targets.shape}."
            )
        if start.shape != (len(self.chain.order),) or poses.shape[1:] != start.shape:
            raise ValueError(f"A pose of {self.model.name} has {len(self.chain.order)} parameters.")
        if targets.shape[1] < total:
            markers, targets = targets, np.full((count, total, 3), np.nan)
            targets[:, : self._count] = markers
            first = self._count + len(self.model.soles)
            for each in self.observations:
                wanted = each.targets()
                targets[:, first : first + len(wanted)] = wanted
                self.weights[first : first + len(wanted)] = each.weight
                first += len(wanted)
        costs = np.empty(count)
        weights = self.weights[None] if weights is None else weights.reshape(count, total)
        held = self._not_held if held is None else held.reshape(count, len(self.model.angles))
        problem = (self.chain, self.posture, self.points, self.springs, self.equations)
        data = (_plain(targets), _plain(weights), _plain(held))
        descend(*problem, *data, poses, costs, start, follow, int(iterations), float(self.tolerance))
        return costs


def align(source: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the rotation (4,) and shift (3,) that best carry the points `source` (N, 3) to `target`."""
    centre, goal = weights @ source / weights.sum(), weights @ target / weights.sum()
    u, _, vt = np.linalg.svd((target - goal).T * weights @ (source - centre))
    matrix = u * (1, 1, np.sign(np.linalg.det(u @ vt))) @ vt
    return quat.from_matrix(matrix), goal - matrix @ centre


class PoseSearch:
    """Finds a pose from nothing: the trunk by rigid alignment, then each limb from several starts.

    It is deterministic, and keeps nothing from one call to the next.
    """

    def __init__(self, solver: Solver) -> None:
        self._solver, model = solver, solver.model
        # With no limits a limb could settle bent backwards, so search within them and release it after.
        self._guide = Solver(
            model, solver.limits if solver.limits != "none" else "box", observations=solver.observations
        )
        self._guide.set_robust_scale(WIDE_SCALE)
        self._guide.tolerance = 3e-3
        self._rest = model.pose()
        self._rest_markers = solver.motion(self._rest[None]).points[0, : len(model.markers)] - self._rest[:3]
        rest = np.array([angle.rest for angle in model.angles])
        low, high = np.clip(model.ranges.T, rest - 2.5, rest + 2.5)
        shares = np.random.default_rng(0).uniform(0.1, 0.9, (STARTS, len(rest)))
        self._starts = np.array([model.pose(low + share * (high - low)) for share in shares])
        self._depths = model.carries.sum(axis=0)[model.marker_segments]
        self._limb_parameters = model.limbs[:, solver.chain.order[:, SEGMENT]]
        self._limb_markers = model.limbs[:, model.marker_segments]

    def find(self, markers: Floats, rounds: int) -> float:
        """Set the solver's pose to the best found for `markers` (K, 3), and return its cost."""
        solver = self._solver
        guide, count = self._guide, len(markers)
        seen = np.isfinite(markers).all(axis=1) & (solver.weights[:count] > 0)
        if not seen.any():
            return solver.solve(markers)
        solver.parameters = self._best_limbs(guide, self._best_trunk(guide, markers, seen), markers, rounds)
        return solver.solve(markers, 60)

    def _best_trunk(self, guide: Solver, markers: Floats, seen: Bools) -> Floats:
        """Align the resting model by the markers nearest to the root, and again by them all."""
        root, depths = guide.model.segments[0].joint, self._depths[seen]
        resting = root.evaluate(self._rest[3 : 3 + root.size])[0]
        poses = np.tile(self._rest, (3, 1))
        for pose, falloff in zip(poses, (0.02, 0.5, 1.0)):
            turn, pose[:3] = align(
                self._rest_markers[seen], markers[seen], falloff ** np.minimum(depths - depths.min(), 6)
            )
            pose[3 : 3 + root.size] = root.parameters(quat.mul(turn, resting))
        costs = guide.refine(poses, np.broadcast_to(markers, (3, *markers.shape)))
        return poses[np.argmax(costs * CLEARLY_BETTER <= costs.min())]

    def _best_limbs(self, guide: Solver, pose: Floats, markers: Floats, rounds: int) -> Floats:
        """Restart all limbs at once, many times, and keep each limb's best try."""
        if not len(self._limb_markers) or rounds < 1:
            return pose
        poses = np.tile(pose, (min(rounds, STARTS) + 1, 1))
        active = self._limb_markers @ np.isfinite(markers).all(axis=1)
        restarted = self._limb_parameters[active].any(axis=0)
        poses[1:, restarted] = self._starts[: len(poses) - 1, restarted]
        targets = np.broadcast_to(markers, (len(poses), *markers.shape))
        costs = guide.refine(poses, targets, iterations=20)
        costs[0] *= CLEARLY_BETTER
        errors = np.nan_to_num(((guide.motion(poses).points[:, : len(markers)] - markers) ** 2).sum(axis=2))
        limb_costs = np.log1p(errors / WIDE_SCALE**2) * guide.weights[: len(markers)] @ self._limb_markers.T
        limb_costs[0] *= 0.8
        mixed = poses[[costs.argmin()]]
        for own, best in zip(self._limb_parameters, limb_costs.argmin(axis=0)):
            mixed[0, own] = poses[best, own]
        return mixed[0] if guide.refine(mixed, markers[None])[0] < costs.min() else poses[costs.argmin()]


def _plain(values: Floats) -> Floats:
    """A kernel would be compiled again for an array that is read-only, strided or of another type."""
    values = np.ascontiguousarray(values, float)
    return values if values.flags.writeable else values.copy()
