"""The `xrapp` command: however it ends, the user gets one message and no traceback."""

import _thread
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from xrapp.errors import XrappError, XrappWarning
from xrapp.progress import show_progress

_MISTAKE, _INTERRUPTED = 2, 130


def main() -> None:
    """Run the command line."""
    # Our matrices are tiny, and idle BLAS threads spin on the cores that the frame needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    show_progress()
    _print_warnings_plainly()
    try:
        with _interruptible():
            _run_command()
    except KeyboardInterrupt:
        _end("Interrupted. What was recorded is kept, and no other file is left half written.", _INTERRUPTED)
    except XrappError as error:
        _end(f"error: {error}", _MISTAKE)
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
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def repeat_if_dropped(dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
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
    usual, last = warnings.showwarning, ""

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        nonlocal last
        if not issubclass(category, XrappWarning):
            usual(message, category, *rest, **named)
        elif str(message) != last:  # Compiling makes Python forget what it has shown.
            last = str(message)
            print(f"warning: {message}", file=sys.stderr)

    warnings.showwarning = show
