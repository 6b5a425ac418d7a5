"""A trial's analog channels, force plates and events as arrays, and back."""

import json
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.axes import METRES
from xrapp.formats.npz import Arrays, text_array
from xrapp.spatial.types import Floats
from xrapp.tracking.analog import Analog, ForcePlates, TrialEvent
from xrapp.tracking.trial import Trial

_PLATE_KEYS = {"types": 1, "corners": 3, "origins": 2, "channels": 2, "calibration": 3, "baseline": 1}
"""The numbers that describe plates, with their dimensions."""


def analog_arrays(trial: Trial) -> Arrays:
    """Return `analog/*`, `plates/*` and `events/*`, where the trial has any. They name no person."""
    arrays: Arrays = {}
    if analog := trial.analog:
        frames, samples, count = analog.values.shape
        arrays |= {
            "analog/names": np.array(analog.names, str),
            "analog/units": np.array(analog.units, str),
            "analog/time": trial.start_time + np.arange(frames * samples) / (trial.rate * samples),
            "analog/values": analog.values.reshape(-1, count),
        }
    if plates := trial.plates:
        arrays |= {f"plates/{key}": np.asarray(getattr(plates, key)) for key in _PLATE_KEYS}
        arrays["plates/length_unit"] = np.array(plates.length_unit)
    if events := sorted(trial.events, key=lambda each: each.time):
        details = [json.dumps({"label": e.label, "context": e.context}, ensure_ascii=False) for e in events]
        arrays |= {
            "events/time": np.array([each.time for each in events]),
            "events/name": text_array([each.label for each in events]),
            "events/context": text_array([each.context for each in events]),
            "events/data": text_array(details),
        }
    return arrays


def arrays_analog(path: Path, arrays: Arrays, times: Floats, rate: float) -> Analog | None:
    """Return the channels, if they cover the frames at `times` (T,)."""
    if "analog/values" not in arrays:
        return None
    values, names = arrays["analog/values"], _texts(arrays, "analog/names")
    if values.ndim != 2 or values.shape[1] != len(names) or values.dtype.kind not in "fiu":
        raise XrappError(f"{path} needs analog/values to be numbers, with a column for each of analog/names.")
    clock, samples = np.ravel(arrays.get("analog/time", ())), len(values) // len(times)
    if not (
        values.size
        and len(values) == samples * len(times) == len(clock)
        and clock.dtype.kind in "fiu"
        and np.abs(clock[::samples] - times).max() < 0.5 / rate
    ):
        warn(f"The analog channels of {path} are left out, since analog/time does not cover its frames.")
        return None
    blanks = ("",) * len(names)
    units = (_texts(arrays, "analog/units") + blanks)[: len(names)]
    return Analog(
        names, units, blanks, values.astype(np.float32, copy=False).reshape(len(times), samples, -1)
    )


def arrays_plates(path: Path, arrays: Arrays) -> ForcePlates | None:
    if "plates/types" not in arrays:
        return None
    found = [arrays.get(f"plates/{key}", np.array("")) for key in _PLATE_KEYS]
    types, corners, origins, channels, calibration, baseline = found
    unit = "".join(_texts(arrays, "plates/length_unit"))
    if not (
        all(
            a.ndim == n and a.dtype.kind in "fiu" and max(a.shape) < 256
            for a, n in zip(found, _PLATE_KEYS.values())
        )
        and (corners.shape, origins.shape, baseline.shape) == ((len(types), 4, 3), (len(types), 3), (2,))
        and np.isfinite(baseline).all()
        and unit in METRES
    ):
        raise XrappError(f"The arrays under plates/ in {path} are not laid out as xrapp writes them.")
    first, last = map(int, baseline)
    return ForcePlates(types, corners, origins, channels, calibration, (first, last), unit)


def arrays_events(arrays: Arrays) -> tuple[TrialEvent, ...]:
    """Return a lab's events. Those of a run have no context, and may be on another clock than its markers."""
    times = np.ravel(arrays.get("events/time", ()))
    rows = zip(times.tolist(), _texts(arrays, "events/name"), _texts(arrays, "events/context"))
    return tuple(TrialEvent(*row) for row in rows if times.dtype.kind in "fiu" and abs(row[0]) < 1e12)


def _texts(arrays: Arrays, key: str) -> tuple[str, ...]:
    return tuple(map(str, np.ravel(arrays.get(key, ())).tolist()))
