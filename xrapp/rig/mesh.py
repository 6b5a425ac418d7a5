"""A skinned mesh, and its skinning on the CPU."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_CACHED = ("vertices", "normals", "triangles", "joints", "weights", "colours")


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
    colour: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    """Linear RGBA. It multiplies the vertex colours and the texture."""
    colours: Floats | None = None
    """(V, 3): linear RGB."""
    uvs: Floats | None = None
    """(V, 2): (0, 0) is the start of the texture's first row."""
    texture: NDArray[np.uint8] | None = None
    """(H, W, 4): sRGB and alpha."""
    alpha_cutoff: float = 0.0
    """Fragments whose alpha is below this are not drawn."""
    double_sided: bool = False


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
