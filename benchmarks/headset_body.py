"""How near a body that sees only head and wrists comes to an actor's true pose.

Usage: python benchmarks/headset_body.py. Each clip starts a new body, which finds its own height.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from locomotion import LOCOMOTION, baked
from motion_measures import footwork, pop

from xrapp.motion.animator import Animator
from xrapp.motion.arms import Arms
from xrapp.motion.bake.conform import resample
from xrapp.motion.generated.library import default_library
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.motion.stature import Stature
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, HAND, HEAD, LOWER_ARM, LOWER_LEG, TOES, UPPER_ARM
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

LEGS = [*LOWER_LEG, *FOOT, *TOES]


class Take(NamedTuple):
    name: str
    rate: float
    truth: Floats
    """(T, 22, 3)."""
    goals: list[Goal]
    is_walk: bool


def take_of(clip: Clip, rate: float) -> Take:
    clip = resample(clip, rate)
    positions = clip.positions()
    bodies = [Body(np.hstack(frame), clip.offsets) for frame in zip(positions, clip.rotations)]
    goals = [Goal(head=body.eyes, wrists=(body.wrist(0), body.wrist(1))) for body in bodies]
    return Take(clip.name, rate, positions, goals, "_B" in clip.name)


def idles_and_walks(library: Library, rate: float = 90) -> list[Take]:
    return [take_of(clip, rate) for clip in library.clips if "_A" in clip.name or "_B" in clip.name]


def matched(library: Library, take: Take, wrists: bool = True) -> list[Body]:
    animator = Animator(library)
    return [animator.step(1 / take.rate, goal if wrists else Goal(head=goal.head)) for goal in take.goals]


def hung(library: Library, take: Take) -> list[Body]:
    """The peer: a standing pose of the right height that turns with the head, with the same arm IK."""
    stand = next(clip for clip in library.clips if "Stand" in clip.name).body(0)
    stature = Stature(stand.offsets.astype(float), float(stand.positions[HEAD, 1]))
    stature.set(float(np.percentile(take.truth[:, HEAD, 1], 90)))
    stature.advance(0.0, at_once=True)
    offsets, scale, arms, bodies = stature.offsets, stature.scale, Arms(), []
    for goal, head in zip(take.goals, take.truth[:, HEAD]):
        assert goal.head
        turn = quat.from_heading(goal.head.heading - stand.eyes.heading)
        positions = head + quat.rotate(turn, stand.positions - stand.positions[HEAD]) * scale
        joints = np.hstack([positions, quat.mul(turn, stand.rotations)])
        for side, wrist in enumerate(goal.wrists):
            arms.reach(1 / take.rate, side, wrist, 1.0, offsets, joints)
        bodies.append(Body(joints, offsets))
    return bodies


def report(name: str, takes: list[Take], method: Callable[[Take], list[Body]], wrists: bool = True) -> None:
    results = [method(take) for take in takes]
    shown = [np.array([body.positions for body in bodies]) for bodies in results]
    errors = [np.linalg.norm(positions - take.truth, axis=-1) for positions, take in zip(shown, takes)]
    walks = [index for index, take in enumerate(takes) if take.is_walk]
    misses, reachable = np.concatenate(errors)[:, HAND], []
    for take, positions, bodies in zip(takes, shown, results):
        arms = np.array([np.linalg.norm(b.offsets[[LOWER_ARM[0], HAND[0]]], axis=1).sum() for b in bodies])
        reachable.append(
            np.linalg.norm(take.truth[:, HAND] - positions[:, UPPER_ARM], axis=-1) <= arms[:, None]
        )
    within = np.concatenate(reachable)
    print(
        f"| {name} | {100 * np.concatenate(errors).mean():.2f} "
        f"| {100 * np.concatenate([errors[i][:, LEGS] for i in walks]).mean():.2f} "
        f"| {100 * np.concatenate(errors)[:, HEAD].max():.2f} "
        + (f"| {100 * misses[within].max():.2f} ({100 * within.mean():.0f} %) " if wrists else "| ")
        + f"| {100 * np.mean([footwork(shown[i], takes[i].rate).skate for i in walks]):.1f} "
        f"| {100 * np.median([pop(shown[i], takes[i].rate) for i in walks]):.1f} |"
    )


def median_step(library: Library, take: Take) -> float:
    animator, took = Animator(library), []
    for goal in take.goals:
        start = time.perf_counter()
        animator.step(1 / take.rate, goal)
        took.append(time.perf_counter() - start)
    return float(np.median(took))


def main() -> None:
    female, male = baked(LOCOMOTION / "female1"), baked(LOCOMOTION / "male1")
    print(
        "| Body | All joints (cm) | Knees, ankles and toes in walks (cm) | Head, worst (cm) "
        "| Reachable wrists, worst (cm) | Skate (cm/s) | Pop, typical walk (cm) |\n" + "|---" * 7 + "|"
    )
    for rate in (72, 120, 90):
        takes = idles_and_walks(male, rate)
        report(f"Male1 from Female1's library, {rate} Hz", takes, lambda take: matched(female, take))
    report("The same from the head alone", takes, lambda take: matched(female, take, False), wrists=False)
    report("A standing pose hung under the head", takes, lambda take: hung(female, take))
    report("Male1 from the generated library", takes, lambda take: matched(default_library(), take))
    report("Female1 from Male1's library", idles_and_walks(female), lambda take: matched(male, take))
    walk = next(take for take in takes if take.is_walk)
    print(f"\nA step with head and both wrists takes {1e6 * median_step(female, walk):.0f} us at the median.")


if __name__ == "__main__":
    main()
