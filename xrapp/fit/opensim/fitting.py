"""From a trial's markers to the coordinates of an OpenSim model, which is used as it is."""

from dataclasses import dataclass, replace

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Model
from xrapp.fit.opensim.model import Coordinate, Mechanism, OpenSimModel
from xrapp.fit.opensim.solver import CoordinateSolver
from xrapp.fit.result import Fit
from xrapp.fit.sweep import MIN_SEEN, sweep
from xrapp.formats.markers.axes import TO_Y_UP
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats
from xrapp.tracking.trial import Trial

SHORTEST_LEVER = 0.002
"""Metres: a coordinate is undecided where a radian of it moves the markers by less than this."""
SHORT_GAP_SECONDS = 0.1
"""A coordinate that is undecided for no longer than this is interpolated."""
POOR_RMS, FAR_OFF = 0.03, 0.1
"""Metres: the errors of a whole fit, and of one sample, that are warned of."""
_PIECE = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenSimFit(Fit):
    """A Fit that also has the model's own coordinates."""

    mechanism: Mechanism
    coordinates: Floats
    """(T, C) radians or metres, in the mechanism's order. They are bridged where they are undecided."""
    undecided: Bools
    """(T, C): where no marker decides a coordinate. A locked one counts as decided."""

    def own_angles(self) -> dict[str, Floats]:
        """Return each rotational coordinate (T,) in degrees, NaN where no marker decides it."""
        degrees = np.where(self.undecided, np.nan, np.degrees(self.coordinates))
        return {each.name: path for each, path in zip(self.mechanism.coordinates, degrees.T) if each.is_angle}


def fit_opensim(trial: Trial, model: OpenSimModel, clamps: bool = True) -> OpenSimFit:
    """Fit one subject's `trial` by least squares. With `clamps`, clamped coordinates keep to their ranges."""
    model, markers = _with_markers(model, trial)
    solver, seen = CoordinateSolver(model, clamps), np.isfinite(markers[..., 0])
    poses = sweep(solver, markers, trial.rate)
    if (few := seen.sum(axis=1) < MIN_SEEN).any():
        solver.refine(sparse := poses[few], markers[few])
        poses[few] = sparse
    _unwind(model.mechanism, poses, clamps)

    count, bodies = len(poses), len(model.segments)
    frames, values = np.empty((count, bodies, 7), np.float32), np.empty((count, len(model.mechanism.drivers)))
    points, undecided = np.empty(markers.shape, np.float32), np.empty(poses.shape, bool)

    def trace() -> None:
        for rows in (slice(first, first + _PIECE) for first in range(0, count, _PIECE)):
            (frames[rows], values[rows], levers), points[rows] = solver.trace(poses[rows], markers[rows])
            undecided[rows] = ~(levers > SHORTEST_LEVER)

    trace()
    unknown = undecided.copy()
    if _bridge(poses, unknown, round(SHORT_GAP_SECONDS * trial.rate)):
        trace()
    positions, rotations = frames[..., :3], quat.unroll(frames[..., 3:]).astype(np.float32)
    drivers = np.array(list(model.mechanism.drivers.values()))
    fit = OpenSimFit(
        trial.name,
        trial.rate,
        Model(model.name, model.segments, model.markers, calibrated=True),
        _ball_parameters(model, positions, rotations),
        positions,
        rotations,
        points,
        np.linalg.norm(points - markers, axis=2),
        ~seen,
        mechanism=model.mechanism,
        coordinates=values,
        undecided=np.column_stack([unknown, np.zeros(count, bool)])[:, drivers],
    )
    _warn_of_doubts(fit, clamps)
    return fit


def has_model_axes(trial: Trial, model: OpenSimModel) -> bool:
    """Return whether the file's own axes suit the model better than those that its reader chose.

    A few markers on an arm say little of which way is up, and a model may be fixed to the ground.
    """
    if trial.stored_up == "Y":
        return False
    model, markers = _with_markers(model, trial)
    solver, frame = CoordinateSolver(model), markers[np.isfinite(markers[..., 0]).sum(axis=1).argmax()]
    rest = solver.trace(solver.parameters[None], frame[None])[0].frames[0, 0, 3:]
    # A whole body that is upright along Y in a file that usually has Z up is more likely lying down.
    scores, may_lie = [], trial.usual_up != "Y" and len(model.limbs) > 2
    for candidate in (frame, frame @ TO_Y_UP[trial.stored_up]):
        cost = solver.find_pose(candidate) + 1e-4
        root = solver.trace(solver.parameters[None], candidate[None])[0].frames[0, 0, 3:]
        is_upright = quat.rotate(quat.mul(root, quat.inverse(rest)), (0.0, 1.0, 0.0))[1] > 0.7
        scores.append(cost * (1 if is_upright or may_lie else 2))
    return bool(scores[1] < 0.7 * scores[0])


def _with_markers(model: OpenSimModel, trial: Trial) -> tuple[OpenSimModel, Floats]:
    """Return the model with the markers that the trial sees, under its labels, and their paths (T, K, 3).

    A model may list a computed point, such as a joint centre, and then that counts as a marker.
    """
    paths = dict(zip(trial.names, trial.positions.swapaxes(0, 1)))
    paths |= {name: path for name, path in trial.outputs.items() if name not in trial.output_units}
    labels = [name for name, path in paths.items() if np.isfinite(path[:, 0]).any()]
    columns = match_labels(model.marker_names, labels)
    used = tuple(replace(marker, name=labels[c]) for marker, c in zip(model.markers, columns) if c >= 0)
    if len(used) < min(MIN_SEEN, len(model.markers)):
        raise XrappError(
            f"{trial.name} shows {len(used)} of the markers of the model {model.name} "
            f"({', '.join(model.marker_names[:8])}, ...). "
            f"It has: {', '.join(labels[:12]) or 'no labelled marker'}. "
            "Give the model that was scaled for this marker set."
        )
    return replace(model, markers=used), np.stack([paths[marker.name] for marker in used], axis=1)


def _unwind(mechanism: Mechanism, poses: Floats, clamps: bool) -> None:
    """Take whole turns out of the unbounded angles, so that they run smoothly and near their ranges."""
    for place in mechanism.periodic:
        coordinate = mechanism.coordinates[mechanism.free[place]]
        if coordinate.is_global or not (clamps and coordinate.clamped):
            path = poses[:, place]
            if np.abs(np.diff(path)).max(initial=0) > np.pi:
                path[:] = np.unwrap(path)
            low, high = coordinate.range
            middle = (low + high) / 2 if high - low < 2 * np.pi else coordinate.default
            path -= 2 * np.pi * np.round((path[0] - middle) / (2 * np.pi))


def _bridge(poses: Floats, undecided: Bools, longest: int) -> bool:
    """Interpolate what is `undecided`, and clear that for gaps of up to `longest` frames. Say if any was."""
    partly = np.flatnonzero(undecided.any(axis=0) & ~undecided.all(axis=0))
    for place in partly:
        known, lost = np.flatnonzero(~undecided[:, place]), np.flatnonzero(undecided[:, place])
        poses[lost, place] = np.interp(lost, known, poses[known, place])
        widths = np.diff(known, prepend=-np.inf, append=np.inf) - 1
        undecided[lost, place] = widths[np.searchsorted(known, lost)] > longest
    return len(partly) > 0


def _ball_parameters(model: Model, positions: Floats, rotations: Floats) -> Floats:
    """Return the poses (T, P) of the model's segments, each of which is on a ball joint."""
    parameters = np.empty((len(positions), 1 + len(model.segments), 3))
    parameters[:, 0] = positions[:, 0]
    for first in range(0, len(positions), _PIECE):
        local = rotations[first : first + _PIECE].astype(float)
        local[:, 1:] = quat.mul(quat.inverse(local[:, model.parents[1:]]), local[:, 1:])
        parameters[first : first + _PIECE, 1:] = quat.to_rotvec(local)
    return parameters.reshape(len(positions), -1)


def _warn_of_doubts(fit: OpenSimFit, clamps: bool) -> None:
    errors = np.nan_to_num(fit.residuals)
    worst = int(errors.max(axis=0).argmax())
    if fit.rms > POOR_RMS or errors[:, worst].max() > FAR_OFF:
        warn(
            f"{fit.name} fits the model {fit.model.name} poorly: {fit.rms * 1000:.0f} mm RMS, and "
            f"{fit.marker_names[worst]} is up to {errors[:, worst].max() * 1000:.0f} mm off. "
            "Check the labels, and that the model is scaled to this person."
        )
    paths = list(zip(fit.mechanism.coordinates, fit.coordinates.T))
    if clamps and (beyond := [c.name for c, path in paths if c.is_global and _leaves_clamps(c, path)]):
        warn(
            f"In {fit.name}, {', '.join(beyond)} leaves the range that the model clamps it to. "
            "Widen that range before OpenSim plays or analyses this motion."
        )


def _leaves_clamps(coordinate: Coordinate, path: Floats) -> bool:
    low, high = coordinate.range
    return coordinate.clamped and not low <= path.min() <= path.max() <= high
