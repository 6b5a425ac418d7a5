from dataclasses import replace

import numpy as np
import pytest

from xrapp.motion.database import Database, mirror
from xrapp.motion.features import STICK_FEATURES, joint_positions
from xrapp.motion.generated.library import default_library
from xrapp.motion.index import Index
from xrapp.motion.library import Library
from xrapp.motion.playback import Player
from xrapp.motion.trail import HEADSET_FEATURES, Trail, add_row
from xrapp.rig.clip import Tag
from xrapp.rig.humanoid import HAND, HEAD, MIRRORED
from xrapp.spatial import quat


@pytest.fixture(scope="module")
def clip():
    return next(
        clip
        for clip in default_library().clips
        if {"walk", "turn"} <= {tag.name for tag in clip.tags} and np.ptp(clip.hips) > 2
    )


@pytest.fixture(scope="module")
def database(clip):
    return Database(Library((replace(clip, tags=(Tag("leftHand", 1.0, 2.0),)),)))


def played(database, player):
    joints, frame = np.zeros((22, 7)), player.frame
    player.pose(database.root.item(frame), database.heading.item(frame), 1.0, database.offsets, joints)
    return joints


def test_mirror_image_exchanges_sides_in_pose_contacts_and_tags(clip):
    image = mirror(replace(clip, tags=(Tag("leftHand"), Tag("hinge_right"), Tag("upright"))))
    assert image.positions() == pytest.approx(clip.positions()[:, MIRRORED] * (-1, 1, 1), abs=1e-5)
    assert np.array_equal(image.contacts[:, 0], clip.contacts[:, 1])
    assert [tag.name for tag in image.tags] == ["rightHand", "hinge_left", "upright", "mirrored"]


def test_one_sided_clip_has_no_mirror_image(clip):
    assert len(Database(Library((replace(clip, tags=(Tag("one_sided"),)),)))) == len(clip)


def test_tags_cover_their_frames(database, clip):
    assert np.flatnonzero(database.tags & database.mask(["leftHand"])).tolist() == list(range(60, 121))
    assert np.flatnonzero(database.tags & database.mask(["rightHand"]))[0] == len(clip) + 60


def test_playing_a_frame_on_its_root_gives_the_clip_back(database, clip):
    assert np.abs(database.positions[: len(clip)] - clip.positions()).max() < 1e-4
    player = Player(database)
    for frame in range(5, len(clip) - 5, 37):
        player.jump(frame, blend=False)
        player.advance(0.0)
        assert np.abs(played(database, player)[:, :3] - database.positions[frame]).max() < 0.005


def test_jump_keeps_pose_and_velocity_and_then_dies_away(database):
    def poses(jump):
        player, result = Player(database), np.zeros((3, 22, 7))
        player.jump(100, blend=False)
        if jump:
            player.jump(215)
        for dt, joints in zip((0.0, 1e-4, 1.5), result):
            player.advance(dt)
            player.pose(0j, 0.0, 1.0, database.offsets, joints)
        return result[..., :3], player

    (plain, _), (jumped, player) = poses(False), poses(True)
    assert jumped[0] == pytest.approx(plain[0], abs=1e-6)
    assert (jumped[1] - jumped[0]) / 1e-4 == pytest.approx((plain[1] - plain[0]) / 1e-4, abs=0.05)
    assert player.frame == 215 + 90 and np.abs(player.gaps).max() < 1e-3


def test_features_do_not_depend_on_where_a_clip_was_captured(clip):
    turn = quat.from_heading(2.0)
    moved = replace(
        clip, hips=quat.rotate(turn, clip.hips) + (5, 0, -3), rotations=quat.mul(turn, clip.rotations)
    )
    for features in (STICK_FEATURES, HEADSET_FEATURES):
        here, there = (Index(Database(Library((each,))), features).points for each in (clip, moved))
        assert np.abs(here - there).max() < 0.01


def test_joint_features_are_in_root_space(database):
    left, right = joint_positions(*HAND)(database).mean(axis=0)
    assert left[0] < -0.1 < 0.1 < right[0]


def test_trail_of_a_clips_own_head_and_wrists_gives_that_frames_features(database):
    index, trail, frame = Index(database, HEADSET_FEATURES), Trail(), 300
    for points in database.positions[: frame + 1, (HEAD, *HAND)].tolist():
        add_row(trail.variables, trail.rows, 1 / 60, *map(tuple, points))
    for name, values in trail.values(database.heading[frame], 1.0).items():
        assert np.ravel(values) == pytest.approx(index.values(frame)[index.columns[name]], abs=1e-3), name
