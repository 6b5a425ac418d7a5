"""Readings that arrive on a thread, in bursts or not at all, on their way into Frames."""

import math
import time
from collections import deque
from typing import NamedTuple

from xrapp.tracking.frame import Frame, Reading

MAX_QUEUED = 4096
"""Over half a minute of a headset's frames, for a script that is busy with something else."""
_STALE = 1.0
"""Seconds of age at which a reading is only recorded, and no longer moves anybody."""
_LEAST_STEP = 1e-4


class _Arrival(NamedTuple):
    reading: Reading
    keys: tuple[str, ...]
    channel: str
    instant: float
    arrived: float


class Inbox:
    """Every reading is recorded once, with its own time. Only the newest is the live pose."""

    def __init__(self, hold: float) -> None:
        """The newest reading stands for `hold` seconds after it has arrived."""
        self.received = self.dropped = 0
        self._hold = hold
        self._queue: deque[_Arrival] = deque(maxlen=MAX_QUEUED)
        self._newest: dict[str, _Arrival] = {}
        self._times: dict[str, float] = {}

    def put(self, reading: Reading, instant: float, channel: str = "") -> None:
        """Take a reading, which replaces the last of its `channel`. Any one thread may call this.

        `instant` is when it was measured, by `time.perf_counter()`, or NaN to go by its device's stamp.
        """
        self.dropped += len(self._queue) == MAX_QUEUED
        self._queue.append(_Arrival(reading, reading.keys, channel, instant, time.perf_counter()))
        self.received += 1

    def deliver(self, frame: Frame) -> bool:
        """Fill in `frame`, and return whether anything is live."""
        arrivals = [self._queue.popleft() for _ in range(len(self._queue))]
        for each in arrivals:
            if math.isfinite(measured := frame.time + each.instant - frame.instant):
                # A better estimate of the device's clock must not turn time back.
                earliest = self._times.get(each.channel, -math.inf) + _LEAST_STEP
                each.reading.time = self._times[each.channel] = max(measured, earliest)
            if not each.arrived - each.instant > _STALE:
                self._newest[each.channel] = each
        frame.skipped += tuple([each.reading for each in arrivals])
        now = time.perf_counter()
        live = [each for each in self._newest.values() if now - each.arrived < self._hold]
        for each in live:
            frame.take(each.reading)
            frame.resampled += tuple([key for key in each.keys if key not in frame.resampled])
            if each.reading.head is not None:
                frame.device_time = each.reading.device_time
        return bool(live)
