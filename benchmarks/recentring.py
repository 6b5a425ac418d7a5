"""How well a recentre is found in the head's path alone: `python benchmarks/recentring.py`.

The heads are those of the real Quest capture and of motion-captured actors. Each path is first played as it
is, where any recentre is a false alarm. Then recentres are put into it at random moments.
"""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from xrapp.formats.clips.files import read_clips
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.motion.bake.conform import resample
from xrapp.spatial.pose import Pose
from xrapp_drivers.headset.recentring import HeadPath

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RATE, BEFORE, AFTER = 90, 20, 20
SIZES = {"2.5 m, 46 degrees": (2.5, 46.0), "10 cm, 5 degrees": (0.1, 5.0), "2 cm, 2 degrees": (0.02, 2.0)}


def captured(folder: str, pattern: str) -> Iterator[list[Pose]]:
    for path in sorted((DATA / folder).glob(pattern)):
        clip = resample(read_clips(path)[0], RATE)
        # Some files start with a frame in the T-pose.
        yield [clip.body(frame).eyes for frame in range(3, min(len(clip), 20 * RATE))]


def play(heads: list[Pose], move: Pose | None = None, is_announced: bool = False) -> tuple[Pose, int]:
    """Return what is left of a `move` at frame BEFORE, and the number of recentres that were reported."""
    path, left, count = HeadPath(), Pose(), 0
    for frame, head in enumerate(heads):
        if move is not None and frame == BEFORE:
            left = move @ left
        if is_announced and frame == BEFORE + 1:
            path.announce((BEFORE - 3) / RATE)
        correction, jumps = path.follow(frame / RATE, left @ head)
        left, count = (correction or Pose()) @ left, count + len(jumps)
    return left, count


def errors(
    paths: list[list[Pose]], metres: float, degrees: float, is_announced: bool
) -> list[tuple[float, float]]:
    """Return the centimetres at the head and the degrees by which tracking space ends up off."""
    random, found = np.random.default_rng(0), []
    paths = [heads for heads in paths if len(heads) > BEFORE + AFTER]
    for _ in range(200):
        heads = paths[random.integers(len(paths))]
        heads = heads[random.integers(len(heads) - BEFORE - AFTER) :][: BEFORE + AFTER]
        (x, _, z), way = heads[BEFORE].position, random.uniform(0, math.tau)
        turn = math.radians(degrees) * random.choice((-1, 1))
        moved = Pose.on_floor(x + metres * math.cos(way), z + metres * math.sin(way), turn)
        left, _ = play(heads, moved @ Pose.on_floor(-x, -z), is_announced)
        found.append((100 * math.dist(left.apply((x, 0, z)), (x, 0, z)), abs(math.degrees(left.heading))))
    return found


def main() -> None:
    capture = [frame.head for frame in read_capture(DATA / "hands" / "quest3_capture.json") if frame.head]
    sets = {
        "Quest capture": [capture],
        "walks and runs": list(captured("locomotion/female1", "*.bvh")),
        "another actor's": list(captured("locomotion/male1", "*.bvh")),
        "everyday movements": list(captured("everyday/accad", "*.bvh")),
        "CMU, held out": list(captured("everyday/cmu", "*1.bvh")),
    }
    for name, paths in sets.items():
        frames, began = sum(map(len, paths)), time.process_time()
        alarms = sum(play(heads)[1] for heads in paths)
        cost = (time.process_time() - began) / frames * 1e3
        print(f"{name}: {alarms} false alarms in {frames / RATE:.0f} s, {cost:.3f} ms a frame")
        for size, (metres, degrees) in SIZES.items():
            for is_announced in (True, False):
                found = np.array(errors(paths, metres, degrees, is_announced))
                (cm, turn), share = np.percentile(found, 95, axis=0), (found.max(axis=1) < 1).mean()
                print(
                    f"  {size:<18} {'a frame late' if is_announced else 'never told':<13}"
                    f"{share:6.1%} within 1 cm and 1 degree; p95 {cm:.2f} cm, {turn:.2f} degrees"
                )


if __name__ == "__main__":
    main()
