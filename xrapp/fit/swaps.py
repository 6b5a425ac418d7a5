"""Finds the stretches in which two labels have traded places.

The robust loss ignores markers that swap across the body. It cannot tell that the two on a wrist have,
since a forearm turned half round explains them as well. Their paths show it: each jumps to where the other
was going.
"""

from collections import defaultdict
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from xrapp.fit.smoothing import runs
from xrapp.spatial.types import Floats

JUMP_METRES = 0.02
MATCH = 0.35
"""After the trade, each must be within this share of its jump from the other's predicted place."""
_CHUNK_FRAMES = 8192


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


def exchange(markers: Floats, swaps: list[Swap]) -> None:
    """Trade the labels of `markers` (T, K, 3) in place. The same swaps in reverse order undo it."""
    for frames, first, second in swaps:
        markers[frames, [first, second]] = markers[frames, [second, first]]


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
