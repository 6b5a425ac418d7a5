"""A character's use of an object, from start to end: who holds what, and the events that say so."""

from collections.abc import Mapping

from xrapp.interact.floor_plan import FloorPlan
from xrapp.interact.interactable import Interactable, Refusal, Say
from xrapp.interact.interaction import Interaction
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Guide
from xrapp.snapshot import Snapshot, Stored, keys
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


class Visit(Stored):
    """Each start is followed by exactly one of interaction_end, _failed, _cancelled and _replaced."""

    stored = keys(
        "interaction", progress=["target", "current", "seconds", "detours", "has_touched", "is_holding"]
    )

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
        openers = thing.find_openers(self._things.values(), self.interaction.animator.base.position)
        self._begin(openers or [thing], name, say)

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
        is_taken = thing.has_other_mover()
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
            if not thing.has_other_mover():
                thing.follow_plan(interaction.values(), dt, any(self.held))
        interaction.pose(dt, person, self._others)

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        if self.target not in self._things or self.current not in self._things:
            self.target, self.current, self.interaction.plan = "", "", None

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
        if (plan := self.interaction.plan) is not None and is_holding != self.is_holding:
            self.is_holding = thing.change_grip(plan, is_holding, say)
