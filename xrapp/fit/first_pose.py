"""Finds a pose from nothing: the trunk by rigid alignment, then each limb from several starts."""

from typing import TYPE_CHECKING

import numpy as np

from xrapp.fit.chain import SEGMENT
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

if TYPE_CHECKING:
    from xrapp.fit.solver import Solver

STARTS = 16
"""Seeded poses that limbs are tried from."""
WIDE_SCALE = 0.15
"""Metres: the robust scale while the limbs are still far from their markers."""
CLEARLY_BETTER = 0.98
"""Between equal answers the first stands, which is the one nearest to rest."""


def align(source: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the rotation (4,) and shift (3,) that best carry the points `source` (N, 3) to `target`."""
    centre, goal = weights @ source / weights.sum(), weights @ target / weights.sum()
    u, _, vt = np.linalg.svd((target - goal).T * weights @ (source - centre))
    matrix = u * (1, 1, np.sign(np.linalg.det(u @ vt))) @ vt
    return quat.from_matrix(matrix), goal - matrix @ centre


class PoseSearch:
    """The search for one solver. It is deterministic, and keeps nothing from one call to the next."""

    def __init__(self, solver: "Solver") -> None:
        self._solver, model = solver, solver.model
        # With no limits a limb could settle bent backwards, so search within them and release it after.
        self._guide = type(solver)(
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

    def _best_trunk(self, guide: "Solver", markers: Floats, seen: Bools) -> Floats:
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

    def _best_limbs(self, guide: "Solver", pose: Floats, markers: Floats, rounds: int) -> Floats:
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
