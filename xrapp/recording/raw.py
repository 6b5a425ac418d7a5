"""What each device reported, in its own space, at its own rate and with its own time stamps."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from xrapp.formats.npz import Arrays
from xrapp.hands import hand as hands
from xrapp.hands.hand import Hand
from xrapp.recording.arrays import MarkerColumns, in_blocks, pose_arrays
from xrapp.recording.spool import Columns, Spool
from xrapp.rig.humanoid import Side
from xrapp.tracking.frame import Controller, Frame

_CLOCK_JUMP = 1.0
"""Seconds by which a device's clock may part from the ticks before it counts as restarted."""


class Sample(NamedTuple):
    stream: str
    time: float
    """The device's stamp, moved by a constant onto the ticks' time line."""
    device_time: float
    value: Any


def samples(frames: Iterable[Frame]) -> Iterator[Sample]:
    """Yield every measurement once, however many ticks held it."""
    headset, stage, newest = _DeviceClock(), _DeviceClock(), math.nan
    for frame in frames:
        for stamp, head, pair, controllers in (*frame.skipped, frame.reading):
            if stamp == newest:
                continue
            newest, time = stamp, headset.place(stamp, frame.time)
            if head is not None:
                yield Sample("head", time, stamp, head)
            for side in Side:
                for stream, value in (("hand", pair[side]), ("controller", controllers[side])):
                    if value is not None:
                        yield Sample(f"{stream}/{side.label}", time, stamp, value)
        for markers in frame.markers:
            yield Sample("markers", stage.place(markers.time, frame.time), markers.time, markers)


def raw_columns(
    frames: Iterable[Frame], spool: Spool, clock: Callable[[Any], Any], prefix: str = ""
) -> Columns:
    """Return each stream's arrays under `prefix`. `clock` takes the ticks' times to those of the output."""
    markers = MarkerColumns(f"{prefix}markers/")
    for block in in_blocks(samples(frames)):
        for stream in dict.fromkeys(sample.stream for sample in block):
            _, times, stamps, values = zip(*(sample for sample in block if sample.stream == stream))
            key = f"{prefix}{stream}/"
            spool.add({key + "time": clock(np.array(times)), key + "device_time": np.array(stamps)})
            if stream == "markers":
                spool.add(markers.arrays(values))
            else:
                spool.add(_ARRAYS[stream.partition("/")[0]](key, values))
    return {**spool.arrays, **markers.names(), "hand/names": np.array(hands.NAMES)}


class _DeviceClock:
    def __init__(self) -> None:
        self._shift = math.nan

    def place(self, stamp: float, tick: float) -> float:
        if math.isnan(stamp):
            return tick
        if not abs(stamp + self._shift - tick) < _CLOCK_JUMP:
            self._shift = tick - stamp
        return stamp + self._shift


def _hands(prefix: str, values: Sequence[Hand]) -> Arrays:
    joints = np.array([hand.joints for hand in values])
    scalars = {
        name: np.array([getattr(hand, name) for hand in values]) for name in ("confidence", "valid", "scale")
    }
    arrays = {"positions": joints[..., :3], "rotations": joints[..., 3:], **scalars}
    return {prefix + key: array for key, array in arrays.items()}


def _controllers(prefix: str, values: Sequence[Controller]) -> Arrays:
    return {
        **pose_arrays(prefix, [each.grip for each in values]),
        **pose_arrays(prefix + "aim_", [each.aim for each in values]),
        prefix + "trigger": np.array([each.trigger for each in values], float),
        prefix + "squeeze": np.array([each.squeeze for each in values], float),
        prefix + "buttons": np.array([each.buttons for each in values], np.uint32),
    }


_ARRAYS: dict[str, Callable[[str, Any], Arrays]] = {
    "head": pose_arrays,
    "hand": _hands,
    "controller": _controllers,
}
