"""Turns a character in a file's own terms into an Avatar: upright, facing -Z, and weighted to our bones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xrapp.formats.avatars import fingers as avatar_fingers
from xrapp.formats.avatars.shoulders import shoulder_drop
from xrapp.rig import humanoid
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.avatars.bones import FIRST_FINGER, FULL_TWIST, HALF_TWIST, OWNERS
from xrapp.rig.avatars.digits import Fingers
from xrapp.rig.avatars.proportions import Figure
from xrapp.rig.avatars.sculpting import ramp
from xrapp.rig.avatars.surfaces import hand_over, posed
from xrapp.rig.humanoid import (
    FOOT,
    HAND,
    HEAD,
    HIPS,
    LOWER_ARM,
    LOWER_LEG,
    NECK,
    PARENTS,
    SHOULDER,
    TOES,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
    Side,
)
from xrapp.rig.mesh import SkinnedMesh
from xrapp.rig.retargeting.joint_names import parse_name
from xrapp.rig.retargeting.placement import TOE_HEIGHT
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats, Ints

_LIMBS = [*UPPER_ARM, *LOWER_ARM, *UPPER_LEG, *LOWER_LEG]
_TWIST_BONE = re.compile("twist|roll|捩", re.IGNORECASE)


@dataclass(frozen=True, slots=True, eq=False)
class Character:
    """Meshes and nodes in one pose and one space."""

    meshes: tuple[SkinnedMesh, ...]
    """Their joints are nodes."""
    names: Sequence[str]
    tree: Tree
    roles: dict[str, int]
    """Nodes by VRM's bone names."""

    def loads(self, axis: int | None = None) -> Floats:
        """Return the sum (N,) of each node's weights, or of its weights times the vertices' `axis`."""
        total = np.zeros(len(self.names))
        for mesh in self.meshes:
            weights = mesh.weights if axis is None else mesh.weights * mesh.vertices[:, axis, None]
            total += np.bincount(mesh.joints.ravel(), weights.ravel(), len(total))
        return total

    def centres(self) -> Floats:
        """Return the middle (N, 3) of the vertices that each node moves."""
        return np.stack([self.loads(axis) for axis in range(3)], axis=1) / self.loads().clip(1e-30)[:, None]


def bind(character: Character) -> Avatar:
    """Return the avatar. Bones that the humanoid lacks move with the nearest one above them that it has."""
    character = _merge_twins(_upright(character))
    tree, roles = character.tree, character.roles
    has = np.array([name in roles for name in humanoid.NAMES])
    places = np.zeros((humanoid.JOINT_COUNT, 3))
    for joint, name in enumerate(humanoid.NAMES):
        places[joint] = tree.positions[roles[name]] if has[joint] else places[PARENTS[joint]]
    turns = _stance(places)
    bone_of = {roles[name]: joint for joint, name in enumerate(humanoid.NAMES) if has[joint]}
    fingers, finger_binds = _bind_fingers(character, turns, bone_of)
    eye_nodes = _eye_nodes(character)
    bone_of |= {node: FIRST_FINGER + len(finger_binds) + i for i, node in enumerate(eye_nodes)}
    eye_places = tree.positions[eye_nodes]
    bones = _assign_nodes(character, places, bone_of)
    meshes = [replace(mesh, joints=bones[mesh.joints]) for mesh in character.meshes]
    for side in Side:
        meshes = _spread_twist(meshes, places, side)
        meshes = _ensure_toes(meshes, places, side)

    offsets = quat.rotate(quat.inverse(turns[PARENTS]), places - places[PARENTS])
    offsets[HIPS] = places[HIPS]
    # Legs that were modelled apart or bent are longer once they stand straight.
    offsets[HIPS, 1] += (places - humanoid.rest_positions(offsets))[FOOT, 1].mean() - _floor(meshes, places)
    eyes = humanoid.rest_positions(offsets)[HEAD, 1] + _eyes_above_head(eye_places, meshes, places[HEAD])
    eye_binds = quat.to_transform(eye_places, quat.identity(len(eye_places)))
    binds = np.linalg.inv(np.concatenate([quat.to_transform(places, turns)[OWNERS], finger_binds, eye_binds]))
    drop = shoulder_drop(meshes, places) if has[SHOULDER,].all() else 0.0
    figure = Figure(
        offsets, _sources(has), max(float(eyes), 0.1), binds, fingers, eye_places - places[HEAD], drop
    )
    x, y, z = places[NECK if has[NECK] else HEAD].tolist()
    return Avatar(tuple(meshes), figure.tailor, (x, y, z), fingers)


def _upright(character: Character) -> Character:
    """Turn the character to our axes, and bring it to about a person's size."""
    at = {name: character.tree.positions[node] for name, node in character.roles.items()}
    feet = (at["leftFoot"] + at["rightFoot"]) / 2
    up = snapped(at["head"] - feet, degrees=25)
    right = at["rightUpperArm"] - at["leftUpperArm"] + at["rightUpperLeg"] - at["leftUpperLeg"]
    back = quat.normalize(np.cross(snapped(right, degrees=8), up))
    matrix = np.eye(4)
    matrix[:3, :3] = np.array([np.cross(up, back), up, back]) * 1.5 / ((at["head"] - feet) @ up)
    matrix[:3, 3] = -matrix[:3, :3] @ feet
    everywhere = np.broadcast_to(matrix, (len(character.names), 4, 4))
    positions = character.tree.positions @ matrix[:3, :3].T + matrix[:3, 3]
    meshes = tuple(posed(mesh, everywhere) for mesh in character.meshes)
    return replace(character, meshes=meshes, tree=Tree(character.tree.parents, positions))


def snapped(vector: Floats, degrees: float) -> Floats:
    """Return the direction of `vector`, or the axis that lies within `degrees` of it."""
    direction = quat.normalize(vector)
    is_near = np.abs(direction) > np.cos(np.radians(degrees))
    return np.sign(direction) * is_near if is_near.any() else direction


def _merge_twins(character: Character) -> Character:
    """Make one bone of those that start on the same joint.

    A control rig has a copy of each limb beside the one that deforms, and hangs fingers or hair from it.
    """
    tree, roles, loads = character.tree, dict(character.roles), character.loads()
    for name in (name for name in humanoid.NAMES if name.endswith(("Arm", "Hand", "Leg", "Foot", "head"))):
        near = np.linalg.norm(tree.positions - tree.positions[roles[name]], axis=1) < 1e-3
        twins = {n for n in np.flatnonzero(near).tolist() if not _TWIST_BONE.search(character.names[n])}
        twins -= set(roles.values())
        while (above := tree.parents[roles[name]]) in twins and not loads[above]:
            roles[name] = above
        if twins := twins.difference(tree.path(roles[name]), tree.below(roles[name])):
            tree = Tree(
                [roles[name] if n in twins else up for n, up in enumerate(tree.parents)], tree.positions
            )
    return replace(character, tree=tree, roles=roles)


def _stance(places: Floats) -> Floats:
    """Return the rotations (22, 4) that take a T-pose to the modelled one. Trunk and feet are at rest."""
    turns = quat.identity(humanoid.JOINT_COUNT)
    for joint in sorted(_LIMBS):
        above = turns[PARENTS[joint]]
        straight = quat.rotate(above, humanoid.DEFAULT_OFFSETS[joint + 1])
        turns[joint] = quat.mul(quat.between(straight, places[joint + 1] - places[joint]), above)
    return turns


def _sources(has: Bools) -> Ints:
    """A missing joint moves as its parent does, and the last joint of the spine stands in for ours."""
    sources = np.arange(humanoid.JOINT_COUNT)
    last = np.flatnonzero(has[:NECK])[-1]
    sources[last or UPPER_CHEST] = UPPER_CHEST
    for joint in (*range(1, HEAD), *SHOULDER):
        if not has[joint]:
            sources[joint] = sources[PARENTS[joint]]
    return sources


def _bind_fingers(character: Character, turns: Floats, bone_of: dict[int, int]) -> tuple[Fingers, Floats]:
    """Return the fingers and their poses (F, 4, 4). This sets the hands' `turns`, and adds to `bone_of`."""
    tree, loads, centres = character.tree, character.loads(), character.centres()
    role_of = {node: role for role, node in character.roles.items()}
    names = [role_of.get(node, name) for node, name in enumerate(character.names)]
    links: list[tuple[int, int, int, int]] = []
    offsets, lengths, relaxed, poses = [], [], [], []
    for side in Side:
        wrist = character.roles[side.label + "Hand"]
        digits = avatar_fingers.find_digits(tree, names, wrist, loads, centres)
        palm = turns[HAND[side]] = avatar_fingers.palm_turn(side, tree, wrist, digits, turns[LOWER_ARM[side]])
        for found in digits:
            skin = _vertices_on(character.meshes, tree.below(found.nodes[-1]))
            digit = avatar_fingers.end_at_skin(found, tree, skin)
            parent, parent_turn = wrist, palm
            lengths += np.linalg.norm(digit.directions, axis=1).clip(1e-3).tolist()
            relaxed += list(avatar_fingers.relaxed_turns(side, digit))
            for node, joint, end, turn in zip(
                digit.nodes, digit.hand_joints, digit.hand_ends, avatar_fingers.rest_turns(side, digit, palm)
            ):
                bone_of[node] = FIRST_FINGER + len(links)
                links.append((side, bone_of[parent], joint, end))
                offsets.append(
                    quat.rotate(quat.inverse(parent_turn), tree.positions[node] - tree.positions[parent])
                )
                poses.append(quat.to_transform(tree.positions[node], turn))
                parent, parent_turn = node, turn
    fingers = Fingers(
        np.array(links, np.int64), np.array(offsets), np.array(lengths), np.array(relaxed, float)
    )
    return fingers if links else Fingers(), np.reshape(poses, (-1, 4, 4))


def _assign_nodes(character: Character, places: Floats, bone_of: dict[int, int]) -> Ints:
    """Return the bone (N,) that each node moves with."""
    tree, loads, centres = character.tree, character.loads(), character.centres()
    # Each bone as a line. Those that end a chain are points.
    ends = places.copy()
    ends[PARENTS[:0:-1]] = places[:0:-1]
    mapped = [bone for bone in bone_of.values() if bone < humanoid.JOINT_COUNT]

    def nearest(point: Floats, among: list[int]) -> int:
        along, relative = (ends - places)[among], point - places[among]
        t = np.sum(relative * along, axis=1) / np.sum(along * along, axis=1).clip(1e-12)
        return among[np.argmin(np.linalg.norm(relative - t.clip(0, 1)[:, None] * along, axis=1))]

    bones = np.full(len(tree.parents), -1)
    for node in tree.below(*(node for node, parent in enumerate(tree.parents) if parent < 0)):
        inherited = bones[tree.parents[node]] if tree.parents[node] >= 0 else -1
        if node in bone_of:
            bones[node] = bone_of[node]
        elif loads[node] and inherited in (*SHOULDER, *_LIMBS) and _TWIST_BONE.search(character.names[node]):
            # Rigs hang a twist bone from the joint before the one that it belongs to, and drive it.
            bones[node] = nearest(centres[node], [j for j in _LIMBS if inherited in (j, PARENTS[j])])
        elif loads[node] and inherited < 0:
            is_above = any(below in bone_of for below in tree.below(node))
            bones[node] = -1 if is_above else nearest(centres[node], mapped)
        else:
            bones[node] = inherited
    return np.maximum(bones, HIPS)


def _spread_twist(meshes: list[SkinnedMesh], places: Floats, side: Side) -> list[SkinnedMesh]:
    """Let the forearm twist a little more with each step towards the wrist."""
    elbow, forearm = places[LOWER_ARM[side]], places[HAND[side]] - places[LOWER_ARM[side]]
    spread = []
    for mesh in meshes:
        along = (mesh.vertices - elbow) @ forearm / (forearm @ forearm)
        halfway = hand_over(mesh, LOWER_ARM[side], HALF_TWIST[side], np.clip((along - 0.1) / 0.4, 0, 1))
        spread.append(
            hand_over(halfway, HALF_TWIST[side], FULL_TWIST[side], np.clip((along - 0.5) / 0.4, 0, 1))
        )
    return spread


def _ensure_toes(meshes: list[SkinnedMesh], places: Floats, side: Side) -> list[SkinnedMesh]:
    """Put a joint at the ball of a stiff foot, whose tip would go through the floor as the heel lifts."""
    foot = _vertices_on(meshes, [FOOT[side], TOES[side]])
    if not len(foot):
        return meshes
    tip, length = foot[:, 2].min(), np.ptp(foot[:, 2]) + 1e-6
    if places[TOES[side], 2] < min(tip + 0.45 * length, places[FOOT[side], 2] - 0.1 * length):
        return meshes
    # A toe joint under the ankle is no ball either.
    meshes = [replace(m, joints=np.where(m.joints == TOES[side], FOOT[side], m.joints)) for m in meshes]
    ball = tip + 0.27 * length
    places[TOES[side], 1:] = foot[:, 1].min() + 0.08 * length, ball
    shares = (ramp(mesh.vertices[:, 2], ball + 0.1 * length, ball - 0.1 * length) for mesh in meshes)
    return [hand_over(mesh, FOOT[side], TOES[side], share) for mesh, share in zip(meshes, shares)]


def _floor(meshes: list[SkinnedMesh], places: Floats) -> float:
    soles = _vertices_on(meshes, [*LOWER_LEG, *FOOT, *TOES])
    return float(soles[:, 1].min() if len(soles) else places[:, 1].min() - TOE_HEIGHT)


def _eye_nodes(character: Character) -> list[int]:
    """Return the left and the right eye's bone, or none."""
    tree, roles = character.tree, character.roles
    names = {node: parse_name(character.names[node]) for node in tree.below(roles["head"])[1:]}
    eyes = []
    for side in Side:
        named = [node for node, name in names.items() if (name.side, name.part) == (side, "eye")]
        # A mesh of that name may hang from the head with its origin anywhere.
        beside = [node for node in named if tree.positions[node, 1] > tree.positions[roles["head"], 1] - 0.05]
        eyes.append(roles.get(side.label + "Eye", next(iter(beside), -1)))
    return eyes if min(eyes) >= 0 and tree.distance(*eyes) > 0.01 else []


def _eyes_above_head(eyes: Floats, meshes: list[SkinnedMesh], head: Floats) -> float:
    if len(eyes):
        return float(eyes[:, 1].mean() - head[1])
    skull = _vertices_on(meshes, [HEAD])
    # A person's eyes lie 40 % of the way from the head joint to the crown. Ears and hats stand out above.
    return 0.4 * float(np.percentile(skull[:, 1], 98) - head[1]) if len(skull) else humanoid.EYES_FROM_HEAD[1]


def _vertices_on(meshes: Sequence[SkinnedMesh], bones: list[int]) -> Floats:
    return np.concatenate([mesh.vertices[np.isin(mesh.joints[:, 0], bones)] for mesh in meshes])
