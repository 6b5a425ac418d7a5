"""Sound files as samples: WAV, MP3, FLAC and Ogg Vorbis, and through PyAV also M4A, AAC, AIFF and Opus."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError
from xrapp.files import read_bytes
from xrapp.formats.video import VIDEO_SUFFIXES, sound_track

RATE = 48_000
_BY_PYAV = (".m4a", ".aac", ".aif", ".aiff", ".opus", ".wma")
SOUND_SUFFIXES = (".wav", ".mp3", ".flac", ".ogg", ".oga", *_BY_PYAV)

_MAX_FILE_BYTES, _MAX_SECONDS = 1 << 30, 3600


def read_sound(path: Path) -> NDArray[np.int16]:
    """Return a file's sound, or a video's, in stereo (N, 2) at `RATE`."""
    is_for_pyav = path.suffix.lower() in (*_BY_PYAV, *VIDEO_SUFFIXES)
    samples = sound_track(path, RATE, _MAX_SECONDS) if is_for_pyav else _decoded(path)
    _check_length(path, len(samples) / RATE)
    return np.array(samples, np.int16, order="C")


def _decoded(path: Path) -> NDArray[np.int16]:
    import miniaudio

    content = read_bytes(path, _MAX_FILE_BYTES)
    by_start = {b"RIFF": "wav", b"RF64": "wav", b"fLaC": "flac", b"OggS": "vorbis"}
    try:
        info = getattr(miniaudio, f"{by_start.get(content[:4], 'mp3')}_get_info")(content)
        if not 1000 <= (rate := info.sample_rate) <= 384_000:
            raise miniaudio.DecodeError
        _check_length(path, info.duration or 1.0)
        samples = np.frombuffer(miniaudio.decode(content, sample_rate=rate).samples, np.int16).reshape(-1, 2)
    except (miniaudio.MiniaudioError, ZeroDivisionError):
        raise XrappError(
            f"{path} cannot be played: it is damaged, or is not WAV, MP3, FLAC or Ogg Vorbis. "
            "Export it as a 16-bit PCM WAV file."
        ) from None
    if rate == RATE or not len(samples):
        return samples
    from scipy.signal import resample_poly  # miniaudio's own resampler is linear, which dulls high tones.

    return np.clip(resample_poly(samples.astype(np.float32), RATE, rate).round(), -32768, 32767)


def _check_length(path: Path, seconds: float) -> None:
    if not 0 < seconds <= _MAX_SECONDS:
        raise XrappError(
            f"{path} cannot be played: a sound has at least one sample, and lasts up to an hour."
        )
