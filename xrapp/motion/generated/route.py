"""Where a body goes and which way it faces, over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xrapp.errors import XrappError
from xrapp.motion.generated.signals import RATE
from xrapp.spatial.types import Floats, Vec2

_MAX_ACCELERATION = 7.5  # m/s^2
_MAX_SPIN = 5.5  # rad/s


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """The point under the hips at 60 Hz. It should be smooth: the body follows every kink in it."""

    positions: Floats
    """(T, 2) metres: x and z."""
    headings: Floats
    """(T,) radians."""

    def __post_init__(self) -> None:
        if self.headings.ndim != 1 or self.positions.shape != (len(self), 2) or len(self) < 2:
            raise XrappError("A route needs positions (T, 2) and headings (T,) for two frames or more.")
        if not (np.isfinite(self.positions).all() and np.isfinite(self.headings).all()):
            raise XrappError("A route has gaps (NaN). Fill them, or make a route of each part.")

    def __len__(self) -> int:
        return len(self.headings)

    @property
    def times(self) -> Floats:
        """(T,) seconds."""
        return np.arange(len(self)) / RATE

    def extended(self, frames: int) -> "Route":
        """Return this route with `frames` more at each end, where it carries on as it was going."""
        values = np.column_stack([self.positions, np.unwrap(self.headings)])
        count = np.arange(1, frames + 1)[:, None]
        before = values[0] - count[::-1] * (values[1] - values[0])
        values = np.vstack([before, values, values[-1] + count * (values[-1] - values[-2])])
        return Route(values[:, :2], values[:, 2])


@dataclass(frozen=True, slots=True)
class Move:
    """What a player asks for, for a while."""

    seconds: float
    velocity: Vec2 = (0.0, 0.0)
    """Metres a second along the world's x and z."""
    face: float | None = None
    """A heading in radians. None faces along the way, or keeps the heading when standing."""
    curve: float = 0.0
    """Radians a second by which both the velocity and the heading turn left during the move."""


def steer(moves: Sequence[Move], half_life: float = 0.2) -> Route:
    """Return the route of a person who obeys `moves` from the origin, already doing the first of them.

    Velocity and heading follow critically damped springs, within what legs can do.
    """
    if not moves:
        raise XrappError("A route needs two frames or more. Give it a move.")
    rate, dt = 2 * math.log(2) / half_life, 1 / RATE
    turn_rate = 0.8 * rate
    # x + iz: multiplying by exp(-ia) turns left by a.
    position, push, velocity = 0j, 0j, complex(*moves[0].velocity)
    heading = goal = _facing(moves[0], 0.0)
    spin = moves[0].curve
    rows = []
    for move in moves:
        start = goal + math.remainder(_facing(move, goal) - goal, math.tau)
        for frame in range(round(move.seconds * RATE)):
            rows.append((position.real, position.imag, heading))
            angle = move.curve * frame * dt
            goal, wanted = start + angle, complex(*move.velocity) * complex(math.cos(angle), -math.sin(angle))
            push += dt * rate * (rate * (wanted - velocity) - 2 * push)
            push *= _MAX_ACCELERATION / max(abs(push), _MAX_ACCELERATION)
            velocity += dt * push
            position += dt * velocity
            spin += dt * turn_rate * (turn_rate * (goal - heading) - 2 * spin)
            spin = min(max(spin, -_MAX_SPIN), _MAX_SPIN)
            heading += dt * spin
    values = np.array(rows).reshape(-1, 3)
    return Route(values[:, :2], values[:, 2])


def _facing(move: Move, otherwise: float) -> float:
    if move.face is not None:
        return move.face
    x, z = move.velocity
    return math.atan2(-x, -z) if x or z else otherwise
