"""The World: a Frame goes in and a State comes out, with no clock, file, socket or chance in between."""

import importlib
import math
import pkgutil
from collections.abc import Callable
from typing import TypeVar

from xrapp import snapshot as snapshots
from xrapp.errors import XrappError, suggest
from xrapp.interact.floor_plan import FloorPlan
from xrapp.motion.inspection import Inspection
from xrapp.motion.library import Library
from xrapp.snapshot import Snapshot
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.person import Person
from xrapp.world import parts
from xrapp.world.local import LocalPerson
from xrapp.world.part import Part, Tick
from xrapp.world.scene import Scene
from xrapp.world.state import State, timed

P = TypeVar("P", bound=Part)


class World:
    """Equal Frames give equal States, bit for bit on one machine."""

    def __init__(
        self, scene: Scene, library: Library, name: str = "me", avatar: str = "", observer: bool = False
    ) -> None:
        self.scene, self.library, self.observer = scene, library, observer
        self.floor_plan = FloorPlan(scene.obstacles)
        self.me = LocalPerson(name, library, self.floor_plan, avatar)
        self.time = math.nan
        """Of the last Frame."""
        if (start := scene.start(name)) is not None:
            self.me.place(start)
        self.parts = [kind(self) for kind in _part_kinds()]
        self._handlers: dict[str, Callable[..., None]] = {
            "rename": self._rename,
            "calibrate_height": lambda tick: self.me.animator.calibrate_height(),
            "weights": lambda tick, weights: self.me.animator.set_weights(weights),
            "tags": lambda tick, **tags: self.me.animator.set_tags(**tags),
            **{name: handler for part in self.parts for name, handler in part.commands().items()},
        }

    def part(self, kind: type[P]) -> P:
        return next(part for part in self.parts if isinstance(part, kind))

    def step(self, frame: Frame) -> State:
        """Advance to `frame.time`."""
        frame.settle()
        tick = Tick(frame, 0.0, Person(self.me.name, time=frame.time), list(frame.peers))
        for command in frame.commands:
            before = len(tick.events)
            self._obey(tick, command)
            tick.events[before:] = timed(tick.events[before:], command.time)
        tick.dt = frame.time - self.time if frame.time > self.time else 0.0
        self.time = frame.time
        if not self.observer:
            self.me.sense(tick)
            for part in self.parts:
                part.steer(tick)
            self.me.move(tick)
        for part in self.parts:
            part.step(tick)
        return State(
            frame.time,
            self.me.origin,
            tick.me,
            others=tuple(tick.others),
            events=timed(tick.events, frame.time) if tick.events else (),
            doors=tuple(tick.doors),
            props=tuple(tick.props),
            shapes=tuple(tick.shapes),
            labels=tuple(tick.labels),
            markers=tick.markers,
            fitted=tick.fitted,
            shared=tuple(tick.shared),
            room_time=frame.room_time,
        )

    def snapshot(self) -> Snapshot:
        """Return all that the next step depends on, besides what this World was made from."""
        return {"time": self.time, "me": self.me.snapshot(), **{p.name: p.snapshot() for p in self.parts}}

    def restore(self, snapshot: Snapshot) -> None:
        self.time = snapshot["time"]
        self.me.restore(snapshot["me"])
        for part in self.parts:
            if part.name in snapshot:
                part.restore(snapshot[part.name])

    def inspect_motion(self) -> Inspection | None:
        return None if self.observer else self.me.animator.inspect()

    def warm_up(self) -> None:
        """Compile or load every kernel that a step can reach."""
        self.me.warm_up()
        for part in self.parts:
            part.warm_up()

    def _obey(self, tick: Tick, command: Command) -> None:
        """A command that cannot be carried out raises an event, so that one bad button ends no study."""
        name = command.name
        try:
            if name == "restore":
                self.restore(snapshots.loads(command.text))
            elif name in self._handlers:
                self._handlers[name](tick, **command.arguments)
            else:
                raise XrappError(f"There is no such command. {suggest(name, self._handlers)}")
        except (XrappError, TypeError, ValueError, KeyError) as error:
            tick.report("command_failed", command=name, reason=str(error))

    def _rename(self, tick: Tick, name: str) -> None:
        self.me.name = tick.me.name = str(name)


def _part_kinds() -> list[type[Part]]:
    for module in pkgutil.iter_modules(parts.__path__):
        importlib.import_module(f"{parts.__name__}.{module.name}")
    kinds = [kind for kind in Part.__subclasses__() if kind.__module__.startswith(parts.__name__)]
    return sorted(kinds, key=lambda kind: (kind.order, kind.name))
