"""Solves for a stage's pose, the head markers' offsets and the delay, from a stretch of head movement.

For each sample of a point p on the head, `R p(t + delay) + shift = eyes(t) offset`. Given R and the delay
the rest is linear, so the cost is a quadratic form in R, which is searched whole. Gauss-Newton then refines
everything, and its covariance says whether the head moved enough, and whether both spaces have one vertical.
"""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from xrapp.fit.solver import align
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Bools, Floats, Ints
from xrapp.stage.alignment import CORNERS, Alignment

DELAYS: Floats = np.arange(-0.15, 0.36, 0.05)
"""Seconds: where the search starts from. A delay far outside is not found."""
TOLERANCE = (0.003, math.radians(0.3), 0.003)
"""Metres, radians and seconds: what three standard errors must stay within."""
MAX_RESIDUAL = 0.015
"""Metres. Points that miss by more do not move with this head."""
MIN_SAMPLES = 60

_GRID = 0.002
_MAX_GAP = 0.1
_MAX_SAMPLES = 8000
_LEAST_NOISE = 3e-4
_TILT = math.radians(0.3)
"""How far apart the two spaces' verticals usually are, about each axis, where they are not the same."""


class Estimate(NamedTuple):
    """An alignment, and how well the movement determined it."""

    alignment: Alignment
    errors: tuple[float, float, float]
    """Three standard errors: of the position near the head in metres, the rotation, and the delay."""

    @property
    def doubt(self) -> float:
        """The largest error against its tolerance."""
        return max(error / most for error, most in zip(self.errors, TOLERANCE))

    @property
    def fits(self) -> bool:
        return self.alignment.residual < MAX_RESIDUAL

    @property
    def advice(self) -> str:
        """What the wearer should do, or nothing if the estimate is good."""
        if not self.fits:
            return "these markers do not move with the headset"
        if self.doubt <= 1:
            return ""
        position, rotation, delay = (error / most for error, most in zip(self.errors, TOLERANCE))
        if position >= max(rotation, delay):
            return "move your head more: look up, down, left and right"
        return "move your head more: " + ("lean or step about" if rotation > delay else "a little faster")


class HeadPath:
    """The eyes' pose at any time, from `poses` (T, 7) at rising `times` (T,)."""

    def __init__(self, times: Floats, poses: Floats) -> None:
        self._times, rows = times, np.hstack([poses[:, :3], quat.unroll(poses[:, 3:])])
        self._grid = np.arange(times[0], times[-1] + _GRID, _GRID)
        # Interpolation halves the noise between samples, which would draw the delay there. A local
        # parabola evens that out, and leaves movement as it is.
        x = np.arange(-15, 16)
        weights = np.linalg.pinv(np.vander(x, 3))[2]
        padded = np.concatenate([times[0] + x[:15] * _GRID, self._grid, self._grid[-1] + x[16:] * _GRID])
        self._rows = np.array(
            [np.convolve(np.interp(padded, times, row), weights, "valid") for row in rows.T]
        )

    def covers(self, times: Floats) -> Bools:
        """Return which of `times` lie between two close samples, away from the ends."""
        after = np.clip(np.searchsorted(self._times, times), 1, len(self._times) - 1)
        inside = (times > self._times[0] + 0.04) & (times < self._times[-1] - 0.04)
        return inside & (self._times[after] - self._times[after - 1] < _MAX_GAP)

    def at(self, times: Floats) -> tuple[Floats, Floats]:
        """Return positions (N, 3) and rotations (N, 4)."""
        rows = np.array([np.interp(times, self._grid, row) for row in self._rows]).T
        return rows[:, :3], quat.normalize(rows[:, 3:])

    def carry(self, times: Floats, offsets: Floats) -> Floats:
        """Return where `offsets` (N, 3) in the eyes' space are."""
        positions, rotations = self.at(times)
        return positions + quat.rotate(rotations, offsets)


class _Samples(NamedTuple):
    """The sightings of the points on the head."""

    times: Floats
    columns: Ints
    points: Floats

    @staticmethod
    def of(times: Floats, points: Floats) -> "_Samples":
        columns, rows = np.nonzero(np.isfinite(points).all(axis=2).T)
        return _Samples(times[rows], columns, points[rows, columns].astype(float))

    def only(self, chosen: Bools | slice) -> "_Samples":
        return _Samples(self.times[chosen], self.columns[chosen], self.points[chosen])

    def thinned(self, most: int) -> "_Samples":
        return self.only(slice(None, None, len(self.times) // most + 1))


def solve_alignment(
    head: HeadPath, times: Floats, points: Floats, markers: tuple[str, ...] = (), body: str = ""
) -> Estimate | None:
    """Align `points` (S, K, 3), seen by the stage at `times` (S,), with the head. NaN is a gap.

    The points are the head `markers`, or the `body_points` of the rigid `body`. Both streams' times are on
    one clock, but for the delay. Return None if they hardly overlap.
    """
    samples = _Samples.of(times, points)
    start = _search(head, samples.thinned(400), points.shape[1])
    if start is None:
        return None
    turn, delay = start
    samples = samples.only(head.covers(samples.times - delay)).thinned(_MAX_SAMPLES)
    stage, delay, offsets, residual, errors = _refine(head, samples, points.shape[1], turn, delay)
    alignment = Alignment(stage, delay, residual)
    if body:
        rotation, position = align(CORNERS, offsets, np.ones(len(CORNERS)))
        return Estimate(replace(alignment, body=body, mount=Pose.of(position, rotation)), errors)
    used = np.bincount(samples.columns, minlength=len(markers)) >= 10
    found = {name: (x, y, z) for name, (x, y, z), ok in zip(markers, offsets.tolist(), used) if ok}
    return Estimate(replace(alignment, markers=found), errors)


def measure_misses(alignment: Alignment, head: HeadPath, times: Floats, points: Floats) -> Floats:
    """Return how far each usable sample of `points` (S, K, 3) is from where the headset has it, in metres."""
    seen, wanted = _pairs(alignment, head, times, points)
    return np.linalg.norm(
        quat.rotate(alignment.stage.rotation, seen) + alignment.stage.position - wanted, axis=1
    )


def realign(alignment: Alignment, head: HeadPath, times: Floats, points: Floats) -> Alignment:
    """Find the stage again after a recentre. With the offsets and delay known, the head need not move."""
    seen, wanted = _pairs(alignment, head, times, points)
    seen = quat.rotate(alignment.stage.rotation, seen) + alignment.stage.position
    turn = level_fit(seen, wanted)
    misses = quat.rotate(turn.rotation, seen) + turn.position - wanted
    return replace(alignment, stage=turn @ alignment.stage, residual=float(np.sqrt(3 * np.mean(misses**2))))


def level_fit(source: Floats, target: Floats) -> Pose:
    """Return the turn about +Y and the shift that best carry the points `source` (N, 3) to `target`."""
    a, b = source - source.mean(axis=0), target - target.mean(axis=0)
    sine, cosine = np.sum(a[:, 2] * b[:, 0] - a[:, 0] * b[:, 2]), np.sum(a[:, ::2] * b[:, ::2])
    turn = quat.from_heading(math.atan2(sine, cosine))
    return Pose.of(target.mean(axis=0) - quat.rotate(turn, source.mean(axis=0)), turn)


def _pairs(alignment: Alignment, head: HeadPath, times: Floats, points: Floats) -> tuple[Floats, Floats]:
    samples = _Samples.of(times, points)
    samples = samples.only(head.covers(samples.times - alignment.delay))
    return samples.points, head.carry(samples.times - alignment.delay, alignment.offsets[samples.columns])


@cache
def _all_turns() -> tuple[Floats, Floats]:
    """Return rotations (N, 4) about 15 degrees apart, and each as its matrix's 9 numbers and a 1."""
    turns = np.vstack(
        [quat.from_heading(np.arange(72) * math.tau / 72), np.random.default_rng(0).normal(size=(3000, 4))]
    )
    turns = quat.normalize(turns)
    return turns, np.hstack([quat.to_matrix(turns).reshape(-1, 9), np.ones((len(turns), 1))])


def _linear_part(rotations: Floats, columns: Ints, count: int) -> Floats:
    """Return the residuals' derivative (N, 3, 3 + 3K) by the shift and the offsets."""
    matrix = np.zeros((len(columns), 1 + count, 3, 3))
    matrix[:, 0] = np.eye(3)
    matrix[np.arange(len(columns)), 1 + columns] = -quat.to_matrix(rotations)
    return matrix.transpose(0, 2, 1, 3).reshape(len(columns), 3, -1)


def _search(head: HeadPath, samples: _Samples, count: int) -> tuple[Floats, float] | None:
    """Return the rotation and delay to start from."""
    turns, flat = _all_turns()
    best: tuple[float, Floats, float] | None = None
    for delay in DELAYS.tolist():
        times, columns, points = samples.only(head.covers(samples.times - delay))
        if len(times) < MIN_SAMPLES:
            continue
        positions, rotations = head.at(times - delay)
        linear = _linear_part(rotations, columns, count).reshape(3 * len(times), -1)
        turned = np.einsum("ij,nk->nijk", np.eye(3), points - points.mean(axis=0)).reshape(-1, 9)
        rest = np.hstack([turned, -positions.reshape(-1, 1)])
        mixed = linear.T @ rest
        form = rest.T @ rest - mixed.T @ np.linalg.solve(linear.T @ linear + 1e-6 * np.eye(len(mixed)), mixed)
        costs = np.sum(flat @ form * flat, axis=1) / len(times)
        if best is None or costs.min() < best[0]:
            best = (float(costs.min()), turns[costs.argmin()], delay)
    return None if best is None else best[1:]


def _refine(
    head: HeadPath, samples: _Samples, count: int, turn: Floats, delay: float
) -> tuple[Pose, float, Floats, float, tuple[float, float, float]]:
    """Gauss-Newton with Cauchy's loss. Return the stage, delay, offsets, residual and errors."""
    times, columns, points = samples
    centre = points.mean(axis=0)
    shift, offsets = head.at(times - delay)[0].mean(axis=0), np.zeros((count, 3))
    for step_count in range(25):
        moment, own = times - delay, offsets[columns]
        positions, rotations = head.at(moment)
        levers = quat.rotate(turn, points - centre)
        misses = levers + shift - positions - quat.rotate(rotations, own)
        speeds = (head.carry(moment + 0.008, own) - head.carry(moment - 0.008, own)) / 0.016
        spins = np.cross(np.eye(3), levers[:, None]).transpose(0, 2, 1)
        jacobian = np.concatenate([spins, speeds[..., None], _linear_part(rotations, columns, count)], axis=2)
        squares = np.sum(misses**2, axis=1)
        weights = 1 / (1 + squares / (9 * np.median(squares) + 1e-8))
        rows = (jacobian * np.sqrt(weights)[:, None, None]).reshape(3 * len(times), -1)
        covariance = np.linalg.inv(rows.T @ rows + 1e-6 * np.eye(rows.shape[1]))
        step = -covariance @ (rows.T @ (misses * np.sqrt(weights)[:, None]).ravel())
        step *= min(1.0, 0.5 / (np.linalg.norm(step[:3]) + 1e-12), 0.1 / (abs(step[3]) + 1e-12))
        turn, delay = quat.mul(quat.from_rotvec(step[:3]), turn), delay + float(step[3])
        shift, offsets = shift + step[4:7], offsets + step[7:].reshape(-1, 3)
        if np.abs(step).max() < 2e-5 and step_count > 1:
            break
    kept = misses[weights > 0.2]
    variance = max(float(np.mean(kept**2)), _LEAST_NOISE**2)
    # Errors that wander, unlike noise, do not average out over a few samples.
    likeness = np.clip(np.mean(kept[1:] * kept[:-1]) / variance, 0.0, 0.8)
    covariance *= variance * (1 + likeness) / (1 - likeness)
    step = _levelling(turn, covariance)
    turn, delay = quat.mul(quat.from_rotvec(step[:3]), turn), delay + float(step[3])
    shift, offsets = shift + step[4:7], offsets + step[7:].reshape(-1, 3)
    parts = (slice(4, 7), slice(0, 3), slice(3, 4))
    position, rotation, lag = (3 * math.sqrt(abs(np.linalg.eigvalsh(covariance[p, p])[-1])) for p in parts)
    stage = Pose.of(shift - quat.rotate(turn, centre), turn)
    return stage, delay, offsets, float(np.sqrt(3 * np.mean(kept**2))), (position, rotation, lag)


def _levelling(turn: Floats, covariance: Floats) -> Floats:
    """Return the step of all unknowns towards a shared vertical, as far as the data make that likely.

    Beforehand it is as likely as a tilt of about `_TILT`. So a tilt that noise explains is taken out, and
    one that stands clear of the noise stays.
    """
    axes = [0, 2]
    tilt = quat.to_rotvec(quat.between(quat.rotate(turn, (0.0, 1.0, 0.0)), (0.0, 1.0, 0.0)))[axes]
    noise = covariance[np.ix_(axes, axes)]
    level, tilted = (
        -0.5 * (tilt @ np.linalg.solve(spread, tilt) + np.linalg.slogdet(spread)[1])
        for spread in (noise, noise + _TILT**2 * np.eye(2))
    )
    return math.exp(level - np.logaddexp(level, tilted)) * covariance[:, axes] @ np.linalg.solve(noise, tilt)
