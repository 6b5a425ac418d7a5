"""Where each avatar's eyes look and what its face does: as measured, and else as a person's might.

What is made up here is only drawn. It depends on the time and the name alone, so a replay looks the same.
"""

import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from random import Random

import numpy as np

from xrapp.rig.avatars.expressions import ARKIT, BLINKS, look_of, to_arkit
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec2, Vec3
from xrapp.tracking.person import Person

_HOLD_SECONDS = 0.5
"""An eye tracker loses the eyes in each blink, and they stay as they were for this long."""
_BLINK_EVERY, _CLOSING, _OPENING = 4.0, 0.08, 0.16
_GLANCE_EVERY, _SACCADE = 1.3, 0.05
"""Seconds."""
_GLANCE_SPREAD = (math.radians(6), math.radians(3))
_COMPANY_METRES, _COMPANY_ANGLE = 4.0, math.radians(30)
_SHARE_AT_COMPANY = 0.7
_REMEMBERED = 256


class Faces:
    def __init__(self) -> None:
        self._measured: dict[str, tuple[float, Vec2]] = {}
        """By name: when gaze was last measured, and the look then."""

    def express(
        self, person: Person, head: Pose, everyone: Sequence[Person], time: float
    ) -> tuple[Floats, Vec2]:
        """Return ARKit's weights (52,), and the radians to the left and up that the eyes look from `head`."""
        face, look = person.face, (math.nan, math.nan)
        if face is None:
            weights: Floats = np.zeros(len(ARKIT))
            weights[BLINKS] = blink(person.name, time)
        else:
            weights = to_arkit(face.names, face.weights)
            look = look_of(weights)
            if np.isnan(weights[BLINKS]).all():
                weights[BLINKS] = blink(person.name, time)
            weights[np.isnan(weights)] = 0
        if person.gaze is not None:
            look = _angles(Pose(rotation=head.rotation), person.gaze.direction)
        if math.isfinite(sum(look)):
            if len(self._measured) > _REMEMBERED:
                self._measured.clear()
            self._measured[person.name] = time, look
            return weights, look
        if person.looks_at is not None:
            return weights, _angles(head, person.looks_at)
        then, look = self._measured.get(person.name, (math.nan, look))
        if 0 <= time - then < _HOLD_SECONDS:
            return weights, look
        return weights, _glance(person.name, time, _company(person, head, everyone))


def blink(name: str, time: float) -> float:
    """Return how far the lids are shut: quickly, once in every few seconds, and never in the first one."""
    count, phase = divmod(time, _BLINK_EVERY)
    since = phase - 1 - _chances(name, int(count))[0] * (_BLINK_EVERY - 1 - _CLOSING - _OPENING)
    shut = max(min(since / _CLOSING, 1 - (since - _CLOSING) / _OPENING), 0.0)
    return min(1.2 * shut * shut * (3 - 2 * shut), 1.0)


def _glance(name: str, time: float, company: Vec2 | None) -> Vec2:
    """Eyes rest, mostly on `company` if there is any, and jump to the next point at uneven times."""
    count, phase = divmod(time, _GLANCE_EVERY)

    def point(number: int) -> Vec2:
        _, _, choice, x, y = _chances(name, number)
        if company is not None and choice < _SHARE_AT_COMPANY:
            return company
        size = 2.0 * (number >= 0)
        return (x - 0.5) * size * _GLANCE_SPREAD[0], (y - 0.5) * size * _GLANCE_SPREAD[1]

    start = (0.1 + 0.8 * _chances(name, int(count))[1]) * _GLANCE_EVERY
    share = min(max((phase - start) / _SACCADE, 0.0), 1.0)
    (left, up), (next_left, next_up) = point(int(count) - 1), point(int(count))
    return left + share * (next_left - left), up + share * (next_up - up)


def _company(person: Person, head: Pose, everyone: Sequence[Person]) -> Vec2 | None:
    """Return the look to the eyes of whoever is near and most straight ahead."""
    (x, y, z), (ahead_x, ahead_y, ahead_z) = head.position, Pose(rotation=head.rotation).apply((0, 0, -1))
    best, straightest = None, math.cos(_COMPANY_ANGLE)
    for other in everyone:
        if other is not person and other.head is not None:
            a, b, c = other.head.position
            distance = math.hypot(a - x, b - y, c - z)
            along = (a - x) * ahead_x + (b - y) * ahead_y + (c - z) * ahead_z
            if 0.2 < distance < _COMPANY_METRES and along > straightest * distance:
                best, straightest = other.head.position, along / distance
    return None if best is None else _angles(head, best)


def _angles(head: Pose, point: Vec3) -> Vec2:
    x, y, z = head.inverse().apply(point)
    return math.atan2(-x, -z), math.atan2(y, math.hypot(x, z))


@lru_cache(_REMEMBERED)
def _chances(name: str, number: int) -> tuple[float, ...]:
    """Return five numbers from 0 to 1 that are the same on every machine."""
    chance = Random(zlib.crc32(f"{name} {number}".encode(errors="replace")))
    return tuple(chance.random() for _ in range(5))
