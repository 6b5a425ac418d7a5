"""Makes a calibrated humanoid's zero pose a true T-pose: head level, feet flat, soles on the floor.

Turning all of a head's or a foot's markers about its joint fits them just as well, so markers alone cannot
say which way it points. How people stand can: a planted foot is flat, and an upright head is nearly level.
"""

from dataclasses import replace

import numpy as np

from xrapp.fit.contacts import still_points
from xrapp.fit.human import ANKLE_HEIGHT
from xrapp.fit.model import Model, as_vec3
from xrapp.fit.shape import shape_of, with_shape
from xrapp.rig import humanoid
from xrapp.rig.retargeting.placement import TOE_HEIGHT
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

MAX_TILT = np.radians(25)
"""Beyond this, the person was on tiptoe or looking down, and the markers' usual places say more."""
HEAD_SHARE = 0.7
"""People look a little down or up, so only this share of the head's usual tilt is blamed on its markers."""
_UP = np.array([0.0, 1.0, 0.0])


def stand_level(model: Model, frames: Floats, markers: Floats, rate: float) -> Model:
    """Return `model` corrected by how it stood in `frames` (T, S, 7), fitted to `markers` (T, K, 3)."""
    shape = shape_of(model)
    joints, offsets = shape[: humanoid.JOINT_COUNT], shape[humanoid.JOINT_COUNT :]
    ups = quat.rotate(quat.inverse(frames[..., 3:]), _UP)
    upright = ups[..., 1] > np.cos(MAX_TILT)

    def level(segment: int, chosen: Bools, share: float) -> None:
        own = model.marker_segments == segment
        turn = quat.to_rotvec(quat.between(np.median(ups[chosen, segment], axis=0), _UP))
        offsets[own] = quat.rotate(quat.from_rotvec(share * turn), offsets[own])

    standing = upright[:, humanoid.HEAD] & upright[:, humanoid.UPPER_CHEST]
    if standing.any():
        level(humanoid.HEAD, standing, HEAD_SHARE)

    size = float(joints[humanoid.FOOT[0], 1] / humanoid.DEFAULT_OFFSETS[humanoid.FOOT[0], 1])
    heights = []
    for foot, shank in zip(humanoid.FOOT, humanoid.LOWER_LEG):
        own = markers[:, model.marker_segments == foot]
        planted = still_points(own, rate).all(axis=1) & upright[:, foot] & upright[:, shank]
        if own.shape[1] >= 2 and planted.any():
            planted &= frames[:, foot, 1] < np.percentile(frames[planted, foot, 1], 10) + 0.012
            level(foot, planted, 1.0)
            heights.append(np.median(frames[planted, foot, 1]))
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
