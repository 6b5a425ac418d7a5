"""Levenberg-Marquardt on a mechanism's free coordinates, within bounds, over a run of frames."""

import math
from typing import NamedTuple

import numpy as np

from xrapp.fit.chain import ABOVE, DEPTH, NEXT, Chain, Posture
from xrapp.fit.equations import Equations, Points, pull_points, solve_damped
from xrapp.fit.opensim.linkage import DRIVER, Linkage, drive
from xrapp.kernels import fast_kernel, kernel
from xrapp.spatial.types import Floats, Ints

LOW, HIGH, REST, STIFFNESS, BARRIER = range(5)
DAMPING = 2e-5
"""Each frame's first damping, in m²/rad²."""
MAX_STEP = 0.6
"""Radians or metres."""
_HELD = 1e12
"""The stiffness that keeps a coordinate on its bound for one step."""
_FAINT = 1e-9
"""m²/rad²: makes the equations solvable where markers leave a coordinate free."""


class Traces(NamedTuple):
    """What each frame's solution looks like. With no rows, nothing is kept."""

    frames: Floats
    """(T, B, 7): each body's position and rotation."""
    values: Floats
    """(T, C): all coordinates."""
    levers: Floats
    """(T, P): the least that a unit change of a free coordinate moves the markers, if the others make up."""


@fast_kernel
def _reduce(chain: Chain, linkage: Linkage, equations: Equations, matrix: Floats, descent: Floats) -> None:
    """Turn the equations of the moves into those of the free coordinates, by the chain rule."""
    order, moves, rates, depths = chain.order, linkage.moves, linkage.rates, linkage.order
    of_moves, pulls, _ = equations
    matrix.fill(0.0)
    descent.fill(0.0)
    for i in range(len(moves)):
        a = moves[i, DRIVER]
        if a < 0:
            continue
        descent[a] += rates[i] * pulls[i]
        j = i
        while j >= 0:
            b = moves[j, DRIVER]
            if b >= 0:
                entry = rates[i] * rates[j] * of_moves[i, order[j, DEPTH]]
                matrix[max(a, b), depths[min(a, b), DEPTH]] += 2 * entry if a == b and i != j else entry
            j = order[j, ABOVE]


@fast_kernel
def _find_levers(order: Ints, matrix: Floats, scratch: Floats, levers: Floats) -> None:
    """Write one over the root of each diagonal entry of the inverse of `matrix`, which is used up."""
    solve_damped(order, matrix, scratch, _FAINT)
    for p in range(len(order)):
        scratch.fill(0.0)
        scratch[order[p, DEPTH]] = 1.0
        variance, k = 0.0, p
        while k >= 0:
            depth = order[k, DEPTH]
            share = scratch[depth]
            variance += share * share / max(matrix[k, depth] + _FAINT, _FAINT)
            for d in range(depth):
                scratch[d] -= share * matrix[k, d]
            k = order[k, NEXT]
        levers[p] = 1 / math.sqrt(variance)


@kernel
def descend(
    chain: Chain,
    linkage: Linkage,
    posture: Posture,
    points: Points,
    equations: Equations,
    terms: Floats,
    targets: Floats,
    poses: Floats,
    costs: Floats,
    traces: Traces,
    follow: bool,
    iterations: int,
    tolerance: float,
) -> None:
    """Solve `poses` (T, P) for `targets` (T, K, 3) in place, and write their `costs` in m².

    With `follow`, each frame but the first starts from the one before. `terms` (P, 5) are each coordinate's
    LOW and HIGH bound, the REST and STIFFNESS of a spring, and the weight for each seen marker of a
    logarithmic BARRIER at the bounds. A frame ends when a step promises less than the share `tolerance`
    of its cost.
    """
    order, count, values, frames = linkage.order, poses.shape[1], linkage.values, posture.frames
    matrix, step, trial = np.empty((count, equations.matrix.shape[1])), np.empty(count), np.empty(count)
    weights = np.empty(targets.shape[1])
    weights.fill(1.0)
    for t in range(len(poses)):
        best = poses[t]
        for p in range(count):
            margin = 1e-4 * (terms[p, HIGH] - terms[p, LOW]) if terms[p, BARRIER] else 0.0
            start = poses[t - 1 if follow and t else t, p]
            trial[p] = min(max(start, terms[p, LOW] + margin), terms[p, HIGH] - margin)
        lowest, damping = math.inf, DAMPING
        for iteration in range(iterations + 1):
            drive(chain, linkage, trial, posture)
            cost = pull_points(chain, posture, points, targets[t], weights, equations)
            seen = equations.sums[0, 0]
            for p in range(count):
                cost += terms[p, STIFFNESS] * (trial[p] - terms[p, REST]) ** 2
                if terms[p, BARRIER]:
                    below, above = trial[p] - terms[p, LOW], terms[p, HIGH] - trial[p]
                    cost -= 2 * seen * terms[p, BARRIER] * math.log(4 * below * above / (below + above) ** 2)
            if iteration and not cost <= lowest:
                damping = max(damping, DAMPING) * 8
                for p in range(count):
                    trial[p] = best[p]
                continue
            if cost < lowest < math.inf:
                damping = max(damping / 3, DAMPING / 1000)
            lowest = cost
            for p in range(count):
                best[p] = trial[p]
            if iteration == iterations:
                break
            _reduce(chain, linkage, equations, matrix, step)
            for p in range(count):
                step[p] += terms[p, STIFFNESS] * (terms[p, REST] - best[p])
                if terms[p, BARRIER]:
                    below, above = 1 / (best[p] - terms[p, LOW]), 1 / (terms[p, HIGH] - best[p])
                    step[p] += seen * terms[p, BARRIER] * (below - above)
                    matrix[p, order[p, DEPTH]] += seen * terms[p, BARRIER] * (below * below + above * above)
                is_held = best[p] <= terms[p, LOW] if step[p] < 0 else best[p] >= terms[p, HIGH]
                matrix[p, order[p, DEPTH]] += _HELD if is_held else terms[p, STIFFNESS]
            if solve_damped(order, matrix, step, damping) <= tolerance * cost + 1e-13:
                break
            longest = MAX_STEP
            for p in range(count):
                longest = max(longest, abs(step[p]))
            for p in range(count):
                low, high = terms[p, LOW], terms[p, HIGH]
                if terms[p, BARRIER]:
                    low, high = low + 0.1 * (best[p] - low), high - 0.1 * (high - best[p])
                trial[p] = min(max(best[p] + step[p] * MAX_STEP / longest, low), high)
        costs[t] = lowest
        if len(traces.frames):
            if iterations:
                drive(chain, linkage, best, posture)
                pull_points(chain, posture, points, targets[t], weights, equations)
            _reduce(chain, linkage, equations, matrix, step)
            _find_levers(order, matrix, step, traces.levers[t])
            for c in range(len(values)):
                traces.values[t, c] = values[c, 0]
            for body in range(len(frames)):
                for k in range(7):
                    traces.frames[t, body, k] = frames[body, k]
