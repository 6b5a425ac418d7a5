"""A run's screenshot and video, each written whole or not at all."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from PIL import Image

from xrapp.errors import XrappError
from xrapp.files import whole_file
from xrapp.ui import video

SCREENSHOT_SIZE = (1280, 720)
_SCREENSHOT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_LONGEST_STILL = 60 * video.RATE
"""Frames of video that one State may fill. A longer gap in time is cut short."""
_BACKLOG = 4
"""Pictures that may wait for the encoder."""


def check_outputs(screenshot: Path | None, film: Path | None) -> None:
    """Refuse now what would otherwise fail only when the run is over."""
    if screenshot is not None and screenshot.suffix.lower() not in _SCREENSHOT_SUFFIXES:
        raise XrappError(f"{screenshot} is not a kind of picture that xrapp writes. End it in .png or .jpg.")
    if film is not None:
        video.check_video(film)
    if screenshot is not None and film is not None and screenshot.resolve() == film.resolve():
        raise XrappError(f"{film} is both the screenshot and the video. Give each a name of its own.")


def save_picture(path: Path, picture: Image.Image) -> None:
    with whole_file(path) as partial:
        picture.save(partial, quality=92, compress_level=3)


class Film:
    """A video that keeps the time of the States, whatever their rate. A thread does the encoding."""

    def __init__(self, path: Path) -> None:
        self._path, self.size = path, video.SIZES[path.suffix.lower()]
        self._open = ExitStack()
        self._add: video.AddFrame | None = None
        self._start, self._frames = math.nan, 0
        self._encoder = ThreadPoolExecutor(1, "xrapp video")
        self._waiting: deque[Future[None]] = deque()

    @property
    def is_busy(self) -> bool:
        """Whether `shoot` would have to wait for the encoder."""
        return len(self._waiting) >= _BACKLOG and not self._waiting[0].done()

    def is_due(self, time: float) -> bool:
        return self._add is None or self._owed(time) > 0

    def shoot(self, time: float, picture: Image.Image) -> None:
        """Add `picture` as often as the video needs to reach `time`."""
        if self._add is None:
            self._start, self._add = time, self._open.enter_context(video.open_video(self._path, self.size))
        self._wait_until(_BACKLOG - 1)
        owed = self._owed(time)
        self._frames += owed
        self._waiting.append(self._encoder.submit(_repeat, self._add, picture, min(owed, _LONGEST_STILL)))

    def close(self, complete: bool) -> None:
        """Finish the file, or leave none."""
        self._encoder.shutdown(cancel_futures=not complete)
        if complete:
            self._wait_until(0)
            self._open.close()
        else:
            self._open.__exit__(RuntimeError, RuntimeError("The run failed."), None)

    def _wait_until(self, waiting: int) -> None:
        while len(self._waiting) > waiting:
            if (error := self._waiting.popleft().exception()) is not None:
                self._encoder.shutdown(cancel_futures=True)
                self._waiting.clear()
                with self._open:  # It removes the partial file, and words the error for the user.
                    raise error

    def _owed(self, time: float) -> int:
        return math.floor((time - self._start) * video.RATE + 0.25) + 1 - self._frames


def _repeat(add: video.AddFrame, picture: Image.Image, count: int) -> None:
    for _ in range(count):
        add(picture)
