"""Carry the pelvis over the feet, and the spine and head over the pelvis."""

from collections.abc import Sequence

import numpy as np

from xrapp.motion.generated.feet import Foot
from xrapp.motion.generated.legs import STRAIGHT_KNEE
from xrapp.motion.generated.limbs import span
from xrapp.motion.generated.pace import Pace
from xrapp.motion.generated.rhythm import Rhythm
from xrapp.motion.generated.signals import ahead_of, dot, ease, right_of, shifted, smooth, turned
from xrapp.rig.humanoid import HIPS, LOWER_LEG, UPPER_LEG
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

# One figure for each of `pace.EFFORTS`: degrees, or metres.
_PELVIS_YAW = (2, 3, 4.5, 6, 8, 6, 8, 10)
_PELVIS_ROLL = (2, 2.5, 3.2, 4, 4.5, 5, 6, 7)
_CHEST_YAW = (1, 2, 3, 4, 5.5, 8, 10, 12)
_LEAN = (0, 0.5, 1.2, 2, 4, 6, 7.5, 9)
_SWAY = (0.022, 0.036, 0.028, 0.02, 0.015, 0.01, 0.008, 0.006)
_READY = (2, 3, 3, 3, 4, 17, 20, 22)
_GIVE = (2, 3, 6, 10, 12, 12, 12, 12)
_SINK = (0.003, 0.009, 0.012, 0.014, 0.019, 0.048, 0.054, 0.058)
_BOUNCE = (0, 0, 0, 0, 0, 0.04, 0.044, 0.042)

_LEAN_PER_PUSH = 0.05  # rad for each m/s^2: half of what balances it, since the legs lean too
# How far the hips, spine, chest and upper chest go from the pelvis's angles to the chest's.
_SPINE_SHARES = np.array([0.0, 0.35, 0.7, 1.0])


def pose_trunk(pace: Pace, rhythm: Rhythm, extra: Floats) -> Floats:
    """Return the world rotations (T, 6, 4) from hips to head.

    `extra` (3, T) holds the twist, bend and nod of `Acting`.
    """
    twist, bend, nod = extra
    push = smooth(pace.acceleration, 0.08) * _LEAN_PER_PUSH
    forwards = smooth(np.tanh(2 * pace.forward), 0.15)
    lean = np.radians(pace.by_effort(_LEAN)) * (0.7 + 0.3 * forwards) + dot(push, ahead_of(pace.facing))
    lean -= 0.02 * smooth(pace.running, 0.1) * rhythm.bounce
    bank = -dot(push, right_of(pace.facing))
    # The free hip drops as the other leg takes the load.
    load = smooth(rhythm.support, 0.05)
    drop = np.radians(pace.by_effort(_PELVIS_ROLL)) * (load - 0.5 * smooth(shifted(load, -0.18), 0.05))
    drop += 0.055 * rhythm.weight
    # Eyes lead a turn, and shoulders follow them before the hips do.
    coming = 0.7 * np.tanh(smooth(shifted(pace.facing, 0.22) - pace.facing, 0.08) / 0.7)

    pelvis = np.array(
        [
            pace.stance + np.radians(pace.by_effort(_PELVIS_YAW)) * rhythm.stride + 0.15 * twist,
            -0.7 * lean - 0.45 * bend,
            0.8 * bank + drop,
        ]
    )
    chest = np.array(
        [
            pace.facing - np.radians(pace.by_effort(_CHEST_YAW)) * rhythm.stride + 0.3 * coming + twist,
            -1.15 * lean - bend - 0.02 + 0.012 * rhythm.breath,
            bank - 0.45 * drop,
        ]
    )
    chest[0] += 0.03 * rhythm.resting * rhythm.drift[:, 0]
    head = np.array(
        [
            pace.facing + coming + 0.5 * twist + 0.07 * rhythm.resting * rhythm.drift[:, 1],
            -0.03 - 0.35 * smooth(lean, 0.15) - 0.5 * bend - nod + 0.025 * rhythm.drift[:, 2],
            0.4 * bank,
        ]
    )
    neck = (chest + head) / 2
    neck[1] -= 0.1
    spine = pelvis[..., None] + (chest - pelvis)[..., None] * _SPINE_SHARES
    return turned(*np.concatenate([spine, neck[..., None], head[..., None]], axis=-1))


def place_hips(
    pace: Pace,
    rhythm: Rhythm,
    feet: Sequence[Foot],
    pelvis: Floats,
    offsets: Floats,
    crouch: Floats,
    bend: Floats,
) -> Floats:
    """Return the hips (T, 3): as high as the gait wants them, and never beyond a planted leg's reach."""
    sway = pace.by_effort(_SWAY) * smooth(rhythm.support, 0.11) + 0.035 * rhythm.weight
    surge = 0.008 * rhythm.resting * rhythm.drift[:, 0] - 0.13 * np.sin(bend) - 0.15 * crouch
    ground = pace.positions + right_of(pace.stance) * sway[:, None] + ahead_of(pace.stance) * surge[:, None]

    push = smooth(np.linalg.norm(pace.acceleration, axis=1), 0.1)
    backing = smooth(ease(-pace.forward, 0.0, 0.7) * (1 - pace.running), 0.1)
    ceiling = np.full(len(pace), np.inf)
    for side, foot in enumerate(feet):
        socket = quat.rotate(pelvis, offsets[UPPER_LEG[side]])
        # The knee lands a little bent, and gives as it takes the load.
        ready = (pace.by_effort(_READY) + 1.2 * push) * ease(foot.landed, 0.2, 0.05) + 8 * backing
        give = pace.by_effort(_GIVE) * ease(foot.landed, -0.03, 0.13) * ease(foot.landed, 0.45, 0.13)
        length = span(offsets[LOWER_LEG[side] :][:2], STRAIGHT_KNEE + np.radians(ready + give))
        apart = np.linalg.norm(ground + socket[:, ::2] - foot.ankle[:, ::2], axis=1)
        above = np.sqrt(np.maximum(length**2 - apart**2, 0.2))
        # A foot in the air may fall short of its curve, and a raised heel may rise further.
        spare = 6 * foot.airborne**2 + 0.012 * ease(foot.heel_height, 0.03, 0.08)
        ceiling = np.minimum(ceiling, foot.ankle[:, 1] + above - socket[:, 1] + spare)
    wanted = offsets[HIPS, 1] - pace.by_effort(_SINK) + pace.by_effort(_BOUNCE) * rhythm.bounce - crouch
    wanted -= 0.009 * push
    return np.insert(ground, 1, _glide_under(wanted, ceiling), axis=1)


def _glide_under(wanted: Floats, ceiling: Floats) -> Floats:
    """Return a smooth curve near `wanted` that stays under `ceiling`, whose dips are sharp."""
    from scipy.ndimage import maximum_filter1d

    height = smooth(np.minimum(wanted, ceiling), 0.035)
    for seconds in (0.07, 0.06, 0.05, 0.04, 0.03, 0.03):
        height -= smooth(maximum_filter1d(np.maximum(height - ceiling, 0), 5), seconds)
    return height
