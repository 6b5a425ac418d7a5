from dataclasses import replace

import numpy as np
import pytest
from rigs import walk

from xrapp.formats.clips.sidecar import Edits
from xrapp.motion.bake.cleaning import clean, cut
from xrapp.rig import humanoid
from xrapp.rig.clip import Tag
from xrapp.spatial import quat


def cleaned(clip, **edits):
    result = clean(replace(clip, contacts=None), Edits(**edits))
    return result.pieces, " | ".join(result.notes)


@pytest.mark.parametrize("rate", [30.0, 120.0])
def test_a_good_clip_is_left_as_it_is(rate):
    (piece,), notes = cleaned(walk(rate=rate))
    assert not notes
    np.testing.assert_array_equal(piece.positions(), walk(rate=rate).positions())


@pytest.mark.parametrize("held", [1, 45])
def test_a_t_pose_at_the_start_is_dropped(held):
    clip = walk(6)
    clip.rotations[:held], clip.hips[:held] = quat.IDENTITY, clip.hips[held]
    (piece,), notes = cleaned(clip)
    assert "a T-pose" in notes
    assert len(clip) - held - 3 <= len(piece) <= len(clip) - held


@pytest.mark.parametrize("frame", [0, -1])
def test_a_short_clip_loses_only_its_t_pose(frame):
    clip = walk(1.5)
    clip.rotations[frame] = quat.IDENTITY
    (piece,), notes = cleaned(clip)
    assert "a T-pose" in notes and len(piece) >= len(clip) - 4


@pytest.mark.parametrize("rate", [30.0, 120.0])
def test_a_jump_splits_the_clip_and_its_tags(rate):
    clip = replace(walk(7, rate), tags=(Tag("all"), Tag("late", 5, 6)))
    clip.hips[round(3.5 * rate) :, 0] += 0.2
    (first, second), notes = cleaned(clip)
    assert "a glitch" in notes
    assert (first.name, first.tags) == ("walk (1)", (Tag("all"),))
    assert second.tags[1].start == pytest.approx(5 - (clip.seconds - second.seconds))
    assert max(np.ptp(piece.hips[:, 0]) for piece in (first, second)) == 0


def test_a_flipped_hand_is_smoothed_and_costs_no_frames():
    clip = walk()
    clip.rotations[40:42, humanoid.HAND[0]] = quat.mul(clip.rotations[40:42, humanoid.HAND[0]], (1, 0, 0, 0))
    (piece,), notes = cleaned(clip)
    assert "a hand or toes flipped" in notes
    assert quat.angle_between(piece.rotations, walk().rotations).max() < 1e-6


def test_a_sloping_floor_is_levelled():
    clip = walk(7)
    (piece,), notes = cleaned(replace(clip, hips=clip.hips - 0.012 * clip.hips[:, 2:] * (0, 1, 0)))
    assert "levelled" in notes
    assert np.abs(piece.positions()[:, humanoid.TOES, 1][clip.contacts] - 0.02).max() < 0.01


def test_stairs_are_not_levelled():
    clip = walk(7)
    clip.hips[:, 1] += np.clip(np.arange(len(clip)) - 90, 0, 20) * 0.02
    (piece,), notes = cleaned(clip)
    assert "as on stairs" in notes
    np.testing.assert_array_equal(piece.hips, clip.hips)


@pytest.mark.parametrize("frames", [30, 31])
def test_a_cycle_on_the_spot_is_set_walking_and_repeated(frames):
    cycle = cut(replace(walk(), hips=walk().hips * (1, 1, 0)), 0, frames)
    (piece,), notes = cleaned(cycle)
    assert "walks on the spot: moved along at 0.90 m/s" in notes
    np.testing.assert_allclose(piece.positions(), walk(4).positions(), atol=0.02)


def test_the_user_decides_what_is_kept_and_how_fast_it_goes():
    clip = replace(walk(8), hips=walk(8).hips * (1, 1, 0))
    pieces, _ = cleaned(
        clip, keep=(1.0, 7.0), drop=((3.0, 4.0),), speed=1.1, clean=False, planted=(((1.0, 1.5),), None)
    )
    assert [len(piece) for piece in pieces] == [60, 90]
    assert pieces[1].hips[-1, 2] == pytest.approx(-1.1 * pieces[1].seconds)
    assert [piece.contacts[:, 0].sum() for piece in pieces] == [16, 0]
    assert np.ptp(cleaned(clip, speed=0)[0][0].hips[:, 2]) == 0
    assert cleaned(clip, skip=True)[0] == []
