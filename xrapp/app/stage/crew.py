"""The driver that watches a stage's markers and adds commands. It supplies no input of its own."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from warnings import catch_warnings
from zipfile import BadZipFile, ZipFile

from xrapp.app.stage.worker import Worker
from xrapp.errors import XrappError, XrappWarning, warn
from xrapp.formats.markers.files import TRIAL_SUFFIXES, read_trial
from xrapp.recording.reader import Recording
from xrapp.settings import RunSettings
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.trial import Trial
from xrapp.world.parts.stage import Stage
from xrapp.world.state import State
from xrapp.world.world import World

if TYPE_CHECKING:
    from xrapp.app.stage.aligner import Aligner
    from xrapp.app.stage.casting import Casting
    from xrapp.app.stage.floor import FloorFinder
    from xrapp.app.stage.searches import Searches

_STAGES = ("vicon", "natnet", "qualisys")
_WITHOUT_MARKERS = ("simulator", "openxr")
_FILES_WITHOUT_MARKERS = (".json", ".jsonl")
_SAME_HEAD = 0.25
"""Metres: a subject whose eyes are this near the headset wears it."""


class _Jobs(NamedTuple):
    casting: "Casting"
    aligner: "Aligner"
    floor: "FloorFinder"
    searches: "Searches"


def stage_crew(
    settings: RunSettings, inputs: Sequence[tuple[str, str]], has_drivers: bool = False
) -> "StageCrew | None":
    """Return the driver that goes after all `inputs`, or None if no markers can come."""
    sources = [
        (name, argument)
        for name, argument in inputs
        if name not in _WITHOUT_MARKERS and Path(argument).suffix.casefold() not in _FILES_WITHOUT_MARKERS
    ]
    return StageCrew(settings, sources) if sources or has_drivers else None


class StageCrew(Driver):
    """Until markers are expected or arrive, it loads nothing. Beside a recording it only warms up."""

    live = False

    def __init__(self, settings: RunSettings, sources: Sequence[tuple[str, str]]) -> None:
        files = [Path(argument) for name, argument in sources if name == "replay"]
        self._settings = settings
        self._recordings = [path for path in files if path.suffix.casefold() == ".mcap"]
        self._files = [path for path in files if _holds_markers(path)]
        self._is_streamed = any(name in _STAGES for name, _ in sources)
        self._is_silent = bool(self._recordings) and not self._files and not self._is_streamed
        self._jobs: _Jobs | None = None
        self._worker, self._frame = Worker(False), Frame(0.0)
        self._local: str | None = None
        self._asks = False
        """Whether searches go to another process. That costs a few frames' labels, and saves a picture."""
        if (settings.units or settings.up) and not any(map(_is_export, files)):
            warn("--units and --up are for a C3D, TRC, CSV or TSV input, and change nothing here.")
        is_asked = settings.model or settings.alignment or settings.subject or settings.save_model
        self._is_expected = self._is_streamed or bool(is_asked and not self._files)
        if (self._files or self._is_expected) and not self._is_silent:
            self._wake()

    @property
    def finite(self) -> bool:
        return False

    def attach(self, world: World, is_live: bool, is_shown: bool) -> None:
        """Do the slow work that comes before the first tick."""
        self._stage, self._worker, self._asks = world.part(Stage), Worker(is_live), is_shown
        if self._jobs is None and not any(map(_has_stage, self._recordings)):
            return
        from xrapp.app.stage import casting

        casting.warm_up()
        if self._jobs is None:
            return
        self._jobs.casting.options["asks"] = is_shown
        if is_shown:
            self._jobs.searches.start()
        for trial in filter(None, map(self._read_trial, self._files)):
            for model, own in self._jobs.casting.cast_trial(trial):
                self._jobs.floor.measure(model, own)
        if self._is_expected:
            self._worker.submit(casting.warm_up_calibration).result()

    def read(self, frame: Frame) -> None:
        if self._jobs is None and (self._is_silent or not frame.markers):
            return
        (casting, aligner, floor, searches), self._frame = self._wake(), frame
        has_head = aligner.has_head or frame.head is not None
        commands = searches.take_commands() + casting.step(frame.markers, self._stage, self._worker)
        commands += aligner.take_commands() if has_head or aligner.alignment else floor.take_commands()
        local = self._find_wearer(frame) if has_head else casting.local
        if local != self._local:
            self._local = local
            commands.append(Command.of("stage_local", subject=local))
        frame.commands += tuple(commands)

    def observe(self, state: State) -> None:
        if self._jobs is None:
            return
        casting, aligner, floor, searches = self._jobs
        aligner.watch(self._frame, self._stage, self._worker)
        if not aligner.has_head:
            floor.watch(self._frame.time, self._stage)
        if self._asks:
            searches.watch(self._stage)
        for event in state.events:
            if event.name == "calibrate_subjects":
                casting.begin_again()
            elif event.name == "align_stage":
                aligner.begin_again()

    def status(self) -> dict[str, Any]:
        if self._jobs is None:
            return {}
        casting, aligner, *_ = self._jobs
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
        if self._jobs is None:
            return
        self._jobs.searches.close()
        aligner = self._jobs.aligner
        aligner.finish()
        if aligner.is_unsaved and self._frame.time > 0:
            reason = aligner.text or "It needs a headset and a stage at once"
            warn(f"No alignment was good enough to save as {self._settings.alignment}. {reason}.")

    def _wake(self) -> _Jobs:
        if self._jobs is None:
            from xrapp.app.stage.aligner import Aligner
            from xrapp.app.stage.casting import Casting
            from xrapp.app.stage.floor import FloorFinder
            from xrapp.app.stage.searches import Searches

            settings = self._settings
            floor = FloorFinder(settings.level_floor)
            self._jobs = _Jobs(Casting(settings), Aligner(settings.alignment), floor, Searches())
            self._jobs.casting.options["asks"] = self._asks
        return self._jobs

    def _read_trial(self, path: Path) -> Trial | None:
        """Arrays at no steady rate give None. They replay all the same, and are calibrated as they come."""
        settings = self._settings
        # Its driver has warned already.
        with suppress(XrappError), catch_warnings(action="ignore", category=XrappWarning):
            return read_trial(path, settings.units, settings.up) if _is_export(path) else read_trial(path)
        return None

    def _find_wearer(self, frame: Frame) -> str | None:
        """Of several subjects and none named, the local one is whose head is in the headset."""
        (casting, aligner, *_), stage = self._wake(), self._stage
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


def _is_export(path: Path) -> bool:
    return path.suffix.casefold() in TRIAL_SUFFIXES


def _holds_markers(path: Path) -> bool:
    if path.suffix.casefold() != ".npz":
        return _is_export(path)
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
