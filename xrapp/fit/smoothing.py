"""Two-sided filters for whole trials: bridging gaps, and smoothing that keeps sharp gestures."""

import math

import numpy as np

from xrapp.spatial.types import Bools, Floats

CUTOFF_HZ = 8.0
"""Where slow movement is filtered to half its amplitude."""
SHARP_JERK = 250.0
"""m/s³. Above this, jerk is penalised less and less, so that a punch or a heel strike survives."""
_THIRD_DIFFERENCE = (-1.0, 3.0, -3.0, 1.0)


def bridge(values: Floats, known: Bools) -> Floats:
    """Return `values` (T, ...) with rows not `known` interpolated without overshoot, and the ends held."""
    from scipy.interpolate import PchipInterpolator

    if known.all() or not known.any():
        return values
    missing = np.flatnonzero(~known)
    near = np.flatnonzero(known & (np.convolve(~known, np.ones(5))[2:-2] > 0))
    filled = values.copy()
    if len(near) == 1:
        filled[missing] = values[near]
    else:
        filled[missing] = PchipInterpolator(near, values[near])(np.clip(missing, near[0], near[-1]))
    return filled


def smooth_path(path: Floats, rate: float) -> Floats:
    """Return the z (T, 3) that minimises `sum |z - path|² + stiffness * loss(|jerk of z|)`."""
    from scipy.linalg import solveh_banded
    from scipy.ndimage import gaussian_filter1d

    count = len(path) - 3
    if count < 1:
        return path
    stiffness = np.full(count, (rate / (math.tau * CUTOFF_HZ)) ** 6)
    share, centre = np.ones(count), path.mean(axis=0)
    for _ in range(3):
        bands = np.zeros((4, len(path)))
        bands[0] = 1
        for i, a in enumerate(_THIRD_DIFFERENCE):
            for j in range(i, 4):
                bands[j - i, i : i + count] += a * _THIRD_DIFFERENCE[j] * stiffness * share
        smooth = solveh_banded(bands, path - centre, lower=True, check_finite=False)
        jerk = (np.diff(smooth, 3, axis=0) ** 2).sum(axis=1) * rate**6
        share = 1 / np.sqrt(1 + gaussian_filter1d(jerk, 0.02 * rate) / SHARP_JERK**2)
    return smooth + centre
