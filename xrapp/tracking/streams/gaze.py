"""Where the eyes look."""

from dataclasses import dataclass

from xrapp.spatial.types import Vec3
from xrapp.tracking.fields import Direction, Maybe, Point, Record
from xrapp.tracking.stream import Stream, Table


@dataclass(slots=True)
class Gaze:
    """Both eyes as one ray."""

    origin: Vec3
    direction: Vec3


_GAZE = Record("Gaze", Gaze, (Point("origin"), Direction("direction")))

GAZE = Stream("gaze", Maybe("gaze", _GAZE), (Table("gaze", _GAZE.columns),))
