"""The headset as a driver and a display. It outlives its sessions, so a run goes on without one."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import xr

from xrapp.errors import XrappError, warn
from xrapp.hands.hand import Hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import HandModel
from xrapp.hands.poses import POSES
from xrapp.hands.rolls import mend_rolls
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2
from xrapp.tracking.driver import Display, DriverOptions, Eye, Presented
from xrapp.tracking.frame import Command, Controller, Frame, Intent
from xrapp.world.state import State

from ..headset import haptics, sticks
from .api import CallError
from .connection import Connection, Search
from .runtime import SOURCES
from .session import InstanceLostError, Session, SessionLostError
from .swapchains import ImageTimeoutError

T = TypeVar("T")

_FAILURES = (CallError, SessionLostError, ImageTimeoutError)


class OpenXrDriver(Display):
    """Each change of status becomes a `device_status` event."""

    changes_past_ticks = False
    display_name = "headset"

    def __init__(self, options: DriverOptions) -> None:
        wanted = {**options.extra, "upper_body": options.extra.get("body_tracking")}
        self._asked = tuple(field for field in SOURCES if wanted.get(field))
        self._sources: dict[str, str] = {}
        """The extension that gives each of those, in the latest session."""
        self._connection = Connection(self._asked)
        self._wants_pictures = bool(options.extra.get("screenshot") or options.extra.get("video"))
        self._session: Session | None = None
        self._search: Search | None = None
        self._window: Any = None
        self._owns_window = self._is_exiting = False
        self._offset = Pose()
        self._status, self._holding = "waiting", ["nothing", "nothing"]
        self._reports: list[dict[str, Any]] = []
        """The `device_status` events that the next frame will carry."""
        self._described: dict[str, Any] = {}
        self._snap_turn = sticks.SnapTurn()
        self._losses = 0
        self._instant: float | None = None
        self._state_time = math.nan
        self._presented: list[Presented] = []

    def start(self, window: Any | None) -> None:
        mend_rolls(from_hinges(Side.LEFT, Pose(), POSES["relaxed"]))  # It must not compile in mid-run.
        self._window = window or self._hidden_window()
        with suppress(CallError):
            self._open_session()
            return
        # A first start compiles for a minute, in which the headset may sleep or the runtime restart.
        if self._connection.runtime.is_replaceable:
            self._connection.runtime.close()
            self._connection = Connection(self._asked)
        try:
            self._open_session()
        except CallError as error:
            raise XrappError(
                f"{self._connection.runtime.name} could not start a session ({error}). "
                "Close other VR apps, restart the runtime, and run `xrapp doctor`."
            ) from None

    def wait_frame(self) -> float | None:
        if self._search is not None and self._search.found is not None:
            self._connection, self._search = self._search.found, None
            self._reopen_session()
        instant = self._instant = self._guarded(self._next_frame)
        self.refresh_rate = (self._session and self._session.refresh_rate) or self.refresh_rate
        self._report_description()
        return instant

    def read(self, frame: Frame) -> None:
        self._holding = ["nothing", "nothing"]
        self._guarded(lambda session: self._read(session, frame))
        frame.commands += tuple(Command.of("device_status", **each) for each in self._reports)
        self._reports.clear()

    def observe(self, state: State) -> None:
        self._state_time = state.time
        for side, seconds, strength in haptics.pulses(state):
            if self._holding[side] == "controller":
                self.vibrate(side, seconds, strength)

    def vibrate(self, side: Side, seconds: float, strength: float) -> None:
        if self._session is not None and self._session.state == xr.SessionState.FOCUSED:
            self._session.controllers.sides[side].vibrate(seconds, strength)

    def acquire_eyes(self) -> list[Eye]:
        return self._guarded(Session.acquire_eyes) or []

    def submit(self) -> None:
        is_shown = self._guarded(lambda session: session.end_frame(self.passthrough))
        if self._instant is not None:
            late = max(time.perf_counter() - self._instant, 0.0)
            self._presented = [Presented(self._state_time, self._instant, is_blank=not is_shown, late=late)]

    def take_presented(self) -> list[Presented]:
        presented, self._presented = self._presented, []
        return presented

    @property
    def hand_models(self) -> tuple[HandModel | None, HandModel | None]:
        trackers = self._session.trackers if self._session else []
        return (trackers[0].model, trackers[1].model) if trackers else (None, None)

    @property
    def finished(self) -> bool:
        return self._is_exiting and not self._reports

    def describe(self) -> dict[str, Any]:
        """Return the runtime, the headset and its refresh rate in Hz, which is None until it is known."""
        runtime = self._connection.runtime
        return {
            "runtime": runtime.name,
            "runtime_version": runtime.version,
            "headset": runtime.headset,
            "refresh_rate": (self._session and self._session.refresh_rate) or self.refresh_rate,
            **self._sources,
        }

    def status(self) -> dict[str, Any]:
        runtime, session = self._connection.runtime, self._session
        rows = {"headset": f"{runtime.headset} ({runtime.name})", "session": self._status}
        if session is not None:
            rows["eye image"] = "{} x {}".format(*session.swapchains.sizes[0])
            rows["depth"] = "submitted" if session.swapchains.has_depth else "not taken"
            rows["floor"] = session.space.name
            rows["tracking"] = "left {}, right {}".format(*self._holding)
        return rows | ({"disconnections": self._losses} if self._losses else {})

    def close(self) -> None:
        self._close_session()
        if self._search is not None:
            self._search.cancel()
        else:
            self._connection.runtime.close()
        if self._owns_window:
            self._window.close()

    def _next_frame(self, session: Session) -> float | None:
        session.end_frame()  # Nobody draws in a headless run.
        session.poll()
        self._is_exiting = session.state == xr.SessionState.EXITING
        return session.begin_frame() if session.is_running and not self._is_exiting else None

    def _read(self, session: Session, frame: Frame) -> None:
        if not (session.is_running and session.time) or self._is_exiting:
            return
        frame.device_time = session.time / 1e9
        head = session.head
        frame.head = head or frame.head
        if not session.is_worn or session.state != xr.SessionState.FOCUSED or not session.controllers.sync():
            return
        hands, controllers, (left, right) = zip(*(self._read_side(session, side, head) for side in Side))
        frame.hands = (hands[0] or frame.hands[0], hands[1] or frame.hands[1])
        frame.controllers = (controllers[0] or frame.controllers[0], controllers[1] or frame.controllers[1])
        for field, (_, tracker) in session.extras.items():
            setattr(frame, field, tracker.read(session.space, session.time) or getattr(frame, field))
        if any(velocity := sticks.velocity(left)):
            frame.intent = Intent(stick=velocity)
        frame.commands += self._snap_turn.step(right)

    def _read_side(
        self, session: Session, side: Side, head: Pose | None
    ) -> tuple[Hand | None, Controller | None, Vec2]:
        tracker = session.trackers[side] if session.trackers else None
        hand = tracker.read(session.space, session.time, head) if tracker else None
        is_made_up = tracker is not None and tracker.is_from_controller
        controller, stick = session.controllers.sides[side].read(
            session.space, session.time, hand, is_made_up
        )
        if controller and is_made_up:
            hand = None  # Its fingers were not measured, and must not be recorded as if they were.
        self._holding[side] = "controller" if controller else "hand" if hand else "nothing"
        return hand, controller, stick

    def _guarded(self, work: Callable[[Session], T]) -> T | None:
        """Do `work` if there is a session. If it fails, give the session up and look for the headset."""
        if self._session is None:
            return None
        try:
            return work(self._session)
        except _FAILURES as error:
            self._close_session()
            if type(error) is SessionLostError and self._connection.runtime.was_told_to_quit():
                self._is_exiting = True
                self._report("exiting")
                return None
            self._losses += 1
            self._report("lost", cause=str(error))
            warn(f"The headset was lost ({error}). The run goes on, and uses it again when it is back.")
            is_sound = not isinstance(error, InstanceLostError)
            if isinstance(error, CallError):
                is_sound = error.result == xr.Result.ERROR_SESSION_LOST
            self._search = Search(self._connection, is_sound)
            return None

    def _open_session(self) -> None:
        runtime, actions = self._connection.runtime, self._connection.actions
        self._session = Session(runtime, actions, self._window, self._offset, self._report)
        self._sources = {field: extension for field, (extension, _) in self._session.extras.items()}

    def _reopen_session(self) -> None:
        try:
            self._open_session()
        except (CallError, XrappError) as error:
            warn(f"The headset is back, but does not start yet: {error}")
            self._search = Search(self._connection, is_instance_sound=False)
        else:
            self._report("reconnected")

    def _close_session(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            self._offset, self.refresh_rate = session.space.offset, session.refresh_rate
            session.close()

    def _report(self, status: str, **details: Any) -> None:
        if status == "put_on" and self._session is not None:
            self._status = self._session.status
        elif status not in ("recentred", "changed"):
            self._status = status
        self._reports.append({"device": "openxr", "status": status} | details)

    def _report_description(self) -> None:
        """A session's start carries the description, and any later change has an event of its own."""
        starts = [each for each in self._reports if each["status"] == "starting"]
        if self._session is None or not (starts or self._described):
            return
        description = self.describe()
        if starts:
            starts[-1] |= description
        elif description != self._described:
            self._report("changed", **description)
        self._described = description

    def _hidden_window(self) -> Any:
        """A session needs a GL context even if nothing is drawn."""
        if self._wants_pictures:
            raise XrappError(
                "A headset and pictures need the window. Leave out --headless, and use a desktop."
            )
        from xrapp.render.window import Window

        window = Window(size=(64, 64), visible=False)
        self._owns_window = True
        warn("A headless run only tracks: the headset shows nothing. Leave out --headless to see the world.")
        return window
