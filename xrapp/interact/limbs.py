"""Keep feet, knees, elbows and hands out of leaves, jambs and walls, as seen from above."""

import math

import numpy as np

from xrapp.interact.obstacles import crosses, from_segment
from xrapp.kernels import kernel
from xrapp.rig import ik
from xrapp.rig.humanoid import FOOT, HAND, HIPS, LOWER_ARM, TOES, UPPER_ARM, UPPER_LEG
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.springs import spring_kernel as spring
from xrapp.spatial.types import Floats, Vec3

_TIP, _HEEL, _FINGERS = 0.06, 0.17, 0.13
"""Metres from the toe joint to both ends of the shoe, and from the wrist to the curled fingers."""
_STEPPING_ROOM = 0.09
"""Metres that a step keeps between the middle of the shoe and a surface."""
_ROOM, _FOOT_ROOM = 0.085, 0.06
"""Metres that the joints of a limb keep from a surface, and those of a foot."""
_HALF_LIFE = 0.025
_STANCE = (0, 10, 20, 32)
"""The frames from now at which a foot that lands now must still be clear of the leaves."""


class Limbs(Stored):
    """What steps and the plan do not avoid, a limb does by swinging aside as a whole."""

    stored = keys("swings tucks is_active")

    def __init__(self) -> None:
        self.swings: Floats = np.zeros((4, 4))
        """For each arm and leg: how it leans along x and z, and how fast that changes."""
        self.tucks: Floats = np.zeros((2, 2))
        """Radians by which each elbow turns about the line from shoulder to wrist, and their rates."""
        self.is_active = False

    def clear(self, dt: float, obstacles: Floats, joints: Floats) -> None:
        self.is_active = _clear(dt, obstacles, self.swings, joints)

    def tuck(self, dt: float, obstacles: Floats, joints: Floats) -> None:
        """Draw in the elbows of arms whose hands must stay where they are."""
        _tuck(dt, obstacles, self.tucks, joints)


@kernel
def _way_out(anchor: complex, point: complex, room: float, obstacles: Floats) -> complex:
    """Return the move that gives `point` its room, on the side of each surface that `anchor` is on."""
    move = 0j
    for i in range(len(obstacles)):
        a, b = complex(obstacles[i, 0], obstacles[i, 1]), complex(obstacles[i, 2], obstacles[i, 3])
        away = from_segment(point + move, a, b)
        gap = math.sqrt(away.real**2 + away.imag**2) + 1e-12
        if gap < 0.6:
            gap *= -1.0 if crosses(anchor, point + move, a, b) else 1.0
            move += away / gap * ik.ramp(room + obstacles[i, 4] - gap, 0.015)
    return move


@kernel
def step_clear(course: Floats, leaves: Floats, now: int, obstacles: Floats, clip: Floats) -> None:
    """Move the toes of `clip` (22, 7) to where a shoe can stand, from the frame `now` of a plan.

    `course` (T, 3) and `leaves` (T, L, 5) are the plan's.
    """
    for side in range(2):
        toe = complex(clip[TOES[side], 0], clip[TOES[side], 2])
        heading = scalar.heading(scalar.quat_at(clip, FOOT[side], 3))
        ahead = complex(-math.sin(heading), -math.cos(heading))
        for along in (-_HEEL, 0.0, _TIP):
            for later in _STANCE:
                frame = min(now + later, len(course) - 1)
                root, rows = complex(course[frame, 0], course[frame, 1]), leaves[min(frame, len(leaves) - 1)]
                toe += _way_out(root, toe + along * ahead, _STEPPING_ROOM, rows)
            root = complex(course[now, 0], course[now, 1])
            toe += _way_out(root, toe + along * ahead, _STEPPING_ROOM, obstacles)
        clip[TOES[side], 0], clip[TOES[side], 2] = toe.real, toe.imag


@kernel
def _end(joints: Floats, limb: int, last: int) -> Vec3:
    if limb < 2:
        along = scalar.rotate(scalar.quat_at(joints, last, 3), ((2 * limb - 1) * _FINGERS, 0.0, 0.0))
    else:
        along = scalar.rotate(scalar.quat_at(joints, last, 3), (0.0, 0.0, -_TIP))
    return scalar.add(scalar.vec_at(joints, last, 0), along)


@kernel
def _clear(dt: float, obstacles: Floats, swings: Floats, joints: Floats) -> bool:
    is_active, centre = False, complex(joints[HIPS, 0], joints[HIPS, 2])
    for limb in range(4):
        first, last = (UPPER_ARM[limb], HAND[limb]) if limb < 2 else (UPPER_LEG[limb - 2], TOES[limb - 2])
        pivot, lean = scalar.vec_at(joints, first, 0), 0j
        for joint in range(first + 1, last + 2):
            point = scalar.vec_at(joints, joint, 0) if joint <= last else _end(joints, limb, last)
            drop, room = (
                max(pivot[1] - point[1], 0.2),
                _ROOM if limb < 2 or joint == first + 1 else _FOOT_ROOM,
            )
            lean += _way_out(centre, complex(point[0], point[2]) + lean * drop, room, obstacles) / drop
        for k, goal in enumerate((lean.real, lean.imag)):
            swings[limb, k], swings[limb, k + 2] = spring(
                swings[limb, k], swings[limb, k + 2], goal, _HALF_LIFE, dt
            )
        if abs(swings[limb, 0]) + abs(swings[limb, 1]) < 1e-5:
            continue
        is_active = True
        turn = scalar.between((0.0, -1.0, 0.0), (swings[limb, 0], -1.0, swings[limb, 1]))
        for joint in range(last, first - 1, -1):
            bone = scalar.rotate(turn, scalar.sub(scalar.vec_at(joints, joint, 0), pivot))
            scalar.put(joints, joint, scalar.add(pivot, bone), 0)
            scalar.put(joints, joint, scalar.mul(turn, scalar.quat_at(joints, joint, 3)), 3)
    return is_active


@kernel
def _tuck(dt: float, obstacles: Floats, tucks: Floats, joints: Floats) -> None:
    for side in range(2):
        shoulder, elbow = scalar.vec_at(joints, UPPER_ARM[side], 0), scalar.vec_at(joints, LOWER_ARM[side], 0)
        axis = scalar.unit(scalar.sub(scalar.vec_at(joints, HAND[side], 0), shoulder))
        sweep = scalar.cross(axis, scalar.sub(elbow, shoulder))
        move = _way_out(complex(shoulder[0], shoulder[2]), complex(elbow[0], elbow[2]), _ROOM, obstacles)
        angle = (move.real * sweep[0] + move.imag * sweep[2]) / (sweep[0] ** 2 + sweep[2] ** 2 + 0.002)
        tucks[side, 0], tucks[side, 1] = spring(
            tucks[side, 0], tucks[side, 1], math.tanh(angle), _HALF_LIFE, dt
        )
        turn = scalar.from_rotvec(scalar.scale(axis, tucks[side, 0]))
        scalar.put(
            joints, LOWER_ARM[side], scalar.add(shoulder, scalar.rotate(turn, scalar.sub(elbow, shoulder))), 0
        )
        for joint in (UPPER_ARM[side], LOWER_ARM[side]):
            scalar.put(joints, joint, scalar.mul(turn, scalar.quat_at(joints, joint, 3)), 3)
