"""Finding drivers, ours and anyone else's, through the `xrapp.drivers` entry-point group."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from xrapp.errors import XrappError, suggest
from xrapp.tracking.driver import Driver, DriverOptions

GROUP = "xrapp.drivers"


@cache
def installed_drivers() -> dict[str, EntryPoint]:
    """Return the entry points by name. Nothing is imported."""
    return {point.name: point for point in entry_points(group=GROUP)}


def split_spec(spec: str) -> tuple[str, str]:
    """Return the driver's name and its argument. What names no driver, as `C:\\a.mcap`, is a file."""
    name, _, argument = spec.partition(":")
    if name in installed_drivers():
        return name, argument
    if name.isidentifier() and len(name) > 1 and not Path(spec).exists():
        raise XrappError(
            f"{spec} is no file, and no driver is called {name!r}. {suggest(name, installed_drivers())}"
        )
    return "replay", spec


def open_driver(name: str, argument: str, options: DriverOptions) -> Driver:
    """Import the driver called `name`, and open it."""
    if name not in installed_drivers():
        raise XrappError(f"The driver {name!r} is not installed. Install xrapp with pip, not by its folder.")
    try:
        opener = installed_drivers()[name].load()
    except ImportError as error:
        raise XrappError(f"The driver {name!r} cannot be loaded: {error}. Install what it needs.") from None
    return opener(argument, options)
