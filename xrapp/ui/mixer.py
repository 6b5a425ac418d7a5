"""Mixes sounds for two ears, and tells when each begins.

A sound with a place is heard through a spherical head: the far ear gets it later (Woodworth's formula) and
without its high tones (after Brown and Duda, 1998). It is a little duller from behind.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.sound import RATE
from xrapp.kernels import kernel
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

MAX_VOICES = 32

_RADIUS, _SPEED = 0.0875, 343.0
_SMOOTHING = 1 - math.exp(-2 * _SPEED / _RADIUS / RATE)
"""Of the low-pass filter that parts the tones which bend round a head from those that it shadows."""
_FULL_METRES = 0.5
"""A sound has its own volume up to this distance, and loses 6 dB with each doubling."""
_CLOCK_BLOCKS = 32


@dataclass(slots=True, eq=False)
class Voice:
    samples: NDArray[np.int16]
    """(N, 2)."""
    volume: float
    due: float
    """The `time.perf_counter()` value before which it must not be heard."""
    position: Vec3 | None = None
    loops: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    is_stopped: bool = False
    at: int | None = None
    """Its next sample, once it has begun."""
    ears: Floats | None = None
    """What `ears_for` gave for the last block."""
    filters: Floats = field(default_factory=lambda: np.zeros(2))


def ears_for(position: Vec3 | None, head: Pose, volume: float) -> Floats:
    """Return (2, 3) for left and right: the gain, the delay in samples and the share of the high tones."""
    if position is None:
        return np.array(((volume, 0.0, 1.0),) * 2)
    x, y, z = head.inverse().apply(position)
    distance = max(math.hypot(x, y, z), _RADIUS)
    gain, highs = volume * min(_FULL_METRES / distance, 1.0), 1 - 0.4 * max(z / distance, 0.0)
    shadowed = (min(max(x / distance, 0.0), 1.0), min(max(-x / distance, 0.0), 1.0))
    return np.array(
        [
            (gain * (1 - 0.3 * s), (math.asin(s) + s) * _RADIUS / _SPEED * RATE, highs * (1 - 0.85 * s))
            for s in shadowed
        ]
    )


class Mixer:
    """The loop calls `play` and sets `head`, and the device's thread calls `mix`."""

    def __init__(self, latency: float) -> None:
        """`latency` is the seconds of sound that the device holds before a new block."""
        self.head = Pose((0.0, 1.6, 0.0))
        self.begun: deque[tuple[Voice, float]] = deque()
        """Each voice that has begun, with the `time.perf_counter()` value of its first sample."""
        self._latency, self._mixed = latency, 0
        self._new: deque[Voice] = deque()
        self._voices: list[Voice] = []
        self._zeros: deque[float] = deque(maxlen=_CLOCK_BLOCKS)

    def play(self, voice: Voice) -> None:
        self._new.append(voice)

    def mix(self, count: int, now: float) -> NDArray[np.float32]:
        """Return the next block (count, 2), which the device asked for at `now`."""
        # A call can only be late, as when Python is busy, so the earliest ones show the device's clock.
        self._zeros.append(now - self._mixed / RATE)
        heard = min(self._zeros) + self._mixed / RATE + self._latency
        self._mixed += count
        block = np.frombuffer(bytearray(8 * count), np.float32).reshape(count, 2)
        while self._new:
            self._voices.append(self._new.popleft())
        for voice in self._voices[:-MAX_VOICES]:
            voice.is_stopped = True
        self._voices = [voice for voice in self._voices if self._add(voice, block, heard)]
        return block

    def _add(self, voice: Voice, block: NDArray[np.float32], heard: float) -> bool:
        """Return whether the voice goes on."""
        if voice.at is None:
            wait = max(round((voice.due - heard) * RATE), 0)
            if voice.is_stopped or wait >= len(block):
                return not voice.is_stopped
            voice.at = -wait
            self.begun.append((voice, heard + wait / RATE))
        is_stopped = voice.is_stopped
        ears = ears_for(voice.position, self.head, 0.0 if is_stopped else voice.volume)
        before, voice.ears = ears if voice.ears is None else voice.ears, ears
        is_placed = voice.position is not None
        _mix_into(block, voice.samples, voice.at, voice.loops, is_placed, before, ears, voice.filters)
        voice.at += len(block)
        if not voice.loops and voice.at >= len(voice.samples) + RATE // 500:  # The far ear's comes later.
            voice.is_stopped = True
            return False
        return not is_stopped


def warm_up() -> None:
    mixer = Mixer(0.0)
    mixer.play(Voice(np.zeros((4, 2), np.int16), 0.0, 0.0))
    mixer.mix(4, 0.0)


@kernel
def _mix_into(
    block: NDArray[np.float32],
    samples: NDArray[np.int16],
    at: int,
    loops: bool,
    is_placed: bool,
    before: Floats,
    after: Floats,
    filters: Floats,
) -> None:
    """Each ear's values glide across the block, since a step would click.

    A kernel keeps Python's lock, where each of numpy's calls would give it up and wait for the loop.
    """
    for ear in range(2):
        for i in range(len(block)):
            share = (i + 1) / len(block)
            gain = before[ear, 0] + (after[ear, 0] - before[ear, 0]) * share
            delay = before[ear, 1] + (after[ear, 1] - before[ear, 1]) * share
            highs = before[ear, 2] + (after[ear, 2] - before[ear, 2]) * share
            value, whole = 0.0, int(delay)
            for back in range(2):
                index = at + i - whole - back
                if index >= 0 and (loops or index < len(samples)):
                    index %= len(samples)
                    mono = 0.5 * samples[index, 0] + 0.5 * samples[index, 1]
                    weight = delay - whole if back else 1 - (delay - whole)
                    value += weight * (mono if is_placed else float(samples[index, ear]))
            filters[ear] += _SMOOTHING * (value - filters[ear])
            value = highs * value + (1 - highs) * filters[ear]
            block[i, ear] = min(max(block[i, ear] + gain * value / 32768, -1.0), 1.0)
