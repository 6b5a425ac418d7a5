"""Gaze, face and body through the real loader, with validation on."""

import numpy as np
import pytest
from headset_runs import HEAD, bench, standing
from on_display import on_display
from requirements import need_module

from xrapp.spatial.pose import Pose
from xrapp.tracking.streams.face import EXPRESSIONS, Face
from xrapp.tracking.streams.gaze import Gaze

need_module("xr")
GAZE = Gaze(HEAD.position, (0.6, 0.0, -0.8))
FACE = Face(EXPRESSIONS, np.linspace(0, 1, 70, dtype=np.float32))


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
