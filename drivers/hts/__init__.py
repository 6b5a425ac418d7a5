"""Hands of their true size from hand-tracking-streamer, a free app that runs on the Quest."""

from xrapp.net.addresses import LOOPBACK, parse_address
from xrapp.tracking.driver import Driver, DriverOptions

from .driver import HtsDriver

_PRESET_TCP, _PRESET_UDP = 8000, 9000


def open_driver(argument: str, options: DriverOptions) -> Driver:
    if not argument:
        return HtsDriver((LOOPBACK, _PRESET_TCP), _PRESET_UDP)
    return HtsDriver(parse_address(argument, listening=True))
