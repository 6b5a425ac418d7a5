"""What the characters see of the World in one tick. Each answer is worked out when first asked for."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xrapp.interact.interactable import Refusal
from xrapp.interact.obstacles import between, stack
from xrapp.interact.visit import Visit
from xrapp.interact.walker import LEAD_SECONDS
from xrapp.motion.floor import Complexes
from xrapp.motion.posture import Seat
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person
from xrapp.world.objects.prop import Props
from xrapp.world.part import Context
from xrapp.world.parts.stimuli import Stimuli
from xrapp.world.tick import Tick

_WIDTH = 0.5
"""Metres across a person."""
_NOBODY = np.zeros((0, 2), complex)


class Target(NamedTuple):
    """Where something is now."""

    point: Vec3
    """A person's eyes, or an object's middle. The height of a place on the floor is NaN."""
    person: Person | None = None

    @property
    def place(self) -> complex:
        return complex(self.point[0], self.point[2])


class Surroundings:
    def __init__(
        self,
        world: Context,
        tick: Tick,
        people: Mapping[str, Person],
        velocities: Mapping[str, complex],
        visits: Callable[[], Iterable[Visit]],
    ) -> None:
        """`people` are all who have a head, and the characters among them as they were a tick ago."""
        self.world, self.tick, self.dt = world, tick, min(tick.dt, 0.5)
        self.people, self._velocities, self._visits = people, velocities, visits

    @cached_property
    def props(self) -> Props:
        return self.world.part(Props)

    @cached_property
    def seats(self) -> dict[str, Seat]:
        return {seat.id: seat for seat in self.world.scene.all(Seat)}

    def obstacles(self) -> Floats:
        return self._obstacles

    def crowd(self, but: str) -> Complexes:
        """Return (P, 2): where each other person would come to rest, and their velocity."""
        return self._crowd[[name != but for name in self.people]] if self.people else _NOBODY

    def others(self, but: str) -> Floats:
        """Return the other people as obstacles, where they are about to be."""
        return stack([between(place, place, _WIDTH / 2) for place in self.crowd(but)[:, 0].tolist()])

    def is_in_use(self, id: str) -> bool:
        """Return whether a character is at work on a thing, or on the way through it."""
        return any(visit.current == id and not visit.is_parked for visit in self._visits())

    def locate(self, target: str | list[float]) -> Target:
        """Find a person, an id or a place."""
        if not isinstance(target, str):
            return Target((target[0], target[1] if len(target) == 3 else math.nan, target[-1]))
        if (person := self.people.get(target)) and person.head:
            return Target(person.head.position, person)
        if thing := self.world.floor_plan.things.get(target):
            return Target(thing.point)
        if found := self.props.props.get(target) or self.world.part(Stimuli).shapes.get(target):
            return Target(found.pose.position)
        if seat := self.seats.get(target):
            return Target(seat.position)
        raise Refusal(f"gone: {target} is not there")

    @cached_property
    def _obstacles(self) -> Floats:
        return self.world.floor_plan.for_bodies()

    @cached_property
    def _crowd(self) -> Complexes:
        rows = np.array(
            [(place_of(each), self._velocities.get(name, 0j)) for name, each in self.people.items()]
        )
        rows[:, 0] += LEAD_SECONDS * rows[:, 1]
        return rows


def place_of(person: Person) -> complex:
    """Return the spot under someone's hips, or under their head if they have no body."""
    if person.body is not None:
        return complex(person.body.joints.item(0, 0), person.body.joints.item(0, 2))
    assert person.head is not None
    return complex(person.head.position[0], person.head.position[2])
