"""The loop: read the drivers, step the World, and hand the State to every output."""

import gc
import json
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from xrapp.app.first_start import is_cache_warm
from xrapp.app.onsets import NO_DISPLAY, Onsets
from xrapp.app.own_drivers import HEADER_KEY, Muted, own_name, recorded_names
from xrapp.app.pacer import Pace, Pacer
from xrapp.app.room_controls import RoomControls
from xrapp.app.setup import Setup
from xrapp.app.stage_wiring import stage_wiring
from xrapp.app.stats import Timings
from xrapp.app.takes import Takes
from xrapp.collector import collect_seldom
from xrapp.errors import XrappError, warn
from xrapp.files import whole_file
from xrapp.progress import progress
from xrapp.recording import recorder
from xrapp.recording.header import Header
from xrapp.settings import RunSettings
from xrapp.tracking.driver import Display, Driver, DriverOptions
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.registry import open_driver
from xrapp.world.parts.interactions import Interactions
from xrapp.world.parts.joint_limits import limits_command
from xrapp.world.state import Event, State

if TYPE_CHECKING:
    from xrapp.ui.viewer import Viewer

_ROUNDING = 1e-6
_BATCH_SECONDS = (0.03, 0.085)
"""A recording is encoded in the first light tick after the former, and in any tick after the latter."""


class Loop:
    """One run. Use it in a `with` block, and iterate over it for the States."""

    def __init__(self, settings: RunSettings, drivers: tuple[Driver, ...] = ()) -> None:
        """`drivers` are open already, and come after those that the settings name."""
        self._setup = Setup(settings, has_drivers=bool(drivers))
        self.settings, self.replayed = self._setup.settings, self._setup.replayed
        self.drivers: list[Driver] = []
        self.viewer: Viewer | None = None
        self.state: State | None = None
        """The newest."""
        self.timings = Timings()
        """Of all the work of a tick but drawing and waiting."""
        self.latencies = Timings()
        """From reading the poses to submitting the images, or with no window to having the State."""
        self._usual_work = math.inf
        self._commands: deque[Command] = deque()
        self._is_complete = self._is_stopped = False
        with ExitStack() as self._exits, collect_seldom():
            self._open(drivers)
            self._exits = self._exits.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(complete=error is None or isinstance(error, KeyboardInterrupt | GeneratorExit))

    def __iter__(self) -> Iterator[State]:
        while (state := self.tick()) is not None:
            yield state

    @property
    def is_endless(self) -> bool:
        """Whether nothing but `stop` would end a run that goes as fast as it can."""
        has_end = self.settings.seconds is not None or any(driver.finite for driver in self.drivers)
        return not has_end and self.pacer.pace is Pace.FLAT_OUT

    @property
    def is_recording(self) -> bool:
        return self.takes.is_recording

    def send(self, command: Command) -> None:
        """Put a command into the next Frame. Any thread may call this."""
        self._commands.append(command)

    def stop(self) -> None:
        """End the run before the next tick."""
        self._is_stopped = True

    def tick(self, even_if_over: bool = False) -> State | None:
        """Wait for the next tick and do it. Return None when the run is over."""
        if self._is_over() and not even_if_over:
            return None
        frame, seconds = Frame(self.pacer.wait()), None if even_if_over else self.settings.seconds
        if seconds is not None and frame.time - self.pacer.first_time > seconds - _ROUNDING and self.state:
            self.stop()
            return None
        frame.instant = self.pacer.instant
        began = time.perf_counter()
        for driver in self.drivers:
            driver.read(frame)
        if self.viewer is not None:
            frame.commands += self.viewer.take_commands()
        if self.onsets.is_pending:
            frame.commands += self.onsets.take_commands()
        while self._commands:
            frame.commands += (self._commands.popleft(),)
        self.takes.before_step(frame, self._header, self.world.snapshot)
        state = self.state = self.world.step(frame)
        for driver in self.drivers:
            driver.observe(state)
        self.takes.after_step(frame, state)
        ready = drawn = time.perf_counter()
        submitted: float | None = ready
        if self.viewer is not None:
            self.viewer.show(state)
            drawn = time.perf_counter()
            submitted = ready if self.viewer.window is None else self.viewer.submitted
        self._after_picture(state, ready - began)
        self.timings.add(ready - began + time.perf_counter() - drawn)
        if submitted is not None:
            self.latencies.add(submitted - began)
        return state

    def stats(self) -> dict[str, Any]:
        return {
            "frames": self.timings.count,
            "seconds": self.state.time - self.pacer.first_time if self.state else 0.0,
            "step_ms": self.timings.summary(),
            "pose_to_submit_ms": self.latencies.summary(),
            "missed_frames": self.pacer.missed,
            "unrecorded_ticks": self.takes.dropped,
            "drivers": [status for driver in self.drivers if (status := driver.status())],
        }

    def close(self, complete: bool = True) -> None:
        """Close the recording whole. Unless the run failed, also write the pictures and the statistics."""
        self._is_complete, self._is_stopped = complete, True
        self._exits.close()

    def _open(self, drivers: tuple[Driver, ...]) -> None:
        """Each step is checked before the slower ones, and what was opened closes in the reverse order."""
        wants_pictures = self.settings.screenshot is not None or self.settings.video is not None
        if wants_pictures:
            from xrapp.ui.pictures import check_outputs

            check_outputs(self.settings.screenshot, self.settings.video)
        if self.settings.limits is not None:
            self.send(limits_command(self.settings.limits))
        self._exits.callback(self._close_viewer)
        inputs = self._open_drivers(drivers)
        self._settle_display()
        settings = self.settings
        self.pacer = Pacer(self.drivers, settings.rate, self._pace(inputs))
        is_live = self.pacer.pace is not Pace.FLAT_OUT
        self.takes = Takes(settings, self._setup.name, is_live, self.replayed is None or settings.in_room)
        hint = "" if is_cache_warm() else " (a first start takes about a minute)"
        with progress(f"Preparing kernels and assets{hint}"):
            self.world = self._setup.build_world()
            self.world.warm_up()
            if settings.in_room:  # Another member may add a character at any time.
                self.world.part(Interactions).cast.warm_up()
            if is_live:  # A take may begin in any tick.
                recorder.warm_up(self.world.snapshot())
                self._setup.header(self.world, Frame(0.0), self._setup.name)  # Digests the library.
            if self._stage is not None:
                self._stage.attach(self.world, is_live, not settings.headless)
            if wants_pictures or not settings.headless:
                from xrapp.ui.viewer import Viewer

                self.viewer = Viewer(self.world.scene, settings, self.drivers)
                self.viewer.inspect = self.world.inspect_motion
                self.viewer.is_recording = lambda: self.is_recording
        self._display = next((driver for driver in self.drivers if driver.display_name), None)
        window = NO_DISPLAY if settings.headless else "window"
        self.onsets = Onsets(window if self._display is None else self._display.display_name)
        for driver in self.drivers:
            driver.start(self.viewer and self.viewer.window)
        self._batches = not any(driver.changes_past_ticks for driver in self.drivers)
        self._exits.callback(self._write_stats)
        self._exits.callback(self.takes.close)
        # What exists now lives as long as the run, and a full collection would walk it all in mid-frame.
        gc.freeze()
        self._exits.callback(gc.unfreeze)

    def _open_drivers(self, given: tuple[Driver, ...]) -> list[Driver]:
        """Open the inputs and then the outputs, and return the former."""
        settings = self.settings
        extra = vars(settings) | {"name_is_default": settings.name is None}
        scene = self._setup.scene
        options = DriverOptions(self._setup.name, settings.headless, scene.digest, extra, scene)
        outputs = [("osc-out", settings.osc_out)] if settings.osc_out else []
        outputs += [("lsl-out", "")] if settings.lsl else []
        outputs += [("room", "")] if settings.in_room else []
        self._stage = stage_wiring(settings, self._setup.inputs, has_drivers=bool(given))
        given += (self._stage,) if self._stage else ()
        if settings.in_room:
            given += (
                RoomControls(settings.observer, lambda: self.is_recording, self.send, lambda: self.viewer),
            )
        wanted: list[Driver | tuple[str, str]] = [*self._setup.inputs, *given, *outputs]
        self._kinds = list(map(_kind_of, wanted))
        for each in wanted:
            driver = each if isinstance(each, Driver) else open_driver(each[0], each[1], options)
            self._exits.callback(driver.close)
            self.drivers.append(driver)
        self._mute_recorded(
            ["" if isinstance(each, Driver) else ":".join(each).rstrip(":") for each in wanted]
        )
        return self.drivers[: len(wanted) - len(outputs)]

    def _mute_recorded(self, specs: list[str]) -> None:
        """Keep the user's drivers from doing again what a replayed recording has of them."""
        names = list(map(own_name, self.drivers, specs))
        self._own_names = set(filter(None, names))
        if self.replayed is not None:
            script = getattr(self.settings, "script", None)
            recorded = recorded_names(self.replayed.header, list(self._own_names), script)
            self.drivers = [
                Muted(each) if name in recorded else each for each, name in zip(self.drivers, names)
            ]
            self._own_names |= recorded

    def _after_picture(self, state: State, worked: float) -> None:
        """Do what the images did not have to wait for. The tick has `worked` for so many seconds."""
        for event in state.events:
            _warn_of_failure(event)
        if state.stimuli or self.onsets.is_watching or self._display is not None or self.viewer is not None:
            self._time_stimuli(state)
        usual = min(self._usual_work, 2 * worked)
        self._usual_work = usual + (min(worked, 2 * usual) - usual) / 8
        if not self._batches or self.takes.waited > _BATCH_SECONDS[worked > 1.05 * usual]:
            self.takes.encode()

    def _time_stimuli(self, state: State) -> None:
        """A recording's Frames hold its display times already."""
        images = [] if self.viewer is None else self.viewer.take_presented()
        if self._display is not None:
            lacking = (
                self.viewer.renderer.stimuli.lacking
                if self.viewer and isinstance(self._display, Display)
                else ()
            )
            images = [
                each._replace(lacking=each.lacking + lacking) for each in self._display.take_presented()
            ]
        if self.replayed is None:
            self.onsets.observe(state, images, self.pacer.unbounded_time_of)

    def _pace(self, inputs: list[Driver]) -> Pace:
        settings = self.settings
        if settings.headless and not settings.realtime and not any(each.live for each in self.drivers):
            return Pace.FLAT_OUT
        is_stored = any(each.finite for each in inputs) and not any(each.live for each in inputs)
        has_own_ticks = settings.rate is None and any(each.next_time() is not None for each in inputs)
        # A script's pinch may fall in any tick, so it loses none unless a window or a device must keep up.
        return Pace.PLAYED if is_stored and (settings.headless or has_own_ticks) else Pace.REAL

    def _header(self, frame: Frame, name: str) -> Header:
        devices = {
            kind: found for kind, driver in zip(self._kinds, self.drivers) if (found := driver.describe())
        }
        header = self._setup.header(self.world, frame, name)
        settings = header.settings | {HEADER_KEY: sorted(self._own_names)}
        return replace(header, settings=settings, devices=devices, is_real_time=self.pacer.pace is Pace.REAL)

    def _settle_display(self) -> None:
        settings = self.settings
        if settings.headless:
            return
        from xrapp.ui.viewer import has_display

        if has_display():
            return
        outputs = (settings.record, settings.screenshot, settings.video, settings.stats, settings.osc_out)
        if not settings.in_room and not settings.lsl and not any(outputs):
            raise XrappError(
                "There is no display for a window. Add --headless, and --screenshot or --video to look."
            )
        warn("There is no display, so this run is headless.")
        self.settings = replace(settings, headless=True)

    def _is_over(self) -> bool:
        finite = [driver.finished for driver in self.drivers if driver.finite]
        return (
            self._is_stopped
            or (bool(finite) and all(finite))
            or any(driver.finished for driver in self.drivers if driver.live and not driver.finite)
            or (self.viewer is not None and self.viewer.closed)
        )

    def _write_stats(self) -> None:
        if self.settings.stats is not None and self._is_complete:
            with whole_file(self.settings.stats) as partial:
                partial.write_text(json.dumps(self.stats(), indent=2, default=str) + "\n", encoding="utf-8")

    def _close_viewer(self) -> None:
        if self.viewer is not None:
            self.viewer.close(self._is_complete)


def _kind_of(wanted: Driver | tuple[str, str]) -> str:
    """Return the key of a driver's description in a recording. A run may have several LSL streams."""
    if isinstance(wanted, Driver):
        return type(wanted).__name__
    return ":".join(wanted) if wanted[0] == "lsl" else wanted[0]


def _warn_of_failure(event: Event) -> None:
    if event.name == "command_failed" and "person" not in event.data:
        warn(f"The command {event.data.get('command')!r} failed. {event.data.get('reason')}")
