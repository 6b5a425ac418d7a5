"""The runtime's clock, told in the seconds of `time.perf_counter()`."""

import ctypes
import math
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
_DRIFT = 1e-4
"""The most by which two clocks are taken to part, in seconds a second."""


class Clock:
    """Converts through the runtime if it can, and otherwise estimates from when it lets frames begin."""

    def __init__(self, api: Api, can_convert: bool) -> None:
        self._api, self.is_exact = api, can_convert
        self._offset, self._seen_at = math.inf, 0.0

    def display_instant(self, display_time: int, period: int) -> float:
        """Return when a frame will be shown. Call this as soon as xrWaitFrame has given its nanoseconds."""
        if self.is_exact:
            with suppress(CallError):
                return _converted(self._api, display_time)
            self.is_exact = False
        # A wait can end late but never early, so the least offset is the truest.
        now = time.perf_counter()
        offset = now - (display_time - _USUAL_LEAD * period) / 1e9
        self._offset, self._seen_at = min(offset, self._offset + _DRIFT * (now - self._seen_at)), now
        return display_time / 1e9 + self._offset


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
