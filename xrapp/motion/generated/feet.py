"""Carry a foot from footprint to footprint: heel strike, roll over the toe, and swing.

A foot is placed by its toe joint, which therefore cannot slide while it is down.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from xrapp.spatial.types import Bools, Floats

_HEEL_BEHIND = 0.05  # m from the ankle
_CLEARANCE = 0.14  # m between the ankles as they pass

# A step's keys: half way through the heel's rise, then at these shares of the swing.
_SWING_KEYS = np.array([0.0, 0.15, 0.35, 0.55, 0.75, 0.88, 1.0])
# Each style gives the foot's pitch in degrees (toes up), and the toe joint's lift in centimetres.
_IN_PLACE = ((-4, -12, -17, -14, -9, -5, -4, -4), (0, 0, 3.0, 4.2, 4.2, 3.8, 2.7, 0))
_STROLL = ((-9, -33, -48, -38, -14, 3, 11, 12), (0, 0, 4.5, 4.6, 3.8, 4.6, 5.6, 0))
_WALK = ((-16, -46, -64, -50, -17, 7, 19, 19), (0, 0, 5.5, 5.8, 4.2, 6.0, 8.6, 0))
_JOG = ((-16, -46, -72, -78, -50, -12, 4, 6), (0, 0, 9, 17, 14, 8, 6, 0))
_RUN = ((-20, -56, -98, -114, -76, -20, 2, 3), (0, 0, 22, 46, 36, 16, 8.5, 0))
_BACK = ((1, 8, 8, -8, -28, -42, -42, -34), (0, 0, 5.0, 4.4, 4.4, 4.6, 3.4, 0))
_BACK_RUN = ((-6, -10, -12, -26, -48, -58, -52, -40), (0, 0, 6, 10, 13, 11, 5.5, 0))
_SIDE = ((-8, -24, -30, -24, -16, -13, -13, -13), (0, 0, 3.8, 5.4, 5.4, 4.6, 3.2, 0))
_SIDE_RUN = ((-14, -34, -44, -42, -32, -22, -20, -18), (0, 0, 5.5, 10, 10, 7.5, 4.5, 0))
_BY_DIRECTION = (
    ((0.1, 0.7, 1.3, 1.85, 2.25, 4.5), (_IN_PLACE, _STROLL, _WALK, _WALK, _JOG, _RUN)),
    ((0.1, 1.2, 1.85, 2.6), (_IN_PLACE, _BACK, _BACK, _BACK_RUN)),
    ((0.1, 1.2, 1.85, 2.6), (_IN_PLACE, _SIDE, _SIDE, _SIDE_RUN)),
)


@dataclass(frozen=True, slots=True, eq=False)
class Foot:
    """One foot on each frame, in world space."""

    ankle: Floats
    """(T, 3) metres."""
    heading: Floats
    """(T,) radians."""
    rotations: Floats
    """(T, 2, 4): of the foot and of its toes."""
    planted: Bools
    airborne: Floats
    """(T,) seconds to the nearest moment on the floor."""


def move_feet(pace: Pace, steps: Sequence[Step], offsets: Floats) -> list[Foot]:
    """Return the left and right foot."""
    feet = [_move_foot(pace, [step for step in steps if step.side == side], offsets) for side in Side]
    # A straight swing would pass through the other leg in a turn, so it bows outwards.
    right, between = right_of(pace.stance), (feet[1].ankle - feet[0].ankle)[:, ::2]
    beside = np.exp(-((dot(between, ahead_of(pace.stance)) / 0.35) ** 2))
    lack = smooth(np.clip(_CLEARANCE - dot(between, right), 0, 0.3) * beside, 0.04)
    for side, foot in enumerate(feet):
        bow = 1.2 * (2 * side - 1) * lack * ease(foot.airborne, 0.02, 0.16)
        feet[side] = replace(foot, ankle=foot.ankle + np.insert(right * bow[:, None], 1, 0, axis=1))
    return feet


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
    # The toe rises before it travels, and arrives before it comes down: otherwise it scuffs the floor.
    wait = np.interp(np.interp(lifts, times, pace.effort), (1.85, 3.2), (0.025, 0.016))
    settle = np.where(np.interp(lands, times, pitch) > 0.12, 0.0, 0.6 * wait)
    progress = ease((times - (lifts + wait)[now]) / (lands - lifts - wait - settle)[now])
    toe = prints[before] + progress[:, None] * (prints[now] - prints[before])

    # A foot that the hips have turned far from swivels on its ball.
    outward = (1 - 2 * side) * (
        headings[before] + progress * (headings[now] - headings[before]) - pace.stance
    )
    heading = pace.stance + (1 - 2 * side) * -soft_limit(-soft_limit(outward, 0.8, 1.1), 0.3, 0.55)

    on_heel = np.maximum(pitch, 0)
    toe -= ahead_of(heading) * (sole * (1 - np.cos(on_heel)))[:, None]
    height = np.maximum(height, sole * np.sin(on_heel))
    rest = humanoid.rest_positions(offsets)[TOES[side], 1]
    toe_pitch = on_heel + (pitch - on_heel) * ease(height, 0, 0.11)
    rotations = turned(heading[:, None], np.column_stack([pitch, toe_pitch]))
    ankle = np.insert(toe, 1, rest + height, axis=1) - quat.rotate(rotations[:, 0], bone)
    return Foot(ankle, heading, rotations, airborne == 0, airborne)


def _roll(pace: Pace, lifts: Floats, lands: Floats, sole: float) -> tuple[Floats, Floats]:
    """Return the foot's pitch in radians and its toe's lift in metres on each frame."""
    if len(lifts) == 1:
        return np.zeros(len(pace)), np.zeros(len(pace))
    stances = np.append(lifts[1:] - lands[:-1], 1.0)
    lift, land = lifts[1:, None], lands[1:, None]
    rise = np.minimum(0.55 * stances[:-1, None], 0.34)
    keys = np.hstack([lift - 0.36 * rise, lift + _SWING_KEYS * (land - lift)])
    pitch, height = _styles(pace, np.minimum(keys * RATE, len(pace) - 1).astype(int))
    height = np.maximum(height, sole * np.sin(pitch))
    # A heel strike slaps down, and a foot that lands on its ball sinks slowly.
    flat = land + np.minimum(np.where(pitch[:, -1:] > 0, 0.12, 0.24), 0.42 * stances[1:, None])
    times = np.hstack([lift - rise, keys, flat]).ravel()
    values = np.pad(np.stack([pitch, height], axis=-1), ((0, 0), (1, 1), (0, 0))).reshape(-1, 2)
    pitch, height = through_keys(times, values, len(pace)).T
    return pitch, height


def _styles(pace: Pace, frames: Floats) -> tuple[Floats, Floats]:
    """Blend the styles for the keys (S, K) of all steps, each by how the body moves at its own frame."""
    forward, sideways, effort = pace.forward[frames], pace.sideways[frames], pace.effort[frames]
    shares = np.array([np.maximum(forward, 0), np.minimum(forward, 0), sideways]) ** 2 + 1e-9
    blend = np.zeros((2, *frames.shape))
    for share, (efforts, styles) in zip(shares / shares.sum(axis=0), _BY_DIRECTION):
        for own, style in zip(np.eye(len(styles)), styles):
            blend += share * np.interp(effort, efforts, own) * np.array(style)[:, None]
    return np.radians(blend[0]), blend[1] / 100
