"""A user's script as a driver: it puts their calls into Frames, and keeps a replay from doing them twice."""

import json
import os
import time
from collections import deque
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from xrapp.app.loop import Loop
from xrapp.app.pacer import Pace
from xrapp.errors import XrappError, warn
from xrapp.net.messages import MAX_MAIL, MAX_NESTING
from xrapp.recording.recorder import name_after_crash
from xrapp.settings import RunSettings
from xrapp.study.log import LogQueue
from xrapp.study.sound import Speaker
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame
from xrapp.world.state import State

_LASTING = ("mark", "details", "message_sent", "record", "room_changed", "share", "trial_end")
"""Commands that are worth one more tick at the end of a run."""
_STAMPED = ("key", "mark", "message_sent", "trial_start", "trial_end")
"""Commands that happen when they are given. The others do so in the tick that carries them out."""
_MAX_DATA_BYTES = MAX_MAIL - 1024


@dataclass(frozen=True, kw_only=True)
class ScriptSettings(RunSettings):
    script: str = ""
    """The file name of the Python that started the run. A recording keeps it."""

    @property
    def offers_demo(self) -> bool:
        """A study must be the same in a headset and headless, and have nobody walk through it unasked."""
        return False


def as_json(name: str, value: Any) -> Any:
    """Return `value` as plain lists, dicts and numbers, if it can be stored and sent."""
    try:
        text = json.dumps(value, default=_plain, ensure_ascii=False).encode()
        plain = json.loads(text, parse_constant=lambda _: None)
    except (TypeError, ValueError, RecursionError) as error:
        raise XrappError(f"{name} must be made of text, numbers, arrays, lists and dicts: {error}.") from None
    if len(text) > _MAX_DATA_BYTES or not _is_shallow(plain, MAX_NESTING - 4):
        raise XrappError(
            f"{name} must be at most {_MAX_DATA_BYTES:,} bytes of JSON, and nested {MAX_NESTING - 4} deep."
        )
    return plain


def _plain(value: object) -> object:
    if hasattr(value, "__array__") and (array := np.asarray(value)).dtype != object:
        return array.tolist()
    if isinstance(value, np.ndarray | range):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} is none of these")


def _is_shallow(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth >= 0 and all(_is_shallow(each, depth - 1) for each in inner)


class ScriptLink(Driver):
    """It owns the Loop, and nothing here refers to the user's `Run`, so a forgotten one can be closed."""

    live = False

    def __init__(self, settings: ScriptSettings, drivers: tuple[Driver, ...]) -> None:
        self.details: dict[str, Any] = {}
        self.is_closed = self._is_mid_tick = self._is_ending = False
        self._calls: deque[tuple[Command, float]] = deque()
        """Each with the `time.perf_counter()` of its call."""
        self._logs = LogQueue()
        if settings.record is not None and not settings.force:
            settings = replace(settings, record=name_after_crash(settings.record))
        self.loop = Loop(settings, (*drivers, self))
        replayed = self.loop.replayed
        self.is_rerun = replayed is not None and replayed.header.settings.get("script") == settings.script
        """Whether it replays a recording of its own, whose Frames hold its calls already."""
        # The script starts from its top, so it is bound to differ from a take that began in mid-run.
        self._warns = replayed is not None and not replayed.header.first_time
        self.speaker = Speaker(is_silent=self.loop.settings.headless)

    @property
    def finite(self) -> bool:
        return False

    def send(self, name: str, /, **arguments: Any) -> None:
        instant = time.perf_counter()
        self._check_open()
        command = Command.of(name, **arguments)
        self._calls.append((command, instant))
        if name == "record":
            self._logs.order = command

    def log(self, name: str, stamp: Any, values: dict[str, Any]) -> None:
        instant = time.perf_counter()
        self._check_open()
        self._logs.add(name, instant, stamp, values)

    def tick(self, even_if_over: bool = False) -> State | None:
        if self.is_closed:
            return None
        self._is_mid_tick = True
        state = self.loop.tick(even_if_over)
        self._is_mid_tick = False
        return state

    def read(self, frame: Frame) -> None:
        calls = [self._stamped(*self._calls.popleft()) for _ in range(len(self._calls))]
        if self._logs:
            pacer, last = self.loop.pacer, self.loop.state or frame
            blocks = self._logs.take(pacer.time_of if self._is_on_real_clock else lambda _: last.time)
            self.loop.takes.waiting_logs += () if self.is_rerun else blocks
        frame.commands += self._keys()
        if self.speaker.is_pending:
            reports = self.speaker.take_reports(self.loop.pacer.unbounded_time_of, self._is_ending)
            frame.commands += reports if self.loop.replayed is None else ()  # A recording has its own.
        for command in frame.commands:
            if command in calls:
                calls.remove(command)
        if not self.is_rerun:
            frame.commands += tuple(calls)
        elif calls and self._warns:
            self._warns = False
            warn(
                f"At {frame.time:.2f} s the script asks for {calls[0].name!r}, unlike when it made this "
                "recording. The replay keeps to what was recorded. A script of another name adds to it."
            )

    def observe(self, state: State) -> None:
        self.speaker.observe(state, self.loop.pacer.instant)

    @property
    def _is_on_real_clock(self) -> bool:
        """Files and scripts keep their own times, unless they play to people in a room."""
        return self.loop.pacer.pace is Pace.REAL or self.loop.settings.in_room

    def _stamped(self, call: Command, instant: float) -> Command:
        is_stamped = self._is_on_real_clock and call.name in _STAMPED
        return replace(call, time=self.loop.pacer.time_of(instant)) if is_stamped else call

    def _keys(self) -> tuple[Command, ...]:
        viewer = self.loop.viewer
        if viewer is None or viewer.window is None or self.is_rerun:
            return ()
        controls = viewer.window.controls
        return tuple(
            self._stamped(Command.of("key", key=key.lower()), controls.instant) for key in controls.pressed
        )

    def _check_open(self) -> None:
        if self.is_closed:
            raise XrappError("The run is closed. Make this call inside `with xrapp.run(...) as run:`.")

    def finish(self, has_failed: bool = False) -> None:
        """Close the recording whole. After a failure, nothing that goes wrong here may hide that one."""
        if self.is_closed:
            return
        try:
            try:
                self._is_ending = True
                self.loop.onsets.finish()
                is_owed = self._logs or any(call.name in _LASTING for call, _ in self._calls)
                is_owed = is_owed or self.loop.onsets.is_pending
                is_owed = is_owed or (self.speaker.is_pending and self.loop.replayed is None)
                if is_owed and not self._is_mid_tick:
                    self.tick(even_if_over=not self.is_rerun)
                while self.loop.takes.is_behind and not self._is_mid_tick:
                    self.tick(even_if_over=True)
            finally:
                self.is_closed = True
                self.speaker.close()
                self.loop.close(complete=not has_failed)
        except Exception as error:
            if not has_failed:
                raise
            warn(f"Closing the run failed too. {error}")
