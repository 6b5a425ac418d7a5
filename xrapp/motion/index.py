"""The frames of a database under one set of features, ready to be searched."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from xrapp.cache import cached_file, module_folder
from xrapp.formats.npz import Arrays, read_npz, write_npz
from xrapp.kernels import kernel
from xrapp.motion.database import Database
from xrapp.motion.features import Feature
from xrapp.motion.search import Layout, Tree, lay_out
from xrapp.spatial.types import Floats

_WORTH_CACHING = 5000
"""Frames. Fewer are indexed about as fast as they are read."""
_MOST_CACHED = 8


class Index:
    def __init__(self, database: Database, features: Sequence[Feature], module: str = "") -> None:
        """`module` names one of ours that imports all the features' code, which lets the result be cached."""
        self.features = tuple(features)
        is_cached = module and len(database) >= _WORTH_CACHING
        made = _cached(database, self.features, module) if is_cached else _make(database, self.features)
        self.columns = {
            feature.name: slice(*span) for feature, span in zip(features, pairwise(made["starts"].tolist()))
        }
        self._means, self._scales, self.points = made["means"], made["scales"], made["points"]
        """(N, D) float32: centred, and scaled by the declared weights."""
        self.tree = Tree(self.points, database.tags, Layout(*(made[name] for name in Layout._fields)))
        widths = np.diff(made["starts"])
        self._blanks = [(each.name, np.full(width, np.nan)) for each, width in zip(features, widths)]
        self._units = [(each.name, each.weight, _unit(each)) for each in features]
        self._feature_of = np.repeat(np.arange(len(widths)), widths)

    def query(self, frame: int, values: Mapping[str, Floats]) -> Floats:
        """Return the point (D,) that has `values`, and is like `frame` in all other features."""
        parts = [values.get(name, blank) for name, blank in self._blanks]
        point = np.concatenate(parts, axis=None, dtype=np.float32).reshape(self._means.shape)
        _scale(point, self._means, self._scales, self.points, frame)
        return point

    def values(self, frame: int) -> Floats:
        """Return a frame's features (D,) in their own units."""
        return self.points[frame] / self._scales + self._means

    def weights(self, changed: Mapping[str, float]) -> Floats:
        """Return the tree's weights (D,) where the features in `changed` depart from their declared ones."""
        squares = [(changed.get(name, weight) / unit) ** 2 for name, weight, unit in self._units]
        return np.array(squares, np.float32)[self._feature_of]

    def cost(self, frame: int, query: Floats, weights: Floats) -> float:
        return _cost(self.points, frame, query, weights)

    def costs(self, frame: int, query: Floats, weights: Floats) -> dict[str, float]:
        """Return what each feature adds to the cost of `frame`."""
        terms = weights * (self.points[frame] - query) ** 2
        return {name: float(terms[columns].sum()) for name, columns in self.columns.items()}


@kernel
def _scale(point: Floats, means: Floats, scales: Floats, points: Floats, frame: int) -> None:
    """What `point` leaves open, as NaN, is taken from `frame`."""
    for d in range(len(point)):
        point[d] = points[frame, d] if math.isnan(point[d]) else (point[d] - means[d]) * scales[d]


@kernel
def _cost(points: Floats, frame: int, query: Floats, weights: Floats) -> float:
    cost = 0.0
    for d in range(len(query)):
        cost += weights[d] * (points[frame, d] - query[d]) ** 2
    return cost


def _make(database: Database, features: Sequence[Feature]) -> Arrays:
    blocks, centres, units = [], [], []
    for feature in features:
        values = _extracted(database, feature.extract).copy()
        known = np.isfinite(values).all(axis=1)
        sample = values[known][:: 1 + known.sum() // 5000] if known.any() else np.zeros_like(values[:1])
        mean = values[~known] = sample.mean(axis=0)
        spread = feature.spread or max(float(sample.std(axis=0).mean()), 0.01)
        blocks.append(values)
        centres.append(mean)
        units.append(np.full(len(mean), _unit(feature) / spread, np.float32))
    means, scales = np.concatenate(centres), np.concatenate(units)
    points, starts = (np.hstack(blocks) - means) * scales, np.cumsum([0, *map(len, centres)])
    layout = lay_out(points, database.searchable)
    return {"starts": starts, "means": means, "scales": scales, "points": points, **layout._asdict()}


def _cached(database: Database, features: Sequence[Feature], module: str) -> Arrays:
    def write(path: Path) -> None:
        with suppress(OSError):  # Each library that was ever tried would otherwise keep tens of megabytes.
            kept = sorted(module_folder(module).glob("index-*.npz"), key=lambda each: each.stat().st_mtime)
            for old in kept[: 1 - _MOST_CACHED]:
                old.unlink()
        write_npz(path, _make(database, features), "index")

    names = zlib.crc32(" ".join(feature.name for feature in features).encode())
    name = f"index-{database.digest[:16]}-{names:08x}.npz"
    return cached_file(module, name, "Indexing the motion library", write, read_npz)


@lru_cache(maxsize=24)
def _extracted(database: Database, extract: Callable[[Database], Floats]) -> Floats:
    """Several sets share most of their features, so each is worked out once."""
    return np.array(extract(database), np.float32).reshape(len(database), -1)


def _unit(feature: Feature) -> float:
    return feature.weight or 1.0
