"""The conversation with the page, on the server's thread. `page/link.js` is its other end.

The page says `hello`, answers some `ping`s with `pong`, and is given a `welcome`. From then on it sends its
`status` and binary samples. Each sample is answered with the newest `view`, so none can queue behind a stall.
A page that is turned away gets the close code `REFUSED`, with the cause as the reason.
"""

import asyncio
import json
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from xrapp.net.clock import RoomClock
from xrapp.spatial.types import Vec2
from xrapp.tracking.driver import Presented
from xrapp.world.state import State

from ..headset.inbox import MAX_QUEUED, Inbox
from ..headset.recentring import Jump
from ..headset.reports import Reports
from .credentials import Pairing
from .samples import read_sample
from .space import TrackingSpace
from .view import View

PROTOCOL = 1
REFUSED = 4000
OUTSIDE = ("insecure", "unsupported", "not_entered", "denied")
INSIDE = ("entered", "hands_denied", "menu", "asleep")
"""What a page can say of itself outside and inside an immersive session."""
_FIRST_PINGS, _PING_EVERY = 6, 0.1
_PATIENCE = 5.0
"""Seconds of silence after which a connection is given up."""
_MALFORMED = (ValueError, TypeError, KeyError, OverflowError, RecursionError)


@dataclass(slots=True, eq=False)
class Page:
    """One connection of an admitted page."""

    id: str
    """It is new each time that the page is loaded."""
    status: str
    connection: ServerConnection
    view: View
    clock: RoomClock = field(default_factory=RoomClock)
    description: dict[str, Any] = field(default_factory=dict)
    shown: State | None = None
    preloaded: int = 0


class Link:
    """The loop's thread reads the public attributes, and sets `state`."""

    def __init__(
        self, pairing: Pairing, inbox: Inbox, reports: Reports, make_view: Callable[[], View]
    ) -> None:
        self._pairing = pairing
        self.page: Page | None = None
        self.state: State | None = None
        self.losses = self.missed = 0
        self.hands_seen = self.head_seen = -math.inf
        """The last instant with a hand or a controller, and with a head."""
        self.sticks: deque[tuple[Vec2, Vec2]] = deque(maxlen=8)
        self.jumps: deque[Jump] = deque(maxlen=64)
        self.presented: deque[Presented] = deque(maxlen=MAX_QUEUED)
        self.pulses: deque[tuple[int, float, float]] = deque(maxlen=8)
        self.preloads: list[str] = []
        self._inbox, self._reports, self._make_view = inbox, reports, make_view
        self._space = TrackingSpace()
        self._sender, self._number, self._stamp = "", 0, -math.inf
        """The id of the page whose samples came last, and the number and stamp of its newest."""

    async def converse(self, connection: ServerConnection) -> None:
        try:
            if (page := await self._admit(connection)) is not None:
                await self._listen(page)
        except ConnectionClosed as closed:
            if closed.sent is not None and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
                self._reports.refuse("oversized")
        except TimeoutError:
            connection.transport.abort()
        finally:
            if self.page is not None and self.page.connection is connection:
                self.page, self.losses = None, self.losses + 1

    async def _admit(self, connection: ServerConnection) -> Page | None:
        try:
            async with asyncio.timeout(_PATIENCE):
                hello = json.loads(await connection.recv())
            cause = "outdated" if hello["protocol"] != PROTOCOL else None
            if not (cause := cause or self._pairing.refusal(str(hello["code"]), str(hello["token"]))):
                page = Page(str(hello["page"]), "not_entered", connection, self._make_view())
                self._take_status(page, hello)
                for _ in range(_FIRST_PINGS):
                    async with asyncio.timeout(_PATIENCE):
                        await _ping(connection)
                        _take_pong(page, json.loads(await connection.recv()))
                # A page that nobody has entered, such as one on this computer, gives way to the headset.
                if (old := self.page) and old.id != page.id and old.status in INSIDE:
                    cause = "second_browser"
        except _MALFORMED:
            cause = "malformed"
        if cause:
            self._reports.refuse(cause)
            await connection.close(REFUSED, cause)
            return None
        self.page, self.hands_seen = page, time.perf_counter()
        if old is not None and old.id == page.id:
            old.connection.transport.abort()
        elif old is not None:
            await old.connection.close(REFUSED, "replaced")
        confirmed = self._number if page.id == self._sender else None
        await _send(connection, "welcome", token=self._pairing.token, confirmed=confirmed)
        return page

    async def _listen(self, page: Page) -> None:
        pinging = asyncio.create_task(self._keep_pinging(page))
        try:
            while self.page is page:
                async with asyncio.timeout(_PATIENCE):
                    message = await page.connection.recv()
                    try:
                        is_sample = self.page is page and self._take(page, message)
                    except _MALFORMED:
                        self._reports.refuse("malformed")
                        continue
                    if is_sample:
                        await self._show(page)
        finally:
            pinging.cancel()

    async def _keep_pinging(self, page: Page) -> None:
        with suppress(ConnectionClosed):
            while True:
                if images := self.preloads[page.preloaded :]:
                    page.preloaded += len(images)
                    await _send(page.connection, "preload", images=images)
                await _ping(page.connection)
                await asyncio.sleep(_PING_EVERY)

    def _take(self, page: Page, message: str | bytes) -> bool:
        """Return whether it was a sample."""
        if isinstance(message, bytes):
            self._take_sample(page, message)
            return True
        said = json.loads(message)
        if said["type"] == "status":
            self._take_status(page, said)
        else:
            _take_pong(page, said)
        return False

    def _take_status(self, page: Page, said: dict[str, Any]) -> None:
        if said["status"] not in OUTSIDE + INSIDE:
            raise ValueError("no status")
        rate = float(said["refresh_rate"] or 0)
        description = {
            "browser": str(said["browser"])[:300],
            "refresh_rate": rate if 0 < rate < 1000 else None,
        }
        page.status, page.description, self.hands_seen = said["status"], description, time.perf_counter()

    def _take_sample(self, page: Page, message: bytes) -> None:
        sample, now = read_sample(message), time.perf_counter()
        stamp = sample.reading.device_time
        instant = page.clock.local_time(stamp)
        if instant > now + _PATIENCE:  # Every true sample after it would seem old.
            raise ValueError("a sample from the future")
        if page.id != self._sender:
            self._sender, self._number, self._stamp = page.id, sample.number - 1, -math.inf
            self._space.restart()
        if stamp <= self._stamp:
            return
        self.missed += max(sample.number - self._number - 1, 0)
        self._number, self._stamp = sample.number, stamp
        reading, jumps = self._space.follow(sample)
        if sample.is_partly_empty:
            self._reports.refuse("empty")
        if any(reading.hands) or any(reading.controllers):
            self.hands_seen = now
        if reading.head:
            self.head_seen = now
        self._inbox.put(reading, instant)
        self.jumps += jumps
        self.sticks.append(sample.sticks)
        if not math.isnan(sample.state_time):
            self.presented.append(Presented(sample.state_time, instant, sample.lacking, sample.is_blank))

    async def _show(self, page: Page) -> None:
        if (state := self.state) is not None and state is not page.shown:
            page.shown, pulses = state, [self.pulses.popleft() for _ in range(len(self.pulses))]
            changes = page.view.changes(state, self._space.offset)
            await _send(page.connection, "view", number=self._number, pulses=pulses, **changes)


def _take_pong(page: Page, pong: dict[str, Any]) -> None:
    sent, page_time, now = float(pong["sent"]), float(pong["time"]), time.perf_counter()
    if not (now - 60 < sent <= now and 0 <= page_time < 1e11):
        raise ValueError("no answer to a ping")
    page.clock.add(sent, page_time, now)


async def _ping(connection: ServerConnection) -> None:
    await _send(connection, "ping", sent=time.perf_counter())


async def _send(connection: ServerConnection, kind: str, **fields: Any) -> None:
    await connection.send(json.dumps({"type": kind} | fields, separators=(",", ":")))
