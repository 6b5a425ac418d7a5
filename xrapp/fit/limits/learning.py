"""From samples to a limit for each joint: pooling, refusals, outliers, the margin and the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from xrapp.errors import XrappError, suggest, warn
from xrapp.fit.limits.angles import learn_box, learn_cone
from xrapp.fit.limits.cloud import find_outliers
from xrapp.fit.limits.held_out import COVERAGE, FOLDS, Learner, compare_kinds, folds_of, hold_out
from xrapp.fit.limits.samples import PAUSE, Samples
from xrapp.fit.limits.surface import learn_surface
from xrapp.formats.limits_file import LearnedLimit
from xrapp.progress import track
from xrapp.rig.limits.joints import BALL_JOINTS, GIRDLE_JOINTS, LIMIT_JOINTS, twin_of
from xrapp.rig.limits.limit import mirror
from xrapp.spatial.types import Floats, Ints

MIN_SAMPLES = 200
NARROW = 0.25
"""A limit that allows less than this share of a normal range gets a warning."""
KINDS = ("surface", "cone", "box")

_PROTOCOL = "docs/limits.md has a two-minute protocol."


@dataclass(eq=False)
class Learned:
    limits: dict[str, LearnedLimit] = field(default_factory=dict)
    report: list[str] = field(default_factory=list)


def choose_joints(text: str) -> list[str]:
    """Return the joints for a list such as `shoulders,neck,leftFoot`, or for `all`."""
    groups = {"all": list(BALL_JOINTS)} | {joint: [joint] for joint in LIMIT_JOINTS}
    for joint, ball in LIMIT_JOINTS.items():
        groups.setdefault(ball.group + ("" if twin_of(joint) == joint else "s"), []).append(joint)
    groups["scapulae"] = groups["scapulas"]
    plain = {name.casefold().removesuffix("s"): joints for name, joints in groups.items()}
    chosen: list[str] = []
    for name in map(str.strip, text.split(",")):
        if name.casefold().removesuffix("s") not in plain:
            raise XrappError(f"There are no joints called {name!r}. {suggest(name, groups)}")
        chosen += plain[name.casefold().removesuffix("s")]
    return list(dict.fromkeys(chosen))


def learn_limits(
    samples: Samples, kind: str = "surface", pool: bool = True, margin: float = 0.0, compare: bool = False
) -> Learned:
    """Learn a limit for each joint, grown until it holds 95 % of held-out stretches, and by `margin` radians.

    With `pool`, both sides' samples make one limit and its mirror image. A joint with too few samples is
    left out with a warning, unless all are. `compare` adds the volumes of all kinds to the report.
    """
    if kind not in KINDS:
        raise XrappError(f"There is no kind of limit called {kind!r}. {suggest(kind, KINDS)}")
    if not abs(margin) <= math.pi / 2:
        raise XrappError("The margin must be from -90 to 90 degrees.")
    groups = {
        tuple(sorted({joint, twin_of(joint)} if pool and twin_of(joint) in samples.joints else {joint})): None
        for joint in samples.joints
    }
    learned, refusals = Learned(), []
    for joints in track(list(groups), "Learning the limits"):
        rotations, times, shown = pooled(samples, joints, pool)
        if (count := len(np.unique(times))) < MIN_SAMPLES:
            refusals.append(_refusal(samples, joints, count))
            continue
        kept = ~find_outliers(rotations)
        rotations, folds, bone = rotations[kept], folds_of(times[kept]), LIMIT_JOINTS[joints[-1]].bone
        learners: dict[str, Learner] = {
            "surface": learn_surface,
            "cone": partial(learn_cone, bone=bone),
            "box": learn_box,
        }
        needed, verdict = _needed_margin(learners[kind], rotations, folds, margin)
        result = LearnedLimit(learners[kind](rotations).grown(needed + margin), rotations, shown[kept])
        for joint in joints:
            twin = LearnedLimit(result.limit.mirrored(), mirror(rotations), result.times)
            learned.limits[joint] = result if joint == joints[-1] else twin
        learned.report += _report(samples, joints, result, int((~kept).sum()), verdict)
        if compare and folds.max() == FOLDS - 1:
            learned.report += _comparison(rotations, folds, joints[-1])
    if not learned.limits:
        raise XrappError(refusals[0])
    for refusal in refusals:
        warn(f"Left out. {refusal}")
    return learned


def pooled(samples: Samples, joints: Sequence[str], pool: bool = True) -> tuple[Floats, Floats, Floats]:
    """Return rotations as the last of `joints` has them, their times, and times with the sides in turn."""
    runs = [samples.of(joints[-1])]
    if len(joints) > 1 or (pool and twin_of(joints[0]) == joints[0]):
        other, times = samples.of(joints[0])
        runs.append((mirror(other), times))
    starts = (0.0, runs[0][1].max(initial=-PAUSE) + PAUSE)
    return (
        np.vstack([rotations for rotations, _ in runs]),
        np.concatenate([times for _, times in runs]),
        np.concatenate([start + times for start, (_, times) in zip(starts, runs)]),
    )


def _needed_margin(learn: Learner, rotations: Floats, folds: Ints, extra: float) -> tuple[float, str]:
    if folds.max() < FOLDS - 1:
        return 0.0, "too short to try on held-out stretches"
    held = hold_out(learn, rotations, folds)
    needed = max(held.margin, 0.0)
    share = np.mean(held.distances <= needed + extra)
    return (
        needed,
        f"{share:.0%} of held-out stretches, with a margin of {math.degrees(needed + extra):.1f} degrees",
    )


def _refusal(samples: Samples, joints: Sequence[str], count: int) -> str:
    name, straight = LIMIT_JOINTS[joints[0]].group, max(samples.straight[joint] for joint in joints)
    hidden = max(samples.hidden[joint] for joint in joints)
    start = f"{' and '.join(joints)}: {count} usable samples, and {MIN_SAMPLES} are needed."
    if joints[0] in GIRDLE_JOINTS and hidden > count:
        return f"{start} It needs markers on the thorax, and three on the scapula or its acromion."
    if straight > max(count, hidden):
        return (
            f"{start} In {straight:,} frames the arm is straight, which hides its twist. Capture it again "
            f"with the elbow bent by more than 15 degrees, best by about 90. {_PROTOCOL}"
        )
    if hidden > count:
        return (
            f"{start} In {hidden:,} frames a marker that it needs is missing. Fill the gaps, or capture it "
            f"again with the markers on both sides of the {name} in view. {_PROTOCOL}"
        )
    return f"{start} Capture a minute or two of the {name} moving through its whole range. {_PROTOCOL}"


def _report(
    samples: Samples, joints: Sequence[str], result: LearnedLimit, outliers: int, verdict: str
) -> list[str]:
    title, normal = " and ".join(joints), result.normal_share(joints[-1])
    if normal < NARROW:
        warn(
            f"{title}: the capture covers only {normal:.0%} of a normal range, so the limit will forbid "
            f"ordinary poses. Add trials that go to the ends of the range; {_PROTOCOL}"
        )
    skipped = {
        "with a straight elbow": sum(samples.straight[joint] for joint in joints),
        "with a marker missing": sum(samples.hidden[joint] for joint in joints),
        "outliers": outliers,
    }
    left_out = ", ".join(f"{count:,} {why}" for why, count in skipped.items() if count)
    return [
        title + (", pooled by mirroring" if len(joints) > 1 else ""),
        f"  samples   {len(result.samples):,}" + (f" (left out: {left_out})" if left_out else ""),
        f"  limit     {result.limit.describe()} degrees",
        f"  holds     {result.limit.contains(result.samples).mean():.1%} of its samples; {verdict}",
        f"  allows    {result.limit.volume(50_000):.1%} of all rotations",
        f"  covers    {normal:.0%} of a normal range",
    ]


def _comparison(rotations: Floats, folds: Ints, joint: str) -> list[str]:
    volumes = {
        kind: held.volume()
        for kind, held in compare_kinds(rotations, folds, LIMIT_JOINTS[joint].bone).items()
    }
    listed = ", ".join(f"{kind} {volume:.2%}" for kind, volume in volumes.items())
    return [f"  compared  at {COVERAGE:.0%} held-out coverage, of all rotations: {listed}"]
