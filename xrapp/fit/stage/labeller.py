"""Labelling by the skeleton: each frame, pair the points with where the markers are expected, and fit."""

import math

import numpy as np

from xrapp.fit.model import Model
from xrapp.fit.solver import Solver
from xrapp.fit.stage.matching import REWARD, SPREAD, assign, gather, surprise
from xrapp.fit.stage.search import CloudSearch
from xrapp.kernels import kernel
from xrapp.snapshot import Snapshot
from xrapp.spatial import scalar
from xrapp.spatial.types import Bools, Floats, Ints

MAX_POINTS = 400
"""Of a frame with more, the stage's labelled points and the first of the others are used."""
PATIENCE = 0.1
"""Seconds without enough markers after which the subject is lost."""

# The columns of a marker's track. SLIP is where it was last seen from its place on the model.
PLACE, VELOCITY, SLIP, DOUBT, RUN = 0, 3, 6, 9, 10
_REVIEW_SECONDS = (0.04, 0.5)
"""The wait after a search, and how long it grows while searches change nothing."""
_MOST_SLIP = 0.03
_STAGE_TRUST = 4.0
"""What the stage's own label is worth, beside a pair's cost."""


class Labeller:
    """Follows one calibrated subject. Equal input gives equal output, also after `restore`."""

    def __init__(self, model: Model) -> None:
        self.model, self.solver = model, Solver(model)
        self.solver.tolerance = 1e-2
        self.solver.set_hold(1e-4)
        self._search = CloudSearch(self.solver)
        count = len(model.markers)
        self._least = min(max(4, count // 8), count)
        self._supports = model.carries[model.marker_segments][:, model.marker_segments]
        self.pose = model.pose()
        """(P,): the model's parameters."""
        self.frames: Floats = np.zeros((len(model.segments), 7))
        """(S, 7): each joint's position, then its segment's rotation."""
        self.fitted: Floats = np.zeros((count, 3))
        self.chosen = np.full(count, -1)
        """(K,): each marker's point in the last frame, or -1."""
        self.unseen = math.inf
        """Seconds since enough markers were found."""
        self.jumped = False
        """Whether the last step found the subject or a limb anew, so that the pose leapt."""
        self._tracks = np.zeros((count, 11))
        self._wait, self._patience, self._attempt = 0.0, _REVIEW_SECONDS[0], 0

    @property
    def is_following(self) -> bool:
        return self.unseen <= PATIENCE

    @property
    def is_sure(self) -> Bools:
        """(K,): the markers whose point is more than a glimpse, which a ghost could be."""
        return (self._tracks[:, RUN] > 1) | self.jumped

    @property
    def residual(self) -> float:
        """The RMS distance in metres between the labelled points and the model."""
        slips = self._tracks[self.chosen >= 0, SLIP : SLIP + 3]
        return math.sqrt(np.sum(slips**2) / len(slips)) if len(slips) else math.nan

    def step(self, dt: float, points: Floats, given: Ints | None = None) -> Ints:
        """Label `points` (N, 3), which are finite, `dt` seconds after the last ones. Return `chosen`.

        `given` (K,) has the stage's own choice for each marker, or -1. The skeleton can overrule it.
        """
        points = np.ascontiguousarray(points[:MAX_POINTS], float)
        given = np.full(len(self.chosen), -1) if given is None else np.where(given < len(points), given, -1)
        self._wait -= dt
        self.jumped = False
        if dt > 2 * PATIENCE:
            self.unseen = math.inf
        if self.is_following:
            self._follow(dt, points, given)
        if not self.is_following:
            self._acquire(points, given)
        elif self._wait <= 0:
            self._review(points, given)
        return self.chosen

    def reverse(self) -> None:
        """Turn time round: the next frame is the one before the last."""
        self._tracks[:, VELOCITY : VELOCITY + 3] *= -1

    def warm_up(self) -> None:
        """Compile or load every kernel. What it remembers stays as it is."""
        before = self.snapshot()
        points = self.solver.motion(self.model.pose()[None]).points[0, : len(self.chosen)].copy()
        self.solver.warm_up()
        self._search.find(points)
        self._start(self.model.pose(), points, np.arange(len(points)))
        self.step(0.01, points)
        self.restore(before)

    def snapshot(self) -> Snapshot:
        arrays = {"pose": self.pose.copy(), "chosen": self.chosen.copy(), "tracks": self._tracks.copy()}
        return arrays | {"timers": [self.unseen, self._wait, self._patience, self._attempt]}

    def restore(self, snapshot: Snapshot) -> None:
        for key, like in (("pose", self.pose), ("chosen", self.chosen), ("tracks", self._tracks)):
            if np.shape(snapshot[key]) != like.shape:
                raise ValueError(f"The stored {key} does not suit the model.")
        self.chosen, self._tracks = np.array(snapshot["chosen"], int), np.array(snapshot["tracks"], float)
        self.unseen, self._wait, self._patience, self._attempt = snapshot["timers"]
        self._take(np.array(snapshot["pose"], float))

    def _follow(self, dt: float, points: Floats, given: Ints) -> None:
        """Pair by each marker's own track, fit, and pair again by the skeleton too."""
        tracks, pose = self._tracks, self.pose
        chosen, _ = assign(_costs(tracks, self.fitted, points, given, dt, False))
        if np.count_nonzero(chosen >= 0) < self._least:
            self.chosen, self.unseen = np.full(len(chosen), -1), self.unseen + max(dt, 1e-3)
            tracks[:, PLACE : PLACE + 3] += tracks[:, VELOCITY : VELOCITY + 3] * dt
            tracks[:, DOUBT] = np.minimum(tracks[:, DOUBT] + 0.5 * dt, 0.05)
            self._wait = 0.0
            self._attempt *= self.is_following
            return
        # A point that turns up beside a hidden marker may be a ghost, so it pulls only from its second frame.
        trusted = tracks[:, RUN] > 0
        pulling = np.where(trusted | (chosen == given), chosen, -1)
        self._fit(pose, points, pulling)
        chosen, _ = assign(_costs(tracks, self.fitted, points, given, dt, True))
        again = np.where(trusted | (chosen == given), chosen, -1)
        if (again != pulling).any():
            self._fit(pose, points, again)
        self.chosen, self.unseen = chosen, 0.0
        _update(tracks, self.fitted, points, chosen, self._supports, dt)

    def _fit(self, start: Floats, points: Floats, chosen: Ints) -> None:
        poses = start[None].copy()
        self.solver.refine(poses, gather(points, chosen)[None], iterations=6)
        self._take(poses[0])

    def _take(self, pose: Floats) -> None:
        motion = self.solver.motion(pose[None])
        self.pose, self.frames, self.fitted = pose, motion.frames[0], motion.points[0, : len(self.chosen)]

    def _start(self, pose: Floats, points: Floats, given: Ints) -> None:
        """Take `pose`, and begin the tracks of the markers whose points change with it."""
        before, tracks = self.chosen if self.is_following else None, self._tracks
        self._take(pose)
        fresh = np.zeros_like(tracks)
        fresh[:, PLACE : PLACE + 3], fresh[:, DOUBT] = self.fitted, 0.01
        self.chosen, _ = assign(_costs(fresh, self.fitted, points, given, 0.0, True))
        _update(fresh, self.fitted, points, self.chosen, self._supports, 0.0)
        if before is not None:
            same = (before == self.chosen) & (before >= 0)
            fresh[same] = tracks[same]
        self._tracks, self.unseen, self.jumped = fresh, 0.0, True
        self._wait, self._patience = 0.0, _REVIEW_SECONDS[0] / 3

    def _acquire(self, points: Floats, given: Ints) -> None:
        self.chosen, count = np.full(len(given), -1), len(given)
        if self._wait > 0:
            return
        if np.count_nonzero(given >= 0) >= max(self._least, min(6, count)):
            self._start(self._from_labels(points, given), points, given)
        elif len(points) >= 0.5 * count:
            self._wait, self._attempt = (
                _REVIEW_SECONDS[0] * (1 + min(self._attempt // 25, 4)),
                self._attempt + 1,
            )
            found = self._search.find(points, self._attempt - 1)
            # Anything fits a few points. Most markers must be found, and found close.
            if found is not None and found[1].sum() < -0.55 * REWARD * count:
                self._start(found[0], points, given)
                self._attempt = 0
        else:
            self._attempt = 0

    def _from_labels(self, points: Floats, given: Ints) -> Floats:
        self.solver.parameters = self.pose.copy()
        self.solver.find_pose(gather(points, given), rounds=4)
        return self.solver.parameters

    def _review(self, points: Floats, given: Ints) -> None:
        """Where the model fits badly or points are left over, see whether another labelling fits better."""
        search, chosen = self._search, self.chosen
        slips = np.sum(self._tracks[:, SLIP : SLIP + 3] ** 2, axis=1)
        strained: Bools = (chosen >= 0) & (slips > 0.025**2)
        lost: Bools = (chosen < 0) & (len(points) > np.count_nonzero(chosen >= 0))
        overruled = ((given >= 0) & (given != chosen)).any()
        trouble = strained + 0.5 * lost + 0.25 * ((chosen >= 0) & (slips > 0.015**2))
        # A flipped forearm or foot fits nearly as well, so it shows only against the rest of the body.
        usual = max(float(slips[chosen >= 0].mean()), 0.004**2) if self.unseen == 0 else 1.0
        limbs = search.limbs @ (trouble + 0.5 * ((chosen >= 0) & (slips > 4 * usual))) >= 1
        is_astray = trouble[search.trunk].sum() >= 2.5 or np.count_nonzero(limbs) >= 4 or self.unseen > 0
        if not (overruled or limbs.any() or is_astray) or len(points) < self._least:
            return
        self._attempt += 1
        if overruled and self._attempt % 2:
            pose = self._from_labels(points, given)
            found = pose, search.costs(self.solver.markers, points) - 2 * _STAGE_TRUST / len(chosen)
        elif is_astray and (self._attempt % 2 == 0 or not limbs.any()):
            found = search.find(points, self._attempt // 2) or (self.pose, np.zeros(1))
        else:
            found = search.mend(self.pose, points, limbs)
        self._wait = self._patience = min(1.5 * self._patience, _REVIEW_SECONDS[1])
        if found[1].sum() < min(search.costs(self.fitted, points).sum() - 1, -0.3 * REWARD * len(chosen)):
            before = self.snapshot()
            self._start(found[0], points, given)
            if (self.chosen == chosen).all() and np.abs(self.pose - before["pose"]).max() < 0.5:
                self.restore(before)
                self.jumped = False


@kernel
def _costs(tracks: Floats, fitted: Floats, points: Floats, given: Ints, dt: float, is_fitted: bool) -> Floats:
    """Return each pair's cost (K, N). Until `is_fitted`, the model's markers are still the last frame's."""
    costs = np.zeros((len(tracks), len(points)))
    for k in range(len(tracks)):
        move = (tracks[k, VELOCITY] * dt, tracks[k, VELOCITY + 1] * dt, tracks[k, VELOCITY + 2] * dt)
        ahead = scalar.add(scalar.vec_at(tracks, k), move)
        # Skin slips only so far. A track beyond that may sit on a reflection, and gives way to a rival.
        slip = (tracks[k, SLIP], tracks[k, SLIP + 1], tracks[k, SLIP + 2])
        strain = max(scalar.length(slip) / _MOST_SLIP, 1.0)
        skin = scalar.add(scalar.vec_at(fitted, k), scalar.scale(slip, 0.5 / strain))
        hold = 5 / strain**3
        skin = skin if is_fitted else scalar.add(skin, move)
        loose = math.hypot(SPREAD, tracks[k, DOUBT]) + (0.0 if is_fitted else 0.3 * scalar.length(move))
        tight = 0.003 + 15 * dt * dt + 0.15 * scalar.length(move) + (1.5 * dt if tracks[k, RUN] < 2 else 0.0)
        for n in range(len(points)):
            gap = scalar.sub(scalar.vec_at(points, n), skin)
            if scalar.dot(gap, gap) < 0.09:
                cost = surprise(scalar.dot(gap, gap), loose)
                if tracks[k, RUN] == 0:
                    cost += 2.5  # A hidden marker seldom comes back in any one frame.
                else:
                    gap = scalar.sub(scalar.vec_at(points, n), ahead)
                    own = surprise(scalar.dot(gap, gap), tight)
                    # A track may hold a point against a little strain, and the skeleton overrules it beyond.
                    least = min(cost - hold, max(cost - 5, -1.0)) if is_fitted else -math.inf
                    cost = max(min(own, cost + 2), least)
                costs[k, n] = min(cost, 0.0)
        if given[k] >= 0:
            costs[k, given[k]] = min(costs[k, given[k]], 2.0 - _STAGE_TRUST) - 0.5 * _STAGE_TRUST
    return costs


@kernel
def _update(
    tracks: Floats, fitted: Floats, points: Floats, chosen: Ints, supports: Floats, dt: float
) -> None:
    """Move the tracks on. A hidden marker goes with the model, the less surely the fewer others hold it."""
    for k in range(len(tracks)):
        held = 0.0
        for other in range(len(tracks)):
            held += supports[k, other] * (chosen[other] >= 0)
        is_seen = chosen[k] >= 0
        steady = dt > 0 and is_seen == (tracks[k, RUN] > 0)
        for i in range(3):
            slip = points[chosen[k], i] - fitted[k, i] if is_seen else tracks[k, SLIP + i] * 0.5 ** (dt / 0.2)
            place = fitted[k, i] + slip
            if steady:
                tracks[k, VELOCITY + i] = scalar.clamp((place - tracks[k, PLACE + i]) / dt, -15.0, 15.0)
            tracks[k, PLACE + i], tracks[k, SLIP + i] = place, slip
        if is_seen:
            tracks[k, RUN] = min(tracks[k, RUN] + 1, 100.0)
            tracks[k, DOUBT] *= 0.6
        else:
            most = 0.06 if held < 1 else 0.03 if held < 2 else 0.015 if held < 3 else 0.005
            tracks[k, RUN], tracks[k, DOUBT] = 0.0, min(tracks[k, DOUBT] + 0.6 * dt, most)
