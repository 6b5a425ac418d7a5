"""A stimulus as plain data: what is shown to the local person, where, and since when."""

from typing import Any, Literal, NamedTuple, get_args

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Quat, Vec3
from xrapp.tracking.fields import Choice, Number, Point, Record, Rotation, Text

StimulusKind = Literal["text", "image", "video", "model"]
Placement = Literal["world", "head", "panorama"]


class Stimulus(NamedTuple):
    """Text and pictures are flat, centred on the pose, and seen from its +Z."""

    id: str
    number: int
    """It counts the run's stimuli from 1, and tells apart two that have one id."""
    kind: StimulusKind
    source: str
    """The text, or the absolute path of the file."""
    pose: Pose
    """In world space, whatever the placement."""
    size: Vec3
    """A picture's width and height in metres, the height of a text's line, or a model's three scales."""
    colour: Vec3 = (1.0, 1.0, 1.0)
    """Of text, in sRGB."""
    placement: Placement = "world"
    """A flat one on the `head` covers all else. A `panorama` replaces the scenery, with its middle to -Z."""
    start: float = 0.0
    """The time of the first State that holds it, from which a video plays."""


def _stimulus(position: Vec3, rotation: Quat, **fields: Any) -> Stimulus:
    return Stimulus(pose=Pose(position, rotation), **fields)


STIMULUS = Record(
    "Stimulus",
    _stimulus,
    (
        Point("position", get="pose.position"),
        Rotation("rotation", get="pose.rotation"),
        *(Number("size", "float64[3]"), Number("colour", "float64[3]"), Number("start")),
        Number("number", "uint32"),
        *(Choice("kind", values=get_args(StimulusKind)), Choice("placement", values=get_args(Placement))),
        *(Text("id"), Text("source")),
    ),
)
