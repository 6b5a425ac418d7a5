"""The page in the headset's browser as a driver. It never waits: the server has a thread of its own."""

import time
from typing import Any

from xrapp.net.addresses import show_address
from xrapp.net.wire import Address
from xrapp.tracking.blending import LONGEST_BRIDGE
from xrapp.tracking.driver import Driver, DriverOptions, Presented
from xrapp.tracking.frame import Frame, Intent
from xrapp.world.scene import Scene
from xrapp.world.state import State

from ..headset import haptics, sticks
from ..headset.inbox import Inbox
from ..headset.listening import ServerThread, UsbTunnel, is_localhost, listen, own_address
from ..headset.reports import STREAMING, Reports
from .assets import Assets
from .credentials import TRIES, Pairing, tls_context
from .link import Link
from .server import PageServer
from .view import View

_UNSEEN = 2.0
"""Seconds without a hand or a head after which the status says so."""
_DETAILS = {
    "waiting": "No browser has opened the page yet.",
    "insecure": "The page has no secure context, so it gets no headset. Open the printed address.",
    "unsupported": "The page is open in a browser that has no headset. Open it in the headset's own browser.",
    "not_entered": "The page is open, but not entered yet. Press Enter VR on it.",
    "denied": "The browser gave no permission to enter. Allow it in the site's settings, and press Enter VR.",
    "hands_denied": "The browser gave no permission for hand tracking. Allow it, and enter again.",
    "no_hands": "No hands are tracked. Hold them in view, and turn on the headset's hand tracking.",
    "no_head": "The headset does not know where it is. It may need more light.",
    "menu": "The headset shows its own menu, and keeps the hands to itself meanwhile.",
    "asleep": "The headset is asleep, or shows something else.",
    "stalled": "Poses are late: the link has stalled. USB or a nearer access point is steadier.",
    "lost": "The connection to the page is lost. The page connects again by itself while it is open.",
    STREAMING: "Poses are arriving.",
    "no_code": "A page without the pairing code was refused. The code is the end of the printed address.",
    "wrong_code": "A page with a wrong pairing code was refused. The code is the end of the printed address.",
    "locked": f"A page was refused, because pairing pauses after {TRIES} wrong codes. Wait, or start anew.",
    "other_origin": "A page of another origin was refused.",
    "second_browser": "A second browser was refused, because one is streaming. Leave VR in that one first.",
    "outdated": "A page of another version of xrapp was refused. Load it again.",
    "oversized": "An oversized message was refused, and its connection closed.",
    "malformed": "A malformed message was refused.",
    "empty": "The browser gave a pose of zeros or NaN, which counts as not tracked.",
}


class WebXrDriver(Driver):
    """Each change of status becomes a `device_status` event."""

    display_name = "browser"
    hand_controls = False

    def __init__(self, address: Address, options: DriverOptions) -> None:
        scene, shows_names = options.scene or Scene(), options.extra.get("name_tags", True)
        self._inbox, self._reports, self._assets = Inbox(LONGEST_BRIDGE), Reports("webxr", _DETAILS), Assets()
        pairing, host = Pairing(), own_address(address)[0]
        self._link = Link(pairing, self._inbox, self._reports, lambda: View(scene, self._assets, shows_names))
        self._tls = None if is_localhost(address) else tls_context(host)
        self._listener = listen("webxr", address)
        self._port = port = self._listener.getsockname()[1]
        self._origin = f"https://{show_address((host, port))}" if self._tls else f"http://localhost:{port}"
        self.url = f"{self._origin}/{pairing.code}"
        """It holds the pairing code, so it is printed and never stored."""
        self._thread: ServerThread | None = None
        self._tunnel: UsbTunnel | None = None
        self._snap_turn, self._velocity = sticks.SnapTurn(), (0.0, 0.0)
        self._described: dict[str, Any] = {}
        self._has_controller = False

    def start(self, window: Any | None) -> None:
        link = self._link
        server = PageServer(self._listener, self._tls, self._assets, link.converse, self._reports.refuse)
        self._thread = ServerThread("webxr", server.serve)
        if self._tls is None:
            self._tunnel = UsbTunnel(self._port, lambda: link.page is not None, self._reports)
        print(f"Open in the headset's browser: {self.url}", flush=True)

    def read(self, frame: Frame) -> None:
        link, is_live = self._link, self._inbox.deliver(frame)
        for _ in range(len(link.sticks)):
            left, right = link.sticks.popleft()
            self._velocity = sticks.velocity(left)
            frame.commands += self._snap_turn.step(right) if is_live else ()
        if is_live and any(self._velocity):
            frame.intent = Intent(stick=self._velocity)
        self._has_controller = any(frame.controllers)
        while link.jumps:
            self._reports.note("recentred", **link.jumps.popleft().report())
        if (page := link.page) is not None and page.description != self._described:
            self._described = page.description
            self._reports.note("changed", **self.describe())
        frame.commands += self._reports.step(self._status(is_live))

    def observe(self, state: State) -> None:
        self._link.state = state
        if self._has_controller:
            self._link.pulses += haptics.pulses(state)

    def preload(self, image: str) -> None:
        self._link.preloads.append(self._assets.address("image", image))

    def take_presented(self) -> list[Presented]:
        presented = self._link.presented
        return [presented.popleft() for _ in range(len(presented))]

    def describe(self) -> dict[str, Any]:
        return {"runtime": "WebXR", "hands": "from a browser, perhaps of a standard size", **self._described}

    def status(self) -> dict[str, Any]:
        link, page = self._link, self._link.page
        rows = {"page": self._origin, **self._reports.rows(), "samples": self._inbox.received}
        rows |= {"round trip ms": round(page.clock.round_trip * 1000, 1)} if page else {}
        rows |= {"usb": self._tunnel.outcome} if self._tunnel else {}
        counts = {"disconnections": link.losses, "dropped samples": link.missed + self._inbox.dropped}
        return rows | {name: count for name, count in counts.items() if count}

    def close(self) -> None:
        if self._tunnel is not None:
            self._tunnel.close()
        if self._thread is not None:
            self._thread.close()
        self._listener.close()

    def _status(self, is_live: bool) -> str:
        link, page, since = self._link, self._link.page, time.perf_counter() - _UNSEEN
        if page is None:
            return "lost" if link.losses else "waiting"
        if page.status != "entered":
            return page.status
        if not is_live:
            return "stalled"
        return "no_head" if link.head_seen < since else "no_hands" if link.hands_seen < since else STREAMING
