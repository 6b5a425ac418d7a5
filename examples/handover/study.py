"""Two people hand a cube to each other while an experimenter watches. All three run this file.

python study.py --host 9000 --observer --name Experimenter
python study.py --join 9000 --name Ann --input openxr
python study.py --join 9000 --name Bob --input simulator:bob.toml
"""

import argparse
from pathlib import Path

import xrapp

PLACES = {"Ann": (0.15, 0.925, 0.2), "Bob": (-0.15, 0.925, -0.2)}


def ending(run: xrapp.Run, seconds: float, taker: str = "") -> str:
    """Wait until `taker` lets the cube go, someone crashes or loses their link, or the time is up."""
    endings = {("prop_released", taker): "done"} | {("peer_left", name): "left" for name in PLACES}
    before = run.state

    def found(state: xrapp.State) -> str:
        keys = ((each.name, each.data.get("person", each.data.get("name"))) for each in state.events)
        return "" if state is before else next(filter(None, map(endings.get, keys)), "")

    return found(run.state) if run.wait_until(found, seconds) else "missed"


def lead(run: xrapp.Run, pair: str, count: int) -> None:
    outcome = "left"
    run.start_recording("handover")
    for trial in run.trials([{}], repeats=count, participant=pair, output="handover.csv"):
        while True:  # An interrupted trial is repeated when both are back, and Ann begins.
            if outcome == "left" or ending(run, 0.5) == "left":
                run.wait_until(lambda _: not any("right" in run.lost(name) for name in PLACES))
                run.mark("again")
                taker, giver = PLACES
            giver, taker = taker, giver
            run.move("cube", PLACES[giver], rotation=(0, 0, 0, 1))
            if (outcome := ending(run, 1.0)) != "left":
                run.mark("go", trial=trial.number, giver=giver, taker=taker)
                if (outcome := ending(run, 60.0, taker)) != "left":
                    break
        trial.result(giver=giver, outcome=outcome)
    run.wait(0.5)
    run.mark("end")
    run.stop_recording()
    run.wait(1.0)


parser = argparse.ArgumentParser(epilog="It also takes the options of `xrapp run`.", allow_abbrev=False)
parser.add_argument("--pair", default="1")
parser.add_argument("--trials", type=int, default=20)
own, options = parser.parse_known_args()

with xrapp.run(scene=Path(__file__).with_name("scene.toml"), command_line=options) as run:
    if run.is_observer:
        lead(run, own.pair, own.trials)
    else:
        run.show_text("Please wait")
        while (mark := run.wait_for("mark").data)["label"] != "end":
            if mark["label"] == "go":
                run.beep()
                run.show_text(
                    "Hand it over" if mark["giver"] == run.state.me.name else "Take it, and put it down"
                )
print("Recorded", *run.recordings)
