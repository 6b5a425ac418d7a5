"""A headset's upper body on the matched one."""

from dataclasses import replace

import numpy as np
import pytest
from acted import acted_frames
from takes import arrays, bits, play, stored, write_take

from xrapp import snapshot
from xrapp.motion.generated.library import default_library
from xrapp.net.pose_codec import decode_pose, encode_pose
from xrapp.rig.body import Source
from xrapp.rig.humanoid import FOOT, HAND, HEAD, LOWER_ARM, PARENTS, UPPER_ARM, UPPER_CHEST
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tools.convert import convert
from xrapp.tracking.streams.upper_body import UpperBody
from xrapp.world.scene import Scene
from xrapp.world.world import World


@pytest.fixture
def acted(data):
    return acted_frames(data / "everyday" / "accad" / "Female1_A05_PickUpBox.bvh", 60.0)


def shown(frames, origin=None):
    world = World(Scene(), default_library())
    if origin:
        world.me.place(origin)
    return [world.step(frame) for frame in frames]


def joints(states):
    return np.array([state.me.body.joints for state in states], float)


def untracked(frames):
    return [replace(frame, upper_body=None) for frame in frames]


def test_the_trunk_is_the_measured_one_and_the_head_wrists_and_feet_stay(acted):
    (frames, bodies), origin = acted, Pose.on_floor(3, 1, 2.0)
    states = shown(frames, origin)[40:]
    posed, guessed = joints(states), joints(shown(untracked(frames), origin)[40:])
    truth = np.array([origin.apply_rows(body.joints) for body in bodies[40:]], float)

    def apart(a, b, which):
        return np.linalg.norm(a[:, which, :3] - b[:, which, :3], axis=-1)

    assert np.abs(quat.mul(posed[:, :5, 3:], quat.inverse(truth[:, :5, 3:]))[..., :3]).max() < 1e-5
    assert apart(posed, guessed, [HEAD]).max() < 1e-5
    assert apart(posed, truth, HAND).mean() < 0.005 and apart(posed, guessed, FOOT).mean() < 0.01
    assert apart(posed, truth, [*range(6), *UPPER_ARM]).max() < 1e-4
    assert apart(posed, truth, LOWER_ARM).mean() < 0.005 < apart(guessed, truth, LOWER_ARM).mean()
    body = states[100].me.body
    bones = np.linalg.norm(body.positions[1:] - body.positions[PARENTS[1:]], axis=1)
    np.testing.assert_allclose(bones, np.linalg.norm(body.offsets[1:], axis=1), atol=1e-5)
    assert body.source.tolist() == [3] * 5 + [1] + [3, 3, 3, 1] * 2 + [0] * 8
    assert (decode_pose(encode_pose(0.0, 0.0, states[100].me), body.offsets).source == body.source).all()


def test_a_lost_body_blends_back_to_the_matched_one_and_counts_as_inferred_at_once(acted):
    frames = acted[0]
    states = shown([*frames[:150], *untracked(frames[150:200]), *frames[200:]])
    posed, guessed = joints(states), joints(shown(untracked(frames)))
    assert [states[tick].me.body.source[UPPER_CHEST] for tick in (149, 150, 205, 235)] == [3, 0, 0, 3]
    assert (posed[182:200] == guessed[182:200]).all()
    gaps = (posed - guessed)[..., :3]
    steps = np.linalg.norm(np.diff(gaps, axis=0), axis=-1).max(axis=1)
    assert np.abs(gaps[149]).max() > 0.05 and steps[[149, 178, 179, 180, 199]].max() < 0.015


@pytest.mark.parametrize("spoil", ["doubt", "elsewhere", "nan"])
def test_a_body_that_cannot_be_believed_changes_nothing(acted, spoil):
    frames = acted[0][:10]
    shift = {"doubt": 0.0, "elsewhere": 1.0, "nan": np.nan}[spoil] * np.eye(7)[0]
    sure = 0.2 if spoil == "doubt" else 1.0
    spoilt = [replace(each, upper_body=UpperBody(each.upper_body.joints + shift, sure)) for each in frames]
    assert bits(shown(spoilt)) == bits(shown(untracked(frames)))


def test_it_goes_on_from_a_snapshot_in_mid_blend(acted):
    frames, (first, second) = acted[0][:30], (World(Scene(), default_library()) for _ in range(2))
    for frame in frames[:10]:
        first.step(frame)
    second.restore(snapshot.loads(snapshot.dumps(first.snapshot())))
    assert bits(map(first.step, frames[10:])) == bits(map(second.step, frames[10:]))


@pytest.mark.filterwarnings("ignore:.*this replay may differ")
def test_a_recording_replays_it_and_tells_it_apart(acted, tmp_path):
    frames = acted[0][:50]
    take = write_take(tmp_path / "a.mcap", shown(frames), frames)
    assert bits(play(take)) == bits(stored(take))
    assert play(take, rate=90.0)[-2].me.body.source[0] == Source.BODY_TRACKING
    data, raw = arrays(take), arrays(take, raw=True)
    assert data["body/source_names"][data["body/source"][-1, 0]] == "body_tracking"
    assert raw["upper_body/names"][-1] == "rightHand" and raw["upper_body/positions"].shape == (50, 14, 3)
    convert([take], tmp_path / "a.csv")
    assert "body_tracking" in (tmp_path / "a.body.csv").read_text()
