"""How tight, how true and how fast learned joint limits are, and what they do for a fit with hidden markers.

Usage: python benchmarks/limits.py [volumes] [shapes] [speed] [hidden]. With no name, all of them.
"""

import math
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.errors import XrappWarning
from xrapp.fit.ball_limits import humanoid_limits
from xrapp.fit.fitting import fit_trial, prepare_model
from xrapp.fit.limits.angles import learn_box, learn_cone
from xrapp.fit.limits.held_out import compare_kinds, folds_of
from xrapp.fit.limits.learning import learn_limits, pooled
from xrapp.fit.limits.samples import Samples
from xrapp.fit.limits.surface import learn_surface
from xrapp.formats.markers.files import read_trial
from xrapp.rig.humanoid import LOWER_ARM
from xrapp.rig.limits.anatomy import builtin_shoulders
from xrapp.rig.limits.joints import SHOULDERS, joint_rotations
from xrapp.rig.limits.limit import Limit, even_rotations
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats
from xrapp.tracking.trial import Trial

MARKERS = Path(__file__).parents[2] / "shared" / "data" / "markers"
FILES = {"HDM05": "shoulder/hdm05_bd_05-01_wave_clap.c3d", "breakdance": "body/cmu_85_12_breakdance.c3d"}


@cache
def trial_of(name: str) -> Trial:
    trial = read_trial(MARKERS / FILES[name])
    return trial.subject(trial.subjects[0])


def samples_of(*trials: Trial) -> Samples:
    samples = Samples(SHOULDERS)
    for trial in trials:
        samples.add_trial(trial)
    return samples


def learned(samples: Samples, kind: str = "surface") -> dict[str, Limit]:
    return {joint: each.limit for joint, each in learn_limits(samples, kind).limits.items()}


def table(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def volumes() -> None:
    """Shares of all rotations (Haar measure), with each kind resized to hold 95 % of held-out samples."""
    table("Capture", "Stretches", "Box (order)", "Cone", "Surface", "Surface against box", "Own samples held")
    for names in (["HDM05"], ["breakdance"], ["HDM05", "breakdance"]):
        rotations, times, _ = pooled(samples_of(*map(trial_of, names)), SHOULDERS)
        own = learn_surface(rotations).contains(rotations).mean()
        for seconds in (2, 5):
            kinds = compare_kinds(rotations, folds_of(times, seconds), (1.0, 0.0, 0.0))
            box, cone, surface = (each.volume(200_000) for each in kinds.values())
            order = getattr(kinds["box"].limits[0], "order", "")
            cells = (f"{box:.2%} ({order})", f"{cone:.2%}", f"{surface:.2%}", f"{surface / box - 1:+.1%}")
            row(" and ".join(names), f"{seconds} s", *cells, f"{own:.1%}")


def _horseshoe(v: Floats) -> Bools:
    return (np.hypot(np.hypot(v[:, 0], v[:, 1]) - 0.8, v[:, 2]) < 0.35) & (v[:, 0] < 0.55)


def _dumbbell(v: Floats) -> Bools:
    ends = np.linalg.norm(np.abs(v) - (0.7, 0, 0), axis=1) < 0.5
    return ends | ((np.hypot(v[:, 1], v[:, 2]) < 0.2) & (np.abs(v[:, 0]) < 0.7))


def _letter_l(v: Floats) -> Bools:
    return (np.abs(v) < (0.9, 0.9, 0.45)).all(axis=1) & ~((v[:, 0] > 0) & (v[:, 1] > 0))


def shapes() -> None:
    """Sets made up in rotation vectors, turned so that they straddle w = 0, from 5,000 random samples."""
    table("Set", "Box", "Cone", "Surface (intersection over union)")
    drawn, probes = quat.normalize(np.random.default_rng(1).normal(size=(10**6, 4))), even_rotations(500_000)
    turn = quat.from_rotvec((1.5, -2.0, 1.0))
    for name, holds in {
        "horseshoe": _horseshoe,
        "dumbbell": _dumbbell,
        "L with sharp edges": _letter_l,
    }.items():
        samples, true = (
            quat.mul(turn, drawn[holds(quat.to_rotvec(drawn))][:5000]),
            holds(quat.to_rotvec(probes)),
        )
        limits = [learn_box(samples), learn_cone(samples), learn_surface(samples)]
        found = [limit.contains(quat.mul(turn, probes)) for limit in limits]
        row(name, *(f"{(each & true).sum() / (each | true).sum():.1%}" for each in found))


def _microseconds(call: Callable[[Floats], object], rotations: Floats) -> Floats:
    """Time one call from Python for each rotation, as the best of a few."""
    times = np.full(len(rotations), np.inf)
    for _ in range(5):
        for index, q in enumerate(rotations):
            start = time.perf_counter()
            call(q)
            times[index] = min(times[index], time.perf_counter() - start)
    return times * 1e6


def speed() -> None:
    """Projections start from rotations spread over all that lie outside, so most are far away."""
    whole = trial_of("HDM05")
    minute = replace(
        whole, positions=np.concatenate([whole.positions, whole.positions[::-1]]), unlabelled=np.empty(0)
    )
    minute = minute.cut(0, round(60 * whole.rate))
    table("Limit", "Test (us)", "Projection (us)", "The same, 99th percentile", "Learning from a minute (s)")
    learn_surface(even_rotations(300))  # Imports and compiles.
    for kind in ("box", "cone", "surface", "built-in shoulder"):
        start = time.process_time()
        limit = builtin_shoulders()[1] if " " in kind else learned(samples_of(minute), kind)[SHOULDERS[1]]
        seconds, rotations = time.process_time() - start, np.array(even_rotations(1000))
        tests = _microseconds(limit.contains, rotations)
        projections = _microseconds(limit.project, rotations[~limit.contains(rotations)])
        row(
            kind,
            *(
                f"{x:.1f}"
                for x in (tests.mean(), projections.mean(), np.percentile(projections, 99), seconds)
            ),
        )


def hidden() -> None:
    """The truth is the fit with every marker. Each 2 s stretch is scored under limits from the other half."""
    table("Capture", "Hidden", "Limits", "Elbow error (mm)", "95th percentile", "Furthest outside (degrees)")
    for name in FILES:
        trial = trial_of(name)
        model, odd = prepare_model(trial), trial.times // 2 % 2 == 1
        truth, everything = fit_trial(trial, model).positions[:, LOWER_ARM], np.ones(len(trial), bool)
        runs: dict[str, list[tuple[Bools, str | dict[str, Limit]]]] = {
            "none": [(everything, "none")],
            "the model's box": [(everything, "box")],
        }
        for kind in ("box", "surface"):
            runs[f"learned {kind}"] = [
                (h, learned(samples_of(_without(trial, h)), kind)) for h in (odd, ~odd)
            ]
        for parts in (("ELB", "UPA"), ("ELB", "UPA", "FRM")):
            blind = _without(trial, np.s_[:, [label[1:] in parts for label in trial.names]])
            for label, halves in runs.items():
                errors, outside = np.empty(truth.shape[:2]), []
                for scored, limits in halves:
                    given = limits if isinstance(limits, str) else humanoid_limits(limits)
                    fit = fit_trial(blind, model, limits=given)
                    errors[scored] = (
                        np.linalg.norm(fit.positions[:, LOWER_ARM] - truth, axis=-1)[scored] * 1000
                    )
                    for joint, limit in () if isinstance(limits, str) else limits.items():
                        q = joint_rotations(joint, fit.rotations)
                        outside.append(math.degrees(quat.angle_between(q, limit.project(q)).max()))
                figures = (f"{errors.mean():.1f}", f"{np.percentile(errors, 95):.1f}")
                row(name, ", ".join(parts), label, *figures, f"{max(outside):.2f}" if outside else "")


def _without(trial: Trial, where: Any) -> Trial:
    positions = trial.positions.copy()
    positions[where] = np.nan
    return replace(trial, positions=positions)


def main() -> None:
    warnings.simplefilter("ignore", XrappWarning)
    parts = {part.__name__: part for part in (volumes, shapes, speed, hidden)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
