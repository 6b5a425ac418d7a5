"""A relay on a real socket: in this process for `xrapp relay`, and in a child process for `--host`."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from xrapp.errors import XrappError
from xrapp.net.addresses import is_loopback, show_address
from xrapp.net.keys import NO_KEY
from xrapp.net.relay import Relay
from xrapp.net.udp import UdpPort, open_socket
from xrapp.net.wire import Address

_DRAIN_SECONDS = 2.0


class Server:
    """Serves in a thread until it is closed."""

    def __init__(
        self,
        address: Address,
        key: bytes,
        allow_no_key: bool = False,
        log: Callable[[str], None] | None = None,
        host: str = "",
    ) -> None:
        if key == NO_KEY and not allow_no_key and not is_loopback(address):
            raise XrappError(
                f"Without a key, anyone who reaches {show_address(address)} could join and listen. Make one "
                "with `xrapp key` and put it in XRAPP_KEY or --key-file, or accept the risk with --no-key."
            )
        udp = open_socket(address)
        # Rooms keep Unix time, so that their clock runs on across a restart.
        self.relay = Relay(key, time.time(), log, host)
        self._port = UdpPort(self.relay, udp).start()
        self.address = self._port.address

    def close(self) -> None:
        """Deliver the last messages, and tell everyone."""
        self._port.wait_for(lambda: self.relay.is_drained, _DRAIN_SECONDS)
        with self._port.lock:
            self.relay.say_goodbye()
            self._port.flush()
        self._port.close()


class ChildServer:
    """A `Server` in a process of its own, which ends with this one however that ends.

    A thread would wait 5 ms for the interpreter after each datagram while the host compiles or loads,
    and would take its work out of the host's frames.
    """

    def __init__(self, address: Address, key: bytes, allow_no_key: bool, host: str) -> None:
        command = [sys.executable, "-P", "-m", "xrapp.net.server"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._child.stdin and self._child.stdout
        with suppress(OSError):
            self._child.stdin.write(json.dumps([address, key.hex(), allow_no_key, host]).encode() + b"\n")
            self._child.stdin.flush()
        answer = json.loads(self._child.stdout.readline() or '"The relay did not start. Try `xrapp relay`."')
        if isinstance(answer, str):
            self.close()
            raise XrappError(answer)
        self.address: Address = (answer[0], answer[1])

    def close(self) -> None:
        try:
            self._child.communicate(timeout=2 * _DRAIN_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()


def _serve_parent() -> None:
    # Ctrl-C reaches both processes, and the parent still has its last messages to send.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    (name, port), key, allow_no_key, host = json.loads(sys.stdin.readline())
    try:
        server = Server((name, port), bytes.fromhex(key), allow_no_key, host=host)
    except XrappError as error:
        print(json.dumps(str(error)))
        return
    print(json.dumps(server.address), flush=True)
    sys.stdin.read()
    server.close()


if __name__ == "__main__":
    _serve_parent()
