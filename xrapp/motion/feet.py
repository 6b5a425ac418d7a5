"""Plant the feet: stride warping, foot locking, and steps of their own.

A planted toe does not move. A foot lifts before it travels and stops before it lands, and it makes up in
the air what it fell behind the clip on the floor. One that falls too far behind takes a step of its own.
"""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.legs import level, solve_leg
from xrapp.motion.root import Root
from xrapp.motion.variables import Compiled, Variable, Variables, damp, soft_limit
from xrapp.motion.variables import turn as turn_by
from xrapp.rig import ik
from xrapp.rig.humanoid import FOOT, HIPS, TOES, UPPER_LEG
from xrapp.snapshot import keys
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.springs import spring_kernel as spring
from xrapp.spatial.types import Floats

# Columns of a foot's state. Each "aim" is where the clip wanted the foot a tick ago.
_X, _Z, _YAW, _AIM_X, _AIM_Z, _AIM_YAW, _PLANTED, _STEP, _PLANTING, _VX, _VZ, _COLUMNS = range(12)

_PLANT_SECONDS = 0.16
_STEP_SECONDS = 0.27
_CLEARANCE = 0.042
"""Metres by which a travelling toe clears the floor."""
_CATCH_UP = 14.0
"""The rate in 1/s at which a free foot closes on the clip's."""
_TOE_ACCELERATION = 105.0
"""In m/s^2, the most that a walker's toe has. A runner's has more."""
_HEEL = 0.05
_TOE_TIP = 0.06


class Feet(Compiled):
    stored = keys("state placed stretch stretch_rate shear shear_rate sink sink_rate sink_goal speed")

    placed = Variable(False)
    stretch, stretch_rate, shear, shear_rate = Variable(0j), Variable(0j), Variable(0j), Variable(0j)
    """The stride warp: a foot at p in root space moves by stretch * p + shear * conjugate(p)."""
    sink, sink_rate, sink_goal = Variable(0.0), Variable(0.0), Variable(0.0)
    """Metres by which the hips are lowered so that the legs reach."""
    speed = Variable(0.0)

    def __init__(self) -> None:
        super().__init__()
        self.state = np.zeros((2, _COLUMNS))

    def carry(self, by: Pose) -> None:
        for foot in self.state:
            for x in (_X, _AIM_X):
                point = floor.moved(complex(foot[x], foot[x + 1]), by)
                foot[x : x + 3] = point.real, point.imag, foot[x + 2] + by.heading
            velocity = complex(foot[_VX], foot[_VZ]) * floor.turn(by.heading)
            foot[_VX], foot[_VZ] = velocity.real, velocity.imag

    def warp(self, dt: float, root: Root, clip_velocity: complex, crouch: float = 0.0) -> float:
        """Note how the root's velocity differs from the clip's (in root space), which strides make up for.

        Return `sink`, which heads for `crouch` at least.
        """
        return _warp(self.variables, dt, root.velocity, root.heading, clip_velocity, crouch)

    def plant(
        self,
        dt: float,
        root: Root,
        contacts: tuple[bool, bool],
        posed: float,
        lying: float,
        clip: Floats,
        offsets: Floats,
        joints: Floats,
    ) -> None:
        """Solve the legs of `joints` (22, 7) for the feet of `clip`.

        From 0 to 1, `posed` is whether those are a posture's, and `lying` whether they may point anywhere.
        """
        stance = root.position, root.heading, *contacts, posed, lying
        _plant(self.variables, dt, *stance, clip, offsets, self.state, joints)


@kernel
def _warp(
    variables: Variables, dt: float, velocity: complex, heading: float, clip_velocity: complex, crouch: float
) -> float:
    own = variables[0]
    surplus = soft_limit(velocity * turn_by(-heading) - clip_velocity, abs(clip_velocity) + 0.01)
    along = clip_velocity * (1 / (abs(clip_velocity) ** 2 + 0.15))
    # Strides shorten freely, but soon become too long for the legs.
    ratio = surplus * along.conjugate()
    surplus *= 0.5 / (1 + 3 * max(ratio.real, 0.0) + abs(ratio.imag))
    own.stretch, own.stretch_rate = spring(
        own.stretch, own.stretch_rate, surplus * along.conjugate(), 0.15, dt
    )
    own.shear, own.shear_rate = spring(own.shear, own.shear_rate, surplus * along, 0.15, dt)
    own.sink, own.sink_rate = spring(own.sink, own.sink_rate, max(own.sink_goal, crouch), 0.08, dt)
    own.speed = damp(own.speed, abs(velocity), 0.1, dt)
    return own.sink


@kernel
def _plant(
    variables: Variables,
    dt: float,
    centre: complex,
    facing: float,
    left_contact: bool,
    right_contact: bool,
    posed: float,
    lying: float,
    clip: Floats,
    offsets: Floats,
    state: Floats,
    joints: Floats,
) -> None:
    own, contacts, gait = variables[0], (left_contact, right_contact), 1.0 - posed
    stretch, shear = own.stretch * gait, own.shear * turn_by(2 * facing) * gait
    speed, rooted = own.speed * gait, posed * (1.0 - lying)
    sink = 0.0
    for side in range(2):
        toe, foot = scalar.vec_at(clip, TOES[side], 0), scalar.quat_at(clip, FOOT[side], 3)
        sole = scalar.vec_at(offsets, TOES[side], 0)
        rest = offsets[HIPS, 1]
        for joint in range(UPPER_LEG[side], TOES[side] + 1):
            rest += offsets[joint, 1]
        height = toe[1] - rest
        heel = scalar.sub((0.0, sole[1], _HEEL), sole)
        lowest = height + min(scalar.rotate(foot, heel)[1], 0.0)
        ankle = complex(clip[FOOT[side], 0], clip[FOOT[side], 2]) - centre
        aim = complex(toe[0], toe[2]) + stretch * ankle + shear * ankle.conjugate()
        yaw = scalar.heading(foot)
        yaw += lying * scalar.wrap(facing - yaw)
        if not own.placed:
            scalar.put(
                state, side, (aim.real, aim.imag, yaw, aim.real, aim.imag, yaw, 1.0 * contacts[side]), 0
            )
        _move_foot(dt, state, side, aim, yaw, contacts[side] and lowest < 0.08, speed, rooted)

        free = 1.0 - state[side, _PLANTED]
        down = height - lowest  # A toe that is up only because the heel is down.
        down *= ease(down, 0.01, 0.08)
        up = _CLEARANCE + ik.ramp(
            height + ik.ramp(-lowest, 0.015) - _CLEARANCE, 0.015 + 0.06 * ease(speed, 1.3, 2.8)
        )
        height = down + (up - down) * ease(free, 0.0, 0.7)
        target = (state[side, _X], rest + height, state[side, _Z])
        turn = scalar.from_heading(scalar.wrap(state[side, _YAW] - yaw) * (1.0 - lying))
        foot = level(scalar.mul(turn, foot), heel, height)
        planted = ease(free, 1.0, 0.0)
        zone = 0.01 + 0.02 * ease(speed + free, 0.0, 1.0) + 0.03 * ease(speed, 1.0, 3.0)
        behind = abs(aim - complex(target[0], target[2]))
        zone += behind * (0.15 * free + 0.3 * behind)  # It is about to hurry.
        short = solve_leg(side, target, foot, turn, planted, zone, clip, offsets, joints)
        sink = max(sink, min(planted * (short + own.sink), 0.08))
        toes = scalar.mul(turn, scalar.quat_at(clip, TOES[side], 3))
        scalar.put(joints, TOES[side], level(toes, (0.0, 0.0, -_TOE_TIP), height), 3)
    own.sink_goal, own.placed = sink, True


@kernel
def _move_foot(
    dt: float, state: Floats, side: int, aim: complex, yaw: float, contact: bool, speed: float, rooted: float
) -> None:
    """Advance where one toe is on the floor, and how planted it is. A `rooted` one is slower to step."""
    foot, other = state[side], state[1 - side]
    place, before = complex(foot[_X], foot[_Z]), complex(foot[_AIM_X], foot[_AIM_Z])
    behind, twisted = abs(aim - place), abs(scalar.wrap(yaw - foot[_YAW]))
    moving = max(ease(speed, 0.1, 0.8), 1.2 * rooted)
    strain = max(behind / (0.11 + 0.14 * moving), twisted / (0.4 + 0.6 * moving))
    bearable = 1.0 if other[_PLANTED] == 1.0 else 1.6 - 0.5 * ease(speed, 0.8, 1.8)  # Wait for the other.
    foot[_STEP] = max(foot[_STEP] - dt, 0.0)
    if foot[_PLANTED] == 1.0 and strain > bearable:
        foot[_STEP] = _STEP_SECONDS
    change = dt / (_PLANT_SECONDS - 0.025 * ease(speed, 0.2, 1.2) - 0.045 * ease(speed, 1.5, 3.0))
    way = 1.0 if contact and foot[_STEP] == 0 else -1.0
    if 0.0 < foot[_PLANTED] < 1.0:  # A foot on its way takes a moment to change its mind.
        way = foot[_PLANTING] + scalar.clamp(way - foot[_PLANTING], -dt / 0.035, dt / 0.035)
    foot[_PLANTING], foot[_PLANTED] = way, scalar.clamp(foot[_PLANTED] + way * change, 0.0, 1.0)

    free = ease(1.0 - foot[_PLANTED], 0.35, 0.9)
    closing = 1.0 - math.exp(-_CATCH_UP * dt)
    if dt > 0:
        gap = abs(before - place)
        # When the body is swept along, even a planted foot must give.
        pull = free / (1 + gap / 0.3) + 2 * ik.ramp(gap - 0.45, 0.15) / max(gap, 1e-9)
        velocity = complex(foot[_VX], foot[_VZ])
        change_wanted = (free * (aim - before) + (before - place) * min(pull * closing, 1.0)) / dt - velocity
        most = dt * (_TOE_ACCELERATION + 80 * ease(speed, 1.7, 2.6))
        velocity += change_wanted * min(1.0, most / max(abs(change_wanted), 1e-9))
        place += velocity * dt
        foot[_VX], foot[_VZ] = velocity.real, velocity.imag
    turned = scalar.wrap(yaw - foot[_AIM_YAW])
    twist = scalar.wrap(foot[_YAW] - foot[_AIM_YAW])
    twist -= (1.0 - free) * turned + free * twist * closing
    twist -= math.copysign(ik.ramp(abs(twist) - 0.7, 0.15), twist) * min(
        2 * closing, 1.0
    )  # Pivot on the ball.
    scalar.put(state, side, (place.real, place.imag, yaw + twist, aim.real, aim.imag, yaw), 0)
