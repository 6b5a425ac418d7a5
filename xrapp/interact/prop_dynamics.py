"""Which props move by physics: what wakes them, and when they come to rest.

A resting prop is a fixed body. That keeps it exactly where it was put, and makes a pile cost only what is
stirred. It also tells a room whose it is: only this side's hands and props wake a prop, and so claim it.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from xrapp.hands.hand import HandStatus, ShownHand
from xrapp.interact.prop import Mode, Prop
from xrapp.interact.prop_grasp import Feeling, encloses, reaches_for
from xrapp.interact.prop_physics import ANCHORS, TOUCH, Role, Simulation, Solid, joined
from xrapp.interact.prop_shape import Form
from xrapp.kernels import kernel
from xrapp.snapshot import Snapshot, Stored, Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import add, dot, put, scale, sub, vec_at
from xrapp.spatial.types import Floats, Vec3

_ROLES: dict[Mode, Role] = {Mode.HELD: "held", Mode.FLYING: "loose", Mode.CARRIED: "carried"}
_STIR = 0.001
"""Metres that a prop moves before it wakes what it touches."""
_CREEP = 2e-5
"""Metres in a tick that count as no movement at all."""
_STILL_SECONDS, _LONGEST_FLIGHT = 0.25, 30.0
"""A prop rests once it has not stirred for the first, or after the second if it is wedged and shaking."""
_IDLE_SECONDS = 5.0
"""After that long with nothing to do the simulation is dropped, and snapshots are small again."""
_SUNK, _HELD_BACK = 0.004, 0.03
"""A hand goes through a prop if it appears this many metres inside, or a finger is held back this far."""
_FASTEST_HAND = 6.0
"""Metres a second, beyond which a hand has jumped."""
_TREMOR_HALF_LIFE, _TREMOR = 0.015, 0.02
"""The hand that pushes is smoothed over these seconds, and less as it nears these metres of lag."""
_HOVER = 0.02
"""Metres of air under a prop, from which it counts as hanging there."""
_LONGEST_REACH = 0.05
_NUDGE = 1e-6
_ZERO, _UP, _DOWN = (0.0, 0.0, 0.0), (0.0, _NUDGE, 0.0), (0.0, -_NUDGE, 0.0)
_SIDEWAYS = ((_NUDGE, 0.0, 0.0), (-_NUDGE, 0.0, 0.0), (0.0, 0.0, _NUDGE), (0.0, 0.0, -_NUDGE))


def warm_up() -> None:
    joints = np.zeros((1, 7), np.float32)
    _smoothed(joints, joints, 0.0)


def _solids(stored: Iterable[Any]) -> list[Solid]:
    return [(Form(*frozen(form)), Pose.restored(pose)) for form, pose in stored]


class Dynamics(Stored):
    stored = keys(
        changed="_changed",
        vacated=Via("_vacated", _solids),
        solids=Via("_solids", _solids),
        stirred=Via(
            "_stirred", lambda all: {id: (Pose.restored(pose), age) for id, (pose, age) in all.items()}
        ),
        unmoved="_unmoved",
        passing="_passing",
        pushed="_pushed",
        joints=Via("_joints", list),
        idle="_idle",
    )

    def __init__(self, scenery: Callable[[], Sequence[Solid]], claim: Callable[[Prop], None]) -> None:
        """`scenery` is asked once props need it. `claim` makes a prop this side's, and lets it fly."""
        self._fixed, self._claim = scenery, claim
        self._scenery: list[tuple[Any, Pose]] | None = None
        self._simulation: Simulation | None = None
        self._props: Mapping[str, Prop] = {}
        self._changed: dict[str, bool] = {}
        """The props whose bodies are out of date, and for each whether it must be made anew."""
        self._vacated: list[Solid] = []
        self._solids: list[Solid] = []
        self._stirred: dict[str, tuple[Pose, float]] = {}
        """For each prop that can move, where it last woke its neighbours, and how many seconds ago."""
        self._unmoved: list[str] = []
        """Those of them that are still where they rested."""
        self._passing: list[list[str]] = [[], []]
        """The props that each hand goes through, until it is clear of them."""
        self._pushed: list[str] = []
        self._joints: list[Floats | None] = [None, None]
        self._idle = 0.0

    def prepare(self) -> list[tuple[Any, Pose]]:
        """Return the scenery's shapes. The first call is slow, so it is made before a hand can come near."""
        if self._scenery is None:
            self._scenery = joined(self._fixed())
        return self._scenery

    def note(self, id: str, is_new: bool = False) -> None:
        """Learn that something other than physics has moved, changed or removed a prop."""
        self._changed[id] = is_new or self._changed.get(id, False)

    def vacate(self, prop: Prop) -> None:
        """Let what lies on a prop fall, since it is about to go."""
        self._vacated.append((prop.form, prop.pose))

    def step(
        self,
        props: Mapping[str, Prop],
        dt: float,
        solids: list[Solid],
        hands: Sequence[ShownHand | None],
        feelings: Sequence[Feeling],
        goals: Mapping[str, Pose],
    ) -> None:
        """Move the loose props, and the held ones towards their `goals`. `solids` are doors and the like."""
        self._props = props
        moved = self._take_solids(solids) if solids is not self._solids else []
        vacated, self._vacated = self._vacated, []
        if self._simulation is None and not self._is_needed(feelings, goals, [*vacated, *moved]):
            self._changed.clear()
            return
        simulation = self._update()
        for form, pose in vacated:
            self._leave(simulation, form, pose)
        for form, pose in moved:
            touched = simulation.ahead(form, pose, _UP, *_SIDEWAYS)
            self._wake(id for id in touched if not props[id].is_placed)
        ways = self._feel(simulation, dt, hands, feelings)
        for id, goal in goals.items():
            simulation.aim(id, goal)
            ways[id] = _towards(props[id].pose.position, goal.position)
        for id in list(self._stirred):
            self._stir(simulation, props[id], ways.get(id), dt)
        if not (self._stirred or any(feelings)):
            self._idle += dt
            self._simulation = None if self._idle > _IDLE_SECONDS else simulation
            return
        self._idle = 0.0
        if self._stirred:
            simulation.advance(dt)
            self._read(simulation, goals)
        else:
            for side in range(len(hands)):
                simulation.aim_hand(side, None)

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"simulation": self._simulation and self._simulation.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._simulation = snapshot["simulation"] and Simulation.restored(snapshot["simulation"])

    def restart(self, ids: Iterable[str]) -> None:
        """Build the simulation anew from the props, of which `ids` may be moving."""
        self._simulation, self._changed, self._stirred = None, dict.fromkeys(ids, True), {}
        self._unmoved = []

    @property
    def is_running(self) -> bool:
        return self._simulation is not None

    def is_near_support(self, prop: Prop) -> bool:
        return self._simulation is not None and self._simulation.is_supported(prop, _HOVER)

    def _take_solids(self, solids: list[Solid]) -> list[Solid]:
        """Return those that have come or gone near a prop."""
        before, self._solids = self._solids, solids
        if before == solids:
            return []
        if len(before) == len(solids):  # A door swings, and all else is as it was.
            before, solids = map(list, zip(*[(old, new) for old, new in zip(before, solids) if old != new]))
        kept = set(before).intersection(solids)
        gone, come = ([each for each in listed if each not in kept] for listed in (before, solids))
        if self._simulation is not None:
            self._simulation.change_solids(gone, come)
        return _near(gone + come, self._props.values())

    def _is_needed(
        self, feelings: Sequence[Feeling], goals: Mapping[str, Pose], changes: list[Solid]
    ) -> bool:
        changed = [self._props[id] for id in self._changed if id in self._props]
        if goals or any(feelings) or any(_role(prop) == "loose" for prop in changed):
            return True
        changes += [(prop.form, prop.pose) for prop in changed if _role(prop) == "carried"]
        return bool(_near(changes, (each for each in self._props.values() if each.mode == Mode.RESTING)))

    def _update(self) -> Simulation:
        """Bring the bodies into line with the props."""
        if self._simulation is None:
            self._simulation, self._idle = Simulation(self.prepare()), 0.0
            self._simulation.change_solids((), self._solids)
            self._changed = dict.fromkeys(self._props, True)
            self._joints, self._passing = [None, None], [[], []]
        simulation, changed, self._changed = self._simulation, self._changed, {}
        for id, is_new in changed.items():
            prop = self._props.get(id)
            if is_new or prop is None:
                simulation.remove(id)
            if prop is None:
                self._stirred.pop(id, None)
                self._unmoved = [each for each in self._unmoved if each != id]
                continue
            role = _role(prop)
            if role == "carried" == simulation.roles.get(id) and _shift(prop, self._stirred[id][0]) < 0.1:
                simulation.aim(id, prop.pose)
                continue
            if not prop.ownership.is_mine and self._stirred and simulation.has_moved(prop, _STIR / 4):
                self._keep_awake(prop)
            self._put(simulation, prop, role)
        return simulation

    def _put(self, simulation: Simulation, prop: Prop, role: Role) -> None:
        simulation.put(prop, role)
        simulation.pass_hands(prop.id, (role == "held" or prop.id in each for each in self._passing))
        if prop.id in self._unmoved and role == "fixed":
            self._unmoved.remove(prop.id)
        elif prop.id not in self._stirred and role != "fixed":
            self._unmoved.append(prop.id)
        if role == "fixed":
            self._stirred.pop(prop.id, None)
        else:
            self._stirred[prop.id] = (prop.pose, 0.0)

    def _keep_awake(self, moved: Prop) -> None:
        """Nothing of ours comes to rest on a prop that a peer is moving, which would not wake it."""
        for id, (pose, _) in self._stirred.items():
            if (
                math.dist(pose.position, moved.pose.position)
                < moved.form.radius + self._props[id].form.radius
            ):
                self._stirred[id] = (pose, 0.0)

    def _feel(
        self,
        simulation: Simulation,
        dt: float,
        hands: Sequence[ShownHand | None],
        feelings: Sequence[Feeling],
    ) -> dict[str, Vec3]:
        """Aim the hands, and wake what they push. Return the way that the hand goes for each such prop."""
        pushes: dict[str, Vec3] = {}
        for side, (shown, feeling) in enumerate(zip(hands, feelings)):
            if shown is not None and feeling:
                pushes |= self._push(simulation, dt, shown, feeling)
            elif self._joints[side] is None:
                continue
            elif shown is not None and shown.status == HandStatus.LOST:
                # It holds still, so that what lies on it survives a brief loss.
                pushes = {id: _ZERO for id in self._pushed if id in self._stirred} | pushes
            else:
                simulation.aim_hand(side, None)
                self._joints[side] = None
                self._pass(simulation, side, [])
        # A peer's loose prop is taken by a new touch only, or two fingers on one would trade it every tick.
        self._wake(pushes, also=[id for id in pushes if id not in self._pushed])
        self._pushed = list(pushes)
        return {id: way for id, way in pushes.items() if id in self._stirred}

    def _push(self, simulation: Simulation, dt: float, shown: ShownHand, feeling: Feeling) -> dict[str, Vec3]:
        hand, side = shown.hand, shown.hand.side
        before = feeling.before if self._joints[side] is None else self._joints[side]
        is_blocked = simulation.hand_lag(side) > _HELD_BACK
        is_sudden = (
            feeling.before is None
            or math.dist(feeling.before[0, :3].tolist(), hand.joints[0, :3].tolist()) > _FASTEST_HAND * dt
            or is_blocked
        )
        passing, touched = [], {}
        for id, meetings in feeling.items():
            if meetings and (prop := self._props.get(id)):
                part, nearest = min(meetings.items(), key=lambda each: each[1].gap)
                is_sunk = nearest.gap < -(_HELD_BACK if id in self._pushed and not is_blocked else _SUNK)
                is_inside = is_sunk and (is_sudden or id in feeling.placed)
                if is_inside or id in self._passing[side] or self._lets_pass(shown, prop):
                    passing.append(id)
                elif any(each.first >= 0 for each in meetings.values()) or (
                    nearest.gap < TOUCH and id in self._stirred
                ):
                    touched[id] = ANCHORS[part]
        # The bodies lag the hand, and may still be inside a prop that it has just got clear of.
        if before is None or is_sudden or set(self._passing[side]).difference(passing):
            simulation.aim_hand(side, None)
            before = hand.joints
        joints = self._joints[side] = _smoothed(before, hand.joints, dt)
        loose = (id for id in feeling if simulation.roles.get(id) == "loose" and id not in passing)
        is_needed = bool(touched) or any(loose)
        if is_needed and not simulation.has_hand(side):
            simulation.aim_hand(side, before, hand.scale)
        simulation.aim_hand(side, joints if is_needed else None, hand.scale)
        self._pass(simulation, side, passing)
        return {
            id: _towards(before[joint, :3].tolist(), joints[joint, :3].tolist())
            for id, joint in touched.items()
        }

    def _lets_pass(self, shown: ShownHand, prop: Prop) -> bool:
        """Nothing stops real fingers at a surface, so those that close on a prop would squeeze it out."""
        if prop.mode not in (Mode.RESTING, Mode.FLYING) or encloses(shown, prop):
            return True
        return prop.is_placed and reaches_for(shown, prop) and not self.is_near_support(prop)

    def _pass(self, simulation: Simulation, side: int, passing: list[str]) -> None:
        before, self._passing[side] = self._passing[side], passing
        for id in sorted(set(before) ^ set(passing)):
            if id in simulation.roles:
                is_held = simulation.roles[id] == "held"
                simulation.pass_hands(id, (is_held or id in each for each in self._passing))

    def _stir(self, simulation: Simulation, prop: Prop, way: Vec3 | None, dt: float) -> None:
        """Wake what a prop moves against and what lies on it. `way` is where a hand takes it, if any."""
        pose, age = self._stirred[prop.id]
        x, y, z = prop.velocity
        has_moved = _shift(prop, pose) + math.hypot(x, y, z) * dt > _STIR
        self._stirred[prop.id] = (prop.pose if has_moved else pose, 0.0 if has_moved or way else age + dt)
        if way is not None and math.hypot(*way) > _CREEP:
            self._wake_along(simulation, prop, way, is_forced=True)
        elif has_moved:
            fall = (x * dt, y * dt, z * dt)
            self._wake_along(
                simulation, prop, fall if any(fall) else _towards(pose.position, prop.pose.position)
            )
        if not has_moved:
            return
        self._wake_along(simulation, prop, _UP)
        if prop.id in self._unmoved:
            self._unmoved.remove(prop.id)
            self._leave(simulation, prop.form, pose)
        if prop.mode == Mode.FLYING:
            self._wake(simulation.ahead(prop.form, prop.pose, _DOWN))

    def _leave(self, simulation: Simulation, form: Form, pose: Pose) -> None:
        """Wake what may have lain on something that was here, or leaned against it."""
        for id in simulation.ahead(form, pose, _UP):
            if self._props[id].mode == Mode.RESTING:
                self._wake([id])
                self._wake_along(simulation, self._props[id], _UP)
        self._wake(id for id in simulation.ahead(form, pose, *_SIDEWAYS) if not self._props[id].is_placed)

    def _wake_along(self, simulation: Simulation, first: Prop, way: Vec3, is_forced: bool = False) -> None:
        """Wake what is in a prop's way, what is in theirs, and so on, since a resting one would be a wall.

        A hand's force is also passed on by props that are awake, which may be unable to move yet.
        """
        waiting, seen = [first], {first.id}
        further = _STIR
        while waiting:
            prop = waiting.pop()
            found = [
                id for id in simulation.ahead(prop.form, prop.pose, way, further=further) if id not in seen
            ]
            seen.update(found)
            if way[1] > -math.hypot(way[0], way[2]):  # What is pressed down has its support already.
                others = (self._props[id] for id in found)
                waiting += [
                    each
                    for each in others
                    if each.mode == Mode.RESTING or (is_forced and each.id in self._stirred)
                ]
            self._wake(found)
            way, further = _towards(_ZERO, way, _NUDGE), _STIR / 4

    def _wake(self, ids: Iterable[str], also: Sequence[str] = ()) -> None:
        assert self._simulation is not None
        for id in ids:
            prop = self._props[id]
            if prop.mode == Mode.RESTING or (
                id in also and prop.mode == Mode.FLYING and id not in self._stirred
            ):
                self._claim(prop)
                self._put(self._simulation, prop, "loose")
            elif id in self._stirred:  # It would only be woken again.
                self._stirred[id] = (self._stirred[id][0], 0.0)

    def _read(self, simulation: Simulation, goals: Mapping[str, Pose]) -> None:
        for id in goals:
            self._props[id].move_to(simulation.held_pose(id, self._props[id].form))
        for id, (_, age) in list(self._stirred.items()):
            if simulation.roles[id] != "loose":
                continue
            prop = self._props[id]
            pose, prop.velocity, prop.spin = simulation.motion(id)
            prop.pose = pose if _shift(prop, pose) > _CREEP else prop.pose
            prop.seconds *= id not in self._pushed
            # What lies on a hand or a held prop stays loose, and a stack comes to rest from the bottom up.
            if prop.seconds > _LONGEST_FLIGHT or (
                age > _STILL_SECONDS and simulation.is_supported(prop, TOUCH)
            ):
                prop.enter(Mode.RESTING)
                self._put(simulation, prop, "fixed")


def _near(solids: list[Solid], props: Iterable[Prop]) -> list[Solid]:
    """Return those of `solids` that may touch one of `props`. Most often they are the parts of one door."""
    if not solids:
        return []
    middle = solids[0][1].position
    reach = max(math.dist(middle, at.position) + form.radius for form, at in solids) + 2 * TOUCH
    balls = [(each.pose.position, each.form.radius) for each in props]
    balls = [(place, radius) for place, radius in balls if math.dist(place, middle) < radius + reach]
    if not balls:
        return []
    return [
        (form, at)
        for form, at in solids
        if any(math.dist(place, at.position) < radius + form.radius + 2 * TOUCH for place, radius in balls)
    ]


def _role(prop: Prop) -> Role:
    return _ROLES.get(prop.mode, "fixed") if prop.ownership.is_mine else "fixed"


def _shift(prop: Prop, pose: Pose) -> float:
    """Return about the most metres that a point of a prop is from where it is in `pose`."""
    turned = math.dist(prop.pose.rotation, pose.rotation)
    return math.dist(prop.pose.position, pose.position) + 2 * min(turned, abs(2 - turned)) * prop.form.radius


def _towards(start: Vec3, end: Vec3, most: float = _LONGEST_REACH) -> Vec3:
    share = min(most / (math.dist(start, end) or 1.0), 1.0)
    return ((end[0] - start[0]) * share, (end[1] - start[1]) * share, (end[2] - start[2]) * share)


@kernel
def _smoothed(before: Floats, joints: Floats, dt: float) -> Floats:
    """Return the joints (26, 7) with less tremor, which would kick what they touch."""
    out = joints.copy()
    for joint in range(len(joints)):
        place = vec_at(joints, joint, 0)
        lag = sub(vec_at(before, joint, 0), place)
        kept = max(0.5 ** (dt / _TREMOR_HALF_LIFE) - dot(lag, lag) / _TREMOR**2, 0.0)
        put(out, joint, add(place, scale(lag, kept)), 0)
    return out
