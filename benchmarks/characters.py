"""How near to the asked distance a character stops, and what sixteen cost as they cross each other's ways.

Usage: python benchmarks/characters.py [TRIALS]
"""

import sys
import time
from pathlib import Path

import numpy as np

from xrapp.motion.generated.library import default_library

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import character_trials as trials
from door_trials import events, play, world_of

from xrapp.world.world import World


def timed(world: World, seconds: float, *orders: object) -> tuple[np.ndarray, list]:
    """Return each tick's processor time in ms, and the States."""
    marks: list[float] = []
    states = play(world, seconds, *orders, each=lambda *_: marks.append(time.thread_time()))
    return 1000 * np.diff(marks), states


def main() -> None:
    library, count = default_library(), int(sys.argv[1]) if len(sys.argv) > 1 else 200
    misses = 100 * np.array([trials.approach(library, seed) for seed in range(count)])
    print(f"{(misses < 5).sum()} of {count} stop within 5 cm")
    print(f"The miss in cm: median {np.median(misses):.1f}, worst {misses.max():.1f}")
    world, orders = trials.crossing(library, 16)
    world.warm_up()
    alone = np.median(timed(world_of(library), 3)[0])
    idle, _ = timed(world, 5)
    walking, states = timed(world, 8, *orders)
    states += play(world, 12)
    for name, ticks in (("standing", idle - alone), ("walking", walking - alone)):
        print(f"16 characters, {name}: {np.median(ticks):.2f} ms a tick, p99 {np.percentile(ticks, 99):.2f}")
    arrived = len(events(states, "character_arrived"))
    print(f"{arrived} of 16 arrive, and no two hips come nearer than {trials.least_gap(states):.2f} m")


if __name__ == "__main__":
    main()
