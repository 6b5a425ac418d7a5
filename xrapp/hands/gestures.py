"""Pinch, grip and point, from the fingers' positions: runtimes disagree about their joints' roll."""

import math
from typing import NamedTuple

from xrapp.hands.hand import INDEX_TIP, JOINT_COUNT, THUMB_TIP, WRIST, Gesture, Hand
from xrapp.kernels import kernel
from xrapp.spatial.scalar import cross, dot, length, quat_at, rotate, sub, vec_at
from xrapp.spatial.types import Floats

# Each pair is where a gesture starts and where it ends. The gap between them is the hysteresis.
_PINCH_GAP = (0.018, 0.032)
_PINCH_STRENGTH = (0.9, 0.6)
_PINCH_INDEX_CURL = (math.radians(170), math.radians(190))
_GRIP_INDEX_CURL = (math.radians(145), math.radians(110))
_GRIP_OTHERS_CURL = (math.radians(160), math.radians(125))
_POINT_INDEX_CURL = (math.radians(50), math.radians(75))
_POINT_OTHERS_CURL = (math.radians(140), math.radians(105))

_CLOSING_CURL, _CLOSING_SPREAD, _CLOSING_GAP = math.radians(105), math.radians(25), 0.01
"""While all four fingers curl together, the index tip brushes past the thumb: a pinch must then be tight."""

_STANDARD_FINGERS = 0.343
"""Metres: the length of the standard hand's four fingers together."""
_SMALLEST_SIZE = 0.2
_LONGEST_HAND = 0.5
_PINCH, _GRIP, _POINT = Gesture.PINCH.value, Gesture.GRIP.value, Gesture.POINT.value
_GESTURES = tuple(Gesture(bits) for bits in range(8))


class Shape(NamedTuple):
    """What the gestures are told from. None of it depends on the hand's size or place."""

    pinch_gap: float
    """Metres between the tips of the thumb and the index finger, on a hand of the standard size."""
    index_curl: float
    """Radians: the sum of the bends at the finger's three joints."""
    others_curl: float
    """The mean of that for the middle, ring and little fingers."""


def shape_of(hand: Hand) -> Shape | None:
    """Measure `hand`. Joints that are not finite, all zero or collapsed give None."""
    size, gap, index, others = _measure(hand.joints)
    return Shape(gap, index, others) if size > _SMALLEST_SIZE and 0 < hand.scale < math.inf else None


def recognise(shape: Shape, held: Gesture = Gesture.NONE, strength: float = math.nan) -> Gesture:
    """Return the one gesture that a hand makes, if any, given the one that it `held` a moment ago.

    `strength` is the runtime's own pinch, which replaces the gap between the tips where it is finite.
    """
    gap, index, others = shape
    pinched, gripped, pointed = held == _PINCH, held == _GRIP, held == _POINT
    closing = not pinched and others > _CLOSING_CURL and abs(index - others) < _CLOSING_SPREAD
    touches = gap < (_CLOSING_GAP if closing else _PINCH_GAP[pinched])
    if math.isfinite(strength):
        touches = strength >= _PINCH_STRENGTH[pinched]
    grips = index > _GRIP_INDEX_CURL[gripped] and others > _GRIP_OTHERS_CURL[gripped]
    # In a fist the thumb lies near the index tip too, but that finger is rolled up.
    if touches and index < _PINCH_INDEX_CURL[pinched] and not (gripped and grips):
        return _GESTURES[_PINCH]
    if grips:
        return _GESTURES[_GRIP]
    points = index < _POINT_INDEX_CURL[pointed] and others > _POINT_OTHERS_CURL[pointed]
    return _GESTURES[_POINT if points else 0]


@kernel
def _measure(joints: Floats) -> tuple[float, float, float, float]:
    """Return the hand's size against the standard one, or 0 for a broken hand, and then its `Shape`."""
    for joint in range(JOINT_COUNT):
        x, y, z, w = quat_at(joints, joint, 3)
        if not (0.5 < x * x + y * y + z * z + w * w < 2.0 and length(vec_at(joints, joint, 0)) < math.inf):
            return 0.0, 0.0, 0.0, 0.0
        # A joint far from the wrist is one that the runtime left at the origin.
        if length(sub(vec_at(joints, joint, 0), vec_at(joints, WRIST, 0))) > _LONGEST_HAND:
            return 0.0, 0.0, 0.0, 0.0
    flexion = rotate(quat_at(joints, WRIST, 3), (-1.0, 0.0, 0.0))
    total = index = others = 0.0
    for knuckle in range(7, JOINT_COUNT, 5):
        before, curl = sub(vec_at(joints, knuckle, 0), vec_at(joints, WRIST, 0)), 0.0
        for joint in range(knuckle, knuckle + 3):
            bone = sub(vec_at(joints, joint + 1, 0), vec_at(joints, joint, 0))
            if min(length(bone), length(before)) < 0.001:
                return 0.0, 0.0, 0.0, 0.0
            # A bend backwards is no curl, so a stretched finger counts as straight.
            bend = math.atan2(length(cross(before, bone)), dot(before, bone))
            curl += bend if dot(cross(before, bone), flexion) > 0 else 0.0
            total += length(bone)
            before = bone
        if knuckle == 7:
            index = curl
        else:
            others += curl / 3
    size = total / _STANDARD_FINGERS
    return size, length(sub(vec_at(joints, THUMB_TIP, 0), vec_at(joints, INDEX_TIP, 0))) / size, index, others
