"""What a script can do to a run. Each call is checked at once, and takes effect in the next tick."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from xrapp.errors import XrappError, suggest
from xrapp.files import find_file
from xrapp.formats.values import identifier, number, numbers, pose_of
from xrapp.motion.generated.postures import POSTURES
from xrapp.motion.goal import MAX_SPEED
from xrapp.net.messages import MAX_PLAYERS
from xrapp.rig.humanoid import Side
from xrapp.study.scenery_actions import SceneryActions
from xrapp.study.script import ScriptLink, as_json
from xrapp.tracking.shared import OWNER_KEY
from xrapp.world.distortion import distortion_of
from xrapp.world.looks import look_of, model_size, prepare
from xrapp.world.objects.prop import Props, PropSpec
from xrapp.world.parts.interactions import Interactions
from xrapp.world.parts.stimuli import Stimuli, label_of
from xrapp.world.state import State

HandName: TypeAlias = Literal["left", "right"] | Side

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class Actions(SceneryActions):
    """The half of `Run` that turns calls into commands."""

    def __init__(self, link: ScriptLink) -> None:
        super().__init__(link)
        self._kinds: dict[str, str] = {}
        """`prop` or `shape` for each id that was added since the last tick, and "" for each removed."""
        self._may_be_gone = {prop.id for prop in self._world.scene.all(PropSpec)}

    def add(
        self,
        id: str,
        position: ArrayLike,
        *,
        shape: Literal["box", "sphere", "cylinder"] = "box",
        size: ArrayLike | None = None,
        colour: ArrayLike = (0.9, 0.45, 0.15),
        rotation: ArrayLike = _UPRIGHT,
        fixed: bool = False,
        model: str | os.PathLike[str] | None = None,
        mass: float | None = None,
        friction: float | None = None,
        bounce: float | None = None,
    ) -> None:
        """Add a prop, which the room shares. A `fixed` object is seen only here, and no hand moves it.

        `size` is 0.06 m, or that of the glTF file `model`. `mass` is in kg, and by default that of wood.
        """
        stated = {"mass": mass, "friction": friction, "bounce": bounce}
        more: dict[str, Any] = {key: value for key, value in stated.items() if value is not None}
        if model is not None:
            if not isinstance(model, str | os.PathLike):
                raise XrappError(f"model must be the path of a glTF file, not {model!r:.80}.")
            more["model"] = str(find_file(Path(), os.fspath(model)).resolve())
            size = model_size(more["model"], size)
        whole = look_of(shape, position, rotation, 0.06 if size is None else size, colour, **more)
        prepare(whole.form, fixed)
        more |= {key: value for key, value in whole.matter._asdict().items() if key in more}
        made, kind = whole.shape, "shape" if fixed else "prop"
        if (before := self._kind(identifier("id", id))) and before != kind:
            self.remove(id)
        look = {"shape": shape, "size": made.size, "colour": made.colour, **more}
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
        if self._kind(identifier("id", id)) or id not in self._may_be_gone:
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
            "show_text", id=identifier("id", id), **label | ({"position": None} if position is None else {})
        )

    def play(
        self,
        file: str | os.PathLike[str],
        volume: float = 1.0,
        *,
        position: ArrayLike | None = None,
        loop: bool = False,
    ) -> None:
        """Play a sound file here, from a place in the world if one is given. Volume 0 only loads it."""
        volume, extra = number("volume", volume, 0, 1), _placed(position) | ({"loop": True} if loop else {})
        name = self._link.speaker.load(Path(file))
        if volume:
            self._link.send("sound", file=name, volume=volume, **extra)

    def beep(
        self,
        hertz: float = 880.0,
        seconds: float = 0.15,
        volume: float = 0.3,
        *,
        position: ArrayLike | None = None,
    ) -> None:
        hertz, seconds = number("hertz", hertz, 20, 20_000), number("seconds", seconds, 0.01, 10)
        volume = number("volume", volume, 0, 1)
        self._link.send("sound", hertz=hertz, seconds=seconds, volume=volume, **_placed(position))

    def stop_sounds(self) -> None:
        """End every sound that is playing here."""
        self._link.send("sounds_stopped")

    def vibrate(
        self, hand: HandName | Literal["both"] = "both", seconds: float = 0.1, strength: float = 0.5
    ) -> None:
        """Buzz a controller, if one is in use."""
        which = hand_label(hand, ("left", "right", "both"))
        seconds, strength = number("seconds", seconds, 0, 10), number("strength", strength, 0, 1)
        self._link.send("haptic", hand=which, seconds=seconds, strength=strength)

    def mark(self, label: str, /, **data: Any) -> None:
        """Raise a `mark` event, here and for the whole room, and so in everyone's recording."""
        self._link.send("mark", label=identifier("label", label), **_own_data(data, "label"))

    def log(self, name: str, /, time: float | None = None, **values: ArrayLike) -> None:
        """Record one sample of a stream of your own, from any thread. `time` is the device's own stamp."""
        self._link.log(name, time, values)

    def describe(self, **details: Any) -> None:
        """Put a participant's details into this and every later recording of this run. No peer gets them."""
        merged = _own_data(self._link.details | details)
        self._link.send("details", **merged)
        self._link.details = merged

    def send(self, topic: str, data: Any = None) -> None:
        """Send a message to everyone else in the room, who get it once as a `message` event."""
        self._link.send("message_sent", topic=identifier("topic", topic), data=as_json("data", data))

    def share(self, /, **values: Any) -> None:
        """Put values into everyone's `shared`, also of those who join later. None removes one."""
        self._link.send("share", **_own_data(values))

    def start_recording(self, label: str = "xrapp") -> None:
        """Record to a new file whose name begins with `label`. An observer starts everyone's recording."""
        self._link.send("record", on=True, label=identifier("label", label))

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
        if identifier("id", id) not in things:
            raise XrappError(f"Nothing that can be used has the id {id!r}. {suggest(id, things)}")
        self.walk((0.0, 0.0))
        self._link.send("interact", id=id)

    def distort(
        self,
        *,
        delay: float = 0.0,
        offset: ArrayLike = (0.0, 0.0, 0.0),
        gain: ArrayLike = 1.0,
        mirror: bool = False,
        hands: HandName | Literal["both"] = "both",
        centre: ArrayLike | None = None,
    ) -> None:
        """Show the hands otherwise than measured, in place of any earlier call. No arguments ends it."""
        which = hands.label if isinstance(hands, Side) else hands
        self._link.send("distort", **distortion_of(delay, offset, gain, mirror, which, centre)._asdict())

    def set_weights(self, **weights: float) -> None:
        """Change how much the matcher minds each feature that is named, or `stay`."""
        plain = as_json("weights", weights)
        self._world.me.animator.matcher.check_weights(plain)
        self._link.send("weights", weights=plain)

    def set_tags(self, required: str | Iterable[str] = (), excluded: str | Iterable[str] = ()) -> None:
        """Move the body only with frames that have all `required` tags and none of the `excluded`."""
        wanted, banned = (_tags(each) for each in (required, excluded))
        self._world.me.animator.matcher.check_tags(wanted, banned)
        self._link.send("tags", required=wanted, excluded=banned)

    def calibrate_height(self) -> None:
        """Take the tracked head's present height as the person's standing height."""
        self._link.send("calibrate_height")

    def set_body(self, height: float | None = None, posture: str | None = None) -> None:
        """State the person's `height` in metres, from soles to crown, and their `posture` under a headset.

        The posture is "standing", "sitting", "kneeling" or "lying". What is left out is found by watching.
        """
        if posture is not None and posture not in POSTURES:
            raise XrappError(f"There is no posture {posture!r}. {suggest(str(posture), POSTURES)}")
        metres = None if height is None else number("height (in metres)", height, 0.8, 2.45)
        self._link.send("set_body", height=metres, posture=posture or "")

    def _note_objects(self, state: State) -> None:
        for event in state.events:
            if event.name == "prop_removed" and event.data.get("person") != state.me.name:
                self._may_be_gone.add(str(event.data.get("id")))
        # From here on the World knows best: a peer may have added or removed a prop.
        if not self._link.is_rerun:
            self._kinds.clear()

    def _kind(self, id: str) -> str:
        return self._all_kinds().get(id, "")

    def _all_kinds(self) -> dict[str, str]:
        props, shapes = self._world.part(Props).props, self._world.part(Stimuli).shapes
        return dict.fromkeys(props, "prop") | dict.fromkeys(shapes, "shape") | self._kinds

    def _known_kind(self, id: str) -> str:
        if kind := self._kind(identifier("id", id)):
            return kind
        known = (each for each, kind in self._all_kinds().items() if kind)
        raise XrappError(f"There is no object {id!r}. {suggest(id, known)}")


def hand_label(hand: str | Side, valid: tuple[str, ...]) -> str:
    label = hand.label if isinstance(hand, Side) else str(hand).lower()
    if label not in valid:
        raise XrappError(f"hand cannot be {hand!r:.80}. {suggest(label, valid)}")
    return label


def _placed(position: ArrayLike | None) -> dict[str, Any]:
    return {} if position is None else {"position": numbers("position", position, 3)}


def _tags(given: str | Iterable[str]) -> list[str]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return sorted(identifier("A tag", tag) for tag in ([given] if is_one else given))


def _own_data(data: dict[str, Any], *reserved: str) -> dict[str, Any]:
    if taken := next((key for key in ("person", OWNER_KEY, *reserved) if key in data), None):
        raise XrappError(f"xrapp fills in {taken!r} itself. Call yours something else.")
    return as_json("data", data)
