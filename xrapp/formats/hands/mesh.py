"""Skinned hands from glTF files, bound by joint name."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.meshes import Part, read_parts
from xrapp.formats.gltf.nodes import Nodes, decompose, read_nodes
from xrapp.hands.hand import JOINT_COUNT, TIPS, WRIST
from xrapp.hands.model import HandModel
from xrapp.hands.rigs import HandRig, RigError, bind_poses, find_rig, side_of_name, side_of_shape
from xrapp.rig.avatars.surfaces import joined, posed, with_triangles
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

MAX_FILES = 8
_SUFFIXES = (".glb", ".gltf", ".vrm")
_MAX_ARM_JOINTS = 8
"""A skin with more joints than this outside its hands is a whole body, and the hands are cut from it."""
_ELSEWHERE = -1


def load_hand_models(folder: Path) -> tuple[HandModel, HandModel]:
    """Return the left and right hand from the glTF files of a folder, or from one file.

    A file holds one hand or both. If only one side is found, the other is its mirror image.
    """
    found: dict[Side, tuple[Path, HandModel]] = {}
    for path in _files(folder):
        for model in _read_hands(path):
            if model.side in found:
                raise XrappError(
                    f"{found[model.side][0]} and {path.name} both hold a {model.side.label} hand. "
                    "Keep one pair in the folder, or name the one file to use."
                )
            found[model.side] = path, model
    left, right = (found[side][1] if side in found else found[Side(1 - side)][1].mirrored() for side in Side)
    return left, right


def _files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return [folder]
    try:
        paths = [path for path in folder.iterdir() if path.suffix.casefold() in _SUFFIXES]
    except OSError as error:
        raise XrappError(f"{folder} cannot be read: {error.strerror}.") from None
    paths = sorted(path for path in paths if not path.name.startswith("."))
    if not 0 < len(paths) <= MAX_FILES:
        raise XrappError(
            f"{folder} holds {len(paths)} glTF files. "
            "Name a folder with one pair, such as left.glb and right.glb."
        )
    return paths


def _read_hands(path: Path) -> list[HandModel]:
    document = read_document(path)
    nodes = read_nodes(document)
    world, parts = nodes.world(), read_parts(document, nodes)
    joints = sorted({int(node) for part in parts if part.is_skinned for node in part.skin.joints})
    if not joints:
        raise XrappError(f"{path} has no skinned mesh. Export the hand with its armature and weights.")
    try:
        rigs = _find_rigs(nodes, joints, world[:, :3, 3])
        return [
            _bind(side_of_name(path.stem) if side is None else side, rig, owners, parts, world)
            for (side, rig), owners in zip(rigs.items(), _owners(nodes, joints, list(rigs.values()), world))
        ]
    except RigError as error:
        listed = ", ".join(nodes.names[node][:40] for node in joints[:12]) + (", ..." if joints[12:] else "")
        raise XrappError(
            f"{path} {error} (it has: {listed}). "
            "Name the joints like wrist, thumb1 to thumb3, index1 to index3."
        ) from None


def _find_rigs(nodes: Nodes, joints: list[int], positions: Floats) -> dict[Side | None, HandRig]:
    """Return the hands by the side that their joints' names give."""
    # Exporters often leave the fingertips out of the skin.
    leaves = np.setdiff1d(np.flatnonzero(np.isin(nodes.parents, joints)), joints).tolist()
    sides = {node: side_of_name(nodes.names[node]) for node in joints + leaves}
    rigs: dict[Side | None, HandRig] = {}
    errors = []
    for side in sorted({sides[node] for node in joints} - {None}, key=str) or [None]:
        own, unsided = ([node for node in sides if sides[node] is each] for each in (side, None))
        try:
            rigs[side] = find_rig(nodes.names, own + unsided, positions)
        except RigError as error:
            errors.append(error)
    if not rigs:
        raise errors[0]
    return rigs


def _owners(nodes: Nodes, joints: list[int], rigs: list[HandRig], world: Floats) -> list[Ints]:
    """Return for each rig the OpenXR joint (N,) that moves each node, or `_ELSEWHERE`."""
    owners = np.full((len(rigs), len(nodes.names)), _ELSEWHERE)
    for row, rig in zip(owners, rigs):
        named = {node: joint for joint, node in rig.nodes.items()} | rig.followers
        for node in nodes.order:
            parent = nodes.parents[node]
            row[node] = named.get(node, row[parent] if parent >= 0 else _ELSEWHERE)
    loose = np.flatnonzero((owners == _ELSEWHERE).all(axis=0))
    if np.isin(loose, joints).sum() <= _MAX_ARM_JOINTS:  # A forearm or a cuff goes with the nearest wrist.
        wrists = world[[rig.nodes[WRIST] for rig in rigs], None, :3, 3]
        owners[np.linalg.norm(world[loose, :3, 3] - wrists, axis=2).argmin(axis=0), loose] = WRIST
    return list(owners)


def _bind(side: Side | None, rig: HandRig, owners: Ints, parts: list[Part], world: Floats) -> HandModel:
    meshes = [_cut(posed(part.mesh, part.skin.matrices(world)), owners[part.skin.joints]) for part in parts]
    meshes = [mesh for mesh in meshes if len(mesh.triangles)]
    if not meshes:
        raise RigError("has no triangles on the hand's joints")
    positions, rotations, _ = decompose(
        world[[rig.nodes.get(j, rig.nodes[WRIST]) for j in range(JOINT_COUNT)]]
    )
    for tip in TIPS:
        if tip not in rig.nodes:
            positions[tip], rotations[tip] = _estimate_tip(meshes, positions, tip), rotations[tip - 1]
    side = side_of_shape(positions) if side is None else side
    return HandModel(side, joined(meshes), bind_poses(side, positions, rotations))


def _cut(mesh: SkinnedMesh, owners: Ints) -> SkinnedMesh:
    """Keep the triangles that the hand mostly moves, with OpenXR's joints in place of the skin's."""
    joints = owners[mesh.joints]
    on_hand = np.sum(mesh.weights * (joints != _ELSEWHERE), axis=1) > 0.25
    renamed = replace(mesh, joints=np.where(joints == _ELSEWHERE, WRIST, joints))
    return with_triangles(renamed, mesh.triangles[on_hand[mesh.triangles].any(axis=1)])


def _estimate_tip(meshes: list[SkinnedMesh], positions: Floats, tip: int) -> Floats:
    """Return the far end of the skin on a digit's last bone."""
    last = positions[tip - 1]
    own = [mesh.vertices[np.sum(mesh.weights * (mesh.joints == tip - 1), axis=1) > 0.5] for mesh in meshes]
    offsets = np.vstack(own) - last
    if len(offsets) == 0:
        return last + (last - positions[tip - 2]) * 0.85
    reach = np.linalg.norm(offsets, axis=1)
    return last + quat.normalize(offsets[reach >= 0.85 * reach.max()].mean(axis=0)) * reach.max() * 0.92
