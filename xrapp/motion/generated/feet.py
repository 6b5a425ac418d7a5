"""Carry a foot from footprint to footprint: heel strike, roll over the toe, and swing.

A foot is placed by its toe joint, which therefore cannot slide while it is down.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xrapp.motion.generated.footsteps import Step
from xrapp.motion.generated.pace import Pace
from xrapp.motion.generated.signals import (
    RATE,
    ahead_of,
    dot,
    ease,
    right_of,
    smooth,
    soft_limit,
    through_keys,
    turned,
)
from xrapp.rig import humanoid
from xrapp.rig.humanoid import TOES, Side
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats, Ints

_HEEL_BEHIND = 0.05  # m from the ankle
_TOE_WAIT = 0.016  # s: a toe rises before it travels and arrives before it lands, or it scuffs the floor
_CLEARANCE = 0.14  # m between the ankles as they pass

# A step's keys: half way through the heel's rise, then at these shares of the swing.
_SWING_KEYS = np.array([0.0, 0.15, 0.35, 0.55, 0.75, 0.88, 1.0])
# Each style gives the foot's pitch in degrees (toes up), and the toe joint's lift in centimetres.
_IN_PLACE = ((-4, -11, -16, -14, -10, -8, -7, -7), (0, 0, 2.9, 3.9, 3.9, 3.6, 2.5, 0))
_STROLL = ((-9, -30, -48, -42, -16, 4, 13, 14), (0, 0, 4.0, 4.4, 3.4, 3.8, 4.6, 0))
_WALK = ((-14, -40, -62, -54, -19, 7, 20, 21), (0, 0, 5.4, 6.0, 4.0, 4.8, 6.8, 0))
_JOG = ((-15, -42, -68, -78, -52, -16, 0, 1), (0, 0, 8.5, 17, 13, 8, 6, 0))
_RUN = ((-18, -50, -92, -116, -82, -26, -4, -3), (0, 0, 20, 46, 31, 13, 8, 0))
_BACK = ((2, 11, 11, -8, -30, -45, -46, -40), (0, 0, 5.2, 4.0, 3.8, 4.0, 2.8, 0))
_BACK_RUN = ((-6, -10, -12, -26, -48, -58, -52, -40), (0, 0, 5.5, 9, 12, 10, 5, 0))
_SIDE = ((-8, -22, -28, -24, -16, -13, -13, -13), (0, 0, 3.6, 5.0, 5.0, 4.4, 3.0, 0))
_SIDE_RUN = ((-14, -32, -42, -42, -32, -22, -20, -18), (0, 0, 5.0, 9, 9, 7, 4.2, 0))
_BY_DIRECTION = (
    ((0.1, 0.7, 1.3, 1.85, 2.25, 4.5), (_IN_PLACE, _STROLL, _WALK, _WALK, _JOG, _RUN)),
    ((0.1, 1.2, 1.85, 2.6), (_IN_PLACE, _BACK, _BACK, _BACK_RUN)),
    ((0.1, 1.2, 1.85, 2.6), (_IN_PLACE, _SIDE, _SIDE, _SIDE_RUN)),
)


@dataclass(frozen=True, eq=False)
class Foot:
    """One foot on each frame, in world space."""

    toe: Floats
    """(T, 3) metres: the toe joint."""
    heading: Floats
    """(T,) radians."""
    pitch: Floats
    """(T,) radians, toes up."""
    airborne: Floats
    """(T,) seconds to the nearest moment on the floor."""
    landed: Floats
    """(T,) seconds since the landing, which from the middle of a swing is the coming one."""
    bone: Floats
    """(3,) metres from the ankle to the toe joint of a flat foot."""
    floor: float
    """The height of that toe joint."""

    @property
    def planted(self) -> Bools:
        return self.airborne == 0

    @cached_property
    def rotations(self) -> Floats:
        """(T, 2, 4): of the foot, and of its toes, which stay flat while the heel rises."""
        up = np.maximum(self.pitch, 0)
        toes = up + (self.pitch - up) * ease(self.toe[:, 1] - self.floor, 0, 0.11)
        return turned(self.heading[:, None], np.column_stack([self.pitch, toes]))

    @property
    def ankle(self) -> Floats:
        return self.toe - quat.rotate(self.rotations[:, 0], self.bone)

    @property
    def heel_height(self) -> Floats:
        return np.maximum(self.toe[:, 1] - self.floor - (_HEEL_BEHIND - self.bone[2]) * np.sin(self.pitch), 0)


def move_feet(pace: Pace, steps: Sequence[Step], offsets: Floats) -> list[Foot]:
    """Return the left and right foot."""
    feet = [_move_foot(pace, [step for step in steps if step.side == side], offsets) for side in Side]
    # The second pass looks only at what is still close, and takes effect sooner after the lift.
    return _bow_apart(pace, _bow_apart(pace, feet, 0.35, 0.15), 0.16, 0.09)


def _bow_apart(pace: Pace, feet: Sequence[Foot], within: float, seconds: float) -> list[Foot]:
    """Bow a swing outwards where it would hit the other leg, as a straight one does in a turn.

    It acts on ankles `within` about that many metres fore and aft, fully from `seconds` off the floor.
    """
    right, between = right_of(pace.stance), (feet[1].ankle - feet[0].ankle)[:, ::2]
    beside = np.exp(-((dot(between, ahead_of(pace.stance)) / within) ** 2))
    lack = smooth(np.clip(_CLEARANCE - dot(between, right), 0, 0.3) * beside, 0.04)
    push = np.insert(1.2 * right * lack[:, None], 1, 0, axis=1)
    return [
        replace(foot, toe=foot.toe + sign * push * ease(foot.airborne, 0.0, seconds)[:, None])
        for sign, foot in zip((-1, 1), feet)
    ]


def _move_foot(pace: Pace, steps: Sequence[Step], offsets: Floats) -> Foot:
    side, times = steps[0].side, np.arange(len(pace)) / RATE
    bone = offsets[TOES[side]]
    sole = _HEEL_BEHIND - bone[2]
    lifts, lands, headings = np.array([(step.lift, step.land, step.heading) for step in steps]).T
    prints = np.array([step.ankle for step in steps]) + quat.rotate(turned(headings), bone)[:, ::2]

    now = np.searchsorted(lifts, times, side="right") - 1
    before = np.maximum(now - 1, 0)
    airborne = np.maximum(np.minimum(times - lifts[now], lands[now] - times), 0)
    pitch, height = _roll(pace, lifts, lands, sole)
    # A runner's foot trails while the knee folds, and comes through late.
    trail = np.interp(np.interp(lifts[now], times, pace.forward), (1.85, 2.5, 4.5), (0.0, 1.8, 2.2))
    settle = _TOE_WAIT * (1 - ease(np.interp(lands, times, pitch), 0.0, 0.15))
    share = np.clip((times - (lifts + _TOE_WAIT)[now]) / (lands - lifts - _TOE_WAIT - settle)[now], 0, 1)
    progress = ease(share) - trail * share**2 * (1 - share) ** 3
    toe = prints[before] + progress[:, None] * (prints[now] - prints[before])

    # A foot that the hips have turned far from swivels on its ball.
    outward = (1 - 2 * side) * (
        headings[before] + progress * (headings[now] - headings[before]) - pace.stance
    )
    heading = pace.stance + (1 - 2 * side) * -soft_limit(-soft_limit(outward, 0.8, 1.1), 0.3, 0.55)

    on_heel = np.maximum(pitch, 0)
    toe -= ahead_of(heading) * (sole * (1 - np.cos(on_heel)))[:, None]
    height = np.maximum(height, sole * np.sin(on_heel))
    floor = float(humanoid.rest_positions(offsets)[TOES[side], 1])
    landed = times - lands[np.where(times < (lifts + lands)[now] / 2, before, now)]
    return Foot(np.insert(toe, 1, floor + height, axis=1), heading, pitch, airborne, landed, bone, floor)


def _roll(pace: Pace, lifts: Floats, lands: Floats, sole: float) -> tuple[Floats, Floats]:
    """Return the foot's pitch in radians and its toe's lift in metres on each frame."""
    if len(lifts) == 1:
        return np.zeros(len(pace)), np.zeros(len(pace))
    stances = np.append(lifts[1:] - lands[:-1], 1.0)
    lift, land = lifts[1:, None], lands[1:, None]
    rise = np.minimum(0.55 * stances[:-1, None], 0.34)
    keys = np.hstack([lift - 0.36 * rise, lift + _SWING_KEYS * (land - lift)])
    frames = np.minimum(keys * RATE, len(pace) - 1).astype(int)
    pitch, height = _styles(pace, frames)
    # With its heel down a foot cannot cushion the knee, so it leaves and meets the floor gently.
    for near, end in ((slice(2, 3), slice(1, 2)), (slice(-3, -1), slice(-1, None))):
        speed = 0.5 + 1.2 * pace.running[frames[:, end]] + 1.5 * ease(pitch[:, end], -0.08, -0.3)
        most = sole * np.sin(np.maximum(pitch[:, near], 0)) + speed * np.abs(keys[:, near] - keys[:, end])
        height[:, near] = np.minimum(height[:, near], most)
    height = np.maximum(height, sole * np.sin(pitch))
    # A heel strike slaps down, and a foot that lands on its ball sinks slowly.
    flat = land + np.minimum(np.where(pitch[:, -1:] > 0, 0.12, 0.24), 0.42 * stances[1:, None])
    times = np.hstack([lift - rise, keys, flat]).ravel()
    values = np.pad(np.stack([pitch, height], axis=-1), ((0, 0), (1, 1), (0, 0))).reshape(-1, 2)
    pitch, height = through_keys(times, values, len(pace)).T
    return pitch, height


def _styles(pace: Pace, frames: Ints) -> tuple[Floats, Floats]:
    """Blend the styles for the keys (S, K) of all steps, each by how the body moves at its own frame."""
    forward, sideways, effort = pace.forward[frames], pace.sideways[frames], pace.effort[frames]
    shares = np.array([np.maximum(forward, 0), np.minimum(forward, 0), sideways]) ** 2 + 1e-9
    blend = np.zeros((2, *frames.shape))
    for share, (efforts, styles) in zip(shares / shares.sum(axis=0), _BY_DIRECTION):
        for own, style in zip(np.eye(len(styles)), styles):
            blend += share * np.interp(effort, efforts, own) * np.array(style)[:, None]
    return np.radians(blend[0]), blend[1] / 100
