"""Turn a stick into a smooth course, and keep a character's root near it."""

import math
from functools import lru_cache

import numpy as np

from xrapp.motion import floor
from xrapp.motion.database import Database
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.goal import Waypoints
from xrapp.motion.root import Root
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease, spring, spring_integral

Path = list[tuple[complex, float]]
"""Places and headings at `PATH_TIMES`, relative to the root's, along the world's axes."""

_GO_HALF_LIFE = 0.3
_STOP_HALF_LIFE = 0.19
_HEADING_HALF_LIFE = 0.28
_STANDING = 0.05
"""Below this many m/s the stick gives no direction."""


class Paces:
    """The speeds that a library can keep up: ahead, to the left, backwards and to the right."""

    def __init__(self, database: Database) -> None:
        velocity = floor.columns(database.velocity[:, None])
        speed = np.abs(database.velocity)
        steady = speed > 0.3
        for seconds in (-0.4, 0.4):
            steady &= np.linalg.norm(database.shifted(velocity, seconds) - velocity, axis=1) < 0.25 * speed
        sectors = np.rint(np.angle(database.velocity / floor.AHEAD) / (math.pi / -2)).astype(int) % 4
        self._speeds = []
        for sector in range(4):
            counts = np.bincount(np.rint(speed[steady & (sectors == sector)] * 10).astype(int))
            self._speeds.append((np.flatnonzero(counts >= 40) / 10).tolist())

    def nearest(self, velocity: complex) -> float:
        """Return the speed to search for, where `velocity` in root space is wanted. Warping does the rest."""
        speed = abs(velocity)
        speeds = self._speeds[round(floor.heading_of(velocity) / (math.pi / 2)) % 4]
        if speed < 0.12 or not speeds:
            return speed
        return min(speeds, key=lambda pace: abs(math.log(pace / speed)))


_paces_of = lru_cache(maxsize=2)(Paces)


class Steering(Stored):
    """Springs from the stick to a course. The root goes with the clip, but never far from that course."""

    stored = keys(
        "goal velocity acceleration pace_goal pace pace_acceleration facing heading turn_rate position"
    )

    def __init__(self, database: Database) -> None:
        self.goal = self.velocity = self.acceleration = 0j
        self.pace_goal = self.pace = self.pace_acceleration = 0j
        """The same course at a speed that the library has."""
        self.facing = self.heading = self.turn_rate = 0.0
        self.position = 0j
        self._paces = _paces_of(database)

    @property
    def resting_place(self) -> complex:
        """Where the course would glide to if asked to stand. That place moves just as the stick says."""
        return self.position + spring_integral(self.velocity, self.acceleration, 0j, _GO_HALF_LIFE, 10.0)

    @property
    def stopping_place(self) -> complex:
        """Where the course ends if the stick is let go now."""
        return self.position + spring_integral(self.velocity, self.acceleration, 0j, _STOP_HALF_LIFE, 10.0)

    def take_over(self, root: Root) -> None:
        """Start from the way that `root` moves now."""
        self.goal = self.pace_goal = self.velocity = self.pace = root.velocity
        self.acceleration = self.pace_acceleration = 0j
        self.position, self.turn_rate = root.position, 0.0
        self.facing = self.heading = root.heading

    def carry(self, by: Pose) -> None:
        for name in ("goal", "velocity", "acceleration", "pace_goal", "pace", "pace_acceleration"):
            setattr(self, name, getattr(self, name) * floor.turn(by.heading))
        self.position = floor.moved(self.position, by)
        self.facing += by.heading
        self.heading += by.heading

    def steer(self, dt: float, goal: complex, facing: float, scale: float) -> bool:
        """Advance the course. Return whether the stick changed sharply, which calls for a search."""
        if math.isnan(facing):
            facing = floor.heading_of(goal) if abs(goal) > _STANDING else self.facing
        sharp = abs(goal - self.goal) > 0.3 or abs(floor.wrap(facing - self.facing)) > 0.3
        if goal != self.goal or facing != self.facing:
            pace = self._paces.nearest(goal * floor.turn(-facing) / scale) * scale
            self.pace_goal = goal * (pace / abs(goal)) if pace else 0j
        self.goal, self.facing = goal, facing
        self.position += spring_integral(self.velocity, self.acceleration, goal, self._half_life, dt)
        self.velocity, self.acceleration = spring(self.velocity, self.acceleration, goal, self._half_life, dt)
        self.pace, self.pace_acceleration = spring(
            self.pace, self.pace_acceleration, self.pace_goal, self._half_life, dt
        )
        self.heading, self.turn_rate = self._turned(dt)
        return sharp

    def follow(self, dt: float, path: Waypoints) -> None:
        """Take the course from the first row of a path that is given from outside.

        Where that path starts or jumps, the course's velocity does not: the root strays, and then closes in.
        """
        x, z, heading = map(float, path[0])
        turned = floor.wrap(heading - self.heading)
        if dt > 0:
            change = (complex(x, z) - self.position) / dt - self.velocity
            self.velocity += change * min(1.0, 30 * dt / (abs(change) + 1e-12))
            self.turn_rate += min(max(turned / dt - self.turn_rate, -60 * dt), 60 * dt)
        self.goal = self.pace_goal = self.pace = self.velocity
        self.acceleration = self.pace_acceleration = 0j
        self.position = complex(x, z)
        self.facing = self.heading = self.heading + turned

    def move_root(
        self, dt: float, root: Root, clip_velocity: complex, clip_turn: float, sway: complex, pin: float
    ) -> None:
        """Move `root` as the clip does, within limits that shrink to nothing as the course comes to rest.

        `clip_velocity` is the clip's root's and `sway` its hips' against that root, both in root space.
        """
        speed = abs(self.velocity)
        stray = root.position + self.velocity * dt - self.position
        astray = floor.wrap(root.heading + self.turn_rate * dt - self.heading)
        own = floor.soft_limit(clip_velocity * floor.turn(root.heading) - self.velocity, 0.02 + 0.25 * speed)
        # A real actor is still swaying long after a stop. The root takes up all but a gentle shift of weight.
        sway *= floor.turn(root.heading) * ease(speed + 0.3 * abs(self.turn_rate) + abs(self.goal), 0.3, 0.1)
        own += floor.soft_limit(sway, 0.05) - sway
        turning = 0.1 + 0.6 * min(speed, 1.5) + 0.5 * abs(self.turn_rate)
        own_turn = turning * math.tanh((clip_turn - self.turn_rate) / turning)
        moving = ease(speed, 0.02, 0.15)
        pull = 1 - math.exp(-(0.3 + 2.0 * moving + 25 * pin) * dt)
        stray += own * ((1 - pin) * min(dt, 0.1)) - stray * pull
        astray += own_turn * (1 - pin) * min(dt, 0.1) - astray * (1 - math.exp(-(3.0 + 25 * pin) * dt))
        position = self.position + stray
        if dt > 0:
            root.velocity = (position - root.position) / dt
        root.position, root.heading = position, self.heading + astray

    def path(self, root: Root, given: Waypoints | None) -> tuple[Path, float]:
        """Return the path to search for, and the length in metres that is really wanted of it."""
        if given is not None:
            path = [(complex(x, z) - root.position, float(h) - root.heading) for x, z, h in given[1:]]
            return path, abs(path[-1][0])
        state = self.pace, self.pace_acceleration, self.pace_goal, self._half_life
        path = [(spring_integral(*state, t), self._turned(t)[0] - root.heading) for t in PATH_TIMES]
        way = spring_integral(self.velocity, self.acceleration, self.goal, self._half_life, PATH_TIMES[-1])
        return path, abs(way)

    @property
    def _half_life(self) -> float:
        return _GO_HALF_LIFE if abs(self.goal) > _STANDING else _STOP_HALF_LIFE

    def _turned(self, dt: float) -> tuple[float, float]:
        goal = self.heading + floor.wrap(self.facing - self.heading)
        return spring(self.heading, self.turn_rate, goal, _HEADING_HALF_LIFE, dt)
