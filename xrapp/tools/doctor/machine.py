"""What works on this machine, and how to mend what does not."""

import importlib
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xrapp
from xrapp.app.first_start import EVERY_RUN, is_cache_warm
from xrapp.cache import cache_root, module_folder
from xrapp.errors import XrappError
from xrapp.tracking.finding import Finding, Verdict
from xrapp.tracking.registry import installed_drivers

_HEADSET_GL = 430
_NEEDED_FOR_HANDS = ("OpenXR loader", "Runtime", "XR_EXT_hand_tracking", "Hands")


def examine(warm: bool = False) -> Iterator[Finding]:
    """Yield each finding as it is made. `warm` fills the cache first."""
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield Finding("xrapp", Verdict.OK, f"{xrapp.__version__}, {system}")
    if warm:
        from xrapp.tools.doctor.warming import warm_cache

        warm_cache()
        with suppress(OSError):
            _receipt().touch()
    yield _cache()
    with ExitStack() as exits:
        window = None
        try:
            from xrapp.render.window import Window

            window = Window(size=(64, 64), visible=False)
            exits.callback(window.close)
            yield Finding("Window", Verdict.OK, "one can open")
        except Exception as error:  # Whatever is broken here is what the doctor was called for.
            yield Finding("Window", Verdict.MISSING, str(error))
        yield _opengl(window)
        if point := installed_drivers().get("openxr"):
            needs_browser = False
            for finding in importlib.import_module(point.module).diagnose(window):
                needs_browser |= finding.verdict is Verdict.MISSING and finding.subject in _NEEDED_FOR_HANDS
                yield finding
            if needs_browser:
                yield _browser()
        else:
            yield Finding("Drivers", Verdict.MISSING, "Install xrapp with pip, not by its folder.")


def _browser() -> Finding:
    usb = "adb is installed" if shutil.which("adb") else "it needs Android's adb, which is not installed"
    text = (
        "A Quest's own browser needs no OpenXR. Over Wi-Fi: `xrapp run --input webxr:0.0.0.0:8642`. "
        f"Over USB: `xrapp run --input webxr` ({usb})."
    )
    return Finding("Without Link", Verdict.NOTE, text)


def _receipt() -> Path:
    """Return the file that marks a finished warming. Its path changes with all that would make that stale."""
    name = f"numba-{version('numba')}-numpy-{version('numpy')}-{sys.implementation.cache_tag}"
    return module_folder("xrapp.tools.doctor.warming") / name


def _cache() -> Finding:
    root, folders = cache_root(), [module_folder(name) for name in EVERY_RUN]
    if not all(each.is_relative_to(root) and os.access(each, os.W_OK) for each in folders):
        text = (
            f"{root} cannot be written, so every start takes a minute. Set XRAPP_CACHE to a folder that can."
        )
        return Finding("Kernel cache", Verdict.MISSING, text)
    if _receipt().exists():
        return Finding("Kernel cache", Verdict.OK, f"warm, in {root}")
    waits = "a first room, fit or conversion may wait" if is_cache_warm() else "the next start takes a minute"
    text = f"{root} is not filled, so {waits}. `xrapp doctor --warm` fills it."
    return Finding("Kernel cache", Verdict.NOTE, text)


def _opengl(window: Any | None) -> Finding:
    try:
        from xrapp.render.context import offscreen_context

        context = offscreen_context() if window is None else window.context
    except (XrappError, ImportError, OSError) as error:
        return Finding("OpenGL", Verdict.MISSING, str(error))
    renderer = context.info["GL_RENDERER"]
    found = f"{context.version_code / 100:.1f} on {renderer}"
    if any(word in renderer.lower() for word in ("llvmpipe", "softpipe", "microsoft")):
        advice = (
            "That draws without a graphics card, too slowly for a headset. Install the card's own driver."
        )
        return Finding("OpenGL", Verdict.NOTE, f"{found}. {advice}")
    if context.version_code < _HEADSET_GL:
        return Finding("OpenGL", Verdict.NOTE, f"{found}. A headset needs 4.3: update the graphics driver.")
    return Finding("OpenGL", Verdict.OK, found)
