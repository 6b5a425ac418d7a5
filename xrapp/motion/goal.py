"""What a body is asked to do in one tick."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec2

MAX_SPEED = 20.0
"""Metres a second: the most that a body can be asked for."""

Waypoints: TypeAlias = Sequence[Sequence[float]]


@dataclass(slots=True, eq=False)
class Guide:
    """Takes a character over from the stick for one tick, as an interaction does. A tracked head wins."""

    features: str = "stick"
    """The feature set to search, as given to `Animator.declare`."""
    values: Mapping[str, Floats] = field(default_factory=dict)
    """The wanted value of features by name, in root space at the library's size (`Animator.to_library`)."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """For this tick, over those of `Animator.set_weights`."""
    required: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    """These two replace the animator's own tags."""
    path: Waypoints | None = None
    """The world x, z and heading that are wanted now and at `features.PATH_TIMES`.

    It should start at the root and move on smoothly. None steers by the goal's velocity and facing.
    """
    pin: float = 0.0
    """Root warping: at 0 the root may stray from the path with the clip, and at 1 it closes on it."""
    rate: float = math.nan
    """The playback rate. NaN suits it to the path."""
    search: bool = True
    """False lets the present clip play on to its end."""
    crouch: float = 0.0
    """Metres by which the hips sink below the clip's."""
    footing: Callable[[Floats], None] | None = None
    """It may move the toes of the clip's pose (22, 7) across the floor, before the feet are planted there."""


@dataclass(slots=True, eq=False)
class Goal:
    """All in world space. A pose that is not finite counts as absent."""

    velocity: Vec2 = (0.0, 0.0)
    """Wanted m/s along x and z. With a head, it is the stick's share of the head's motion."""
    facing: float = math.nan
    """A character's wanted heading in radians. NaN faces along the way."""
    head: Pose | None = None
    """Between the eyes. With it the body follows the head; without, the velocity walks it."""
    wrists: tuple[Pose | None, Pose | None] = (None, None)
    """Left and right, with OpenXR's wrist axes."""
    wrist_weights: tuple[float, float] = (1.0, 1.0)
    """How far each arm leaves the clip for its wrist, from 0 to 1."""
    guide: Guide | None = None
    hand_length: float = 0.0
    """Metres from a tracked hand's wrist to its middle fingertip, or 0. It tells of the person's size."""
