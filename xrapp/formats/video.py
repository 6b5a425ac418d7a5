"""Video files, through PyAV: their size and length, their pictures and their sound."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError
from xrapp.files import check_readable

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg", ".ogv")

_FORMATS = "mov,mp4,m4a,matroska,webm,avi,asf,mpeg,mpegts,ogg,aac,aiff,wav,mp3,flac"
"""No playlist is among them, since one could name other files and hosts."""
_UNTAGGED, _BT601, _BT709 = 2, "ITU601", "ITU709"


class VideoFacts(NamedTuple):
    first: NDArray[np.uint8]
    """The first picture, as RGBA (H, W, 4)."""
    seconds: float
    has_sound: bool


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    check_readable(path, None)
    try:
        import av
    except ImportError:
        raise XrappError(f"{path} needs PyAV. Install it with: pip install av") from None
    try:
        with (
            path.open("rb") as file,
            av.open(file, container_options={"format_whitelist": _FORMATS}) as media,
        ):
            yield media
    except (av.FFmpegError, IndexError, OSError):
        raise XrappError(f"{path} cannot be played: it is damaged, or of an unknown kind.") from None


def video_facts(path: Path) -> VideoFacts:
    with _opened(path) as media:
        stream = media.streams.video[0]
        packets = [(p.pts, p.pts + (p.duration or 0)) for p in media.demux(stream) if p.pts is not None]
        if (first := next(pictures(path), None)) is None or not packets:
            raise XrappError(f"{path} holds no picture. Export it again as an MP4 file.")
        ticks = max(end for _, end in packets) - max(
            min(start for start, _ in packets), stream.start_time or 0
        )
        return VideoFacts(first[1], float(ticks * stream.time_base), bool(media.streams.audio))


def pictures(path: Path, start: float = 0.0) -> Iterator[tuple[float, NDArray[np.uint8]]]:
    """Yield each picture as RGBA (H, W, 4) with its seconds, from the key frame at or before `start`."""
    with _opened(path) as media:
        stream = media.streams.video[0]
        stream.thread_type, zero = "AUTO", stream.start_time or 0
        if start > 0:
            media.seek(zero + int(start / stream.time_base), stream=stream)
        for frame in media.decode(stream):
            # Players take a file that names no colour matrix for HD or SD by its size.
            matrix = (_BT709 if frame.height >= 720 else _BT601) if frame.colorspace == _UNTAGGED else None
            pixels = frame.to_ndarray(format="rgba", src_colorspace=matrix)
            upright = np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
            yield float(((frame.pts or 0) - zero) * stream.time_base), upright


def sound_track(path: Path, rate: int, most_seconds: float = math.inf) -> NDArray[np.int16]:
    """Return a file's sound in stereo (N, 2), up to just past `most_seconds`."""
    with _opened(path) as media:
        import av

        stream = media.streams.audio[0]
        # FFmpeg would spread one channel over two at 3 dB less, and so unlike a WAV file.
        channels = min(stream.channels, 2)
        resampler, count = av.AudioResampler("s16", "mono" if channels == 1 else "stereo", rate), 0
        blocks: list[NDArray[Any]] = [np.zeros((0, channels), np.int16)]
        for frame in itertools.chain(media.decode(stream), [None]):
            for block in resampler.resample(frame):
                blocks.append(block.to_ndarray().reshape(-1, channels))
                count += len(blocks[-1])
            if count > most_seconds * rate:
                break
        return np.concatenate(blocks).repeat(2 // channels, axis=1)
