"""The rows of a marker text file, whichever separator and decimal sign a spreadsheet left it with."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.files import read_text
from xrapp.formats.markers.points import MAX_POINTS, check_size, is_rate
from xrapp.spatial.types import Floats

MAX_HEADER_ROWS = 5000
MAX_ROW_LENGTH = 200 * MAX_POINTS

_CHUNK = 1 << 20
_GAPS = {"", "null", "none", "na", "n/a", "#n/a", "-", "?", "-1.#ind", "1.#qnan", "-1.#qnan", "-nan(ind)"}
_NUMERIC_ROW = re.compile(r"""[ \t"]*(?:[-+]?[\d.]+(?:e[-+]?\d+)?|nan|null)[ "]*(?:[\t,; ]|$)""", re.I)
_WORD_ROW = re.compile(r"""^[ \t,;"]*(?!nan|null|inf)[^\W\d]{2}""", re.I | re.M)


class Table:
    """A text file of header rows, which `header` gives as cells, and rows of numbers below them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        self._at = 0
        self._separator: str | None = None

    def seek(self, first_cell: str) -> bool:
        """Go to the first row that begins with the pattern `first_cell`, if there is one."""
        match = re.search(rf"""^[ \t"]*(?:{first_cell})(?![^\W_])""", self.text, re.I | re.M)
        self._at = match.start() if match else self._at
        return match is not None

    def header(self, leading_numbers: int = 0) -> list[list[str]]:
        """Return the rows up to the numbers, without blank ones.

        Rows of numbers count as header among the first `leading_numbers` rows.
        """
        lines: list[str] = []
        for start, line in self._lines():
            self._at = start
            if len(lines) >= leading_numbers and _NUMERIC_ROW.match(line):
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

    def numbers(self, columns: Sequence[int], promised: float = math.nan) -> Floats:
        """Return the (T, C) numbers down to the next section, with NaN for blanks.

        `promised` is the header's count of rows, which is only compared with what is there.
        """
        self._refuse_split_decimals(max(columns) + 1)
        following = _WORD_ROW.search(self.text, self._at)
        end = following.start() if following else len(self.text)
        if following and len(rest := self.text[end:].split("\n", 1)[0].strip(' \t,;"')) > 40:
            warn(f"{self.path} is read as far as line {self._line_number(end)}: {rest[:40]!r}...")
        rows = self.text.count("\n", self._at, end) + 1
        check_size(self.path, rows, max(len(columns) // 3, 1))
        if rows * len(columns) > 200 * (end - self._at) + 1_000_000:
            raise XrappError(f"{self.path} names far more markers than its rows hold. Export it again.")
        table = np.empty((rows, len(columns)), np.float32)
        count, at = 0, self._at
        while at < end:
            stop = self.text.find("\n", min(at + _CHUNK, end), end) + 1 or end
            piece = self._parse(at, stop, columns)
            table[count : count + len(piece)] = piece
            count, at = count + len(piece), stop
        if count and end == len(self.text) and self._ends_in_mid_row(count < promised):
            count -= 1
            warn(f"{self.path} is cut in the middle of a row. Its {count:,} whole frames are read.")
        elif math.isfinite(promised) and count != promised:
            warn(f"{self.path} holds {count:,} frames, and its header says {promised:,.0f}. It may be cut.")
        check_size(self.path, count, 1)
        return table[:count]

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


def _find_separator(row: str) -> str | None:
    """Return the separator of a row of numbers, or None for runs of spaces."""
    bare = re.sub(r'"[^"]*"', "0", row).strip()
    if "\t" in bare:
        # Where spaces also part numbers, the tabs are only layout.
        return None if re.search(r"\d +[-\d]", bare) else "\t"
    if ";" in bare:
        return ";"
    return "," if "," in bare and not re.search(r"\d +[-\d]", bare) else None


def steady_rows(
    path: Path, table: Floats, frames: Floats, times: Floats | None, rate: float
) -> tuple[Floats, float]:
    """Return the rows at a steady rate, and that rate. Frames that the file left out become gaps.

    `frames` and `times` are the rows' own numbers and seconds, and `rate` is the header's, or NaN.
    """
    steps = np.diff(frames.astype(np.float64))
    if len(steps) and np.isfinite(steps).all() and steps.min() >= 1:
        places = np.concatenate([[0], np.cumsum(np.round(steps / steps.min()))])
        if len(table) <= places[-1] < 20 * len(table) + 1000:
            check_size(path, int(places[-1]) + 1, max(table.shape[1] // 3, 1))
            spread = np.full((int(places[-1]) + 1, table.shape[1]), np.nan, np.float32)
            spread[places.astype(int)] = table
            table = spread
        if times is None:
            rate /= steps.min()
    seconds = float(times[-1]) - float(times[0]) if times is not None else math.nan
    timed = (len(table) - 1) / seconds if seconds > 0 else math.nan
    # Times are often rounded to a millisecond, so they overrule the header only by a clear margin.
    if is_rate(timed) and not (is_rate(rate) and abs(timed / rate - 1) < 0.02 + 0.011 / seconds):
        if is_rate(rate):
            warn(f"{path} says {rate:g} Hz, and its times say {timed:.5g} Hz. It is read by its times.")
        rate = float(f"{timed:.5g}")
    if not is_rate(rate):
        raise XrappError(f"{path} gives neither a frame rate nor times. Export it again with its header.")
    return table, float(rate)
