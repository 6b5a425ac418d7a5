"""From reaching.csv to reaching.png: reaction times, and movement times by Fitts's law.

python analysis.py
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

trials = pd.read_csv("reaching.csv")
print(trials.outcome.value_counts().to_string())
hits = trials[trials.outcome == "hit"].assign(bits=lambda rows: np.log2(rows.distance / rows["size"] + 1))

figure, panels = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
for panel, factor, time in zip(panels, ("foreperiod", "bits"), ("reaction_s", "movement_s")):
    # Each participant counts once, with their median.
    means = hits.groupby([factor, "participant"])[time].median().groupby(factor).mean()
    print(means.round(3).to_string())
    panel.plot(hits[factor], 1000 * hits[time], ".", color="0.7")
    panel.plot(means.index, 1000 * means, "o-")
    panel.set_ylim(0, 1200 * hits[time].max())
panels[0].set(xlabel="Foreperiod (s)", ylabel="Reaction time (ms)")
panels[1].set(xlabel="Index of difficulty (bits)", ylabel="Movement time (ms)")
figure.savefig("reaching.png", dpi=120)
