"""A character's way to a target: the spot to stop on, the doors on the way, and the walk between them."""

import math

import numpy as np

from xrapp.interact.interactable import Refusal, Say
from xrapp.interact.obstacles import BODY, clearance, clearances
from xrapp.interact.visit import Visit
from xrapp.interact.walker import Walker
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Goal
from xrapp.rig.humanoid import EYES_FROM_HEAD, HEAD
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.world.characters.surroundings import Surroundings, Target

_AROUND = np.exp(1j * np.radians([0, *(sign * angle for angle in range(15, 181, 15) for sign in (1, -1))]))
_MOST_ROUTES = 6
_REVIEW_SECONDS = 0.25
_AT_THE_DOOR = 2.4
"""Metres from a door at which its own plan takes over from the walk."""
_LONGEST_WAIT = 15.0
"""Seconds for which a character waits at a door that someone else uses."""
_STANDING = Goal()


class Journey(Stored):
    stored = keys("walker side anchor door review waited is_planned eyes")

    def __init__(self, name: str, animator: Animator, visit: Visit) -> None:
        self.walker = Walker(animator)
        self.side = 0j
        """The unit vector from the target to the spot."""
        self.anchor = 0j
        """Where the target was when the spot was chosen."""
        self.door = ""
        """The id of the next door on the way, or empty."""
        self.review = self.waited = 0.0
        """Seconds until it may plan again, and those that it has waited at a door."""
        self.is_planned = False
        self.eyes = 0.1 * floor.AHEAD
        """Where the eyes are in root space while it stands. Each library has a posture of its own."""
        self._name, self._animator, self._visit = name, animator, visit

    def reset(self) -> None:
        self.is_planned, self.door, self.waited = False, "", 0.0

    def cruise(self, dt: float) -> Goal | None:
        """Return this tick's goal in the middle of a plain walk, where the target need not be looked up."""
        goal = self.walker.cruise(dt) if self.is_planned and not self.door else None
        self.review -= dt * (goal is not None)
        return goal

    def go(
        self, around: Surroundings, target: Target, stop: float | None, speed: float, facing: float, say: Say
    ) -> Goal | None:
        """Return this tick's goal, or None on arrival, with the eyes `stop` metres from the target.

        Without a `stop` it stands on the target. Unless `facing` is a heading, one who stops short faces it.
        """
        visit, walker, dt = self._visit, self.walker, around.dt
        if visit.target:
            if not visit.is_past:
                return _STANDING
            visit.stop("interaction_end", say)
        self.review -= dt
        moved = abs(target.place - self.anchor)
        if not self.is_planned or (self.review <= 0 and moved > 0.1):
            if self.is_planned:  # A target that walks away is no reason to give up.
                walker.least += moved
            self._plan(around, target, stop)
        if self.door and self.is_at(around, self.door):
            self.is_planned = not self.enter(around, self.door, say)
            return _STANDING
        walker.spot = target.place
        if stop is not None:
            facing = floor.heading_of(-self.side) if math.isnan(facing) else facing
            eyes, own = self.eyes * floor.turn(facing), around.people.get(self._name)
            if (
                own
                and own.head
                and self._animator.started
                and abs(self._animator.base.position - target.place) < stop + 1
            ):
                eyes += (
                    complex(*own.head.position[::2]) - self._matched_eyes()
                )  # A look down brings them nearer.
            walker.spot += self.side * (stop - (eyes / self.side).real)
        rows = around.world.floor_plan.for_routes if self.door else around.obstacles
        return walker.steer(dt, facing, speed, rows, lambda: around.crowd(self._name))

    def is_at(self, around: Surroundings, id: str) -> bool:
        """Return whether a thing is near, with no wall before it."""
        plan, here = around.world.floor_plan, self._animator.base.position
        return abs(plan.things[id].place - here) < _AT_THE_DOOR and plan.is_in_view(plan.things[id], here)

    def enter(self, around: Surroundings, id: str, say: Say, then: str = "") -> bool:
        """Begin to use a thing, unless someone else does. Return whether it has begun."""
        thing = around.world.floor_plan.things[id]
        is_taken = around.is_in_use(id) or (thing.is_busy() and bool(then or not thing.is_passable()))
        if self.waited < _LONGEST_WAIT and is_taken:
            self.waited += around.dt
            return False
        self.waited = 0.0
        self._visit.start(thing, self._name, say, then)
        return True

    def _matched_eyes(self) -> complex:
        """Return the spot under the eyes before the head was turned to look at anything."""
        return complex(*Pose.of_row(self._animator.joints[HEAD]).apply(EYES_FROM_HEAD)[::2])

    def _plan(self, around: Surroundings, target: Target, stop: float | None) -> None:
        plan, here, rows = around.world.floor_plan, self._animator.steering.position, around.obstacles()
        self.anchor, self.review = target.place, _REVIEW_SECONDS
        if (animator := self._animator).started and abs(animator.steering.velocity) < 0.001:
            self.eyes = (self._matched_eyes() - animator.base.position) * floor.turn(-animator.base.heading)
        away = here - target.place
        sides = (away / abs(away) if abs(away) > 1e-6 else 1j) * _AROUND[: 1 if stop is None else None]
        spots = target.place + sides * (0.0 if stop is None else stop + abs(self.eyes))
        fits = clearances(spots, rows) >= (0.15 if stop is None else BODY - 0.05)
        walls = rows[rows[:, 4] > 0]
        standing = around.crowd(self._name)
        standing = standing[np.abs(standing[:, 1]) < 0.3, 0]
        standing = standing[np.abs(standing - target.place) > (0.3 if target.person else 0.0)]

        def drawback(index: int) -> tuple[bool, bool]:
            spot, before = complex(spots[index]), target.place + 0.15 * complex(sides[index])
            is_hidden = clearance(spot, before, walls) < 0 or clearance(before, target.place, walls) < -0.03
            return is_hidden, bool(np.any(np.abs(standing - spot) < 0.6))

        for index in sorted(np.flatnonzero(fits).tolist(), key=drawback)[:_MOST_ROUTES]:
            if found := plan.route(here, complex(spots[index])):
                stalled = self.walker.least, self.walker.stalled
                self.side, self.door = complex(sides[index]), found.door.id if found.door else ""
                self.walker.start(found.corners)
                if self.is_planned:
                    self.walker.least, self.walker.stalled = stalled
                self.is_planned = True
                return
        raise Refusal("unreachable: there is no way to it, or no room there")
