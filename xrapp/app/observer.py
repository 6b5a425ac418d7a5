"""What an experimenter sees and does in a room: who is tracked, who is recording, and lining people up."""

import math
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from xrapp.hands.hand import HandStatus
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State

if TYPE_CHECKING:
    from xrapp.app.loop import Loop
    from xrapp.render.window import Window

PARTS = ("head", "left", "right")
COLOCATE_KEY = "F6"

_SILENT_SECONDS = 0.5
_STAGES = {
    "colocation_touch": "touching the second mark",
    "colocation_done": "lined up",
    "colocation_lost": "no longer lined up",
}
_FLYING_HELP = {"W A S D": "fly the camera", "Q E": "down, up"}


def lost_parts(person: Person) -> tuple[str, ...]:
    """Return which of `PARTS` no device tracks. A hand on a controller counts as tracked."""
    body = person.body
    has_head = person.head is not None and (body is None or body.source[humanoid.HEAD] != Source.INFERRED)
    hands = (shown is not None and shown.status != HandStatus.LOST for shown in person.hands)
    return tuple(part for part, is_tracked in zip(PARTS, (has_head, *hands)) if not is_tracked)


class Roster:
    """What the States have told of each other person in the room."""

    def __init__(self) -> None:
        self.lost: dict[str, dict[str, float]] = {}
        """For each player, the seconds for which each lost part has been so."""
        self.recording: dict[str, bool] = {}
        self.lining_up: dict[str, str] = {}
        """How far each has come, or their residual."""
        self._observers: set[str] = set()
        self._heard: dict[str, tuple[float, float]] = {}
        self._time = math.nan

    def observe(self, state: State) -> None:
        for event in state.events:
            with suppress(KeyError, TypeError, ValueError):
                self._hear(event)
        dt, self._time = max(0.0, state.time - self._time), state.time
        players = [person for person in state.others if person.name not in self._observers]
        for person in players:
            if person.name not in self._heard or person.time != self._heard[person.name][0]:
                self._heard[person.name] = (person.time, state.time)
        self.lost = {
            person.name: {
                part: self.lost.get(person.name, {}).get(part, 0.0) + dt for part in self._lost(person)
            }
            for person in players
        }

    def _lost(self, person: Person) -> tuple[str, ...]:
        """Someone whose poses have stopped coming is shown frozen, which must not pass for tracked."""
        return PARTS if self._time - self._heard[person.name][1] > _SILENT_SECONDS else lost_parts(person)

    def _hear(self, event: Event) -> None:
        name = event.name
        if name in ("peer_joined", "peer_left") and "person" not in (data := event.data):
            self._observers.discard(data["name"])
            for known in (self.recording, self.lining_up, self._heard):
                known.pop(data["name"], None)
            if data.get("observer"):
                self._observers.add(data["name"])
        elif name == "recording_status":
            self.recording[event.data["person"]] = bool(event.data["on"])
        elif name == "colocation_asked":
            self.lining_up = dict.fromkeys(self.lost, "touching the first mark")
        elif name == "colocation_residual":
            data = event.data
            self.lining_up[data["person"]] = f"{1000 * float(data['metres']):.0f} mm from {data['other']}"
        elif name in _STAGES:
            self.lining_up[event.data["person"]] = _STAGES[name]


class RoomDesk(Driver):
    """Runs beside every member of a room. It says whether they record, and gives an observer their panel."""

    live = False

    def __init__(self, loop: "Loop") -> None:
        self.roster = Roster()
        self._loop = loop
        self._window: Window | None = None
        self._announced: bool | None = None
        self._order: Event | None = None
        """An observer's last order to record, which someone who joins later is given too."""
        self._flown = time.perf_counter()

    @property
    def finite(self) -> bool:
        return False

    def start(self, window: Any | None) -> None:
        self._window = window
        if window is None:
            return
        window.help["Room"] = {COLOCATE_KEY: "line up the headsets"}
        if self._loop.settings.observer:
            from xrapp.app.observer_panel import draw_observer_panel

            window.help["Room"] |= _FLYING_HELP
            window.add_panel("Observer", lambda: draw_observer_panel(self.roster, self._loop), "F4")
            window.panels.insert(1, window.panels.pop())

    def read(self, frame: Frame) -> None:
        is_recording = self._loop.is_recording
        if is_recording != self._announced:
            self._announced = is_recording
            frame.commands += (Command.of("recording_status", on=is_recording),)
        if self._window is not None:
            if COLOCATE_KEY in self._window.controls.pressed:
                frame.commands += (Command("colocate"),)
            if self._loop.settings.observer:
                self._fly(self._window)

    def observe(self, state: State) -> None:
        is_observer = self._loop.settings.observer
        if is_observer and self._window is not None:
            self.roster.observe(state)
        for event in state.events:
            if event.name == "record" and is_observer and event.data["person"] == state.me.name:
                self._order = event if event.data.get("on") else None
            elif event.name == "peer_joined":
                self._announced = None
                if self._order is not None:
                    self._loop.send(Command.of("record", **self._order.data | {"reminder": True}))

    def _fly(self, window: "Window") -> None:
        controls, now, viewer = window.controls, time.perf_counter(), self._loop.viewer
        seconds, self._flown = min(now - self._flown, 0.1), now
        if viewer is not None:
            viewer.camera.fly(controls, seconds)
