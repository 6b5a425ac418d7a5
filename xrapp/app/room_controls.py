"""Connects a member of a room to the loop: whether they record, their keys, and an observer's panel."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame
from xrapp.world.state import Event, State

if TYPE_CHECKING:
    from xrapp.render.window import Window
    from xrapp.ui.observer_panel import ObserverPanel
    from xrapp.ui.viewer import Viewer

COLOCATE_KEY = "F6"


class RoomControls(Driver):
    """Runs beside every member of a room. It says whether they record, and gives an observer their panel."""

    changes_past_ticks = False
    live = False

    def __init__(
        self,
        is_observer: bool,
        is_recording: Callable[[], bool],
        send: Callable[[Command], None],
        viewer: Callable[[], "Viewer | None"],
    ) -> None:
        """The recorder and the viewer open after the drivers, so they are reached through functions."""
        self._is_observer, self._is_recording = is_observer, is_recording
        self._send, self._viewer = send, viewer
        self._window: Window | None = None
        self._panel: ObserverPanel | None = None
        self._announced: bool | None = None
        self._order: Event | None = None
        """An observer's last order to record, which someone who joins later is given too."""

    @property
    def finite(self) -> bool:
        return False

    def start(self, window: Any | None) -> None:
        self._window = window
        if window is None:
            return
        window.help["Room"] = {COLOCATE_KEY: "line up the headsets"}
        if self._is_observer:
            from xrapp.ui.observer_panel import ObserverPanel

            self._panel = ObserverPanel(window, self._is_recording, self._send)

    def read(self, frame: Frame) -> None:
        is_recording = self._is_recording()
        if is_recording != self._announced:
            self._announced = is_recording
            frame.commands += (Command.of("recording_status", on=is_recording),)
        if self._window is not None and COLOCATE_KEY in self._window.controls.pressed:
            frame.commands += (Command("colocate"),)
        if self._panel is not None and (viewer := self._viewer()) is not None:
            self._panel.fly(viewer.camera)

    def observe(self, state: State) -> None:
        if self._panel is not None:
            self._panel.roster.observe(state)
        for event in state.events:
            if event.name == "record" and self._is_observer and event.data["person"] == state.me.name:
                self._order = event if event.data.get("on") else None
            elif event.name == "peer_joined":
                self._announced = None
                if self._order is not None:
                    self._send(Command.of("record", **self._order.data | {"reminder": True}))
