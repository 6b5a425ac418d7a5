"""The routes that the default library holds.

They turn and step to one side only, since the matcher mirrors every clip. A change of course is repeated
after holds of differing lengths, so that it begins from several phases of the gait.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xrapp.motion.generated.route import Move

SHUFFLE, STROLL, WALK, BRISK, JOG, RUN, SPRINT = 0.35, 0.8, 1.3, 1.75, 2.5, 3.4, 4.4
"""Metres a second."""


@dataclass(frozen=True, slots=True)
class Course:
    name: str
    moves: Sequence[Move]


def courses() -> Iterator[Course]:
    yield Course("idle", [Move(12.0)])
    yield from _steady()
    yield from _starts_and_stops()
    yield from _turns()
    yield from _strafes()


def _go(seconds: float, speed: float, way: float = 0, face: float | None = None, curve: float = 0) -> Move:
    """Return a move whose angles are in degrees."""
    angle = math.radians(way)
    velocity = (-speed * math.sin(angle), -speed * math.cos(angle))
    return Move(seconds, velocity, None if face is None else math.radians(face), math.radians(curve))


def _steady() -> Iterator[Course]:
    for speed in (SHUFFLE, 0.55, STROLL, 1.05, WALK, 1.5, BRISK, JOG, 2.9, RUN, 3.9, SPRINT):
        yield Course(f"forwards {speed} m/s", [_go(3.6 if speed < 2 else 3.0, speed)])
    for speed, rate in ((STROLL, 70), (WALK, 35), (WALK, 90), (JOG, 60), (RUN, 30), (RUN, 75)):
        yield Course(f"curve {speed} m/s", [_go(3.4, speed, curve=rate)])
    speeds = (STROLL, BRISK, WALK, RUN, WALK, JOG, SPRINT, JOG, STROLL, JOG, WALK, 0.5, WALK)
    yield Course("changes of speed", [_go(1.4 + 0.07 * index, speed) for index, speed in enumerate(speeds)])


def _starts_and_stops() -> Iterator[Course]:
    for speed, holds in (
        (0.5, (0.6, 1.5)),
        (STROLL, (1.5, 1.8)),
        (WALK, (0.5, 1.5, 1.68, 1.86)),
        (BRISK, (1.6,)),
        (JOG, (1.5, 1.7)),
        (RUN, (1.6, 1.78)),
        (SPRINT, (1.9,)),
    ):
        moves = [move for hold in holds for move in (_go(hold, speed), Move(1.7))]
        yield Course(f"starts and stops {speed} m/s", [Move(0.5), *moves, Move(0.8)])
    for speed in (WALK, 3.0):
        moves, way = [Move(0.5)], 0
        for angle in (45, 90, 135, 179):
            way += angle
            moves += [_go(1.6, speed, way), Move(1.5)]
        yield Course(f"turning starts {speed} m/s", [*moves, Move(0.8)])


def _turns() -> Iterator[Course]:
    for speed, angles, hold in (
        (0.7, (45, 90, 135, 179), 1.7),
        (WALK, (45, 45, 90, 90, 90, 135, 135, 135, 179, 179, 179), 1.45),
        (BRISK, (60, 120, 179), 1.5),
        (JOG, (45, 90, 90, 135, 179, 179), 1.4),
        (3.7, (45, 45, 90, 90, 135, 179), 1.6),
    ):
        moves, way = [_go(1.0, speed)], 0
        for index, angle in enumerate(angles):
            way += angle
            moves.append(_go(hold + 0.17 * (index % 3), speed, way))
        yield Course(f"turns {speed} m/s", [*moves, _go(1.0, speed, way)])
    moves, way = [Move(0.5)], 0
    for angle in (30, 60, 90, 135, 179):
        way += angle
        moves.append(_go(1.9, 0, face=way))
    yield Course("turns on the spot", [*moves, _go(3.0, 0, face=way, curve=70), Move(2.0)])


def _strafes() -> Iterator[Course]:
    for way, speeds in (
        (45, (0.5, 1.2, 2.5)),
        (90, (0.35, 0.8, 1.25, 2.0)),
        (135, (0.5, 1.1, 2.2)),
        (180, (0.4, 0.85, 1.3, 2.5)),
    ):
        for speed in speeds:
            moves = [Move(0.4), _go(3.2, speed, way, 0), Move(1.7)]
            yield Course(f"{way} degrees {speed} m/s", moves)
    ways = (0, 180, 0, 90, 270, 0, 135, 45, 180, 90, 0)
    yield Course("changes of direction", [_go(1.4, 1.0, way, 0) for way in ways])
    faces = (0, 90, 179, 90, 0, 179, 358)
    yield Course("changes of facing", [_go(1.5, 1.0, 0, face) for face in faces])
