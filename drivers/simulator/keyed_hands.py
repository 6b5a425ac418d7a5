"""Two hands that keys and the mouse raise, move, turn, pose and lose."""

import numpy as np

from xrapp.hands.hand import Hand
from xrapp.hands.poses import POSES
from xrapp.render.controls import Controls
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose

from .puppet import ANGLES, HINGES, POSITION, blend, hand_of, hand_values, pose_of

POSE_KEYS = dict(
    zip("12345678", ("relaxed", "flat", "pinch", "point", "fist", "handle", "thumbs_up", "spread"))
)
HELP = {
    "Z  X  B": "raise and pick left, right, both",
    "I K  J L  U O": "move up, sideways, away",
    "Shift + those": "turn it",
    "Right drag": "move it (wheel: away)",
    "1 2 3 4": "relaxed, flat, pinch, point",
    "5 6 7 8": "fist, handle, thumbs up, spread",
    "T": "cut or restore its tracking",
    "0": "lower it",
}

_PICKS = {"Z": (Side.LEFT,), "X": (Side.RIGHT,), "B": (Side.LEFT, Side.RIGHT)}
_SPEED, _TURN_RATE = 0.5, 2.0
"""Metres and radians a second."""
_DRAG_METRES, _NOTCH_METRES = 0.7, 0.03
_HALF_LIFE, _RAISE_SECONDS = 0.04, 0.7
_REACH = np.array([(-0.8, -0.9, -0.8), (0.8, 0.5, 0.3)])
"""The box about the eyes that a wrist stays in."""


class KeyedHand:
    """Its values are relative to the eyes and their heading, so it comes along as the person moves."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.raised = self.lost = False
        self.wanted = hand_values(side, raised=True)
        self._values = self.wanted.copy()
        self._lift = 0.0
        self._low = pose_of(hand_values(side, raised=False))

    def lower(self) -> None:
        self.raised = self.lost = False
        self.wanted[HINGES] = POSES["relaxed"]

    def step(self, seconds: float, eyes: Pose, resting: Pose | None) -> Hand | None:
        """Return the hand in the space of `eyes`' parent. `resting` is where the body has that wrist."""
        if self._lift == 0:
            if not self.raised:
                self.wanted[:6] = self._values[:6] = hand_values(self.side, raised=True)[:6]
                return None
            if resting is not None:
                self._low = eyes.inverse() @ resting
        elif self._lift == 1:
            self._low = pose_of(hand_values(self.side, raised=False))
        self._lift = min(max(self._lift + (seconds if self.raised else -seconds) / _RAISE_SECONDS, 0.0), 1.0)
        self._values += (self.wanted - self._values) * (1 - 0.5 ** (seconds / _HALF_LIFE))
        wrist = eyes @ blend(self._low, pose_of(self._values), self._lift)
        return hand_of(self.side, wrist, self._values, self.lost)


class KeyedHands:
    def __init__(self) -> None:
        self.hands = (KeyedHand(Side.LEFT), KeyedHand(Side.RIGHT))
        self.picked: tuple[Side, ...] = (Side.RIGHT,)

    def steer(self, controls: Controls, seconds: float, scroll: float) -> None:
        for key in controls.pressed:
            self.picked = _PICKS.get(key, self.picked)
            for hand in (self.hands[side] for side in self.picked):
                hand.raised |= key in _PICKS or key in POSE_KEYS
                if key in POSE_KEYS:
                    hand.wanted[HINGES] = POSES[POSE_KEYS[key]]
                elif key == "T":
                    hand.lost = hand.raised and not hand.lost
                elif key == "0":
                    hand.lower()
        right, up, away = controls.axis("J", "L"), controls.axis("K", "I"), controls.axis("U", "O")
        shift = np.array([*controls.right_drag, 0.0]) * _DRAG_METRES - (0.0, 0.0, scroll * _NOTCH_METRES)
        turn = np.zeros(3)
        if "SHIFT" in controls.held:
            turn += np.array([-right, up, -away]) * (_TURN_RATE * seconds)
        else:
            shift += np.array([right, up, -away]) * (_SPEED * seconds)
        if shift.any() or turn.any():
            for hand in (self.hands[side] for side in self.picked):
                hand.raised = True
                hand.wanted[POSITION] = np.clip(hand.wanted[POSITION] + shift, *_REACH)
                hand.wanted[ANGLES] += turn

    def describe(self) -> str:
        states = ("lost" if hand.lost else "tracked" if hand.raised else "down" for hand in self.hands)
        words = (f"{side.label} {state}" for side, state in zip(Side, states))
        return ", ".join(f"[{word}]" if side in self.picked else word for side, word in zip(Side, words))
