"""Finds the stretches in which two labels have traded places.

The robust loss ignores markers that swap across the body. It cannot tell that the two on a wrist have,
since a forearm turned half round explains them as well. Their paths show it: each jumps to where the other
was going. Where a gap hides the jump, a calibrated model tells the two labellings apart.
Labels that are crossed throughout, such as the knees', show as two markers that each lie nearer to the
other's place. That needs only a model of about the right size, so calibration need not take it in.
Neighbours that are swapped throughout strain a model that was calibrated on another trial.
"""

import math
from collections import defaultdict
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from xrapp.fit.model import Model
from xrapp.fit.solver import Solver
from xrapp.rig.humanoid import MIRRORED
from xrapp.rig.spans import runs
from xrapp.spatial.types import Bools, Floats, Ints

JUMP_METRES = 0.02
MATCH = 0.35
"""After the trade, each must be within this share of its jump from the other's predicted place."""
NEIGHBOUR_METRES = 0.2
"""Markers further apart than this leave errors that the robust loss rejects."""
SUSPECT_METRES = 0.012
"""A stretch is tried the other way round if a marker on the segment is this far off, and unusually so."""
CLEAR_GAIN = 4e-4
"""m²: what the other labelling must save in every frame that is tried."""
CROSSED_METRES = 0.05
"""A marker this far from its place may have another's label."""
_CHUNK_FRAMES = 8192
_NEIGHBOURS, _TRIED_PAIRS = 4, 10
_LOOKS = 4000
"""The most frames that are looked at for crossed labels."""


class Swap(NamedTuple):
    frames: slice
    first: int
    second: int


def find_swaps(markers: Floats) -> list[Swap]:
    """Return the swaps in `markers` (T, K, 3). Of a pair's two labellings, the longer one is right."""
    swaps = []
    for (first, second), trades in _trades(markers).items():
        for start, stop in runs(np.isfinite(markers[:, first, 0] + markers[:, second, 0])):
            edges = [start, *(t for t in trades if start < t < stop), stop]
            stretches = [slice(*ends) for ends in pairwise(edges)]
            wrong = min(stretches[1::2], stretches[::2], key=lambda some: sum(s.stop - s.start for s in some))
            swaps += [Swap(frames, first, second) for frames in wrong]
    return swaps


def find_hidden_swaps(solver: Solver, poses: Floats, markers: Floats) -> list[Swap]:
    """Return the swaps of close neighbours that begin or end in gaps. `poses` (T, P) follow `markers`."""
    model, swaps = solver.model, []
    for first, second in combinations(range(len(model.markers)), 2):
        apart = np.linalg.norm(model.marker_offsets[first] - model.marker_offsets[second])
        own = np.flatnonzero(model.marker_segments == model.marker_segments[first])
        if second not in own or apart > NEIGHBOUR_METRES:
            continue
        stretches = np.array(runs(np.isfinite(markers[:, first, 0] + markers[:, second, 0])))
        if len(stretches) < 2:
            continue
        tried = (stretches[:, :1] + np.diff(stretches) * (0.25, 0.5, 0.75)).astype(int)
        errors = solver.motion(poses[tried.ravel()]).points[:, own] - markers[np.ix_(tried.ravel(), own)]
        worst = np.nanmax(np.linalg.norm(errors, axis=2), axis=1).reshape(tried.shape).min(axis=1)
        suspect = worst > max(SUSPECT_METRES, 1.5 * np.percentile(worst, 25, method="lower"))
        for ends, frames in zip(stretches[suspect].tolist(), tried[suspect]):
            if all(_is_better_traded(solver, poses[t], markers[t], first, second) for t in frames):
                swaps.append(Swap(slice(*ends), first, second))
    return swaps


def find_crossed(solver: Solver, poses: Floats, markers: Floats) -> list[Swap]:
    """Return the swaps across the body from gap to gap, or throughout. `poses` (T, P) follow `markers`."""
    if swaps := _crossed_limbs(solver, poses, markers):
        return swaps
    for start, stop, first, second in _crossed_suspects(solver, poses, markers):
        before = [each for each in swaps if each.frames.start < stop and start < each.frames.stop]
        if any({first, second} & {each.first, each.second} for each in before):
            continue
        for t in np.unique(np.linspace(start, stop - 1, 5).astype(int)[1:-1]).tolist():
            frame = markers[t].copy()
            for during, *pair in before:
                if during.start <= t < during.stop:
                    frame[pair] = frame[pair[::-1]]
            if not _is_better_traded(solver, poses[t], frame, first, second):
                break
        else:
            swaps.append(Swap(slice(start, stop), first, second))
    return swaps


def find_lasting_swaps(solver: Solver, poses: Floats, markers: Floats) -> list[Swap]:
    """Return the likeliest two neighbours that are swapped throughout. `poses` (T, P) follow `markers`."""
    counts = np.isfinite(markers[..., 0]).sum(axis=1)
    well_seen = np.flatnonzero(counts >= 0.9 * counts.max())
    frames = np.unique(well_seen[np.linspace(0, len(well_seen) - 1, 7).astype(int)[1:-1]])
    middle = frames[counts[frames].argmax()]
    if (pair := best_trade(solver, poses[middle], markers[middle], 4 * _TRIED_PAIRS)) is None:
        return []
    both = frames[np.isfinite(markers[np.ix_(frames, np.array(pair))]).all(axis=(1, 2))]
    agree = all(_is_better_traded(solver, poses[t], markers[t], *pair) for t in both)
    return [Swap(slice(0, len(markers)), *pair)] if agree and 2 * len(both) > len(frames) else []


def best_trade(
    solver: Solver, pose: Floats, markers: Floats, tries: int = _TRIED_PAIRS
) -> tuple[int, int] | None:
    """Return the two neighbours in one frame (K, 3) whose trade saves most, if that is clearly something.

    Only the `tries` pairs are tried whose segments and their children fit `pose` worst.
    """
    model, markers = solver.model, np.asarray(markers, float)
    segments, places = model.marker_segments, solver.motion(pose[None]).points[0, : len(markers)]
    errors = np.nan_to_num(np.linalg.norm(places - markers, axis=1))
    if errors.max() < max(2 * SUSPECT_METRES, 3 * np.median(errors)):
        return None
    # A forearm turns to suit its two swapped markers, and the hand's marker shows the strain.
    related = (segments[:, None] == segments) | (segments[:, None] == model.parents[segments])
    strain = errors + (related * errors).max(axis=1)
    apart = np.nan_to_num(np.linalg.norm(markers[:, None] - markers, axis=2), nan=np.inf)
    near = apart.argsort(axis=1).argsort(axis=1) <= _NEIGHBOURS
    scores = np.triu((near | near.T) & np.isfinite(apart), 1) * np.minimum.outer(strain, strain)
    solver.parameters = pose.copy()
    best, least = None, min(solver.solve(markers), solver.find_pose(markers, rounds=4)) - CLEAR_GAIN
    for flat in np.argsort(-scores, axis=None, kind="stable")[:tries].tolist():
        first, second = divmod(flat, len(markers))
        if scores[first, second] > 2 * SUSPECT_METRES:
            traded = markers.copy()
            traded[[first, second]] = markers[[second, first]]
            if (cost := solver.find_pose(traded, rounds=4)) < least:
                best, least = (first, second), cost
    return best


def exchange(markers: Floats, swaps: list[Swap]) -> None:
    """Trade the labels of `markers` (T, K, 3) in place."""
    for frames, first, second in swaps:
        markers[frames, [first, second]] = markers[frames, [second, first]]


def _crossed_limbs(solver: Solver, poses: Floats, markers: Floats) -> list[Swap]:
    """Return the swaps that give a left and a right limb each other's labels throughout, if that is so."""
    model, counts = solver.model, np.isfinite(markers[..., 0]).sum(axis=1)
    twins, well_seen = _twins(model), np.flatnonzero(counts >= 0.9 * counts.max())
    frames = np.unique(well_seen[np.linspace(0, len(well_seen) - 1, 5).astype(int)])
    for limb in model.limbs[:, model.marker_segments]:
        firsts, seconds = np.nonzero(np.triu(twins & twins.T) & limb[:, None] & ~limb)
        if len(firsts) > 2 and all(
            _is_better_traded(solver, poses[t], markers[t], firsts, seconds) for t in frames
        ):
            return [Swap(slice(0, len(markers)), *pair) for pair in zip(firsts.tolist(), seconds.tolist())]
    return []


def _crossed_suspects(solver: Solver, poses: Floats, markers: Floats) -> list[tuple[int, int, int, int]]:
    """Return the start, stop and two markers of each stretch that is worth trying, the likeliest first."""
    looks = np.arange(0, len(markers), math.ceil(len(markers) / _LOOKS))
    seen, segments, twins = markers[looks], solver.model.marker_segments, _twins(solver.model)
    places = solver.motion(poses[looks]).points[:, : len(segments)]
    errors = np.linalg.norm(seen - places, axis=2)
    gains: dict[tuple[int, int, int, int], float] = {}
    for first in np.flatnonzero((errors > CROSSED_METRES).any(axis=0)).tolist():
        there, back = seen[:, [first]] - places, seen - places[:, [first]]
        gain = errors[:, [first]] + errors - np.linalg.norm(there, axis=2) - np.linalg.norm(back, axis=2)
        # A pelvis or a foot may have turned to suit its wrong marker, so a twin is tried in any case.
        likely = (gain > 0) & (segments != segments[first]) | twins[first]
        likely &= errors[:, [first]] > CROSSED_METRES
        for second in np.flatnonzero(likely.any(axis=0)).tolist():
            for start, stop in runs(np.isfinite(markers[:, first, 0] + markers[:, second, 0])):
                inside = slice(*np.searchsorted(looks, (start, stop)))
                if 3 * likely[inside, second].sum() > inside.stop - inside.start:
                    gains[start, stop, min(first, second), max(first, second)] = gain[inside, second].mean()
    return sorted(gains, key=lambda suspect: -gains[suspect])


def _twins(model: Model) -> Bools:
    """Return (K, K): which of a humanoid's markers sit about alike on the left and on the right."""
    segments, offsets = model.marker_segments, model.marker_offsets
    if not model.is_humanoid:
        return np.zeros((len(segments), len(segments)), bool)
    apart = np.linalg.norm(offsets[:, None] * (-1, 1, 1) - offsets, axis=2)
    apart[np.take(MIRRORED, segments)[:, None] != segments] = np.inf
    return (apart == apart.min(axis=1, keepdims=True)) & (apart < 0.1) & ~np.eye(len(segments), dtype=bool)


def _is_better_traded(
    solver: Solver, pose: Floats, markers: Floats, first: int | Ints, second: int | Ints
) -> bool:
    """Both labellings are searched afresh, so that a limb that was merely caught is no swap."""
    traded = markers.copy()
    traded[first], traded[second] = markers[second], markers[first]
    solver.parameters = pose
    cost, other = solver.solve(markers), solver.find_pose(traded)
    return other < cost - CLEAR_GAIN and other < solver.find_pose(markers) - CLEAR_GAIN


def _trades(markers: Floats) -> dict[tuple[int, int], list[int]]:
    """Return for each pair of markers the frames in which they trade places."""
    trades = defaultdict(list)
    for start in range(0, len(markers), _CHUNK_FRAMES):
        some = markers[start : start + _CHUNK_FRAMES + 2]
        now, expected = some[2:], 2 * some[1:-1] - some[:-2]
        jumps = np.linalg.norm(now - expected, axis=2)
        counts, seen = (jumps > JUMP_METRES).sum(axis=1), np.isfinite(jumps).sum(axis=1)
        # Where most markers jump, the recording was cut, and two may land on each other's paths by chance.
        for t in np.flatnonzero((counts >= 2) & (counts <= np.maximum(2, seen / 3))).tolist():
            jumped = np.flatnonzero(jumps[t] > JUMP_METRES)
            near = (
                np.linalg.norm(now[t, jumped, None] - expected[t, jumped], axis=2) < MATCH * jumps[t, jumped]
            )
            mutual = near & near.T
            for a, b in combinations(np.flatnonzero(mutual.any(axis=0)), 2):
                if mutual[a, b]:
                    trades[int(jumped[a]), int(jumped[b])].append(start + t + 2)
    return trades
