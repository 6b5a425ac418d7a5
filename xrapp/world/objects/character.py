"""`[[character]]`: a character of the scene's own, who goes from one interactable to the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from xrapp.errors import XrappError
from xrapp.formats.toml_table import Table
from xrapp.interact.interactable import Interactable
from xrapp.interact.visit import Visit
from xrapp.motion.goal import Goal
from xrapp.snapshot import Snapshot, Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person
from xrapp.world.scene import Kind, Scene, by_id, read_spot
from xrapp.world.tick import Tick

_RETRY_SECONDS = 2.0
_MOST_TRIES = 4


@dataclass(frozen=True)
class CharacterSpec:
    name: str
    spot: Pose
    visits: tuple[str, ...]
    """The ids of what it uses in turn, over and over."""
    pause: float
    """Seconds between two visits."""


class Character(Stored):
    stored = keys("animator visit", round=["next", "tries", "wait"])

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

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.next %= max(len(self.spec.visits), 1)

    def _go_on(self, succeeded: bool) -> None:
        self.tries += 1
        self.wait = self.spec.pause if succeeded else _RETRY_SECONDS
        if succeeded or self.tries == _MOST_TRIES:
            self.next, self.tries = (self.next + 1) % len(self.spec.visits), 0


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("character", ("name", "position", "heading", "visits", "pause"), most=16)
    for name, table in by_id(tables, "name").items():
        visits = table.checked("visits", (), _ids)
        for id in visits:
            scene.check_id(table, id)
        scene.objects.append(
            CharacterSpec(name, read_spot(table), visits, table.number("pause", 1.0, 0, 3600))
        )


def _ids(key: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise XrappError(f'{key} must be a list of ids, such as ["front", "back"], not {value!r}.')
    return tuple(value)


KIND = Kind("character", _read)
