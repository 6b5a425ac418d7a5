"""Markers that a model does not know join the segment that they move with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xrapp.fit.calibration import local_positions
from xrapp.fit.model import Marker, Model, as_vec3
from xrapp.fit.solver import Solver
from xrapp.fit.sweep import sweep
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

MAX_DISTANCE = 0.2
"""Metres from the bone. Anything further is in the room, not on the person."""
MAX_WANDER = 0.03
"""Metres: the usual distance from its own mean place on the segment."""
NEARNESS = 0.1
"""In a static trial nothing wanders, so this share of the distance from the bone counts too."""


def join_extras(model: Model, markers: Floats, extras: Floats, names: Sequence[str], rate: float) -> Model:
    """Return `model` with those of `extras` (T, E, 3) that are on the body that `markers` (T, K, 3) show."""
    solver = Solver(model)
    step = max(1, len(markers) // 500)
    frames = solver.motion(sweep(solver, markers, rate)[::step]).frames
    # Only a segment that the known markers hold in place can be told from its neighbours.
    held = model.carries[:, model.marker_segments].any(axis=1)
    joined = []
    for name, path in zip(names, extras[::step].transpose(1, 0, 2)):
        seen = np.isfinite(path[:, 0])
        if seen.sum() < max(1, 0.05 * len(seen)):
            continue
        local = local_positions(frames[seen], path[seen, None])
        centres = np.median(local, axis=0)
        wander = np.percentile(np.linalg.norm(local - centres, axis=2), 75, axis=0)
        distances = np.array([_distance(model, segment, centre) for segment, centre in enumerate(centres)])
        best = int(np.argmin(np.where(held, wander + NEARNESS * distances, np.inf)))
        # A starting block lies by its foot for most of a trial, and stays behind when the foot goes.
        place = frames[:, best, :3] + quat.rotate(frames[:, best, 3:], centres[best])
        is_left_behind = _reach(path[seen]) < 0.2 * _reach(place[seen]) - MAX_WANDER / 3
        if wander[best] < MAX_WANDER and distances[best] < MAX_DISTANCE and not is_left_behind:
            joined.append(Marker(name, model.segment_names[best], as_vec3(centres[best])))
    return replace(model, markers=model.markers + tuple(joined))


def _reach(path: Floats) -> float:
    return float(np.ptp(path, axis=0).max())


def _distance(model: Model, segment: int, point: Floats) -> float:
    """Return the distance to the nearest line from a joint to a child, or for an end segment, to a marker."""
    ends = model.offsets[model.parents == segment]
    if not len(ends):
        ends = np.vstack([np.zeros(3), model.marker_offsets[model.marker_segments == segment]])
    shares = np.clip(ends @ point / np.maximum((ends**2).sum(axis=1), 1e-12), 0, 1)
    return float(np.linalg.norm(point - shares[:, None] * ends, axis=1).min())
