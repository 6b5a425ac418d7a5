"""The stretch of a recording that each trial took, from the events that begin and end it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.npz import text_array
from xrapp.spatial.types import Floats
from xrapp.world.state import Event


def trial_arrays(events: Sequence[tuple[float, Event]]) -> dict[str, NDArray[Any]]:
    """Return a row for each person's each attempt, from events in order of time. An open end is infinite."""
    rows: list[dict[str, Any]] = []
    latest: dict[str, dict[str, Any]] = {}
    for time, event in events:
        if (
            event.name not in ("trial_start", "trial_end")
            or type((data := event.data).get("trial")) is not int
        ):
            continue
        person, is_start = str(data.get("person")), event.name == "trial_start"
        row = latest.pop(person, None)
        if row is None and not is_start:  # The take began within this trial.
            rows.append(row := _row(data, -math.inf))
        if row is not None:
            row |= {"end": time, "finished": not is_start and data.get("results") is not None}
        if is_start:
            rows.append(latest.setdefault(person, _row(data, time)))
    if not rows:
        return {}
    rows.sort(key=lambda row: row["start"])
    arrays = {
        f"trials/{key}": np.array([row[key] for row in rows])
        for key in ("number", "start", "end", "finished")
    }
    return arrays | {"trials/person": text_array([row["person"] for row in rows])}


def trial_at(times: Floats, numbers: NDArray[Any], starts: Floats, ends: Floats) -> Floats:
    """Return the number of the latest trial that holds each time, or NaN between trials."""
    ends = ends.copy()
    for index in np.flatnonzero(numbers[1:] == numbers[:-1]).tolist():  # The same trial of another person.
        ends[index + 1] = max(ends[index : index + 2])
    latest = np.searchsorted(starts, times, side="right") - 1
    return np.where((latest >= 0) & (times < ends[latest]), numbers[latest], np.nan)


def _row(data: dict[str, Any], start: float) -> dict[str, Any]:
    number = min(max(data["trial"], 0), 2**31)
    return {
        "person": str(data.get("person")),
        "number": number,
        "start": start,
        "end": math.inf,
        "finished": False,
    }
