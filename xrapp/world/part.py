"""A part of the World, such as its doors or its stage, and the tick that the parts work on together."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from xrapp.motion.goal import Goal
from xrapp.snapshot import Snapshot
from xrapp.tracking.frame import Frame
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import DoorState, Event, PropState

if TYPE_CHECKING:
    from xrapp.world.world import World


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
    shared: list[SharedObject] = field(default_factory=list)
    markers: MarkerFrame | None = None
    fitted: MarkerFrame | None = None

    def say(self, name: str, /, **data: Any) -> None:
        """Raise an event of the local person's. A room passes these on to the others."""
        self.events.append(Event.of(name, **data | {"person": self.me.name}))

    def report(self, name: str, /, **data: Any) -> None:
        """Raise an event that is nobody's, and stays on this machine."""
        self.events.append(Event.of(name, **data))


class Part:
    """Each tick the World runs the commands, then `steer`, then moves the local body, then `step`."""

    name: ClassVar[str]
    """Its key in a snapshot."""
    order: ClassVar[int]
    """Parts with lower numbers go first."""

    def __init__(self, world: "World") -> None:
        self.world = world

    def commands(self) -> dict[str, Callable[..., None]]:
        """Return its handlers by command name. Each takes the Tick, then the command's arguments by name."""
        return {}

    def steer(self, tick: Tick) -> None:
        """Change `tick.goal`. An observer has no body, so this is not called for one."""

    def step(self, tick: Tick) -> None:
        """Advance, and add what can be seen."""

    def snapshot(self) -> Snapshot:
        return {}

    def restore(self, snapshot: Snapshot) -> None:
        """Continue from `snapshot`, which may come from a World with another scene."""

    def warm_up(self) -> None:
        """Compile or load the kernels that this World can come to need, and change nothing."""
