"""A character's use of an object, from start to end: who holds what, and the events that say so."""

from collections.abc import Mapping

from xrapp.interact.door import Door, SlidingDoor
from xrapp.interact.floor_plan import FloorPlan
from xrapp.interact.interactable import Interactable, Refusal, Say
from xrapp.interact.interaction import Interaction
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Guide
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Snapshot
from xrapp.tracking.person import Person

_LOOK_SECONDS = 0.2
"""How often a walker checks that nothing has moved into the way."""
_MOST_DETOURS = 3


def touch(thing: Interactable, things: Mapping[str, Interactable], say: Say) -> None:
    """Make a thing act, and the one that it links to react."""
    say("touched", id=thing.id)
    thing.act(say)
    if linked := things.get(thing.link):
        linked.react(say)


class Visit:
    """Each start is followed by exactly one of interaction_end, _failed, _cancelled and _replaced."""

    def __init__(self, animator: Animator, floor_plan: FloorPlan) -> None:
        self.interaction = Interaction(animator)
        self.target = ""
        """The id that was asked for, or empty."""
        self.current = ""
        """What is being used: the target, or first the button that opens it."""
        self.seconds = 0.0
        self.detours = 0
        self.has_touched = self.is_holding = False
        self._things, self._others = floor_plan.things, floor_plan.for_bodies

    @property
    def held(self) -> tuple[bool, bool]:
        plan = self.interaction.plan
        return plan.hands if plan and self.is_holding else (False, False)

    def start(self, thing: Interactable, name: str, say: Say) -> None:
        if thing.id == self.target:
            return
        if self.target:
            self.stop("interaction_replaced", say)
        self.target, self.seconds, self.detours = thing.id, 0.0, 0
        say("interaction_start", id=thing.id)
        self._begin(self._openers(thing) or [thing], name, say)

    def stop(self, event: str, say: Say, **data: str) -> None:
        """Hand control back."""
        self._leave(say)
        say(event, id=self.target, **data)
        self.target = ""

    def guide(self, dt: float, name: str, say: Say) -> Guide | None:
        interaction, thing = self.interaction, self._things.get(self.current)
        if thing is None or interaction.plan is None:
            return None
        looks = self.seconds % _LOOK_SECONDS + dt >= _LOOK_SECONDS
        self.seconds += dt
        is_taken = isinstance(thing, Door) and (thing.claim.owner or any(thing.held))
        if is_taken and interaction.frame <= interaction.plan.last and interaction.plan.kind != "pass":
            self.stop("interaction_failed", say, reason="in use: someone else took it")
        elif interaction.is_done and interaction.plan.failure:
            self.stop("interaction_failed", say, reason=interaction.plan.failure)
        elif interaction.is_done and self.current == self.target:
            self.stop("interaction_end", say)
        elif interaction.is_done:
            self._begin([self._things[self.target]], name, say)
        elif looks and interaction.is_blocked(self._others(None if is_taken else thing)):
            self.detours += 1
            if self.has_touched or self.detours > _MOST_DETOURS:
                self.stop("interaction_failed", say, reason="unreachable: something has moved into the way")
            else:
                self._begin([thing], name, say)
        return interaction.guide(dt) if self.target else None

    def act(self, dt: float, person: Person, say: Say) -> None:
        """Move the object along its timeline, and put the hands of `person` on it."""
        interaction, thing = self.interaction, self._things.get(self.current)
        if thing is not None and (plan := interaction.plan) is not None:
            if not self.has_touched and interaction.frame >= plan.first:
                self.has_touched = True
                touch(thing, self._things, say)
            self._hold(thing, interaction.is_touching, say)
            if not isinstance(thing, Door):
                thing.follow(interaction.values(), dt)
            elif not (thing.claim.owner or any(thing.held)):
                thing.claim.take(any(self.held))
                thing.follow(interaction.values(), dt)
        interaction.pose(dt, person, self._others)

    def snapshot(self) -> Snapshot:
        progress = [self.target, self.current, self.seconds, self.detours, self.has_touched, self.is_holding]
        return {"progress": progress, "interaction": self.interaction.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self.target, self.current, self.seconds, self.detours, self.has_touched, self.is_holding = snapshot[
            "progress"
        ]
        self.interaction.restore(snapshot["interaction"])
        if self.target not in self._things or self.current not in self._things:
            self.target, self.current, self.interaction.plan = "", "", None

    def _openers(self, thing: Interactable) -> list[Interactable]:
        """Return the buttons that must open a door first, nearest first."""
        if (
            not isinstance(thing, Door)
            or thing.is_open
            or not (isinstance(thing, SlidingDoor) or thing.is_locked)
        ):
            return []
        place = self.interaction.animator.base.position
        buttons = [
            each
            for each in self._things.values()
            if each.link == thing.id
            and not isinstance(each, Door)
            and thing.side_of(each.place) == thing.side_of(place)
        ]
        return sorted(buttons, key=lambda each: abs(each.place - place))

    def _begin(self, choices: list[Interactable], name: str, say: Say) -> None:
        self._leave(say)
        for thing in choices:
            try:
                if thing.user:
                    raise Refusal(f"in use: {thing.user} is using it")
                thing.user, self.current = name, thing.id
                thing.expect(say)
                self.interaction.start(thing, self._others(thing))
                return
            except Refusal as refusal:
                reason = str(refusal)
                self._leave(say)
        self.stop("interaction_failed", say, reason=reason)

    def _leave(self, say: Say) -> None:
        if thing := self._things.get(self.current):
            self._hold(thing, False, say)
            thing.user = ""
        self.current, self.has_touched, self.interaction.plan = "", False, None

    def _hold(self, thing: Interactable, is_holding: bool, say: Say) -> None:
        plan = self.interaction.plan
        if plan is not None and isinstance(thing, Door) and is_holding != self.is_holding:
            self.is_holding = is_holding
            for side in Side:
                if plan.hands[side]:
                    say("door_grabbed" if is_holding else "door_released", id=thing.id, hand=side.label)
            if is_holding and plan.failure:
                say("door_locked", id=thing.id)
