"""The thin shell that gives an `Endpoint` a socket, a clock and a thread."""

import queue
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, Protocol

from xrapp.errors import XrappError
from xrapp.net.addresses import show_address
from xrapp.net.wire import Address, Datagram, Endpoint

_BATCH = 64
_LONGEST_SLEEP = 0.05
_OVERDUE = 0.015
"""Seconds for which a tick leaves the socket to the thread. Looking costs a call, and maybe the core."""
_BUFFER_BYTES = 4 << 20


class Port(Protocol):
    """What runs an `Endpoint`: a real socket, or a simulated one."""

    @property
    def lock(self) -> AbstractContextManager[Any]:
        """To be held while touching the endpoint."""

    def now(self) -> float:
        """Return the seconds on the endpoint's clock."""

    def local_time(self, instant: float) -> float:
        """Return the same for a `Frame.instant`."""

    def catch_up(self) -> None:
        """Give the endpoint what has arrived. The caller holds the lock."""

    def flush(self) -> None:
        """Send what the endpoint has to send. The caller holds the lock."""

    def wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        """Let the endpoint run until `condition` holds, for at most `seconds`."""

    def close(self) -> None: ...


def open_socket(address: Address) -> socket.socket:
    """Return a UDP socket that never blocks."""
    try:
        udp = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, socket.SOCK_DGRAM)
    except OSError as error:
        raise XrappError(f"No socket for {show_address(address)}: {error.strerror}. Try IPv4.") from None
    try:
        udp.bind(address)
    except OSError as error:
        udp.close()
        raise XrappError(
            f"Cannot listen on {show_address(address)}: {error.strerror}. "
            "Choose a port that no other program uses, and an address of this machine."
        ) from None
    udp.setblocking(False)
    for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
        with suppress(OSError):
            udp.setsockopt(socket.SOL_SOCKET, option, _BUFFER_BYTES)
    return udp


class UdpPort:
    """A `Port` whose clock starts at 0. Its own thread keeps the link alive while the frame loop stalls.

    That thread makes no system call while it holds the lock: after each it must win the interpreter and a
    core again, and a tick would wait for that. A loop that never rests reads the socket in `catch_up`.
    Another thread sends for the tick, since a datagram to a relay on this machine can cost it the core.
    """

    def __init__(self, endpoint: Endpoint, udp: socket.socket) -> None:
        self.lock = threading.Lock()
        self.address: Address = udp.getsockname()[:2]
        self._endpoint, self._socket = endpoint, udp
        self._start = time.perf_counter()
        self._arrived: deque[tuple[bytes, Address, float]] = deque()
        self._emptied = 0.0
        self._closing = False
        self._outgoing: queue.SimpleQueue[list[Datagram]] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []

    def now(self) -> float:
        return time.perf_counter() - self._start

    def local_time(self, instant: float) -> float:
        return instant - self._start

    def start(self) -> "UdpPort":
        """Serve in the background."""
        for job in (self._serve, self._send_outgoing):
            self._threads.append(threading.Thread(target=job, name="xrapp-udp", daemon=True))
            self._threads[-1].start()
        return self

    def catch_up(self) -> None:
        if self.now() - self._emptied > _OVERDUE:
            self._receive()
        self._deliver()

    def flush(self) -> None:
        if datagrams := self._endpoint.poll(self.now()):
            (self._outgoing.put if self._threads else self._send)(datagrams)

    def wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = self.now() + seconds
        while True:
            with self.lock:
                if condition():
                    return True
            if self.now() > deadline:
                return False
            time.sleep(0.005)

    def close(self) -> None:
        self._closing = True
        self._outgoing.put([])
        for thread in self._threads:
            thread.join()
        self._socket.close()

    def _serve(self) -> None:
        while not self._closing:
            self._receive()
            with self.lock:
                self._deliver()
                out, due = self._endpoint.poll(self.now()), self._endpoint.due
            self._send(out)
            select.select([self._socket], [], [], min(max(due - self.now(), 0.0), _LONGEST_SLEEP))

    def _send_outgoing(self) -> None:
        while datagrams := self._outgoing.get():
            self._send(datagrams)

    def _receive(self) -> None:
        for _ in range(_BATCH):
            try:
                data, source = self._socket.recvfrom(2048)
            except BlockingIOError:
                self._emptied = self.now()
                return
            except OSError:  # Windows reports here a closed port that we sent to, and an oversized datagram.
                continue
            self._arrived.append((data, source[:2], self.now()))

    def _deliver(self) -> None:
        while self._arrived:
            self._endpoint.receive(*self._arrived.popleft())

    def _send(self, datagrams: list[Datagram]) -> None:
        for data, address in datagrams:
            with suppress(OSError):  # A full buffer or a network that is down is loss like any other.
                self._socket.sendto(data, address)
