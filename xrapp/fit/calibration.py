"""Finds one person's bone lengths and marker offsets from a static or moving trial.

It is a bundle adjustment. For a sample of frames, the shape and the poses together minimise the markers'
error plus the shape's distance from the model as given. Poses are eliminated by the Schur complement.
"""

import math
from dataclasses import replace

import numpy as np

from xrapp.fit.equations import HIGH, LOW, STIFFNESS
from xrapp.fit.human import BUILD_ANGLES
from xrapp.fit.model import Model
from xrapp.fit.neutral import stand_level
from xrapp.fit.shape import shape_of, variations, with_shape
from xrapp.fit.soft_limits import soft_limits
from xrapp.fit.solver import ROBUST_METRES, Solver
from xrapp.fit.springs import rest_rows
from xrapp.fit.swaps import exchange, find_crossed, find_swaps
from xrapp.fit.sweep import sweep
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

NOISE = 0.005
"""Metres: how far skin usually slides."""
SAMPLE_FRAMES = 120
MOST_EVIDENCE = 10.0
"""Skin slides alike whenever a pose recurs, so even a long trial counts as only this many frames."""
CROSSED_ROUNDS = 3
"""One crossed pair of labels can hide another."""
_STRETCHES, _STRETCH_FRAMES = 12, 500


def calibrate_model(model: Model, markers: Floats, rate: float) -> Model:
    """Return `model` with the measures of the person in `markers` (T, K, 3), in the model's order."""
    markers = np.asarray(markers[excerpt(markers)], float)
    exchange(markers, find_swaps(markers))
    given = scaled_model(model, markers)
    frames, estimate = _sample(markers), None
    # The first sweep, with the average shape, may misplace limbs that the second gets right.
    for robust in (2 * ROBUST_METRES, ROBUST_METRES):
        solver = Solver(estimate or given)
        solver.set_robust_scale(robust)
        solver.tolerance = 1e-3
        poses = sweep(solver, markers, rate)
        for _ in range(CROSSED_ROUNDS if estimate is None else 0):
            if not (crossed := find_crossed(solver, poses, markers)):
                break
            exchange(markers, crossed)
            poses = sweep(solver, markers, rate)
        with soft_limits(solver):
            estimate = adjust_shape(
                solver, given, variations(given, estimate), poses[frames], markers[frames], robust
            )
    solver = Solver(estimate or given)
    with soft_limits(solver):
        solver.refine(poses, markers)
    model = _recentred(solver, poses, markers)
    if model.is_humanoid:
        model = stand_level(model, solver.motion(poses).frames, markers, rate)
    return replace(model, calibrated=True)


def excerpt(markers: Floats) -> Ints:
    """Return the frames of `markers` (T, K, 3) that are worth measuring from, in a bounded number."""
    counts = np.isfinite(markers[..., 0]).sum(axis=1)
    frames = np.flatnonzero(counts >= counts.max() / 2)
    if len(frames) <= _STRETCHES * _STRETCH_FRAMES:
        return frames
    starts = np.linspace(0, len(frames) - _STRETCH_FRAMES, _STRETCHES).astype(int)
    return frames[(starts[:, None] + np.arange(_STRETCH_FRAMES)).ravel()]


def local_positions(frames: Floats, points: Floats) -> Floats:
    """Return world `points` (..., 3) in the spaces of `frames` (..., 7)."""
    return quat.rotate(quat.inverse(frames[..., 3:]), points - frames[..., :3])


def scaled_model(model: Model, markers: Floats) -> Model:
    """Scale the whole model by the distances within segments and across one joint, so a child fits too."""
    resting = Solver(model).markers
    own, parent = model.marker_segments, model.parents[model.marker_segments]
    a, b = np.nonzero((own[:, None] == own) | (parent[:, None] == own))
    expected = np.linalg.norm(resting[a] - resting[b], axis=1)
    some = markers[:: max(1, len(markers) // 50)]
    ratios = (np.linalg.norm(some[:, a] - some[:, b], axis=2) / np.maximum(expected, 1e-9))[
        :, expected > 0.15
    ]
    ratios = ratios[np.isfinite(ratios)]
    return with_shape(model, shape_of(model) * np.clip(np.median(ratios), 0.3, 2)) if len(ratios) else model


def _sample(markers: Floats) -> Ints:
    """Return evenly spaced frames, and some more for each marker that those hardly see."""
    frames = np.unique(np.linspace(0, len(markers) - 1, SAMPLE_FRAMES).astype(int))
    for seen in np.isfinite(markers[..., 0]).T:
        if seen.any() and seen[frames].sum() < 5:
            frames = np.union1d(frames, np.flatnonzero(seen)[np.linspace(0, seen.sum() - 1, 5).astype(int)])
    return frames


def adjust_shape(
    solver: Solver,
    given: Model,
    changes: Floats,
    poses: Floats,
    markers: Floats,
    robust: float = ROBUST_METRES,
    noise: float = NOISE,
) -> Model:
    """Return `given` with the mix of `changes` and the rest angles that best explain `markers` (N, K, 3)."""
    from scipy.linalg import block_diag

    model, count = solver.model, len(solver.model.segments)
    variety = solver.motion(poses).angles[:, model.segments[0].joint.freedom :].var(axis=0).sum()
    weight = min(1 + variety / 0.05, MOST_EVIDENCE) / len(poses) / noise**2
    # Left in the springs, a lasting bow leg would count against every frame, and its markers would be moved.
    build = [
        k for k, a in enumerate(model.angles) if model.is_humanoid and a.stiffness and a.name in BUILD_ANGLES
    ]
    rows, size = rest_rows(solver.springs, build), changes[0].size
    nominal = np.append(shape_of(given), [given.angles[k].rest for k in build])
    basis = block_diag(changes.reshape(-1, size), *(BUILD_ANGLES[model.angle_names[k]] for k in build))

    def cost_of(trying: Floats, moved: Floats) -> float:
        values = nominal + trying @ basis
        shape = values[:size].reshape(-1, 3)
        solver.springs.table[rows, LOW] = solver.springs.table[rows, HIGH] = values[size:]
        solver.chain.offsets[:], solver.points.table[: len(model.markers), :3] = shape[:count], shape[count:]
        return float(weight * solver.refine(moved, markers).sum() + trying @ trying)

    amounts = np.zeros(len(basis))
    cost = cost_of(amounts, poses)
    for _ in range(8):
        matrix, descent = _reduced_equations(solver, poses, markers, robust, rows)
        step = np.linalg.solve(
            weight * basis @ matrix @ basis.T + np.eye(len(basis)), weight * basis @ descent - amounts
        )
        for share in (1.0, 0.4, 0.1):
            moved = poses.copy()
            if (lower := cost_of(amounts + share * step, moved)) < cost:
                break
        else:
            break
        amounts, poses, gain, cost = amounts + share * step, moved, cost - lower, lower
        if gain < 0.002 * cost:
            break
    values = nominal + amounts @ basis
    # They are rounded as a model file rounds them, so that a saved model comes back exactly.
    degrees = (round(math.degrees(rest), 9) for rest in values[size:])
    rests = {model.angle_names[k]: math.radians(rest) for k, rest in zip(build, degrees)}
    segments = tuple(
        replace(each, angles=tuple(replace(a, rest=rests.get(a.name, a.rest)) for a in each.angles))
        for each in given.segments
    )
    return with_shape(replace(given, segments=segments), values[:size].reshape(-1, 3))


def shape_jacobian(model: Model, frames: Floats) -> Floats:
    """Return the derivative (K, 3, S + K, 3) of the markers by `shape_of(model)` at `frames` (S, 7)."""
    count, rows = len(model.segments), np.arange(len(model.markers))
    turns = quat.to_matrix(frames[:, 3:])
    jacobian = np.zeros((len(rows), 3, count + len(rows), 3))
    carried = model.carries[1:, model.marker_segments]
    jacobian[:, :, 1:count] = np.einsum("sk,sij->kisj", carried, turns[model.parents[1:]])
    jacobian[rows, :, count + rows] = turns[model.marker_segments]
    return jacobian


def _reduced_equations(
    solver: Solver, poses: Floats, markers: Floats, robust: float, rows: Ints
) -> tuple[Floats, Floats]:
    """Return Gauss-Newton's equations for the flattened shape and the rest angles of the springs `rows`.

    The poses are taken to follow them.
    """
    model, motion = solver.model, solver.motion(poses)
    count, size = len(model.markers), 3 * (len(model.segments) + len(model.markers))
    errors = markers - motion.points[:, :count]
    weights = np.nan_to_num(solver.weights[:count] / (1 + (errors**2).sum(axis=2) / robust**2))
    angles, parameters = solver.springs.terms[rows, 0, :2].T
    stiffness, rests = solver.springs.table[rows, STIFFNESS], solver.springs.table[rows, LOW]
    matrix, descent = np.zeros((size + len(rows),) * 2), np.zeros(size + len(rows))
    matrix[size:, size:] = len(poses) * np.diag(stiffness)
    descent[size:] = stiffness * (motion.angles[:, angles] - rests).sum(axis=0)
    by_rest = -stiffness[:, None] * np.eye(poses.shape[1])[parameters]
    for t, pose in enumerate(poses):
        by_shape = shape_jacobian(model, motion.frames[t]).reshape(-1, size)
        weighted = by_shape.T * np.repeat(weights[t], 3)
        mixed = np.vstack([weighted @ solver.jacobian(pose).reshape(-1, len(pose)), by_rest])
        _, gradient, of_pose = solver.linearize(pose, markers[t])
        follows = np.linalg.solve(of_pose + 1e-6 * np.eye(len(pose)), mixed.T).T
        matrix[:size, :size] += weighted @ by_shape
        descent[:size] += weighted @ np.nan_to_num(errors[t]).ravel()
        matrix -= follows @ mixed.T
        descent += follows @ gradient
    return matrix, descent


def _recentred(solver: Solver, poses: Floats, markers: Floats) -> Model:
    """The prior has placed the joints. Now move each marker all the way to where it was seen."""
    model = solver.model
    local = local_positions(solver.motion(poses).frames[:, model.marker_segments], markers)
    shape = shape_of(model)
    for offset, path in zip(shape[len(model.segments) :], local.transpose(1, 0, 2)):
        seen = path[np.isfinite(path[:, 0])]
        if len(seen):
            strayed = ((seen - np.median(seen, axis=0)) ** 2).sum(axis=1)
            offset[:] = np.average(seen, axis=0, weights=1 / (1 + strayed / ROBUST_METRES**2) ** 2)
    return with_shape(model, shape)
