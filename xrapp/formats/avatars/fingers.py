"""Finds a model's fingers, and ties their bones to the joints of a Hand."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrapp.hands import hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import WRIST_FROM_HAND, Side
from xrapp.rig.retargeting.joint_names import parse_name
from xrapp.rig.retargeting.tree import Tree
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats

THUMB = 0
_NAMES = (
    "thumb|親指",
    "index|point|人指|人差",
    "mid|中指",
    "(?<![a-z])[lr]?ring|handring|tring|fring|薬指",
    "little|pink|小指",
)
_SPREAD = {1: (2,), 2: (1, 3), 3: (1, 2, 4), 4: (1, 2, 3, 4)}
"""Which of our fingers lead a hand that has so many beside its thumb."""
_TIP_SHARE = 0.15
"""How much of a last bone's length is its tip."""
_TRUSTED_END = 0.003
"""Metres, on a figure of human size, within which a rig's own last joint counts as the tip."""


class Digit(NamedTuple):
    number: int
    """0 for the thumb, to 4 for the little finger."""
    nodes: list[int]
    """One to three bones, from the root."""
    directions: Floats
    """(N, 3): from each bone's start to its end. The last ends at the fingertip."""

    @property
    def hand_joints(self) -> list[int]:
        first = hand.TIPS[self.number] - 3
        return list(range(first, first + len(self.nodes)))

    @property
    def hand_ends(self) -> list[int]:
        return [*self.hand_joints[1:], hand.TIPS[self.number]]


def find_digits(tree: Tree, names: Sequence[str], wrist: int, loads: Floats, centres: Floats) -> list[Digit]:
    """Return the fingers below the node `wrist`, by name or else by their places.

    `loads` (N,) is the weight that each node carries, and `centres` (N, 3) where that weight lies.
    """
    below = tree.below(wrist)[1:]
    alive = {node for node in below if loads[tree.below(node)].any()}
    chains = []
    for node in (node for node in below if node in alive and not alive.intersection(tree.children[node])):
        chain = [node]
        while (up := tree.parents[chain[0]]) != wrist and len(alive.intersection(tree.children[up])) == 1:
            chain.insert(0, up)
        if len(chain) > 1 or (_number(names, chain) is not None and parse_name(names[node]).part != "helper"):
            chains.append(chain)
    numbers = [_number(names, chain) for chain in chains]
    if not set(numbers) - {None, THUMB}:
        chains = sorted(chains, key=len, reverse=True)[:5]
        numbers = _numbers_by_place(tree, wrist, chains, [_number(names, chain) for chain in chains])
    digits = {}
    for number, chain in zip(numbers, chains):
        # A finger whose bones do not hang from each other stays straight, and so in one piece.
        is_scattered = len(chain) == 1 and numbers.count(number) > 1
        if number is not None and number not in digits and not is_scattered:
            digits[number] = _digit(tree, wrist, number, chain, centres)
    return [digits[number] for number in sorted(digits)]


def end_at_skin(digit: Digit, tree: Tree, skin: Floats) -> Digit:
    """Return the digit with its tip where the vertices `skin` (V, 3) of its last bone end.

    A rig's own last joint may be missing, or anywhere from inside the nail to well beyond the finger.
    """
    if not len(skin):
        return digit
    points, tip = skin - tree.positions[digit.nodes[-1]], digit.directions[-1]
    for _ in range(2):  # The bone may point askew, so the first tip only finds the finger's own axis.
        along = points @ quat.normalize(tip)
        if along.max() <= 0:
            return digit
        tip = points[along >= (1 - _TIP_SHARE) * along.max()].mean(axis=0)
        if np.linalg.norm(tip - digit.directions[-1]) < _TRUSTED_END:
            return digit
    return digit._replace(directions=np.vstack([digit.directions[:-1], tip]))


def palm_turn(side: Side, tree: Tree, wrist: int, digits: list[Digit], forearm: Floats) -> Floats:
    """Return the rotation from the T-pose's hand to the model's. With no fingers it is the `forearm`'s."""
    fingers = [digit for digit in digits if digit.number != THUMB]
    if not fingers:
        return forearm
    roots = tree.positions[[digit.nodes[0] for digit in fingers]] - tree.positions[wrist]
    flat = _standard(side, "flat").moved(WRIST_FROM_HAND[side])
    ours = flat.positions[[digit.hand_joints[0] for digit in fingers]].astype(float)
    turn = quat.mul(quat.between(quat.rotate(forearm, ours.mean(axis=0)), roots.mean(axis=0)), forearm)
    if len(fingers) > 1:
        along = quat.normalize(roots.mean(axis=0))
        have, want = np.cross(along, [quat.rotate(turn, ours[0] - ours[-1]), roots[0] - roots[-1]])
        turn = quat.mul(
            quat.from_axis_angle(along, np.arctan2(np.cross(have, want) @ along, have @ want)), turn
        )
    return turn


def rest_turns(side: Side, digit: Digit, palm: Floats) -> Floats:
    """Return the rotations (N, 4), with OpenXR's axes, that the digit's bones were modelled in."""
    flat = _standard(side, "flat").moved(WRIST_FROM_HAND[side]).rotations[digit.hand_joints]
    turns, swing = [], palm
    # Each bone's swing carries on to the next, so that a curled finger keeps one hinge axis.
    for turn, direction in zip(flat, digit.directions):
        swing = quat.mul(quat.between(quat.rotate(quat.mul(swing, turn), (0, 0, -1)), direction), swing)
        turns.append(quat.mul(swing, turn))
    return quat.normalize(turns)


def relaxed_turns(side: Side, digit: Digit) -> Floats:
    """Return the rotations (N, 4) in the wrist's space of a hand that hangs loose."""
    return _standard(side, "relaxed").rotations[digit.hand_joints]


def _standard(side: Side, pose: str) -> hand.Hand:
    return from_hinges(side, Pose(), POSES[pose], 1.0)


def _number(names: Sequence[str], chain: list[int]) -> int | None:
    text = " ".join(names[node].rpartition(":")[2] for node in reversed(chain)).casefold()
    found = [(match.start(), n) for n, pattern in enumerate(_NAMES) if (match := re.search(pattern, text))]
    return min(found)[1] if found else None


def _numbers_by_place(
    tree: Tree, wrist: int, chains: list[list[int]], named: list[int | None]
) -> list[int | None]:
    """The thumb starts nearest to the wrist, and the fingers are counted from it, or from the front."""
    if not chains:
        return []
    roots = tree.positions[[chain[-3:][0] for chain in chains]] - tree.positions[wrist]
    reach = np.linalg.norm(roots, axis=1)
    thumb = named.index(THUMB) if THUMB in named else None
    if thumb is None and (len(chains) == 5 or reach.min() < 0.8 * np.median(reach)):
        thumb = int(np.argmin(reach))
    fingers = [i for i in range(len(chains)) if i != thumb]
    numbers: list[int | None] = [THUMB] * len(chains)
    if fingers:
        row = np.linalg.svd(roots[fingers] - roots[fingers].mean(axis=0))[2][0]
        ends = tree.positions[[chain[-1] for chain in chains]]
        thumb_side = (0, 0, -1) if thumb is None else ends[thumb] - ends[fingers].mean(axis=0)
        fingers.sort(key=lambda i: -float(roots[i] @ row) * np.sign(row @ thumb_side))
        for i, number in zip(fingers, _SPREAD[len(fingers)]):
            numbers[i] = number
    return numbers


def _digit(tree: Tree, wrist: int, number: int, chain: list[int], centres: Floats) -> Digit:
    # A bone inside the palm stays with the hand. It is long against the way to it from the wrist.
    if number != THUMB and len(chain) > 2:
        limit = 1.2 if len(chain) == 3 else 0.75
        chain = chain[1:] if tree.distance(*chain[:2]) > limit * tree.distance(wrist, chain[0]) else chain
    ends = [node for node in tree.longest_chain(chain[-1])[1:] if tree.bones[node] > 1e-4]
    points = list(tree.positions[(chain + ends)[:4]])
    nodes = chain[:3]
    if len(points) == len(nodes):
        points.append(2 * points[-1] - points[-2] if len(points) > 1 else centres[nodes[-1]])
    directions = np.diff(points, axis=0)[: len(nodes)]
    # A bone without length has no direction of its own.
    directions[~directions.any(axis=1)] = centres[chain[-1]] - tree.positions[wrist]
    return Digit(number, nodes, directions)
