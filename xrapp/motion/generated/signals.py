"""Curves over time, with one value a frame."""

import numpy as np
from numpy.typing import ArrayLike

from xrapp.spatial import quat
from xrapp.spatial.types import Floats

RATE = 60.0
"""Frames a second."""


def smooth(values: ArrayLike, seconds: float) -> Floats:
    """Blur along the first axis with a Gaussian whose standard deviation is `seconds`."""
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(np.asarray(values, float), seconds * RATE, axis=0, mode="nearest")


def slope(values: Floats) -> Floats:
    """Return the change a second along the first axis."""
    return np.gradient(values, axis=0) * RATE


def shifted(values: Floats, seconds: float) -> Floats:
    """Return at each frame the value `seconds` later."""
    return values[np.clip(np.arange(len(values)) + round(seconds * RATE), 0, len(values) - 1)]


def ease(values: ArrayLike, start: float = 0.0, end: float = 1.0) -> Floats:
    """Rise from 0 at `start` to 1 at `end`, level at both."""
    share = np.clip((np.asarray(values, float) - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def through_keys(times: ArrayLike, values: ArrayLike, frames: int) -> Floats:
    """Return a smooth curve through keys at rising `times`. It never overshoots, and holds its ends."""
    from scipy.interpolate import PchipInterpolator

    keys = np.asarray(times, float)
    return PchipInterpolator(keys, values)(np.clip(np.arange(frames) / RATE, keys[0], keys[-1]))


def soft_limit(values: Floats, free: float, limit: float) -> Floats:
    """Leave values up to `free` as they are, and bend greater ones so that they never reach `limit`."""
    return np.where(values > free, free + (limit - free) * np.tanh((values - free) / (limit - free)), values)


def right_of(heading: ArrayLike) -> Floats:
    """Return the unit vectors (..., 2) in x, z that point to the right of a heading."""
    return np.stack([np.cos(heading), -np.sin(heading)], axis=-1)


def ahead_of(heading: ArrayLike) -> Floats:
    """Return the unit vectors (..., 2) in x, z that a heading faces."""
    return np.stack([-np.sin(heading), -np.cos(heading)], axis=-1)


def dot(a: Floats, b: Floats) -> Floats:
    return np.sum(a * b, axis=-1)


def turned(yaw: ArrayLike = 0.0, pitch: ArrayLike = 0.0, roll: ArrayLike = 0.0) -> Floats:
    """Return rotations that turn left by `yaw`, then tip back by `pitch`, then tip left by `roll`."""
    tipped = quat.mul(quat.from_axis_angle((1, 0, 0), pitch), quat.from_axis_angle((0, 0, 1), roll))
    return quat.mul(quat.from_heading(yaw), tipped)
