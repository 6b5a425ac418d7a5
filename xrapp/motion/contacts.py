"""Finding when each foot is planted."""

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, TOES
from xrapp.rig.spans import runs
from xrapp.spatial.types import Bools, Floats

_SHORTEST = 0.06
"""Seconds: a briefer contact or gap is noise."""


def find_contacts(clip: Clip) -> Bools:
    """Return (T, 2): whether the left and the right foot is planted, on its heel or on its toes."""
    joints = clip.positions()
    # A runner's planted foot slides and rolls more than a walker's.
    pace = np.linalg.norm(velocities(clip.hips, clip.rate, 0.25)[:, ::2], axis=-1)
    slow = (0.3 + 0.15 * pace)[:, None]
    planted = np.zeros((len(clip), 2), bool)
    for pair, height in zip((TOES, FOOT), planted_heights(clip)):
        speed = np.linalg.norm(velocities(joints[:, pair], clip.rate), axis=-1)
        planted |= (joints[:, pair, 1] < height + 0.04) & (speed < slow)
    shortest = _SHORTEST * clip.rate
    for foot in planted.T:
        for value in (False, True):
            for start, end in runs(foot == value):
                if end - start < shortest and start > 0 and end < len(foot):
                    foot[start:end] = not value
    return planted


def planted_heights(clip: Clip) -> tuple[Floats, Floats]:
    """Return the heights (2,) of the toes and of the ankles when the feet are flat on the floor."""
    rest = humanoid.rest_positions(clip.offsets)
    return rest[TOES, 1], rest[FOOT, 1]


def velocities(points: Floats, rate: float, seconds: float = 1 / 30) -> Floats:
    """Return the mean velocity of points (T, ..., 3) over `seconds` round each frame."""
    frames, step = np.arange(len(points)), max(1, round(seconds * rate / 2))
    before, after = np.maximum(frames - step, 0), np.minimum(frames + step, len(points) - 1)
    return ((points[after] - points[before]).T * (rate / np.maximum(after - before, 1))).T
