"""A character as a script directs it. Each call is checked at once, and takes effect in the next tick."""

import base64
import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from xrapp.errors import XrappError, suggest
from xrapp.formats.values import identifier
from xrapp.motion.posture import Seat
from xrapp.study.script import ScriptLink
from xrapp.tracking.person import Person
from xrapp.world.characters.orders import ACTIONS, SPEED, checked
from xrapp.world.objects.character import MAX_CHARACTERS, CharacterSpec, spec_of
from xrapp.world.parts.interactions import Interactions
from xrapp.world.state import Event

if TYPE_CHECKING:
    from xrapp.study.run import Run

File: TypeAlias = str | os.PathLike[str]
Where: TypeAlias = "str | Character | ArrayLike"

_ENDINGS = {"character_failed", "character_cancelled", *(action.ending for action in ACTIONS.values())}


class Character:
    """Get one from `run.add_character` or `run.character`. A place is a name, an id, (x, z) or (x, y, z)."""

    def __init__(self, run: "Run", director: "Director", name: str) -> None:
        self._run, self._director, self._name = run, director, name

    @property
    def name(self) -> str:
        return self._name

    @property
    def person(self) -> Person | None:
        """It as the newest State shows it."""
        return next((each for each in self._run.state.others if each.name == self.name), None)

    def walk_to(
        self, target: Where, stop: float | None = None, *, speed: float = SPEED, face: "Where | None" = None
    ) -> None:
        """Walk until the eyes are `stop` metres from the target, measured level."""
        self._order("walk_to", target=self._known(target), stop=stop, speed=speed, face=self._known(face))

    def stop(self) -> None:
        """Stop whatever the body is doing."""
        self._order("stop")

    def place(self, position: ArrayLike, heading: float = 0.0) -> None:
        """Put it at an x and z at once. `heading` is in degrees."""
        self._order("place", position=position, heading=heading)

    def look_at(self, target: "Where | None") -> None:
        """Follow the target with eyes, head and trunk, until told otherwise. None looks ahead again."""
        self._order("look_at", target=self._known(target))

    def point_at(
        self, target: Where, seconds: float = 1.5, hand: Literal["left", "right"] | None = None
    ) -> None:
        self._order("point_at", target=self._known(target), seconds=seconds, hand=hand)

    def interact(self, id: str, then: Literal["hold", "close"] | None = None) -> None:
        """Use a door or another interactable. It can `then` hold a door open, or close it behind itself."""
        things = self._director.world.floor_plan.things
        if identifier("id", id) not in things:
            raise XrappError(f"Nothing that can be used has the id {id!r}. {suggest(id, things)}")
        if then and not things[id].is_door:
            raise XrappError(f"{id!r} is no door, so it cannot be held or closed. Leave out `then`.")
        self._order("interact", id=id, then=then)

    def release(self) -> None:
        """Let go of the door that it holds."""
        self._order("release")

    def sit(self, id: str) -> None:
        """Go to one of the scene's seats, and sit down."""
        if identifier("id", id) not in (seats := self._director.seats):
            raise XrappError(f"The scene has no [[seat]] with the id {id!r}. {suggest(id, seats)}")
        self._order("sit", id=id)

    def stand(self) -> None:
        self._order("stand")

    def take(self, id: str, hand: Literal["left", "right"] | None = None, timeout: float = 10.0) -> None:
        """Fetch a prop. If someone has it, wait up to `timeout` seconds for them to hold it out."""
        if self._run._known_kind(id) != "prop":
            raise XrappError(f"{id!r} is fixed, so no hand can take it.")
        self._order("take", id=id, hand=hand, timeout=timeout)

    def give(self, target: Where, timeout: float = 10.0) -> None:
        """Hold its prop out to a person for up to `timeout` seconds, or put it down at a point."""
        self._order("give", target=self._known(target), timeout=timeout)

    def play(
        self,
        file: File,
        *,
        part: Literal["whole", "upper"] = "whole",
        clip: str | None = None,
        person: str | None = None,
        start: float = 0.0,
        end: float | None = None,
    ) -> None:
        """Play an animation file, or a person of a recording, from `start` to `end` seconds."""
        if part not in ("whole", "upper"):
            raise XrappError(f"part cannot be {part!r:.80}. {suggest(str(part), ('whole', 'upper'))}")
        name = self._director.load(Path(file), clip, person, start, end)
        self._order("play" if part == "whole" else "play_upper", clip=name)

    def wait(self, timeout: float | None = None) -> Event | None:
        """Go on until the last action has ended. Return the event that says how, or None after `timeout`."""
        director, name = self._director, self.name
        if name not in director.numbers:
            raise XrappError(f"{name!r} has not been told to do anything, so there is nothing to wait for.")
        self._run.wait_until(lambda _: name in director.endings, timeout)
        return director.endings.get(name)

    def remove(self) -> None:
        self._director.remove(self.name)

    def _known(self, target: "Where | None") -> Any:
        target = target.name if isinstance(target, Character) else target
        if isinstance(target, str):
            world, state = self._director.world, self._director.link.loop.state
            people = [each.name for each in state.people] if state else [world.me.name]
            known = [*people, *self._director.names, *world.floor_plan.things, *self._run._all_kinds()]
            known += self._director.seats
            if target == self.name:
                raise XrappError(f"{target!r} is the character itself. Name someone or something else.")
            if target not in known:
                raise XrappError(f"Nobody and nothing is called {target!r}. {suggest(target, known)}")
        return target

    def _order(self, action: str, **values: Any) -> None:
        self._director.direct(self.name, action, values)


class Director:
    """What a script has asked of its characters. It holds no `Run`, so that a forgotten one can be closed."""

    def __init__(self, link: ScriptLink) -> None:
        self.link, self.world = link, link.loop.world
        self.seats = [seat.id for seat in self.world.scene.all(Seat)]
        self.numbers: dict[str, int] = {}
        """The number of the last order to each character."""
        self.endings: dict[str, Event] = {}
        """The event that ended that order, once it has come."""
        self._cast = self.world.part(Interactions).cast
        self._changes: dict[str, bool] = {}
        """Whether each character that was added or removed since the last tick is there."""
        self._own: set[str] = set()
        self._clips: dict[tuple[Any, ...], str] = {}

    @property
    def names(self) -> list[str]:
        return [
            name
            for name, is_there in (dict.fromkeys(self._cast.members, True) | self._changes).items()
            if is_there
        ]

    def check(self, name: str) -> str:
        if identifier("name", name) not in self.names:
            raise XrappError(f"There is no character {name!r}. {suggest(name, self.names)}")
        return name

    def add(self, name: str, position: Any, heading: float, avatar: File | None, name_tag: bool) -> None:
        spec = spec_of(name, position, heading, "" if avatar is None else Path(avatar).stem, name_tag)
        state, scene = self.link.loop.state, self.world.scene.all(CharacterSpec)
        people = [each.name for each in state.people] if state else [self.world.me.name]
        if name in people and name not in self._cast.members:
            raise XrappError(f"{name!r} is a person's name. Give the character another.")
        if name in self.names and (name in self._own or any(each.name == name for each in scene)):
            raise XrappError(f"There is a character {name!r} already. run.character({name!r}) gives it.")
        if name not in self.names and len(self.names) >= MAX_CHARACTERS:
            raise XrappError(f"There are {MAX_CHARACTERS} characters already, which is the limit.")
        if avatar is not None:
            self._wear(Path(avatar))
        if not self._own:
            self._cast.warm_up()
        x, _, z = spec.spot.position
        details = {"position": [x, z], "heading": float(heading), "avatar": spec.avatar, "name_tag": name_tag}
        self.link.send("add_character", name=name, **details)
        self._changes[name] = True
        self._own.add(name)

    def remove(self, name: str) -> None:
        self.link.send("remove_character", name=name)
        self._changes[name] = False

    def direct(self, name: str, action: str, values: dict[str, Any]) -> None:
        number = max(self._cast.last_number(self.check(name)), self.numbers.get(name, 0)) + 1
        self.link.send("direct", name=name, order=checked({"action": action, "number": number, **values}))
        self.numbers[name] = number
        self.endings.pop(name, None)

    def load(self, path: Path, clip: str | None, person: str | None, start: float, end: float | None) -> str:
        """Put a clip into the next Frame, unless it has been, and return its name in the World."""
        from xrapp.study.character_clips import pose_rows

        if (key := (path.resolve(), clip, person, start, end)) not in self._clips:
            data = (
                pose_rows(path, clip, person, start, end, self.world.library.offsets).astype("<f4").tobytes()
            )
            self._clips[key] = hashlib.sha256(data).hexdigest()[:16]
            self.link.send("load_clip", clip=self._clips[key], rows=base64.b64encode(data).decode())
        return self._clips[key]

    def note(self, events: tuple[Event, ...]) -> None:
        """Take a tick's events."""
        if not self.link.is_rerun:
            self._changes.clear()
        for event in events:
            if event.name in _ENDINGS:
                data = event.data
                if data.get("number", -1) == self.numbers.get(name := str(data.get("person"))):
                    self.endings[name] = event

    def _wear(self, path: Path) -> None:
        from xrapp.render.appearances import Appearances

        if viewer := self.link.loop.viewer:
            viewer.renderer.people.appearances.add(path)
        else:
            Appearances(path)  # No renderer is there to refuse a bad file.
        self.link.send("avatar_loaded", file=str(path.resolve()))
