"""Panels and their places, and the widgets that several of them share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from imgui_bundle import imgui

from xrapp.spatial.types import Vec3

_WIDTH_IN_LETTERS = 23


@dataclass(slots=True)
class Panel:
    title: str
    draw: Callable[[], None]
    """Calls ImGui's widgets."""
    key: str = ""
    """Hides and shows it."""
    shown: bool = True
    place: Literal["left", "right", "bottom"] = "left"


def draw_panels(panels: Sequence[Panel]) -> None:
    """Stack the panels down the left and right edges, above any that spans the bottom."""
    flags, display, letter = imgui.WindowFlags_, imgui.get_io().display_size, imgui.get_font_size()
    gap, width = letter / 2, _WIDTH_IN_LETTERS * letter
    tops, floor = {"left": gap, "right": gap}, display.y - gap
    for panel in sorted(panels, key=lambda each: each.place != "bottom"):
        if not panel.shown:
            continue
        style = flags.always_auto_resize | flags.no_move | flags.no_saved_settings
        if panel.place == "bottom":
            style |= flags.no_title_bar
            imgui.set_next_window_pos((gap, floor), pivot=(0, 1))
            imgui.set_next_window_size_constraints((display.x - 2 * gap, 0), (display.x - 2 * gap, display.y))
        else:
            top, right = tops[panel.place], panel.place == "right"
            imgui.set_next_window_pos((display.x - gap if right else gap, top), pivot=(right, 0))
            room = max(floor - top, 3 * letter)
            imgui.set_next_window_size_constraints((width * right, 0), (width if right else display.x, room))
        if imgui.begin(f"{panel.title} ({panel.key})" if panel.key else panel.title, flags=style)[0]:
            panel.draw()
        if panel.place == "bottom":
            floor -= imgui.get_window_height() + gap
        else:
            tops[panel.place] += imgui.get_window_height() + gap
        imgui.end()


def help_panel(sections: Mapping[str, Mapping[str, str]], panels: Iterable[Panel]) -> None:
    toggles = {panel.key: panel.title[:29] + "…" * (len(panel.title) > 29) for panel in panels if panel.key}
    for heading, keys in {**sections, "Window": {**toggles, "Esc": "quit"}}.items():
        imgui.separator_text(heading)
        facts(keys.items(), 8.5, wrap=False)


def facts(rows: Iterable[tuple[str, object]], indent: float = 8.0, wrap: bool = True) -> None:
    """Show names and values in two columns. Both are plain text: neither is a format or an ImGui id."""
    column = indent * imgui.get_font_size()
    for name, value in rows:
        dim_text(name)
        imgui.same_line(max(column, imgui.get_item_rect_size().x + imgui.get_font_size()))
        imgui.push_text_wrap_pos(0.0 if wrap else -1.0)
        imgui.text_unformatted(f"{value:.4g}" if isinstance(value, float) else str(value)[:300])
        imgui.pop_text_wrap_pos()


def dim_text(text: str) -> None:
    imgui.push_style_color(imgui.Col_.text, imgui.get_style_color_vec4(imgui.Col_.text_disabled))
    imgui.text_unformatted(text)
    imgui.pop_style_color()


def packed(colour: Vec3, alpha: float = 1.0) -> int:
    """Return an sRGB colour as ImGui's draw lists take it."""
    return imgui.get_color_u32(imgui.ImVec4(*colour, alpha))
