"""A part of the World, such as its props or its stage, and what all parts share."""

from collections.abc import Callable
from typing import ClassVar, TypeVar, cast

from xrapp.interact.floor_plan import FloorPlan
from xrapp.motion.library import Library
from xrapp.motion.posture import Seat
from xrapp.snapshot import Stored
from xrapp.world.local import LocalPerson
from xrapp.world.scene import Scene
from xrapp.world.tick import Tick

P = TypeVar("P", bound="Part")


class Context:
    """The World as its parts see it."""

    def __init__(self, scene: Scene, library: Library, name: str, avatar: str, observer: bool) -> None:
        self.scene, self.library, self.observer = scene, library, observer
        self.floor_plan = FloorPlan(scene.obstacles)
        self.me = LocalPerson(name, library, self.floor_plan, avatar, scene.all(Seat))
        self.parts: dict[str, Part] = {}
        """By name, in the order in which they run."""

    def part(self, kind: type[P]) -> P:
        return cast(P, self.parts[kind.name])


class Part(Stored):
    """Each tick the World runs the commands, then `steer`, then moves the local body, then `step`.

    The snapshot that it restores may come from a World with another scene.
    """

    name: ClassVar[str]
    """Its key in a snapshot."""

    def __init__(self, world: Context) -> None:
        self.world = world

    @property
    def is_idle(self) -> bool:
        """Whether `steer` and `step` would change nothing until a Frame has a command, markers or a body.

        The World passes over such a part, so that what a run does not use costs it nothing.
        """
        return False

    def commands(self) -> dict[str, Callable[..., None]]:
        """Return its handlers by command name. Each takes the Tick, then the command's arguments by name."""
        return {}

    def steer(self, tick: Tick) -> None:
        """Change `tick.goal`. An observer has no body, so this is not called for one."""

    def step(self, tick: Tick) -> None:
        """Advance, and add what can be seen."""

    def warm_up(self) -> None:
        """Compile or load the kernels that this World can come to need, and change nothing."""
