"""The one clock of a run: when each tick is, and the wait for it."""

import math
import time
from collections.abc import Sequence
from enum import Enum, auto

from xrapp.settings import DEFAULT_RATE
from xrapp.tracking.driver import Display, Driver

_LEAST_STEP = 1e-4
"""Seconds by which a tick follows the last, even if a display's clock steps back."""
_LONGEST_LEAD = 0.25
"""Seconds by which a display's time for a frame can be ahead of the present."""


class Pace(Enum):
    FLAT_OUT = auto()
    """Files and scripts keep their own times, and nothing waits."""
    PLAYED = auto()
    """They keep their own times and are played at their speed. After a stall, every tick is made up."""
    REAL = auto()
    """A tick's time is when it took place, or when a headset shows it. A stall is a gap."""


class Pacer:
    """A running display sets the ticks, else a given rate, else the first file, else 90 Hz."""

    def __init__(self, drivers: Sequence[Driver], rate: float | None, pace: Pace) -> None:
        self.pace = pace
        self._display = next((driver for driver in drivers if isinstance(driver, Display)), None)
        file = next((driver for driver in drivers if driver.next_time() is not None), None)
        self.first_time = (file and file.next_time()) or 0.0
        self._file = file if rate is None and self._display is None else None
        self._rate = rate or DEFAULT_RATE
        self._time = self._before = self._zero = math.nan
        self._base, self._count = self.first_time, 0
        self.missed = 0
        """Frames of the display, or else beats of the rate, for which no tick was in time."""
        self._was_shown = False

    @property
    def instant(self) -> float:
        """The value of `time.perf_counter()` that the newest tick stands for, or NaN when flat out."""
        return math.nan if self.pace is Pace.FLAT_OUT else self._zero + self._time

    @property
    def now(self) -> float:
        """The run's time at present, which on the real clock goes on between ticks."""
        return max(self._time, time.perf_counter() - self._zero) if self.pace is Pace.REAL else self._time

    def time_of(self, instant: float) -> float:
        """Return the run's time of a `time.perf_counter()` value from between the last two ticks."""
        seconds = instant - self._zero
        # The bounds hold by themselves, unless a display's clock is none that the PC's can be tied to.
        return min(max(seconds, self._before - _LONGEST_LEAD), self._time) if self._display else seconds

    def unbounded_time_of(self, instant: float) -> float:
        """Return the run's time of any `time.perf_counter()` value, or NaN when flat out."""
        return self._time + (instant - self.instant)

    def wait(self) -> float:
        """Block until the next tick is due, and return its time in seconds."""
        self._before = self._time
        shown = None if self._display is None else self._display.wait_frame()
        if math.isnan(self._before):
            self._restart(self.first_time)
            self._zero = (time.perf_counter() if shown is None else shown) - self._time
        elif shown is not None:
            self._restart(max(shown - self._zero, self._before + _LEAST_STEP))
            if self._was_shown and self._display is not None:
                rate = self._display.refresh_rate or self._rate
                self.missed += max(round((self._time - self._before) * rate) - 1, 0)
        else:
            self._wait_until_due()
        self._was_shown = shown is not None
        return self._time

    def _wait_until_due(self) -> None:
        own = None if self._file is None else self._file.next_time()
        if own is None:
            self._count += 1
            self._time = self._base + self._count / self._rate
        else:
            self._restart(own)
        if self.pace is Pace.FLAT_OUT:
            return
        if (early := self._zero + self._time - time.perf_counter()) > 0:
            time.sleep(early)
        if self.pace is Pace.REAL:
            due, self._time = self._time, max(self.now, self._before + _LEAST_STEP)
            # The next tick keeps the beat, and is not rushed.
            skipped = round((self._time - due) * self._rate)
            self._count += skipped
            self.missed += skipped
        else:
            self.missed += -early > self._time - self._before

    def _restart(self, now: float) -> None:
        self._time, self._base, self._count = now, now, 0
