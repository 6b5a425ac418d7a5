"""A headset through OpenXR. Importing this package does not import pyopenxr; using it does."""

from collections.abc import Iterator
from typing import Any

from xrapp.errors import XrappError
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.finding import Finding, Verdict

from .loading import defer_python_layer, load_pyopenxr

# This comes before any module of the package can import pyopenxr.
defer_python_layer()


def open_driver(argument: str, options: DriverOptions) -> Driver:
    if argument:
        raise XrappError(f"The openxr driver takes no argument. Write --input openxr, without :{argument}")
    load_pyopenxr()
    from .driver import OpenXrDriver

    return OpenXrDriver(options)


def diagnose(window: Any | None) -> Iterator[Finding]:
    """Yield what `xrapp doctor` says of the loader, the runtime and the headset."""
    try:
        load_pyopenxr()
    except XrappError as error:
        yield Finding("OpenXR loader", Verdict.MISSING, str(error))
        return
    from .diagnosis import findings

    yield from findings(window)
