"""Adds a known deviation to a real trial, by turning markers about the fitted joints."""

from dataclasses import replace

import numpy as np

from xrapp.rig import humanoid
from xrapp.spatial import quat

# For the right side: the segment that turns, its axis in its parent, and the angle that this adds to.
TURNS = {
    "ankle_dorsiflexion": ("Foot", (1, 0, 0)),
    "knee_flexion": ("LowerLeg", (-1, 0, 0)),
    "knee_varus": ("LowerLeg", (0, 0, -1)),
    "hip_flexion": ("UpperLeg", (1, 0, 0)),
    "elbow_flexion": ("LowerArm", (0, 1, 0)),
}


def with_added(trial, fit, **degrees):
    """Return `trial` with these angles added on both sides, and its lowest markers as low as they were."""
    positions = trial.positions.astype(float)
    columns = np.array([trial.names.index(name) for name in fit.marker_names])
    for name in (name for name in TURNS if name in degrees):
        part, axis = TURNS[name]
        for side, signs in (("left", (1, -1, -1)), ("right", 1)):
            segment = humanoid.INDEX[side + part]
            frame = fit.rotations[:, segment if name == "knee_varus" else fit.parents[segment]]
            turn = quat.from_rotvec(np.radians(degrees[name]) * quat.rotate(frame, np.multiply(axis, signs)))
            below = columns[fit.model.carries[segment, fit.model.marker_segments] > 0]
            centre = fit.positions[:, segment, None]
            positions[:, below] = centre + quat.rotate(turn[:, None], positions[:, below] - centre)
    lowest = [np.nanpercentile(each[..., 1], 2) for each in (trial.positions, positions)]
    return replace(trial, positions=positions + (0, lowest[0] - lowest[1], 0))
