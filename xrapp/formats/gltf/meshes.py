"""The triangles of a glTF's scene, and the skins that move them."""

from dataclasses import dataclass

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.gltf.accessors import read_finite, read_floats, read_indices
from xrapp.formats.gltf.document import Document, Json
from xrapp.formats.gltf.materials import Material, Materials
from xrapp.formats.gltf.nodes import Nodes, shown_nodes
from xrapp.rig.avatars.surfaces import smooth_normals, strongest_four
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

MAX_TRIANGLES = 5_000_000
MAX_PARTS = 20_000

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


@dataclass(frozen=True, slots=True, eq=False)
class Skin:
    joints: Ints
    """(J,): nodes."""
    inverse_binds: Floats
    """(J, 4, 4), acting on column vectors."""

    def matrices(self, world: Floats) -> Floats:
        """Return the skin matrices (J, 4, 4) for the nodes' world matrices (N, 4, 4)."""
        return world[self.joints] @ self.inverse_binds


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """One primitive on one node. A rigid one has a skin of its own, whose only joint is that node."""

    node: int
    mesh: SkinnedMesh
    """As stored. Its joints index the skin's."""
    skin: Skin
    is_skinned: bool


def read_skins(document: Document) -> list[Skin]:
    """Return every skin of the file."""
    skins = []
    with document.checking():
        for entry in document.items("skins"):
            joints = np.array([document.index("nodes", joint) for joint in entry["joints"]], int)
            binds: Floats = np.tile(np.eye(4), (len(joints), 1, 1))
            if "inverseBindMatrices" in entry:
                binds = read_finite(document, entry["inverseBindMatrices"], 16).reshape(-1, 4, 4).mT
            if not 0 < len(joints) <= len(binds):
                raise ValueError("a skin has no joints, or fewer matrices than joints")
            skins.append(Skin(joints, binds[: len(joints)]))
    return skins


def read_parts(document: Document, nodes: Nodes) -> list[Part]:
    """Return the surfaces of the default scene, with their default morph weights. Lines are left out."""
    skins, materials = read_skins(document), Materials(document)
    parts: list[Part] = []
    triangles = 0
    with document.checking():
        if "KHR_draco_mesh_compression" in document.root.get("extensionsRequired", []):
            raise XrappError(f"{document.path} is compressed with Draco. Export it without compression.")
        for node in shown_nodes(document, nodes):
            entry = document.item("nodes", node)
            source = document.item("meshes", entry["mesh"]) if "mesh" in entry else {"primitives": []}
            for primitive in source["primitives"]:
                attributes = primitive["attributes"]
                if primitive.get("mode", _TRIANGLES) < _TRIANGLES or "POSITION" not in attributes:
                    continue
                is_skinned = "skin" in entry and "JOINTS_0" in attributes
                rigid = Skin(np.array([node]), np.eye(4)[None])
                skin = skins[document.index("skins", entry["skin"])] if is_skinned else rigid
                material = materials.read(primitive["material"]) if "material" in primitive else Material()
                morphs = entry.get("weights") or source.get("weights") or []
                mesh = _read_mesh(document, primitive, morphs, material, skin if is_skinned else None)
                triangles += len(mesh.triangles)
                if triangles > MAX_TRIANGLES or len(parts) >= MAX_PARTS:
                    raise XrappError(
                        f"{document.path} has more than {MAX_TRIANGLES:,} triangles or {MAX_PARTS:,} "
                        "meshes. Export a lighter version."
                    )
                if len(mesh.triangles):
                    parts.append(Part(node, mesh, skin, is_skinned))
    return parts


def _read_mesh(
    document: Document, primitive: Json, morphs: list[float], material: Material, skin: Skin | None
) -> SkinnedMesh:
    attributes = primitive["attributes"]
    count = document.item("accessors", attributes["POSITION"])["count"]
    if count > 3 * MAX_TRIANGLES:
        raise ValueError(f"a mesh claims {count:,} vertices")
    if any(document.item("accessors", index)["count"] != count for index in attributes.values()):
        raise ValueError("a mesh's attributes differ in length")

    def optional(name: str, *widths: int) -> Floats | None:
        if name not in attributes:
            return None
        return np.nan_to_num(read_floats(document, attributes[name], *widths), posinf=0, neginf=0)

    vertices = read_finite(document, attributes["POSITION"], 3)
    for weight, target in zip(morphs, primitive.get("targets", [])):
        if weight and "POSITION" in target:
            vertices += float(weight) * read_finite(document, target["POSITION"], 3)
    triangles = _read_triangles(document, primitive, count)
    normals, colours = optional("NORMAL", 3), optional("COLOR_0", 3, 4)
    uvs = None if material.texture is None else optional(f"TEXCOORD_{material.uv_set}", 2)
    joints, weights = _read_weights(document, attributes, count, skin)
    return SkinnedMesh(
        vertices,
        smooth_normals(vertices, triangles) if normals is None else quat.normalize(normals),
        triangles,
        joints,
        weights,
        material.colour,
        None if colours is None else colours[:, :3],
        None if uvs is None else uvs @ material.uv_transform[:, :2].T + material.uv_transform[:, 2],
        None if uvs is None else material.texture,
        material.alpha_cutoff,
        material.double_sided,
    )


def _read_triangles(document: Document, primitive: Json, count: int) -> Ints:
    corners: Ints = np.arange(count)
    if "indices" in primitive:
        corners = read_indices(document, primitive["indices"], 1)[:, 0]
    if (corners >= count).any():
        raise ValueError("a triangle refers to a vertex that its mesh lacks")
    mode, first = primitive.get("mode", _TRIANGLES), np.arange(max(len(corners) - 2, 0))
    if mode == _STRIP:
        return corners[np.stack([first, first + 1 + first % 2, first + 2 - first % 2], axis=1)]
    if mode == _FAN:
        return corners[np.stack([first + 1, first + 2, first * 0], axis=1)]
    return corners[: len(corners) // 3 * 3].reshape(-1, 3)


def _read_weights(document: Document, attributes: Json, count: int, skin: Skin | None) -> tuple[Ints, Floats]:
    if skin is None:
        return np.zeros((count, 4), int), np.tile([1.0, 0.0, 0.0, 0.0], (count, 1))
    sets = [name.removeprefix("JOINTS_") for name in attributes if name.startswith("JOINTS_")]
    joints = np.hstack([read_indices(document, attributes[f"JOINTS_{n}"], 4) for n in sets])
    weights = np.hstack([read_finite(document, attributes[f"WEIGHTS_{n}"], 4) for n in sets]).clip(0)
    # Some exporters leave any number in a slot whose weight is zero.
    joints[weights == 0] = 0
    if (joints >= len(skin.joints)).any():
        raise ValueError("a vertex refers to a joint that its skin lacks")
    return strongest_four(joints, weights)
