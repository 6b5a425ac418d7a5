"""Finds a recentre in the head's own path, for runtimes that announce it late, without its size, or never.

A recentre moves the head along the floor and turns it about the vertical between one frame and the next.
A real head cannot do that. A large jump is undone at once, against the path's extrapolation. A few frames
later one smooth curve with a step in it is fitted to both sides, which refines that, and finds small jumps.

Lengths here are in centimetres and angles in degrees, so that 1 is the error that is tolerated in either.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import warn
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats

_LEVEL, _PLACE, _HEADING, _HEIGHT, _TILT = slice(0, 3), slice(0, 2), 2, 3, slice(4, 7)
"""The columns of a sample's values. A recentre changes the first three, and never the tilt."""
_SIDE = 4
"""Samples on each side of a step that the curve is fitted to."""
_KEPT = 48
_LEAST, _NOISE = 0.8, 0.3
"""The least jump that counts as a recentre, and the least that is undone if the runtime announced one."""
_ACCELERATION, _SPEED = np.array([6000.0, 6000.0, 12000.0]), np.array([600.0, 600.0, 900.0])
"""More than a head does, a second squared and a second."""
_HIGHEST = 30.0
"""A jump in height beyond this is tracking that has only now found the room."""
_SLIP = 0.05
"""Seconds by which a streamed pose can be early or late. That makes a step along the path."""
_FRAME = 1 / 70
"""Seconds between the frames of the slowest display."""
_NEAR = 0.1
"""Seconds between the time that an event names and the jump."""
_SHORT_GAP, _LONG_GAP = 0.12, 5.0
"""Seconds without a head over which its path can be followed, and over which it is taken to have stayed."""


class Jump(NamedTuple):
    """A recentre, for the record."""

    source: str
    """What gave its size: `runtime`, `head`, `guess` if the head was not seen just then, or `none`."""
    correction: Pose = Pose()
    """From tracking space as the recentre left it to tracking space as it was."""

    def report(self) -> dict[str, Any]:
        """Return a `recentred` event's details: where the origin was put, before that was undone."""
        if self.source in ("guess", "none"):
            warn(
                "The headset was recentred while the head could not be followed, so positions from now on "
                "may not match the earlier ones. The `recentred` event says when."
            )
        (x, _, z), degrees = self.correction.position, math.degrees(self.correction.heading)
        size = {"x": round(x, 4), "z": round(z, 4), "degrees": round(degrees, 2)}
        return {"source": self.source} | ({} if self.source == "none" else size)


@dataclass(slots=True)
class _Sample:
    time: float
    values: Floats
    """(7,): x, z, the unwrapped heading, the height, and the vertical in the head's own space."""
    follows_loss: bool
    surprise: float = 0.0
    """How far from the extrapolation it came in place or heading."""
    undone: Pose | None = None
    """The correction that has been made between the sample before and this one."""


class HeadPath:
    """The head's last half second in tracking space. Times are the runtime's, in seconds."""

    def __init__(self, is_always_told: bool = False) -> None:
        """Where every recentre is announced, any other jump is left as it was measured."""
        self._is_always_told = is_always_told
        self._samples: list[_Sample] = []
        self._announced: list[float] = []
        self._is_lost = True
        self._correction: Pose | None = None
        self._jumps: list[Jump] = []

    def announce(self, time: float) -> None:
        """Hear that the runtime recentres at about `time`, by an amount that it does not give."""
        self._announced.append(time)

    def interrupt(self) -> None:
        """Hear that the head is not tracked. It may turn up anywhere, and rightly so."""
        self._is_lost = True

    def withdraw(self, time: float) -> Pose | None:
        """Return what was undone near `time`, because the runtime has now given that recentre's true size."""
        total = None
        for index in self._near(time):
            if (undone := self._samples[index].undone) is not None:
                total = undone @ (total or Pose())
        if total is not None or (self._samples and time <= self._samples[-1].time):
            # The runtime's correction comes late, and would look like another jump.
            self._samples, self._is_lost = [], True
        return total

    def follow(self, time: float, head: Pose) -> tuple[Pose | None, list[Jump]]:
        """Take a tracked head. Return the correction that it and all later poses need, and new recentres."""
        samples = self._samples
        if samples and time <= samples[-1].time:
            return None, []
        self._correction, self._jumps = None, []
        samples.append(_Sample(time, _values(head, samples[-1] if samples else None), self._is_lost))
        self._is_lost = False
        del samples[:-_KEPT]
        if len(samples) > 1:
            self._check_newest()
        if len(samples) > _SIDE:
            self._check_both_sides(len(samples) - _SIDE)
        self._announced = [each for each in self._announced if each > time or not self._settle(each)]
        return self._correction, self._jumps

    def _check_newest(self) -> None:
        """Undo a jump that no head could have made."""
        index = len(self._samples) - 1
        before, sample = self._samples[-2:]
        step = self._unexpected(index)
        sample.surprise = _size(step)
        if self._is_always_told or sample.surprise < _LEAST or sample.follows_loss or before.follows_loss:
            return
        gap = sample.time - before.time
        span = sample.time - self._samples[max(index - 2, 0)].time
        reach = np.minimum(_ACCELERATION * gap * span / 2, _SPEED * gap)
        allowed = reach + _LEAST + 3 * self._roughness(index) + self._catching_up(index, _SLIP)
        if (np.abs(step[_LEVEL]) > allowed).any() and _is_level(step, allowed[_HEADING]):
            self._undo(index, step, "head" if gap <= _SHORT_GAP else "guess")

    def _check_both_sides(self, index: int) -> None:
        """Refine what was undone at `index`, or undo a small step that has proved to last."""
        sample = self._samples[index]
        is_plain = self._is_always_told or sample.surprise < _LEAST / 2
        if (sample.undone is None and is_plain) or (fit := self._fit(index)) is None:
            return
        step, error, velocity = fit
        if sample.undone is not None:
            self._refine(index, step)
            return
        slip = np.clip(step @ velocity / (velocity @ velocity + 1e-9), -_SLIP, _SLIP)
        # Between the ticks of a slow loop, a real twitch can look like a step.
        twitch = _ACCELERATION[_HEADING] * self._gap(index) * max(self._gap(index) - _FRAME, 0.0)
        doubt = 5 * error + twitch + _size(self._catching_up(index, 0.0))
        is_off_path = np.linalg.norm(step - slip * velocity) > doubt + _size(step) / 8
        if _size(step) > _LEAST + doubt and is_off_path and _is_level(step, _size(step) / 4 + error):
            self._undo(index, step, "head")

    def _settle(self, time: float) -> bool:
        """Look for an announced recentre with less doubt than for any other. Return whether that is over."""
        samples, near = self._samples, self._near(time)
        if any(samples[index].undone is not None for index in near):
            return True
        near = [index for index in near if self._gap(index) <= _LONG_GAP]
        clear = [index for index in near if samples[index].surprise > _LEAST + 4 * self._roughness(index)]
        if clear:
            index = max(clear, key=lambda each: samples[each].surprise)
            self._undo(index, self._unexpected(index), "head" if self._gap(index) <= _SHORT_GAP else "guess")
            if index <= len(samples) - _SIDE and (fit := self._fit(index)):
                self._refine(index, fit[0])
            return True
        if len(samples) <= _SIDE or samples[-_SIDE].time <= time + _NEAR:
            return False
        fits = [(index, *fit[:2]) for index in near if (fit := self._fit(index))]
        if steps := [
            (_size(step) / (error + 0.01), at, step) for at, step, error in fits if _size(step) > _NOISE
        ]:
            self._undo(*max(steps, key=lambda each: each[0])[1:], "head")
        else:
            is_seen = any(samples[index - 1].time <= time <= samples[index].time for index in near)
            self._jumps.append(Jump("head" if is_seen else "none"))
        return True

    def _near(self, time: float) -> list[int]:
        """Return the samples before which a jump may be the one that an event puts at `time`."""
        pairs = enumerate(zip(self._samples, self._samples[1:]), 1)
        return [index for index, (a, b) in pairs if a.time <= time + _NEAR and b.time >= time - _NEAR]

    def _gap(self, index: int) -> float:
        return self._samples[index].time - self._samples[index - 1].time

    def _velocity(self, index: int) -> Floats:
        """Return (7,): the rate of change on the way to a sample, or zeros if that way is not known."""
        if index < 1 or self._samples[index].follows_loss:
            return np.zeros(7)
        return (self._samples[index].values - self._samples[index - 1].values) / self._gap(index)

    def _unexpected(self, index: int) -> Floats:
        """Return (7,): a sample less its extrapolation from the two before it."""
        ahead = self._velocity(index - 1) * min(self._gap(index), _SHORT_GAP)
        return self._samples[index].values - self._samples[index - 1].values - ahead

    def _roughness(self, index: int) -> float:
        """Return the greatest surprise just before a sample, which says how far the path can be trusted."""
        return max((each.surprise for each in self._samples[max(index - 8, 0) : index]), default=0.0)

    def _catching_up(self, index: int, late: float) -> Floats:
        """Return (3,): how far a head can go in `late` seconds, and while a hung stream repeats its pose."""
        samples, last = self._samples, index - 1
        while last > 0 and (samples[last].values == samples[last - 1].values).all():
            last -= 1
        hung = samples[index - 1].time - samples[last].time
        speeds = np.abs(self._velocity(last)[_LEVEL])
        return speeds * (late + hung) + (_ACCELERATION * hung**2 / 4 if speeds.any() else 0.0)

    def _fit(self, index: int) -> tuple[Floats, float, Floats] | None:
        """Fit a cubic with a step before a sample. Return the step (7,), its error and the velocity (7,)."""
        window = self._samples[max(index - _SIDE, 0) : index + _SIDE]
        if len(window) < 2 * _SIDE or any(each.follows_loss for each in window[1:]):
            return None
        times = np.array([each.time for each in window]) - window[_SIDE].time
        if np.diff(times).max() > _SHORT_GAP:
            return None
        span = np.ptp(times)
        terms = np.column_stack([times >= 0, np.vander(times / span, 4, increasing=True)])
        solver, values = np.linalg.pinv(terms), np.array([each.values for each in window])
        # The later places are turned back first, or the curve would have a corner as well as a step.
        turn = Pose.on_floor(0.0, 0.0, -math.radians(solver[0] @ values[:, _HEADING])).matrix()[::2, ::2]
        pivot = values[_SIDE, _PLACE].copy()
        values[_SIDE:, _PLACE] = (values[_SIDE:, _PLACE] - pivot) @ turn.T + pivot
        weights = solver @ values
        misfit = np.linalg.norm((values - terms @ weights)[:, _LEVEL]) / math.sqrt(len(window) - len(weights))
        return weights[0], float(misfit * np.linalg.norm(solver[0])), weights[2] / span

    def _undo(self, index: int, step: Floats, source: str) -> None:
        sample = self._samples[index]
        self._move(index, _against(step, sample.values))
        sample.surprise = 0.0
        if index + 1 < len(self._samples):
            self._samples[index + 1].surprise = 0.0
        self._jumps.append(Jump(source, sample.undone or Pose()))

    def _refine(self, index: int, step: Floats) -> None:
        """Jumps that cancel were a glitch, and must leave tracking space exactly as it was."""
        self._move(index, _against(step, self._samples[index].values))
        made = [each.undone for each in self._samples if each.undone is not None]
        total = Pose()
        for each in made:
            total = each @ total
        x, z = self._samples[index].values[_PLACE] / 100
        moved = 100 * math.dist(total.apply((x, 0.0, z)), (x, 0.0, z))
        if len(made) > 1 and max(moved, abs(math.degrees(total.heading))) < _LEAST:
            self._move(index, total.inverse())
            for sample in self._samples:
                sample.undone = None

    def _move(self, index: int, correction: Pose) -> None:
        """Correct the samples from `index` on, and all that are still to come."""
        first, turn = self._samples[index], math.degrees(correction.heading)
        for sample in self._samples[index:]:
            x, _, z = correction.apply((sample.values[0] / 100, 0.0, sample.values[1] / 100))
            sample.values[_LEVEL] = (100 * x, 100 * z, sample.values[_HEADING] + turn)
        for before, sample in zip(self._samples[index - 1 :], self._samples[index:]):
            sample.values[_HEADING] = _unwrapped(sample.values[_HEADING], before)
        for sample in self._samples[index + 1 :]:
            sample.undone = sample.undone and correction @ sample.undone @ correction.inverse()
        first.undone = correction @ (first.undone or Pose())
        self._correction = correction @ (self._correction or Pose())


def _values(head: Pose, before: _Sample | None) -> Floats:
    (px, py, pz), (x, y, z, w) = head
    up = (2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w))
    heading = _unwrapped(math.degrees(head.heading), before)
    return np.array([100 * px, 100 * pz, heading, 100 * py, *map(math.degrees, up)])


def _unwrapped(heading: float, before: _Sample | None) -> float:
    last = 0.0 if before is None else float(before.values[_HEADING])
    return last + math.remainder(heading - last, 360)


def _size(step: Floats) -> float:
    return max(math.hypot(step[0], step[1]), abs(float(step[_HEADING])))


def _is_level(step: Floats, tilt_allowed: float) -> bool:
    return bool(np.linalg.norm(step[_TILT]) <= tilt_allowed and abs(step[_HEIGHT]) <= _HIGHEST)


def _against(step: Floats, values: Floats) -> Pose:
    """Return the level transform that takes a `step` out of a sample with these `values`."""
    found, wanted = (
        Pose.on_floor(x / 100, z / 100, math.radians(heading))
        for x, z, heading in (values[_LEVEL], (values - step)[_LEVEL])
    )
    return wanted @ found.inverse()
