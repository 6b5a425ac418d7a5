"""Fitting a marker file: its people, its calibration trial and its model, named as a user names them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError, suggest, warn
from xrapp.fit.fitting import fit_trial, prepare_model
from xrapp.fit.identify.clusters import join_clusters
from xrapp.fit.identify.markers import count_known
from xrapp.fit.labelling.relabel import label_trial
from xrapp.fit.labels import match_labels
from xrapp.fit.marker_sets import MARKER_SETS, MIN_MARKERS, builtin_model
from xrapp.fit.model import Model
from xrapp.fit.model_file import load_model
from xrapp.fit.opensim.fitting import fit_opensim, has_model_axes
from xrapp.fit.opensim.model import OpenSimModel
from xrapp.fit.result import Fit
from xrapp.formats.markers.files import read_trial
from xrapp.formats.markers.sorting import with_stored_axes
from xrapp.tracking.trial import Trial


@dataclass(frozen=True)
class FitOptions:
    """The options of `xrapp fit` that bear on the result."""

    model: Model | str | Path | None = None
    """A built-in model's name, or a model file or name map. Left out, the markers' sites are worked out."""
    calibrate: str | Path | None = None
    """The trial that gives bone lengths and marker offsets. Left out, each trial gives its own."""
    limits: str = "box"
    plain: bool = False
    smooth: bool = True
    subject: str | None = None
    units: str | None = None
    up: str | None = None

    @property
    def files(self) -> list[Path]:
        """What the options may name, which no output may replace."""
        return [
            Path(each) for each in (self.model, self.calibrate, self.limits) if isinstance(each, str | Path)
        ]

    def load_model(self) -> Model | None:
        model = self.model if self.model is None or isinstance(self.model, Model) else load_model(self.model)
        if isinstance(model, OpenSimModel) and (self.calibrate or self.limits not in ("box", "none")):
            raise XrappError(
                f"The OpenSim model {model.name} is used as it is, with its own sizes and ranges. "
                f"Scale it in OpenSim, and leave out --{'calibrate' if self.calibrate else 'limits'}."
            )
        return model

    def read(self, path: str | Path) -> Trial:
        return read_trial(Path(path), self.units, self.up)


class Fitted(NamedTuple):
    """One subject's markers as observed, and the motion that was fitted to them."""

    subject: str
    trial: Trial
    fit: Fit


def fit_file(path: str | Path, options: FitOptions | None = None) -> Fitted:
    """Fit the one person in a marker file, or the one that `options.subject` names."""
    options = options or FitOptions()
    trial = options.read(path)
    people = find_people(trial, options)
    if len(people) > 1:
        raise XrappError(f"{path} holds several subjects: {', '.join(people)}. Choose one with --subject.")
    return fit_subject(trial, people[0], options)


def find_people(trial: Trial, options: FitOptions) -> list[str]:
    """Return the subjects to fit: the chosen one, or those whose labels a model knows. Props are left out.

    Where no model knows any, it is the subject with most markers, whose fit then says what to do.
    """
    if options.subject is not None and any(trial.subjects):
        return [trial.find_subject(options.subject)]
    model, trial = options.load_model(), join_clusters(trial)
    labels = {name: trial.cut(0, 1).subject(name).names for name in trial.subjects}
    known = {name: count_known(names, model) for name, names in labels.items()}
    known = known if model else {name: count * (count >= MIN_MARKERS) for name, count in known.items()}
    people = [name for name, count in known.items() if count > max(known.values()) / 3]
    return people or [max(labels, key=lambda name: len(labels[name]), default="")]


def fit_subject(trial: Trial, subject: str, options: FitOptions) -> Fitted:
    """Fit one of `find_people`. A calibration or a saved model also labels the points that have no name."""
    own = join_clusters(trial, subject).subject(subject) if trial.names else trial
    model = options.load_model()
    if isinstance(model, OpenSimModel):
        return _fit_opensim_subject(own, subject, model, options)
    calibration = calibration_trial(subject, options)
    saved = model if model is not None and model.calibrated else None
    if (calibration or saved) and _lacks_labels(own, model, calibration):
        person = prepare_model(calibration, model, calibration) if calibration else saved
        assert person is not None
        try:
            own = label_trial(own, person)
        except XrappError as error:
            hint = " If its labels are another marker set's, give a name map as --model." * bool(own.names)
            raise XrappError(f"{error}{hint}") from None
    elif not own.names:
        raise XrappError(
            f"{trial.name} has no labelled markers. To label its points, give a labelled trial of the same "
            "person as --calibrate, or a model from --save-model as --model."
        )
    if model is not None:
        _warn_of_lost_names(model, calibration or own)
    fit = fit_trial(own, model, calibration, options.limits, options.plain, options.smooth)
    return Fitted(subject, own, fit)


def calibration_trial(subject: str, options: FitOptions) -> Trial | None:
    """Return the subject's markers in `options.calibrate`. Its only person need not have the same name."""
    if options.calibrate is None:
        return None
    trial = join_clusters(options.read(options.calibrate))
    people = find_people(trial, FitOptions(options.model))
    if not trial.names:
        raise XrappError(f"{options.calibrate} has no labelled markers. Calibrate on a labelled trial.")
    if len(people) > 1 and not (subject or options.subject):
        raise XrappError(f"{options.calibrate} holds several subjects: {', '.join(people)}. Give --subject.")
    return trial.subject(people[0] if len(people) == 1 else subject or options.subject or "")


def _fit_opensim_subject(trial: Trial, subject: str, model: OpenSimModel, options: FitOptions) -> Fitted:
    if options.up is None and has_model_axes(trial, model):
        trial = with_stored_axes(trial)
    return Fitted(subject, trial, fit_opensim(trial, model, options.limits == "box" and not options.plain))


def _lacks_labels(trial: Trial, model: Model | None, calibration: Trial | None) -> bool:
    """Return whether the trial has nameless points where markers that the person wears are missing."""
    worn = model.marker_names if model else calibration.names if calibration else ()
    if calibration is not None:
        worn = tuple(calibration.names[k] for k in match_labels(worn, calibration.names) if k >= 0)
    columns, seen = match_labels(worn, trial.names), np.isfinite(trial.positions[..., 0])
    missing = len(worn) - seen[:, columns[columns >= 0]].sum(axis=1)
    spare = np.isfinite(trial.unlabelled[..., 0]).sum(axis=1)
    if (columns >= 0).mean() < 0.5:
        spare += np.delete(seen, columns[columns >= 0], axis=1).sum(axis=1)
    return bool(np.minimum(missing, spare).mean() > 0.01 * len(worn))


def _warn_of_lost_names(model: Model, trial: Trial) -> None:
    """A landmark that is mistyped in a name map would join as an extra marker, and place no joint."""
    if model.calibrated or not model.is_humanoid:
        return
    usual = {name for each in MARKER_SETS for name in builtin_model(each).marker_names}
    columns = match_labels(model.marker_names, trial.names)
    lost = [name for name, column in zip(model.marker_names, columns) if column < 0 and name not in usual]
    if lost:
        warn(
            f"{trial.name} has no marker {', '.join(map(repr, lost[:8]))}, which the model {model.name} "
            f"names. {suggest(lost[0], trial.names)}"
        )
