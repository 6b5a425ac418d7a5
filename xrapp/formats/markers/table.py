"""The rows of a marker text file, whichever separator and decimal sign a spreadsheet left it with."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.files import read_text
from xrapp.formats.markers.clock import steady_rows
from xrapp.formats.markers.points import MAX_POINTS, Timing, check_size
from xrapp.spatial.types import Floats

MAX_HEADER_ROWS = 5000
MAX_ROW_LENGTH = 200 * MAX_POINTS

_CHUNK = 1 << 20
_GAPS = {"", "null", "none", "na", "n/a", "#n/a", "-", "?", "-1.#ind", "1.#qnan", "-1.#qnan", "-nan(ind)"}
_NUMERIC_ROW = re.compile(r"""[ \t"]*(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan|null)[ "]*(?:[\t,; ]|$)""", re.I)
_WORD_ROW = re.compile(r"""^[ \t,;"]*(?!(?:nan?|null|none|inf|infinity)\b)[^\W\d]{2}.*""", re.I | re.M)
_NUMBERS_AFTER_A_CELL = re.compile(r"""[^\t,;]*+[\t,;](?:[-+\d\s.,;"e]|nan?|null)*+$""", re.I)
_FILLED_ROW = re.compile(r"""^[ \t,;"]*+[^ \t,;"\n].*""", re.M)


class Clock(NamedTuple):
    """What a file's header says about time. What it does not say is None or NaN."""

    frame_column: int | None = None
    time_column: int | None = None
    rate: float = math.nan
    frames: float = math.nan
    """Only compared with the rows that are there."""
    time_unit: float = 1.0
    """Seconds."""


class Table:
    """A text file of header rows, which `header` gives as cells, and rows of numbers below them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        self._at = 0
        self._separator: str | None = None

    def seek(self, first_cell: str) -> bool:
        """Go to the first row that begins with the pattern `first_cell`, if there is one."""
        match = re.search(rf"""^[ \t"]*+(?:{first_cell})(?![^\W_])""", self.text, re.I | re.M)
        self._at = match.start() if match else self._at
        return match is not None

    def header(self, leading_numbers: int = 0) -> list[list[str]]:
        """Return the rows up to the numbers, without blank ones.

        Rows of numbers count as header among the first `leading_numbers` rows.
        """
        lines: list[str] = []
        for start, line in self._lines():
            self._at = start
            if len(lines) >= leading_numbers and _holds_numbers(line):
                self._separator = _find_separator(line)
                return [self._cells(each) for each in lines]
            if line.strip(' \t,;"'):
                lines.append(line)
            if len(lines) > MAX_HEADER_ROWS:
                break
        raise XrappError(f"{self.path} has no rows of numbers below its header. Export or copy it again.")

    def first_row(self) -> list[str]:
        """Return the cells of the first row of numbers."""
        return self._cells(next(self._lines())[1])

    def numbers(self, columns: Sequence[int], clock: Clock) -> tuple[Floats, Timing]:
        """Return the (T, C) numbers down to the next section, with NaN for gaps, and their steady clock."""
        absent = [clock.frame_column is None, clock.time_column is None]
        columns = [*(min(columns) if each is None else each for each in clock[:2]), *columns]
        self._refuse_split_decimals(max(columns) + 1)
        end, promised = self._end_of_numbers(), clock.frames
        rows = self.text.count("\n", self._at, end) + 1
        check_size(self.path, rows, max(len(columns) // 3, 1))
        if rows * len(columns) > 200 * (end - self._at) + 1_000_000:
            raise XrappError(f"{self.path} names far more markers than its rows hold. Export it again.")
        # Times of day and Unix times need all of a double's digits.
        ticks, table = np.empty((rows, 2)), np.empty((rows, len(columns) - 2), np.float32)
        count, at = 0, self._at
        while at < end:
            stop = self.text.find("\n", min(at + _CHUNK, end), end) + 1 or end
            piece = self._parse(at, stop, columns)
            ticks[count : count + len(piece)], table[count : count + len(piece)] = piece[:, :2], piece[:, 2:]
            count, at = count + len(piece), stop
        if count and end == len(self.text) and self._ends_in_mid_row(count < promised):
            count -= 1
            warn(f"{self.path} is cut in the middle of a row. Its {count:,} whole frames are read.")
        elif math.isfinite(promised) and count != promised:
            warn(f"{self.path} holds {count:,} frames, and its header says {promised:,.0f}. It may be cut.")
        check_size(self.path, count, 1)
        ticks[:, absent] = np.nan
        frames, times = ticks[:count].T
        return steady_rows(self.path, table[:count], frames, times * clock.time_unit, clock.rate)

    def _end_of_numbers(self) -> int:
        """Return where the next row of words begins, and warn unless it is a section's title or a footer."""
        worded = _WORD_ROW.finditer(self.text, self._at)
        words = next((row for row in worded if not _holds_numbers(row[0]) or self._is_summary(row)), None)
        if words is None:
            return len(self.text)
        for row, _ in zip(_FILLED_ROW.finditer(self.text, words.start()), range(2)):
            if sum(map(bool, self._cells(row[0][:MAX_ROW_LENGTH]))) > 3:
                shown = words[0].strip(' \t,;"')[:40]
                warn(
                    f"{self.path} is read only as far as line {self._line_number(words.start())}, "
                    f"which begins with {shown!r}. Remove that line if the trial goes on."
                )
                break
        return words.start()

    def _is_summary(self, row: re.Match[str]) -> bool:
        """Whether a row such as `Mean, 1.5, ...` ends a table whose other rows begin with a number."""
        following = _FILLED_ROW.search(self.text, row.end())
        goes_on = following is not None and _NUMERIC_ROW.match(following[0])
        return bool(_NUMERIC_ROW.match(self.text, self._at)) and not goes_on

    def _refuse_split_decimals(self, width: int) -> None:
        cells = [cell for cell in self.first_row() if cell]
        if self._separator == "," and len(cells) > width + 2 and all(c.lstrip("-").isdigit() for c in cells):
            raise XrappError(
                f"{self.path} seems to use commas both between cells and in numbers. "
                "Export it with tabs or semicolons between cells, or with decimal points."
            )

    def _lines(self) -> Iterator[tuple[int, str]]:
        at = self._at
        while at < len(self.text):
            stop = self.text.find("\n", at) + 1 or len(self.text)
            if stop - at > MAX_ROW_LENGTH:
                raise XrappError(f"{self.path} has a row of over {MAX_ROW_LENGTH:,} letters, the limit.")
            yield at, self.text[at:stop].rstrip("\n")
            at = stop

    def _line_number(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

    def _cells(self, line: str) -> list[str]:
        separator = self._separator or ("\t" if "\t" in line and not _NUMERIC_ROW.match(line) else None)
        if separator is None or '"' not in line:
            return [cell.strip() for cell in line.split(separator)]
        try:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
        except csv.Error as error:
            raise XrappError(
                f"{self.path} has a row that cannot be read ({error}). Export it again."
            ) from None

    def _ends_in_mid_row(self, short: bool) -> bool:
        """Whether the last row lacks its line end, and also cells, digits or promised rows after it."""
        start = self.text.rfind("\n") + 1
        if start <= self._at or not self.text[start:].strip():
            return False
        last = self._cells(self.text[start:])
        before = self._cells(self.text[self.text.rfind("\n", 0, start - 1) + 1 : start - 1])
        return short or len(last) < len(before) - (before[-1:] == [""])

    def _parse(self, start: int, stop: int, columns: Sequence[int]) -> Floats:
        piece, mark = self.text[start:stop], self._separator
        if mark != ",":
            piece = piece.replace(",", ".")
        lines = [line for line in piece.split("\n") if line.strip(' \t,;"')]
        if not lines:
            return np.empty((0, len(columns)))
        if mark is not None:
            blank, filled = mark * 2, f"{mark}nan{mark}"
            lines = [f"{line}{mark}".replace(blank, filled).replace(blank, filled) for line in lines]
        try:
            return np.loadtxt(lines, np.float64, comments=None, delimiter=mark, usecols=columns, ndmin=2)
        except ValueError:
            return self._parse_slowly(start, stop, columns)

    def _parse_slowly(self, start: int, stop: int, columns: Sequence[int]) -> Floats:
        """Read rows that are ragged, quoted or hold words for gaps, and say where a wrong cell is."""
        rows = []
        for offset, line in enumerate(self.text[start:stop].split("\n")):
            if not line.strip(' \t,;"'):
                continue
            cells = self._cells(line)
            row = [cells[column] if column < len(cells) else "" for column in columns]
            rows.append([to_number(cell) for cell in row])
            wrong = [c for c, x in zip(row, rows[-1]) if x != x and c.casefold().strip("+-") != "nan"]
            wrong = [cell for cell in wrong if cell.casefold() not in _GAPS]
            if wrong and not (stop == len(self.text) and self.text.endswith(line)):
                raise XrappError(
                    f"{self.path}, line {self._line_number(start) + offset}: {wrong[0][:40]!r} is no number. "
                    "Mend the cell, or leave it empty for a gap."
                )
        return np.array(rows)


def to_number(cell: str) -> float:
    """Return a cell's number, with either decimal sign, or NaN."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _holds_numbers(line: str) -> bool:
    """A row of numbers may begin with a gap. A header's row of ids has whole numbers only."""
    if _NUMERIC_ROW.match(line):
        return True
    decimal = r"\d[.,]\d" if "\t" in line or ";" in line else r"\d\.\d"
    return _NUMBERS_AFTER_A_CELL.match(line) is not None and len(re.findall(decimal, line)) >= 3


def _find_separator(row: str) -> str | None:
    """Return the separator of a row of numbers, or None for runs of spaces."""
    bare = re.sub(r'"[^"]*"', "0", row).strip()
    if "\t" in bare:
        # Where spaces also part numbers, the tabs are only layout.
        return None if re.search(r"\d +[-\d]", bare) else "\t"
    if ";" in bare:
        return ";"
    return "," if "," in bare and not re.search(r"\d +[-\d]", bare) else None
