"""Makes a calibrated humanoid's zero pose a true T-pose, as far as that hides nothing.

Turning all of a head's or a foot's markers about its joint fits them just as well, so only their usual places
say which way it points. Those mostly tell a foot's pitch to a few degrees, and it is left to them, since a
planted foot may be on tiptoe. They tell its roll and the head's tilt poorly, so there the way that the person
stood helps. So it does where a foot that bears weight on level ground would point clearly up.
"""

from dataclasses import replace

import numpy as np

from xrapp.errors import warn
from xrapp.fit.contacts import still_points
from xrapp.fit.human import ANKLE_HEIGHT
from xrapp.fit.model import Model, as_vec3
from xrapp.fit.shape import shape_of, with_shape
from xrapp.rig import humanoid
from xrapp.rig.retargeting.placement import TOE_HEIGHT
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

MAX_TILT = np.radians(25)
"""Beyond this, the person was not standing upright, and the markers' usual places say more."""
MAX_PITCH = np.radians(55)
"""The steepest that a foot stands on tiptoe."""
HEAD_SHARE = 0.7
"""People look a little down or up, so only this share of the head's usual tilt is blamed on its markers."""
MAX_HEAD_TURN, MAX_FOOT_ROLL = np.radians(10), np.radians(6)
"""The most that misplaced markers explain. The rest is posture. Two on a foot may explain any roll."""
RAISED_TOES = np.radians([6, 16])
"""A planted foot that points up by this much has misplaced markers. Beyond it, it stands on its heel."""
LEVEL_GROUND = 0.04
"""Metres: how far the heights of planted ankles differ off a ramp or stairs."""
_UP = np.array([0.0, 1.0, 0.0])


def stand_level(model: Model, frames: Floats, markers: Floats, rate: float) -> Model:
    """Return `model` corrected by how it stood in `frames` (T, S, 7), fitted to `markers` (T, K, 3)."""
    shape = shape_of(model)
    joints, offsets = shape[: humanoid.JOINT_COUNT], shape[humanoid.JOINT_COUNT :]
    ups = quat.rotate(quat.inverse(frames[..., 3:]), _UP)
    upright = ups[..., 1] > np.cos(MAX_TILT)

    def turn_markers(segment: int, turn: Floats, most: float) -> None:
        own = model.marker_segments == segment
        turn = turn * most / max(most, float(np.linalg.norm(turn)))
        offsets[own] = quat.rotate(quat.from_rotvec(turn), offsets[own])
        if segment in humanoid.FOOT:
            own, ball = model.marker_segments == segment + 1, joints[segment + 1]
            offsets[own] = quat.rotate(quat.from_rotvec(turn), offsets[own] + ball) - ball

    standing = upright[:, humanoid.HEAD] & upright[:, humanoid.UPPER_CHEST]
    if standing.any():
        tilt = quat.to_rotvec(quat.between(np.median(ups[standing, humanoid.HEAD], axis=0), _UP))
        turn_markers(humanoid.HEAD, HEAD_SHARE * tilt, MAX_HEAD_TURN)

    size = float(joints[humanoid.FOOT[0], 1] / humanoid.DEFAULT_OFFSETS[humanoid.FOOT[0], 1])
    heights, feet = [], {}
    for foot in humanoid.FOOT:
        own = markers[:, model.marker_segments == foot]
        planted = still_points(own, rate).all(axis=1) & (ups[:, foot, 1] > np.cos(MAX_PITCH))
        feet[foot] = planted & (np.abs(ups[:, foot, 0]) < np.sin(MAX_TILT)) & (own.shape[1] >= 2)
    levels = np.concatenate([frames[planted, foot, 1] for foot, planted in feet.items()])
    for side, (foot, planted) in zip(humanoid.Side, feet.items()):
        if planted.any():
            planted &= frames[:, foot, 1] < np.percentile(frames[planted, foot, 1], 10) + 0.012
            x, y, z = np.median(ups[planted, foot], axis=0)
            roll = np.array([0.0, 0.0, np.arcsin(x)])
            turn_markers(foot, roll, MAX_FOOT_ROLL if (model.marker_segments == foot).sum() > 2 else MAX_TILT)
            pitch, stands = np.arctan2(-z, y), upright[planted, foot - 2 : foot].all(axis=1).mean() > 0.5
            is_level = np.ptp(np.percentile(levels, [10, 90])) < LEVEL_GROUND
            if stands and is_level and RAISED_TOES[0] < pitch < RAISED_TOES[1]:
                turn_markers(foot, np.array([pitch, 0.0, 0.0]), MAX_TILT)
                y, z = np.hypot(y, z), 0.0
                warn(
                    f"By its markers the planted {side.label} foot points up by {np.degrees(pitch):.0f} "
                    "degrees, so they are taken to be misplaced, and the foot to be flat. If it was not, "
                    "give a trial with flat feet as --calibrate."
                )
            # With the heel up, the foot stands on its ball, which lifts the ankle.
            lift = max(z, 0.0) * -joints[foot + 1, 2]
            heights.append((np.median(frames[planted, foot, 1]) - lift) / np.hypot(x, y))
    # On a step or a platform the ankles' height says nothing of the feet.
    likely = [height for height in heights if 0.5 < height / (size * ANKLE_HEIGHT) < 1.6]
    ankle = float(np.mean(likely)) if likely else size * ANKLE_HEIGHT

    joints[list(humanoid.TOES), 1] = TOE_HEIGHT - ankle
    joints[humanoid.HIPS, 1] += ankle - humanoid.rest_positions(joints)[list(humanoid.FOOT), 1].mean()
    soles = []
    for sole in model.soles:
        segment = model.segment_index(sole.segment)
        x, y, z = sole.offset
        if segment in humanoid.FOOT:
            y, z = -ankle, joints[segment + 1, 2] if z < 0 else z
        soles.append(replace(sole, offset=as_vec3(np.array([x, y, z]))))
    return replace(with_shape(model, shape), soles=tuple(soles))
