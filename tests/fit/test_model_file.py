import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_trials import swaying

from xrapp.errors import XrappError
from xrapp.fit.fitting import fit_trial, prepare_model
from xrapp.fit.joints import Hinges, Quaternion
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Angle, Coupling, Marker, Model, Segment
from xrapp.fit.model_file import load_model, model_from_data, model_to_data, save_model
from xrapp.fit.solver import Solver

STORED = Path(__file__).with_name("pendulum_v1.toml")
TEXT = STORED.read_text(encoding="utf-8")
TASK = """{"units": "m", "segments": [
  {"name": "a", "parent": null, "offset": [0, 0, 0],
   "dofs": [{"name": "t", "axis": [0, 0, 1], "range": [-1, 1]}]},
  {"name": "b", "parent": "a", "offset": [0, 1, 0], "dofs": []}],
 "markers": [{"name": "m", "segment": "b", "offset": [1, 0, 0], "weight": 2}]}"""


def load_text(folder, text):
    (folder / "model.toml").write_text(text, encoding="utf-8")
    return load_model(folder / "model.toml")


def test_version_1_is_read_whole():
    swing = Angle("swing", tuple(np.radians([-90, 90])), np.radians(10), 1e-4)
    segments = (
        Segment("base", None, (0, 1, 0)),
        Segment("arm", "base", (0, -0.2, 0), Hinges(((1, 0, 0),)), (swing,), 1.1),
        Segment("bob", "arm", (0, -0.5, 0), Quaternion()),
    )
    markers = (
        Marker("A", "base", (0.1, 0, 0)),
        Marker("B", "base", (0, 0, 0.1)),
        Marker("C", "base", (0, 0.1, 0)),
        Marker("D", "bob", (0, -0.1, 0)),
    )
    soles = (Marker("tip", "bob", (0, -0.12, 0)),)
    assert load_model(STORED) == Model(
        "pendulum", segments, markers, (Coupling("bob.x", "swing", 0.5),), soles
    )


@pytest.mark.parametrize("suffix", [".toml", ".json"])
def test_a_calibrated_model_comes_back_exactly(tmp_path, suffix):
    model = replace(prepare_model(swaying(seconds=0.2)[0]), name='花子 "Zoë"')
    save_model(tmp_path / f"person{suffix}", model)
    assert load_model(tmp_path / f"person{suffix}") == model
    assert model_from_data(json.loads(json.dumps(model_to_data(model)))) == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("length = 1.1", "lenght = 1.1", r"\[\[segment\]\] 2.*Did you mean 'length'"),
        ('parent = "arm"', 'parent = "amr"', r"\[\[segment\]\] 3.*Did you mean 'arm'"),
        ('parent = "base"', 'parent = "bob"', "before its child"),
        ('"quaternion"', '"quaterion"', "Did you mean 'quaternion'"),
        ('name = "B"', 'name = "A"', "more than one marker"),
        ("[-90.0, 90.0]", "[90.0, -90.0]", "lower end first"),
        ("axis = [1.0,", "axis = [0.0,", "no direction"),
        ("version = 1", "version = 2\nmuscles = 1", "Update xrapp"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(XrappError, match="model.toml.*" + message):
        load_text(tmp_path, TEXT.replace(old, new))


def test_a_mistyped_built_in_name_gets_the_right_one():
    with pytest.raises(XrappError, match="Did you mean 'plug-in-gait'"):
        load_model("plugingate")


def test_a_name_map_fits_another_marker_set(tmp_path):
    trial, _ = swaying(seconds=0.5)
    mapped = [name for name in trial.names if name[1:] not in ("UPA", "THI")]
    model = load_text(
        tmp_path, "[names]\n" + "".join(f'{name} = "m{trial.names.index(name)}"\n' for name in mapped)
    )
    fit = fit_trial(replace(trial, names=[f"m{k}" for k in range(41)]), model)
    assert len(fit.marker_names) == 41 and fit.rms < 0.003
    with pytest.raises(XrappError, match="on the left of the = sign"):
        load_text(tmp_path, '[names]\nhip = "LASI"')


def test_labels_match_through_prefixes_but_not_across_sides():
    labels = ["Bob:rbac", "S01_LASI", "L.PSIS", "Left_Knee", "R_HEE"]
    assert match_labels(["LASI", "LPSI", "RBAK", "Right_Knee", "L_HEE"], labels).tolist() == [1, 2, 0, -1, -1]


@pytest.mark.parametrize("text", [TEXT, TASK], ids=["model", "task"])
@given(
    start=st.integers(0, 1500),
    cut=st.sampled_from([0, 1, 3, 20, 9999]),
    new=st.text('01-.e[]{}",=\nx', max_size=3),
)
def test_a_cut_or_altered_file_loads_or_is_refused(tmp_path, text, start, cut, new):
    start %= len(text)
    with suppress(XrappError):
        solver = Solver(load_text(tmp_path, text[:start] + new + text[start + cut :]))
        assert np.isfinite(solver.find_pose(solver.markers + 0.01, rounds=1))


@pytest.mark.parametrize(
    ("text", "cause"), [("// note\n{}", "not valid JSON"), ("[1]", "not a marker model")]
)
def test_a_json_file_is_refused_as_json(tmp_path, text, cause):
    (tmp_path / "task.json").write_text(text, "utf-8")
    with pytest.raises(XrappError, match=cause):
        load_model(tmp_path / "task.json")
