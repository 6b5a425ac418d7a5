"""The trunk and arms as a headset's body tracking gives them. It has no legs: those are never measured."""

from dataclasses import dataclass

from xrapp.rig import humanoid
from xrapp.spatial.types import Floats
from xrapp.tracking.fields import Column, Maybe, Number, Poses, Record
from xrapp.tracking.stream import Stream, Table

JOINT_COUNT = humanoid.UPPER_LEG[0]


@dataclass(slots=True, eq=False)
class UpperBody:
    """The humanoid's joints before the legs, on the device's own bones."""

    joints: Floats
    """(14, 7) float32: position in metres, then rotation, which is the identity in the humanoid's T-pose."""
    confidence: float = 1.0


_UPPER_BODY = Record(
    "UpperBody",
    UpperBody,
    (
        Poses("joints", f"float32[{7 * JOINT_COUNT}]"),
        Number("confidence", column=Column("confidence", ("confidence",), 3)),
    ),
)

UPPER_BODY = Stream(
    "upper_body",
    Maybe("upper_body", _UPPER_BODY),
    (Table("upper_body", _UPPER_BODY.columns, "joint", "names"),),
    constants={"names": humanoid.NAMES[:JOINT_COUNT]},
)
