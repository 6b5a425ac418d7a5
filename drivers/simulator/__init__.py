"""The desktop simulator: `simulator` for keyboard and mouse, `simulator:SCRIPT.toml` for a script."""

from pathlib import Path

from xrapp.tracking.driver import Driver, DriverOptions

from .desktop import DesktopDriver
from .playback import ScriptDriver
from .script import read_script


def open_driver(argument: str, options: DriverOptions) -> Driver:
    if argument:
        return ScriptDriver(read_script(Path(argument), options.extra.get("interactable_ids")))
    gaze, face = (bool(options.extra.get(key)) for key in ("gaze", "face"))
    return DesktopDriver(live=not options.headless, with_gaze=gaze, with_face=face)
