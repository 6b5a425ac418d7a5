"""Labelling by the skeleton: each frame, pair the points with where the markers are expected, and fit."""

import math

import numpy as np

from xrapp.fit.labelling.matching import REWARD, SPREAD, assign, gather, surprise
from xrapp.fit.labelling.search import CloudSearch, Question
from xrapp.fit.model import Model
from xrapp.kernels import kernel
from xrapp.snapshot import Snapshot, Stored, Via, keys
from xrapp.spatial import scalar
from xrapp.spatial.types import Bools, Floats, Ints

MAX_POINTS = 400
"""Of a frame with more, the stage's labelled points and the first of the others are used."""
PATIENCE = 0.1
"""Seconds without enough markers after which the subject is lost."""

_REVIEW_SECONDS = (0.04, 0.5)
"""The wait after a search, and how long it grows while searches change nothing."""
_ANSWER_SECONDS = 0.5
"""A question that has had no answer for this long is given up."""
_CATCH_UP = 4
"""The most frames through which a late answer is followed to the present."""
PLACE, VELOCITY, SLIP, DOUBT, RUN, COLUMNS = 0, 3, 6, 9, 10, 11
"""A track's columns. SLIP is where it was last seen from its place on the model, and RUN counts frames."""
STAGE_TRUST = 4.0
"""What the stage's own label is worth, beside a pair's cost."""
_MOST_SLIP = 0.03


class Labeller(Stored):
    """Follows one calibrated subject. Equal input gives equal output, also after `restore`.

    A search takes as long as thirty frames. With `asks`, the labeller makes none among unlabelled points: it
    sets `question`, goes on following, and takes the result of `CloudSearch.answer` through `hear`.
    """

    stored = keys(
        "pose chosen",
        tracks="_tracks",
        timers=["unseen", "_wait", "_patience", "_attempt", "asked"],
        since="_since",
        answer=Via("_answer", np.array),
    )

    def __init__(self, model: Model, asks: bool = False) -> None:
        self._search, self._asks = CloudSearch(model), asks
        self.model, self.solver = model, self._search.solver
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
        self.question: Question | None = None
        """What it has newly asked. Whoever will answer takes it away."""
        self.asked = 0
        """The number of its last question."""
        self._since: list[tuple[float, Floats, Ints]] = []
        """While it waits: the arguments of each step, from that of the question on."""
        self._answer: Floats | None = None
        self._tracks = np.zeros((count, COLUMNS))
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
        if self._since:
            self._await_answer(dt, points, given)
        if not self.is_following:
            self._acquire(points, given)
        elif self._wait <= 0 and not self._since and not self.jumped:
            self._review(points, given)
        return self.chosen

    def hear(self, number: int, pose: Floats | None) -> None:
        """Take the answer to question `number`, for the next step. One that was given up is ignored."""
        if pose is not None and (pose.shape != self.pose.shape or not np.isfinite(pose).all()):
            raise ValueError(f"A pose of {self.model.name} is {len(self.pose)} finite numbers.")
        if number == self.asked and self._since:
            self._answer, self._since = pose, [] if pose is None else self._since

    def reverse(self) -> None:
        """Turn time round: the next frame is the one before the last."""
        self._tracks[:, VELOCITY : VELOCITY + 3] *= -1

    def warm_up(self) -> None:
        """Compile or load every kernel. What it remembers stays as it is."""
        before = self.snapshot()
        points = self.solver.motion(self.model.pose()[None]).points[0, : len(self.chosen)].copy()
        self._search.warm_up()
        self._start(self.model.pose(), points, np.arange(len(points)))
        self._follow(0.01, points, self.chosen)
        self.restore(before)

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        # Kernels check no bounds, so a shape that does not suit the model is refused here.
        self._since = [
            (
                dt,
                np.array(points, float).reshape(-1, 3),
                np.minimum(given, len(points) - 1).reshape(len(self.chosen)),
            )
            for dt, points, given in self._since
        ]
        self._answer = None if self._answer is None else self._answer.astype(float).reshape(self.pose.shape)
        self._take(self.pose)

    def _follow(self, dt: float, points: Floats, given: Ints) -> None:
        """Pair by each marker's own track, fit, and pair again by the skeleton too."""
        tracks, pose = self._tracks, self.pose
        chosen, _ = assign(track_costs(tracks, self.fitted, points, given, dt, False))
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
        chosen, _ = assign(track_costs(tracks, self.fitted, points, given, dt, True))
        again = np.where(trusted | (chosen == given), chosen, -1)
        if (again != pulling).any():
            self._fit(pose, points, again)
        self.chosen, self.unseen = chosen, 0.0
        update_tracks(tracks, self.fitted, points, chosen, self._supports, dt)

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
        self.chosen, _ = assign(track_costs(fresh, self.fitted, points, given, 0.0, True))
        update_tracks(fresh, self.fitted, points, self.chosen, self._supports, 0.0)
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
            self._start(self._search.from_labels(self.pose, points, given), points, given)
        elif len(points) < 0.5 * count:
            self._attempt = 0
        elif not self._since:
            self._wait = _REVIEW_SECONDS[0] * (1 + min(self._attempt // 25, 4))
            self._attempt += 1
            self._ask(Question(points, self._to_beat(points), self.pose, self._attempt - 1), given)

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
        self._wait = self._patience = min(1.5 * self._patience, _REVIEW_SECONDS[1])
        question = Question(points, self._to_beat(points), self.pose, self._attempt // 2)
        if overruled and self._attempt % 2:
            question = question._replace(given=given, to_beat=question.to_beat + 2 * STAGE_TRUST)
        elif not is_astray or (self._attempt % 2 and limbs.any()):
            question = question._replace(limbs=limbs)
        self._ask(question, given)

    def _to_beat(self, points: Floats) -> float:
        """Anything fits a few points. Most markers must be found, and closer than they are now."""
        most = REWARD * len(self.chosen)
        return (
            min(self._search.cost(self.pose, points) - 1, -0.3 * most) if self.is_following else -0.55 * most
        )

    def _ask(self, question: Question, given: Ints) -> None:
        if self._asks:
            self.question, self._since = question, [(0.0, question.points, given)]
            self.asked += 1
        elif (pose := self._search.answer(question)) is not None:
            self._adopt(pose, question.points, given)

    def _await_answer(self, dt: float, points: Floats, given: Ints) -> None:
        self._since.append((dt, points, given))
        if self._answer is not None:
            answer, since, self._answer, self._since = self._answer, self._since, None, []
            pose = self._caught_up(answer, since)
            allowance = 2 * STAGE_TRUST * ((given >= 0) & (given != self.chosen)).any()
            if self._search.cost(pose, points) < self._to_beat(points) + allowance:
                self._adopt(pose, points, given)
        elif sum(step[0] for step in self._since) > _ANSWER_SECONDS:
            self._since = []

    def _caught_up(self, pose: Floats, since: list[tuple[float, Floats, Ints]]) -> Floats:
        """Return where following leads from `pose`, which suits the first of the steps `since`."""
        present, self.unseen = self.snapshot(), math.inf
        self._start(pose, *since[0][1:])
        stride = math.ceil((len(since) - 1) / _CATCH_UP)
        for first in range(1, len(since), stride):
            steps = since[first : first + stride]
            self._follow(sum(step[0] for step in steps), *steps[-1][1:])
        pose = self.pose
        self.restore(present)
        self.jumped = False
        return pose

    def _adopt(self, pose: Floats, points: Floats, given: Ints) -> None:
        """Go on from a pose that a search found, unless it is the present one."""
        if not self.is_following:
            self._attempt = 0
            return self._start(pose, points, given)
        before = self.snapshot()
        self._start(pose, points, given)
        if (self.chosen == before["chosen"]).all() and np.abs(self.pose - before["pose"]).max() < 0.5:
            self.restore(before)
            self.jumped = False


@kernel
def track_costs(
    tracks: Floats, fitted: Floats, points: Floats, given: Ints, dt: float, is_fitted: bool
) -> Floats:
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
            costs[k, given[k]] = min(costs[k, given[k]], 2.0 - STAGE_TRUST) - 0.5 * STAGE_TRUST
    return costs


@kernel
def update_tracks(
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
