"""Progress bars for slow work. They appear on stderr, and only where a front end asks for them."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

_QUIET_SECONDS = 1.0
"""Work that is done within this leaves no line in a log."""

_shown = False
_display: "Progress | None" = None
_labels: list[str] = []
"""Of the work that is under way."""
_explained: set[str] = set()


def show_progress(shown: bool = True) -> None:
    """Turn progress bars on or off for this process."""
    global _shown
    _shown = shown


def explain_wait(text: str) -> None:
    """Say once why the user is kept waiting, unless a bar is there to tell them."""
    if _shown and not _labels and text not in _explained:
        _explained.add(text)
        print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar, or a plain line where stderr is no terminal. Yield a function that advances it."""
    _labels.append(label)
    try:
        with _bar(label, total) as advance:
            yield advance
    finally:
        _labels.remove(label)


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    global _display
    if not _shown:
        yield lambda amount: None
        return
    if not sys.stderr.isatty():
        line = threading.Timer(_QUIET_SECONDS, lambda: print(f"{label} ...", file=sys.stderr, flush=True))
        line.start()
        try:
            yield lambda amount: None
        finally:
            line.cancel()
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    outermost = _display is None
    display = _display = _display or Progress(console=Console(stderr=True), transient=True)
    task = display.add_task(escape(label), total=total)
    display.start()
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)
        if outermost:
            display.stop()
            _display = None


def track(items: Iterable[T], label: str, total: float | None = None) -> Iterator[T]:
    """Yield `items` under a progress bar."""
    if total is None and isinstance(items, list | tuple | range):
        total = len(items)
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
