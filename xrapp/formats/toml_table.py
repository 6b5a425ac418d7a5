"""TOML files that people type, read so that each mistake names its file, its place and a remedy."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.files import folded, read_text
from xrapp.formats.syntax import parse_toml
from xrapp.formats.values import number, numbers

MAX_TOML_BYTES = 4 << 20
REQUIRED: Any = object()
"""The default of a key that must be given."""


def read_toml(path: Path, keys: Iterable[str] | None) -> "Table":
    """Return the top level of a TOML file, which may hold `keys`. An empty file is an empty table."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size == 0:
            return Table({}, str(path), keys)
    return Table(parse_toml(read_text(path, MAX_TOML_BYTES), str(path)), str(path), keys)


def check_version(values: Mapping[str, Any], place: str, version: int) -> None:
    """Refuse another version. Do so before the keys are checked, since a newer file may have new ones."""
    found = Table({key: each for key, each in values.items() if _match(key, ["version"])}, place, ["version"])
    if (stored := found.number("version", version)) != version:
        raise found.error(f"it has version {stored:g}, and this xrapp reads {version}. Update xrapp.")


class Table:
    """A table whose keys are checked at once, in any letter case, and whose values are checked on use."""

    def __init__(self, values: Mapping[str, Any], place: str, keys: Iterable[str] | None) -> None:
        """`keys` lists the valid keys; None allows any."""
        self.place = place
        valid = list(keys or ())
        self.values: dict[str, Any] = {}
        self.parsed: dict[str, Any] = {}
        """What has been read so far and differs from its default, as checked, with the tables within."""
        for key, value in values.items():
            known = key if keys is None else _match(key, valid)
            if known is None:
                raise self.error(f"unknown key {key[:80]!r}. {suggest(key[:80], valid)}")
            if known in self.values:
                raise self.error(f"{known} is given twice, in different letter cases.")
            self.values[known] = value

    def __repr__(self) -> str:
        return f"Table({self.parsed})"

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, message: str) -> XrappError:
        """Return an error that begins with this table's place."""
        return XrappError(f"{self.place}: {message}")

    def number(self, key: str, default: float = REQUIRED, low: float = -1e6, high: float = 1e6) -> float:
        return self.checked(key, default, number, low, high)

    def numbers(
        self, key: str, count: int, default: Any = REQUIRED, low: float = -1e6, high: float = 1e6
    ) -> Any:
        """Return a tuple of `count` floats."""
        return self.checked(key, default, numbers, count, low, high)

    def text(self, key: str, default: str = REQUIRED) -> str:
        return self.checked(key, default, _typed, str, "text in quotes")

    def flag(self, key: str, default: bool = REQUIRED) -> bool:
        return self.checked(key, default, _typed, bool, "true or false")

    def choice(self, key: str, options: Iterable[str], default: str = REQUIRED) -> Any:
        """Return one of `options`, which the file may give in any letter case."""
        return self.checked(key, default, _chosen, list(options))

    def checked(self, key: str, default: Any, check: Callable[..., Any], *limits: Any) -> Any:
        """Return `check(key, value, *limits)`, where `check` is like those of `formats.values`."""
        if key not in self.values:
            if default is REQUIRED:
                raise self.error(f"{key} is missing.")
            return default
        try:
            value = check(key, self.values[key], *limits)
        except XrappError as error:
            raise self.error(str(error)) from None
        if value != (tuple(default) if isinstance(default, list | np.ndarray) else default):
            self.parsed[key] = value
        return value

    def table(self, key: str, keys: Iterable[str] | None) -> "Table":
        """Return the table `[key]`, which is empty if it is absent."""
        table = Table(
            self.checked(key, {}, _typed, dict, f"a table, [{key}]"), f"{self.place}, [{key}]", keys
        )
        self.parsed[key] = table.parsed
        return table

    def tables(self, key: str, keys: Iterable[str], most: int = 10_000) -> list["Table"]:
        """Return the tables `[[key]]`. A single `[key]` counts as one of them."""
        value = self.values.get(key, [])
        entries = [value] if isinstance(value, dict) else value
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise self.error(f"write each {key} as a table under [[{key}]].")
        if len(entries) > most:
            raise self.error(f"it has {len(entries):,} of [[{key}]], and the limit is {most:,}.")
        valid = list(keys)
        tables = [Table(entry, f"{self.place}, [[{key}]] {n}", valid) for n, entry in enumerate(entries, 1)]
        self.parsed[key] = [table.parsed for table in tables]
        return tables


def _typed(key: str, value: object, kind: type, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise XrappError(f"{key} must be {wanted}, not {reprlib.repr(value)}.")
    return value


def _chosen(key: str, value: Any, options: list[str]) -> str:
    if (known := _match(_typed(key, value, str, "text in quotes"), options)) is None:
        raise XrappError(f"{key} cannot be {value[:80]!r}. {suggest(value[:80], options)}")
    return known


def _match(name: str, valid: list[str]) -> str | None:
    """Return the valid name that `name` spells, exactly or else in another letter case."""
    if name in valid:
        return name
    plain = folded(name).strip()
    return next((each for each in valid if folded(each) == plain), None)
