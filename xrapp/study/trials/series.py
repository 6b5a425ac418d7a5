"""What `run.trials` returns: one participant's trials in turn, from the first that has no row yet."""

import copy
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xrapp.errors import XrappError, warn
from xrapp.files import folded
from xrapp.formats.values import identifier
from xrapp.study.script import ScriptLink, as_json
from xrapp.study.trials.cells import comparable
from xrapp.study.trials.design import OWN_COLUMNS, Condition, Design, factor_called
from xrapp.study.trials.lockstep import Standing, agree, announce
from xrapp.study.trials.results import Results

if TYPE_CHECKING:
    from xrapp.study.run import Run


class UnknownFactor(XrappError, KeyError):
    """It is a KeyError too, so that `in` and `get` work on a trial."""

    __str__ = Exception.__str__


class Trial(Mapping[str, Any]):
    """The levels of one trial, by their factors' names."""

    number = count = 0
    """Its place among all of the participant's trials, from 1, and how many those are."""

    def __init__(self, number: int, count: int, condition: Condition, results: Results | None) -> None:
        self.number, self.count = number, count
        self._condition, self._table = copy.deepcopy(condition), results
        self._levels = as_json("A condition", condition)
        self._results: dict[str, Any] | None = None

    def __getitem__(self, factor: str) -> Any:
        try:
            return self._condition[factor_called(factor, self._condition)]
        except XrappError as error:
            raise UnknownFactor(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._condition)

    def __len__(self) -> int:
        return len(self._condition)

    def __repr__(self) -> str:
        return f"Trial({self.number} of {self.count}, {self._condition})"

    def result(self, /, **values: Any) -> None:
        """Write this trial's row, which makes it finished. Another call adds to the row."""
        taken = (*OWN_COLUMNS, *map(folded, self._condition))
        if clashes := [key for key in values if folded(identifier("A result's name", key)) in taken]:
            raise XrappError(
                f"The table has a column {clashes[0]!r} already. Call that result something else."
            )
        self._results = as_json("A trial's results", (self._results or {}) | values)
        if self._table is not None:
            self._table.put(self.number, self._levels | self._results)


class Series:
    def __init__(
        self,
        run: "Run",
        link: ScriptLink,
        index: int,
        design: Design,
        participant: int | str,
        output: str | os.PathLike[str] | None,
    ) -> None:
        """`index` counts the script's earlier series. All that can be refused is refused here."""
        is_number = hasattr(participant, "__index__") and not isinstance(participant, bool)
        self._participant = identifier("participant", str(participant) if is_number else participant)
        self._run, self._link, self._design = run, link, design
        order = str(comparable(self._participant))
        self._plan = design.plan(order)
        self._table = (
            None if output is None else Results(Path(output), self._participant, list(self._plan[0]))
        )
        self._finished = self._table.finished if self._table else set()
        self._in_room = link.loop.settings.in_room
        is_bound = bool(self._finished and self._table and not self._table.disagreement(self._plan))
        self._standing = Standing(index, design.digest, 0, order, is_bound)
        if link.is_rerun:
            self._follow_recording()
        elif not self._in_room:
            self._check_table()

    def __iter__(self) -> Iterator[Trial]:
        count, number, is_first = len(self._plan), 0, True
        if len(self._finished) >= count and self._table:
            warn(
                f"Participant {self._participant} has finished all {count} trials in {self._table.path.name}."
            )
        while number := next((n for n in range(number + 1, count + 1) if n not in self._finished), 0):
            if self._in_room:
                number, is_first = self._agree(number, is_first), False
            # A room may be at a trial that this member has finished. Its row stays as it is.
            trial = Trial(
                number, count, self._plan[number - 1], None if number in self._finished else self._table
            )
            about = {"trial": number, "series": self._standing.series, "participant": self._participant}
            self._link.send("trial_start", **about, order=self._standing.order, factors=trial._levels)
            try:
                yield trial
                if trial._results is None:
                    trial.result()
            except GeneratorExit:
                self._leave()
                raise
            finally:
                if not self._link.is_closed:
                    self._link.send("trial_end", **about, results=trial._results)
        self._leave()

    def _agree(self, number: int, is_first: bool) -> int:
        before, self._standing = (
            self._standing,
            agree(self._run, self._standing._replace(number=number), is_first),
        )
        if self._standing.order != before.order:
            self._plan = self._design.plan(self._standing.order)
        if is_first:
            self._check_table()
        return min(self._standing.number, len(self._plan))

    def _leave(self) -> None:
        if self._in_room and not self._link.is_closed:
            announce(self._run, self._standing._replace(number=0))

    def _check_table(self) -> None:
        if self._table and (reason := self._table.disagreement(self._plan)):
            raise XrappError(
                f"{self._table.path} holds other trials of participant {self._participant}: {reason}. "
                "Go on with the same design and seed, or choose another participant or output."
            )

    def _follow_recording(self) -> None:
        """Run the trials that the replayed take ran, and leave the rows of the live run as they are."""
        recording = self._link.loop.replayed
        assert recording is not None
        wanted = {"person": recording.header.name, "series": self._standing.series}
        starts = [event.data for _, event in recording.events() if event.name == "trial_start"]
        if starts := [each for each in starts if wanted.items() <= each.items()]:
            self._standing = self._standing._replace(order=str(starts[0].get("order")))
            self._plan = self._design.plan(self._standing.order)
        self._table = None if self._finished else self._table
        self._finished = set(range(1, len(self._plan) + 1)) - {each.get("trial") for each in starts}
