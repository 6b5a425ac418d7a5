"""How a person steps at each moment of a route: the figures of gait by speed and direction.

They are for legs of `LEG_LENGTH`, and were tuned to ACCAD's captures with `benchmarks/gait.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xrapp.motion.generated.route import Route
from xrapp.motion.generated.signals import ahead_of, dot, ease, right_of, slope, smooth
from xrapp.spatial.types import Floats

LEG_LENGTH = 0.82
"""Metres from hip to ankle."""

EFFORTS = (0.0, 0.3, 0.8, 1.3, 1.85, 2.25, 3.2, 4.5)
"""The forward speeds in m/s at which figures are given: standing, four walks, a jog and two runs."""

_STEP_SECONDS = (0.50, 0.62, 0.645, 0.56, 0.44, 0.385, 0.36, 0.335)
_STANCE_SHARE = (0.56, 0.54, 0.555, 0.565, 0.545, 0.36, 0.30, 0.245)
_LEAD_SHARE = (0.45, 0.44, 0.41, 0.40, 0.39, 0.27, 0.255, 0.25)
_HALF_WIDTH = (0.105, 0.09, 0.072, 0.062, 0.06, 0.056, 0.052, 0.05)


@dataclass(frozen=True, slots=True, eq=False)
class Pace:
    """Arrays (T,) or (T, 2) over a route's frames."""

    positions: Floats
    facing: Floats
    """Radians: the route's heading."""
    stance: Floats
    """Radians: the heading of hips and feet, which turn part of the way into a diagonal."""
    velocity: Floats
    acceleration: Floats
    forward: Floats
    """Metres a second along `stance`."""
    sideways: Floats
    """Metres a second to the right of it."""
    effort: Floats
    """The forward speed that is as hard: people break into a run sooner backwards and sideways."""
    running: Floats
    """0 for a walk and 1 for a run."""
    step_seconds: Floats
    """From one foot's lift to the other's."""
    stance_seconds: Floats
    lead_seconds: Floats
    """From a foot's landing until the hips pass over its ankle."""
    half_width: Floats
    """Metres from the route to each ankle."""

    def __len__(self) -> int:
        return len(self.facing)

    def by_effort(self, figures: Sequence[float]) -> Floats:
        """Return on each frame the value between `figures`, which has one for each of `EFFORTS`."""
        return smooth(np.interp(self.effort, EFFORTS, figures), 0.1)


def find_pace(route: Route) -> Pace:
    velocity = slope(route.positions)
    acceleration = smooth(slope(velocity), 0.1)
    ahead, right = dot(velocity, ahead_of(route.headings)), dot(velocity, right_of(route.headings))
    stance = route.headings - smooth(0.6 * ahead * right / (ahead**2 + right**2 + 0.3), 0.15)
    forward, sideways = dot(velocity, ahead_of(stance)), dot(velocity, right_of(stance))
    effort = np.hypot(np.where(forward < 0, 1.25, 1) * forward, 1.6 * sideways)
    along = forward / np.hypot(np.hypot(forward, sideways), 0.05)
    running = ease(effort, *EFFORTS[4:6])

    # Steps quicken wherever a slow one would be longer, or turn further, than the hips allow.
    step = np.interp(effort, EFFORTS, _STEP_SECONDS) / (1 + 0.055 * np.linalg.norm(acceleration, axis=1))
    for rate, most, quickest in (
        (sideways, 0.27, 0.25 + 0.08 * along**2),
        (np.minimum(forward, 0), 0.56, 0.3),
        (slope(stance), 0.9, 0.34),
    ):
        step = np.minimum(step, np.maximum(most / (np.abs(rate) + 1e-6), quickest))
    step = smooth(step, 0.08)
    on_floor = 2 * step * np.interp(effort, EFFORTS, _STANCE_SHARE)

    # The foot reaches ahead of the ankle, so it lands early forwards, midway sideways and late backwards.
    lead = on_floor * (0.5 + along * (np.interp(effort, EFFORTS, _LEAD_SHARE) - 0.5))
    # Sidesteps open and close about a wider stance, so that the feet never cross.
    width = np.interp(effort, EFFORTS, _HALF_WIDTH) + np.abs(sideways) * step / 2
    width += 0.04 * running * (1 - along**2)
    return Pace(
        *(route.positions, route.headings, stance, velocity, acceleration, forward, sideways),
        *(effort, running, step, on_floor, lead, width),
    )
