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


class Interrupted(Exception):
    """Someone has crashed, or lost their link."""


def watch(run: xrapp.Run, seconds: float, taker: str = "") -> bool:
    """Wait for `seconds`, or until `taker` lets the cube go. Return whether they did."""

    def has_let_go(state: xrapp.State) -> bool:
        if any(event.name == "peer_left" and event.data["name"] in PLACES for event in state.events):
            raise Interrupted
        return any(event.name == "prop_released" and event.data["person"] == taker for event in state.events)

    return run.wait_until(has_let_go, seconds) is not None


def gather(run: xrapp.Run) -> None:
    run.wait_until(lambda _: not any("right" in run.lost(name) for name in PLACES))


def lead(run: xrapp.Run, trials: int) -> None:
    gather(run)
    run.start_recording("handover")
    run.mark("again")
    run.wait(1.0)
    (giver, taker), trial = PLACES, run.shared.get("trial", 1)  # The room knows, if we have crashed.
    while trial <= trials:
        try:
            run.move("cube", PLACES[giver], rotation=(0, 0, 0, 1))
            watch(run, 0.5)
            run.mark("go", trial=trial, giver=giver, taker=taker)
            run.mark("done" if watch(run, PATIENCE, taker) else "missed", trial=trial)
            giver, taker, trial = taker, giver, trial + 1
            run.share(trial=trial)
            watch(run, 0.5)
        except Interrupted:  # The trial is repeated when both are back, and Ann begins.
            gather(run)
            run.mark("again")
            run.wait(1.0)
            giver, taker = PLACES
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
            run.mark("beep", trial=mark.data["trial"])  # Unlike the sound, this is in everyone's file.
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
