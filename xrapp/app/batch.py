"""A run from start to end, as the command line does it."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from xrapp.app.loop import Loop
from xrapp.errors import XrappError
from xrapp.settings import RunSettings

_SECONDS_FOR_A_STILL = 1.0
_SECONDS_TO_CLOSE = 2.0
"""An impatient second Ctrl-C within these would only cut the recording short."""


def run_to_end(settings: RunSettings) -> str:
    """Run until the inputs end, the window closes or Ctrl-C is pressed. Return a report of it."""
    loop = Loop(settings)
    with stopped_by_signals(loop) as signals, loop:
        is_endless = loop.is_endless
        if is_endless and settings.screenshot is None:
            raise XrappError("Nothing would end this run. Give --seconds, or a file or script as --input.")
        for state in loop:
            if is_endless and state.time >= _SECONDS_FOR_A_STILL:
                break
        stats = loop.stats()
    outputs = filter(None, (*loop.takes.begun, settings.screenshot, settings.video, settings.stats))
    written = "".join(f"\nWrote {path}" for path in outputs if path.exists())
    verb = "Interrupted after" if signals else "Ran"
    return f"{verb} {stats['frames']:,} ticks, {stats['seconds']:.1f} s.{written}"


@contextmanager
def stopped_by_signals(loop: Loop) -> Iterator[list[float]]:
    """Let Ctrl-C end the run between two ticks, and a later one at once. Yield when each was pressed."""
    received: list[float] = []

    def stop(*_: object) -> None:
        received.append(time.perf_counter())
        if received[-1] - received[0] > _SECONDS_TO_CLOSE:
            raise KeyboardInterrupt
        loop.stop()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = [signal.signal(number, stop) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before):
            signal.signal(number, handler)
