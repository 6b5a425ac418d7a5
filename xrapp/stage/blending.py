"""Differences between poses of the humanoid, and the inertialisation that hides a change of source."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig.humanoid import JOINT_COUNT, PARENTS
from xrapp.snapshot import Stored, Via, keys
from xrapp.spatial import scalar
from xrapp.spatial.springs import spring
from xrapp.spatial.types import Floats

HALF_LIFE = 0.12
SECONDS = 1.0
"""By then a ten-thousandth of the gap is left."""
_MAX_RATE = 12.0
"""Radians or metres a second: a faster change is a fault, and is not carried on."""
_ZERO: Floats = np.zeros(3)


@kernel
def difference(a: Floats, b: Floats) -> Floats:
    """Return what takes joints `b` (22, 7) to `a`: (23, 3), each joint's own turn, then the hips' shift."""
    gap = np.empty((JOINT_COUNT + 1, 3))
    for j in range(JOINT_COUNT):
        own_a, own_b = scalar.quat_at(a, j, 3), scalar.quat_at(b, j, 3)
        if j > 0:
            own_a = scalar.mul(scalar.inverse(scalar.quat_at(a, PARENTS[j], 3)), own_a)
            own_b = scalar.mul(scalar.inverse(scalar.quat_at(b, PARENTS[j], 3)), own_b)
        scalar.put(gap, j, scalar.to_rotvec(scalar.mul(own_a, scalar.inverse(own_b))))
    for k in range(3):
        gap[JOINT_COUNT, k] = a[0, k] - b[0, k]
    return gap


@kernel
def displace(joints: Floats, offsets: Floats, gap: Floats) -> Floats:
    """Return `joints` (22, 7) changed by a `difference`, on the bones `offsets` (22, 3)."""
    out = np.empty((JOINT_COUNT, 7))
    for j in range(JOINT_COUNT):
        turn, own = scalar.from_rotvec(scalar.vec_at(gap, j)), scalar.quat_at(joints, j, 3)
        if j == 0:
            place = scalar.add(scalar.vec_at(joints, j), scalar.vec_at(gap, j + JOINT_COUNT))
        else:
            parent = scalar.quat_at(out, PARENTS[j], 3)
            own = scalar.mul(scalar.inverse(scalar.quat_at(joints, PARENTS[j], 3)), own)
            place = scalar.add(
                scalar.vec_at(out, PARENTS[j]), scalar.rotate(parent, scalar.vec_at(offsets, j))
            )
            turn = scalar.mul(parent, turn)
        scalar.put(out, j, place)
        scalar.put(out, j, scalar.normalize(scalar.mul(turn, own)), 3)
    return out


def _rows(columns: int) -> Callable[[Any], Floats]:
    """Kernels check no bounds, so a stored array of another shape is refused."""
    return lambda stored: np.array(stored, float).reshape(JOINT_COUNT, columns)


class Inertialiser(Stored):
    """Inertialisation: after a cut the body goes on as it moved, and its gap to the source dies away."""

    stored = keys(
        "gap rate growth left period",
        shown=Via("shown", _rows(7)),
        before=Via("before", _rows(7)),
        offsets=Via("offsets", _rows(3)),
        source=Via("source", _rows(7)),
    )

    def __init__(self) -> None:
        self.shown: Any = None
        """(22, 7): the last pose shown, or None. `offsets` are its bones, and `before` is the one before."""
        self.before: Any = None
        self.offsets: Any = None
        self.source: Any = None
        """The new source's first pose, until its second gives its velocity."""
        self.gap: Floats = np.zeros((JOINT_COUNT + 1, 3))
        self.rate: Floats = np.zeros_like(self.gap)
        self.growth = np.zeros((2, JOINT_COUNT, 3))
        """The gap in the bones, and its rate."""
        self.left = self.period = 0.0

    def step(self, dt: float, joints: Floats, offsets: Floats, cut: bool) -> tuple[Floats, Floats]:
        """Return the joints and bones to show for a source's. Tell `note` what was shown in the end."""
        if cut and self.shown is not None:
            self.rate = self._clipped(difference(self.shown, self.before), self.period)
            self.gap = difference(displace(self.shown, self.offsets, self.rate * min(dt, 0.05)), joints)
            self.growth = np.stack([self.offsets - offsets, np.zeros_like(offsets)])
            self.source, self.left = joints, SECONDS
        elif self.left > 0:
            if self.source is not None:
                self.rate, self.source = self.rate - self._clipped(difference(joints, self.source), dt), None
            self.gap, self.rate = spring(self.gap, self.rate, _ZERO, HALF_LIFE, dt)
            self.growth = np.stack(spring(self.growth[0], self.growth[1], _ZERO, HALF_LIFE, dt))
            self.left -= dt
        if self.left <= 0:
            return joints, offsets
        offsets = offsets + self.growth[0]
        return displace(joints, offsets, self.gap), offsets

    @property
    def progress(self) -> float:
        """How much of the last cut's gap has died away, from 0 to 1."""
        if self.left <= 0:
            return 1.0
        return 1 - float(spring(np.ones(3), _ZERO, _ZERO, HALF_LIFE, SECONDS - self.left)[0][0])

    def note(self, dt: float, joints: Floats, offsets: Floats) -> None:
        self.before = joints if self.shown is None else self.shown
        self.shown, self.offsets, self.period = joints, offsets, dt

    @staticmethod
    def _clipped(change: Floats, dt: float) -> Floats:
        return np.clip(change / dt, -_MAX_RATE, _MAX_RATE) if dt > 0 else 0 * change
