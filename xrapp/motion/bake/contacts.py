"""Finding when each foot is planted."""

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, TOES
from xrapp.rig.spans import lows, runs
from xrapp.spatial.types import Bools, Floats

_SHORTEST = 0.06
"""Seconds: a briefer contact or gap is noise."""


def find_contacts(clip: Clip) -> Bools:
    """Return (T, 2): whether the left and the right foot is planted, on its heel or on its toes."""
    joints = clip.positions()[:, [*TOES, *FOOT]]
    # A runner's planted foot slides and rolls more than a walker's.
    pace = np.linalg.norm(velocities(clip.hips, clip.rate, 0.25)[:, ::2], axis=-1)
    slow = np.linalg.norm(velocities(joints, clip.rate), axis=-1) < (0.3 + 0.2 * pace)[:, None]
    planted = (slow & (clearances(clip) < 0.04)).reshape(-1, 2, 2).any(axis=1)
    for foot in planted.T:
        for value in (False, True):
            for start, end in runs(foot == value):
                if end - start < _SHORTEST * clip.rate and start > 0 and end < len(foot):
                    foot[start:end] = not value
    return planted


def sole_heights(clip: Clip) -> Floats:
    """Return (T, 4) metres: how much higher than in a T-pose the two toes and the two ankles are."""
    feet = [*TOES, *FOOT]
    return clip.positions()[:, feet, 1] - humanoid.rest_positions(clip.offsets)[feet, 1]


def clearances(clip: Clip) -> Floats:
    """Like `sole_heights`, but above where that foot has lately come down.

    Captured floors slope, and one foot of a solved skeleton often stands higher than the other.
    """
    heights = sole_heights(clip)
    ground = np.stack([lows(heights[:, side::2].min(axis=1), round(0.7 * clip.rate)) for side in (0, 1)], 1)
    ground = np.minimum(ground, ground.min(axis=1, keepdims=True) + 0.04)
    return heights - np.tile(ground, 2)


def velocities(points: Floats, rate: float, seconds: float = 1 / 30) -> Floats:
    """Return the mean velocity of points (T, ..., 3) over `seconds` round each frame."""
    frames, step = np.arange(len(points)), max(1, round(seconds * rate / 2))
    before, after = np.maximum(frames - step, 0), np.minimum(frames + step, len(points) - 1)
    return ((points[after] - points[before]).T * (rate / np.maximum(after - before, 1))).T
