"""A headset through OpenXR. Importing this package does not import pyopenxr; using it does."""

import os
import sys
from collections.abc import Iterator
from typing import Any

from xrapp.errors import XrappError
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.finding import Finding, Verdict


def open_driver(argument: str, options: DriverOptions) -> Driver:
    if argument:
        raise XrappError(f"The openxr driver takes no argument. Write --input openxr, without :{argument}")
    _load_pyopenxr()
    from .driver import OpenXrDriver

    return OpenXrDriver(options)


def diagnose(window: Any | None) -> Iterator[Finding]:
    """Yield what `xrapp doctor` says of the loader, the runtime and the headset."""
    try:
        _load_pyopenxr()
    except XrappError as error:
        yield Finding("OpenXR loader", Verdict.MISSING, str(error))
        return
    from .diagnosis import findings

    yield from findings(window)


def _load_pyopenxr() -> None:
    # The loader would print several lines of its own before our one message.
    os.environ.setdefault("XR_LOADER_DEBUG", "none")
    try:
        import xr  # noqa: F401
    except Exception as error:  # It loads two native libraries, and PyOpenGL fails in many ways.
        remedy = "Install it with `pip install pyopenxr`; on Linux it also needs the package libgl1."
        if sys.platform == "darwin":
            remedy = "macOS has no OpenXR. The simulator and replays work without it."
        raise XrappError(f"pyopenxr cannot be loaded ({error!r}). {remedy}") from None
