"""Listens for hand-tracking-streamer on UDP and on TCP at once, so that either choice in the app works."""

import asyncio
import math
import socket
import time
from collections.abc import Awaitable
from contextlib import ExitStack
from typing import Any

from xrapp.net.addresses import show_address
from xrapp.net.wire import Address
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Frame

from ..headset.inbox import Inbox
from ..headset.listening import ServerThread, UsbTunnel, is_localhost, listen, own_address
from ..headset.reports import STREAMING, Reports
from .lines import LineReader

_HOLD = 0.1
"""Seconds for which a pose stands. The app tells of a lost hand only by sending none."""
_QUIET = 2.0
"""Seconds without a hand after which the status says so, and another headset may take over."""
_LONGEST_LINE, _MOST_CONNECTIONS = 4096, 16
_DETAILS = {
    "waiting": "Nothing has come from the app yet. Check its address and port, and the firewall.",
    "no_hands": "The app sends no hands. They are out of view, or the app or the link has stopped.",
    STREAMING: "Hands are arriving.",
    "malformed": "A line that is no head, wrist or hand was refused.",
    "oversized": "An oversized line was refused, and its connection closed.",
    "second_headset": "A second headset was refused, because one is streaming. Give each its own port.",
}


class HtsDriver(Driver, asyncio.DatagramProtocol):
    hand_controls = False

    def __init__(self, address: Address, udp_port: int | None = None) -> None:
        with ExitStack() as exits:
            self._tcp = exits.enter_context(listen("hts", address))
            self.address: Address = self._tcp.getsockname()[:2]
            udp_address = (address[0], udp_port or self.address[1])
            self._udp = exits.enter_context(listen("hts", udp_address, socket.SOCK_DGRAM))
            self._exits = exits.pop_all()
        self._udp_port = udp_address[1]
        self._inbox, self._reports = Inbox(_HOLD), Reports("hts", _DETAILS)
        self._datagrams = LineReader()
        self._writers: list[asyncio.StreamWriter] = []
        self._sender, self._heard, self._hands_seen = "", -math.inf, -math.inf
        self._stamps: dict[str, float] = {}
        # It listens from now on, or lines from before the run would wait and then seem new.
        self._has_started = False
        self._exits.callback(ServerThread("hts", self._serve).close)

    def start(self, window: Any | None) -> None:
        self._has_started = True
        if is_localhost(self.address):
            tunnel = UsbTunnel(self.address[1], lambda: bool(self._writers), self._reports)
            self._exits.callback(tunnel.close)
        where = show_address(own_address(self.address))
        print(
            f"Waiting for hand-tracking-streamer at {where} (TCP), and on UDP port {self._udp_port}",
            flush=True,
        )

    def read(self, frame: Frame) -> None:
        self._inbox.deliver(frame)
        has_hands = time.perf_counter() - self._hands_seen < _QUIET
        frame.commands += self._reports.step(
            STREAMING if has_hands else "no_hands" if self._sender else "waiting"
        )

    def describe(self) -> dict[str, Any]:
        hands = "21 measured points each; the palm, the metacarpals and the fingers' rotations are derived"
        return {"runtime": "hand-tracking-streamer", "hands": hands}

    def status(self) -> dict[str, Any]:
        rows = {
            "address": show_address(self.address),
            **self._reports.rows(),
            "samples": self._inbox.received,
        }
        return rows | ({"dropped samples": self._inbox.dropped} if self._inbox.dropped else {})

    def close(self) -> None:
        self._exits.close()

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        for line in data.splitlines():
            self._take(self._datagrams, line, addr[0])

    async def _serve(self, until: Awaitable[object]) -> None:
        datagrams, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, sock=self._udp)
        server = await asyncio.start_server(self._read_lines, sock=self._tcp, limit=_LONGEST_LINE)
        await until
        datagrams.close()
        server.close()
        for writer in self._writers:
            writer.close()
        await asyncio.sleep(0.01)

    async def _read_lines(self, stream: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Each hand and the head has a connection. One whose headset has left never ends by itself."""
        self._writers.append(writer)
        for old in self._writers[:-_MOST_CONNECTIONS]:
            old.close()
        reader = LineReader()
        try:
            while True:
                self._take(reader, await stream.readuntil(), writer.get_extra_info("peername")[0])
        except asyncio.LimitOverrunError:
            self._reports.refuse("oversized")
        except (OSError, asyncio.IncompleteReadError):
            pass  # A line that was cut short may end in the middle of a number.
        finally:
            self._writers.remove(writer)
            writer.close()

    def _take(self, reader: LineReader, line: bytes, sender: str) -> None:
        if not self._has_started:
            return
        now = time.perf_counter()
        if sender != self._sender and now - self._heard < _QUIET:
            self._reports.refuse("second_headset")
            return
        try:
            reading = reader.read(text) if (text := line.decode().strip()) else None
        except ValueError:
            self._reports.refuse("malformed")
            return
        if reading is None:
            return
        self._sender, self._heard, (key,) = sender, now, reading.keys
        stamp = reading.device_time
        if 0 <= self._stamps.get(key, math.nan) - stamp < _QUIET:
            return  # It is repeated, or was overtaken on the way.
        self._stamps[key] = stamp
        if reading.head is None:
            self._hands_seen = now
        self._inbox.put(reading, now if math.isnan(stamp) else math.nan, key)
