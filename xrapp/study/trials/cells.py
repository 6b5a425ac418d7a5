"""Small CSV tables as people and spreadsheets save them, and the values that their cells stand for."""

import csv
import io
import json
import math
import re
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError
from xrapp.files import folded, read_text

_MAX_BYTES = 64 << 20
_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d{0,17}|(?=\.\d))(\.\d*)?([eE][+-]?\d{1,3})?", re.ASCII)
"""A code such as 007 stays text."""
_COMMA_NUMBER = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?", re.ASCII)


def read_table(path: Path) -> tuple[list[str], list[list[str]], str]:
    """Return the headers, rows of that length, and the separator, which is empty for a single column."""
    text = re.sub(r'\A"?sep=."?[\r\n]+', "", read_text(path, _MAX_BYTES), flags=re.IGNORECASE)
    text = re.sub(r"\A\s*```\w*[\r\n]+(.*)```\s*\Z", r"\1", text, flags=re.DOTALL)
    try:
        splits = {sign: _split(text, sign) for sign in ";\t,"}
    except csv.Error as error:
        raise XrappError(f"{path} is no CSV table: {error}.") from None
    # The separator is the one that gives the most headers. With a single column, a comma is a decimal one.
    sign = max(splits, key=lambda each: len(splits[each][0]))
    headers, rows = splits[sign]
    if not headers or (len(headers) == 1 and re.search(r"[,;\t]", headers[0])):
        raise XrappError(f"{path} has no whole row of column names. Name every column, in a single row.")
    if twice := [each for index, each in enumerate(headers) if folded(each) in map(folded, headers[:index])]:
        raise XrappError(f"{path} has two columns called {twice[0]!r:.80}. Give each its own name.")
    for row in rows:
        if len(row) > len(headers):
            raise XrappError(
                f"{path} has a row with {len(row)} cells under {len(headers)} column names: "
                f"{sign.join(row)!r:.80}. Name every column, and put quotes round a cell that holds {sign!r}."
            )
        row += [""] * (len(headers) - len(row))
    return headers, rows, sign if len(headers) > 1 else ""


def _split(text: str, sign: str) -> tuple[list[str], list[list[str]]]:
    """The headers are the first row that is no title. Empty rows and columns at the edges do not count."""
    rows = [
        [cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, newline=None), delimiter=sign)
    ]
    rows = [row[: max(i for i, cell in enumerate(row) if cell) + 1] for row in rows if any(row)]
    first = next((index for index, row in enumerate(rows[:10]) if sum(map(bool, row)) > 1), 0)
    margin = min((next(i for i, cell in enumerate(row) if cell) for row in rows[first:]), default=0)
    rows = [row[margin:] for row in rows]
    is_named = rows and all(cell and isinstance(value_of(cell), str) for cell in rows[first])
    is_title = all(len(row) > 1 for row in rows[first:]) or first == 0
    return (rows[first], rows[first + 1 :]) if is_named and is_title else ([], [])


def value_of(cell: str) -> Any:
    """Return a number, a bool, None for an empty cell, or else the text without a spreadsheet's guard."""
    if found := _NUMBER.fullmatch(cell):
        return float(cell) if any(found.groups()) else int(cell)
    words: dict[str, Any] = {"": None, "true": True, "false": False}
    return words.get(cell.lower(), re.sub(r"^'(?=\s*[=+\-@＝＋－＠])", "", cell))  # noqa: RUF001


def with_point(cell: str) -> str:
    """Return the cell with a point in place of a decimal comma."""
    return cell.replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell


def cell_of(value: Any) -> str:
    """Return the text of a JSON value. A list or a dict stays JSON."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


def comparable(cell: str) -> Any:
    """Equal for a cell and for what a spreadsheet makes of it, such as 0.0 and 0, or 007 and 7."""
    value = value_of(with_point(cell.strip()))
    value = int(value) if isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value) else value
    return (
        folded(value) if isinstance(value, str) else float(f"{value:.9g}") if type(value) is float else value
    )
