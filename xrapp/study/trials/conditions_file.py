"""A user's file of conditions: its numbers in any spelling, and the rows that are no conditions."""

import math
import re
import unicodedata
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError
from xrapp.study.trials.cells import read_table, value_of

_SPELLINGS = {
    point: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}}){{1,5}}|\d*)(?:\{point}\d+)?(?:[eE][+-]?\d+)?",  # noqa: RUF001
        re.ASCII,
    )
    for point, group in (".,", ",.")
}
"""A number by its decimal mark, with or without marks between its thousands."""
_LIST = re.compile(r"\d+(?:,\d+){2,}")
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]|#N/?[ADV]|Err:\d+")
_UNIT = re.compile(r"[(\[].*[)\]]|[mcµ]?[ms](?:/s)?|sec|min|deg|rad|°|hz|k?g|db|px|%", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:grand )?(?:total|sum|summe|gesamt|mean|average|合計):?", re.IGNORECASE)


def read_conditions(path: Path) -> list[dict[str, Any]]:
    """Return a dict of values for each row."""
    headers, rows, separator = read_table(path)
    if not rows:
        raise XrappError(f"{path} has no conditions. Give each a row under the factors' names.")
    columns = [[(cell, _readings(cell)) for cell in column] for column in zip(*rows)]
    for column in columns:
        if any(_LIST.fullmatch(cell) and not found for cell, found in column):
            column[:] = [(cell, {}) for cell, _ in column]  # Beside "1,2,3", "1,2" is a list too.
    marks = {mark for column in columns for _, found in column if len(found) == 1 for mark in found}
    values = [
        [_value(f"{path}, column {header!r:.80},", cell, found, marks, separator) for cell, found in column]
        for header, column in zip(headers, columns)
    ]
    _check_edges(path, rows, values)
    return [dict(zip(headers, row)) for row in zip(*values)]


def _readings(cell: str) -> dict[str, Any]:
    """Return the number that the cell is with each decimal mark that it can have."""
    if any(each.isdigit() and not each.isdecimal() for each in cell):
        return {}  # Normalising would make 102 of ten squared.
    plain = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    found = {
        point: value_of(re.sub(rf"[^\deE+\-{point}]", "", plain).replace(",", "."))
        for point, spelling in _SPELLINGS.items()
        if spelling.fullmatch(plain)
    }
    return {point: value for point, value in found.items() if _is_number(value)}


def _value(place: str, cell: str, found: dict[str, Any], marks: set[str], separator: str) -> Any:
    """A cell such as 1,200 has the decimal mark of the file's other numbers, or that of its separator."""
    if _FAILED_FORMULA.fullmatch(cell):
        raise XrappError(f"{place} holds {cell}, which is a formula's error. Mend it in the spreadsheet.")
    if len(set(found.values())) < 2:
        return next(iter(found.values())) if found else value_of(cell)
    usual = "," if separator == ";" else "."
    # Between commas, a quoted "1,2" may as well be a pair, so it does not make thousands of 1.250.
    if len(marks) == 1 and not (separator == "," and "," in marks and "." in cell):
        return found[min(marks)]
    if not marks and type(found[usual]) is float:
        return found[usual]
    small, large = sorted(found.values(), key=abs)
    raise XrappError(f"{place} holds {cell!r}, which may be {small} or {large}. Write it as one of these.")


def _check_edges(path: Path, rows: list[list[str]], columns: list[list[Any]]) -> None:
    """Refuse a row of units at the top or of totals at the bottom, which would be run as a condition."""
    if len(rows) < 2:
        return
    tops = [each[0] for each in columns if all(map(_is_number, each[1:])) and each[0] is not None]
    if tops and all(isinstance(each, str) and _UNIT.fullmatch(each) for each in tops):
        raise XrappError(f"{path} has units such as {tops[0]!r:.80} under its column names. Delete that row.")
    if not (label := next(filter(_SUMMARY.fullmatch, rows[-1]), None)):
        return
    for *above, last in columns:
        total = sum(above) if all(map(_is_number, above)) else math.nan
        is_summed = _is_number(last) and math.isclose(last, total, rel_tol=1e-3)
        is_mean = _is_number(last) and math.isclose(last * len(above), total, rel_tol=1e-2)
        varies = len(set(above)) > 1
        if is_summed or (is_mean and varies) or (last is None and None not in above):
            raise XrappError(
                f"{path} ends in a row called {label!r}, which seems to sum up the others. "
                "Delete it or, if it is a condition, move it up."
            )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)
