"""The simulator at a keyboard: a character to walk, or a headset to wear, and hands for both."""

import math
from typing import Any, Literal

import numpy as np

from xrapp.render.controls import Controls, Gaze
from xrapp.rig import humanoid
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame, Intent
from xrapp.world.state import State

from . import keyed_face, keyed_hands
from .puppet import EYE_HEIGHT, blend, gaze_of, pose_of

WALK, RUN, ROOM_WALK = 1.3, 3.5, 0.7
"""Metres a second."""
HELP = {
    "Move": {
        "W A S D": "walk (Shift: run)",
        "Drag, arrows": "look (M: without a button)",
        "E": "use the door or button ahead",
        "V": "third person, first, watch",
        "H": "be a headset or a character",
    },
    "Hands": keyed_hands.HELP,
}
HEADSET_HELP = {
    "Ctrl + WASD": "step in the real room",
    "C   , .   N": "crouch, lean aside, forward",
    "Q R   G": "snap turn, teleport",
    "Home  End": "recentre, calibrate height",
}

_CAMERAS = ("third", "first", "watch")
_DRAG_RADIANS, _KEY_TURN_RATE, _STEEPEST = 2.4, 1.8, 1.45
_SNAP, _TELEPORT_METRES = math.radians(45), 2.0
_SWITCH_SECONDS, _POSTURE_HALF_LIFE = 0.5, 0.14
_NECK = (0.0, 0.10, -0.08)
"""The eyes from the point that the head turns about."""


class DesktopDriver(Driver):
    """Without a window it is a character who stands."""

    changes_past_ticks = False

    def __init__(self, live: bool, with_gaze: bool = False, with_face: bool = False) -> None:
        self.live, self._with_gaze = live, with_gaze
        self._face = keyed_face.KeyedFace() if with_face else None
        self.is_headset = False
        self._window: Any = None
        self._state: State | None = None
        self._hands = keyed_hands.KeyedHands()
        self._camera = "third"
        self._heading, self._pitch, self._distance = 0.0, -0.2, 3.4
        """Where the user looks: in tracking space for a headset, and in the world for a character."""
        self._neck = np.zeros(3)
        self._posture = np.zeros((2, 5))
        """Crouch, lean to the right, lean ahead and room velocity, through two stages of smoothing."""
        self._worn_from, self._worn_for = Pose(), 0.0
        self._eye_height = EYE_HEIGHT

    @property
    def finite(self) -> bool:
        return False

    def start(self, window: Any | None) -> None:
        self._window = window
        if window is not None:
            window.help.update(HELP)
            self._camera = window.first_camera
            if self._with_gaze:
                window.help["Eyes"] = {"Y": "while held: lose the gaze"}
            if self._face is not None:
                window.help["Face"] = keyed_face.HELP

    def read(self, frame: Frame) -> None:
        state = self._state
        if self._face is not None:
            keys = () if self._window is None else self._window.controls.pressed
            frame.face = self._face.step(0.0 if state is None else frame.time - state.time, keys)
        if self._window is None or state is None:
            frame.intent = frame.intent or Intent()
            self._give_gaze(frame, state)
            return
        controls, seconds = self._window.controls, min(frame.time - state.time, 0.25)
        for key in controls.pressed:
            frame.commands += self._press(key, state)
        self._look(controls, seconds)
        self._hands.steer(controls, seconds, controls.scroll if self._camera == "first" else 0.0)
        right, ahead = controls.axis("A", "D"), controls.axis("S", "W")
        size = math.hypot(right, ahead) or 1.0
        way, speed = (right / size, ahead / size), RUN if "SHIFT" in controls.held else WALK
        eyes = (
            self._be_headset(frame, way, speed, seconds)
            if self.is_headset
            else self._walk(frame, way, speed, state)
        )
        hands, body, from_world = list(frame.hands), state.me.body, state.origin.inverse()
        for side, hand in enumerate(self._hands.hands):
            resting = None if body is None else from_world @ body.wrist(side)
            hands[side] = hand.step(seconds, eyes, resting) or hands[side]
        frame.hands = (hands[0], hands[1])
        if "Y" not in controls.held:
            self._give_gaze(frame, state)

    def observe(self, state: State) -> None:
        if self._state is None and state.me.body is not None:
            self._heading = state.me.body.pose(humanoid.HIPS).heading
        self._state = state
        if self._window is not None:
            heading = self._heading + (state.origin.heading if self.is_headset else 0.0)
            mode: Literal["first", "third"] = "first" if self._camera == "first" else "third"
            gaze = Gaze(mode, heading, self._pitch, self._distance, self.is_headset)
            self._window.gaze = None if self._camera == "watch" else gaze

    def status(self) -> dict[str, Any]:
        return {
            "simulating": "a headset" if self.is_headset else "a character",
            "hands": self._hands.describe(),
        }

    def _give_gaze(self, frame: Frame, state: State | None) -> None:
        """The eyes look along the head, or where the user does from inside a character's."""
        head = frame.head
        if self._with_gaze and head is None and state is not None and state.me.head is not None:
            head = state.me.head
            if self._camera == "first":
                head = pose_of((*head.position, self._heading, self._pitch, 0.0))
            head = state.origin.inverse() @ head
        if self._with_gaze and head is not None:
            frame.gaze = gaze_of(head)

    def _press(self, key: str, state: State) -> tuple[Command, ...]:
        if key == "V":
            self._camera = _CAMERAS[(_CAMERAS.index(self._camera) + 1) % len(_CAMERAS)]
        elif key == "M":
            self._window.captured = not self._window.captured
        elif key == "H":
            self._switch(state)
        elif key == "E":
            return (Command.of("interact"),)
        elif self.is_headset and key in ("Q", "R"):
            return (Command.of("turn", radians=_SNAP if key == "Q" else -_SNAP),)
        elif self.is_headset and key == "G" and (head := state.me.head):
            x, _, z = Pose.on_floor(*head.position[::2], head.heading).apply((0.0, 0.0, -_TELEPORT_METRES))
            return (Command.of("teleport", x=x, z=z),)
        elif self.is_headset and key in ("HOME", "END"):
            return (Command.of("recentre" if key == "HOME" else "calibrate_height"),)
        return ()

    def _switch(self, state: State) -> None:
        """Put the headset on where the body's eyes are, or take it off."""
        self.is_headset = not self.is_headset
        self._heading += -state.origin.heading if self.is_headset else state.origin.heading
        for hand in self._hands.hands:
            if self.is_headset:
                hand.raised = True
            else:
                hand.lower()
        if not self.is_headset:
            self._window.help.pop("Headset")
            return
        self._window.help["Headset"] = HEADSET_HELP
        body = state.me.body
        self._eye_height = EYE_HEIGHT if body is None else humanoid.eye_height(body.offsets)
        eyes = state.origin.inverse() @ body.eyes if body is not None else Pose((0.0, EYE_HEIGHT, 0.0))
        self._worn_from, self._worn_for = eyes, 0.0
        self._neck = np.subtract(eyes.position, Pose.on_floor(0, 0, eyes.heading).rotate(_NECK))
        self._neck[1] = self._eye_height - _NECK[1]
        self._posture[:] = 0

    def _look(self, controls: Controls, seconds: float) -> None:
        # While watching, the mouse belongs to the automatic camera.
        right, up = (0.0, 0.0) if self._camera == "watch" else controls.left_drag
        turn = _KEY_TURN_RATE * seconds
        self._heading -= right * _DRAG_RADIANS + controls.axis("LEFT", "RIGHT") * turn
        self._pitch += up * _DRAG_RADIANS + controls.axis("DOWN", "UP") * turn
        self._pitch = min(max(self._pitch, -_STEEPEST), _STEEPEST)
        if self._camera == "third":
            self._distance = min(max(self._distance * 0.9**controls.scroll, 0.8), 20.0)

    def _walk(self, frame: Frame, way: Vec2, speed: float, state: State) -> Pose:
        """Steer the character, and return its level eyes in tracking space."""
        x, _, z = Pose.on_floor(0, 0, self._heading).rotate((way[0] * speed, 0.0, -way[1] * speed))
        face = math.remainder(self._heading, math.tau) if self._camera == "first" else math.nan
        if frame.intent is None or any(way):
            frame.intent = Intent(move=(x, z), face=face)
        body = state.me.body
        if body is None:
            return Pose((0.0, EYE_HEIGHT, 0.0))
        heading = self._heading if self._camera == "first" else body.eyes.heading
        return state.origin.inverse() @ Pose(body.eyes.position, Pose.on_floor(0, 0, heading).rotation)

    def _be_headset(self, frame: Frame, way: Vec2, speed: float, seconds: float) -> Pose:
        """Give the head, and return its level eyes in tracking space."""
        controls, level = self._window.controls, Pose.on_floor(0, 0, self._heading)
        in_room = "CTRL" in controls.held
        frame.intent = Intent(stick=(0.0, 0.0) if in_room else (way[0] * speed, way[1] * speed))
        x, _, z = level.rotate((way[0] * ROOM_WALK * in_room, 0.0, -way[1] * ROOM_WALK * in_room))
        wanted = ("C" in controls.held, controls.axis("COMMA", "PERIOD"), "N" in controls.held, x, z)
        share = 1 - 0.5 ** (seconds / _POSTURE_HALF_LIFE)
        self._posture[0] += (wanted - self._posture[0]) * share
        self._posture[1] += (self._posture[0] - self._posture[1]) * share
        crouch, aside, ahead, x, z = self._posture[1].tolist()
        self._neck += (x * seconds, 0.0, z * seconds)
        drop = 0.55 * crouch + 0.05 * aside * aside + 0.09 * ahead * ahead
        neck = self._neck + level.rotate((0.25 * aside, -drop, -0.3 * ahead - 0.1 * crouch))
        head = pose_of(np.array([*neck, self._heading, self._pitch, -0.2 * aside])) @ Pose(_NECK)
        self._worn_for += seconds
        frame.head = blend(self._worn_from, head, self._worn_for / _SWITCH_SECONDS)
        return Pose(frame.head.position, Pose.on_floor(0, 0, frame.head.heading).rotation)
