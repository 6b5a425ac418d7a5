"""The World: a Frame goes in and a State comes out, with no clock, file, socket or chance in between."""

import json
import math
from collections.abc import Callable
from typing import Any

from xrapp import snapshot as snapshots
from xrapp.errors import XrappError, suggest
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.motion.animator import Inspection
from xrapp.motion.library import Library
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Snapshot
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command, Controller, Frame, Intent
from xrapp.tracking.person import Person
from xrapp.world.local import LocalPerson
from xrapp.world.scene import Scene
from xrapp.world.state import Event, State

_ANNOUNCED = ("mark", "message_sent", "room_changed", "record")
"""Commands that only become an event of the same name, said by the local person."""
_REPORTED = ("message", "peer_joined", "peer_left", "room_status", "device_status")
"""Commands from drivers that only become an event of the same name."""


class World:
    """Equal Frames give equal States, bit for bit on one machine."""

    def __init__(
        self, scene: Scene, library: Library, name: str = "me", avatar: str = "", observer: bool = False
    ) -> None:
        self.scene, self.library, self.observer = scene, library, observer
        self.me = LocalPerson(name, library, avatar)
        self.time = math.nan
        """Of the last Frame."""
        if (start := scene.start(name)) is not None:
            self.me.place(start)
        self._frame = Frame(0.0)
        self._events: list[Event] = []
        self._handlers: dict[str, Callable[..., None]] = {
            "place": self._place,
            "turn": self._turn,
            "teleport": self._teleport,
            "recentre": self._recentre,
            "rename": self._rename,
            "peer_event": self._peer_event,
            "calibrate_height": self.me.animator.calibrate_height,
            "weights": lambda weights: self.me.animator.set_weights(weights),
            "tags": self.me.animator.set_tags,
        }

    def step(self, frame: Frame) -> State:
        """Advance to `frame.time`."""
        frame.settle()
        self._frame, self._events = frame, []
        for command in frame.commands:
            self._obey(command)
        dt = frame.time - self.time if frame.time > self.time else 0.0
        self.time = frame.time
        me = Person(self.me.name, time=frame.time) if self.observer else self.me.step(dt, frame, self._events)
        return State(
            frame.time, self.me.origin, me, frame.peers, tuple(self._events), room_time=frame.room_time
        )

    def snapshot(self) -> Snapshot:
        """Return all that the next step depends on, besides what this World was made from."""
        return {"time": self.time, "me": self.me.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self.time = snapshot["time"]
        self.me.restore(snapshot["me"])

    def inspect_motion(self) -> Inspection | None:
        return None if self.observer else self.me.animator.inspect()

    def warm_up(self) -> None:
        """Compile or load every kernel that a step can reach, on another World."""
        self.me.animator.warm_up()
        other, wrist = World(self.scene, self.library), Pose((0.2, 1.2, -0.3))
        hand = from_hinges(Side.LEFT, wrist, POSES["relaxed"])
        for time in (0.0, 0.01):
            head, controller = Pose((0.0, 1.6, 0.0)), Controller(wrist, wrist)
            other.step(Frame(time, head, (hand, None), (None, controller), intent=Intent(move=(1.0, 0.0))))

    def _obey(self, command: Command) -> None:
        """A command that cannot be carried out raises an event, so that one bad button ends no study."""
        name = command.name
        try:
            if name == "restore":
                self.restore(snapshots.loads(command.text))
            elif name in _ANNOUNCED:
                self._say(name, **command.arguments)
            elif name in _REPORTED:
                self._events.append(Event(name, command.text))
            elif name in self._handlers:
                self._handlers[name](**command.arguments)
            else:
                raise XrappError(f"There is no such command. {suggest(name, [*self._handlers, *_ANNOUNCED])}")
        except (XrappError, TypeError, ValueError, KeyError) as error:
            self._events.append(Event.of("command_failed", command=name, reason=str(error)))

    def _say(self, name: str, /, **data: Any) -> None:
        self._events.append(Event.of(name, **data | {"person": self.me.name}))

    def _place(self, x: float, z: float, heading: float = 0.0) -> None:
        self.me.place(_spot(x, z, heading))
        self._jumped("place")

    def _turn(self, radians: float) -> None:
        here = self.me.standpoint(self._frame)
        self.me.jump_to(self._frame, here @ _spot(0.0, 0.0, radians))
        self._jumped("turn")

    def _teleport(self, x: float, z: float) -> None:
        self.me.jump_to(self._frame, _spot(x, z, self.me.standpoint(self._frame).heading))
        self._jumped("teleport")

    def _recentre(self) -> None:
        self.me.jump_to(self._frame, self.scene.start(self.me.name) or Pose())
        self._jumped("recentre")

    def _jumped(self, cause: str) -> None:
        origin = self.me.origin
        self._say("origin_jump", cause=cause, position=origin.position, heading=origin.heading)

    def _rename(self, name: str) -> None:
        self.me.name = str(name)

    def _peer_event(self, sender: str, name: str, data: Any) -> None:
        details = data if isinstance(data, dict) else {}
        self._events.append(Event(name, json.dumps(details | {"person": sender}, ensure_ascii=False)))


def _spot(x: float, z: float, heading: float) -> Pose:
    if not math.isfinite(x + z + heading):
        raise XrappError("Its numbers must be finite.")
    return Pose.on_floor(x, z, heading)
