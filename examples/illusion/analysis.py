"""From illusion.csv to illusion.png: each statement's rating by delay and offset.

python analysis.py
"""

import matplotlib.pyplot as plt
import pandas as pd

STATEMENTS = ["ownership", "agency", "control"]

trials = pd.read_csv("illusion.csv")
print(trials.groupby(["delay", "offset"])[STATEMENTS].mean().round(2).to_string())

figure, panels = plt.subplots(1, 3, figsize=(9, 3.5), sharey=True, layout="constrained")
for panel, statement in zip(panels, STATEMENTS):
    for offset, rows in trials.groupby("offset"):
        ratings = rows.groupby("delay")[statement].agg(["mean", "sem"]).fillna(0)
        label = f"{100 * offset:.0f} cm"
        panel.errorbar(
            1000 * ratings.index, ratings["mean"], ratings["sem"], fmt="o-", capsize=3, label=label
        )
    panel.set(
        title=statement.capitalize(), xlabel="Delay (ms)", xticks=1000 * ratings.index, ylim=(-3.3, 3.3)
    )
panels[0].set(ylabel="Agreement (mean and standard error)")
panels[-1].legend(title="Offset")
figure.savefig("illusion.png", dpi=120)
