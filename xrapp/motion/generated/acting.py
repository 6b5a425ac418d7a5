"""What the upper body does on top of the gait."""

from dataclasses import dataclass

import numpy as np

from xrapp.errors import XrappError
from xrapp.spatial.types import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Reach:
    """A hand's goal on each frame of a route. An arm is never stretched: it stops short."""

    palm: Floats
    """(T, 3) or (3,) metres, world space: where the grip point (`humanoid.PALM_FROM_HAND`) goes."""
    weight: Floats | float = 1.0
    """(T,): 0 swings with the gait and 1 is on the goal. Ease it, as `signals.ease` does."""
    rotation: Floats | None = None
    """(T, 4) or (4,): the hand joint's world rotation. None keeps the wrist relaxed."""


@dataclass(frozen=True, slots=True, eq=False)
class Acting:
    """Additions to the gait. Each number is a constant, or an array (T,) over the route's frames."""

    left: Reach | None = None
    right: Reach | None = None
    twist: Floats | float = 0.0
    """Radians by which the chest turns left of the hips."""
    bend: Floats | float = 0.0
    """Radians by which the chest bows forwards. The hips move back to balance it."""
    crouch: Floats | float = 0.0
    """Metres by which the hips sink."""
    nod: Floats | float = 0.0
    """Radians by which the head looks down."""


def spread(values: Floats | float, frames: int, margin: int, *shape: int) -> Floats:
    """Return a constant or a curve as (frames + 2 * margin, *shape), with its ends held."""
    array = np.asarray(values, float)
    if array.shape not in (shape, (frames, *shape)) or not np.isfinite(array).all():
        raise XrappError(
            f"Acting needs finite values of shape {shape} or {(frames, *shape)}, one for each frame "
            f"of the route, and got {array.shape}."
        )
    return np.broadcast_to(array, (frames, *shape))[
        np.clip(np.arange(-margin, frames + margin), 0, frames - 1)
    ]
