"""Less searching for cycles, during work that makes many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS = 200_000


@contextmanager
def collect_seldom() -> Iterator[None]:
    """The usual searches take a tenth of a start and half of a conversion. Compiling does need a few."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], _OBJECTS), *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
