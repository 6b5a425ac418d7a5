"""The beats that footsteps give to the rest of the body."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xrapp.motion.generated.feet import Foot
from xrapp.motion.generated.footsteps import Step
from xrapp.motion.generated.pace import Pace
from xrapp.motion.generated.signals import RATE, ease, smooth, through_keys
from xrapp.spatial.types import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Rhythm:
    """Curves (T,) between -1 and 1."""

    stride: Floats
    """1 when the right leg is furthest ahead and -1 when the left is. It fades in sidesteps and stands."""
    support: Floats
    """1 on the right foot alone and -1 on the left, with sharp edges."""
    bounce: Floats
    """-1 in the middle of a stance and 1 half way to the next."""
    resting: Floats
    """1 in a long stand and 0 near any step."""
    breath: Floats
    weight: Floats
    """1 when a person who rests has the weight on the right leg."""
    drift: Floats
    """(T, 3): slow unrelated wanderings, which keep a pose alive."""


def find_rhythm(pace: Pace, steps: Sequence[Step], feet: Sequence[Foot], seed: int) -> Rhythm:
    frames, random = len(pace), np.random.default_rng(seed)
    times = np.arange(frames) / RATE
    taken = steps[2:]
    middles = np.array([step.land + np.interp(step.land, times, pace.stance_seconds) / 2 for step in taken])
    count = np.interp(times, middles, np.arange(len(taken))) if taken else np.zeros(frames)
    resting = ease(smooth(feet[0].planted & feet[1].planted, 0.4), 0.6, 1.0)
    along = smooth(pace.forward / np.sqrt(pace.forward**2 + pace.sideways**2 + 0.04), 0.12)
    waves = np.sin(times[:, None, None] * random.uniform(0.5, 1.7, (3, 3)) + random.uniform(0, 7, (3, 3)))
    return Rhythm(
        stride=along * _alternation(taken, frames),
        support=feet[1].planted.astype(float) - feet[0].planted,
        bounce=-np.cos(math.tau * count),
        resting=resting,
        breath=np.sin(math.tau * times / 3.9 + seed),
        weight=resting * np.tanh(1.8 * np.sin(math.tau * times / 11 + random.uniform(0, 7))),
        drift=waves.mean(axis=2),
    )


def _alternation(steps: Sequence[Step], frames: int) -> Floats:
    keys = [(-2.0, 0.0), (-1.0, 0.0)]
    for step, following in zip(steps, [*steps[1:], None]):
        if step.lift > keys[-1][0] + 0.3:
            keys.append((step.lift - 0.1, 0.0))
        # A walker's legs are furthest apart as the heel strikes, and a runner's just after the push.
        peak = min(step.land, following.lift + 0.04) if following else step.land
        keys.append((max(peak, keys[-1][0] + 0.1), 2.0 * step.side - 1))
        if following is None or following.lift > step.land + 0.6:
            keys.append((keys[-1][0] + 0.45, 0.0))
    times, values = np.array(keys).T
    return smooth(through_keys(times, values, frames), 0.03)
