"""Loads pyopenxr, also on a Windows PC that has no Visual Studio, and says what to do if that fails."""

import importlib
import os
import sys
from types import ModuleType
from typing import Any

from xrapp.errors import XrappError

_PYTHON_LAYER = "xr.api_layer.raw_functions"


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
    try:
        import xr  # noqa: F401
    except Exception as error:  # It loads a native library, and PyOpenGL fails in many ways.
        raise XrappError(f"pyopenxr cannot be loaded ({error!r}). {_remedy(error)}") from None


def _remedy(error: Exception) -> str:
    if sys.platform == "darwin":
        return "macOS has no OpenXR. The simulator and replays work without it."
    if isinstance(error, ModuleNotFoundError):
        return "A package is missing. Install it with `python -m pip install pyopenxr`."
    if sys.platform == "linux":
        step = "It needs the system's OpenGL, which is the package libgl1 on Debian and Ubuntu."
    else:
        step = (
            "It needs only Windows's own libraries, so a virus scanner or a policy may have removed or "
            "blocked its openxr_loader.dll. `python -m pip install --force-reinstall --no-deps pyopenxr` "
            "puts that back."
        )
    return f"{step} If that is not it, send us what `xrapp doctor --report doctor.txt` writes."
