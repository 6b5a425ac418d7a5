"""Long CSV tables, written by a kernel: an hour of hands is 17 million rows."""

import math
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xrapp.files import folded
from xrapp.kernels import kernel
from xrapp.spatial.types import Bools, Floats, Ints

_TEXT = -1
_WIDEST_NUMBER = 22
_LARGEST = 9e18
_PAIRS = np.frombuffer("".join(f"{number:02}" for number in range(100)).encode(), np.uint8)


class Cells(NamedTuple):
    """One column: numbers with so many decimals, or text."""

    values: ArrayLike
    decimals: int | None = 6
    """None writes each number exactly, whatever its size, and is slower."""


def text_cell(text: str) -> str:
    """Quote `text` where CSV needs it, and keep a spreadsheet from running it as a formula."""
    # A Japanese Excel also takes the full-width signs for a formula's start.
    if folded(text).lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if any(sign in text for sign in ',;"\n\r') else text


def _exact(number: float) -> str:
    return "" if math.isnan(number) else repr(number)


def _distinct(values: NDArray[Any]) -> tuple[list[Any], Ints]:
    """Return each different value once, and for every element its index among those."""
    if values.dtype.kind != "T":
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct.tolist(), codes
    # NumPy 2.4 can crash the process when it sorts texts of varying width.
    seen: dict[str, int] = {}
    codes = np.array([seen.setdefault(text, len(seen)) for text in values.ravel().tolist()], np.int64)
    return list(seen), codes


def write_rows(file: IO[bytes], columns: Mapping[str, Cells], keep: Bools) -> None:
    """Write a row for each true element of `keep`, to whose shape the columns are broadcast.

    An empty file gets the header first. NaN is an empty cell.
    """
    if file.tell() == 0:
        file.write(",".join(map(text_cell, columns)).encode() + b"\n")
    table = np.empty((len(columns), *keep.shape))
    decimals, texts, room = np.empty(len(columns), np.int64), list[bytes](), 0
    for index, cells in enumerate(columns.values()):
        values = np.asarray(cells.values)
        is_text = values.dtype.kind in "UT"
        if is_text or cells.decimals is None:
            distinct, codes = _distinct(values)
            table[index], decimals[index] = codes.reshape(values.shape) + len(texts), _TEXT
            encoded = [
                cell.encode(errors="replace") for cell in map(text_cell if is_text else _exact, distinct)
            ]
            sizes = np.array([len(text) + 1 for text in encoded], int)[codes.reshape(values.shape)]
            texts, room = texts + encoded, room + int(sizes.sum()) * keep.size // max(sizes.size, 1)
        else:
            table[index], decimals[index], room = values, cells.decimals, room + keep.size * _WIDEST_NUMBER
    out = np.empty(room, np.uint8)
    letters, starts = np.frombuffer(b"".join(texts) + b"\0", np.uint8), np.cumsum([0, *map(len, texts)])
    size = _format(table.reshape(len(columns), -1), keep.flatten(), decimals, letters, starts, out)
    file.write(out[:size].data)


@kernel
def _format(
    table: Floats, keep: Bools, decimals: Ints, letters: NDArray[Any], starts: Ints, out: NDArray[Any]
) -> int:
    # Unsigned throughout, because numba checks a signed index for being negative.
    at, one, two, ten, hundred = np.uint64(0), np.uint64(1), np.uint64(2), np.uint64(10), np.uint64(100)
    factors = [10.0**places for places in decimals]
    for row in range(len(keep)):
        if not keep[row]:
            continue
        for column in range(len(table)):
            value, places = table[column, row], decimals[column]
            scaled = abs(value) * factors[column] + 0.5
            if places == _TEXT:
                for letter in range(starts[int(value)], starts[int(value) + 1]):
                    out[at] = letters[np.uint64(letter)]
                    at += one
            elif scaled < _LARGEST:
                number = np.uint64(np.int64(scaled))
                out[at] = 45  # A minus, which is written over if there is none.
                at += np.uint64((value < 0) & (number > 0))
                digits, bound = 1, factors[column] * 10
                while scaled >= bound:
                    digits, bound = digits + 1, bound * 10
                point = at + np.uint64(digits)
                out[point] = 46
                k = at = point + np.uint64(places + (places > 0))
                for _ in range(places >> 1):
                    pair, number, k = two * (number % hundred), number // hundred, k - two
                    out[k], out[k + one] = _PAIRS[pair], _PAIRS[pair + one]
                if places & 1:
                    out[k - one], number = np.uint64(48) + number % ten, number // ten
                for _ in range(digits):
                    point -= one
                    out[point], number = np.uint64(48) + number % ten, number // ten
            out[at] = 44  # A comma.
            at += one
        out[at - one] = 10
    return int(at)
