"""The tick that the local person and the parts of a World work on together."""

from dataclasses import dataclass, field
from typing import Any

from xrapp.motion.goal import Goal
from xrapp.tracking.frame import Frame
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.panels import Panel
from xrapp.world.scenery import Scenery
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import DoorState, Event, PropState
from xrapp.world.stimulus import Stimulus


@dataclass(slots=True, eq=False)
class Tick:
    """A State in the making, in world space. Parts add to it, and leave the Frame as it is."""

    frame: Frame
    dt: float
    me: Person
    """Before the body has moved, only the name, the tracked head and the hands are set."""
    others: list[Person]
    goal: Goal = field(default_factory=Goal)
    """What the local body is about to be asked for."""
    events: list[Event] = field(default_factory=list)
    doors: list[DoorState] = field(default_factory=list)
    props: list[PropState] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    stimuli: list[Stimulus] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    shared: list[SharedObject] = field(default_factory=list)
    markers: MarkerFrame | None = None
    fitted: MarkerFrame | None = None
    scenery: Scenery | None = None
    have_hands_jumped: bool = False
    """Whether a new distortion has put the local hands elsewhere, so that they passed through nothing."""

    def say(self, name: str, /, **data: Any) -> None:
        """Raise an event of the local person's. A room passes these on to the others."""
        self.events.append(Event.of(name, **data | {"person": self.me.name}))

    def report(self, name: str, /, **data: Any) -> None:
        """Raise an event that is nobody's, and stays on this machine."""
        self.events.append(Event.of(name, **data))
