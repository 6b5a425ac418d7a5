"""Two controllers in one session: their poses, buttons, sticks and motors."""

import math
from typing import Any

import xr

from xrapp.hands.hand import CONFIDENT, Hand
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Vec2, Vec3
from xrapp.tracking.frame import Button, Controller

from .actions import Actions
from .api import Api, array_of
from .space import TrackingSpace

_BUTTONS = {
    "primary": Button.PRIMARY.value,
    "secondary": Button.SECONDARY.value,
    "menu": Button.MENU.value,
    "stick_click": Button.STICK.value,
    "thumb_rests": Button.THUMB_RESTS.value,
    "index_rests": Button.INDEX_RESTS.value,
}
_OUT_OF_HAND, _PICKED_UP = 0.25, 0.05
"""Metres between a controller and its tracked hand, and from where it was put down."""


class Controllers:
    def __init__(self, api: Api, session: Any, actions: Actions) -> None:
        self.sides = [_OneController(api, session, actions, side) for side in Side]
        sets = array_of(xr.ActionSet, [actions.set])
        api.xrAttachSessionActionSets(session, xr.SessionActionSetsAttachInfo(action_sets=sets))
        self._active = array_of(xr.ActiveActionSet, [xr.ActiveActionSet(actions.set, xr.NULL_PATH)])
        self._info = xr.ActionsSyncInfo(active_action_sets=self._active)
        self._session, self._sync = session, api.tolerant("xrSyncActions")

    def sync(self) -> bool:
        """Take this frame's input, and return whether the app has the focus to get any."""
        return self._sync(self._session, self._info) == xr.Result.SUCCESS


class _OneController:
    def __init__(self, api: Api, session: Any, actions: Actions, side: Side) -> None:
        self._session, path = session, actions.hands[side]
        self._asks = {name: xr.ActionStateGetInfo(action, path) for name, action in actions.by_name.items()}
        self._grip, self._aim = (
            api.create(
                xr.Space,
                session,
                xr.ActionSpaceCreateInfo(actions.by_name[name], path),
                "xrCreateActionSpace",
            )
            for name in ("grip", "aim")
        )
        self._getters = {
            kind: (api.tolerant(f"xrGetActionState{kind}"), getattr(xr, f"ActionState{kind}")())
            for kind in ("Pose", "Float", "Boolean", "Vector2f")
        }
        self._motor = xr.HapticActionInfo(actions.by_name["vibrate"], path)
        self._apply = api.tolerant("xrApplyHapticFeedback")
        self._lying_at: Vec3 | None = None
        self._follows_hand = False

    def read(
        self, space: TrackingSpace, time: int, hand: Hand | None, is_hand_made_up: bool
    ) -> tuple[Controller | None, Vec2]:
        """Return the controller, unless it is off, unseen or not in the hand, and its stick."""
        if self._state("Pose", "grip") is None:
            self._follows_hand = False
            return None, (0.0, 0.0)
        tilt = self._state("Vector2f", "stick")
        stick = (0.0, 0.0) if tilt is None else (tilt.current_state.x, tilt.current_state.y)
        grip = space.locate(self._grip, time)
        if grip is None or math.dist(grip.position, space.natural_origin) < 0.001:
            return None, stick
        trigger, squeeze = self._level("trigger"), self._level("squeeze")
        buttons = sensed = 0
        for name, bit in _BUTTONS.items():
            if (state := self._state("Boolean", name)) is not None:
                sensed |= bit
                buttons |= bit if state.current_state else 0
        if hand is not None and hand.confidence >= CONFIDENT:
            is_apart = math.dist(hand.wrist.position, grip.position) > _OUT_OF_HAND
            self._lying_at = grip.position if is_apart else None
            self._follows_hand = not is_apart and not is_hand_made_up
        elif not self._can_replace_hand(grip.position, bool(buttons), bool(trigger or squeeze)):
            return None, stick
        if self._lying_at is not None:
            return None, stick
        # Without touch sensors the thumb rests, and so does the index finger unless the hand squeezes.
        buttons |= ~sensed & (_BUTTONS["thumb_rests"] | (0 if squeeze else _BUTTONS["index_rests"]))
        aim = space.locate(self._aim, time) or grip
        return Controller(grip, aim, trigger, squeeze, Button(buttons)), stick

    def vibrate(self, seconds: float, strength: float) -> None:
        pulse = xr.HapticVibration(round(seconds * 1e9), xr.FREQUENCY_UNSPECIFIED, strength)
        self._apply(self._session, self._motor, xr.HapticBaseHeader.from_buffer(pulse))

    def _can_replace_hand(self, position: Vec3, is_touched: bool, is_pulled: bool) -> bool:
        """A hand that drops out must not jump to its controller on the table, nor to one that is not there.

        Runtimes make up a controller from a bare hand, with the pinch for its trigger. So one that went
        with a measured hand counts as real only once a finger is on a button or a touch sensor.
        """
        if self._lying_at and (is_touched or is_pulled or math.dist(self._lying_at, position) > _PICKED_UP):
            self._lying_at = None
        self._follows_hand &= not is_touched
        return self._lying_at is None and not self._follows_hand

    def _level(self, name: str) -> float:
        state = self._state("Float", name)
        return min(state.current_state, 1.0) if state is not None and state.current_state > 0 else 0.0

    def _state(self, kind: str, name: str) -> Any | None:
        get, state = self._getters[kind]
        return state if get(self._session, self._asks[name], state) >= 0 and state.is_active else None
