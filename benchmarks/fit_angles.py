"""Whether a fit keeps what was added to real walks, and what learned limits do to their own trial."""

import sys
import warnings
from pathlib import Path

import numpy as np

from xrapp.fit.ball_limits import humanoid_limits
from xrapp.fit.files import fit_file
from xrapp.fit.fitting import fit_trial
from xrapp.fit.joint_angles import joint_angles
from xrapp.fit.limits.learning import learn_limits
from xrapp.fit.limits.samples import gather_samples
from xrapp.rig.limits.joints import SHOULDERS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from deviations import with_added

MARKERS = Path(__file__).resolve().parents[2] / "shared" / "data" / "markers"
WALKS = ("body/cmu_02_01_walk.c3d", "labs/PiG_Motion3_FF.c3d", "labs/Gait.trc", "labs/step_width.trc")
ADDED = {
    "toe-walking": {"ankle_dorsiflexion": -25},
    "overextension": {"knee_flexion": -22},
    "crouch": {"hip_flexion": 20, "knee_flexion": 30, "ankle_dorsiflexion": 10},
}


def main() -> None:
    warnings.simplefilter("ignore")
    print("Degrees RMS of the worst angle on either side, against what was added")
    for name in WALKS:
        _, trial, fit = fit_file(MARKERS / name)
        before, worst = joint_angles(fit), {}
        for title, added in ADDED.items():
            after = joint_angles(fit_trial(with_added(trial, fit, **added)))
            keys = [(f"{side}_{angle}", size) for side in ("left", "right") for angle, size in added.items()]
            worst[title] = max(
                np.nanmean((after[key] - before[key] - size) ** 2) ** 0.5 for key, size in keys
            )
        print(f"  {name}: " + ", ".join(f"{title} {error:.1f}" for title, error in worst.items()), flush=True)

    path = MARKERS / "shoulder/hdm05_bd_05-01_wave_clap.c3d"
    learned = learn_limits(gather_samples([path], SHOULDERS)).limits
    _, trial, fit = fit_file(path)
    limits = humanoid_limits({joint: each.limit for joint, each in learned.items()})
    free, held = joint_angles(fit), joint_angles(fit_trial(trial, fit.model, limits=limits))
    moved = max(np.nanmax(np.abs(held[key] - free[key])) for key in free if "elbow_flexion" in key)
    print(f"Limits learned from {path.name} move its elbows by at most {moved:.1f} degrees")


if __name__ == "__main__":
    main()
