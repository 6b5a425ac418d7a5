"""A model of the hand for a person who wears markers on their fingers.

It is the standard hand of `xrapp.hands`, scaled to the person, in the space of the humanoid's hand. It is
fitted by itself, since the humanoid's hand is one rigid segment.
"""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from xrapp.fit.calibration import adjust_shape, excerpt, local_positions
from xrapp.fit.joints import Hinges
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Angle, Coupling, Marker, Model, Segment, as_vec3
from xrapp.fit.result import Fit
from xrapp.fit.shape import shape_of
from xrapp.fit.solver import Solver
from xrapp.fit.sweep import sweep
from xrapp.formats.clips.fingers import Fingers
from xrapp.hands import skeleton
from xrapp.hands.hand import JOINT_COUNT, WRIST
from xrapp.hands.hinges import HINGE_RANGES
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints
from xrapp.tracking.trial import label_of

DIGITS = ("thumb", "index", "middle", "ring", "little")
FINGER_NOISE = 0.002
"""Metres: how far skin slides on a finger."""
MARKER_HEIGHT = 0.012
"""Metres from the bone's axis to a small marker on the back of a finger."""
_DIGIT_WORDS = {"thumb": 0, "thmb": 0, "thm": 0, "pouce": 0, "index": 1, "idx": 1, "ring": 3}
_DIGIT_WORDS |= {"little": 4, "pinky": 4, "pinkie": 4, "middle": 2, "mid": 2}
_PLACES = {"tip": 2.75, "end": 2.75, "nail": 2.75, "distal": 2.6, "dist": 2.6, "dip": 1.9, "ip": 1.9}
_PLACES |= {"pip": 0.9, "proximal": 0.6, "prox": 0.6, "mcp": -0.05, "base": -0.05, "knuckle": -0.05}
"""How many bones along a digit a word puts a marker. The thumb's first bone is its metacarpal."""
_BY_COUNT = ((2.75,), (0.9, 2.75), (-0.05, 0.9, 2.75), (-0.05, 0.9, 1.9, 2.75))
"""The places of a digit's markers, from the wrist outwards, where their names do not say."""
_THUMB_BY_COUNT = ((2.75,), (1.8, 2.75), (0.9, 1.9, 2.75), (0.1, 0.9, 1.9, 2.75))
_THUMB_ANGLES = ("cmc_abduction", "cmc_extension", "mcp_flexion", "ip_flexion")
_FINGER_ANGLES = ("mcp_radial_deviation", "mcp_flexion", "pip_flexion", "dip_flexion")
_BONES = (
    (skeleton.TRAPEZIUM, "ThumbTrapezium"),
    *zip((2, 3, 4), ("ThumbMetacarpal", "ThumbProximal", "ThumbDistal")),
    *(
        (5 * digit + 2 + k, DIGITS[digit].title() + part)
        for digit in range(1, 5)
        for k, part in enumerate(("Proximal", "Intermediate", "Distal"))
    ),
)
"""The bones that turn, and their segments' names."""
_SEGMENT_OF = {bone: index for index, (bone, _) in enumerate(_BONES, 1)}
_REST = np.radians([0, 0, 15, 15] + [0, 20, 25, 15] * 4)
_SIZE = 0.1
"""The standard deviation of a hand's size."""
_MOST_FRAMES = 1000


def measure_hands(body: Model, markers: Floats, rate: float) -> dict[Side, Model]:
    """Return a calibrated hand for each side on which `markers` (T, K, 3) of the humanoid name two digits."""
    hands = {}
    for side in Side if body.is_humanoid else ():
        words = {
            int(k): re.findall(r"[a-z]+", _parted(label_of(body.marker_names[k])))
            for k in np.flatnonzero(body.marker_segments == humanoid.HAND[side])
        }
        digits = {k: digit for k, each in words.items() if (digit := _digit(each)) is not None}
        if len(set(digits.values())) >= 2 and len(digits) >= 4:
            places = _places(body, digits, words)
            frames = excerpt(markers)
            frames = frames[:: (step := len(frames) // _MOST_FRAMES + 1)]
            hands[side] = _calibrated(body, side, digits, places, markers[frames], rate / step)
    return hands


def with_measured_hands(body: Model, hands: dict[Side, Model]) -> Model:
    """Return the humanoid with the markers on each hand's back where its fingers show them to be.

    Where three of those hold the hand, the fingers' markers no longer pull at it.
    """
    markers = list(body.markers)
    for side, hand in hands.items():
        rows = match_labels(hand.marker_names, body.marker_names)
        on_hand = body.marker_segments[rows] == humanoid.HAND[side]
        on_back = on_hand & (hand.marker_segments == 0)
        for k, marker, is_back in zip(rows[on_hand], np.array(hand.markers)[on_hand], on_back[on_hand]):
            if is_back:
                markers[k] = replace(markers[k], offset=marker.offset, spread=(0.002,) * 3, weight=1.0)
            elif on_back.sum() >= 3:
                markers[k] = replace(markers[k], weight=0.0)
    return replace(body, markers=tuple(markers))


def hand_joints(side: Side, hand: Fit) -> tuple[Floats, Floats]:
    """Return the world positions (T, 26, 3) and rotations (T, 26, 4) of OpenXR's joints."""
    rest, size = _rest_bones(side), hand.model.segments[1].length
    owners = _owners()
    starts = np.array([WRIST, *(bone for bone, _ in _BONES)])[owners]
    turns = hand.rotations[:, owners]
    positions = hand.positions[:, owners] + quat.rotate(
        turns, size * (rest[:JOINT_COUNT] - rest[starts])[:, :3]
    )
    return positions.astype(np.float32), quat.mul(turns, rest[:JOINT_COUNT, 3:]).astype(np.float32)


def animated_fingers(fit: Fit) -> list[Fingers]:
    """Return the fingers of a humanoid's fit, carried by its own hands."""
    hands = []
    for side, hand in fit.hands.items():
        carry = quat.mul(fit.rotations[:, humanoid.HAND[side]], quat.inverse(hand.rotations[:, 0]))
        bones = (hand.segment_names[1:], hand.parents[1:] - 1, hand.model.offsets[1:])
        rotations = quat.mul(carry[:, None], hand.rotations[:, 1:]).astype(np.float32)
        hands.append(Fingers(side, *bones, rotations))
    return hands


def carried_joints(fit: Fit, side: Side) -> Floats | None:
    """Return OpenXR's joints (T, 26, 7) of one of a humanoid's fitted hands, carried by its own hand."""
    if (hand := fit.hands.get(side)) is None:
        return None
    positions, rotations = hand_joints(side, hand)
    own = humanoid.HAND[side]
    carry = quat.mul(fit.rotations[:, own], quat.inverse(hand.rotations[:, 0]))[:, None]
    positions = fit.positions[:, own, None] + quat.rotate(carry, positions - positions[:, WRIST, None])
    return np.concatenate([positions, quat.mul(carry, rotations)], axis=-1)


def _owners() -> Ints:
    """Return the segment that moves each of OpenXR's joints. A tip goes with its bone."""
    owners = np.array([_SEGMENT_OF.get(joint, 0) for joint in range(JOINT_COUNT)])
    owners[5::5] = owners[4::5]
    return owners


@cache
def bare_hand(side: Side) -> Model:
    """Return the standard hand without markers. Its zero pose is that hand's rest, with straight fingers."""
    rest, names = _rest_bones(side), [f"{side.label}Hand", *(side.label + name for _, name in _BONES)]
    own = [f"{d}_{angle}" for d in DIGITS for angle in (_THUMB_ANGLES if d == "thumb" else _FINGER_ANGLES)]
    angles = [
        Angle(f"{side.label}_{name}", (low, high), float(settled), 2e-5 if "thumb" in name else 3e-6)
        for name, (low, high), settled in zip(own, HINGE_RANGES.tolist(), _REST)
    ]
    segments = [Segment(names[0], None, (0.0, 0.0, 0.0))]
    for name, (bone, _) in zip(names[1:], _BONES):
        parent = int(skeleton.BONE_PARENTS[bone])
        parent = parent if parent in _SEGMENT_OF else WRIST
        axes = quat.normalize(np.array(skeleton.BONES[bone].hinges)) * skeleton.MIRROR_ROTATION[side, :3]
        joint = Hinges(tuple(map(as_vec3, quat.rotate(rest[bone, 3:], axes))))
        offset, turns = as_vec3(rest[bone, :3] - rest[parent, :3]), tuple(angles[: len(axes)])
        segments.append(Segment(name, names[_SEGMENT_OF.get(parent, 0)], offset, joint, turns))
        del angles[: len(axes)]
    # One tendon bends a finger's last two joints.
    couplings = tuple(
        Coupling(f"{side.label}_{digit}_dip_flexion", f"{side.label}_{digit}_pip_flexion", 0.65, 0.0, 6e-5)
        for digit in DIGITS[1:]
    )
    return Model(names[0], tuple(segments), (), couplings)


@cache
def _rest_bones(side: Side) -> Floats:
    """Return the standard hand's bones (27, 7) in the space of the humanoid's hand."""
    wrist = np.array([0.0, 0.0, 0.0, *humanoid.WRIST_FROM_HAND[side].rotation])
    rotations = skeleton.REST_ROTATIONS * skeleton.MIRROR_ROTATION[side]
    return skeleton.pose_bones(side, wrist, rotations, np.array(1.0))


def _parted(label: str) -> str:
    """Return `l idx tip` for `LIDX_Tip`, and `right index 2` for `RightIndex2`."""
    label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    return re.sub(rf"\b([lr])(?={'|'.join(_DIGIT_WORDS)})", r"\1 ", label.replace("_", " "))


def _digit(words: list[str]) -> int | None:
    """`middle` is also a place on another digit, and on the hand."""
    if "hand" in words and words[-1] in ("middle", "mid"):
        return None
    return next((digit for word, digit in _DIGIT_WORDS.items() if word in words), None)


def _places(body: Model, digits: dict[int, int], words: dict[int, list[str]]) -> dict[int, float]:
    """Return how many bones along its digit each marker sits."""
    places = {}
    for digit in set(digits.values()):
        own = [k for k in digits if digits[k] == digit]
        own.sort(key=lambda k: float(np.linalg.norm(body.marker_offsets[k])))
        table = _BY_COUNT if digit else _THUMB_BY_COUNT
        usual = table[len(own) - 1] if len(own) <= len(table) else np.linspace(0.1, 2.75, len(own)).tolist()
        for k, place in zip(own, usual):
            named = next((word for word in words[k] if word in _PLACES), None)
            shift = float(digit == 0 and named in ("mcp", "knuckle", "proximal", "prox"))
            places[k] = _PLACES[named] + shift if named else place
    return places


def _finger_marker(side: Side, name: str, digit: int, place: float) -> Marker:
    """A knuckle's marker, whose place is negative, moves with the hand's back."""
    rest, model = _rest_bones(side), bare_hand(side)
    bone = 5 * digit + 2 + int(max(place, 0))
    along = rest[bone + 1, :3] - rest[bone, :3]
    offset = (place - int(max(place, 0))) * along + quat.rotate(rest[bone, 3:], (0, MARKER_HEIGHT, 0))
    spread = as_vec3(0.002 + 0.005 * np.abs(quat.normalize(along)) if digit else np.full(3, 0.005))
    if place < 0:
        return Marker(name, model.name, as_vec3(rest[bone, :3] + offset), spread=(0.003,) * 3)
    return Marker(name, model.segment_names[_SEGMENT_OF[bone]], as_vec3(offset), spread=spread)


def _calibrated(
    body: Model, side: Side, digits: dict[int, int], places: dict[int, float], markers: Floats, rate: float
) -> Model:
    """Fit the fingers' markers alone, see where that leaves those on the back, and then adjust them all."""
    fingers = [_finger_marker(side, body.marker_names[k], digits[k], places[k]) for k in digits]
    model = replace(bare_hand(side), markers=tuple(fingers))
    back = [int(k) for k in np.flatnonzero(body.marker_segments == humanoid.HAND[side]) if k not in digits]
    # The forearm's markers at the wrist move little against the hand, so they stand in for any on its back.
    to_wrist = np.linalg.norm(body.marker_offsets - body.offsets[humanoid.HAND[side]], axis=1)
    wrist = np.flatnonzero((body.marker_segments == humanoid.LOWER_ARM[side]) & (to_wrist < 0.06)).tolist()
    wrist = wrist if len(back) < 3 else []
    for k in wrist:
        offset = as_vec3(body.marker_offsets[k] - body.offsets[humanoid.HAND[side]])
        marker = Marker(body.marker_names[k], model.name, offset, 0.3, (0.004,) * 3)
        model = replace(model, markers=(*model.markers, marker))
    paths = np.asarray(markers[:, [*digits, *wrist, *back]], float)
    known = paths[:, : len(model.markers)]
    rows = np.unique(np.linspace(0, len(paths) - 1, 80).astype(int))
    frames = Solver(model).motion(sweep(Solver(model), known, rate)[rows]).frames
    for k, path in zip(
        back, local_positions(frames[:, :1], paths[rows, len(model.markers) :]).swapaxes(0, 1)
    ):
        seen = path[np.isfinite(path[:, 0])]
        offset = as_vec3(np.median(seen, axis=0)) if len(seen) else body.markers[k].offset
        model = replace(model, markers=(*model.markers, Marker(body.marker_names[k], model.name, offset)))

    shape, count = shape_of(model), len(model.segments)
    spreads = np.array([marker.spread for marker in model.markers]).ravel()
    changes = np.zeros((1 + len(spreads), shape.size))
    changes[0], changes[1:, 3 * count :] = _SIZE * shape.ravel(), np.diag(spreads)
    solver = Solver(model)
    poses = sweep(solver, paths, rate)[rows]
    adjusted = adjust_shape(
        solver, model, changes.reshape(-1, *shape.shape), poses, paths[rows], noise=FINGER_NOISE
    )
    return replace(adjusted, calibrated=True)
