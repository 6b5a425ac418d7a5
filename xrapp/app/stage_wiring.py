"""Decides whether a run has a stage, and connects the services of `xrapp.stage` to the loop."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings
from zipfile import BadZipFile, ZipFile

from xrapp.errors import XrappError, XrappWarning, warn
from xrapp.formats.markers.files import TRIAL_SUFFIXES, read_trial
from xrapp.recording.reader import Recording
from xrapp.settings import RunSettings
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Frame
from xrapp.tracking.trial import Trial
from xrapp.world.parts.stage import Stage
from xrapp.world.state import State
from xrapp.world.world import World

if TYPE_CHECKING:
    from xrapp.stage.services import StageServices

_STAGES = ("vicon", "natnet", "qualisys")
_WITHOUT_MARKERS = ("simulator", "openxr", "webxr", "hts", "lsl")
_FILES_WITHOUT_MARKERS = (".json", ".jsonl")


def stage_wiring(
    settings: RunSettings, inputs: Sequence[tuple[str, str]], has_drivers: bool = False
) -> "StageWiring | None":
    """Return the driver that goes after all `inputs`, or None if no markers can come."""
    sources = [
        (name, argument)
        for name, argument in inputs
        if name not in _WITHOUT_MARKERS and Path(argument).suffix.casefold() not in _FILES_WITHOUT_MARKERS
    ]
    return StageWiring(settings, sources) if sources or has_drivers else None


class StageWiring(Driver):
    """A driver that adds the stage's commands, and supplies no input of its own.

    Until markers are expected or arrive, it loads nothing. Beside a recording it only warms up.
    """

    changes_past_ticks = False
    live = False

    def __init__(self, settings: RunSettings, sources: Sequence[tuple[str, str]]) -> None:
        files = [Path(argument) for name, argument in sources if name == "replay"]
        self._settings = settings
        self._recordings = [path for path in files if path.suffix.casefold() == ".mcap"]
        self._files = [path for path in files if _holds_markers(path)]
        self._is_streamed = any(name in _STAGES for name, _ in sources)
        self._is_silent = bool(self._recordings) and not self._files and not self._is_streamed
        self._services: StageServices | None = None
        if (settings.units or settings.up) and not any(map(_is_export, files)):
            warn("--units and --up are for a C3D, TRC, CSV or TSV input, and change nothing here.")
        is_asked = settings.model or settings.alignment or settings.subject or settings.save_model
        self._is_expected = self._is_streamed or bool(is_asked and not self._files)
        if (self._files or self._is_expected) and not self._is_silent:
            self._load_services()

    @property
    def finite(self) -> bool:
        return False

    def attach(self, world: World, is_live: bool, is_shown: bool) -> None:
        """Do the slow work that comes before the first tick."""
        self._attachment = world.part(Stage).state, is_live, is_shown
        if self._services is None and not any(map(_has_stage, self._recordings)):
            return
        from xrapp.stage.models import warm_up

        warm_up()
        if self._services is not None:
            self._services.attach(*self._attachment)
            self._services.prepare(filter(None, map(self._read_trial, self._files)), self._is_expected)

    def read(self, frame: Frame) -> None:
        if self._services is None and frame.markers and not self._is_silent:
            self._load_services().attach(*self._attachment)
        if self._services is not None:
            self._services.before_step(frame)

    def observe(self, state: State) -> None:
        if self._services is not None:
            self._services.after_step(event.name for event in state.events)

    def status(self) -> dict[str, Any]:
        return {} if self._services is None else self._services.status()

    def close(self) -> None:
        if self._services is not None:
            self._services.close()

    def _load_services(self) -> "StageServices":
        from xrapp.stage.services import StageServices

        self._services = StageServices(self._settings)
        return self._services

    def _read_trial(self, path: Path) -> Trial | None:
        """Arrays at no steady rate give None. They replay all the same, and are calibrated as they come."""
        settings = self._settings
        # Its driver has warned already.
        with suppress(XrappError), catch_warnings(action="ignore", category=XrappWarning):
            return read_trial(path, settings.units, settings.up) if _is_export(path) else read_trial(path)
        return None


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
