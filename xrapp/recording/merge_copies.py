"""Telling which of a peer's events are known already, in a first-release file, where they have no number.

A person's events arrive in order, so a file holds stretches of the same row as their own file does, a
little later. The two rows are aligned by the heaviest rising chain of pairs with equal content.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

_EARLIEST, _USUAL, _LATEST = -0.25, 0.5, 15.0
"""Seconds from an event to its arrival. That release stamped a late tick too early, and held events up to
10 s for a link that had failed."""
_MAX_CANDIDATES = 64
"""On either side of an arrival."""
_HELD_UP_WEIGHT = 0.3


class Sighting(NamedTuple):
    time: float
    """On the common clock."""
    content: str
    is_copy: bool
    """Whether `time` is that of an arrival."""


class _Chain(NamedTuple):
    weight: float
    place: int
    copy: int
    before: "_Chain | None"


def align(
    known: Sequence[Sighting],
    copies: Sequence[Sighting],
    span: tuple[float, float],
    is_recorded: Callable[[float], bool],
) -> tuple[list[Sighting], list[int]]:
    """Return one person's events in order, and the places among `copies` of those that `known` lacks.

    `span` is that of the copies' file. `is_recorded` says whether the person's own files cover a time.
    """
    alike: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for time, place in sorted((each.time, place) for place, each in enumerate(known)):
        alike[known[place].content].append((time, place))
    # The best chain that ends at each place, kept only if it outweighs all that end before it.
    chains = [_Chain(0.0, -1, -1, None)]
    for index, copy in enumerate(copies):
        pairs = _pairs(known, alike[copy.content], copy, span, is_recorded(copy.time))
        for place, weight in sorted(pairs, reverse=True):
            at = bisect_left(chains, place, key=lambda each: each.place)
            chain = _Chain(chains[at - 1].weight + weight, place, index, chains[at - 1])
            if at == len(chains) or chains[at].place > place or chains[at].weight < chain.weight:
                chains[at : bisect_right(chains, chain.weight, at, key=lambda each: each.weight)] = [chain]
    matches, last = [(len(known), len(copies))], chains[-1]
    while last.before is not None:
        matches.append((last.place, last.copy))
        last = last.before
    merged: list[Sighting] = []
    new: list[int] = []
    first_place = first_index = 0
    for place, index in reversed(matches):
        merged += sorted([*known[first_place:place], *copies[first_index:index]], key=lambda each: each.time)
        merged += known[place : place + 1]
        new += range(first_index, index)
        first_place, first_index = place + 1, index + 1
    return merged, new


def _pairs(
    known: Sequence[Sighting],
    alike: Sequence[tuple[float, int]],
    copy: Sighting,
    span: tuple[float, float],
    is_recorded: bool,
) -> Iterator[tuple[int, float]]:
    """Yield the place of each known event that `copy` may be of, and how well their times agree."""
    middle = bisect_left(alike, (copy.time, 0))
    for time, place in alike[max(middle - _MAX_CANDIDATES, 0) : middle + _MAX_CANDIDATES]:
        delay = copy.time - time
        if _EARLIEST < delay < _USUAL and span[0] + _EARLIEST < time:
            yield place, 1 - abs(delay) * (1 if delay > 0 or known[place].is_copy else 2)
        elif 0 < delay < _LATEST and (is_recorded or span[0] < time):
            yield place, _HELD_UP_WEIGHT
        elif -_LATEST < delay < 0 and known[place].is_copy and time < span[1]:
            yield place, _HELD_UP_WEIGHT  # It was the other file that got it late.
