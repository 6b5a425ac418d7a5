"""The room's clock as seen from here, and the steady local time of a tick."""

import math
from collections import deque

import numpy as np

from xrapp.spatial.types import Floats

_BLOCK = 32
"""Exchanges that are summed up together."""
_BLOCKS = 128
_DRIFT = 50e-6
"""How far two quartz clocks usually run apart, in seconds a second."""
_SLEW = 0.005
_STEP = 0.004
"""Seconds of error beyond which the clock is set, not slewed."""


class RoomClock:
    """Estimates the relay's clock from pings, on a link whose delay is alike in both directions.

    Half the difference between the same statistic of the two directions' delays is the offset. Which
    statistic is steadiest depends on the link: the minimum where delay has a floor, the mean where it
    spreads both ways. So a line is fitted through each, and they are weighed by how well they fit.
    """

    def __init__(self) -> None:
        self.round_trip = math.nan
        self._exchanges: list[tuple[float, float, float]] = []
        self._blocks: deque[Floats] = deque(maxlen=_BLOCKS)
        self._line = (0.0, math.nan, 0.0)  # A local time, the offset then, and the drift.
        self._shown = (0.0, math.nan)  # The last local time asked for, and the offset given.

    @property
    def is_settled(self) -> bool:
        """Whether pings may slow down."""
        return len(self._blocks) >= 12

    def restart(self) -> None:
        """Forget the measurements, since the relay may be another, but run on until there are new ones."""
        self._exchanges.clear()
        self._blocks.clear()

    def add(self, sent: float, room_time: float, received: float) -> None:
        """Take one exchange: a ping's local times of leaving and return, and the relay's time between."""
        trip = received - sent
        self.round_trip = (
            trip if math.isnan(self.round_trip) else self.round_trip + (trip - self.round_trip) / 16
        )
        self._exchanges.append((received, room_time - sent, received - room_time))
        if len(self._exchanges) == _BLOCK:
            self._blocks.append(_summarise(self._exchanges))
            self._exchanges.clear()
            self._fit()
        elif not self._blocks:
            self._line = (received, float(_summarise(self._exchanges)[2]), 0.0)

    def room_time(self, now: float) -> float:
        """Return the room's clock at a local time, or NaN before the first exchange."""
        origin, offset, drift = self._line
        wanted = offset + drift * (now - origin)
        before, shown = self._shown
        if abs(wanted - shown) < _STEP:
            reach = _SLEW * abs(now - before)
            wanted = min(max(wanted, shown - reach), shown + reach)
        self._shown = (now, wanted)
        return now + wanted

    def _fit(self) -> None:
        blocks = np.array(self._blocks)
        origin, base = blocks[:, 0].mean(), blocks[-1, 1]
        times, offsets = blocks[:, 0] - origin, blocks[:, 1:] - base
        if len(blocks) < 4:
            self._line = (float(origin), float(base + offsets[:, :3].mean()), 0.0)
            return
        # Neighbouring blocks differ by their noise alone, whatever the drift.
        noise = np.mean(np.diff(offsets, axis=0) ** 2, axis=0) / 2 + 1e-12
        weights = (noise.min() / noise) ** 2
        offset = offsets @ weights / weights.sum()
        drift = times @ offset / (times @ times + noise.min() / _DRIFT**2)
        self._line = (float(origin), float(base + offset.mean()), float(drift))


def _summarise(exchanges: list[tuple[float, float, float]]) -> Floats:
    """Return the mean local time, and the offsets from ever larger shares of the quickest trips."""
    times, there, back = np.array(exchanges).T
    offsets = (np.sort(there) - np.sort(back)) / 2
    return np.array([times.mean(), *(offsets[:count].mean() for count in (1, 4, 16, _BLOCK - 1))])


class TickClock:
    """Gives each tick the local time at which it was due, without the jitter of when it ran."""

    _STALL = 0.1

    def __init__(self) -> None:
        self._leads: deque[float] = deque(maxlen=45)
        self._last = -math.inf

    def local_time(self, tick_time: float, now: float) -> float:
        lead = now - tick_time
        if self._leads and lead - min(self._leads) > self._STALL:
            self._leads.clear()
        self._leads.append(lead)
        self._last = max(self._last, tick_time + min(self._leads))
        return self._last
