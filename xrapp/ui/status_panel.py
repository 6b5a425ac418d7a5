"""The panel that says how a run is going: its pace, its drivers and its latest events."""

import statistics
import time
from collections import deque
from collections.abc import Sequence

from imgui_bundle import imgui

from xrapp.render.panels import facts
from xrapp.tracking.driver import Driver
from xrapp.world.state import Event, State

_REFRESH_SECONDS = 0.25
"""Figures that change every frame cannot be read."""


class StatusPanel:
    def __init__(self, drivers: Sequence[Driver]) -> None:
        self._drivers = drivers
        self._ticks: deque[float] = deque(maxlen=90)
        self._draws: deque[float] = deque([0.0], maxlen=30)
        self._events: deque[tuple[float, Event]] = deque(maxlen=5)
        self._rows: list[tuple[str, object]] = []
        self._event_rows: list[tuple[str, object]] = []
        self._refreshed = -_REFRESH_SECONDS

    def observe(self, state: State) -> str:
        """Note a tick. Return any new text that will be shown, so that its letters can be found."""
        now = time.perf_counter()
        self._ticks.append(now)
        self._events.extend((state.time, event) for event in state.events)
        if now - self._refreshed < _REFRESH_SECONDS:
            return ""
        self._refreshed = now
        tick = (now - self._ticks[0]) / max(len(self._ticks) - 1, 1)
        self._rows = [
            ("time", f"{state.time:.1f} s"),
            ("frame", f"{tick * 1e3:.1f} ms, drawing {statistics.median(self._draws) * 1e3:.1f}"),
            *([("others", ", ".join(person.name for person in state.others))] if state.others else []),
            *(
                (name.replace("_", " "), ("no", "yes")[value] if isinstance(value, bool) else value)
                for driver in self._drivers
                for name, value in driver.status().items()
            ),
        ]
        self._event_rows = [(f"{when:.1f}", describe_event(event)) for when, event in reversed(self._events)]
        return "".join(str(value) for _, value in (*self._rows, *self._event_rows))

    def note_drawing(self, seconds: float) -> None:
        self._draws.append(seconds)

    def draw(self) -> None:
        widest = max((imgui.calc_text_size(name).x for name, _ in self._rows), default=0.0)
        facts(self._rows, min(max(widest / imgui.get_font_size() + 1.5, 6.5), 12.0))
        if self._event_rows:
            imgui.separator_text("Events")
            facts(self._event_rows, 3.5)


_TELLING_KEYS = {
    "trial_start": ("trial", "factors", "person"),
    "trial_end": ("trial", "results", "person"),
    "question": ("text", "person"),
    "answer": ("answer", "text", "person"),
    "stimulus_on": ("id", "person"),
    "stimulus_off": ("id", "person"),
}
"""What is shown of events that have too many values to be read without their keys."""


def describe_event(event: Event) -> str:
    """Return an event in one short line."""
    data = {key: event.data[key] for key in _TELLING_KEYS.get(event.name, event.data) if key in event.data}
    words = (
        ("" if value else "not ") + key if isinstance(value, bool) else _brief(value)
        for key, value in data.items()
    )
    return " ".join([event.name, *words])[:120].replace("\n", " ")


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_brief, value[:4]))})"
    if isinstance(value, dict):
        return " ".join(f"{key}={_brief(each)}" for key, each in value.items())
    return f"{value:z.2f}" if isinstance(value, float) else str(value)
