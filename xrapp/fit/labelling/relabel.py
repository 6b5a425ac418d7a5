"""Labels a whole trial with a calibrated model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from xrapp.errors import XrappError
from xrapp.fit.labelling.labeller import Labeller
from xrapp.fit.labelling.matching import gather, gather_cloud
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Model
from xrapp.tracking.trial import Trial

_LOOK_BACK = 3.0
"""Seconds before a subject or limb was found that are labelled again, backwards from there."""


def label_trial(trial: Trial, model: Model) -> Trial:
    """Return `trial` with the markers of `model`, and the points that are none of them as unlabelled.

    Labels that the trial has are kept where the skeleton agrees with them, so this also mends swaps.
    """
    columns = match_labels(model.marker_names, trial.names)
    labeller = Labeller(model)
    positions = np.full((len(trial), len(columns), 3), np.nan, np.float32)
    spare = np.full((len(trial), len(trial.names) + trial.unlabelled.shape[1], 3), np.nan, np.float32)
    costs = np.full(len(trial), np.inf)

    def label(frame: int) -> bool:
        """Step to `frame`, and keep the result if it is the best so far."""
        points, given = gather_cloud(trial.positions[frame], trial.unlabelled[frame], columns, True)
        chosen = labeller.step(1 / trial.rate, points, given)
        found = gather(points, chosen)
        cost = np.sum(np.fmin(np.sum((found - labeller.fitted) ** 2, axis=1), 0.05**2))
        if cost >= costs[frame] - 1e-4:
            return False
        left = np.delete(points, chosen[chosen >= 0], axis=0)
        costs[frame], positions[frame], spare[frame] = cost, found, np.nan
        spare[frame, : len(left)] = left
        return True

    def go_back(frames: Iterable[int]) -> None:
        idle = 0
        for frame in frames:
            idle = 0 if label(frame) else idle + 1
            if idle > 0.1 * trial.rate:
                return

    found_before = False
    for frame in range(len(trial)):
        label(frame)
        if labeller.jumped:
            state, first = labeller.snapshot(), int(frame - _LOOK_BACK * trial.rate) if found_before else 0
            labeller.reverse()
            go_back(range(frame - 1, max(first, 0) - 1, -1))
            labeller.restore(state)
            found_before = True
    if not found_before:
        raise XrappError(
            f"The points of {trial.name} do not fit the model {model.name} in any frame. "
            "Calibrate on a labelled trial of the same person and markers, and check --units and --up."
        )
    width = int(np.isfinite(spare[..., 0]).sum(axis=1).max())
    return replace(trial, names=model.marker_names, positions=positions, unlabelled=spare[:, :width])
