"""Doors and other interactables, and the characters who use them: the local one and the scene's own."""

import math
from collections.abc import Callable

from xrapp.errors import XrappError, suggest
from xrapp.hands.hand import PALM
from xrapp.interact import obstacles
from xrapp.interact.interactable import Interactable
from xrapp.interact.takes import with_takes
from xrapp.interact.visit import Visit, touch
from xrapp.snapshot import Nested, Snapshot, keys
from xrapp.world.characters.cast import Cast
from xrapp.world.part import Context, Part
from xrapp.world.tick import Tick

_GRACE = 0.5
"""Seconds in which a stick that was already held at the start may be let go without cancelling."""
_DEAD_ZONE = 0.05


class Interactions(Part):
    name = "interactions"
    stored = keys(
        cast="cast",
        characters=Nested("cast.characters"),  # After the cast, which makes them.
        visit=Nested("visit"),
        was_steered="_was_steered",
        had_hands="_had_hands",
        jumps="_jumps",
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.things = world.floor_plan.things
        self.visit: Visit | None = None
        """The local person's. It is there once the World has an interactable, unless it only observes."""
        self._asked: list[str] = []
        self._was_steered = self._had_hands = False
        self._jumps = 0
        self._near: set[str] = set()
        """The things that had a hand near them in the last tick, or may have had."""
        self.things.update((id, make()) for id, make in world.scene.interactables.items())
        self._equip()
        self.cast = Cast(world)

    def add(self, thing: Interactable) -> None:
        """Put an interactable in the World. The first one is slow, so add it before the run starts."""
        if thing.id in self.things:
            raise XrappError(f"The id {thing.id!r} is taken. Give each interactable its own.")
        self.things[thing.id] = thing
        if len(self.things) == 1:
            self._equip()
            self.cast.create()

    @property
    def is_idle(self) -> bool:
        return not (self.things or self.cast.members) and math.isnan(self.cast.joined)

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"interact": self._interact, "cancel_interaction": self._cancel, **self.cast.commands()}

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
        if not self.things:
            self.cast.step(tick)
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
        self.cast.step(tick)
        current, gripped = (self.visit.current, self.visit.held) if self.visit else ("", (False, False))
        for name, thing in self.things.items():
            thing.step_into(tick, dt, gripped if name == current else (False, False))

    def snapshot(self) -> Snapshot:
        """A user's interactable has methods of its own for this."""
        things = {name: [each.user, each.is_touched, each.snapshot()] for name, each in self.things.items()}
        return super().snapshot() | {"things": things}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        visits = (self.visit, *(each.visit for each in self.cast.characters.values()))
        in_use = {visit.current for visit in visits if visit}
        for name, thing in self.things.items():
            if name in snapshot["things"]:
                thing.user, thing.is_touched, own = snapshot["things"][name]
                thing.restore(own)
            if name not in in_use:  # Its user may belong to another scene.
                thing.user = ""
        self._near = set(self.things)

    def warm_up(self) -> None:
        if self.visit:
            obstacles.warm_up(len(self.world.floor_plan.walls))
            self.visit.interaction.warm_up()
        if self.cast.members:
            self.cast.warm_up()

    def _equip(self) -> None:
        """Give the local body the takes that it needs to use things."""
        if self.things and not self.world.observer:
            self.world.me.adopt(with_takes(self.world.library))
            self.visit = Visit(self.world.me.animator, self.world.floor_plan)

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
            for character in self.cast.characters.values():
                character.give_way(self.cast.surroundings(tick), thing.id)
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
