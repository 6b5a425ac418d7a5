"""Letting a headset reach this computer: a port, a thread that serves it, and adb's tunnel over USB."""

import asyncio
import os
import socket
import subprocess
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from shutil import which

from xrapp.errors import XrappError
from xrapp.net.addresses import show_address
from xrapp.net.wire import Address

from .reports import Reports

_ADB_EVERY, _ADB_PATIENCE = 3.0, 10.0


def is_localhost(address: Address) -> bool:
    """Whether it is where `localhost` leads, and so where a tunnel over USB ends."""
    return address[0] in ("127.0.0.1", "::1")


def listen(driver: str, address: Address, kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
    """Return a socket that is bound to `address`."""
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    try:
        if kind == socket.SOCK_STREAM:
            return socket.create_server(address, family=family)
        datagrams = socket.socket(family, kind)
        try:
            datagrams.bind(address)
        except OSError:
            datagrams.close()
            raise
        return datagrams
    except OSError as error:
        raise XrappError(
            f"{driver} cannot listen on {show_address(address)}: {os.strerror(error.errno or 0)}. Give a "
            f"port that no other program has, and for Wi-Fi this computer's address: {driver}:[ADDRESS:]PORT"
        ) from None


def own_address(address: Address) -> Address:
    """Return what to type in a headset to reach a listener on `address`, which may stand for all."""
    if address[0] not in ("0.0.0.0", "::"):
        return address
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        # This sends nothing. It asks the system which address it would use towards a reserved one.
        probe.connect(("192.0.2.1", 9))
        return probe.getsockname()[0], address[1]
    return socket.gethostname(), address[1]


class ServerThread:
    """It runs `serve`, which waits for the awaitable that it is given, until `close`."""

    def __init__(self, name: str, serve: Callable[[Awaitable[object]], Awaitable[None]]) -> None:
        self._serve, self._loop, self._closing = serve, asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        with suppress(RuntimeError):  # It has ended already.
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(3.0)

    def _run(self) -> None:
        async def main() -> None:
            await self._serve(self._closing.wait())

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(main())


class UsbTunnel:
    """Runs `adb reverse` until `is_connected()`, and again after a loss: a pulled cable ends the tunnel."""

    def __init__(self, port: int, is_connected: Callable[[], bool], reports: Reports) -> None:
        self._adb, self._closing, self._reports = which("adb"), threading.Event(), reports
        self.outcome = "starting"
        if self._adb:
            threading.Thread(target=self._keep, args=(port, is_connected), name="adb", daemon=True).start()
        else:
            self._tell("adb is not installed")

    def close(self) -> None:
        self._closing.set()

    def _keep(self, port: int, is_connected: Callable[[], bool]) -> None:
        command = [str(self._adb), "reverse", f"tcp:{port}", f"tcp:{port}"]
        while not self._closing.is_set():
            if not is_connected() or self.outcome != "ready":
                self._tell(_outcome(command))
            self._closing.wait(_ADB_EVERY)

    def _tell(self, outcome: str) -> None:
        if outcome not in (self.outcome, "ready"):
            advice = "For Wi-Fi, give this computer's address before the port."
            self._reports.note("no_usb", detail=f"There is no way in over USB ({outcome}). {advice}")
        self.outcome = outcome


def _outcome(command: list[str]) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ADB_PATIENCE, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"adb failed: {error}"
    lines = [line for line in done.stderr.decode(errors="replace").splitlines() if not line.startswith("*")]
    return "ready" if done.returncode == 0 else (lines or ["adb failed"])[0][:200]
