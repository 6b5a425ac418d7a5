"""A stool under each body that could not stay up without one, for those who look on from outside."""

from collections.abc import Iterator

import numpy as np

from xrapp.rig.body import Body
from xrapp.rig.humanoid import CHEST, FOOT, HEAD, LOWER_LEG, UPPER_LEG
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.world.shapes import Shape

_GREY = (0.42, 0.43, 0.46)


def stool(body: Body) -> Iterator[Shape]:
    """Yield its parts, if the thighs lie level and the trunk is upright and well behind the ankles."""
    joints = body.positions
    hips, knees, ankles = (joints[list(pair)].mean(axis=0) for pair in (UPPER_LEG, LOWER_LEG, FOOT))
    thigh = float(np.linalg.norm(knees - hips))
    if not (thigh > 0.1 and hips[1] > 0.7 * thigh and joints[FOOT, 1].max() < 0.5 * thigh):
        return
    way = (knees - hips) / thigh
    behind = float((ankles - joints[CHEST])[::2] @ way[::2]) / thigh
    upright = float(joints[HEAD, 1] - hips[1]) / float(np.linalg.norm(joints[HEAD] - hips) + 1e-9)
    # It grows and shrinks, so that it does not flicker at the edge of sitting.
    size = thigh * ease(behind, 0.36, 0.5) * ease(abs(float(way[1])), 0.65, 0.5) * ease(upright, 0.5, 0.7)
    if size > 0.01:
        x, top, z = (hips - (0, 0.22 * thigh, 0)).tolist()
        for y, width, height in ((top - 0.02, 0.9, 0.04), (top / 2, 0.12, top), (0.01, 0.75, 0.02)):
            yield Shape("cylinder", Pose((x, y, z)), (width * size, height, width * size), _GREY)
