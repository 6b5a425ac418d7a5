"""Keeps the stage lined up with the headset: collects both streams, solves, and notices a recentre."""

import math
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Model
from xrapp.rig.humanoid import HEAD
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.stage.alignment import Alignment, body_points, load_alignment, save_alignment
from xrapp.stage.hand_eye import (
    MIN_SAMPLES,
    Estimate,
    HeadPath,
    level_fit,
    measure_misses,
    realign,
    solve_alignment,
)
from xrapp.stage.state import StageState
from xrapp.stage.worker import Worker
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import label_of, subject_of

MOVED = 0.03
"""Metres. When the head markers miss by more, the tracking space has moved."""
_SOLVE_SECONDS, _CHECK_SECONDS = 1.0, 0.25
_GOOD_ENOUGH = 0.15
"""The share of the tolerance at which solving stops."""
_USABLE = 5.0
"""Up to this many tolerances, an estimate beats the rough guess. It is used, and not saved."""
_RECENTRED = 1.0
"""The doubt after a recentre, which only a good estimate replaces."""
_MAX_TARGETS = 12
KEPT_SECONDS = 30.0
_HEAD_LABELS = ("LFHD", "RFHD", "LBHD", "RBHD")
_HEADSET_WORDS = ("head", "hmd", "quest", "vr")
_CLUSTER = range(3, 13)
"""How many markers a cluster on a headset may have."""


class Target(NamedTuple):
    """What may move with the headset: some markers, or a rigid body."""

    markers: tuple[str, ...] = ()
    body: str = ""

    def pick(self, frame: MarkerFrame) -> bytes:
        names, rows = (frame.body_names, frame.bodies) if self.body else (frame.names, frame.positions)
        hidden = np.full(rows.shape[1], np.nan, np.float32).tobytes()
        wanted = (self.body,) if self.body else self.markers
        return b"".join(rows[names.index(name)].tobytes() if name in names else hidden for name in wanted)

    def points(self, picked: bytes) -> Floats:
        values = np.frombuffer(picked, np.float32).astype(float)
        return body_points(values.reshape(-1, 7)) if self.body else values.reshape(-1, len(self.markers), 3)


def possible_targets(frame: MarkerFrame, models: Mapping[str, Model]) -> list[Target]:
    """Return what may move with the headset, likeliest first. `models` are those of the known subjects."""
    groups: dict[str, list[str]] = {}
    for name in frame.names:
        groups.setdefault(subject_of(name), []).append(name)
    heads, rest = [], [Target(body=name) for name in frame.body_names]
    for subject, names in groups.items():
        labels: tuple[str, ...] = _HEAD_LABELS
        worn = labels
        if model := models.get(subject):
            labels = tuple(each.name for each in model.markers if each.segment == model.segment_names[HEAD])
            worn = model.marker_names
        heads.append(Target(tuple(sorted(names[k] for k in match_labels(labels, names) if k >= 0))))
        # Markers that no body wears may be stuck on the headset, under any name.
        spare = sorted(set(names) - {names[k] for k in match_labels(worn, names) if k >= 0})
        named = [name for name in spare if _is_like_headset(label_of(name))]
        rest += [Target(tuple(each)) for each in (named, spare) if len(each) in _CLUSTER][:1]
    return heads + sorted(rest, key=lambda each: not _is_like_headset(each.body or each.markers[0]))


def _is_like_headset(name: str) -> bool:
    return any(word in name.casefold() for word in _HEADSET_WORDS)


class Track:
    """One stream's last samples, under its own clock."""

    def __init__(self) -> None:
        self.times, self.rows = deque[float](), deque[bytes]()
        self.shift = math.inf
        """The loop's time less the stream's, by the sample that arrived soonest."""

    def add(self, now: float, time: float, row: bytes) -> None:
        if self.times and (time < self.times[-1] or now - time > self.shift + 1):
            self.keep(-1.0)
            self.shift = math.inf
        if math.isfinite(time) and (not self.times or time > self.times[-1] + 0.003):
            self.shift = min(self.shift, now - time)
            self.times.append(time)
            self.rows.append(row)
            self.keep(KEPT_SECONDS)

    def keep(self, seconds: float) -> None:
        while self.times and self.times[-1] - self.times[0] > seconds:
            self.times.popleft()
            self.rows.popleft()

    def last(self, count: int | None = None) -> tuple[Floats, bytes]:
        if count is None:
            return np.array(self.times) + self.shift, b"".join(self.rows)
        indices = range(-min(count, len(self.times)), 0)
        return np.array([self.times[k] for k in indices]) + self.shift, b"".join(
            self.rows[k] for k in indices
        )


def best_estimate(
    head: tuple[Floats, bytes], tracks: dict[Target, tuple[Floats, bytes]], output: Path | None, doubt: float
) -> Estimate | None:
    """Return the estimate of the target that moves most like the head. Save it if it beats `doubt`. Slow."""
    path = head_path(head)
    found = [
        solve_alignment(path, times, target.points(rows), *target) for target, (times, rows) in tracks.items()
    ]
    estimates = [each for each in found if each is not None]
    least = min((each.alignment.residual for each in estimates), default=0.0)
    best = min(
        (each for each in estimates if each.alignment.residual <= 2 * least),
        key=lambda e: e.doubt,
        default=None,
    )
    if best is not None and output is not None and not best.advice and best.doubt < doubt:
        save_alignment(output, best.alignment)
    return best


def head_path(head: tuple[Floats, bytes]) -> HeadPath:
    return HeadPath(head[0], np.frombuffer(head[1]).reshape(-1, 7))


class Aligner:
    """Estimates the stage's pose in tracking space, from a rough guess to a hand-eye calibration."""

    def __init__(self, file: Path | None) -> None:
        """Load `file` if it exists. If not, the alignment is saved there once it is found."""
        is_given = file is not None and file.exists()
        self.alignment = load_alignment(file) if file is not None and is_given else None
        self._output = None if is_given else file
        if self._output is not None and not self._output.parent.is_dir():
            raise XrappError(
                f"The folder of {file} does not exist. Make it, or give --alignment another path."
            )
        self.text = ""
        self._doubt = 0.0 if is_given else math.inf
        self._commands = [] if self.alignment is None else [_command(self.alignment, "file")]
        self._head, self._tracks = Track(), dict[Target, Track]()
        self._known: Any = None
        self._last: Pose | None = None
        self._job: Future[Estimate | None] | None = None
        self._solve_at = self._check_at = -math.inf
        self._pairs: deque[tuple[Pose, Pose]] = deque(maxlen=24)
        self.residual = math.nan
        """Metres: how far the head markers are from where the headset has them, of late."""

    @property
    def has_head(self) -> bool:
        return self._last is not None

    @property
    def is_unsaved(self) -> bool:
        """Whether a file was asked for, and no alignment has been good enough for it."""
        return self._output is not None and not self._output.exists()

    @property
    def _best(self) -> float:
        """The doubt that a new estimate must beat. A good one always replaces a provisional one."""
        return max(0.85 * self._doubt, 1.0) if self._doubt >= 1 else 0.85 * self._doubt

    def begin_again(self) -> None:
        self._doubt = math.inf
        self._forget(-1.0)

    def watch(self, frame: Frame, stage: StageState, worker: Worker) -> None:
        """Take the head of a Frame that has been stepped, and the stage frames that came with it."""
        now, head = frame.time, frame.head
        if head is None or not head.is_finite:
            return
        if self._last is not None and _leaps(self._last, head):
            self._forget(-1.0)
        self._last = head
        for time, pose in (
            *((each.device_time, each.head) for each in frame.skipped),
            (frame.device_time, head),
        ):
            if pose is not None and pose.is_finite:
                self._head.add(now, now if math.isnan(time) else time, np.concatenate(pose).tobytes())
        for each in stage.labelled:
            self._find_targets(each, stage)
            for target, track in self._tracks.items():
                track.add(now, each.time, target.pick(each))
        if now >= self._check_at and stage.labelled:
            self._check_at = now + _CHECK_SECONDS
            if self.alignment is None and not self._tracks and len(self._head.times) > MIN_SAMPLES:
                self._say("Exact alignment needs head markers or a rigid body on the headset")
            if self.alignment is None:
                self._guess(head, stage, now)
            else:
                self._check(self.alignment)
        if self._job is None and now >= self._solve_at and self._doubt > _GOOD_ENOUGH and stage.labelled:
            self._solve_at = now + _SOLVE_SECONDS * (1 if self._doubt > 1 else 2)
            self._solve(worker, self._best)
        self._collect()

    def finish(self) -> None:
        """Solve once more for the file, so that the last seconds of movement count too."""
        if self._output is not None and self._doubt > _GOOD_ENOUGH:
            self._job = None
            self._solve(Worker(False), self._doubt)
            self._collect()

    def _solve(self, worker: Worker, doubt: float) -> None:
        tracks = {key: each.last() for key, each in self._tracks.items() if len(each.times) >= MIN_SAMPLES}
        if tracks and len(self._head.times) >= MIN_SAMPLES:
            self._job = worker.submit(best_estimate, self._head.last(), tracks, self._output, doubt)

    def _collect(self) -> None:
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            try:
                self._hear(job.result())
            except XrappError as error:
                warn(f"The alignment was not saved. {error}")
                self._output = None

    def take_commands(self) -> list[Command]:
        commands, self._commands = self._commands, []
        return commands

    def _say(self, text: str, seconds: float = 6.0) -> None:
        if text != self.text:
            self.text = text
            self._commands.append(Command.of("stage_status", text=text, seconds=seconds))

    def _forget(self, seconds: float) -> None:
        self._job = None
        self._pairs.clear()
        for track in (self._head, *self._tracks.values()):
            track.keep(seconds)

    def _find_targets(self, frame: MarkerFrame, stage: StageState) -> None:
        known = (
            frame.names,
            frame.body_names,
            [each.subject for each in stage.people.values()],
            self.alignment,
        )
        if known == self._known:
            return
        self._known, targets = known, [_target(self.alignment)] if self.alignment else []
        targets += possible_targets(frame, {name: p.subject.model for name, p in stage.people.items()})
        targets = [each for each in targets if any(each)]
        self._tracks = {target: self._tracks.get(target) or Track() for target in targets[:_MAX_TARGETS]}

    def _hear(self, estimate: Estimate | None) -> None:
        if estimate is None:
            return
        if not estimate.fits:
            self._forget(4.0)  # Perhaps the headset was put on, or recentred, meanwhile.
            if self.alignment is None:
                self._say("No markers or rigid body move with the headset")
            return
        is_wanted = self._doubt > _RECENTRED
        if estimate.doubt < min(self._best, _USABLE):
            found, was_good = estimate.alignment, self._doubt <= 1
            self.alignment, self._doubt, self.residual = found, estimate.doubt, found.residual
            self._commands.append(_command(found, "provisional" if estimate.advice else "solved"))
            if not estimate.advice and not was_good:
                self._say(f"Aligned: {found.residual * 1e3:.1f} mm, delay {found.delay * 1e3:.0f} ms", 3.0)
        if is_wanted and estimate.advice:
            self._say(f"To align the stage, {estimate.advice}", 30.0)

    def _check(self, alignment: Alignment) -> None:
        track = self._tracks.get(_target(alignment))
        if track is None or len(track.times) < 20 or len(self._head.times) < 20:
            return
        (times, rows), head = track.last(30), head_path(self._head.last(60))
        points = _target(alignment).points(rows)
        misses = measure_misses(alignment, head, times, points)
        if len(misses) < 10:
            return
        self.residual = float(np.median(misses))
        if self.residual > MOVED and np.count_nonzero(np.isfinite(points[..., 0]).any(axis=0)) >= 2:
            again = realign(alignment, head, times, points)
            if again.residual < MOVED / 3:
                self.alignment, self.residual, self._doubt = (
                    again,
                    again.residual,
                    max(self._doubt, _RECENTRED),
                )
                self._commands.append(_command(again, "recentre"))
                self._say("The headset was recentred, and the stage has followed", 3.0)
                self._forget(0.2)
            elif (misses > MOVED).mean() > 0.9 and len(self._head.times) > 100:
                self._doubt = math.inf
                self._say("Out of line with the stage: move your head more")

    def _guess(self, head: Pose, stage: StageState, now: float) -> None:
        """Until there is better, line the fitted head up with the tracked one. It needs no head markers."""
        person = stage.people.get(stage.local)  # type: ignore[arg-type]
        if person is None or now - person.seen_at > 0.05:
            self._check_at = now
            return
        self._pairs.append((person.eyes, head))
        source, target = (np.array([_probes(pair[k]) for pair in self._pairs]).reshape(-1, 3) for k in (0, 1))
        guess = level_fit(source, target)
        x, y, z = guess.position
        guess = Pose((x, 0.0 if abs(y) < 0.15 else y, z), guess.rotation)  # Both usually know the floor.
        old, new = (
            np.linalg.norm(quat.rotate(p.rotation, source) + p.position - target, axis=1).mean()
            for p in (stage.pose, guess)
        )
        if new < 0.25 and old > new + 0.04:
            self._commands.append(_command(replace(Alignment(), stage=guess, residual=float(new)), "rough"))


def _probes(eyes: Pose) -> list[Any]:
    """The eyes, and a point level ahead of them that stands for their heading."""
    x, _, z = Pose.on_floor(0, 0, eyes.heading).rotate((0.0, 0.0, -0.2))
    return [eyes.position, np.add(eyes.position, (x, 0.0, z))]


def _leaps(before: Pose, after: Pose) -> bool:
    turn = abs(sum(a * b for a, b in zip(before.rotation, after.rotation)))
    return math.dist(before.position, after.position) > 0.15 or turn < math.cos(0.2)


def _target(alignment: Alignment) -> Target:
    return Target(tuple(alignment.markers), alignment.body)


def _command(alignment: Alignment, cause: str) -> Command:
    position, rotation = alignment.stage
    return Command.of(
        "stage_pose",
        position=position,
        rotation=rotation,
        delay=alignment.delay,
        residual=alignment.residual,
        cause=cause,
    )
