"""Scripts: steps that walk a character, or move a simulated headset and hands."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.formats.toml_table import Table, read_toml
from xrapp.formats.values import MAX_METRES, identifier
from xrapp.hands.poses import POSES
from xrapp.motion.goal import MAX_SPEED
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Floats, Vec2
from xrapp.tracking.frame import Command
from xrapp.tracking.streams.face import EXPRESSIONS

from .puppet import ANGLES, EYE_HEIGHT, HINGES, POSITION, hand_values

MAX_STEPS = 100_000

_STEP_KEYS = (
    "seconds",
    "move",
    "face",
    "interact",
    "wait",
    "mark",
    "answer",
    "key",
    "head",
    "left",
    "right",
    "gaze",
    "expression",
)


@dataclass(frozen=True, slots=True)
class Glide:
    """A head's or hand's values (see `puppet`) in tracking space, at the start and the end of a step."""

    start: Floats
    end: Floats
    lost: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    seconds: float
    """Infinite for a step that waits for its interaction or its mark."""
    move: Vec2 = (0.0, 0.0)
    face: float = math.nan
    commands: tuple[Command, ...] = ()
    """Sent as the step begins."""
    head: Glide | None = None
    hands: tuple[Glide | None, Glide | None] = (None, None)
    wait: str = ""
    """The label of the mark that ends it."""
    gaze: Glide | None = None
    """The eyes' heading and pitch in the head, a point in tracking space, and how far they turn to that."""
    expression: Glide | None = None
    """A weight for each of `EXPRESSIONS`."""
    answer: bool | float | str | None = None
    """For the next question. Such a step's `seconds` count from when that is open."""


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    opening: tuple[Command, ...]
    steps: tuple[Step, ...]
    rewind: str = ""
    """The label of a mark at which it starts again from its first step."""
    repeats: int = 1
    """How many times `steps` holds those of the file."""


def read_script(path: Path, ids: Collection[str] | None = None) -> Script:
    """Read and check a script. A head or hand is tracked from the step that first names it.

    `ids` are those of the things that a step can interact with, if they are known.
    """
    table = read_toml(path, ("start", "heading", "repeat", "rewind", "step"))
    x, z = table.numbers("start", 2, (0.0, 0.0), -MAX_METRES, MAX_METRES)
    place = Command.of("place", x=x, z=z, heading=math.radians(table.number("heading", 0.0)))
    steps: list[Step] = []
    entries = table.tables("step", _STEP_KEYS, MAX_STEPS)
    repeat = table.number("repeat", 1, 1, MAX_STEPS // max(len(entries), 1))
    if repeat % 1:
        raise table.error(f"repeat must be a whole number, not {repeat:g}.")
    if ids is not None:
        for entry in entries:
            _check_id(entry, ids)
    for entry in entries * int(repeat):
        steps.append(_step(entry, steps[-1] if steps else Step(0.0)))
    if not steps:
        raise table.error("it has no step. Add one: [[step]] and, on the next line, seconds = 2.0")
    opening = (place,) if "start" in table or "heading" in table else ()
    return Script(path.name, opening, tuple(steps), table.text("rewind", ""), int(repeat))


def _check_id(step: Table, ids: Collection[str]) -> None:
    """An empty id stands for the thing that is looked at."""
    if (name := step.text("interact", "")) and name not in ids:
        remedy = suggest(name, ids) if ids else "There are none. Give the --scene that the script is for."
        raise step.error(f"nothing that can be used has the id {name!r}. {remedy}")


def _step(table: Table, last: Step) -> Step:
    commands = [Command.of("mark", label=table.text("mark"))] if "mark" in table else []
    if "key" in table:
        commands.append(Command.of("key", key=table.checked("key", "", _key)))
    answer = table.checked("answer", None, _answer)
    if answer is not None and "interact" in table:
        raise table.error("an interaction finds its own way and time. Put answer in a step of its own.")
    if "wait" in table:
        if not table.text("wait") or table.values.keys() - {"wait", "mark"}:
            raise table.error("wait takes the label of a mark, and no other key but mark in its step.")
        seconds = math.inf
    elif "interact" in table:
        if clash := next((key for key in ("seconds", "move", "face") if key in table), None):
            raise table.error(f"an interaction finds its own way and time. Put {clash} in a step of its own.")
        commands.append(Command.of("interact", id=table.text("interact")))
        seconds = math.inf
    elif table.values and table.values.keys() <= {"mark", "key"}:
        seconds = 0.0
    elif answer is not None:
        seconds = table.number("seconds", 0.0, low=0.0)
    else:
        seconds = table.number("seconds", low=0.0)
    head = _head(table, last.head)
    left, right = (_hand(table, side, last.hands[side]) for side in Side)
    move = table.numbers("move", 2, (0.0, 0.0), -MAX_SPEED, MAX_SPEED)
    face = math.radians(table.number("face", math.nan))
    if "gaze" in table and head is None:
        raise table.error("gaze needs a head. Add to this step or an earlier one: head = { look = [0, 0] }")
    gaze, expression, wait = (
        _gaze(table, last.gaze),
        _expression(table, last.expression),
        table.text("wait", ""),
    )
    return Step(seconds, move, face, tuple(commands), head, (left, right), wait, gaze, expression, answer)


def _key(name: str, value: object) -> str:
    return identifier(name, str(value) if type(value) is int else value).lower()


def _answer(name: str, value: object) -> object:
    if not isinstance(value, bool | int | float | str):
        raise XrappError(
            f"{name} must be a number, a choice in quotes, or true for a page, not {value!r:.80}."
        )
    return value


def _head(step: Table, last: Glide | None) -> Glide | None:
    if "head" not in step:
        return last and Glide(last.end, last.end)
    table = step.table("head", ("position", "look"))
    start = last.end if last else np.array([0.0, EYE_HEIGHT, 0.0, 0.0, 0.0, 0.0])
    end = _placed(table, start)
    if "look" in table:
        end[ANGLES] = np.radians([*table.numbers("look", 2), 0.0])
    return Glide(start, end)


def _hand(step: Table, side: Side, last: Glide | None) -> Glide | None:
    if side.label not in step:
        return last and Glide(last.end, last.end, last.lost)
    table = step.table(side.label, ("position", "rotation", "pose", "lost"))
    if last is None:
        last = Glide(np.empty(0), hand_values(side, raised=False))
        last.end[1] += EYE_HEIGHT
    end = _placed(table, last.end)
    if "rotation" in table:
        end[ANGLES] = np.radians(table.numbers("rotation", 3))
    elif "position" in table and not len(last.start):
        end[ANGLES] = hand_values(side, raised=True)[ANGLES]
    if "pose" in table:
        end[HINGES] = POSES[table.choice("pose", POSES)]
    return Glide(last.end, end, table.flag("lost", last.lost))


def _gaze(step: Table, last: Glide | None) -> Glide | None:
    if "gaze" not in step:
        return last and Glide(last.end, last.end, last.lost)
    table = step.table("gaze", ("look", "at", "lost"))
    start = last.end.copy() if last else np.zeros(6)
    end = start.copy()
    if "look" in table and "at" in table:
        raise table.error("give look or at, not both.")
    if "look" in table:
        end[:2], end[5] = np.radians(table.numbers("look", 2, low=-90, high=90)), 0.0
    elif "at" in table:
        end[2:] = *table.numbers("at", 3, low=-MAX_METRES, high=MAX_METRES), 1.0
        if not start[5]:
            start[2:5] = end[2:5]
    return Glide(start, end, table.flag("lost", last is not None and last.lost))


def _expression(step: Table, last: Glide | None) -> Glide | None:
    if "expression" not in step:
        return last and Glide(last.end, last.end, last.lost)
    table = step.table("expression", (*EXPRESSIONS, "lost"))
    start = last.end if last else np.zeros(len(EXPRESSIONS))
    end = np.array([table.number(name, was, 0, 1) for name, was in zip(EXPRESSIONS, start.tolist())])
    return Glide(start, end, table.flag("lost", last is not None and last.lost))


def _placed(table: Table, start: Floats) -> Floats:
    end = start.copy()
    end[POSITION] = table.numbers("position", 3, tuple(start[POSITION]), -MAX_METRES, MAX_METRES)
    return end
