"""From a trial's markers to a skeleton's motion: choose the model, calibrate it, follow, and polish."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.fit.calibration import CROSSED_ROUNDS, calibrate_model, excerpt
from xrapp.fit.contacts import find_floor, marked_soles
from xrapp.fit.extra_markers import join_extras
from xrapp.fit.fingers import measure_hands, with_measured_hands
from xrapp.fit.identify.conclusion import Identification
from xrapp.fit.identify.markers import count_known, identify, needs_identifying
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Model
from xrapp.fit.model_file import load_model
from xrapp.fit.polish import polish
from xrapp.fit.result import Fit
from xrapp.fit.scapula import fit_scapulae
from xrapp.fit.solver import Limits, Solver
from xrapp.fit.swaps import Swap, exchange, find_crossed, find_hidden_swaps, find_lasting_swaps, find_swaps
from xrapp.fit.sweep import MIN_SEEN, SWEEP_HOLD, sweep
from xrapp.progress import track
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import Trial, subject_of

WINDOW_FRAMES = 8192
"""The two-sided passes take this many frames at a time, which bounds their memory."""
MARGIN_SECONDS = 2.0
POOR_RMS = 0.03


class Prepared(NamedTuple):
    model: Model
    identification: Identification | None
    """What the markers were found to be, unless the model that was given says so itself."""


def fit_trial(
    trial: Trial,
    model: Model | str | Path | None = None,
    calibrate: Trial | None = None,
    limits: Limits = "box",
    plain: bool = False,
    smooth: bool = True,
) -> Fit:
    """Fit `model`, or the humanoid with the markers where they are found to sit, to every frame of `trial`.

    The model is calibrated on `calibrate`, or on the trial itself unless it is calibrated already. `plain`
    is the weighted least-squares fit of the model as given, with no limits, smoothing or robust loss.
    """
    model, identification = prepare(trial, model, calibrate, plain)
    trades = identification.trades if identification and calibrate is None else ()
    markers = observed_markers(model, with_traded_labels(trial, trades))
    swaps = [] if plain else find_swaps(markers)
    exchange(markers, swaps)
    pairs = (sorted(match_labels(pair, model.marker_names).tolist()) for pair in trades)
    swaps += [Swap(slice(0, len(markers)), *pair) for pair in pairs if pair[0] >= 0]
    solver = Solver(model, limits, plain)
    solver.tolerance = 1e-5 if plain else 1e-3
    solver.set_hold(0.0 if plain else SWEEP_HOLD)
    poses = sweep(solver, markers, trial.rate)
    lasting = CROSSED_ROUNDS * (identification is None or calibrate is not None)
    finders = ((find_crossed, CROSSED_ROUNDS), (find_lasting_swaps, lasting), (find_hidden_swaps, 1))
    for find, rounds in () if plain else finders:
        for _ in range(rounds):
            if not (found := find(solver, poses, markers)):
                break
            exchange(markers, found)
            # A pair that a whole limb took along is traded twice, which is not at all.
            swaps = [each for each in swaps if each not in found] + [
                each for each in found if each not in swaps
            ]
            del poses  # An hour's are large.
            poses = sweep(solver, markers, trial.rate)

    count, (frames, used, _) = len(model.segments), markers.shape
    fit = Fit(
        trial.name,
        trial.rate,
        model,
        poses,
        np.empty((frames, count, 3), np.float32),
        np.empty((frames, count, 4), np.float32),
        np.empty(markers.shape, np.float32),
        np.empty((frames, used), np.float32),
        ~np.isfinite(markers[..., 0]),
        np.zeros((frames, 2), bool) if model.is_humanoid and not plain else None,
        tuple(swaps),
        identification=identification,
    )
    floor = None if plain else _floor(solver, poses[excerpt(markers)], trial.rate)
    solver.tolerance = 1e-5
    starts = range(0, frames, WINDOW_FRAMES)
    for start in track(starts, f"Fitting {trial.name}") if len(starts) > 1 else starts:
        window = slice(start, min(start + WINDOW_FRAMES, frames))
        if not plain:
            _polish_window(fit, solver, markers, window, floor, smooth)
        _write_window(fit, solver, markers, window)
    if model.is_humanoid and not plain:
        fit.scapulae.update(fit_scapulae(fit, markers))
        _fit_fingers(fit, markers, smooth)
    if fit.rms_with_strays > POOR_RMS and not plain:
        worst = model.marker_names[int(np.nansum(fit.residuals**2, axis=0).argmax())]
        warn(
            f"{trial.name} fits poorly: {fit.rms_with_strays * 1000:.0f} mm RMS, worst at {worst}. "
            "Check the labels and the units, and that the model is this person's."
        )
    return fit


def prepare_model(
    trial: Trial, model: Model | str | Path | None = None, calibrate: Trial | None = None, plain: bool = False
) -> Model:
    """Return the model that `fit_trial` uses: with the trial's markers only, under its labels, calibrated."""
    return prepare(trial, model, calibrate, plain).model


def prepare(
    trial: Trial, model: Model | str | Path | None = None, calibrate: Trial | None = None, plain: bool = False
) -> Prepared:
    """Return `prepare_model`'s model, with what was concluded about the markers on the way."""
    source, found = trial if calibrate is None else calibrate, None
    if model is not None and not isinstance(model, Model):
        model = load_model(model)
    if model is None or (needs_identifying(model) and not plain):
        labels = _person_labels(model, source)
        columns = [source.names.index(label) for label in labels]
        own = source.positions if len(labels) == len(source.names) else source.positions[:, columns]
        found = identify(Trial(source.name, source.rate, tuple(labels), own), model)
        model, source = found.model, with_traded_labels(source, found.trades)
    left_out = found.left_out if found else ()
    if calibrate is not None or not (plain or model.calibrated):
        model = _for_trial(model, source)
        markers = observed_markers(model, source)
        measured = calibrate_model(model, markers, source.rate)
        if hands := measure_hands(measured, markers, source.rate):
            measured = calibrate_model(with_measured_hands(model, hands), markers, source.rate)
        model = _with_extras(measured, source, left_out)
    model = _for_trial(model, trial)
    return Prepared(model if calibrate is None else _with_extras(model, trial, left_out), found)


def with_traded_labels(trial: Trial, trades: Sequence[Sequence[str]]) -> Trial:
    """Return `trial` with each two of `trades` under each other's label."""
    others = {pair[k]: pair[1 - k] for pair in trades for k in (0, 1)}
    return replace(trial, names=tuple(others.get(name, name) for name in trial.names)) if others else trial


def observed_markers(model: Model, trial: Trial) -> Floats:
    """Return the paths (T, K, 3) of the model's markers in its order, NaN where the trial has none."""
    columns = match_labels(model.marker_names, trial.names)
    markers = np.take(trial.positions, columns, axis=1)
    markers[~np.isfinite(markers).all(axis=2) | (columns < 0)] = np.nan
    return markers


def _person_labels(model: Model | None, trial: Trial) -> list[str]:
    """Return the labels that the trial ever sees on its one person."""
    ever = [name for k, name in enumerate(trial.names) if np.isfinite(trial.positions[:, k, 0]).any()]
    groups = {subject: [name for name in ever if subject_of(name) == subject] for subject in trial.subjects}
    known = {subject: count_known(names, model) for subject, names in groups.items()}
    known = known if any(known.values()) else {subject: len(names) for subject, names in groups.items()}
    people = [subject for subject in known if subject and known[subject] > max(known.values()) / 2]
    if len(people) > 1:
        raise XrappError(
            f"{trial.name} holds several subjects: {', '.join(people)}. Choose one with --subject."
        )
    return [name for name in ever if subject_of(name) in ("", *people)]


def _for_trial(model: Model, trial: Trial) -> Model:
    """Keep the markers that the trial sees on its one subject, and name them as it does."""
    labels = _person_labels(model, trial)
    columns = match_labels(model.marker_names, labels)
    markers = tuple(replace(m, name=labels[c]) for m, c in zip(model.markers, columns) if c >= 0)
    if sum(marker.weight > 0 for marker in markers) < min(MIN_SEEN, len(model.markers)):
        raise XrappError(
            f"{trial.name} shows {len(markers)} of the markers of the model {model.name} "
            f"({', '.join(model.marker_names[:8])}, ...). "
            f"It has: {', '.join(labels[:12]) or 'no labelled marker'}. "
            "Choose another model, or write a name map."
        )
    return replace(model, markers=markers)


def _with_extras(model: Model, trial: Trial, left_out: Sequence[str]) -> Model:
    """Let a humanoid take the subject's other markers. Any other model lists all that it should use."""
    subjects = {subject_of(name) for name in model.marker_names}
    others = [
        k
        for k, name in enumerate(trial.names)
        if name not in (*model.marker_names, *left_out) and subject_of(name) in subjects
    ]
    if not others or not model.is_humanoid:
        return model
    markers = observed_markers(model, trial)
    frames = excerpt(markers)
    extras, names = trial.positions[np.ix_(frames, np.array(others))], [trial.names[k] for k in others]
    return join_extras(model, markers[frames], extras, names, trial.rate)


def _fit_fingers(fit: Fit, markers: Floats, smooth: bool) -> None:
    """Fit each hand that has markers on its fingers, and give `fit` those markers' places and errors."""
    for side, model in measure_hands(fit.model, markers, fit.rate).items():
        columns = match_labels(model.marker_names, fit.marker_names)
        own = Trial(fit.name, fit.rate, model.marker_names, markers[:, columns])
        hand = fit.hands[side] = fit_trial(own, model, smooth=smooth)
        on_fingers = hand.model.marker_segments > 0
        columns = match_labels(hand.marker_names, fit.marker_names)[on_fingers]
        for whole, part in zip(
            (fit.markers, fit.residuals, fit.bridged), (hand.markers, hand.residuals, hand.bridged)
        ):
            whole[:, columns] = part[:, on_fingers]


def _floor(solver: Solver, poses: Floats, rate: float) -> float | None:
    """Return the floor's height, if the model has soles and markers that show where they are."""
    model = solver.model
    if not (marked := marked_soles(model)).any():
        return None
    return find_floor(solver.motion(poses).points[:, len(model.markers) :][:, marked], rate)


def _polish_window(
    fit: Fit, solver: Solver, markers: Floats, window: slice, floor: float | None, smooth: bool
) -> None:
    margin = round(MARGIN_SECONDS * fit.rate)
    wide = slice(max(0, window.start - margin), window.stop + margin)
    inner = slice(window.start - wide.start, window.stop - wide.start)
    poses = fit.parameters[wide].copy()
    bridged, resting = polish(solver, poses, markers[wide].astype(float), fit.rate, floor, smooth)
    fit.parameters[window], fit.bridged[window] = poses[inner], bridged[inner]
    if fit.contacts is not None:
        owners = [fit.model.segment_index(sole.segment) for sole in fit.model.soles]
        for side, foot in enumerate(humanoid.FOOT):
            fit.contacts[window, side] = resting[inner][:, fit.model.carries[foot, owners] > 0].any(axis=1)


def _write_window(fit: Fit, solver: Solver, markers: Floats, window: slice) -> None:
    frames, _, points = solver.motion(fit.parameters[window])
    rotations = quat.unroll(frames[..., 3:])
    if window.start:
        rotations[:, (rotations[0] * fit.rotations[window.start - 1]).sum(axis=1) < 0] *= -1
    fit.positions[window], fit.rotations[window] = frames[..., :3], rotations
    fit.markers[window] = points[:, : markers.shape[1]]
    fit.residuals[window] = np.linalg.norm(points[:, : markers.shape[1]] - markers[window], axis=2)
