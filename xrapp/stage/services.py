"""The slow work beside a live stage: calibration, alignment, the floor and searches."""

import math
from collections.abc import Iterable

from xrapp.errors import warn
from xrapp.settings import RunSettings
from xrapp.stage.aligner import Aligner
from xrapp.stage.floor import FloorFinder
from xrapp.stage.models import SubjectModels, warm_up_calibration
from xrapp.stage.searches import BackgroundSearches
from xrapp.stage.state import StageState
from xrapp.stage.worker import Worker
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.trial import Trial

_SAME_HEAD = 0.25
"""Metres: a subject whose eyes are this near the headset wears it."""


class StageServices:
    """Watches a stage's markers and state, and changes the World only through the commands that it adds."""

    def __init__(self, settings: RunSettings) -> None:
        """Read and check the files that the settings name. `attach` must come before the first tick."""
        self._settings = settings
        self._models, self._aligner = SubjectModels(settings), Aligner(settings.alignment)
        self._floor, self._searches = FloorFinder(settings.level_floor), BackgroundSearches()
        self._stage, self._worker, self._frame = StageState(), Worker(False), Frame(0.0)
        self._local: str | None = None
        self._is_shown = False

    def attach(self, stage: StageState, is_live: bool, is_shown: bool) -> None:
        """A shown run searches in another process. That costs a few frames' labels, and saves a picture."""
        self._stage, self._worker = stage, Worker(is_live)
        self._models.options["asks"] = self._is_shown = is_shown

    def prepare(self, trials: Iterable[Trial], expects_stream: bool) -> None:
        """Calibrate on whole files, and let the processes load their kernels, before the first tick."""
        if self._is_shown:
            self._searches.start()
        for trial in trials:
            for model, own in self._models.calibrate_on(trial):
                self._floor.measure(model, own)
        if expects_stream:
            self._worker.submit(warm_up_calibration).result()

    def before_step(self, frame: Frame) -> None:
        """Take the markers of `frame`, and add the commands for the work that has been finished."""
        aligner, self._frame = self._aligner, frame
        has_head = aligner.has_head or frame.head is not None
        commands = self._searches.take_commands()
        commands += self._models.step(frame.markers, self._stage, self._worker)
        commands += aligner.take_commands() if has_head or aligner.alignment else self._floor.take_commands()
        local = self._find_wearer(frame) if has_head else self._models.local
        if local != self._local:
            self._local = local
            commands.append(Command.of("stage_local", subject=local))
        frame.commands += tuple(commands)

    def after_step(self, events: Iterable[str]) -> None:
        """Look at what the World made of the frame. `events` are the names of the tick's events."""
        self._aligner.watch(self._frame, self._stage, self._worker)
        if not self._aligner.has_head:
            self._floor.watch(self._frame.time, self._stage)
        if self._is_shown:
            self._searches.watch(self._stage)
        for name in events:
            if name == "calibrate_subjects":
                self._models.begin_again()
            elif name == "align_stage":
                self._aligner.begin_again()

    def status(self) -> dict[str, str]:
        rows, aligner = self._models.status(self._stage), self._aligner
        if aligner.has_head:
            rows["alignment"] = aligner.text or ("from the file" if aligner.alignment else "collecting")
        if aligner.alignment is not None and not math.isnan(aligner.residual):
            rows["residual"] = (
                f"{aligner.residual * 1e3:.1f} mm, delay {aligner.alignment.delay * 1e3:.0f} ms"
            )
        return rows

    def close(self) -> None:
        self._worker.close()
        self._searches.close()
        aligner = self._aligner
        aligner.finish()
        if aligner.is_unsaved and self._frame.time > 0:
            reason = aligner.text or "It needs a headset and a stage at once"
            warn(f"No alignment was good enough to save as {self._settings.alignment}. {reason}.")

    def _find_wearer(self, frame: Frame) -> str | None:
        """Of several subjects and none named, the local one is whose head is in the headset."""
        stage = self._stage
        if self._settings.subject or self._models.count < 2:
            return self._models.local
        if self._aligner.alignment is None:
            return None
        if frame.head is None or (self._local in stage.people and stage.people[self._local].is_fitted):
            return self._local
        for name, each in stage.people.items():
            eyes = stage.pose.apply(each.eyes.position)
            if frame.time - each.seen_at < 0.05 and math.dist(eyes, frame.head.position) < _SAME_HEAD:
                return name
        return self._local
