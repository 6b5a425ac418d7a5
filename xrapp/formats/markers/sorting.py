"""From points as stored to a Trial: gaps found, outputs set apart, and our units and axes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.markers.axes import METRES, TO_Y_UP, bounds, find_units, find_up
from xrapp.formats.markers.labels import find_modelled, is_unlabelled, make_unique, quantity_unit
from xrapp.formats.markers.points import StoredPoints
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats
from xrapp.tracking.trial import Trial

_SAMPLED_FRAMES = 300
_FARTHEST = 1e9
"""In the file's unit. Beyond it a number is a writer's mark for a gap, or damage."""


def sort_points(path: Path, stored: StoredPoints, units: str | None, up: str | None) -> Trial:
    """Return the trial. `units` and `up` are the user's word, if given. `stored.values` is used up."""
    labels, values = stored.labels, stored.values
    quantities = {i: u for i, name in enumerate(labels) if (u := quantity_unit(name)) is not None}
    quantities |= stored.quantities
    unlabelled = [i for i, name in enumerate(labels) if is_unlabelled(name) and i not in quantities]
    modelled = (stored.modelled | find_modelled(labels)).difference(quantities, unlabelled)
    markers = sorted(set(range(len(labels))).difference(quantities, unlabelled, modelled))
    if not markers and not unlabelled:
        markers, modelled = sorted(modelled), set()
    if not markers and not unlabelled and not stored.body_names:
        raise XrappError(f"{path} holds only a model's outputs. Export it again with the trajectories.")

    zeros = _blank_gaps(values, set(quantities))
    seen = markers if len(markers) >= 3 else markers + unlabelled
    sample = values[:: max(len(values) // _SAMPLED_FRAMES, 1), seen].astype(np.float64)
    named = [labels[i] for i in seen]
    units = units or find_units(path, stored.units, named, sample)
    sample *= METRES[units]
    on_body = _restore_origin(values, zeros, seen, sample, METRES[units])
    up = up or find_up(path, stored, named, sample, has_floor=not on_body)

    def converted(columns: list[int]) -> Floats:
        return turn(values.take(columns, axis=1), TO_Y_UP[up] * METRES[units])

    kept = markers + sorted([*modelled, *quantities])
    names = dict(zip(kept, make_unique([labels[i] or "output" for i in kept])))
    outputs = {names[i]: converted([i])[:, 0] for i in sorted(modelled)}
    outputs |= {names[i]: values[:, i].copy() for i in sorted(quantities)}
    bodies = stored.bodies.astype(np.float32)
    bodies[..., :3] = bodies[..., :3] @ (TO_Y_UP[up] * METRES[units]).T
    bodies[..., 3:] = turn_rotations(bodies[..., 3:], TO_Y_UP[up])
    return Trial(
        path.stem,
        stored.timing.rate,
        tuple(names[i] for i in markers),
        converted(markers),
        converted(unlabelled),
        outputs,
        {names[i]: unit for i, unit in quantities.items()},
        tuple(make_unique(stored.body_names)),
        bodies,
        units,
        up,
        stored.usual_up,
        stored.timing.start_time,
        stored.timing.first_frame,
        stored.analog,
        stored.plates and replace(stored.plates.turned(TO_Y_UP[up], METRES[units]), length_unit=units),
        stored.events,
        stored.header,
    )


def with_stored_axes(trial: Trial) -> Trial:
    """Return the trial as if its file had been read with Y up."""
    return turned_trial(trial, TO_Y_UP[trial.stored_up].T, 1.0, stored_up="Y")


def turned_trial(trial: Trial, rotation: Floats, scale: float, stored_up: str) -> Trial:
    """Return the trial with all that has a place turned by a 3x3 matrix and scaled."""
    matrix = (rotation * scale).astype(np.float32)
    places, turns = trial.bodies[..., :3] @ matrix.T, turn_rotations(trial.bodies[..., 3:], rotation)
    return replace(
        trial,
        positions=trial.positions @ matrix.T,
        unlabelled=trial.unlabelled @ matrix.T,
        outputs={k: v if k in trial.output_units else v @ matrix.T for k, v in trial.outputs.items()},
        bodies=np.concatenate([places, turns], axis=-1),
        stored_up=stored_up,
        plates=trial.plates and trial.plates.turned(rotation, scale),
    )


def turn(points: Floats, matrix: Floats) -> Floats:
    """Apply a 3x3 matrix to (T, P, 3) points in place, in pieces, so that an hour needs no second copy."""
    for first in range(0, len(points), 4096):
        piece = points[first : first + 4096]
        piece[:] = (piece.reshape(-1, 3) @ matrix.T).reshape(piece.shape)
    return points


def turn_rotations(rotations: Floats, matrix: Floats) -> Floats:
    """Return (..., 4) rotations in turned axes. A body's own axes turn too, so no turn stays no turn."""
    turned = np.concatenate([rotations[..., :3] @ matrix.T, rotations[..., 3:]], axis=-1)
    return quat.normalize(turned) if turned.size else turned


def _blank_gaps(values: Floats, quantities: set[int]) -> dict[int, Bools]:
    """Set to NaN what is zero, absurd or partly missing. Return where each point was zero."""
    zeros = {}
    for column in range(values.shape[1]):
        path = values[:, column]
        with np.errstate(invalid="ignore"):
            x, y, z = np.abs(path).T
            size = np.maximum(np.maximum(x, y), z)
        path[~(size < _FARTHEST)] = np.nan
        if column not in quantities and (size == 0).any():
            zeros[column] = size == 0
            path[zeros[column]] = np.nan
    return zeros


def _restore_origin(
    values: Floats, zeros: dict[int, Bools], seen: list[int], sample: Floats, metres: float
) -> bool:
    """Put back the zeros that are true positions. Return whether a point is the origin throughout."""
    always = [column for column in seen if column in zeros and zeros[column].all()]
    for column, zero in zeros.items():
        # A point that comes from within a centimetre of the origin, and leaves so, really was there.
        edges = np.flatnonzero(np.diff(zero, prepend=False, append=False)).reshape(-1, 2)
        beside = (edges - [1, 0]).clip(0, len(zero) - 1).astype(int)
        near = np.linalg.norm(values[beside, column], axis=-1) * metres < 0.01
        for first, stop in edges[(near | zero[beside]).all(axis=1) & near.any(axis=1)]:
            values[first:stop, column] = 0
    # Data in a body's own frame has one landmark at the origin, close to the others. On a stage the
    # origin is on the floor, and such a point is a marker that was never seen.
    low, high = bounds(sample)
    if len(always) != 1 or len(low) == 0:
        return False
    nearest = np.fmin.reduce(np.linalg.norm(sample, axis=-1), axis=1)
    stands = (np.median(low, axis=0) > -0.05) & (np.median(high, axis=0) > 0.8)
    if np.nanmax(nearest) > 0.2 or stands.any():
        return False
    values[:, always[0]] = 0
    return True
