"""Gives each subject on the stage a calibrated model: a saved one, or one from a few seconds of markers."""

import json
import warnings
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError, XrappWarning, suggest, warn
from xrapp.files import folded
from xrapp.fit.fitting import prepare, prepare_model
from xrapp.fit.identify.markers import NAMELESS_MARKERS, count_known
from xrapp.fit.limits.choice import solver_limits
from xrapp.fit.marker_sets import MARKER_SETS, MIN_MARKERS, builtin_model
from xrapp.fit.model import Model
from xrapp.fit.model_file import load_model, model_to_data, save_model
from xrapp.formats.limits_file import limit_to_data
from xrapp.settings import RunSettings
from xrapp.spatial.types import Floats
from xrapp.stage import person
from xrapp.stage.state import MAX_SUBJECTS, StageState
from xrapp.stage.subject import Subject, check_humanoid
from xrapp.stage.worker import Worker
from xrapp.tracking.frame import Command
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import Trial, subject_of

RATE = 30.0
"""Frames a second that are kept to calibrate from."""
TAKES = (0.5, 10.0)
"""Seconds of markers for the first calibration, and for the better one that follows it."""


class PreparedSubject(NamedTuple):
    """What a calibration gives."""

    subject: Subject
    command: Command
    """What makes the same subject in a replay."""
    warnings: tuple[str, ...]
    """What the user should hear of. Nobody reads the warnings of the process that calibrates."""


def prepare_subject(
    name: str, model: Model | None, options: dict[str, Any], trial: Trial | None, output: Path | None
) -> PreparedSubject:
    """Calibrate on `trial` if there is one, and make a `Subject` with `options`. Slow."""
    trades: tuple[tuple[str, str], ...] = ()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", XrappWarning)
        if trial is not None:
            model, found = prepare(trial, model and replace(model, calibrated=False))
            if found and (trades := found.trades):
                pairs = ", ".join(" and ".join(pair) for pair in trades)
                warn(f"In {trial.name}, these swapped labels are traded back: {pairs}.")
        assert model is not None
        if output is not None:
            try:
                save_model(output, model)
            except XrappError as error:
                warn(f"The model was not saved. {error}")
    messages = tuple(str(each.message) for each in caught if each.category is XrappWarning)
    # The stage goes on sending the labels as it has them. A saved model has them right, for other days.
    others = {pair[k]: pair[1 - k] for pair in trades for k in (0, 1)}
    model = replace(model, markers=tuple(replace(m, name=others.get(m.name, m.name)) for m in model.markers))
    command = Command.of("stage_subject", name=name, model=model_to_data(model), **options)
    return PreparedSubject(Subject(**json.loads(command.text)), command, messages)


def warm_up() -> None:
    """Compile or load every kernel that following a subject can reach."""
    prepare_subject("", builtin_model(next(iter(MARKER_SETS))), {}, None, None)
    person.warm_up()


def warm_up_calibration() -> None:
    model = builtin_model(next(iter(MARKER_SETS)))
    points = prepare_subject("", model, {}, None, None).subject.tracker.markers
    prepare_model(Trial("", RATE, model.marker_names, np.tile(points, (3, 1, 1))), model)


@dataclass
class _Calibration:
    """The markers that one subject has shown so far, and the calibrations that are still to come."""

    names: tuple[str, ...] = ()
    rows: deque[Floats] = field(default_factory=lambda: deque(maxlen=int(RATE * TAKES[-1])))
    takes: list[float] = field(default_factory=lambda: list(TAKES))
    job: "Future[PreparedSubject] | None" = None
    problem: str = ""
    warned: set[str] = field(default_factory=set)
    """The warnings of earlier calibrations, which a later one does not repeat."""


class SubjectModels:
    """Finds the people among a stage's labels, calibrates a model for each, and names the local one."""

    def __init__(self, settings: RunSettings) -> None:
        """Read and check the model and the limits."""
        self._wanted, self._output = settings.subject, settings.save_model
        self._model = None if settings.model is None else load_model(settings.model)
        if self._model is not None:
            check_humanoid(self._model)
        limits = solver_limits(settings.limits or "box")
        data = limits if isinstance(limits, str) else {b.segment: limit_to_data(b.limit) for b in limits}
        self.options: dict[str, Any] = {"limits": data}
        """The arguments that each `Subject` is made with, besides its name and model."""
        self._calibrations: dict[str, _Calibration] = {}
        self._names: tuple[str, ...] | None = None
        self._columns: dict[str, list[int]] = {}
        self._kept_at = -np.inf
        self.local: str | None = None
        """The subject that was named, or else the first."""

    @property
    def count(self) -> int:
        return len(self._calibrations)

    def calibrate_on(self, trial: Trial) -> list[tuple[Model, Trial]]:
        """Calibrate everyone on the whole of a file, at once. Return each one's model and markers."""
        self._find_subjects(trial.names, Worker(False))
        missing = [*self._wanted[:1]] if self.local not in self._calibrations else []
        missing += [name for name in self._wanted[1:] if folded(name) not in map(folded, trial.subjects)]
        if missing:
            raise XrappError(
                f"{trial.name} has no subject {missing[0]!r}. "
                + suggest(missing[0], filter(None, trial.subjects))
            )
        found = []
        for name, columns in self._columns.items():
            calibration = self._calibrations[name]
            own = Trial(trial.name, trial.rate, calibration.names, trial.positions[:, columns])
            if calibration.takes:
                self._start(name, own, Worker(False))
                calibration.takes.clear()
            if calibration.job is not None and calibration.job.exception() is None:
                found.append((calibration.job.result().subject.model, own))
        if not self._calibrations and (len(trial.names) >= MIN_MARKERS or trial.unlabelled.size):
            warn(f"No body is fitted to {trial.name}, so only its markers are shown. {self._why_nobody()}")
        return found

    def step(self, frames: tuple[MarkerFrame, ...], stage: StageState, worker: Worker) -> list[Command]:
        """Collect markers, and return the commands for what has been finished."""
        if frames and frames[-1].names != self._names:
            self._find_subjects(frames[-1].names, worker)
        if frames and not 0 <= frames[-1].time - self._kept_at < 0.9 / RATE:
            self._kept_at = frames[-1].time
            for name, columns in self._columns.items():
                self._collect(name, frames[-1].positions[columns], worker)
        commands = []
        for name, calibration in self._calibrations.items():
            if calibration.job is not None and calibration.job.done():
                job, calibration.job, calibration.problem = calibration.job, None, ""
                try:
                    stage.prepared[name], command, messages = job.result()
                    commands.append(command)
                    for message in messages:
                        if message not in calibration.warned:
                            calibration.warned.add(message)
                            warn(f"{name}: {message}" if name else message)
                except XrappError as error:
                    warn(f"The subject {name!r} could not be calibrated. {error}")
                    calibration.problem = str(error)
        return commands

    def begin_again(self) -> None:
        """Calibrate everyone afresh from the markers that come next."""
        for calibration in self._calibrations.values():
            calibration.takes = list(TAKES)
            calibration.rows.clear()

    def status(self, stage: StageState) -> dict[str, str]:
        rows = {} if self._calibrations else {"subjects": self._why_nobody()}
        if self._wanted and self._calibrations and self.local not in self._calibrations:
            rows["subjects"] = f"waiting for {self._wanted[0]}"
        for name, calibration in self._calibrations.items():
            text = calibration.problem or "calibrating: stand or move in view"
            if name in stage.people:
                labeller = stage.people[name].subject.labeller
                seen = f"{np.count_nonzero(labeller.chosen >= 0)} of {len(labeller.chosen)} markers"
                text = f"{seen}, {labeller.residual * 1e3:.1f} mm" if labeller.unseen == 0 else "not in view"
            rows[f"subject {name}".strip()] = text
        return rows

    def _why_nobody(self) -> str:
        if not self._names:
            return (
                "Unlabelled points need a calibrated --model." if self._names == () else "waiting for markers"
            )
        if self._model is None and not self._wanted:
            return (
                f"The labels name no person's markers (they are: {', '.join(self._names[:12])}). "
                "Give a name map as --model."
            )
        return f"waiting for {', '.join(self._wanted) or 'a subject with the markers of the model'}"

    def _find_subjects(self, names: tuple[str, ...], worker: Worker) -> None:
        """Find the people among a stream's labels. A wand or a prop has too few that a model knows."""
        self._names, groups = names, dict[str, list[int]]()
        for column, name in enumerate(names):
            groups.setdefault(subject_of(name), []).append(column)
        wanted = [folded(each) for each in self._wanted]
        self._columns = {
            name: columns
            for name, columns in list(groups.items())[: 4 * MAX_SUBJECTS]
            if len(columns) >= MIN_MARKERS and (len(wanted) < 2 or folded(name) in wanted)
            if self._may_be_person([names[k] for k in columns])
        }
        saved = self._model if self._model is not None and self._model.calibrated else None
        people = list(self._columns)
        own = subject_of(saved.marker_names[0]) if saved else ""
        if saved and not people and not self._calibrations:
            people = [self._wanted[0] if wanted else own]
        if (
            people
            and not wanted
            and self.local in self._calibrations
            and not self._calibrations[self.local].names
            and self.local not in people
        ):
            # The saved model was waiting for unlabelled points, and the stage has now named its wearer.
            del self._calibrations[self.local]
            self.local = None
        if self.local is None:
            named = [name for name in people if folded(name) == (wanted or [folded(own)])[0]]
            self.local = next(iter(named or ([] if wanted and people != [""] else people)), None)
        for name in people:
            if name not in self._calibrations and len(self._calibrations) < MAX_SUBJECTS:
                self._calibrations[name] = _Calibration()
                if saved and name == self.local:
                    self._calibrations[name].takes.clear()
                    self._calibrations[name].job = worker.submit(
                        prepare_subject, name, saved, self.options, None, self._output
                    )
        self._columns = {
            name: columns for name, columns in self._columns.items() if name in self._calibrations
        }
        for name, columns in self._columns.items():
            calibration, labels = self._calibrations[name], tuple(names[k] for k in columns)
            if labels != calibration.names:
                calibration.names = labels
                calibration.rows.clear()

    def _may_be_person(self, labels: list[str]) -> bool:
        """With no model, many markers are worth a calibration whatever their names. It may refuse them."""
        if self._model is None and len(labels) >= NAMELESS_MARKERS:
            return True
        return count_known(labels, self._model) >= MIN_MARKERS or count_known(labels) >= MIN_MARKERS

    def _collect(self, name: str, points: Floats, worker: Worker) -> None:
        calibration = self._calibrations[name]
        if calibration.takes and np.count_nonzero(np.isfinite(points[:, 0])) >= max(
            MIN_MARKERS, 0.5 * len(points)
        ):
            calibration.rows.append(points)
            if len(calibration.rows) >= calibration.takes[0] * RATE and calibration.job is None:
                calibration.takes.pop(0)
                self._start(
                    name, Trial("the stage", RATE, calibration.names, np.array(calibration.rows)), worker
                )

    def _start(self, name: str, trial: Trial, worker: Worker) -> None:
        """A saved model is one person's. Another starts from it only if the labels say nothing."""
        model = self._model
        if model is not None and model.calibrated and name != self.local:
            model = None if count_known(trial.names) >= MIN_MARKERS else model
        output = self._output if name == self.local else None
        self._calibrations[name].job = worker.submit(
            prepare_subject, name, model, self.options, trial, output
        )
