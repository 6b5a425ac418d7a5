"""A Trial as the arrays of an `.npz` file, and back."""

from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.markers.analog_arrays import analog_arrays, arrays_analog, arrays_events, arrays_plates
from xrapp.formats.markers.labels import decode_labels, make_unique
from xrapp.formats.markers.points import check_size, is_rate
from xrapp.formats.npz import Arrays
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import Trial, short_names, subject_of


def trial_arrays(trial: Trial) -> Arrays:
    """Return `time`, `frame` and `markers/*`, and any outputs, channels, plates and events."""
    arrays: Arrays = {
        "time": trial.times,
        "frame": trial.frame_numbers,
        "markers/names": np.array(short_names(trial.names), str),
        "markers/subjects": np.array([subject_of(name) for name in trial.names], str),
        "markers/positions": trial.positions,
        "markers/unlabelled": trial.unlabelled,
    }
    if trial.outputs:
        arrays["outputs/names"] = np.array(short_names(list(trial.outputs)), str)
        arrays["outputs/values"] = np.stack(list(trial.outputs.values()), axis=1)
        arrays["outputs/units"] = np.array([trial.output_units.get(name, "m") for name in trial.outputs], str)
    if trial.body_names:
        arrays["markers/body_names"] = np.array(trial.body_names, str)
        arrays["markers/body_positions"], arrays["markers/body_rotations"] = (
            trial.bodies[..., :3],
            trial.bodies[..., 3:],
        )
    return arrays | analog_arrays(trial)


def arrays_trial(path: Path, arrays: Arrays) -> Trial:
    """Return the trial that `arrays` hold. Uneven times take the nearest row at their usual rate."""
    clock = "markers/time" if "markers/time" in arrays else "time"
    if clock not in arrays or not {"markers/positions", "markers/unlabelled"} & set(arrays):
        raise XrappError(f"{path} holds no markers: it needs time, markers/names and markers/positions.")
    time = arrays[clock]
    if time.ndim != 1 or time.dtype.kind not in "fiu" or not (np.diff(time.astype(float)) > 0).all():
        raise XrappError(f"{path} needs {clock} to be seconds that rise from row to row.")
    check_size(path, len(time), 1)
    rate, rows = _steady_clock(path, time.astype(np.float64))

    def table(key: str, count: int | None, width: int) -> Floats:
        values = arrays.get(key, np.empty((len(time), 0, width)))
        shape = (len(time), values.shape[1] if count is None and values.ndim == 3 else count, width)
        if values.shape != shape or values.dtype.kind not in "fiu":
            raise XrappError(f"{path} has {key} of shape {values.shape}, and needs numbers of shape {shape}.")
        check_size(path, len(rows), max(len(values[0]), 1))
        with np.errstate(over="ignore"):
            steady = values[rows].astype(np.float32, copy=False)
        steady[(rows < 0)[:, None] | ~np.isfinite(steady).all(axis=-1)] = np.nan
        return steady

    names, subjects = marker_names(arrays), _texts(arrays, "markers/subjects")
    bodies = _texts(arrays, "markers/body_names")
    poses = [table("markers/body_positions", len(bodies), 3), table("markers/body_rotations", len(bodies), 4)]
    outputs = _texts(arrays, "outputs/names")
    if len(set(subjects)) == 1 and subjects[0]:
        outputs = [name if ":" in name else f"{subjects[0]}:{name}" for name in outputs]
    numbers = arrays.get("frame", np.empty(0))
    return Trial(
        path.stem,
        rate,
        tuple(names),
        table("markers/positions", len(names), 3),
        table("markers/unlabelled", None, 3),
        dict(zip(outputs, table("outputs/values", len(outputs), 3).swapaxes(0, 1))),
        {name: unit for name, unit in zip(outputs, _texts(arrays, "outputs/units")) if unit != "m"},
        tuple(bodies),
        np.concatenate(poses, axis=-1),
        start_time=float(time[0]),
        first_frame=int(numbers[0]) if numbers.shape == time.shape and numbers.dtype.kind in "iu" else 1,
        analog=arrays_analog(path, arrays, time[0] + np.arange(len(rows)) / rate, rate),
        plates=arrays_plates(path, arrays),
        events=arrays_events(arrays),
    )


def marker_names(arrays: Arrays) -> list[str]:
    """Return the markers' full and unique names, with the subjects that `trial_arrays` set apart."""
    names, subjects = _texts(arrays, "markers/names"), _texts(arrays, "markers/subjects")
    if len(subjects) == len(names):
        names = [f"{who}:{name}" if who and ":" not in name else name for who, name in zip(subjects, names)]
    return make_unique(names)


def _texts(arrays: Arrays, key: str) -> list[str]:
    stored = np.ravel(arrays.get(key, ())).tolist()
    return decode_labels(stored) if stored and isinstance(stored[0], bytes) else list(map(str, stored))


def _steady_clock(path: Path, time: Floats) -> tuple[float, np.typing.NDArray[np.intp]]:
    """Return the usual rate, and the row nearest to each of its ticks, or -1 where none is near."""
    if len(time) == 1:
        return 100.0, np.zeros(1, np.intp)
    steps = np.diff(time)
    usual = steps[steps < 1.5 * np.median(steps)]
    rate = float(f"{1 / usual.mean():.7g}") if len(usual) else 0.0
    if not is_rate(rate) or not (time[-1] - time[0]) * rate < 20 * len(time) + 1000:
        raise XrappError(f"{path} has times that are far from any steady rate. They must be seconds.")
    ticks = time[0] + np.arange(round((time[-1] - time[0]) * rate) + 1) / rate
    rows = np.searchsorted((time[1:] + time[:-1]) / 2, ticks)
    return rate, np.where(np.abs(time[rows] - ticks) < 0.9 / rate, rows, -1)
