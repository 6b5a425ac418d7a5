"""A user's own streams as arrays, one row a sample."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from xrapp.recording.columns import escape
from xrapp.recording.device_clock import DeviceClock
from xrapp.recording.spool import Columns, Spool
from xrapp.tracking.log import LogBlock


class LogColumns:
    """One person's logs, from one run of theirs or from several in turn."""

    def __init__(self, spool: Spool, prefix: str = "") -> None:
        self._spool, self._prefix = spool, prefix
        self._rows: Counter[str] = Counter()
        self._keys: dict[str, str] = {}
        """The stream's prefix for each array's key."""

    def add(self, blocks: Iterable[LogBlock], clock: Callable[[Any], Any]) -> None:
        """`clock` takes the run's times to those of the output."""
        devices: dict[str, DeviceClock] = {}
        for block in blocks:
            prefix = f"{self._prefix}log/{escape(block.name)}/"
            device = devices.setdefault(prefix, DeviceClock(is_real_time=True))
            for stamp, time in zip(block.stamps.tolist(), block.times.tolist()):
                device.note(stamp, time)
            self._put(
                prefix, {escape(key): values for key, values in block.values.items()}, self._rows[prefix]
            )
            self._rows[prefix] += len(block.times)
        for prefix, device in devices.items():
            times, stamps = device.times()
            stamped = {"device_time": stamps} if np.isfinite(stamps).any() else {}
            self._put(prefix, {"time": clock(times), **stamped}, self._rows[prefix] - len(times))

    def columns(self) -> Columns:
        """A key that some samples lack is NaN in those."""
        for key, prefix in self._keys.items():
            self._spool.arrays[key].pad(self._rows[prefix])
        return {key: self._spool.arrays[key] for key in self._keys}

    def _put(self, prefix: str, arrays: dict[str, Any], start: int) -> None:
        for key, values in arrays.items():
            self._keys[prefix + key] = prefix
            self._spool.put(prefix + key, values, start)
