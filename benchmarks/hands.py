"""The cost and accuracy of the hand code, on the real Quest capture: `python benchmarks/hands.py`."""

import statistics
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands import skeleton
from xrapp.hands.follower import HandFollower
from xrapp.hands.generated.build import build_left_hand
from xrapp.hands.hand import TIPS, Hand
from xrapp.hands.hinges import LINKS, best_root, from_hinges, to_hinges
from xrapp.hands.model import builtin_hand
from xrapp.hands.poses import controller_hand
from xrapp.spatial.pose import Pose

CAPTURE = Path(__file__).resolve().parents[2] / "shared" / "data" / "hands" / "quest3_capture.json"


def microseconds(call: Callable[[], object]) -> float:
    call()
    return statistics.median(timeit.repeat(call, number=10, repeat=200)) / 10 * 1e6


def sent_wrist(hand: Hand) -> Pose:
    return Pose(best_root(LINKS[hand.side], float(hand.scale), hand.joints), hand.wrist.rotation)


def tip_misses(hands: list[Hand], wrist_of: Callable[[Hand], Pose]) -> str:
    fitted = [from_hinges(h.side, wrist_of(h), to_hinges(h, wrist_of(h))[0], h.scale) for h in hands]
    misses = np.linalg.norm([(a.positions - b.positions)[list(TIPS)] for a, b in zip(fitted, hands)], axis=2)
    return f"{misses.mean() * 1e3:.2f} mm mean, {misses.max() * 1e3:.2f} mm max"


def main() -> None:
    hands = [hand for frame in read_capture(CAPTURE) for hand in frame.hands if hand]
    hand = hands[300]
    side, wrist, angles = hand.side, hand.wrist, to_hinges(hand)[0]
    follower, model = HandFollower(side), builtin_hand(side)
    calls: dict[str, Callable[[], object]] = {
        "from_hinges": lambda: from_hinges(side, wrist, angles),
        "the same in plain numpy": lambda: skeleton.rest_poses(side, angles),
        "to_hinges": lambda: to_hinges(hand),
        "HandFollower.step": lambda: follower.step(1 / 90, hand),
        "controller_hand": lambda: controller_hand(side, wrist, 0.3, 0.5, True),
        "HandModel.matrices": lambda: model.matrices(hand),
    }
    rows = {name: f"{microseconds(call):.1f} us" for name, call in calls.items()}
    rows["fingertips from hinges, the capture's wrist"] = tip_misses(hands, lambda each: each.wrist)
    rows["fingertips from hinges, the wrist a room sends"] = tip_misses(hands, sent_wrist)
    start = time.process_time()
    triangles = len(build_left_hand().triangles)
    rows["generating the hand"] = f"{time.process_time() - start:.1f} s, {triangles:,} triangles"
    for name, figure in rows.items():
        print(f"{name:<46}{figure}")


if __name__ == "__main__":
    main()
