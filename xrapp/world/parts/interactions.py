"""Doors and other interactables, and the characters who use them: the local one and the scene's own."""

import math
from collections.abc import Callable

from xrapp.errors import XrappError, suggest
from xrapp.hands.hand import PALM
from xrapp.interact import obstacles
from xrapp.interact.interactable import Interactable
from xrapp.interact.takes import with_takes
from xrapp.interact.visit import Visit, touch
from xrapp.motion.animator import Animator
from xrapp.snapshot import Nested, Snapshot, keys
from xrapp.world.objects.character import Character, CharacterSpec
from xrapp.world.part import Context, Part
from xrapp.world.tick import Tick

_GRACE = 0.5
"""Seconds in which a stick that was already held at the start may be let go without cancelling."""
_DEAD_ZONE = 0.05


class Interactions(Part):
    name = "interactions"
    stored = keys(
        characters=Nested("characters"),
        visit=Nested("visit"),
        was_steered="_was_steered",
        had_hands="_had_hands",
        jumps="_jumps",
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.things = world.floor_plan.things
        self.characters: dict[str, Character] = {}
        self.visit: Visit | None = None
        """The local person's. It is there once the World has an interactable, unless it only observes."""
        self._asked: list[str] = []
        self._was_steered = self._had_hands = False
        self._jumps = 0
        self._near: set[str] = set()
        """The things that had a hand near them in the last tick, or may have had."""
        for make in world.scene.interactables.values():
            self.add(make())
        for spec in world.scene.all(CharacterSpec):
            visit = Visit(Animator(with_takes(world.library)), self.world.floor_plan)
            self.characters[spec.name] = Character(spec, visit, self.things)

    def add(self, thing: Interactable) -> None:
        """Put an interactable in the World. The first one is slow, so add it before the run starts."""
        if thing.id in self.things:
            raise XrappError(f"The id {thing.id!r} is taken. Give each interactable its own.")
        self.things[thing.id] = thing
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
            updates = {update.id: update for update in tick.frame.shared}
            for thing in self.things.values():
                thing.receive_shared(updates, me.name)
        had_hands, self._had_hands = self._had_hands, any(me.hands)
        if had_hands or self._had_hands:
            self._feel(tick, dt)
        if self.visit is not None:
            self.visit.act(dt, me, tick.say)
        # Each member of a room would have their own copy of a character, and all would want the same door.
        for character in self.characters.values():
            if not tick.frame.peers and math.isnan(tick.frame.room_time):
                character.step(tick)
            else:
                character.give_way()
        current, gripped = (self.visit.current, self.visit.held) if self.visit else ("", (False, False))
        for name, thing in self.things.items():
            thing.step_into(tick, dt, gripped if name == current else (False, False))

    def snapshot(self) -> Snapshot:
        """A user's interactable has methods of its own for this."""
        things = {name: [each.user, each.is_touched, each.snapshot()] for name, each in self.things.items()}
        return super().snapshot() | {"things": things}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        visits = (self.visit, *(each.visit for each in self.characters.values()))
        in_use = {visit.current for visit in visits if visit}
        for name, thing in self.things.items():
            if name in snapshot["things"]:
                thing.user, thing.is_touched, own = snapshot["things"][name]
                thing.restore(own)
            if name not in in_use:  # Its user may belong to another scene.
                thing.user = ""
        self._near = set(self.things)

    def warm_up(self) -> None:
        if visit := self.visit or next((each.visit for each in self.characters.values()), None):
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
            thing = self.world.floor_plan.probe(body.position, body.heading)
        if thing is not None and self.visit is not None:
            for character in self.characters.values():
                character.give_way(thing.id)
            self.visit.start(thing, me.name, tick.say)
        elif self.visit is None or not self.visit.target:
            tick.say("interaction_failed", id="", reason="nothing: there is nothing to use in view")

    def _feel(self, tick: Tick, dt: float) -> None:
        hands, was_near = tick.me.hands, self._near
        palms = [
            complex(each.hand.joints.item(PALM, 0), each.hand.joints.item(PALM, 2)) for each in hands if each
        ]
        things = self.things.values()
        self._near = {
            each.id for each in things for palm in palms if abs(palm - each.place) <= each.touch_radius
        }
        for name, thing in self.things.items():
            if (name in self._near or name in was_near) and thing.feel(dt, hands, tick.say):
                touch(thing, self.things, tick.say)
