from pathlib import Path

import numpy as np
import pytest
from rigs import Rig, walk

from xrapp.errors import XrappError
from xrapp.formats.clips.files import describe_clips, read_clips
from xrapp.rig import humanoid
from xrapp.rig.clip import Tag
from xrapp.spatial import quat


def read(folder, toml, rig=None, clip=None):
    (folder / "walk.toml").write_text(toml, encoding="utf-8")
    return read_clips((rig or Rig()).write(folder / "walk.bvh", clip or walk()))[0]


def test_units_floor_and_rate_are_overridden(tmp_path):
    clip = read(tmp_path, 'units = "in"\nfloor = -1.0\nrate = 60')
    np.testing.assert_allclose(clip.hips, walk().hips * 2.54 + (0, 1, 0), atol=1e-6)
    assert clip.rate == 60
    assert "units: inches (from the TOML file)" in describe_clips(tmp_path / "walk.bvh")[0]


def test_the_up_axis_is_overridden(tmp_path):
    assert np.ptp(read(tmp_path, 'up = "Z"').hips[:, 1]) > 2


def test_a_clip_is_mirrored_on_request(tmp_path):
    clip = read(tmp_path, "mirror = false", Rig(left_handed=True))
    assert clip.positions()[0, humanoid.UPPER_LEG[0], 0] > 0


def test_the_facing_is_overridden(tmp_path):
    assert abs(quat.heading(read(tmp_path, 'forward = "+x"').rotations[0, 0])) == pytest.approx(np.pi / 2)


def test_a_frame_is_taken_as_the_rest_pose(tmp_path):
    clip = walk()
    clip.rotations[:, humanoid.HEAD] = quat.from_axis_angle((1, 0, 0), -0.6)
    clip.rotations[7] = quat.IDENTITY
    found = read(tmp_path, "rest = 7", Rig(rest="scrambled"), clip)
    assert quat.angle_between(found.rotations, clip.rotations).max() < 1e-5


def test_joints_are_named(tmp_path):
    read(tmp_path, '[joints]\nhead = "Head_End"')
    assert "head=Head_End" in " ".join(describe_clips(tmp_path / "walk.bvh"))


def test_the_file_and_its_animations_are_found_in_any_letter_case(tmp_path):
    (tmp_path / "WALK.Toml").write_text('[[animation]]\nname = "Walk"\ntags = ["slow"]', encoding="utf-8")
    assert read_clips(Rig().write(tmp_path / "walk.BVH", walk()))[0].tags == (Tag("slow"),)


def test_tags_are_added(tmp_path):
    clip = read(tmp_path, 'tags = ["müde"]\n[[tag]]\nname = "wave"\nstart = 1\nend = 2.5')
    assert clip.tags == (Tag("müde"), Tag("wave", 1, 2.5))


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('unit = "cm"', "Did you mean 'units'"),
        ('up = "w"', "up cannot be 'w'"),
        ('[joints]\nleftFeet = "a"', "Did you mean 'leftFoot'"),
        ('[joints]\nleftFoot = "LeftFot"', "Did you mean 'LeftFoot'"),
        ("rest = 5000", "has 100 frames"),
        ("tags = [1]", "list of names"),
        ("drop = [1, 2]", r"list of \[start, end\]"),
        ("start = 2\nend = 1", "comes before"),
        ('[[animation]]\nname = "wolk"', "Did you mean 'walk'"),
    ],
)
def test_a_mistake_is_named(tmp_path, toml, message):
    with pytest.raises(XrappError, match=message):
        read(tmp_path, toml)


def test_the_example_in_the_manual_is_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "clips.md").read_text(encoding="utf-8")
    clip = read(tmp_path, page.split("```toml")[1].split("```")[0])
    assert [tag.name for tag in clip.tags] == ["tired", "stumble", "slow"]
