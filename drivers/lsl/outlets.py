"""`--lsl`: the run's events and the local person's tracking as LSL streams. docs/lsl.md lists them."""

import json
import math
import re
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, NAMES, HandStatus, ShownHand
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.spatial.types import Floats
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.frame import Frame
from xrapp.world.state import State

from .library import clock_at_zero, confine, load_pylsl

_POINT = [(axis, f"Position{axis.upper()}", "meters") for axis in "xyz"]
_POSE = _POINT + [(f"q{axis}", f"Orientation{part}", "") for axis, part in zip("xyzw", "BCDA")]
"""Each channel's suffix, with its type and unit in the words of XDF's MoCap convention."""
_RAY = _POINT + [(f"direction_{axis}", f"Direction{axis.upper()}", "normalized") for axis in "xyz"]
_NO_HAND = np.full((JOINT_COUNT, 7), np.nan, np.float32)
_BUFFERED_SECONDS = 60
_LINGER = 0.3
"""Seconds at the end for the last samples to leave, since liblsl drops what a closing outlet holds."""


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return LslOutlets(options.name, options.extra)


class LslOutlets(Driver):
    """Ticks are not evenly spaced, so no stream has a nominal rate, by which a reader would space them."""

    def __init__(self, name: str, settings: Any) -> None:
        self._on_network = bool(settings.get("lsl_network"))
        self._lsl, self._name = load_pylsl(self._on_network), re.sub(r"[^\w-]+", "_", name)
        self._zero = math.nan
        self._outlets: dict[str, Any] = {}
        self._open("events", "Markers", "string", [("event", "Marker", ""), ("data", "JSON", "")])
        joints = [f"{side}_{joint}" for side in ("left", "right") for joint in NAMES]
        posed = {"head": ["head"], "hands": joints, "shown-hands": joints, "body": list(humanoid.NAMES)}
        for key, points in () if settings.get("observer") else posed.items():
            channels = [(f"{point}_{part}", kind, unit) for point in points for part, kind, unit in _POSE]
            self._open(key, "MoCap", "float32", channels)
        if settings.get("gaze"):
            self._open("gaze", "Gaze", "float32", _RAY)

    def read(self, frame: Frame) -> None:
        if math.isnan(self._zero):
            self._zero = clock_at_zero(self._lsl, frame)

    def observe(self, state: State) -> None:
        for event in state.events:
            if event.name != "details":  # A participant's details stay in the recording.
                data = event.data
                label = str(data.get("label", "mark")) if event.name == "mark" else event.name
                text = json.dumps({"event": event.name, "time": event.time, "data": data})
                self._push("events", [label.encode(errors="replace").decode(), text], event.time)
        me, now = state.me, state.time
        if me.body is not None and me.head is not None:
            is_tracked = me.body.source.item(humanoid.HEAD) == Source.TRACKED
            self._push("head", me.head.position + me.head.rotation if is_tracked else [math.nan] * 7, now)
            self._push("body", _numbers([me.body.joints]), now)
            self._push("hands", _numbers(map(_joints, me.real_hands)), now)
            self._push("shown-hands", _numbers(map(_joints, me.hands)), now)
        self._push("gaze", (*me.gaze.origin, *me.gaze.direction) if me.gaze else [math.nan] * 6, now)

    def status(self) -> dict[str, Any]:
        return {"lsl_read": ", ".join(self._read_streams()) or "by nobody"}

    def describe(self) -> dict[str, Any]:
        return {"streams": [f"xrapp-{self._name}-{key}" for key in self._outlets], "lsl_zero": self._zero}

    def close(self) -> None:
        if self._read_streams():
            time.sleep(_LINGER)
        self._outlets.clear()

    def _open(self, key: str, kind: str, number_type: str, channels: Sequence[tuple[str, str, str]]) -> None:
        name = f"xrapp-{self._name}-{key}"
        # By the same source, a recorder finds the stream again when a study restarts after a crash.
        info = self._lsl.StreamInfo(
            name, kind, len(channels), 0, number_type, f"{name}@{socket.gethostname()}"
        )
        listing = info.desc().append_child("channels")
        for channel in channels:
            entry = listing.append_child("channel")
            for field, text in zip(("label", "type", "unit"), channel):
                entry.append_child_value(field, text)
        self._outlets[key] = self._lsl.StreamOutlet(info, max_buffered=_BUFFERED_SECONDS)
        if not self._on_network:
            confine(self._outlets[key])

    def _push(self, key: str, sample: Iterable[Any], seconds: float) -> None:
        if (outlet := self._outlets.get(key)) is not None and outlet.have_consumers():
            outlet.push_sample(list(sample), self._zero + seconds)

    def _read_streams(self) -> list[str]:
        return [key for key, outlet in self._outlets.items() if outlet.have_consumers()]


def _joints(shown: ShownHand | None) -> Floats:
    return shown.hand.joints if shown and shown.status == HandStatus.TRACKED else _NO_HAND


def _numbers(arrays: Iterable[Floats]) -> Iterator[float]:
    """It is lazy, so that a stream costs nothing while nobody reads it."""
    for each in arrays:
        yield from each.ravel().tolist()
