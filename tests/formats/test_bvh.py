import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from requirements import need_module
from rigs import Rig, walk

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.files import describe_clips

ARM = """HIERARCHY
ROOT Base
{
  OFFSET 0 90 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Bip01 L Arm
  {
    OFFSET 10.5 0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 5 0 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.033333
1.5 91 0 0 0 0 0 0 0
1.5 91 0 90 0 0 0 0 90
"""
POSITIONS = [[(1.5, 91, 0), (12, 91, 0), (17, 91, 0)], [(1.5, 91, 0), (1.5, 101.5, 0), (1.5, 101.5, -5)]]


def read(folder, text, encoding="utf-8", **options):
    (folder / "a.bvh").write_bytes(text.encode(encoding))
    return read_bvh(folder / "a.bvh", **options)


@pytest.mark.parametrize(
    "text",
    [
        ARM,
        ARM.replace("\n", "\n\n").replace(" ", "\t"),
        ARM.replace(".", ","),
        ARM.lower(),
        ARM.replace("\n  {", " {").rstrip(),
        ARM.replace(" 90 0 0 0 0 90", "\n90 0 0 0 0 90"),
    ],
)
def test_any_layout_reads_alike(tmp_path, text):
    take = read(tmp_path, text)
    assert take.rate == 30
    assert take.names[1].lower() == "bip01 l arm"
    np.testing.assert_allclose(take.positions, POSITIONS, atol=1e-9)


def test_japanese_names_are_read(tmp_path):
    assert read(tmp_path, ARM.replace("Base", "センター"), "cp932").names[0] == "センター"


def test_positions_near_zero_add_to_the_offset_unless_told_otherwise(tmp_path):
    text = ARM.replace(" 91 ", " 1 ")
    np.testing.assert_allclose(read(tmp_path, text).positions, POSITIONS, atol=1e-9)
    assert read(tmp_path, text, positions="replace").positions[0, 0, 1] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ROOT", "RUT", "not a BVH"),
        ("MOTION", "", "no MOTION"),
        ("10.5 0 0", "10.5 x 0", "line 8: OFFSET needs three numbers"),
        ("CHANNELS 3 Z", "CHANNELS 3 W", "line 9: CHANNELS"),
        ("  }\n}", "}", "never closed"),
        ("Frames: 2", "Frames: 999999999999", "cut short"),
        ("0.033333", "30", "seconds of one frame"),
        (" 0 0 90\n", "", "cut short"),
        ("91 0 0 0", "91 0 0", "line 19: there are 8 values"),
        ("91 0 90", "91 0 1.#QNAN", "line 20: '1.#QNAN' is not a number"),
        ("91 0 90", "91 0 nan", "line 20: nan"),
        ("End Site", "JOINT a { " * 3000, "more than 2,000 joints"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(XrappError, match=message):
        read(tmp_path, ARM.replace(old, new))


def test_more_frames_than_promised_are_used_with_a_warning(tmp_path):
    with pytest.warns(XrappWarning, match="holds 2"):
        assert len(read(tmp_path, ARM.replace("Frames: 2", "Frames: 1"))) == 2


WALK = Rig().text(walk(0.2))


@settings(max_examples=120)
@given(
    at=st.integers(0, len(WALK)),
    length=st.sampled_from([0, 1, 7, 200, len(WALK)]),
    new=st.sampled_from(["", "}", "{", " 0 ", "e99", "-", "\n", "é", "JOINT"]),
)
def test_a_cut_or_altered_file_is_read_or_refused(tmp_path, at, length, new):
    (tmp_path / "a.bvh").write_text(WALK[:at] + new + WALK[at + length :], encoding="utf-8")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", XrappWarning)
        try:
            assert "nan" not in " ".join(describe_clips(tmp_path / "a.bvh")).split()
        except XrappError as error:
            assert "a.bvh" in str(error)


@pytest.mark.parametrize(
    "name", ["bvh/daz_cmu", "bvh/mixed_orders_zup_fingers", "locomotion/male1/Male1_C03_Run"]
)
@pytest.mark.filterwarnings("ignore")
def test_real_files_agree_with_an_independent_reader(data, name):
    theirs = need_module("pybvh").read_bvh_file(data / f"{name}.bvh")
    np.testing.assert_allclose(read_bvh(data / f"{name}.bvh").positions, theirs.node_positions(), atol=1e-6)
