"""Two people hand a cube to each other while an experimenter watches. All three run this file.

python study.py --host 9000 --observer --name Experimenter
python study.py --join 9000 --name Ann --input openxr
python study.py --join 9000 --name Bob --input simulator:bob.toml
"""

import argparse
from pathlib import Path

import xrapp

PLACES = {"Ann": (0.15, 0.925, 0.2), "Bob": (-0.15, 0.925, -0.2)}
PATIENCE = 15.0


def lead(run: xrapp.Run, trials: int) -> None:
    run.wait_until(lambda _: not any("right" in run.lost(name) for name in PLACES))
    run.start_recording("handover")
    run.wait(1.0)
    for trial in range(1, trials + 1):
        giver, taker = ("Ann", "Bob") if trial % 2 else ("Bob", "Ann")
        run.move("cube", PLACES[giver], rotation=(0, 0, 0, 1))
        run.wait(0.5)
        run.mark("go", trial=trial, giver=giver, taker=taker)
        if not run.wait_for("prop_released", person=taker, timeout=PATIENCE):
            run.mark("missed", trial=trial)
        run.wait(0.5)
    run.mark("end")
    run.stop_recording()
    run.wait(1.0)


def take_part(run: xrapp.Run) -> None:
    name = run.state.me.name
    run.describe(handedness="right")
    run.show_text("Please wait")
    while (mark := run.wait_for("mark")) and mark.data["label"] != "end":
        if mark.data["label"] == "go":
            run.beep()
            run.mark("beep", trial=mark.data["trial"])  # When the cue reached this person.
            run.show_text(
                "Hand the cube over" if mark.data["giver"] == name else "Take the cube, and put it down"
            )


parser = argparse.ArgumentParser(epilog="It also takes the options of `xrapp run`.", allow_abbrev=False)
parser.add_argument("--trials", type=int, default=20)
own, options = parser.parse_known_args()

with xrapp.run(scene=Path(__file__).with_name("scene.toml"), command_line=options) as run:
    if run.is_observer:
        lead(run, own.trials)
    else:
        take_part(run)
print("Recorded", *run.recordings)
