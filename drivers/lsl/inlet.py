"""`--input lsl:NAME`: another device's stream, recorded with its own times on the run's clock."""

import math
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.files import folded
from xrapp.spatial.types import Floats
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.log import LogBlock

from .library import clock_at_zero, load_pylsl

MAX_CHANNELS = 1024
_PATIENCE = 5.0
"""Seconds for finding a stream, and for each step of connecting to it."""
_PULL_SECONDS = 0.02
_MOST_CHUNKS = 30_000
"""Ten minutes' worth, for a script that blocks."""


class _Chunk(NamedTuple):
    labels: list[str]
    stamps: Floats
    """(N,) seconds on this computer's LSL clock."""
    samples: Any
    """(N, C) numbers, or the bytes of texts."""


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return LslInlet(argument.strip(), bool(options.extra.get("lsl_network")))


class LslInlet(Driver):
    """Numbers become a log with a key for each channel, and texts become events. A thread waits for both."""

    def __init__(self, name: str, on_network: bool) -> None:
        self._lsl, self._name, self._on_network = load_pylsl(on_network), name, on_network
        self._failures = (self._lsl.util.LostError, self._lsl.util.TimeoutError)
        self._zero = math.nan
        self._chunks: deque[_Chunk] = deque()
        self._changes: deque[str] = deque()
        self._samples = self._dropped = 0
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="xrapp lsl", daemon=True)
        self._inlet: Any = self._connect(_PATIENCE)

    def start(self, window: Any | None) -> None:
        self._inlet.flush()  # What came while the run was being prepared.
        self._thread.start()

    def read(self, frame: Frame) -> None:
        if math.isnan(self._zero):
            self._zero = clock_at_zero(self._lsl, frame)
        while self._changes:
            status = self._changes.popleft()
            frame.commands += (Command.of("device_status", device=f"lsl:{self._name}", status=status),)
        chunks = [self._chunks.popleft() for _ in range(len(self._chunks))]
        logs, commands = list[LogBlock](), list[Command]()
        for labels, stamps, samples in chunks:
            times = stamps - self._zero
            self._samples += len(times)
            if samples.dtype == object:
                commands += map(self._marker, samples, times.tolist())
            else:
                # The times are true already, so the block has no stamps for a reader to place.
                values = dict(zip(labels, np.ascontiguousarray(samples.T, float)))
                logs.append(LogBlock(self._name, times, np.full(len(times), np.nan), values))
        frame.logs += tuple(logs)
        frame.commands += tuple(commands)

    def status(self) -> dict[str, Any]:
        state = "lost" if self._inlet is None else "connected"
        return {"lsl": f"{self._name}: {state}", "samples": self._samples, "dropped": self._dropped}

    def describe(self) -> dict[str, Any]:
        return self._description | {"lsl_zero": self._zero}

    def close(self) -> None:
        self._is_closed.set()
        if self._thread.is_alive():
            self._thread.join()
        self._inlet = None

    def _marker(self, sample: Any, seconds: float) -> Command:
        texts = [each.decode(errors="replace") for each in sample]
        return replace(
            Command.of("lsl_marker", stream=self._name, label=texts[0], values=texts), time=seconds
        )

    def _find(self, seconds: float) -> Any:
        end = time.perf_counter() + seconds
        while True:
            streams = self._lsl.resolve_streams(0.5)
            found = [each for each in streams if folded(each.name()) == folded(self._name)]
            if len(found) == 1:
                return found[0]
            if found:
                hosts = ", ".join(sorted(each.hostname() for each in found))
                raise XrappError(f"Several LSL streams are called {self._name!r}, on {hosts}. Rename one.")
            if time.perf_counter() >= end or (streams and not self._name):
                hint = "" if self._on_network else " To look beyond this computer, add --lsl-network."
                names = sorted(each.name() for each in streams)
                others = suggest(self._name, names) if names else "None is running: start the device's app."
                raise XrappError(f"No LSL stream is called {self._name!r}. {others}{hint}")

    def _connect(self, seconds: float) -> Any:
        inlet = self._lsl.StreamInlet(self._find(seconds), recover=False)
        try:
            info = inlet.info(_PATIENCE)
            if info.channel_count() > MAX_CHANNELS:
                raise XrappError(f"The LSL stream {self._name!r} has over {MAX_CHANNELS:,} channels.")
            self._correction = inlet.time_correction(_PATIENCE)
            inlet.open_stream(_PATIENCE)
        except self._failures:
            raise XrappError(
                f"The LSL stream {self._name!r} does not answer. Check its computer's firewall."
            ) from None
        self._labels, units = _channels(info)
        self._description = {"type": info.type(), "rate": info.nominal_srate(), "host": info.hostname()}
        self._description |= {"units": dict(zip(self._labels, units))} if any(units) else {}
        return inlet

    def _listen(self) -> None:
        while not self._is_closed.is_set():
            try:
                if self._inlet is None:
                    self._inlet = self._connect(0.0)
                    self._changes.append("connected")
                self._pull()
            except (XrappError, *self._failures):
                if self._inlet is not None:
                    self._changes.append("lost")
                self._inlet = None

    def _pull(self) -> None:
        samples, stamps = self._inlet.pull_chunk(_PULL_SECONDS, 4096, as_numpy=True)
        if len(self._chunks) >= _MOST_CHUNKS:
            self._dropped += len(stamps)
        elif len(stamps):
            self._chunks.append(_Chunk(self._labels, stamps + self._correction, samples.copy()))
        self._correction = self._inlet.time_correction(_PATIENCE)  # liblsl keeps it fresh, so this is quick.


def _channels(info: Any) -> tuple[list[str], list[str]]:
    """Return each channel's key and unit. One whose label is missing or taken gets its number from 1."""
    labels: list[str] = []
    units, entry = [], info.desc().child("channels").child("channel")
    for number in range(1, info.channel_count() + 1):
        label = entry.child_value("label").strip() or f"channel_{number}"
        while label in (*labels, "time", "device_time"):
            label += f"_{number}"
        labels.append(label)
        units.append(entry.child_value("unit"))
        entry = entry.next_sibling("channel")
    return labels, units
