"""The scapula's and the glenohumeral angles, against the ISB's definitions worked out from the markers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.fit.files import FitOptions, fit_file, fit_subject
from xrapp.fit.joint_angles import joint_angles
from xrapp.fit.limits.choice import choose_limits
from xrapp.fit.limits.learning import choose_joints, learn_limits
from xrapp.fit.limits.samples import gather_samples
from xrapp.formats.limits_file import load_limits, save_limits
from xrapp.tools.fit.outputs import write_fit
from xrapp.tools.view.kinds.limits import Limits
from xrapp.tracking.trial import Trial

NAMES = ("protraction", "medial_rotation", "posterior_tilt")


@pytest.fixture(scope="module")
def abduction(data):
    return fit_file(data / "markers/shoulder/seth_abduction.trc")


def isb_truth(trial):
    """Return the scapula's angles (T, 3) and the glenohumeral elevation (T,), by Wu and others (2005)."""
    at = dict(zip(trial.names, trial.positions.astype(float).swapaxes(0, 1)))

    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    y = unit(at["centijc7"] - at["centpxt8"])
    z = unit(np.cross(at["ij"] - at["centijc7"], y))
    thorax = Rotation.from_matrix(np.stack([np.cross(y, z), y, z], axis=2))
    z = unit(at["aa"] - at["ts"])
    x = unit(np.cross(at["ts"] - at["ai"], z))
    scapula = Rotation.from_matrix(np.stack([x, np.cross(z, x), z], axis=2))
    elevation = np.arccos((unit(at["gu"] - at["centelbow"]) * np.cross(z, x)).sum(axis=1))
    return (thorax.inv() * scapula).as_euler("YXZ", degrees=True), -np.degrees(elevation)


def scapula_angles(fit, side="right"):
    angles = joint_angles(fit)
    return np.column_stack([angles[f"{side}_scapula_{name}"] for name in NAMES])


def test_landmarks_give_the_isbs_angles(abduction):
    scapula, elevation = isb_truth(abduction.trial)
    assert np.abs(scapula_angles(abduction.fit) - scapula).max() < 2
    assert np.abs(joint_angles(abduction.fit)["right_glenohumeral_elevation"] - elevation).max() < 3
    assert np.ptp(scapula[:, 1]) > 50 and "left_scapula_protraction" not in joint_angles(abduction.fit)


def test_a_left_scapula_has_the_same_angles_and_none_in_a_gap(abduction):
    trial = abduction.trial
    names = tuple(name if name in ("ij", "centijc7", "centpxt8") else f"L_{name}" for name in trial.names)
    positions = trial.positions[::4] * np.float32([1, 1, -1])
    positions[100:130, trial.names.index("ai")] = np.nan
    fit = fit_subject(Trial("left", trial.rate / 4, names, positions), "", FitOptions()).fit
    errors = scapula_angles(fit, "left") - isb_truth(trial)[0][::4]
    assert np.flatnonzero(np.isnan(errors).any(axis=1)).tolist() == list(range(100, 130))
    assert np.nanmax(np.abs(errors)) < 2 and np.isfinite(fit.markers).all()


def test_a_cluster_on_the_acromion_gives_the_scapulas_turn(abduction):
    trial = replace(abduction.trial, rate=25.0, positions=abduction.trial.positions[::4])
    at = dict(zip(trial.names, trial.positions.swapaxes(0, 1)))
    along, up = at["aa"] - at["ts"], at["ts"] - at["ai"]
    ahead = np.cross(up, along) / 0.12
    shares = ((-0.15, 0.25, 0.05), (-0.45, 0.3, 0.0), (-0.25, 0.5, 0.25))
    cluster = [at["aa"] + a * along + b * up + c * ahead for a, b, c in shares]
    kept = {name: path for name, path in at.items() if name not in ("aa", "ts", "ai")}
    names = (*kept, "R_Scapula1", "R_Scapula2", "R_Scapula3")
    positions = np.stack([*kept.values(), *cluster], axis=1)
    positions += np.random.default_rng(0).normal(0, 0.0003, positions.shape)
    fit = fit_subject(Trial("cluster", trial.rate, names, positions), "", FitOptions()).fit
    found, truth = scapula_angles(fit), isb_truth(trial)[0]
    assert np.corrcoef(found[:, 1], truth[:, 1])[0, 1] > 0.99
    # The resting pose is assumed, so only the turn from it is measured.
    ours, theirs = (Rotation.from_euler("YXZ", each, degrees=True) for each in (found, truth))
    assert np.degrees((ours * ours[0].inv() * theirs[0] * theirs.inv()).magnitude()).max() < 4


@pytest.mark.filterwarnings("ignore:.*covers only", "ignore:Left out")
def test_limits_are_learned_for_the_girdle_from_a_fit(abduction, tmp_path):
    write_fit(tmp_path / "a.npz", abduction)
    samples = gather_samples([tmp_path / "a.npz"], choose_joints("scapulae,glenohumeral"))
    save_limits(tmp_path / "limits.npz", learn_limits(samples, "box").limits)
    limits = load_limits(tmp_path / "limits.npz")
    assert set(limits) == {"leftScapula", "rightScapula", "leftGlenohumeral", "rightGlenohumeral"}
    assert all(each.limit.contains(each.samples).mean() > 0.95 for each in limits.values())
    viewed = Limits(limits)
    viewed.select(0)
    assert viewed.overlay(0.0, {"path"}).shapes
    with pytest.raises(XrappError, match="only the scapula's joints"):
        choose_limits(tmp_path / "limits.npz")
