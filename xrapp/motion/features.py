"""Declared features: what a search compares."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xrapp.motion import floor
from xrapp.motion.database import Database
from xrapp.motion.floor import Complexes
from xrapp.motion.library import RATE
from xrapp.rig.humanoid import FOOT, HAND, HEAD, HIPS, NECK
from xrapp.spatial.types import Floats

PATH_TIMES = (1 / 3, 2 / 3, 1.0)
"""Seconds ahead at which paths are compared."""


@dataclass(frozen=True, slots=True)
class Feature:
    """A few numbers for each frame. A query that gives no value for it uses the playing frame's."""

    name: str
    weight: float
    """Multiplies the difference, which is in units of the feature's spread over the library."""
    extract: Callable[[Database], Floats]
    """Returns (N, ...). A frame with NaN has no such value: it gets the mean, so mask it out by a tag."""
    spread: float | None = None
    """The difference that counts as 1, where the library's own spread would be a poor unit."""


def joint_positions(*joints: int) -> Callable[[Database], Floats]:
    """Return an extractor of where `joints` are, in metres in root space."""
    return lambda database: database.from_root(database.positions[:, joints])


def joint_velocities(*joints: int) -> Callable[[Database], Floats]:
    """Return an extractor of how `joints` move, in m/s in root space."""

    def extract(database: Database) -> Floats:
        points = database.positions[:, joints]
        after, before = (database.shifted(points, seconds, points) for seconds in (1 / 30, -1 / 30))
        return database.in_root_space((after - before) * 15)

    return extract


def path_positions(database: Database) -> Floats:
    """Return where the root will be at `PATH_TIMES`, (N, 6) as x, z in root space."""
    root = floor.columns(database.root[:, None])
    ahead: Complexes = np.hstack([database.shifted(root, t, root) - root for t in PATH_TIMES]).view(complex)
    return floor.columns(ahead * database.unturn[:, None])


def path_directions(database: Database) -> Floats:
    """Return where the root will face at `PATH_TIMES`, (N, 6) as x, z in root space."""
    turns = np.stack([database.shifted(database.heading, t) - database.heading for t in PATH_TIMES], -1)
    return floor.columns(floor.AHEAD * np.exp(-1j * turns))


def fidget(database: Database) -> Floats:
    """Return how far a frame is from plain standing or upright walking, in metres.

    Feet and path match a crouch, a gesture or a look round as well as these, so queries ask for none of this.
    """
    ahead = path_positions(database)[:, -2:]
    turn = np.abs(database.shifted(database.heading, PATH_TIMES[-1]) - database.heading)
    still = np.clip((0.45 - np.linalg.norm(ahead, axis=1)) / 0.25, 0, 1) * np.clip((0.8 - turn) / 0.4, 0, 1)
    points = database.from_root(database.positions[:, (HEAD, *HAND)])
    lowest = np.min([database.shifted(points[:, 0, 1], seconds) for seconds in (0, 0.3, 0.6)], axis=0)
    crouch = 2 * np.maximum(0.85 * database.head_height - lowest, 0)
    standing = points[still - crouch >= (still - crouch).max()]
    hands = standing[:, 1:, 1].max(axis=1) - standing[:, 0, 1]
    at_ease = np.median(standing[hands <= np.percentile(hands, 10) + 0.05], axis=0)
    stoop = np.linalg.norm(points - at_ease, axis=-1) @ (1.0, 0.3, 0.3)
    look = np.linalg.norm(database.poses[:, (NECK, HEAD), 1], axis=1)
    lower = database.positions[:, (HIPS, *FOOT)]
    soon, later = (database.shifted(lower, seconds) for seconds in (0.3, 0.7))
    shuffle = np.linalg.norm(later - soon, axis=-1) @ (1.5, 0.5, 0.5)
    return still * (np.maximum(stoop + 0.5 * look - 0.12, 0) + shuffle) + crouch


def unrest(database: Database) -> Floats:
    """Return how far hips and feet have yet to go, from 0.4 to 1.2 s ahead, up to about 0.5 m.

    A body that is to stop asks for none of it. A clip that ends by then counts too, since it forces a jump.
    """
    lower = database.positions[:, (HIPS, *FOOT)]
    later = np.array([database.shifted(lower, seconds) for seconds in (0.4, 0.6, 0.8, 1.0, 1.2)])
    way = np.linalg.norm(np.diff(later, axis=0), axis=-1).sum(axis=0) @ (1.5, 0.5, 0.5)
    seconds_left = (database.starts[database.clip_of + 1] - np.arange(len(database))) / RATE
    return 0.5 * np.tanh(2 * way + 0.5 * np.maximum(1.3 - seconds_left, 0))


STICK_FEATURES = (
    Feature("foot_positions", 0.75, joint_positions(*FOOT)),
    Feature("foot_velocities", 1.0, joint_velocities(*FOOT)),
    Feature("hip_velocity", 1.0, joint_velocities(HIPS)),
    Feature("path_positions", 1.5, path_positions),
    Feature("path_directions", 1.25, path_directions),
    Feature("fidget", 1.0, fidget, spread=0.1),
    Feature("unrest", 1.0, unrest, spread=0.2),
)
"""What a character that is driven by a stick or a path is matched on."""
