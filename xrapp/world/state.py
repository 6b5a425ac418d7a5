"""A State: all that can be seen after one tick, in world space."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.panels import Panel
from xrapp.world.scenery import Scenery
from xrapp.world.shapes import Label, Shape
from xrapp.world.stimulus import Stimulus


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened, or that word came of, since the last tick."""

    name: str
    text: str = "{}"
    """Its details as a JSON object."""
    time: float = field(default=math.nan, compare=False)
    """When it happened, in seconds since the run began."""

    @staticmethod
    def of(name: str, /, **data: Any) -> "Event":
        return Event(name, json.dumps(data, ensure_ascii=False))

    @property
    def data(self) -> dict[str, Any]:
        return json.loads(self.text)

    def __repr__(self) -> str:
        return f"Event(name={self.name!r}, data={self.text}, time={self.time:.4f})"


def timed(events: Iterable[Event], time: float) -> tuple[Event, ...]:
    """Give `time` to the events that have none of their own."""
    return tuple([Event(each.name, each.text, time) if math.isnan(each.time) else each for each in events])


@dataclass(slots=True, eq=False)
class DoorState:
    id: str
    angles: tuple[float, ...]
    """Radians, for the leaves from left to right seen from the front. 0 is closed."""
    handles: tuple[tuple[Vec3, Vec3], ...]
    """Each leaf's front and back grip point."""
    held: tuple[bool, bool] = (False, False)
    """Whether the local left and right hand holds it."""


@dataclass(slots=True, eq=False)
class PropState:
    id: str
    pose: Pose
    holder: str = ""
    """A person's name, or empty."""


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
    doors: tuple[DoorState, ...] = ()
    props: tuple[PropState, ...] = ()
    shapes: tuple[Shape, ...] = ()
    """What moves or has been added. `Scene.shapes` has the rest."""
    labels: tuple[Label, ...] = ()
    markers: MarkerFrame | None = None
    """The newest stage frame in world space, with the points that the labeller named."""
    fitted: MarkerFrame | None = None
    """Where the fitted models put their markers."""
    shared: tuple[SharedObject, ...] = ()
    room_time: float = math.nan
    """The room's clock, in seconds."""
    scenery: Scenery | None = None
    """The sky, lights and animations, once a script has changed the scene's own."""
    stimuli: tuple[Stimulus, ...] = ()
    panels: tuple[Panel, ...] = ()

    @property
    def people(self) -> tuple[Person, ...]:
        return (self.me, *self.others)
