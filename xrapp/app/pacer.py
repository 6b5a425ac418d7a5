"""The one clock of a run: when each tick is, and the wait for it."""

import math
import time
from collections.abc import Sequence

from xrapp.app.settings import DEFAULT_RATE
from xrapp.tracking.driver import Display, Driver

_LONGEST_CATCH_UP = 0.25
"""Seconds. After a longer stall, ticks at a fixed rate are skipped rather than rushed."""
_LEAST_STEP = 1e-4
"""Seconds by which a tick follows the last, even if a display's clock steps back."""


class Pacer:
    """A running display sets the ticks, else a given rate, else the first file, else 90 Hz."""

    def __init__(
        self, drivers: Sequence[Driver], rate: float | None, keeps_time: bool, may_skip: bool = True
    ) -> None:
        """Unless it `may_skip`, it catches up on every tick after a stall, as it does on a file's own."""
        self.keeps_time, self._may_skip = keeps_time, may_skip
        self._display = next((driver for driver in drivers if isinstance(driver, Display)), None)
        file = next((driver for driver in drivers if driver.next_time() is not None), None)
        self.first_time = (file and file.next_time()) or 0.0
        self._file = file if rate is None and self._display is None else None
        self._rate = rate or DEFAULT_RATE
        self._time = self._zero = math.nan
        self._base, self._count = self.first_time, 0

    def wait(self) -> float:
        """Block until the next tick is due, and return its time in seconds."""
        is_first = math.isnan(self._time)
        shown = None if self._display is None else self._display.wait_frame()
        if is_first:
            self._restart(self.first_time)
            self._zero = (time.perf_counter() if shown is None else shown) - self._time
            return self._time
        if shown is not None:
            self._restart(max(shown - self._zero, self._time + _LEAST_STEP))
            return self._time
        own = None if self._file is None else self._file.next_time()
        if own is not None:
            self._restart(own)
        else:
            self._count += 1
            if self.keeps_time and self._may_skip:
                late = time.perf_counter() - self._zero - self._base - self._count / self._rate
                self._count += int(late * self._rate) if late > _LONGEST_CATCH_UP else 0
            self._time = self._base + self._count / self._rate
        if self.keeps_time and (early := self._zero + self._time - time.perf_counter()) > 0:
            time.sleep(early)
        return self._time

    def _restart(self, now: float) -> None:
        self._time, self._base, self._count = now, now, 0
