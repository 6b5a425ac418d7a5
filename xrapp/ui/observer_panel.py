"""An observer's window: the panel of who is tracked and recording, and the flying camera."""

import time
from collections.abc import Callable

from imgui_bundle import imgui

from xrapp.render.auto_camera import AutoCamera
from xrapp.render.panels import dim_text
from xrapp.render.window import Window
from xrapp.spatial.types import Vec3
from xrapp.tracking.frame import Command
from xrapp.ui.roster import PARTS, Roster

_GOOD, _BAD = (0.45, 0.85, 0.5), (1.0, 0.42, 0.36)
_FLYING_HELP = {"W A S D": "fly the camera", "Q E": "down, up"}


class ObserverPanel:
    """Adds itself to `window`. Its buttons act through `send`."""

    def __init__(
        self, window: Window, is_recording: Callable[[], bool], send: Callable[[Command], None]
    ) -> None:
        self.roster = Roster()
        self._window, self._is_recording, self._send = window, is_recording, send
        self._flown = time.perf_counter()
        window.help["Room"] |= _FLYING_HELP
        window.add_panel("Observer", self._draw, "F4")
        window.panels.insert(1, window.panels.pop())

    def fly(self, camera: AutoCamera) -> None:
        """Move `camera` by the keys that have been held since the last call."""
        now = time.perf_counter()
        seconds, self._flown = min(now - self._flown, 0.1), now
        camera.fly(self._window.controls, seconds)

    def _draw(self) -> None:
        is_on = self._is_recording()
        if imgui.button("Stop all recording" if is_on else "Record everyone"):
            self._send(Command.of("record", on=not is_on))
        imgui.same_line()
        if imgui.button("Line up headsets"):
            self._send(Command("colocate"))
        if not self.roster.lost:
            dim_text("Nobody else is here.")
        letter = imgui.get_font_size()
        for name, lost in self.roster.lost.items():
            imgui.separator()
            imgui.text_unformatted(name)
            imgui.same_line(max(15 * letter, imgui.get_item_rect_size().x + letter))
            if self.roster.recording.get(name):
                _coloured("recording", _GOOD)
            elif is_on:
                _coloured("NOT recording", _BAD)
            else:
                dim_text("not recording")
            for column, part in enumerate(PARTS):
                if column:
                    imgui.same_line(7.5 * letter * column)
                _coloured(
                    f"{part} lost {lost[part]:.0f} s" if part in lost else part,
                    _BAD if part in lost else _GOOD,
                )
            if name in self.roster.lining_up:
                dim_text(self.roster.lining_up[name])


def _coloured(text: str, colour: Vec3) -> None:
    imgui.push_style_color(imgui.Col_.text, imgui.ImVec4(*colour, 1.0))
    imgui.text_unformatted(text)
    imgui.pop_style_color()
