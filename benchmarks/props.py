"""Contact times, towers, noisy grasps, a pile that two people push, and what props cost a tick.

python benchmarks/props.py [contacts] [tower] [grasps] [pile] [cost]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

import numpy as np
from grasping import TABLE, TOP, Gripper, carry, pile, push_one_pile, tower, write_mug
from handovers import TICK, Member
from touching import TARGET, finger_at, meeting_error

from xrapp.spatial.springs import ease
from xrapp.world.objects.prop import Props
from xrapp.world.parts.contacts import Contacts

_SEEDS = range(1000, 1200)
"""None of these was used for tuning."""


def contacts() -> None:
    rng = np.random.default_rng(7)
    for speed in (0.05, 0.2, 0.7, 2.0):
        kinds = [(shape, how) for shape in ("box", "sphere", "cylinder") for how in ("add_shape", "add_prop")]
        errors = [abs(meeting_error(rng, shape, speed, how)) for shape, how in kinds * 8]
        print(f"{speed} m/s, {len(errors)} contacts: worst error {1000 * max(errors):.2f} ms", flush=True)


def stand() -> None:
    """A tower is kept awake for the whole minute, which a resting one would not be."""
    me = Member({"table": [TABLE], "prop": tower(10)})
    props, start = me.world.part(Props), np.array([each["position"] for each in tower(10)])
    for _ in range(round(60 / TICK)):
        props.loosen(*props.props)
        me.tick()
        me.frames.clear()
    drift = np.linalg.norm([each.pose.position for each in me.state.props] - start, axis=1).max()
    for z in np.arange(0.06, -0.08, -0.5 * TICK):
        me.tick(finger_at((0, TOP + 0.175, z)))
    left = sum(each.pose.position[1] > TOP + 0.05 for each in me.hold(4)[-1].props)
    print(f"Tower: {1000 * drift:.2f} mm of drift in a minute; after a push {left} of 9 are still stacked")


def grasps() -> None:
    with tempfile.TemporaryDirectory() as folder:
        mug = write_mug(Path(folder) / "mug.glb")
        outcomes = (carry(seed, mug) for seed in _SEEDS)
        rows = [(each.thing, each.is_carried, each.flew_off) for each in outcomes]
    for thing in ("cube", "ball", "mug"):
        _, carried, flown = zip(*(row for row in rows if row[0] == thing))
        print(f"{thing}: {sum(carried)} of {len(carried)} carried, {sum(flown)} flew off")
    print("Seeds that failed:", [seed for seed, row in zip(_SEEDS, rows) if row[1:] != (True, False)])


def shared_pile() -> None:
    apart, moved = np.transpose([push_one_pile(seed, pile(18, 3)) for seed in range(8)])
    print(f"Pile: they differ by up to {1000 * apart.max():.4f} mm; it moved {moved.min():.2f} m or more")


def cost() -> None:
    """The run is the same each time, so each tick counts with its least time of five."""
    for count in (0, 150):
        runs = [list(_box_of_cubes(count)) for _ in range(5)]
        phases, least = (
            np.array([phase for phase, _ in runs[0]]),
            np.min([[ms for _, ms in run] for run in runs], axis=0),
        )
        for phase in dict.fromkeys(phases):
            times = least[phases == phase]
            print(
                f"{count} cubes, {phase}: median {np.median(times):.3f} ms, mean {times.mean():.3f}, ", end=""
            )
            print(f"95th percentile {np.percentile(times, 95):.3f}", flush=True)


def _box_of_cubes(count: int) -> Iterator[tuple[str, float]]:
    """A hand takes two cubes off a packed box and digs for two more. Yield each tick's thread ms."""
    cubes = pile(150, 7, 0.025)
    me, spent = Member({"table": [TABLE], "prop": cubes[:count]}), []
    for side in range(4 * bool(count)):
        at, size = [0, TOP + 0.04, 0], [0.21, 0.08, 0.21]
        at[side % 2 * 2], size[side % 2 * 2] = (-0.1, 0.1)[side // 2], 0.01
        me.send("add_shape", **TARGET | {"id": f"side{side}", "position": at, "size": size})
    for part in (me.world.part(Contacts), me.world.part(Props)):
        part.warm_up()
        part.step = _timed(part.step, spent)
    gripper = Gripper(0.033, (1, 0, 0), (0, -1, 0))
    for cube in (149, 148, 122, 130)[: 1 + count]:
        start = np.array(cubes[cube]["position"]) + (0, 0.005, 0)
        for now in np.arange(0, 4.0, TICK):
            rise = 1 - ease(now, 0.5, 1.0) + ease(now, 1.3, 1.8)
            point = start + (0.3 * ease(now, 1.6, 2.2), 0.25 * rise, 0)
            spent.clear()
            me.tick(gripper.at(point, 0.055 - 0.025 * (ease(now, 1.0, 1.2) - ease(now, 2.2, 2.3))))
            is_held = any(each.holder for each in me.state.props)
            yield "moving one" if is_held else "loose" if me.state.shared else "at rest", 1000 * sum(spent)


def _timed(step, spent):
    def timed(tick):
        began = time.thread_time()
        step(tick)
        spent.append(time.thread_time() - began)

    return timed


if __name__ == "__main__":
    runs = {"contacts": contacts, "tower": stand, "grasps": grasps, "pile": shared_pile, "cost": cost}
    for name in sys.argv[1:] or runs:
        runs[name]()
