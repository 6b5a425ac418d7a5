import numpy as np
import pytest
from rigs import Rig, walk

from xrapp.errors import XrappError
from xrapp.motion.bake.files import bake, prepare_clips
from xrapp.motion.library import load_library
from xrapp.rig import humanoid


@pytest.fixture
def folder(tmp_path):
    Rig().write(tmp_path / "clips" / "walk.bvh", walk())
    Rig("japanese", 0.0254, "+z", "a-pose").write(tmp_path / "clips" / "歩く" / "walk.BVH", walk(rate=120.0))
    (tmp_path / "clips" / "walk.toml").write_text('tags = ["calm"]')
    return tmp_path / "clips"


def test_a_folder_of_different_rigs_becomes_one_library(folder, tmp_path, xrapp_cli):
    (folder / "cut.bvh").write_bytes((folder / "walk.bvh").read_bytes()[:9000])
    (folder / "wlak.toml").write_text("")
    (folder / "._walk.bvh").write_bytes(b"\0")
    result = xrapp_cli("bake", "clips", "-o", "out.npz")
    first, second = load_library(tmp_path / "out.npz").clips
    assert (first.name, second.name, first.tags[0].name) == ("walk", "walk #2", "calm")
    np.testing.assert_allclose(first.positions(), second.positions(), atol=0.01)
    for said in (
        "units: inches",
        "up axis: +Z",
        "an A-pose",
        "floor at",
        "leftFoot=LeftFoot",
        "It lacks:",
        "wlak.toml",
    ):
        assert said in result.stdout
    assert "cut.bvh is cut short" in result.stderr
    assert "._walk" not in result.stdout + result.stderr


def test_a_bad_file_that_is_named_stops_the_bake_and_leaves_nothing(folder, tmp_path, xrapp_cli):
    (folder / "empty.bvh").touch()
    assert (
        "empty.bvh is empty"
        in xrapp_cli("bake", "clips", "clips/empty.bvh", "-o", "out.npz", status=2).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["clips"]


def test_a_strict_bake_stops_at_a_bad_file_in_a_folder(folder):
    (folder / "empty.bvh").touch()
    assert list(bake([folder]).refused) == [folder / "empty.bvh"]
    with pytest.raises(XrappError, match="is empty"):
        bake([folder], strict=True)


def test_a_file_is_used_once_however_it_is_named(folder):
    assert len(prepare_clips([folder, folder / "*.bvh", folder / "walk.bvh"]).clips) == 2


def test_having_nothing_to_bake_is_explained(tmp_path):
    with pytest.raises(XrappError, match="holds no animation file"):
        bake([tmp_path])
    with pytest.raises(XrappError, match="does not exist"):
        bake([tmp_path / "clips"])
    with pytest.raises(XrappError, match=r"no motion left.*shorter than"):
        bake([Rig().write(tmp_path / "a.bvh", walk(0.2))])


def test_the_output_cannot_be_a_clip(folder):
    with pytest.raises(XrappError, match=r"A library is an \.npz file"):
        bake([folder], folder / "walk.bvh")


def test_real_locomotion_keeps_its_frames_but_for_glitches_and_stands_on_one_floor(data):
    prepared = prepare_clips([data / "locomotion"])
    clips = {clip.name: clip for clip in prepared.clips}
    assert len(clips) == 84 and not prepared.refused
    assert sum(line.startswith("Skeleton") for line in prepared.report) == 2
    assert sum(clip.seconds for clip in clips.values()) > 555
    assert len(clips["Female1_B15_WalkTurnAround180"]) < 318
    toes = np.concatenate([clip.positions()[:, humanoid.TOES, 1][clip.contacts] for clip in clips.values()])
    assert np.percentile(toes, 1) > 0.005 and np.percentile(toes, 75) < 0.03
