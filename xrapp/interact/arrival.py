"""A walk along corners that speeds up, brakes, and arrives facing and moving as asked."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrapp.motion import floor
from xrapp.motion.floor import Complexes
from xrapp.motion.generated.signals import RATE, ease
from xrapp.spatial.types import Floats

SPEED = 1.2
"""m/s."""
_ACCELERATION = 1.7
_BRAKING = 1.3
"""m/s^2, which makes a braking distance of 0.55 m."""
_SIDESTEP = 0.7
"""Over fewer metres than this, nobody turns to face the way."""
_SETTLING = 0.3
"""Seconds in which the rounded course catches up with the sharp one."""


class Motion(NamedTuple):
    """A walker at one moment."""

    position: complex
    heading: float
    velocity: complex = 0j
    turn_rate: float = 0.0


def walk(
    start: Motion, corners: list[complex], end: Motion, speed: float = SPEED, wait: float = 0.0
) -> tuple[Complexes, Floats]:
    """Return positions and headings (T,) at 60 Hz, which go from `start` to `end` without a jerk."""
    heading, onwards = end.heading, abs(end.velocity)
    points = np.array([start.position, *corners, end.position])
    legs = np.diff(points)
    marks = np.concatenate([[0], np.cumsum(np.abs(legs) + 1e-9)])
    length = marks[-1]
    bearings = np.unwrap(np.angle(legs / floor.AHEAD) * -1)
    first = bearings[0] if length > _SIDESTEP else heading
    turn = floor.wrap(first - start.heading)

    # The sharp course: as fast as speeding up and braking allow at each point of the way.
    along = (start.velocity * legs[0].conjugate()).real / (abs(legs[0]) + 1e-9)
    launch = 0.0 if wait else min(max(along, 0.0), speed)
    ways = length * ease(np.linspace(0, 1, 80))
    speeds = np.sqrt(
        np.minimum(launch**2 + 2 * _ACCELERATION * ways, onwards**2 + 2 * _BRAKING * (length - ways))
    )
    speeds = np.minimum(speeds, speed)
    wait += (0.15 + 0.17 * abs(turn)) * (launch < 0.3)
    reached = wait + np.concatenate([[0], np.cumsum(2 * np.diff(ways) / (speeds[1:] + speeds[:-1]))])
    last_turn = floor.wrap(heading - bearings[-1]) if length > _SIDESTEP else 0.0
    settling = (_SETTLING + 0.1 * abs(last_turn)) * float(ease(onwards, 0.4, 0.1))
    seconds = max(reached[-1] + settling, 0.9 + 0.3 * abs(turn))
    if onwards > 0.2:  # One who goes on has their time to spare at the start.
        reached += seconds - settling - reached[-1]
    times = np.arange(math.ceil(seconds * RATE) + 1) / RATE
    way = np.interp(times + seconds - times[-1], reached, ways)
    headings = np.full(len(times), start.heading + turn)
    if length > _SIDESTEP:
        headings += bearings[np.clip(np.searchsorted(marks, way) - 1, 0, len(legs) - 1)] - first
        final = headings[0] + bearings[-1] - first + last_turn
        headings += (final - headings) * ease(length - way, min(0.75, length), 0.0)
    return (
        _joined(np.interp(way, marks, points), 0.14, (start.position, start.velocity), end.velocity),
        _joined(headings, 0.16, (start.heading, start.turn_rate), end.turn_rate),
    )


def _joined(
    values: NDArray[Any], seconds: float, start: tuple[complex, complex], last_rate: complex
) -> NDArray[Any]:
    """Round a curve's corners, and bend it to begin with `start`'s value and rate, and end at `last_rate`."""
    reach = math.ceil(3 * seconds * RATE)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (seconds * RATE)) ** 2)
    before = values[0] - (values[1] - values[0]) * np.arange(reach, 0, -1)
    after = values[-1] + last_rate * np.arange(1, reach + 1) / RATE
    curve = np.convolve(np.concatenate([before, values, after]), bell / bell.sum(), "valid")
    times, lag = np.arange(len(curve)) / RATE, 0.2
    gap, slope = start[0] - curve[0], start[1] - (curve[1] - curve[0]) * RATE
    curve += (gap + (slope + gap / lag) * times) * np.exp(-times / lag)
    left = times[::-1]
    curve += (values[-1] - curve[-1]) * ease(left, 0.6, 0.0)
    return curve - (last_rate - (curve[-1] - curve[-2]) * RATE) * left * ease(left, 0.6, 0.0)
