"""From the study's recordings to a table with one row a trial, and a plot.

python analysis.py handover-*.mcap
"""

import json
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import xrapp

data = xrapp.load(*sys.argv[1:])  # All the recordings on the room's clock, each person from their own.
events = pd.DataFrame(map(json.loads, data["events/data"]))
events = events.assign(time=data["events/time"], event=data["events/name"])
cues = events[(events.event == "mark") & (events.label == "go")]
events["trial"] = cues.trial.reindex(events.index).ffill()


def first(event: str, person: str, trial: int) -> float:
    return events.time[(events.event == event) & (events.person == person) & (events.trial == trial)].min()


trials = pd.DataFrame(
    {
        "trial": int(cue.trial),
        "giver": cue.giver,
        "taker": cue.taker,
        "cue_s": cue.time,
        "picked_up_s": first("prop_grabbed", cue.giver, cue.trial),
        "taken_s": first("prop_grabbed", cue.taker, cue.trial),
        "released_s": first("prop_released", cue.giver, cue.trial),
    }
    for cue in cues.itertuples()
)
trials["both_hold_s"] = trials.released_s - trials.taken_s
trials.to_csv("trials.csv", index=False, float_format="%.4f")
print(trials.round(3).to_string(index=False))

figure, (paths, holds) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for giver, colour in zip(trials.giver.unique(), ("tab:blue", "tab:orange"), strict=False):
    own = trials[trials.giver == giver]
    for taken in own.taken_s.dropna():
        near = np.abs(data["time"] - taken) < 1.2
        paths.plot(data["time"][near] - taken, data["prop/cube/position"][near, 2], colour, alpha=0.6)
    holds.bar(own.trial, 1000 * own.both_hold_s, color=colour, label=f"{giver} gives")
paths.set(xlabel="Time from the taker's grasp (s)", ylabel="Cube across the table (m)")
holds.set(xlabel="Trial", ylabel="Both hold the cube (ms)", xticks=trials.trial)
figure.legend(loc="outside upper right", ncols=2)
figure.savefig("trials.png", dpi=120)
