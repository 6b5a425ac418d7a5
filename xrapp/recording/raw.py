"""What each device reported, in its own space, at its own rate and with its own time stamps."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from xrapp.recording.columns import StreamColumns, in_blocks
from xrapp.recording.device_clock import DeviceClock
from xrapp.recording.spool import Columns, Spool
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Frame
from xrapp.tracking.streams import MEASURED
from xrapp.tracking.streams.hands import HANDS
from xrapp.tracking.streams.markers import MARKERS

_STREAMS = {key: stream for stream in (*MEASURED, MARKERS) for key in stream.keys}


class Measurements:
    """Yields every measurement once, with its stream's key. Their times are known after the last."""

    def __init__(self, frames: Iterable[Frame], is_real_time: bool = False) -> None:
        """`is_real_time` says that the Frames' times are when they were read."""
        self._frames = frames
        self._headset, self._stage = DeviceClock(is_real_time), DeviceClock(is_real_time)
        self._places: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        newest: dict[str, float] = {}
        for frame in self._frames:
            for reading in (*frame.skipped, frame.measurement):
                stamp = reading.device_time
                place = self._headset.note(stamp, frame.time, reading.time)
                for stream in MEASURED:
                    for key, sample in zip(stream.keys, stream.samples(reading)):
                        if sample is not None and stamp != newest.get(key):
                            newest[key] = stamp
                            self._places[key].append(place)
                            yield key, sample
            for markers in frame.markers:
                self._places[MARKERS.key].append(self._stage.note(markers.time, frame.time, math.nan))
                yield MARKERS.key, markers

    def times(self) -> dict[str, tuple[Floats, Floats]]:
        """Return each stream's times on the ticks' time line, and its device's stamps."""
        headset, stage = self._headset.times(), self._stage.times()
        return {
            key: tuple((stage if key == MARKERS.key else headset)[:, places])
            for key, places in self._places.items()
        }


class RawColumns:
    """One person's streams, from one run of theirs or from several in turn."""

    def __init__(self, spool: Spool, prefix: str = "") -> None:
        self._spool, self._prefix = spool, prefix
        self._streams = {key: StreamColumns(stream, key) for key, stream in _STREAMS.items()}

    def add(self, frames: Iterable[Frame], clock: Callable[[Any], Any], is_real_time: bool) -> None:
        """`clock` takes the ticks' times to those of the output."""
        measurements, prefix = Measurements(frames, is_real_time), self._prefix
        for block in in_blocks(measurements):
            for key in dict.fromkeys(key for key, _ in block):
                stream = self._streams[key]
                arrays = stream.complete(stream.arrays([s for each, s in block if each == key]))
                self._spool.add({prefix + name: values for name, values in arrays.items()})
        for key, (times, stamps) in measurements.times().items():
            self._spool.add({f"{prefix}{key}/time": clock(times), f"{prefix}{key}/device_time": stamps})

    def columns(self) -> Columns:
        constants = {f"{HANDS.key}/{key}": np.array(names) for key, names in HANDS.constants.items()}
        streams = self._streams.values()
        labels = {self._prefix + key: names for each in streams for key, names in each.names().items()}
        return {**self._spool.arrays, **constants, **labels}


def raw_columns(
    frames: Iterable[Frame], spool: Spool, clock: Callable[[Any], Any], is_real_time: bool = False
) -> Columns:
    """Return the arrays of one run."""
    raw = RawColumns(spool)
    raw.add(frames, clock, is_real_time)
    return raw.columns()
