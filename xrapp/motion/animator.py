"""One motion-matched body: under a tracked head, or walked by a stick."""

import cmath
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xrapp.motion import floor
from xrapp.motion.arms import Arms
from xrapp.motion.database import Database
from xrapp.motion.features import PATH_TIMES, STICK_FEATURES, Feature
from xrapp.motion.feet import Feet
from xrapp.motion.follower import Follower
from xrapp.motion.goal import Goal, Guide
from xrapp.motion.library import RATE, Library
from xrapp.motion.matcher import Matcher, Request
from xrapp.motion.memory import Memory
from xrapp.motion.playback import Player
from xrapp.motion.root import Root
from xrapp.motion.stature import Stature
from xrapp.motion.steering import Path, Steering
from xrapp.motion.torso import pose_torso
from xrapp.motion.tracked_head import TrackedHead
from xrapp.motion.trail import HEADSET_FEATURES, WRIST_FEATURES
from xrapp.rig import humanoid
from xrapp.rig.body import Body, Source
from xrapp.rig.humanoid import HAND, HEAD, JOINT_COUNT
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import damp
from xrapp.spatial.types import Floats, Vec3

__all__ = ["Animator", "Goal", "Guide", "Inspection"]

_MAX_DT = 0.5
_MAX_SPEED = 20.0
_HEAD_JUMP = 0.6
"""Metres. A head that turns up further than this from the body's takes the whole body along."""
_CONTACT_LEAD = 4
"""Frames by which contacts are read ahead, since planting and lifting a foot take time."""
_TO_HEAD_JOINT = Pose(humanoid.EYES_FROM_HEAD).inverse()
_UNGUIDED = Guide()


class Inspection(NamedTuple):
    """What the matcher is doing, for a panel."""

    wanted: Floats
    """(4, 3): world x, z and heading, now and at `PATH_TIMES`."""
    matched: Floats
    """(4, 3): where the playing clip would go from here."""
    clip: str
    seconds: float
    """The time in that clip."""
    rate: float
    costs: dict[str, float]
    """Each feature's cost at the last search."""
    weights: dict[str, float]


@lru_cache(maxsize=2)
def _database(library: Library) -> Database:
    return Database(library)


class Animator(Memory):
    """Bodies of one library share its database and search trees, so only the first is slow to make."""

    def __init__(self, library: Library) -> None:
        database = self._database = _database(library)
        self.matcher = Matcher(database)
        self.matcher.declare("stick", STICK_FEATURES)
        self.matcher.declare("headset", HEADSET_FEATURES)
        self.stature = Stature(database.offsets, database.head_height)
        self.place(0.0, 0.0, 0.0)
        self._library = library

    @property
    def root(self) -> Pose:
        """On the floor under the hips."""
        return self.base.pose

    @property
    def database(self) -> Database:
        return self._database

    @property
    def scale(self) -> float:
        """The body's size against the library's."""
        return self.stature.scale

    def place(self, x: float, z: float, heading: float = 0.0) -> None:
        """Start afresh at a spot. The height, weights and tags stay."""
        self.base = Root()
        self.base.position, self.base.heading = complex(x, z), float(heading)
        self.player, self.steering = Player(self._database), Steering(self._database)
        self.follower, self.head, self.feet, self.arms = Follower(), TrackedHead(), Feet(), Arms()
        self.steering.take_over(self.base)
        self.rate = 1.0
        """The playback rate that the player is on its way to."""
        self.clip = np.zeros((JOINT_COUNT, 7))
        """The last pose as it was played, in the world."""
        self.joints = np.zeros((JOINT_COUNT, 7))
        """The last pose as it was shown."""
        self.age = 0
        """Steps since the body was placed."""
        self._wanted: Path = [(0j, 0.0)] * len(PATH_TIMES)

    def carry(self, by: Pose) -> None:
        """Move the body and all that it remembers, with no motion in between. Only x, z and heading count."""
        by = Pose.on_floor(by.position[0], by.position[2], by.heading)
        for part in (self.base, self.steering, self.follower, self.head, self.feet):
            part.carry(by)
        self.clip, self.joints = by.apply_rows(self.clip), by.apply_rows(self.joints)

    def calibrate_height(self) -> None:
        """Take the tracked head's present height as the person's standing height, and stop adapting."""
        self.stature.calibrate()

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of features by name, or "stay", the bias for the playing clip."""
        self.matcher.set_weights(weights)

    def set_tags(self, required: Sequence[str] = (), excluded: Sequence[str] = ()) -> None:
        """Match only frames that have all `required` and none of the `excluded` tags."""
        self.matcher.set_tags(required, excluded)

    def declare(self, name: str, features: Sequence[Feature]) -> None:
        """Index the library under a feature set that a `Guide` can name. It is slow: do it at the start."""
        self.matcher.declare(name, features)

    def to_library(self, point: Vec3) -> Vec3:
        """Take a point of the world to root space at the library's size, as features hold it."""
        x, y, z = self.root.inverse().apply(point)
        return (x / self.scale, y / self.scale, z / self.scale)

    def warm_up(self) -> None:
        """Compile or load every kernel, on another body."""
        other, wrist = Animator(self._library), Pose((0.2, 1.2, -0.3))
        other.step(0.01, Goal())
        other.step(0.01, Goal(head=Pose((0.0, 1.6, 0.0)), wrists=(wrist, wrist)))
        other.carry(Pose())

    def step(self, dt: float, goal: Goal) -> Body:
        """Advance by `dt` seconds, and return the pose."""
        dt = min(float(dt), _MAX_DT) if dt > 0 else 0.0
        stick = complex(*goal.velocity)
        stick = stick * min(1, _MAX_SPEED / (abs(stick) + 1e-9)) if cmath.isfinite(stick) else 0j
        wrists = [wrist if wrist and wrist.is_finite else None for wrist in goal.wrists]
        shares = [min(float(weight), 1.0) if weight > 0 else 0.0 for weight in goal.wrist_weights]
        if goal.head and goal.head.is_finite:
            tracked = [w.position if w and share > 0.9 else None for w, share in zip(wrists, shares)]
            head, weight = self._follow(dt, goal.head @ _TO_HEAD_JOINT, tracked, stick), 1.0
            if self.head.blend < 1:
                shares = [
                    min(s, max(self.head.blend, old)) for s, old in zip(shares, self.arms.weights.tolist())
                ]
        else:
            self._walk(dt, stick, goal.facing if math.isfinite(goal.facing) else math.nan, goal.guide)
            head, weight = self.head.ease_out(dt, self.base)

        root, offsets, joints = self.base, self.stature.offsets, self.joints
        ahead = pose_torso(
            self.clip, offsets, *head, weight, root.heading, self.stature.seated, self.feet.sink, joints
        )
        contacts = self._database.contacts[min(self.player.frame + _CONTACT_LEAD, self.player.span[1])]
        self.feet.plant(dt, root, contacts.tolist(), ahead, self.clip, offsets, joints)
        source = np.zeros(JOINT_COUNT, np.uint8)
        source[HEAD] = Source.TRACKED if self.head.present else Source.INFERRED
        for side, wrist in enumerate(wrists):
            if (
                self.arms.reach(dt, side, wrist, shares[side], offsets, joints) == 1
                and wrist
                and not goal.guide
            ):
                source[HAND[side]] = Source.TRACKED
        self.age += 1
        return Body(joints, offsets, source)

    def inspect(self) -> Inspection:
        database, root, frame = self._database, self.base, self.player.frame
        first, last = self.player.span
        turn = floor.turn(root.heading) * database.unturn[frame] * self.scale
        later = [min(frame + round(t * RATE), last) for t in PATH_TIMES]
        matched = [
            ((database.root[i] - database.root[frame]) * turn, database.heading[i] - database.heading[frame])
            for i in later
        ]
        paths = [
            np.array(
                [
                    ((root.position + way).real, (root.position + way).imag, root.heading + turned)
                    for way, turned in [(0j, 0.0), *path]
                ]
            )
            for path in (self._wanted, matched)
        ]
        name, seconds = database.clips[database.clip_of[frame]].name, (self.player.cursor - first) / RATE
        return Inspection(
            paths[0],
            paths[1],
            name,
            seconds,
            self.player.rate,
            self.matcher.costs(),
            dict(self.matcher.weights),
        )

    def _walk(self, dt: float, stick: complex, facing: float, guide: Guide | None) -> None:
        root, steering, matcher = self.base, self.steering, self.matcher
        if self.head.present:
            self.head.vanish(Pose.of_row(self.joints[HEAD]), root)
            steering.take_over(root)
        self.stature.advance(dt, at_once=False)
        given = guide or _UNGUIDED
        if given.path is not None:
            steering.follow(dt, given.path)
        elif steering.steer(dt, stick, facing, self.scale):
            matcher.wait = min(matcher.wait, 0.03)
        if matcher.is_due(dt, self.player, given.search) or not self.age:
            path, length = steering.path(root)
            if given.path is not None:
                path = [
                    (complex(x, z) - root.position, h - root.heading) for x, z, h in given.path[1:].tolist()
                ]
                length = abs(path[-1][0])
            masks = (
                matcher.masks(guide.required, guide.excluded)
                if guide
                else (matcher.required, matcher.excluded)
            )
            values = {**self._path_values(path, "path_positions", "path_directions"), **given.values}
            matcher.search(self.player, Request(given.features, values, given.weights, *masks), not self.age)
            self._suit_rate(length, PATH_TIMES[-1])
        if not math.isnan(given.rate):
            self.rate = max(given.rate, 0.05)
        velocity, turn = self._play(dt)
        steering.move_root(dt, root, velocity, turn, given.pin)
        self.feet.warp(dt, root, velocity)
        self.player.pose(root.position, root.heading, self.scale, self.stature.offsets, self.clip)

    def _follow(self, dt: float, head: Pose, wrists: list[Vec3 | None], stick: complex) -> Pose:
        """Put the root under the head joint. Return the head that the body is to have."""
        follower, matcher = self.follower, self.matcher
        x, y, z = head.position
        away = complex(x - self.joints.item(HEAD, 0), z - self.joints.item(HEAD, 2))
        if not self.age or abs(away) > _HEAD_JUMP + 3 * abs(self.base.velocity) * dt + 2 * dt:
            self.place(x, z, head.heading)
        root, fresh = self.base, not self.age
        self.stature.watch(dt, y, abs(follower.velocity - stick))
        self.stature.advance(dt, at_once=fresh)
        if fresh:
            self.player.advance(0.0)
            self.player.pose(root.position, root.heading, self.scale, self.stature.offsets, self.clip)
        follower = self.follower
        if not self.head.present:
            self.head.appear(None if fresh else Pose.of_row(self.joints[HEAD]), root.velocity)
            follower.take_over(root, head, self.clip)
        head = self.head.ease_in(dt, head)
        if fresh:
            follower.base = complex(x, z)
        follower.watch(dt, head, wrists, self.clip, self.stature.shown, root.heading)
        if matcher.is_due(dt, self.player, True) or fresh:
            values = follower.trail.values(root.heading, self.scale)
            values.update(self._path_values(follower.path(root, stick), "course", "turning"))
            weights = {name: matcher.weights[name] * follower.hanging for name in WRIST_FEATURES}
            matcher.search(
                self.player, Request("headset", values, weights, matcher.required, matcher.excluded), fresh
            )
            self._suit_rate(abs(follower.velocity) * 0.2, 0.2)
        velocity, turn = self._play(dt)
        follower.turn_root(dt, root, wrists, self.clip, velocity, turn)
        self.player.pose(0j, root.heading, self.scale, self.stature.offsets, self.clip)
        root.position = follower.base - complex(self.clip.item(HEAD, 0), self.clip.item(HEAD, 2))
        root.velocity = follower.velocity
        self.feet.warp(dt, root, velocity)
        self.player.pose(root.position, root.heading, self.scale, self.stature.offsets, self.clip)
        return head

    def _play(self, dt: float) -> tuple[complex, float]:
        self.player.rate = damp(self.player.rate, self.rate, 0.15, dt)
        velocity, turn = self.player.advance(dt)
        return velocity * self.scale, turn

    def _path_values(self, path: Path, positions: str, directions: str) -> dict[str, Floats]:
        self._wanted = path
        back = floor.turn(-self.base.heading) / self.scale
        return {
            positions: floor.columns(np.array([way * back for way, _ in path])),
            directions: floor.columns(np.array([floor.AHEAD * floor.turn(turned) for _, turned in path])),
            "fidget": np.zeros(1),
        }

    def _suit_rate(self, metres: float, seconds: float) -> None:
        """Meet a wanted way partly by the cadence, as people do. The stride's length makes up the rest."""
        root, frame = self._database.root, self.player.frame
        later = min(frame + round(seconds * RATE), self.player.span[1])
        own = abs(root.item(later) - root.item(frame)) * self.scale * RATE / max(later - frame, 1)
        self.rate = min(max(math.sqrt((metres / seconds + 0.3) / (own + 0.3)), 0.7), 1.2)
