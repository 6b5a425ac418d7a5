"""The recent paths of head and wrists, and the features that compare them with a library's."""

from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.database import Database
from xrapp.motion.features import STICK_FEATURES, Feature, path_directions, path_positions
from xrapp.motion.variables import Compiled, Variable, Variables
from xrapp.rig.humanoid import HAND, HEAD
from xrapp.snapshot import keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

LAGS = np.array([0, 4, 14, 28, 42]) / 60
"""Seconds ago at which the head and the wrists are looked at."""

_SLOTS = 128
_SPACING = 1 / 130
"""The least time between two stored rows, so that they reach back far enough at any frame rate."""

_SWAY = np.array([[2.0, 1.0], [24 / 14, 10 / 14]])
"""Takes a straight course out of the first two samples, by the line through the next two."""

# Each takes samples (..., lag, point, xyz) of the head and the two wrists, along the root's axes.
_MEASURES: dict[str, tuple[float, Callable[[Floats], Floats]]] = {
    "head_path": (1.7, lambda s: s[..., 2:, 0, ::2] - s[..., :1, 0, ::2]),
    "head_velocity": (1.5, lambda s: (s[..., 0, 0, ::2] - s[..., 1, 0, ::2]) / LAGS[1]),
    "head_bob": (0.35, lambda s: s[..., 1:3, 0, 1] - s[..., :1, 0, 1]),
    "head_sway": (
        0.3,
        lambda s: s[..., :2, 0, 0] - _SWAY[:, 0] * s[..., 2:3, 0, 0] + _SWAY[:, 1] * s[..., 3:4, 0, 0],
    ),
    "wrist_swing": (1.1, lambda s: s[..., (0, 2, 3), 1, 2] - s[..., (0, 2, 3), 2, 2]),
    "wrist_centre": (0.3, lambda s: (s[..., 0, 1, ::2] + s[..., 0, 2, ::2]) / 2 - s[..., 0, 0, ::2]),
    "wrist_velocities": (
        1.1,
        lambda s: (s[..., 0, 1:, :] - s[..., 1, 1:, :] - s[..., 0, :1, :] + s[..., 1, :1, :]) / LAGS[1],
    ),
}
_UNITS = np.eye(len(LAGS) * 9).reshape(-1, len(LAGS), 3, 3)
_BLOCKS = [measure(_UNITS).reshape(len(_UNITS), -1) for _, measure in _MEASURES.values()]
_MATRIX = np.hstack(_BLOCKS)
"""All the measures are linear, so one product takes the samples to their values."""
_ENDS = list(accumulate((block.shape[1] for block in _BLOCKS), initial=0))
_COLUMNS = {name: slice(*span) for name, span in zip(_MEASURES, pairwise(_ENDS))}


class Trail(Compiled):
    """Where the head and the wrists have been, in the world."""

    stored = keys("rows count time")
    count, time = Variable(0), Variable(0.0)

    def __init__(self) -> None:
        super().__init__()
        self.rows = np.zeros((_SLOTS, 10))
        """A ring of: time, head, left wrist, right wrist."""

    def carry(self, by: Pose) -> None:
        points = self.rows[:, 1:].reshape(-1, 3)
        flat = floor.flatten(points) * floor.turn(by.heading) + complex(by.position[0], by.position[2])
        self.rows[:, 1::3], self.rows[:, 3::3] = flat.real.reshape(-1, 3), flat.imag.reshape(-1, 3)

    def values(self, heading: float, scale: float) -> dict[str, Floats]:
        """Return each feature's value for a body of this heading and size."""
        values = np.zeros(_ENDS[-1])
        _look_back(self.rows, self.count, floor.turn(-heading), scale, _MATRIX, values)
        return {name: values[columns] for name, columns in _COLUMNS.items()}


@kernel
def add_row(variables: Variables, rows: Floats, dt: float, head: Vec3, left: Vec3, right: Vec3) -> int:
    """Add to a `Trail`, and return its new count."""
    own = variables[0]
    own.time += dt
    if own.count < 2 or rows[(own.count - 2) % _SLOTS, 0] < own.time - 2 * _SPACING:
        own.count += 1
    slot = (own.count - 1) % _SLOTS
    rows[slot, 0] = own.time
    for k in range(3):
        rows[slot, 1 + k], rows[slot, 4 + k], rows[slot, 7 + k] = head[k], left[k], right[k]
    return own.count


@kernel
def _look_back(rows: Floats, count: int, turn: complex, scale: float, matrix: Floats, values: Floats) -> None:
    """Before the trail began, everything is taken to have moved as the head has since."""
    sample = np.empty(3)
    newest, oldest = (count - 1) % _SLOTS, max(count - _SLOTS, 0)
    i = count - 1
    for lag in range(len(LAGS)):
        time = rows[newest, 0] - LAGS[lag]
        while i > oldest and rows[i % _SLOTS, 0] > time:
            i -= 1
        a, b = i % _SLOTS, min(i + 1, count - 1) % _SLOTS
        share = max(time - rows[a, 0], 0.0) / max(rows[b, 0] - rows[a, 0], 1e-9)
        beyond = min(time - rows[a, 0], 0.0) / max(rows[newest, 0] - rows[a, 0], 0.008)
        for point in range(3):
            for k in range(3):
                column = 1 + 3 * point + k
                drift = 0.0 if k == 1 else beyond * (rows[newest, 1 + k] - rows[a, 1 + k])
                sample[k] = (rows[a, column] + share * (rows[b, column] - rows[a, column]) + drift) / scale
            flat = complex(sample[0], sample[2]) * turn
            sample[0], sample[2] = flat.real, flat.imag
            for k in range(3):
                for column in range(len(values)):
                    values[column] += sample[k] * matrix[9 * lag + 3 * point + k, column]


@lru_cache(maxsize=1)
def _samples(database: Database) -> Floats:
    points = database.positions[:, (HEAD, *HAND)]
    drift = database.positions[:, HEAD : HEAD + 1] * np.array([1, 0, 1], np.float32)
    past = np.stack([database.shifted(points, -lag, drift) for lag in LAGS], axis=1)
    return database.from_root(past.reshape(len(database), -1, 3)).astype(np.float32).reshape(past.shape)


def _declare(name: str) -> Feature:
    weight, measure = _MEASURES[name]
    return Feature(name, weight, lambda database: measure(_samples(database)))


_STICK = {feature.name: feature for feature in STICK_FEATURES}
HEADSET_FEATURES = (
    *map(_declare, _MEASURES),
    Feature("stance", 0.25, _STICK["foot_positions"].extract),
    Feature("stride", 0.25, _STICK["foot_velocities"].extract),
    Feature("course", 0.35, path_positions),
    Feature("turning", 0.25, path_directions),
    _STICK["fidget"],
    _STICK["unrest"],
)
"""What a body under a tracked head is matched on."""
