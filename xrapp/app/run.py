"""A run as the user's Python sees it. Each call is checked at once, and takes effect in the next tick."""

import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from xrapp.app.observer import lost_parts
from xrapp.app.script import ScriptLink, ScriptSettings, as_json
from xrapp.errors import XrappError, suggest
from xrapp.hands.hand import JOINT_COUNT, HandStatus
from xrapp.interact.interactable import Interactable
from xrapp.net.messages import MAX_PLAYERS
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Floats
from xrapp.tracking.driver import Driver
from xrapp.tracking.person import Person
from xrapp.world.arguments import number, numbers, pose_of, shape_of, words
from xrapp.world.parts.interactions import Interactions
from xrapp.world.parts.props import Props
from xrapp.world.parts.stimuli import Stimuli, label_of
from xrapp.world.parts.walking import MAX_SPEED
from xrapp.world.state import Event, State

HandName: TypeAlias = Literal["left", "right"] | Side

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_ROUNDING = 1e-6


class RunOver(Exception):
    """The run ended while the script was waiting. The `with` block ends quietly on it."""


class Joints(NamedTuple):
    """One hand in the world, in OpenXR's joint order. It is NaN, with confidence 0, unless it is tracked."""

    positions: Floats
    """(26, 3) metres."""
    rotations: Floats
    """(26, 4) x, y, z, w."""
    confidence: float


class Run:
    """Get one from `xrapp.run`. Time passes only while the script iterates over it or waits."""

    def __init__(
        self, settings: ScriptSettings, drivers: Sequence[Driver], interactables: Sequence[Interactable]
    ) -> None:
        for kind, given in ((Driver, drivers), (Interactable, interactables)):
            if wrong := [each for each in given if not isinstance(each, kind)]:
                raise XrappError(
                    f"{wrong[0]!r:.80} must be an instance of a subclass of xrapp.{kind.__name__}."
                )
        self._link = ScriptLink(settings, tuple(drivers))
        self._world = self._link.loop.world
        self._finalizer = weakref.finalize(self, self._link.finish)
        self._is_in_with = False
        self._unread: Iterator[Event] = iter(())
        self._kinds: dict[str, str] = {}
        """`prop` or `shape` for each id that was added since the last tick, and "" for each removed."""
        self._may_be_gone = set(self._world.scene.props)
        for thing in interactables:
            self._world.part(Interactions).add(thing)
        if interactables:
            self._world.warm_up()

    def __enter__(self) -> Self:
        self._is_in_with = True
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool | None:
        is_quiet = error is None or isinstance(error, RunOver | KeyboardInterrupt | SystemExit)
        self._link.finish(has_failed=not is_quiet)
        self.close()
        return isinstance(error, RunOver) or None

    def __iter__(self) -> Iterator[State]:
        """Yield a State each tick until the run ends. After `break`, another loop goes on from there."""
        while (state := self._tick()) is not None:
            yield state

    def close(self) -> None:
        """End the run and finish its files. Leaving the `with` block does this."""
        self._finalizer()

    @property
    def state(self) -> State:
        """The newest State. Asking for it before the first tick makes that tick."""
        return self._link.loop.state or self._next()

    @property
    def is_observer(self) -> bool:
        return self._link.loop.settings.observer

    @property
    def is_replay(self) -> bool:
        """Whether a recording is among the inputs, for what a script should do only live."""
        return self._link.loop.replayed is not None

    @property
    def recordings(self) -> list[Path]:
        """The files that this run has recorded to so far."""
        return list(self._link.loop.recorded)

    def joints(self, hand: HandName, person: str | None = None) -> Joints:
        """Return a hand of the local person, or of the one named, as new arrays."""
        side, found = _choice("hand", _label(hand), ("left", "right")), self._person(person)
        shown = None if found is None else found.hands[side]
        if shown is None or shown.status != HandStatus.TRACKED:
            return Joints(np.full((JOINT_COUNT, 3), np.nan), np.full((JOINT_COUNT, 4), np.nan), 0.0)
        return Joints(
            shown.hand.positions.astype(float), shown.hand.rotations.astype(float), shown.hand.confidence
        )

    def lost(self, person: str | None = None) -> tuple[str, ...]:
        """Return which of a person's `head`, `left` and `right` are not tracked: all, if they are absent."""
        return lost_parts(self._person(person) or Person(""))

    def wait(self, seconds: float) -> State:
        """Let the run go on for this much of its own time."""
        end = number("seconds", seconds, 0, np.inf) + self.state.time - _ROUNDING
        while self.state.time < end:
            self._next()
        return self.state

    def wait_for(self, name: str, /, timeout: float | None = None, **data: Any) -> Event | None:
        """Go on until an event with this name and these data. Return it, or None after `timeout` seconds.

        The rest of the present tick's events count, after any that an earlier call returned.
        """
        words("name", name)
        end = self._deadline(timeout)
        wanted = as_json("data", data).items()
        while True:
            for event in self._unread:
                if event.name == name and all(event.data.get(key) == value for key, value in wanted):
                    return event
            if self.state.time >= end:
                return None
            self._next()

    def wait_until(self, condition: Callable[[State], object], timeout: float | None = None) -> State | None:
        """Go on until `condition(state)` is true. Return that State, or None after `timeout` seconds."""
        if not callable(condition):
            raise XrappError(
                f"wait_until takes a function, as in `lambda state: ...`, not {condition!r:.80}."
            )
        end = self._deadline(timeout)
        while not condition(self.state):
            if self.state.time >= end:
                return None
            self._next()
        return self.state

    def add(
        self,
        id: str,
        position: ArrayLike,
        *,
        shape: Literal["box", "sphere", "cylinder"] = "box",
        size: ArrayLike = 0.06,
        colour: ArrayLike = (0.9, 0.45, 0.15),
        rotation: ArrayLike = _UPRIGHT,
        fixed: bool = False,
    ) -> None:
        """Add a prop, which the room shares. A `fixed` object is seen only here, and no hand moves it."""
        made, kind = shape_of(shape, position, rotation, size, colour), "shape" if fixed else "prop"
        if (before := self._kind(words("id", id))) and before != kind:
            self.remove(id)
        look = {"shape": shape, "size": made.size, "colour": made.colour}
        self._link.send(
            f"add_{kind}", id=id, position=made.pose.position, rotation=made.pose.rotation, **look
        )
        self._kinds[id] = kind

    def move(self, id: str, position: ArrayLike, rotation: ArrayLike | None = None) -> None:
        """Put an object somewhere, where it stays. A prop leaves whoever's hand it is in."""
        pose = pose_of(position, _UPRIGHT if rotation is None else rotation)
        turn = None if rotation is None else pose.rotation
        self._link.send(f"move_{self._known_kind(id)}", id=id, position=pose.position, rotation=turn)

    def remove(self, id: str) -> None:
        """Remove an object. Someone else in the room may have done so already."""
        if self._kind(words("id", id)) or id not in self._may_be_gone:
            self._link.send(f"remove_{self._known_kind(id)}", id=id)
        self._kinds[id] = ""

    def show_text(
        self,
        text: str,
        position: ArrayLike | None = None,
        *,
        id: str = "text",
        height: float = 0.06,
        colour: ArrayLike = (1.0, 1.0, 1.0),
    ) -> None:
        """Show text here, in place of any with the same id. Without a position it stays in view."""
        label = label_of(text, position, height, colour)._asdict()
        self._link.send(
            "show_text", id=words("id", id), **label | ({"position": None} if position is None else {})
        )

    def play(self, file: str | os.PathLike[str], volume: float = 1.0) -> None:
        """Play a WAV file here. The first call with a file reads it: volume 0 does that ahead of time."""
        volume = number("volume", volume, 0, 1)
        name = self._link.speaker.load(Path(file))
        if volume:
            self._link.send("sound", file=name, volume=volume)

    def beep(self, hertz: float = 880.0, seconds: float = 0.15, volume: float = 0.3) -> None:
        hertz, seconds = number("hertz", hertz, 20, 20_000), number("seconds", seconds, 0.01, 10)
        self._link.send("sound", hertz=hertz, seconds=seconds, volume=number("volume", volume, 0, 1))

    def vibrate(
        self, hand: HandName | Literal["both"] = "both", seconds: float = 0.1, strength: float = 0.5
    ) -> None:
        """Buzz a controller, if one is in use."""
        _choice("hand", _label(hand), ("left", "right", "both"))
        seconds, strength = number("seconds", seconds, 0, 10), number("strength", strength, 0, 1)
        self._link.send("haptic", hand=_label(hand), seconds=seconds, strength=strength)

    def mark(self, label: str, /, **data: Any) -> None:
        """Raise a `mark` event, here and for the whole room, and so in everyone's recording."""
        self._link.send("mark", label=words("label", label), **_own_data(data, "label"))

    def describe(self, **details: Any) -> None:
        """Put a participant's details into this and every later recording of this run. No peer gets them."""
        merged = _own_data(self._link.details | details)
        self._link.send("details", **merged)
        self._link.details = merged

    def send(self, topic: str, data: Any = None) -> None:
        """Send a message to everyone else in the room, who get it once as a `message` event."""
        self._link.send("message_sent", topic=words("topic", topic), data=as_json("data", data))

    def start_recording(self, label: str = "xrapp") -> None:
        """Record to a new file whose name begins with `label`. An observer starts everyone's recording."""
        self._link.send("record", on=True, label=words("label", label))

    def stop_recording(self) -> None:
        """Finish the recording. An observer stops everyone's."""
        self._link.send("record", on=False)

    def set_room(
        self, *, closed: bool | None = None, hidden: bool | None = None, max_players: int | None = None
    ) -> None:
        """Change what is given, and leave the rest."""
        changes: dict[str, int] = {
            key: bool(value) for key, value in (("closed", closed), ("hidden", hidden)) if value is not None
        }
        if max_players is not None:
            changes["max_players"] = int(number("max_players", max_players, 1, MAX_PLAYERS))
        self._link.send("room_changed", **changes)

    def colocate(self, position: ArrayLike = (0.0, 0.0), heading: float = 0.0) -> None:
        """Ask everyone to touch two marks. Their middle becomes `position`, with the second to the right."""
        x, z = numbers("position", position, 2)
        self._link.send("colocate", x=x, z=z, heading=number("heading", heading))

    def place(self, position: ArrayLike, heading: float = 0.0) -> None:
        """Put the local person's tracking space, and their character, at an x and z."""
        x, z = numbers("position", position, 2)
        self._link.send("place", x=x, z=z, heading=number("heading", heading))

    def walk(self, velocity: ArrayLike, face: float | None = None) -> None:
        """Walk the character at these m/s along x and z until told otherwise. It moves no tracked head."""
        heading = None if face is None else number("face", face)
        self._link.send(
            "walk", velocity=numbers("velocity", velocity, 2, -MAX_SPEED, MAX_SPEED), face=heading
        )

    def interact(self, id: str) -> None:
        """Have the character go to a door or another interactable, and use it."""
        things = self._world.part(Interactions).things
        if words("id", id) not in things:
            raise XrappError(f"Nothing that can be used has the id {id!r}. {suggest(id, things)}")
        self.walk((0.0, 0.0))
        self._link.send("interact", id=id)

    def _tick(self) -> State | None:
        state = self._link.tick()
        if state is not None:
            self._unread = iter(state.events)
            for event in state.events:
                if event.name == "prop_removed" and event.data.get("person") != state.me.name:
                    self._may_be_gone.add(str(event.data.get("id")))
            # From here on the World knows best: a peer may have added or removed a prop.
            if not self._link.is_rerun:
                self._kinds.clear()
        elif not self._is_in_with:
            self.close()
        return state

    def _next(self) -> State:
        if (state := self._tick()) is None:
            raise RunOver("The run ended while the script was waiting.")
        return state

    def _deadline(self, timeout: float | None) -> float:
        seconds = np.inf if timeout is None else number("timeout", timeout, 0, np.inf)
        return seconds + self.state.time - _ROUNDING

    def _person(self, name: str | None) -> Person | None:
        return next((each for each in self.state.people if name is None or each.name == name), None)

    def _kind(self, id: str) -> str:
        return self._all_kinds().get(id, "")

    def _all_kinds(self) -> dict[str, str]:
        props, shapes = self._world.part(Props).props, self._world.part(Stimuli).shapes
        return dict.fromkeys(props, "prop") | dict.fromkeys(shapes, "shape") | self._kinds

    def _known_kind(self, id: str) -> str:
        if kind := self._kind(words("id", id)):
            return kind
        known = (each for each, kind in self._all_kinds().items() if kind)
        raise XrappError(f"There is no object {id!r}. {suggest(id, known)}")


def _label(hand: str | Side) -> str:
    return hand.label if isinstance(hand, Side) else hand


def _choice(name: str, value: str, valid: tuple[str, ...]) -> int:
    if value not in valid:
        raise XrappError(f"{name} cannot be {value!r:.80}. {suggest(str(value), valid)}")
    return valid.index(value)


def _own_data(data: dict[str, Any], *reserved: str) -> dict[str, Any]:
    if taken := next((key for key in ("person", *reserved) if key in data), None):
        raise XrappError(f"xrapp fills in {taken!r} itself. Call yours something else.")
    return as_json("data", data)
