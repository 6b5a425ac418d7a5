"""The animations of a glTF, GLB or VRM animation file, as takes."""

from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.gltf.animations import Animation, read_animations
from xrapp.formats.gltf.document import Document, read_document
from xrapp.formats.gltf.meshes import read_skins
from xrapp.formats.gltf.nodes import Nodes, decompose, read_nodes
from xrapp.formats.gltf.vrm import read_bone_map
from xrapp.rig.retargeting.take import MAX_JOINT_FRAMES, MAX_JOINTS, Take
from xrapp.spatial.types import Floats

_CHUNK = 100_000
"""Frames times nodes that are posed at once."""


def read_gltf_takes(path: Path, source: Path | None = None) -> list[Take]:
    """Return each animation of the file's largest skeleton. `source` is what the file was converted from."""
    source = source or path
    document = read_document(path)
    nodes = read_nodes(document)
    animations = read_animations(document)
    if not animations:
        raise XrappError(
            f"{source} has no animation. Export it with one, "
            "or give it to `xrapp run` as a room with `--scene` or as a body with `--avatar`."
        )
    members, rest = _skeleton(document, nodes)
    if len(members) > MAX_JOINTS:
        raise XrappError(f"{source} has {len(members):,} joints, and the limit is {MAX_JOINTS:,}.")
    place = {node: n for n, node in enumerate(members)}
    parents = np.array([place.get(int(nodes.parents[node]), -1) for node in members])
    roles = {node: role for role, node in read_bone_map(document).items()}
    names = tuple(roles.get(node, nodes.names[node]) for node in members)
    moving = [each for each in animations if any(channel.node in place for channel in each.channels)]
    if not moving:
        raise XrappError(f"{source} has animations, but none of them moves its skeleton.")
    rates = list(map(_rate, moving))
    counts = [round(min((each.end - each.start) * rate, 1e12)) + 1 for each, rate in zip(moving, rates)]
    if sum(counts) * len(nodes.names) > MAX_JOINT_FRAMES:
        raise XrappError(
            f"{source} has {sum(counts):,} frames of {len(nodes.names):,} nodes, and the limit is "
            f"{MAX_JOINT_FRAMES // len(nodes.names):,} such frames. Export it in parts."
        )
    takes = []
    for animation, rate, count in zip(moving, rates, counts):
        times = animation.start + np.arange(count) / rate
        chunks = np.array_split(times, min(count * len(nodes.names) // _CHUNK + 1, count))
        posed = [decompose(nodes.world(animation.sample(nodes, chunk))[:, members]) for chunk in chunks]
        positions, rotations = (np.concatenate([each[part] for each in posed]) for part in (0, 1))
        if not (np.abs(positions) < 1e12).all():
            raise XrappError(f"{source}: the animation {animation.name!r} is out of range. Export it again.")
        name = animation.name if len(moving) > 1 else source.stem
        takes.append(Take(name, rate, names, parents, positions, rotations, *decompose(rest)[:2]))
    return takes


def _skeleton(document: Document, nodes: Nodes) -> tuple[list[int], Floats]:
    """Return the skeleton's nodes, parents first, and their matrices (J, 4, 4) in the bind pose."""
    world = nodes.world()
    skin = max(read_skins(document), key=lambda skin: len(skin.joints), default=None)
    if skin is None:
        return nodes.order.tolist(), world[nodes.order]
    binds = dict(zip(skin.joints.tolist(), np.linalg.pinv(skin.inverse_binds)))
    # A skin may leave its bind pose out, and the nodes' own pose is then the best there is.
    has_binds = np.ptp(skin.inverse_binds, axis=0).any()
    # A mesh that hangs from a bone is often named after a limb, and is no joint.
    entries = document.root["nodes"]
    mesh_holders = {node for node in range(len(entries)) if "mesh" in entries[node]} - set(
        nodes.parents.tolist()
    )
    rest: dict[int, Floats] = {}
    for node in nodes.order.tolist():
        parent = int(nodes.parents[node])
        if node in binds:
            rest[node] = binds[node] if has_binds else world[node]
        elif parent in rest and node not in mesh_holders:
            rest[node] = rest[parent] @ np.linalg.pinv(world[parent]) @ world[node]
    return list(rest), np.array(list(rest.values()))


def _rate(animation: Animation) -> float:
    """Return the rate of the densest keys, or 30 Hz where they are set far apart."""
    steps = np.diff(max((channel.times for channel in animation.channels), key=len))
    step = float(np.median(steps)) if len(steps) else 0.0
    if not 1 / 241 < step < 1 / 23:
        return 30.0 if not 0 < step <= 1 / 241 else 240.0
    return float(round(1 / step)) if abs(1 / step - round(1 / step)) < 0.01 else 1 / step
