"""Walk a character to a spot that may move, round obstacles and people, and stop on it.

The stick moves the place where a body would come to rest just as it says, and the body follows that place
smoothly. So it is that place, the lead, that is steered.
"""

import math
from collections.abc import Callable

import numpy as np

from xrapp.interact.interactable import Refusal
from xrapp.interact.obstacles import BODY, clearance, find_route, stack, way_out
from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.floor import Complexes
from xrapp.motion.goal import Goal, Guide
from xrapp.snapshot import Stored, Via, keys
from xrapp.spatial.types import Floats

LEAD_SECONDS = 0.43
"""How far the lead is ahead of a body that walks evenly."""
APART = 0.7
"""Metres between the centres of two people who pass each other."""

_DECIDING_SECONDS = 0.1
_PATIENCE = 8.0
"""Seconds without progress after which a walker gives up."""
_SIDESTEP = 0.7
"""Over fewer metres than this, nobody turns to face the way."""
_SQUEEZED = 0.22
_HORIZON = 3.5
"""Seconds for which a walker looks ahead for people."""
_PINNED = Guide(pin=0.3)


def _points(stored: list[list[float]]) -> list[complex]:
    return [complex(*point) for point in stored]


class Walker(Stored):
    stored = keys(
        "spot velocity wait least stalled is_braking is_near is_cruising", corners=Via("corners", _points)
    )

    def __init__(self, animator: Animator) -> None:
        self.corners: list[complex] = []
        """What is left of the route, without its end."""
        self.spot = self.velocity = 0j
        self.wait = 0.0
        """Seconds until it next chooses a velocity."""
        self.least, self.stalled = math.inf, 0.0
        """The shortest that the rest of the way has been, and the seconds since."""
        self.is_braking = self.is_near = False
        self.is_cruising = False
        """Whether nothing can change before it next chooses a velocity."""
        self._animator = animator

    def start(self, route: list[complex]) -> None:
        *self.corners, self.spot = route
        self.wait, self.least, self.stalled, self.is_braking = 0.0, math.inf, 0.0, False
        self.is_cruising = False
        self.is_near = not self.corners and abs(self.spot - self._animator.steering.position) < _SIDESTEP

    def cruise(self, dt: float) -> Goal | None:
        """Return this tick's goal if `steer` has nothing to work out."""
        if not self.is_cruising or self.wait <= dt:
            return None
        self.wait, self.stalled = self.wait - dt, self.stalled + dt
        return Goal((self.velocity.real, self.velocity.imag))

    def steer(
        self,
        dt: float,
        facing: float,
        speed: float,
        obstacles: Callable[[], Floats],
        people: Callable[[], Complexes],
    ) -> Goal | None:
        """Return this tick's goal, or None once it stands on `spot`. Raise `Refusal` if it cannot get there.

        `facing` is the heading to end with, or NaN. `people` gives (P, 2): each one's lead and velocity.
        """
        steering = self._animator.steering
        gap = self.spot - steering.stopping_place
        if not self.corners and (abs(gap) < 0.03 + speed * dt or (self.is_braking and abs(gap) < 0.2)):
            self.is_braking, self.velocity = True, 0j
            steering.position += floor.soft_limit(gap * min(dt / 0.1, 1.0), 0.3 * dt + 1e-9)
            is_turned = math.isnan(facing) or abs(floor.wrap(facing - steering.heading)) < 0.06
            if is_turned and abs(gap) < 0.01 and abs(steering.velocity) < 0.04:
                return None
            return Goal(facing=facing, guide=_PINNED)
        self.is_braking, self.wait, self.stalled = False, self.wait - dt, self.stalled + dt
        if self.wait <= 0:
            self.wait = _DECIDING_SECONDS
            self._decide(speed, obstacles(), people())
        self.is_near = not self.corners and abs(gap) < (_SIDESTEP + 0.3 if self.is_near else 0.3)
        if not self.is_near and abs(self.velocity) < 0.3 * speed:  # It makes way, and keeps its direction.
            facing = floor.heading_of([*self.corners, self.spot][0] - steering.position)
        elif not self.is_near:
            facing = math.nan
        return Goal((self.velocity.real, self.velocity.imag), facing)

    def _decide(self, speed: float, rows: Floats, people: Complexes) -> None:
        steering, corners = self._animator.steering, self.corners
        here, lead = steering.position, steering.resting_place
        while corners:
            beyond = corners[1] if len(corners) > 1 else self.spot
            is_clear = clearance(lead, beyond, rows) >= BODY + 0.12 and clearance(here, beyond, rows) >= BODY
            if not is_clear and abs(corners[0] - lead) > 0.16:
                break
            del corners[0]
        ahead = corners[0] if corners else self.spot
        if clearance(lead, ahead, rows) < min(0.12, clearance(lead, lead, rows) - 0.02):
            if (route := find_route(here, self.spot, rows)) is None:
                raise Refusal("unreachable: something has moved into the way")
            self.corners = corners = route[:-1]
            ahead = route[0]
        way = ahead - (lead if corners else steering.stopping_place)
        left = abs(way) + sum(abs(b - a) for a, b in zip(corners, [*corners[1:], self.spot]))
        if left < self.least - 0.1:
            self.least, self.stalled = left, 0.0
        elif self.stalled > _PATIENCE:
            raise Refusal("blocked: someone stays in the way")
        pace = min(speed, 0.2 + 1.6 * left, 0.6 if self.is_near else speed)
        wanted = way * (pace / max(abs(way), 1e-9))
        self.velocity = _avoiding(lead, wanted, self.velocity, self.spot, left, people, rows)
        self.velocity += 3 * way_out(here, _SQUEEZED, rows)
        self.is_cruising = left > 1.5 and abs(self.velocity) >= 0.3 * speed


def warm_up() -> None:
    _avoiding(0j, 1j, 0j, 1j, 1.0, np.zeros((1, 2), complex), stack([]))


@kernel
def _time_to_touch(apart: complex, closing: complex, radius: float) -> float:
    """Return the seconds until two discs touch, which are 0 if they overlap and still close in."""
    along = (apart * closing.conjugate()).real
    square = closing.real**2 + closing.imag**2
    room = along * along - square * (apart.real**2 + apart.imag**2 - radius * radius)
    return math.inf if along <= 0 or room <= 0 else max((along - math.sqrt(room)) / square, 0.0)


@kernel
def _avoiding(
    lead: complex,
    wanted: complex,
    last: complex,
    spot: complex,
    left: float,
    people: Complexes,
    obstacles: Floats,
) -> complex:
    """Return the velocity near `wanted` with which `lead` would meet nobody soon. People keep right."""
    best, least, room = 0j, math.inf, min(clearance(lead, lead, obstacles), BODY)
    horizon = min(_HORIZON, left / max(abs(wanted), 1e-6) + 0.2)
    for choice in range(64):
        turn = 0.17 * ((choice % 21 + 1) // 2) * (1 if choice % 21 % 2 else -1)
        velocity = wanted * complex(math.cos(turn), math.sin(turn)) * (1.0 - (choice // 21) / 3)
        cost = abs(velocity - wanted) + 0.25 * abs(velocity - last) + 0.04 * (turn < 0)
        danger = 0.0
        for i in range(len(people)):
            apart, closing = people[i, 0] - lead, velocity - people[i, 1]
            # One who is sent to stand beside someone must come that near.
            radius = min(APART, max(abs(people[i, 0] - spot) - 0.05, 0.3))
            seconds = _time_to_touch(apart, closing, radius)
            if seconds < horizon:
                rush = (apart * closing.conjugate()).real / (abs(apart) + 1e-9)
                danger = max(danger, (0.6 + rush) / (seconds + 0.15))
        if choice == 0 and danger == 0:
            return wanted
        cost += danger
        if choice > 0 and cost < least:
            cost += 100.0 * (clearance(lead, lead + 0.4 * velocity, obstacles) < room)
        if cost < least:
            best, least = velocity, cost
    return best
