"""The samples that a script's threads have logged since the last tick."""

import math
from collections import deque
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Command
from xrapp.tracking.log import LogBlock

MAX_STREAMS = MAX_KEYS = 1024
MAX_NUMBERS = 65_536
"""In one value."""
_LONGEST_NAME = 200


class _Sample(NamedTuple):
    name: str
    instant: float
    stamp: float
    values: dict[str, Floats]
    order: Command | None


class LogQueue:
    """Any thread may add to it, and the loop takes from it."""

    def __init__(self) -> None:
        self.order: Command | None = None
        """The script's latest order to start or stop recording."""
        self._samples: deque[_Sample] = deque()
        self._shapes: dict[str, dict[str, tuple[int, ...]]] = {}

    def __bool__(self) -> bool:
        return bool(self._samples)

    def add(self, name: str, instant: float, stamp: Any, values: dict[str, Any]) -> None:
        """Check and copy a sample, which was handed over at the `time.perf_counter()` value `instant`."""
        if not isinstance(name, str) or not 0 < len(name) <= _LONGEST_NAME:
            raise XrappError(f"A log's name is text of 1 to {_LONGEST_NAME} characters, not {name!r:.80}.")
        if name not in self._shapes and len(self._shapes) >= MAX_STREAMS:
            raise XrappError(f"A run has at most {MAX_STREAMS} logs. Log what varies as a value, not a name.")
        if stamp is not None and ((seconds := _numbers("time", stamp)).ndim or not np.isfinite(seconds)):
            raise XrappError(f"time must be one finite number of seconds, not {stamp!r:.80}.")
        arrays = {key: _numbers(key, value) for key, value in values.items()}
        shapes = self._shapes.setdefault(name, {})
        for key, array in arrays.items():
            if key not in shapes and (key == "device_time" or len(shapes) >= MAX_KEYS):
                raise XrappError(f"A log has at most {MAX_KEYS} keys, and xrapp fills in device_time itself.")
            if shapes.setdefault(key, array.shape) != array.shape:
                raise XrappError(f"{key} has had the shape {shapes[key]} in {name!r}, and now {array.shape}.")
        stamp = math.nan if stamp is None else float(seconds)
        self._samples.append(_Sample(name, instant, stamp, arrays, self.order))

    def take(self, time_of: Callable[[float], float]) -> list[tuple[LogBlock, Command | None]]:
        """Return all that was added, each block with its `order`. `time_of` maps instants to run times."""
        samples = sorted((self._samples.popleft() for _ in range(len(self._samples))), key=lambda s: s.name)
        blocks = []
        for (name, keys, _), group in groupby(samples, lambda s: (s.name, tuple(s.values), id(s.order))):
            _, instants, stamps, values, orders = zip(*group)
            stacked = {key: np.array([each[key] for each in values]) for key in keys}
            times = np.array(list(map(time_of, instants)))
            blocks.append((LogBlock(name, times, np.array(stamps), stacked), orders[0]))
        return blocks


def _numbers(key: str, value: Any) -> Floats:
    try:
        array = np.array(math.nan if value is None else value)
    except (TypeError, ValueError):
        array = np.array("")
    if array.dtype.kind not in "biuf" or array.size > MAX_NUMBERS:
        raise XrappError(
            f"{key} must be a number or an array of up to {MAX_NUMBERS:,}, not {value!r:.80}. "
            "For text, use run.mark."
        )
    return array.astype(float)
