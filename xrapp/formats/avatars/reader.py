"""Anyone's skinned humanoid, from a glTF, GLB or VRM file, as an Avatar."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.avatars.binding import Character, bind
from xrapp.formats.avatars.faces import read_face
from xrapp.formats.avatars.half_body import with_limbs
from xrapp.formats.clips.sidecar import read_sidecar
from xrapp.formats.gltf.document import Document, read_document
from xrapp.formats.gltf.meshes import Part, read_parts
from xrapp.formats.gltf.nodes import Nodes, read_nodes
from xrapp.formats.gltf.vrm import read_bone_map
from xrapp.rig import humanoid
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.avatars.surfaces import joined, posed
from xrapp.rig.body import Body
from xrapp.rig.mesh import morph_targets
from xrapp.rig.retargeting.joint_map import map_joints, map_upper_body
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial.types import Floats, Ints

MAX_BONES = 4096

_REQUIRED = ("hips", "head", *(n for n in humanoid.NAMES if n.endswith(("Arm", "Hand", "Leg", "Foot"))))


def load_avatar(path: Path) -> Avatar:
    """Return the humanoid in a file, whatever its units, axes, rest pose and bone names."""
    document = read_document(path)
    nodes = read_nodes(document)
    parts = read_parts(document, nodes)
    roles = read_bone_map(document)
    world = nodes.world() if roles else _bind_pose(nodes, parts)
    if not all(name in roles for name in _REQUIRED):
        roles = _find_joints(document, nodes, parts, world)
    carriers = _carriers(nodes, parts, roles)
    meshes = joined(
        replace(
            posed(part.mesh, part.skin.matrices(world)), joints=carriers[part.skin.joints][part.mesh.joints]
        )
        for part in parts
    )
    character = Character(meshes, nodes.names, Tree(nodes.parents, world[:, :3, 3]), roles)
    if "leftFoot" not in roles:
        character = with_limbs(character)
    _check(path, character)
    avatar = bind(character)
    has_eye_bones = len(avatar.tailoring(Body.t_pose()).eyes) > 0
    avatar.face = read_face(document, morph_targets(avatar.meshes), has_eye_bones)
    return avatar


def _find_joints(document: Document, nodes: Nodes, parts: list[Part], world: Floats) -> dict[str, int]:
    """Map the skeleton: the nodes that carry triangles, the ends of their chains and their ancestors."""
    carriers = [part.skin.joints for part in parts if part.is_skinned] or [part.skin.joints for part in parts]
    is_bone = np.zeros(len(world) + 1, bool)
    for joints in carriers:
        is_bone[joints] = True
    is_mesh = np.isin(np.arange(len(world)), [part.node for part in parts])
    is_bone[:-1] |= is_bone[nodes.parents] & ~is_mesh
    for node in nodes.order[::-1]:
        is_bone[nodes.parents[node]] |= is_bone[node]
    bones = nodes.order[is_bone[nodes.order]]
    if len(bones) > MAX_BONES:
        raise XrappError(f"{document.path} has more than {MAX_BONES:,} bones. Export the character alone.")
    index = np.full(len(is_bone), -1)
    index[bones] = range(len(bones))
    names, given = [nodes.names[node] for node in bones], read_sidecar(document.path).overrides.joints
    skeleton = (names, index[nodes.parents[bones]], world[bones, :3, 3], given, str(document.path))
    found = map_upper_body(*skeleton)
    if found is None and len(bones) < len(_REQUIRED):
        skinned = any(part.is_skinned for part in parts)
        lack = (
            "too few bones for a head and four limbs" if skinned else "no mesh that is skinned to a skeleton"
        )
        raise _no_humanoid(document.path, f"it has {lack}")
    found = found or map_joints(*skeleton)
    return {role: int(bones[joint]) for role, joint in found.items()}


def _carriers(nodes: Nodes, parts: list[Part], roles: dict[str, int]) -> Ints:
    """Return each node (N,), or its parent where the node only holds a rigid mesh on that bone."""
    carriers = np.arange(len(nodes.names))
    rigid = {part.node for part in parts if not part.is_skinned}
    for node in rigid - {*roles.values(), *nodes.parents.tolist()}:
        if nodes.parents[node] >= 0 and nodes.parents[node] not in rigid:
            carriers[node] = nodes.parents[node]
    return carriers


def _bind_pose(nodes: Nodes, parts: list[Part]) -> Floats:
    """Return world matrices (N, 4, 4) for the pose that the mesh was made in, if the nodes show another.

    Exporters often leave the nodes in a frame of some animation.
    """
    world = nodes.world()
    main = max((part for part in parts if part.is_skinned), key=lambda p: len(p.mesh.vertices), default=None)
    if main is None:
        return world
    # Only the joints that the mesh uses have matrices that can be trusted.
    used = {
        int(part.skin.joints[joint]): part.skin.inverse_binds[joint]
        for part in parts
        if part.skin is main.skin
        for joint in np.unique(part.mesh.joints[part.mesh.weights > 0])
    }
    joints, inverse_binds = np.array(list(used)), np.array(list(used.values()))
    moved = (world[joints] @ inverse_binds)[:, :3, :3]
    is_posed = np.ptp(moved, axis=0).max() > 0.02 * np.abs(moved).max()
    if not is_posed or not (np.linalg.det(inverse_binds).all() and np.linalg.det(world).all()):
        return world
    bound = world.copy()
    bound[joints] = np.diag([np.sign(np.linalg.det(moved[0])), 1, 1, 1]) @ np.linalg.inv(inverse_binds)
    # The nodes above the skeleton go along with its first joint, and all others with their parents.
    first = next(node for node in nodes.order if node in used)
    for node in nodes.order[~np.isin(nodes.order, joints)]:
        leader = nodes.parents[node] if nodes.parents[node] >= 0 else first
        bound[node] = bound[leader] @ np.linalg.solve(world[leader], world[node])
    # A mesh that was bound piece by piece has no one bind pose: its bones would change their lengths.
    children = joints[np.isin(nodes.parents[joints], joints)]
    before, after = (
        np.linalg.norm((each[children] - each[nodes.parents[children]])[:, :3, 3], axis=1)
        for each in (world, bound)
    )
    change = np.abs(before * after.sum() - after * before.sum()).sum()
    return bound if change < 0.1 * before.sum() * after.sum() else world


def _check(path: Path, character: Character) -> None:
    tree, roles = character.tree, character.roles
    loads = character.loads()
    for name in ("UpperLeg", "UpperArm"):
        for limb in (humanoid.INDEX[side.label + name] for side in humanoid.Side):
            root, middle, end = (roles[role] for role in humanoid.NAMES[limb : limb + 3])
            if not min(tree.distance(root, middle), tree.distance(middle, end)) > 0:
                raise _no_humanoid(path, f"its {humanoid.NAMES[limb]} or the bone below has no length")
    limbs = [roles[name] for name in _REQUIRED[2:]]
    if not loads[tree.below(*limbs)].any():
        raise _no_humanoid(path, "it has a skeleton, and no mesh that is skinned to its limbs")
    positions = tree.positions
    across = positions[roles["rightUpperArm"]] - positions[roles["leftUpperArm"]]
    if not np.cross(across, positions[roles["head"]] - positions[roles["leftFoot"]]).any():
        raise _no_humanoid(path, "its shoulders, head and feet lie on one line")


def _no_humanoid(path: Path, cause: str) -> XrappError:
    return XrappError(
        f"{path} is no skinned humanoid: {cause}. "
        "Export a rigged character with its skin, or place this file in a scene as a [[model]]."
    )
