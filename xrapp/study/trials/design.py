"""A study's conditions, and the order in which one participant meets them."""

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from xrapp.errors import XrappError, suggest
from xrapp.files import folded
from xrapp.formats.values import identifier
from xrapp.study.script import as_json
from xrapp.study.trials.cells import cell_of
from xrapp.study.trials.conditions_file import read_conditions

T = TypeVar("T")
Condition: TypeAlias = dict[str, Any]
Conditions: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | str | os.PathLike[str]

ORDERS = ("shuffled", "counterbalanced", "fixed")
MAX_TRIALS = 100_000
OWN_COLUMNS = ("participant", "trial")


@dataclass(frozen=True)
class Design:
    conditions: list[Condition]
    repeats: int
    blocks: int | str | None
    """How many times the whole design is run, or the factor whose levels are the blocks."""
    order: str
    seed: int

    @property
    def digest(self) -> str:
        return _hash(list(map(_cells, self.conditions)), self.repeats, self.blocks, self.order, self.seed)[
            :16
        ]

    def plan(self, participant: str) -> list[Condition]:
        """Return every trial in turn, with its `block` if there are blocks."""
        if isinstance(self.blocks, str):
            levels: dict[str, list[Condition]] = {}
            for condition in self.conditions:
                levels.setdefault(_cells(condition)[self.blocks], []).append(condition)
            blocks = list(levels.values())
            blocks = blocks if self.order == "fixed" else _williams(blocks, _row_of(participant))
        else:
            blocks = [self.conditions] * (self.blocks or 1)
        trials = []
        for index, conditions in enumerate(blocks):
            if self.order == "counterbalanced":
                first = _row_of(participant) + index * self.repeats
                block = [each for turn in range(self.repeats) for each in _williams(conditions, first + turn)]
            else:
                block = conditions * self.repeats
            if self.order == "shuffled":  # By hash, so that no new version of a library changes an order.
                keys = [_hash(self.seed, participant, index, place) for place in range(len(block))]
                block = [each for _, each in sorted(zip(keys, block), key=lambda pair: pair[0])]
            trials += [each if self.blocks is None else {"block": index + 1} | each for each in block]
        return trials


def make_design(given: Conditions, repeats: Any, blocks: Any, order: Any, seed: Any) -> Design:
    conditions = _conditions(given)
    factors = list(conditions[0])
    taken = [*OWN_COLUMNS, "person", *(() if blocks is None else ("block",))]
    for factor in factors:
        if folded(identifier("A factor's name", factor)) in taken:
            raise XrappError(
                f"The name {factor!r} is taken by another column. Call that factor something else."
            )
        taken.append(folded(factor))
    for condition in conditions:
        if condition.keys() != set(factors):
            raise XrappError(f"Every condition needs the factors {factors}, and one has {list(condition)}.")
        as_json("A condition", condition)
    if isinstance(blocks, str):
        blocks = factor_called(blocks, factors)
    elif blocks is not None:
        blocks = _whole("blocks", blocks, 1)
    if order not in ORDERS:
        raise XrappError(f"order cannot be {order!r:.80}. {suggest(str(order), ORDERS)}")
    repeats = _whole("repeats", repeats, 1)
    _check_count(len(conditions) * repeats * (blocks if isinstance(blocks, int) else 1))
    return Design(conditions, repeats, blocks, order, _whole("seed", seed, 0))


def factor_called(name: object, factors: Iterable[str]) -> str:
    """Return the factor that `name` spells, in any letter case."""
    known = {folded(each): each for each in factors}
    if isinstance(name, str) and folded(name) in known:
        return known[folded(name)]
    raise XrappError(f"There is no factor {name!r:.80}. {suggest(str(name), known.values())}")


def _conditions(given: Conditions) -> list[Condition]:
    if isinstance(given, str | os.PathLike):
        return read_conditions(Path(given))
    if isinstance(given, Mapping):
        levels = {factor: _levels(factor, each) for factor, each in given.items()}
        _check_count(math.prod(map(len, levels.values())))
        return [dict(zip(levels, each)) for each in itertools.product(*levels.values())]
    listed = list(itertools.islice(given, MAX_TRIALS + 1)) if isinstance(given, Iterable) else []
    if not listed or not all(isinstance(each, Mapping) for each in listed):
        raise XrappError(
            'Give trials as factors, such as {"side": ["left", "right"]}, a list of dicts or a CSV file, '
            f"not {given!r:.80}."
        )
    return list(map(dict, listed))


def _levels(factor: str, given: Any) -> list[Any]:
    is_listed = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | set | frozenset)
    if not is_listed or not (levels := list(itertools.islice(given, MAX_TRIALS + 1))):
        raise XrappError(f"The factor {factor!r:.80} needs a list of at least one level, not {given!r:.80}.")
    return levels


def _whole(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise XrappError(f"{name} must be a whole number of at least {least}, not {value!r:.80}.")
    return int(value)


def _check_count(count: int) -> None:
    if count > MAX_TRIALS:
        raise XrappError(f"This design has more than the limit of {MAX_TRIALS:,} trials.")


def _row_of(participant: str) -> int:
    if not (numbers := re.findall(r"[0-9]{1,9}", participant)):
        raise XrappError(
            f"Counterbalancing goes by the participant's number, and {participant!r:.80} holds none. "
            "Give one such as 7 or 'P07'."
        )
    return int(numbers[-1]) - 1


def _williams(items: Sequence[T], row: int) -> list[T]:
    """Return a row of a Latin square in which each item also follows each other equally often.

    An odd number of items needs the mirrored rows too, so twice as many participants.
    """
    count = len(items)
    steps = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    chosen = [items[(step + row) % count] for step in steps]
    return chosen[::-1] if count % 2 and row // count % 2 else chosen


def _cells(condition: Condition) -> dict[str, str]:
    return {factor: cell_of(level) for factor, level in as_json("A condition", condition).items()}


def _hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
