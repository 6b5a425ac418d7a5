"""The local person: their tracking space, hands and body, which the stick takes through no wall."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from xrapp.hands.follower import HandFollower
from xrapp.hands.hand import MIDDLE_TIP, WRIST, HandStatus, ShownHand
from xrapp.hands.poses import controller_hand
from xrapp.interact import obstacles
from xrapp.interact.floor_plan import FloorPlan
from xrapp.interact.obstacles import BODY
from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.motion.posture import Seat
from xrapp.rig.humanoid import SIDES, Side
from xrapp.snapshot import Nested, Noted, Snapshot, Stored, keys
from xrapp.spatial import blend
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import length, sub, vec_at
from xrapp.spatial.types import Floats, Vec2, Vec3
from xrapp.tracking.frame import Button, Frame, Intent
from xrapp.world.distortion import HandDistorter, distortion_of
from xrapp.world.tick import Tick

_STILL = Intent()
_HOME = Pose()
_HEAD = 0.18
"""Metres that the stick keeps a tracked head from a surface."""
_SQUEEZED = 0.2
"""A character who cuts a corner closer than this many metres is eased out."""
_EASING = 0.04
_BRAKING_SECONDS = 0.12


class LocalPerson(Stored):
    """With a tracked head, the stick carries the origin and the body follows the head.

    Without one the stick walks the body as a character, and the origin goes along with it.
    """

    stored = keys(
        "origin jumps animator distorter",
        is_steered="_is_steered",
        hands=Nested("_followers"),
        root=Noted("animator.root"),
        library=Noted("library.digest"),
    )

    def __init__(
        self, name: str, library: Library, floor_plan: FloorPlan, avatar: str = "", seats: Sequence[Seat] = ()
    ) -> None:
        self.name, self.avatar = name, avatar
        self.library = library
        self._floor_plan, self._seats = floor_plan, seats
        self.origin = _HOME
        """Tracking space in the world."""
        self.jumps = 0
        self._followers = [HandFollower(side) for side in Side]
        self.distorter = HandDistorter()
        self._is_steered = False

    @cached_property
    def animator(self) -> Animator:
        """Made on first use, so that a scene can add its takes to the library before that is indexed."""
        animator = Animator(self.library, self._seats)
        animator.place(self.origin.position[0], self.origin.position[2], self.origin.heading)
        return animator

    def adopt(self, library: Library) -> None:
        """Move with another library from now on."""
        self.library = library
        if old := vars(self).pop("animator", None):
            self.animator.restore(old.snapshot())

    def place(self, spot: Pose) -> None:
        """Put the origin at a spot on the floor, and the body on it."""
        self._carry_hands(spot)
        self.jumps += 1
        if "animator" in vars(self):
            self.animator.place(spot.position[0], spot.position[2], spot.heading)

    def move_origin(self, origin: Pose) -> None:
        """Jump, with the hands and the body."""
        self.animator.carry(self._carry_hands(origin))
        self.jumps += 1

    def standpoint(self, frame: Frame) -> Pose:
        """Return the spot on the floor under the tracked head, or under the body, facing as that does."""
        if frame.head is None or not frame.head.is_finite:
            return self.animator.root
        head = self.origin @ frame.head
        return Pose.on_floor(head.position[0], head.position[2], head.heading)

    def jump_to(self, frame: Frame, spot: Pose) -> None:
        """Move the origin so that the person's standpoint becomes `spot`."""
        self.move_origin(_upright(spot @ self.standpoint(frame).inverse() @ self.origin))

    def distort(self, tick: Tick, **arguments: Any) -> None:
        """Carry out the command of `run.distort`."""
        asked = distortion_of(**arguments)
        if asked != self.distorter.asked:
            mirror = self.distorter.ask(asked, self.origin, self.standpoint(tick.frame))
            tick.have_hands_jumped = True
            tick.say("distortion", **asked._asdict() | ({"mirror_at": mirror} if mirror else {}))

    def sense(self, tick: Tick) -> None:
        """Bring the Frame's head and hands into the world, and set the body's goal from them."""
        frame, dt = tick.frame, tick.dt
        intent = frame.intent or _STILL
        head = frame.head if frame.head is not None and frame.head.is_finite else None
        velocity = self._velocity(intent, frame)
        if head is not None:
            if velocity != (0.0, 0.0):
                velocity = _carry_head(self._floor_plan, (self.origin @ head).position, velocity, dt)
                self._carry_hands(Pose((velocity[0] * dt, 0.0, velocity[1] * dt)) @ self.origin)
            head = head if self.origin == _HOME else self.origin @ head
        real = self._follow(tick, SIDES[0]), self._follow(tick, SIDES[1])
        left, right = self.distorter.step(frame.time, self.origin, real)
        wrists = (left.hand.wrist if left else None, right.hand.wrist if right else None)
        weights = (left.opacity if left else 0.0, right.opacity if right else 0.0)
        me = tick.me
        me.head, me.hands, me.jumps, me.avatar = head, (left, right), self.jumps, self.avatar
        me.undistorted = real if self.distorter.asked.is_active else None
        for stream, sample in frame.optional().items():
            setattr(tick.me, stream.slot.keyword, stream.record.moved(sample, self.origin))
        tick.goal = Goal(
            velocity, intent.face, head, wrists, weights, hand_length=_length(real[0]) or _length(real[1])
        )

    def move(self, tick: Tick) -> None:
        """Step the body towards the tick's goal."""
        goal = tick.goal
        is_asked = goal.velocity != (0.0, 0.0) or not math.isnan(goal.facing) or goal.guide is not None
        self._is_steered = goal.head is None and (self._is_steered or is_asked)
        before = self.animator.root if self._is_steered else None
        if self._is_steered and goal.guide is None:
            _hold_back(self._floor_plan, self.animator, goal, tick.dt)
        body = tick.me.body = self.animator.step(tick.dt, goal)
        tick.me.head = tick.me.head or body.eyes
        if before is not None:
            self._carry_hands(_upright(self.animator.root @ before.inverse() @ self.origin))

    def warm_up(self) -> None:
        self.animator.warm_up()
        blend.warm_up()
        if len(walls := self._floor_plan.walls) or self._floor_plan.things:
            obstacles.slide(0j, 0j, 0j, BODY, 1.0, walls)
            obstacles.way_out(0j, BODY, walls)
        for side in Side:
            _length(
                HandFollower(side).step(0.0, controller_hand(side, _HOME, 0.5, 0.5, True).moved(_HOME))[0]
            )

    def restore(self, snapshot: Snapshot) -> None:
        """With another library than the snapshot's, the body starts afresh on the same spot."""
        if snapshot["library"] == self.library.digest:
            super().restore(snapshot)
        else:
            super().restore({key: value for key, value in snapshot.items() if key != "animator"})
            root = Pose.restored(snapshot["root"])
            self.animator.place(root.position[0], root.position[2], root.heading)

    def _velocity(self, intent: Intent, frame: Frame) -> Vec2:
        x, z = intent.move
        if intent.stick != (0.0, 0.0):
            right, _, back = self.standpoint(frame).rotate((intent.stick[0], 0.0, -intent.stick[1]))
            x, z = x + right, z + back
        return (x, z) if math.isfinite(x + z) else (0.0, 0.0)

    def _carry_hands(self, origin: Pose) -> Pose:
        """Take a new origin, so that a lost hand keeps its place in the room. Return the move."""
        move, self.origin = origin @ self.origin.inverse(), origin
        for follower in self._followers:
            follower.carry(move)
        return move

    def _follow(self, tick: Tick, side: Side) -> ShownHand | None:
        tracked, controller, posed = tick.frame.hands[side], tick.frame.controllers[side], None
        if controller is not None and controller.grip.is_finite:
            thumb, index = (bool(controller.buttons & b) for b in (Button.THUMB_RESTS, Button.INDEX_RESTS))
            posed = controller_hand(
                side, controller.grip, controller.trigger, controller.squeeze, thumb, index
            )
        if self.origin != _HOME:
            tracked, posed = tracked and tracked.moved(self.origin), posed and posed.moved(self.origin)
        shown, names = self._followers[side].step(tick.dt, tracked, posed)
        for name in names:
            tick.say(name, hand=side.label)
        return shown


def _length(shown: ShownHand | None) -> float:
    """Return the metres along the bones from the wrist to the middle fingertip, or 0 if unmeasured."""
    if shown is None or shown.status != HandStatus.TRACKED:
        return 0.0
    return _along_middle_finger(shown.hand.joints)


@kernel
def _along_middle_finger(joints: Floats) -> float:
    metres, before = 0.0, WRIST
    for joint in range(MIDDLE_TIP - 3, MIDDLE_TIP + 1):
        metres += length(sub(vec_at(joints, joint, 0), vec_at(joints, before, 0)))
        before = joint
    return metres


def _carry_head(plan: FloorPlan, head: Vec3, velocity: Vec2, dt: float) -> Vec2:
    """Return the part of the stick's `velocity` that a tracked head may follow."""
    if not len(rows := plan.for_heads()) or dt <= 0:
        return velocity
    place = complex(head[0], head[2])
    allowed = obstacles.slide(place, place, complex(*velocity), _HEAD, max(dt, 0.05), rows)
    return allowed.real, allowed.imag


def _hold_back(plan: FloorPlan, animator: Animator, goal: Goal, dt: float) -> None:
    """Change the `goal` of a character so that it slows down before a wall, and slides along it."""
    if not len(rows := plan.for_bodies()):
        return
    steering, wanted = animator.steering, complex(*goal.velocity)
    seconds = max(dt, _BRAKING_SECONDS)
    allowed = obstacles.slide(steering.position, steering.resting_place, wanted, BODY, seconds, rows)
    if allowed != wanted:
        goal.velocity = allowed.real, allowed.imag
        if math.isnan(goal.facing) and abs(allowed) < 0.4 * abs(wanted):
            goal.facing = floor.heading_of(wanted)
    if move := obstacles.way_out(animator.base.position, _SQUEEZED, rows):
        move = floor.soft_limit(move * min(dt / _EASING, 1.0), 2 * dt + 1e-9)
        steering.position += move
        animator.base.position += move


def _upright(pose: Pose) -> Pose:
    """Drop the rounding that would tilt or scale the origin after many moves."""
    return Pose.on_floor(pose.position[0], pose.position[2], pose.heading)
