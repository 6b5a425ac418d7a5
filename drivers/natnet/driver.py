"""The conversation with Motive: greet it, ask for its models, and take frames by unicast or multicast."""

import math
import select
import socket
import time
from contextlib import ExitStack, suppress

from xrapp.formats.markers.datastream import WireError
from xrapp.net.addresses import source_for
from xrapp.net.udp import open_socket
from xrapp.tracking.driver import Driver, DriverOptions

from ..stage_client import POLL_SECONDS, StageDriver, stage_address, to_stage_space
from . import packets
from .packets import Message, message

PORT = 1510
_ASK_SECONDS = 0.5
_MOST_FAULTS = 20
"""Bad datagrams with no good frame between them, after which the stream counts as unreadable."""


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return NatNetDriver(stage_address(argument, PORT))


class NatNetDriver(StageDriver):
    device = "natnet"
    advice = (
        "Check the address and the firewall. In Motive's streaming settings, turn streaming on, and set "
        "Local Interface to the address given here: on loopback, no other PC gets anything. "
        "Leave Scale at 1, since it multiplies every position."
    )

    def session(self) -> None:
        self._server: packets.Server | None = None
        self._models: packets.Models | None = None
        self._wants_models = True
        self._up: str | None = None
        self._next_ask = 0.0
        self._faults: list[WireError] = []
        """Since the last good frame."""
        self._stamp = (b"", math.nan)
        """The number and the time of the last frame."""
        with ExitStack() as stack:
            commands = stack.enter_context(open_socket(source_for(self.address)))
            stack.callback(self._send, commands, message(Message.DISCONNECT))
            sockets = [commands]
            try:
                while self.carry_on():
                    self._ask(commands)
                    if self._server and self._server.group and len(sockets) == 1:
                        sockets.append(stack.enter_context(self._join(*self._server.group)))
                    for ready in select.select(sockets, [], [], POLL_SECONDS)[0]:
                        self._receive(ready)
                        if len(self._faults) >= _MOST_FAULTS:
                            raise self._faults[-1]
                        if self._server:
                            packets.check_version(self._server.version)
            except TimeoutError:
                if self._faults:
                    raise self._faults[-1] from None
                if self._server is None:
                    raise ConnectionRefusedError from None
                raise

    def _ask(self, commands: socket.socket) -> None:
        """Repeat each question until it is answered, since any datagram may be lost."""
        if time.perf_counter() < self._next_ask:
            return
        self._next_ask = time.perf_counter() + _ASK_SECONDS
        if self._server is None:
            return self._send(commands, packets.connect_message())
        if self._up is None:
            self._send(commands, message(Message.REQUEST, b"UpAxis\0"))
        self._send(commands, message(Message.REQUEST_MODELS if self._wants_models else Message.KEEP_ALIVE))

    def _send(self, commands: socket.socket, datagram: bytes) -> None:
        with suppress(OSError):
            commands.sendto(datagram, self.address)

    def _receive(self, ready: socket.socket) -> None:
        """Take one datagram. A bad one is counted, and does not spoil those after it."""
        try:
            datagram, sender = ready.recvfrom(1 << 16)
        except OSError:  # Windows reports here that an earlier datagram found no listener.
            return
        try:
            if sender[0] == self.address[0]:
                self._handle(datagram)
        except WireError as error:
            self.refused += 1
            self._faults.append(error)

    def _handle(self, datagram: bytes) -> None:
        kind, fields = packets.split(datagram)
        if kind == Message.SERVER_INFO:
            self._server, self._next_ask = packets.read_server(fields), 0.0
        elif self._server is None:
            return
        elif kind == Message.RESPONSE and fields.left == 4:
            self._up = {0: "X", 2: "Z"}.get(fields.u32(), "Y")
        elif kind == Message.MODELS:
            self._models, self._wants_models = packets.read_models(fields, self._server.version), False
        elif kind == Message.FRAME and self._models is not None:
            frame, changed = packets.read_frame(fields, self._server.version, self._models)
            (number, seconds), self._stamp = self._stamp, (datagram[4:8], frame.time)
            if self._server.version > packets.NEWEST:
                # Only a time that moves on with the frames shows that it was read from the right place.
                if number in (b"", datagram[4:8]):
                    return
                if frame.time == seconds:
                    raise packets.unknown_layout(self._server.version)
            if changed and not self._wants_models:
                self._wants_models, self._next_ask = True, 0.0
            self.deliver(to_stage_space(frame, self._up or "Y", 1.0))
            self._faults.clear()

    def _join(self, group: str, port: int) -> socket.socket:
        """Return a socket in the multicast group, on the interface that leads to the server."""
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(self.address)
            interface = probe.getsockname()[0]
        member = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            member.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                member.bind((group, port))
            except OSError:  # Windows binds to the interface, not to the group.
                member.bind((interface, port))
            membership = socket.inet_aton(group) + socket.inet_aton(interface)
            member.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        except OSError as error:
            member.close()
            raise WireError(
                f"its multicast group cannot be joined ({error}): choose Unicast in Motive"
            ) from None
        member.setblocking(False)
        return member
