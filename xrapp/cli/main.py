"""The `xrapp` command: however it ends, the user gets one message and no traceback."""

import _thread
import atexit
import ctypes
import gc
import io
import math
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from xrapp.errors import XrappError, XrappWarning
from xrapp.progress import show_progress

_MISTAKE, _INTERRUPTED = 2, 130
_SECONDS_TO_TIDY = 2.0
"""A second Ctrl-C within these would only stop the removal of unfinished files."""
_INSTALL_CPP_RUNTIME = (
    "This PC lacks msvcp140.dll, which numba needs. Install the Microsoft Visual C++ Redistributable "
    "for x64, from https://aka.ms/vs/17/release/vc_redist.x64.exe. Visual Studio is not needed."
)


def main() -> None:
    """Run the command line."""
    # Our matrices are tiny, and idle BLAS threads spin on the cores that the frame needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # On Windows, a pipe takes one code page.
    atexit.register(gc.freeze)  # Python would search the whole heap for cycles on its way out.
    show_progress()
    _print_warnings_plainly()
    try:
        with _interruptible():
            _run_command()
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _end("Interrupted. What was recorded is kept, and no other file is left half written.", _INTERRUPTED)
    except XrappError as error:
        _end(f"error: {error}", _MISTAKE)
    except ImportError:
        if not _lacks_cpp_runtime():
            raise
        _end(f"error: {_INSTALL_CPP_RUNTIME}", _MISTAKE)
    except BrokenPipeError:  # As with `| head`, which has read all that it wants.
        sys.stdout = None
        sys.exit(1)
    except OSError as error:
        if error.strerror is None:
            raise
        place = f"{error.filename}: " if error.filename else ""
        _end(f"error: {place}{error.strerror}. Check the disks, and where the output goes.", _MISTAKE)


def _run_command() -> None:
    from xrapp.cli._app import build_app

    try:
        build_app()(prog_name="xrapp")
    finally:
        if sys.stdout is not None:
            sys.stdout.flush()  # At exit, Python would report a full disk in words of its own.


def _lacks_cpp_runtime() -> bool:
    """Neither Windows nor python.org's Python comes with Microsoft's C++ library."""
    if sys.platform == "win32":
        try:
            ctypes.WinDLL("msvcp140")
        except OSError:
            return True
    return False


def _end(message: str, status: int) -> NoReturn:
    try:
        print(end="", flush=True)
    except OSError:
        sys.stdout = None
    with suppress(OSError):
        print(message, file=sys.stderr)
    sys.exit(status)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Have Ctrl-C or a request to terminate unwind the block, and leave it as a KeyboardInterrupt.

    Within an import or a compilation, libraries turn that exception into another, or drop it.
    """
    received: list[float] = []

    def interrupt(*_: object) -> None:
        if not received or time.perf_counter() - received[-1] > _SECONDS_TO_TIDY:
            received.append(time.perf_counter())
            raise KeyboardInterrupt

    def repeat_if_dropped(dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            received.append(-math.inf)
            again = threading.Timer(0.05, _thread.interrupt_main)
            again.daemon = True
            again.start()
        elif not received:
            usual_hook(dropped)

    usual_hook, sys.unraisablehook = sys.unraisablehook, repeat_if_dropped
    handlers = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except (Exception, SystemExit) as error:
        if received and not (isinstance(error, SystemExit) and not error.code):
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _print_warnings_plainly() -> None:
    usual, shown = warnings.showwarning, set[str]()

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if not issubclass(category, XrappWarning):
            usual(message, category, *rest, **named)
        elif str(message) not in shown:  # Compiling makes Python forget what it has shown.
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    warnings.showwarning = show
