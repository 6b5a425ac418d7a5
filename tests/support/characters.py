"""One box character, written the many ways that exporters write characters."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from xrapp.formats.gltf.builder import Builder
from xrapp.hands import hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.spatial import quat

CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
BOX = FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
DIGITS = ("Thumb", "Index", "Middle", "Ring", "Little")


@dataclass
class Bone:
    parent: str | None
    position: np.ndarray
    box: np.ndarray | None
    """(8, 3): the corners that this bone carries."""
    turn: np.ndarray = field(default_factory=lambda: np.eye(3))


def box(centre, half):
    return centre + CORNERS * half


def character(offsets=humanoid.DEFAULT_OFFSETS, metacarpals=False):
    """Return bones by name, parents first, in a T-pose with our axes."""
    rest, bones = humanoid.rest_positions(offsets), {}
    for joint, name in enumerate(humanoid.NAMES):
        parent = humanoid.NAMES[humanoid.PARENTS[joint]] if joint else None
        corners = box(rest[joint], 0.015)
        if name.endswith(("Arm", "Leg")):
            corners = box((rest[joint] + rest[joint + 1]) / 2, np.abs(offsets[joint + 1]) * 0.4 + 0.02)
        elif name.endswith(("Foot", "Toes")):
            corners = box(rest[joint] * (1, 0, 1) + (0, 0.02, -0.02), 0.02)
        elif name == "head":
            corners = box(rest[joint] + (0, 0.09375, 0), 0.09375)
        bones[name] = Bone(parent, rest[joint], corners)
    for side in humanoid.Side:
        bones[side.label + "ToesEnd"] = Bone(
            side.label + "Toes", rest[humanoid.TOES[side]] - (0, 0, 0.04), None
        )
        points = from_hinges(side, Body.t_pose(offsets).wrist(side), POSES["flat"], 1.0).positions.astype(
            float
        )
        for digit, tip in zip(DIGITS, hand.TIPS):
            parent = side.label + "Hand"
            for k in range(0 if metacarpals and digit != "Thumb" else 1, 5):
                name, point = f"{side.label}Hand{digit}{k}", points[tip - 4 + k]
                bones[name] = Bone(parent, point, box(points[tip - 3 + k], 0.004) if 0 < k < 4 else None)
                parent = name
    return bones


def turned(bones, name, degrees):
    """Turn a bone and all below it by a rotation vector."""
    turn, pivot, moved, result = (
        Rotation.from_rotvec(degrees, degrees=True).as_matrix(),
        bones[name].position,
        {name},
        {},
    )
    for each, bone in bones.items():
        if each in moved or bone.parent in moved:
            moved.add(each)
            corners = None if bone.box is None else (bone.box - pivot) @ turn.T + pivot
            bone = Bone(bone.parent, turn @ (bone.position - pivot) + pivot, corners, turn @ bone.turn)
        result[each] = bone
    return result


def without(bones, *names):
    """Remove bones with their boxes. Their children go to their parents."""

    def kept(name):
        return kept(bones[name].parent) if name in names else name

    return {n: Bone(kept(b.parent), b.position, b.box, b.turn) for n, b in bones.items() if n not in names}


def mixamo_name(name):
    for ours, theirs in {
        "upperChest": "Spine2",
        "chest": "Spine1",
        "UpperArm": "Arm",
        "LowerArm": "ForeArm",
        "UpperLeg": "UpLeg",
        "LowerLeg": "Leg",
        "Toes": "ToeBase",
        "Little": "Pinky",
    }.items():
        name = name.replace(ours, theirs)
    return "mixamorig:" + name[0].upper() + name[1:]


def write_character(
    path, bones, rename=str, space=None, root=None, wild_axes=False, vrm=None, rigid=False, shown=None
):
    """Write a GLB. `space` (3, 3) takes our axes to the data's, and `root` (3, 3) is the armature's node.

    `shown` is another pose to leave the nodes in. A `rigid` character has a mesh on each bone and no skin.
    """
    space, root = (np.eye(3) if each is None else np.array(each, float) for each in (space, root))
    builder, names = Builder(), list(bones)
    axes = Rotation.random(len(names), random_state=1).as_matrix() if wild_axes else [np.eye(3)] * len(names)

    def matrices(pose):
        world = {None: np.eye(4)}
        for name, own in zip(names, axes):
            turn = quat.from_matrix(space @ pose[name].turn @ np.linalg.inv(space) @ own)
            world[name] = quat.to_transform(space @ pose[name].position, turn)
        return world

    def mesh(boxes, **more):
        attributes = {"POSITION": builder.accessor(np.concatenate(boxes), bounds=True)} | more
        indices = builder.accessor(np.concatenate([BOX + 8 * i for i in range(len(boxes))]).ravel(), "<u2")
        return builder.add("meshes", {"primitives": [{"attributes": attributes, "indices": indices}]})

    bound, world = matrices(bones), matrices(shown or bones)
    for name, bone in bones.items():
        local = np.linalg.inv(world[bone.parent]) @ world[name]
        children = [names.index(each) for each in names if bones[each].parent == name]
        builder.add("nodes", {"name": rename(name), "matrix": local.T.ravel().tolist(), "children": children})
    tops = [index for index, name in enumerate(names) if bones[name].parent is None]
    boxes = {names.index(name): bone.box @ space.T for name, bone in bones.items() if bone.box is not None}
    if rigid:
        for node, corners in boxes.items():
            pose = bound[names[node]]
            piece = builder.add("nodes", {"mesh": mesh([(corners - pose[:3, 3]) @ pose[:3, :3]])})
            builder.root["nodes"][node]["children"].append(piece)
    else:
        binds = builder.accessor([np.linalg.inv(bound[name]).T for name in names])
        skin = builder.add("skins", {"joints": list(range(len(names))), "inverseBindMatrices": binds})
        joints = builder.accessor(np.repeat(list(boxes), 8)[:, None] * (1, 0, 0, 0), "u1")
        weights = builder.accessor(np.tile((1, 0, 0, 0), (8 * len(boxes), 1)))
        body = mesh(list(boxes.values()), JOINTS_0=joints, WEIGHTS_0=weights)
        tops.append(builder.add("nodes", {"mesh": body, "skin": skin}))
    armature = np.eye(4)
    armature[:3, :3] = root
    top = builder.add("nodes", {"name": "Armature", "matrix": armature.T.ravel().tolist(), "children": tops})
    builder.add("scenes", {"nodes": [top]})
    roles = {name: names.index(name) for name in humanoid.NAMES if name in bones}
    if vrm == 1:
        mapped = {name: {"node": node} for name, node in roles.items()}
        builder.root["extensions"] = {"VRMC_vrm": {"humanoid": {"humanBones": mapped}}}
    elif vrm == 0:
        mapped = [{"bone": name, "node": node} for name, node in roles.items()]
        builder.root["extensions"] = {"VRM": {"humanoid": {"humanBones": mapped}}}
    builder.write(path)
    return path
