"""How near a body that sees only head and wrists comes to everyday captures: sitting, lying and the rest.

Usage: python benchmarks/postures.py. Every third clip of each kind was held out from all tuning.
"""

import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from headset_body import take_of
from locomotion import LOCOMOTION
from motion_measures import footwork

from xrapp.formats.clips.files import convert_files, open_file
from xrapp.motion.animator import Animator
from xrapp.motion.bake.cleaning import cut
from xrapp.motion.generated.library import default_library
from xrapp.rig.humanoid import HAND

RATE = 60
# By the start of a clip's name. Those that climb or stand on something are left out: the floor is level.
KINDS = {
    "": r"0[13]_|09_10|14_(2[1-3]|3[3-6])",
    "Lie, crawl": r"A(08|09|10|11|12)|D4",
    "Sit": r"14_(2[7-9]|3[0-2])",
    "Bend, squat": r"A0[5-7]|D5|02_(04|06|10)|14_1[2789]",
    "Dance": r"05_",
    "Play ball": r"06_|1[01]_",
    "Walk, run, skip": r"0[89]_|02_0[1-3]|A1[3-5]",
    "Stand, gesture": r"",
}


def measure(path: Path) -> tuple[float, float, float, float]:
    """Return the mean error and the lowest joint in cm, the skate in cm/s, and the median step in us."""
    clip = convert_files([open_file(path)])[0].clips[0]
    take = take_of(cut(clip, round(0.2 * clip.rate), min(round(20.2 * clip.rate), len(clip))), RATE)
    animator = Animator(default_library())
    for _ in range(RATE):
        animator.step(1 / RATE, take.goals[0])
    bodies, took = [], []
    for goal in take.goals:
        start = time.perf_counter()
        bodies.append(animator.step(1 / RATE, goal))
        took.append(time.perf_counter() - start)
    shown = np.array([body.positions for body in bodies], float)
    lowest = np.delete(shown, HAND, axis=1)[..., 1].min()  # A wrist is wherever it is tracked.
    error = np.linalg.norm(shown - take.truth, axis=-1).mean()
    return 100 * error, 100 * lowest, 100 * footwork(shown, RATE).skate, 1e6 * float(np.median(took))


def main() -> None:
    Animator(default_library()).warm_up()
    found = defaultdict(list)
    for path in sorted((LOCOMOTION.parent / "everyday").rglob("*.bvh")):
        name = path.stem.removeprefix("Female1_")
        if kind := next(kind for kind, start in KINDS.items() if re.match(start, name)):
            found[kind].append(measure(path))
    rows = {kind: (np.array(found[kind]), np.arange(len(found[kind])) % 3 == 2) for kind in KINDS if kind}
    figures, held = zip(*list(rows.values())[2:])
    rows["All upright"] = np.concatenate(figures), np.concatenate(held)
    print("| Clips | Held out (cm) | Tuned on (cm) | Lowest joint (cm) | Skate (cm/s) | Step (us) |")
    print("|---" * 6 + "|")
    for kind, (each, is_held) in rows.items():
        error, lowest, skate, took = each.T
        print(
            f"| {kind} ({len(each)}) | {error[is_held].mean():.1f} | {error[~is_held].mean():.1f} "
            f"| {lowest.min():.1f} | {np.nanmean(skate):.1f} | {took.mean():.0f} |"
        )


if __name__ == "__main__":
    main()
