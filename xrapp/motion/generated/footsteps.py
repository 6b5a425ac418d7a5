"""Plan when each foot lifts and where it lands."""

import math
from dataclasses import dataclass

import numpy as np

from xrapp.motion.generated.pace import Pace
from xrapp.motion.generated.signals import RATE, ahead_of, dot, ease, right_of
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Floats

_ANKLE_BEHIND = 0.03  # m: a person stands with the hips over the arch
_BRACE = 0.03  # m for each m/s^2: feet land against the acceleration, which leans the whole body
_HALF_PELVIS = 0.09  # m
_MIN_GAP = 0.14  # m sideways from the planted foot
_MAX_LEAD = 0.36  # m from a hip to its ankle, as it lands
_MIN_STANCE = 0.15  # s


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One foot's way through the air, and the footprint that it ends on."""

    side: Side
    lift: float
    """Seconds: when the toe joint leaves its place."""
    land: float
    ankle: Floats
    """(2,) metres: x and z of the ankle while the foot is flat."""
    heading: float


def plan_steps(pace: Pace, first: Side) -> list[Step]:
    """Return steps in order of time. The first two are where the feet stand at the start.

    Feet alternate for as long as the next one has somewhere to go. `first` sets off where either could.
    """
    homes = [_Homes(pace, side) for side in Side]
    planted = [Step(side, -2.0, -1.0, homes[side].ankles[0], homes[side].headings[0]) for side in Side]
    steps, side, time = list(planted), first, 0.0
    while time < (len(pace) - 1) / RATE:
        step = _next_step(pace, homes[side], side, time, planted[1 - side])
        if _is_worth_taking(step, planted[side]):
            planted[side] = step
            steps.append(step)
            side = Side(1 - side)
            time = _next_lift(pace, homes[side], step, planted[side])
            continue
        # This foot is at home. The other may still have to close up, before the person stands.
        side = Side(1 - side)
        closing = _next_step(pace, homes[side], side, max(time, planted[side].land + 0.25), planted[1 - side])
        if _is_worth_taking(closing, planted[side]):
            time = closing.lift
        else:
            time, side = _set_off(pace, time, first)
            time = max(time, planted[side].land + _MIN_STANCE)
    return steps


class _Homes:
    """Where one foot belongs for a stance whose middle falls on each frame."""

    def __init__(self, pace: Pace, side: Side) -> None:
        sign = 2 * side - 1
        right, ahead = right_of(pace.stance), ahead_of(pace.stance)
        # Speeding up needs less bracing than braking: the foot still has to catch the body.
        forwards = 0.6 * _BRACE * np.maximum(dot(pace.acceleration, ahead), 0)
        forwards -= _ANKLE_BEHIND * np.exp(-2 * pace.effort)
        self.sockets = pace.positions + right * sign * _HALF_PELVIS
        self.ankles = pace.positions - _BRACE * pace.acceleration
        self.ankles += right * (sign * pace.half_width)[:, None] + ahead * forwards[:, None]
        self.headings = pace.stance - sign * np.radians(np.interp(pace.effort, (0, 1.3, 3), (9, 6, 4)))


def _at(values: Floats, time: float) -> Floats:
    frame = min(max(time * RATE, 0.0), len(values) - 1.0)
    low = min(int(frame), len(values) - 2)
    return values[low] + (frame - low) * (values[low + 1] - values[low])


def _next_step(pace: Pace, homes: _Homes, side: Side, lift: float, other: Step) -> Step:
    middle = lift + 0.2
    land = lift + float(2 * _at(pace.step_seconds, middle) - _at(pace.stance_seconds, middle))
    land = max(land, other.land + 0.2)
    passing = land + float(_at(pace.lead_seconds, land + 0.1))
    ankle = _at(homes.ankles, passing)
    # A foot lands no further back than lets it stay for the shortest stance.
    way = _at(pace.positions, land + _MIN_STANCE + 0.04) - _at(pace.positions, land)
    length = math.hypot(*way) + 1e-9
    lag = length - float((ankle - _at(homes.sockets, land)) @ way) / length
    ankle = ankle + way / length * min(max(lag - max(0.42, 0.8 * length), 0.0), 0.3)
    # Feet do not land across each other, unless one is well ahead.
    outwards, apart = right_of(_at(pace.stance, land)) * (2 * side - 1), ankle - other.ankle
    beside = float(ease(abs(apart @ ahead_of(_at(pace.stance, land))), 0.9, 0.6))
    most = 0.25 - 0.17 * float(_at(pace.running, land))
    ankle = ankle + outwards * beside * min(max(_MIN_GAP - float(apart @ outwards), 0.0), most)
    lead = ankle - _at(homes.sockets, land)
    ankle = ankle - lead * max(1 - _MAX_LEAD / max(math.hypot(*lead), 1e-9), 0.0)
    # A hip turns out much further than in.
    outward = (1 - 2 * side) * float(_at(homes.headings, passing) - _at(pace.stance, land))
    heading = float(_at(pace.stance, land)) + (1 - 2 * side) * min(max(outward, -0.25), 0.8)
    return Step(side, lift, land, ankle, heading)


def _is_worth_taking(step: Step, planted: Step) -> bool:
    return math.dist(step.ankle, planted.ankle) > 0.07 or abs(step.heading - planted.heading) > 0.25


def _next_lift(pace: Pace, homes: _Homes, step: Step, planted: Step) -> float:
    """Return when the `planted` foot follows `step`: on the beat, or sooner if it would be left behind."""
    beat = float(_at(pace.step_seconds, step.lift + 0.2))
    lift = step.lift + beat
    earliest = max(step.lift + 0.14, planted.land + _MIN_STANCE)
    # Rolling over the toe lengthens a leg that trails behind, but not one that is left ahead or aside.
    most = float(np.interp(_at(pace.forward, lift), (0.0, 1.3, 3.0, 4.5), (0.4, 0.52, 0.57, 0.62)))
    while lift > earliest and math.dist(_at(homes.sockets, lift), planted.ankle) > most:
        lift -= 0.01
    return max(lift, earliest)


def _set_off(pace: Pace, time: float, first: Side) -> tuple[float, Side]:
    """Return when a person who stands at `time` next has to step, and with which foot."""
    frame = min(round(time * RATE), len(pace) - 1)
    away = np.linalg.norm(pace.positions[frame:] - pace.positions[frame], axis=1)
    (moved,) = np.nonzero((away > 0.02) | (np.abs(pace.stance[frame:] - pace.stance[frame]) > 0.1))
    if not len(moved):
        return math.inf, first
    time = max((frame + moved[0]) / RATE - 0.12, time + 1 / RATE)
    way = _at(pace.positions, time + 0.5) - _at(pace.positions, time)
    turn = float(_at(pace.stance, time + 0.5) - _at(pace.stance, time))
    rightwards = float(way @ right_of(_at(pace.stance, time))) - 0.3 * turn
    return time, first if abs(rightwards) < 0.03 else Side(rightwards > 0)
