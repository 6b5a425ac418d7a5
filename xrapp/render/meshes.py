"""Instances of models. All instances of one share its draw calls, and all matrices are one upload."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import moderngl
import numpy as np

from xrapp.render.context import TEXTURE_UNITS, build_program
from xrapp.render.packing import TABLE_WIDTH, GpuMesh, Model, Piece, pack
from xrapp.rig.material import linear
from xrapp.spatial.types import Floats, Vec3

__all__ = ["Batch", "Instances", "MeshStore", "Model", "draw_see_through", "linear", "paint"]

SLOTS_A_ROW = TABLE_WIDTH // 4
"""A slot is four texels: a matrix, an instance's paint, or 16 morph weights. `skinning.glsl` reads them."""

_RUN = struct.Struct("4i")
_SLOTS, _TABLE = TEXTURE_UNITS["slots"], TEXTURE_UNITS["table"]
_SIDES = np.array([(1, 0, 0, 1), (-1, 0, 0, 1), (0, 1, 0, 1), (0, -1, 0, 1)], np.float32)
"""The planes that bound a view, in clip space."""
_SOURCE_1_COLOUR, _SOURCE_1_ALPHA = 0x88F9, 0x8589
_FILTERED = (moderngl.ONE, _SOURCE_1_COLOUR, moderngl.ONE, _SOURCE_1_ALPHA)
"""A surface adds its own light, and passes a share of each colour behind it, as stained glass does."""


def paint(tint: Vec3 = (1, 1, 1), opacity: float = 1, plain: bool = False) -> Floats:
    """Return an instance's first slot (1, 4, 4). `tint` is linear; `plain` hides the mesh's own colours."""
    slot = np.zeros((1, 4, 4), np.float32)
    slot.reshape(16)[:5] = (*tint, opacity, plain)
    return slot


class Batch(NamedTuple):
    """Instances of one model."""

    model: Model
    slots: Sequence[Floats]
    """Arrays (N, 4, 4) that hold, for each instance in turn, its `paint` and then its skin matrices."""
    instances: int
    translucent: bool = False
    """Whether its paint may have an opacity below 1."""
    has_wearer: bool = False
    """Whether the first instance is the local person seen from within, and the last is them whole."""
    morphs: Sequence[Floats] = ()
    """For each instance, or for none, the weights (M,) of `morph_targets(model)`. They add to its rest."""


class _Call(NamedTuple):
    """A mesh bound to one pass's program."""

    array: moderngl.VertexArray
    run: moderngl.Uniform
    textures: tuple[tuple[Any, int], ...]
    """With their units."""
    double_sided: bool


class _Calls(NamedTuple):
    """What draws one model."""

    table: moderngl.Texture
    passes: dict[str, list[_Call]]
    pieces: list[tuple[_Call, Piece]]
    """What is see-through."""
    centres: Floats
    """(P, 4): of the pieces, in the bind pose."""
    radii: Floats
    joints: list[int]


class MeshStore:
    """Uploads each model when it is first drawn, and keeps it."""

    def __init__(self, context: moderngl.Context) -> None:
        self.context = context
        self._programs: dict[tuple[str, ...], moderngl.Program] = {}
        self._calls: dict[Model, _Calls] = {}

    def calls(self, model: Model) -> _Calls:
        if (calls := self._calls.get(model)) is None:
            meshes, table = pack(self.context, model)
            passes = {
                "mesh": [self._bind(each, "mesh") for each in meshes if each.look.has_solid],
                "shadow": [self._bind(each, "shadow") for each in meshes if each.look.casts_shadow],
            }
            clear = [(self._bind(each, "mesh", "SEE_THROUGH"), each) for each in meshes if each.pieces]
            pieces = [(call, piece) for call, mesh in clear for piece in mesh.pieces]
            centres = np.array([(*piece.centre, 1.0) for _, piece in pieces], np.float32)
            radii = np.array([piece.radius for _, piece in pieces], np.float32)
            joints = [piece.joint for _, piece in pieces]
            calls = self._calls[model] = _Calls(table, passes, pieces, centres, radii, joints)
        return calls

    def _bind(self, mesh: GpuMesh, name: str, *extra: str) -> _Call:
        defines, double_sided = mesh.look.defines, mesh.look.double_sided
        if name == "shadow":
            kept = ("CUT_OUT", "COLOUR_MAP") if "CUT_OUT" in defines else ()
            defines, double_sided = tuple(each for each in defines if each in kept), False
        if (key := (name, *defines, *extra)) not in self._programs:
            self._programs[key] = build_program(self.context, *key)
        program = self._programs[key]
        textures = tuple(
            (texture, TEXTURE_UNITS[f"{map}_map"])
            for map, texture in mesh.look.textures
            if f"{map.upper()}_MAP" in defines
        )
        return _Call(mesh.vertex_array(program), program["run"], textures, double_sided)


class _Draw(NamedTuple):
    batch: Batch
    calls: _Calls
    run: tuple[int, int, int, int]
    """The first slot and the slots of one instance, and the same for the morph weights."""

    def run_from(self, instance: int) -> bytes:
        first, stride, weights, weights_stride = self.run
        return _RUN.pack(
            first + instance * stride, stride, weights + instance * weights_stride, weights_stride
        )


class Instances:
    """Batches whose slots are on the GPU, ready to be drawn from any number of views."""

    def __init__(self, store: MeshStore) -> None:
        self._store = store
        self._draws: list[_Draw] = []
        self._allocate(32)
        self.has_translucent = False
        self.pieces: list[tuple[Instances, _Draw, int, _Call, Piece]] = []
        """Each see-through piece of each instance, with the number of that instance."""
        self.spheres: list[Floats] = []
        """Arrays (N, 4): the centres and radii of those pieces."""

    def upload(self, batches: Iterable[Batch]) -> None:
        """Replace what is drawn."""
        arrays: list[Floats] = []
        self._draws, self.pieces, self.spheres, used = [], [], [], 0
        for batch in batches:
            count, weights_stride = sum(map(len, batch.slots)), 0
            arrays += batch.slots
            if len(batch.morphs) and (targets := len(batch.morphs[0])):
                weights_stride = -(-targets // 16)
                weights = np.zeros((batch.instances, 16 * weights_stride), np.float32)
                weights[:, :targets] = batch.morphs
                arrays.append(weights.reshape(-1, 4, 4))
            run = (used, count // batch.instances, used + count, weights_stride)
            self._draws.append(_Draw(batch, self._store.calls(batch.model), run))
            used += count + weights_stride * batch.instances
        self.has_translucent = any(draw.batch.translucent for draw in self._draws)
        if not used:
            return
        rows = -(-used // SLOTS_A_ROW)
        if rows > self.texture.height:
            self.texture.release()
            self._allocate(2 * rows)
        np.concatenate(arrays, axis=0, out=self._slots[:used])
        self.texture.write(self._slots[: rows * SLOTS_A_ROW], viewport=(0, 0, TABLE_WIDTH, rows))
        for draw in self._draws:
            if draw.calls.pieces:
                self._place_pieces(draw)

    def draw(self, name: str, first_person: bool = False, translucent: bool | None = None) -> None:
        """Draw in the pass "mesh" or "shadow": all batches, or those that are or are not `translucent`."""
        if not self._draws:
            return
        context = self._store.context
        self.texture.use(_SLOTS)
        for draw in self._draws:
            batch = draw.batch
            if translucent is not None and batch.translucent != translucent:
                continue
            run = draw.run_from(batch.has_wearer and not first_person)
            draw.calls.table.use(_TABLE)
            for array, run_uniform, textures, double_sided in draw.calls.passes[name]:
                run_uniform.write(run)
                for texture, unit in textures:
                    texture.use(unit)
                if double_sided:
                    context.disable(moderngl.CULL_FACE)
                array.render(instances=batch.instances - batch.has_wearer)
                if double_sided:
                    context.enable(moderngl.CULL_FACE)

    def _place_pieces(self, draw: _Draw) -> None:
        (first, stride, _, _), count, calls = draw.run, draw.batch.instances, draw.calls
        matrices = self._slots[first : first + count * stride].reshape(count, stride, 4, 4)[:, 1:, :3]
        matrices = matrices[:, calls.joints]
        stretches = np.sqrt(np.einsum("ipjk,ipjk->ip", matrices[..., :3], matrices[..., :3]))
        centres = np.einsum("ipjk,pk->ipj", matrices, calls.centres)
        self.spheres.append(np.dstack([centres, stretches * calls.radii]).reshape(-1, 4))
        self.pieces += [(self, draw, number, *piece) for number in range(count) for piece in calls.pieces]

    def _allocate(self, rows: int) -> None:
        self._slots = np.zeros((rows * SLOTS_A_ROW, 4, 4), np.float32)
        self.texture = self._store.context.texture((TABLE_WIDTH, rows), 4, dtype="f4")
        self.texture.filter = (moderngl.NEAREST, moderngl.NEAREST)


def draw_see_through(
    context: moderngl.Context, groups: list[Instances], camera: Floats, first_person: bool
) -> None:
    """Blend what is in view and not opaque, from far to near. Blending must be on, and writing depth off.

    `camera` (8, 4) is the matrix from the world to clip space, and that from the eye to the world.
    """
    pieces = [piece for group in groups for piece in group.pieces]
    if not pieces:
        return
    spheres = np.concatenate([each for group in groups for each in group.spheres])
    offsets, sides = spheres[:, :3] - camera[4:7, 3], _SIDES @ camera[:4, :3]
    sides /= np.sqrt(np.einsum("si,si->s", sides, sides))[:, None]
    order = np.argsort(-np.einsum("pi,pi->p", offsets, offsets), kind="stable")
    is_seen = (offsets @ sides.T).min(axis=1) > -spheres[:, 3]
    context.blend_func = _FILTERED
    bound: tuple[object, ...] = ()
    for index in order[is_seen[order]].tolist():
        group, draw, number, call, piece = pieces[index]
        if draw.batch.has_wearer and number == (draw.batch.instances - 1 if first_person else 0):
            continue
        if bound != (bound := (id(call), id(draw), number)):
            group.texture.use(_SLOTS)
            draw.calls.table.use(_TABLE)
            call.run.write(draw.run_from(number))
            for texture, unit in call.textures:
                texture.use(unit)
            (context.disable if call.double_sided else context.enable)(moderngl.CULL_FACE)
        call.array.render(vertices=piece.corners, first=piece.first)
    context.enable(moderngl.CULL_FACE)
