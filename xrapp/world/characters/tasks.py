"""How a character carries out each kind of order. A task ends by `is_done`, or fails by raising `Refusal`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from xrapp.hands.hand import PALM
from xrapp.interact.interactable import Refusal
from xrapp.interact.obstacles import stack
from xrapp.interact.pose_rows import FADE_SECONDS, UPPER_BODY, to_joints, to_row
from xrapp.interact.prop_grasp import is_closed
from xrapp.motion import floor
from xrapp.motion.goal import Goal
from xrapp.rig.humanoid import HIPS, UPPER_ARM
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person
from xrapp.world.characters.orders import CLIP_RATE, SPEED, Order
from xrapp.world.characters.surroundings import Surroundings, Target, place_of

if TYPE_CHECKING:
    from xrapp.world.characters.character import Character

STANDING = Goal()
_NEAR_A_THING = 0.6
_TALKING = 1.1
_HANDING = 0.95
"""Metres between the eyes of two people who talk, and of two who pass something."""
_BEFORE_A_SEAT = 0.43
_LONGEST_LOOK = 3.0


class Task(Stored):
    stored = keys("order phase seconds is_done")
    stands_up = True
    """Whether a character who sits rises first, if it is a task of the body."""

    def __init__(self, character: "Character", order: Order) -> None:
        self.character, self.order = character, order
        self.phase = 0
        self.seconds = 0.0
        """In this phase."""
        self.is_done = False

    def begin(self, around: Surroundings) -> None:
        """Called once, before the first tick."""

    def steer(self, around: Surroundings) -> Goal | None:
        """Return what the body is asked for, if this task has a wish."""
        return None

    def pose(self, around: Surroundings, joints: Floats) -> Floats:
        """Return the pose (22, 7) in place of the matched one."""
        return joints

    def act(self, around: Surroundings, person: Person) -> None:
        """Work on the finished pose."""

    def leave(self) -> None:
        """Called once, however it ends."""

    def advance(self) -> None:
        self.phase, self.seconds = self.phase + 1, 0.0


class Place(Task):
    def begin(self, around: Surroundings) -> None:
        x, z = self.order["position"]
        self.character.place(around, x, z, math.radians(self.order["heading"]))
        self.is_done = True


class Stop(Task):
    """It also lets go of a door, as every order for the body does."""

    stands_up = False

    def steer(self, around: Surroundings) -> Goal | None:
        character = self.character
        self.is_done = abs(character.animator.base.velocity) < 0.1 and not character.visit.reach.shapes.any()
        return STANDING


class WalkTo(Task):
    def steer(self, around: Surroundings) -> Goal | None:
        order, character = self.order, self.character
        if goal := character.journey.cruise(around.dt):
            return goal
        target, stop = around.locate(order["target"]), order["stop"]
        if stop is None and isinstance(order["target"], str):
            stop = _TALKING if target.person else _NEAR_A_THING
        facing = math.nan
        if order["face"] is not None:
            spot = target.place if stop is None else character.journey.walker.spot
            facing = floor.heading_of(around.locate(order["face"]).place - spot)
        goal = character.go(around, target, stop or None, order["speed"], facing)
        self.is_done = goal is None
        return goal


class Interact(Task):
    def begin(self, around: Surroundings) -> None:
        self.character.say(around, "character_interaction_start", id=self.order["id"])

    def steer(self, around: Surroundings) -> Goal | None:
        character, id = self.character, self.order["id"]
        journey, visit = character.journey, character.visit
        if id not in around.world.floor_plan.things:
            raise Refusal(f"gone: {id} is nothing that can be used")
        if self.phase == 0:
            is_free = not visit.target or visit.is_past
            is_there = is_free and journey.is_at(around, id)
            if not is_there and (goal := character.go(around, around.locate(id), 1.0, SPEED)):
                return goal
            if visit.target:  # The last door on the way is behind it.
                visit.stop("interaction_end", character.hear(around))
            if journey.enter(around, id, character.hear(around), self.order["then"] or ""):
                self.advance()
        else:
            self.is_done = not visit.target or visit.is_parked
        return STANDING


class Sit(Task):
    stands_up = False

    def steer(self, around: Surroundings) -> Goal | None:
        character, seat = self.character, around.seats.get(self.order["id"])
        sitting, animator, offsets = character.sitting, character.animator, character.animator.stature.offsets
        if seat is None:
            raise Refusal(f"gone: {self.order['id']} is no seat")
        place = complex(seat.position[0], seat.position[2])
        if self.phase == 0 and sitting.seconds:
            sitting.is_wanted = sitting.seat == seat.id
            self.phase = 3 * sitting.is_wanted
        elif self.phase == 0:
            sitting.choose(seat, floor.heading_of(animator.base.position - place), offsets)
            self.advance()
        elif self.phase < 3:
            for name, person in around.people.items():
                if name != character.name and abs(place_of(person) - place) < 0.3:
                    raise Refusal(f"in use: {name} sits there")
            if goal := self._step_before(around, place):
                return goal
            self.advance()
        else:
            sitting.is_wanted = True
            self.is_done = sitting.seconds == sitting.duration(offsets)
        return STANDING

    def _step_before(self, around: Surroundings, seat: complex) -> Goal | None:
        """Walk up to the seat, and then step back as near as no route would lead."""
        character, spot = self.character, self.character.sitting.spot
        if self.phase == 1:
            before = seat + _BEFORE_A_SEAT * floor.AHEAD * floor.turn(spot.heading)
            return character.go(around, Target((before.real, 0.0, before.imag)), None, SPEED, spot.heading)
        walker = character.journey.walker
        walker.spot = complex(spot.position[0], spot.position[2])
        return walker.steer(around.dt, spot.heading, SPEED, lambda: stack([]), lambda: around.crowd("")[:0])


class Stand(Task):
    def steer(self, around: Surroundings) -> Goal | None:
        self.is_done = True
        return STANDING


class LookAt(Task):
    """The character goes on looking once this is done."""

    def act(self, around: Surroundings, person: Person) -> None:
        if self.order["target"] is not None:
            around.locate(self.order["target"])
            if self.seconds > _LONGEST_LOOK:
                raise Refusal("unreachable: it cannot turn that far now")
        self.is_done = self.order["target"] is None or self.character.look.miss < 0.05


class PointAt(Task):
    def begin(self, around: Surroundings) -> None:
        if self.character.carried:
            raise Refusal(f"in use: it carries {self.character.carried}")

    def act(self, around: Surroundings, person: Person) -> None:
        character, gesture = self.character, self.character.gesture
        point = _with_height(around.locate(self.order["target"]), 0.0)
        character.attend(point)
        if self.phase == 0:
            if abs(character.bearing(point)) > 1.3 and self.seconds < _LONGEST_LOOK:
                return
            if not character.choose_hand(self.order["hand"], point):
                return
            self.advance()
        assert person.body is not None
        shoulder = person.body.positions[UPPER_ARM[gesture.side]].astype(float)
        way = point - shoulder
        x, y, z = (shoulder + way * 0.59 * character.animator.scale / (np.linalg.norm(way) + 1e-9)).tolist()
        character.hand = ((x, y, z), "point")
        if self.phase == 1 and gesture.weight == 1:
            self.advance()
        self.is_done = self.phase == 2 and self.seconds >= self.order["seconds"]


class Take(Task):
    """It walks up, reaches and closes its hand. A prop in someone's hand is taken once they hold it near."""

    def begin(self, around: Surroundings) -> None:
        if self.character.carried:
            raise Refusal(f"in use: it carries {self.character.carried}")

    def steer(self, around: Surroundings) -> Goal | None:
        character, id = self.character, self.order["id"]
        if id not in around.props.props:
            raise Refusal(f"gone: {id} is no prop")
        target, holder = around.locate(id), around.people.get(around.props.holder(id))
        if self.phase == 0:
            if goal := self._approach(around, target, holder):
                return goal
            self.advance()
        character.attend(target.point)
        if self.phase < 3:
            character.stoop_to(target.point[1])
        return STANDING

    def act(self, around: Surroundings, person: Person) -> None:
        character, id, gesture = self.character, self.order["id"], self.character.gesture
        if self.phase == 3:
            self.is_done = self.seconds > 0.6 and not character.crouch
        if self.phase in (0, 3) or id not in around.props.props:
            return
        point = around.locate(id).point
        if self.phase == 1:
            if character.choose_hand(self.order["hand"], point):
                self.advance()
            return
        assert person.body is not None
        gap, is_held = math.dist(character.palm, point), bool(around.props.holder(id))
        is_near = abs(complex(point[0], point[2]) - character.animator.base.position) < 0.8
        character.hand = (point if is_near else character.before(0.45), "handle" if gap < 0.06 else "flat")
        if gap < 0.04 and gesture.reach.shapes[gesture.side, 1] > 0.9:
            character.pick_up(around, id)
            self.advance()
        elif self.seconds > (self.order["timeout"] + 1.5 if is_held else 4.0):
            raise Refusal("timeout: nobody held it out" if is_held else "unreachable: its arm is too short")

    def _approach(self, around: Surroundings, target: Target, holder: Person | None) -> Goal | None:
        if holder is not None:
            return self.character.go(around, around.locate(holder.name), _HANDING, SPEED)
        for stop in (0.3, 0.42):
            try:
                return self.character.go(around, target, max(stop, self.character.stop), SPEED)
            except Refusal as refusal:
                if not str(refusal).startswith("unreachable"):
                    raise
                self.character.stop = stop + 0.12
        return self.character.go(around, target, 0.55, SPEED)


class Give(Task):
    """It holds its prop out until a person's hand closes on it, or puts it down at a point."""

    def begin(self, around: Surroundings) -> None:
        if not self.character.carried:
            raise Refusal("nothing: it carries no prop")

    def steer(self, around: Surroundings) -> Goal | None:
        character, target = self.character, around.locate(self.order["target"])
        if self.phase == 0:
            if goal := character.go(around, target, _HANDING if target.person else 0.42, SPEED):
                return goal
            self.advance()
        point = _with_height(target, 0.04)
        character.attend(point)
        character.stoop_to(point[1])
        return STANDING

    def act(self, around: Surroundings, person: Person) -> None:
        character, id = self.character, self.character.carried
        if self.phase == 0:
            return
        if not id:
            self.is_done = True  # Another character has taken it.
            return
        target, prop = around.locate(self.order["target"]), around.props.props[id]
        if target.person:
            character.hand = (character.before(0.5), "handle")
            hands = [each for each in target.person.hands if each and is_closed(each)]
            palms = (each.hand.joints[PALM, :3].tolist() for each in hands)
            self.is_done = any(math.dist(palm, prop.pose.position) < 0.1 + max(prop.size) for palm in palms)
            if not self.is_done and self.seconds > self.order["timeout"]:
                raise Refusal("timeout: nobody took it")
        else:
            point = _with_height(target, prop.size[1] / 2)
            x, y, z = np.add(point, np.subtract(character.palm, prop.pose.position)).tolist()
            character.hand = ((x, y, z), "handle")
            self.is_done = math.dist(prop.pose.position, point) < 0.005
            if not self.is_done and self.seconds > 4.0:
                raise Refusal("unreachable: its arm is too short")
        if self.is_done:
            character.let_go(around)


class Play(Task):
    """A clip starts where the character stands and faces, and the character stays where it ends."""

    def begin(self, around: Surroundings) -> None:
        if self.order["clip"] not in self.character.clips:
            raise Refusal("gone: the clip is on the machine of someone who has left")

    def steer(self, around: Surroundings) -> Goal | None:
        if self.phase == 0 and abs(self.character.animator.base.velocity) < 0.1:
            self.character.fade.is_due = True
            self.advance()
        return STANDING

    def pose(self, around: Surroundings, joints: Floats) -> Floats:
        if self.phase == 0:
            return joints
        animator = self.character.animator
        return animator.root.apply_rows(to_joints(self._row(), animator.stature.offsets))

    def leave(self) -> None:
        if self.phase:
            self.character.stand_under(Pose.of_row(self.character.joints[HIPS]))

    def _row(self) -> Floats:
        rows = self.character.clips[self.order["clip"]]
        place = min(self.seconds * CLIP_RATE, len(rows) - 1)
        self.is_done, index = place == len(rows) - 1, min(int(place), len(rows) - 2)
        return rows[index] + (rows[index + 1] - rows[index]) * (place - index)


class PlayUpper(Play):
    """The trunk, head and arms play, and the legs go on standing or walking."""

    def steer(self, around: Surroundings) -> Goal | None:
        return None

    def pose(self, around: Surroundings, joints: Floats) -> Floats:
        row = to_row(joints)
        row[UPPER_BODY] += (self._row() - row)[UPPER_BODY] * ease(self.seconds, 0.0, FADE_SECONDS)
        return to_joints(row, self.character.animator.stature.offsets)

    def leave(self) -> None:
        self.character.fade.is_due = True


def _with_height(target: Target, height: float) -> Vec3:
    x, y, z = target.point
    return (x, height if math.isnan(y) else y, z)


TASKS: dict[str, type[Task]] = {
    "place": Place,
    "walk_to": WalkTo,
    "stop": Stop,
    "interact": Interact,
    "release": Stop,
    "sit": Sit,
    "stand": Stand,
    "take": Take,
    "give": Give,
    "play": Play,
    "play_upper": PlayUpper,
    "point_at": PointAt,
    "look_at": LookAt,
}
