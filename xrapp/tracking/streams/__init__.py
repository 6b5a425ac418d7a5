"""What is tracked, one module a stream."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from xrapp.tracking.stream import Stream
from xrapp.tracking.streams.body import BODY
from xrapp.tracking.streams.controllers import CONTROLLERS
from xrapp.tracking.streams.face import FACE, Face
from xrapp.tracking.streams.gaze import GAZE, Gaze
from xrapp.tracking.streams.hands import HANDS, SHOWN_HANDS
from xrapp.tracking.streams.head import HEAD, SHOWN_HEAD
from xrapp.tracking.streams.upper_body import UPPER_BODY

OPTIONAL = (GAZE, FACE)
"""Streams beyond the pose, which go from a device to its Person with only a change of space.

The wire numbers them by their place here, so add one at the end, and give it a field below.
"""
MEASURED = (HEAD, HANDS, CONTROLLERS, *OPTIONAL, UPPER_BODY)
"""What a headset reports, in tracking space. A Frame and a Reading have each."""
SHOWN = (SHOWN_HEAD, SHOWN_HANDS, BODY, *OPTIONAL)
"""What a Person has, in world space."""

_GETTERS = [(stream, attrgetter(stream.slot.keyword)) for stream in OPTIONAL]


@dataclass(slots=True, eq=False, kw_only=True)
class OptionalSamples:
    """What a Frame, a Reading and a Person have of `OPTIONAL`. Each is None unless it was measured."""

    gaze: Gaze | None = None
    face: Face | None = None

    def optional(self) -> dict[Stream, Any]:
        """Return the samples that there are."""
        return {stream: sample for stream, get in _GETTERS if (sample := get(self)) is not None}
