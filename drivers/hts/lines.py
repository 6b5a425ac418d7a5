"""The lines of hand-tracking-streamer 1.1, which are in Unity's axes: left-handed, with +Z forward.

A hand is `Right wrist:, x, y, z, qx, qy, qz, qw`, and then `Right landmarks:,` with 21 points in the wrist's
space. The head is `Head pose:,` and a pose. The app's debug setting adds `| f = FRAME | t = NANOSECONDS`
before the colon.
"""

import math
import re

import numpy as np

from xrapp.formats.hands.emulator_capture import place_palm
from xrapp.hands.hand import PARENTS, TIPS, Hand
from xrapp.hands.skeleton import KNUCKLES, measure_scale, rest_poses
from xrapp.rig.humanoid import SIDES, Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Reading

_LINE = re.compile(
    r"\W*(left|right|head)\s+(wrist|landmarks|pose)\s*(\|[^:]*)?:(.*)", re.IGNORECASE | re.DOTALL
)
_STAMP = re.compile(r"t\s*=\s*(\d{1,19})", re.IGNORECASE)
_SENT = np.array([*range(1, 6), *range(7, 11), *range(12, 16), *range(17, 21), *range(22, 26)])
"""The landmarks' joints. The palm and the fingers' metacarpals are not among them."""
_METACARPALS = np.array(KNUCKLES) - 1
_RING_KNUCKLE, _LITTLE_KNUCKLE = KNUCKLES[2:]
_FIRST_BONES = np.array([2, *KNUCKLES])
"""Each digit's first joint whose place and whose child's are both sent."""
_REST = [rest_poses(side) for side in SIDES]
_REST_TURNS = [quat.mul(quat.inverse(rest[PARENTS, 3:]), rest[:, 3:]) for rest in _REST]
"""By side, (26, 4): each joint's rotation in its parent's space, in the standard hand at rest."""
_REST_OFFSETS = [
    quat.rotate(quat.inverse(rest[PARENTS, 3:]), rest[:, :3] - rest[PARENTS, :3]) for rest in _REST
]
_FARTHEST, _SHORTEST_BONE, _LONGEST_BONE = 1e4, 0.002, 0.15


class LineReader:
    """One sender's lines, in order."""

    def __init__(self) -> None:
        self._wrists: dict[str, tuple[Pose, float]] = {}

    def read(self, line: str) -> Reading | None:
        """Return the head or the hand that a line completes. Raise ValueError for a wrong line."""
        if not (found := _LINE.fullmatch(line)):
            raise ValueError("no such line")
        part, kind = found[1].lower(), found[2].lower()
        # Whatever this line holds, the wrist before it must not be joined to a later frame's fingers.
        waiting = self._wrists.pop(part, None)
        numbers = np.array(found[4].strip(", \t\r").split(","), float)
        if not np.abs(numbers).max() < _FARTHEST or (part == "head") != (kind == "pose"):
            raise ValueError("no pose")
        stamp = int(sent[1]) / 1e9 if (sent := _STAMP.search(found[3] or "")) else math.nan
        if kind == "pose":
            return Reading(stamp, _pose(numbers))
        if kind == "wrist":
            self._wrists[part] = (_pose(numbers), stamp)
            return None
        points = numbers.reshape(len(_SENT), 3) * (1, 1, -1)
        if waiting is None:
            return None
        hand = _hand(SIDES[part == "right"], waiting[0], points)
        return Reading(waiting[1], hands=(None, hand) if hand.side else (hand, None))


def _pose(numbers: Floats) -> Pose:
    px, py, pz, x, y, z, w = numbers.tolist()
    if abs(math.hypot(x, y, z, w) - 1) > 0.1:
        raise ValueError("no rotation")
    return Pose.of((px, py, -pz), (-x, -y, z, w))


def _hand(side: Side, wrist: Pose, points: Floats) -> Hand:
    """Every sent point is kept. The standard hand gives what is not sent, and each bone's roll."""
    joints = _REST[side].copy()
    positions, rotations = joints[:, :3], joints[:, 3:]
    positions[_SENT] = points
    if np.linalg.norm(positions[_LITTLE_KNUCKLE]) < 0.6 * np.linalg.norm(positions[_RING_KNUCKLE]):
        # As in the app's manual, this little finger begins at its metacarpal, and so lacks its tip.
        positions[_LITTLE_KNUCKLE:-1] = points[-3:]
        positions[-1] = 2 * points[-1] - points[-2]
    scale = float(measure_scale(positions))
    positions[_METACARPALS] *= scale
    for step in range(3):
        bones = _FIRST_BONES + step
        along = positions[bones + 1] - positions[bones]
        lengths = np.linalg.norm(along, axis=1)
        if not _SHORTEST_BONE < lengths.min() <= lengths.max() < _LONGEST_BONE:
            raise ValueError("no hand")
        unbent = quat.mul(rotations[PARENTS[bones]], _REST_TURNS[side][bones])
        bend = quat.between(quat.rotate(unbent, _REST_OFFSETS[side][bones + 1]), along)
        rotations[bones] = quat.mul(bend, unbent)
    rotations[list(TIPS)] = rotations[PARENTS[list(TIPS)]]
    place_palm(joints)
    return Hand(side, wrist.apply_rows(joints.astype(np.float32)), round(scale, 3))
