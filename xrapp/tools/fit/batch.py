"""Fitting many trials, each in a process of its own. One that fails does not stop the rest."""

import glob
import multiprocessing
import os
import re
import signal
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, XrappWarning, warn
from xrapp.files import expand_patterns
from xrapp.fit.files import FitOptions, Fitted, calibration_trial, find_people, fit_subject
from xrapp.fit.fitting import prepare_model
from xrapp.fit.identify.conclusion import UnknownMarkerSet
from xrapp.fit.identify.markers import needs_identifying
from xrapp.fit.marker_sets import MARKER_SETS, builtin_model
from xrapp.fit.model_file import save_model
from xrapp.fit.opensim.model import OpenSimModel
from xrapp.fit.opensim.solver import CoordinateSolver
from xrapp.fit.solver import Solver
from xrapp.formats.markers.axes import check_units, check_up
from xrapp.formats.markers.files import TRIAL_SUFFIXES
from xrapp.formats.markers.labels import make_unique
from xrapp.outputs import check_output, is_own_output
from xrapp.progress import progress
from xrapp.tools.fit.outputs import WRITERS, check_format, floor_height, write_fit
from xrapp.tools.fit.report import write_report

_MOST_WORKERS = 8
"""Unless asked for more: each holds a whole trial and its fit."""
_DEAF = (signal.SIGINT, signal.SIG_IGN)


@dataclass(frozen=True)
class Job:
    """One trial and where its results go. With several people, each name gains the subject's."""

    trial: Path
    options: FitOptions
    outputs: tuple[Path, ...]
    report: Path | None = None
    model: Path | None = None
    inputs: tuple[Path, ...] = ()
    """All the files that must not be overwritten."""
    force: bool = False
    names: Path | None = None
    """Where the name map goes."""


@dataclass
class Outcome:
    trial: Path
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def plan_jobs(
    paths: Sequence[Path],
    output: Path,
    options: FitOptions,
    formats: Sequence[str] = (),
    report: bool | Path = False,
    model: Path | None = None,
    force: bool = False,
    names: Path | None = None,
) -> list[Job]:
    """Check all that the trials share, and name their outputs. `report` may name one trial's page."""
    suffixes = list(dict.fromkeys(map(check_format, formats)))
    trials = _without_results(_find_trials(paths), output, suffixes)
    is_file = output.suffix.casefold() in WRITERS and not output.is_dir()
    if len(trials) > 1 and (is_file or output.is_file()):
        raise XrappError(
            f"With several trials the output is a folder, and {output} names a file. "
            f"Try: -o {output.with_suffix('')} --format {output.suffix[1:] or 'bvh'}"
        )
    if len(trials) > 1 and isinstance(report, Path):
        raise XrappError(f"Each trial gets its own report beside its output. Leave {report} out.")
    if len(trials) == 1 and not output.is_dir() and output.suffix[1:].isalpha():
        check_format(output.suffix)
    if model is not None and model.suffix.casefold() not in (".toml", ".json"):
        raise XrappError(f"A model is a .toml or .json file, and {model} is not. Try {model.stem}.toml.")
    units, up = options.units and check_units(options.units), options.up and check_up(options.up)
    inputs = (*trials, *options.files)
    options = replace(options, model=options.load_model(), units=units, up=up)
    if model is not None and isinstance(options.model, OpenSimModel):
        raise XrappError(
            "An OpenSim model is used as it is, so there is nothing new for --save-model to save."
        )
    if names is not None and (names.suffix.casefold() != ".toml" or names == model):
        raise XrappError(f"A name map is a .toml file of its own, and {names} is not. Try names.toml.")
    if (
        names is not None
        and options.model is not None
        and (options.plain or not needs_identifying(options.load_model()))
    ):
        raise XrappError("This model says itself where its markers sit, so --save-names has nothing to save.")

    jobs = []
    for trial, name in zip(trials, _output_names(trials)):
        outputs = [output / f"{name}{suffix}" for suffix in suffixes or [".bvh"]]
        if is_file:
            outputs = [output, *(output.with_suffix(s) for s in suffixes if s != output.suffix.casefold())]
        page = report if isinstance(report, Path) else outputs[0].with_suffix(".html") if report else None
        own_model = _tagged(model, name) if model and len(trials) > 1 else model
        own_names = _tagged(names, name) if names and len(trials) > 1 else names
        jobs.append(Job(trial, options, tuple(outputs), page, own_model, inputs, force, own_names))
    planned = [path for job in jobs for path in (*job.outputs, job.report, job.model, job.names) if path]
    shared = [model] if model and options.calibrate else []
    for path in (*planned, *shared):
        check_output(path, inputs, force)
    for job in filter(_has_tagged_files, jobs if len(jobs) > 1 else ()):
        _check_before_batch(job)
    return jobs


def share_calibration(jobs: list[Job], model: Path | None) -> list[Job]:
    """Check a batch's calibration trial once, and save its one model, if it has one person."""
    options = jobs[0].options
    if len(jobs) == 1 or options.calibrate is None:
        return jobs
    people = find_people(options.read(options.calibrate), options)
    static = calibration_trial(people[0], options)
    if len(people) > 1 or static is None:
        return jobs
    calibrated = prepare_model(static, options.load_model(), static)
    if model is not None:
        save_model(model, calibrated)
    return [replace(job, model=None) for job in jobs]


def run_jobs(jobs: Sequence[Job], workers: int | None = None) -> Iterator[Outcome]:
    """Yield each trial's outcome as it is done."""
    with progress("Preparing the solver"):
        # Workers then find the compiled code on disk, and a wrong `--limits` is refused once.
        options = jobs[0].options
        model = options.load_model() or builtin_model(next(iter(MARKER_SETS)))
        solver = CoordinateSolver(model) if isinstance(model, OpenSimModel) else Solver(model, options.limits)
        solver.warm_up()
    workers = min(workers or min(os.cpu_count() or 1, _MOST_WORKERS), len(jobs), 60)  # Windows allows 61.
    with progress(f"Fitting {len(jobs)} trials" if len(jobs) > 1 else "Fitting", len(jobs)) as advance:
        for outcome in map(run_job, jobs) if workers == 1 else _in_parallel(jobs, workers):
            advance(1)
            yield outcome


def run_job(job: Job) -> Outcome:
    """Fit and write every person in one trial. Whatever goes wrong ends up in the outcome."""
    outcome = Outcome(job.trial)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", XrappWarning)
        try:
            trial = job.options.read(job.trial)
            people = find_people(trial, job.options)
            _check_subjects_outputs(job, people)
            for subject in people:
                try:
                    fitted = fit_subject(trial, subject, job.options)
                    outcome.lines += _write(job, fitted, subject if len(people) > 1 else "")
                except XrappError as error:
                    if job.names and isinstance(error, UnknownMarkerSet) and error.proposal:
                        path = _tagged(job.names, subject) if len(people) > 1 else job.names
                        error.proposal.save(path)
                        error = XrappError(
                            f"{error.summary}\nCorrect the name map {path}, and pass it as --model."
                        )
                    outcome.errors.append(f"{subject}: {error}" if len(people) > 1 else str(error))
        except XrappError as error:
            outcome.errors.append(str(error))
        except MemoryError:
            outcome.errors.append(f"{job.trial} needs more memory than is free. Give a lower --jobs.")
        except Exception as error:
            outcome.errors.append(f"{job.trial} met a fault in xrapp ({error!r}). Please report it.")
    outcome.warnings = list(dict.fromkeys(str(each.message) for each in caught))
    return outcome


def _in_parallel(jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    """Ctrl-C lets the running trials finish. After a worker is killed, the rest run one at a time."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), signal.signal, _DEAF)
    lost = []
    try:
        with _deaf():  # Where workers inherit it, they are so while they still import.
            futures = {pool.submit(run_job, job): job for job in jobs}
        for future in as_completed(futures):
            if isinstance(future.exception(), BrokenProcessPool):
                lost.append(futures[future])
            else:
                yield future.result()
    except KeyboardInterrupt:
        warn("Stopping: the trials that have begun are finished first.")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    for job in lost:
        if len(jobs) == 1:
            yield Outcome(job.trial, errors=[f"{job.trial} ended its process, perhaps for lack of memory."])
        else:
            yield from _in_parallel([job], 1)


@contextmanager
def _deaf() -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(*_DEAF))
        yield


def _check_subjects_outputs(job: Job, people: Sequence[str]) -> None:
    """Only the trial tells whether its outputs are named after several people."""
    for subject in people if len(people) > 1 else ():
        for path in filter(None, (*job.outputs, job.report, job.model, job.names)):
            check_output(_tagged(path, subject), job.inputs, job.force)


def _has_tagged_files(job: Job) -> bool:
    """Return whether a file that may not be replaced is named as one subject's output would be."""
    return not job.force and any(
        not is_own_output(found)
        for path in filter(None, (*job.outputs, job.report, job.model, job.names))
        for found in path.parent.glob(f"{glob.escape(path.stem)}.*{path.suffix}")
    )


def _check_before_batch(job: Job) -> None:
    """Refuse the batch now, not when this trial's turn comes. That turn reports an unreadable trial."""
    try:
        with warnings.catch_warnings(action="ignore"):
            people = find_people(job.options.read(job.trial), job.options)
    except XrappError:
        return
    _check_subjects_outputs(job, people)


def _write(job: Job, fitted: Fitted, tag: str) -> list[str]:
    fit, written = fitted.fit, []
    writers: list[tuple[Path, Callable[[Path, Fitted], None]]] = [(path, write_fit) for path in job.outputs]
    writers += [(job.report, write_report)] if job.report else []
    writers += [(job.model, lambda path, _: save_model(path, fit.model))] if job.model else []
    if job.names and (found := fit.identification):
        writers.append((job.names, lambda path, _: found.save(path)))
    for path, write in writers:
        path = _tagged(path, tag) if tag else path
        check_output(path, job.inputs, job.force)  # In a long batch, the file may have come since the start.
        write(path, fitted)
        written.append(f"  Wrote {path}")
    weighted = f" (weighted {fit.weighted_rms * 1000:.2f})" if len(set(fit.model.weights)) > 1 else ""
    others = {name: k for k, name in enumerate(fitted.trial.names) if name not in fit.marker_names}
    unseen = [name for name, k in others.items() if np.isnan(fitted.trial.positions[:, k, 0]).all()]
    left_out = {"Not used": [name for name in others if name not in unseen], "Never seen": unseen}
    floor = floor_height(fit)
    return [
        f"{job.trial.name}{f' ({tag})' if tag else ''}: {len(fit):,} frames, "
        f"{len(fit.marker_names)} markers, "
        f"model {fit.model.name}, RMS {fit.rms * 1000:.2f} mm{weighted}, {fit.bridged.mean():.1%} bridged",
        *(f"  {line}" for line in (fit.identification.describe() if fit.identification else ())),
        *(
            f"  {why}: {', '.join(names[:20])}{', ...' * (len(names) > 20)}"
            for why, names in left_out.items()
            if names
        ),
        *([f"  Swapped labels, traded back: {fit.describe_swaps()}"] if fit.swaps else []),
        *([f"  Rejected as stray: {strays}"] if (strays := fit.describe_strays()) else []),
        *([f"  The floor is at {floor * 100:+.0f} cm. The outputs keep the trial's zero."] if floor else []),
        *written,
    ]


def _find_trials(paths: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in expand_patterns(list(paths)):
        inside = [path]
        if path.is_dir():
            visible = (each for each in sorted(path.iterdir()) if not each.name.startswith("."))
            inside = [each for each in visible if each.suffix.casefold() in TRIAL_SUFFIXES]
            if not inside:
                raise XrappError(f"{path} holds no marker file. Those end in {', '.join(TRIAL_SUFFIXES)}.")
        found |= {each.resolve(): each for each in inside}
    return list(found.values())


def _without_results(trials: list[Path], folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """Leave out what the same command wrote among the trials, when their folder is also the output."""
    originals = [trial for trial in trials if trial.suffix.casefold() not in suffixes]
    results = {(folder / f"{trial.stem}{suffix}").resolve() for trial in originals for suffix in suffixes}
    return [trial for trial in trials if not (trial.resolve() in results and is_own_output(trial))]


def _output_names(trials: list[Path]) -> list[str]:
    """Return the trials' stems, with their folder and type where two would be one file on Windows."""
    uses = Counter(trial.stem.casefold() for trial in trials)
    return make_unique(
        [
            trial.stem
            if uses[trial.stem.casefold()] == 1
            else f"{trial.resolve().parent.name}_{trial.stem}_{trial.suffix[1:]}".casefold()
            for trial in trials
        ]
    )


def _tagged(path: Path, tag: str) -> Path:
    """Return `out.Ann.bvh` for `out.bvh`. A subject's name comes from a file, so it cannot name a folder."""
    plain = re.sub(r"[^\w-]", lambda sign: f"%{ord(sign[0]):02X}", tag[:60])
    return path.with_name(f"{path.stem}.{plain}{path.suffix}")
