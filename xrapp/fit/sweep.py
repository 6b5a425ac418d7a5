"""Follows a whole trial frame by frame, and searches afresh wherever the pose seems lost."""

from typing import Protocol

import numpy as np

from xrapp.spatial.types import Floats

MIN_SEEN = 3
"""Fewer markers than this do not place a body."""
BLOCK_SECONDS = 0.25
"""At most one search is made in this time."""
MEND_SECONDS = 3.0
"""How far back a better pose is carried."""
BETTER = 0.9
SWEEP_HOLD = 1e-4
"""m²/rad²: keeps a joint whose markers are hidden from falling to rest within a few frames."""


class Follower(Protocol):
    """A solver that keeps its present pose."""

    parameters: Floats

    def solve(self, markers: Floats) -> float: ...

    def find_pose(self, markers: Floats, rounds: int = ...) -> float: ...

    def follow(self, markers: Floats) -> tuple[Floats, Floats]: ...


def is_suspect(cost: float, settled: float) -> bool:
    """Whether a frame's cost in m² has risen enough over what was normal that a limb may be caught."""
    return cost > 1.5 * settled + 1.5e-3


def sweep(solver: Follower, markers: Floats, rate: float) -> Floats:
    """Return poses (T, P) for `markers` (T, K, 3), working both ways from the first well-seen frame."""
    counts = np.isfinite(markers[..., 0]).sum(axis=1)
    first = int(np.argmax(counts >= 0.9 * counts.max()))
    solver.find_pose(markers[first], rounds=16)
    # A weakly seen joint can rest in a shallow minimum that later frames leave. Go there and back first.
    lead = markers[first : first + max(2, round(BLOCK_SECONDS * rate))]
    start, cost = solver.parameters.copy(), solver.solve(markers[first])
    if counts[first : first + len(lead)].min() >= MIN_SEEN:
        solver.follow(lead)
        poses, costs = solver.follow(lead[::-1])
        start = poses[-1] if costs[-1] < cost and np.isfinite(costs).all() else start
    poses = np.empty((len(markers), len(start)))
    for way in (slice(first, None), slice(first, None, -1)):
        solver.parameters = start
        _follow(solver, markers[way], counts[way], poses[way], rate)
    return poses


def _follow(solver: Follower, markers: Floats, counts: Floats, poses: Floats, rate: float) -> None:
    size, reach = max(1, round(BLOCK_SECONDS * rate)), max(1, round(MEND_SECONDS * rate))
    costs, settled = np.empty(len(markers)), np.inf

    def run(frames: slice) -> tuple[Floats, Floats]:
        return solver.follow(np.where(counts[frames, None, None] >= MIN_SEEN, markers[frames], np.nan))

    for start in range(0, len(markers), size):
        block = slice(start, start + size)
        poses[block], costs[block] = run(block)
        worst = start + int(costs[block].argmax())
        if is_suspect(costs[worst], min(settled, costs[block].min())):
            last = solver.parameters
            if solver.find_pose(markers[worst]) < BETTER * costs[worst]:
                found = solver.parameters
                back = slice(worst, worst - reach if worst >= reach else None, -1)
                mended, lower = run(back)
                count = int(np.argmin(np.append(lower < costs[back], False)))
                poses[back][:count], costs[back][:count] = mended[:count], lower[:count]
                solver.parameters = found
                onward = slice(worst, block.stop)
                poses[onward], costs[onward] = run(onward)
            else:
                solver.parameters = last
            settled = float(np.median(costs[block]))
        else:
            settled = min(settled, float(costs[worst]))
