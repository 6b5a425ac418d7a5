"""How soon, and how clearly, does a person see a brief star?"""

import argparse

import xrapp

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--participant", default="P01")
own, options = parser.parse_known_args()

design = {"x": [-0.6, 0.6], "seconds": [0.05, 0.3], "pause": [1.0, 1.8]}

with xrapp.run(command_line=options, camera="first") as run:
    run.preload("star.png")
    for trial in run.trials(design, participant=own.participant, output="results.csv"):
        run.ask("Look at the cross. Pinch as soon as you see a star.", button="Start")
        run.show("cross", text="+", position=(0, 1.6, -2), size=0.3, colour=(0, 0, 0))
        run.wait(trial["pause"])
        star = run.show("star", "star.png", position=(trial["x"], 1.6, -2), seconds=trial["seconds"])
        run.mark("star")
        pinch = run.wait_for("pinch_start", timeout=3)
        run.hide()
        clarity = run.ask("How clearly did you see it?", scale=5, labels=("Not at all", "Very"))
        trial.result(reaction_time=pinch.time - star.onset if pinch else None, clarity=clarity)
