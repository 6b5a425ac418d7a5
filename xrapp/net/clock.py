"""The room's clock as seen from here, and the steady local time of a tick."""

import math
from collections import deque

import numpy as np

from xrapp.spatial.types import Floats

_BLOCK = 32
"""Exchanges that are summed up together."""
_BLOCKS = 192
_DRIFT = 50e-6
"""How far two quartz clocks usually run apart, in seconds a second."""
_GOOD_ENOUGH = 0.0002
_STALL = 0.25
"""Seconds of lateness that a loop will not catch up."""
_SLEW = 0.005
_STEP = 0.004
"""Seconds of error beyond which the clock is set, not slewed."""
_CONTRADICTION = 0.02
_ENOUGH_EXCHANGES = 16


class RoomClock:
    """Estimates the relay's clock from pings, on a link whose delay is alike in both directions.

    Half the difference between the same statistic of the two directions' delays is the offset. Which
    statistic is steadiest depends on the link: the minimum where delay has a floor, the mean where it
    spreads both ways. So several are weighed by their steadiness, and a line through them gives the drift.
    """

    def __init__(self) -> None:
        self.id = 0
        """Which relay's clock this is. One that starts again has another, with another zero."""
        self.round_trip = math.nan
        self._uncertainty = math.inf
        self._exchanges: list[tuple[float, float, float]] = []
        self._blocks: deque[Floats] = deque(maxlen=_BLOCKS)
        self._line = (0.0, math.nan, 0.0)  # A local time, the offset then, and the drift.
        self._shown = (0.0, math.nan)  # The last local time asked for, and the offset given.

    @property
    def is_settled(self) -> bool:
        """Whether pings may slow down."""
        return len(self._blocks) >= 12 and self._uncertainty < _GOOD_ENOUGH

    @property
    def is_usable(self) -> bool:
        """Whether it rests on more than the first few exchanges."""
        return bool(self._blocks) or len(self._exchanges) >= _ENOUGH_EXCHANGES

    def add(self, sent: float, room_time: float, received: float, id: int = 0) -> None:
        """Take one exchange: a ping's local times of leaving and return, and the relay's time between."""
        # No delay can explain an answer from outside its own round trip, but a computer that slept can.
        is_possible = sent - _CONTRADICTION < self.local_time(room_time) < received + _CONTRADICTION
        if id != self.id or (self._blocks and not is_possible):
            self.id, self._shown = id, (0.0, math.nan)
            self._exchanges.clear()
            self._blocks.clear()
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
            _, there, back = (sorted(each)[:4] for each in zip(*self._exchanges))
            self._line = (received, (sum(there) - sum(back)) / (2 * len(there)), 0.0)

    def offset(self, local_time: float) -> float:
        """Return the best estimate of the room's clock less ours, or NaN before the first exchange."""
        origin, offset, drift = self._line
        return offset + drift * (local_time - origin)

    def local_time(self, room_time: float) -> float:
        return room_time - self.offset(room_time - self._line[1])

    def room_time(self, now: float) -> float:
        """Return the room's clock at a tick's local time. It follows small corrections without a step."""
        wanted = self.offset(now)
        before, shown = self._shown
        if abs(wanted - shown) < _STEP:
            reach = _SLEW * abs(now - before)
            wanted = min(max(wanted, shown - reach), shown + reach)
        self._shown = (now, wanted)
        return now + wanted

    def _fit(self) -> None:
        times, offsets, trips = np.array(self._blocks).transpose(1, 0, 2)
        base = offsets[-1, 0]
        noise, shares = 1e-8, np.array([0.25, 0.25, 0.25, 0.25])
        if len(offsets) >= 4:
            # Neighbouring blocks differ by their noise alone, whatever the drift.
            steps = np.sort(np.diff(offsets, axis=0) ** 2, axis=0)
            noises = steps[: len(steps) - len(steps) // 6].mean(axis=0) + 1e-10
            noise, shares = noises.min(), noises**-2 / np.sum(noises**-2)
        time, offset, trip = times[:, 0], (offsets - base) @ shares, trips @ shares
        # A block of slow trips, as while this process compiles, may be wrong by half of its excess.
        doubt = np.maximum((trip - trip.min()) / 2 - 4 * math.sqrt(noise), 0.0)
        weights = 1 / (noise + 100 * doubt**2)
        origin, mean = np.average(time, weights=weights), np.average(offset, weights=weights)
        self._uncertainty = float(weights.sum()) ** -0.5
        spread = weights * (time - origin)
        drift = spread @ offset / (spread @ (time - origin) + 1 / _DRIFT**2)
        self._line = (float(origin), float(base + mean), float(drift))


def _summarise(exchanges: list[tuple[float, float, float]]) -> Floats:
    """Return the time, offset and round trip (3, 4) from ever larger shares of the quickest trips."""
    times, there, back = np.sort(np.array(exchanges).T)
    means = np.cumsum([there - back, there + back], axis=1) / np.arange(1, len(times) + 1)
    offsets, trips = means[:, np.minimum([0, 3, 15, _BLOCK - 2], len(times) - 1)]
    return np.array([np.full(4, times.mean()), offsets / 2, trips])


class TickClock:
    """Gives each tick the local time at which it was due, without the jitter of when it ran."""

    def __init__(self) -> None:
        self._leads: deque[float] = deque(maxlen=45)
        self._last = -math.inf
        self._slipping = 0  # How many more of the latest ticks fell further behind than did not.

    def local_time(self, tick_time: float, now: float) -> float:
        lead = now - tick_time
        if self._leads:
            has_slipped = lead - self._leads[-1] > 0.004
            self._slipping = min(self._slipping + 1, 8) if has_slipped else max(self._slipping - 1, 0)
            # A loop that cannot keep its rate has no due times to speak of.
            if self._slipping >= 4 or lead - min(self._leads) > _STALL:
                self._leads.clear()
        self._leads.append(lead)
        self._last = max(self._last, tick_time + min(self._leads))
        return self._last
