"""`xrapp relay` in a process of its own, on loopback."""

import subprocess
import sys
from contextlib import contextmanager

from xrapp.net.addresses import parse_address
from xrapp.net.udp import open_socket
from xrapp.tracking.driver import DriverOptions
from xrapp_drivers.room import open_driver


@contextmanager
def relay_process(*arguments, port=0):
    """Yield the process, with the `address` that it listens on and the `text` to join it by."""
    command = [sys.executable, "-m", "xrapp", "relay", str(port), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            process.text = process.stdout.readline().split()[2]
            process.address = parse_address(process.text)
            yield process
        finally:
            process.terminate()


def free_port():
    with open_socket(("127.0.0.1", 0)) as udp:
        return udp.getsockname()[1]


def open_room(name, **extra):
    return open_driver("", DriverOptions(name, headless=True, extra=extra))
