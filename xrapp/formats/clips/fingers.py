"""Fingers that an animation file carries besides the humanoid's joints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.clip import Clip
from xrapp.spatial.types import Floats, Ints


class Fingers(NamedTuple):
    """The F bones of one hand. With all rotations the hand's own, they are the standard hand at rest."""

    side: humanoid.Side
    names: tuple[str, ...]
    parents: Ints
    """(F,): -1 for the hand."""
    offsets: Floats
    """(F, 3) metres, in the parent's space."""
    rotations: Floats
    """(T, F, 4) in the world."""


def with_fingers(clip: Clip, hands: Sequence[Fingers]) -> tuple[tuple[str, ...], Ints, Floats, Floats]:
    """Return the names, parents, offsets and world rotations of the humanoid, followed by the fingers'."""
    names, parents = tuple(humanoid.NAMES), humanoid.PARENTS
    for hand in hands:
        parents = np.append(
            parents, np.where(hand.parents < 0, humanoid.HAND[hand.side], len(names) + hand.parents)
        )
        names += hand.names
    offsets = np.vstack([clip.offsets, *(hand.offsets for hand in hands)])
    rotations = np.hstack([clip.rotations, *(hand.rotations for hand in hands)]) if hands else clip.rotations
    return names, parents, offsets, rotations
