"""Snapshots: all that a stateful object remembers, as plain data that survives a file bit for bit.

A class declares the keys that it stores, and the attribute that each stands for:

    class Lamp(Stored):
        stored = keys("is_on hours", colour="_colour", bulb=Via("bulb", Bulb))

Recordings hold these keys, so a key never changes: a renamed attribute goes under its old key. A snapshot
nests dicts with text keys, lists, text, Python numbers, None and numeric arrays, and shares no memory with
its object.
"""

import base64
import json
from collections.abc import Callable, Mapping
from enum import Enum
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from xrapp.errors import XrappError

Snapshot: TypeAlias = dict[str, Any]


class Via(NamedTuple):
    """An attribute that `load` makes anew from its stored value. None stays None."""

    attribute: str
    load: Callable[[Any], Any]


class Nested(NamedTuple):
    """A `Stored` that may be None, or a list or dict of them. Those that both sides have are restored."""

    attribute: str


class Noted(NamedTuple):
    """An attribute that is stored but never set, for an override of `restore` to compare with."""

    attribute: str


Entry: TypeAlias = "str | Via | Nested | Noted | list[Entry]"
"""A bare attribute, which may be dotted, comes back with the type and the array shape that it has now.
A list of entries is stored as a list, to which later versions may append."""


def keys(same: str = "", /, **others: Entry) -> Mapping[str, Entry]:
    """Declare stored keys. `same` lists, between spaces, those whose attribute has the key's name."""
    return {key: key for key in same.split()} | others


class Stored:
    """An object whose state is what `stored` declares. Its other attributes are constants or caches."""

    __slots__ = ()
    stored: ClassVar[Mapping[str, Entry]] = {}

    def snapshot(self) -> Snapshot:
        return {key: _read(self, entry) for key, entry in self.stored.items()}

    def restore(self, snapshot: Snapshot) -> None:
        """Continue from `snapshot`. What it lacks, being from an older version, keeps its value."""
        for key, entry in self.stored.items():
            if key in snapshot:
                try:
                    _write(self, entry, snapshot[key])
                except (TypeError, ValueError):
                    raise XrappError(
                        f"The snapshot's {key!r} is damaged or from another version of xrapp. "
                        "Use the stored states (`xrapp view`, `xrapp convert`) instead."
                    ) from None


def frozen(value: Any) -> Any:
    """Return a stored value with tuples for its lists."""
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else _plain(value)


def dumps(snapshot: Snapshot) -> str:
    """Return `snapshot` as JSON text."""
    return json.dumps(snapshot, default=_pack, separators=(",", ":"))


def loads(text: str | bytes) -> Snapshot:
    """Invert `dumps`. Tuples come back as lists."""
    return json.loads(text, object_hook=_unpack)


def _read(owner: Stored, entry: Entry) -> Any:
    if isinstance(entry, list):
        return [_read(owner, each) for each in entry]
    return _plain(attrgetter(entry if isinstance(entry, str) else entry.attribute)(owner))


def _write(owner: Stored, entry: Entry, value: Any) -> None:
    if isinstance(entry, list):
        for each, part in zip(entry, value):
            _write(owner, each, part)
        return
    path = entry if isinstance(entry, str) else entry.attribute
    old = attrgetter(path)(owner)
    if isinstance(entry, Via):
        _set(owner, path, None if value is None else entry.load(value))
    elif isinstance(entry, Noted):
        return
    elif isinstance(entry, Nested) or isinstance(old, Stored):
        _restore_in_place(old, value)
    else:
        _set(owner, path, _like(old, value))


def _set(owner: object, path: str, value: Any) -> None:
    parent, _, name = path.rpartition(".")
    setattr(attrgetter(parent)(owner) if parent else owner, name, value)


def _restore_in_place(old: Any, value: Any) -> None:
    if isinstance(old, dict):
        snapshots = dict(value)  # A damaged one raises an error that the World reports.
        pairs = [(each, snapshots.get(key)) for key, each in old.items()]
    else:
        pairs = list(zip(old, value)) if isinstance(old, list | tuple) else [(old, value)]
    for each, snapshot in pairs:
        if each is not None and snapshot is not None:
            each.restore(snapshot)


def _plain(value: Any) -> Any:
    """Return a copy of `value` that a snapshot can hold."""
    if isinstance(value, Stored):
        return value.snapshot()
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.value if isinstance(value, Enum) else value


def _like(old: Any, value: Any) -> Any:
    if isinstance(old, np.ndarray):
        return np.array(value, old.dtype).reshape(old.shape)
    if isinstance(old, complex) or hasattr(old, "_fields"):
        return type(old)(*frozen(value))
    return type(old)(frozen(value) if isinstance(old, tuple) else _plain(value))


def _pack(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        data = base64.b64encode(value.tobytes()).decode()
        return {"$array": data, "dtype": value.dtype.str, "shape": value.shape}
    raise TypeError(f"a snapshot cannot hold a {type(value).__name__}")


def _unpack(entry: dict[str, Any]) -> object:
    if "$array" not in entry:
        return entry
    return np.frombuffer(base64.b64decode(entry["$array"]), entry["dtype"]).reshape(entry["shape"]).copy()
