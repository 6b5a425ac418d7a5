"""Game animations: cycles that last one stride, and walks that stay on the spot."""

import math
from dataclasses import replace

import numpy as np

from xrapp.motion.bake.contacts import clearances, velocities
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
    down = heights.min(axis=1) < max(0.02, np.percentile(heights.min(axis=1), 30))
    sliding = velocities(feet, clip.rate)[np.arange(len(clip)), lowest][down] * (1, 0, 1)
    belt = -np.median(sliding, axis=0)
    speed = float(np.linalg.norm(belt))
    travel = np.linalg.norm(np.ptp(clip.hips[:, ::2], axis=0)) / clip.seconds
    if speed < 0.2 or travel > 0.4 * speed or clip.hips[:, 1].min() < 0.3:
        return None
    # Each foot in turn slides the same way for as long as it is down, and steps back.
    steady = np.mean(sliding @ belt < -0.5 * speed**2) > 0.65
    alternates = 0.15 < np.mean(lowest[down] % 2) < 0.85
    strides = np.ptp(feet[:, :2] @ belt, axis=0) / speed
    return belt if steady and alternates and strides.min() > 0.1 else None


def travelling(clip: Clip, velocity: Floats) -> Clip:
    return replace(clip, hips=clip.hips + np.arange(len(clip))[:, None] / clip.rate * velocity)


def closed_cycle(clip: Clip) -> Clip | None:
    """Return a short gait that ends about as it began, now ending exactly so. For any other clip, None.

    Some exporters leave a cycle's last frame out, as it is the first again.
    """
    if len(clip) < 6 or clip.seconds > _CYCLE_SECONDS - 1:
        return None
    if np.linalg.norm((clip.hips[-1] - clip.hips[0])[::2]) < 0.2 * clip.seconds:
        return None
    steps = quat.angle_between(clip.rotations[1:], clip.rotations[:-1])
    gaps = quat.angle_between(clip.rotations[0], clip.rotations[-1])
    hips, rotations = clip.hips, clip.rotations
    if gaps.max() > 0.4 * steps[[0, -1]].max():
        if (gaps > 2 * steps[[0, 1, -2, -1]].max(axis=0) + 0.005).any():
            return None
        hips, rotations = np.vstack([hips, 2 * hips[-1] - hips[-2]]), np.vstack([rotations, rotations[:1]])
    share = np.linspace(0, 1, len(hips))[:, None]
    gap = quat.to_rotvec(quat.mul(rotations[0], quat.inverse(rotations[-1])))
    return replace(
        clip,
        hips=hips + share * (0, hips[0, 1] - hips[-1, 1], 0),
        rotations=quat.mul(quat.from_rotvec(share[..., None] * gap), rotations),
    )


def repeated(clip: Clip) -> Clip:
    """Return a cycle played for some seconds, with the tags that mark a part of it."""
    times = math.ceil(_CYCLE_SECONDS / clip.seconds)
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
    return replace(clip, hips=hips, rotations=quat.unroll(clip.rotations[frames]), tags=tuple(tags))
