"""Bend, sit, kneel and lie under a tracked head, by matching poses, and lay the result over the gait."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.follower import Follower, Wrists
from xrapp.motion.generated.postures import HIPS_OVER_SEAT, POSTURES
from xrapp.motion.posture_table import (
    ANKLES,
    EFFORT,
    GENERATED,
    HEAD_HEIGHT,
    HEAD_RIGHT,
    HEAD_UP,
    HIPS_HEIGHT,
    HIPS_RIGHT,
    ON_FEET,
    ON_FLOOR,
    PELVIS,
    POINTS,
    SEATED,
    TRAITS,
    WRISTS,
    PostureTable,
    match_posture,
)
from xrapp.motion.root import Root
from xrapp.motion.variables import Variables
from xrapp.motion.variables import damp as damp_kernel
from xrapp.rig.humanoid import FOOT, HEAD, HIPS, JOINT_COUNT, PARENTS, UPPER_LEG
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import damp, ease, ease_kernel, spring
from xrapp.spatial.types import Floats, Vec3

_SEARCH_SECONDS = 0.045
_SITTING = POSTURES.index("sitting")
_UPRIGHT = 0.965
"""The share of its standing height above which a head needs no posture."""
_HALF_LIFE = 0.035
"""Of each of the two filters that a matched pose goes through."""
_RARITY = (0.0, 0.0, 0.8, 0.0)
"""What each of `POSTURES` costs, for being less likely than the others."""
_STATED = 10.0
"""What it costs to differ from a stated posture, or not to sit on a seat that has been taken."""
_PART, _WHOLE = 0.95, 0.86
"""The shares of its standing height between which a head on its way down brings in the matched pose."""
_HOLD_SECONDS, _SURE_SECONDS, _MEMORY_SECONDS = 0.3, 1.5, 0.4
"""The half-lives with which `held` and `sure` rise, and with which `supports` follow the body."""

_LOOK = 0.2
"""The share of a look to one side that the pose of someone at rest is asked to turn with."""
_SETTLE = 0.5
"""The rate in 1/s at which a sitter's hips come round to where head and hands keep facing."""

# The weights of the points that are compared.
_HEAD_RIGHT, _HEAD_UP, _FACING, _PELVIS, _WRIST, _ANKLE, _SURE_ANKLE = 2.0, 1.0, 1.0, 0.1, 0.7, 0.4, 1.0
# What it costs to hold a strained pose, to leave a posture or the feet, and to be none of the user's own.
_EFFORT, _CHANGE, _UPROOTING, _GENERATED = 4.2, 1.5, 3.8, 0.7


class Seat(NamedTuple):
    """A place to sit."""

    id: str
    position: Vec3
    """The middle of its surface, in the world."""
    heading: float = math.nan
    """Where a sitter faces, in radians. NaN, as for a stool, allows any way."""


class Posture(Stored):
    """Each `head` is the head joint's pose, and `standing` its height in metres when the person stands."""

    stored = keys(
        "rotations traits supports hips trunk trunk_rate legs legs_rate level held travel sure "
        "wait seat active"
    )

    def __init__(self, table: PostureTable) -> None:
        self.rotations = np.zeros((3, JOINT_COUNT, 4))
        """As the table's, with the hips' in the world: as matched, and after each of two filters."""
        self.traits = np.zeros((3, TRAITS))
        """Likewise."""
        self.supports = np.zeros((3, 3))
        """Where the hips and the ankles have lately been, in the world. They outstay the head."""
        self.hips = 0j
        """Where the pose has its hips, in the world."""
        self.trunk = self.trunk_rate = self.legs = self.legs_rate = 0.0
        """From 0 to 1: how far the trunk and the legs leave the gait for the posture."""
        self.level, self.held = 0.0, 0.0
        """The head's smoothed height, and from 0 to 1 whether it has stayed there."""
        self.travel = 0.0
        """From 0 to 1: whether the person is going somewhere."""
        self.sure = 1.0
        """From 0 to 1: whether the feet are known to be where they are shown. Steps and turns are guessed."""
        self.wait = 0.0
        """Seconds until the next search."""
        self.seat = -1
        """The index of the seat that is sat on, or -1."""
        self.active = False
        """Whether `rotations` hold a pose."""
        self._table = table
        self._query = np.zeros((POINTS, 3))

    @property
    def seated(self) -> float:
        """From 0 to 1: whether the body is on a seat, be that in the scene or not."""
        return self.traits.item(2, SEATED) * self.trunk

    @property
    def on_floor(self) -> float:
        """From 0 to 1: whether the knees or the hips are on the floor."""
        return self.traits.item(2, ON_FLOOR) * self.trunk

    @property
    def name(self) -> str:
        """One of `POSTURES`."""
        return POSTURES[int(self.traits[2, : len(POSTURES)].argmax()) if self.trunk > 0.5 else 0]

    def upright(self, standing: float) -> float:
        """Return the head's height in metres with the trunk upright, from which a lean lowers it."""
        if not self.trunk:
            return standing
        sitting = (self.traits.item(2, HIPS_HEIGHT) + 0.61) * standing / HEAD_HEIGHT
        return standing + (min(sitting, standing) - standing) * self.seated

    def contacts(self, gait: tuple[bool, bool]) -> tuple[bool, bool]:
        """Return whether each foot should be planted, if it is low. A seat that travels carries the feet."""
        return gait if self.legs < 0.5 else (self.seated * self.travel < 0.25,) * 2

    def carry(self, by: Pose) -> None:
        self.supports[:] = [by.apply((x, y, z)) for x, y, z in self.supports.tolist()]
        self.hips = floor.moved(self.hips, by)
        for stage in self.rotations:
            stage[HIPS] = scalar.mul(by.rotation, scalar.quat_at(stage, HIPS, 0))

    def follow(
        self,
        dt: float,
        head: Pose,
        wrists: Wrists,
        standing: float,
        root: Root,
        follower: Follower,
        stated: str,
        seats: Sequence[Seat],
        offsets: Floats,
        shown: Floats | None,
    ) -> None:
        """Match and advance. `stated` is one of `POSTURES` or empty, and `shown` (22, 7) the last body."""
        y, size = head.position[1], standing / HEAD_HEIGHT
        if shown is None:
            self.level, self.held = y, 1.0
        off_feet = self.seated + self.on_floor if self.trunk else 0.0
        self.level, self.held, self.travel, self.sure = _watch(
            follower.variables, dt, y, standing, off_feet, self.level, self.held, self.travel, self.sure
        )
        if y > _UPRIGHT * standing and self.trunk < 0.005:
            self.active, self.trunk, self.legs, self.trunk_rate, self.legs_rate = False, 0.0, 0.0, 0.0, 0.0
            self.seat, self.held = -1, 0.0
            return
        afresh, self.active = not self.active, True
        if afresh:
            self.traits[:] = np.arange(TRAITS) == ON_FEET
        if shown is not None:
            half_life = _MEMORY_SECONDS * (1 - 0.8 * max(self.on_floor, self.travel))
            carried = follower.velocity * (max(self.travel, follower.gliding) * dt)
            _remember(shown, carried, 1.0 if afresh else 1 - 0.5 ** (dt / half_life), self.supports)
        self.wait -= dt
        if afresh or self.wait <= 0:
            self.wait = _SEARCH_SECONDS
            self._take_seat(head, standing, root.heading, stated, seats, shown is not None)
            seat = seats[self.seat] if self.seat >= 0 else None
            gait = self.travel * follower.striding * ease(follower.bob, 0.08, 0.13)
            self._search(head, wrists, size, root.heading, gait, stated, seat, shown is not None)
        share = 1.0 if afresh else 1 - 0.5 ** (dt / _HALF_LIFE)
        from_head, right = _advance(share, offsets, self.rotations, self.traits)

        on_feet, seated = self.traits.item(2, ON_FEET), self.traits.item(2, SEATED)
        trunk = max(ease(y / standing, _PART, _WHOLE), ease(on_feet, 0.7, 0.3)) * (y < _UPRIGHT * standing)
        legs = trunk * (1 - on_feet * ease(self.travel, 0.3, 0.7))
        if shown is None:
            self.trunk, self.legs = trunk, legs
        self.trunk, self.trunk_rate = spring(self.trunk, self.trunk_rate, trunk, 0.06, dt)
        self.legs, self.legs_rate = spring(self.legs, self.legs_rate, legs, 0.08, dt)

        # A sitter's hips stay where they are while the trunk sways.
        under = complex(head.position[0], head.position[2]) + from_head
        if 0 <= self.seat < len(seats):
            x, top, z = seats[self.seat].position
            self.hips = complex(x, z) if afresh else damp(self.hips, complex(x, z), 0.1, dt)
            self.traits[0, HIPS_HEIGHT] = top / size + HIPS_OVER_SEAT
        else:
            gap = 0j if afresh else self.hips - under + follower.velocity * (self.travel * seated * dt)
            gap = damp(
                gap,
                0j,
                0.01 + self.traits.item(2, _SITTING) * (0.3 + 3 * self.held**2) * (1 - self.travel),
                dt,
            )
            self.hips = under + gap * min(1.0, 0.15 * size / (abs(gap) + 1e-9))
        if seated and (first := wrists[0]) and (second := wrists[1]):
            work = complex(first[0] + second[0], first[2] + second[2]) / 2 - self.hips
            offs = [floor.wrap(each - root.heading) for each in (floor.heading_of(work), head.heading)]
            off = min(offs, key=abs) * (offs[0] * offs[1] > 0) * ease(abs(work), 0.05, 0.2)
            root.heading += off * seated * min(_SETTLE * dt, 1.0)
        if abs(right) > 0.5:  # Whoever gets up faces as they lay.
            away = floor.wrap(floor.heading_of(right * floor.AHEAD) - root.heading)
            root.heading += away * self.on_floor * (1.0 if afresh else min(20 * dt, 1.0))

    def let_go(self, dt: float, root: Root) -> None:
        """Go back to the gait, with no head to follow."""
        self.hips += root.velocity * dt
        self.trunk, self.trunk_rate = spring(self.trunk, self.trunk_rate, 0.0, 0.15, dt)
        self.legs, self.legs_rate = spring(self.legs, self.legs_rate, 0.0, 0.15, dt)
        if self.trunk < 0.001:
            self.active, self.trunk, self.legs, self.seat = False, 0.0, 0.0, -1

    def lay_over(self, gait: Floats, standing: float, offsets: Floats, joints: Floats) -> None:
        """Write to `joints` (22, 7) the mix of `gait` and the posture. The legs may part from the hips."""
        hips = (self.hips.real, self.traits.item(2, HIPS_HEIGHT) * standing / HEAD_HEIGHT, self.hips.imag)
        _mix(gait, self.rotations[2], hips, self.trunk, self.legs, offsets, joints)

    def _take_seat(
        self, head: Pose, standing: float, heading: float, stated: str, seats: Sequence[Seat], is_known: bool
    ) -> None:
        """Sit where the hips come down near a seat, and stay while the head is within a trunk's reach."""
        (x, y, z), size = head.position, standing / HEAD_HEIGHT
        hips = complex(self.supports.item(0, 0), self.supports.item(0, 2)) if is_known else complex(x, z)
        taken, nearest = -1, 0.38
        for index, seat in enumerate(seats if stated in ("", "sitting") else ()):
            place, above = complex(seat.position[0], seat.position[2]), y - seat.position[1]
            reach = math.hypot(abs(complex(x, z) - place), above - HIPS_OVER_SEAT * size) / size
            if not (0.4 < reach < (0.74 if index == self.seat else 0.68) and above > 0.25 * size):
                continue
            apart = 0.0 if index == self.seat else min(abs(hips - place), abs(self.hips - place))
            if apart < nearest and (index == self.seat or not abs(floor.wrap(heading - seat.heading)) > 1.8):
                taken, nearest = index, apart
        self.seat = taken if y < _UPRIGHT * standing else -1

    def _search(
        self,
        head: Pose,
        wrists: Wrists,
        size: float,
        heading: float,
        gait: float,
        stated: str,
        seat: Seat | None,
        is_known: bool,
    ) -> None:
        known, lying = float(is_known), self.traits.item(2, ON_FLOOR) * self.trunk
        # Someone who has come to rest looks about freely, so the head's turn then says little of the trunk's.
        resting = known * (1 - lying) * max(self.seated * self.held, self.sure**2)
        up, pelvis = _HEAD_UP * (1 - 0.8 * resting * self.seated), _PELVIS + resting * self.seated
        hands = [_WRIST * (wrist is not None) for wrist in wrists]
        feet = known * (_ANKLE + _SURE_ANKLE * self.sure**2 * self.traits.item(2, ON_FEET))
        facing = (0.3 + known * _FACING) * (1 - lying)
        weights = np.array([_HEAD_RIGHT, up, facing, pelvis * known, *hands, feet, feet])
        # People keep a posture while the head stays level, and stay on feet that are known not to have moved.
        kept = self.traits[2].tolist()
        holds = (_UPROOTING * self.sure**2, *[_CHANGE * self.held] * (len(POSTURES) - 1))
        prices = np.zeros(TRAITS)
        for k, name in enumerate(POSTURES):
            prices[k] = (_STATED * (name != stated) if stated else _RARITY[k]) - known * holds[k] * kept[k]
        prices[EFFORT], prices[GENERATED] = _EFFORT * self.held, _GENERATED
        prices[SEATED] = _CHANGE * 4 * gait  # Wheels do not bob.
        if seat:
            x, top, z = seat.position
            self.supports[0] = x, top + HIPS_OVER_SEAT * size, z
            weights[PELVIS], prices[SEATED] = 3.0, -_STATED
            weights[ANKLES:] *= 0.3
            if not math.isnan(seat.heading):
                heading, weights[HIPS_RIGHT] = seat.heading, 6.0
        left, right = (wrist or head.position for wrist in wrists)
        look = floor.wrap(head.heading - heading) * (1 - _LOOK) * resting
        gaze = scalar.mul(scalar.from_heading(-look), head.rotation)
        _ask(head.position, gaze, left, right, heading, self.supports, size, self._query)
        height = head.position[1] / size
        match_posture(*self._table, height, self._query, weights, prices, self.rotations[0], self.traits[0])


@kernel
def _watch(
    follower: Variables,
    dt: float,
    y: float,
    standing: float,
    off_feet: float,
    level: float,
    held: float,
    travel: float,
    sure: float,
) -> tuple[float, float, float, float]:
    """Return the last four after `dt` seconds with the head at the height `y`."""
    body, level = follower[0], damp_kernel(level, y, 0.25, dt)
    # Someone who steps about or swings the arms may well stay on bent knees, as players do.
    lively = max(ease_kernel(abs(body.velocity), 0.15, 0.4), ease_kernel(body.swing, 0.35, 0.7))
    still = ease_kernel(abs(y - level), 0.05, 0.015) * (1 - lively * (1 - off_feet))
    held = damp_kernel(held, still, _HOLD_SECONDS if still > held else 0.12, dt)
    # A low head that moves as it rises or sinks is on its way to another posture.
    going = body.walking * max(ease_kernel(y / standing, 0.65, 0.8), ease_kernel(abs(y - level), 0.07, 0.03))
    resting = 1 - ease_kernel(abs(body.velocity) + 0.3 * abs(body.turn_rate), 0.1, 0.4)
    sure = damp_kernel(sure, resting, 0.1 if resting < sure else _SURE_SECONDS, dt)
    return level, held, damp_kernel(travel, going, 0.12, dt), sure


@kernel
def _remember(shown: Floats, carried: complex, share: float, supports: Floats) -> None:
    for k, joint in enumerate((HIPS, FOOT[0], FOOT[1])):
        old = scalar.add(scalar.vec_at(supports, k, 0), (carried.real, 0.0, carried.imag))
        scalar.put(
            supports,
            k,
            scalar.lerp(old, scalar.vec_at(shown, joint, 0), share if k else min(4 * share, 1.0)),
            0,
        )


@kernel
def _ask(
    head: Vec3,
    gaze: tuple[float, float, float, float],
    left: Vec3,
    right: Vec3,
    heading: float,
    supports: Floats,
    size: float,
    query: Floats,
) -> None:
    scalar.put(query, HEAD_RIGHT, scalar.rotate(gaze, (1.0, 0.0, 0.0)), 0)
    scalar.put(query, HEAD_UP, scalar.rotate(gaze, (0.0, 1.0, 0.0)), 0)
    scalar.put(query, HIPS_RIGHT, (math.cos(heading), 0.0, -math.sin(heading)), 0)
    for k, point in (
        (WRISTS, left),
        (WRISTS + 1, right),
        (PELVIS, scalar.vec_at(supports, 0, 0)),
        (ANKLES, scalar.vec_at(supports, 1, 0)),
        (ANKLES + 1, scalar.vec_at(supports, 2, 0)),
    ):
        scalar.put(query, k, scalar.scale(scalar.sub(point, (head[0], 0.0, head[2])), 1 / size), 0)


@kernel
def _advance(share: float, offsets: Floats, rotations: Floats, traits: Floats) -> tuple[complex, complex]:
    """Filter the matched pose. Return along the floor where its hips are from its head, and their right."""
    for stage in (1, 2):
        for k in range(TRAITS):
            traits[stage, k] += share * (traits[stage - 1, k] - traits[stage, k])
        for joint in range(JOINT_COUNT):
            old, new = (
                scalar.quat_at(rotations[stage], joint, 0),
                scalar.quat_at(rotations[stage - 1], joint, 0),
            )
            scalar.put(rotations[stage], joint, scalar.nlerp(old, new, share), 0)
    turn = scalar.quat_at(rotations[2], HIPS, 0)
    right, head = scalar.rotate(turn, (1.0, 0.0, 0.0)), (0.0, 0.0, 0.0)
    for joint in range(1, HEAD + 1):
        head = scalar.add(head, scalar.rotate(turn, scalar.vec_at(offsets, joint, 0)))
        turn = scalar.mul(turn, scalar.quat_at(rotations[2], joint, 0))
    return -complex(head[0], head[2]), complex(right[0], right[2])


@kernel
def _mix(
    gait: Floats, rotations: Floats, hips: Vec3, trunk: float, legs: float, offsets: Floats, joints: Floats
) -> None:
    for joint in range(JOINT_COUNT):
        share = legs if joint >= UPPER_LEG[0] else trunk
        if joint == HIPS or joint in UPPER_LEG:
            place = scalar.lerp(scalar.vec_at(gait, HIPS, 0), hips, share)
            turn = scalar.nlerp(scalar.quat_at(gait, HIPS, 3), scalar.quat_at(rotations, HIPS, 0), share)
        else:
            place, turn = scalar.vec_at(joints, PARENTS[joint], 0), scalar.quat_at(joints, PARENTS[joint], 3)
        if joint != HIPS:
            place = scalar.add(place, scalar.rotate(turn, scalar.vec_at(offsets, joint, 0)))
            own = scalar.mul(
                scalar.inverse(scalar.quat_at(gait, PARENTS[joint], 3)), scalar.quat_at(gait, joint, 3)
            )
            turn = scalar.mul(turn, scalar.nlerp(own, scalar.quat_at(rotations, joint, 0), share))
        scalar.put(joints, joint, place, 0)
        scalar.put(joints, joint, turn, 3)
