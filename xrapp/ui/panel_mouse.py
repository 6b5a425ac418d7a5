"""The window's mouse as a pointer on the open question, and the view from which that is easy to read."""

import math

from xrapp.render.camera import lens
from xrapp.render.controls import Controls
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2
from xrapp.tracking.driver import View
from xrapp.tracking.frame import Command
from xrapp.world.panels import Panel

_DISTANCE = 0.53
"""Metres: about where the eyes are, so that the hands look as they do from there."""


def reading_view(panel: Panel, aspect: float) -> View:
    """Return a view that has all of `panel` in its middle, clear of the window's own panels."""
    half = max(0.65 * panel.size[1], 1.12 * panel.size[0] / aspect)
    return lens(panel.pose @ Pose((0.0, 0.0, _DISTANCE)), aspect, 2 * math.atan(half / _DISTANCE))


class PanelMouse:
    def __init__(self) -> None:
        self._sent: tuple[Vec2 | None, bool] = (None, False)
        self._is_holding = self._was_down = False

    def step(self, controls: Controls, panel: Panel | None, view: View | None) -> list[Command]:
        """Turn what the mouse did into commands. A drag that began on the panel turns no camera."""
        commands = []
        for across, up, is_down in controls.mouse:
            at = None
            if panel is not None and view is not None:
                left, right, bottom, top = view.tangents
                way = (left + across * (right - left), bottom + up * (top - bottom), -1.0)
                at = panel.hit(view.pose.position, view.pose.rotate(way))
            at = at and (round(at[0], 4), round(at[1], 4))
            self._is_holding = is_down and (self._is_holding or (at is not None and not self._was_down))
            self._was_down = is_down
            if (at, self._is_holding) != self._sent:
                self._sent, (x, y) = (at, self._is_holding), at or (None, None)
                commands.append(Command.of("point_at_panel", x=x, y=y, is_down=self._is_holding))
            if self._is_holding:
                controls.left_drag = (0.0, 0.0)
        return commands
