"""A device's own time stamps, placed on the time line of the ticks that read them."""

import math
from array import array
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xrapp.spatial.types import Floats

_JUMP = 1.0
"""Seconds by which a device's clock may part from the ticks before it counts as set anew."""
_RECOVERY = 2.0
"""Seconds within which a device that was only held up has delivered what it owed."""
_MOST_DRIFT = 0.002
"""Two real clocks never part faster. Stamps that do are from a run that did not keep time."""
_WINDOW = 10.0
"""Seconds in which some sample is read with next to no delay."""


class DeviceClock:
    """It is told of every reading, and then places them all."""

    def __init__(self, is_real_time: bool) -> None:
        self._is_real_time = is_real_time
        self._rows = array("d")

    def note(self, stamp: float, tick: float, known: float = math.nan) -> int:
        """Take a reading's stamp, its tick's time, and its own time or NaN. Return its place."""
        self._rows.extend((stamp, tick, known))
        return len(self._rows) // 3 - 1

    def times(self) -> Floats:
        """Return (2, N): each reading's time and its stamp. One without a stamp falls on its tick."""
        stamps, ticks, known = np.array(self._rows).reshape(-1, 3).T
        times = known.copy()
        np.copyto(times, ticks, where=np.isnan(known))
        stamped = np.flatnonzero(np.isfinite(stamps) & np.isnan(known))
        # A sample that later ticks hold says nothing more about the clock.
        is_new = np.diff(stamps[stamped], prepend=math.nan) != 0
        own, read = stamps[stamped][is_new], ticks[stamped][is_new]
        placed = own.copy()
        for start, end in pairwise((*_settings(read - own, read), len(own))):
            lags = read[start:end] - own[start:end]
            placed[start:end] += _least_lag(read[start:end], lags) if self._is_real_time else lags[0]
        times[stamped] = placed[np.cumsum(is_new) - 1]
        return np.stack([times, stamps])


def _settings(lags: Floats, ticks: Floats) -> Iterator[int]:
    """Yield where the clock starts or is set anew. A stall, which only delays samples, is neither."""
    start = 0
    yield from range(min(len(lags), 1))
    for index in (np.flatnonzero(np.abs(np.diff(lags)) >= _JUMP) + 1).tolist():
        usual = lags[max(start, np.searchsorted(ticks, ticks[index - 1] - _WINDOW)) : index].min()
        soon = lags[index : np.searchsorted(ticks, ticks[index] + _RECOVERY)]
        if lags[index] <= usual - _JUMP or soon.min() >= usual + _JUMP:
            yield (start := index)


def _least_lag(ticks: Floats, lags: Floats) -> Floats:
    """Return the line under all lags: nothing is read before it is measured, and two clocks drift."""
    since = ticks - ticks[0]
    starts = np.flatnonzero(np.diff(since // _WINDOW, prepend=-1))
    half, drift = len(starts) // 2, 0.0
    if half >= 3:
        least, at = np.minimum.reduceat(lags, starts), since[starts]
        drift = float(np.median((least[-half:] - least[:half]) / (at[-half:] - at[:half])))
        drift = drift if abs(drift) < _MOST_DRIFT else 0.0
    return drift * since + np.min(lags - drift * since)
