"""Other people's hand rigs: which of their joints is which of OpenXR's, and how those are turned."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from xrapp.hands import skeleton
from xrapp.hands.hand import NAMES, WRIST
from xrapp.rig.humanoid import Side
from xrapp.rig.retargeting.joint_names import parse_name
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

DIGITS = ("thumb", "index finger", "middle finger", "ring finger", "little finger")
_DIGIT_OF = {name.split()[0]: digit for digit, name in enumerate(DIGITS)} | {
    "pointer": 1,
    "forefinger": 1,
    "mid": 2,
    "pinky": 4,
    "pinkie": 4,
    "small": 4,
}
_METACARPAL, _TIP = -1, 100
_RANK_OF = {
    **dict.fromkeys(("metacarpal", "meta", "carpal"), _METACARPAL),
    "proximal": 1,
    "intermediate": 2,
    "medial": 2,
    "middle": 2,
    "mid": 2,
    "distal": 3,
    "a": 1,
    "b": 2,
    "c": 3,
    **dict.fromkeys(("tip", "end", "null", "nub", "leaf"), _TIP),
}
_CONTROLS = {"aux", "marker", "ik", "twist", "mch", "ctrl", "master", "nail", "toe", "foot", "forearm", "ref"}

_PALM_JOINTS = np.array([WRIST, *skeleton.KNUCKLES])


class RigError(Exception):
    """What a rig lacks, as the end of a sentence that begins with its file's name."""


class HandRig(NamedTuple):
    """One hand among a file's nodes."""

    nodes: dict[int, int]
    """The node of each OpenXR joint that was found: the wrist, three a digit, and any tips."""
    followers: dict[int, int]
    """The OpenXR joint that moves each other node of the hand."""


def find_rig(names: Sequence[str], candidates: Iterable[int], positions: Floats) -> HandRig:
    """Find one hand's joints by name among the `candidates`, which index `names` and `positions` (N, 3)."""
    words = {node: _words(names[node]) for node in candidates}
    words = {node: each for node, each in words.items() if not _CONTROLS.intersection(each)}
    places = {node: _place(each) for node, each in words.items()}
    others = [node for node in words if places[node] is None and "palm" not in words[node]]
    wrists = [node for word in ("wrist", "hand") for node in others if word in words[node]]
    if not wrists:
        raise RigError("has no joint named like a wrist or a hand")
    rig = HandRig({WRIST: wrists[0]}, {})
    for digit in range(len(DIGITS)):
        ranked = {place[1]: node for node, place in reversed(places.items()) if place and place[0] == digit}
        _add_digit(rig, digit, ranked, positions)
    return rig


def side_of_name(name: str) -> Side | None:
    """Return the side that a joint's or a file's name gives, as in `b_l_index1` or `lefthand`."""
    side = parse_name(name).side
    named = [each for each in Side if each.label in name.casefold()]
    return named[0] if side is None and len(named) == 1 else side


def side_of_shape(positions: Floats) -> Side:
    """Return which hand joints (26, 3) look like. The thumb lies on the palm's side, which tells."""
    joints = np.array([*_PALM_JOINTS, 2, 3, 4, 9, 14, 19, 24])
    return min(Side, key=lambda side: _align(skeleton.rest_poses(side)[joints, :3], positions[joints])[1])


def bind_poses(side: Side, positions: Floats, rotations: Floats) -> Floats:
    """Return poses (26, 7) with OpenXR's axes for a rig's joints (26, 3) and its own rotations (26, 4).

    A rig that has those axes keeps them. For any other they come from the joints' positions: the standard
    hand is laid on the palm, and each bone swings onto the rig's.
    """
    ends = skeleton.PHALANX_ENDS
    bones = positions[ends] - positions[ends - 1]
    size = np.linalg.norm(bones, axis=1).sum()
    palm = np.linalg.norm(positions[_PALM_JOINTS[1:]] - positions[WRIST], axis=1)
    breadth = np.linalg.norm(positions[_PALM_JOINTS[1]] - positions[_PALM_JOINTS[-1]])
    if not min(np.linalg.norm(bones, axis=1).min(), palm.min(), breadth) > size * 1e-3:
        raise RigError("has two joints of a hand in one place")
    standard = skeleton.rest_poses(side)
    turn = _align(standard[_PALM_JOINTS, :3], positions[_PALM_JOINTS])[0]
    derived = quat.mul(turn, standard[:, 3:])
    for end, bone in zip(ends, bones):
        swing = quat.between(
            quat.rotate(derived[end - 1], skeleton.OFFSETS[end] * skeleton.MIRROR_POSITION[side]), bone
        )
        tip = end + -end % 5
        derived[end - 1 : tip + 1] = quat.mul(swing, derived[end - 1 : tip + 1])
    apart = quat.angle_between(derived, rotations)
    fingers = [knuckle + k for knuckle in skeleton.KNUCKLES for k in range(3)]
    has_axes = apart[[WRIST, *fingers]].max() < np.radians(25) and apart[2:5].max() < np.radians(50)
    return np.hstack([positions, rotations if has_axes else derived])


def _align(source: Floats, target: Floats) -> tuple[Floats, float]:
    """Return the rotation that best lays points on others, whatever their size, and the misfit (Kabsch)."""
    a, b = (quat.normalize((each - each.mean(axis=0)).ravel()).reshape(-1, 3) for each in (source, target))
    u, _, vt = np.linalg.svd(b.T @ a)
    turn = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
    return quat.from_matrix(turn), float(np.linalg.norm(a @ turn.T - b))


def _words(name: str) -> list[str]:
    pattern = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]{1,6}"
    return [word.casefold() for word in re.findall(pattern, re.split(r"[:|]", name)[-1])]


def _place(words: list[str]) -> tuple[int, int] | None:
    """Return the digit that a name speaks of, and a rank that grows towards its tip."""
    for at, word in enumerate(words):
        after = words[at + 1 :]
        numbers = [each for each in after if each.isdigit()]
        ranks = [_RANK_OF[each] for each in after if each in _RANK_OF]
        stem = re.sub(r"^(left|right|[lr](?!i))?(hand)?|finger$", "", word)
        if (digit := _DIGIT_OF.get(word, _DIGIT_OF.get(stem))) is not None:
            if _TIP in ranks or not numbers:
                return digit, max(ranks, default=0)
            return digit, int(numbers[0])
        # 3ds Max's Biped: Finger0 is the thumb's first joint, and Finger12 the index finger's last.
        if word == "finger" and after and after[0].isdigit() and after[0][0] in "01234":
            return int(after[0][0]), _TIP if _TIP in ranks else int(after[0][1:] or 0) + 1
    return None


def _add_digit(rig: HandRig, digit: int, ranked: dict[int, int], positions: Floats) -> None:
    first, tip = 5 * digit + 2, ranked.pop(_TIP, None)
    chain = [ranked[rank] for rank in sorted(ranked)]
    if tip is None and len(chain) > 3:
        # Four joints start with a metacarpal or end with a tip. A knuckle is far from the wrist.
        near, far = np.linalg.norm(positions[chain[:2]] - positions[rig.nodes[WRIST]], axis=1)
        starts_in_palm = min(ranked) == 0 if digit == 0 else near < 0.6 * far
        if len(chain) > 4 or not starts_in_palm:
            tip = chain.pop()
    if len(chain) < 3:
        raise RigError(f"has {len(chain)} joints named like the {DIGITS[digit]}'s, where 3 are needed")
    rig.nodes.update(enumerate(chain[-3:], first))
    rig.followers.update(dict.fromkeys(chain[:-3], NAMES.index("thumb_metacarpal") if digit == 0 else WRIST))
    if tip is not None:
        rig.nodes[first + 3] = tip
