"""The humanoid's joints, and where each one's pose came from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.rig import humanoid
from xrapp.rig.body import Body, Source
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.tracking.fields import Array, Column, Maybe, Poses, Record, point_column
from xrapp.tracking.stream import Arrays, Stream, Table

ALL_SOURCE_NAMES = np.array([source.name.lower() for source in Source])
SOURCE_NAMES = np.array(ALL_SOURCE_NAMES[: Source.BODY_TRACKING].tolist())
"""Those of arrays in which nobody has body tracking."""
_SOURCE = Column("source", ("source",), words=(*ALL_SOURCE_NAMES, ""), absent=-1, assumed=-1)


class _Sources(Array):
    def split(self, values: Any) -> Sequence[NDArray[Any]]:
        """Signed, so that -1 can stand for no body."""
        return (np.asarray(values, np.int8),)


def body_arrays(positions: Floats, rotations: Floats) -> Arrays:
    """Return the keys that follow from the humanoid's joints, (T, 22, 3) and (T, 22, 4)."""
    wrists = list(humanoid.HAND)
    palms = positions[:, wrists] + quat.rotate(rotations[:, wrists], humanoid.PALM_FROM_HAND)
    return {
        "body/positions": positions,
        "body/rotations": rotations,
        "body/palms": palms.astype(positions.dtype),
    }


def _add_palms(arrays: Arrays, prefix: str) -> None:
    arrays |= body_arrays(arrays[prefix + "positions"], arrays[prefix + "rotations"])


_BODY = Record(
    "Body",
    Body,
    (
        Poses("joints", "float32[154]"),
        Array("offsets", "float32[66]", shape=(-1, 3)),
        _Sources("source", "uint8[22]", column=_SOURCE),
    ),
)

BODY = Stream(
    "body",
    Maybe("body", _BODY),
    (
        Table("body", _BODY.columns, "joint", "names"),
        Table("palms", (point_column("palms"),), "hand", ("left", "right")),
    ),
    complete=_add_palms,
    constants={"names": humanoid.NAMES, "source_names": SOURCE_NAMES.tolist()},
)
