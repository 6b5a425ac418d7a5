"""Levenberg-Marquardt over a run of frames, in one compiled call."""

import math

from xrapp.fit.chain import COUNT, FIRST, KIND, Chain, Posture, place
from xrapp.fit.equations import HIGH, LOW, Equations, Points, Springs, pull_angles, pull_points, solve_damped
from xrapp.fit.joints import advance
from xrapp.kernels import kernel
from xrapp.spatial.types import Floats

DAMPING = 2e-5
"""Each frame's first damping, in m²/rad² beside a marker of average weight: a lever of 4.5 mm."""
MAX_STEP = 0.6
"""Radians. Beyond this the linear model says little, and a joint could leap to another minimum."""
TRUSTED_STEP = 0.005
"""Radians."""
NEGLIGIBLE = 1e-13
"""A cost in m² that is not worth another step."""


@kernel
def descend(
    chain: Chain,
    posture: Posture,
    points: Points,
    springs: Springs,
    equations: Equations,
    targets: Floats,
    weights: Floats,
    held: Floats,
    poses: Floats,
    costs: Floats,
    start: Floats,
    follow: bool,
    iterations: int,
    tolerance: float,
) -> None:
    """Solve `poses` (T, P) for `targets` (T, K, 3) and `weights` (T or 1, K), and write their `costs`.

    With `follow`, each frame starts from the one before and the first from `start`; otherwise each starts
    from itself. The first springs pull to the angles `held` (T or 0, A), or to those of the start. A frame
    ends when a step promises less than the share `tolerance` of its cost. `start` is overwritten.
    """
    links, step, table, angles = chain.links, equations.descent, springs.table, posture.angles
    best = start
    for t in range(len(poses)):
        pose = poses[t]
        for p in range(len(pose)):
            if follow:
                pose[p] = best[p]
            best[p] = pose[p]
        lowest, walled, damping, reprieves = math.inf, 0.0, DAMPING, 0
        for iteration in range(iterations + 1):
            place(chain, pose, posture)
            if iteration == 0:
                for k in range(len(angles)):
                    table[k, LOW] = table[k, HIGH] = held[t, k] if len(held) else angles[k]
            cost = pull_points(chain, posture, points, targets[t], weights[t % len(weights)], equations)
            extra, breach = pull_angles(chain, posture, springs, equations)
            cost += extra
            if cost <= lowest:
                if cost < lowest < math.inf:
                    damping = max(damping / 3, DAMPING / 1000)
                lowest, walled, reprieves = cost, breach, 0
                for p in range(len(pose)):
                    best[p] = pose[p]
            elif breach - walled > 0.5 * (cost - lowest) and reprieves < 3:
                # The step ran into a limit that it could not see. The next one sees it.
                reprieves += 1
            else:
                damping = max(damping, DAMPING) * 8
                for p in range(len(pose)):
                    pose[p] = best[p]
                continue
            if iteration == iterations:
                break
            promise = solve_damped(chain.order, equations.matrix, step, damping)
            longest = 0.0
            for p in range(3, len(pose)):
                longest = max(longest, abs(step[p]))
            for p in range(len(pose)):
                step[p] *= MAX_STEP / max(longest, MAX_STEP)
            for p in range(3):
                pose[p] += step[p]
            for s in range(len(links)):
                advance(links[s, KIND], pose, links[s, FIRST], links[s, COUNT], step)
            if reprieves == 0 and promise <= tolerance * cost + NEGLIGIBLE:
                # A last step too small to matter to any limit is taken on trust.
                if longest < TRUSTED_STEP:
                    for p in range(len(pose)):
                        best[p] = pose[p]
                break
        for p in range(len(pose)):
            pose[p] = best[p]
        costs[t] = lowest
