"""Wrists for rigs that have none, whose fingers hang from the forearm or whose arm ends with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xrapp.rig.humanoid import Side
from xrapp.rig.retargeting.joint_names import parse_name
from xrapp.rig.retargeting.take import Take
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_SHARE_TO_KNUCKLES = 0.74
"""How far the wrist lies on the way from the elbow to the knuckles."""
_FOREARM_TO_UPPER_ARM = 0.9


class Wrist(NamedTuple):
    name: str
    forearm: int
    position: Floats
    """(3,), in the pose of the tree that lacks it."""
    fingers: list[int]
    """The forearm's children that belong below it."""


def missing_wrists(names: Sequence[str], tree: Tree, given: Mapping[str, str]) -> list[Wrist]:
    """Return a wrist for each named forearm that has no joint beyond it which could be one."""
    parsed, wrists = [parse_name(name) for name in names], []
    for side in Side:
        parts = [name.part if name.side == side else "" for name in parsed]
        if "hand" in parts or side.label + "Hand" in given or "lowerArm" not in parts:
            continue
        forearm = parts.index("lowerArm")
        elbow, above = tree.positions[forearm], tree.parents[forearm]
        beyond = [joint for joint in tree.children[forearm] if parsed[joint].part != "helper"]
        if len(beyond) > 1 and any(parsed[joint].part in ("thumb", "index") for joint in beyond):
            knuckles = [joint for joint in beyond if parsed[joint].part != "thumb"] or beyond
            forearm_bone = _SHARE_TO_KNUCKLES * (tree.positions[knuckles].mean(axis=0) - elbow)
        elif above < 0 or any(parsed[joint].part != "helper" for joint in tree.below(forearm)[1:]):
            continue
        else:
            upper = elbow - tree.positions[above]
            end = tree.positions[tree.longest_chain(forearm)[-1]] - elbow
            forearm_bone = (
                quat.normalize(end if end.any() else upper) * _FOREARM_TO_UPPER_ARM * tree.bones[forearm]
            )
        wrists.append(Wrist(f"(added {side.label} wrist)", forearm, elbow + forearm_bone, beyond))
    return wrists


def with_wrists(tree: Tree, wrists: Sequence[Wrist]) -> Tree:
    """Return the tree with `wrists` as its last joints."""
    parents = [*tree.parents, *(wrist.forearm for wrist in wrists)]
    for joint, wrist in enumerate(wrists, len(tree.parents)):
        for finger in wrist.fingers:
            parents[finger] = joint
    return Tree(parents, np.vstack([tree.positions, *(wrist.position for wrist in wrists)]))


def take_with_wrists(take: Take, given: Mapping[str, str]) -> Take:
    """Return the take with any wrists that it lacks, each fixed to its forearm."""
    tree = Tree(take.parents, take.rest_positions)
    if not (wrists := missing_wrists(take.names, tree, given)):
        return take
    tree, forearms = with_wrists(tree, wrists), [wrist.forearm for wrist in wrists]
    bones = tree.positions[len(take.names) :] - take.rest_positions[forearms]
    bones = quat.rotate(quat.inverse(take.rest_rotations[forearms]), bones)
    moved = take.positions[:, forearms] + quat.rotate(take.rotations[:, forearms], bones)
    return replace(
        take,
        names=(*take.names, *(wrist.name for wrist in wrists)),
        parents=np.array(tree.parents),
        positions=np.hstack([take.positions, moved]),
        rotations=np.hstack([take.rotations, take.rotations[:, forearms]]),
        rest_positions=tree.positions,
        rest_rotations=np.vstack([take.rest_rotations, take.rest_rotations[forearms]]),
    )
