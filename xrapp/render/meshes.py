"""Meshes on the GPU. All instances of a model are one draw call, and all matrices are one upload."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import moderngl
import numpy as np

from xrapp.render.context import build_program
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial.types import Floats, Vec3

GL_SRGB8_ALPHA8 = 0x8C43
SLOTS_A_ROW = 256
"""A slot is four texels: one matrix, or the paint of one instance. `skinning.glsl` reads them."""

Model: TypeAlias = tuple[SkinnedMesh, ...]
"""Meshes that share their skin matrices."""

_RUN = struct.Struct("2i")
_VERTEX = {
    "in_position": "3f",
    "in_normal": "3f",
    "in_joints": "4i",
    "in_weights": "4f",
    "in_colour": "4f",
    "in_uv": "2f",
}


def paint(tint: Vec3 = (1, 1, 1), opacity: float = 1, gloss: float = 1, plain: bool = False) -> Floats:
    """Return an instance's first slot (1, 4, 4). `tint` is linear; `plain` hides the mesh's own colours."""
    slot = np.zeros((1, 4, 4), np.float32)
    slot.reshape(16)[:6] = (*tint, opacity, gloss, plain)
    return slot


def linear(srgb: Floats | Vec3) -> Floats:
    """Decode sRGB from 0 to 1."""
    encoded = np.maximum(srgb, 0.0)
    return np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


class Batch(NamedTuple):
    """Instances of one model."""

    model: Model
    slots: Sequence[Floats]
    """Arrays (N, 4, 4) that hold, for each instance in turn, its `paint` and then its skin matrices."""
    instances: int
    translucent: bool = False
    has_wearer: bool = False
    """Whether the first instance is the local person seen from within, and the last is them whole."""


class GpuMesh:
    """One mesh's buffers and material."""

    def __init__(self, context: moderngl.Context, mesh: SkinnedMesh) -> None:
        self._context = context
        self.double_sided, self.alpha_cutoff = mesh.double_sided, mesh.alpha_cutoff
        count = len(mesh.vertices)
        rows = np.zeros((count, 20), np.float32)
        rows[:, 0:3], rows[:, 3:6], rows[:, 10:14] = mesh.vertices, mesh.normals, mesh.weights
        rows.view(np.int32)[:, 6:10] = mesh.joints
        rows[:, 14:18] = mesh.colour
        if mesh.colours is not None:
            rows[:, 14:17] *= mesh.colours
        if mesh.uvs is not None:
            rows[:, 18:20] = mesh.uvs
        self._vertices = context.buffer(rows)
        self._indices = context.buffer(np.ascontiguousarray(mesh.triangles, np.uint32))
        self.texture = None
        if mesh.texture is not None:
            height, width = mesh.texture.shape[:2]
            step = -(-max(height, width) // context.info["GL_MAX_TEXTURE_SIZE"])
            pixels = np.ascontiguousarray(mesh.texture[::step, ::step])
            self.texture = context.texture(pixels.shape[1::-1], 4, pixels, internal_format=GL_SRGB8_ALPHA8)
            self.texture.build_mipmaps()
            self.texture.anisotropy = 4

    def vertex_array(self, program: moderngl.Program) -> moderngl.VertexArray:
        """Bind the attributes that `program` reads."""
        used = [name for name in _VERTEX if program.get(name, None) is not None]
        layout = " ".join(form if name in used else f"{form[0]}x4" for name, form in _VERTEX.items())
        return self._context.vertex_array(program, [(self._vertices, layout, *used)], self._indices)


class _Call(NamedTuple):
    """A mesh bound to one pass's program."""

    mesh: GpuMesh
    array: moderngl.VertexArray
    run: moderngl.Uniform
    cutoff: moderngl.Uniform | None


class MeshStore:
    """Uploads each model when it is first drawn, and keeps it."""

    def __init__(self, context: moderngl.Context) -> None:
        self.context = context
        self._programs = {
            (name, textured): build_program(context, name, *["TEXTURED"] * textured)
            for name in ("mesh", "shadow")
            for textured in (False, True)
        }
        self._calls: dict[Model, dict[str, list[_Call]]] = {}

    def calls(self, model: Model) -> dict[str, list[_Call]]:
        """Return what draws `model` in the passes "mesh" and "shadow"."""
        if model not in self._calls:
            meshes = [GpuMesh(self.context, mesh) for mesh in model if _is_visible(mesh)]
            self._calls[model] = {
                name: [self._bind(each, name) for each in meshes] for name in ("mesh", "shadow")
            }
        return self._calls[model]

    def _bind(self, mesh: GpuMesh, name: str) -> _Call:
        program = self._programs[name, mesh.texture is not None]
        cutoff = None if mesh.texture is None else program["alpha_cutoff"]
        return _Call(mesh, mesh.vertex_array(program), program["run"], cutoff)


def _is_visible(mesh: SkinnedMesh) -> bool:
    return len(mesh.triangles) > 0 and mesh.colour[3] >= mesh.alpha_cutoff


class Instances:
    """Batches whose slots are on the GPU, ready to be drawn from any number of views."""

    def __init__(self, store: MeshStore) -> None:
        self._store = store
        self._draws: list[tuple[Batch, dict[str, list[_Call]], int, int]] = []
        self._allocate(32)
        self.has_translucent = False

    def upload(self, batches: Iterable[Batch]) -> None:
        """Replace what is drawn."""
        arrays: list[Floats] = []
        self._draws, used = [], 0
        for batch in batches:
            count = sum(map(len, batch.slots))
            self._draws.append((batch, self._store.calls(batch.model), used, count // batch.instances))
            arrays += batch.slots
            used += count
        self.has_translucent = any(draw[0].translucent for draw in self._draws)
        if not used:
            return
        rows = -(-used // SLOTS_A_ROW)
        if rows > self.texture.height:
            self.texture.release()
            self._allocate(2 * rows)
        np.concatenate(arrays, axis=0, out=self._slots[:used])
        self.texture.write(self._slots[: rows * SLOTS_A_ROW], viewport=(0, 0, 4 * SLOTS_A_ROW, rows))

    def draw(self, name: str, first_person: bool = False, translucent: bool | None = None) -> None:
        """Draw in the pass `name`: all batches, or only those that are or are not `translucent`."""
        context = self._store.context
        self.texture.use(1)
        for batch, calls, first, stride in self._draws:
            if translucent is not None and batch.translucent != translucent:
                continue
            run = _RUN.pack(first + stride * (batch.has_wearer and not first_person), stride)
            for mesh, array, run_uniform, cutoff in calls[name]:
                run_uniform.write(run)
                if mesh.texture is not None and cutoff is not None:
                    mesh.texture.use(0)
                    cutoff.value = mesh.alpha_cutoff
                if mesh.double_sided:
                    context.disable(moderngl.CULL_FACE)
                array.render(instances=batch.instances - batch.has_wearer)
                if mesh.double_sided:
                    context.enable(moderngl.CULL_FACE)

    def _allocate(self, rows: int) -> None:
        self._slots = np.zeros((rows * SLOTS_A_ROW, 4, 4), np.float32)
        self.texture = self._store.context.texture((4 * SLOTS_A_ROW, rows), 4, dtype="f4")
        self.texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
