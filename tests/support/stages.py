"""Stage data with a known truth: scrambled labels, and a headset in a hidden space."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xrapp.fit.labelling.search import CloudSearch
from xrapp.hands.hinges import from_hinges
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame

HEAD_MARKERS = ("LFHD", "RFHD", "LBHD", "RBHD")
HEAD_OFFSETS = np.array([(-0.065, 0.04, 0.01), (0.06, 0.045, 0.01), (-0.06, 0.03, 0.15), (0.06, 0.025, 0.16)])


class Scrambled(NamedTuple):
    points: np.ndarray
    """(T, K + ghosts, 3), NaN in gaps."""
    truth: np.ndarray
    """(T, K + ghosts): each point's marker, or -1."""


def scramble(positions, rate, seed, lost=0.05, ghosts=3, near=False):
    """Lose samples in gaps of up to half a second, add ghosts, and shuffle each frame.

    Ghosts lie anywhere in the body's box, or with `near`, about 10 cm from a marker.
    """
    random = np.random.default_rng(seed)
    count, markers = positions.shape[:2]
    hidden = np.zeros((count, markers), bool)
    while hidden.mean() < lost:
        length = random.integers(1, int(rate / 2))
        start = random.integers(-length, count)
        hidden[max(start, 0) : max(start + length, 0), random.integers(markers)] = True
    filled = np.where(np.isfinite(positions), positions, np.nanmean(positions, axis=1, keepdims=True))
    if near:
        hosts = random.integers(markers, size=(count, ghosts, 1))
        extra = np.take_along_axis(filled, hosts, axis=1) + random.normal(0, 0.06, (count, ghosts, 3))
    else:
        low, high = filled.min(axis=1, keepdims=True), filled.max(axis=1, keepdims=True)
        extra = low + random.random((count, ghosts, 3)) * (high - low)
    points = np.concatenate([np.where(hidden[..., None], np.nan, positions), extra], axis=1)
    order = np.argsort(random.random(points.shape[:2]), axis=1)
    points = np.take_along_axis(points, order[..., None], axis=1).astype(np.float32)
    return Scrambled(points, np.where((order < markers) & np.isfinite(points[..., 0]), order, -1))


def unlabelled(trial, points):
    return replace(trial, names=(), positions=np.empty((len(points), 0, 3)), unlabelled=points)


class LateAnswers:
    """Answers the questions of a labeller that `asks`, `late` frames after each."""

    def __init__(self, labeller, late):
        self.labeller, self.late, self.search, self.due = labeller, late, CloudSearch(labeller.model), None

    def after_step(self):
        labeller = self.labeller
        if labeller.question is not None:
            self.due, self.answer = self.late, (labeller.asked, self.search.answer(labeller.question))
            labeller.question = None
        if self.due is not None:
            self.due -= 1
            if self.due == 0:
                labeller.hear(*self.answer)


def follow(labeller, scrambled, rate, answers=None):
    """Return the label (T, N) that `labeller` gives each point, live, or -1."""
    labels = np.full(scrambled.truth.shape, -1)
    for points, row in zip(scrambled.points, labels):
        seen = np.flatnonzero(np.isfinite(points[:, 0]))
        chosen = labeller.step(1 / rate, points[seen])
        row[seen[chosen[chosen >= 0]]] = np.flatnonzero(chosen >= 0)
        if answers:
            answers.after_step()
    return labels


def share_right(labels, truth):
    return float((labels == truth)[truth >= 0].mean())


def hidden_stage(random, level=False):
    turn = quat.from_heading(random.uniform(-np.pi, np.pi)) if level else random.normal(size=4)
    return Pose.of(random.uniform(-2, 2, 3) * (1, 0.02 if level else 1, 1), turn)


def poses_at(times, poses, wanted):
    rows = np.hstack([poses[:, :3], quat.unroll(poses[:, 3:])])
    rows = np.array([np.interp(wanted, times, column) for column in rows.T]).T
    return np.hstack([rows[:, :3], quat.normalize(rows[:, 3:])])


def seen_by_stage(times, heads, stage, delay, random, offsets=HEAD_OFFSETS, rate=120.0, noise=0.001):
    """Return times (S,) and head markers (S, K, 3), as a stage at `stage` would see them `delay` late."""
    stage_times = np.arange(times[0] + delay, times[-1], 1 / rate)
    eyes = poses_at(times, heads, stage_times - delay)
    points = eyes[:, None, :3] + quat.rotate(eyes[:, None, 3:], offsets)
    back = stage.inverse()
    return stage_times, quat.rotate(back.rotation, points) + back.position + random.normal(
        0, noise, points.shape
    )


def looking_about(seconds, size=1.0, rate=90.0):
    """Return the times and poses (T, 7) of a head that looks and leans about."""
    times = np.arange(0, seconds, 1 / rate)
    waves = np.sin(times[:, None] * (1.3, 1.9, 0.9, 2.3, 1.6, 2.9) + np.arange(6)) * size
    positions = waves[:, :3] * (0.2, 0.05, 0.2) + (0, 1.6, 0)
    return times, np.hstack([positions, quat.from_rotvec(waves[:, 3:] * (0.4, 0.8, 0.15))])


def alignment_errors(found, stage, delay):
    """Return the errors of the stage's origin in mm, of its rotation in degrees, and of the delay in ms."""
    turn = quat.angle_between(found.stage.rotation, stage.rotation)
    shift = np.linalg.norm(np.subtract(found.stage.position, stage.position))
    return np.array([shift * 1e3, np.degrees(turn), abs(found.delay - delay) * 1e3])


def wearing_headset(trial, frames, stage, delay):
    """Return Frames of `trial`'s markers, `delay` late, and of a headset and hands on the joints `frames`.

    `stage` gives the stage's pose in tracking space at each time.
    """
    times, result = trial.times, []
    heads = poses_at(times, frames[:, humanoid.HEAD], times + delay)
    wrists = [poses_at(times, frames[:, hand], times + delay) for hand in humanoid.HAND]
    for k, time in enumerate(times[times + delay <= times[-1]].tolist()):
        head = stage(time) @ Pose.of_row(heads[k]) @ Pose(humanoid.EYES_FROM_HEAD)
        poses = [stage(time) @ Pose.of_row(wrists[s][k]) @ humanoid.WRIST_FROM_HAND[s] for s in humanoid.Side]
        hands = tuple(from_hinges(s, poses[s], np.full(20, 0.2)) for s in humanoid.Side)
        result.append(Frame(time, head, hands, device_time=time + 500, markers=(trial.marker_frame(k),)))
    return result
