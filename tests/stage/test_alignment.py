from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stages import HEAD_MARKERS, HEAD_OFFSETS, alignment_errors, hidden_stage, looking_about, seen_by_stage

from xrapp.errors import XrappError
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.stage.alignment import Alignment, body_points, load_alignment, save_alignment
from xrapp.stage.hand_eye import HeadPath, realign, solve_alignment

VERSION_1 = Path(__file__).with_name("alignment_v1.toml")
TOLERANCE = (3, 0.3, 3)


def solve(times, heads, seed, delay=0.05, spoil=lambda points, random: None):
    random = np.random.default_rng(seed)
    stage = hidden_stage(random, level=seed % 2)
    stage_times, points = seen_by_stage(times, heads, stage, delay, random)
    spoil(points, random)
    estimate = solve_alignment(HeadPath(times, heads), stage_times, points, HEAD_MARKERS)
    return estimate, alignment_errors(estimate.alignment, stage, delay)


@pytest.mark.parametrize(("seed", "delay"), [(0, 0.0), (1, 0.037), (2, 0.08)])
def test_a_real_head_path_gives_the_stage_the_offsets_and_the_delay(data, seed, delay):
    frames = read_capture(data / "hands" / "quest3_capture.json")
    times, heads = np.array([f.time for f in frames]), np.array([np.concatenate(f.head) for f in frames])
    estimate, errors = solve(times, heads, seed, delay)
    assert (errors < TOLERANCE).all() and not estimate.advice
    assert np.allclose(estimate.alignment.offsets, HEAD_OFFSETS, atol=0.001)
    assert estimate.alignment.residual == pytest.approx(0.0017, abs=3e-4)


def test_gaps_and_wrong_points_do_not_matter():
    def spoil(points, random):
        points[100:300, 0] = points[250:400, 1] = np.nan
        points[400:440, 2:] = points[400:440, :1:-1].copy()

    estimate, errors = solve(*looking_about(5), 3, spoil=spoil)
    assert (errors < TOLERANCE).all() and not estimate.advice


@pytest.mark.parametrize(("degrees", "within"), [(0.0, 0.01), (0.5, 0.1)])
def test_a_shared_vertical_is_used_and_a_tilted_stage_keeps_its_tilt(degrees, within):
    times, heads = looking_about(4, size=0.4)
    stage = Pose.of(
        (2, 0, -2), quat.mul(quat.from_rotvec((np.radians(degrees), 0, 0)), quat.from_heading(2.0))
    )
    for seed in range(3):
        seen = seen_by_stage(times, heads, stage, 0.05, np.random.default_rng(seed))
        found = solve_alignment(HeadPath(times, heads), *seen, HEAD_MARKERS).alignment.stage
        assert (
            np.degrees(np.linalg.norm(np.subtract(found.rotate((0, 1, 0)), stage.rotate((0, 1, 0))))) < within
        )


def test_too_little_movement_is_said():
    for size in (0.0, 0.03):
        assert "move your head more" in solve(*looking_about(4, size), 1)[0].advice


def test_shaking_the_head_alone_leaves_its_height_unknown():
    times, heads = looking_about(6)
    heads[:, 3:] = quat.from_heading(np.sin(2 * times))
    assert "look up, down" in solve(times, heads, 1)[0].advice


def test_markers_of_another_head_are_told():
    times, heads = looking_about(5)
    stage_times, points = seen_by_stage(times, heads[::-1], Pose(), 0.0, np.random.default_rng(0))
    assert not solve_alignment(HeadPath(times, heads), stage_times, points, HEAD_MARKERS).fits


def test_a_rigid_body_gives_its_mount():
    (times, heads), stage = looking_about(5), hidden_stage(np.random.default_rng(0))
    mount = Pose.of((0.01, 0.06, -0.04), (0.3, 0.5, 0.1, 0.8))
    poses = np.array([np.concatenate(stage.inverse() @ Pose.of_row(row) @ mount) for row in heads])
    found = solve_alignment(HeadPath(times, heads), times + 0.03, body_points(poses), body="Quest").alignment
    assert (alignment_errors(found, stage, 0.03) < 0.1).all()
    assert np.allclose(found.mount.matrix(), mount.matrix(), atol=1e-3)


def test_a_recentre_needs_no_movement():
    (times, heads), stage = looking_about(0.6, size=0), Pose.on_floor(1, 2, 2.0)
    seen = seen_by_stage(times, heads, stage, 0.0, np.random.default_rng(0))
    old = Alignment(markers=dict(zip(HEAD_MARKERS, map(tuple, HEAD_OFFSETS))))
    assert alignment_errors(realign(old, HeadPath(times, heads), *seen), stage, 0)[1] < 0.3


def test_a_file_keeps_everything(tmp_path):
    stage = Pose.of((1, 0, -2), (0, 0.6, 0, 0.8))
    for alignment in (
        Alignment(stage, 0.04, 0.002, {'Zoë "Z":LFHD': (0.1, 0.0, -0.2), "頭": (0.0, 0.1, 0.0)}),
        Alignment(stage, body="Quest 3", mount=Pose((0.0, 0.05, 0.0))),
    ):
        save_alignment(tmp_path / "a.toml", alignment)
        assert load_alignment(tmp_path / "a.toml") == alignment


def test_version_1_is_read_whole():
    markers = {
        "Anna:LFHD": (-0.065, 0.04, 0.01),
        "Anna:RFHD": (0.06, 0.045, 0.01),
        "Anna:LBHD": (-0.06, 0.03, 0.15),
    }
    stage = Pose.of((1, 0, -2), (0, 0.6, 0, 0.8))
    assert load_alignment(VERSION_1) == Alignment(stage, 0.042, 0.0017, markers)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("delay", "dealy", "Did you mean 'delay'"),
        ("version = 1", "version = 2\nscale = 1", "Update"),
        ("0.80", "0.10", "unit"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    (tmp_path / "a.toml").write_text(VERSION_1.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(XrappError, match=message):
        load_alignment(tmp_path / "a.toml")


@given(st.integers(0, 400), st.integers(0, 30), st.binary(max_size=4))
def test_an_altered_file_is_read_or_refused(tmp_path, start, length, filler):
    content = VERSION_1.read_bytes()
    (tmp_path / "a.toml").write_bytes(content[:start] + filler + content[start + length :])
    with suppress(XrappError):
        assert load_alignment(tmp_path / "a.toml").stage.is_finite
