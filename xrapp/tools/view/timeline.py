"""The play head, and the panel that plays, pauses and scrubs it."""

import bisect

import numpy as np
from imgui_bundle import imgui

from xrapp.render.controls import Controls
from xrapp.render.overlay import WHITE, YELLOW
from xrapp.render.panels import dim_text, packed
from xrapp.spatial.types import Floats
from xrapp.tools.view.subject import Subject

HELP = {"Space": "play or pause", "Left Right": "a frame (Shift: a second)", ", .": "last or next mark"}

_SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 16.0)
_MOST_LANES = 12
_NAME_LETTERS = 8


class Timeline:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.playing, self._speed = True, _SPEEDS.index(1.0)
        self.restart()

    def restart(self) -> None:
        """Go to the start of a subject whose part has changed."""
        self.time = 0.0
        self._mark_times: list[float] = []
        self._lanes = self._subject.lanes
        self._bars: dict[int, list[list[list[int]]]] = {}

    def seek(self, time: float) -> None:
        self.time = min(max(time, 0.0), self._subject.duration)

    def advance(self, seconds: float, controls: Controls) -> None:
        """Obey the keys, and play on. The end leads back to the start."""
        self._note_new_marks()
        for key in controls.pressed:
            # Between two slow frames Shift may have come and gone.
            self._press(
                key, 1.0 if "SHIFT" in (*controls.held, *controls.pressed) else self._subject.frame_seconds
            )
        if self.playing:
            at_end = self.time >= self._subject.duration
            self.seek(0.0 if at_end else self.time + seconds * _SPEEDS[self._speed])

    def draw(self) -> None:
        self._note_new_marks()
        subject, letter = self._subject, imgui.get_font_size()
        if imgui.button("Pause###play" if self.playing else "Play###play", (4 * letter, 0)):
            self.playing = not self.playing
        imgui.same_line()
        imgui.set_next_item_width(5 * letter)
        self._speed = imgui.combo("##speed", self._speed, [f"x {speed:g}" for speed in _SPEEDS])[1]
        imgui.same_line()
        imgui.text_unformatted(f"{clock_text(self.time)} of {clock_text(subject.duration)}")
        if passed := bisect.bisect_right(self._mark_times, self.time + 1e-6):
            imgui.same_line(0, 2 * letter)
            dim_text(f"{clock_text(subject.marks[passed - 1].time)}  {subject.marks[passed - 1].text}")
        self._draw_track(letter)

    def _note_new_marks(self) -> None:
        if new := self._subject.marks[len(self._mark_times) :]:
            self._mark_times += [mark.time for mark in new]
            self._bars = {}

    def _press(self, key: str, step: float) -> None:
        marks = self._mark_times
        if key == "SPACE":
            self.playing = not self.playing
            return
        if key in ("LEFT", "RIGHT"):
            self.seek(self.time + (step if key == "RIGHT" else -step))
        elif key == "COMMA":
            before = bisect.bisect_left(marks, self.time - 1e-6)
            self.seek(marks[before - 1] if before else 0.0)
        elif key == "PERIOD":
            after = bisect.bisect_right(marks, self.time + 1e-6)
            self.seek(marks[after] if after < len(marks) else self._subject.duration)
        else:
            return
        self.playing = False

    def _draw_track(self, letter: float) -> None:
        subject, pen, corner = self._subject, imgui.get_window_draw_list(), imgui.get_cursor_screen_pos()
        marks = np.repeat(self._mark_times, 2).reshape(-1, 2)
        rows = [("events" if len(marks) else "", marks, YELLOW), *subject.lanes[:_MOST_LANES]]
        left, row_height = corner.x + _NAME_LETTERS * letter, letter + 2
        width = max(int(imgui.get_content_region_avail().x - _NAME_LETTERS * letter), 8)
        scale = (width - 2) / max(subject.duration, 1e-9)
        if width not in self._bars or subject.lanes is not self._lanes:
            self._lanes = subject.lanes
            self._bars = {width: [pixel_runs(spans * scale, width) for _, spans, _ in rows]}
        for index, ((name, _, colour), runs) in enumerate(zip(rows, self._bars[width])):
            top, fill = corner.y + index * row_height, packed(colour, 0.85)
            pen.add_text((corner.x, top), packed(WHITE, 0.7), name[: 2 * _NAME_LETTERS - 1])
            pen.add_rect_filled((left, top), (left + width, top + letter), packed(WHITE, 0.1))
            for start, end in runs:
                pen.add_rect_filled((left + start, top + 1), (left + end, top + letter - 1), fill)
        head, height = left + self.time * scale, len(rows) * row_height
        pen.add_rect_filled((head, corner.y - 2), (head + 2, corner.y + height), packed(WHITE))
        imgui.set_cursor_screen_pos((left, corner.y))
        imgui.invisible_button("##track", (width, height))
        pointed = (imgui.get_mouse_pos().x - left) / scale
        if imgui.is_item_active():
            self.playing = False
            self.seek(pointed)
        elif imgui.is_item_hovered():
            first, last = np.searchsorted(marks[:, 0], (pointed - 4 / scale, pointed + 4 / scale))
            near = [f"{clock_text(mark.time)}  {mark.text}" for mark in subject.marks[first:last][:8]]
            if imgui.begin_tooltip():
                imgui.text_unformatted("\n".join(near) or clock_text(pointed))
                imgui.end_tooltip()


def pixel_runs(spans: Floats, width: int) -> list[list[int]]:
    """Merge spans (N, 2) in pixels into runs at least 2 wide, so that an hour draws as fast as a minute."""
    starts = np.clip(spans[:, 0], 0, width - 2).astype(int)
    ends = np.maximum(np.clip(spans[:, 1], 0, width).astype(int), starts + 2)
    depth = np.cumsum(np.bincount(starts, minlength=width + 1) - np.bincount(ends, minlength=width + 1))
    return np.flatnonzero(np.diff(depth > 0, prepend=False)).reshape(-1, 2).tolist()


def clock_text(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"
