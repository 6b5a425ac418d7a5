"""Skate, pops, speed and stopping of a character on seeded random stick courses.

Usage: python benchmarks/locomotion.py [COURSES]. Each figure is the worst of all courses.
"""

import math
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from motion_measures import footwork, pop, toe_depth

from xrapp.motion.animator import Animator
from xrapp.motion.bake.files import bake
from xrapp.motion.generated.library import default_library
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.rig.humanoid import HIPS
from xrapp.spatial.types import Floats

LOCOMOTION = Path(__file__).resolve().parents[2] / "shared" / "data" / "locomotion"
GAITS = {"walk": (0.4, 1.7), "run": (2.2, 4.0)}
"""The range of wanted speeds in m/s."""
STEADY_SPEEDS = (0.15, 0.3, 0.5, 0.8, 1.1, 1.4, 1.8, 2.2, 2.8, 3.4, 4.0, 5.0)
AT_REST = 0.1
"""A stop has settled once the hips stay below this many m/s."""


class Leg(NamedTuple):
    seconds: float
    goal: Goal


class Run(NamedTuple):
    positions: Floats
    legs: list[tuple[slice, Goal]]
    step_seconds: Floats


def course(seed: int, speeds: tuple[float, float], legs: int = 12) -> list[Leg]:
    """Return stick moves in any direction, with every fourth a stop and some sideways or backwards."""
    random, result = np.random.default_rng(seed), [Leg(0.5, Goal())]
    for index in range(1, legs + 1):
        speed, way = random.uniform(*speeds), random.uniform(-math.pi, math.pi)
        facing = math.nan
        if random.random() < 0.2:
            speed, facing = max(0.6 * speed, speeds[0]), way + random.choice([-0.5, 0.5, 1.0]) * math.pi
        goal = Goal((-speed * math.sin(way), -speed * math.cos(way)), facing)
        result.append(Leg(random.uniform(1.0, 4.0), goal) if index % 4 else Leg(2.0, Goal()))
    return result


def drive(library: Library, legs: list[Leg], rate: float) -> Run:
    animator, spans, took = Animator(library), [], []
    positions: list[Floats] = []
    for seconds, goal in legs:
        spans.append((slice(len(positions), len(positions) + round(seconds * rate)), goal))
        for _ in range(round(seconds * rate)):
            start = time.perf_counter()
            body = animator.step(1 / rate, goal)
            took.append(time.perf_counter() - start)
            positions.append(body.positions)
    return Run(np.array(positions), spans, np.array(took))


def settling(run: Run, rate: float) -> float:
    """Return the longest time that a stop takes to settle."""
    speeds = np.linalg.norm(np.gradient(run.positions[:, HIPS, ::2], axis=0), axis=-1) * rate
    stops = [speeds[span][:-1] for span, goal in run.legs[1:] if goal.velocity == (0, 0)]
    return max(np.flatnonzero(stop > AT_REST).max(initial=-1) + 1 for stop in stops) / rate


def speed_error(library: Library, speed: float, rate: float) -> float:
    """Return the relative error of the hips' speed over two seconds, after a second and a half."""
    hips = drive(library, [Leg(3.5, Goal((0.0, -speed)))], rate).positions[-round(2 * rate) - 1 :, HIPS]
    return abs(float(np.linalg.norm(hips[-1, ::2] - hips[0, ::2])) / 2 / speed - 1)


def report(name: str, library: Library, courses: int, rates: tuple[int, ...] = (72, 90, 120)) -> None:
    for gait, speeds in GAITS.items():
        for rate in rates:
            runs, feet = [drive(library, course(seed, speeds), rate) for seed in range(courses)], []
            for run in runs:  # Standing would flatter the skate, so only the moving legs count.
                moving = np.zeros(len(run.positions), bool)
                for span, goal in run.legs:
                    moving[span] = goal.velocity != (0, 0)
                feet.append(footwork(run.positions, rate, moving))
            down = [share for each in feet for share in each.down]
            steady = [speed for speed in STEADY_SPEEDS if (speed < 2) == (gait == "walk")]
            print(
                f"| {name} | {gait} | {rate} | {100 * max(each.skate for each in feet):.1f} "
                f"| {100 * min(down):.0f} to {100 * max(down):.0f} "
                f"| {100 * max(toe_depth(run.positions, library.offsets) for run in runs):.2f} "
                f"| {100 * max(pop(run.positions, rate) for run in runs):.2f} "
                f"| {100 * max(speed_error(library, speed, rate) for speed in steady):.1f} "
                f"| {max(settling(run, rate) for run in runs):.2f} "
                f"| {1e6 * np.median(np.concatenate([run.step_seconds for run in runs])):.0f} |"
            )


def report_clips(library: Library) -> None:
    """The peer: the captured clips themselves, as medians over the clips."""
    for gait, letter in (("walk", "_B"), ("run", "_C")):
        clips = [(clip.positions(), clip.rate) for clip in library.clips if letter in clip.name]
        feet = [footwork(*clip) for clip in clips]
        skate, down = np.median([f.skate for f in feet]), np.median([f.down for f in feet])
        print(
            f"| ACCAD's own clips, median | {gait} | 60 | {100 * skate:.1f} | {100 * down:.0f} | "
            f"| {100 * np.median([pop(*clip) for clip in clips]):.2f} | | | |"
        )


def baked(folder: Path) -> Library:
    return bake([folder]).library


def main() -> None:
    courses = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    print(
        "| Library | Gait | Hz | Skate (cm/s) | Toe down (%) | Toe under floor (cm) | Pop (cm) "
        "| Speed error (%) | Stop (s) | Median step (us) |\n" + "|---" * 10 + "|"
    )
    report("generated", default_library(), courses)
    if LOCOMOTION.is_dir():
        library = baked(LOCOMOTION)
        report("ACCAD", library, courses)
        report_clips(library)


if __name__ == "__main__":
    main()
