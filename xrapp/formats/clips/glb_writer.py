"""Motion as an animated GLB. World coordinates are kept, so a body with heading 0 faces -Z."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.clips.fingers import Fingers, with_fingers
from xrapp.formats.gltf.builder import INDICES, VERTICES, Builder
from xrapp.hands.hand import JOINT_COUNT
from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import builtin_hand
from xrapp.hands.poses import POSES
from xrapp.rig import humanoid
from xrapp.rig.avatars.bones import FIRST_HALF, HALVED, OWNERS
from xrapp.rig.avatars.mannequin import mannequin
from xrapp.rig.avatars.mannequin_mesh import SKIN
from xrapp.rig.avatars.mannequin_shape import STANCE
from xrapp.rig.avatars.surfaces import joined, strongest_four
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.rig.mesh import SkinnedMesh, skin
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints


def write_glb(
    path: Path,
    clip: Clip,
    times: Floats | None = None,
    bones: Floats | None = None,
    hands: Sequence[Fingers] = (),
) -> None:
    """Write the mannequin playing `clip`, at its proportions and skinned to its 22 joints and any `hands`.

    `times` (T,) replace the clip's even ones, and `bones` (T, 22, 3) its offsets frame by frame.
    """
    builder = Builder()
    times = np.arange(len(clip)) / clip.rate if times is None else times
    positions = clip.hips[:, None]
    if bones is not None:
        positions = np.repeat(positions, humanoid.JOINT_COUNT, axis=1)
        for joint, parent in enumerate(humanoid.PARENTS[1:], 1):
            bone = quat.rotate(clip.rotations[:, parent], bones[:, joint])
            positions[:, joint] = positions[:, parent] + bone
    names, parents, offsets, rotations = with_fingers(clip, hands)
    _add_motion(builder, clip.name, names, parents, offsets, times, positions, rotations)
    # The mesh is bound with its arms half lowered, which deforms it least in ordinary motion.
    bound = Clip("", 1, clip.offsets, clip.offsets[:1], quat.from_matrix(STANCE[None, :, :3, :3])).body(0)
    binds = list(quat.to_transform(bound.positions, bound.rotations))
    for finger in range(humanoid.JOINT_COUNT, len(names)):
        binds.append(binds[parents[finger]] @ quat.to_transform(offsets[finger], quat.identity()))
    inverse_binds = builder.accessor(np.linalg.inv(binds).mT)
    joints = {"joints": list(range(len(names))), "inverseBindMatrices": inverse_binds}
    figure = {
        "mesh": _add_mesh(builder, _posed_mannequin(bound, hands)),
        "skin": builder.add("skins", joints),
    }
    builder.root["scenes"][0]["nodes"].append(builder.add("nodes", {"name": "mannequin"} | figure))
    builder.write(path)


def write_skeleton_glb(
    path: Path,
    names: Sequence[str],
    parents: Ints,
    offsets: Floats,
    times: Floats,
    positions: Floats,
    rotations: Floats,
) -> None:
    """Write any skeleton without a mesh, as a skin, so that Blender makes an armature of it.

    `parents` (J,) has -1 for a root, and `offsets` (J, 3) is the rest pose in each parent's space.
    `positions` (T, J, 3) and `rotations` (T, J, 4) are in world space at `times` (T,). Joints may slide.
    """
    builder = Builder()
    _add_motion(builder, path.stem, names, np.asarray(parents), offsets, times, positions, rotations)
    roots = builder.root["scenes"][0]["nodes"]
    if len(roots) > 1:
        # The joints of a skin must have a common ancestor.
        builder.root["scenes"][0]["nodes"] = [builder.add("nodes", {"name": "skeleton", "children": roots})]
    rest = np.array(offsets, float)
    above = np.array(parents)
    while (hung := above >= 0).any():
        rest[hung] += offsets[above[hung]]
        above[hung] = np.asarray(parents)[above[hung]]
    inverse_binds = builder.accessor(quat.to_transform(-rest, quat.identity(len(rest))).mT)
    builder.add("skins", {"joints": list(range(len(names))), "inverseBindMatrices": inverse_binds})
    builder.write(path)


def _add_motion(
    builder: Builder,
    title: str,
    names: Sequence[str],
    parents: Ints,
    offsets: Floats,
    times: Floats,
    positions: Floats,
    rotations: Floats,
) -> None:
    """Add the joints as the first nodes, a scene, and the animation. Frames that hold NaN get no key.

    `positions` may hold the first joint alone, if no other slides.
    """
    known = np.isfinite(positions).all(axis=(1, 2)) & np.isfinite(rotations).all(axis=(1, 2))
    if not known.any():
        raise XrappError(f"{title} has no frame with a whole pose, so there is nothing to export.")
    for joint, name in enumerate(names):
        node = {"name": str(name), "translation": offsets[joint].tolist()}
        children = np.flatnonzero(parents == joint).tolist()
        builder.add("nodes", node | ({"children": children} if children else {}))
    builder.root["scene"] = builder.add("scenes", {"nodes": np.flatnonzero(parents < 0).tolist()})

    keys = builder.accessor((times - times[0])[known], bounds=True)
    samplers: list[dict[str, int]] = []
    channels = []
    # One joint at a time, so that an hour needs little more memory than its file.
    for joint, parent in enumerate(parents.tolist()):
        back = quat.inverse(quat.normalize(rotations[known, parent])) if parent >= 0 else quat.identity()
        tracks = {"rotation": quat.unroll(quat.mul(back, quat.normalize(rotations[known, joint])))}
        if parent < 0:
            tracks["translation"] = positions[known, joint]
        elif joint < positions.shape[1]:
            shifts = quat.rotate(back, positions[known, joint] - positions[known, parent])
            tracks |= {"translation": shifts} if (np.abs(shifts - offsets[joint]) > 1e-5).any() else {}
        for path, values in tracks.items():
            channels.append({"sampler": len(samplers), "target": {"node": joint, "path": path}})
            samplers.append({"input": keys, "output": builder.accessor(values)})
    builder.add("animations", {"name": title, "samplers": samplers, "channels": channels})


def _posed_mannequin(body: Body, hands: Sequence[Fingers]) -> SkinnedMesh:
    """Return it weighted to the humanoid's own joints and those of `hands`. Any other hand is relaxed."""
    avatar = mannequin()
    # A half-turning bone becomes its two neighbours in equal parts.
    shares = np.eye(humanoid.JOINT_COUNT)[OWNERS]
    shares[FIRST_HALF:] = (shares[FIRST_HALF:] + np.eye(humanoid.JOINT_COUNT)[humanoid.PARENTS[HALVED,]]) / 2
    (figure,) = avatar.meshes
    weights = np.einsum("vk,vkj->vj", figure.weights, shares[figure.joints])
    parts = [_reweighted(figure, avatar.matrices(body), weights)]
    for side in humanoid.Side:
        angles, scale, owners = POSES["relaxed"], 1.0, np.full(JOINT_COUNT, humanoid.HAND[side])
        for index, fingers in enumerate(hands):
            if fingers.side == side:
                first = humanoid.JOINT_COUNT + sum(len(each.names) for each in hands[:index])
                angles, scale = np.zeros_like(angles), fingers.scale
                owners = np.where(fingers.owners < 0, owners, first + fingers.owners)
        model, hand = builtin_hand(side), from_hinges(side, body.wrist(side), angles, scale)
        moved = np.eye(max(owners.max() + 1, humanoid.JOINT_COUNT))[owners]
        for mesh in model.meshes:
            weights = np.einsum("vk,vkj->vj", mesh.weights, moved[mesh.joints])
            plain = replace(mesh, colours=np.tile(SKIN, (len(weights), 1)))
            parts.append(_reweighted(plain, model.matrices(hand), weights))
    return joined(parts)[0]


def _reweighted(mesh: SkinnedMesh, matrices: Floats, weights: Floats) -> SkinnedMesh:
    """Pose `mesh`, and give it new `weights` (V, J)."""
    joints, kept = strongest_four(np.indices(weights.shape)[1], weights * (weights > 1e-4))
    return SkinnedMesh(*skin(mesh, matrices), mesh.triangles, joints * (kept > 0), kept, colours=mesh.colours)


def _add_mesh(builder: Builder, mesh: SkinnedMesh) -> int:
    attributes = {
        "POSITION": builder.accessor(mesh.vertices, target=VERTICES, bounds=True),
        "NORMAL": builder.accessor(mesh.normals, target=VERTICES),
        "JOINTS_0": builder.accessor(mesh.joints, "u1", VERTICES),
        "WEIGHTS_0": builder.accessor(mesh.weights, target=VERTICES),
    }
    if mesh.colours is not None:
        attributes["COLOR_0"] = builder.accessor(mesh.colours, target=VERTICES)
    matte = builder.add("materials", {"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.7}})
    indices = builder.accessor(mesh.triangles.ravel(), "<u4", INDICES)
    return builder.add(
        "meshes", {"primitives": [{"attributes": attributes, "indices": indices, "material": matte}]}
    )
