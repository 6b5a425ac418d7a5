"""The runtime's clock: virtual, with one period for each frame, or following the real one."""

import ctypes
import sys
import time

import xr


class ClockPart:
    def __init__(self):
        self.period, self.lead = 11_111_111, 30_000_000
        """Nanoseconds between two frames, and from the end of a wait to that frame's display."""
        self.keeps_time = False
        """Whether a wait blocks until the next refresh, so that a late app misses frames."""
        self.frame, self.time = -1, 5_000_000_000
        """The current frame's number, which counts the missed ones, and its display time."""
        self._epoch = None

    def instant(self, nanoseconds):
        """Return one of the runtime's times as a `time.perf_counter()` value."""
        return (self._epoch + nanoseconds) / 1e9

    def start_clock(self):
        """The real time in which no session ran has passed on the virtual clock too."""
        if self._epoch is None:
            self._epoch = time.perf_counter_ns() + self.lead - self.time
        self.time = max(self.time, self._earliest_display())

    def next_frame(self):
        count = max((self._earliest_display() - self.time) // self.period + 1, 1) if self.keeps_time else 1
        self.frame, self.time = self.frame + count, self.time + count * self.period
        if self.keeps_time:
            time.sleep(max(self.time - self._earliest_display(), 0) / 1e9)

    def miss_frames(self, count):
        """Let the virtual clock run on, as while the app stalls."""
        self.frame, self.time = self.frame + count, self.time + count * self.period

    def set_refresh_rate(self, hertz):
        self.events.append(xr.EventDataDisplayRefreshRateChangedFB(1e9 / self.period, hertz))
        self.period = round(1e9 / hertz)

    def xrGetDisplayRefreshRateFB(self, session, out):
        self.live(session)
        out[0] = 1e9 / self.period

    def _earliest_display(self):
        return time.perf_counter_ns() - self._epoch + self.lead

    if sys.platform == "win32":

        def xrConvertTimeToWin32PerformanceCounterKHR(self, instance, nanoseconds, out):
            frequency = ctypes.c_longlong()
            ctypes.windll.kernel32.QueryPerformanceFrequency(ctypes.byref(frequency))
            out[0] = (self._epoch + nanoseconds) * frequency.value // 10**9

    else:

        def xrConvertTimeToTimespecTimeKHR(self, instance, nanoseconds, out):
            out.tv_sec, out.tv_nsec = divmod(self._epoch + nanoseconds, 10**9)
