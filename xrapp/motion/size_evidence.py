"""What arms, hands and gait say of how tall a person is. A low head alone may be a sitter's.

Heights are the head joint's while standing, in metres. The ratios are the usual ones of anthropometry.
"""

import math
from collections.abc import Sequence

import numpy as np

from xrapp.kernels import kernel
from xrapp.snapshot import Stored, keys
from xrapp.spatial.types import Vec3

_HEIGHTS = np.arange(0.9, 2.0, 0.01)
_REACH, _HANGING, _SPAN, _HAND = 0.5, 0.44, 0.92, 0.123
"""As shares of the height: the most from the head to a wrist, the usual where it hangs, from wrist to wrist
in a T-pose, and from a wrist to its middle fingertip."""
_FURTHEST = 0.95
"""Metres. A wrist that is further from the head is a controller that someone else holds."""
_OUTLIER = 0.005
"""The least likelihood of any one measure, since some runtimes give everyone the same hands."""
_STANDS_FIRST = 0.72
"""The share of people who are first seen standing."""


class SizeEvidence(Stored):
    stored = keys("least arms hand walked wrists")

    def __init__(self) -> None:
        self.least = 0.0
        """The least height that explains how far the wrists have reached."""
        self.arms = 0.0
        """The height for which the arms were straight when they hung or were spread, or 0."""
        self.hand = 0.0
        """The height that suits the length of the tracked hands, or 0."""
        self.walked = 0.0
        """Metres that the head has travelled with the bob of a gait."""
        self.wrists = np.zeros((2, 3))
        """Where each wrist was when it last counted."""

    def watch(self, head: Vec3, wrists: Sequence[Vec3 | None], hand: float) -> None:
        """Take the head joint, the tracked wrists, and a tracked hand's length in metres or 0."""
        if 0.1 < hand < 0.26:
            self.hand += (hand / _HAND - self.hand) * (0.2 if self.hand else 1.0)
        hanging = []
        for side, wrist in enumerate(wrists):
            # A controller that has been put down stays just where it is.
            if wrist and math.dist(wrist, self.wrists[side]) > 0.003 and math.dist(wrist, head) < _FURTHEST:
                self.wrists[side], reach = wrist, math.dist(wrist, head)
                self.least = max(self.least, reach / _REACH)
                hangs = head[1] - wrist[1] > 0.89 * reach and wrist[1] > 0.4  # Not on the floor.
                hanging.append(reach * hangs)
        if len(hanging) == 2:
            span = math.dist(*self.wrists)
            self.least = max(self.least, span / (1.02 * _SPAN))
            is_spread = span > 0.75 and math.dist(self.wrists.mean(axis=0), head) < 0.22
            self.arms = max(self.arms, min(hanging) / _HANGING, is_spread * span / _SPAN)

    def weigh(self, top: float) -> tuple[float, float]:
        """Return the odds that a head at `top` at most has stood, and the likeliest height if not."""
        if top > _HEIGHTS[-1]:
            return math.inf, top
        arms = self.arms and max(self.arms, self.least)
        odds, otherwise = _weigh(float(top), float(self.least), float(arms), float(self.hand))
        return odds * 30 ** min(self.walked / 1.2, 1.0), otherwise


@kernel
def _weigh(top: float, least: float, arms: float, hand: float) -> tuple[float, float]:
    total, best, likeliest = 0.0, 0.0, 0.0
    for height in _HEIGHTS:
        share = top / height
        chair, stool, floor = _normal(share, 0.75, 0.045), _normal(share, 0.88, 0.04), (share < 0.7) / 0.7
        low = (
            _chance(height, least, arms, hand) * (0.65 * chair + 0.05 * stool + 0.3 * floor) / height + 1e-30
        )
        total += low
        if low > best:
            best, likeliest = low, height
    return _STANDS_FIRST / (1 - _STANDS_FIRST) * _chance(top, least, arms, hand) / (0.01 * total), likeliest


@kernel
def _chance(height: float, least: float, arms: float, hand: float) -> float:
    """Return how likely a person of this height is, among adults and children, and given the evidence."""
    children = 0.25 * max(min(height - 0.85, 1.5 - height, 0.1), 0.0) / 0.1
    chance = 0.87 * _normal(height, 1.51, 0.095) + children
    chance *= math.exp(-0.5 * (max(least / height - 1, 0.0) / 0.04) ** 2) + _OUTLIER
    for suited, spread in ((arms, 0.07), (hand, 0.06)):
        if suited:
            chance *= math.exp(-0.5 * ((suited / height - 1) / spread) ** 2) + _OUTLIER
    return chance


@kernel
def _normal(value: float, mean: float, spread: float) -> float:
    return math.exp(-0.5 * ((value - mean) / spread) ** 2) / (spread * math.sqrt(math.tau))
