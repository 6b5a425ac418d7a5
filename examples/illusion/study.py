"""The virtual hand illusion: does an avatar's hand feel like one's own when it is late, or in another place?

python study.py --participant 7 --avatar you.glb --input openxr --record p07.mcap
python study.py --input simulator:participant.toml
"""

import argparse
from pathlib import Path

import xrapp

DESIGN = {"delay": [0.0, 0.4], "offset": [0.0, 0.1]}
INSTRUCTIONS = "Tap the ball with your right hand, again and again, and watch your hand. Questions follow."
STATEMENTS = {
    "ownership": "It felt as if the virtual hand was my own hand.",
    "agency": "It felt as if I was causing the virtual hand's movements.",
    "control": "It felt as if I had more than one right hand.",
}

parser = argparse.ArgumentParser(epilog="It also takes the options of `xrapp run`.", allow_abbrev=False)
parser.add_argument("--participant", default="1")
parser.add_argument("--induction", type=float, default=60, help="seconds of tapping in each trial")
own, options = parser.parse_known_args()

with xrapp.run(
    scene=Path(__file__).with_name("scene.toml"), command_line=options, hand_controls=False
) as run:
    for trial in run.trials(
        DESIGN, order="counterbalanced", participant=own.participant, output="illusion.csv"
    ):
        run.ask(f"Round {trial.number} of {trial.count}. {INSTRUCTIONS}", button="Start")
        head = run.state.me.head
        eyes = xrapp.Pose(head.position, xrapp.Pose.on_floor(0, 0, head.heading).rotation)
        run.add("ball", eyes.apply((0.12, -0.35, -0.42)), shape="sphere", size=0.16, fixed=True)
        run.distort(delay=trial["delay"], offset=eyes.rotate((-trial["offset"], 0, 0)), hands="right")
        taps, end = 0, run.state.time + own.induction
        while run.wait_for("contact_start", id="ball", finger="index", timeout=max(end - run.state.time, 0)):
            run.beep(440, 0.05)
            taps += 1
        run.distort()
        run.remove("ball")
        run.mark("questions")
        answers = {
            key: run.ask(text, scale=(-3, 3), labels=("Disagree", "Neither", "Agree"), id=key)
            for key, text in STATEMENTS.items()
        }
        trial.result(taps=taps, **answers)
    run.ask("That was all. Thank you!", timeout=2)
