"""A video's pictures by time, decoded ahead on a thread."""

import math
import queue
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError, warn
from xrapp.formats.video import pictures

_AHEAD = 4
_LONGEST_SKIP = 2.0
"""Seconds. Past that, seeking is quicker than decoding what lies between."""
_EARLY = 0.002
"""Seconds by which a picture may come before its time, so that jitter does not delay one by a whole frame."""

_Picture = tuple[float, NDArray[np.uint8] | None]


class VideoPlayer:
    def __init__(self, path: Path, start: float = 0.0) -> None:
        self._seconds = start
        self._queue: queue.Queue[_Picture] = queue.Queue(_AHEAD)
        self._next: _Picture | None = None
        self._stop = threading.Event()
        threading.Thread(target=_decode, args=(path, start, self._queue, self._stop), daemon=True).start()

    def __del__(self) -> None:
        self._stop.set()

    def reaches(self, seconds: float) -> bool:
        return 0 <= seconds - self._seconds <= _LONGEST_SKIP

    def advance(self, seconds: float, waits: bool) -> NDArray[np.uint8] | None:
        """Return the picture for `seconds` if it is new. Unless it `waits`, that is the latest decoded."""
        self._seconds, newest = seconds, None
        with suppress(queue.Empty):
            while True:
                self._next = self._next or self._queue.get(waits)
                if self._next[0] > seconds + _EARLY:
                    break
                newest, self._next = self._next[1], None
        return newest


def _decode(path: Path, start: float, out: "queue.Queue[_Picture]", stop: threading.Event) -> None:
    def put(picture: _Picture) -> bool:
        while not stop.is_set():
            with suppress(queue.Full):
                out.put(picture, timeout=0.2)
                return True
        return False

    try:
        all(map(put, pictures(path, start)))
    except XrappError as error:
        warn(f"{error} The picture before the damage stays.")
    finally:
        put((math.inf, None))
