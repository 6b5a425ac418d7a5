"""The head that the legs follow, eased in when a tracked one appears, and the one left when it goes."""

import numpy as np

from xrapp.motion.root import Root
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease

_BLEND_SECONDS = 0.4


class TrackedHead(Stored):
    """All poses are the head joint's."""

    stored = keys("present blend ghost drift")

    def __init__(self) -> None:
        self.present = False
        self.blend = 0.0
        """While present, how far the tracked head has taken over; after that, how much of it is left."""
        self.ghost = np.array([0.0, 0, 0, 0, 0, 0, 1])
        """While present, the body's own head coasting on in the world; after that, the last in root space."""
        self.drift = 0j
        """The ghost's velocity."""

    def appear(self, own: Pose | None, velocity: complex) -> None:
        """Start to take over from the body's `own` head, or at once if there is none."""
        self.present, self.blend, self.drift = True, 0.0 if own else 1.0, velocity
        if own:
            self._keep(own)

    def vanish(self, last: Pose, root: Root) -> None:
        self.present, self.blend = False, 1.0
        self._keep(root.pose.inverse() @ last)

    def carry(self, by: Pose) -> None:
        if self.present:
            self._keep(by @ Pose.of_row(self.ghost))
            x, _, z = by.rotate((self.drift.real, 0.0, self.drift.imag))
            self.drift = complex(x, z)

    def ease_in(self, dt: float, tracked: Pose) -> Pose:
        if self.blend == 1:
            return tracked
        self.blend = min(self.blend + dt / _BLEND_SECONDS, 1.0)
        self.ghost[:3] += (self.drift.real * dt, 0.0, self.drift.imag * dt)
        ghost, share = Pose.of_row(self.ghost), ease(self.blend, 0, 1)
        return Pose(
            scalar.lerp(ghost.position, tracked.position, share),
            scalar.slerp(ghost.rotation, tracked.rotation, share),
        )

    def ease_out(self, dt: float, root: Root) -> tuple[Pose, float]:
        """Return the last head as it goes along with `root`, and the weight that it still has."""
        if self.blend == 0:
            return Pose(), 0.0
        self.blend = max(self.blend - dt / (1.5 * _BLEND_SECONDS), 0.0)
        return root.pose @ Pose.of_row(self.ghost), ease(self.blend, 0, 1)

    def _keep(self, pose: Pose) -> None:
        self.ghost[:] = (*pose.position, *pose.rotation)
