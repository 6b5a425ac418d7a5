"""A skinned mesh, and its skinning on the CPU."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.rig.material import Material
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_CACHED = ("vertices", "normals", "triangles", "joints", "weights", "colours")
PER_VERTEX = ("vertices", "normals", "joints", "weights", "colours", "uvs", "second_uvs", "tangents")
"""The fields of a `SkinnedMesh` that have a row for each vertex."""


class MorphTarget(NamedTuple):
    """One weight of a model. VRM 1.0 and animations find it by node, and VRM 0.x by mesh."""

    node: int
    mesh: int
    number: int
    """Among the targets of that mesh."""
    name: str
    """Several meshes may use one name. It is empty if the file gives none."""
    rest: float = 0.0
    """The file's default weight. The vertices already hold it, and other weights add to it."""


class Morph(NamedTuple):
    """What a weight of 1 adds to the vertices that it moves."""

    target: MorphTarget
    rows: Ints
    """(K,): those vertices."""
    vertices: Floats
    """(K, 3)."""
    normals: Floats
    """(K, 3)."""


@dataclass(frozen=True, slots=True, eq=False)
class SkinnedMesh:
    """Triangles with one material, in the bind pose. A skin matrix is joint pose x inverse bind pose."""

    vertices: Floats
    """(V, 3) metres."""
    normals: Floats
    """(V, 3)."""
    triangles: Ints
    """(F, 3), anticlockwise seen from outside."""
    joints: Ints
    """(V, 4): indices into the skin matrices."""
    weights: Floats
    """(V, 4): each row sums to 1."""
    material: Material = Material()  # noqa: RUF009
    colours: Floats | None = None
    """(V, 3) linear RGB, or (V, 4) with alpha. They multiply the material's colour."""
    uvs: Floats | None = None
    """(V, 2): (0, 0) is the start of a picture's first row."""
    second_uvs: Floats | None = None
    """(V, 2), for the textures that ask for them."""
    tangents: Floats | None = None
    """(V, 4): along u, and the sign of the bitangent. Without them a normal map follows its UVs."""
    morphs: tuple[Morph, ...] = ()


def morph_targets(meshes: Iterable[SkinnedMesh]) -> tuple[MorphTarget, ...]:
    """Return the targets that move a model, in the order in which the renderer takes their weights."""
    return tuple(sorted({morph.target for mesh in meshes for morph in mesh.morphs}))


def morphed(mesh: SkinnedMesh, weights: Mapping[MorphTarget, float]) -> SkinnedMesh:
    """Return `mesh` with `weights` added to its shape."""
    vertices, normals = mesh.vertices.copy(), mesh.normals.copy()
    for morph in mesh.morphs:
        if weight := weights.get(morph.target):
            vertices[morph.rows] += weight * morph.vertices
            normals[morph.rows] += weight * morph.normals
    return replace(mesh, vertices=vertices, normals=quat.normalize(normals))


def write_generated(mesh: SkinnedMesh, path: Path) -> None:
    """Store a mesh that has vertex colours and no other material, for the cache."""
    np.savez(path, **{name: getattr(mesh, name) for name in _CACHED})


def read_generated(path: Path) -> SkinnedMesh:
    # numpy would leave a damaged file open, and Windows could then not replace it.
    with path.open("rb") as file, np.load(file) as arrays:
        return SkinnedMesh(**{name: arrays[name] for name in _CACHED})


def skin(mesh: SkinnedMesh, matrices: Floats) -> tuple[Floats, Floats]:
    """Return the vertices and normals (V, 3) of `mesh` under skin matrices (J, 4, 4)."""
    blended = np.einsum("vk,vkij->vij", mesh.weights, np.asarray(matrices, float)[mesh.joints])
    vertices = np.einsum("vij,vj->vi", blended[:, :3, :3], mesh.vertices) + blended[:, :3, 3]
    return vertices, quat.normalize(np.einsum("vij,vj->vi", blended[:, :3, :3], mesh.normals))
