"""The local person: their tracking space, hands and body."""

import math

from xrapp.hands.follower import HandFollower
from xrapp.hands.hand import Hand, ShownHand
from xrapp.hands.poses import controller_hand
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Snapshot
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2
from xrapp.tracking.frame import Button, Frame, Intent
from xrapp.tracking.person import Person
from xrapp.world.state import Event

_STILL = Intent()
_HOME = Pose()


class LocalPerson:
    """With a tracked head, the stick carries the origin and the body follows the head.

    Without one the stick walks the body as a character, and the origin goes along with it.
    """

    def __init__(self, name: str, library: Library, avatar: str = "") -> None:
        self.name, self.avatar = name, avatar
        self.animator = Animator(library)
        self.origin = _HOME
        """Tracking space in the world."""
        self.jumps = 0
        self._digest = library.digest
        self._followers = [HandFollower(side) for side in Side]
        self._is_steered = False

    def place(self, spot: Pose) -> None:
        """Put the origin at a spot on the floor, and the body on it."""
        self.move_origin(spot)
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

    def step(self, dt: float, frame: Frame, events: list[Event]) -> Person:
        intent = frame.intent or _STILL
        head = frame.head if frame.head is not None and frame.head.is_finite else None
        velocity = self._velocity(intent, self.standpoint(frame))
        is_moving = velocity != (0.0, 0.0)
        self._is_steered = head is None and (self._is_steered or is_moving or not math.isnan(intent.face))
        if head is not None:
            if is_moving:
                self._carry_hands(Pose((velocity[0] * dt, 0.0, velocity[1] * dt)) @ self.origin)
            head = self.origin @ head
        left, right = (self._follow(dt, frame, side, events) for side in Side)
        wrists = (left and left.hand.wrist, right and right.hand.wrist)
        weights = (left.opacity if left else 0.0, right.opacity if right else 0.0)
        before = self.animator.root
        body = self.animator.step(dt, Goal(velocity, intent.face, head, wrists, weights))
        if self._is_steered:
            self._carry_hands(_upright(self.animator.root @ before.inverse() @ self.origin))
        return Person(self.name, head or body.eyes, (left, right), body, frame.time, self.jumps, self.avatar)

    def snapshot(self) -> Snapshot:
        return {
            "origin": self.origin,
            "root": self.animator.root,
            "jumps": self.jumps,
            "is_steered": self._is_steered,
            "hands": [follower.snapshot() for follower in self._followers],
            "library": self._digest,
            "animator": self.animator.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        """With another library than the snapshot's, the body starts afresh on the same spot."""
        self.origin, root = (Pose(*map(tuple, snapshot[key])) for key in ("origin", "root"))
        self.jumps, self._is_steered = snapshot["jumps"], snapshot["is_steered"]
        for follower, stored in zip(self._followers, snapshot["hands"]):
            follower.restore(stored)
        if snapshot["library"] == self._digest:
            self.animator.restore(snapshot["animator"])
        else:
            self.animator.place(root.position[0], root.position[2], root.heading)

    def _velocity(self, intent: Intent, standpoint: Pose) -> Vec2:
        x, _, z = standpoint.rotate((intent.stick[0], 0.0, -intent.stick[1]))
        x, z = x + intent.move[0], z + intent.move[1]
        return (x, z) if math.isfinite(x + z) else (0.0, 0.0)

    def _carry_hands(self, origin: Pose) -> Pose:
        """Take a new origin, so that a lost hand keeps its place in the room. Return the move."""
        move, self.origin = origin @ self.origin.inverse(), origin
        for follower in self._followers:
            follower.carry(move)
        return move

    def _follow(self, dt: float, frame: Frame, side: Side, events: list[Event]) -> ShownHand | None:
        tracked, controller, posed = frame.hands[side], frame.controllers[side], None
        if controller is not None and controller.grip.is_finite:
            thumb, index = (bool(controller.buttons & b) for b in (Button.THUMB_RESTS, Button.INDEX_RESTS))
            posed = controller_hand(
                side, controller.grip, controller.trigger, controller.squeeze, thumb, index
            )
        shown, names = self._followers[side].step(dt, self._to_world(tracked), self._to_world(posed))
        events += [Event.of(name, person=self.name, hand=side.label) for name in names]
        return shown

    def _to_world(self, hand: Hand | None) -> Hand | None:
        return hand if hand is None or self.origin == _HOME else hand.moved(self.origin)


def _upright(pose: Pose) -> Pose:
    """Drop the rounding that would tilt or scale the origin after many moves."""
    return Pose.on_floor(pose.position[0], pose.position[2], pose.heading)
