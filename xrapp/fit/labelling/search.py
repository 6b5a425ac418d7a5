"""Finds a calibrated model in a cloud of unlabelled points, or mends the limbs of a pose that is half right.

The trunk is found by matching triangles of markers, and each limb by a beam search from joint to joint.
Guesses are settled by pairing and fitting in turn. Nothing is kept from one call to the next.
"""

import itertools
from typing import NamedTuple

import numpy as np

from xrapp.fit.chain import FIRST, SEGMENT
from xrapp.fit.labelling.matching import SPREAD, assign, gather, nearness, pair_costs
from xrapp.fit.model import Model
from xrapp.fit.solver import Solver
from xrapp.fit.swaps import best_trade
from xrapp.kernels import kernel
from xrapp.rig.ik import aim
from xrapp.spatial import quat, scalar
from xrapp.spatial.types import Bools, Floats, Ints

_SAMPLES = {0: 1, 1: 8, 2: 64, 3: 500}
"""Rotations that are tried for a joint, by its degrees of freedom."""
_BEAM = 30
_FINALISTS = 4
_SIDE_ERROR = 0.025
"""Metres by which a side of a trunk's triangle may differ from the model's."""
_MAX_TRUNKS = 3000


class _Link(NamedTuple):
    """One segment of a limb, with the rotations to try."""

    segment: int
    first: int
    parameters: Floats
    turns: Floats
    markers: Floats
    """(R, M, 3): its markers from its joint, in its parent's axes, under each rotation."""


class Question(NamedTuple):
    """One search, as plain data that another process can answer."""

    points: Floats
    """(N, 3)."""
    to_beat: float
    """The summed cost that an answer must stay below."""
    pose: Floats
    """(P,): the pose so far."""
    attempt: int = 0
    limbs: Bools | None = None
    """(L,): search only these."""
    given: Ints | None = None
    """(K,): search only for the pose that these labels mean."""


class CloudSearch:
    """The search for one model, with the trial rotations of its limbs prepared."""

    def __init__(self, model: Model) -> None:
        self.solver = solver = Solver(model)
        solver.tolerance = 1e-2
        solver.set_hold(1e-4)
        count = len(model.markers)
        self._spreads = np.full(count, SPREAD)
        self._rest = model.pose()
        self._template = solver.motion(self._rest[None]).points[0, :count] - self._rest[:3]

        self.limbs: Bools = model.limbs[:, model.marker_segments]
        """(L, K): the markers of each limb."""
        self.trunk: Bools = self.limbs.sum(axis=0) == 0
        self._parameters = model.limbs[:, solver.chain.order[:, SEGMENT]]
        self._links = [[self._link(s) for s in np.flatnonzero(limb).tolist()] for limb in model.limbs]
        self._triangles = self._choose_triangles()

    def answer(self, question: Question) -> Floats | None:
        """Return the best pose (P,) that was found, if it is good enough."""
        points, to_beat, pose, attempt, limbs, given = question
        if given is not None:
            found: Floats | None = self.from_labels(pose, points, given)
        elif limbs is not None:
            found = self._mend(pose, points, limbs, keep=True)
        else:
            found = self._find(points, attempt)
        return found if found is not None and self.cost(found, points) < to_beat else None

    def from_labels(self, pose: Floats, points: Floats, given: Ints) -> Floats:
        """Return the pose whose markers are the `points` that `given` (K,) names, but for a swap."""
        solver, markers = self.solver, gather(points, given)
        solver.parameters = pose.copy()
        solver.find_pose(markers, rounds=4)
        pose = solver.parameters.copy()
        if (pair := best_trade(solver, pose, markers)) is None:
            return pose
        markers[list(pair)] = markers[list(pair[::-1])]
        solver.find_pose(markers, rounds=4)
        return solver.parameters

    def cost(self, pose: Floats, points: Floats) -> float:
        """Return what the markers of `pose` cost in their best pairing with `points`."""
        return float(self._costs(self._place(pose[None])[0], points).sum())

    def warm_up(self) -> None:
        """Compile or load every kernel."""
        self.solver.warm_up()
        self._find(self._place(self._rest[None])[0], 0)

    def _find(self, points: Floats, attempt: int) -> Floats | None:
        """Later attempts try less likely trunks."""
        poses = self._trunks(points)
        if not len(poses):
            return None
        poses, costs = self._settle(poses, points, self.trunk, (0.04, 0.02))
        order = np.argsort(costs[:, self.trunk].sum(axis=1), kind="stable")
        pose = poses[order[0 if attempt % 2 == 0 else (1 + attempt // 2) % len(order)]]
        everything = np.ones(len(self.limbs), bool)
        return self._mend(pose, points, everything, keep=False)

    def _mend(self, pose: Floats, points: Floats, limbs: Bools, keep: bool) -> Floats:
        """Search `limbs` (L,) afresh among the points that the rest of `pose` leaves."""
        motion, redone = self.solver.motion(pose[None]), self.limbs[limbs].sum(axis=0) > 0
        placed = motion.points[0, : len(redone)]
        taken, _ = assign(pair_costs(placed[~redone], self._spreads[~redone], points))
        free = np.delete(points, taken[taken >= 0], axis=0)
        poses = np.tile(pose, (_FINALISTS + keep, 1))
        for limb in np.flatnonzero(limbs):
            self._grow(self._links[limb], motion.frames[0], free, poses[:_FINALISTS])
        spreads = np.where(redone, 0.035, SPREAD), np.where(redone, 0.02, SPREAD)
        poses, costs = self._settle(poses, points, None, spreads)
        mixed = poses[[costs.sum(axis=1).argmin()]]
        for limb in np.flatnonzero(limbs):
            own = self._parameters[limb]
            mixed[0, own] = poses[costs[:, self.limbs[limb]].sum(axis=1).argmin(), own]
        mixed, cost = self._settle(mixed, points, None, (0.02,))
        poses, costs = np.vstack([mixed, poses]), np.vstack([cost, costs])
        return poses[costs.sum(axis=1).argmin()]

    def _settle(
        self, poses: Floats, points: Floats, used: Bools | None, spreads: tuple[float | Floats, ...]
    ) -> tuple[Floats, Floats]:
        """Pair the markers `used` and fit, once for each of `spreads`. Return the poses and costs (H, K)."""
        for spread in spreads:
            wide, placed = np.full(len(self._spreads), spread), self._place(poses)
            if used is not None:
                placed[:, ~used] = np.nan
            chosen = np.array([assign(pair_costs(each, wide, points))[0] for each in placed])
            self.solver.refine(poses, gather(points, chosen), iterations=6)
        return poses, np.array([self._costs(each, points) for each in self._place(poses)])

    def _costs(self, markers: Floats, points: Floats) -> Floats:
        """Return what each of `markers` (K, 3) costs in its best pairing with `points`."""
        return assign(pair_costs(markers, self._spreads, points))[1]

    def _place(self, poses: Floats) -> Floats:
        return np.ascontiguousarray(self.solver.motion(poses).points[:, : len(self._spreads)])

    def _link(self, index: int) -> _Link:
        model = self.solver.model
        segment = model.segments[index]
        joint, rest = segment.joint, np.array([angle.rest for angle in segment.angles])
        low, high = np.clip(np.reshape([angle.range for angle in segment.angles], (-1, 2)).T, -2.8, 2.8)
        # Few rotations cover a joint that hardly moves.
        count = int(
            np.clip(np.prod((high - low) / 0.4), 1, _SAMPLES[joint.freedom] * (1 + (joint.freedom == 2)))
        )
        ratio = (1.618034, 1.324718, 1.220744)[joint.freedom - 1]
        shares = (0.5 + np.arange(count)[:, None] / ratio ** np.arange(1, joint.freedom + 1)) % 1
        parameters = np.array(
            [joint.from_angles(angles) for angles in (rest, *(low + shares * (high - low)))]
        )
        turns = np.array([joint.evaluate(each)[0] for each in parameters])
        markers = quat.rotate(turns[:, None], model.marker_offsets[model.marker_segments == index])
        return _Link(index, int(self.solver.chain.links[index, FIRST]), parameters, turns, markers)

    def _grow(self, links: list[_Link], frames: Floats, points: Floats, poses: Floats) -> None:
        """Write one limb's best few guesses into `poses`, on the trunk that `frames` (S, 7) has."""
        model = self.solver.model
        beam, scores = frames[[model.parents[links[0].segment]]], np.zeros(1)
        points = points[np.sum((points - beam[0, :3]) ** 2, axis=1) < 1.4**2]
        paths = np.zeros((1, 0), int)
        for link in links:
            width = _BEAM if len(link.turns) < 200 else 3
            beam, scores, paths = beam[:width], scores[:width], paths[:width]
            joints, placed = _swing(beam, model.offsets[link.segment], link.markers)
            gains = nearness(placed, np.full(placed.shape[1], 0.04), points).reshape(len(beam), -1)
            totals = scores[:, None] + gains
            # Each of the beam's guesses keeps a few children, so that it stays diverse.
            kept = max(2 * _BEAM // len(beam), 3)
            tries = np.argsort(-totals, axis=1, kind="stable")[:, :kept]
            rows = np.repeat(np.arange(len(beam)), tries.shape[1])
            order = np.argsort(-totals[rows, tries.ravel()], kind="stable")
            rows, tries = rows[order], tries.ravel()[order]
            beam = _children(joints[rows], beam[rows], link.turns[tries])
            scores, paths = totals[rows, tries], np.column_stack([paths[rows], tries])
        for link, tries in zip(links, paths[_distinct(beam, scores, len(poses))].T):
            poses[:, link.first : link.first + link.parameters.shape[1]] = link.parameters[tries]

    def _choose_triangles(self) -> Ints:
        """Return triples (T, 3) of markers that keep their shape: the largest of each trunk segment."""
        segments = self.solver.model.marker_segments
        groups = [np.flatnonzero(segments == s) for s in np.unique(segments[self.trunk])]
        if not any(len(group) >= 3 for group in groups):
            groups = [np.argsort(np.linalg.norm(self._template, axis=1))[:6]]
        chosen = []
        for group in groups:
            triples = np.array(list(itertools.combinations(group[:8], 3)), np.int64).reshape(-1, 3)
            a, b, c = self._template[triples.T]
            chosen.append(triples[np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1))[:6]])
        return np.vstack(chosen)

    def _trunks(self, points: Floats) -> Floats:
        """Return a few resting poses (H, P), each laid on the points in another way."""
        root = self.solver.model.segments[0].joint
        found = np.empty((_MAX_TRUNKS, 7))
        found = found[: _match_triangles(self._template, self._triangles, points, found)]
        anchors = self._template[self.trunk if self.trunk.sum() >= 4 else slice(None)]
        _, placed = _swing(found, np.zeros(3), anchors[None])
        upright = 1 - 2 * (found[:, 3] ** 2 + found[:, 5] ** 2)
        scores = nearness(placed, np.full(len(anchors), 0.04), points) + 0.5 * upright
        poses, resting = [], root.evaluate(self._rest[3 : 3 + root.size])[0]
        for best in found[_distinct(found, scores, min(_FINALISTS, len(found)))]:
            poses.append(self._rest.copy())
            poses[-1][: 3 + root.size] = *best[:3], *root.parameters(quat.mul(best[3:], resting))
        return np.array(poses)


def _distinct(frames: Floats, scores: Floats, count: int) -> list[int]:
    """Return the best of `frames` (N, 7) that differ from each other, as a forearm and its flip do."""
    chosen, scores = [], scores.copy()
    for _ in range(count):
        chosen.append(int(scores.argmax()))
        best = frames[chosen[-1]]
        scores -= 100 * (
            (np.abs(frames[:, 3:] @ best[3:]) > 0.8) & (np.abs(frames[:, :3] - best[:3]).max(axis=1) < 0.15)
        )
    return chosen


@kernel
def _swing(frames: Floats, offset: Floats, markers: Floats) -> tuple[Floats, Floats]:
    """Hang `markers` (R, M, 3) at `offset` from each of `frames` (B, 7). Return joints, and (B R, M, 3)."""
    joints, placed = np.empty((len(frames), 3)), np.empty((len(frames) * len(markers), markers.shape[1], 3))
    for b in range(len(frames)):
        turn = (frames[b, 3], frames[b, 4], frames[b, 5], frames[b, 6])
        joint = scalar.add(scalar.vec_at(frames, b), scalar.rotate(turn, (offset[0], offset[1], offset[2])))
        scalar.put(joints, b, joint)
        for r in range(len(markers)):
            for m in range(markers.shape[1]):
                x, y, z = scalar.add(
                    joint, scalar.rotate(turn, (markers[r, m, 0], markers[r, m, 1], markers[r, m, 2]))
                )
                row = b * len(markers) + r
                placed[row, m, 0], placed[row, m, 1], placed[row, m, 2] = x, y, z
    return joints, placed


@kernel
def _children(joints: Floats, parents: Floats, turns: Floats) -> Floats:
    """Return the frames (B, 7) at `joints` (B, 3), turned from `parents` (B, 7) by `turns` (B, 4)."""
    frames = np.empty((len(joints), 7))
    for b in range(len(joints)):
        scalar.put(frames, b, scalar.vec_at(joints, b))
        scalar.put(frames, b, scalar.mul(scalar.quat_at(parents, b, 3), scalar.quat_at(turns, b, 0)), 3)
    return frames


@kernel
def _match_triangles(template: Floats, triangles: Ints, points: Floats, found: Floats) -> int:
    """Fill `found` (H, 7) with the poses that lay a triangle of `template` on points. Return their count."""
    count = 0
    for t in range(len(triangles)):
        a = scalar.vec_at(template, triangles[t, 0])
        ab = scalar.sub(scalar.vec_at(template, triangles[t, 1]), a)
        ac = scalar.sub(scalar.vec_at(template, triangles[t, 2]), a)
        sides = (scalar.length(ab), scalar.length(ac), scalar.length(scalar.sub(ac, ab)))
        room = len(found) * (t + 1) // len(triangles)
        for i in range(len(points)):
            p = scalar.vec_at(points, i)
            for j in range(len(points)):
                pq = scalar.sub(scalar.vec_at(points, j), p)
                if abs(scalar.length(pq) - sides[0]) > _SIDE_ERROR or i == j:
                    continue
                for k in range(len(points)):
                    pr = scalar.sub(scalar.vec_at(points, k), p)
                    if abs(scalar.length(pr) - sides[1]) > _SIDE_ERROR or count >= room:
                        continue
                    if abs(scalar.length(scalar.sub(pr, pq)) - sides[2]) <= _SIDE_ERROR:
                        turn = aim(ab, ac, pq, pr)
                        middle = scalar.add(p, scalar.scale(scalar.add(pq, pr), 1 / 3))
                        centre = scalar.add(a, scalar.scale(scalar.add(ab, ac), 1 / 3))
                        x, y, z = scalar.sub(middle, scalar.rotate(turn, centre))
                        found[count, 0], found[count, 1], found[count, 2] = x, y, z
                        found[count, 3], found[count, 4], found[count, 5], found[count, 6] = turn
                        count += 1
    return count
