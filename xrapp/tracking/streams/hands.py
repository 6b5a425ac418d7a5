"""Hands: as a device measured them, and as they are shown."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from xrapp.hands.hand import CONFIDENT, NAMES, Gesture, Hand, HandStatus, ShownHand
from xrapp.rig.humanoid import SIDES
from xrapp.spatial import blend
from xrapp.tracking.fields import SIDE, Code, Column, Number, Pair, Poses, Record
from xrapp.tracking.stream import Arrays, Stream, Table

FASTEST = (12.0, 40.0)
"""Metres and radians a second. A hand that goes faster was put there, and was never in between."""
_CONFIDENCE = Column("confidence", ("confidence",), 3, absent=0.0, assumed=math.nan)
_VALID = Column("valid", ("valid",), 0)


def _hand(side: int, **fields: Any) -> Hand:
    return Hand(SIDES[side], **fields)


def _shown_hand(opacity: float, status: HandStatus, gestures: Gesture, **fields: Any) -> ShownHand:
    return ShownHand(_hand(**fields), status, opacity, gestures)


def _blend(a: Hand, b: Hand, share: float, seconds: float) -> Hand:
    start, end = a.wrist, b.wrist
    is_sound = all(each.valid and each.confidence >= CONFIDENT for each in (a, b))
    if not (is_sound and np.isfinite(b.joints).all()) or blend.is_jump(start, end, seconds, FASTEST):
        return a
    # In the wrist's space, so that a hand that turns fast keeps its size.
    fingers = blend.rows(start.inverse().apply_rows(a.joints), end.inverse().apply_rows(b.joints), share)
    return replace(a, joints=blend.poses(start, end, share).apply_rows(fingers))


def _keep_tracked(arrays: Arrays, prefix: str) -> None:
    """Nothing measured a hand that fades, or that a controller poses."""
    is_made_up = arrays.pop(prefix + "status") != HandStatus.TRACKED
    for key, nothing in (("positions", math.nan), ("rotations", math.nan), ("confidence", 0.0)):
        arrays[prefix + key][is_made_up] = nothing


_HAND = Record(
    "Hand",
    _hand,
    (
        Number("scale", column=Column("scale")),
        Number("confidence", column=_CONFIDENCE),
        Number("pinch"),
        Poses("joints", "float32[182]"),
        SIDE,
        Number("valid", "bool", column=_VALID),
    ),
)
_SHOWN_HAND = Record(
    "ShownHand",
    _shown_hand,
    (
        Number("opacity"),
        Number("scale", get="hand.scale"),
        Number("confidence", get="hand.confidence", column=_CONFIDENCE),
        Number("pinch", get="hand.pinch"),
        Poses("joints", "float32[182]", get="hand.joints"),
        SIDE,
        Number("valid", "bool", get="hand.valid"),
        Code("status", values=tuple(HandStatus), column=Column("status")),
        Code("gestures", values=tuple(map(Gesture, range(8))), column=Column("gestures")),
    ),
)
_TABLES = (Table("hands", (*_HAND["joints"].columns, _CONFIDENCE, _VALID), "joint", NAMES),)

HANDS = Stream("hand", Pair("hands", _HAND), _TABLES, blend=_blend, constants={"names": NAMES})
SHOWN_HANDS = Stream(
    "hand", Pair("hands", _SHOWN_HAND), _TABLES, constants={"names": NAMES}, complete=_keep_tracked
)
