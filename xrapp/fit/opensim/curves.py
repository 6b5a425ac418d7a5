"""The functions of one coordinate that OpenSim's joints and couplings use, all as piecewise polynomials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xrapp.kernels import kernel
from xrapp.spatial.types import Floats, Ints


@dataclass(frozen=True)
class Curve:
    """Each piece holds from its knot on, and is a polynomial in `x - knot`. The first has no lower end."""

    knots: tuple[float, ...]
    pieces: tuple[tuple[float, ...], ...]
    """The coefficients, from the highest power down."""

    def times(self, factor: float) -> "Curve":
        return Curve(self.knots, tuple(tuple(factor * each for each in piece) for piece in self.pieces))

    @property
    def constant(self) -> float | None:
        """Its value, if that never changes."""
        first = self.pieces[0][-1]
        return None if any(any(piece[:-1]) or piece[-1] != first for piece in self.pieces) else first

    @property
    def slope(self) -> float | None:
        """Its slope, if it is a straight line."""
        return self.pieces[0][0] if len(self.pieces) == 1 and len(self.pieces[0]) == 2 else None


def polynomial(*coefficients: float) -> Curve:
    return Curve((0.0,), (coefficients,))


def polyline(x: Floats, y: Floats) -> Curve:
    """Return the straight lines between points. The outer two go on without end."""
    return Curve(tuple(x[:-1].tolist()), tuple(zip((np.diff(y) / np.diff(x)).tolist(), y.tolist())))


def simm_spline(x: Floats, y: Floats) -> Curve:
    """Return the cubic spline of Forsythe, Malcolm and Moler, which goes on straight beyond its points.

    At each end, its third derivative is that of the polynomial through the four nearest points.
    """
    if len(x) == 2:
        return polyline(x, y)
    widths, inner = np.diff(x), np.arange(1, len(x) - 1)
    slopes = np.diff(y) / widths
    # The unknowns are half the second derivatives at the points.
    matrix, known = np.zeros((len(x), len(x))), np.zeros(len(x))
    matrix[inner, inner - 1], matrix[inner, inner + 1] = widths[:-1], widths[1:]
    matrix[inner, inner], known[inner] = 2 * (widths[:-1] + widths[1:]), 3 * np.diff(slopes)
    matrix[0, :2] = matrix[-1, -2:] = (-1, 1)
    if len(x) > 3:
        thirds = np.diff(np.diff(slopes) / (x[2:] - x[:-2])) / (x[3:] - x[:-3])
        known[[0, -1]] = 3 * (widths[[0, -1]] * thirds[[0, -1]])
    square = np.linalg.solve(matrix, known)
    cubic, linear = np.diff(square) / (3 * widths), slopes - widths * (2 * square[:-1] + square[1:]) / 3
    last = slopes[-1] + widths[-1] * (square[-2] + 2 * square[-1]) / 3
    between = np.column_stack([cubic, square[:-1], linear, y[:-1]]).tolist()
    ends = (float(linear[0]), float(y[0])), (float(last), float(y[-1]))
    return Curve((float(x[0]), *x.tolist()), (ends[0], *map(tuple, between), ends[1]))


def pack_curves(curves: Sequence[Curve]) -> tuple[Ints, Floats]:
    """Return where each curve's rows begin (C + 1,), and a row for each piece: its knot and coefficients."""
    rows = [(knot, piece) for curve in curves for knot, piece in zip(curve.knots, curve.pieces)]
    table = np.zeros((len(rows), 1 + max((len(piece) for _, piece in rows), default=1)))
    for row, (knot, piece) in zip(table, rows):
        row[0], row[-len(piece) :] = knot, piece
    return np.cumsum([0, *(len(curve.knots) for curve in curves)], dtype=np.int64), table


@kernel
def evaluate(firsts: Ints, table: Floats, curve: int, x: float) -> tuple[float, float]:
    """Return the value and the slope at `x` of one of the packed curves."""
    piece = firsts[curve]
    while piece + 1 < firsts[curve + 1] and x >= table[piece + 1, 0]:
        piece += 1
    along, value, slope = x - table[piece, 0], 0.0, 0.0
    for k in range(1, table.shape[1]):
        slope = slope * along + value
        value = value * along + table[piece, k]
    return value, slope
