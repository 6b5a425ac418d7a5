import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrapp.motion.search import Tree, lay_out


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([1, 2, 31, 32, 33, 700, 1024, 1025, 5000, 33_000]),
    st.integers(1, 40),
)
def test_search_equals_brute_force_under_any_weights_and_masks(seed, count, dimensions):
    random = np.random.default_rng(seed)
    points = np.cumsum(random.normal(size=(count, dimensions)), axis=0).round(seed % 3).astype(np.float32)
    tags = np.repeat(random.integers(0, 16, count), random.integers(1, 200))[:count] << (seed % 59)
    kept = random.random(count) < (0.7 if seed % 2 else 1)
    tree = Tree(points, tags, lay_out(points, np.flatnonzero(kept)))
    for _ in range(10):
        query = (points[random.integers(count)] + random.normal(0, 5, dimensions)).astype(np.float32)
        weights = random.exponential(size=dimensions) ** 3 * (random.random(dimensions) < 0.8)
        required, excluded = ((random.integers(0, 16, 2) & random.integers(0, 16, 2)) << (seed % 59)).tolist()
        skip = tuple(sorted(random.integers(0, count, 2).tolist()))
        allowed = kept & (tags & required == required) & (tags & excluded == 0)
        allowed[slice(*skip)] = False
        costs = np.where(allowed, (points.astype(float) - query) ** 2 @ weights, np.inf)
        match = tree.nearest(query, weights, required, excluded, skip=skip)
        if allowed.any():
            assert (costs[match.frame], match.cost) == pytest.approx((costs.min(),) * 2, rel=1e-5)
        else:
            assert match.frame == -1


def test_only_frames_below_the_limit_are_found():
    tree, query, weights = Tree(np.arange(100.0)[:, None]), np.array([40.4]), np.ones(1)
    assert tree.nearest(query, weights, limit=0.17).frame == 40
    assert tree.nearest(query, weights, limit=0.15).frame == -1


def test_query_with_nan_finds_nothing():
    assert Tree(np.arange(100.0)[:, None]).nearest(np.array([np.nan]), np.ones(1)).frame == -1
