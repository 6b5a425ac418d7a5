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


class Cells(NamedTuple):
    """One column: numbers with so many decimals, or text."""

    values: ArrayLike
    decimals: int = 6


def text_cell(text: str) -> str:
    """Quote `text` where CSV needs it, and keep a spreadsheet from running it as a formula."""
    # A Japanese Excel also takes the full-width signs for a formula's start.
    if folded(text).lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if any(sign in text for sign in ',;"\n\r') else text


def write_rows(file: IO[bytes], columns: Mapping[str, Cells], keep: Bools) -> None:
    """Write a row for each true element of `keep`, to whose shape the columns are broadcast.

    An empty file gets the header first. NaN is an empty cell.
    """
    if file.tell() == 0:
        file.write(",".join(map(text_cell, columns)).encode() + b"\n")
    table = np.empty((len(columns), *keep.shape))
    decimals, texts, widest = np.empty(len(columns), np.int64), list[bytes](), 0
    for index, cells in enumerate(columns.values()):
        values = np.asarray(cells.values)
        if values.dtype.kind == "U":
            distinct, codes = np.unique(values, return_inverse=True)
            table[index], decimals[index] = codes.reshape(values.shape) + len(texts), _TEXT
            encoded = [text_cell(text).encode(errors="replace") for text in distinct.tolist()]
            texts, widest = texts + encoded, widest + max(map(len, encoded), default=0) + 1
        else:
            table[index], decimals[index], widest = values, cells.decimals, widest + _WIDEST_NUMBER
    out = np.empty(int(keep.sum()) * widest, np.uint8)
    letters, starts = np.frombuffer(b"".join(texts) + b"\0", np.uint8), np.cumsum([0, *map(len, texts)])
    size = _format(table.reshape(len(columns), -1), keep.flatten(), decimals, letters, starts, out)
    file.write(out[:size].data)


@kernel
def _format(
    table: Floats, keep: Bools, decimals: Ints, letters: NDArray[Any], starts: Ints, out: NDArray[Any]
) -> int:
    at, ten = 0, np.uint64(10)
    factors = [10.0**places for places in decimals]
    for row in range(len(keep)):
        if not keep[row]:
            continue
        for column in range(len(table)):
            value, places = table[column, row], decimals[column]
            if places == _TEXT:
                for k in range(starts[int(value)], starts[int(value) + 1]):
                    out[at] = letters[k]
                    at += 1
            elif abs(value) * factors[column] < _LARGEST:
                whole = np.uint64(math.floor(abs(value) * factors[column] + 0.5))
                if value < 0 and whole > 0:
                    out[at] = 45  # -
                    at += 1
                digits, bound = places + 1, factors[column] * 10
                while whole >= bound:
                    digits, bound = digits + 1, bound * 10
                at += digits + (places > 0)
                k = at - 1
                for digit in range(digits):
                    if digit == places and places > 0:
                        out[k] = 46  # .
                        k -= 1
                    out[k] = np.uint64(48) + whole % ten
                    whole, k = whole // ten, k - 1
            out[at] = 44 if column < len(table) - 1 else 10  # a comma, or the line's end
            at += 1
    return at
