"""All the characters of a World, and the commands that add and direct them."""

import base64
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.formats.values import identifier
from xrapp.interact import obstacles, walker
from xrapp.interact.look import Look
from xrapp.interact.pose_rows import WIDTH, renew_row, to_joints, to_row
from xrapp.interact.takes import with_takes
from xrapp.interact.visit import Visit
from xrapp.motion.animator import Animator
from xrapp.motion.posture import Seat
from xrapp.rig.body import Body
from xrapp.snapshot import Snapshot, Stored, Via, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import damp
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person
from xrapp.world.characters.character import Character
from xrapp.world.characters.orders import ACTIONS, Order, checked
from xrapp.world.characters.sharing import SharedCharacter
from xrapp.world.characters.sitting import way_down
from xrapp.world.characters.surroundings import Surroundings, place_of
from xrapp.world.objects.character import MAX_CHARACTERS, CharacterSpec, spec_of
from xrapp.world.part import Context
from xrapp.world.tick import Tick

_FASTEST_WALKER = 6.0
"""m/s. Whoever seems faster has jumped."""


def _vectors(stored: Snapshot) -> dict[str, complex]:
    return {name: complex(*each) for name, each in stored.items()}


class Cast(Stored):
    stored = keys(
        "clips added removed joined", places=Via("_places", _vectors), velocities=Via("_velocities", _vectors)
    )

    def __init__(self, world: Context) -> None:
        self.world = world
        self.members: dict[str, SharedCharacter] = {}
        self.clips: dict[str, Floats] = {}
        """(T, WIDTH) pose rows at `CLIP_RATE`, by the name that an order gives."""
        self.added: dict[str, dict[str, Any]] = {}
        """What `spec_of` takes, for each character that is not the scene's."""
        self.removed: list[str] = []
        """The scene's characters that a script has removed."""
        self.joined = math.nan
        """Seconds in the room, or NaN outside one."""
        self._places: dict[str, complex] = {}
        self._velocities: dict[str, complex] = {}
        self._shown: dict[str, Person] = {}
        self.create()

    @property
    def characters(self) -> dict[str, Character]:
        return {name: each.character for name, each in self.members.items()}

    def create(self) -> None:
        """Make the scene's characters, and do so again if the World gets its first thing to use."""
        self.members = {spec.name: self._member(spec, False) for spec in self.world.scene.all(CharacterSpec)}

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "add_character": self._add,
            "remove_character": self._remove,
            "direct": self._direct,
            "load_clip": self._load,
            "room_character": self._follow,
        }

    def last_number(self, name: str) -> int:
        """Return the number of the latest order that a character has had."""
        orders = self.members[name].character.orders.values() if name in self.members else ()
        return max((order["number"] for order in orders), default=0)

    def step(self, tick: Tick) -> None:
        frame = tick.frame
        if frame.peers or not math.isnan(frame.room_time):
            self.joined = tick.dt + (0.0 if math.isnan(self.joined) else self.joined)
        if not self.members:
            return
        around = self.surroundings(tick)
        for name, person in around.people.items():
            place = place_of(person)
            velocity = (place - self._places.get(name, place)) / tick.dt if tick.dt else 0j
            velocity *= abs(velocity) < _FASTEST_WALKER
            self._places[name] = place
            self._velocities[name] = damp(self._velocities.get(name, 0j), velocity, 0.08, tick.dt)
        updates, self._shown = {update.id: update for update in frame.shared}, {}
        for name, member in self.members.items():
            if shown := member.step(around, updates, self.joined):
                self._shown[name] = shown
        tick.others += self._shown.values()

    def surroundings(self, tick: Tick) -> Surroundings:
        people = {each.name: each for each in (*self._shown.values(), tick.me, *tick.others) if each.head}
        return Surroundings(self.world, tick, people, self._velocities, self._visits)

    def warm_up(self) -> None:
        """Index the library for characters, and compile or load their kernels."""
        interaction = self._visit().interaction
        interaction.animator.warm_up()
        interaction.warm_up()
        obstacles.warm_up(len(self.world.floor_plan.walls))
        walker.warm_up()
        for seat in self.world.scene.all(Seat)[:1]:
            way_down(seat.position[1], interaction.animator.stature.offsets)
        body = Body.t_pose()
        renew_row(body.joints, np.zeros(WIDTH))
        Look().turn(0.0, None, 0.0, body.offsets.astype(float), to_joints(to_row(body.joints), body.offsets))

    def snapshot(self) -> Snapshot:
        members = {name: each.snapshot() for name, each in self.members.items()}
        shown = {
            name: [
                each.body.joints.copy(),
                each.body.offsets.copy(),
                [*each.head.position, *each.head.rotation],
            ]
            for name, each in self._shown.items()
            if each.body and each.head
        }
        return super().snapshot() | {"members": members, "shown": shown}

    def restore(self, snapshot: Snapshot) -> None:
        clips = self.clips
        super().restore(snapshot)
        clips.update(self.clips)
        self.clips = clips  # The characters share it.
        specs = [each for each in self.world.scene.all(CharacterSpec) if each.name not in self.removed]
        specs += [spec_of(**each) for each in self.added.values()]
        self.members = {spec.name: self._member(spec, False) for spec in specs}
        for name in self.members.keys() & snapshot["members"].keys():
            self.members[name].restore(snapshot["members"][name])
        self._shown = {
            name: Person(name, Pose.of_row(np.array(head)), body=Body(joints, offsets))
            for name, (joints, offsets, head) in snapshot.get("shown", {}).items()
            if name in self.members
        }

    def _visits(self) -> list[Visit]:
        return [each.character.visit for each in self.members.values()]

    def _visit(self) -> Visit:
        world = self.world
        library = with_takes(world.library) if world.floor_plan.things else world.library
        return Visit(Animator(library), world.floor_plan)

    def _member(self, spec: CharacterSpec, is_new: bool) -> SharedCharacter:
        return SharedCharacter(Character(spec, self._visit(), self.clips), is_new)

    def _find(self, name: str) -> Character:
        if name not in self.members:
            raise XrappError(f"There is no character {name!r}. {suggest(str(name), self.members)}")
        return self.members[name].character

    def _add(self, tick: Tick, **details: Any) -> None:
        """Members of a room who run one script all add the same character, and the first one's stands."""
        spec = spec_of(**details)
        if spec.name in (tick.me.name, *(peer.name for peer in tick.frame.peers)):
            raise XrappError(f"{spec.name!r} is a person's name. Give the character another.")
        if spec.name not in self.members:
            self._create(details, is_new=True)
            tick.say("character_added", **details)

    def _create(self, details: dict[str, Any], is_new: bool) -> None:
        spec = spec_of(**details)
        if len(self.members) >= MAX_CHARACTERS:
            raise XrappError(f"There are {MAX_CHARACTERS} characters already, which is the limit.")
        self.members[spec.name], self.added[spec.name] = self._member(spec, is_new), details

    def _remove(self, tick: Tick, name: str) -> None:
        if name in self.members:  # A peer's news of the same may have come first.
            self._forget(tick, name)
            tick.say("character_removed", name=name)

    def _forget(self, tick: Tick, name: str) -> None:
        character, around = self.members.pop(name).character, self.surroundings(tick)
        character.abandon(around, "removed")
        character.let_go(around)
        for table in (self._shown, self._places, self._velocities):
            table.pop(name, None)
        if self.added.pop(name, None) is None:
            self.removed.append(name)

    def _direct(self, tick: Tick, name: str, order: Order) -> None:
        character, order = self._find(name), checked(order)
        if order not in character.orders.values():
            character.obey(order)
            tick.say("character_directed", name=name, channel=ACTIONS[order["action"]].channel, order=order)

    def _load(self, tick: Tick, clip: str, rows: str) -> None:
        values = np.frombuffer(base64.b64decode(rows), "<f4").reshape(-1, WIDTH)
        if len(values) < 2 or not np.isfinite(values).all():
            raise XrappError("A clip needs two frames or more, with no gaps.")
        self.clips[identifier("clip", clip)] = values.copy()

    def _follow(self, tick: Tick, key: str, value: Any) -> None:
        """Take what the room holds under `CHANNEL/NAME` or `spec/NAME`. A peer's nonsense changes nothing."""
        channel, _, name = key.partition("/")
        with suppress(XrappError, TypeError):
            if channel != "spec":
                if value is not None and (order := checked(value)) not in self._find(name).orders.values():
                    self._find(name).obey(order)
            elif value is None and name in self.members:
                self._forget(tick, name)
            elif value is not None and name not in self.members:
                self._create(dict(value, name=name), is_new=False)
