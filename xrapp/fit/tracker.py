"""The live fit: one frame at a time, causal, deterministic, and with a snapshot."""

from collections.abc import Sequence

import numpy as np

from xrapp.fit.model import Model
from xrapp.fit.observations import Observation
from xrapp.fit.solver import Limits, Solver
from xrapp.fit.sweep import BETTER, BLOCK_SECONDS, MIN_SEEN, is_suspect
from xrapp.snapshot import Snapshot
from xrapp.spatial.types import Floats

HALF_LIFE = 0.012
"""Seconds: the smoothing of a marker that moves as predicted."""
SHARP_METRES = 0.004
"""A marker that departs from its prediction by much more than this is followed at once."""
HOLD = 2e-4
"""m²/rad²: keeps a joint whose markers are hidden where it was."""
ITERATIONS = 8
COAST_SECONDS = 0.1
"""After this long without markers, the next pose is searched for afresh."""
_ARRAYS = ("smoothed", "drift", "markers", "seen", "frames")


class Tracker:
    """Follows one subject. Markers are (K, 3) in metres, in the model's order, with NaN for a hidden one."""

    def __init__(
        self,
        model: Model,
        limits: Limits = "box",
        observations: Sequence[Observation] = (),
        floor: float | None = 0.0,
        half_life: float = HALF_LIFE,
    ) -> None:
        """`floor` is the height that soles resist sinking below, for a calibrated model."""
        self.model, self.half_life = model, half_life
        self.solver = Solver(model, limits, observations=observations)
        self.solver.tolerance = 1e-3
        self.solver.set_hold(HOLD)
        self.solver.set_floor(floor if model.calibrated else None)
        self.solver.warm_up()
        self.reset()

    def reset(self) -> None:
        """Forget the subject, so that the next step finds the pose from nothing."""
        self.solver.parameters = self.model.pose()
        self.markers = self.solver.markers
        """(K, 3): the fitted markers."""
        self.frames = np.hstack([self.solver.positions, self.solver.rotations])
        """(S, 7): each joint's position, then its segment's rotation."""
        self.seen = np.zeros(len(self.markers), bool)
        self.smoothed, self.drift = np.full_like(self.markers, np.nan), np.zeros_like(self.markers)
        self.cost = 0.0
        """m²: that of the last solve."""
        self._unseen, self._settled, self._since_search = 2 * COAST_SECONDS, 0.0, 0.0

    def resume(self, parameters: Floats) -> None:
        """Go on from a pose (P,) that was found elsewhere, with no memory of the markers' motion."""
        self.solver.parameters, self.smoothed = parameters.copy(), np.full_like(self.smoothed, np.nan)
        self._unseen = self._since_search = 0.0

    @property
    def tracking(self) -> bool:
        """Whether the pose is recent enough to go on from."""
        return self._unseen <= COAST_SECONDS

    def step(self, markers: Floats, dt: float) -> bool:
        """Fit a frame `dt` seconds after the last. If it shows too little, return False and keep the pose."""
        markers, dt = np.asarray(markers, float), max(dt, 1e-4)
        self.seen = np.isfinite(markers.sum(axis=1))
        if self.seen.sum() < MIN_SEEN:
            self._unseen += dt
            self.smoothed = np.full_like(markers, np.nan)
            return False
        targets, solver, continuous = self._smooth(markers, dt), self.solver, self.tracking
        self._since_search += dt
        self.cost = solver.solve(targets, ITERATIONS) if continuous else np.inf
        if not continuous or (is_suspect(self.cost, self._settled) and self._since_search >= BLOCK_SECONDS):
            followed = solver.parameters
            found = solver.find_pose(targets, rounds=2 if continuous else 6)
            if found < BETTER * self.cost:
                self.cost = found
            else:
                solver.parameters = followed
            self._settled, self._since_search = self.cost, 0.0
        self._settled = min(self._settled + 1e-3 * dt, self.cost)

        frames, _, points = solver.motion(solver.parameters[None])
        fitted = points[0, : len(markers)]
        self.markers, self.frames, self._unseen = fitted, frames[0], 0.0
        return True

    def snapshot(self) -> Snapshot:
        arrays = {name: getattr(self, name).copy() for name in _ARRAYS}
        clocks = [self.cost, self._unseen, self._settled, self._since_search]
        return {**arrays, "parameters": self.solver.parameters.copy(), "scalars": np.array(clocks)}

    def restore(self, snapshot: Snapshot) -> None:
        for name in _ARRAYS:
            like = getattr(self, name)
            setattr(self, name, np.array(snapshot[name], like.dtype).reshape(like.shape))
        self.solver.parameters = np.array(snapshot["parameters"], float)
        self.cost, self._unseen, self._settled, self._since_search = snapshot["scalars"].tolist()

    def _smooth(self, markers: Floats, dt: float) -> Floats:
        """Weigh each marker against its steady motion, by alpha-beta gains that rise with surprise."""
        surprise = markers - (self.smoothed + self.drift * dt)
        squared = (surprise**2).sum(axis=1, keepdims=True)
        kept = (0.5 ** (dt / self.half_life) if self.half_life else 0.0) / (1 + squared / SHARP_METRES**2)
        fresh = ~np.isfinite(squared)
        self.smoothed = np.where(fresh, markers, markers - kept * surprise)
        self.drift = np.where(fresh, 0.0, self.drift + (1 - kept) ** 2 / (1 + kept) / dt * surprise)
        return self.smoothed
