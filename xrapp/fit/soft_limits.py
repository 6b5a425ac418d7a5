"""Lets good markers outvote the humanoid's limits.

A stiff limit keeps a fit out of wrong answers while it searches, and where markers are hidden or corrupt. But
it describes usual people, and a knee that overextends is what a clinician came to see.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from xrapp.fit.equations import HIGH, LOW, STIFFNESS
from xrapp.fit.solver import Solver
from xrapp.rig.spans import runs
from xrapp.spatial.types import Bools, Floats

SOFT_WALL = 2e-4
"""m²/rad²: one marker on a lever of 14 mm. It still holds a joint that the markers say nothing of."""
GOOD_METRES = 0.045
"""A marker within this of its place, or four times the usual error, is good. Skin slides so far."""
_MOVED_METRES = 0.001


@contextmanager
def soft_limits(solver: Solver) -> Iterator[None]:
    """Soften a humanoid's limits meanwhile. Any other model's ranges are its author's word, and stay."""
    stiff = solver.springs
    if solver.model.is_humanoid:
        table = stiff.table.copy()
        table[table[:, LOW] < table[:, HIGH], STIFFNESS] = SOFT_WALL
        solver.springs = stiff._replace(table=table, wall=SOFT_WALL)
    try:
        yield
    finally:
        solver.springs = stiff


def outvote_limits(solver: Solver, poses: Floats, markers: Floats) -> Bools:
    """Take `poses` (T, P) beyond the limits where good `markers` (T, K, 3) lead, and return those frames.

    Each stretch is judged whole, by whether all the markers that it moves end up in their places.
    """
    beyond = np.zeros(len(poses), bool)
    if not solver.model.is_humanoid or solver.limits == "none":
        return beyond
    count, freed = markers.shape[1], poses.copy()
    solver.refine(poses, markers)
    with soft_limits(solver):
        solver.refine(freed, markers)
    held, free = (solver.motion(each).points[:, :count] for each in (poses, freed))
    errors = np.linalg.norm(free - markers, axis=2)
    moved = (np.linalg.norm(free - held, axis=2) > _MOVED_METRES) & np.isfinite(errors)
    if not moved.any():
        return beyond
    usual = np.median(errors[np.isfinite(errors)])
    good = ~(moved & (errors > max(GOOD_METRES, 4 * usual))).any(axis=1)
    for start, stop in runs(moved.any(axis=1)):
        beyond[start:stop] = good[start:stop].mean() > 0.5
    beyond &= ~_needs_ball_limits(solver, np.isfinite(errors))
    poses[beyond] = freed[beyond]
    return beyond


def _needs_ball_limits(solver: Solver, seen: Bools) -> Bools:
    """Return the frames (T,) in which a limited segment shows no marker, but one below it does."""
    model, needed = solver.model, np.zeros(len(seen), bool)
    for limit in solver.limits if isinstance(solver.limits, list | tuple) else ():
        segment = model.segment_index(limit.segment)
        below = seen[:, model.carries[segment, model.marker_segments] > 0].any(axis=1)
        needed |= below & ~seen[:, model.marker_segments == segment].any(axis=1)
    return needed


def refine_beyond(
    solver: Solver,
    beyond: Bools,
    poses: Floats,
    targets: Floats,
    weights: Floats | None = None,
    held: Floats | None = None,
) -> None:
    """Do as `Solver.refine`, with soft limits in the frames `beyond` (T,)."""

    def refine(frames: Bools) -> None:
        some = poses[frames]
        own_weights, own_held = (None if each is None else each[frames] for each in (weights, held))
        solver.refine(some, targets[frames], own_weights, own_held)
        poses[frames] = some

    refine(~beyond)
    if beyond.any():
        with soft_limits(solver):
            refine(beyond)
