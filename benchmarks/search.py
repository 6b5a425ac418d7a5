"""The matcher's exact search beside SciPy's cKDTree and a numpy scan, on one thread.

Usage: python benchmarks/search.py. A query is one frame's pose with another frame's path. The large set
adds slower and faster copies of the clips. Without ../shared/data it uses the generated library.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from locomotion import LOCOMOTION, baked
from scipy.spatial import cKDTree

from xrapp.motion.bake.build import build_library
from xrapp.motion.database import Database
from xrapp.motion.features import STICK_FEATURES
from xrapp.motion.generated.library import default_library
from xrapp.motion.index import Index
from xrapp.motion.library import Library
from xrapp.motion.search import Tree
from xrapp.spatial.types import Floats

QUERIES = 300
BASELINE = {
    "foot_positions": 0.75,
    "foot_velocities": 1.0,
    "hip_velocity": 1.0,
    "path_positions": 1.0,
    "path_directions": 1.5,
}
"""The 27 features and weights that motion matchers commonly use."""


def features_of(library: Library) -> Floats:
    """Return the rows (N, 27) that a search may land on."""
    database = Database(library)
    features = [replace(f, weight=BASELINE[f.name]) for f in STICK_FEATURES if f.name in BASELINE]
    return Index(database, features).points[database.searchable]


def enlarged(library: Library) -> Library:
    paces = np.linspace(0.8, 1.2, 8)
    return build_library([replace(clip, rate=clip.rate * pace) for pace in paces for clip in library.clips])


def queries_of(points: Floats) -> Floats:
    poses, paths = points[np.random.default_rng(1).integers(len(points), size=(2, QUERIES))]
    return np.hstack([poses[:, :15], paths[:, 15:]])


def timed(search: Callable[[Floats], int], queries: Floats) -> tuple[float, list[int]]:
    """Return the mean seconds a query in the best of three passes, and the answers."""
    best, found = np.inf, []
    for _ in range(3):
        start = time.thread_time()
        found = [search(query) for query in queries]
        best = min(best, (time.thread_time() - start) / len(queries))
    return best, found


def ask(peer: cKDTree, query: Floats) -> int:
    return peer.query(query)[1]


def report(points: Floats) -> None:
    queries, ones, squares = queries_of(points), np.ones(27, np.float32), (points**2).sum(axis=1)
    start = time.thread_time()
    tree = Tree(points)
    building = time.thread_time() - start
    ours, found = timed(lambda query: tree.nearest(query, ones).frame, queries)
    peers = [cKDTree(points, leafsize=32, balanced_tree=balanced) for balanced in (False, True)]
    theirs, expected = min(timed(partial(ask, peer), queries) for peer in peers)
    scan, _ = timed(lambda query: int(np.argmin(squares - 2 * (points @ query))), queries[:30])
    ours_away, theirs_away = (np.linalg.norm(points[rows] - queries, axis=1) for rows in (found, expected))
    print(
        f"| {len(points):,} | {1e6 * ours:.1f} | {1e6 * theirs:.0f} | {theirs / ours:.0f} | {1e6 * scan:.0f} "
        f"| {np.isclose(ours_away, theirs_away, rtol=1e-5).sum()} of {QUERIES} | {building:.2f} |"
    )


def main() -> None:
    library = baked(LOCOMOTION) if LOCOMOTION.is_dir() else default_library()
    print(
        "| Frames | xrapp (us) | cKDTree (us) | Ratio | numpy scan (us) | Same answer | Tree built in (s) |"
    )
    print("|---" * 7 + "|")
    report(features_of(library))
    report(features_of(enlarged(library)))


if __name__ == "__main__":
    main()
