"""A character's use of an object, from start to end: who holds what, and the events that say so."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from xrapp.interact.floor_plan import FloorPlan
from xrapp.interact.interactable import Interactable, Refusal, Say
from xrapp.interact.interaction import Interaction
from xrapp.interact.obstacles import nearby
from xrapp.interact.reach import Reach
from xrapp.motion import floor
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Guide
from xrapp.snapshot import Snapshot, Stored, keys
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person

_LOOK_SECONDS = 0.2
"""How often a walker checks that nothing has moved into the way."""
_LIMBS_REACH = 1.1
_MOST_DETOURS = 3


def touch(thing: Interactable, things: Mapping[str, Interactable], say: Say) -> None:
    """Make a thing act, and the one that it links to react."""
    say("touched", id=thing.id)
    thing.act(say)
    if linked := things.get(thing.link):
        linked.react(say)


class Visit(Stored):
    """Each start is followed by exactly one of interaction_end, _failed, _cancelled and _replaced."""

    stored = keys(
        "interaction then is_guest",
        progress=["target", "current", "seconds", "detours", "has_touched", "is_holding"],
    )

    def __init__(self, animator: Animator, floor_plan: FloorPlan) -> None:
        self.interaction = Interaction(animator)
        self.target = ""
        """The id that was asked for, or empty."""
        self.current = ""
        """What is being used: the target, or first a door on the way or the button that opens one."""
        self.then = ""
        """As `Visitor.then`."""
        self.seconds = 0.0
        self.detours = 0
        self.has_touched = self.is_holding = False
        self.is_guest = False
        """Whether it only goes through a door that someone else uses."""
        self.people: Callable[[], Floats] | None = None
        """Gives those whom the walker goes round where there is room, as obstacles."""
        self._things, self._others, self._floor_plan = floor_plan.things, floor_plan.for_bodies, floor_plan

    @property
    def held(self) -> tuple[bool, bool]:
        plan = self.interaction.plan
        return plan.hands if plan and self.is_holding else (False, False)

    @property
    def reach(self) -> Reach:
        return self.interaction.reach

    @property
    def is_parked(self) -> bool:
        """Whether it holds a door open, which it does until it is stopped."""
        return self.then == "hold" and self.current == self.target and self.interaction.is_done

    @property
    def is_past(self) -> bool:
        """Whether the walker is through the target, so that another walk may take over with no halt."""
        return self.current == self.target and not self.then and self.interaction.is_past

    def start(self, thing: Interactable, name: str, say: Say, then: str = "") -> None:
        if thing.id == self.target:
            return
        if self.target:
            self.stop("interaction_replaced", say)
        self.target, self.then, self.seconds, self.detours = thing.id, then, 0.0, 0
        say("interaction_start", id=thing.id)
        self._go_on(name, say)

    def stop(self, event: str, say: Say, **data: str) -> None:
        """Hand control back."""
        self._leave(say)
        say(event, id=self.target, **data)
        self.target = ""

    def guide(self, dt: float, name: str, say: Say) -> Guide | None:
        interaction, thing = self.interaction, self._things.get(self.current)
        if thing is None or interaction.plan is None:
            return None
        if self.is_guest and not thing.user:  # The other has let go, so it keeps the door open itself.
            self.is_guest, thing.user = False, name
        looks = self.seconds % _LOOK_SECONDS + dt >= _LOOK_SECONDS
        self.seconds += dt
        is_taken = thing.has_other_mover()
        if is_taken and interaction.frame <= interaction.plan.last and interaction.plan.kind != "pass":
            self.stop("interaction_failed", say, reason="in use: someone else took it")
        elif interaction.is_done and interaction.plan.failure:
            self.stop("interaction_failed", say, reason=interaction.plan.failure)
        elif self.is_parked:
            pass
        elif interaction.is_half_done:
            self.then = interaction.plan.then
            self._begin([thing], name, say)
        elif interaction.is_done and self.current == self.target:
            self.stop("interaction_end", say)
        elif interaction.is_done or (self.current != self.target and interaction.is_past):
            self._go_on(name, say)
        elif looks and interaction.is_blocked(self._others(None if is_taken else thing)):
            self.detours += 1
            if self.has_touched or self.detours > _MOST_DETOURS:
                self.stop("interaction_failed", say, reason="unreachable: something has moved into the way")
            else:
                self._begin([thing], name, say)
        elif looks and self.people and interaction.is_far and interaction.is_blocked(self.people()):
            self._begin([thing], name, say)
        if not self.target:
            return None
        return interaction.guide(dt, self._near_limbs(with_own=False))

    def act(self, dt: float, person: Person, say: Say) -> None:
        """Move the object along its timeline, and put the hands of `person` on it."""
        interaction, thing = self.interaction, self._things.get(self.current)
        if thing is not None and (plan := interaction.plan) is not None:
            if not self.has_touched and interaction.frame >= plan.first:
                self.has_touched = True
                if plan.kind != "close":
                    touch(thing, self._things, say)
            self._hold(thing, interaction.is_touching, say)
            if not self.is_guest and not thing.has_other_mover():
                thing.follow_plan(interaction.values(), dt, any(self.held))
        interaction.pose(dt, person, self._near_limbs)

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        if self.target not in self._things or self.current not in self._things:
            self.target, self.current, self.interaction.plan = "", "", None

    def _near_limbs(self, with_own: bool = True) -> Floats:
        rows = self._floor_plan.for_limbs(self._things[self.current], with_own)
        return nearby(self.interaction.animator.base.position, _LIMBS_REACH, rows)

    def _go_on(self, name: str, say: Say) -> None:
        """Begin with the next door on the way, or with the target, or with what opens either."""
        thing, here = self._things[self.target], self.interaction.animator.base.position
        front = 1j * floor.turn(thing.heading)
        if thing.lets_through(self._things.values()):
            front *= math.copysign(1.0, ((here - thing.place) / front).real)
        route = self._floor_plan.route(here, thing.place + 0.45 * front)
        thing = route.door if route and route.door else thing
        openers = thing.find_openers(self._things.values(), here)
        has_pressed = any(each.id == self.current for each in openers)
        self._begin([thing] if has_pressed else openers or [thing], name, say)

    def _begin(self, choices: list[Interactable], name: str, say: Say) -> None:
        self._leave(say)
        for thing in choices:
            then = self.then if thing.id == self.target else ""
            try:
                if thing.user and (then or not thing.is_passable()):
                    raise Refusal(f"in use: {thing.user} is using it")
                self.is_guest, self.current = bool(thing.user), thing.id
                thing.user = thing.user or name
                thing.expect(say)
                fixed = self._others(thing)
                crowds = [np.vstack([fixed, self.people()])] if self.people else []
                self.interaction.start(thing, [*crowds, fixed], then)
                return
            except Refusal as refusal:
                reason = str(refusal)
                self._leave(say)
        self.stop("interaction_failed", say, reason=reason)

    def _leave(self, say: Say) -> None:
        if thing := self._things.get(self.current):
            self._hold(thing, False, say)
            thing.user = thing.user if self.is_guest else ""
        self.current, self.has_touched, self.interaction.plan = "", False, None

    def _hold(self, thing: Interactable, is_holding: bool, say: Say) -> None:
        if (plan := self.interaction.plan) is not None and is_holding != self.is_holding:
            self.is_holding = thing.change_grip(plan, is_holding, say)
