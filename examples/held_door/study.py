"""Do people hurry when someone holds a door for them? A confederate opens one from three distances.

python study.py --input openxr --record p01.mcap
python study.py --input simulator:walker.toml --headless --record p00.mcap
"""

import argparse
import random
from pathlib import Path

import xrapp

DISTANCES = (6.0, 8.0, 10.0)
"""Metres from the door at which the participant is when the confederate sets about opening it."""
START, BEYOND = (0.0, 12.0), -1.0
PATIENCE = 60.0


def trial(run: xrapp.Run, number: int, distance: float) -> None:
    def is_within(metres: float) -> bool:
        return run.wait_until(lambda state: state.me.head.position[2] < metres, PATIENCE) is not None

    ada = run.character("Ada")
    ada.place((0.2, 0.55))
    ada.look_at(None)
    run.place(START)
    run.show_text("Please go through the door.", position=(0.0, 2.3, 6.0))
    run.mark("go", trial=number, distance=distance)
    run.wait(0.1)
    is_within(distance)
    ada.interact("front", then="hold")
    ada.look_at(run.state.me.name)
    run.mark("through" if is_within(BEYOND) else "missed", trial=number)
    ada.release()
    run.wait_for("door_closed", timeout=10)


parser = argparse.ArgumentParser(epilog="It also takes the options of `xrapp run`.", allow_abbrev=False)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--seed", type=int, default=0)
arguments, rest = parser.parse_known_args()
distances = [*DISTANCES] * arguments.repeats
random.Random(arguments.seed).shuffle(distances)

with xrapp.run(scene=Path(__file__).with_name("scene.toml"), command_line=rest) as run:
    run.describe(seed=arguments.seed)
    for number, distance in enumerate(distances, 1):
        trial(run, number, distance)
