"""Decides what is shown of one hand, tick by tick, and raises its events."""

from typing import Any

from xrapp.hands.gestures import recognise, shape_of
from xrapp.hands.hand import CONFIDENT, Gesture, Hand, HandStatus, ShownHand
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Stored, Via, frozen, keys
from xrapp.spatial.pose import Pose

HOLD_SECONDS = 0.25
"""A lost hand stays solid this long, so that a dropout of a few frames does not flicker."""
FADE_SECONDS = 0.5

_NAMES = {Gesture.PINCH: "pinch", Gesture.GRIP: "grip", Gesture.POINT: "point"}


class HandFollower(Stored):
    """Follows a tracked hand, else a posed one. With neither, the hand stays, fades and is gone.

    Events: `hand_found` (the first time too), `hand_lost`, and `pinch_`, `grip_` and `point_` with
    `start` or `end`. A gesture outlasts a loss until the hand has faded.
    """

    stored = keys(hand=Via("_hand_values", frozen), gesture="_gesture", lost_for=Via("_lost_for", float))

    def __init__(self, side: Side) -> None:
        self.side = side
        self._hand: Hand | None = None
        self._gesture = Gesture.NONE
        self._lost_for: float | None = None

    def step(
        self, dt: float, tracked: Hand | None, posed: Hand | None = None
    ) -> tuple[ShownHand | None, list[str]]:
        """Return what is shown after `dt` seconds, and the events' names. Hands are in world space."""
        for hand, status in ((tracked, HandStatus.TRACKED), (posed, HandStatus.POSED)):
            if hand is not None and hand.valid and hand.confidence >= CONFIDENT and (shape := shape_of(hand)):
                events = ["hand_found"] if self._hand is None or self._lost_for is not None else []
                self._hand, self._lost_for = hand, None
                self._change_gesture(recognise(shape, self._gesture, hand.pinch), events)
                return ShownHand(hand, status, 1.0, self._gesture), events
        if self._hand is None:
            return None, []
        events = ["hand_lost"] if self._lost_for is None else []
        self._lost_for = (self._lost_for or 0.0) + dt
        opacity = min(1.0, 1.0 - (self._lost_for - HOLD_SECONDS) / FADE_SECONDS)
        if opacity > 0:
            return ShownHand(self._hand, HandStatus.LOST, opacity, self._gesture), events
        self._hand = None
        self._change_gesture(Gesture.NONE, events)
        return None, events

    def carry(self, by: Pose) -> None:
        """Move the remembered hand with the origin. `by` is the new origin times the old one's inverse."""
        if self._hand is not None:
            self._hand = self._hand.moved(by)

    @property
    def _hand_values(self) -> list[Any] | None:
        hand = self._hand
        return [hand.joints, hand.scale, hand.valid, hand.confidence, hand.pinch] if hand else None

    @_hand_values.setter
    def _hand_values(self, values: list[Any] | None) -> None:
        self._hand = Hand(self.side, *values) if values else None

    def _change_gesture(self, gesture: Gesture, events: list[str]) -> None:
        if gesture != self._gesture:
            events += [
                f"{_NAMES[each]}_{edge}"
                for each, edge in ((self._gesture, "end"), (gesture, "start"))
                if each
            ]
            self._gesture = gesture
