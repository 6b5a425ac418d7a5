"""Someone's skeleton seen as the humanoid: the points and rotations that stand for each of its joints."""

from dataclasses import dataclass

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.humanoid import CHEST, FOOT, HEAD, HIPS, NECK, SPINE, UPPER_CHEST, Side
from xrapp.rig.retargeting.joint_names import parse_name
from xrapp.rig.retargeting.take import Take
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial.types import Floats

# Points that are no joints of the humanoid, but tell which way a hand or a foot points. Pairs, by Side.
KNUCKLE, THUMB_SIDE, LITTLE_SIDE, TOE_TIP = (22, 23), (24, 25), (26, 27), (28, 29)
POINT_COUNT = 30


@dataclass(frozen=True, slots=True, eq=False)
class Poses:
    """A take in the humanoid's joint order, but with the source's own joint axes."""

    points: Floats
    """(T, 30, 3): the 22 joints, and then the further points above."""
    rotations: Floats
    """(T, 22, 4): world rotations."""


class Skeleton:
    """Picks the humanoid's joints out of a take.

    A joint that the source lacks turns with its parent. One of the trunk is put between its neighbours.
    """

    def __init__(self, take: Take, joints: dict[str, int]) -> None:
        self.joints = joints
        self._tree = Tree(take.parents, take.rest_positions)
        self._parts = [parse_name(name).part for name in take.names]
        self._leg = self._tree.distance(joints["leftUpperLeg"], joints["leftLowerLeg"]) * 2
        self._mix = np.zeros((POINT_COUNT, len(take.names)))
        """Each point as a weighted sum of the source's joints."""
        self._turners = [0] * humanoid.JOINT_COUNT
        for joint, name in enumerate(humanoid.NAMES):
            parent = humanoid.PARENTS[joint]
            self._turners[joint] = joints.get(name, self._turners[parent])
            self._mix[joint, self._turners[joint]] = 1
        self._place_hips()
        self._fill_trunk()
        for side in Side:
            self._place_hand(side)
            self._place_foot(side)

    def has(self, joint: int) -> bool:
        return humanoid.NAMES[joint] in self.joints

    def poses(self, take: Take, frames: slice = slice(None)) -> Poses:
        return Poses(self._mix @ take.positions[frames], take.rotations[frames][:, self._turners])

    def rest(self, take: Take) -> Poses:
        return Poses((self._mix @ take.rest_positions)[None], take.rest_rotations[None, self._turners])

    def _put(self, point: int, *sources: int) -> None:
        self._mix[point] = 0
        self._mix[point, list(sources)] = 1 / len(sources)

    def _place_hips(self) -> None:
        """Let the pelvis be what carries the legs: some rigs turn it apart from their hips joint."""
        tree, hips = self._tree, self.joints["hips"]
        thighs = self.joints["leftUpperLeg"], self.joints["rightUpperLeg"]
        pelvis = tree.fork(*thighs)
        if pelvis is not None and hips in tree.path(pelvis) and pelvis not in tree.path(self.joints["head"]):
            hips = self._turners[HIPS] = pelvis
        self._put(HIPS, *([hips] if tree.distance(hips, thighs[0]) < 0.5 * self._leg else thighs))

    def _fill_trunk(self) -> None:
        heights = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)[:, 1]
        for joint in (SPINE, CHEST, UPPER_CHEST, NECK):
            if not self.has(joint):
                below = joint - 1
                above = next(each for each in range(joint + 1, HEAD + 1) if self.has(each))
                share = (heights[joint] - heights[below]) / (heights[above] - heights[below])
                self._mix[joint] = (1 - share) * self._mix[below] + share * self._mix[above]
                self._turners[joint] = self._turners[below]
        for side in Side:
            if not self.has(shoulder := humanoid.SHOULDER[side]):
                near, far = humanoid.UPPER_ARM[side], humanoid.UPPER_ARM[1 - side]
                self._mix[shoulder] = 0.58 * self._mix[near] + 0.42 * self._mix[far]
                self._turners[shoulder] = self._turners[UPPER_CHEST]

    def _place_hand(self, side: Side) -> None:
        tree, hand = self._tree, self.joints[side.label + "Hand"]
        apart = [joint for joint in tree.below(hand) if tree.distance(hand, joint) > 0.025 * self._leg]
        thumb = {j for top in tree.below(hand) if self._parts[top] == "thumb" for j in tree.below(top)}
        # Some rigs twist the wrist in one joint, and bend it in a second at the same place.
        turner = hand
        while fingers := [child for child in tree.children[turner] if child not in thumb]:
            if len(fingers) > 1 or tree.bones[fingers[0]] > 1e-3 * self._leg or not tree.children[fingers[0]]:
                break
            turner = fingers[0]
        self._turners[humanoid.HAND[side]] = turner
        knuckles = [joint for joint in apart if joint not in thumb and tree.parents[joint] not in apart]
        self._put(KNUCKLE[side], *(knuckles or [hand]))
        index, little = ([j for j in knuckles if self._parts[j] == part] for part in ("index", "little"))
        if not (index and little):
            index, little = [joint for joint in apart if joint in thumb][:1], []
        self._put(THUMB_SIDE[side], *(index or [hand]))
        self._put(LITTLE_SIDE[side], *(little or [hand]))

    def _place_foot(self, side: Side) -> None:
        foot = self.joints[side.label + "Foot"]
        self._put(TOE_TIP[side], self._tree.longest_chain(self.joints.get(side.label + "Toes", foot))[-1])
        if not self.has(toes := humanoid.TOES[side]):
            self._mix[toes] = self._mix[TOE_TIP[side]]
            self._turners[toes] = self._turners[FOOT[side]]
