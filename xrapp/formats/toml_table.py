"""TOML files that people type, read so that each mistake names its file, its place and a remedy."""

import math
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError, suggest
from xrapp.files import folded, read_text
from xrapp.formats.syntax import parse_toml

MAX_TOML_BYTES = 4 << 20
REQUIRED: Any = object()
"""The default of a key that must be given."""


def read_toml(path: Path, keys: Iterable[str]) -> "Table":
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
        for key, value in values.items():
            known = key if keys is None else _match(key, valid)
            if known is None:
                raise self.error(f"unknown key {key[:80]!r}. {suggest(key[:80], valid)}")
            if known in self.values:
                raise self.error(f"{known} is given twice, in different letter cases.")
            self.values[known] = value

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, message: str) -> XrappError:
        """Return an error that begins with this table's place."""
        return XrappError(f"{self.place}: {message}")

    def number(self, key: str, default: float = REQUIRED, low: float = -1e6, high: float = 1e6) -> float:
        if self._absent(key, default):
            return default
        return self._check_number(key, self.values[key], low, high)

    def numbers(
        self, key: str, count: int, default: Any = REQUIRED, low: float = -1e6, high: float = 1e6
    ) -> Any:
        """Return a tuple of `count` floats."""
        if self._absent(key, default):
            return default
        value = self.values[key]
        if not isinstance(value, list | tuple) or len(value) != count:
            is_split = isinstance(value, list) and len(value) > count and all(type(x) is int for x in value)
            hint = " Write decimals with a point, as in 1.5." if is_split else ""
            raise self.error(f"{key} must be a list of {count} numbers, not {reprlib.repr(value)}.{hint}")
        return tuple(self._check_number(key, each, low, high) for each in value)

    def text(self, key: str, default: str = REQUIRED) -> str:
        return self._typed(key, default, str, "text in quotes")

    def flag(self, key: str, default: bool = REQUIRED) -> bool:
        return self._typed(key, default, bool, "true or false")

    def choice(self, key: str, options: Iterable[str], default: str = REQUIRED) -> Any:
        """Return one of `options`, which the file may give in any letter case."""
        if self._absent(key, default):
            return default
        valid, value = list(options), self.text(key)
        if (known := _match(value, valid)) is None:
            raise self.error(f"{key} cannot be {value[:80]!r}. {suggest(value[:80], valid)}")
        return known

    def table(self, key: str, keys: Iterable[str] | None) -> "Table":
        """Return the table `[key]`, which is empty if it is absent."""
        return Table(self._typed(key, {}, dict, f"a table, [{key}]"), f"{self.place}, [{key}]", keys)

    def tables(self, key: str, keys: Iterable[str], most: int = 10_000) -> list["Table"]:
        """Return the tables `[[key]]`. A single `[key]` counts as one of them."""
        value = self.values.get(key, [])
        entries = [value] if isinstance(value, dict) else value
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise self.error(f"write each {key} as a table under [[{key}]].")
        if len(entries) > most:
            raise self.error(f"it has {len(entries):,} of [[{key}]], and the limit is {most:,}.")
        valid = list(keys)
        return [Table(entry, f"{self.place}, [[{key}]] {n}", valid) for n, entry in enumerate(entries, 1)]

    def _absent(self, key: str, default: object) -> bool:
        if key not in self.values and default is REQUIRED:
            raise self.error(f"{key} is missing.")
        return key not in self.values

    def _typed(self, key: str, default: object, kind: type, wanted: str) -> Any:
        if self._absent(key, default):
            return default
        if not isinstance(self.values[key], kind):
            raise self.error(f"{key} must be {wanted}, not {reprlib.repr(self.values[key])}.")
        return self.values[key]

    def _check_number(self, key: str, value: object, low: float, high: float) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(f"{key} must be a number, not {reprlib.repr(value)}.")
        if not low <= value <= high or not math.isfinite(value):
            raise self.error(f"{key} must be from {low:g} to {high:g}, not {value}.")
        return float(value)


def _match(name: str, valid: list[str]) -> str | None:
    """Return the valid name that `name` spells, exactly or else in another letter case."""
    if name in valid:
        return name
    plain = folded(name).strip()
    return next((each for each in valid if folded(each) == plain), None)
