"""Gaze, face and body through the real loader, with validation on."""

import numpy as np
import pytest
from acted import acted_frames
from headset_runs import HEAD, app, bench, standing
from on_display import on_display
from requirements import need_module

import xrapp
from xrapp.rig.body import Body, Source
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tracking.streams.face import EXPRESSIONS, Face
from xrapp.tracking.streams.gaze import Gaze
from xrapp.tracking.streams.upper_body import UpperBody

need_module("xr")
GAZE = Gaze(HEAD.position, (0.6, 0.0, -0.8))
FACE = Face(EXPRESSIONS, np.linspace(0, 1, 70, dtype=np.float32))
BODY = UpperBody(Body.t_pose().joints[:14], 0.75)


def warned(runtime):
    return " ".join(str(each.message) for each in runtime.warned)


@on_display
def test_gaze_arrives_in_either_way_and_a_doubtful_one_is_lost():
    import xr
    from xr_runtime.instance import EYES, GAZE_ACTION

    stage = Pose.on_floor(1.0, -2.0, 0.7)
    origins = {xr.ReferenceSpaceType.STAGE: stage, xr.ReferenceSpaceType.LOCAL: Pose()}
    for way, other in ((GAZE_ACTION, set()), (EYES, {GAZE_ACTION})):
        settings = {"frames": [standing(gaze=GAZE)], "unsupported": other, "origins": origins}
        with bench({"gaze": True}, **settings) as (runtime, made):
            gaze = made.tick().gaze
            assert gaze.origin == pytest.approx(stage.inverse().apply(GAZE.origin), abs=1e-5)
            unit = np.divide(gaze.direction, np.linalg.norm(gaze.direction))
            assert unit == pytest.approx(stage.inverse().rotate(GAZE.direction), abs=1e-5)
            assert made.driver.describe()["gaze"] == way
            runtime.sample_age = 1_000_000_000
            assert made.tick().gaze is None
            runtime.sample_age, runtime.location_flags, runtime.eye_confidences = 0, 0b0011, (1.0, 0.1)
            assert made.tick().gaze is None
            runtime.location_flags, runtime.eye_confidences = 0b1111, (1.0, 1.0)
            assert made.tick().gaze is not None
            runtime.frames = [standing()]
            assert made.tick().gaze is None


@on_display
def test_nothing_personal_is_enabled_unless_asked_for():
    with bench(frames=[standing(gaze=GAZE, face=FACE)]) as (runtime, made):
        assert not {"gaze", "face"} & {stream.key for stream in made.tick().optional()}
        assert not [name for name in runtime.enabled if "_eye_" in name or "_face_" in name]


@on_display
def test_a_refused_eye_tracker_names_its_switch_and_the_run_goes_on():
    from xr_runtime.instance import EYES

    with bench({"gaze": True}, like="link", denied={EYES}) as (runtime, made):
        assert made.tick().head is not None
        assert "Eye Tracking over Meta Horizon Link" in warned(runtime)


@on_display
def test_a_face_has_only_the_weights_that_the_cameras_saw():
    import xr

    with bench({"face": True}, frames=[standing(gaze=GAZE, face=FACE)]) as (runtime, made):
        frame = made.tick()
        assert frame.face.names == tuple(each.name.lower() for each in xr.FaceExpression2FB)[:70]
        assert (frame.face.weights == FACE.weights).all() and frame.gaze is None
        runtime.frames = [standing(face=FACE)]
        assert np.flatnonzero(np.isnan(made.tick().face.weights)).tolist() == list(range(14, 22))
        runtime.face_confidences = (0.1, 1.0)
        face = made.tick().face
        assert np.isnan(face.weight("jaw_drop")) and face.weight("eyes_closed_l") == FACE.weights[12]
        runtime.face_source = xr.FaceTrackingDataSource2FB.AUDIO
        assert made.tick().face is None


@on_display
def test_a_body_outlasts_a_new_skeleton_and_a_tracker_that_has_stopped():
    from xr_runtime.instance import BODY as EXTENSION

    settings = {"frames": [standing(upper_body=BODY)], "period": 500_000_000}
    with bench({"body_tracking": True}, **settings) as (runtime, made):
        for runtime.skeleton_count in (1, 2):
            body = made.tick().upper_body
            np.testing.assert_allclose(np.abs(body.joints), np.abs(BODY.joints), atol=1e-6)
        runtime.body_flags = 0b0001
        assert body.confidence == 0.75 and made.tick().upper_body is None
        runtime.body_flags, runtime.stuck_trackers = 0b1111, set(runtime.handles)
        assert made.tick().upper_body is None and made.tick(13).upper_body is not None
    with bench({"body_tracking": False}, **settings) as (runtime, made):
        assert made.tick().upper_body is None and EXTENSION not in runtime.enabled


@pytest.mark.parametrize("like", ["link", "virtual_desktop"])
@on_display
def test_a_real_clip_arrives_in_the_arrays_with_its_losses(data, tmp_path, like):
    frames = acted_frames(data / "everyday" / "accad" / "Female1_A05_PickUpBox.bvh", 15.0)[0][:60]
    for frame in frames[25:30]:
        frame.gaze = frame.face = frame.upper_body = None
    run = {"gaze": True, "face": True, "record": tmp_path / "a.mcap", "headless": True}
    with app(run, like=like, frames=frames, period=66_666_667) as (runtime, loop):
        played = [(loop.tick(), runtime.now)[1] for _ in range(58)]
    shown, raw = xrapp.load(tmp_path / "a.mcap"), xrapp.load(tmp_path / "a.mcap", raw=True)
    seen = np.isfinite(shown["gaze/origin"][:, 0])
    assert seen[2:].tolist() == [frame.gaze is not None for frame in played[2:]] and not seen[2:].all()
    assert np.isnan(shown["face/weights"][~seen]).all() and np.isnan(shown["gaze/direction"][~seen]).all()
    played = [frame for frame, is_seen in zip(played, seen) if is_seen]
    joints = np.array([frame.upper_body.joints for frame in played], float)
    metres = [
        np.abs(shown["gaze/origin"][seen] - [frame.gaze.origin for frame in played]).max(),
        np.abs(raw["upper_body/positions"] - joints[..., :3]).max(),
    ]
    turns = quat.mul(raw["upper_body/rotations"].astype(float), quat.inverse(joints[..., 3:]))
    radians = [
        np.linalg.norm(shown["gaze/direction"][seen] - [f.gaze.direction for f in played], axis=1).max(),
        2 * np.linalg.norm(turns[..., :3], axis=-1).max(),
    ]
    assert max(metres) < 1e-4 and max(radians) < np.radians(0.01)
    np.testing.assert_array_equal(shown["face/weights"][seen], [frame.face.weights for frame in played])
    names = shown["body/source_names"][shown["body/source"]]
    assert names[[20, 27, 50], 0].tolist() == ["body_tracking", "inferred", "body_tracking"]
    assert (shown["body/source"][:, 14:] == Source.INFERRED).all()


@on_display
def test_the_doctor_names_each_switch():
    from headset_runs import runtime_of, spare_window
    from xr_runtime.instance import HANDS, OPENGL

    from xrapp_drivers.openxr import diagnose

    with runtime_of(like="link", offered={OPENGL, HANDS}):
        lines = {each[0]: each[2] for each in map(tuple, diagnose(spare_window()))}
    assert all("Developer Runtime Features" in lines[title] for title in ("Eyes", "Face", "Body"))
    assert "Eye Tracking over" in lines["Eyes"] and "Natural Facial Expressions over" in lines["Face"]
    with runtime_of(like="link") as runtime:
        lines = {each[0]: each[2] for each in map(tuple, diagnose(spare_window()))}
        assert not runtime.calls["xrGetEyeGazesFB"] and not runtime.calls["xrGetFaceExpressionWeights2FB"]
    assert all(lines[title].startswith("XR_FB_") for title in ("Eyes", "Face", "Body"))
