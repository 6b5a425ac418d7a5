"""How well one choice of sites explains a few frames: a small bundle adjustment, and its evidence.

The poses, the person's measures and the markers' offsets are all unknown, and all have priors. Integrating
them out (Laplace's method) gives the choice's negative log probability. It rewards no choice merely because
the skeleton could bend to it, and it tells how well the markers decide each angle.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from xrapp.fit.calibration import local_positions
from xrapp.fit.chain import SEGMENT
from xrapp.fit.identify import sites
from xrapp.fit.identify.sites import OFF_BODY
from xrapp.fit.identify.skeleton import EVIDENCE, NOISE, SIZE, skeleton, stretches, usual_angles
from xrapp.fit.model import Marker, as_vec3
from xrapp.fit.shape import with_shape
from xrapp.fit.solver import Solver
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

ROBUST = 0.025
"""Metres: the scale of the markers' Cauchy loss."""
_FREEDOM = 8
"""Of the Student's t that is an offset's prior: labs now and then put a marker far from its usual place."""
_ROOM = float(np.log(16.0 / (2 * np.pi) ** 1.5))
"""A marker off the body is anywhere in 8 m³, and half of all sets have one."""
_JOINTS = humanoid.JOINT_COUNT


class BodyFit:
    """The person and the poses that best explain `frames` (F, M, 3), with markers at the sites `chosen`."""

    def __init__(self, frames: Floats, chosen: Ints, start: "BodyFit | float", search: bool = False) -> None:
        """Start from another fit, or from a size. With `search`, each pose is also looked for afresh."""
        self.frames, self.chosen = frames, chosen
        self.on = np.flatnonzero(chosen != OFF_BODY)
        own = chosen[self.on]
        self._seen, self._segments = frames[:, self.on], sites.SEGMENTS[own]
        self._usual, self._spreads = sites.OFFSETS[own], sites.SPREADS[own]
        self._weights = sites.LOOSENESS[own] ** -2
        self._trust = 1 / (1 + (self._spreads**2).mean(axis=1) / 0.02**2)
        self.measures: Floats = np.zeros(len(stretches()))
        """(G,): the person's build, in standard deviations of `skeleton.MEASURE_NAMES`."""
        if isinstance(start, BodyFit):
            self.measures = start.measures.copy()
        else:
            self.measures[0] = (start - 1) / SIZE
        self.offsets = self.scales[self._segments] * self._usual
        """(K, 3) metres, for the markers that are `on` the body."""
        markers = tuple(
            Marker(str(k), sites.SITES[site].segment, as_vec3(offset))
            for k, (site, offset) in enumerate(zip(own.tolist(), self.offsets))
        )
        model = replace(skeleton(), markers=markers)
        self._solver = Solver(with_shape(model, np.vstack([self._bones(self.measures), self.offsets])))
        self._solver.tolerance = 3e-3
        self.poses = self._first_poses(start, search)
        self._adjust()

    @property
    def scales(self) -> Floats:
        """(22, 3): each segment's size along its axes, against the average."""
        return 1 + np.tensordot(self.measures, stretches(), 1)

    @property
    def size(self) -> float:
        """The person's overall size against the average."""
        return float(1 + SIZE * self.measures[0])

    @property
    def angle_segments(self) -> Ints:
        """(A,): the segment that each angle turns."""
        return np.repeat(np.arange(_JOINTS), [len(segment.angles) for segment in skeleton().segments])

    @cached_property
    def site_costs(self) -> Floats:
        """(M, S + 1): about what each marker would cost at each site, if the others stayed."""
        local = local_positions(self.motion.frames[:, None], self.frames[:, :, None])
        seen = np.isfinite(local[..., :1])
        counts = np.maximum(seen.sum(axis=0), 1)
        means = np.nansum(local, axis=0) / counts
        squares = np.nan_to_num(((local - means) ** 2).sum(axis=3))[..., sites.SEGMENTS]
        loss = np.log1p(squares / ROBUST**2).sum(axis=0) / counts[:, sites.SEGMENTS, 0]
        wander = EVIDENCE / 2 * (ROBUST / NOISE / sites.LOOSENESS) ** 2 * loss
        wander += 3 * (EVIDENCE - 1) * np.log(sites.LOOSENESS)
        usual = self.scales[sites.SEGMENTS] * sites.OFFSETS
        variances = sites.SPREADS**2 + 0.012**2
        squared = ((means[:, sites.SEGMENTS] - usual) ** 2 / variances).sum(axis=2)
        costs = _tail(squared) + 0.5 * np.log(variances).sum(axis=1)
        # On its own segment a marker has pulled the skeleton towards its site, so that pull is taken out.
        for k, marker in enumerate(self.on.tolist()):
            own = np.flatnonzero(self._segments[k] == sites.SEGMENTS)
            centre, covariance = self._without_prior(k)
            total = covariance + sites.SPREADS[own, :, None] ** 2 * np.eye(3)
            away = usual[own] - centre
            squared = (away * np.linalg.solve(total, away[..., None])[..., 0]).sum(axis=1)
            mine = _tail(squared) + 0.5 * np.linalg.slogdet(total)[1]
            # A marker that alone places its segment is about as well off as the plain estimate says.
            costs[marker, own] = mine - max(0.0, mine.min() - costs[marker, own].min() - 3)
        return np.column_stack([costs + wander, np.full(len(costs), _ROOM)])

    def trade_gains(self, pairs: Ints) -> Floats:
        """Return (N,) m²: roughly what it saves if the two markers of each of `pairs` (N, 2) trade sites.

        An adjusted shape has absorbed a swap, so this fits a person of average build, in three frames.
        """
        solver, count, model = self._solver, len(self.on), skeleton()
        solver.chain.offsets[:], solver.points.table[:count, :3] = (
            self.size * model.offsets,
            self.size * self._usual,
        )
        solver.weights[:count] = self._weights * self._trust
        solver.set_robust_scale(4 * ROBUST)
        rows = np.vstack([(0, 0), np.searchsorted(self.on, pairs)])
        frames = np.unique(np.linspace(0, len(self.poses) - 1, 3).astype(int))
        targets = np.repeat(self._seen[None, frames], len(rows), axis=0)
        for own, pair in zip(targets, rows):
            own[:, pair] = own[:, pair[::-1]]
        # A limb that has turned to suit a swap does not turn back by itself, so it also starts from rest.
        limbs = model.limbs[:, self._segments[rows]].any(axis=2).T
        moved = (limbs @ model.limbs[:, solver.chain.order[:, SEGMENT]])[:, None]
        rest = np.concatenate([np.zeros(3), usual_angles()[0]])
        poses = np.stack([np.where(moved & again, rest, self.poses[frames]) for again in (False, True)])
        targets = np.broadcast_to(targets, (2, *targets.shape)).reshape(-1, count, 3)
        costs = solver.refine(poses.reshape(-1, len(rest)), targets, iterations=12)
        costs = costs.reshape(poses.shape[:3]).min(axis=0).mean(axis=1)
        return costs[0] - costs[1:]

    def _bones(self, measures: Floats) -> Floats:
        scales = 1 + np.tensordot(measures, stretches(), 1)
        return skeleton().offsets * scales[humanoid.PARENTS.clip(0)]

    def _first_poses(self, start: "BodyFit | float", search: bool) -> Floats:
        """Fit with each marker at its site's usual place, trusting it only as far as that is known."""
        solver, count = self._solver, len(self.on)
        if isinstance(start, BodyFit):
            poses = start.poses.copy()
            kept = np.flatnonzero(start.chosen[self.on] == self.chosen[self.on])
            if not search:
                self.offsets[kept] = start.offsets[np.searchsorted(start.on, self.on[kept])]
            moved = np.flatnonzero(~sites.IS_LANDMARK[self.chosen[self.on]] & (not search))
            local = local_positions(start.motion.frames[:, self._segments[moved]], self._seen[:, moved])
            means = np.nansum(local, axis=0) / np.maximum(np.isfinite(local).sum(axis=0), 1)
            reach = 2 * self._spreads[moved]
            means = np.clip(means, self.offsets[moved] - reach, self.offsets[moved] + reach)
            self.offsets[moved] = np.where(np.isin(moved, kept)[:, None], self.offsets[moved], means)
            solver.points.table[:count, :3] = self.offsets
        else:
            poses, search = np.tile(solver.parameters, (len(self.frames), 1)), True
        solver.weights[:count] = self._weights * (self._trust if search else 1)
        solver.set_robust_scale(2 * ROBUST)
        if search:
            for pose, markers in zip(poses, self._seen):
                solver.find_pose(markers, rounds=2)
                pose[:] = solver.parameters
        else:
            solver.refine(poses, self._seen, iterations=15)
        solver.weights[:count] = self._weights
        solver.set_robust_scale(ROBUST)
        return poses

    def _cost(self, measures: Floats, offsets: Floats, poses: Floats) -> float:
        """Refine `poses` for this shape, and return the negative log posterior."""
        solver = self._solver
        solver.chain.offsets[:], solver.points.table[: len(offsets), :3] = self._bones(measures), offsets
        data = EVIDENCE * solver.refine(poses, self._seen, iterations=10).mean() / NOISE**2
        return float((data + measures @ measures) / 2 + _tail(self._misplacements(measures, offsets)).sum())

    def _misplacements(self, measures: Floats, offsets: Floats) -> Floats:
        usual = (1 + np.tensordot(measures, stretches(), 1))[self._segments] * self._usual
        return (((offsets - usual) / self._spreads) ** 2).sum(axis=1)

    def _adjust(self) -> None:
        cost, count = self._cost(self.measures, self.offsets, self.poses), len(self.measures)
        for _ in range(5):
            matrix, descent, follows, volume = self._equations()
            step = np.linalg.solve(matrix, descent)
            if step @ descent < 1.0:
                break
            for share in (1.0, 0.3):
                measures = np.clip(self.measures + share * step[:count], -4.5, 4.5)
                offsets = self.offsets + share * step[count:].reshape(-1, 3)
                poses = self.poses - share * follows @ step
                if (lower := self._cost(measures, offsets, poses)) < cost:
                    break
            else:
                self._cost(self.measures, self.offsets, self.poses)
                break
            self.measures, self.offsets, self.poses, gain, cost = (
                measures,
                offsets,
                poses,
                cost - lower,
                lower,
            )
            if gain < 1.0:
                break
        self.motion = self._solver.motion(self.poses)
        self._covariance = np.linalg.inv(matrix)
        self.misplacements = np.sqrt(self._misplacements(self.measures, self.offsets))
        """(K,): each offset's distance from its site, in standard deviations."""
        self.errors = np.linalg.norm(self.motion.points[:, : len(self.on)] - self._seen, axis=2)
        """(F, K) metres."""
        bias = follows.mean(axis=0)[3:]
        self.angle_doubts = np.sqrt(((bias @ self._covariance) * bias).sum(axis=1))
        """(A,) radians: the standard deviation of the error that an angle has in all frames alike."""
        # The last term puts a marker on the body and one off it on the same scale.
        per_marker = np.log(self._spreads).sum(axis=1) - 1.5 * EVIDENCE * np.log(self._weights)
        per_marker += 3 * np.log(NOISE) - 1.5 * np.log(EVIDENCE)
        self.cost = cost + np.linalg.slogdet(matrix)[1] / 2 + volume + per_marker.sum()
        """The negative log probability of the frames, given the sites."""
        self.cost += _ROOM * (len(self.chosen) - len(self.on))

    def _equations(self) -> tuple[Floats, Floats, Floats, float]:
        """Return Gauss-Newton's equations for the measures and offsets, with the poses eliminated.

        Also return how the poses follow (F, P, N), and the logarithm of how tightly they are held.
        """
        solver, count, measures = self._solver, len(self.on), len(self.measures)
        motion = solver.motion(self.poses)
        errors = self._seen - motion.points[:, :count]
        weights = np.nan_to_num(self._weights / (1 + (errors**2).sum(axis=2) / ROBUST**2)).repeat(3, axis=1)
        turns, parents = quat.to_matrix(motion.frames[..., 3:]), humanoid.PARENTS.clip(0)
        bones = turns[:, parents] @ (skeleton().offsets * stretches()[:, parents]).transpose(1, 2, 0)
        carried = skeleton().carries[:, self._segments].T
        by_measure = carried[:, 1:] @ bones[:, 1:].reshape(len(errors), _JOINTS - 1, -1)
        of_pose, axes, moments = (
            np.array(each) for each in zip(*map(self._linearize, self.poses, self._seen))
        )
        of_pose += 1e-6 * np.eye(self.poses.shape[1])
        # Row i of a point's cross-product matrix gives part i of axis cross point.
        levers = np.cross(np.eye(3), motion.points[:, :count, None]).swapaxes(2, 3)
        by_pose = levers @ axes.swapaxes(1, 2)[:, None] + moments.swapaxes(1, 2)[:, None]
        by_pose *= carried[:, None, solver.chain.order[:, SEGMENT]]

        # In the axes of each marker's own segment, its derivative by its offset is the identity.
        back, shape = turns[:, self._segments].swapaxes(2, 3), (len(errors), 3 * count, -1)
        by_pose = (back @ by_pose).reshape(shape)
        by_measure = (back @ by_measure.reshape(len(errors), count, 3, measures)).reshape(shape)
        pulls = weights * (back @ np.nan_to_num(errors)[..., None]).reshape(weights.shape)
        weighted = by_measure * weights[..., None]
        mixed = np.dstack([by_pose.swapaxes(1, 2) @ weighted, by_pose.swapaxes(1, 2) * weights[:, None]])
        follows = np.linalg.inv(of_pose) @ mixed
        size, share = mixed.shape[2], EVIDENCE / len(errors) / NOISE**2
        corner, edge = np.tensordot(weighted, by_measure, ((0, 1), (0, 1))), weighted.sum(axis=0)
        matrix = np.block([[corner, edge.T], [edge, np.diag(weights.sum(axis=0))]])
        matrix = share * (matrix - mixed.reshape(-1, size).T @ follows.reshape(-1, size))
        descent = share * np.concatenate([np.tensordot(pulls, by_measure, 2), pulls.sum(axis=0)])

        # An offset's prior is centred on its site, which moves with the measures.
        moves = (stretches()[:, self._segments] * self._usual).reshape(measures, -1).T
        self._prior = np.hstack([-moves, np.eye(3 * count)])
        tails = (_FREEDOM + 3) / (_FREEDOM + self._misplacements(self.measures, self.offsets))
        self._precisions = (np.minimum(tails, 1)[:, None] / self._spreads**2).ravel()
        away = (self.offsets - self.scales[self._segments] * self._usual).ravel()
        matrix += self._prior.T * self._precisions @ self._prior
        descent -= self._prior.T @ (self._precisions * away)
        matrix[np.arange(measures), np.arange(measures)] += 1
        descent[:measures] -= self.measures
        return matrix, descent, follows, float(np.linalg.slogdet(of_pose)[1].mean() - _unheld()) / 2

    def _linearize(self, pose: Floats, markers: Floats) -> tuple[Floats, Floats, Floats]:
        """Return Gauss-Newton's matrix for one pose, and each parameter's axis and moment (P, 3) there."""
        matrix = self._solver.linearize(pose, markers)[2]
        return matrix, self._solver.posture.axes.copy(), self._solver.posture.moments.copy()

    def _without_prior(self, k: int) -> tuple[Floats, Floats]:
        """Return the mean and covariance of an offset, as all but its own site tell it."""
        rows = slice(3 * k, 3 * k + 3)
        usual, prior = self.scales[self._segments[k]] * self._usual[k], self._prior[rows]
        precision = np.linalg.inv(prior @ self._covariance @ prior.T)
        covariance = np.linalg.inv(precision - np.diag(self._precisions[rows]) + np.eye(3) / 0.15**2)
        return usual + covariance @ precision @ (self.offsets[k] - usual), covariance


@cache
def _unheld() -> float:
    """Return the logarithm of how tightly the prior alone holds a pose."""
    solver = Solver(skeleton())
    matrix = solver.linearize(solver.parameters, np.empty((0, 3)))[2]
    return float(np.linalg.slogdet(matrix[6:, 6:] + 1e-6 * np.eye(len(matrix) - 6))[1])


def _tail(squared: Floats) -> Floats:
    return (_FREEDOM + 3) / 2 * np.log1p(squared / _FREEDOM)
