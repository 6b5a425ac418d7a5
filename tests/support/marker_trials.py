"""Made-up marker trials whose true motion is known."""

from dataclasses import replace

import numpy as np

from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.solver import Solver
from xrapp.tracking.trial import Trial


def swaying(model=None, seconds=2.0, rate=60.0, noise=0.0, reach=0.3, seed=0):
    """Return a trial in which every joint swings about its rest angle, and its true `Motion`."""
    model = model or builtin_model("cmu")
    random, times = np.random.default_rng(seed), np.arange(round(seconds * rate))[:, None] / rate
    rest = np.array([angle.rest for angle in model.angles])
    # Joints that the model holds stiffly move little in a person too.
    swing = np.array([reach / (1 + angle.stiffness / 2e-4) for angle in model.angles])
    waves = np.sin(times * random.uniform(2, 5, len(rest)) + random.uniform(0, 6, len(rest)))
    low, high = model.ranges.T
    angles = np.clip(rest, low + swing + 0.02, high - swing - 0.02) + swing * waves
    poses = np.array([model.pose(row) for row in angles])
    poses[:, 0] += 0.3 * times[:, 0]
    motion = Solver(model).motion(poses)
    markers = motion.points[:, : len(model.markers)]
    return Trial("sway", rate, model.marker_names, markers + random.normal(0, noise, markers.shape)), motion


def scattered(trial, seed=0):
    """Return `trial` with numbers for labels, and its paths moved apart so that they show no body."""
    shifts = np.random.default_rng(seed).uniform(-1.5, 1.5, trial.positions.shape[1:])
    return replace(trial, names=[f"M{k}" for k in range(len(shifts))], positions=trial.positions + shifts)


def with_joints(model, joint):
    """Return `model` with `joint` at every joint of three degrees of freedom."""
    return replace(
        model, segments=tuple(replace(s, joint=joint) if s.joint.freedom == 3 else s for s in model.segments)
    )


def joint_error(fit, motion):
    """Return each joint's distance (T, S) from the truth, in metres."""
    return np.linalg.norm(fit.positions - motion.frames[..., :3], axis=2)
