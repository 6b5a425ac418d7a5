"""Putting the rows of a marker text file on a steady clock."""

import math
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.points import Timing, check_size, is_rate
from xrapp.spatial.types import Floats, Ints

MAX_PAUSE_SAMPLES = 30_000_000
"""Frames times points that a file may leave out: 40 minutes of 100 markers at 120 Hz."""


def steady_rows(
    path: Path, rows: Floats, frames: Floats, times: Floats, rate: float
) -> tuple[Floats, Timing]:
    """Return rows (T, C) at a steady rate, and their clock. Frames that the file left out become gaps.

    `frames` and `times` (T,) are the rows' own numbers and seconds, and `rate` is the header's.
    Each is NaN where the file does not say.
    """
    timed = np.flatnonzero(np.isfinite(times))
    first = int(frames[0]) if abs(frames[0]) < 2**31 else None
    if len(back := np.flatnonzero(np.diff(times[timed]) < 0)):
        fault = f"{path}: the time runs backwards at row {timed[back[0] + 1] + 1:,} of its numbers."
        if not is_rate(rate):
            raise XrappError(f"{fault} Keep one take in a file.")
        warn(f"{fault} The rows are read in their order, at {rate:g} Hz.")
        return rows, _timing(rate, float(times[0]), first)
    # A file that has every other frame and no times counts its frames at the header's rate.
    start = (first - 1) / rate if first and is_rate(rate) else 0.0
    steps, by_time = np.diff(frames), _steps_by_time(times)
    if len(steps) and np.isfinite(steps).all() and steps.min() >= 1:
        rate /= 1 if len(timed) else steps.min()
        steps = np.round(steps / steps.min())
        # A long pause is believed only if the times show it too.
        if _is_sparse(steps) and len(timed) == len(rows) and abs(by_time.sum() / steps.sum() - 1) > 0.05:
            steps = by_time
    else:
        steps = by_time
    places = _places(path, steps, max(rows.shape[1] // 3, 1))
    if places[-1] >= len(rows):
        check_size(path, int(places[-1]) + 1, max(rows.shape[1] // 3, 1))
        spread = np.full((places[-1] + 1, rows.shape[1]), np.nan, np.float32)
        spread[places] = rows
        rows = spread
    unit = 1.0
    if len(timed) and (seconds := float(times[timed[-1]] - times[timed[0]])) > 0:
        by_times = float(places[timed[-1]] - places[timed[0]]) / seconds
        rate = _choose_rate(path, rate, by_times, seconds)
        unit = 0.001 if math.isclose(rate, by_times * 1000, rel_tol=0.02) else 1.0
    if not is_rate(rate):
        raise XrappError(
            f"{path} gives neither a frame rate nor times. "
            "Export it with its header, or add a column named time, in seconds."
        )
    if len(timed) and (times[timed].any() or len(rows) == 1):
        start = float(times[timed[0]] * unit - places[timed[0]] / rate)
    return rows, _timing(float(rate), start, first)


def _timing(rate: float, start: float, first: int | None) -> Timing:
    """A file without frame numbers counts from 1."""
    return Timing(rate, start if abs(start) < 1e12 else 0.0, 1 if first is None else first)


def _steps_by_time(times: Floats) -> Floats:
    """Return the frames (T - 1,) from each row to the next. Jitter and rounding leave no gaps."""
    steps = np.diff(times)
    usual = np.median(steps) if len(steps) and np.isfinite(steps).all() else 0
    if not usual > 0:
        return np.ones(len(steps))
    mean = steps[steps < 1.75 * usual].mean()
    # Times that are rounded to a millisecond can differ by one from step to step.
    return np.where(steps > max(1.75 * mean, mean + 0.0011), np.round(steps / max(mean, 1e-9)), 1)


def _is_sparse(steps: Floats) -> bool:
    return not steps.sum() < 20 * len(steps) + 1000


def _places(path: Path, steps: Floats, points: int) -> Ints:
    """Return each row's frame (T,)."""
    if _is_sparse(steps) and not steps.sum() * points < MAX_PAUSE_SAMPLES:
        raise XrappError(
            f"{path} leaps by {steps.max():,.0f} frames after row {steps.argmax() + 1:,} of its numbers, "
            "which is too long a pause for one trial. Mend that row, or export each part by itself."
        )
    return np.cumsum(np.r_[0, steps]).astype(int)


def _choose_rate(path: Path, stated: float, timed: float, seconds: float) -> float:
    # Times are often rounded to a millisecond, so they overrule the header only by a clear margin.
    if not is_rate(timed) or (is_rate(stated) and abs(timed / stated - 1) < 0.02 + 0.011 / seconds):
        return stated
    if is_rate(stated):
        if math.isclose(stated, timed * 1000, rel_tol=0.02):
            return stated  # The times are milliseconds.
        warn(f"{path} says {stated:g} Hz, and its times say {timed:.5g} Hz. It is read by its times.")
    elif timed < 2:
        warn(f"{path} is read at {timed:.3g} Hz. If its times are milliseconds, name their column time (ms).")
    return float(f"{timed:.5g}")
