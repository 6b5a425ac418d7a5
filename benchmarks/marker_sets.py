"""Other labs' marker sets: `python benchmarks/marker_sets.py [real|unseen|swaps] [PART OF A FILE'S NAME...]`.

`real` fits every trial as it is, `unseen` with its labels renamed, numbered or thinned out, and `swaps` with
two neighbouring labels exchanged throughout. The truth needs no model: see `marker_truth`.
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.fit.fitting import fit_trial
from xrapp.fit.identify.markers import identify
from xrapp.fit.joint_angles import joint_angles
from xrapp.spatial import quat
from xrapp.tracking.trial import Trial

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from marker_truth import TRIALS, disagreements, read_person, renamed, true_angles

MARKERS = Path(__file__).resolve().parents[2] / "shared" / "data" / "markers"
UNSEEN = ("renamed", "thinned", "half numbered", "numbered")


def variants(trial: Trial, random: np.random.Generator) -> Iterator[tuple[str, Trial]]:
    """Yield the trial with its columns shuffled, as labs with other habits might have labelled it."""
    sites = identify(trial).sites
    order = random.permutation(len(trial.names))
    trial = replace(trial, names=[trial.names[k] for k in order], positions=trial.positions[:, order])
    names = renamed([sites.get(name) for name in trial.names], random)
    yield "renamed", replace(trial, names=names)
    kept = np.sort(random.permutation(len(names))[: round(0.8 * len(names))])
    yield "thinned", replace(trial, names=[trial.names[k] for k in kept], positions=trial.positions[:, kept])
    yield "half numbered", replace(trial, names=[n if k % 2 else f"M{k}" for k, n in enumerate(trial.names)])
    yield "numbered", replace(trial, names=[f"M{k}" for k in range(len(names))])


def judge(trial: Trial, truth: dict[str, np.ndarray]) -> tuple[str, str]:
    """Return right, refused, in doubt (wrong, with a warning that names the joint) or wrong, and why."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            wrong = disagreements(joint_angles(fit_trial(trial)), truth)
        except XrappError as error:
            return "refused", str(error).splitlines()[0].partition(": ")[2]
    said = " ".join(str(each.message) for each in caught)
    named = all(" ".join(name.split("_")[:2]) in said for name in wrong)
    return "right" if not wrong else "in doubt" if named else "wrong", str(wrong or "")


def swapped(trial: Trial, random: np.random.Generator, count: int) -> Iterator[tuple[str, str, str]]:
    """Exchange a marker with one of its three nearest. Compare every angle with the clean trial's."""
    clean = fit_trial(trial)
    own = [trial.names.index(name) for name in clean.marker_names]
    apart = np.nanmedian(np.linalg.norm(clean.markers[:, :, None] - clean.markers[:, None], axis=3), axis=0)
    angles = {name: values for name, values in joint_angles(clean).items() if np.isfinite(values).any()}
    # The plane and the rotation of a hanging arm are each arbitrary, so the arm's whole turn is compared.
    angles = {
        name: values for name, values in angles.items() if "shoulder" not in name and "gleno" not in name
    }
    arms = [clean.model.segment_index(f"{side}UpperArm") for side in ("left", "right")]
    for first in random.choice(len(own), count, replace=False):
        pair = [own[first], own[apart[first].argsort()[random.integers(1, 4)]]]
        positions = trial.positions.copy()
        positions[:, pair] = positions[:, pair[::-1]]
        kind = " ".join(trial.names[k] for k in pair)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                fit = fit_trial(replace(trial, positions=positions))
            except XrappError as error:
                yield kind, "refused", str(error).splitlines()[0]
                continue
        found = joint_angles(fit)
        errors = {
            name: (found.get(name, np.nan) - values + 180) % 360 - 180 for name, values in angles.items()
        }
        turns = np.degrees(quat.angle_between(fit.rotations[:, arms], clean.rotations[:, arms]))
        errors |= {"left_shoulder": turns[:, 0], "right_shoulder": turns[:, 1]}
        wrong = {name: round(rms) for name, each in errors.items() if (rms := np.nanmean(each**2) ** 0.5) > 5}
        said = [str(each.message) for each in caught if "in doubt" in str(each.message)]
        yield kind, "right" if not wrong else "in doubt" if said else "wrong", f"{wrong} {said}" * bool(wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("real", "unseen", "swaps"))
    parser.add_argument("files", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--swaps", type=int, default=5, help="How many for each trial.")
    options, counts = parser.parse_args(), Counter[tuple[str, str]]()
    warnings.simplefilter("ignore")
    for number, name in enumerate(TRIALS):
        if options.files and not any(part in name for part in options.files):
            continue
        trial, random = read_person(MARKERS / name), np.random.default_rng([options.seed, number])
        truth = true_angles(name, trial)
        if options.what == "real":
            start = time.process_time()
            identify(trial)
            seconds, (verdict, why) = time.process_time() - start, judge(trial, truth)
            results = iter([("", verdict, f"{len(truth)} angles, {seconds:.1f} s to identify {why}")])
        elif options.what == "unseen":
            results = ((kind, *judge(each, truth)) for kind, each in variants(trial, random))
        else:
            results = swapped(trial, random, options.swaps)
        for kind, verdict, why in results:
            counts[kind * (kind in UNSEEN), verdict] += 1
            if verdict != "right" or not kind:
                print(f"{Path(name).name} {kind}: {verdict}. {why}", flush=True)
    print(
        *(f"{kind} {verdict}: {count}".strip() for (kind, verdict), count in sorted(counts.items())), sep="\n"
    )


if __name__ == "__main__":
    main()
