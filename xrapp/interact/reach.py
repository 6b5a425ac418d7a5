"""Close the last centimetres to a handle: lean the trunk, solve the arm, and close the fingers."""

import math
from collections.abc import Sequence

import numpy as np

from xrapp.hands.hand import HandStatus, ShownHand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.arms import Arms
from xrapp.rig.body import Body
from xrapp.rig.humanoid import (
    GRIP_FROM_WRIST,
    HAND,
    HEAD,
    LOWER_ARM,
    PARENTS,
    SIDES,
    SPINE,
    UPPER_ARM,
    UPPER_CHEST,
    Side,
)
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease, spring_kernel
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person

WRIST_FROM_GRIP = Pose(GRIP_FROM_WRIST).inverse().position
_EXTENSION = 0.98
"""The share of an arm's length beyond which the trunk helps."""
_MOST_LEAN = 0.5
_TRUNK = 0.5
"""Metres that the head moves for each radian of lean."""
_STRAIGHT = 3e-4
"""Radians of lean that nobody sees go."""
_FINGER_SECONDS = 0.15
_FINGERS = ("flat", "handle", "point")
_AWAY_FROM_RELAXED = np.array([POSES[name] - POSES["relaxed"] for name in _FINGERS])


def wrist_at(palm: Sequence[float], normal: float, shoulder: Sequence[float]) -> Pose:
    """Return the wrist of a hand that comes from `shoulder`, and lies palm down on a lever at `palm`."""
    x, y, z = palm
    way = complex(x - shoulder[0], z - shoulder[2])
    heading = normal + 0.65 * floor.wrap(floor.heading_of(way) - normal)
    pitch = 0.95 * math.atan2(y + 0.24 - shoulder[1], abs(way) + 0.05)
    sh, ch, sp, cp = math.sin(heading / 2), math.cos(heading / 2), math.sin(pitch / 2), math.cos(pitch / 2)
    at_palm = Pose((x, y, z), (ch * sp, sh * cp, -sh * sp, ch * cp))
    return Pose(at_palm.apply(WRIST_FROM_GRIP), at_palm.rotation)


def posed_hand(side: Side, body: Body, shares: Floats) -> ShownHand:
    """Return a body's hand with the `shares` (3,) of a flat, a closed and a pointing one."""
    angles = POSES["relaxed"] + shares @ _AWAY_FROM_RELAXED
    return ShownHand(from_hinges(side, body.wrist(side), angles), HandStatus.POSED)


class Reach(Stored):
    """It works on a finished pose, and goes on easing out when an interaction has been cancelled."""

    stored = keys("arms lean lean_rate closed shapes fingers is_active")

    def __init__(self) -> None:
        self.arms = Arms()
        self.lean: Floats = np.zeros(3)
        """A rotation vector in the world."""
        self.lean_rate: Floats = np.zeros(3)
        self.closed = 0.0
        """How far the fingers have taken their pose."""
        self.shapes: Floats = np.zeros((2, len(_FINGERS)))
        """Each hand's shares, as `posed_hand` takes them."""
        self.fingers = "handle"
        self.is_active = False

    def pose(
        self,
        dt: float,
        person: Person,
        goals: Sequence[Sequence[float] | None],
        weight: float,
        shy: complex = 0j,
    ) -> None:
        """Bring the hands of `person` the share `weight` of the way to `goals`: x, y, z and a normal each.

        `shy` is the move across the floor that would take the head away from a jamb or a leaf.
        """
        if (body := person.body) is not None and (weight > 0 or shy or self.is_active):
            wrists = [
                wrist_at(goal[:3], goal[3], body.pose(UPPER_ARM[side]).position) if goal and weight else None
                for side, goal in enumerate(goals)
            ]
            self.solve(dt, person, wrists, weight, shy)

    def solve(
        self, dt: float, person: Person, wrists: Sequence[Pose | None], weight: float, shy: complex = 0j
    ) -> None:
        """The same for the wrists' own poses."""
        body = person.body
        assert body is not None
        joints, offsets = body.joints.astype(float), body.offsets.astype(float)
        left, right = (wrist.position if wrist else (math.nan, math.nan, math.nan) for wrist in wrists)
        half_life, aside = 0.05 if weight or shy else 0.15, (shy.imag / _TRUNK, 0.0, -shy.real / _TRUNK)
        leaning = _lean(
            joints, offsets, (left, right), weight, aside, half_life, dt, self.lean, self.lean_rate
        )
        shares = [
            self.arms.reach(dt, side, wrist, weight, offsets, joints) for side, wrist in enumerate(wrists)
        ]
        body = person.body = Body(joints, body.offsets, body.source)
        step, hands = dt / _FINGER_SECONDS, list(person.hands)
        self.closed += min(max(ease(weight, 0.7, 1.0) - self.closed, -step), step)
        for side in SIDES:
            if shares[side] > 0:
                # The hand opens on its way, and closes as it arrives.
                wanted = [self.closed * (name == self.fingers) for name in _FINGERS]
                wanted[0] += 0.3 * shares[side] * (1 - self.closed)
                shape = zip(self.shapes[side].tolist(), wanted)
                self.shapes[side] = [old + min(max(new - old, -step), step) for old, new in shape]
                hands[side] = posed_hand(side, body, self.shapes[side])
            else:
                self.shapes[side] = 0.0
        person.hands = (hands[0], hands[1])
        self.is_active = any(shares) or bool(shy) or leaning > _STRAIGHT
        if not self.is_active:
            self.lean, self.lean_rate, self.closed = np.zeros(3), np.zeros(3), 0.0


@kernel
def _wanted_lean(joints: Floats, offsets: Floats, targets: tuple[Vec3, Vec3]) -> Vec3:
    """Return the least turn of the trunk that brings each shoulder within reach of its wrist's target."""
    axis, excess, count = (0.0, 0.0, 0.0), 0.0, 0
    for side in range(2):
        if math.isnan(targets[side][0]):
            continue
        shoulder = scalar.vec_at(joints, UPPER_ARM[side], 0)
        span = scalar.sub(targets[side], shoulder)
        arm = scalar.length(scalar.vec_at(offsets, LOWER_ARM[side], 0))
        arm += scalar.length(scalar.vec_at(offsets, HAND[side], 0))
        beyond = scalar.length(span) - _EXTENSION * arm
        excess = max(excess, (beyond + math.sqrt(beyond * beyond + 0.0001)) / 2)
        lever = scalar.sub(shoulder, scalar.vec_at(joints, SPINE, 0))
        axis, count = scalar.add(axis, scalar.cross(lever, scalar.unit(span))), count + 1
    if count == 0:
        return axis
    angle = excess * count / (scalar.length(axis) + 0.02)
    return scalar.scale(scalar.unit(axis), _MOST_LEAN * math.tanh(angle / _MOST_LEAN))


@kernel
def _lean(
    joints: Floats,
    offsets: Floats,
    targets: tuple[Vec3, Vec3],
    weight: float,
    aside: Vec3,
    half_life: float,
    dt: float,
    lean: Floats,
    rate: Floats,
) -> float:
    """Bring the rotation vector `lean` nearer to what is wanted, bend the spine by it, and return its angle.

    The arms go along, and the head stays more upright.
    """
    wanted = scalar.add(scalar.scale(_wanted_lean(joints, offsets, targets), weight**2), aside)
    for k in range(3):
        lean[k], rate[k] = spring_kernel(lean[k], rate[k], wanted[k], half_life, dt)
    for joint in range(SPINE, HAND[1] + 1):
        share = 0.7 if joint == SPINE else 0.5 if UPPER_CHEST < joint <= HEAD else 1.15
        turn = scalar.from_rotvec((lean[0] * share, lean[1] * share, lean[2] * share))
        parent = PARENTS[joint]
        bone = scalar.rotate(scalar.quat_at(joints, parent, 3), scalar.vec_at(offsets, joint, 0))
        scalar.put(joints, joint, scalar.add(scalar.vec_at(joints, parent, 0), bone), 0)
        scalar.put(joints, joint, scalar.mul(turn, scalar.quat_at(joints, joint, 3)), 3)
    return scalar.length((lean[0], lean[1], lean[2]))
