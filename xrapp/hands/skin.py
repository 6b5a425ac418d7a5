"""The built-in hand's skin as points and balls on its bones, for finding what a hand touches."""

from functools import cache
from typing import NamedTuple

import numpy as np

from xrapp.hands import skeleton
from xrapp.hands.generated.anatomy import RADII, TIP_BEYOND
from xrapp.hands.hand import JOINT_COUNT, TIPS, WRIST
from xrapp.hands.model import builtin_hand
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

FINGERS = ("thumb", "index", "middle", "ring", "little", "palm")
"""The parts that a contact names. The palm includes the back of the hand and the ball of the thumb."""
PALM_PART = FINGERS.index("palm")
PHALANGES = ((3, 4), *((knuckle, knuckle + 1, knuckle + 2) for knuckle in skeleton.KNUCKLES))
"""For each digit, the joints at which its bones begin."""

_PATCH = 0.014
"""Metres across a patch of skin, which is passed over as a whole when it is far from an object."""
_UNDER_THE_SKIN = 0.0022
"""Metres. A finger is flatter than it is wide, and the balls that fill it must not stand out."""


class Skin(NamedTuple):
    """Lengths are metres on a hand of the standard size, in the space of the joint that carries them."""

    balls: Floats
    """(N, 4): centre and radius. The mesh's vertices have no radius, and larger balls fill the hand."""
    bounds: Floats
    """(P, 4): the centre and radius of a ball round each patch."""
    patches: Ints
    """(P, 3): each patch's joint, and the start and end of its rows in `balls`."""
    parts: Ints
    """(7,): where the patches of each of `FINGERS` begin, and where the last end."""


def phalanx(joint: int) -> tuple[float, float]:
    """Return the length and radius of a capsule along -Z from `joint`, which lies just under the skin."""
    radius = RADII[joint + 1] / 1000 - _UNDER_THE_SKIN
    length = float(np.linalg.norm(skeleton.OFFSETS[joint + 1]))
    return length + (TIP_BEYOND / 1000 - radius - 0.001) * (joint + 1 in TIPS), radius


@cache
def skin_of(side: Side) -> Skin:
    model = builtin_hand(side)
    (mesh,) = model.meshes
    carriers = np.arange(JOINT_COUNT)
    carriers[list(skeleton.SYNTHETIC)] = WRIST
    carriers[list(TIPS)] -= 1
    joints = carriers[mesh.joints[np.arange(len(mesh.joints)), mesh.weights.argmax(axis=1)]]
    binds = model.bind_poses[joints]
    points = quat.rotate(binds[:, 3:] * (-1, -1, -1, 1), mesh.vertices - binds[:, :3])
    filling = _filling(side)
    joints = np.concatenate([joints, filling[:, 0].astype(int)])
    balls = np.vstack([np.column_stack([points, np.zeros(len(points))]), filling[:, 1:]])
    parts = np.full(JOINT_COUNT, PALM_PART)
    for digit, bones in enumerate(PHALANGES):
        parts[list(bones)] = digit
    cells = np.column_stack([parts[joints], joints, np.floor(balls[:, :3] / _PATCH).astype(int)])
    keys, members = np.unique(cells, axis=0, return_inverse=True)
    balls = balls[np.argsort(members, kind="stable")]
    ends = np.cumsum(np.bincount(members))
    starts = np.concatenate([[0], ends[:-1]])
    bounds = np.array([_bound(balls[start:end]) for start, end in zip(starts, ends)])
    patches = np.column_stack([keys[:, 1], starts, ends]).astype(np.int64)
    return Skin(balls, bounds, patches, np.searchsorted(keys[:, 0], np.arange(len(FINGERS) + 1)))


def _filling(side: Side) -> Floats:
    """Return rows of joint, centre and radius. Without them a thin object would slip between the vertices."""
    rows: list[tuple[float, ...]] = [
        (joint, 0.0, 0.0, -along, phalanx(joint)[1])
        for bones in PHALANGES
        for joint in bones
        for along in np.linspace(0, phalanx(joint)[0], 6)
    ]
    knuckles = skeleton.rest_poses(side)[list(skeleton.KNUCKLES), :3]
    rows += [(WRIST, *(each * share), 0.008) for each in knuckles for share in np.linspace(0.1, 0.9, 8)]
    return np.array(rows)


def _bound(balls: Floats) -> tuple[float, ...]:
    centre = (balls[:, :3].min(axis=0) + balls[:, :3].max(axis=0)) / 2
    return (*centre, (np.linalg.norm(balls[:, :3] - centre, axis=1) + balls[:, 3]).max())
