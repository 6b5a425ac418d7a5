"""The recent samples of a headset and of what may move with it, and the alignment that they give."""

import math
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.fit.labels import match_labels
from xrapp.fit.model import Model
from xrapp.fit.stage.alignment import body_points, save_alignment
from xrapp.fit.stage.hand_eye import (
    Estimate,
    HeadPath,
    solve_alignment,
)
from xrapp.rig.humanoid import HEAD
from xrapp.spatial.types import Floats
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import label_of, subject_of

KEPT_SECONDS = 30.0
_HEAD_LABELS = ("LFHD", "RFHD", "LBHD", "RBHD")
_HEADSET_WORDS = ("head", "hmd", "quest", "vr")
_CLUSTER = range(3, 13)
"""How many markers a cluster on a headset may have."""


class Target(NamedTuple):
    """What may move with the headset: some markers, or a rigid body."""

    markers: tuple[str, ...] = ()
    body: str = ""

    def pick(self, frame: MarkerFrame) -> bytes:
        names, rows = (frame.body_names, frame.bodies) if self.body else (frame.names, frame.positions)
        hidden = np.full(rows.shape[1], np.nan, np.float32).tobytes()
        wanted = (self.body,) if self.body else self.markers
        return b"".join(rows[names.index(name)].tobytes() if name in names else hidden for name in wanted)

    def points(self, picked: bytes) -> Floats:
        values = np.frombuffer(picked, np.float32).astype(float)
        return body_points(values.reshape(-1, 7)) if self.body else values.reshape(-1, len(self.markers), 3)


def possible_targets(frame: MarkerFrame, models: Mapping[str, Model]) -> list[Target]:
    """Return what may move with the headset, likeliest first. `models` are those of the known subjects."""
    groups: dict[str, list[str]] = {}
    for name in frame.names:
        groups.setdefault(subject_of(name), []).append(name)
    heads, rest = [], [Target(body=name) for name in frame.body_names]
    for subject, names in groups.items():
        labels: tuple[str, ...] = _HEAD_LABELS
        worn = labels
        if model := models.get(subject):
            labels = tuple(each.name for each in model.markers if each.segment == model.segment_names[HEAD])
            worn = model.marker_names
        heads.append(Target(tuple(sorted(names[k] for k in match_labels(labels, names) if k >= 0))))
        # Markers that no body wears may be stuck on the headset, under any name.
        spare = sorted(set(names) - {names[k] for k in match_labels(worn, names) if k >= 0})
        named = [name for name in spare if _is_like_headset(label_of(name))]
        rest += [Target(tuple(each)) for each in (named, spare) if len(each) in _CLUSTER][:1]
    return heads + sorted(rest, key=lambda each: not _is_like_headset(each.body or each.markers[0]))


def _is_like_headset(name: str) -> bool:
    return any(word in name.casefold() for word in _HEADSET_WORDS)


class Track:
    """One stream's last samples, under its own clock."""

    def __init__(self) -> None:
        self.times, self.rows = deque[float](), deque[bytes]()
        self.shift = math.inf
        """The loop's time less the stream's, by the sample that arrived soonest."""

    def add(self, now: float, time: float, row: bytes) -> None:
        if self.times and (time < self.times[-1] or now - time > self.shift + 1):
            self.keep(-1.0)
            self.shift = math.inf
        if math.isfinite(time) and (not self.times or time > self.times[-1] + 0.003):
            self.shift = min(self.shift, now - time)
            self.times.append(time)
            self.rows.append(row)
            self.keep(KEPT_SECONDS)

    def keep(self, seconds: float) -> None:
        while self.times and self.times[-1] - self.times[0] > seconds:
            self.times.popleft()
            self.rows.popleft()

    def last(self, count: int | None = None) -> tuple[Floats, bytes]:
        if count is None:
            return np.array(self.times) + self.shift, b"".join(self.rows)
        indices = range(-min(count, len(self.times)), 0)
        return np.array([self.times[k] for k in indices]) + self.shift, b"".join(
            self.rows[k] for k in indices
        )


def best_estimate(
    head: tuple[Floats, bytes], tracks: dict[Target, tuple[Floats, bytes]], output: Path | None, doubt: float
) -> Estimate | None:
    """Return the estimate of the target that moves most like the head. Save it if it beats `doubt`. Slow."""
    path = head_path(head)
    found = [
        solve_alignment(path, times, target.points(rows), *target) for target, (times, rows) in tracks.items()
    ]
    estimates = [each for each in found if each is not None]
    least = min((each.alignment.residual for each in estimates), default=0.0)
    best = min(
        (each for each in estimates if each.alignment.residual <= 2 * least),
        key=lambda e: e.doubt,
        default=None,
    )
    if best is not None and output is not None and not best.advice and best.doubt < doubt:
        save_alignment(output, best.alignment)
    return best


def head_path(head: tuple[Floats, bytes]) -> HeadPath:
    return HeadPath(head[0], np.frombuffer(head[1]).reshape(-1, 7))
