from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.npz import read_npz, write_npz
from xrapp.motion.animator import Animator
from xrapp.motion.bake.build import build_library, extend_library
from xrapp.motion.goal import Goal
from xrapp.motion.library import load_library, save_library
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import DEFAULT_OFFSETS, TOES
from xrapp.spatial import quat

VERSION_1 = Path(__file__).with_name("library_v1.npz")


def swaying(name="sway", rate=30.0, seconds=1.0, size=1.0):
    times = np.arange(round(seconds * rate) + 1) / rate
    rotations = quat.identity(len(times), 22)
    rotations[:, humanoid.HEAD] = quat.from_heading(np.sin(3 * times))
    hips = np.stack([0.02 * np.sin(5 * times), np.full(len(times), 0.95), 0 * times], axis=-1)
    return Clip(name, rate, DEFAULT_OFFSETS * size, hips * size, rotations, (Tag("slow", 0.2),))


def test_clips_are_resampled_along_their_curves():
    (clip,), truth = build_library([swaying()]).clips, swaying(rate=60.0)
    assert clip.rate == 60 and clip.contacts.all()
    assert np.abs(clip.hips - truth.hips).max() < 1e-4
    assert quat.angle_between(clip.rotations, truth.rotations).max() < 1e-3


def test_actors_of_different_size_share_a_skeleton_and_stay_on_the_floor():
    library = build_library([swaying(size=0.8), swaying(size=1.1)])
    assert library.offsets == pytest.approx(DEFAULT_OFFSETS * 0.95, abs=1e-6)
    for clip in library.clips:
        assert clip.positions()[:, TOES, 1] == pytest.approx(0.02 * 0.95, abs=1e-5)


def test_merged_clips_take_the_librarys_skeleton():
    library = build_library([swaying()])
    merged = extend_library(library, [swaying("door", size=0.7)])
    assert [clip.name for clip in merged.clips] == ["sway", "door"]
    assert np.array_equal(merged.clips[1].offsets, library.offsets) and merged.digest != library.digest


def test_library_survives_its_file(tmp_path):
    library = build_library([swaying("歩く é"), replace(swaying(seconds=2), tags=())])
    save_library(tmp_path / "a.npz", library)
    loaded = load_library(tmp_path / "a.npz")
    assert loaded.digest == library.digest and loaded.describe() == library.describe()
    assert [(clip.name, clip.tags) for clip in loaded.clips] == [
        ("歩く é", (Tag("slow", 0.2),)),
        ("sway", ()),
    ]


def test_the_frozen_file_of_version_1_opens_whole():
    (clip,), truth = load_library(VERSION_1).clips, swaying(rate=60.0, seconds=0.5)
    assert (clip.name, clip.rate, clip.contacts.all()) == ("歩く", 60, True)
    assert clip.tags == (Tag("slow", 0.2), Tag("press", 0.1, 0.3, "rightHand", (0.25, 1.0, -0.5)))
    assert np.abs(clip.hips - truth.hips).max() < 1e-4
    assert quat.angle_between(clip.rotations, truth.rotations).max() < 2e-3
    assert load_library(VERSION_1).digest == "ad9132acea3a04d8159aba1365ffdfaa"


def test_a_newer_library_is_refused(tmp_path):
    write_npz(tmp_path / "a.npz", {}, "library", 2)
    with pytest.raises(XrappError, match="version 2, which is too new"):
        load_library(tmp_path / "a.npz")


def test_one_short_clip_drives_a_body():
    animator = Animator(load_library(VERSION_1))
    bodies = [animator.step(1 / 90, Goal((0.5, 0.0))) for _ in range(270)]
    assert bodies[-1].positions[0, 0] == pytest.approx(1.2, abs=0.2)


def test_short_clips_are_left_out_with_a_warning():
    with pytest.warns(XrappWarning, match="blink"):
        assert len(build_library([swaying(), swaying("blink", seconds=0.1)]).clips) == 1


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        ([], "got none"),
        ([replace(swaying(), hips=np.full((31, 3), np.nan))], "gaps"),
        ([replace(swaying(), tags=tuple(Tag(str(n)) for n in range(31)))], "at most 30 tag names"),
        ([replace(swaying(), rate=1e-4)], "at most 556 minutes"),
    ],
)
def test_unusable_clips_are_refused(clips, message):
    with pytest.raises(XrappError, match=message):
        build_library(clips)


@pytest.mark.parametrize(
    "harm",
    [
        lambda array: array.reshape(-1)[:-1],
        lambda array: array[None],
        lambda array: np.zeros(array.shape, complex),
        lambda array: array[:0] if array.ndim else array * 2,
        lambda array: array * np.nan if array.dtype.kind == "f" else None,
        lambda array: array - 1000 if array.dtype.kind == "i" else None,
    ],
)
def test_each_damaged_array_is_refused(tmp_path, harm):
    arrays = {key: value for key, value in read_npz(VERSION_1).items() if not key.startswith("format/")}
    for key in arrays.keys() - {"tags/places"}:  # In which NaN means none.
        damaged = {
            name: array for name, array in {**arrays, key: harm(arrays[key])}.items() if array is not None
        }
        write_npz(tmp_path / "a.npz", damaged, "library")
        with pytest.raises(XrappError, match="xrapp bake"):
            load_library(tmp_path / "a.npz")


@given(st.data())
def test_cut_or_altered_file_is_refused_or_unchanged(tmp_path, data):
    content = bytearray(VERSION_1.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place:] = data.draw(st.sampled_from([b"", bytes([content[place] ^ 0x55]) + content[place + 1 :]]))
    (tmp_path / "a.npz").write_bytes(content)
    try:
        assert load_library(tmp_path / "a.npz").digest == load_library(VERSION_1).digest
    except XrappError as error:
        assert "a.npz" in str(error)
