"""A user's own drivers on a replay. What they did when the recording was made is in its Frames already."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xrapp.recording.header import Header
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Frame

HEADER_KEY = "own_drivers"
"""In a recording's settings: the names of those that have had a part in its Frames."""


def own_name(driver: Driver, spec: str = "") -> str:
    """Return its `--input` or else its class's name, or nothing for one of xrapp's."""
    is_ours = type(driver).__module__.partition(".")[0] in ("xrapp", "xrapp_drivers")
    return "" if is_ours else spec or type(driver).__name__


def recorded_names(header: Header, names: Sequence[str], script: str | None) -> set[str]:
    """Return the names of the drivers that made a recording, given those of the run that replays it."""
    stored = header.settings
    recorded = set(stored.get(HEADER_KEY, ()))
    # The first release listed none, and a script's class may have been renamed since.
    is_unsure = HEADER_KEY not in stored or not recorded <= set(names)
    if is_unsure and script is not None and stored.get("script") == script:
        return recorded | set(names)
    return recorded | set(names).intersection(stored.get("inputs", ()))


class Muted(Driver):
    """It gets every call as ever, but reads into a copy of the Frame, and neither paces nor ends the run."""

    live = False

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    @property
    def finite(self) -> bool:
        return False

    def start(self, window: Any | None) -> None:
        self._driver.start(window)

    def read(self, frame: Frame) -> None:
        copy = replace(frame)
        copy.settle()  # This copies the hands, which a driver may change in place.
        self._driver.read(copy)

    def observe(self, state: Any) -> None:
        self._driver.observe(state)

    def status(self) -> dict[str, Any]:
        return self._driver.status()
