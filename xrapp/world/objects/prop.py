"""`[[prop]]`: small things that hands pick up, pass on and throw."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from xrapp.errors import XrappError, suggest
from xrapp.files import folded
from xrapp.formats.toml_table import Table
from xrapp.formats.values import extents, identifier, pose_of
from xrapp.hands.hand import ShownHand
from xrapp.interact import prop_dynamics
from xrapp.interact.prop import IN_HAND, SHARED_PREFIX, Matter, Mode, Prop
from xrapp.interact.prop_dynamics import Dynamics
from xrapp.interact.prop_grasp import CATCHING_REACH, Feeling, Grasp, distance, is_closed
from xrapp.interact.prop_physics import Solid
from xrapp.interact.surface import normal
from xrapp.rig.humanoid import SIDES
from xrapp.snapshot import Nested, Snapshot, keys
from xrapp.spatial.pose import Pose
from xrapp.tracking import stream as streams
from xrapp.tracking.fields import POSE, Column, Many, One, Record, Text
from xrapp.tracking.frame import Command
from xrapp.world.looks import (
    LARGEST,
    MATTER_RANGES,
    SMALLEST,
    Look,
    described,
    form_of,
    look_of,
    model_size,
    prepare,
)
from xrapp.world.objects.model import find_named
from xrapp.world.part import Context, Part
from xrapp.world.scene import Kind, Scene, by_id, read_colour, read_heading, read_position
from xrapp.world.shapes import BUILT_IN, Shape
from xrapp.world.solid_models import SolidModel
from xrapp.world.state import PropState
from xrapp.world.tick import Tick

MAX_PROPS = 256

_KEYS = ("id", "position", "heading", "size", "shape", "colour", "model", *MATTER_RANGES)
_OFFER_REACH, _OFFER_SPEED = 0.25, 1.2
"""A prop that is let go within these metres of someone's hand, and under these m/s, may be meant for them."""
_OFFER_SECONDS, _TAKEN_SECONDS = 0.5, 1.5
"""How long it then waits, and how long after their hand was seen closed on it."""
_SETTING_DOWN = 0.4
"""Under these m/s a prop that is let go just above something is set down, or tremor would roll it off."""
_UNWATCHED = -1
"""In place of the count of jumps, while there is no prop that one could concern."""
_FOUND_AFAR = 0.1
"""Metres. A hand that is found again further than this from where it was lost has its prop at once."""


class PropSpec(NamedTuple):
    id: str
    look: Look
    """With the pose at which it begins."""


class Props(Part):
    """A prop stays where it is put, even in the air, until it is touched."""

    name = "props"
    stored = keys(grasps=Nested("_grasps"), jumps="_jumps", clasped="_clasped", carriers="_carriers")

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._listed = dict(world.scene.all(PropSpec))
        self.props = {id: look.prop(id) for id, look in self._listed.items()}
        self._grasps = [Grasp() for _ in SIDES]
        self._jumps = world.me.jumps
        self._clasped: dict[str, float] = {}
        """When someone else's hand was last seen closed on each prop that is in ours."""
        self._carriers: dict[str, str] = {}
        """The name of the character who carries each prop."""
        self._mine: dict[str, Prop] = {}
        self.feelings = [Feeling() for _ in SIDES]
        """What each hand is near in this tick, which `Contacts` has found."""
        self._states: dict[str, PropState] = {}
        self._shapes: dict[str, Shape] = {}
        self._unshown = dict.fromkeys(self.props)
        self._others: list[Shape] = []
        self._solids: list[Solid] = []
        """What earlier parts show, such as doors, as `Dynamics` takes it."""
        self._dynamics = Dynamics(partial(_scenery, world.scene), self._loosen)

    @property
    def shapes(self) -> dict[str, Shape]:
        """Each prop's, as it is now."""
        for id in self._unshown:
            self._show(self.props[id])
        self._unshown.clear()
        return self._shapes

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "add_prop": self._add,
            "move_prop": self._move,
            "remove_prop": self._remove,
            "room_prop": lambda tick, id, look, file="": self._follow(_changes_in(id, look), file),
        }

    def carry(self, id: str, pose: Pose | None) -> None:
        """Put a prop at a tracked body's world pose. No hand can move it until the pose is None."""
        prop = self._find(id)
        if pose is None:
            if prop.ownership.is_mine and prop.mode == Mode.CARRIED:
                prop.enter(Mode.RESTING)
        elif pose.is_finite and (prop.ownership.is_mine or prop.mode != Mode.CARRIED):
            if prop.mode != Mode.CARRIED:
                self._claim(prop, Mode.CARRIED)
            prop.move_to(pose)
        self._note(prop)

    def led_by(self, side: int) -> str:
        """Return the id of the prop that moves with a local hand, or empty."""
        return self._grasps[side].id if self._grasps[side].leads else ""

    def loosen(self, *ids: str) -> None:
        """Hand props over to physics, as a touch does."""
        for prop in map(self._find, ids):
            if prop.mode == Mode.RESTING:
                self._claim(prop, Mode.FLYING)

    def holder(self, id: str) -> str:
        """Return the name of the person or character who has a prop in their hand, or empty."""
        prop = self._find(id)
        in_hand = self.world.me.name if prop.ownership.is_mine else prop.ownership.owner
        return self._carriers.get(id, in_hand if prop.mode in IN_HAND else "")

    def name_holder(self, id: str, name: str) -> None:
        """Show a carried prop as in a character's hand, or with no name as nobody's."""
        self._carriers = {key: each for key, each in (self._carriers | {id: name}).items() if each}
        if id in self.props:
            self._unshown[id] = None

    @property
    def is_idle(self) -> bool:
        return self._jumps == _UNWATCHED and not self.props

    def step(self, tick: Tick) -> None:
        has_jumped, self._jumps = self._jumps not in (self.world.me.jumps, _UNWATCHED), self.world.me.jumps
        for command in tick.frame.commands:
            if command.name == "peer_event" and "prop" in command.text:
                self._follow(_recorded_changes_in(command))
        for update in tick.frame.shared:
            prop = (
                self.props.get(update.id[len(SHARED_PREFIX) :])
                if update.id.startswith(SHARED_PREFIX)
                else None
            )
            if prop is not None and prop.receive(update, tick.me.name, tick.dt):
                self._note(prop)
        if not (self.props or self._dynamics.is_running or any(grasp.id for grasp in self._grasps)):
            self._jumps = _UNWATCHED
            return
        if tick.shapes != self._others:
            self._note_others(tick.shapes)
        goals = self._close_hands(tick, has_jumped)
        self._dynamics.step(self.props, tick.dt, self._solids, tick.me.hands, self.feelings, goals)
        self._open_hands(tick, has_jumped)
        self.feelings = [Feeling(), Feeling()]
        for prop in list(self._mine.values()):
            self._step_mine(tick, prop)
        tick.shapes += self.shapes.values()
        tick.props += self._states.values()

    def snapshot(self) -> Snapshot:
        props = [prop.snapshot() for prop in self.props.values()]
        physics = {"dynamics": self._dynamics.snapshot(), "digest": self.world.scene.digest}
        return (
            super().snapshot()
            | {"scene": list(self._listed), "props": props, "mine": list(self._mine)}
            | physics
        )

    def restore(self, snapshot: Snapshot) -> None:
        """The props that the two scenes do not share are this one's."""
        super().restore(snapshot)
        listed, earlier = self._listed, snapshot["scene"]
        props = map(Prop.restored, snapshot["props"])
        self.props = {prop.id: prop for prop in props if prop.id in listed or prop.id not in earlier}
        self.props |= {id: look.prop(id) for id, look in listed.items() if id not in earlier}
        self._mine = {id: self.props[id] for id in snapshot["mine"] if id in self.props}
        self._states, self._shapes, self._unshown = {}, {}, dict.fromkeys(self.props)
        if is_same := snapshot.get("digest") == self.world.scene.digest:
            self._dynamics.restore(snapshot["dynamics"])
        if not is_same or (snapshot["dynamics"]["simulation"] and not self._dynamics.is_running):
            self._dynamics.restart(self._mine)

    def warm_up(self) -> None:
        probe = Prop("", "box", (1.0, 1.0, 1.0), (1.0, 1.0, 1.0), Pose())
        normal(probe.form.surface, (probe.distance((0.0, 0.0, 0.0)), 0.0, 0.0))
        prop_dynamics.warm_up()
        for prop in self.props.values():
            self._prepare(prop)

    def _note_others(self, shapes: list[Shape]) -> None:
        known = (
            dict(zip(map(id, self._others), self._solids)) if len(self._others) == len(self._solids) else {}
        )
        self._solids = [each for shape in shapes if (each := known.get(id(shape)) or _solid(shape))]
        self._others = list(shapes)

    def _prepare(self, prop: Prop) -> None:
        prepare(prop.form)
        self._dynamics.prepare()

    def _close_hands(self, tick: Tick, has_jumped: bool) -> dict[str, Pose]:
        """Let the hands take props. Return where each would have the prop that it moves."""
        for side, grasp, shown in zip(SIDES, self._grasps, tick.me.hands):
            grasp.sense(shown, self.feelings[side], tick.dt)
            if shown and not grasp.id and (prop := grasp.find(shown, self.props, self.feelings[side])):
                grasp.id = prop.id
                tick.say("prop_grabbed", id=prop.id, hand=side.label)
                self._take(prop, grasp, shown)
        goals = {}
        for grasp, shown in zip(self._grasps, tick.me.hands):
            prop = self.props.get(grasp.id)
            grasp.leads &= prop is not None and prop.ownership.is_mine and prop.mode == Mode.HELD
            if prop is not None and grasp.leads:
                goals[prop.id] = grasp.goal(shown, prop)
                prop.ownership.grabs += has_jumped  # A room blends no two poses whose counts differ.
                is_far = math.dist(goals[prop.id].position, prop.pose.position) > _FOUND_AFAR
                if has_jumped or (is_far and grasp.is_just_found):
                    prop.move_to(goals[prop.id])
                    self._note(prop)
        return goals

    def _open_hands(self, tick: Tick, has_jumped: bool) -> None:
        for side, grasp, shown in zip(SIDES, self._grasps, tick.me.hands):
            prop = self.props.get(grasp.id)
            if prop is not None and grasp.leads:
                grasp.trace(prop, tick.frame.time, has_jumped)
            if grasp.id and grasp.lets_go(shown, prop):
                if prop is not None and grasp.leads:
                    self._let_go(tick, prop, grasp)
                elif prop is not None:
                    self._unshown[prop.id] = None
                tick.say("prop_released", id=grasp.id, hand=side.label)
                grasp.open()
        for grasp, shown in zip(self._grasps, tick.me.hands):
            if shown and grasp.id and not grasp.leads and grasp.can_take_over(shown, self.props[grasp.id]):
                self._take(self.props[grasp.id], grasp, shown)

    def _take(self, prop: Prop, grasp: Grasp, shown: ShownHand) -> None:
        if prop.mode == Mode.CARRIED:
            self._unshown[prop.id] = None  # Only its holder changes.
            return
        if prop.ownership.is_mine and prop.mode in IN_HAND:
            prop.enter(Mode.HELD)
        else:
            self._claim(prop, Mode.HELD)
        for other in self._grasps:
            other.leads &= other.id != prop.id
        grasp.lead(shown, prop)
        self._note(prop)

    def _let_go(self, tick: Tick, prop: Prop, grasp: Grasp) -> None:
        velocity, spin = grasp.throw()
        is_near = any(distance(shown, prop) < _OFFER_REACH for shown in _hands_near(tick, prop))
        if is_near and (math.hypot(*velocity) < _OFFER_SPEED or self._is_clasped(tick, prop, _OFFER_SECONDS)):
            prop.enter(Mode.OFFERED)
        elif math.hypot(*velocity) < _SETTING_DOWN and self._dynamics.is_near_support(prop):
            prop.enter(Mode.FLYING)
        else:
            prop.enter(Mode.FLYING, velocity, spin)
        prop.seconds = -tick.dt  # It has moved with the hand in this tick.
        self._note(prop)

    def _step_mine(self, tick: Tick, prop: Prop) -> None:
        prop.seconds += tick.dt
        if prop.mode in IN_HAND:
            if any(
                is_closed(shown) and distance(shown, prop) < 2 * CATCHING_REACH
                for shown in _hands_near(tick, prop)
            ):
                self._clasped[prop.id] = tick.frame.time
            patience = _TAKEN_SECONDS if self._is_clasped(tick, prop, prop.seconds + 0.1) else _OFFER_SECONDS
            if prop.mode == Mode.OFFERED and prop.seconds > patience:
                prop.enter(Mode.FLYING)
                self._note(prop)
        tick.shared.append(prop.listed(tick.me.name))
        if prop.mode in (Mode.RESTING, Mode.PLACED):
            prop.mode, prop.ownership.is_mine = Mode.RESTING, False
            del self._mine[prop.id]
        if prop.id not in self._unshown and self._states[prop.id].pose is not prop.pose:
            self._unshown[prop.id] = None

    def _is_clasped(self, tick: Tick, prop: Prop, seconds: float) -> bool:
        return tick.frame.time - self._clasped.get(prop.id, -math.inf) <= seconds

    def _claim(self, prop: Prop, mode: Mode) -> None:
        if prop.mode == Mode.RESTING and mode != Mode.HELD:
            self._dynamics.vacate(prop)
        prop.claim(mode)
        self._note(prop)

    def _loosen(self, prop: Prop) -> None:
        prop.claim(Mode.FLYING)
        self._mine[prop.id] = prop

    def _note(self, prop: Prop, is_new: bool = False) -> None:
        """Keep track of a prop that something other than physics has changed."""
        self._unshown[prop.id] = None
        self._dynamics.note(prop.id, is_new)
        if prop.ownership.is_mine:
            self._mine[prop.id] = prop
        else:
            self._mine.pop(prop.id, None)

    def _show(self, prop: Prop) -> None:
        holder = self.holder(prop.id)
        if not holder and prop.mode == Mode.CARRIED and any(grasp.id == prop.id for grasp in self._grasps):
            holder = self.world.me.name
        self._states[prop.id] = PropState(prop.id, prop.pose, holder)
        _, size, model = prop.form
        self._shapes[prop.id] = Shape("model" if model else prop.kind, prop.pose, size, prop.colour, model)

    def _find(self, id: str) -> Prop:
        if id not in self.props:
            raise XrappError(f"There is no prop {id!r}. {suggest(str(id), self.props)}")
        return self.props[id]

    def _add(self, tick: Tick, id: str, **look: Any) -> None:
        prop = self._create(identifier("id", id), look_of(**look))
        prop.mode = Mode.PLACED  # Nothing lay on it.
        self._move(tick, id, *prop.pose)
        tick.say("prop_added", **described(prop))

    def _create(self, id: str, look: Look) -> Prop:
        prop = look.prop(id)
        self._prepare(prop)
        if id in self.props:
            prop.ownership.grabs = self.props[id].ownership.grabs
            self._dynamics.vacate(self.props[id])
        elif len(self.props) >= MAX_PROPS:
            raise XrappError(f"There are {MAX_PROPS} props already, which is the limit. Remove some.")
        self.props[id] = prop
        self._note(prop, is_new=True)
        return prop

    def _move(self, tick: Tick, id: str, position: Any, rotation: Any = None) -> None:
        prop = self._find(id)
        pose = pose_of(position, prop.pose.rotation if rotation is None else rotation)
        counts = (update.grab for update in tick.frame.shared if update.id == SHARED_PREFIX + id)
        prop.ownership.grabs = max(prop.ownership.grabs, next(counts, 0))
        self._carriers.pop(id, None)
        self._claim(prop, Mode.PLACED)
        prop.move_to(pose)

    def _remove(self, tick: Tick, id: str) -> None:
        if id in self.props:  # A peer's news of the same may have come first.
            self._forget(self.props[id])
            tick.say("prop_removed", id=id)

    def _forget(self, prop: Prop) -> None:
        self._dynamics.vacate(prop)
        prop.ownership.is_mine = False
        self._note(self.props.pop(prop.id))
        for each in (self._clasped, self._carriers, self._unshown, self._states, self._shapes):
            each.pop(prop.id, None)

    def _follow(self, changes: dict[str, Look | None], file: str = "") -> None:
        """Add, change and remove as the room has. Where a prop lies is settled with its ownership.

        A peer gives only a model's name. `file` is the one of that name that the room's driver has found.
        """
        for id, look in changes.items():
            prop = self.props.get(id)
            if look is None:
                if prop:
                    self._forget(prop)
                continue
            look = look._replace(model=look.model and (self._known_model(look.model) or file))
            if prop:
                prop.kind, _, prop.size, prop.colour, _ = look.shape
                prop.model, prop.matter, prop.form = look.model, look.matter, look.form
                self._note(prop, is_new=True)
            elif len(self.props) < MAX_PROPS:
                self._create(id, look)

    def _known_model(self, model: str) -> str:
        known = [each.model for each in self.props.values()] + [each.model for each in self._listed.values()]
        known += [each.model for each in self.world.scene.models]
        return next((each for each in known if folded(PureWindowsPath(each).name) == folded(model)), "")


def _scenery(scene: Scene) -> list[Solid]:
    shapes = [*scene.solids, *(each.shape for each in scene.all(SolidModel))]
    return list(filter(None, map(_solid, shapes)))


def _solid(shape: Shape) -> Solid | None:
    return (form, shape.pose) if (form := form_of(shape)) else None


def _hands_near(tick: Tick, prop: Prop) -> list[ShownHand]:
    """Return the other people's hands that are worth measuring."""
    hands = (shown for person in tick.others for shown in person.hands if shown is not None)
    reach = 2 * _OFFER_REACH + sum(prop.size)
    return [
        shown for shown in hands if math.dist(shown.hand.joints[0, :3].tolist(), prop.pose.position) < reach
    ]


def _changes_in(id: Any, look: Any) -> dict[str, Look | None]:
    """Return a prop's look, or None if it is removed. A peer's nonsense changes nothing."""
    try:
        return {identifier("id", id): None if look is None else look_of(**look)}
    except (XrappError, TypeError):
        return {}


def _recorded_changes_in(command: Command) -> dict[str, Look | None]:
    """The same for a recording made under version 1 of the protocol, where peers' events carried props."""
    arguments = command.arguments
    if "origin" in arguments:
        return {}
    try:
        name, data = arguments["name"], arguments["data"]
        added = {"prop_added": [data], "props_known": data.get("added", ())}.get(name, ())
        removed = {"prop_removed": [data.get("id")], "props_known": data.get("removed", ())}.get(name, ())
        changes: dict[str, Look | None] = {}
        for look in added:
            look.pop("person", None)
            changes |= _changes_in(look.pop("id"), look)
        for id in removed:
            changes |= _changes_in(id, None)
    except (TypeError, KeyError, AttributeError):
        return {}
    return changes


def _read(document: Table, scene: Scene) -> None:
    for id, table in by_id(document.tables("prop", _KEYS, MAX_PROPS)).items():
        pose = Pose(read_position(table), Pose.on_floor(0, 0, read_heading(table)).rotation)
        size = table.checked("size", (0.06, 0.06, 0.06), extents, 3, SMALLEST, LARGEST)
        kind, model = table.choice("shape", BUILT_IN, "box"), table.text("model", "")
        if model:
            table.parsed["model"] = folded(
                PureWindowsPath(model).name
            )  # Its folder differs between machines.
        usual = Matter.usual(kind)._asdict()
        stated = {key: table.number(key, usual[key], *MATTER_RANGES[key]) for key in usual if key in table}
        shape = Shape(kind, pose, size, read_colour(table, (0.9, 0.45, 0.15)))
        scene.objects.append(PropSpec(id, Look(shape, model, Matter(**usual | stated))))


def _locate(document: Table, folder: Path) -> None:
    document.values["prop"] = [_located(each, folder) for each in document.tables("prop", _KEYS, MAX_PROPS)]


def _located(table: Table, folder: Path) -> dict[str, Any]:
    """Give a model its whole path and its extents, so that a recording has those without the file."""
    if "model" not in table:
        return table.values
    path = str(find_named(table, "model", folder).resolve())
    try:
        size = model_size(path, table.values.get("size"))
    except XrappError as error:
        raise table.error(str(error)) from None
    return table.values | {"model": path, "size": list(size)}


_PROP = Record(
    "Prop", PropState, (Text("id"), One("pose", POSE), Text("holder", column=Column("holder", ("holder",))))
)
PROPS = streams.Stream("prop", Many("props", _PROP, recurs=True), (streams.Table("props", _PROP.columns),))

KIND = Kind("prop", _read, PROPS, _locate)
