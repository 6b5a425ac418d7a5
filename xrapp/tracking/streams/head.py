"""The pose between the eyes."""

from dataclasses import replace

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.tracking.fields import POSE, Column, Maybe
from xrapp.tracking.stream import Arrays, Stream, Table

FASTEST = (8.0, 12.0)
"""Metres and radians a second. A head that goes faster was put there, and was never in between."""
_TRACKED = Column("tracked", ("source",), words=("inferred", "tracked"), assumed=True)


def _tell_source(arrays: Arrays, prefix: str) -> None:
    source = arrays["body/source"][:, humanoid.HEAD]
    is_there = np.isfinite(arrays[prefix + "position"][:, 0])
    arrays[prefix + "tracked"] = is_there & ((source < 0) | (source == Source.TRACKED))


HEAD = Stream("head", Maybe("head", POSE), (Table("head", (*POSE.columns, _TRACKED)),))
SHOWN_HEAD = replace(HEAD, complete=_tell_source)
