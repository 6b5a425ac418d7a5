"""A headset through its own browser, to which this driver serves a page."""

from xrapp.net.addresses import parse_address
from xrapp.tracking.driver import Driver, DriverOptions

from .driver import WebXrDriver

DEFAULT_PORT = 8642


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return WebXrDriver(parse_address(argument or str(DEFAULT_PORT), listening=True), options)
