"""How long ticks take, in memory that does not grow."""

import math
from typing import Any

import numpy as np

_SHORTEST_MS = 1e-3
_BINS_PER_E = 200


class Timings:
    """A histogram of durations whose bins are half a percent wide."""

    def __init__(self) -> None:
        self.count = 0
        self._bins = [0] * (20 * _BINS_PER_E)
        self._longest = 0.0

    def add(self, seconds: float) -> None:
        milliseconds = max(seconds * 1000, _SHORTEST_MS)
        self._bins[min(int(math.log(milliseconds / _SHORTEST_MS) * _BINS_PER_E), len(self._bins) - 1)] += 1
        self._longest = max(self._longest, milliseconds)
        self.count += 1

    def summary(self) -> dict[str, Any]:
        """Return the median, the 99th percentile and the longest, in milliseconds."""
        bins = np.searchsorted(np.cumsum(self._bins), np.array([0.5, 0.99]) * self.count)
        median, p99 = np.minimum(_SHORTEST_MS * np.exp((bins + 0.5) / _BINS_PER_E), self._longest).tolist()
        return {"median": round(median, 4), "p99": round(p99, 4), "max": round(self._longest, 4)}
