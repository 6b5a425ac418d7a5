"""A run as the user's Python sees it: its ticks, what they show, and waiting for something in them."""

import itertools
import json
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from xrapp.errors import XrappError
from xrapp.formats.values import identifier, number
from xrapp.hands.hand import JOINT_COUNT, HandStatus
from xrapp.interact.interactable import Interactable
from xrapp.spatial.types import Floats
from xrapp.study.actions import Actions, HandName, hand_label
from xrapp.study.characters import Character, Director
from xrapp.study.event_names import as_raised, warn_if_unknown
from xrapp.study.presenting import Presenter, Showing
from xrapp.study.script import ScriptLink, ScriptSettings, as_json
from xrapp.study.trials.design import Conditions, make_design
from xrapp.study.trials.series import Series, Trial
from xrapp.tracking.driver import Driver
from xrapp.tracking.person import Person
from xrapp.ui.roster import lost_parts
from xrapp.world.parts.interactions import Interactions
from xrapp.world.parts.room import Room
from xrapp.world.question import question_of
from xrapp.world.state import Event, State

_SIDES = ("left", "right")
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


class Run(Actions):
    """Get one from `xrapp.run`. Time passes only while the script iterates over it or waits."""

    def __init__(
        self, settings: ScriptSettings, drivers: Sequence[Driver], interactables: Sequence[Interactable]
    ) -> None:
        for kind, given in ((Driver, drivers), (Interactable, interactables)):
            if wrong := [each for each in given if not isinstance(each, kind)]:
                raise XrappError(
                    f"{wrong[0]!r:.80} must be an instance of a subclass of xrapp.{kind.__name__}."
                )
        super().__init__(ScriptLink(settings, tuple(drivers)))
        self._finalizer = weakref.finalize(self, self._link.finish)
        self._is_in_with = False
        self._has_own_events = bool(interactables)
        self._unread: Iterator[Event] = iter(())
        self._series = itertools.count()
        self._director = Director(self._link)
        self._presenter, self._has_own_drivers = Presenter(self._link), bool(drivers)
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
        return list(self._link.loop.takes.begun)

    @property
    def shared(self) -> dict[str, Any]:
        """A copy of the latest values that anyone has given to `share`, as of the newest State."""
        _ = self.state
        return {key: json.loads(text) for key, text in self._world.part(Room).shared.items()}

    @property
    def unconfirmed(self) -> dict[str, list[str]]:
        """For each person in the room, or away from it, the labels and topics that they may still lack."""
        rooms = (getattr(driver, "unconfirmed", None) for driver in self._link.loop.drivers)
        return next((each for each in rooms if each is not None), {})

    def add_character(
        self,
        name: str,
        position: ArrayLike,
        heading: float = 0.0,
        *,
        avatar: str | os.PathLike[str] | None = None,
        name_tag: bool = True,
    ) -> Character:
        """Add a character at an x and z, which the room shares. `heading` is in degrees, as in a scene."""
        self._director.add(name, position, heading, avatar, name_tag)
        return self.character(name)

    def character(self, name: str) -> Character:
        """Return a character of the scene, or one that anyone has added."""
        return Character(self, self._director, self._director.check(name))

    def trials(
        self,
        design: Conditions,
        *,
        repeats: int = 1,
        blocks: int | str | None = None,
        order: Literal["shuffled", "counterbalanced", "fixed"] = "shuffled",
        participant: int | str = 1,
        seed: int = 0,
        output: str | os.PathLike[str] | None = None,
    ) -> Iterator[Trial]:
        """Yield the participant's trials that have no row in `output` yet, and write a row for each.

        `design` is factors with their levels, a list of conditions, or a CSV file with a row for each.
        """
        checked = make_design(design, repeats, blocks, order, seed)
        return iter(Series(self, self._link, next(self._series), checked, participant, output))

    def joints(self, hand: HandName, person: str | None = None) -> Joints:
        """Return a hand of the local person, or of the one named, as new arrays."""
        side, found = _SIDES.index(hand_label(hand, _SIDES)), self._person(person)
        shown = None if found is None else found.real_hands[side]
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
        end = self._after(number("seconds", seconds, 0, np.inf))
        while self.state.time < end:
            self._next()
        return self.state

    def wait_for(self, name: str, /, timeout: float | None = None, **data: Any) -> Event | None:
        """Go on until an event with this name and these data. Return it, or None after `timeout` seconds.

        The rest of the present tick's events count, after any that an earlier call returned.
        """
        identifier("name", name)
        if not self._has_own_events:
            warn_if_unknown(name)
        end = self._deadline(timeout)
        wanted = as_json("data", as_raised(name, data)).items()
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

    def preload(self, *files: str | os.PathLike[str]) -> None:
        """Check and load images, videos, models and sounds now, so that none costs a frame later."""
        for file in files:
            self._presenter.preload(file)

    def show(
        self,
        id: str,
        file: str | os.PathLike[str] | None = None,
        *,
        text: str | None = None,
        position: ArrayLike | None = None,
        size: ArrayLike | None = None,
        seconds: float | None = None,
        rotation: ArrayLike | None = None,
        colour: ArrayLike = (1.0, 1.0, 1.0),
        on_head: bool = False,
        panorama: bool = False,
    ) -> Showing:
        """Show an image, a video, a glTF model or text here, in place of any with the same id."""
        rest = {"position": position, "rotation": rotation, "colour": colour, "seconds": seconds}
        return self._presenter.show(id, file, text, size, bool(on_head), bool(panorama), **rest)

    def hide(self, id: str | None = None) -> None:
        """End what `show` began with this id, or all of it. It may have ended already."""
        self._presenter.hide(id)

    def ask(
        self,
        text: str,
        *,
        scale: int | tuple[int, int] | None = None,
        slider: tuple[float, float] | tuple[float, float, float] | None = None,
        choices: Iterable[Any] | None = None,
        labels: Sequence[str] = (),
        button: str | None = "OK",
        id: str = "question",
        position: ArrayLike | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Put a question on a panel, and go on until it is answered. Return the answer, or None on timeout.

        Without `scale`, `slider` or `choices` it is a page to read, and the answer is True.
        """
        is_listed = isinstance(choices, Iterable) and not isinstance(choices, str)
        options = list(choices) if choices is not None and is_listed else []
        given = as_json(
            "A question", {"scale": scale, "slider": slider, "labels": labels, "position": position}
        )
        given |= {"choices": [str(each) for each in options] if is_listed else choices, "button": button}
        question = question_of(id, text, timeout=timeout, **given)
        if timeout is None and self._link.loop.is_endless and not self._has_own_drivers:
            raise XrappError(
                f"Nobody can answer {text!r:.80} in this headless run. "
                "Give it a simulator script with an `answer` step, or leave out --headless."
            )
        self._link.send("ask", id=id, text=text, timeout=question.timeout, **given)
        # What is left of this tick's events came before the question.
        self._unread = iter(())
        while (event := self.wait_for("answer", id=id)) is None or "person" in event.data:
            pass
        answer = event.data["answer"]
        return dict(zip(question.options, options)).get(answer, answer)

    def _tick(self) -> State | None:
        state = self._link.tick()
        if state is not None:
            self._unread = iter(state.events)
            self._note_objects(state)
            self._director.note(state.events)
            self._presenter.observe(state)
        elif not self._is_in_with:
            self.close()
        return state

    def _next(self) -> State:
        if (state := self._tick()) is None:
            raise RunOver("The run ended while the script was waiting.")
        return state

    def _deadline(self, timeout: float | None) -> float:
        return self._after(np.inf if timeout is None else number("timeout", timeout, 0, np.inf))

    def _after(self, seconds: float) -> float:
        """A wait counts from its call, which after slow work in a live run is well past the last tick."""
        last = self.state.time
        return (self._link.loop.pacer.now if seconds else last) + seconds - _ROUNDING

    def _person(self, name: str | None) -> Person | None:
        return next((each for each in self.state.people if name is None or each.name == name), None)
