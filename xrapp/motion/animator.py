"""One motion-matched body: under a tracked head, or walked by a stick."""

import cmath
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress, product

import numpy as np
from numpy.typing import NDArray

from xrapp.motion import floor
from xrapp.motion.arms import Arms, Shoulders
from xrapp.motion.clearance import lift_limbs, lift_trunk
from xrapp.motion.database import Database
from xrapp.motion.features import PATH_TIMES, STICK_FEATURES, Feature
from xrapp.motion.feet import Feet
from xrapp.motion.follower import Follower, Wrists
from xrapp.motion.goal import MAX_SPEED, Goal, Guide
from xrapp.motion.inspection import Inspection, in_world
from xrapp.motion.library import RATE, Library
from xrapp.motion.matcher import Matcher, Request
from xrapp.motion.playback import Player
from xrapp.motion.posture import Posture, Seat
from xrapp.motion.posture_table import posture_table
from xrapp.motion.root import Root
from xrapp.motion.stature import HEAD_SHARE, Stature
from xrapp.motion.steering import Path, Steering
from xrapp.motion.torso import pose_torso
from xrapp.motion.tracked_head import TrackedHead
from xrapp.motion.trail import HEADSET_FEATURES
from xrapp.rig import humanoid
from xrapp.rig.body import Body, Source
from xrapp.rig.humanoid import HAND, HEAD, JOINT_COUNT
from xrapp.snapshot import Noted, Snapshot, Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.spatial.types import Floats, Vec3

_MAX_DT = 0.5
_HEAD_JUMP = 0.6
"""Metres. A head that turns up further than this from the body's takes the whole body along."""
_TO_HEAD_JOINT = Pose(humanoid.EYES_FROM_HEAD).inverse().position
_UNGUIDED = Guide()
_NONE = np.zeros(1)


@lru_cache(maxsize=2)
def _database(library: Library) -> Database:
    return Database(library)


class Animator(Stored):
    """Bodies of one library share its database and search trees, so only the first is slow to make."""

    stored = keys(
        "matcher stature base player steering follower head posture stated feet arms clip joints started",
        library=Noted("_library.digest"),
    )

    def __init__(self, library: Library, seats: Sequence[Seat] = ()) -> None:
        """`seats` are where a body under a tracked head may sit."""
        database = self._database = _database(library)
        self.matcher = Matcher(database)
        self.matcher.declare("stick", STICK_FEATURES, __name__)
        self.matcher.declare("headset", HEADSET_FEATURES, __name__)
        self.stature = Stature(database.offsets, database.head_height)
        self.stated = ""
        """The posture that a script has stated, or empty."""
        self._seats = seats
        self._shoulders: Shoulders | None = None
        self._posed = np.zeros((JOINT_COUNT, 7))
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
        self.follower, self.head, self.feet = Follower(), TrackedHead(), Feet()
        self.posture = Posture(posture_table(self._database))
        self.arms = Arms(self._shoulders)
        self.steering.take_over(self.base)
        self.clip: Floats = np.zeros((JOINT_COUNT, 7))
        """The last pose as it was played, in the world."""
        self.joints: Floats = np.zeros((JOINT_COUNT, 7))
        """The last pose as it was shown."""
        self.started = False
        """Whether a step has been made since the body was placed."""
        self._wanted: Path = [(0j, 0.0)] * len(PATH_TIMES)

    def carry(self, by: Pose) -> None:
        """Move the body and all that it remembers, with no motion in between. Only x, z and heading count."""
        by = Pose.on_floor(by.position[0], by.position[2], by.heading)
        for part in (self.base, self.steering, self.follower, self.head, self.posture, self.feet):
            part.carry(by)
        self.clip, self.joints = by.apply_rows(self.clip), by.apply_rows(self.joints)

    def calibrate_height(self) -> None:
        """Take the tracked head's present height as the person's standing height, and stop adapting."""
        self.stature.calibrate()

    def set_body(self, height: float | None, posture: str) -> None:
        """State the height to the crown in metres, and one of `POSTURES`. None and empty leave them open."""
        self.stature.set(height and height * HEAD_SHARE)
        self.stated, self.stature.wait = posture, 0.0

    def limit_shoulders(self, shoulders: Shoulders) -> None:
        """Choose the left and right elbow under these limits instead of the built-in ones."""
        self._shoulders = shoulders
        self.arms.limit(shoulders)

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of features by name, or "stay", the bias for the playing clip."""
        self.matcher.set_weights(weights)

    def set_tags(self, required: Sequence[str] = (), excluded: Sequence[str] = ()) -> None:
        """Match only frames that have all `required` and none of the `excluded` tags."""
        self.matcher.set_tags(required, excluded)

    def declare(self, name: str, features: Sequence[Feature], module: str = "") -> None:
        """Index the library under a feature set that a `Guide` can name. It is slow: do it at the start.

        `module` is as for `Index`.
        """
        self.matcher.declare(name, features, module)

    def to_library(self, point: Vec3) -> Vec3:
        """Take a point of the world to root space at the library's size, as features hold it."""
        x, y, z = self.root.inverse().apply(point)
        return (x / self.scale, y / self.scale, z / self.scale)

    def warm_up(self) -> None:
        """Compile or load every kernel, on another body."""
        other, wrist = Animator(self._library), Pose((0.2, 1.2, -0.3))
        other.step(0.01, Goal())
        other.step(0.01, Goal(head=other.step(0.0, Goal()).eyes, wrists=(wrist, wrist)))
        other.step(0.5, Goal(head=Pose((0.0, 0.3, 0.0))))
        other.step(0.5, Goal(head=Pose((0.0, 0.3, 0.0))))
        other.carry(Pose())
        other.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Continue bit for bit. With another library, start afresh at the same spot and size."""
        super().restore(snapshot)
        if snapshot.get("library") != self._library.digest:
            self.set_tags()
            self.place(self.base.position.real, self.base.position.imag, self.base.heading)

    def step(self, dt: float, goal: Goal) -> Body:
        """Advance by `dt` seconds, and return the pose. A stall counts as half a second at most."""
        dt = min(float(dt), _MAX_DT) if dt > 0 else 0.0
        stick = 0j if goal.velocity == (0.0, 0.0) else _bounded(complex(*goal.velocity))
        eyes, (left, right) = _usable(goal.head), goal.wrists
        left, right, (left_share, right_share) = (
            left and _usable(left),
            right and _usable(right),
            goal.wrist_weights,
        )
        if eyes:
            tracked = [
                left.position if left and left_share > 0.9 else None,
                right.position if right and right_share > 0.9 else None,
            ]
            head, weight = Pose(eyes.apply(_TO_HEAD_JOINT), eyes.rotation), 1.0
            sink = self._follow(dt, head, tracked, stick, goal.hand_length)
        else:
            sink = self._walk(
                dt, stick, float(goal.facing) if math.isfinite(goal.facing) else math.nan, goal.guide
            )
            head, weight = self.head.ease_out(dt, self.base)
            if self.posture.active:
                self.posture.let_go(dt, self.base)

        root, offsets, clip, joints = self.base, self.stature.offsets, self.clip, self.joints
        posture, contacts, lying = self.posture, self.player.contacts, 0.0
        if posture.active:
            posture.lay_over(clip, self.stature.shown, offsets, self._posed)
            clip, contacts, lying = self._posed, posture.contacts(contacts), posture.on_floor
        pose_torso(clip, offsets, *head, weight, sink, joints)
        if posture.active:
            lift_trunk(joints)
        self.feet.plant(dt, root, contacts, posture.legs, lying, clip, offsets, joints)
        has_left = self.arms.reach(dt, 0, left, left_share, offsets, joints) == 1
        has_right = self.arms.reach(dt, 1, right, right_share, offsets, joints) == 1
        if posture.active:
            lift_limbs(joints, (left is None, right is None))
        self.started, is_own = True, bool(eyes or not goal.guide)
        sources = _SOURCES[
            eyes is not None, is_own and has_left and bool(left), is_own and has_right and bool(right)
        ]
        return Body(joints, offsets, sources.copy())

    def inspect(self) -> Inspection:
        root, player, matcher = self.base, self.player, self.matcher
        return Inspection(
            wanted=in_world(self._wanted, root),
            matched=in_world(player.path(root.heading, self.scale), root),
            clip=self._database.clips[self._database.clip_of[player.frame]].name,
            seconds=(player.cursor - player.span[0]) / RATE,
            rate=player.rate,
            costs=matcher.costs(),
            weights=dict(matcher.weights),
        )

    def _walk(self, dt: float, stick: complex, facing: float, guide: Guide | None) -> float:
        """Move the root along the stick's or guide's course, pose the clip on it, and return `Feet.sink`."""
        root, steering, matcher, player = self.base, self.steering, self.matcher, self.player
        if self.head.present:
            self.head.vanish(Pose.of_row(self.joints[HEAD]), root)
            steering.take_over(root)
        self.stature.advance(dt, at_once=False)
        given, scale = guide or _UNGUIDED, self.scale
        if given.path is not None:
            steering.follow(dt, given.path)
        elif steering.steer(dt, stick, facing, scale):
            matcher.wait = min(matcher.wait, 0.03)
        if matcher.is_due(dt, player, given.search) or not self.started:
            path, metres = steering.path(root, given.path)
            values = {**self._path_values(path, "path_positions", "path_directions"), **given.values}
            masks = matcher.masks(guide.required, guide.excluded) if guide else None
            calm = (
                ease(abs(path[-1][0] - path[0][0]), 0.3, 0.1)
                * ease(abs(path[-1][1]), 0.6, 0.3)
                * (abs(stick) < 0.1)
            )
            weights = {"unrest": matcher.weights["unrest"] * calm, **given.weights}
            matcher.search(player, Request(given.features, values, weights, masks), not self.started)
            player.suit_rate(metres / PATH_TIMES[-1] / scale, PATH_TIMES[-1])
        if math.isfinite(given.rate):
            player.wanted_rate = max(float(given.rate), 0.05)
        player.advance(dt)
        velocity = player.velocity * scale
        steering.move_root(dt, root, velocity, player.turn_rate, player.sway * scale, given.pin)
        player.pose(root.position, root.heading, scale, self.stature.offsets, self.clip)
        if given.footing:
            given.footing(self.clip)
        return self.feet.warp(dt, root, velocity, float(given.crouch))

    def _follow(self, dt: float, head: Pose, wrists: Wrists, stick: complex, hand: float) -> float:
        """Move the root under the head joint, pose the clip on it, and return `Feet.sink`."""
        head = self._take_head(dt, head, wrists, stick, hand)
        root, follower, matcher, player = self.base, self.follower, self.matcher, self.player
        scale, offsets, standing = self.scale, self.stature.offsets, self.stature.shown
        heights = self.posture.upright(standing), standing
        rows = follower.watch(dt, head, wrists, stick, heights, root.heading, self.clip)
        # The third row of a new trail is the first to give a fair velocity.
        if matcher.is_due(dt, player, self.posture.legs < 0.98) or rows in (1, 3):
            values = follower.trail.values(root.heading, scale)
            values.update(self._path_values(follower.path(root, stick), "course", "turning"))
            weights = {name: matcher.weights[name] * factor for name, factor in follower.emphasis().items()}
            matcher.search(player, Request("headset", values, weights), not self.started)
            player.suit_rate(abs(follower.velocity) / scale, 0.2)
        player.advance(dt)
        follower.move_root(dt, root, wrists, player, scale, offsets, self.clip)
        sink = self.feet.warp(dt, root, player.velocity * scale)
        shown = self.joints if self.started else None
        self.posture.follow(
            dt, head, wrists, standing, root, follower, self.stated, self._seats, offsets, shown
        )
        return sink

    def _take_head(self, dt: float, head: Pose, wrists: Wrists, stick: complex, hand: float) -> Pose:
        """Size the body, and return the head for the legs: a far one at once, a near one eased in."""
        x, _, z = head.position
        away = math.hypot(x - self.joints.item(HEAD, 0), z - self.joints.item(HEAD, 2))
        if not self.started or away > _HEAD_JUMP + (2 + abs(self.base.velocity)) * dt:
            self.place(x, z, head.heading)
        is_resting = self.posture.active and self.posture.seated + self.posture.on_floor > 0.5
        self.stature.watch(
            dt, head.position, wrists, hand, *self.follower.pace(stick), self.stated, is_resting
        )
        self.stature.advance(dt, not self.started)
        if not self.started:
            self.head.appear(None, 0j)
            self.follower.take_over(self.base, complex(x, z))
        elif not self.head.present:
            self.head.appear(Pose.of_row(self.joints[HEAD]), self.base.velocity)
            self.follower = Follower()
            self.follower.take_over(self.base, complex(self.clip.item(HEAD, 0), self.clip.item(HEAD, 2)))
        return self.head.ease_in(dt, head)

    def _path_values(self, path: Path, positions: str, directions: str) -> dict[str, Floats]:
        self._wanted = path
        back = floor.turn(-self.base.heading) / self.scale
        return {
            positions: np.array([way * back for way, _ in path], complex).view(float),
            directions: np.array([floor.AHEAD * floor.turn(turned) for _, turned in path]).view(float),
            "fidget": _NONE,
            "unrest": _NONE,
        }


def _usable(pose: Pose | None) -> Pose | None:
    """Return `pose` in plain floats, so that no kernel meets a new type, or None if it makes no sense."""
    if pose is None:
        return None
    (px, py, pz), (x, y, z, w) = pose
    size = math.hypot(x, y, z, w)
    if not (0 < size < math.inf and math.hypot(px, py, pz) < 1e6):
        return None
    rotation = float(x) / size, float(y) / size, float(z) / size, float(w) / size
    return Pose((float(px), float(py), float(pz)), rotation)


def _bounded(stick: complex) -> complex:
    return stick * min(1, MAX_SPEED / (abs(stick) + 1e-9)) if cmath.isfinite(stick) else 0j


def _sources(is_tracked: tuple[bool, ...]) -> NDArray[np.uint8]:
    sources = np.full(JOINT_COUNT, Source.INFERRED, np.uint8)
    sources[list(compress((HEAD, *HAND), is_tracked))] = Source.TRACKED
    return sources


_SOURCES = {key: _sources(key) for key in product((False, True), repeat=3)}
"""By whether the head, the left hand and the right hand are tracked."""
