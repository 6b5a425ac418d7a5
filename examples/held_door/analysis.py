"""From recordings to a table with one row a trial: the participant's speed before and after the door opened.

python analysis.py p01.mcap p02.mcap
"""

import json
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import xrapp

UNDER_WAY = 11.0
"""Metres from the door at which the participant has got going."""


def trials(file: str) -> Iterator[dict[str, object]]:
    data = xrapp.load(file)
    time, (x, z) = data["time"], data["head/position"][:, [0, 2]].T
    events = pd.DataFrame(map(json.loads, data["events/data"]))
    events = events.assign(time=data["events/time"], event=data["events/name"])

    def speed(start: float, end: float) -> float:
        """Return the mean over the straight way, since the path of a head also holds its sway."""
        way = np.hypot(*(np.diff(np.interp([start, end], time, each)) for each in (x, z))).item()
        return way / (end - start) if end > start + 0.5 else np.nan

    for through in events[events.label == "through"].itertuples():
        go = events[(events.label == "go") & (events.trial == through.trial)].iloc[0]
        ticks = (time > go.time) & (time <= through.time)
        under_way, at_the_door = (time[ticks & (z < metres)][0] for metres in (UNDER_WAY, 0.0))
        opened = events[
            (events.event == "door_opened") & events.time.between(go.time, at_the_door)
        ].time.min()
        yield {
            "file": file,
            "trial": int(go.trial),
            "distance": go.distance,
            "opened_at_m": np.interp(opened, time, z),
            "speed_before": speed(under_way, opened),
            "speed_after": speed(opened, at_the_door),
        }


table = pd.DataFrame(row for file in sys.argv[1:] for row in trials(file))
table.to_csv("held_door.csv", index=False)
print(table.groupby("distance")[["opened_at_m", "speed_before", "speed_after"]].mean().round(2))
