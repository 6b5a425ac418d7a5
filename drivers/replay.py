"""Replays a recording, a capture or arrays."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError
from xrapp.recording import blending
from xrapp.recording.sources import read_frames
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.frame import Frame, Reading

_ROUNDING = 1e-6
_ROOM_COMMANDS = ("rename", "peer_joined", "peer_left", "room_status", "message", "peer_event")


def open_driver(argument: str, options: DriverOptions) -> Driver:
    path = Path(argument)
    frames = read_frames(path, options.extra.get("units"), options.extra.get("up"))
    if options.extra.get("join") or options.extra.get("host"):
        frames = map(_without_room, frames)
    return ReplayDriver(frames, path.name)


def _without_room(frame: Frame) -> Frame:
    """In a live room, the recorded one would speak for people who are not there."""
    commands = tuple(command for command in frame.commands if command.name not in _ROOM_COMMANDS)
    return replace(frame, peers=(), shared=(), commands=commands)


class ReplayDriver(Driver):
    """On the file's own ticks it gives each Frame as it is.

    Between two of them it interpolates the head, hands and controllers, holds the rest, and still delivers
    every measurement, command and marker frame once.
    """

    live = False

    def __init__(self, frames: Iterable[Frame], name: str) -> None:
        self._frames, self._name = iter(frames), name
        first = next(self._frames, None)
        if first is None:
            raise XrappError(f"{name} holds no tick to replay.")
        self._held = first
        self._next: Frame | None = first
        self._shift = math.nan
        """The loop's time less the file's."""
        self._is_spent = False

    def start(self, window: Any | None) -> None:
        blending.warm_up()

    def next_time(self) -> float | None:
        if self._next is None:
            return None
        return self._next.time if math.isnan(self._shift) else self._next.time + self._shift

    def read(self, frame: Frame) -> None:
        if self._is_spent:
            return
        if math.isnan(self._shift):
            self._shift = frame.time - self._held.time
        due, taken = frame.time - self._shift, list[Frame]()
        while self._next is not None and self._next.time <= due + _ROUNDING:
            taken.append(self._next)
            self._held, self._next = self._next, next(self._frames, None)
            if self._held.time >= due - _ROUNDING:
                break  # Of two Frames with one time stamp, each has a tick of its own.
        held, between = self._held, self._between(due)
        # The raw export tells a measurement from what is made of it by the stamp that the two share.
        is_made = between is not None and not math.isnan(held.device_time)
        for stored in taken:
            frame.commands += stored.commands
            frame.markers += stored.markers
            frame.skipped += stored.skipped
            if (is_made or stored is not held) and any((stored.head, *stored.hands, *stored.controllers)):
                frame.skipped += (stored.reading,)
        self._is_spent = self._next is None
        _, head, hands, controllers = between or held.reading
        frame.head = head or frame.head
        frame.hands = (hands[0] or frame.hands[0], hands[1] or frame.hands[1])
        frame.controllers = (controllers[0] or frame.controllers[0], controllers[1] or frame.controllers[1])
        frame.intent = held.intent or frame.intent
        frame.peers, frame.shared = held.peers or frame.peers, held.shared or frame.shared
        if not math.isnan(held.device_time):
            frame.device_time = held.device_time
        if not math.isnan(held.room_time):
            frame.room_time = held.room_time + (due - held.time)

    @property
    def finished(self) -> bool:
        return self._is_spent

    def status(self) -> dict[str, Any]:
        return {"replaying": self._name, "at_seconds": round(self._held.time, 1)}

    def _between(self, due: float) -> Reading | None:
        """Return the poses at a time of the file's, or None on its own ticks and before a recorded gap."""
        before, after = self._held, self._next
        if after is None or due < before.time + _ROUNDING or any(c.name == "restore" for c in after.commands):
            return None
        seconds = after.time - before.time
        return blending.blend_readings(before.reading, after.reading, (due - before.time) / seconds, seconds)
