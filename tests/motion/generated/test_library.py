import numpy as np
import pytest

from xrapp.motion.bake.build import build_library
from xrapp.motion.generated.library import default_library, generated_clips
from xrapp.rig.humanoid import FOOT, HAND, LOWER_LEG, TOES, UPPER_LEG
from xrapp.spatial import quat


@pytest.fixture(scope="module")
def clips():
    return [(clip, clip.positions()) for clip in generated_clips()]


def tags(clip):
    return {tag.name for tag in clip.tags}


def test_the_cached_library_equals_one_made_afresh(clips):
    assert default_library().digest == build_library([clip for clip, _ in clips]).digest


def test_every_frame_has_one_gait_tag(clips):
    for clip, _ in clips:
        times = np.arange(len(clip)) / clip.rate
        gaits = [tag for tag in clip.tags if tag.name in ("idle", "walk", "run")]
        assert (sum((tag.start <= times) & (times <= tag.end) for tag in gaits) == 1).all(), clip.name
    named = {clip.name: tags(clip) for clip, _ in clips}
    assert named["idle"] == {"idle"}
    assert named["curve 2.5 m/s"] == {"run", "turn"}
    assert named["90 degrees 0.8 m/s"] == {"idle", "walk", "sidestep"}
    assert named["180 degrees 0.85 m/s"] == {"idle", "walk", "backwards"}


def test_toes_neither_sink_nor_skate(clips):
    for clip, joints in clips:
        toes = joints[:, TOES]
        speeds = np.linalg.norm(np.gradient(toes[..., ::2], axis=0), axis=-1) * clip.rate
        flat = clip.contacts & (toes[..., 1] < 0.021)
        assert toes[..., 1].min() > 0.0195, clip.name
        assert np.linalg.norm(np.diff(toes, axis=0), axis=-1)[flat[1:] & flat[:-1]].max() < 0.002, clip.name
        assert speeds[toes[..., 1] < 0.045].mean() < (0.1 if "run" in tags(clip) else 0.04), clip.name


def test_no_joint_pops(clips):
    for clip, joints in clips:
        pop = np.linalg.norm(np.diff(joints, 2, axis=0), axis=-1).max() * (clip.rate / 90) ** 2
        assert pop < (0.027 if "run" in tags(clip) else 0.02), clip.name


def test_limbs_keep_clear_of_each_other(clips):
    for clip, joints in clips:
        for pair, least in ((FOOT, 0.08), (LOWER_LEG, 0.11)):
            assert np.linalg.norm(joints[:, pair[0]] - joints[:, pair[1]], axis=1).min() > least, clip.name
        thighs, wrists = joints[:, LOWER_LEG] - joints[:, UPPER_LEG], joints[:, HAND] - joints[:, UPPER_LEG]
        along = quat.normalize(thighs)
        nearest = along * np.clip(np.sum(wrists * along, axis=-1, keepdims=True), 0, 0.415)
        assert np.linalg.norm(wrists - nearest, axis=-1).min() > 0.1, clip.name
