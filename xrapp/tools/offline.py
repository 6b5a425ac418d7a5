"""The part of the public API that works on files. Each function imports only what it needs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError, warn
from xrapp.files import expand_patterns
from xrapp.outputs import check_output

if TYPE_CHECKING:
    from xrapp.fit.observations import Observation
    from xrapp.fit.solver import Solver

File: TypeAlias = str | os.PathLike[str]


def load(
    *files: File, raw: bool = False, clip: str | None = None, units: str | None = None, up: str | None = None
) -> dict[str, NDArray[Any]]:
    """Return the arrays that `xrapp convert` writes for a file, or for a room's recordings on one clock."""
    from xrapp.recording.loading import read_columns
    from xrapp.recording.spool import Spool

    with Spool() as spool:
        return _arrays(read_columns(_paths(files), spool, raw, clip, units, up))


def fit_markers(
    file: File,
    *,
    output: File | None = None,
    model: File | None = None,
    calibrate: File | None = None,
    limits: File = "box",
    plain: bool = False,
    smooth: bool = True,
    subject: str | None = None,
    units: str | None = None,
    up: str | None = None,
    force: bool = False,
) -> dict[str, NDArray[Any]]:
    """Fit a skeleton to one subject's markers as `xrapp fit` does. Return its arrays, and write `output`."""
    from xrapp.fit.files import FitOptions, fit_file
    from xrapp.tools.fit.outputs import check_format, fit_arrays, write_fit

    if output is not None:
        check_format(Path(output).suffix)
        check_output(Path(output), [Path(each) for each in (file, model, calibrate, limits) if each], force)
    options = FitOptions(_text(model), _text(calibrate), os.fspath(limits), plain, smooth, subject, units, up)
    fitted = fit_file(Path(file), options)
    if output is not None:
        write_fit(Path(output), fitted)
    return _arrays(fit_arrays(fitted))


def pose_solver(model: File, *, limits: File = "box", observations: Sequence["Observation"] = ()) -> "Solver":
    """Return a solver that fits one pose at a time, to the markers of `model` and to `observations`."""
    from xrapp.fit.model_file import load_model
    from xrapp.fit.solver import Solver

    if Path(model).suffix.casefold() == ".osim":
        raise XrappError(f"{model} is an OpenSim model, which fits whole trials only. Use fit_markers.")
    return Solver(load_model(os.fspath(model)), os.fspath(limits), observations=observations)


def bake(
    *files: File,
    output: File,
    strict: bool = False,
    model: File | None = None,
    calibrate: File | None = None,
    units: str | None = None,
    up: str | None = None,
    force: bool = False,
) -> Path:
    """Turn animations, marker trials and folders into a library. Return its path, for `run(library=...)`."""
    from xrapp.fit.files import FitOptions
    from xrapp.tools.fit.baking import bake_with_trials

    options = FitOptions(_text(model), _text(calibrate), units=units, up=up)
    for message in bake_with_trials(_paths(files), Path(output), strict, options, force).refused.values():
        warn(f"Left out: {message}")
    return Path(output)


def _paths(files: tuple[File, ...]) -> list[Path]:
    if not files or not all(isinstance(each, str | os.PathLike) for each in files):
        raise XrappError(f"Name one file or more, each as an argument of its own, not {files!r:.80}.")
    return expand_patterns([Path(each) for each in files])


def _text(file: File | None) -> str | None:
    return None if file is None else os.fspath(file)


def _arrays(columns: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    return {key: np.asarray(each) for key, each in columns.items()}
