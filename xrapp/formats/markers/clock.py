"""Putting the rows of a marker text file on a steady clock."""

import math
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.points import check_size, is_rate
from xrapp.spatial.types import Floats, Ints


def steady_rows(path: Path, rows: Floats, frames: Floats, times: Floats, rate: float) -> tuple[Floats, float]:
    """Return rows (T, C) at a steady rate, and that rate. Frames that the file left out become gaps.

    `frames` and `times` (T,) are the rows' own numbers and seconds, and `rate` is the header's.
    Each is NaN where the file does not say.
    """
    timed = np.flatnonzero(np.isfinite(times))
    if len(back := np.flatnonzero(np.diff(times[timed]) < 0)):
        fault = f"{path}: the time runs backwards at row {timed[back[0] + 1] + 1:,} of its numbers."
        if not is_rate(rate):
            raise XrappError(f"{fault} Keep one take in a file.")
        warn(f"{fault} The rows are read in their order, at {rate:g} Hz.")
        return rows, rate
    steps = np.diff(frames)
    if len(steps) and np.isfinite(steps).all() and steps.min() >= 1:
        rate /= 1 if len(timed) else steps.min()
        places = _places(np.round(steps / steps.min()))
    else:
        places = _places(_steps_by_time(times))
    if places[-1] >= len(rows):
        check_size(path, int(places[-1]) + 1, max(rows.shape[1] // 3, 1))
        spread = np.full((places[-1] + 1, rows.shape[1]), np.nan, np.float32)
        spread[places] = rows
        rows = spread
    if len(timed) and (seconds := float(times[timed[-1]] - times[timed[0]])) > 0:
        rate = _choose_rate(path, rate, float(places[timed[-1]] - places[timed[0]]) / seconds, seconds)
    if not is_rate(rate):
        raise XrappError(
            f"{path} gives neither a frame rate nor times. "
            "Export it with its header, or add a column named time, in seconds."
        )
    return rows, float(rate)


def _steps_by_time(times: Floats) -> Floats:
    """Return the frames (T - 1,) from each row to the next. Jitter and rounding leave no gaps."""
    steps = np.diff(times)
    usual = np.median(steps) if len(steps) and np.isfinite(steps).all() else 0
    if not usual > 0:
        return np.ones(len(steps))
    mean = steps[steps < 1.75 * usual].mean()
    # Times that are rounded to a millisecond can differ by one from step to step.
    return np.where(steps > max(1.75 * mean, mean + 0.0011), np.round(steps / max(mean, 1e-9)), 1)


def _places(steps: Floats) -> Ints:
    """Return each row's frame (T,). Numbers that would leave the trial nearly all gaps are not believed."""
    if not steps.sum() < 20 * len(steps) + 1000:
        return np.arange(len(steps) + 1)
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
