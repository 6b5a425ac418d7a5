"""Smoothing by half-life. Each is the exact solution, so the size of the time step does not matter.

They work on floats, on complex numbers (vectors on the floor) and on arrays.
"""

import math
from typing import TypeVar

from xrapp.kernels import kernel
from xrapp.spatial.types import Floats

T = TypeVar("T", float, complex, Floats)


def damp(value: T, goal: T, half_life: float, dt: float) -> T:
    """Move `value` towards `goal`, so that the gap halves each `half_life`."""
    return goal + (value - goal) * 0.5 ** (dt / half_life)


def spring(value: T, velocity: T, goal: T, half_life: float, dt: float) -> tuple[T, T]:
    """Return the value and velocity of a critically damped spring after `dt`. The velocity never jumps."""
    rate = 2 * math.log(2) / half_life
    gap = value - goal
    slope = velocity + gap * rate
    decay = math.exp(-rate * dt)
    return goal + (gap + slope * dt) * decay, (velocity - slope * (rate * dt)) * decay


def spring_integral(value: T, velocity: T, goal: T, half_life: float, dt: float) -> T:
    """Return the integral of `spring`'s value over `dt`: the way covered, where the value is a velocity."""
    rate = 2 * math.log(2) / half_life
    gap = value - goal
    slope = velocity + gap * rate
    decay = math.exp(-rate * dt)
    return goal * dt + gap * ((1 - decay) / rate) + slope * ((1 - decay * (1 + rate * dt)) / rate**2)


def ease(value: float, low: float, high: float) -> float:
    """Rise smoothly from 0 at `low` to 1 at `high`. `low` may be the larger."""
    t = min(max((value - low) / (high - low), 0.0), 1.0)
    return t * t * (3.0 - 2.0 * t)


# For use inside kernels. From Python the plain ones are faster.
spring_kernel = kernel(spring)
ease_kernel = kernel(ease)
