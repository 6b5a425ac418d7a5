"""The default fit on real trials: `python benchmarks/fit_trials.py`, or `--hour` for time and memory."""

import argparse
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.fit.fitting import fit_trial
from xrapp.fit.result import Fit
from xrapp.formats.markers.files import read_trial
from xrapp.rig import humanoid
from xrapp.tracking.trial import Trial, label_of

BODY = Path(__file__).resolve().parents[2] / "shared" / "data" / "markers" / "body"
CENTRES = {
    "knee": ("FEO", humanoid.LOWER_LEG),
    "ankle": ("TIO", humanoid.FOOT),
    "elbow": ("HUO", humanoid.LOWER_ARM),
    "wrist": ("RAO", humanoid.HAND),
    "hip": ("FEP", humanoid.UPPER_LEG),
    "shoulder": ("HUP", humanoid.UPPER_ARM),
}


def with_gaps(trial: Trial, share: float = 0.1) -> Trial:
    """Remove `share` of the samples, in gaps of up to half a second."""
    random, hidden = np.random.default_rng(0), np.zeros(trial.positions.shape[:2], bool)
    while hidden.mean() < share:
        start = random.integers(len(trial))
        hidden[start : start + random.integers(1, trial.rate / 2 + 1), random.integers(len(trial.names))] = (
            True
        )
    return replace(trial, positions=np.where(hidden[..., None], np.nan, trial.positions))


def jerk(fit: Fit) -> float:
    return float(np.linalg.norm(np.diff(fit.positions.astype(float), 3, axis=0), axis=2).mean())


def centre_errors(trial: Trial, fit: Fit) -> str:
    outputs = {label_of(name): path for name, path in trial.outputs.items()}
    if "LFEO" not in outputs:
        return ""
    errors = {}
    for name, (label, joints) in CENTRES.items():
        theirs = np.stack([outputs[side + label] for side in "LR"], axis=1)
        errors[name] = 1000 * np.nanmean(np.linalg.norm(theirs - fit.positions[:, joints], axis=2))
    listed = ", ".join(f"{name} {error:.0f}" for name, error in errors.items())
    return f"{trial.name:22}{listed}; first four {np.mean(list(errors.values())[:4]):.1f}\n"


def accuracy() -> None:
    print(
        f"{'Trial':22}{'frames':>7}{'s':>6}{'RMS mm':>8}"
        f"{'smoothing adds':>16}{'jerk cut':>10}{'gaps move mm':>14}"
    )
    centres = ""
    for path in sorted(BODY.glob("*.c3d")):
        trial = read_trial(path)
        began = time.process_time()
        fit = fit_trial(trial)
        seconds = time.process_time() - began
        rough, gapped = fit_trial(trial, fit.model, smooth=False), fit_trial(with_gaps(trial))
        moved = np.linalg.norm(gapped.positions - fit.positions, axis=2).mean()
        print(
            f"{trial.name:22}{len(fit):7}{seconds:6.1f}{1000 * fit.rms:8.2f}"
            f"{1000 * (fit.rms - rough.rms):16.2f}"
            f"{jerk(rough) / jerk(fit):10.1f}{1000 * moved:14.2f}"
        )
        centres += centre_errors(trial, fit)
    print(f"\nMean distance from Vicon's joint centres, mm\n{centres}")


def hour() -> None:
    """A trial with real gaps, played forwards and backwards. The memory includes the trial's own."""
    trial = read_trial(BODY / "cmu_01_01_jumps.c3d")
    loop = np.concatenate([trial.positions, trial.positions[::-1]])
    fit_trial(trial)
    print(f"{'minutes':>8}{'seconds':>9}{'ms a frame':>12}{'RMS mm':>8}{'peak MB':>9}")
    for minutes in (6, 60):
        tracemalloc.start()
        long = Trial(
            "long", trial.rate, trial.names, loop[np.arange(round(minutes * 60 * trial.rate)) % len(loop)]
        )
        began = time.process_time()
        rms = fit_trial(long).rms
        seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{minutes:8}{seconds:9.1f}{1000 * seconds / len(long):12.3f}{1000 * rms:8.2f}{peak / 1e6:9.0f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hour", action="store_true")
    hour() if parser.parse_args().hour else accuracy()
