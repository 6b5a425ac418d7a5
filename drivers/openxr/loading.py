"""Loads pyopenxr, also on a Windows PC that has no Visual Studio, and says what to do if that fails."""

import ctypes.util
import importlib.util
import os
import sys
import sysconfig
from types import ModuleType
from typing import Any

from xrapp.errors import XrappError, warn

_PYTHON_LAYER = "xr.api_layer.raw_functions"
_BUILDS = ("win-amd64", "linux-x86_64", "linux-aarch64")
"""The Pythons for which pyopenxr has a loader."""


def defer_python_layer() -> None:
    """Keep `import xr` from loading the library behind API layers that are written in Python.

    pyopenxr's Windows build of it needs Microsoft's debug runtime, which comes only with Visual Studio.
    xrapp makes no such layer. A program that does make one loads the library at that moment.
    """

    def insert_layer(*arguments: Any) -> None:
        if sys.modules.get(_PYTHON_LAYER) is stand_in:
            del sys.modules[_PYTHON_LAYER]
        importlib.import_module(_PYTHON_LAYER).insertXrApiLayer(*arguments)

    stand_in = ModuleType(_PYTHON_LAYER)
    vars(stand_in)["insertXrApiLayer"] = insert_layer
    sys.modules.setdefault(_PYTHON_LAYER, stand_in)


def load_pyopenxr() -> None:
    """Import `xr`, or raise an XrappError with the cause and its remedy."""
    # The loader would print several lines of its own before our one message.
    os.environ.setdefault("XR_LOADER_DEBUG", "none")
    if is_elevated() and os.environ.pop("XR_RUNTIME_JSON", ""):
        # The loader ignores it then, so no message may name it as the active runtime.
        warn(
            "XR_RUNTIME_JSON has no effect as administrator. Start xrapp from an ordinary terminal to use it."
        )
    try:
        import xr.library  # noqa: F401
    except Exception as error:  # It loads a native library, and PyOpenGL fails in many ways.
        raise XrappError(f"pyopenxr cannot be loaded ({error!r}). {_remedy(error)}") from None


def is_elevated() -> bool:
    """Whether this is a Windows process with an administrator's rights."""
    return sys.platform == "win32" and bool(ctypes.WinDLL("shell32").IsUserAnAdmin())


def _remedy(error: Exception) -> str:
    if sys.platform == "darwin":
        return "macOS has no OpenXR. Use the Quest's own browser instead: --input webxr"
    if (build := sysconfig.get_platform()) not in _BUILDS:
        return f"It has no OpenXR loader for this Python ({build}). Use a 64-bit Python for x86-64."
    found = importlib.util.find_spec("xr")
    if found is not None and found.origin is not None and found.submodule_search_locations is None:
        return f"{found.origin} is imported in its place. Rename that file."
    if found is None or isinstance(error, ModuleNotFoundError):
        return f"Install it and what it needs for {sys.executable}: python -m pip install pyopenxr"
    # PyOpenGL looks functions up on None where it has found no library.
    if sys.platform == "linux" and (isinstance(error, AttributeError) or not ctypes.util.find_library("GL")):
        return "It needs OpenGL's library. On Debian and Ubuntu: apt install libgl1"
    return (
        "One of its files may be damaged, or blocked by a virus scanner. Install it anew for "
        f"{sys.executable}: python -m pip install --force-reinstall --no-deps pyopenxr PyOpenGL"
    )
