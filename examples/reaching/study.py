"""Reaching with reaction times: rest a finger on the start, and at the cue touch the target.

python study.py --participant 7 --input openxr --record p07.mcap
python study.py --input simulator:participant.toml
"""

import argparse
import math

import xrapp

DESIGN = {"distance": [0.15, 0.25], "size": [0.03, 0.06], "foreperiod": [0.6, 1.0, 1.4]}
INSTRUCTIONS = "Hold your right fingertip in the blue ball. At GO, touch the red ball as fast as you can."

parser = argparse.ArgumentParser(epilog="It also takes the options of `xrapp run`.", allow_abbrev=False)
parser.add_argument("--participant", default="1")
parser.add_argument("--repeats", type=int, default=5)
own, options = parser.parse_known_args()

with xrapp.run(command_line=options, hand_controls=False) as run:
    trials = run.trials(DESIGN, repeats=own.repeats, participant=own.participant, output="reaching.csv")
    run.ask(INSTRUCTIONS, button="Start")
    head = run.state.me.head  # Everything is laid out from the eyes, so it suits any height and a chair.
    eyes = xrapp.Pose(head.position, xrapp.Pose.on_floor(0, 0, head.heading).rotation)
    start = eyes.apply((0.1, -0.3, -0.3))
    run.add("start", start, shape="sphere", size=0.04, colour=(0.1, 0.3, 0.9), fixed=True)

    def from_start() -> float:
        """A lost hand gives NaN, and so has neither arrived nor left."""
        return math.dist(run.joints("right").positions[10], start)

    for trial in trials:
        run.wait_until(lambda _: from_start() < 0.02)
        place = eyes.apply((0.1, -0.3, -0.3 - trial["distance"]))
        run.add("target", place, shape="sphere", size=trial["size"], colour=(0.9, 0.1, 0.1), fixed=True)
        if run.wait_until(lambda _: from_start() > 0.03, timeout=trial["foreperiod"]):
            trial.result(outcome="early")
        else:
            cue = run.show("cue", text="GO", position=eyes.apply((0.1, -0.25, -0.7)), seconds=0.4)
            run.mark("go")
            left = run.wait_until(lambda _: from_start() > 0.03, timeout=2)
            if touch := left and run.wait_for("contact_start", id="target", timeout=2, hand="right"):
                # The cue's onset is when it was on the display, and a contact's time lies between ticks.
                reaction, movement = left.time - cue.onset, touch.time - left.time
                trial.result(outcome="hit", reaction_s=reaction, movement_s=movement)
            else:
                trial.result(outcome="miss")
        run.remove("target")
        run.wait(0.8)
    run.ask("That was all. Thank you!", timeout=2)
