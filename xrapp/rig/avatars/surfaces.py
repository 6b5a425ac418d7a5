"""Offline work on skinned meshes: normals, weights, posing and joining."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints


def smooth_normals(vertices: Floats, triangles: Ints) -> Floats:
    """Return normals (V, 3): the mean of the triangles round each vertex, by area."""
    a, b, c = vertices[triangles.T]
    normals = np.zeros(vertices.shape)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    return quat.normalize(normals)


def strongest_four(joints: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Reduce influences (V, K) to (V, 4), strongest first, summing to 1. With none, the first leads."""
    strongest = np.argsort(-weights, axis=1, kind="stable")[:, :4]
    kept = np.take_along_axis(weights, strongest, axis=1)
    kept[kept[:, 0] <= 0, 0] = 1
    return np.take_along_axis(joints, strongest, axis=1), kept / kept.sum(axis=1, keepdims=True)


def hand_over(mesh: SkinnedMesh, giver: int, taker: int, share: Floats) -> SkinnedMesh:
    """Move the `share` (V,) of each vertex's weight on the joint `giver` to `taker`, which has none yet."""
    rows = np.flatnonzero((share > 0) & ((mesh.joints == giver) & (mesh.weights > 0)).any(axis=1))
    joints, weights = mesh.joints.copy(), mesh.weights.copy()
    is_giver = joints[rows] == giver
    held = (weights[rows] * is_giver).sum(axis=1)
    joints[rows], weights[rows] = strongest_four(
        np.column_stack([joints[rows], np.tile((giver, taker), (len(rows), 1))]),
        np.column_stack([weights[rows] * ~is_giver, held * (1 - share[rows]), held * share[rows]]),
    )
    return replace(mesh, joints=joints, weights=weights)


def posed(mesh: SkinnedMesh, matrices: Floats) -> SkinnedMesh:
    """Return `mesh` with a pose as its new bind pose. The skin matrices (J, 4, 4) may stretch or mirror."""
    blended = sum(mesh.weights[:, k, None, None] * matrices[mesh.joints[:, k], :3] for k in range(4))
    x, y, z, shift = np.moveaxis(np.asarray(blended), 2, 0)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    handedness = np.where(np.sum(x * cofactors[:, 0], axis=1, keepdims=True) < 0, -1, 1)
    return replace(
        mesh,
        vertices=np.einsum("vk,kvi->vi", mesh.vertices, np.array([x, y, z])) + shift,
        normals=quat.normalize(np.einsum("vk,vki->vi", mesh.normals, cofactors) * handedness),
        triangles=mesh.triangles[:, ::-1] if handedness.sum() < 0 else mesh.triangles,
    )


def joined(meshes: Iterable[SkinnedMesh]) -> tuple[SkinnedMesh, ...]:
    """Join the meshes that share a material, so that each material is one draw call."""
    groups: dict[object, list[SkinnedMesh]] = {}
    for mesh in meshes:
        look = (mesh.colour, id(mesh.texture), mesh.colours is None, mesh.alpha_cutoff, mesh.double_sided)
        groups.setdefault(look, []).append(mesh)
    return tuple(_concatenate(group) for group in groups.values())


def _concatenate(meshes: list[SkinnedMesh]) -> SkinnedMesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(mesh, name) for mesh in meshes])
        for name in ("vertices", "normals", "joints", "weights", "colours", "uvs")
        if getattr(meshes[0], name) is not None
    }
    triangles = np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts)])
    return replace(meshes[0], triangles=triangles, **columns)
