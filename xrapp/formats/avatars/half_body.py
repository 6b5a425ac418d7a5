"""Half-body avatars, which are a head, a trunk and hands, get the limbs that they lack, with no skin."""

from dataclasses import replace

import numpy as np

from xrapp.formats.avatars.binding import Character, snapped
from xrapp.rig import humanoid
from xrapp.rig.humanoid import FOOT, HAND, HEAD, LOWER_ARM, LOWER_LEG, TOES, UPPER_ARM, UPPER_LEG, Side
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial import quat

_REST = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)
_USUAL_TRUNK = 0.45
"""Metres from the lowest joint to the head. It varies too much to give more than the file's unit."""


def with_limbs(character: Character) -> Character:
    """Return the character with a usual adult's legs, and arms unless it has its own."""
    roles, names = dict(character.roles), list(character.names)
    parents, points = list(character.tree.parents), list(character.tree.positions)
    head, trunk = points[roles["head"]], points[roles["head"]] - points[roles["hips"]]
    up = snapped(trunk, degrees=25)
    back = quat.normalize(np.cross(points[roles["rightHand"]] - points[roles["leftHand"]], up))
    unit = 10.0 ** np.round(np.log10(max(float(np.linalg.norm(trunk)), 1e-9) / _USUAL_TRUNK))
    usual = head + (_REST - _REST[HEAD]) @ np.array([np.cross(up, back), up, back]) * unit
    chest = next(roles[name] for name in humanoid.NAMES[3::-1] if name in roles)
    for side in Side:
        hand = points[roles[humanoid.NAMES[HAND[side]]]]
        usual[LOWER_ARM[side]] = (usual[UPPER_ARM[side]] + hand) / 2
        leg = [UPPER_LEG[side], LOWER_LEG[side], FOOT[side], TOES[side]]
        arm = [] if side.label + "UpperArm" in roles else [UPPER_ARM[side], LOWER_ARM[side]]
        for parent, joints in ((roles["hips"], leg), (chest, arm)):
            for number, joint in enumerate(joints):
                parents.append(len(names) - 1 if number else parent)
                roles[humanoid.NAMES[joint]] = len(names)
                names.append(humanoid.NAMES[joint])
                points.append(usual[joint])
        if arm and roles[side.label + "Hand"] not in character.tree.path(chest):
            parents[roles[side.label + "Hand"]] = len(names) - 1
    return replace(character, names=names, tree=Tree(parents, np.array(points)), roles=roles)
