"""A model's meshes in as few buffers as can be.

A vertex names its material, whose factors and texture layers stand in a table. So meshes share a draw call
whenever they need the same program and the same array textures, however many materials they have.
"""

from typing import Any, NamedTuple, TypeAlias

import moderngl
import numpy as np

from xrapp.render.textures import Layer, upload_layers
from xrapp.rig.material import Material, Texture, Toon
from xrapp.rig.mesh import MorphTarget, SkinnedMesh, morph_targets
from xrapp.spatial.types import Floats, Ints

Model: TypeAlias = tuple[SkinnedMesh, ...]
"""Meshes that share their skin matrices and morph weights."""

TABLE_WIDTH = 1024
"""Texels in a row of the tables that `skinning.glsl` reads."""
MAPS = ("colour", "emission", "normal", "metal_rough", "occlusion", "transmission", "shade", "matcap")
_SRGB_MAPS = ("colour", "emission", "shade", "matcap")
_MATERIAL_TEXELS = 7 + 2 * len(MAPS)
_MOST_PIECES = 32
"""Of one `GpuMesh`. More see-through meshes are sorted in groups, since each piece is a draw call."""
_UNBOUNDED = 1e9
"""The radius of a piece that can change its shape."""
_VERTEX = {
    "in_position": "3f",
    "in_normal": "3f",
    "in_joints": "4i",
    "in_weights": "4f",
    "in_colour": "4f",
    "in_uvs": "4f",
    "in_tangent": "4f",
    "in_rows": "3i",
}


class Look(NamedTuple):
    """What the meshes of one draw call share."""

    defines: tuple[str, ...] = ()
    """Of `mesh.vert` and `mesh.frag`."""
    textures: tuple[tuple[str, Any], ...] = ()
    """Array textures, with their names in `MAPS`."""
    double_sided: bool = False
    has_solid: bool = True
    """Whether any of it can be opaque."""
    is_see_through: bool = False
    casts_shadow: bool = True


class Piece(NamedTuple):
    """Triangles that are sorted as one, from far to near."""

    first: int
    corners: int
    centre: Floats
    radius: float
    joint: int


class GpuMesh:
    """The buffers of one draw call."""

    def __init__(self, context: moderngl.Context, look: Look, meshes: list[tuple[SkinnedMesh, Ints]]) -> None:
        """Each mesh comes with `in_rows` (V, 3): its material's texel, and its morphs' texel and count."""
        self._context, self.look = context, look
        self.pieces: list[Piece] = []
        if look.is_see_through:
            meshes, self.pieces = _in_pieces(meshes)
        starts = np.cumsum([0] + [len(mesh.vertices) for mesh, _ in meshes])
        vertices = np.zeros((starts[-1], 29), np.float32)
        for (mesh, table_rows), start, end in zip(meshes, starts, starts[1:]):
            rows = vertices[start:end]
            rows[:, 0:3], rows[:, 3:6], rows[:, 10:14] = mesh.vertices, mesh.normals, mesh.weights
            rows.view(np.int32)[:, 6:10], rows.view(np.int32)[:, 26:29] = mesh.joints, table_rows
            rows[:, 14:18] = 1
            for column, values in (
                (14, mesh.colours),
                (18, mesh.uvs),
                (20, mesh.second_uvs),
                (22, mesh.tangents),
            ):
                if values is not None:
                    rows[:, column : column + values.shape[1]] = values
        corners = np.concatenate([mesh.triangles + start for (mesh, _), start in zip(meshes, starts)])
        self._vertices, self._indices = (
            context.buffer(vertices),
            context.buffer(corners.astype(np.uint32, "C")),
        )

    def vertex_array(self, program: moderngl.Program) -> moderngl.VertexArray:
        """Bind the attributes that `program` reads."""
        used = [name for name in _VERTEX if program.get(name, None) is not None]
        layout = " ".join(form if name in used else f"{form[0]}x4" for name, form in _VERTEX.items())
        return self._context.vertex_array(program, [(self._vertices, layout, *used)], self._indices)


def pack(context: moderngl.Context, model: Model) -> tuple[list[GpuMesh], moderngl.Texture]:
    """Upload a model. Return its draw calls' buffers, and the table of its materials and morphs."""
    numbers = {material: number for number, material in enumerate(dict.fromkeys(m.material for m in model))}
    layers = upload_layers(
        context, (_layer(*each) for material in numbers for each in _maps(material).items())
    )
    table = [_material_rows(material, layers) for material in numbers]
    looks = [_look(material, layers) for material in numbers]
    places = {target: place for place, target in enumerate(morph_targets(model))}
    groups: dict[Look, list[tuple[SkinnedMesh, Ints]]] = {}
    used = len(table) * _MATERIAL_TEXELS
    for mesh in (mesh for mesh in model if len(mesh.triangles)):
        number, rows = numbers[mesh.material], np.zeros((len(mesh.vertices), 3), np.int32)
        rows[:, 0] = number * _MATERIAL_TEXELS
        if mesh.morphs:
            entries, counts = _morph_rows(mesh, places)
            rows[:, 1], rows[:, 2] = used + 2 * (np.cumsum(counts) - counts), counts
            table.append(entries)
            used += len(entries)
        groups.setdefault(looks[number], []).append((mesh, rows))
    texels = np.concatenate([*table, np.zeros((TABLE_WIDTH - used % TABLE_WIDTH, 4))], dtype=np.float32)
    texture = context.texture((TABLE_WIDTH, len(texels) // TABLE_WIDTH), 4, texels, dtype="f4")
    texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
    return [GpuMesh(context, look, meshes) for look, meshes in groups.items()], texture


def _maps(material: Material) -> dict[str, Texture]:
    found = (
        (name, getattr(material, f"{name}_map", None) or getattr(material.toon, f"{name}_map", None))
        for name in MAPS
    )
    return {name: texture for name, texture in found if texture}


def _layer(name: str, texture: Texture) -> Layer:
    return Layer(texture.picture, texture.sampler, name in _SRGB_MAPS)


def _look(material: Material, layers: dict[Layer, tuple[Any, int]]) -> Look:
    maps = _maps(material)
    flags = {"UNLIT": material.unlit, "TOON": material.toon, "FACETED": material.faceted}
    flags["CUT_OUT"] = material.alpha_mode != "OPAQUE" or material.is_see_through
    is_clear = material.transmission > 0 and material.transmission_map is None
    return Look(
        (*(name for name, is_set in flags.items() if is_set), *(f"{name.upper()}_MAP" for name in maps)),
        tuple((name, layers[_layer(name, texture)][0]) for name, texture in maps.items()),
        material.double_sided,
        not is_clear and (material.alpha_mode != "BLEND" or material.colour[3] > 0.99),
        material.is_see_through,
        material.transmission < 0.5,
    )


def _material_rows(material: Material, layers: dict[Layer, tuple[Any, int]]) -> Floats:
    """Return the texels (N, 4) that `material.glsl` names."""
    toon, mode = material.toon or Toon(), material.alpha_mode
    rows = np.zeros((_MATERIAL_TEXELS, 4))
    rows[:7] = (
        material.colour,
        (
            material.alpha_cutoff if mode == "MASK" else -1,
            mode == "BLEND",
            material.transmission,
            toon.rim_lift,
        ),
        (material.metallic, material.roughness, material.reflectance, material.occlusion_strength),
        (*material.emission, material.normal_scale),
        (*toon.shade, toon.shift),
        (*toon.rim, toon.rim_power),
        (*toon.matcap, toon.toony),
    )
    for name, texture in _maps(material).items():
        (across, down), row = texture.transform, 7 + 2 * MAPS.index(name)
        rows[row : row + 2] = (*across, layers[_layer(name, texture)][1]), (*down, texture.second_uvs)
    return rows


def _morph_rows(mesh: SkinnedMesh, places: dict[MorphTarget, int]) -> tuple[Floats, Ints]:
    """Return two texels (2K, 4) for each morph of each vertex in turn, and how many morphs (V,) each has."""
    vertices = np.concatenate([morph.rows for morph in mesh.morphs])
    entries = np.zeros((len(vertices), 8), np.float32)
    entries[:, :3] = np.concatenate([morph.vertices for morph in mesh.morphs])
    entries[:, 3] = np.repeat([places[m.target] for m in mesh.morphs], [len(m.rows) for m in mesh.morphs])
    entries[:, 4:7] = np.concatenate([morph.normals for morph in mesh.morphs])
    order = np.argsort(vertices, kind="stable")
    return entries[order].reshape(-1, 4), np.bincount(vertices, minlength=len(mesh.vertices))


def _in_pieces(meshes: list[tuple[SkinnedMesh, Ints]]) -> tuple[list[tuple[SkinnedMesh, Ints]], list[Piece]]:
    """Return the meshes in the order of their pieces, which hold neighbours."""
    bounds = np.array([(mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)) for mesh, _ in meshes])
    centres = bounds.mean(axis=1)
    groups = [np.arange(len(meshes))]
    while len(groups) < min(len(meshes), _MOST_PIECES):
        group = (groups := sorted(groups, key=len)).pop()
        groups += np.array_split(group[centres[group, np.ptp(centres[group], axis=0).argmax()].argsort()], 2)
    pieces, first = [], 0
    for group in sorted(groups, key=min):
        corners = sum(meshes[n][0].triangles.size for n in group)
        low, high = bounds[group, 0].min(axis=0), bounds[group, 1].max(axis=0)
        joints = np.concatenate([meshes[n][0].joints[meshes[n][0].weights > 0] for n in group])
        is_rigid = not np.ptp(joints) and not any(meshes[n][0].morphs for n in group)
        radius = float(np.linalg.norm(high - low)) / 2 if is_rigid else _UNBOUNDED
        pieces.append(Piece(first, corners, (low + high) / 2, radius, int(joints[0])))
        first += corners
    return [meshes[n] for group in sorted(groups, key=min) for n in group], pieces
