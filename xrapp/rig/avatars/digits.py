"""Fits a model's palms and fingers to tracked hands, so that its fingertips are the person's."""

import math
from typing import NamedTuple

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig.avatars.bones import FIRST_FINGER, SCALE, place_of, put_bone, turn_of
from xrapp.rig.humanoid import HAND, WRIST_FROM_HAND
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints, Vec3

_WRIST_TURNS = (WRIST_FROM_HAND[0].rotation, WRIST_FROM_HAND[1].rotation)
_WRIST, _THUMB_TIP, _INDEX_TIP = 1, 5, 10
_MOST_WIDENING = 1.25
"""How much more or less a palm may be scaled across than along."""


class Fingers(NamedTuple):
    """Finger bones, parents first, with OpenXR's axes: -Z to the tip, +Y out of the hand's back."""

    links: Ints = np.zeros((0, 4), np.int64)
    """(F, 4): the side, the parent bone, and the joints of a `Hand` at this bone's start and end."""
    offsets: Floats = np.zeros((0, 3))
    """(F, 3): from the parent bone, in its space."""
    lengths: Floats = np.zeros(0)
    """(F,): to the next bone, or to the fingertip."""
    relaxed: Floats = np.zeros((0, 4))
    """(F, 4): the rotation in the wrist's space while there is no `Hand`."""

    def scaled(self, size: float) -> "Fingers":
        return self._replace(offsets=self.offsets * size, lengths=self.lengths * size)

    def can_pinch(self, side: int) -> bool:
        """Whether that hand has a thumb and an index finger."""
        return {_THUMB_TIP, _INDEX_TIP} <= set(self.links[self.links[:, 0] == side, 3].tolist())


@kernel
def pose_fingers(
    side: int,
    links: Ints,
    offsets: Floats,
    lengths: Floats,
    relaxed: Floats,
    hand: Floats,
    weight: float,
    bones: Floats,
) -> None:
    """Write one side's fingers into `bones`: the share `weight` of the way from relaxed to `hand` (26, 7).

    The palm is scaled until its knuckles are near the hand's. What a finger's root still misses is taken
    up along the finger, whose bones stretch, so that the skin is not torn and the tip is exact.
    """
    palm = HAND[side]
    wrist = scalar.mul(turn_of(bones, palm), _WRIST_TURNS[side])
    for i in range(len(links)):
        if links[i, 0] == side:
            offset = scalar.rotate(turn_of(bones, links[i, 1]), scalar.vec_at(offsets, i))
            place = scalar.add(place_of(bones, links[i, 1]), offset)
            put_bone(bones, FIRST_FINGER + i, place, scalar.mul(wrist, scalar.quat_at(relaxed, i)))
    if weight <= 0:
        return
    along, across = _palm_scale(side, links, offsets, hand)
    thickness = math.sqrt(along * across)
    _mix_scale(bones, palm, (along, thickness, across), weight)
    origin, carry = place_of(bones, palm), scalar.mul(wrist, scalar.inverse(scalar.quat_at(hand, _WRIST, 3)))
    start = miss = scalar.ZERO
    for i in range(len(links)):
        if links[i, 0] != side:
            continue
        bone, first, last = FIRST_FINGER + i, links[i, 2], links[i, 3]
        theirs = scalar.add(origin, scalar.rotate(carry, _from_wrist(hand, first)))
        if links[i, 1] == palm:
            root = (offsets[i, 0] * along, offsets[i, 1] * thickness, offsets[i, 2] * across)
            start = scalar.add(origin, scalar.rotate(turn_of(bones, palm), root))
            miss = scalar.sub(start, theirs)
        their_end = scalar.add(origin, scalar.rotate(carry, _from_wrist(hand, last)))
        # Tips are joints 5, 10 and so on, and each lies three joints beyond its finger's root.
        end = scalar.add(their_end, scalar.scale(miss, (-last % 5 / 3) ** 1.5))
        span = scalar.sub(end, start)
        turn = scalar.mul(carry, scalar.quat_at(hand, first, 3))
        turn = scalar.mul(scalar.between(scalar.rotate(turn, scalar.FORWARD), span), turn)
        place = scalar.lerp(place_of(bones, bone), start, weight)
        put_bone(bones, bone, place, scalar.nlerp(turn_of(bones, bone), turn, weight))
        _mix_scale(bones, bone, (thickness, thickness, scalar.length(span) / lengths[i]), weight)
        start = end


@kernel
def shrink_hand(side: int, links: Ints, size: float, bones: Floats) -> None:
    """Scale a hand and its fingers about the wrist."""
    wrist = place_of(bones, HAND[side])
    for i in range(-1, len(links)):
        if i < 0 or links[i, 0] == side:
            bone = HAND[side] if i < 0 else FIRST_FINGER + i
            scalar.put(bones, bone, scalar.lerp(wrist, place_of(bones, bone), size))
            scalar.put(bones, bone, scalar.scale(scalar.vec_at(bones, bone, SCALE), size), SCALE)


@kernel
def _palm_scale(side: int, links: Ints, offsets: Floats, hand: Floats) -> tuple[float, float]:
    """Return the factors along and across a palm that best put its knuckles on the hand's."""
    to_palm = scalar.mul(_WRIST_TURNS[side], scalar.inverse(scalar.quat_at(hand, _WRIST, 3)))
    own_reach = reach = own_width = width = 0.0
    own_first = first = math.nan
    for i in range(len(links)):
        if links[i, 0] == side and links[i, 1] == HAND[side] and links[i, 2] > _THUMB_TIP:
            knuckle = scalar.rotate(to_palm, _from_wrist(hand, links[i, 2]))
            own_reach += scalar.length(scalar.vec_at(offsets, i))
            reach += scalar.length(knuckle)
            if math.isnan(first):
                own_first, first = offsets[i, 2], knuckle[2]
            own_width, width = abs(offsets[i, 2] - own_first), abs(knuckle[2] - first)
    along = scalar.clamp((reach + 1e-9) / (own_reach + 1e-9), 0.3, 3.0)
    across = width / own_width if own_width > 1e-6 else along
    return along, scalar.clamp(across, along / _MOST_WIDENING, along * _MOST_WIDENING)


@kernel
def _from_wrist(hand: Floats, joint: int) -> Vec3:
    return scalar.sub(scalar.vec_at(hand, joint), scalar.vec_at(hand, _WRIST))


@kernel
def _mix_scale(bones: Floats, bone: int, scale: Vec3, weight: float) -> None:
    scalar.put(bones, bone, scalar.lerp((1.0, 1.0, 1.0), scale, weight), SCALE)
