"""The runtime's own hand mesh. It is the runtime's property, so it goes to the renderer and nowhere else."""

from typing import Any

import numpy as np
import xr

from xrapp.hands.gestures import shape_of
from xrapp.hands.hand import JOINT_COUNT, Hand
from xrapp.hands.model import HandModel
from xrapp.rig.humanoid import Side
from xrapp.rig.material import Material
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat

from .api import Api, CallError

_SKIN = (0.56, 0.335, 0.225, 1.0)
_MOST_VERTICES, _MOST_INDICES = 1 << 16, 1 << 20
_ARRAYS = {
    "joint_bind_poses": ("joint", "f4", 7),
    "joint_radii": ("joint", "f4", 1),
    "joint_parents": ("joint", "i4", 1),
    "vertex_positions": ("vertex", "f4", 3),
    "vertex_normals": ("vertex", "f4", 3),
    "vertex_uvs": ("vertex", "f4", 2),
    "vertex_blend_indices": ("vertex", "i2", 4),
    "vertex_blend_weights": ("vertex", "f4", 4),
    "indices": ("index", "u2", 1),
}
"""XrHandTrackingMeshFB's arrays: which count each has, and its rows."""


def read_hand_model(api: Api, tracker: Any, side: Side) -> HandModel | None:
    """Return None if the runtime has no mesh, or a broken one. Ours is drawn then."""
    try:
        arrays = _fetch(api, tracker)
    except CallError:
        return None
    if not arrays or not all(np.isfinite(each).all() for each in arrays.values()):
        return None
    binds = np.roll(arrays["joint_bind_poses"], 3, axis=1)
    vertices, normals = arrays["vertex_positions"], quat.normalize(arrays["vertex_normals"])
    weights = np.maximum(arrays["vertex_blend_weights"], 0)
    joints = np.where(weights > 0, arrays["vertex_blend_indices"], 0).astype(int)
    triangles = arrays["indices"].reshape(-1, 3).astype(int)
    is_whole = triangles.max() < len(vertices) and joints.min() >= 0 and joints.max() < JOINT_COUNT
    if not is_whole or not weights.any(axis=1).all() or shape_of(Hand(side, binds)) is None:
        return None
    # The extension does not fix the winding, but the normals tell it.
    a, b, c = vertices[triangles.T]
    if (np.cross(b - a, c - a) * normals[triangles[:, 0]]).sum() < 0:
        triangles = triangles[:, ::-1]
    weights /= weights.sum(axis=1, keepdims=True)
    return HandModel(
        side, [SkinnedMesh(vertices, normals, triangles, joints, weights, Material(_SKIN))], binds
    )


def _fetch(api: Api, tracker: Any) -> dict[str, Any]:
    mesh = xr.HandTrackingMeshFB()
    api.xrGetHandMeshFB(tracker, mesh)
    counts = {name: getattr(mesh, f"{name}_count_output") for name in ("joint", "vertex", "index")}
    fits = 0 < counts["vertex"] <= _MOST_VERTICES and 0 < counts["index"] <= _MOST_INDICES
    if not fits or counts["joint"] != JOINT_COUNT or counts["index"] % 3:
        return {}
    arrays = {name: np.zeros((counts[count], width), kind) for name, (count, kind, width) in _ARRAYS.items()}
    for name, count in counts.items():
        setattr(mesh, f"{name}_capacity_input", count)
    for name, array in arrays.items():
        setattr(mesh, name, array.ctypes.data_as(type(getattr(mesh, name))))
    api.xrGetHandMeshFB(tracker, mesh)
    return arrays
