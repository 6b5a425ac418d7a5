"""The observer's panel."""

from typing import TYPE_CHECKING

from imgui_bundle import imgui

from xrapp.app.observer import PARTS, Roster
from xrapp.render.panels import dim_text
from xrapp.spatial.types import Vec3
from xrapp.tracking.frame import Command

if TYPE_CHECKING:
    from xrapp.app.loop import Loop

_GOOD, _BAD = (0.45, 0.85, 0.5), (1.0, 0.42, 0.36)


def draw_observer_panel(roster: Roster, loop: "Loop") -> None:
    is_on = loop.is_recording
    if imgui.button("Stop all recording" if is_on else "Record everyone"):
        loop.send(Command.of("record", on=not is_on))
    imgui.same_line()
    if imgui.button("Line up headsets"):
        loop.send(Command("colocate"))
    if not roster.lost:
        dim_text("Nobody else is here.")
    letter = imgui.get_font_size()
    for name, lost in roster.lost.items():
        imgui.separator()
        imgui.text_unformatted(name)
        imgui.same_line(max(15 * letter, imgui.get_item_rect_size().x + letter))
        if roster.recording.get(name):
            _coloured("recording", _GOOD)
        elif is_on:
            _coloured("NOT recording", _BAD)
        else:
            dim_text("not recording")
        for column, part in enumerate(PARTS):
            if column:
                imgui.same_line(7.5 * letter * column)
            _coloured(
                f"{part} lost {lost[part]:.0f} s" if part in lost else part, _BAD if part in lost else _GOOD
            )
        if name in roster.lining_up:
            dim_text(roster.lining_up[name])


def _coloured(text: str, colour: Vec3) -> None:
    imgui.push_style_color(imgui.Col_.text, imgui.ImVec4(*colour, 1.0))
    imgui.text_unformatted(text)
    imgui.pop_style_color()
