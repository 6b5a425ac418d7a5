"""From the study's recordings to a table with one row a trial, and a plot.

python analysis.py handover-*.mcap
"""

import json
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import xrapp

data = xrapp.load(*sys.argv[1:])  # All the recordings on the room's clock, each person from the best.
events = pd.DataFrame(map(json.loads, data["events/data"]))
events = events.assign(time=data["events/time"], own_time=data["events/own_time"], event=data["events/name"])
events["event"] = events.label.fillna(events.event)  # A mark goes by its label.

# A trial that a crash interrupted has several attempts, each known by the row of its "go".
gos = events[events.event == "go"]
events["attempt"] = events.index.to_series().where(events.event == "go").ffill()
times = events.groupby(["attempt", "person", "event"])[["time", "own_time"]].min()


def row(attempt: int, trial: int, giver: str, taker: str) -> dict[str, object]:
    def when(person: str, event: str, clock: str = "time") -> float:
        return times[clock].get((attempt, person, event), np.nan)

    def after_cue(person: str, event: str) -> float:
        """Both moments are one person's, so their own clock serves, and the network plays no part."""
        return when(person, event, "own_time") - when(person, "sound", "own_time")

    taken, released = when(taker, "prop_grabbed"), when(giver, "prop_released")
    return {
        "trial": int(trial),
        "giver": giver,
        "taker": taker,
        "pick_up_s": after_cue(giver, "prop_grabbed"),
        "take_s": after_cue(taker, "prop_grabbed"),
        "release_s": after_cue(giver, "prop_released"),
        "both_hold_s": released - taken,
        "taken_at_s": taken,
    }


last_attempts = gos.drop_duplicates("trial", keep="last").itertuples()
trials = pd.DataFrame(row(go.Index, go.trial, go.giver, go.taker) for go in last_attempts)
trials.to_csv("trials.csv", index=False, float_format="%.4f")
print(trials.round(3).to_string(index=False))

figure, (paths, holds) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for giver, colour in zip(trials.giver.unique(), ("tab:blue", "tab:orange"), strict=False):
    own = trials[trials.giver == giver]
    for taken in own.taken_at_s.dropna():
        near = np.abs(data["time"] - taken) < 1.6
        paths.plot(data["time"][near] - taken, data["prop/cube/position"][near, 2], colour, alpha=0.6)
    holds.bar(own.trial, 1000 * own.both_hold_s, color=colour, label=f"{giver} gives")
paths.set(xlabel="Time from the taker's grasp (s)", ylabel="Cube across the table (m)")
holds.set(xlabel="Trial", ylabel="Both hold the cube (ms)", xticks=trials.trial)
figure.legend(loc="outside upper right", ncols=2)
figure.savefig("trials.png", dpi=120)
