"""Skinned meshes into a GLB, with their materials and morphs."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from xrapp.formats.gltf.builder import INDICES, VERTICES, Builder
from xrapp.formats.gltf.document import Json
from xrapp.rig.material import Material, Picture, Texture
from xrapp.rig.mesh import MorphTarget, SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints


def add_mesh(builder: Builder, meshes: Sequence[SkinnedMesh], targets: Sequence[MorphTarget] = ()) -> int:
    """Add `meshes` as the primitives of one mesh that has the morphs `targets`, and return its index."""
    materials = _Materials(builder)
    primitives = []
    for mesh in (mesh for mesh in meshes if len(mesh.triangles)):
        joints, weights = _each_joint_once(mesh)
        columns = {
            "NORMAL": None if mesh.material.faceted else quat.normalize(mesh.normals),
            "WEIGHTS_0": weights,
            "COLOR_0": mesh.colours,
            "TEXCOORD_0": mesh.uvs,
            "TEXCOORD_1": mesh.second_uvs,
            "TANGENT": mesh.tangents,
        }
        attributes = {
            "POSITION": builder.accessor(mesh.vertices, target=VERTICES, bounds=True),
            "JOINTS_0": builder.accessor(joints, "<u2", VERTICES),
        } | {
            name: builder.accessor(rows, target=VERTICES)
            for name, rows in columns.items()
            if rows is not None
        }
        indices = builder.accessor(mesh.triangles.ravel(), "<u4", INDICES)
        primitive = {"attributes": attributes, "indices": indices, "material": materials.add(mesh.material)}
        morphs = [_add_morph(builder, mesh, target) for target in targets]
        primitives.append(primitive | ({"targets": morphs} if morphs else {}))
    names = {"extras": {"targetNames": [target.name for target in targets]}} if targets else {}
    return builder.add("meshes", {"primitives": primitives, **names})


def _each_joint_once(mesh: SkinnedMesh) -> tuple[Ints, Floats]:
    """Return joints and weights (V, 4) as glTF wants them: no joint twice, and joint 0 where no weight is."""
    is_same = mesh.joints[:, :, None] == mesh.joints[:, None]
    is_first = is_same.argmax(axis=2) == np.arange(4)
    weights = np.einsum("vjk,vk->vj", is_same, mesh.weights) * is_first
    weights[weights < 1e-6] = 0
    return mesh.joints * (weights > 0), weights / weights.sum(axis=1, keepdims=True)


def _add_morph(builder: Builder, mesh: SkinnedMesh, target: MorphTarget) -> Json:
    shifts = np.zeros(mesh.vertices.shape)
    for morph in (each for each in mesh.morphs if each.target == target):
        shifts[morph.rows] = morph.vertices
    return {"POSITION": builder.sparse_accessor(shifts)}


class _Materials:
    """Writes each picture once."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._images: dict[Picture, int] = {}

    def add(self, material: Material) -> int:
        """MToon becomes unlit, which is what a VRM gives the readers that lack it."""
        base = {
            "baseColorFactor": list(material.colour),
            "metallicFactor": material.metallic,
            "roughnessFactor": material.roughness,
            **self._use("baseColorTexture", material.colour_map),
            **self._use("metallicRoughnessTexture", material.metal_rough_map),
        }
        strength = max(*material.emission, 1.0)
        entry: Json = {
            "pbrMetallicRoughness": base,
            "emissiveFactor": [level / strength for level in material.emission],
            "alphaMode": material.alpha_mode,
            "doubleSided": material.double_sided,
            **self._use("normalTexture", material.normal_map, scale=material.normal_scale),
            **self._use("occlusionTexture", material.occlusion_map, strength=material.occlusion_strength),
            **self._use("emissiveTexture", material.emission_map),
        }
        if material.alpha_mode == "MASK":
            entry["alphaCutoff"] = material.alpha_cutoff
        if material.unlit or material.toon:
            self._extend(entry, "KHR_materials_unlit", {})
        if strength > 1:
            self._extend(entry, "KHR_materials_emissive_strength", {"emissiveStrength": strength})
        if material.transmission:
            clear = self._use("transmissionTexture", material.transmission_map)
            self._extend(
                entry, "KHR_materials_transmission", {"transmissionFactor": material.transmission} | clear
            )
        return self._builder.add("materials", entry)

    def _use(self, key: str, texture: Texture | None, **more: float) -> Json:
        if texture is None:
            return {}
        builder = self._builder
        if texture.picture not in self._images:
            content = io.BytesIO()
            Image.fromarray(texture.picture.pixels).save(content, "PNG", compress_level=3)
            image = {"bufferView": builder.view(content.getvalue()), "mimeType": "image/png"}
            self._images[texture.picture] = builder.add("images", image)
        sampler = builder.add(
            "samplers", dict(zip(("wrapS", "wrapT", "minFilter", "magFilter"), texture.sampler))
        )
        index = builder.add("textures", {"source": self._images[texture.picture], "sampler": sampler})
        use: Json = {"index": index, "texCoord": int(texture.second_uvs), **more}
        if texture.transform != Texture(texture.picture).transform:
            (a, b, u), (c, d, v) = texture.transform
            angle = float(np.arctan2(-c, a))
            scale = [float(np.hypot(a, c)), float(b * np.sin(angle) + d * np.cos(angle))]
            self._extend(use, "KHR_texture_transform", {"offset": [u, v], "rotation": angle, "scale": scale})
        return {key: use}

    def _extend(self, entry: Json, name: str, values: Json) -> None:
        entry.setdefault("extensions", {})[name] = values
        self._builder.root["extensionsUsed"] = sorted({*self._builder.root.get("extensionsUsed", ()), name})
