"""Replays a recording, a capture or arrays."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from xrapp.errors import XrappError
from xrapp.recording.sources import read_frames
from xrapp.spatial import blend
from xrapp.tracking.blending import blend_readings
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.frame import Command, Frame, Reading

T = TypeVar("T", Command, Reading)

_ROUNDING = 1e-6
_ROOM_COMMANDS = (
    *("rename", "peer_joined", "peer_left", "message", "peer_event", "undelivered"),
    *("room_status", "room_identity", "room_lag", "room_prop", "room_shared"),
)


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

    changes_past_ticks = False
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
        blend.warm_up()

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
        shown = between or held.reading
        # A Frame has one stamp, so a second device's measurements go beside it too.
        is_second = not math.isnan(frame.device_time)
        is_resampled = is_second or not taken or due > held.time + _ROUNDING
        for stored in taken:
            frame.commands += tuple(self._shifted(each) for each in stored.commands)
            frame.markers += stored.markers
            frame.logs += tuple(replace(each, times=each.times + self._shift) for each in stored.logs)
            frame.skipped += tuple(self._shifted(each) for each in stored.skipped)
            if (is_resampled or stored is not held) and (reading := stored.measurement).keys:
                is_placed = not is_second and not math.isnan(reading.device_time)
                frame.skipped += (reading if is_placed else replace(reading, time=stored.time + self._shift),)
        self._is_spent = self._next is None
        frame.take(shown)
        resampled = shown.keys if is_resampled else held.resampled
        if resampled or frame.resampled:
            frame.resampled = (*(key for key in frame.resampled if key not in shown.keys), *resampled)
        frame.intent = held.intent or frame.intent
        frame.peers, frame.shared = held.peers or frame.peers, held.shared or frame.shared
        if not is_second:
            frame.device_time = held.device_time
        if not math.isnan(held.room_time):
            frame.room_time = held.room_time + (due - held.time)

    @property
    def finished(self) -> bool:
        return self._is_spent

    def status(self) -> dict[str, Any]:
        return {"replaying": self._name, "at_seconds": round(self._held.time, 1)}

    def _shifted(self, timed: T) -> T:
        """Move a command or a reading from the file's time line to the run's."""
        return replace(timed, time=timed.time + self._shift) if self._shift else timed

    def _between(self, due: float) -> Reading | None:
        """Return the poses at a time of the file's, or None on its own ticks and before a recorded gap."""
        before, after = self._held, self._next
        if after is None or due < before.time + _ROUNDING or any(c.name == "restore" for c in after.commands):
            return None
        seconds = after.time - before.time
        return blend_readings(before.reading, after.reading, (due - before.time) / seconds, seconds)
