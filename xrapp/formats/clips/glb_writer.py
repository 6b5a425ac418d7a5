"""Motion as an animated GLB. World coordinates are kept, so a body with heading 0 faces -Z."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.clips.glb_figures import Detail, Node, avatar_figure, mannequin_figure
from xrapp.formats.clips.glb_meshes import add_mesh
from xrapp.formats.gltf.builder import Builder
from xrapp.formats.gltf.document import Json
from xrapp.rig import humanoid, kinematics
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.clip import Clip
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_STILL = 1e-5
"""A node whose translation or scale stays this near its rest gets no keys for that."""
_SIZE_STEP = 0.0005
"""Metres. Proportions are rounded to this, so that an avatar is not fitted afresh for each frame."""


def write_glb(
    path: Path,
    clip: Clip,
    times: Floats | None = None,
    bones: Floats | None = None,
    detail: Detail = Detail(),  # noqa: B008
    avatar: Avatar | None = None,
    rigid: bool = False,
) -> None:
    """Write `avatar`, or else the mannequin, playing `clip` at its proportions.

    `times` (T,) replace the clip's even ones, and `bones` (T, 22, 3) its offsets frame by frame. In a
    `rigid` file only the hips slide, and nothing changes its size.
    """
    builder = Builder()
    times = np.arange(len(clip)) / clip.rate if times is None else times
    shapes = clip.offsets if bones is None else bones
    positions = kinematics.world_positions(humanoid.PARENTS, shapes, clip.hips, clip.rotations)
    joints = np.concatenate([positions, clip.rotations], axis=-1)
    if avatar is None:
        figure = mannequin_figure(clip.offsets, joints, times, detail)
    else:
        figure = avatar_figure(avatar, _proportions(clip, bones), joints, times, detail)
    _add_motion(builder, clip.name, figure.nodes, times, rigid, figure.morphs)
    skinned = {
        "mesh": add_mesh(builder, figure.meshes, figure.targets),
        "skin": _add_skin(builder, figure.nodes),
    }
    name = "mannequin" if avatar is None else "avatar"
    builder.root["scenes"][0]["nodes"].append(builder.add("nodes", {"name": name} | skinned))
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
    rest = np.array(offsets, float)
    above = np.array(parents)
    while (hung := above >= 0).any():
        rest[hung] += offsets[above[hung]]
        above[hung] = np.asarray(parents)[above[hung]]
    poses, binds = (
        np.concatenate([positions, rotations], -1),
        quat.to_transform(-rest, quat.identity(len(rest))),
    )
    nodes = [
        Node(str(name), int(parents[j]), np.r_[rest[j], quat.IDENTITY], poses[:, j], binds[j])
        for j, name in enumerate(names)
    ]
    builder = Builder()
    _add_motion(builder, path.stem, nodes, times)
    roots = builder.root["scenes"][0]["nodes"]
    if len(roots) > 1:
        # The joints of a skin must have a common ancestor.
        builder.root["scenes"][0]["nodes"] = [builder.add("nodes", {"name": "skeleton", "children": roots})]
    _add_skin(builder, nodes)
    builder.write(path)


def _proportions(clip: Clip, bones: Floats | None) -> Floats:
    """Return the offsets (1 + T, 22, 3): the usual ones, and then each frame's with its hips' height."""
    if bones is None:
        return np.broadcast_to(clip.offsets, (1 + len(clip), *clip.offsets.shape))
    offsets = np.concatenate([clip.offsets[None], bones])
    legs = offsets[:, humanoid.UPPER_LEG[0] :, 1].sum(axis=1)
    offsets[:, humanoid.HIPS] = clip.offsets[humanoid.HIPS] * (legs / legs[0])[:, None]
    return clip.offsets + np.round((offsets - clip.offsets) / _SIZE_STEP) * _SIZE_STEP


def _add_skin(builder: Builder, nodes: Sequence[Node]) -> int:
    inverse_binds = builder.accessor([node.bind.T for node in nodes])
    return builder.add("skins", {"joints": list(range(len(nodes))), "inverseBindMatrices": inverse_binds})


def _add_motion(
    builder: Builder,
    title: str,
    nodes: Sequence[Node],
    times: Floats,
    rigid: bool = False,
    morphs: Floats | None = None,
) -> None:
    """Add `nodes` as the first ones, a scene, and the animation. Frames that hold NaN get no key.

    `morphs` (T, M) are the weights of the node that is added next.
    """
    known = np.all([np.isfinite(node.poses).all(axis=1) for node in nodes], axis=0)
    if not known.any():
        raise XrappError(f"{title} has no frame with a whole pose, so there is nothing to export.")
    keys = builder.accessor((times - times[0])[known], bounds=True)
    samplers: list[dict[str, int]] = []
    channels = []

    def animate(node: int, path: str, values: Floats) -> None:
        channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
        samplers.append({"input": keys, "output": builder.accessor(values)})

    # One node at a time, so that an hour needs little more memory than its file.
    for index, node in enumerate(nodes):
        children = [child for child, each in enumerate(nodes) if each.parent == index]
        entry: Json = {"name": node.name} | ({"children": children} if children else {})
        own = np.vstack([node.rest, node.poses[known]]).astype(float)
        tracks = {"translation": own[:, :3], "rotation": quat.normalize(own[:, 3:])}
        if node.parent >= 0:
            above = np.vstack([nodes[node.parent].rest, nodes[node.parent].poses[known]]).astype(float)
            back = quat.inverse(quat.normalize(above[:, 3:]))
            tracks["translation"] = quat.rotate(back, own[:, :3] - above[:, :3])
            tracks["rotation"] = quat.mul(back, tracks["rotation"])
        tracks["rotation"] = quat.unroll(tracks["rotation"]).clip(-1, 1)
        if node.scales is not None:
            tracks["scale"] = node.scales[np.r_[True, known]]
        for path, values in tracks.items():
            entry[path] = values[0].tolist()
            moves = np.abs(values - values[0]).max() > _STILL
            if node.parent < 0 or (node.scales is None if path == "rotation" else moves and not rigid):
                animate(index, path, values[1:])
        builder.add("nodes", entry)
    if morphs is not None:
        animate(len(nodes), "weights", morphs[known].ravel())
    roots = [index for index, node in enumerate(nodes) if node.parent < 0]
    builder.root["scene"] = builder.add("scenes", {"nodes": roots})
    builder.add("animations", {"name": title, "samplers": samplers, "channels": channels})
