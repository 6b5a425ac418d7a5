"""How far a model's collarbones must sink for its shoulders to look at rest.

People lift their shoulders to hold a T-pose, and models are made so. Turning only the arm down leaves
the shoulder square, and bunches its skin above the joint.
"""

from collections.abc import Sequence

import numpy as np

from xrapp.rig.humanoid import LOWER_ARM, SHOULDER, UPPER_ARM, UPPER_CHEST, Side
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_USUAL_SLOPE = np.radians(24)
"""Of the line from the neck to the shoulder's tip, below the horizontal."""
_MOST_DROP = np.radians(16)
_HANGING = (0.17, -1.0, 0.0)
_INNER, _BAND = 0.55, 0.1
"""Where the slope starts, and the half width of a sample, as shares of the way out to the shoulder joint."""


def shoulder_drop(meshes: Sequence[SkinnedMesh], places: Floats) -> float:
    """Return the angle in radians. `places` (22, 3) are the joints of the upright `meshes`."""
    arm, collar = UPPER_ARM[Side.RIGHT], SHOULDER[Side.RIGHT]
    lowering = quat.between(places[LOWER_ARM[Side.RIGHT]] - places[arm], _HANGING)
    lowered = []
    for mesh in meshes:
        rows = np.isin(mesh.joints[:, 0], (UPPER_CHEST - 1, UPPER_CHEST, collar, arm))
        points, share = mesh.vertices[rows], np.sum(mesh.weights * (mesh.joints == arm), axis=1)[rows, None]
        lowered.append(points + share * (quat.rotate(lowering, points - places[arm]) + places[arm] - points))
    skin, middle = np.concatenate(lowered), places[UPPER_ARM, 0].mean()
    width = places[arm, 0] - middle
    inner, outer = (skin[np.abs(skin[:, 0] - middle - at * width) < _BAND * width, 1] for at in (_INNER, 1.1))
    if not len(inner) or not len(outer) or inner.max() < places[arm, 1]:
        return 0.0
    slope = np.arctan2(inner.max() - outer.max(), (1.1 - _INNER) * width)
    return float(np.clip(_USUAL_SLOPE - slope, 0, _MOST_DROP))
