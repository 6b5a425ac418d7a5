"""A State: all that can be seen after one tick, in world space."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from xrapp.spatial.pose import Pose
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.shapes import Label, Shape


class Event(NamedTuple):
    """Something that happened in this tick."""

    name: str
    text: str = "{}"
    """Its details as a JSON object."""

    @staticmethod
    def of(name: str, /, **data: Any) -> "Event":
        return Event(name, json.dumps(data, ensure_ascii=False))

    @property
    def data(self) -> dict[str, Any]:
        return json.loads(self.text)


@dataclass(slots=True, eq=False)
class State:
    """It shares no changing memory with the World, so it can be kept."""

    time: float
    """Seconds since the run began."""
    origin: Pose
    """Tracking space in the world."""
    me: Person
    others: tuple[Person, ...] = ()
    events: tuple[Event, ...] = ()
    shapes: tuple[Shape, ...] = ()
    """What moves or has been added. `Scene.shapes` has the rest."""
    labels: tuple[Label, ...] = ()
    markers: MarkerFrame | None = None
    shared: tuple[SharedObject, ...] = ()

    @property
    def people(self) -> tuple[Person, ...]:
        return (self.me, *self.others)
