"""A glTF's animations of nodes and morph weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xrapp.formats.gltf.accessors import read_finite
from xrapp.formats.gltf.document import Document, Json
from xrapp.formats.gltf.nodes import Nodes
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

TARGETS = ("translation", "rotation", "scale")
WEIGHTS = "weights"


@dataclass(frozen=True, slots=True, eq=False)
class Channel:
    """The keys of one property of one node."""

    node: int
    target: str
    """One of `TARGETS`, or `WEIGHTS`."""
    interpolation: str
    """STEP, LINEAR or CUBICSPLINE."""
    times: Floats
    """(K,) seconds, never falling."""
    values: Floats
    """(K, 1, ..., width), or (K, 3, ..., width) for a spline: tangent in, value and tangent out."""

    def sample(self, times: Floats) -> Floats:
        """Return the values (T, ..., width). The first and last key hold before and after."""
        keys = self.values[:, self.values.shape[1] // 2]
        last = len(self.times) - 1
        before = np.clip(np.searchsorted(self.times, times, side="right") - 1, 0, last)
        after = np.minimum(before + 1, last)
        span = self.times[after] - self.times[before]
        t = np.clip((times - self.times[before]) / np.where(span > 0, span, np.inf), 0, 1)
        span, t = (each.reshape(-1, *[1] * (keys.ndim - 1)) for each in (span, t))
        a, b = keys[before], keys[after]
        if self.interpolation == "STEP":
            values = a
        elif self.interpolation == "CUBICSPLINE":
            leaving, arriving = span * self.values[before, 2], span * self.values[after, 0]
            values = a + t * t * (3 - 2 * t) * (b - a) + t * (1 - t) * ((1 - t) * leaving - t * arriving)
        elif self.target == "rotation":
            values = quat.slerp(quat.normalize(a), quat.normalize(b), t[..., 0])
        else:
            values = a + t * (b - a)
        return quat.normalize(values) if self.target == "rotation" else values


@dataclass(frozen=True, eq=False)
class Animation:
    name: str
    channels: tuple[Channel, ...]
    """At least one."""

    @cached_property
    def length(self) -> float:
        """Seconds from 0, where glTF's animations begin, to the last key."""
        return max(self.end, 0.0)

    def at(self, seconds: float) -> Iterator[tuple[str, Ints, Floats]]:
        """Yield a target, nodes (N,) and their values (N, width), until all channels are told."""
        for nodes, channel in self._stacked:
            yield channel.target, nodes, channel.sample(np.array([seconds]))[0]

    @cached_property
    def _stacked(self) -> list[tuple[Ints, Channel]]:
        """Channels that share their times are sampled as one."""
        groups: dict[object, list[Channel]] = {}
        for each in self.channels:
            key = (each.target, each.interpolation, each.times.tobytes(), each.values.shape)
            groups.setdefault(key, []).append(each)
        return [
            (
                np.array([c.node for c in group]),
                replace(group[0], values=np.stack([c.values for c in group], 2)),
            )
            for group in groups.values()
        ]

    @property
    def start(self) -> float:
        return min(float(channel.times[0]) for channel in self.channels)

    @property
    def end(self) -> float:
        return max(float(channel.times[-1]) for channel in self.channels)

    def sample(self, nodes: Nodes, times: Floats) -> tuple[Floats, Floats, Floats]:
        """Return every node's translation (T, N, 3), rotation (T, N, 4) and scale (T, N, 3) in its parent."""
        rest = (nodes.translations, nodes.rotations, nodes.scales)
        posed = [np.tile(values, (len(times), 1, 1)) for values in rest]
        for channel in self.channels:
            posed[TARGETS.index(channel.target)][:, channel.node] = channel.sample(times)
        return posed[0], posed[1], posed[2]


def read_animations(document: Document, morphs: bool = False) -> list[Animation]:
    """Return the animations that move nodes, or with `morphs` also weights, which only `at` takes."""
    targets = (*TARGETS, WEIGHTS) if morphs else TARGETS
    animations = []
    with document.checking():
        for number, entry in enumerate(document.items("animations")):
            channels = tuple(
                _read_channel(document, channel["target"], entry["samplers"][channel["sampler"]])
                for channel in entry["channels"]
                if channel["target"]["path"] in targets and "node" in channel["target"]
            )
            if channels:
                animations.append(Animation(str(entry.get("name") or f"animation{number}"), channels))
    return animations


def _read_channel(document: Document, target: Json, sampler: Json) -> Channel:
    interpolation = sampler.get("interpolation", "LINEAR")
    if interpolation not in ("STEP", "LINEAR", "CUBICSPLINE"):
        raise ValueError(f"the interpolation {interpolation!r} is unknown")
    times = read_finite(document, sampler["input"], 1)[:, 0]
    values = read_finite(document, sampler["output"], {"rotation": 4, WEIGHTS: 1}.get(target["path"], 3))
    per_key = 3 if interpolation == "CUBICSPLINE" else 1
    if target["path"] == WEIGHTS and len(times):
        values = values.reshape(len(times) * per_key, -1)
    if len(times) == 0 or len(values) != len(times) * per_key or (np.diff(times) < 0).any():
        raise ValueError("an animation's times are out of order or do not match its values")
    node = document.index("nodes", target["node"])
    return Channel(node, target["path"], interpolation, times, values.reshape(len(times), per_key, -1))
