"""Seeded trials of a character at a door, an ablation of the interaction features, and a trip through BVH.

Usage: python benchmarks/doors.py [TRIALS [PART...]]
The parts are generated, accad, captures, ablation and bvh.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from motion_measures import footwork, pop, stretch

from xrapp.interact.interaction import Interaction
from xrapp.interact.takes import generated_takes
from xrapp.motion import floor
from xrapp.motion.bake.build import build_library
from xrapp.motion.bake.files import bake, prepare_clips
from xrapp.motion.generated.library import default_library, generated_clips
from xrapp.motion.goal import Guide
from xrapp.motion.library import Library
from xrapp.motion.root import Root
from xrapp.motion.steering import Steering
from xrapp.motion.touches import COLUMNS, is_contact, touches_of
from xrapp.rig import humanoid
from xrapp.world.parts.interactions import Interactions

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
import door_trials as trials
from door_captures import pull_on_the_spot
from rigs import Rig

LOCOMOTION = Path(__file__).resolve().parents[2] / "shared" / "data" / "locomotion"


class Result(NamedTuple):
    passed: bool
    seconds: float
    mean_miss: float
    worst_miss: float
    stretch: float
    clearance: float
    limbs: float
    rest: float
    lean: float
    skate: float
    down: float
    pop: float
    tick: float


def run_trial(library: Library, seed: int) -> Result:
    case = trials.seeded_trial(seed)
    world = trials.world_of(library, case.start, door=[case.door])
    states, marks = trials.play(world, 0.2), []
    states += trials.interact(world, seconds=15, each=lambda *_: marks.append(time.thread_time()))
    seconds, ending = len(marks) / trials.RATE, [name for name, _ in trials.events(states, *trials.ENDINGS)]
    states += trials.play(world, 0.5)
    held = np.array([any(state.doors[0].held) for state in states[18 : 17 + len(marks)]])
    joints, misses = trials.joints(states), trials.misses(states)
    feet = footwork(joints, trials.RATE)
    # Beside a wall, the arms and feet that a character starts with need a moment to make room.
    limbs = trials.limb_gaps(case, states[18 + 9 :]).min()
    return Result(
        ending == ["interaction_end"]
        and held.sum() >= 0.3 * trials.RATE
        and trials.went_through(case, states)
        and limbs > 0,
        seconds,
        misses.mean() if held.any() else 0.0,
        misses.max(initial=0.0),
        stretch(joints, states[-1].me.body.offsets),
        trials.trunk_clearance(case, states),
        limbs,
        trials.longest_rest(states) if case.kind == "push" and held.any() else 0.0,
        trials.backward_lean(states[18 : 17 + len(marks)])[held].max(initial=0.0),
        feet.skate,
        min(feet.down),
        pop(joints, trials.RATE),
        float(np.median(np.diff(marks)[held])) if held.any() else np.nan,
    )


def report(name: str, library: Library, count: int) -> None:
    each = Result(*np.array([run_trial(library, seed) for seed in range(count)]).T)
    print(
        f"| {name} | {each.passed.sum():.0f} of {count} | {each.seconds.max():.1f} "
        f"| {100 * each.mean_miss.max():.2f} / {100 * each.worst_miss.max():.2f} "
        f"| {1000 * each.stretch.max():.3f} "
        f"| {100 * each.clearance.min():.1f} | {100 * each.limbs.min():.1f} "
        f"| {each.rest.max():.2f} | {each.lean.max():.0f} "
        f"| {100 * each.skate.max():.1f} | {each.down.min():.2f} "
        f"| {100 * each.pop.max():.2f} | {1000 * np.nanmedian(each.tick):.2f} |",
        flush=True,
    )
    if not each.passed.all():
        print("Failed seeds:", np.flatnonzero(each.passed == 0), file=sys.stderr)


def _move_with_the_clip(
    self: Steering, dt: float, root: Root, velocity: complex, turn: float, *_: object
) -> None:
    root.velocity = velocity * floor.turn(root.heading)
    root.position += root.velocity * dt
    root.heading += turn * dt


def ablate(library: Library, count: int, takes: bool, features: bool) -> tuple[float, float, float]:
    """With no warping and no IK: how often the right kind and hand play at the grab, and the palm's miss."""
    guide = Interaction.guide

    def ablated(self: Interaction, dt: float, obstacles: np.ndarray) -> Guide:
        full = guide(self, dt, obstacles)
        if not takes:
            return Guide(path=full.path)
        return full if features else replace(full, weights=dict.fromkeys(COLUMNS, 0.0))

    rows = []
    with (
        patch.object(Steering, "move_root", _move_with_the_clip),
        patch.object(Interaction, "guide", ablated),
        patch.object(Interaction, "pose", lambda *_: None),
        patch.object(Interaction, "_crouch", lambda *_: 0.0),
    ):
        for case in map(trials.seeded_trial, range(count)):
            world = trials.world_of(library, case.start, door=[case.door])
            trials.play(world, 0.2)
            state = trials.play(world, 15, trials.Command.of("interact", id="front"), until=["door_grabbed"])[
                -1
            ]
            database, plan = world.me.animator.database, world.part(Interactions).visit.interaction.plan
            playing = touches_of(database.clips[database.clip_of[world.me.animator.player.frame]])
            is_right = [(touch.kind, touch.hands) for touch in playing] == [(case.kind, plan.hands)]
            rows.append((is_right, trials.misses([state]).mean()))
    right, misses = np.array(rows).T
    return right.mean(), float(np.median(misses)), float(np.percentile(misses, 90))


def through_bvh() -> tuple[str, Library]:
    """Write the door takes for another actor on another rig, and bake them with no TOML file."""
    offsets = humanoid.DEFAULT_OFFSETS * 0.92
    offsets[[*humanoid.LOWER_LEG, *humanoid.FOOT]] *= 1.05
    offsets[humanoid.HIPS, 1] += 0.05 * 0.92 * 0.82
    takes = [take for take in generated_takes(offsets) if take.name.startswith(("push,", "pull,"))]
    rig = Rig(scheme="mixamo", up="+z", rest="a-pose", order="YXZ", twist_bones=True, root_on_floor=True)
    with tempfile.TemporaryDirectory() as folder:
        for index, take in enumerate(takes):
            rig.write(Path(folder) / f"{index:02}.bvh", take)
        baked = prepare_clips([Path(folder)]).clips
    errors, right = [], 0
    for take, clip in zip(takes, baked, strict=True):
        true, found = ([tag for tag in each.tags if is_contact(tag)] for each in (take, clip))
        right += [(tag.name, tag.joint) for tag in true] == [(tag.name, tag.joint) for tag in found]
        errors += [max(abs(a.start - b.start), abs(a.end - b.end)) for a, b in zip(true, found)]
    title = f"Door takes from BVH ({right} of {len(takes)} tagged right, within {max(errors):.2f} s)"
    return title, build_library([*generated_clips(), *baked])


def on_the_spot(count: int = 12) -> tuple[str, Library]:
    """Bake noisy pulls on the spot from BVH with no TOML file. The seeds were held out from tuning."""
    takes = [pull_on_the_spot(200 + seed) for seed in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        for index, (take, _) in enumerate(takes):
            Rig(scheme="mixamo", up="+z", rest="a-pose").write(Path(folder) / f"{index:02}.bvh", take)
        baked = prepare_clips([Path(folder)]).clips
    errors = [
        max(abs(tag.start - true.start), abs(tag.end - true.end))
        for (_, true), clip in zip(takes, baked, strict=True)
        for tag in clip.tags
        if (tag.name, tag.joint) == (true.name, true.joint)
    ]
    title = f"Pulls on the spot ({len(errors)} of {count} tagged right, within {max(errors):.2f} s)"
    return title, build_library([*generated_clips(), *baked[:3]])


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    parts = sys.argv[2:] or ["generated", "accad", "captures", "bvh", "ablation"]
    libraries = [("Generated", default_library())] * ("generated" in parts)
    if "accad" in parts and LOCOMOTION.is_dir():
        libraries.append(("ACCAD", bake([LOCOMOTION]).library))
    if "captures" in parts:
        libraries.append(on_the_spot())
    if "bvh" in parts:
        libraries.append(through_bvh())
    print(
        "| Library | Passed | Longest (s) | Palm miss, mean / worst (cm) | Stretch (mm) "
        "| Trunk clearance (cm) | Limb clearance (cm) | Pusher's rest (s) | Backward lean (degrees) "
        "| Skate (cm/s) | Toe down | Pop (cm) | Tick while holding (ms) |"
    )
    print("|---" * 13 + "|")
    for name, library in libraries:
        report(name, library, count)
    if "ablation" in parts:
        print("\n| No warping, no IK | Right kind and hand | Palm to handle, median / 90 % (cm) |")
        print("|---|---|---|")
        for name, takes, features in (
            ("Locomotion only", False, False),
            ("Takes, matched on feet and path", True, False),
            ("Takes, with the interaction features", True, True),
        ):
            right, median, high = ablate(default_library(), count, takes, features)
            print(f"| {name} | {100 * right:.0f} % | {100 * median:.1f} / {100 * high:.1f} |", flush=True)


if __name__ == "__main__":
    main()
