"""The Box and Block test of manual dexterity: blocks are moved over a partition, one at a time, for a minute.

    python study.py --input openxr --hand right --table p07.csv --record p07.mcap
    python study.py --input simulator:stand_in.toml --seconds 7

The sizes are those of Mathiowetz et al. (1985). Their norms do not apply to blocks that cannot be felt.
"""

import argparse
import csv
import math
import random
from dataclasses import dataclass
from pathlib import Path

import xrapp

TABLE, AHEAD = 0.75, -0.4
"""Metres: the height of the box's floor, and the z of its middle."""
LENGTH, DEPTH, RIM, PARTITION, WOOD = 0.537, 0.254, 0.075, 0.152, 0.01
BLOCK, BLOCKS = 0.025, 150
READY = 3.0
"""Seconds to read the instruction."""
COLOURS = [(0.85, 0.15, 0.12), (0.12, 0.35, 0.85), (0.95, 0.8, 0.1), (0.15, 0.65, 0.25)]
THUMB_TIP, INDEX_TIP = 5, 10
COLUMNS = [
    "block",
    "grabbed_s",
    "released_s",
    "transfer_s",
    "path_m",
    "peak_aperture_m",
    "grip_aperture_m",
    "scored",
]


@dataclass
class Transfer:
    block: str
    grabbed: float
    peak_aperture: float
    """Metres between the tips of the thumb and the index finger, at their widest in the reach before."""
    grip_aperture: float
    position: tuple[float, float, float]
    path: float = 0.0


def build(run, side):
    """The blocks are on the side of the tested hand, which is -1 for the left and 1 for the right."""

    def board(id, x, z, size, base=TABLE, colour=(0.8, 0.68, 0.48)):
        run.add(id, (x, base + size[1] / 2, AHEAD + z), size=size, colour=colour, fixed=True)

    board("table", 0, 0, (1.0, 0.04, 0.6), TABLE - 0.04, (0.45, 0.42, 0.4))
    board("partition", 0, 0, (WOOD, PARTITION, DEPTH - 2 * WOOD))
    for end in (-1, 1):
        board(f"end {end}", end * (LENGTH - WOOD) / 2, 0, (WOOD, RIM, DEPTH - 2 * WOOD))
        board(f"side {end}", 0, end * (DEPTH - WOOD) / 2, (LENGTH, RIM, WOOD))
    lots = random.Random(1)  # Everyone gets the same box.
    for number in range(BLOCKS):
        layer, row, column = number // 49, number // 7 % 7, number % 7
        position = (side * (0.035 + 0.033 * column), TABLE + BLOCK * (layer + 0.5), AHEAD + 0.033 * (3 - row))
        turn = lots.uniform(-0.15, 0.15)
        rotation = (0, math.sin(turn), 0, math.cos(turn))
        run.add(f"block {number}", position, size=BLOCK, colour=lots.choice(COLOURS), rotation=rotation)


def measure(run, hand, seconds):
    """Yield a row for each block that the hand takes and lets go of within the time."""
    side, start = (1 if hand == "right" else -1), run.state.time
    transfer, peak, scored = None, 0.0, set()
    for state in run:
        if state.time - start > seconds:
            return
        shown = state.me.hands[side > 0]
        tips = shown.hand.positions[[THUMB_TIP, INDEX_TIP]] if shown else [(math.nan,) * 3] * 2
        aperture = math.dist(*tips)
        peak = max(peak, aperture)
        places = {prop.id: prop.pose.position for prop in state.props}
        if transfer:
            transfer.path += math.dist(transfer.position, places[transfer.block])
            transfer.position = places[transfer.block]
        for event in state.events:
            if event.data.get("hand") != hand or event.data.get("person") != state.me.name:
                continue
            if event.name == "prop_grabbed":
                transfer = Transfer(event.data["id"], event.time, peak, aperture, places[event.data["id"]])
            elif event.name == "prop_released" and transfer:
                # A block counts if the fingertips have crossed the partition, even if it then bounces out.
                counts = transfer.block not in scored and all(tip[0] * side < 0 for tip in tips)
                scored |= {transfer.block} if counts else set()
                times = (transfer.grabbed - start, event.time - start, event.time - transfer.grabbed)
                lengths = (transfer.path, transfer.peak_aperture, transfer.grip_aperture)
                yield [transfer.block, *(round(each, 4) for each in times + lengths), int(counts)]
                transfer, peak = None, 0.0


parser = argparse.ArgumentParser(epilog="It also takes the options of `xrapp run`.", allow_abbrev=False)
parser.add_argument("--hand", choices=("left", "right"), default="right")
parser.add_argument("--seconds", type=float, default=60.0)
parser.add_argument("--table", type=Path, default="transfers.csv")
own, options = parser.parse_known_args()
if own.table.exists():
    parser.error(f"{own.table} is there already. Name another file with --table.")

score = 0
with xrapp.run(command_line=options) as run, own.table.open("x", newline="", buffering=1) as file:
    table = csv.writer(file)
    table.writerow(COLUMNS)
    build(run, 1 if own.hand == "right" else -1)
    run.show_text(f"At the beep, move the blocks across with your {own.hand} hand, one at a time")
    run.wait_until(lambda _: own.hand not in run.lost())
    run.wait(READY)
    run.show_text("")
    run.beep()
    run.mark("go", hand=own.hand)
    for row in measure(run, own.hand, own.seconds):
        table.writerow(row)
        score += row[-1]
    run.beep()
    run.mark("stop", score=score)
    run.show_text(f"{score} blocks")
    run.wait(1.0)
print(f"Score: {score} blocks. Each transfer is in {own.table}.")
