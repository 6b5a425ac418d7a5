"""One character as its owner moves it: orders become tasks, and those move a body, a gaze and hands."""

import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xrapp.interact.gesture import Gesture
from xrapp.interact.interactable import Refusal, Say
from xrapp.interact.look import Look
from xrapp.interact.pose_rows import Fade
from xrapp.interact.visit import Visit
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.generated.postures import HIPS_OVER_SEAT
from xrapp.motion.goal import Goal, Guide
from xrapp.motion.posture import Seat
from xrapp.rig.body import Body
from xrapp.rig.humanoid import JOINT_COUNT, UPPER_ARM, rest_positions
from xrapp.snapshot import Snapshot, Stored, Via, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person
from xrapp.tracking.shared import OWNER_KEY
from xrapp.world.characters.journey import Journey
from xrapp.world.characters.orders import ACTIONS, CHANNELS, Order
from xrapp.world.characters.sitting import Sitting
from xrapp.world.characters.surroundings import Surroundings, Target
from xrapp.world.characters.tasks import STANDING, TASKS, Task
from xrapp.world.objects.character import CharacterSpec

_RETRY_SECONDS = 2.0
_MOST_TRIES = 4
_TURNING = (1.15, 0.25)
"""Radians from the hips at which someone who looks aside begins to turn on the spot, and ends."""
_GLANCE_SECONDS = 3.0
_CROUCHING = 0.8
"""m/s."""
_SOURCES = np.zeros(JOINT_COUNT, np.uint8)


class Character(Stored):
    stored = keys(
        "animator visit journey look gesture sitting fade joints orders pending done "
        "is_turning jumps age carried grip palm stop crouch failure",
        interest=Via("_interest", tuple),
        round=["next", "tries", "wait"],
    )

    def __init__(self, spec: CharacterSpec, visit: Visit, clips: Mapping[str, Floats]) -> None:
        self.spec, self.name, self.visit, self.clips = spec, spec.name, visit, clips
        self.animator: Animator = visit.interaction.animator
        self.animator.place(spec.spot.position[0], spec.spot.position[2], spec.spot.heading)
        self.journey, self.look = Journey(spec.name, self.animator, visit), Look()
        self.gesture, self.sitting, self.fade = Gesture(), Sitting(), Fade()
        self.joints: Floats = np.zeros((JOINT_COUNT, 7))
        """The last pose before the hands were put on anything."""
        self.orders: dict[str, Order] = {}
        """The latest on each channel."""
        self.pending: list[Order] = []
        self.done = [0] * len(CHANNELS)
        """The number of the last order on each channel that has ended."""
        self.tasks: dict[str, Task] = {}
        self.next, self.tries, self.wait = 0, 0, spec.pause
        """Where it is in its round of `visits`."""
        self.is_turning = False
        self.jumps = 0
        self.age = 0.0
        self.carried, self.grip = "", Pose()
        """The id of its prop, and where that is in the wrist's space."""
        self.palm: Vec3 = (0.0, 0.0, 0.0)
        """The grip point of the hand that gestures."""
        self.stop = 0.0
        """The least distance from a prop at which there is room to stand."""
        self.crouch = self._depth = 0.0
        """Metres by which the hips are sunk, and those that a task wants in this tick."""
        self.failure = ""
        """Why the last use of a thing failed, until a task has taken note."""
        self.hand: tuple[Vec3, str] | None = None
        """Where a task wants the grip point in this tick, and the pose of the fingers."""
        self._interest: Vec3 | None = None
        self._seed = zlib.crc32(spec.name.encode(errors="replace"))

    @property
    def finger_shapes(self) -> list[float]:
        """The left hand's three and then the right's, as `reach.posed_hand` takes them."""
        using, gesturing = self.visit.reach.shapes.tolist(), self.gesture.reach.shapes.tolist()
        return list(map(max, using[0] + using[1], gesturing[0] + gesturing[1]))

    def obey(self, order: Order) -> None:
        self.orders[ACTIONS[order["action"]].channel] = order
        self.pending.append(order)

    def step(self, around: Surroundings) -> Person:
        dt, animator, visit, sitting = around.dt, self.animator, self.visit, self.sitting
        self.age += dt
        self.hand, self._depth, visit.people = None, 0.0, lambda: around.others(self.name)
        visit.interaction.busy = self.gesture.side if self.carried else -1
        if self.spec.visits and "body" not in self.orders and "body" not in self.tasks:
            self._go_round(dt)
        while self.pending:
            self._begin(around, self.pending.pop(0))
        goal, tasks = STANDING, list(self.tasks.items())
        if "body" in self.tasks and self.tasks["body"].stands_up:
            sitting.is_wanted = False
            tasks = [each for each in tasks if each[0] != "body" or not sitting.seconds]
        for channel, task in tasks:
            task.seconds += dt
            goal = self._attempt(around, channel, task.steer) or goal
        focus, self._interest = self._focus(around), None
        if visit.target and (guide := visit.guide(dt, self.name, self.hear(around))):
            goal = Goal(guide=guide)
        elif focus and goal is STANDING and "body" not in self.tasks and not sitting.seconds:
            goal = self._turning_to(focus)
        if self.crouch or self._depth:
            self.crouch += min(max(self._depth - self.crouch, -_CROUCHING * dt), _CROUCHING * dt)
            goal = replace(goal, guide=replace(goal.guide or Guide(), crouch=self.crouch))
        if not animator.started:
            self._start_idling()
        animator.step(dt, goal)
        joints, offsets = animator.joints.copy(), animator.stature.offsets
        if sitting.is_wanted or sitting.seconds:
            joints = sitting.pose(dt, joints, offsets)
        for task in self.tasks.values():
            joints = task.pose(around, joints)
        joints = self.fade.apply(dt, joints, self.joints, offsets)
        self.joints = joints.copy()
        eyes = self.look.turn(dt, focus or self._glance(), animator.base.heading, offsets, joints)
        body = Body(joints, offsets, _SOURCES)
        person = self.shown(body, eyes, around.tick.frame.time, focus)
        if visit.target or visit.reach.is_active or visit.interaction.limbs.is_active:
            visit.act(dt, person, self.hear(around))
        for channel, task in tasks:
            if self.tasks.get(channel) is task:
                self._attempt(around, channel, task.act, person)
            if self.tasks.get(channel) is task and task.is_done:
                self._end(around, channel, ACTIONS[task.order["action"]].ending)
        if self.hand or self.carried or not self.gesture.is_idle:
            self._gesture(around, person)
        if person.body is not body and person.body is not None:
            person.head = person.body.eyes
        return person

    def shown(self, body: Body, eyes: Pose, time: float, focus: Vec3 | None) -> Person:
        spec = self.spec
        return Person(
            self.name, eyes, (None, None), body, time, self.jumps, spec.avatar, focus, spec.name_tag
        )

    def say(self, around: Surroundings, name: str, /, **data: Any) -> None:
        around.tick.report(name, **data, person=self.name, **{OWNER_KEY: around.world.me.name})

    def hear(self, around: Surroundings) -> Say:
        """Return what takes a visit's events. Its tasks raise their own for a visit's start and end."""

        def say(name: str, /, **data: Any) -> None:
            if name == "interaction_failed":
                self.failure = data["reason"]
            elif not name.startswith("interaction"):
                self.say(around, name, **data)

        return say

    def go(
        self, around: Surroundings, target: Target, stop: float | None, speed: float, facing: float = math.nan
    ) -> Goal | None:
        """As `Journey.go`."""
        return self.journey.go(around, target, stop, speed, facing, self.hear(around))

    def place(self, around: Surroundings, x: float, z: float, heading: float) -> None:
        self.abandon(around, "replaced", ("body",))
        self.animator.place(x, z, heading)
        self.sitting = Sitting()
        self.look, self.fade, self.is_turning, self.jumps = Look(), Fade(), False, self.jumps + 1

    def stand_under(self, hips: Pose, seats: Iterable[Seat] = ()) -> None:
        """Hand the body back to the matcher, from a pose that came from elsewhere. A sitter stays seated."""
        (x, y, z), sitting, offsets = hips.position, Sitting(), self.animator.stature.offsets
        self.animator.place(x, z, hips.heading)
        self.sitting, self.fade.is_due = sitting, True
        for seat in seats:
            if math.dist(seat.position, (x, y - HIPS_OVER_SEAT, z)) < 0.08:
                sitting.choose(seat, hips.heading, offsets)
                sitting.is_wanted, sitting.seconds = True, sitting.duration(offsets)
                self.animator.place(*sitting.spot.position[::2], sitting.spot.heading)

    def abandon(self, around: Surroundings, reason: str, channels: tuple[str, ...] = CHANNELS) -> None:
        """End the tasks on `channels`. Without a reason they end in silence, since another owner goes on."""
        for channel in channels:
            if channel in self.tasks and reason:
                self._end(around, channel, "character_cancelled", reason=reason)
            elif task := self.tasks.pop(channel, None):
                task.leave()
        if "body" in channels:
            self._leave_things(around)

    def give_way(self, around: Surroundings, id: str) -> None:
        """On its round, leave a thing that it does not hold to the local person."""
        visit = self.visit
        if "body" not in self.orders and id in (visit.target, visit.current) and not visit.is_holding:
            self._note_visit(visit.has_touched)
            self.abandon(around, "", ("body",))

    def attend(self, point: Vec3) -> None:
        """Look at a point in the next tick, unless an order says where to look."""
        self._interest = point

    def stoop_to(self, height: float) -> None:
        """Bend the knees in this tick, as far as a hand needs to reach down to `height`."""
        shoulder = float(rest_positions(self.animator.stature.offsets)[UPPER_ARM[0], 1])
        self._depth = min(max(0.61 * shoulder - height, 0.0), 0.51 * shoulder)

    def bearing(self, point: Vec3) -> float:
        root = self.animator.base
        return floor.wrap(floor.heading_of(complex(point[0], point[2]) - root.position) - root.heading)

    def before(self, metres: float) -> Vec3:
        """Return a point for the gesturing hand, at the height of the elbow."""
        scale = self.animator.scale
        return self.animator.root.apply(
            ((0.3 * self.gesture.side - 0.15) * scale, 1.08 * scale - self.crouch, -metres * scale)
        )

    def choose_hand(self, label: str | None, point: Vec3) -> bool:
        """Gesture with the hand of that label, or a free one near `point`. Return whether it is ready."""
        held, side = self.visit.held, int(self.bearing(point) < 0.35)
        side = (label == "right") if label else (side if not held[side] else 1 - side)
        if held[side]:
            raise Refusal("in use: that hand holds a door")
        if self.gesture.is_idle:
            self.gesture.side = int(side)
        return self.gesture.side == side

    def pick_up(self, around: Surroundings, id: str) -> None:
        body = around.people[self.name].body
        assert body is not None
        self.carried = id
        self.grip = body.wrist(self.gesture.side).inverse() @ around.props.props[id].pose
        around.props.name_holder(id, self.name)
        self.say(around, "prop_grabbed", id=id, hand=("left", "right")[self.gesture.side])

    def let_go(self, around: Surroundings) -> None:
        id, self.carried = self.carried, ""
        if id in around.props.props and around.props.holder(id) == self.name:
            around.props.carry(id, None)
            around.props.name_holder(id, "")
        if id:
            self.say(around, "prop_released", id=id, hand=("left", "right")[self.gesture.side])

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"tasks": {key: task.snapshot() for key, task in self.tasks.items()}}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.next %= max(len(self.spec.visits), 1)
        self.tasks = {}
        for channel, stored in snapshot.get("tasks", {}).items():
            self.tasks[channel] = TASKS[stored["order"]["action"]](self, {})
            self.tasks[channel].restore(stored)
        if "tasks" not in snapshot and self.visit.target:  # The first release kept only the visit.
            self.tasks["body"] = TASKS["interact"](self, _visiting(self.visit.target))
            self.tasks["body"].advance()

    def _go_round(self, dt: float) -> None:
        self.wait -= dt
        if self.wait <= 0:
            self.pending.append(_visiting(self.spec.visits[self.next]))

    def _note_visit(self, succeeded: bool) -> None:
        self.tries += 1
        self.wait = self.spec.pause if succeeded else _RETRY_SECONDS
        if succeeded or self.tries == _MOST_TRIES:
            self.next, self.tries = (self.next + 1) % max(len(self.spec.visits), 1), 0

    def _begin(self, around: Surroundings, order: Order) -> None:
        channel = ACTIONS[order["action"]].channel
        self.abandon(around, "replaced", (channel,))
        task = self.tasks[channel] = TASKS[order["action"]](self, order)
        self._attempt(around, channel, task.begin)

    def _attempt(self, around: Surroundings, channel: str, step: Any, *arguments: Any) -> Goal | None:
        try:
            if channel == "body" and self.failure:
                raise Refusal(self.failure)
            return step(around, *arguments)
        except Refusal as refusal:
            self._end(around, channel, "character_failed", reason=str(refusal))
            if channel == "body":
                self._leave_things(around)
            return None

    def _leave_things(self, around: Surroundings) -> None:
        if self.visit.target:
            self.visit.stop("interaction_cancelled", self.hear(around))
        self.journey.reset()
        self.failure, self.stop, self.is_turning = "", 0.0, False

    def _end(self, around: Surroundings, channel: str, event: str, **data: str) -> None:
        task = self.tasks.pop(channel)
        order = task.order
        task.leave()
        about = {key: order[key] for key in ("id", "target") if key in order}
        if order["action"] == "interact" and data:
            outcome = "failed" if event == "character_failed" else "replaced"
            self.say(around, f"character_interaction_{outcome}", **about, **data)
        if order["number"]:
            self.done[CHANNELS.index(channel)] = order["number"]
        else:
            self._note_visit(not data)
        if order["number"] or not data:
            action = order["action"].removesuffix("_upper")
            self.say(around, event, action=action, number=order["number"], **about, **data)

    def _focus(self, around: Surroundings) -> Vec3 | None:
        if (order := self.orders.get("gaze")) is None or order["target"] is None:
            return self._interest
        try:
            x, y, z = around.locate(order["target"]).point
        except Refusal:
            return None
        return (x, 1.6 * self.animator.scale if math.isnan(y) else y, z)

    def _turning_to(self, point: Vec3) -> Goal:
        bearing = self.bearing(point)
        self.is_turning = abs(bearing) > _TURNING[self.is_turning]
        return Goal(facing=self.animator.base.heading + bearing) if self.is_turning else STANDING

    def _glance(self) -> Vec3 | None:
        """Someone with nothing to do looks about now and then, the same in every run, and at nobody."""
        if self.tasks or self.visit.target or self.age < _GLANCE_SECONDS:
            return None
        if self.orders.get("body", {}).get("stop"):  # A glance would move the eyes off the asked distance.
            return None
        dice = zlib.crc32(b"%d" % (self.age / _GLANCE_SECONDS + self._seed % 97 / 97), self._seed)
        if dice % 5 > 1:
            return None
        root = self.animator.base
        spot = root.position + 3 * floor.AHEAD * floor.turn(root.heading + (dice >> 8 & 255) / 255 - 0.5)
        return (spot.real, (0.8 + (dice >> 16 & 255) / 300) * self.animator.scale, spot.imag)

    def _start_idling(self) -> None:
        """Begin at a frame of its own, or a group would breathe in step."""
        self.animator.step(0.0, STANDING)
        player = self.animator.player
        first, last = player.span
        if self.animator.database.clips[self.animator.database.clip_of[first]].seconds > 8:
            player.jump(first + self._seed % ((last - first) * 2 // 3))

    def _gesture(self, around: Surroundings, person: Person) -> None:
        props, gesture = around.props, self.gesture
        if self.carried and (self.carried not in props.props or props.holder(self.carried) != self.name):
            self.let_go(around)
        palm, fingers = self.hand or ((self.before(0.28), "handle") if self.carried else (None, ""))
        if self.visit.reach.shapes[gesture.side].any():
            palm = None
        gesture.pose(around.dt, person, self.animator.root, palm, fingers, fingers == "point")
        assert person.body is not None
        self.palm = person.body.palm(gesture.side)
        if self.carried:
            props.carry(self.carried, person.body.wrist(gesture.side) @ self.grip)


def _visiting(id: str) -> Order:
    return {"action": "interact", "number": 0, "id": id, "then": None}
