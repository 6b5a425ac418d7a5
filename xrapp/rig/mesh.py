"""A skinned mesh, and the plain skinning that the GPU's is tested against."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints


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


def skin(mesh: SkinnedMesh, matrices: Floats) -> tuple[Floats, Floats]:
    """Return the vertices and normals (V, 3) of `mesh` under skin matrices (J, 4, 4)."""
    blended = np.einsum("vk,vkij->vij", mesh.weights, np.asarray(matrices, float)[mesh.joints])
    vertices = np.einsum("vij,vj->vi", blended[:, :3, :3], mesh.vertices) + blended[:, :3, 3]
    return vertices, quat.normalize(np.einsum("vij,vj->vi", blended[:, :3, :3], mesh.normals))
