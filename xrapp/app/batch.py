"""A run from start to end, as the command line does it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from xrapp.app.loop import Loop
from xrapp.app.settings import RunSettings
from xrapp.errors import XrappError

_SECONDS_FOR_A_STILL = 1.0


def run_to_end(settings: RunSettings) -> str:
    """Run until the inputs end, the window closes or Ctrl-C is pressed. Return a report of it."""
    with Loop(settings) as loop, stopped_by_signals(loop) as signals:
        is_endless = loop.is_endless
        if is_endless and settings.screenshot is None:
            raise XrappError("Nothing would end this run. Give --seconds, or a file or script as --input.")
        for state in loop:
            if is_endless and state.time >= _SECONDS_FOR_A_STILL:
                break
        stats = loop.stats()
    outputs = filter(None, (*loop.recorded, settings.screenshot, settings.video, settings.stats))
    written = "".join(f"\nWrote {path}" for path in outputs if path.exists())
    verb = "Interrupted after" if signals else "Ran"
    return f"{verb} {stats['frames']:,} ticks, {stats['seconds']:.1f} s.{written}"


@contextmanager
def stopped_by_signals(loop: Loop) -> Iterator[list[int]]:
    """Let Ctrl-C end the run between two ticks, and a second one at once. Yield the signals so far."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)
        loop.stop()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = [signal.signal(number, stop) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before):
            signal.signal(number, handler)
