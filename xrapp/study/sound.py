"""Plays a script's sounds on the computer's default device, and reports when each began."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import warn
from xrapp.formats.sound import RATE, read_sound
from xrapp.tracking.frame import Command
from xrapp.ui import mixer
from xrapp.ui.mixer import Mixer, Voice
from xrapp.world.state import State

BACKENDS = ("WASAPI", "DSOUND", "COREAUDIO", "PULSEAUDIO", *["ALSA"] * Path("/dev/snd").exists())
"""Without a sound card, ALSA would fill the terminal with its complaints."""

_BLOCK_MILLISECONDS, _BLOCKS = 10, 3
_RAMP_SECONDS = 0.005
"""A tone that starts or stops at once clicks."""
_PATIENCE = 1.0
"""Seconds after which a sound that the device has not asked for counts as not played."""


class Speaker:
    """It plays only the files that this process has loaded: a recording or a peer cannot name others."""

    def __init__(self, is_silent: bool) -> None:
        self.mixer = Mixer((_BLOCKS - 1) * _BLOCK_MILLISECONDS / 1000)
        self._device = None if is_silent else _open_device(self.mixer)
        self._warns = not is_silent
        self._sounds: dict[str, NDArray[np.int16] | None] = {}
        self._voices: list[Voice] = []
        self._videos: dict[int, Voice] = {}
        self._awaited: dict[Voice, float] = {}
        """Those that have not begun, each with the time of its tick."""
        self._reports: list[Command] = []

    @property
    def is_pending(self) -> bool:
        return bool(self._reports or self._awaited)

    def load(self, path: Path, name: str | None = None) -> str:
        """Check a file and keep it ready. Return the name that its events have."""
        name = name or path.as_posix()
        if name not in self._sounds:
            samples = read_sound(path)
            self._sounds[name] = None if self._device is None else samples
        return name

    def observe(self, state: State, instant: float) -> None:
        """Begin a tick's sounds, no earlier than the `instant` at which a headset shows that tick."""
        self.mixer.head = state.me.head or self.mixer.head
        due = 0.0 if math.isnan(instant) else instant
        for event in state.events:
            if event.name == "sound" and "person" not in (data := event.data):
                samples = (
                    self._sounds.get(data["file"])
                    if "file" in data
                    else _tone(data["hertz"], data["seconds"])
                )
                position = data.get("position") and tuple(data["position"])
                self._begin(samples, data, state.time, due, position)
            elif event.name == "sounds_stopped" and "person" not in event.data:
                for voice in self._voices:
                    voice.is_stopped = True
        videos = {
            each.number: each
            for each in state.stimuli
            if each.kind == "video" and each.source in self._sounds
        }
        for number in self._videos.keys() - videos.keys():
            self._videos.pop(number).is_stopped = True
        for number in videos.keys() - self._videos.keys():
            details = {"file": videos[number].source, "id": videos[number].id, "volume": 1.0}
            self._videos[number] = self._begin(self._sounds[videos[number].source], details, state.time, due)

    def take_reports(self, time_of: Callable[[float], float], is_last: bool = False) -> tuple[Command, ...]:
        """Return a `sound_on` for each sound that has begun since the last call, or that never will."""
        deadline = time.perf_counter() + 0.1
        while is_last and len(self.mixer.begun) < len(self._awaited) and time.perf_counter() < deadline:
            time.sleep(0.002)
        while self.mixer.begun:
            voice, instant = self.mixer.begun.popleft()
            if self._awaited.pop(voice, None) is not None:
                self._report(voice, time_of(instant), True)
        for voice, asked in list(self._awaited.items()):
            if is_last or time_of(time.perf_counter()) - asked > _PATIENCE:
                voice.is_stopped = True
                self._report(voice, self._awaited.pop(voice), False)
        reports, self._reports = tuple(self._reports), []
        return reports

    def close(self) -> None:
        if self._device is not None:
            self._device.close()

    def _begin(
        self,
        samples: NDArray[np.int16] | None,
        data: dict[str, Any],
        now: float,
        due: float,
        position: Any = None,
    ) -> Voice:
        heard = _SILENCE if samples is None else samples
        voice = Voice(heard, data["volume"], due, position, bool(data.get("loop")), data)
        if self._device is None or samples is None:
            self._report(voice, now, False)
            if self._warns and self._device is None:
                self._warns = False
                warn("No sound device could be opened, so sounds are recorded as not played.")
            return voice
        self._awaited[voice] = now
        self._voices = [each for each in self._voices if not each.is_stopped] + [voice]
        self.mixer.play(voice)
        return voice

    def _report(self, voice: Voice, when: float, played: bool) -> None:
        self._reports.append(replace(Command.of("sound_on", **voice.details, played=played), time=when))


_SILENCE = np.zeros((1, 2), np.int16)


def _open_device(source: Mixer) -> Any:
    """Return it running, or None. It runs on through silence, since a start would delay the next sound."""
    import miniaudio

    def blocks() -> Generator[bytes, int, None]:
        count = yield b""
        while True:
            count = yield source.mix(count, time.perf_counter()).tobytes()

    try:
        device = miniaudio.PlaybackDevice(
            miniaudio.SampleFormat.FLOAT32,
            sample_rate=RATE,
            buffersize_msec=_BLOCK_MILLISECONDS,
            callback_periods=_BLOCKS,
            backends=[miniaudio.Backend[name] for name in BACKENDS],
            app_name="xrapp",
        )
        mixer.warm_up()
        next(feed := blocks())
        device.start(feed)
    except miniaudio.MiniaudioError:
        return None
    return device


@lru_cache(maxsize=16)
def _tone(hertz: float, seconds: float) -> NDArray[np.int16]:
    times = np.arange(round(seconds * RATE)) / RATE
    ramp = np.clip(np.minimum(times, seconds - times) / _RAMP_SECONDS, 0, 1)
    return np.repeat((32767 * ramp * np.sin(2 * np.pi * hertz * times)).astype(np.int16)[:, None], 2, axis=1)
