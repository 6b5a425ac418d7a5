import numpy as np
from marker_trials import swaying

from xrapp.fit.contacts import toe_extension
from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.model_file import model_to_data
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.spatial import quat
from xrapp.stage.subject import Subject
from xrapp.tracking.markers import MarkerFrame

MODEL = model_to_data(builtin_model("cmu"))


def test_the_floor_bends_the_toes_as_in_a_fitted_file():
    subject, (trial, _), most = Subject("", MODEL), swaying(reach=0.6), 0.0
    for frame in trial.marker_frames():
        subject.step(1 / trial.rate, frame)
        bends = quat.angle_between(subject.frames[humanoid.FOOT, 3:], subject.frames[humanoid.TOES, 3:])
        assert np.allclose(bends, toe_extension(subject.frames, 0.0), atol=1e-6)
        most = max(most, bends.max())
    assert most > 0.05


def test_a_head_without_markers_is_inferred_and_wild_points_are_ignored():
    subject, (trial, motion) = Subject("", MODEL), swaying()
    points = trial.positions[0].copy()
    points[[name.endswith("HD") for name in trial.names]] = np.nan
    wild = np.array([(np.inf, 0, 0), (1e30, 1, 1), (np.nan, 0, 0)])
    assert subject.step(0.01, MarkerFrame(0.0, trial.names, points, wild))[0]
    assert subject.source[[humanoid.HEAD, humanoid.CHEST]].tolist() == [Source.INFERRED, Source.FITTED]
    assert np.allclose(subject.frames[humanoid.HAND, :3], motion.frames[0, humanoid.HAND, :3], atol=0.005)
