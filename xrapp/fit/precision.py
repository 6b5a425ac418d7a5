"""How well the markers that a frame shows decide its pose.

Each used marker is taken to be 5 mm off. Gauss-Newton's matrix of those markers alone is then the information
on the pose, and its inverse the covariance. Rest angles, limits, bridging and smoothing add nothing to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from xrapp.fit.calibration import NOISE
from xrapp.fit.chain import SEGMENT
from xrapp.fit.model import Model
from xrapp.fit.result import Fit
from xrapp.fit.solver import Solver
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

ANY_ANGLE = np.radians(90)
"""The standard deviation of an angle that nothing shows, since no joint turns without end."""
BUILT_IN = 2e-3
"""m²/rad². A spring of the humanoid that is this stiff stands for the joint's build, as of a hinge."""
STEP_SECONDS = 0.2
_BATCH = 256


class Precision:
    """The covariances of a fit, at one key frame for each moment and each set of markers that it used."""

    def __init__(self, fit: Fit, noise: float = NOISE) -> None:
        self._fit, self._noise, self._solver = fit, noise, _informed_solver(fit.model, noise)
        moments = (np.arange(len(fit)) // max(1, round(STEP_SECONDS * fit.rate))).astype(">u4")
        rows = np.hstack([moments[:, None].view(np.uint8), np.packbits(fit.bridged, axis=1)])
        _, self._frames, keys = np.unique(rows.view(f"V{rows.shape[1]}").ravel(), True, True)
        self.keys: Ints = keys
        """(T,): the key frame that stands for each frame."""

    def of_turns(self, pairs: Sequence[tuple[int, int]]) -> Floats:
        """Return the covariances (N, len(pairs), 3, 3) in rad² of segments' turns, in their own axes.

        A pair is the base that the turn is taken against, or -1 for the room, and the segment.
        """
        model, solver = self._fit.model, self._solver
        moves = np.vstack([model.carries.T, np.zeros(len(model.segments))])[:, solver.chain.order[:, SEGMENT]]
        bases, segments = np.array(pairs).T
        between = (moves[segments] - moves[bases])[:, None]
        world = self._covariances(lambda: solver.posture.axes.T * between)
        axes = quat.to_matrix(self._fit.rotations[np.ix_(self._frames, segments)].astype(float))
        return axes.swapaxes(2, 3) @ world @ axes

    def of_angles(self) -> Floats:
        """Return the standard deviations (N, A) in radians of the model's own angles."""
        solver = self._solver
        _, first, count, column = solver.springs.terms[: len(self._fit.model.angles), 0].T
        parameters = np.arange(len(solver.parameters))
        own = (parameters >= first[:, None]) & (parameters < (first + count)[:, None])
        variances = self._covariances(lambda: (solver.posture.slopes.T[column] * own)[:, None])
        return np.sqrt(np.abs(variances[..., 0, 0]))

    def _covariances(self, derivatives: Callable[[], Floats]) -> Floats:
        """`derivatives` gives those (G, D, P) of the wanted values, at the pose that the solver last took."""
        fit, solver, found = self._fit, self._solver, []
        for start in range(0, len(self._frames), _BATCH):
            batch = self._frames[start : start + _BATCH]
            poses, matrices, slopes = fit.parameters[batch], [], []
            points = solver.motion(poses).points[:, : len(fit.model.markers)]
            points[fit.bridged[batch]] = np.nan
            for pose, markers in zip(poses, points):
                matrices.append(solver.linearize(pose, markers)[2])
                slopes.append(derivatives())
            inverse = np.linalg.inv(np.array(matrices) + 1e-9 * np.eye(poses.shape[1]))
            stacked = np.array(slopes)
            found.append(self._noise**2 * stacked @ inverse[:, None] @ stacked.swapaxes(2, 3))
        return np.concatenate(found)


def without_spring(deviations: Floats, stiffness: float) -> Floats:
    """Return what the `deviations` of an angle would be without a built-in spring of its own."""
    if stiffness < BUILT_IN:
        return deviations
    return np.maximum(deviations**-2 - stiffness / NOISE**2, ANY_ANGLE**-2) ** -0.5


def _informed_solver(model: Model, noise: float) -> Solver:
    """Return a solver whose only springs are those that say how the body is built."""
    least = BUILT_IN if model.is_humanoid else np.inf
    segments = tuple(
        replace(
            segment,
            angles=tuple(
                angle if angle.stiffness >= least else replace(angle, stiffness=(noise / ANY_ANGLE) ** 2)
                for angle in segment.angles
            ),
        )
        for segment in model.segments
    )
    couplings = tuple(each for each in model.couplings if each.stiffness >= least or not model.is_humanoid)
    return Solver(replace(model, segments=segments, couplings=couplings), "none")
