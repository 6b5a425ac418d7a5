"""The generated gait beside ACCAD's captures, stride by stride, and what the default library costs.

Each captured row is the median of the straight, steady strides in a range of speeds. The row below it is
generated at that speed, on the same actor's proportions, and measured by the same code.
"""

import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from motion_measures import footwork, pop, toe_depth
from scipy.signal import find_peaks

from xrapp.motion.bake.build import build_library
from xrapp.motion.bake.conform import resample
from xrapp.motion.bake.files import prepare_clips
from xrapp.motion.generated.library import generated_clips
from xrapp.motion.generated.route import Move, steer
from xrapp.motion.generated.synthesis import synthesise
from xrapp.motion.library import RATE, load_library, save_library
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, HAND, HIPS, LOWER_ARM, LOWER_LEG, TOES, UPPER_ARM, UPPER_LEG
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

LOCOMOTION = Path(__file__).resolve().parents[2] / "shared" / "data" / "locomotion"
GAITS = {"walk": (0.9, 1.7), "run": (2.3, 5.0), "walk backwards": (-1.4, -0.6)}
COLUMNS = {
    "Speed (m/s)": 2,
    "Steps a minute": 0,
    "Step (cm)": 0,
    "Width (cm)": 0,
    "Toe down (%)": 0,
    "Hip bob (cm)": 1,
    "Knee in mid-stance (deg)": 0,
    "Knee peak (deg)": 0,
    "Foot pitch range (deg)": 0,
    "Toe lift in mid-swing (cm)": 1,
    "Arm swing (deg)": 0,
    "Elbow (deg)": 0,
    "Pop (cm)": 1,
}
"""Each figure's name and decimals."""


def strides(clip: Clip) -> Iterator[list[float]]:
    """Yield the figures of each straight, steady stride of the left leg."""
    clip = resample(clip, RATE)
    joints = clip.positions()
    ahead = quat.rotate(quat.from_heading(quat.heading(clip.rotations[:, HIPS])), (0, 0, -1))
    peaks, _ = find_peaks(np.sum((joints[:, FOOT[0]] - joints[:, HIPS]) * ahead, axis=1), prominence=0.4)
    for start, end in pairwise(peaks):
        first, second = np.diff(joints[[start, (start + end) // 2, end], HIPS] * (1, 0, 1), axis=0)
        facing = quat.normalize(ahead[start:end].mean(axis=0))
        way = quat.normalize(first + second)
        if np.linalg.norm(first - second) < 0.2 * np.linalg.norm(first) and abs(way @ facing) > 0.95:
            yield _measure(joints[start : end + 1], way * np.sign(way @ facing))


def _measure(joints: Floats, ahead: Floats) -> list[float]:
    def bone(start: tuple[int, int], end: tuple[int, int]) -> Floats:
        return quat.normalize(joints[:, end[0]] - joints[:, start[0]])

    def bend(upper: Floats, lower: Floats) -> Floats:
        return np.degrees(np.arccos(np.clip(np.sum(upper * lower, axis=1), -1, 1)))

    def sweep(direction: Floats) -> float:
        return float(np.degrees(np.ptp(np.unwrap(np.arctan2(direction @ ahead, -direction[:, 1])))))

    seconds, length = (len(joints) - 1) / RATE, (joints[-1, HIPS] - joints[0, HIPS]) @ ahead
    knee = bend(bone(UPPER_LEG, LOWER_LEG), bone(LOWER_LEG, FOOT))
    toe, between = joints[:, TOES[0], 1], joints[:, FOOT[1]] - joints[:, FOOT[0]]
    # The ankles pass each other twice: in this foot's stance, and in its swing.
    apart, swinging = np.abs(between @ ahead), np.gradient(between @ ahead) * length < 0
    swing, stance = (np.argmin(np.where(mask, apart, np.inf)) for mask in (swinging, ~swinging))
    return [
        length / seconds,
        120 / seconds,
        50 * abs(length),
        100 * np.mean(between @ np.cross(ahead, (0, 1, 0))),
        100 * footwork(joints, RATE).down[0],
        100 * np.ptp(joints[:, UPPER_LEG, 1].mean(axis=1)),
        knee[stance],
        knee.max(),
        sweep(bone(FOOT, TOES)),
        100 * (toe[swing] - toe.min()),
        sweep(bone(UPPER_ARM, LOWER_ARM)),
        bend(bone(UPPER_ARM, LOWER_ARM), bone(LOWER_ARM, HAND)).mean(),
        100 * pop(joints, RATE),
    ]


def compare_strides() -> None:
    print("| Gait | Source | " + " | ".join(COLUMNS) + " |\n" + "|---" * (len(COLUMNS) + 2) + "|")
    actors = {folder.name: prepare_clips([folder]).clips for folder in sorted(LOCOMOTION.iterdir())}
    for gait, (slowest, fastest) in GAITS.items():
        for actor, clips in actors.items():
            real = [row for clip in clips for row in strides(clip) if slowest < row[0] < fastest]
            route = steer([Move(6.0, (0.0, -float(np.median(real, axis=0)[0])), face=0.0)])
            ours = list(strides(synthesise(gait, route, offsets=clips[0].offsets)))
            for source, rows in ((f"{actor}, {len(real)} strides", real), ("generated", ours)):
                cells = [f"{value:.{n}f}" for value, n in zip(np.median(rows, axis=0), COLUMNS.values())]
                print(f"| {gait} | {source} | " + " | ".join(cells) + " |")


def report_library() -> None:
    start = time.process_time()
    library = build_library(generated_clips())
    with tempfile.TemporaryDirectory() as folder:
        save_library(Path(folder) / "library.npz", library)
        made = time.process_time()
        load_library(Path(folder) / "library.npz")
        loaded = time.process_time()
    print(
        f"\nThe library: {len(library.clips)} clips, {library.seconds / 60:.1f} minutes, "
        f"made and saved in {made - start:.1f} s and loaded in {loaded - made:.2f} s of CPU time.\n"
    )
    print(
        "| Generated clips | Skate, median / worst (cm/s) | Pop, median / worst (cm) | Toe under floor (cm) |"
    )
    print("|---" * 4 + "|")
    for name, runs in (("without running", False), ("with running", True)):
        chosen = [c.positions() for c in library.clips if any(tag.name == "run" for tag in c.tags) == runs]
        skates = [100 * footwork(joints, RATE).skate for joints in chosen]
        pops = [100 * pop(joints, RATE) for joints in chosen]
        depth = 100 * max(toe_depth(joints, library.offsets) for joints in chosen)
        cells = [f"{np.median(values):.1f} / {max(values):.1f}" for values in (skates, pops)]
        print(f"| {name} | " + " | ".join(cells) + f" | {depth:.2f} |")


if __name__ == "__main__":
    if LOCOMOTION.is_dir():
        compare_strides()
    report_library()
