"""How near the shown body comes to an actor's, with the actor's own upper body as the body tracking.

Usage: python benchmarks/body_tracking.py. It shows what xrapp adds, not how good a headset's estimate is.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.motion.generated.library import default_library
from xrapp.rig.humanoid import FOOT, HAND, HIPS, LOWER_ARM, UPPER_ARM
from xrapp.world.scene import Scene
from xrapp.world.world import World

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "support"))

from acted import acted_frames  # noqa: E402

CLIPS = ("A03_Swing", "A05_PickUpBox", "A06_LiftBox", "A07_Crouch", "D3_ConversationGestures")
PARTS = {"hips": [HIPS], "shoulders": UPPER_ARM, "elbows": LOWER_ARM, "wrists": HAND, "feet": FOOT}


def main() -> None:
    folder = ROOT.parent / "shared" / "data" / "everyday" / "accad"
    takes = [acted_frames(folder / f"Female1_{name}.bvh", 90.0) for name in CLIPS]
    for is_tracked in (False, True):
        errors, seconds = [], []
        for frames, bodies in takes:
            world = World(Scene(), default_library())
            world.warm_up()
            for frame, truth in zip(frames[:1500], bodies):
                given = replace(frame, upper_body=frame.upper_body if is_tracked else None)
                began = time.thread_time()
                body = world.step(given).me.body
                seconds.append(time.thread_time() - began)
                if frame.time > 1:
                    errors.append(np.linalg.norm(body.positions - truth.positions, axis=1))
        means = 100 * np.mean(errors, axis=0)
        parts = ", ".join(f"{name} {means[list(joints)].mean():.1f}" for name, joints in PARTS.items())
        print(
            f"body tracking {is_tracked}: {parts} cm; a step takes {1e3 * np.median(seconds):.2f} ms of CPU"
        )


if __name__ == "__main__":
    main()
