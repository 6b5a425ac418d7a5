"""A relay on a real socket, as `xrapp relay` and `--host` run it."""

import time
from collections.abc import Callable

from xrapp.errors import XrappError
from xrapp.net.addresses import is_loopback, show_address
from xrapp.net.keys import NO_KEY
from xrapp.net.relay import Relay
from xrapp.net.udp import UdpPort, open_socket
from xrapp.net.wire import Address


class Server:
    def __init__(
        self,
        address: Address,
        key: bytes,
        allow_no_key: bool = False,
        log: Callable[[str], None] | None = None,
        host: str = "",
    ) -> None:
        """Listen on `address`. `port.start()` then serves."""
        if key == NO_KEY and not allow_no_key and not is_loopback(address):
            raise XrappError(
                f"Without a key, anyone who reaches {show_address(address)} could join and listen. Make one "
                "with `xrapp key` and put it in XRAPP_KEY or --key-file, or accept the risk with --no-key."
            )
        udp = open_socket(address)
        # Rooms keep Unix time, so that their clock runs on across a restart.
        self.relay = Relay(key, time.time(), log, host)
        self.port = UdpPort(self.relay, udp)

    def close(self) -> None:
        with self.port.lock:
            self.relay.say_goodbye()
            self.port.flush()
        self.port.close()
