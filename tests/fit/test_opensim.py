"""OpenSim's models, against OpenSim itself."""

import re
import warnings

import numpy as np
import opensim_models as models
import pytest
from opensim_models import opensim, opensim_ik, played, read_mot, saved_by_opensim, write_markers
from requirements import need_data

import xrapp
from xrapp.errors import XrappError, XrappWarning
from xrapp.fit.model_file import load_model
from xrapp.fit.opensim.solver import CoordinateSolver
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.spatial import quat

TIME = np.arange(40) / 100


def saved(folder, text):
    (path := folder / "model.osim").write_text(text, encoding="utf-8")
    return path


def swaying(model, size=0.3):
    """Each free coordinate swings about the middle of its range."""
    random, mechanism = np.random.default_rng(1), load_model(model).mechanism
    free = [mechanism.coordinates[k] for k in mechanism.free]
    return {c.name: np.mean(c.range) + size * np.sin(8 * TIME + random.uniform(0, 6)) for c in free}


def fitted(model, names, points, **options):
    trial, output = write_markers(model.with_name("trial.trc"), names, points), model.with_name("out.mot")
    xrapp.fit_markers(trial, model=model, output=output, **options)
    return read_mot(output)


def rms(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def assert_same_kinematics(path):
    model, random = load_model(path), np.random.default_rng(2)
    free = [model.mechanism.coordinates[k].name for k in model.mechanism.free]
    poses = random.uniform(-0.9, 0.9, (12, len(free)))
    names, points, values = played(path, dict(zip(free, poses.T)))
    traces, ours = CoordinateSolver(model, clamps=False).trace(poses, points)
    assert names == model.marker_names
    assert ours == pytest.approx(points, abs=1e-7)
    reference = opensim().Model(str(path))
    reference.initSystem()
    for each, column in zip(model.mechanism.coordinates, traces.values.T):
        assert column == pytest.approx(values[each.name], abs=1e-9)
        kind = reference.getCoordinateSet().get(each.name).getMotionType()
        assert each.is_angle == (kind == opensim().Coordinate.Rotational), each.name


@pytest.mark.parametrize("version", [3, 4])
def test_every_joint_and_function_moves_markers_as_opensim_does(tmp_path, version):
    path = saved(tmp_path, models.every_joint())
    assert_same_kinematics(path if version == 3 else saved_by_opensim(path))


@pytest.mark.parametrize("version", [3, 4])
def test_a_joint_may_point_from_the_child_to_the_parent(tmp_path, version):
    text = models.every_joint().replace('name="to_custom">', 'name="to_custom"><reverse>true</reverse>')
    path = saved(tmp_path, text)
    assert_same_kinematics(path if version == 3 else saved_by_opensim(path))


def test_a_marker_may_sit_on_a_chain_of_offset_frames(tmp_path):
    osim = opensim()
    model = osim.Model(str(saved(tmp_path, models.every_joint())))
    frame = body = model.getBodySet().get("pin")
    for name in ("plate", "wand"):
        offset = osim.Transform(osim.Rotation(0.4, osim.UnitVec3(1, 2, 3)), osim.Vec3(0.1, 0, 0.2))
        frame = osim.PhysicalOffsetFrame(name, frame, offset)
        body.addComponent(frame)
    model.addMarker(osim.Marker("tip", frame, osim.Vec3(0.1, 0.2, 0)))
    model.finalizeConnections()
    model.printToXML(str(tmp_path / "framed.osim"))
    assert_same_kinematics(tmp_path / "framed.osim")


@pytest.mark.parametrize(
    "text",
    [models.walker(), models.walker(planar=True), models.arm(), models.every_joint()],
    ids=["walker", "planar", "arm", "every joint"],
)
def test_noisy_markers_give_the_motion_of_opensims_own_ik(tmp_path, text):
    model = saved(tmp_path, text)
    names, points, _ = played(model, {name: path[:8] for name, path in swaying(model).items()})
    random = np.random.default_rng(3)
    points += random.normal(0, 0.002, points.shape) + random.normal(0, 0.008, points.shape[1:])
    ours, theirs = fitted(model, names, points), opensim_ik(model, tmp_path / "trial.trc")
    assert sorted(ours) == sorted(theirs)
    angles = {each.name for each in load_model(model).mechanism.coordinates if each.is_angle}
    for name in theirs:
        assert rms(ours[name], theirs[name]) < (0.5 if name in angles else 0.005), name


def test_a_real_model_and_walk_give_the_motion_of_opensims_own_ik(tmp_path):
    labs = need_data() / "markers" / "labs"
    write_trial(trial := tmp_path / "walk.trc", read_trial(labs / "walking1.trc").cut(0, 12))
    with pytest.warns(XrappWarning, match="No marker decides.*mtp_angle_r, mtp_angle_l"):
        xrapp.fit_markers(trial, model=labs / "walking1.osim", output=tmp_path / "out.mot")
    ours, theirs = read_mot(tmp_path / "out.mot"), opensim_ik(labs / "walking1.osim", trial)
    assert list(ours) == list(theirs)
    errors = {name: rms(ours[name], theirs[name]) for name in theirs if not name.startswith("mtp")}
    assert max(errors.values()) < 1, errors
    assert ours["mtp_angle_r"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("couplers", [True, False])
def test_a_clamped_coordinate_stops_at_its_range_unless_limits_are_lifted(tmp_path, couplers):
    """OpenSim stops at a clamp in one way if the model has constraints, and in another if it has none."""
    text = models.walker()
    text = text if couplers else re.sub("<ConstraintSet>.*</ConstraintSet>", "", text)
    model, knee = saved(tmp_path, text.replace("<clamped>true", "<clamped>false")), np.linspace(-0.1, 0.3, 8)
    names, points, _ = played(model, {"knee_r": knee, "knee_l": -knee - 0.5})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*No marker decides.*cap_r")
        assert fitted(model, names, points)["knee_r"] == pytest.approx(np.degrees(knee), abs=0.05)
        saved(tmp_path, text)
        ours, theirs = fitted(model, names, points), opensim_ik(model, tmp_path / "trial.trc")
        lifted = fitted(model, names, points, limits="none")
    assert np.degrees(0.09) < ours["knee_r"].max() < np.degrees(0.1) + 1e-6
    assert max(rms(ours[name], theirs[name]) for name in theirs) < 0.5
    assert lifted["knee_r"] == pytest.approx(np.degrees(knee), abs=0.05)


@pytest.mark.parametrize("heading", [100, 180, -135])
def test_a_subject_may_face_any_way_and_stand_anywhere(tmp_path, heading):
    model = saved(tmp_path, models.walker().replace("-2.1 0.1", "-2.5 0.5"))
    motion = swaying(model) | dict.fromkeys(("tilt", "list", "heading"), 0 * TIME)
    names, points, _ = played(model, motion)
    turned = quat.rotate(quat.from_heading(np.radians(heading + 20 * TIME))[:, None], points) + (7, 0, 0)
    with pytest.warns(XrappWarning, match="heading leaves the range"):
        ours = fitted(model, names, turned)
    assert np.diff(ours["heading"]) == pytest.approx(0.2, abs=0.02)
    assert (ours["heading"][0] - heading + 180) % 360 == pytest.approx(180, abs=0.05)
    for name in ("tilt", "list", "hip_flexion_l", "knee_r"):
        assert ours[name] == pytest.approx(np.degrees(motion[name]), abs=0.05)


def test_a_hidden_leg_has_no_angles_but_a_short_gap_is_bridged(tmp_path):
    model = saved(tmp_path, models.walker().replace("-2.1 0.1", "-2.5 0.5"))
    motion = swaying(model)
    names, points, _ = played(model, motion)
    points[10:30, [bool(re.match("(tibia|heel|toe)_r", name)) for name in names]] = np.nan
    points[5:8, names.index("top")] = np.nan
    ours = fitted(model, names, points)
    arrays = xrapp.fit_markers(tmp_path / "trial.trc", model=model)
    knee = arrays["fit/angles"][:, list(arrays["fit/angle_names"]).index("knee_r")]
    for path in (ours["knee_r"], ours["cap_r"], ours["ankle_r"], knee):
        assert np.flatnonzero(np.isnan(path)).tolist() == list(range(10, 30))
    assert knee[30:] == pytest.approx(motion["knee_r"][30:], abs=3e-3)
    for name in ("back", "hip_flexion_r", "knee_l"):
        assert ours[name] == pytest.approx(np.degrees(motion[name]), abs=0.3)
    assert opensim().Storage(str(tmp_path / "out.mot")).getSize() == len(TIME)


def test_a_fixed_arm_is_fitted_in_the_axes_of_its_file(tmp_path):
    """These three markers look as if Z were up."""
    model = saved(tmp_path, models.arm().replace("0.17", "0.05"))
    motion = swaying(model)
    names, points, _ = played(model, motion)
    assert fitted(model, names, points)["elbow"] == pytest.approx(np.degrees(motion["elbow"]), abs=0.05)


def test_a_c3d_with_z_up_gives_the_same_motion_as_a_trc(tmp_path):
    model = saved(tmp_path, models.walker())
    names, points, _ = played(model, swaying(model, 0.1))
    expected = fitted(model, names, points)
    trial = write_markers(tmp_path / "trial.c3d", tuple(f"Ann:{name}" for name in names), points)
    xrapp.fit_markers(trial, model=model, output=tmp_path / "c3d.mot")
    for name, path in read_mot(tmp_path / "c3d.mot").items():
        assert path == pytest.approx(expected[name], abs=0.01)
    assert "Ann" not in (tmp_path / "c3d.mot").read_text(encoding="utf-8")


def test_a_model_that_is_not_this_persons_is_warned_of(tmp_path):
    model = saved(tmp_path, models.walker())
    names, points, _ = played(model, swaying(model))
    with pytest.warns(XrappWarning, match="scaled to this person"):
        fitted(model, names, 0.7 * points)


def test_a_built_in_model_writes_its_own_angles_for_opensim(tmp_path):
    solver = xrapp.pose_solver("plug-in-gait")
    trial = write_markers(
        tmp_path / "still.trc", solver.model.marker_names, np.tile(solver.markers, (5, 1, 1))
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", XrappWarning)
        arrays = xrapp.fit_markers(trial, output=tmp_path / "out.mot")
    columns = read_mot(tmp_path / "out.mot")
    for name, path in zip(arrays["fit/angle_names"], arrays["fit/angles"].T):
        assert columns[name] == pytest.approx(np.degrees(path), abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("PinJoint", "ScapulothoracicJoint", "the ScapulothoracicJoint 'to_torso'"),
        ("CoordinateCouplerConstraint", "PointConstraint", "the PointConstraint 'cap_r_con'"),
        ("SimmSpline", "Sine", "the Sine of the CustomJoint 'to_tibia_r'"),
        ("<locked>true</locked>", "<prescribed>true</prescribed>", "'mtp_r' is prescribed"),
        ("<body>torso", "<body>trunk", "'top' is attached to 'trunk'"),
        ("<parent_body>femur_r", "<parent_body>foot_r", "no joint leads from the ground"),
        ("_names>knee_r", "_names>cap_r", "coupled in a circle"),
        ("_names>knee_r", "_names>knee_x", "no coordinate 'knee_x'.*knee_"),
        ("-0.1 0.08 0", "-0,1 0,08 0", "location_in_parent of the PinJoint 'to_torso'.*decimal points"),
        ("</OpenSimDocument>", "", "no whole OpenSim model"),
        ("Marker ", "Station ", "no whole OpenSim model"),
        ("Marker", "Station", "has no markers"),
    ],
)
def test_what_cannot_be_fitted_is_named(tmp_path, old, new, message):
    with pytest.raises(XrappError, match=message):
        load_model(saved(tmp_path, models.walker().replace(old, new)))


def test_what_opensims_own_parser_forgives_is_forgiven(tmp_path):
    clean = load_model(saved(tmp_path, models.walker()))
    oddities = (
        "<credits>Müller & Co <lab></credits><!-- a -- b -->"
        '<defaults><Marker name="default"/><PointConstraint name="default"/></defaults>'
        "<HuntCrossleyForce::ContactParametersSet/><BodySet>"
    )
    text = models.walker().replace("<BodySet>", oddities).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        (tmp_path / "model.osim").write_bytes(text.encode(encoding))
        assert load_model(tmp_path / "model.osim") == clean


def test_options_that_would_change_the_model_are_refused(tmp_path):
    model = saved(tmp_path, models.arm())
    trial = write_markers(tmp_path / "trial.trc", ("a", "b", "c"), np.eye(3)[None] + 0.5)
    for options, message in (
        ({"calibrate": trial}, "--calibrate"),
        ({"limits": "cone"}, "--limits"),
        ({}, "acromion"),
    ):
        with pytest.raises(XrappError, match=message):
            xrapp.fit_markers(trial, model=model, **options)
    with pytest.raises(XrappError, match="whole trials"):
        xrapp.pose_solver(model)
