"""What travels on the reliable channel: a byte for the kind, then JSON or bytes."""

import json
import unicodedata
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from xrapp.net.wire import MAX_TIME, Malformed

DEFAULT_PLAYERS = 16
MAX_PLAYERS = 64
MAX_OBSERVERS = 8
MAX_NAME = 64
MAX_MAIL = 65_536
"""Bytes in a user's message or an event, as JSON."""
MAX_NESTING = 32
MAX_PROFILE = 32_768
NOBODY = 255
"""The slot that no member has."""


class Kind(IntEnum):
    WELCOME = 1
    REFUSED = 2
    ROOMS = 3
    JOINED = 4
    LEFT = 5
    SETTINGS = 6
    PROFILE = 7
    MAIL = 8
    CLAIM = 9
    RELEASE = 10
    RESTORE = 11
    OWNERSHIP = 12
    ASK = 13
    RECEIPT = 14
    VALUE = 15


class Departure(IntEnum):
    """Why a member is no longer in the room."""

    LEFT = 0
    SILENT = 1
    """Their link has failed. They may come back, and then catch up."""
    RESTARTED = 2
    """Another run has taken their place."""


class Settings(NamedTuple):
    """A room's. Whoever creates the room gives them, and any member may change them."""

    max_players: int = DEFAULT_PLAYERS
    """Observers do not count."""
    closed: bool = False
    """Whether only those who have been in it may enter."""
    hidden: bool = False
    """Whether the list of rooms leaves it out."""


class Request(NamedTuple):
    """What a join asks for."""

    room: str = ""
    """Empty asks for the list of rooms."""
    name: str = ""
    observer: bool = False
    scene: str = ""
    settings: Settings = Settings()
    any_name: bool = False
    """Whether a name that is taken may get a number."""
    instance: str = ""
    """Random, and the same for as long as the caller runs."""
    returning: bool = False
    """Whether the caller has been in this room."""
    link: str = ""
    """The id of a link that has gone quiet. A relay that still has it ignores the join."""


class Member(NamedTuple):
    slot: int
    """Stands for the member in records and messages."""
    name: str
    observer: bool
    instance: str
    returning: bool = False


class Welcome(NamedTuple):
    you: Member
    others: list[Member]
    settings: Settings


class Refusal(NamedTuple):
    reason: str
    """full, observers, closed, scene, name or rooms."""
    limit: int = 0


class RoomSummary(NamedTuple):
    name: str
    players: int
    observers: int
    settings: Settings


class RoomList(NamedTuple):
    rooms: list[RoomSummary]


T = TypeVar("T")


def message(kind: Kind, *parts: bytes) -> bytes:
    return b"".join((bytes([kind]), *parts))


def to_json(value: object) -> bytes:
    """Return one of the types above as a JSON object."""
    return json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":")).encode()


def from_json(kind: type[T], data: bytes) -> T:
    """Invert `to_json`, and check the type of every field."""
    return _typed(kind, parse_json(data))


def parse_json(data: bytes) -> Any:
    """Read JSON that nests no deeper than `MAX_NESTING`."""
    try:
        value = json.loads(data.decode())
    except (ValueError, RecursionError):
        raise Malformed from None
    if data.count(b"[") + data.count(b"{") > MAX_NESTING:
        level = [value]
        for _ in range(MAX_NESTING + 1):
            nests = [each for each in level if isinstance(each, list | dict)]
            level = [child for nest in nests for child in (nest.values() if isinstance(nest, dict) else nest)]
        if nests:
            raise Malformed
    return value


def is_name(text: str) -> bool:
    """Whether `text` is short and visible: no control, direction or line-break characters."""
    return (
        0 < len(text) <= MAX_NAME
        and text == text.strip()
        and all(letter.isprintable() or unicodedata.category(letter) == "Zs" for letter in text)
    )


def _plain(value: Any) -> Any:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {field: _plain(each) for field, each in zip(value._fields, value)}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def _typed(kind: Any, value: Any) -> Any:
    if get_origin(kind) is list and isinstance(value, list):
        return [_typed(get_args(kind)[0], each) for each in value]
    if hasattr(kind, "_fields") and isinstance(value, dict):
        return kind(*(_typed(each, value.get(field)) for field, each in kind.__annotations__.items()))
    if type(value) is not kind or (kind is str and value and not is_name(value)):
        raise Malformed
    if (kind is int and not 0 <= value <= NOBODY) or (kind is float and not abs(value) < MAX_TIME):
        raise Malformed
    return value
