"""The jitter buffer: which moment of a sender to show now, and the samples on either side of it."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

EXTRAPOLATION = 0.05
"""The most seconds by which motion is carried on past the last sample."""

_MAX_SAMPLES = 256
_WINDOW = 360
"""Arrivals that the delay is judged by: four seconds at 90 Hz."""
_USUAL_MARGIN = 0.045
"""The most that is waited beyond the mean delay for accuracy's sake. Not running dry may take more."""
_LONGEST_MARGIN = 0.4
_BURST = 0.002
"""Seconds. What arrives this close together ended one drought, and counts once."""
_SLOWER, _FASTER = 0.1, 0.05
"""The shares by which the shown time may run slow and fast while the delay changes a little."""


class Playout:
    """Follows one sender's stamps. It needs no common clock: the offset is part of every delay."""

    def __init__(self) -> None:
        self.shown = -math.inf
        """The stamp that is shown."""
        self._transits: deque[float] = deque(maxlen=_WINDOW)
        self._droughts: deque[float] = deque(maxlen=_WINDOW)
        self._steps: deque[float] = deque(maxlen=_WINDOW)
        self._newest = self._newest_arrived = self._planned = -math.inf
        self._delay = self._wanted = self._mean_transit = self._last = math.nan

    @property
    def buffer_delay(self) -> float:
        """Seconds that the buffer adds to the network's mean delay."""
        return self._delay - self._mean_transit

    @property
    def has_stalled(self) -> bool:
        """Whether the sender's samples ran out a while ago."""
        return self.shown - self._newest > _LONGEST_MARGIN

    def arrived(self, stamp: float, now: float) -> None:
        self._transits.append(now - stamp)
        if stamp > self._newest:
            if len(self._transits) > 1:
                self._steps.append(stamp - self._newest)
                if now - self._newest_arrived > _BURST:
                    self._droughts.append(now - self._newest)
            self._newest, self._newest_arrived = stamp, now
        if now - self._planned >= 0.25:  # Here, and not in a tick, where all peers would plan at once.
            self._plan()
            self._planned = now

    def advance(self, now: float) -> float:
        """Return the stamp to show at local time `now`. It never runs backwards."""
        if not self._transits:
            return self.shown
        change, passed = self._wanted - self._delay, now - self._last
        if abs(change) < _LONGEST_MARGIN:
            reach = passed * max(_SLOWER if change > 0 else _FASTER, 2 * abs(change))
            self._delay += min(max(change, -reach), reach)
        else:
            self._delay = self._wanted
        self._last = now
        self.shown = max(self.shown, now - self._delay)
        return self.shown

    def _plan(self) -> None:
        transits = sorted(self._transits)
        # Poses that sat out a stall in a queue say nothing about the link.
        usual = transits[: bisect_right(transits, _quantile(transits, 0.5) + _LONGEST_MARGIN)]
        self._mean_transit = mean = sum(usual) / len(usual)
        if len(self._droughts) < 20:
            self._wanted = mean + _USUAL_MARGIN
            return
        # Accuracy needs nearly every sample in time, and the one after the moment shown as well.
        step = _quantile(sorted(self._steps), 0.75)
        accurate = _quantile(usual, 0.95) + step
        never_dry = max(_quantile(sorted(self._droughts), 0.98) + 0.002, _quantile(usual, 0.8) + step)
        self._wanted = max(min(accurate, mean + _USUAL_MARGIN), min(never_dry, mean + _LONGEST_MARGIN))


def _quantile(ordered: list[float], share: float) -> float:
    return ordered[int(share * (len(ordered) - 1))]


class Timeline(Generic[T]):
    """Samples in the order of their stamps, however they arrived."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._samples: list[T] = []

    def __bool__(self) -> bool:
        return bool(self._stamps)

    def add(self, stamp: float, sample: T) -> None:
        at = bisect_left(self._stamps, stamp)
        if at == len(self._stamps) or self._stamps[at] != stamp:
            self._stamps.insert(at, stamp)
            self._samples.insert(at, sample)
            del self._stamps[:-_MAX_SAMPLES], self._samples[:-_MAX_SAMPLES]

    def forget_before(self, stamp: float) -> None:
        at = bisect_left(self._stamps, stamp)
        del self._stamps[:at], self._samples[:at]

    def around(self, stamp: float) -> tuple[T, T, float]:
        """Return two samples and the share of the way between them, which passes 1 after the last one.

        Earlier samples are forgotten.
        """
        stamps, samples = self._stamps, self._samples
        if len(stamps) == 1 or stamp < stamps[0]:
            return samples[0], samples[0], 0.0
        first = min(bisect_right(stamps, stamp), len(stamps) - 1) - 1
        del stamps[:first], samples[:first]
        gap = stamps[1] - stamps[0]
        reach = min(EXTRAPOLATION, 4 * gap)  # Two close samples give only a rough velocity.
        return samples[0], samples[1], min(stamp - stamps[0], gap + reach) / gap
