"""What a character can be told to do. An order is plain data, so that a Frame and a room can carry it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from xrapp.errors import XrappError, suggest
from xrapp.formats.values import identifier, number, numbers

Order: TypeAlias = dict[str, Any]
"""`action`, a rising `number`, and the action's own values."""

CHANNELS = ("place", "body", "arms", "gaze")
"""A character carries out one order on each at a time, and a new one replaces the last."""
SPEED = 1.25
"""m/s."""
CLIP_RATE = 60.0
"""Frames a second of the clips that characters play."""


class Action(NamedTuple):
    channel: str
    ending: str
    """The event that says that it is done."""
    values: Mapping[str, Callable[[str, Any], Any]] = {}
    """What checks each value."""


def _target(name: str, value: Any) -> str | list[float]:
    if isinstance(value, str):
        return identifier(name, value)
    if not hasattr(value, "__len__") or len(value) not in (2, 3):
        raise XrappError(f"{name} must be a name, an id, (x, z) or (x, y, z), not {value!r:.80}.")
    return list(numbers(name, value, len(value)))


def _optional(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: None if value is None else check(name, value)


def _one_of(*valid: str) -> Callable[[str, Any], str]:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in valid:
            raise XrappError(f"{name} cannot be {value!r:.80}. {suggest(str(value), valid)}")
        return value

    return check


_SECONDS = partial(number, low=0, high=3600)
_HAND = _optional(_one_of("left", "right"))
ACTIONS = {
    "place": Action(
        "place",
        "character_placed",
        {"position": lambda name, value: list(numbers(name, value, 2)), "heading": number},
    ),
    "walk_to": Action(
        "body",
        "character_arrived",
        {
            "target": _target,
            "stop": _optional(partial(number, low=0, high=100)),
            "speed": partial(number, low=0.3, high=4),
            "face": _optional(_target),
        },
    ),
    "stop": Action("body", "character_stopped"),
    "interact": Action(
        "body", "character_interaction_end", {"id": identifier, "then": _optional(_one_of("hold", "close"))}
    ),
    "release": Action("body", "character_released"),
    "sit": Action("body", "character_sat", {"id": identifier}),
    "stand": Action("body", "character_stood"),
    "take": Action("body", "character_took", {"id": identifier, "hand": _HAND, "timeout": _SECONDS}),
    "give": Action("body", "character_gave", {"target": _target, "timeout": _SECONDS}),
    "play": Action("body", "character_played", {"clip": identifier}),
    "play_upper": Action("arms", "character_played", {"clip": identifier}),
    "point_at": Action("arms", "character_pointed", {"target": _target, "seconds": _SECONDS, "hand": _HAND}),
    "look_at": Action("gaze", "character_looking", {"target": _optional(_target)}),
}


def checked(order: Any) -> Order:
    """Return a copy of an order whose values are all valid."""
    if not isinstance(order, dict) or not isinstance(action := order.get("action"), str):
        raise XrappError(f"{order!r:.80} is no order for a character.")
    if action not in ACTIONS:
        raise XrappError(f"A character cannot {action!r:.80}. {suggest(action, ACTIONS)}")
    values = {name: check(name, order.get(name)) for name, check in ACTIONS[action].values.items()}
    return {"action": action, "number": int(number("number", order.get("number"), 0, 1 << 24)), **values}
