"""A walk along corners that speeds up, brakes, and stops on its last corner facing a given way."""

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
    start: Motion, corners: list[complex], heading: float, speed: float = SPEED, wait: float = 0.0
) -> tuple[Complexes, Floats]:
    """Return positions and headings (T,) at 60 Hz, which go on from `start` without a jerk."""
    points = np.array([start.position, *corners])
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
    speeds = np.sqrt(np.minimum(launch**2 + 2 * _ACCELERATION * ways, 2 * _BRAKING * (length - ways)))
    speeds = np.minimum(speeds, speed)
    wait += (0.15 + 0.17 * abs(turn)) * (launch < 0.3)
    reached = wait + np.concatenate([[0], np.cumsum(2 * np.diff(ways) / (speeds[1:] + speeds[:-1]))])
    last_turn = floor.wrap(heading - bearings[-1]) if length > _SIDESTEP else 0.0
    seconds = max(reached[-1] + _SETTLING + 0.1 * abs(last_turn), 0.9 + 0.3 * abs(turn))
    times = np.arange(math.ceil(seconds * RATE) + 1) / RATE
    way = np.interp(times, reached, ways)
    headings = np.full(len(times), start.heading + turn)
    if length > _SIDESTEP:
        headings += bearings[np.clip(np.searchsorted(marks, way) - 1, 0, len(legs) - 1)] - first
        final = headings[0] + bearings[-1] - first + last_turn
        headings += (final - headings) * ease(length - way, min(0.75, length), 0.0)
    return (
        _joined(np.interp(way, marks, points), 0.14, start.position, start.velocity),
        _joined(headings, 0.16, start.heading, start.turn_rate),
    )


def _joined(values: NDArray[Any], seconds: float, start: complex, rate: complex) -> NDArray[Any]:
    """Round a curve's corners, and bend it so that it begins at `start` with `rate`, and ends as it did."""
    reach = math.ceil(3 * seconds * RATE)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (seconds * RATE)) ** 2)
    before = values[0] - (values[1] - values[0]) * np.arange(reach, 0, -1)
    curve = np.convolve(
        np.concatenate([before, values, np.full(reach, values[-1])]), bell / bell.sum(), "valid"
    )
    times, lag = np.arange(len(curve)) / RATE, 0.2
    gap, slope = start - curve[0], rate - (curve[1] - curve[0]) * RATE
    curve += (gap + (slope + gap / lag) * times) * np.exp(-times / lag)
    return curve + (values[-1] - curve[-1]) * ease(times, times[-1] - 0.6, times[-1])
