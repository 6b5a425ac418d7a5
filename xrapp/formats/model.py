"""A glTF as a static piece of a scene."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.meshes import read_parts
from xrapp.formats.gltf.nodes import read_nodes
from xrapp.rig.avatars.surfaces import joined, posed
from xrapp.rig.mesh import SkinnedMesh


def load_model(path: Path) -> tuple[SkinnedMesh, ...]:
    """Return a file's default scene at rest, in its own axes: one mesh a material, all on joint 0."""
    document = read_document(path)
    nodes = read_nodes(document)
    world = nodes.world()
    meshes = [posed(part.mesh, part.skin.matrices(world)) for part in read_parts(document, nodes)]
    if not meshes:
        raise XrappError(f"{path} has no triangles in its scene. Export it with its meshes.")
    return joined(replace(mesh, joints=np.zeros_like(mesh.joints)) for mesh in meshes)
