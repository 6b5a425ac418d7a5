"""A glTF as a piece of a scene: its meshes, its lights and the animations that move them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, suggest, warn
from xrapp.files import folded
from xrapp.formats.gltf.animations import WEIGHTS, Animation, read_animations
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.lights import read_lights
from xrapp.formats.gltf.meshes import Part, Skin, read_parts
from xrapp.formats.gltf.nodes import Nodes, read_nodes
from xrapp.rig.avatars.surfaces import posed
from xrapp.rig.light import Light
from xrapp.rig.mesh import MorphTarget, SkinnedMesh, morph_targets
from xrapp.spatial.types import Floats


@dataclass(frozen=True, eq=False)
class SceneModel:
    """A file's default scene, in the file's own axes."""

    still: tuple[SkinnedMesh, ...]
    """What no animation moves, in its place. All of it is on joint 0."""
    moving: tuple[SkinnedMesh, ...]
    """The rest, as stored. Its joints index what `pose` returns."""
    skin: Skin
    """Of `moving`."""
    nodes: Nodes
    animations: dict[str, Animation]
    lights: dict[int, Light]
    """By node, in that node's space."""

    @cached_property
    def meshes(self) -> tuple[SkinnedMesh, ...]:
        """All of it at rest, in its place and on joint 0."""
        matrices = self.skin.matrices(self.nodes.world())
        # A mirrored mesh's triangles have been turned round already.
        return self.still + tuple(replace(_fixed(m, matrices), triangles=m.triangles) for m in self.moving)

    @cached_property
    def triangles(self) -> Floats:
        """(F, 3, 3): the corners of every triangle at rest, anticlockwise seen from outside."""
        return np.concatenate([mesh.vertices[mesh.triangles] for mesh in self.meshes])

    @cached_property
    def bounds(self) -> Floats:
        """(2, 3): the lowest and the highest coordinates at rest."""
        vertices = np.concatenate([mesh.vertices for mesh in self.meshes])
        return np.array([vertices.min(axis=0), vertices.max(axis=0)])

    @cached_property
    def _weights(self) -> dict[int, list[tuple[int, MorphTarget]]]:
        """By node, the targets of `moving` with their places among its weights."""
        found: dict[int, list[tuple[int, MorphTarget]]] = {}
        for place, target in enumerate(morph_targets(self.moving)):
            found.setdefault(target.node, []).append((place, target))
        return found

    def pose(self, playing: Iterable[tuple[Animation, float]] = ()) -> tuple[Floats, Floats, list[Light]]:
        """Return the skin matrices (J, 4, 4) and morph weights (M,) of `moving`, and the lights.

        Each animation comes with seconds from its start. Where two move one thing, the later one wins.
        """
        nodes, weights = self.nodes, np.zeros(sum(map(len, self._weights.values())), np.float32)
        local = {"translation": nodes.translations, "rotation": nodes.rotations, "scale": nodes.scales}
        local = {key: values.copy() for key, values in local.items()}
        for animation, seconds in playing:
            for target, moved, values in animation.at(seconds):
                if target != WEIGHTS:
                    local[target][moved] = values
                    continue
                for node, row in zip(moved.tolist(), values):
                    for place, morph in self._weights.get(node, ()):
                        if morph.number < len(row):
                            weights[place] = row[morph.number] - morph.rest
        world = nodes.world((local["translation"], local["rotation"], local["scale"]))
        return self.skin.matrices(world), weights, [light.moved(world[n]) for n, light in self.lights.items()]


def load_model(path: Path) -> SceneModel:
    document = read_document(path)
    nodes = read_nodes(document)
    try:
        animations = read_animations(document, morphs=True)
    except XrappError as error:
        warn(f"{error} It is drawn without its animations.")
        animations = []
    parts, world = read_parts(document, nodes), nodes.world()
    if not parts:
        raise XrappError(f"{path} has no triangles in its scene. Export it with its meshes.")
    channels = [channel for animation in animations for channel in animation.channels]
    morphing = {channel.node for channel in channels if channel.target == WEIGHTS}
    moves = np.zeros(len(world) + 1, bool)
    moves[[channel.node for channel in channels if channel.target != WEIGHTS]] = True
    for node in nodes.order.tolist():
        moves[node] |= moves[nodes.parents[node]]
    still, moving = [], []
    for part in parts:
        if part.node in morphing or moves[part.skin.joints].any():
            moving.append(part)
        else:
            still.append(_fixed(part.mesh, part.skin.matrices(world)))
    by_name = dict(zip(unique_names(each.name for each in animations), animations))
    return SceneModel(
        tuple(still), *_on_one_skin(moving, world), nodes, by_name, read_lights(document, nodes)
    )


@lru_cache(maxsize=256)
def animation_called(path: Path, name: str | None) -> str:
    """Return the key of a model's animation that `name` spells, or of its first. No mesh is read."""
    names = unique_names(each.name for each in read_animations(read_document(path), morphs=True))
    if not names:
        raise XrappError(f"{path} has no animation. Export it with its animations.")
    if name is None or name in names:
        return names[0] if name is None else name
    if alike := [each for each in names if folded(each) == folded(str(name))]:
        return alike[0]
    raise XrappError(f"{path} has no animation {name!r:.80}. {suggest(str(name)[:80], names)}")


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the repeats, since glTF lets animations share a name."""
    found: dict[str, None] = {}
    for number, name in enumerate(names):
        found[f"{name} {number}" if name in found else name] = None
    return list(found)


def _fixed(mesh: SkinnedMesh, matrices: Floats) -> SkinnedMesh:
    return replace(posed(replace(mesh, morphs=()), matrices), joints=np.broadcast_to(0, mesh.joints.shape))


def _on_one_skin(parts: list[Part], world: Floats) -> tuple[tuple[SkinnedMesh, ...], Skin]:
    starts: dict[Skin, int] = {}
    meshes, count = [], 0
    for part in parts:
        if part.skin not in starts:
            starts[part.skin], count = count, count + len(part.skin.joints)
        mesh = replace(part.mesh, joints=part.mesh.joints + starts[part.skin])
        is_mirrored = np.linalg.det(part.skin.matrices(world)[part.mesh.joints[0, 0]]) < 0
        meshes.append(replace(mesh, triangles=mesh.triangles[:, ::-1]) if is_mirrored else mesh)
    joints = np.concatenate([np.zeros(0, int), *(skin.joints for skin in starts)])
    binds = np.concatenate([np.zeros((0, 4, 4)), *(skin.inverse_binds for skin in starts)])
    return tuple(meshes), Skin(joints, binds)
