"""Rigid bodies in Rapier, stepped at a fixed rate: props, what they rest on, and the hands that push them.

The simulation runs up to one step ahead of the tick, and a prop is shown between its last two steps. Hands
and held props follow their goals one step late, since no later sample of them is known.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from xrapp.hands.hand import PALM, WRIST
from xrapp.hands.skeleton import MIRROR_POSITION
from xrapp.hands.skin import PHALANGES, phalanx
from xrapp.interact.prop import Prop
from xrapp.interact.prop_shape import SKIN, UNITS, Form, core_shape, fixed_shape, rapier, solid_shape
from xrapp.snapshot import Snapshot, frozen
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

GRAVITY = 9.81
TOUCH = 0.002
"""Metres within which two things count as touching."""
STEP = 1 / 180
"""Seconds."""

Role = Literal["fixed", "loose", "held", "carried"]
"""A carried body moves whatever is in its way. A held one is stopped by what does not give."""
Solid = tuple[Form, Pose]

_LONGEST_TICK = 0.1
_SUBSTEPS = 4
_DENSITY, _LIGHTEST = 600.0, 0.005
"""Of a prop with no stated mass: wood's kg a cubic metre, and the least kg."""
_SPIN_DAMPING = {"sphere": 3.0, "cylinder": 1.5}
"""Per second. It stands for the resistance to rolling, which Rapier does not have."""
_LOOKING_AHEAD = 0.05
_CATCHING_UP = 1.0
"""The m/s at which a held prop makes for its goal, beyond the goal's own speed."""
_FINGER_CATCHING_UP, _FASTEST_FINGER = 0.3, 4.0
_FINGER_MASS, _PALM_MASS = 0.15, 0.8
"""Kg. With the speed of catching up they bound a push, to 8 N for a finger and 43 N for the palm."""
_PALM_CENTRE, _PALM_BOX = (0.0, -0.006, -0.06), (0.026, 0.005, 0.036, 0.008)
"""Of a left hand, in its wrist's space. The box is three half extents and a rounding."""
_PALM_PADS = (
    ((0.012, -0.014, -0.027), (0.024, -0.023, -0.044), 0.013),
    ((-0.013, -0.012, -0.025), (-0.029, -0.016, -0.06), 0.0115),
)
"""Capsules for the ball of the thumb and the heel of the hand."""
_THUMB_METACARPAL = 2
_PROPS, _SOLIDS, _HANDS = 1, 2, (4, 8)
"""Collision groups."""
ANCHORS = (5, 10, 15, 20, 25, PALM)
"""The joint that each of a hand's six bodies follows. Its capsules are posed round that once a tick."""
_ZERO = (0.0, 0.0, 0.0)


class _Drive(NamedTuple):
    """A goal that moves during this tick."""

    start: Pose
    end: Pose
    reached: Pose
    """Where the last step aimed."""


class Simulation:
    def __init__(self, scenery: Iterable[tuple[Any, Pose]] = ()) -> None:
        """`scenery` are Rapier's shapes of what never moves, besides the floor."""
        self._rp = rp = rapier()
        self._world = rp.PhysicsWorld((0.0, -GRAVITY * UNITS, 0.0))
        self._world.set_num_threads(1)
        settings = self._world.integration_parameters
        settings.dt, settings.num_solver_iterations = STEP, _SUBSTEPS
        # Rapier's tolerances are made for things of a metre, and props are centimetres.
        settings.length_unit, settings.normalized_max_corrective_velocity = 0.05 * UNITS, 10.0
        settings.normalized_max_linear_velocity, settings.normalized_prediction_distance = 1000.0, 0.04
        settings.contact_softness = settings.static_contact_softness = rp.SpringCoefficients(180.0, 10.0)
        for shape, pose in ((rp.SharedShape.halfspace((0.0, 1.0, 0.0)), Pose()), *scenery):
            self._add_solid(shape, pose)
        self.roles: dict[str, Role] = {}
        self._lead = 0.0
        """Seconds by which the simulation is ahead of the last tick."""
        self._handles: dict[str, Any] = {}
        self._ids: dict[int, str] = {}
        """By the index of the prop's collider."""
        self._solids: dict[Solid, Any] = {}
        self._before: dict[str, Pose] = {}
        """Each loose prop one step ago."""
        self._drives: dict[str, _Drive] = {}
        self._hands: list[list[Any]] = [[], []]
        self._anchors: list[list[list[Vec3]]] = [[], []]
        """For each hand its anchors' starts, ends and last aims, as in a `_Drive`."""
        self._is_stale = True
        """Whether queries do not know of a change yet."""

    def change_solids(self, gone: Iterable[Solid], come: Iterable[Solid]) -> None:
        """Replace shapes that move or come and go without being props, such as doors."""
        spare = [(solid[0], self._solids.pop(solid)) for solid in gone if solid in self._solids]
        for solid in come:
            if solid in self._solids:
                continue
            if spare and spare[0][0] == solid[0]:
                self._solids[solid] = handle = spare.pop(0)[1]
                self._world.colliders[handle].position = _isometry(solid[1])
            else:
                self._solids[solid] = self._add_solid(fixed_shape(solid[0]), solid[1])
        for _, handle in spare:
            self._world.remove_collider(handle)
        self._is_stale = True

    def put(self, prop: Prop, role: Role) -> None:
        """Give a prop's body the prop's own pose and velocity, and a role."""
        id, pose, kinds = prop.id, prop.pose, self._rp.RigidBodyType
        body = self._body(id) if id in self._handles else self._add(prop)
        velocity, spin = (prop.velocity, prop.spin) if role == "loose" else (_ZERO, _ZERO)
        self._before.pop(id, None)
        self._drives.pop(id, None)
        if role == "loose":
            self._before[id] = pose._replace(position=_along(pose.position, velocity, self._lead - STEP))
            pose = pose._replace(position=_along(pose.position, velocity, self._lead))
            if velocity != _ZERO:  # Euler's steps are on the parabola if they start half a step back.
                velocity = _along(velocity, (0.0, -GRAVITY, 0.0), self._lead - STEP / _SUBSTEPS / 2)
        elif role != "fixed":
            self._drives[id] = _Drive(pose, pose, pose)
        body.body_type = {"fixed": kinds.FIXED, "carried": kinds.KINEMATIC_VELOCITY_BASED}.get(
            role, kinds.DYNAMIC
        )
        body.position, body.linvel, body.angvel = _isometry(pose), _units(velocity), spin
        # Contacts are found ahead of time, so that a hand cannot press it into anything.
        body.soft_ccd_prediction = _LOOKING_AHEAD * UNITS * (role == "held")
        body.gravity_scale = float(role == "loose")
        self._is_stale |= role != "loose"
        self.roles[id] = role

    def remove(self, id: str) -> None:
        if id in self._handles:
            del self._ids[self._body(id).colliders[0].index], self.roles[id]
            self._world.remove_body(self._handles.pop(id))
            self._before.pop(id, None)
            self._drives.pop(id, None)
            self._is_stale = True

    def pass_hands(self, id: str, sides: Iterable[bool]) -> None:
        """Say for each hand whether it goes through a prop."""
        hands = sum(group for group, passes in zip(_HANDS, sides) if not passes)
        self._world.colliders[self._body(id).colliders[0]].collision_groups = _groups(
            _PROPS, _PROPS | _SOLIDS | hands
        )

    def aim(self, id: str, goal: Pose) -> None:
        """Give a held or carried prop its goal for the end of this tick."""
        self._drives[id] = self._drives[id]._replace(end=goal)

    def aim_hand(self, side: int, joints: Floats | None, scale: float = 1.0) -> None:
        """Give a hand its joints (26, 7) for the end of this tick, or take it away."""
        if joints is None:
            for handle in self._hands[side]:
                self._world.remove_body(handle)
            self._hands[side], self._anchors[side] = [], []
            return
        rows = joints.tolist()
        anchors = [(rows[joint][0], rows[joint][1], rows[joint][2]) for joint in ANCHORS]
        if not self._hands[side]:
            self._add_hand(side, anchors, scale)
        self._anchors[side][1] = anchors
        for handle, (x, y, z), bones in zip(
            self._hands[side], anchors, (*PHALANGES, (WRIST, _THUMB_METACARPAL))
        ):
            for collider, bone in zip(self._world.rigid_bodies[handle].colliders, bones):
                u, v, w, i, j, k, real = rows[bone]
                pose = Pose((u - x, v - y, w - z), (i, j, k, real))
                self._world.colliders[collider].position_wrt_parent = _isometry(pose)

    def has_hand(self, side: int) -> bool:
        return bool(self._hands[side])

    def hand_lag(self, side: int) -> float:
        """Return the most metres by which something holds back a part of a hand."""
        places = (_metres(self._world.rigid_bodies[handle].translation) for handle in self._hands[side])
        return max(map(math.dist, places, self._anchors[side][2])) if self._hands[side] else 0.0

    def advance(self, dt: float) -> None:
        dt, bodies = min(dt, _LONGEST_TICK), self._world.rigid_bodies
        while self._lead < dt - 1e-9:
            share = max(self._lead / dt, 0.0)
            self._lead += STEP
            if self._lead >= dt + 1e-9:
                self._before = {id: _pose(self._body(id)) for id in self._before}
            for id, drive in self._drives.items():
                goal = _between(drive.start, drive.end, share)
                self._steer(self._body(id), drive.reached, goal)
                self._drives[id] = drive._replace(reached=goal)
            for handles, anchors in zip(self._hands, self._anchors):
                for part, handle in enumerate(handles):
                    body, goal_point = bodies[handle], _lerp(anchors[0][part], anchors[1][part], share)
                    velocity = _closing(
                        _metres(body.translation), anchors[2][part], goal_point, _FINGER_CATCHING_UP
                    )
                    body.linvel, anchors[2][part] = _units(_limited(velocity, _FASTEST_FINGER)), goal_point
            self._world.step()
            self._is_stale = False
        self._lead -= dt
        self._drives = {id: drive._replace(start=drive.end) for id, drive in self._drives.items()}
        for anchors in filter(None, self._anchors):
            anchors[0] = anchors[1]

    def has_moved(self, prop: Prop, metres: float) -> bool:
        """Whether a prop is further than that from its body."""
        return (
            prop.id in self._handles
            and math.dist(_pose(self._body(prop.id)).position, prop.pose.position) > metres
        )

    def motion(self, id: str) -> tuple[Pose, Vec3, Vec3]:
        """Return a loose prop's pose at the tick's time, its velocity and its spin."""
        body = self._body(id)
        pose = (
            _pose(body)
            if self._lead < 1e-8
            else _between(self._before[id], _pose(body), 1 - self._lead / STEP)
        )
        return pose, _metres(body.linvel), body.angvel.to_tuple()

    def held_pose(self, id: str, form: Form) -> Pose:
        """Return the goal itself, with no lag, unless something is in the way."""
        pose, drive = _pose(self._body(id)), self._drives[id]
        turned = math.hypot(*(pose @ drive.reached.inverse()).rotation[:3])
        if math.dist(pose.position, drive.reached.position) + turned * form.radius > 0.001:
            return pose
        way = _along(drive.end.position, pose.position, -1.0)
        share = self._free_share(id, form, pose, way) if math.hypot(*way) > 0.001 else 1.0
        return drive.end if share == 1.0 else _between(pose, drive.end, share)

    def is_supported(self, prop: Prop, drop: float) -> bool:
        """Whether something that is at rest lies within `drop` metres under a prop."""
        rp, found = self._rp, list[Any]()
        only = rp.QueryFilter.only_fixed().exclude_rigid_body(self._handles[prop.id])
        for depth in (drop, drop / 4):
            lower = _isometry(prop.pose._replace(position=_along(prop.pose.position, (0, -1, 0), depth)))
            self._queries().intersect_shape(lower, solid_shape(prop.form), found.append, only)
            if found:
                return True
        return False

    def ahead(self, form: Form, pose: Pose, *ways: Vec3, further: float = TOUCH) -> list[str]:
        """Return the props that a shape would meet along any of `ways`, and some metres `further`."""
        found: list[Any] = []
        queries, shape, only = self._queries(), core_shape(form), _filter(_PROPS)
        (x, y, z, w), rp = pose.rotation, self._rp
        turn = rp.Rotation3(w, x, y, z)
        for way in ways:
            size = math.hypot(*way)
            stops = min(math.ceil(size / max(min(form.surface.half), 0.005)), 8)
            for stop in range(1, stops + 1):
                at = _along(pose.position, way, (size + SKIN + further) / size * stop / stops)
                queries.intersect_shape(rp.Isometry3(_units(at), turn), shape, found.append, only)
        return sorted({self._ids[each.index] for each in found})

    def snapshot(self) -> Snapshot:
        return {
            "version": self._rp.__version__,
            "world": np.frombuffer(zlib.compress(self._world.snapshot(), 1), np.uint8),
            "props": {id: [self.roles[id], *_numbers(handle)] for id, handle in self._handles.items()},
            "solids": [[solid, _numbers(handle)] for solid, handle in self._solids.items()],
            "hands": [list(map(_numbers, handles)) for handles in self._hands],
            "anchors": frozen(self._anchors),
            "before": dict(self._before),
            "drives": dict(self._drives),
            "lead": self._lead,
            "is_stale": self._is_stale,
        }

    @staticmethod
    def restored(stored: Snapshot) -> "Simulation | None":
        """Return None if another version of Rapier wrote it. The props' poses and velocities then serve."""
        self = Simulation()
        rp = self._rp
        if stored["version"] != rp.__version__:
            return None
        self._world = rp.PhysicsWorld.restore(zlib.decompress(stored["world"].tobytes()))
        self._world.set_num_threads(1)
        for id, (role, *handle) in stored["props"].items():
            self.roles[id], self._handles[id] = role, rp.RigidBodyHandle(*handle)
            self._ids[self._body(id).colliders[0].index] = id
        for (form, pose), handle in stored["solids"]:
            self._solids[Form(*frozen(form)), Pose.restored(pose)] = rp.ColliderHandle(*handle)
        self._hands = [[rp.RigidBodyHandle(*each) for each in handles] for handles in stored["hands"]]
        self._anchors = [[list(frozen(each)) for each in anchors] for anchors in stored["anchors"]]
        self._before = {id: Pose.restored(pose) for id, pose in stored["before"].items()}
        self._drives = {id: _Drive(*map(Pose.restored, poses)) for id, poses in stored["drives"].items()}
        self._lead, self._is_stale = stored["lead"], stored["is_stale"]
        return self

    def _body(self, id: str) -> Any:
        return self._world.rigid_bodies[self._handles[id]]

    def _queries(self) -> Any:
        if self._is_stale:
            self._world.update_query_pipeline()
            self._is_stale = False
        return self._world.query_pipeline

    def _free_share(self, id: str, form: Form, pose: Pose, way: Vec3) -> float:
        """Return how much of `way` a prop can go before it meets something other than a hand."""
        only = _filter(_PROPS | _SOLIDS).exclude_rigid_body(self._handles[id])
        options = self._rp.ShapeCastOptions(max_time_of_impact=1.0)
        hit = self._queries().cast_shape(_isometry(pose), _units(way), core_shape(form), options, only)
        return 1.0 if hit is None else hit[1].time_of_impact

    def _add_solid(self, shape: Any, pose: Pose) -> Any:
        """Its friction and bounce are 1 and multiply, so that a prop's own hold on it."""
        rule, collider = self._rp.CoefficientCombineRule.MULTIPLY, self._rp.Collider.new(shape)
        collider = (
            collider.friction(1.0).friction_combine_rule(rule).restitution(1.0).restitution_combine_rule(rule)
        )
        return self._world.add_collider(
            collider.position(_isometry(pose)).collision_groups(_groups(_SOLIDS, _PROPS))
        )

    def _add(self, prop: Prop) -> Any:
        rp, shape, matter = self._rp, solid_shape(prop.form), prop.matter
        collider = rp.Collider.new(shape).mass(
            matter.mass or max(shape.mass_properties(_DENSITY / UNITS**3).mass, _LIGHTEST)
        )
        collider = collider.friction(matter.friction).restitution(matter.bounce)
        body = rp.RigidBody.fixed().position(_isometry(prop.pose)).can_sleep(False).ccd_enabled(True)
        body = body.angular_damping(_SPIN_DAMPING.get(prop.kind, 0.1))
        groups = _groups(_PROPS, _PROPS | _SOLIDS | sum(_HANDS))
        self._handles[prop.id] = self._world.add_body(body, [collider.collision_groups(groups)])
        self._ids[self._body(prop.id).colliders[0].index] = prop.id
        self._is_stale = True
        return self._body(prop.id)

    def _add_hand(self, side: int, anchors: list[Vec3], scale: float) -> None:
        rp, shapes = self._rp, self._rp.SharedShape
        size = scale * UNITS
        flip = MIRROR_POSITION[side] * size

        def capsule(start: Vec3, end: Vec3, radius: float) -> Any:
            return shapes.capsule((start * flip).tolist(), (end * flip).tolist(), radius * size)

        def bone(length: float, radius: float) -> Any:
            return capsule(_ZERO, (0.0, 0.0, -length), radius)

        parts = [[bone(*phalanx(joint)) for joint in bones] for bones in PHALANGES]
        box = shapes.round_cuboid(*(each * size for each in _PALM_BOX))
        pads = [(rp.Isometry3(), capsule(*each)) for each in _PALM_PADS]
        palm = shapes.compound([(rp.Isometry3((_PALM_CENTRE * flip).tolist()), box), *pads])
        parts.append([palm, bone(0.032, 0.011)])
        for anchor, part in zip(anchors, parts):
            mass = _PALM_MASS if part is parts[-1] else _FINGER_MASS
            colliders = [
                rp.Collider.new(shape)
                .mass(mass / len(part))
                .friction(1.0)
                .restitution_combine_rule(rp.CoefficientCombineRule.MIN)
                .collision_groups(_groups(_HANDS[side], _PROPS))
                for shape in part
            ]
            body = rp.RigidBody.dynamic().translation(_units(anchor)).gravity_scale(0.0).can_sleep(False)
            self._hands[side].append(
                self._world.add_body(body.enabled_rotations((False, False, False)), colliders)
            )
        self._anchors[side] = [anchors, anchors, list(anchors)]

    def _steer(self, body: Any, last: Pose, goal: Pose) -> None:
        """Set the velocities that bring a body to `goal` in one step."""
        pose = _pose(body)
        *axis, w = (goal @ pose.inverse()).rotation
        sine = math.hypot(*axis)
        rate = math.copysign(2 * math.atan2(sine, abs(w)) / sine / STEP, w) if sine else 0.0
        spin = _limited((axis[0] * rate, axis[1] * rate, axis[2] * rate), 40.0)
        # A velocity is that of the centre of mass, which need not be the origin.
        inner = _metres(body.local_center_of_mass)
        here, before, after = pose.apply(inner), last.apply(inner), goal.apply(inner)
        body.linvel, body.angvel = _units(_closing(here, before, after, _CATCHING_UP)), spin


def joined(solids: Sequence[Solid]) -> list[tuple[Any, Pose]]:
    """Return the scenery for a `Simulation`. Plain shapes become one, which is quick to add however many."""
    rp = rapier()
    plain = [(_isometry(pose), fixed_shape(form)) for form, pose in solids if not form.model]
    models = [(fixed_shape(form), pose) for form, pose in solids if form.model]
    return [(rp.SharedShape.compound(plain), Pose()), *models] if plain else models


@cache
def _groups(own: int, others: int) -> Any:
    return rapier().InteractionGroups(rapier().Group(own), rapier().Group(others))


@cache
def _filter(groups: int) -> Any:
    return rapier().QueryFilter(groups=_groups(_PROPS, groups))


def _numbers(handle: Any) -> list[int]:
    return [handle.index, handle.generation]


def _units(vector: Vec3) -> Vec3:
    return (vector[0] * UNITS, vector[1] * UNITS, vector[2] * UNITS)


def _metres(vector: Any) -> Vec3:
    return (vector.x / UNITS, vector.y / UNITS, vector.z / UNITS)


def _isometry(pose: Pose) -> Any:
    (x, y, z, w), rp = pose.rotation, rapier()
    return rp.Isometry3(_units(pose.position), rp.Rotation3(w, x, y, z))


def _pose(body: Any) -> Pose:
    return Pose(_metres(body.translation), body.rotation.quaternion)


def _along(point: Vec3, way: Vec3, share: float) -> Vec3:
    return (point[0] + way[0] * share, point[1] + way[1] * share, point[2] + way[2] * share)


def _lerp(a: Vec3, b: Vec3, share: float) -> Vec3:
    return (a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share)


def _between(a: Pose, b: Pose, share: float) -> Pose:
    (x, y, z, w), (i, j, k, real) = a.rotation, b.rotation
    keep, take = 1 - share, math.copysign(share, x * i + y * j + z * k + w * real)
    x, y, z, w = x * keep + i * take, y * keep + j * take, z * keep + k * take, w * keep + real * take
    size = math.hypot(x, y, z, w)
    return Pose(_lerp(a.position, b.position, share), (x / size, y / size, z / size, w / size))


def _limited(vector: Vec3, most: float) -> Vec3:
    size = math.hypot(*vector)
    return vector if size <= most else _along(_ZERO, vector, most / size)


def _closing(here: Vec3, last: Vec3, goal: Vec3, catching_up: float) -> Vec3:
    """Return the goal's own velocity, and a bounded one that makes up for lag. That bounds the force too."""
    x, y, z = _limited(_along(last, here, -1.0), catching_up * STEP)
    return ((x + goal[0] - last[0]) / STEP, (y + goal[1] - last[1]) / STEP, (z + goal[2] - last[2]) / STEP)
