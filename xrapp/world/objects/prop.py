"""`[[prop]]`: small things that hands pick up, pass on and throw."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.formats.toml_table import Table
from xrapp.formats.values import extents, identifier, pose_of
from xrapp.hands.hand import ShownHand
from xrapp.interact.prop import IN_HAND, SHARED_PREFIX, Mode, Prop
from xrapp.interact.prop_flight import FLOOR
from xrapp.interact.prop_grasp import REACH, Grasp, distance, is_closed
from xrapp.rig.humanoid import SIDES
from xrapp.snapshot import Nested, Snapshot, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking import stream as streams
from xrapp.tracking.fields import POSE, Column, Many, One, Record, Text
from xrapp.tracking.frame import Command
from xrapp.world.part import Context, Part
from xrapp.world.scene import Kind, Scene, by_id, read_colour, read_heading, read_position
from xrapp.world.shapes import BUILT_IN, Shape, shape_of
from xrapp.world.state import PropState
from xrapp.world.tick import Tick

MAX_PROPS = 256

_OFFER_REACH, _OFFER_SPEED = 0.25, 1.2
"""A prop that is let go within these metres of someone's hand, and under these m/s, may be meant for them."""
_OFFER_SECONDS, _TAKEN_SECONDS = 0.5, 1.5
"""How long it then waits, and how long after their hand was seen closed on it."""


class PropSpec(NamedTuple):
    id: str
    shape: Shape
    """Where it begins."""


class Props(Part):
    """A prop stays where it is put, even in the air, until a hand has had it."""

    name = "props"
    stored = keys(grasps=Nested("_grasps"), jumps="_jumps", clasped="_clasped", carriers="_carriers")

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._listed = dict(world.scene.all(PropSpec))
        self.props = {id: _prop(id, shape) for id, shape in self._listed.items()}
        self._grasps = [Grasp() for _ in SIDES]
        self._jumps = world.me.jumps
        self._clasped: dict[str, float] = {}
        """When someone else's hand was last seen closed on each prop that is in ours."""
        self._carriers: dict[str, str] = {}
        """The name of the character who carries each prop."""
        self._mine: dict[str, Prop] = {}
        self._shown: dict[str, tuple[PropState, Shape]] = {}
        self._lists: tuple[list[PropState], list[Shape]] | None = None
        self._solids = np.array([FLOOR, *map(_box, world.scene.solids)])

    @property
    def shapes(self) -> dict[str, Shape]:
        return {id: Shape(each.kind, each.pose, each.size) for id, each in self.props.items()}

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "add_prop": self._add,
            "move_prop": self._move,
            "remove_prop": self._remove,
            "room_prop": lambda tick, id, look: self._follow(_changes_in(id, look)),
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

    def holder(self, id: str) -> str:
        """Return the name of the person or character who has a prop in their hand, or empty."""
        prop = self._find(id)
        in_hand = self.world.me.name if prop.ownership.is_mine else prop.ownership.owner
        return self._carriers.get(id, in_hand if prop.mode in IN_HAND else "")

    def name_holder(self, id: str, name: str) -> None:
        """Show a carried prop as in a character's hand, or with no name as nobody's."""
        self._carriers = {key: each for key, each in (self._carriers | {id: name}).items() if each}
        if id in self.props:
            self._note(self.props[id])

    def step(self, tick: Tick) -> None:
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
        self._step_hands(tick)
        for prop in list(self._mine.values()):
            self._step_mine(tick, prop)
        if self._lists is None:
            shown = [self._shown.get(id) or self._show(prop, tick) for id, prop in self.props.items()]
            self._lists = [state for state, _ in shown], [shape for _, shape in shown]
        tick.props += self._lists[0]
        tick.shapes += self._lists[1]

    def snapshot(self) -> Snapshot:
        props = [prop.snapshot() for prop in self.props.values()]
        return super().snapshot() | {"scene": list(self._listed), "props": props, "mine": list(self._mine)}

    def restore(self, snapshot: Snapshot) -> None:
        """The props that the two scenes do not share are this one's."""
        super().restore(snapshot)
        listed, earlier = self._listed, snapshot["scene"]
        props = map(Prop.restored, snapshot["props"])
        self.props = {prop.id: prop for prop in props if prop.id in listed or prop.id not in earlier}
        self.props |= {id: _prop(id, shape) for id, shape in listed.items() if id not in earlier}
        self._mine = {id: self.props[id] for id in snapshot["mine"] if id in self.props}
        self._shown, self._lists = {}, None

    def warm_up(self) -> None:
        _prop("", Shape("box", Pose(), (1.0, 1.0, 1.0))).fall(self._solids, 0.01)

    def _step_hands(self, tick: Tick) -> None:
        has_jumped, self._jumps = self._jumps != self.world.me.jumps, self.world.me.jumps
        for side, grasp, shown in zip(SIDES, self._grasps, tick.me.hands):
            grasp.sense(shown, tick.dt)
            if not grasp.id:
                continue
            prop = self.props.get(grasp.id)
            grasp.leads &= prop is not None and prop.ownership.is_mine and prop.mode == Mode.HELD
            if prop is not None and grasp.leads:
                grasp.move(shown, prop, tick.frame.time, has_jumped)
                prop.ownership.grabs += has_jumped  # A room blends no two poses whose counts differ.
            if grasp.lets_go(shown, prop):
                if prop is not None and grasp.leads:
                    self._let_go(tick, prop, grasp)
                tick.say("prop_released", id=grasp.id, hand=side.label)
                grasp.id, grasp.leads = "", False
        for side, grasp, shown in zip(SIDES, self._grasps, tick.me.hands):
            if shown is None:
                continue
            if not grasp.id and (prop := grasp.find(shown, self.props)):
                grasp.id = prop.id
                tick.say("prop_grabbed", id=prop.id, hand=side.label)
                self._take(prop, grasp, shown)
            elif grasp.id and not grasp.leads and grasp.can_take_over(shown, self.props[grasp.id]):
                self._take(self.props[grasp.id], grasp, shown)

    def _take(self, prop: Prop, grasp: Grasp, shown: ShownHand) -> None:
        if prop.mode == Mode.CARRIED:
            return
        if prop.ownership.is_mine and prop.mode in IN_HAND:
            prop.enter(Mode.HELD)
        else:
            self._claim(prop, Mode.HELD)
        for other in self._grasps:
            other.leads &= other.id != prop.id
        grasp.lead(shown, prop)

    def _let_go(self, tick: Tick, prop: Prop, grasp: Grasp) -> None:
        velocity, spin = grasp.throw()
        is_near = any(distance(shown, prop) < _OFFER_REACH for shown in _hands_near(tick, prop))
        if is_near and (math.hypot(*velocity) < _OFFER_SPEED or self._is_clasped(tick, prop, _OFFER_SECONDS)):
            prop.enter(Mode.OFFERED)
        else:
            prop.enter(Mode.FLYING, velocity, spin)
        prop.seconds = -tick.dt  # It has moved with the hand in this tick.

    def _step_mine(self, tick: Tick, prop: Prop) -> None:
        prop.seconds += tick.dt
        if prop.mode in IN_HAND:
            if any(
                is_closed(shown) and distance(shown, prop) < 2 * REACH for shown in _hands_near(tick, prop)
            ):
                self._clasped[prop.id] = tick.frame.time
            patience = _TAKEN_SECONDS if self._is_clasped(tick, prop, prop.seconds + 0.1) else _OFFER_SECONDS
            if prop.mode == Mode.OFFERED and prop.seconds > patience:
                prop.enter(Mode.FLYING)
        elif prop.mode == Mode.FLYING and prop.seconds > 0:
            prop.fall(self._obstacles(tick, prop), tick.dt)
        tick.shared.append(prop.listed(tick.me.name))
        if prop.mode in (Mode.RESTING, Mode.PLACED):
            prop.mode, prop.ownership.is_mine = Mode.RESTING, False
        self._note(prop)

    def _is_clasped(self, tick: Tick, prop: Prop, seconds: float) -> bool:
        return tick.frame.time - self._clasped.get(prop.id, -math.inf) <= seconds

    def _obstacles(self, tick: Tick, prop: Prop) -> Floats:
        """Return the scene's solids, the boxes that earlier parts show, and the props that lie nearby."""
        at, reach = prop.pose.position, sum(prop.size) + math.hypot(*prop.velocity) * tick.dt

        def is_near(thing: Shape | Prop) -> bool:
            return math.dist(thing.pose.position, at) < reach + sum(thing.size)

        rows = [_box(shape) for shape in tick.shapes if shape.kind == "box" and is_near(shape)]
        rows += [each.box for each in self.props.values() if each.mode == Mode.RESTING and is_near(each)]
        return np.concatenate([self._solids, rows]) if rows else self._solids

    def _claim(self, prop: Prop, mode: Mode) -> None:
        was_resting = prop.mode == Mode.RESTING
        prop.claim(mode)
        self._note(prop)
        if was_resting:
            self._drop_what_lies_on(prop)

    def _drop_what_lies_on(self, prop: Prop) -> None:
        x, y, z, *_, wide, high, deep = prop.box
        for other in self.props.values():
            apart = math.dist(other.pose.position, prop.pose.position)
            if other.mode == Mode.RESTING and 0 < apart < sum(prop.size) + sum(other.size):
                ox, oy, oz, *_, other_high, _ = other.box
                if abs(ox - x) <= wide and abs(oz - z) <= deep and abs(oy - other_high - y - high) < 0.002:
                    self._claim(other, Mode.FLYING)

    def _note(self, prop: Prop) -> None:
        """Keep track of a prop that has changed."""
        self._shown.pop(prop.id, None)
        self._lists = None
        if prop.ownership.is_mine:
            self._mine[prop.id] = prop
        else:
            self._mine.pop(prop.id, None)

    def _show(self, prop: Prop, tick: Tick) -> tuple[PropState, Shape]:
        holder = (
            (tick.me.name if prop.ownership.is_mine else prop.ownership.owner) if prop.mode in IN_HAND else ""
        )
        if prop.mode == Mode.CARRIED and any(grasp.id == prop.id for grasp in self._grasps):
            holder = tick.me.name
        self._shown[prop.id] = (
            PropState(prop.id, prop.pose, self._carriers.get(prop.id, holder)),
            Shape(prop.kind, prop.pose, prop.size, prop.colour),
        )
        return self._shown[prop.id]

    def _find(self, id: str) -> Prop:
        if id not in self.props:
            raise XrappError(f"There is no prop {id!r}. {suggest(str(id), self.props)}")
        return self.props[id]

    def _add(self, tick: Tick, id: str, **look: Any) -> None:
        prop = self._create(identifier("id", id), shape_of(**look))
        self._move(tick, id, *prop.pose)
        tick.say("prop_added", **_described(prop))

    def _create(self, id: str, shape: Shape) -> Prop:
        prop = _prop(id, shape)
        if id in self.props:
            prop.ownership.grabs = self.props[id].ownership.grabs
        elif len(self.props) >= MAX_PROPS:
            raise XrappError(f"There are {MAX_PROPS} props already, which is the limit. Remove some.")
        self.props[id] = prop
        self._note(prop)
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
        self._drop_what_lies_on(prop)
        prop.ownership.is_mine = False
        self._note(self.props.pop(prop.id))
        self._clasped.pop(prop.id, None)

    def _follow(self, changes: dict[str, Shape | None]) -> None:
        """Add, change and remove as the room has. Where a prop lies is settled with its ownership."""
        for id, shape in changes.items():
            prop = self.props.get(id)
            if prop and shape is None:
                self._forget(prop)
            elif prop and shape:
                prop.kind, prop.size, prop.colour = shape.kind, shape.size, shape.colour
                self._note(prop)
            elif shape and len(self.props) < MAX_PROPS:
                self._create(id, shape)


def _prop(id: str, shape: Shape) -> Prop:
    return Prop(id, shape.kind, shape.size, shape.colour, shape.pose)


def _box(shape: Shape) -> tuple[float, ...]:
    return (*shape.pose.position, *shape.pose.rotation, *(side / 2 for side in shape.size))


def _hands_near(tick: Tick, prop: Prop) -> list[ShownHand]:
    """Return the other people's hands that are worth measuring."""
    hands = (shown for person in tick.others for shown in person.hands if shown is not None)
    reach = 2 * _OFFER_REACH + sum(prop.size)
    return [
        shown for shown in hands if math.dist(shown.hand.joints[0, :3].tolist(), prop.pose.position) < reach
    ]


def _described(prop: Prop) -> dict[str, Any]:
    position, rotation = ([round(value, 5) for value in each] for each in prop.pose)
    look = {"shape": prop.kind, "size": prop.size, "colour": prop.colour}
    return {"id": prop.id, "position": position, "rotation": rotation, **look}


def _changes_in(id: Any, look: Any) -> dict[str, Shape | None]:
    """Return a prop's shape, or None if it is removed. A peer's nonsense changes nothing."""
    try:
        return {identifier("id", id): None if look is None else shape_of(**look)}
    except (XrappError, TypeError):
        return {}


def _recorded_changes_in(command: Command) -> dict[str, Shape | None]:
    """The same for a recording made under version 1 of the protocol, where peers' events carried props."""
    arguments = command.arguments
    if "origin" in arguments:
        return {}
    try:
        name, data = arguments["name"], arguments["data"]
        added = {"prop_added": [data], "props_known": data.get("added", ())}.get(name, ())
        removed = {"prop_removed": [data.get("id")], "props_known": data.get("removed", ())}.get(name, ())
        changes: dict[str, Shape | None] = {}
        for look in added:
            look.pop("person", None)
            changes |= _changes_in(look.pop("id"), look)
        for id in removed:
            changes |= _changes_in(id, None)
    except (TypeError, KeyError, AttributeError):
        return {}
    return changes


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("prop", ("id", "position", "heading", "size", "shape", "colour"), MAX_PROPS)
    for id, table in by_id(tables).items():
        pose = Pose(read_position(table), Pose.on_floor(0, 0, read_heading(table)).rotation)
        size = table.checked("size", (0.06, 0.06, 0.06), extents, 3, 0.001, 10)
        shape = Shape(
            table.choice("shape", BUILT_IN, "box"), pose, size, read_colour(table, (0.9, 0.45, 0.15))
        )
        scene.objects.append(PropSpec(id, shape))


_PROP = Record(
    "Prop", PropState, (Text("id"), One("pose", POSE), Text("holder", column=Column("holder", ("holder",))))
)
PROPS = streams.Stream("prop", Many("props", _PROP, recurs=True), (streams.Table("props", _PROP.columns),))

KIND = Kind("prop", _read, PROPS)
