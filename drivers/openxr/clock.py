"""The runtime's clock, told in the seconds of `time.perf_counter()`."""

import ctypes
import sys
import time
from contextlib import suppress

import xr

from .api import Api, CallError

if sys.platform == "win32":
    CONVERSION = "XR_KHR_win32_convert_performance_counter_time"
else:
    CONVERSION = "XR_KHR_convert_timespec_time"

_USUAL_LEAD = 2
"""Frames between the end of xrWaitFrame and the display: one for the app, and one for the compositor."""
_SLEW = 2e-4
"""Seconds a second by which the estimate moves: more than clocks drift, too little to bend an interval."""


class Clock:
    """Converts through the runtime if it can, and otherwise estimates from when it lets frames begin."""

    def __init__(self, api: Api, can_convert: bool) -> None:
        self._api, self.is_exact = api, can_convert
        self._offset: float | None = None
        self._seen_at = 0.0

    def display_instant(self, display_time: int, period: int) -> float:
        """Return when a frame will be shown. Call this as soon as xrWaitFrame has given its nanoseconds."""
        if self.is_exact:
            with suppress(CallError):
                return _converted(self._api, display_time)
            self.is_exact = False
        seconds = display_time / 1e9
        offset = time.perf_counter() + _USUAL_LEAD * period / 1e9 - seconds
        if self._offset is not None:
            most = _SLEW * abs(seconds - self._seen_at)
            offset = min(max(offset, self._offset - most), self._offset + most)
        self._offset, self._seen_at = offset, seconds
        return seconds + offset


def _converted(api: Api, nanoseconds: int) -> float:
    """`perf_counter` reads QueryPerformanceCounter on Windows, and CLOCK_MONOTONIC on Linux."""
    if sys.platform == "win32":
        ticks, frequency = ctypes.c_longlong(), ctypes.c_longlong()
        api.xrConvertTimeToWin32PerformanceCounterKHR(api.instance, nanoseconds, ticks)
        ctypes.windll.kernel32.QueryPerformanceFrequency(ctypes.byref(frequency))
        return ticks.value / frequency.value
    else:
        moment = xr.timespec()
        api.xrConvertTimeToTimespecTimeKHR(api.instance, nanoseconds, moment)
        return moment.tv_sec + moment.tv_nsec / 1e9
