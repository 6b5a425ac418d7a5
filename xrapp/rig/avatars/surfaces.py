"""Offline work on skinned meshes: normals, weights, posing and joining."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from xrapp.rig.mesh import PER_VERTEX, Morph, MorphTarget, SkinnedMesh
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
    if len(matrices) == 1:
        blended = matrices[:, :3]
    else:
        blended = np.einsum("vk,vkij->vij", mesh.weights, matrices[mesh.joints, :3])
    linear = blended[:, :, :3]
    ahead, behind = linear[:, [1, 2, 0]], linear[:, [2, 0, 1]]
    cofactors = (
        ahead[..., [1, 2, 0]] * behind[..., [2, 0, 1]] - ahead[..., [2, 0, 1]] * behind[..., [1, 2, 0]]
    )
    handedness = np.where(np.sum(linear[:, 0] * cofactors[:, 0], axis=1, keepdims=True) < 0, -1, 1)

    def times(each: Floats, vectors: Floats, rows: Ints | slice = slice(None)) -> Floats:
        return vectors @ each[0].T if len(each) == 1 else np.einsum("vij,vj->vi", each[rows], vectors)

    for_normals = cofactors * handedness[..., None]
    normals = times(for_normals, mesh.normals)
    lengths = np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    tangents = mesh.tangents
    if tangents is not None:
        tangents = np.hstack([quat.normalize(times(linear, tangents[:, :3])), tangents[:, 3:] * handedness])
    return replace(
        mesh,
        vertices=times(linear, mesh.vertices) + blended[:, :, 3],
        normals=normals / lengths,
        triangles=mesh.triangles[:, ::-1] if handedness.sum() < 0 else mesh.triangles,
        tangents=tangents,
        morphs=tuple(
            Morph(target, rows, times(linear, shifts, rows), times(for_normals, turns, rows) / lengths[rows])
            for target, rows, shifts, turns in mesh.morphs
        ),
    )


def with_triangles(mesh: SkinnedMesh, kept: Ints) -> SkinnedMesh:
    """Return the mesh that has only the triangles `kept` (K, 3), and the vertices that they use."""
    used, corners = np.unique(kept, return_inverse=True)
    morphs = []
    for target, rows, shifts, turns in mesh.morphs:
        if (stays := np.isin(rows, used)).any():
            morphs.append(Morph(target, np.searchsorted(used, rows[stays]), shifts[stays], turns[stays]))
    columns: dict[str, Any] = {name: getattr(mesh, name)[used] for name in _columns(mesh)}
    return replace(mesh, triangles=corners.reshape(-1, 3), morphs=tuple(morphs), **columns)


def joined(meshes: Iterable[SkinnedMesh]) -> tuple[SkinnedMesh, ...]:
    """Join the meshes that share a material."""
    groups: dict[object, list[SkinnedMesh]] = {}
    for mesh in meshes:
        layout = tuple((name, getattr(mesh, name).shape[1]) for name in _columns(mesh))
        groups.setdefault((mesh.material, layout), []).append(mesh)
    return tuple(_concatenate(group) for group in groups.values())


def _columns(mesh: SkinnedMesh) -> list[str]:
    return [name for name in PER_VERTEX if getattr(mesh, name) is not None]


def _concatenate(meshes: list[SkinnedMesh]) -> SkinnedMesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(mesh, name) for mesh in meshes]) for name in _columns(meshes[0])
    }
    triangles = np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts)])
    pieces: dict[MorphTarget, list[tuple[Ints, Floats, Floats]]] = {}
    for mesh, start in zip(meshes, starts):
        for target, rows, shifts, turns in mesh.morphs:
            pieces.setdefault(target, []).append((rows + start, shifts, turns))
    morphs = tuple(Morph(target, *map(np.concatenate, zip(*each))) for target, each in pieces.items())
    return replace(meshes[0], triangles=triangles, morphs=morphs, **columns)
