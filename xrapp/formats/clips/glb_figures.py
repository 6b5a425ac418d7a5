"""A person in motion as the nodes and meshes of a GLB: the mannequin, or their own avatar."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from xrapp.hands import hand, skeleton
from xrapp.hands.follower import FADE_SECONDS, HOLD_SECONDS
from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import builtin_hand
from xrapp.hands.poses import POSES
from xrapp.rig import humanoid
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.avatars.bones import FIRST_FINGER, FIRST_HALF, HALVED, OWNERS, SCALE
from xrapp.rig.avatars.expressions import ARKIT, look_of, to_arkit
from xrapp.rig.avatars.mannequin import mannequin
from xrapp.rig.avatars.mannequin_mesh import SKIN
from xrapp.rig.avatars.mannequin_shape import STANCE
from xrapp.rig.avatars.surfaces import posed, strongest_four
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import HAND, HEAD, JOINT_COUNT, LOWER_ARM, WRIST_FROM_HAND, Side
from xrapp.rig.mesh import MorphTarget, SkinnedMesh, morph_targets, skin
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats

_HAND_JOINTS = [joint for joint in range(hand.JOINT_COUNT) if joint not in skeleton.SYNTHETIC]
_ALMOST_WHOLE = 1 - 1e-9
"""A hand's weight at which an avatar keeps its own hand, however far the tracked one is."""


class Detail(NamedTuple):
    """What was measured beside a body, for each of its frames, in the world. What was not is NaN."""

    hands: tuple[Floats | None, Floats | None] = (None, None)
    """(T, 26, 7) each."""
    gaze: Floats | None = None
    """(T, 3) directions."""
    face_names: tuple[str, ...] = ()
    face: Floats | None = None
    """(T, W)."""


class Node(NamedTuple):
    name: str
    parent: int
    rest: Floats
    """(7,): its pose in the world in a T-pose."""
    poses: Floats
    """(T, 7), in the world."""
    bind: Floats
    """(4, 4): from the mesh to this node."""
    scales: Floats | None = None
    """(1 + T, 3): at rest, and then in each frame. Such a node has no children, which it would shear."""


@dataclass
class Figure:
    """The humanoid's 22 joints come first, and the meshes' joints index the nodes."""

    nodes: list[Node]
    meshes: list[SkinnedMesh]
    targets: list[MorphTarget] = field(default_factory=list)
    morphs: Floats | None = None
    """(T, M): the weights of `targets`."""


def mannequin_figure(offsets: Floats, joints: Floats, times: Floats, detail: Detail) -> Figure:
    """Return the mannequin at `offsets` (22, 3), whose nodes are at `joints` (T, 22, 7)."""
    # The mesh is bound with its arms half lowered, which deforms it least in ordinary motion.
    bound = Clip("", 1, offsets, offsets[:1], quat.from_matrix(STANCE[None, :, :3, :3])).body(0)
    rest, binds = _t_pose(offsets), _inverse(bound.joints)
    nodes = [
        Node(name, int(humanoid.PARENTS[j]), rest[j], joints[:, j], binds[j])
        for j, name in enumerate(humanoid.NAMES)
    ]
    # A half-turning bone becomes its two neighbours in equal parts.
    shares = np.eye(JOINT_COUNT)[OWNERS]
    shares[FIRST_HALF:] = (shares[FIRST_HALF:] + np.eye(JOINT_COUNT)[humanoid.PARENTS[HALVED,]]) / 2
    (mesh,) = mannequin().meshes
    weights = np.einsum("vk,vkj->vj", mesh.weights, shares[mesh.joints])
    own, kept = strongest_four(np.indices(weights.shape)[1], weights * (weights > 1e-4))
    vertices, normals = skin(mesh, mannequin().matrices(bound))
    figure = Figure(nodes, [replace(mesh, vertices=vertices, normals=normals, joints=own, weights=kept)])
    for side in Side:
        _add_hand_mesh(figure, side, bound.wrist(side), _Fingers.of(side, joints, times, detail))
    return figure


def avatar_figure(avatar: Avatar, offsets: Floats, joints: Floats, times: Floats, detail: Detail) -> Figure:
    """Return `avatar` as it is drawn on `joints` (T, 22, 7). `offsets` is (1 + T, 22, 3), the usual first."""
    standing = Body.t_pose(offsets[0])
    tailoring = avatar.tailoring(standing)
    tracked = [_Fingers.of(side, joints, times, detail) for side in Side]
    own = [each if tailoring.fingers.can_pinch(side) else None for side, each in zip(Side, tracked)]
    left, right = (
        each and from_hinges(s, standing.wrist(s), POSES["flat"], each.size).joints
        for s, each in zip(Side, own)
    )
    size = _size(tailoring.binds)
    # The first row is the rest pose.
    bones = np.full((1 + len(joints), len(tailoring.binds), SCALE + 3), np.nan, np.float32)
    bones[0] = avatar.bones(standing, (left, right))
    morphs = np.zeros((len(joints), len(morph_targets(avatar.meshes))), np.float32)
    for frame in np.flatnonzero(np.isfinite(joints).all(axis=(1, 2))).tolist():
        body, look = Body(joints[frame], offsets[1 + frame]), (0.0, 0.0, 0.0, 1.0)
        left, right = (each and each.joints[frame] for each in own)
        left_share, right_share = (each.weights[frame] * _ALMOST_WHOLE if each else 0.0 for each in own)
        if avatar.face is not None and (detail.gaze is not None or detail.face is not None):
            morphs[frame], look = avatar.face.pose(*_expression(detail, frame, joints[frame, HEAD, 3:]))
        bones[1 + frame] = avatar.bones(body, (left, right), (left_share, right_share), look)
        bones[1 + frame, :, SCALE:] *= _size(avatar.tailoring(body).binds) / size
    for side in Side:
        if tracked[side] and not own[side]:
            digits = FIRST_FINGER + np.flatnonzero(tailoring.fingers.links[:, 0] == side)
            bones[:, [HAND[side], *digits], SCALE:] = 1e-3
            bones[:, digits, :3] = bones[:, HAND[side], None, :3]
    figure = _rigged(avatar, standing, bones)
    for side in Side:
        if tracked[side] and not own[side]:
            _add_hand_mesh(figure, side, standing.wrist(side), tracked[side])
    targets, moving = morph_targets(avatar.meshes), np.flatnonzero(morphs.any(axis=0))
    figure.targets = [targets[number] for number in moving]
    figure.morphs = morphs[:, moving] if len(moving) else None
    return figure


class _Fingers(NamedTuple):
    """A hand that was tracked at some time. While lost it holds its shape, and then fades as when drawn."""

    joints: Floats
    """(T, 26, 7), in the world."""
    weights: Floats
    """(T,) from 1 while it is tracked to 0 when it has faded."""
    size: float

    @staticmethod
    def of(side: Side, body: Floats, times: Floats, detail: Detail) -> "_Fingers | None":
        given = detail.hands[side]
        if given is None or not (is_tracked := np.isfinite(given).all(axis=(1, 2))).any():
            return None
        last = np.maximum.accumulate(np.where(is_tracked, np.arange(len(times)), -1))
        lost_for = np.where(last < 0, np.inf, times - times[last])
        last[last < 0] = is_tracked.argmax()
        joints, lost = given.copy(), np.flatnonzero(~is_tracked)
        joints[lost] = _carried(given[last[lost]], body[last[lost], HAND[side]], body[lost, HAND[side]])
        size = float(np.median(skeleton.measure_scale(given[is_tracked, :, :3])))
        return _Fingers(joints, np.clip(1 - (lost_for - HOLD_SECONDS) / FADE_SECONDS, 0, 1), size)


def _add_hand_mesh(figure: Figure, side: Side, wrist: Pose, fingers: _Fingers | None) -> None:
    """Add the built-in hand, bound at `wrist`. It has nodes of its own only if its `fingers` move."""
    model, holder = builtin_hand(side), figure.nodes[HAND[side]]
    bound = from_hinges(side, wrist, POSES["relaxed"], fingers.size if fingers else 1.0)
    nodes = np.full(hand.JOINT_COUNT, HAND[side])
    if fingers:
        relaxed = bound.moved(WRIST_FROM_HAND[side] @ wrist.inverse()).joints
        still = np.array([0.0, 0, 0, 0, 0, 0, 1])
        rest, poses = _carried(relaxed, still, holder.rest), _carried(relaxed, still, holder.poses)
        share = fingers.weights[:, None]
        poses[..., :3] += share[..., None] * (fingers.joints[..., :3] - poses[..., :3])
        poses[..., 3:] = quat.slerp(
            poses[..., 3:], fingers.joints[..., 3:], np.broadcast_to(share, poses.shape[:2])
        )
        binds = _inverse(bound.joints)
        for joint in _HAND_JOINTS:
            parent = HAND[side] if joint == hand.WRIST else int(nodes[hand.PARENTS[joint]])
            name = side.label + "Palm" if joint == hand.WRIST else _finger_name(side, joint)
            nodes[[joint, *skeleton.SYNTHETIC] if joint == hand.WRIST else joint] = len(figure.nodes)
            figure.nodes.append(Node(name, parent, rest[joint], poses[:, joint], binds[joint]))
        nodes[list(hand.TIPS)] -= 1
    for mesh in model.meshes:
        vertices, normals = skin(mesh, model.matrices(bound))
        colours = mesh.colours if fingers else np.tile(SKIN, (len(vertices), 1))
        figure.meshes.append(
            replace(mesh, vertices=vertices, normals=normals, joints=nodes[mesh.joints], colours=colours)
        )


def _rigged(avatar: Avatar, standing: Body, bones: Floats) -> Figure:
    """Make nodes of an avatar's `bones` (1 + T, B, 10), whose first row is the rest pose."""
    tailoring = avatar.tailoring(standing)
    links, size = tailoring.fingers.links.tolist(), _size(tailoring.binds)
    # The mesh takes the person's size, so that the binds are plain poses.
    binds = tailoring.binds * (1 / size, 1 / size, 1 / size, 1)
    wanted = {joint: (name, int(humanoid.PARENTS[joint])) for joint, name in enumerate(humanoid.NAMES)}
    for bone in range(JOINT_COUNT, FIRST_HALF):
        side = Side(bone % 2)
        wanted[bone] = (f"{side.label}LowerArmTwist{(bone - JOINT_COUNT) // 2 + 1}", LOWER_ARM[side])
    for bone, (number, parent, joint, _) in enumerate(links, FIRST_FINGER):
        wanted[bone] = (_finger_name(Side(number), joint), parent)
    wanted |= {
        bone: (side.label + "Eye", HEAD)
        for side, bone in zip(Side, range(FIRST_FINGER + len(links), len(binds)))
    }
    index = {-1: -1} | {bone: node for node, bone in enumerate(wanted)}
    nodes = [
        Node(name, index[parent], bones[0, b, :SCALE], bones[1:, b, :SCALE], binds[b])
        for b, (name, parent) in wanted.items()
    ]
    for bone, ((number, _, _, end), length) in enumerate(zip(links, tailoring.fingers.lengths), FIRST_FINGER):
        if end in hand.TIPS and np.nanmax(bones[:, bone, SCALE:]) > 0.01:
            tips = bones[:, bone, :SCALE].copy()
            tips[:, :3] += quat.rotate(tips[:, 3:], bones[:, bone, SCALE:] * (0, 0, -length))
            bind = quat.to_transform((0, 0, length), quat.IDENTITY) @ binds[bone]
            nodes.append(Node(_finger_name(Side(number), end), index[bone], tips[0], tips[1:], bind))
    carriers = np.zeros(len(binds), int)
    for bone in wanted:
        carriers[bone], scales = index[bone], bones[:, bone, SCALE:]
        if np.nanmax(np.abs(scales - 1)) > 1e-4:
            carriers[bone], node = len(nodes), nodes[index[bone]]
            nodes.append(node._replace(name=node.name + "Stretch", parent=index[bone], scales=scales))
    grown = np.diag([size, size, size, 1.0])[None]
    return Figure(
        nodes, [replace(posed(mesh, grown), joints=carriers[mesh.joints]) for mesh in avatar.meshes]
    )


def _expression(detail: Detail, frame: int, head: Floats) -> tuple[Floats, float, float]:
    """Return ARKit's weights (52,) and the look in radians left and up. What is not measured is 0."""
    weights = np.zeros(len(ARKIT)) if detail.face is None else to_arkit(detail.face_names, detail.face[frame])
    look = look_of(weights)
    if detail.gaze is not None and np.isfinite(detail.gaze[frame]).all():
        x, y, z = quat.rotate(quat.inverse(head), detail.gaze[frame])
        look = np.arctan2(-x, -z), np.arctan2(y, np.hypot(x, z))
    left, up = np.nan_to_num(look).tolist()
    return np.nan_to_num(weights), left, up


def _finger_name(side: Side, joint: int) -> str:
    """Return VRM's name, such as `leftIndexProximal`."""
    return side.label + hand.NAMES[joint].title().replace("_", "")


def _size(binds: Floats) -> float:
    return float(np.linalg.norm(binds[0, 0, :3]))


def _t_pose(offsets: Floats) -> Floats:
    return np.hstack([humanoid.rest_positions(offsets), quat.identity(JOINT_COUNT)])


def _inverse(poses: Floats) -> Floats:
    return np.linalg.inv(quat.to_transform(poses[:, :3], quat.normalize(poses[:, 3:])))


def _carried(rows: Floats, start: Floats, end: Floats) -> Floats:
    """Return poses `rows` (..., J, 7) moved as what carries them moves from `start` to `end` (..., 7)."""
    turn = quat.mul(end[..., None, 3:], quat.inverse(start[..., None, 3:]))
    places = end[..., None, :3] + quat.rotate(turn, rows[..., :3] - start[..., None, :3])
    return np.concatenate([places, quat.mul(turn, rows[..., 3:])], axis=-1)
