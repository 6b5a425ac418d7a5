"""The live fit: one frame at a time, causal, deterministic, and with a snapshot."""

import math

import numpy as np

from xrapp.fit.model import Model
from xrapp.fit.solver import Limits, Solver
from xrapp.fit.sweep import BETTER, MIN_SEEN, is_suspect
from xrapp.kernels import kernel
from xrapp.snapshot import Stored, keys
from xrapp.spatial.types import Bools, Floats

HALF_LIFE = 0.012
"""Seconds: the smoothing of a marker that moves as predicted."""
SHARP_METRES = 0.004
"""A marker that departs from its prediction by much more than this is followed at once."""
HOLD = 2e-4
"""m²/rad²: keeps a joint whose markers are hidden where it was."""
ITERATIONS = 8
RETRY_SECONDS = 0.1
"""At most one restart is tried in this time."""


@kernel
def _smooth(markers: Floats, dt: float, smoothed: Floats, drift: Floats, seen: Bools) -> int:
    """Weigh each marker against its steady motion, by alpha-beta gains that rise with surprise.

    The positions `smoothed` and velocities `drift` (K, 3) are brought up to date. Return how many are `seen`.
    """
    decay, count = 0.5 ** (dt / HALF_LIFE), 0
    for k in range(len(markers)):
        seen[k] = math.isfinite(markers[k, 0] + markers[k, 1] + markers[k, 2])
        count += seen[k]
        squared = 0.0
        for i in range(3):
            squared += (markers[k, i] - (smoothed[k, i] + drift[k, i] * dt)) ** 2
        kept = decay / (1 + squared / SHARP_METRES**2)
        for i in range(3):
            if math.isfinite(squared):
                surprise = markers[k, i] - (smoothed[k, i] + drift[k, i] * dt)
                smoothed[k, i] = markers[k, i] - kept * surprise
                drift[k, i] += (1 - kept) ** 2 / (1 + kept) / dt * surprise
            else:
                smoothed[k, i], drift[k, i] = markers[k, i], 0.0
    return count


def live_solver(model: Model, limits: Limits = "box") -> Solver:
    """Return a solver that is set for `ITERATIONS` steps a frame."""
    solver = Solver(model, limits)
    solver.tolerance = 1e-3
    solver.set_hold(HOLD)
    return solver


class Tracker(Stored):
    """Follows one subject. Markers are (K, 3) in metres, in the model's order, with NaN for a hidden one."""

    stored = keys(
        "smoothed drift markers seen frames",
        parameters="_solver.parameters",
        scalars=["_settled", "_since_retry"],
    )

    def __init__(self, model: Model, limits: Limits = "box") -> None:
        self._solver = solver = live_solver(model, limits)
        self.markers = solver.markers
        """(K, 3): the fitted markers."""
        self.frames = np.hstack([solver.positions, solver.rotations])
        """(S, 7): each joint's position, then its segment's rotation."""
        self.seen = np.zeros(len(self.markers), bool)
        self.smoothed, self.drift = np.full_like(self.markers, np.nan), np.zeros_like(self.markers)
        self._settled = self._since_retry = 0.0
        # This compiles the kernel before the first frame. With no marker seen, it changes nothing.
        _smooth(self.smoothed, 1.0, self.smoothed, self.drift, self.seen)

    def resume(self, parameters: Floats) -> None:
        """Go on from a pose (P,) that was found elsewhere, with no memory of the markers' motion."""
        self._solver.parameters, self.smoothed = parameters.copy(), np.full_like(self.smoothed, np.nan)

    def step(self, markers: Floats, dt: float, other: Floats) -> None:
        """Fit a frame `dt` seconds after the last. If it shows too little, the pose stays.

        It never searches. Where a limb seems caught, it tries again from the pose `other` (P,).
        """
        markers, dt, solver = np.array(markers, float, order="C"), max(float(dt), 1e-4), self._solver
        if markers.shape != self.markers.shape:  # The kernel checks no bounds.
            raise ValueError(f"Expected {len(self.markers)} markers, not an array {markers.shape}.")
        targets, self.seen = self.smoothed, np.empty(len(markers), bool)
        if _smooth(markers, dt, targets, self.drift, self.seen) < MIN_SEEN:
            targets.fill(np.nan)
            return
        cost = solver.solve(targets, ITERATIONS)
        self._since_retry += dt
        if self._since_retry >= RETRY_SECONDS and is_suspect(cost, self._settled):
            followed, solver.parameters = solver.parameters, other
            if (again := solver.solve(targets, ITERATIONS)) < BETTER * cost:
                cost = again
            else:
                solver.parameters = followed
            self._since_retry = 0.0
        self._settled = min(self._settled + 1e-3 * dt, cost)
        frames, _, points = solver.motion(solver.parameters[None])
        self.markers, self.frames = points[0, : len(markers)], frames[0]
