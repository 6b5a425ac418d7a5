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

_TURN_HALF_LIFE = 0.23  # s: any more prompt, and a pivot tangles the feet


@dataclass(frozen=True, slots=True)
class Course:
    name: str
    moves: Sequence[Move]
    half_life: float = 0.2
    """Seconds: how promptly the moves are obeyed."""


def courses() -> Iterator[Course]:
    yield Course("idle", [Move(11.0)])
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
    for speed in (SHUFFLE, 0.55, STROLL, 1.05, WALK, BRISK, JOG, RUN, SPRINT):
        yield Course(f"forwards {speed} m/s", [_go(3.6 if speed < 2 else 3.0, speed)])
    for speed, rate in ((STROLL, 70), (WALK, 35), (WALK, 90), (JOG, 60), (RUN, 30), (RUN, 75)):
        yield Course(f"curve {speed} m/s", [_go(3.4, speed, curve=rate)])
    speeds = (STROLL, BRISK, WALK, RUN, WALK, JOG, SPRINT, JOG, STROLL, JOG, WALK, 0.5, WALK)
    yield Course("changes of speed", [_go(1.4 + 0.07 * index, speed) for index, speed in enumerate(speeds)])


def _starts_and_stops() -> Iterator[Course]:
    for speed, holds in (
        (0.5, (1.5,)),
        (STROLL, (1.5, 1.8)),
        (WALK, (0.5, 1.3, 1.48, 1.66)),
        (BRISK, (1.6,)),
        (JOG, (1.5, 1.7)),
        (RUN, (1.6, 1.78)),
        (SPRINT, (1.9,)),
    ):
        moves = [move for hold in holds for move in (_go(hold, speed), Move(1.5))]
        yield Course(f"starts and stops {speed} m/s", [Move(0.5), *moves, Move(0.8)])
    for speed in (0.6, WALK, 3.0):
        moves, way = [Move(0.5)], 0
        for angle in (45, 90, 135, 179):
            way += angle
            moves += [_go(1.4, speed, way), Move(1.3)]
        yield Course(f"turning starts {speed} m/s", [*moves, Move(0.8)])


def _turns() -> Iterator[Course]:
    for speed, angles, hold in (
        (0.7, (45, 90, 135, 179), 1.4),
        (WALK, (45, 45, 90, 90, 90, 135, 135, 179, 179), 1.3),
        (BRISK, (60, 100, 140), 1.5),
        (JOG, (45, 90, 90, 135, 179, 179), 1.4),
        (3.7, (45, 90, 90, 135, 135, 179), 1.4),
    ):
        moves, way = [_go(1.0, speed)], 0
        for index, angle in enumerate(angles):
            way += angle
            moves.append(_go(hold + 0.17 * (index % 3), speed, way))
        yield Course(f"turns {speed} m/s", [*moves, _go(1.0, speed, way)], _TURN_HALF_LIFE)
    for speeds in ((BRISK, 0.5, WALK, STROLL, BRISK, 0.6, WALK), (SPRINT, JOG, 3.7, WALK, RUN, JOG, 3.7)):
        ways = (0, 140, 240, 330, 490, 550, 690)
        moves = [_go(1.35, speed, way) for speed, way in zip(speeds, ways)]
        yield Course(f"turns that change speed from {speeds[0]} m/s", moves, _TURN_HALF_LIFE)
    moves, way = [Move(0.5)], 0
    for angle in (30, 60, 90, 135, 179):
        way += angle
        moves.append(_go(1.6, 0, face=way))
    yield Course("turns on the spot", [*moves, _go(3.0, 0, face=way, curve=70), Move(1.5)])


def _strafes() -> Iterator[Course]:
    for way, speeds in (
        (45, (0.6, 1.2, 2.5)),
        (90, (0.35, 0.8, 1.15, 1.8)),
        (135, (0.6, 1.1, 2.2)),
        (180, (0.4, 0.85, 1.3, 2.5)),
    ):
        for speed in speeds:
            moves = [Move(0.4), _go(3.0, speed, way, 0), Move(1.3)]
            yield Course(f"{way} degrees {speed} m/s", moves)
    # Single steps, as people in a headset take them.
    moves = [move for way in (0, 90, 180, 45, 135) for move in (_go(0.5, 0.6, way, 0), Move(1.1))]
    yield Course("single steps", [Move(0.4), *moves, Move(0.4)])
    for speed, ways in ((1.0, (0, 180, 0, 90, 270, 0, 135, 45, 180)), (2.2, (0, 90, 180, 0, 180, 270, 0))):
        yield Course(f"changes of direction {speed} m/s", [_go(1.25, speed, way, 0) for way in ways], 0.27)
    for speed, faces in ((1.0, (0, 90, 179, 90, 0, 179, 358)), (2.2, (0, 179, 358, 448, 358))):
        yield Course(f"changes of facing {speed} m/s", [_go(1.25, speed, 0, face) for face in faces], 0.3)
