"""The live fit: one frame at a time, causal, deterministic, and with a snapshot."""

import numpy as np

from xrapp.fit.model import Model
from xrapp.fit.solver import Limits, Solver
from xrapp.fit.sweep import BETTER, MIN_SEEN, is_suspect
from xrapp.snapshot import Stored, keys
from xrapp.spatial.types import Floats

HALF_LIFE = 0.012
"""Seconds: the smoothing of a marker that moves as predicted."""
SHARP_METRES = 0.004
"""A marker that departs from its prediction by much more than this is followed at once."""
HOLD = 2e-4
"""m²/rad²: keeps a joint whose markers are hidden where it was."""
ITERATIONS = 8
RETRY_SECONDS = 0.1
"""At most one restart is tried in this time."""


class Tracker(Stored):
    """Follows one subject. Markers are (K, 3) in metres, in the model's order, with NaN for a hidden one."""

    stored = keys(
        "smoothed drift markers seen frames",
        parameters="_solver.parameters",
        scalars=["_settled", "_since_retry"],
    )

    def __init__(self, model: Model, limits: Limits = "box") -> None:
        self._solver = solver = Solver(model, limits)
        solver.tolerance = 1e-3
        solver.set_hold(HOLD)
        self.markers = solver.markers
        """(K, 3): the fitted markers."""
        self.frames = np.hstack([solver.positions, solver.rotations])
        """(S, 7): each joint's position, then its segment's rotation."""
        self.seen = np.zeros(len(self.markers), bool)
        self.smoothed, self.drift = np.full_like(self.markers, np.nan), np.zeros_like(self.markers)
        self._settled = self._since_retry = 0.0

    def resume(self, parameters: Floats) -> None:
        """Go on from a pose (P,) that was found elsewhere, with no memory of the markers' motion."""
        self._solver.parameters, self.smoothed = parameters.copy(), np.full_like(self.smoothed, np.nan)

    def step(self, markers: Floats, dt: float, other: Floats) -> None:
        """Fit a frame `dt` seconds after the last. If it shows too little, the pose stays.

        It never searches. Where a limb seems caught, it tries again from the pose `other` (P,).
        """
        markers, dt = np.asarray(markers, float), max(dt, 1e-4)
        self.seen = np.isfinite(markers.sum(axis=1))
        if self.seen.sum() < MIN_SEEN:
            self.smoothed = np.full_like(markers, np.nan)
            return
        targets, solver = self._smooth(markers, dt), self._solver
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

    def _smooth(self, markers: Floats, dt: float) -> Floats:
        """Weigh each marker against its steady motion, by alpha-beta gains that rise with surprise."""
        surprise = markers - (self.smoothed + self.drift * dt)
        squared = (surprise**2).sum(axis=1, keepdims=True)
        kept = 0.5 ** (dt / HALF_LIFE) / (1 + squared / SHARP_METRES**2)
        fresh = ~np.isfinite(squared)
        self.smoothed = np.where(fresh, markers, markers - kept * surprise)
        self.drift = np.where(fresh, 0.0, self.drift + (1 - kept) ** 2 / (1 + kept) / dt * surprise)
        return self.smoothed
