"""What the triangles of a `solid` model mean to walkers and teleports."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError
from xrapp.interact.obstacles import clearance
from xrapp.interact.outlines import encloses, outline
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.world.shapes import Shape

_STEP, _CHEST, _HEAD = 0.2, 1.2, 1.7
"""Metres above the floor. People step over what is below the first, and pass under what is above the last."""
_ROOM_TO_LAND = 0.15
MOST_SEGMENTS = 50_000


class SolidModel(NamedTuple):
    """Its outlines are obstacles (M, 5) in world space."""

    shape: Shape
    low: Floats
    """Of all that a walker would hit."""
    tall: Floats
    """Of what reaches the chest. A teleport passes over the rest."""

    def hides(self, start: complex, end: complex) -> bool:
        return clearance(start, end, self.tall) < 0

    def bars_teleport(self, start: complex, end: complex) -> bool:
        """Someone who stands within the outline, as on a raised floor, may also land within it."""
        lands_on_it = encloses(self.low, end) and not encloses(self.low, start)
        return lands_on_it or clearance(end, end, self.low) < _ROOM_TO_LAND or self.hides(start, end)


def world_triangles(shape: Shape) -> Floats:
    """Read the triangles (F, 3, 3) of a model at rest, in world space."""
    from xrapp.formats.model import load_model

    turn = quat.to_matrix(np.array(shape.pose.rotation))
    return (load_model(Path(shape.model)).triangles * shape.size) @ turn.T + shape.pose.position


def trace(shape: Shape) -> list[list[list[float]]]:
    """Return a model's two outlines as a scene stores them, so that a replay needs no model to be exact."""
    triangles = world_triangles(shape)
    outlines = [outline(triangles, low, _HEAD) for low in (_STEP, _CHEST)]
    if len(outlines[0]) > MOST_SEGMENTS:
        raise XrappError(
            f"its outline has {len(outlines[0]):,} edges, and the limit is {MOST_SEGMENTS:,}. "
            "Export its walls and furniture as a model of their own, and make only that one solid."
        )
    return [each.round(3).tolist() for each in outlines]


def traced(key: str, outlines: object, shape: Shape) -> SolidModel:
    """Invert `trace`."""
    try:
        low, tall = (np.array(each, float).reshape(-1, 4) for each in outlines)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        raise XrappError(f"{key} must be true or false.") from None
    if max(len(low), len(tall)) > MOST_SEGMENTS or not np.isfinite(low.sum() + tall.sum()):
        raise XrappError(f"{key} must be true or false.")
    return SolidModel(shape, *(np.pad(each, ((0, 0), (0, 1))) for each in (low, tall)))
