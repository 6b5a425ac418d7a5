"""The World: a Frame goes in and a State comes out, with no clock, file, socket or chance in between."""

import math
from collections.abc import Callable, Collection

from xrapp import snapshot as snapshots
from xrapp.errors import XrappError, suggest
from xrapp.motion.inspection import Inspection
from xrapp.motion.library import Library
from xrapp.snapshot import Snapshot, Stored, keys
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.person import Person
from xrapp.world.objects.environment import SceneryPart
from xrapp.world.objects.prop import Props
from xrapp.world.objects.start import start_of
from xrapp.world.part import Context, Part
from xrapp.world.parts.body_tracking import BodyTracking
from xrapp.world.parts.colocation import Colocation
from xrapp.world.parts.contacts import Contacts
from xrapp.world.parts.interactions import Interactions
from xrapp.world.parts.joint_limits import JointLimits
from xrapp.world.parts.notices import Notices
from xrapp.world.parts.presentation import Presentation
from xrapp.world.parts.questions import Questions
from xrapp.world.parts.room import Room
from xrapp.world.parts.stage import Stage
from xrapp.world.parts.stimuli import Stimuli
from xrapp.world.parts.travel import Travel
from xrapp.world.parts.walking import Walking
from xrapp.world.scene import Scene
from xrapp.world.state import State, timed
from xrapp.world.tick import Tick

PARTS: tuple[type[Part], ...] = (
    Travel,
    BodyTracking,
    JointLimits,
    Notices,
    Colocation,
    Room,
    Walking,
    Stage,
    Contacts,
    Interactions,
    Stimuli,
    Presentation,
    Questions,
    SceneryPart,
    Props,
)
"""They run in this order: people are posed before they touch things, and props land on what is shown."""
_REVIEW_TICKS = 200


class World(Context, Stored):
    """Equal Frames give equal States, bit for bit on one machine."""

    stored = keys("time me")

    def __init__(
        self, scene: Scene, library: Library, name: str = "me", avatar: str = "", observer: bool = False
    ) -> None:
        super().__init__(scene, library, name, avatar, observer)
        self.time = math.nan
        """Of the last Frame."""
        if (start := start_of(scene, name)) is not None:
            self.me.place(start)
        self.parts = {kind.name: kind(self) for kind in PARTS}
        self._steers: list[Callable[[Tick], None]] = []
        self._steps: list[Callable[[Tick], None]] = []
        self._ticks_to_review = 0
        """Until it is seen again which parts are idle."""
        self._handlers: dict[str, Callable[..., None]] = {
            "rename": self._rename,
            "distort": self.me.distort,
            "calibrate_height": lambda tick: self.me.animator.calibrate_height(),
            "set_body": lambda tick, height, posture: self.me.animator.set_body(height, posture),
            "weights": lambda tick, weights: self.me.animator.set_weights(weights),
            "tags": lambda tick, **tags: self.me.animator.set_tags(**tags),
            **{name: handler for part in self.parts.values() for name, handler in part.commands().items()},
        }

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
        if frame.commands or frame.markers or frame.upper_body is not None:
            self._run_only(self.parts.values())
            self._ticks_to_review = 0
        elif self._ticks_to_review:
            self._ticks_to_review -= 1
        else:
            self._run_only([part for part in self.parts.values() if not part.is_idle])
            self._ticks_to_review = _REVIEW_TICKS
        if not self.observer:
            self.me.sense(tick)
            for steer in self._steers:
                steer(tick)
            self.me.move(tick)
        for step in self._steps:
            step(tick)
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
            stimuli=tuple(tick.stimuli),
            panels=tuple(tick.panels),
            markers=tick.markers,
            fitted=tick.fitted,
            shared=tuple(tick.shared),
            room_time=frame.room_time,
            scenery=tick.scenery,
        )

    def snapshot(self) -> Snapshot:
        """Return all that the next step depends on, besides what this World was made from."""
        return super().snapshot() | {name: part.snapshot() for name, part in self.parts.items()}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._ticks_to_review = 0
        for name, part in self.parts.items():
            if name in snapshot:
                part.restore(snapshot[name])

    def inspect_motion(self) -> Inspection | None:
        return None if self.observer else self.me.animator.inspect()

    def warm_up(self) -> None:
        """Compile or load every kernel that a step can reach."""
        self.me.warm_up()
        for part in self.parts.values():
            part.warm_up()

    def _run_only(self, parts: Collection[Part]) -> None:
        self._steers = [part.steer for part in parts if type(part).steer is not Part.steer]
        self._steps = [part.step for part in parts if type(part).step is not Part.step]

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
