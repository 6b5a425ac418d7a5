"""Keeps a room's members in the same trial, through a shared value in which each says what comes next."""

from typing import TYPE_CHECKING, Any, NamedTuple

from xrapp.errors import XrappError

if TYPE_CHECKING:
    from xrapp.study.run import Run

PREFIX = "trials/"
_GRACE = 3.0
"""Seconds for which the first trial waits for members who have not said yet whether they run trials."""


class Standing(NamedTuple):
    series: int
    """How many calls of `trials` came before."""
    design: str
    number: int
    """The trial that the member waits for or is in, or 0 after the last."""
    order: str
    """The participant whose order of trials it follows."""
    is_bound: bool
    """Whether it has run trials in that order."""


def agree(run: "Run", mine: Standing, is_first: bool) -> Standing:
    """Go on until all who run trials are ready. Return the trial that they run next, and in whose order."""
    announce(run, mine)
    patience = run.state.time + _GRACE * is_first
    while True:
        shared, names = run.shared, [person.name for person in run.state.others]
        known = [each for name in names if (each := _standing(shared.get(PREFIX + name))) and each.number]
        takers = [each for each in known if each.series == mine.series]
        if any(each.design != mine.design for each in takers):
            raise XrappError(
                "Someone in this room runs other trials. Give everyone the same design and seed."
            )
        leader = min([mine, *takers], key=lambda each: (not each.is_bound, each.order))
        number = max(each.number for each in [mine, *takers])
        if number != mine.number:
            announce(run, mine := mine._replace(number=number))
        is_ready = all((each.series, each.number) >= (mine.series, number) for each in known)
        if is_ready and (len(known) == len(names) or run.state.time >= patience):
            return mine._replace(order=leader.order, is_bound=True)
        run.wait(1e-3)


def announce(run: "Run", standing: Standing) -> None:
    run.share(**{PREFIX + run.state.me.name: standing})


def _standing(value: Any) -> Standing | None:
    is_sound = isinstance(value, list) and list(map(type, value)) == [int, str, int, str, bool]
    return Standing(*value) if is_sound else None
