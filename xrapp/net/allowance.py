"""A limit on a rate."""

import math


class Allowance:
    """A token bucket: it fills at `rate` a second, up to `burst`."""

    __slots__ = ("_burst", "_left", "_rate", "_time")

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._time = burst, -math.inf

    def take(self, now: float, amount: float = 1.0) -> bool:
        """Use up `amount` if that much is left."""
        if now > self._time:
            self._left = min(self._burst, self._left + (now - self._time) * self._rate)
            self._time = now
        if self._left < amount:
            return False
        self._left -= amount
        return True
