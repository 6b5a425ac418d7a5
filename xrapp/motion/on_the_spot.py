"""Game animations: cycles that last one stride, and walks that stay on the spot."""

import math
from dataclasses import replace

import numpy as np

from xrapp.motion.contacts import clearances, velocities
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, TOES
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_CYCLE_SECONDS = 4.0
"""A cycle is repeated to this length, because a match needs a second of path after it."""


def belt_velocity(clip: Clip) -> Floats | None:
    """Return the velocity (3,) that a walk on the spot mimes, from how its feet slide. Else None."""
    if len(clip) < 4:
        return None
    feet = clip.positions()[:, [*TOES, *FOOT]]
    heights = clearances(clip)
    lowest = heights.argmin(axis=1)
    down = heights.min(axis=1) < 0.02
    sliding = velocities(feet, clip.rate)[np.arange(len(clip)), lowest][down] * (1, 0, 1)
    belt = -np.median(sliding, axis=0)
    speed = float(np.linalg.norm(belt))
    travel = np.linalg.norm(np.ptp(clip.hips[:, ::2], axis=0)) / clip.seconds
    # Feet that slide for good, while the hips go nowhere, must also step back to where they began.
    steady = np.mean(sliding @ belt > 0.5 * speed**2) > 0.65
    steps = np.ptp(heights[:, :2], axis=0).min() > 0.015 and speed * clip.seconds > 1.3 * np.ptp(
        feet @ belt, axis=0
    ).max() / max(speed, 1e-9)
    return (
        belt
        if speed > 0.25 and travel < 0.4 * speed and steady and steps and clip.hips[:, 1].min() > 0.3
        else None
    )


def travelling(clip: Clip, velocity: Floats) -> Clip:
    return replace(clip, hips=clip.hips + np.arange(len(clip))[:, None] / clip.rate * velocity)


def cycle_repeats(clip: Clip) -> int:
    """Return how often to play a short clip that ends as it began, and 1 for any other."""
    if len(clip) < 4 or clip.seconds >= _CYCLE_SECONDS - 1:
        return 1
    turns = quat.angle_between(clip.rotations[0], clip.rotations[-1])
    closes = turns.max() < math.radians(0.5) and abs(clip.hips[0, 1] - clip.hips[-1, 1]) < 0.002
    return math.ceil(_CYCLE_SECONDS / clip.seconds) if closes else 1


def repeated(clip: Clip, times: int) -> Clip:
    """Return a cycle played `times` times, with its contacts and the tags that mark a part of it."""
    laps, frames = np.divmod(np.arange((len(clip) - 1) * times + 1), len(clip) - 1)
    hips = clip.hips[frames] + laps[:, None] * (clip.hips[-1] - clip.hips[0]) * (1, 0, 1)
    tags = [tag for tag in clip.tags if tag.start == 0 and tag.end >= clip.seconds]
    parts = [tag for tag in clip.tags if tag not in tags]
    tags = [replace(tag, end=math.inf) for tag in tags] + [
        replace(
            tag, start=tag.start + lap * clip.seconds, end=min(tag.end, clip.seconds) + lap * clip.seconds
        )
        for lap in range(times)
        for tag in parts
    ]
    contacts = None if clip.contacts is None else clip.contacts[frames]
    return replace(
        clip, hips=hips, rotations=quat.unroll(clip.rotations[frames]), tags=tuple(tags), contacts=contacts
    )
