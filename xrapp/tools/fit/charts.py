"""Small plots over time as inline SVG, whose size does not grow with the trial's length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.spatial.types import Floats

COLOURS = ("#37474f", "#d55e00", "#0072b2")
"""Neutral, left and right."""

_LEFT, _BOTTOM, _TOP, _RIGHT = 38, 18, 6, 14


def reduce_rows(operation: np.ufunc, values: NDArray[Any], most: int) -> NDArray[Any]:
    """Return at most `most` values, each `operation` over a run of neighbours."""
    return operation.reduceat(values, np.linspace(0, len(values), min(most, len(values)), False).astype(int))


def line_chart(
    lines: Sequence[tuple[Floats, str]],
    rate: float,
    size: tuple[int, int],
    from_zero: bool = False,
    start: float = 0.0,
) -> str:
    """Return a plot of (T,) values, each with its colour. NaN breaks a line, and no peak is thinned away."""
    width, height = size
    finite = np.concatenate([values[np.isfinite(values)] for values, _ in lines] + [np.zeros(int(from_zero))])
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    pad = max(4 - (high - low), 0.05 * (high - low))
    low, high = low - (0 if from_zero else pad), high + pad
    seconds = max(len(lines[0][0]) - 1, 1) / rate

    def x(time: Any) -> Any:
        return _LEFT + time / seconds * (width - _LEFT - _RIGHT)

    def y(value: Any) -> Any:
        return _TOP + (high - value) / (high - low) * (height - _TOP - _BOTTOM)

    parts = []
    for value in _ticks(low, high, 5):
        parts.append(f'<path d="M{_LEFT} {y(value):.1f}H{width - _RIGHT}" stroke="#e3e7ec"/>')
        parts.append(_text(_LEFT - 5, y(value) + 4, "end", f"{value:g}"))
    for time in _ticks(start, start + seconds, width // 70):
        parts.append(_text(x(time - start), height - 4, "middle", f"{time:.12g} s"))
    for values, colour in lines:
        if len(values) > 2 * width:
            values = np.stack(
                [reduce_rows(each, values, width) for each in (np.fmin, np.fmax)], axis=1
            ).ravel()
        seen = np.isfinite(values)
        pens = np.where(np.concatenate([[False], seen[:-1]]), "L", "M")
        points = zip(pens[seen], x(np.linspace(0, seconds, len(values)))[seen], y(values)[seen])
        path = "".join(f"{pen}{across:.1f} {down:.1f}" for pen, across, down in points)
        parts.append(
            f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.2" stroke-linejoin="round"/>'
        )
    return f'<svg viewBox="0 0 {width} {height}" role="img">{"".join(parts)}</svg>'


def time_axis(seconds: float, start: float = 0.0) -> str:
    """Return tick marks that stretch with their container."""
    ticks = (time for time in _ticks(start, start + seconds, 10) if time - start < 0.95 * seconds)
    marks = "".join(f'<span style="left:{(t - start) / seconds:.2%}">{t:.12g} s</span>' for t in ticks)
    return f'<div class="axis">{marks}</div>'


def _ticks(low: float, high: float, most: int) -> list[float]:
    least = (high - low) / most
    step = next(s for m in (1, 2, 5, 10, 20) if (s := m * 10.0 ** math.floor(math.log10(least))) >= least)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="11" fill="#4a5566">{text}</text>'
