"""The triangles of a glTF's scene, and the skins that move them."""

from dataclasses import dataclass, replace

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.gltf.accessors import read_finite, read_floats, read_indices, unpack_draco
from xrapp.formats.gltf.document import Document, Json
from xrapp.formats.gltf.materials import Materials
from xrapp.formats.gltf.nodes import Nodes, shown_nodes
from xrapp.rig.avatars.surfaces import joined, posed, smooth_normals, strongest_four
from xrapp.rig.mesh import Morph, MorphTarget, SkinnedMesh, morphed
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

MAX_TRIANGLES = 5_000_000
MAX_PARTS = 20_000

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_VERTEX_BYTES, _MORPH_BYTES = 100, 56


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
    """Return the surfaces of the default scene, with their default morph weights. Warn of what is ignored."""
    skins, materials = read_skins(document), Materials(document)
    parts: list[Part] = []
    shared: dict[tuple[int, int], SkinnedMesh] = {}
    """By primitive and skin, since many nodes may use one mesh."""
    triangles = 0
    with document.checking():
        for node in shown_nodes(document, nodes):
            entry = document.item("nodes", node)
            source = document.item("meshes", entry["mesh"]) if "mesh" in entry else {"primitives": []}
            copies = _read_instances(document, entry)
            for primitive in source["primitives"]:
                if primitive.get("mode", _TRIANGLES) < _TRIANGLES:
                    document.ignored.add("points and lines")
                    continue
                if "POSITION" not in primitive["attributes"]:
                    continue
                is_skinned = "skin" in entry and "JOINTS_0" in primitive["attributes"]
                rigid = Skin(np.array([node]), np.eye(4)[None])
                skin = skins[document.index("skins", entry["skin"])] if is_skinned else rigid
                key = (id(primitive), entry["skin"] if is_skinned else -1)
                if key not in shared:
                    unpacked = unpack_draco(document, primitive)
                    shared[key] = _read_mesh(document, unpacked, materials, skin if is_skinned else None)
                mesh, count = _on_node(shared[key], node, entry, source), 1 if copies is None else len(copies)
                triangles += len(mesh.triangles) * count
                if triangles > MAX_TRIANGLES or len(parts) >= MAX_PARTS:
                    raise XrappError(
                        f"{document.path} has more than {MAX_TRIANGLES:,} triangles or {MAX_PARTS:,} "
                        "meshes. Export a lighter version."
                    )
                moved = sum(len(morph.rows) for morph in mesh.morphs)
                document.reserve(count * (len(mesh.vertices) * _VERTEX_BYTES + moved * _MORPH_BYTES))
                if len(mesh.triangles) and count:
                    parts.append(
                        Part(node, mesh if copies is None else _copied(mesh, copies), skin, is_skinned)
                    )
    if document.ignored:
        names = ", ".join(sorted(document.ignored)[:20])
        warn(f"{document.path} is drawn without what xrapp does not read: {names}.")
    return parts


def _read_mesh(document: Document, primitive: Json, materials: Materials, skin: Skin | None) -> SkinnedMesh:
    attributes = primitive["attributes"]
    count = document.item("accessors", attributes["POSITION"])["count"]
    if count > 3 * MAX_TRIANGLES:
        raise ValueError(f"a mesh claims {count:,} vertices")

    def optional(name: str, *widths: int, among: Json = attributes) -> Floats | None:
        if name not in among:
            return None
        values = read_floats(document, among[name], *widths)
        return values if np.isfinite(values).all() else np.nan_to_num(values, posinf=0, neginf=0)

    for each in (attributes, *primitive.get("targets", [])):
        if any(document.item("accessors", index)["count"] != count for index in each.values()):
            raise ValueError("a mesh's attributes differ in length")
    vertices = read_finite(document, attributes["POSITION"], 3)
    triangles = _read_triangles(document, primitive, count)
    material, uv_sets = materials.read(primitive.get("material"))
    normals = optional("NORMAL", 3)
    uvs = [optional(f"TEXCOORD_{number}", 2) for number in uv_sets] + [None, None]
    morphs = []
    for number, target in enumerate(primitive.get("targets", [])):
        found = (optional(name, 3, among=target) for name in ("POSITION", "NORMAL"))
        shifts, turns = (np.zeros((count, 3)) if each is None else each for each in found)
        if len(rows := np.flatnonzero(shifts.any(axis=1) | turns.any(axis=1))):
            morphs.append(Morph(MorphTarget(-1, -1, number, ""), rows, shifts[rows], turns[rows]))
    names = _target_names(primitive)
    return SkinnedMesh(
        vertices,
        smooth_normals(vertices, triangles) if normals is None else quat.normalize(normals),
        triangles,
        *_read_weights(document, attributes, count, skin),
        material._replace(faceted=normals is None),
        None if material.toon else optional("COLOR_0", 3, 4),  # MToon ignores them.
        uvs[0],
        uvs[1],
        optional("TANGENT", 4) if material.normal_map and normals is not None else None,
        tuple(m._replace(target=m.target._replace(name=names.get(m.target.number, ""))) for m in morphs),
    )


def _target_names(entry: Json) -> dict[int, str]:
    """Most exporters name the targets on the mesh, and UniVRM on each primitive."""
    extras = entry.get("extras")
    return dict(enumerate(map(str, extras.get("targetNames") or []))) if isinstance(extras, dict) else {}


def _on_node(mesh: SkinnedMesh, node: int, entry: Json, source: Json) -> SkinnedMesh:
    """Give the morphs the node that weighs them, and apply its default weights."""
    if not mesh.morphs:
        return mesh
    names, rests = _target_names(source), dict(enumerate(entry.get("weights") or source.get("weights") or []))
    morphs = []
    for morph in mesh.morphs:
        number = morph.target.number
        if not abs(rest := float(rests.get(number, 0))) < 1e6:
            raise ValueError("a morph's weight is out of range")
        target = MorphTarget(node, entry["mesh"], number, names.get(number, morph.target.name), rest)
        morphs.append(morph._replace(target=target))
    return morphed(replace(mesh, morphs=tuple(morphs)), {m.target: m.target.rest for m in morphs})


def _read_instances(document: Document, entry: Json) -> Floats | None:
    """Return the matrices (I, 4, 4) of a node's copies in its own space, if it is instanced."""
    attributes = entry.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes")
    if not attributes:
        return None
    count = min(document.item("accessors", index)["count"] for index in attributes.values())
    document.reserve(count * 256)
    translations, rotations, scales = (
        read_finite(document, attributes[name], len(rest))[:count]
        if name in attributes
        else np.tile(np.array(rest, float), (count, 1))
        for name, rest in (("TRANSLATION", (0, 0, 0)), ("ROTATION", (0, 0, 0, 1)), ("SCALE", (1, 1, 1)))
    )
    matrices = quat.to_transform(translations, quat.normalize(rotations))
    matrices[:, :3, :3] *= scales[:, None, :]
    return matrices


def _copied(mesh: SkinnedMesh, matrices: Floats) -> SkinnedMesh:
    """Return one mesh that holds a copy of `mesh` under each matrix."""
    halves = []
    is_mirrored = np.linalg.det(matrices) < 0
    for chosen in (matrices[is_mirrored], matrices[~is_mirrored]):
        if len(chosen):
            (tiled,) = joined([mesh] * len(chosen))
            copy = np.repeat(np.arange(len(chosen)), len(mesh.vertices))[:, None]
            placed = posed(replace(tiled, joints=copy, weights=np.ones(copy.shape)), chosen)
            halves.append(replace(placed, joints=tiled.joints, weights=tiled.weights))
    return joined(halves)[0]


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
