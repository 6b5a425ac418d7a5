"""A character on a seat. It plays the generated way down, rests at its end, and plays it back to rise."""

from functools import lru_cache

import numpy as np

from xrapp.interact.pose_rows import UPPER_BODY, WIDTH, to_joints, to_row
from xrapp.motion import floor
from xrapp.motion.generated.key_poses import through_poses
from xrapp.motion.generated.postures import sitting_down
from xrapp.motion.generated.signals import RATE
from xrapp.motion.posture import Seat
from xrapp.rig import humanoid
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.spatial.types import Floats

_BLEND_SECONDS = 0.4


@lru_cache(maxsize=32)
def _rows(height: float, skeleton: bytes) -> Floats:
    offsets = np.frombuffer(skeleton).reshape(-1, 3)
    size = humanoid.leg_length(offsets) / humanoid.leg_length(humanoid.DEFAULT_OFFSETS)
    clip = through_poses("", sitting_down(min(height / size, 0.8)), offsets)
    return np.array(
        [to_row(joints) for joints in np.concatenate([clip.positions(), clip.rotations], axis=-1)]
    )


def way_down(height: float, offsets: Floats) -> Floats:
    """Return the pose rows (T, WIDTH) of someone on the origin who sits down on a seat behind them."""
    return _rows(height, np.array(offsets, float).tobytes())


class Sitting(Stored):
    stored = keys("seat height spot seconds is_wanted rest")

    def __init__(self) -> None:
        self.seat, self.height = "", 0.0
        self.spot = Pose()
        """Where the feet stand before the seat."""
        self.seconds = 0.0
        """How far it is on its way down."""
        self.is_wanted = False
        self.rest: Floats = np.zeros(WIDTH)
        """The standing pose as it began to sit. What the idle clip has done since is added to the trunk."""

    def choose(self, seat: Seat, heading: float, offsets: Floats) -> None:
        """Take a seat to sit on. `heading` counts only for one that has none."""
        heading = heading if np.isnan(seat.heading) else seat.heading
        x, self.height, z = seat.position
        place = complex(x, z) + floor.AHEAD * floor.turn(heading) * way_down(self.height, offsets).item(-1, 2)
        self.seat, self.spot = seat.id, Pose.on_floor(place.real, place.imag, heading)

    def duration(self, offsets: Floats) -> float:
        return (len(way_down(self.height, offsets)) - 1) / RATE

    def pose(self, dt: float, joints: Floats, offsets: Floats) -> Floats:
        """Advance, and return the pose (22, 7) in place of the standing one."""
        rows, standing = way_down(self.height, offsets), to_row(self.spot.inverse().apply_rows(joints))
        standing[3:7] *= np.sign(standing[6]) or 1.0
        if not self.seconds or not self.rest.any():
            self.rest = standing
        self.seconds = min(max(self.seconds + (dt if self.is_wanted else -dt), 0.0), (len(rows) - 1) / RATE)
        index = min(int(self.seconds * RATE), len(rows) - 2)
        row = rows[index] + (rows[index + 1] - rows[index]) * (self.seconds * RATE - index)
        row[UPPER_BODY] += 0.5 * (standing - self.rest)[UPPER_BODY]
        row = standing + (row - standing) * ease(self.seconds, 0.0, _BLEND_SECONDS)
        return self.spot.apply_rows(to_joints(row, offsets))
