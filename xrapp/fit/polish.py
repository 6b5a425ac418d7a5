"""The passes that look both ways in time: outliers, gaps, smoothness and the floor."""

from typing import NamedTuple

import numpy as np

from xrapp.fit.chain import COUNT, FIRST
from xrapp.fit.contacts import marked_soles, pin_soles, toe_extension
from xrapp.fit.smoothing import bridge, smooth_path
from xrapp.fit.soft_limits import outvote_limits, refine_beyond
from xrapp.fit.solver import ROBUST_METRES, Solver
from xrapp.fit.sweep import MIN_SEEN, SWEEP_HOLD
from xrapp.rig import humanoid
from xrapp.rig.spans import runs
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats, Ints

OUTLIER_METRES = 0.06
"""A marker further than this from the robust fit, and far beyond its usual error, is swapped or a ghost."""
DOUBT_METRES = 0.025
"""Where a segment snaps round beside such a marker, this much error rejects its other markers too."""
SNAP_TURN, SNAP_SPEED = np.radians(20), np.radians(1500)
"""In a frame, and in a second. A lone turn beyond both is the fit's leap to another answer, not a gesture."""
GAP_HOLD = 1e-3
"""m²/rad²: the pull towards the angles interpolated across a gap."""
LONGEST_BRIDGE = 1.5
"""Seconds. The two ends of a longer gap say nothing of its middle."""
PIN_WEIGHT = 0.25
EASE_SECONDS = 0.06
"""A snap is spread over this time to each side."""
EASE_HOLD = 0.05
"""m²/rad²."""
EASE_WALL = 10.0
"""How many times stiffer the ball limits are meanwhile."""


class Polished(NamedTuple):
    bridged: Bools
    """(T, K): the samples that were missing or rejected."""
    resting: Bools
    """(T, N): which soles were pinned."""


def polish(
    solver: Solver, poses: Floats, markers: Floats, rate: float, floor: float | None, smooth: bool
) -> Polished:
    """Improve, in place, the `poses` (T, P) that a sweep found for `markers` (T, K, 3)."""
    count, soles = markers.shape[1], len(solver.model.soles)
    solver.set_floor(None)
    solver.set_robust_scale(ROBUST_METRES)
    solver.set_hold(SWEEP_HOLD)
    beyond = outvote_limits(solver, poses, markers)
    motion = solver.motion(poses)
    errors = np.linalg.norm(markers - motion.points[:, :count], axis=2)
    usable = _usable(errors, solver.model.marker_segments, _snaps(motion.frames, rate))
    placed = usable.sum(axis=1) >= min(MIN_SEEN, count)
    usable &= placed[:, None]
    if not usable.all():
        frames = np.flatnonzero(~usable.all(axis=1))
        again, held = poses[frames], _bridged_angles(solver, motion.angles, usable, rate)[frames]
        solver.set_hold(GAP_HOLD)
        believed = np.where(usable[frames, :, None], markers[frames], np.nan)
        refine_beyond(solver, beyond[frames], again, believed, held=held)
        poses[frames] = again
        motion = solver.motion(poses)

    # A hidden marker keeps the skin's slip that it had at the ends of its gap, so nothing jumps there.
    targets = motion.points
    for k in range(count):
        slip = bridge(np.nan_to_num(markers[:, k] - targets[:, k]) * usable[:, k, None], usable[:, k])
        targets[:, k] += slip
    targets = bridge(targets, placed)
    for k in range(count + soles if smooth else 0):
        targets[:, k] = smooth_path(targets[:, k], rate)

    weights = np.tile(solver.weights, (len(poses), 1))
    if floor is not None:
        targets[:, count:], firmness = pin_soles(targets[:, count:], floor, rate)
        weights[:, count:] = PIN_WEIGHT * firmness * marked_soles(solver.model)
    solver.set_floor(floor)
    solver.set_robust_scale(0.0)
    solver.set_hold(0.0)
    refine_beyond(solver, beyond, poses, targets, weights)
    if smooth:
        _ease_snaps(solver, beyond, poses, targets, weights, rate)
    if floor is not None and solver.model.is_humanoid:
        bends = toe_extension(solver.motion(poses).frames, floor)
        for side, toes in enumerate(humanoid.TOES):
            if toes not in solver.model.marker_segments and solver.chain.links[toes, COUNT] == 1:
                poses[:, solver.chain.links[toes, FIRST]] = bends[:, side]
    return Polished(~usable, weights[:, count:] > PIN_WEIGHT / 2)


def _snaps(frames: Floats, rate: float) -> Bools:
    """Return where (T, S) a segment of `frames` (T, S, 7) has snapped round since the frame before."""
    from scipy.ndimage import median_filter

    steps = np.zeros(frames.shape[:2])
    steps[1:] = quat.angle_between(frames[1:, :, 3:], frames[:-1, :, 3:])
    snaps = steps > max(SNAP_TURN, SNAP_SPEED / rate)
    return snaps & (steps > 3 * median_filter(steps, (9, 1))) if snaps.any() else snaps


def _usable(errors: Floats, segments: Ints, snaps: Bools) -> Bools:
    """Return which of the samples with `errors` (T, K) to believe. `segments` (K,) carry the markers.

    Where a whole cluster is corrupt, the robust fit drops one marker and snaps the segment round to suit the
    rest. Then those are not believed either, for as long as they are doubtful.
    """
    usual = [np.median(seen) if len(seen := each[np.isfinite(each)]) else 0.0 for each in errors.T]
    # A marker that is swapped throughout has a large usual error of its own, so cap it by the others'.
    unusual = 4 * np.minimum(usual, 2 * np.median(usual))
    stray = errors >= np.maximum(OUTLIER_METRES, unusual)
    usable = np.isfinite(errors) & ~stray
    for segment in np.unique(segments[stray.any(axis=0)]):
        corrupt = stray[:, segments == segment].any(axis=1)
        for start, stop in runs(corrupt):
            corrupt[start:stop] = snaps[max(0, start - 2) : stop + 3, segment].any()
        for k in np.flatnonzero(segments == segment):
            for start, stop in runs(errors[:, k] > max(DOUBT_METRES, unusual[k])):
                usable[start:stop, k] &= not corrupt[start:stop].any()
    return usable


def _ease_snaps(
    solver: Solver, beyond: Bools, poses: Floats, targets: Floats, weights: Floats, rate: float
) -> None:
    """A segment with few markers may leap between two equal answers. Make it turn from one to the other."""
    from scipy.ndimage import maximum_filter1d

    motion = solver.motion(poses)
    snaps = _snaps(motion.frames, rate)
    # If the root snaps, the recording was cut, and nothing lies between the two sides.
    snaps[snaps[:, 0]] = False
    if not snaps.any():
        return
    near = maximum_filter1d(snaps, 2 * max(1, round(EASE_SECONDS * rate)) + 1, axis=0)
    owners = np.repeat(np.arange(snaps.shape[1]), [each.joint.freedom for each in solver.model.segments])
    held = np.stack([bridge(angle, ~near[:, own]) for angle, own in zip(motion.angles.T, owners)], axis=1)
    frames = near.any(axis=1)
    again = poses[frames]
    solver.set_hold(EASE_HOLD)
    # The way between two allowed answers may lead outside a ball limit, and this hold is a strong one.
    springs, solver.springs = solver.springs, solver.springs._replace(wall=EASE_WALL * solver.springs.wall)
    refine_beyond(solver, beyond[frames], again, targets[frames], weights[frames], held[frames])
    solver.set_hold(0.0)
    solver.springs = springs
    poses[frames] = again


def _bridged_angles(solver: Solver, angles: Floats, usable: Bools, rate: float) -> Floats:
    """Interpolate each joint's angles across the times when a marker on it or its child was hidden."""
    model, angles, first = solver.model, angles.copy(), 0
    for index, segment in enumerate(model.segments):
        own = slice(first, first := first + segment.joint.freedom)
        near = model.marker_segments == index
        if near.sum() < 3:
            near |= model.parents[model.marker_segments] == index
        known = np.asarray(usable[:, near].all(axis=1))
        for start, stop in runs(~known):
            known[start:stop] = stop - start > LONGEST_BRIDGE * rate and start > 0
        if segment.joint.freedom:
            angles[:, own] = bridge(angles[:, own], known)
    return angles
