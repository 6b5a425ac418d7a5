"""Addresses as users type them."""

import ipaddress
import re
import socket

from xrapp.errors import XrappError
from xrapp.net.wire import Address

LOOPBACK = "127.0.0.1"


def parse_address(text: str, listening: bool = False) -> Address:
    """Resolve `[HOST:]PORT`. A listener may give port 0 for any free one."""
    found = re.fullmatch(r"(?:(?:\[([^\]]+)\]|([^:\[\]]*)):)?([0-9]{1,5})", text.strip())
    if not found or not (0 if listening else 1) <= int(found[3]) <= 65535:
        raise XrappError(
            f"{text!r} is not an address. Write HOST:PORT or PORT, with a port from 1 to 65535, "
            "such as 192.168.1.20:9000, [::1]:9000 or 9000."
        )
    host, port = found[1] or found[2] or LOOPBACK, int(found[3])
    try:
        choices = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    except (OSError, ValueError):
        raise XrappError(
            f"The host {host!r} was not found. Check its name, or give its IP address."
        ) from None
    # A relay listens on IPv4 unless told, and `localhost` often resolves to IPv6 first.
    best = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
    return str(best[4][0]), port


def show_address(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(address: Address) -> bool:
    return ipaddress.ip_address(address[0]).is_loopback


def reachable(address: Address) -> Address:
    """Return where this machine reaches something that listens on `address`."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(address[0], address[0]), address[1]


def source_for(target: Address) -> Address:
    """Return what to bind a socket to that talks to `target`: loopback wherever that is enough."""
    if ":" in target[0]:
        return ("::1" if is_loopback(target) else "::"), 0
    return (LOOPBACK if is_loopback(target) else "0.0.0.0"), 0
