"""A menu beside the wrist. Look at an open palm to call it, and rest the other index finger on a button."""

import math
from collections.abc import Callable

from xrapp.hands.hand import INDEX_TIP, Gesture, HandStatus, ShownHand
from xrapp.render.overlay import Overlay
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.tracking.frame import Command
from xrapp.world.panels import Panel, Widget
from xrapp.world.shapes import Label
from xrapp.world.state import State

OPEN_SECONDS, PRESS_SECONDS = 0.5, 0.5
COUNTDOWN_SECONDS = 3.0
"""Whoever presses a button is bent over their wrist, which is no time to measure their height or heading."""
_LINGER_SECONDS, _NOTICE_SECONDS = 0.4, 1.5
# The cosines at which the menu opens, and at which it stays.
_PALM_FACES, _EYES_LOOK = (0.75, 0.3), (0.85, 0.6)
_ASIDE, _SPACING, _REACH = 0.135, 0.05, 0.028
_SIZE, _LINE = (0.125, 0.042), 0.019
_BUTTONS = {"recentre": "Recentre", "calibrate_height": "Calibrate height", "record": "Record"}
_ADVICE = {"recentre": "Look straight ahead", "calibrate_height": "Stand tall and look ahead"}


class WristMenu:
    def __init__(self, is_recording: Callable[[], bool]) -> None:
        self._is_recording = is_recording
        self.buttons: dict[str, Vec3] = {}
        """Where each command's button is in the world. It is empty while the menu is shut."""
        self._side: Side | None = None
        self._looked = self._away = self._pressed = 0.0
        self._touched: str | None = None
        self._waiting: str | None = None
        self._notice, self._notice_left = "", 0.0
        self._head = self._pose = Pose()

    def step(self, dt: float, state: State) -> Command | None:
        self._notice_left -= dt
        if state.me.head is None:
            self.buttons = {}
            return None
        self._head = state.me.head
        if self._waiting is not None:
            self._notice = f"{_ADVICE[self._waiting]}: {math.ceil(self._notice_left)}"
            if self._notice_left > 0:
                return None
            name, self._waiting = self._waiting, None
            return Command.of(name)
        self._follow(dt, state)
        return self._press(dt, None if self._side is None else state.me.hands[1 - self._side])

    def draw(self, overlay: Overlay) -> None:
        if self._notice_left > 0:
            overlay.labels.append(Label(self._notice, self._head.apply((0.0, -0.05, -0.8)), 0.04))
        if self.buttons:
            widgets = []
            for row, name in enumerate(_BUTTONS):
                text = "Stop recording" if name == "record" and self._is_recording() else _BUTTONS[name]
                button = Widget("button", (0.0, _SPACING * (1 - row)), _SIZE, text, _LINE)
                share = min(max(self._pressed / PRESS_SECONDS, 0.0), 1.0)
                widgets.append(
                    button._replace(look="pointed", share=share) if name == self._touched else button
                )
            size = (_SIZE[0] + 0.016, 2 * _SPACING + _SIZE[1] + 0.016)
            overlay.panels.append(Panel("wrist menu", self._pose, size, tuple(widgets)))

    def _follow(self, dt: float, state: State) -> None:
        """The pressing hand often hides the other for a moment, so the menu lingers where it was."""
        hands, is_open = state.me.hands, bool(self.buttons)
        sides = [self._side] if self._side is not None else list(Side)
        side = next((each for each in sides if self._is_offered(hands[each], is_open)), None)
        if side is None:
            self._away += dt
            if not is_open or self._away > _LINGER_SECONDS:
                self._side, self._looked, self.buttons = None, 0.0, {}
            return
        self._side, self._looked, self._away = side, self._looked + dt, 0.0
        if self._looked >= OPEN_SECONDS and (shown := hands[side]):
            beside = Pose((_ASIDE * (1 - 2 * side), _SPACING / 2, 0.0))
            self._pose = Pose(shown.hand.wrist.position, self._head.rotation) @ beside
            self.buttons = {
                name: self._pose.apply((0.0, _SPACING * (1 - row), 0.0)) for row, name in enumerate(_BUTTONS)
            }

    def _is_offered(self, shown: ShownHand | None, is_open: bool) -> bool:
        if shown is None or shown.status == HandStatus.LOST or shown.gestures != Gesture.NONE:
            return False
        wrist = self._head.inverse() @ shown.hand.wrist
        distance = math.hypot(*wrist.position) or math.inf
        faces = sum(a * b for a, b in zip(wrist.rotate((0.0, 1.0, 0.0)), wrist.position)) / distance
        return faces > _PALM_FACES[is_open] and -wrist.position[2] / distance > _EYES_LOOK[is_open]

    def _press(self, dt: float, shown: ShownHand | None) -> Command | None:
        name = None
        if self.buttons and shown is not None and shown.status != HandStatus.LOST:
            x, y, z = self._pose.inverse().apply(tuple(shown.hand.positions[INDEX_TIP].tolist()))
            if abs(x) < _SIZE[0] / 2 and abs(z) < _REACH:
                name = dict(enumerate(_BUTTONS)).get(round(1 - y / _SPACING))
        self._pressed, self._touched = self._pressed + dt if name == self._touched else 0.0, name
        if name is None or self._pressed < PRESS_SECONDS:
            return None
        self._pressed = -math.inf  # Once, until the finger has left.
        if name == "record":
            on = not self._is_recording()
            self._notice, self._notice_left = "Recording" if on else "Recording saved", _NOTICE_SECONDS
            return Command.of("record", on=on)
        self._waiting, self._notice, self._notice_left = name, "", COUNTDOWN_SECONDS
        self._side, self._looked, self.buttons = None, 0.0, {}
        return None
