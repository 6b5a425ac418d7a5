"""A character of the scene's own, who goes from one interactable to the next."""

from collections.abc import Mapping

from xrapp.interact.interactable import Interactable
from xrapp.interact.visit import Visit
from xrapp.motion.goal import Goal
from xrapp.snapshot import Snapshot
from xrapp.tracking.person import Person
from xrapp.world.fittings import CharacterSpec
from xrapp.world.part import Tick

_RETRY_SECONDS = 2.0
_MOST_TRIES = 4


class Character:
    def __init__(self, spec: CharacterSpec, visit: Visit, things: Mapping[str, Interactable]) -> None:
        self.spec, self.visit, self.animator = spec, visit, visit.interaction.animator
        self.animator.place(spec.spot.position[0], spec.spot.position[2], spec.spot.heading)
        self.next, self.tries, self.wait = 0, 0, spec.pause
        self._things = things

    def step(self, tick: Tick) -> None:
        spec, visit = self.spec, self.visit

        def say(name: str, /, **data: object) -> None:
            """Scripts wait for the local person's interaction events, so these get other names."""
            if name in ("interaction_end", "interaction_failed"):
                self._go_on(name == "interaction_end")
            name = f"character_{name}" if name.startswith("interaction") else name
            tick.report(name, **data, person=spec.name)

        if not visit.target and spec.visits:
            self.wait -= tick.dt
            if self.wait <= 0:
                visit.start(self._things[spec.visits[self.next]], spec.name, say)
        body = self.animator.step(tick.dt, Goal(guide=visit.guide(tick.dt, spec.name, say)))
        person = Person(spec.name, body.eyes, body=body, time=tick.frame.time)
        visit.act(tick.dt, person, say)
        tick.others.append(person)

    def give_way(self, name: str = "") -> None:
        """Leave a thing that it does not hold to someone else. Without a name, leave whatever it uses."""
        visit = self.visit
        if visit.target and (not name or (name in (visit.target, visit.current) and not visit.is_holding)):
            self._go_on(visit.has_touched)
            visit.stop("interaction_cancelled", lambda name, **data: None)

    def snapshot(self) -> Snapshot:
        return {
            "round": [self.next, self.tries, self.wait],
            "animator": self.animator.snapshot(),
            "visit": self.visit.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.next, self.tries, self.wait = snapshot["round"]
        self.next %= max(len(self.spec.visits), 1)
        self.animator.restore(snapshot["animator"])
        self.visit.restore(snapshot["visit"])

    def _go_on(self, succeeded: bool) -> None:
        self.tries += 1
        self.wait = self.spec.pause if succeeded else _RETRY_SECONDS
        if succeeded or self.tries == _MOST_TRIES:
            self.next, self.tries = (self.next + 1) % len(self.spec.visits), 0
