"""Judging limits on stretches of a capture that they were not learned from."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from xrapp.fit.limits.angles import learn_box, learn_cone
from xrapp.fit.limits.surface import learn_surface
from xrapp.rig.limits.kinds import ORDERS
from xrapp.rig.limits.limit import Limit
from xrapp.spatial.types import Floats, Ints, Vec3

COVERAGE = 0.95
FOLDS = 5
_TRIMS = (0.0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.08)

Learner = Callable[[Floats], Limit]


class HeldOut(NamedTuple):
    """One limit for each fold, each learned without that fold."""

    limits: list[Limit]
    distances: Floats
    """(N,) radians: how far each sample lies outside the limit that did not see it."""

    @property
    def margin(self) -> float:
        """The radians by which the limits must grow to hold `COVERAGE` of what they did not see."""
        return float(np.quantile(self.distances, COVERAGE))

    def volume(self, count: int = 100_000) -> float:
        """Return the mean share of all rotations that the limits allow with that margin."""
        return float(np.mean([limit.grown(self.margin).volume(count) for limit in self.limits]))


def folds_of(times: Floats, seconds: float = 2.0) -> Ints:
    """Deal out whole stretches, since neighbouring frames are nearly the same sample."""
    return np.unique(times // seconds, return_inverse=True)[1] % FOLDS


def hold_out(learn: Learner, rotations: Floats, folds: Ints) -> HeldOut:
    """Learn without each fold in turn. There must be two folds or more."""
    limits, distances = [], np.empty(len(rotations))
    for fold in np.unique(folds):
        limits.append(learn(rotations[folds != fold]))
        distances[folds == fold] = limits[-1].distance(rotations[folds == fold])
    return HeldOut(limits, distances)


def compare_kinds(rotations: Floats, folds: Ints, bone: Vec3) -> dict[str, HeldOut]:
    """Return each kind at its best.

    The box gets whichever Euler order and trimming of its ranges allow least, with hindsight, and the cone
    its best trimming. The surface has no such choice.
    """

    def best(learners: Iterable[Learner]) -> HeldOut:
        return min((hold_out(each, rotations, folds) for each in learners), key=lambda h: h.volume(20_000))

    return {
        "box": best(partial(learn_box, order=order, trim=trim) for order in ORDERS for trim in _TRIMS),
        "cone": best(partial(learn_cone, bone=bone, trim=trim) for trim in _TRIMS[::2]),
        "surface": hold_out(learn_surface, rotations, folds),
    }
