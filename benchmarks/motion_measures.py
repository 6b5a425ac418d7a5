"""Measures of how well a body moves, on joint positions (T, 22, 3) in metres at `rate` frames a second."""

from typing import NamedTuple

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.humanoid import TOES
from xrapp.spatial.types import Bools, Floats

DOWN = 0.025
"""A toe is down while it is within this many metres of its floor level."""


class Footwork(NamedTuple):
    skate: float
    """The mean speed across the floor of a toe that is down, in m/s."""
    down: tuple[float, float]
    """The share of the time that each toe is down. Skate counts only beside it: a floating foot has none."""


def footwork(positions: Floats, rate: float, counted: Bools | None = None) -> Footwork:
    """Measure the frames `counted` (T,), or all. A toe's floor level is the 2nd percentile of its height."""
    toes = positions[:, TOES].astype(float)
    down = toes[..., 1] < np.percentile(toes[..., 1], 2, axis=0) + DOWN
    speeds = np.linalg.norm(np.gradient(toes[..., ::2], axis=0), axis=-1) * rate
    if counted is not None:
        down, speeds = down[counted], speeds[counted]
    left, right = down.mean(axis=0).tolist()
    return Footwork(float(speeds[down].mean()), (left, right))


def pops(positions: Floats, rate: float) -> Floats:
    """Return each joint's second difference (T - 2, 22) in metres, as it would be at 90 Hz."""
    return np.linalg.norm(np.diff(positions.astype(float), 2, axis=0), axis=-1) * (rate / 90) ** 2


def pop(positions: Floats, rate: float) -> float:
    """Return the largest of `pops`."""
    return float(pops(positions, rate).max())


def toe_depth(positions: Floats, offsets: Floats) -> float:
    """Return how far in metres a toe joint ever sinks below where it is in a foot flat on the floor."""
    return max(0.0, float((humanoid.rest_positions(offsets)[TOES, 1] - positions[:, TOES, 1]).max()))


def stretch(positions: Floats, offsets: Floats) -> float:
    """Return the largest error of any bone's length in metres. `offsets` is (22, 3) or (T, 22, 3)."""
    lengths = np.linalg.norm(positions - positions[:, humanoid.PARENTS], axis=-1)
    return float(np.abs(lengths - np.linalg.norm(offsets, axis=-1))[:, 1:].max())
