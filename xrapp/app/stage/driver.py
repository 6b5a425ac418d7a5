"""The driver that watches a stage's markers and adds commands. It supplies no input of its own."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings
from zipfile import BadZipFile, ZipFile

from xrapp.app.settings import RunSettings
from xrapp.app.stage.worker import Worker
from xrapp.errors import XrappError, XrappWarning, warn
from xrapp.formats.marker_files import TRIAL_SUFFIXES, read_trial
from xrapp.recording.reader import Recording
from xrapp.recording.sources import read_frames
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame
from xrapp.world.parts.stage import Stage
from xrapp.world.state import State
from xrapp.world.world import World

if TYPE_CHECKING:
    from xrapp.app.stage.aligner import Aligner
    from xrapp.app.stage.casting import Casting

_STAGES = ("vicon", "natnet", "qualisys")
_SAME_HEAD = 0.25
"""Metres: a subject whose eyes are this near the headset wears it."""


class StageDriver(Driver):
    """Until markers are expected or arrive, it loads nothing. Beside a recording it only warms up."""

    live = False

    def __init__(self, settings: RunSettings, sources: Sequence[tuple[str, str]]) -> None:
        files = [Path(argument) for name, argument in sources if name == "replay"]
        self._settings = settings
        self._recordings = [path for path in files if path.suffix.casefold() == ".mcap"]
        self._files = [path for path in files if _holds_markers(path)]
        self._is_streamed = any(name in _STAGES for name, _ in sources)
        self._is_silent = bool(self._recordings) and not self._files and not self._is_streamed
        self._parts: tuple[Casting, Aligner] | None = None
        self._worker, self._frame = Worker(False), Frame(0.0)
        self._local: str | None = None
        is_asked = settings.model or settings.alignment or settings.subject or settings.save_model
        self._is_expected = self._is_streamed or bool(is_asked and not self._files)
        if (self._files or self._is_expected) and not self._is_silent:
            self._wake()

    @property
    def finite(self) -> bool:
        return False

    def attach(self, world: World, is_live: bool) -> None:
        """Do the slow work that comes before the first tick."""
        self._stage, self._worker = world.part(Stage), Worker(is_live)
        if self._parts is None and not any(map(_has_stage, self._recordings)):
            return
        from xrapp.app.stage import casting

        casting.warm_up()
        if self._parts is None:
            return
        for path in self._files:
            try:
                with catch_warnings(action="ignore", category=XrappWarning):  # Its driver has warned already.
                    trial = read_trial(path)
            except XrappError:
                continue  # Arrays at no steady rate replay all the same, and are calibrated as they come.
            if path.suffix.casefold() == ".npz":
                # Subjects must be cast under the names that the replay will give their markers.
                trial = replace(trial, names=next(iter(read_frames(path))).markers[0].names)
            self._parts[0].cast_trial(trial)
        if self._is_expected:
            self._worker.submit(casting.warm_up_calibration).result()

    def read(self, frame: Frame) -> None:
        if self._parts is None and (self._is_silent or not frame.markers):
            return
        (casting, aligner), self._frame = self._wake(), frame
        commands = casting.step(frame.markers, self._stage, self._worker) + aligner.take_commands()
        local = self._find_wearer(frame) if aligner.has_head or frame.head else casting.local
        if local != self._local:
            self._local = local
            commands.append(Command.of("stage_local", subject=local))
        frame.commands += tuple(commands)

    def observe(self, state: State) -> None:
        if self._parts is None:
            return
        casting, aligner = self._parts
        aligner.watch(self._frame, self._stage, self._worker)
        for event in state.events:
            if event.name == "calibrate_subjects":
                casting.begin_again()
            elif event.name == "align_stage":
                aligner.begin_again()

    def status(self) -> dict[str, Any]:
        if self._parts is None:
            return {}
        casting, aligner = self._parts
        rows = casting.status(self._stage)
        if aligner.has_head:
            rows["alignment"] = aligner.text or ("from the file" if aligner.alignment else "collecting")
        if aligner.alignment is not None and not math.isnan(aligner.residual):
            rows["residual"] = (
                f"{aligner.residual * 1e3:.1f} mm, delay {aligner.alignment.delay * 1e3:.0f} ms"
            )
        return rows

    def close(self) -> None:
        self._worker.close()
        if self._parts is not None:
            self._parts[1].finish()
        if self._parts is not None and self._parts[1].is_unsaved and self._frame.time > 0:
            reason = self._parts[1].text or "It needs a headset and a stage at once"
            warn(f"No alignment was good enough to save as {self._settings.alignment}. {reason}.")

    def _wake(self) -> "tuple[Casting, Aligner]":
        if self._parts is None:
            from xrapp.app.stage.aligner import Aligner
            from xrapp.app.stage.casting import Casting

            self._parts = Casting(self._settings), Aligner(self._settings.alignment)
        return self._parts

    def _find_wearer(self, frame: Frame) -> str | None:
        """Of several subjects and none named, the local one is whose head is in the headset."""
        (casting, aligner), stage = self._wake(), self._stage
        if self._settings.subject or casting.count < 2:
            return casting.local
        if aligner.alignment is None:
            return None
        if frame.head is None or (
            self._local in stage.performers and stage.performers[self._local].is_fitted
        ):
            return self._local
        for name, each in stage.performers.items():
            eyes = stage.pose.apply(each.eyes.position)
            if frame.time - each.seen_at < 0.05 and math.dist(eyes, frame.head.position) < _SAME_HEAD:
                return name
        return self._local


def _holds_markers(path: Path) -> bool:
    if path.suffix.casefold() != ".npz":
        return path.suffix.casefold() in TRIAL_SUFFIXES
    with suppress(OSError, BadZipFile), ZipFile(path) as archive:
        return bool({"markers/positions.npy", "markers/unlabelled.npy"} & set(archive.namelist()))
    return False


def _has_stage(path: Path) -> bool:
    with catch_warnings(action="ignore", category=XrappWarning):
        recording = Recording(path)
        is_named = any(
            str(spec).partition(":")[0] in _STAGES for spec in recording.header.settings.get("inputs") or ()
        )
        return is_named or any(frame.markers for frame in islice(recording.frames(), 20))
