"""A user's own streams, such as a force sensor's: every sample, with its own time."""

from dataclasses import dataclass

import numpy as np

from xrapp.spatial.types import Floats
from xrapp.tracking.fields import Array, Many, Record, Text


@dataclass(slots=True, eq=False)
class LogBlock:
    """Some samples of one stream, all with the same keys."""

    name: str
    times: Floats
    """(N,) float64: when each was handed over, in seconds since the run began."""
    stamps: Floats
    """(N,) float64: the device's own time of each in seconds, or NaN."""
    values: dict[str, Floats]
    """(N, ...) float64 for each key."""


def _block(channels: tuple[tuple[str, Floats], ...], name: str, times: Floats, stamps: Floats) -> LogBlock:
    if any(len(each) != len(times) for each in (stamps, *(values for _, values in channels))):
        raise ValueError("a log's samples and times differ in number")
    return LogBlock(name, times, stamps, dict(channels))


_CHANNEL = Record(
    "Channel",
    lambda key, shape, values: (key, values.reshape(shape)),
    (
        Text("key", get=lambda item: item[0]),
        Array("shape", "uint32[]", get=lambda item: np.array(item[1].shape, np.uint32)),
        Array("values", "float64[]", get=lambda item: item[1]),
    ),
)
LOG_BLOCK = Record(
    "LogBlock",
    _block,
    (
        Text("name"),
        Array("times", "float64[]"),
        Array("stamps", "float64[]"),
        Many("channels", _CHANNEL, get=lambda block: block.values.items()),
    ),
)
