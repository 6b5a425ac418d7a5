"""Plays a script's sounds on the computer's default device. Without one it is silent."""

import io
import time
import wave
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.files import read_bytes
from xrapp.world.state import State

SOUND_SUFFIXES = (".wav",)

_RATE = 48_000
_RAMP_SECONDS = 0.005
"""A tone that starts or stops at once clicks."""
_MAX_FILE_BYTES = 256 << 20
_MAX_VOICES = 16


class Speaker:
    """It plays only the files that this process has loaded: a recording or a peer cannot name others."""

    def __init__(self, is_silent: bool) -> None:
        self._media = None if is_silent else _open_device()
        self._sources: dict[str, Any] = {}
        self._voices: list[tuple[float, Any]] = []

    def load(self, path: Path) -> str:
        """Check a WAV file and keep it ready. Return the name that its `sound` event has."""
        name = path.as_posix()
        if name not in self._sources:
            self._sources[name] = self._decode(_plain_wav(path))
        return name

    def observe(self, state: State) -> None:
        while self._voices and (self._voices[0][0] < time.perf_counter() or len(self._voices) > _MAX_VOICES):
            self._voices.pop(0)[1].delete()
        for event in state.events:
            if event.name == "sound" and self._media is not None and "person" not in (data := event.data):
                is_file = "file" in data
                source = (
                    self._sources.get(data["file"])
                    if is_file
                    else self._decode(_tone(data["hertz"], data["seconds"]))
                )
                if source is not None:
                    self._play(self._media.Player(), source, data["volume"])

    def close(self) -> None:
        while self._voices:
            self._voices.pop()[1].delete()

    def _decode(self, data: bytes) -> Any:
        return self._media and self._media.load("sound.wav", io.BytesIO(data), streaming=False)

    def _play(self, player: Any, source: Any, volume: float) -> None:
        player.volume = volume
        player.queue(source)
        player.play()
        self._voices.append((time.perf_counter() + source.duration + 0.5, player))
        self._voices.sort(key=lambda voice: voice[0])


def _open_device() -> Any:
    try:
        import pyglet.media
    except Exception as error:  # Each platform's audio libraries fail in ways of their own.
        warn(f"Sounds are recorded but not played, since audio cannot start: {error}")
        return None
    return pyglet.media


def _plain_wav(path: Path) -> bytes:
    """Return a file as 16-bit WAV, which every audio driver plays."""
    try:
        with wave.open(io.BytesIO(read_bytes(path, _MAX_FILE_BYTES))) as file:
            channels, width, rate = file.getparams()[:3]
            data = np.frombuffer(file.readframes(file.getnframes()), np.uint8)
        if channels > 2 or not 1000 <= rate <= 200_000 or len(data) < width * channels:
            raise wave.Error("it has no samples, more than two channels or an odd rate")
    except (wave.Error, EOFError, RuntimeError) as error:
        cause = str(error) or "it is cut short"
        raise XrappError(f"{path} cannot be played: {cause}. Export it as a 16-bit PCM WAV file.") from None
    samples = data[: len(data) - len(data) % (width * channels)].reshape(-1, width)
    pcm = (samples.astype("<i2") - 128) << 8 if width == 1 else samples[:, -2:]
    return _wav(pcm.tobytes(), channels, rate)


@lru_cache(maxsize=16)
def _tone(hertz: float, seconds: float) -> bytes:
    times = np.arange(round(seconds * _RATE)) / _RATE
    ramp = np.clip(np.minimum(times, seconds - times) / _RAMP_SECONDS, 0, 1)
    return _wav((32767 * ramp * np.sin(2 * np.pi * hertz * times)).astype("<i2").tobytes(), 1, _RATE)


def _wav(samples: bytes, channels: int, rate: int) -> bytes:
    output = io.BytesIO()
    with wave.open(output, "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(samples)
    return output.getvalue()
