"""Doors and other interactables, and the characters who use them: the local one and the scene's own."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from xrapp.errors import XrappError, suggest
from xrapp.hands.hand import PALM
from xrapp.interact import obstacles
from xrapp.interact.door import Door, SlidingDoor
from xrapp.interact.fixtures import Beam, Button
from xrapp.interact.interactable import Interactable
from xrapp.interact.probe import probe
from xrapp.interact.takes import with_takes
from xrapp.interact.visit import Visit, touch
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.snapshot import Snapshot
from xrapp.world.characters import Character
from xrapp.world.fitting_shapes import button_shapes, leaf_shapes
from xrapp.world.fittings import FixtureSpec
from xrapp.world.part import Part, Tick
from xrapp.world.shapes import Shape
from xrapp.world.state import DoorState

if TYPE_CHECKING:
    from xrapp.world.world import World

_GRACE = 0.5
"""Seconds in which a stick that was already held at the start may be let go without cancelling."""
_DEAD_ZONE = 0.05


class Interactions(Part):
    name, order = "interactions", 20

    def __init__(self, world: "World") -> None:
        super().__init__(world)
        self.things = world.floor_plan.things
        self.doors: list[Door] = []
        self.characters: list[Character] = []
        self.visit: Visit | None = None
        """The local person's. It is there once the World has an interactable, unless it only observes."""
        self._asked: list[str] = []
        self._was_steered = self._had_hands = False
        self._jumps = 0
        self._doors_shown: dict[str, tuple[DoorState, list[Shape]]] = {}
        self._near: set[str] = set()
        """The doors that had a hand near them in the last tick, or may have had."""
        for door in world.scene.doors:
            self.add((SlidingDoor if door.kind == "sliding" else Door)(door))
        for fixture in world.scene.fixtures:
            self.add(_fixture(fixture))
        for spec in world.scene.characters:
            visit = Visit(Animator(with_takes(world.library)), self.world.floor_plan)
            self.characters.append(Character(spec, visit, self.things))

    def add(self, thing: Interactable) -> None:
        """Put an interactable in the World. The first one is slow, so add it before the run starts."""
        if thing.id in self.things:
            raise XrappError(f"The id {thing.id!r} is taken. Give each interactable its own.")
        self.things[thing.id] = thing
        if isinstance(thing, Door):
            self.doors.append(thing)
        if self.visit is None and not self.world.observer:
            self.world.me.adopt(with_takes(self.world.library))
            self.visit = Visit(self.world.me.animator, self.world.floor_plan)

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"interact": self._interact, "cancel_interaction": self._cancel}

    def steer(self, tick: Tick) -> None:
        goal, visit, me = tick.goal, self.visit, self.world.me
        is_steered = math.hypot(*goal.velocity) > _DEAD_ZONE
        if visit is not None and visit.target:
            self._was_steered &= is_steered and visit.seconds < _GRACE
            if goal.head is not None or me.jumps != self._jumps:
                visit.stop("interaction_cancelled", tick.say, reason="tracked" if goal.head else "jump")
            elif is_steered and not self._was_steered:
                visit.stop("interaction_cancelled", tick.say, reason="stick")
        self._jumps = me.jumps
        while self._asked:
            self._start(tick, self._asked.pop(0))
            self._was_steered = is_steered
        if visit is not None and visit.target:
            goal.guide = visit.guide(min(tick.dt, 0.5), me.name, tick.say)
            if goal.guide is not None:
                goal.velocity = (0.0, 0.0)

    def step(self, tick: Tick) -> None:
        if not self.things and not self.characters:
            return
        dt, me = min(tick.dt, 0.5), tick.me
        if tick.frame.shared:
            words = {word.id: word for word in tick.frame.shared}
            for door in self.doors:
                door.hear(words.get(f"door/{door.id}"), me.name)
        had_hands, self._had_hands = self._had_hands, any(me.hands)
        if had_hands or self._had_hands:
            self._feel(tick, dt)
        if self.visit is not None:
            self.visit.act(dt, me, tick.say)
        # Each member of a room would have their own copy of a character, and all would want the same door.
        for character in self.characters:
            if not tick.frame.peers and math.isnan(tick.frame.room_time):
                character.step(tick)
            else:
                character.give_way()
        self._step_things(tick, dt)

    def snapshot(self) -> Snapshot:
        return {
            "things": {name: [t.user, t.is_touched, t.snapshot()] for name, t in self.things.items()},
            "characters": {each.spec.name: each.snapshot() for each in self.characters},
            "visit": self.visit and self.visit.snapshot(),
            "was_steered": self._was_steered,
            "had_hands": self._had_hands,
            "jumps": self._jumps,
        }

    def restore(self, snapshot: Snapshot) -> None:
        for name, thing in self.things.items():
            if name in snapshot["things"]:
                thing.user, thing.is_touched, own = snapshot["things"][name]
                thing.restore(own)
        for character in self.characters:
            if character.spec.name in snapshot["characters"]:
                character.restore(snapshot["characters"][character.spec.name])
        if self.visit is not None and snapshot["visit"]:
            self.visit.restore(snapshot["visit"])
        in_use = {visit.current for visit in (self.visit, *(each.visit for each in self.characters)) if visit}
        for name in self.things.keys() - in_use:  # Its user may belong to another scene.
            self.things[name].user = ""
        self._was_steered, self._jumps = snapshot["was_steered"], snapshot["jumps"]
        self._had_hands, self._near = snapshot["had_hands"], set(self.things)

    def warm_up(self) -> None:
        if visit := self.visit or next((each.visit for each in self.characters), None):
            obstacles.warm_up()
            visit.interaction.warm_up()

    def _interact(self, tick: Tick, id: str = "") -> None:
        """Use the thing with this id, or the one that is looked at."""
        if id and id not in self.things:
            raise XrappError(f"Nothing that can be used has the id {id!r}. {suggest(str(id), self.things)}")
        if self.world.observer:
            raise XrappError("An observer has no body.")
        self._asked.append(id)

    def _cancel(self, tick: Tick) -> None:
        if self.visit is not None and self.visit.target:
            self.visit.stop("interaction_cancelled", tick.say, reason="command")

    def _start(self, tick: Tick, name: str) -> None:
        me, thing = self.world.me, self.things.get(name)
        if tick.goal.head is not None:
            tick.say(
                "interaction_failed", id=name, reason="tracked: a person with a tracked head walks there"
            )
            return
        if thing is None and self.things:
            body = me.animator.base
            thing = probe(body.position, body.heading, self.things.values(), self.world.floor_plan.walls)
        if thing is not None and self.visit is not None:
            for character in self.characters:
                character.give_way(thing.id)
            self.visit.start(thing, me.name, tick.say)
        elif self.visit is None or not self.visit.target:
            tick.say("interaction_failed", id="", reason="nothing: there is nothing to use in view")

    def _feel(self, tick: Tick, dt: float) -> None:
        hands, was_near = tick.me.hands, self._near
        palms = [
            complex(each.hand.joints.item(PALM, 0), each.hand.joints.item(PALM, 2)) for each in hands if each
        ]
        self._near = {
            door.id for door in self.doors for palm in palms if abs(palm - door.place) <= door.spec.reach
        }
        for name, thing in self.things.items():
            is_felt = name in self._near or name in was_near or not isinstance(thing, Door)
            if is_felt and thing.feel(dt, hands, tick.say):
                touch(thing, self.things, tick.say)

    def _step_things(self, tick: Tick, dt: float) -> None:
        report, people = tick.report, None
        for thing in self.things.values():
            if not isinstance(thing, Door):
                thing.step(dt, report)
            elif not thing.is_idle:
                heads = [person.head.position for person in (tick.me, *tick.others) if person.head]
                thing.people = people = people or [complex(x, z) for x, _, z in heads]
                thing.step(dt, report)
                if thing.claim.is_mine:
                    tick.shared.append(thing.listing(tick.me.name))
            self._show(tick, thing)

    def _show(self, tick: Tick, thing: Interactable) -> None:
        """Shapes and states are made again only when they change."""
        if isinstance(thing, Door):
            held = thing.held
            if self.visit and self.visit.current == thing.id:
                left, right = self.visit.held
                held = (left or held[0], right or held[1])
            state, shapes = self._doors_shown.get(thing.id) or (None, [])
            if state is None or state.angles != tuple(thing.angles) or state.held != held:
                state, shapes = (
                    DoorState(thing.id, tuple(thing.angles), thing.handles(), held),
                    leaf_shapes(thing),
                )
                self._doors_shown[thing.id] = state, shapes
            tick.doors.append(state)
            tick.shapes += shapes
        elif isinstance(thing, Button):
            tick.shapes += button_shapes(thing.point, thing.heading, thing.lit > 0)
        else:
            tick.shapes += thing.shapes()


def _fixture(spec: FixtureSpec) -> Interactable:
    if spec.kind == "beam":
        return Beam(spec.id, spec.point, spec.heading, spec.link, spec.width)
    if spec.kind == "point":
        return Interactable(spec.id, spec.point, spec.heading, spec.link)
    cap = complex(*spec.point[::2]) + 0.032j * floor.turn(spec.heading)  # It stands out from its wall.
    return Button(spec.id, (cap.real, spec.point[1], cap.imag), spec.heading, spec.link)
