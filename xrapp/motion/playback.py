"""Play a database by time, and hide each jump by inertialization.

At a jump the difference between the old pose and the new one, and between their velocities, becomes an
offset that a spring takes to zero. Only one clip is ever sampled.
"""

import math

import numpy as np
from numpy.typing import NDArray

from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.database import HIPS_ROW, POSE_ROWS, ROOT_ROW, Database
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.library import RATE
from xrapp.motion.steering import Path
from xrapp.motion.variables import damp
from xrapp.rig.humanoid import JOINT_COUNT, PARENTS
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.types import Floats, Quat, Vec3

_HALF_LIFE = 0.1
"""Of a jump's offset while walking. A run's jumps are wider, and get a third more."""
_RATES = (0.7, 1.2)
_CONTACT_LEAD = 3


class Player(Stored):
    """A place in a database, and what is left of the jumps that led there."""

    stored = keys("cursor rate wanted_rate speed hips sway gaps")

    def __init__(self, database: Database) -> None:
        self.cursor = 0.0
        """In frames of the database."""
        self.rate = self.wanted_rate = 1.0
        """Seconds of the clip in a second."""
        self.speed = 0.0
        """The root's in m/s, as the library has it."""
        self.hips = self.sway = 0j
        """Where the hips are in root space, and how they move there."""
        self.gaps = np.zeros((POSE_ROWS, 6))
        """Each row's offset and its velocity. A rotation's offset is a rotation vector."""
        self.rows = np.zeros((POSE_ROWS, 4))
        """The pose of the last `advance`, as the database has one."""
        self.velocity, self.turn_rate = 0j, 0.0
        """The root's in the last `advance`, in root space at the library's size."""
        self.contacts = (False, False)
        """Whether each foot should be planted, read a little ahead since planting and lifting take time."""
        self._database = database
        self._span = (0, -1)

    @property
    def frame(self) -> int:
        return int(self.cursor + 0.5)

    @property
    def span(self) -> tuple[int, int]:
        """The playing clip's first and last frame."""
        if not self._span[0] <= self.cursor <= self._span[1]:
            starts, clip = self._database.starts, self._database.clip_of.item(self.frame)
            self._span = starts.item(clip), starts.item(clip + 1) - 1
        return self._span

    def path(self, heading: float, scale: float) -> Path:
        """Return where the clip goes from here, for a root of this heading and size."""
        root, headings, frame = self._database.root, self._database.heading, self.frame
        turn = floor.turn(heading - headings[frame]) * scale
        later = [min(frame + round(t * RATE), self.span[1]) for t in PATH_TIMES]
        return [((root[i] - root[frame]) * turn, headings[i] - headings[frame]) for i in later]

    def suit_rate(self, speed: float, seconds: float) -> None:
        """Aim at a mean `speed` over the next `seconds`, partly by cadence. Strides make up the rest."""
        root, frame = self._database.root, self.frame
        later = min(frame + round(seconds * RATE), self.span[1])
        own = abs(root.item(later) - root.item(frame)) * RATE / max(later - frame, 1)
        self.wanted_rate = min(max(math.sqrt((speed + 0.3) / (own + 0.3)), _RATES[0]), _RATES[1])

    def jump(self, frame: int, blend: bool = True) -> None:
        old = self.cursor, *self.span
        self.cursor = float(frame)
        _absorb_jump(self._database.poses, old, (self.cursor, *self.span), self.rate, self.gaps)
        if not blend:
            self.gaps.fill(0)

    def advance(self, dt: float) -> None:
        clips, (first, last) = self._database, self.span
        now = self.cursor, self.rate, self.wanted_rate, self.speed, self.hips
        moved = _advance(clips.poses, clips.contacts, first, last, *now, dt, self.gaps, self.rows)
        self.cursor, self.rate, self.speed, self.hips, self.sway = moved[:5]
        self.velocity, self.turn_rate, self.contacts = moved[5:]

    def pose(self, root: complex, heading: float, scale: float, offsets: Floats, joints: Floats) -> None:
        """Write the pose of the last `advance` to `joints` (22, 7), in the world."""
        pose_clip(self.rows, root, heading, scale, offsets, joints)


@kernel
def _sample(poses: Floats, place: tuple[float, int, int], row: int) -> Quat:
    """Read a row on a cubic B-spline, whose acceleration is continuous at any frame rate."""
    cursor, first, last = place
    frame = int(cursor)
    t = cursor - frame
    s = 1.0 - t
    shares = (s**3 / 6, (3 * t**3 - 6 * t * t + 4) / 6, (3 * s**3 - 6 * s * s + 4) / 6, t**3 / 6)
    x = y = z = w = 0.0
    for k in range(4):
        i = min(max(frame + k - 1, first), last)
        x += shares[k] * poses[i, row, 0]
        y += shares[k] * poses[i, row, 1]
        z += shares[k] * poses[i, row, 2]
        w += shares[k] * poses[i, row, 3]
    return scalar.normalize((x, y, z, w)) if row < JOINT_COUNT else (x, y, z, w)


@kernel
def _difference(a: Quat, b: Quat, row: int) -> Vec3:
    if row < JOINT_COUNT:
        return scalar.to_rotvec(scalar.mul(a, scalar.inverse(b)))
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@kernel
def _with_gap(value: Quat, gap: Vec3, row: int) -> Quat:
    if row < JOINT_COUNT:
        return scalar.mul(scalar.from_rotvec(gap), value)
    return (value[0] + gap[0], value[1] + gap[1], value[2] + gap[2], 0.0)


@kernel
def _absorb_jump(
    poses: Floats, old: tuple[float, int, int], new: tuple[float, int, int], rate: float, gaps: Floats
) -> None:
    nudge = 0.05  # Frames over which velocities are measured.
    old_next, new_next = (old[0] + nudge, old[1], old[2]), (new[0] + nudge, new[1], new[2])
    for row in range(len(gaps)):
        gap, speed = scalar.vec_at(gaps, row, 0), scalar.vec_at(gaps, row, 3)
        seconds = nudge / (rate * RATE)
        gap_next = scalar.add(gap, scalar.scale(speed, seconds))
        now = _difference(_with_gap(_sample(poses, old, row), gap, row), _sample(poses, new, row), row)
        then = _difference(
            _with_gap(_sample(poses, old_next, row), gap_next, row), _sample(poses, new_next, row), row
        )
        change = scalar.sub(then, now)
        # Half a turn apart, the short way round can change sides between the two samples.
        scalar.put(gaps, row, now, 0)
        scalar.put(gaps, row, scalar.scale(change, 1 / seconds if scalar.length(change) < 1 else 0.0), 3)


@kernel
def _advance(
    poses: Floats,
    contacts: NDArray[np.bool_],
    first: int,
    last: int,
    cursor: float,
    rate: float,
    wanted_rate: float,
    speed: float,
    hips: complex,
    dt: float,
    gaps: Floats,
    pose: Floats,
) -> tuple[float, float, float, complex, complex, complex, float, tuple[bool, bool]]:
    rate = damp(rate, wanted_rate, 0.15, dt)
    cursor = min(cursor + dt * rate * RATE, float(last))
    # This is `springs.spring` towards zero, with one decay for all the gaps.
    stiffness = 2 * math.log(2) / (_HALF_LIFE * (1 + ease(speed, 1.3, 2.5) / 3))
    decay, place = math.exp(-stiffness * dt), (cursor, first, last)
    for row in range(len(gaps)):
        for k in range(3):
            step = (gaps[row, k + 3] + gaps[row, k] * stiffness) * dt
            gaps[row, k] = (gaps[row, k] + step) * decay
            gaps[row, k + 3] = (gaps[row, k + 3] - step * stiffness) * decay
            if abs(gaps[row, k]) + abs(gaps[row, k + 3]) < 1e-12:  # Denormal numbers are slow.
                gaps[row, k] = gaps[row, k + 3] = 0.0
        scalar.put(pose, row, _with_gap(_sample(poses, place, row), scalar.vec_at(gaps, row, 0), row), 0)
    x, turn, z = scalar.vec_at(pose, ROOT_ROW, 0)
    speed, moved = math.hypot(x, z), complex(pose[HIPS_ROW, 0], pose[HIPS_ROW, 2])
    sway = (moved - hips) / dt if dt > 0 and hips != 0 else 0j
    # A walker's foot is lifted a little earlier still. A runner's has no time to spare.
    soon = min(int(cursor + 0.5) + _CONTACT_LEAD, last)
    later = min(soon + 3 * (speed < 1.9), last)
    planted = contacts[soon, 0] and contacts[later, 0], contacts[soon, 1] and contacts[later, 1]
    return cursor, rate, speed, moved, sway, complex(x, z) * rate, turn * rate, planted


@kernel
def pose_clip(
    pose: Floats, root: complex, heading: float, scale: float, offsets: Floats, joints: Floats
) -> None:
    for joint in range(JOINT_COUNT):
        if joint == 0:
            start, turn = (root.real, 0.0, root.imag), scalar.from_heading(heading)
            bone = scalar.scale(scalar.vec_at(pose, HIPS_ROW, 0), scale)
        else:
            start, turn = scalar.vec_at(joints, PARENTS[joint], 0), scalar.quat_at(joints, PARENTS[joint], 3)
            bone = scalar.vec_at(offsets, joint, 0)
        scalar.put(joints, joint, scalar.add(start, scalar.rotate(turn, bone)), 0)
        scalar.put(joints, joint, scalar.mul(turn, scalar.quat_at(pose, joint, 0)), 3)
