from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from door_captures import pull_on_the_spot
from door_trials import RATE, backward_lean, interact, limb_gaps, misses, trial, went_through, world_of
from rigs import Rig, walk

from xrapp.errors import XrappError
from xrapp.interact.takes import with_takes
from xrapp.motion.bake.build import extend_library
from xrapp.motion.bake.contact_tags import propose_contacts
from xrapp.motion.bake.files import prepare_clips
from xrapp.motion.database import Database
from xrapp.motion.generated.library import default_library
from xrapp.motion.library import Library, load_library, save_library
from xrapp.motion.touches import baked_contacts, contact_points, is_contact, touches_of
from xrapp.rig.clip import Tag
from xrapp.spatial.pose import Pose
from xrapp.tools.view.kinds.clips import Clips


@cache
def take(start):
    return next(clip for clip in with_takes(default_library()).clips if clip.name.startswith(start))


def contacts(clip):
    return [tag for tag in clip.tags if is_contact(tag)]


def baked(tmp_path, clip, toml=None):
    Rig(scheme="mixamo", up="+z", rest="a-pose").write(tmp_path / "take.bvh", clip)
    if toml is not None:
        (tmp_path / "take.toml").write_text(toml, encoding="utf-8")
    return prepare_clips([tmp_path / "take.bvh"])


@pytest.mark.parametrize("name", ["pull, left", "duck"])
def test_baked_point_is_one_place_in_the_world_and_is_mirrored(name):
    database = Database(Library((take(name),)))
    table, half = baked_contacts(database), len(database) // 2
    for frame in range(0, len(database), 50):
        root = Pose.on_floor(database.root[frame].real, database.root[frame].imag, database.heading[frame])
        point = touches_of(take(name))[0].path[0] * (1 if frame < half else -1, 1, 1)
        assert root.apply(table[frame, :3].tolist()) == pytest.approx(point, abs=1e-4)
    assert table[0, 11:13].tolist() == table[half, 11:13].tolist()[::-1]


def test_door_direction_is_found_from_the_hands_arc():
    for name in ("push, right", "push, left", "pull, left", "pull, right", "pull, both"):
        assert abs(touches_of(take(name))[0].facing(np.full(999, 2.0))) < 0.15


def test_contact_tags_survive_a_library_file(tmp_path):
    clips = (take("push, both"), take("duck"))
    save_library(tmp_path / "l.npz", Library(clips))
    assert [clip.tags for clip in load_library(tmp_path / "l.npz").clips] == [clip.tags for clip in clips]


@pytest.mark.parametrize("name", ["push, right", "pull, left", "pull, both"])
def test_bake_proposes_the_tag_of_an_exported_take(tmp_path, name):
    prepared = baked(tmp_path, take(name))
    found, true = contacts(prepared.clips[0]), contacts(take(name))
    assert [(tag.name, tag.joint) for tag in found] == [(tag.name, tag.joint) for tag in true]
    assert (found[0].start, found[0].end) == pytest.approx((true[0].start, true[0].end), abs=0.1)
    assert any("contact = [{" in line for line in prepared.report)


def test_no_tag_is_proposed_for_locomotion():
    assert not [clip.name for clip in default_library().clips[::3] if propose_contacts(clip)]


@pytest.mark.parametrize(
    ("toml", "wanted"),
    [
        ("contact = false", []),
        (
            '[[contact]]\nkind = "pull"\njoint = "leftFoot"\nstart = 1\nend = 2',
            [Tag("pull", 1, 2, "leftFoot")],
        ),
        (
            '[[contact]]\nkind = "duck"\nplace = [0, 1.4, 0]\nstart = 1\nend = 2',
            [Tag("duck", 1, 2, "", (0, 1.4, 0))],
        ),
        ("[[contact]]\nstart = 2.25\nend = 3", [Tag("push", 2.25, 3, "rightHand")]),
    ],
)
def test_toml_beside_a_clip_overrides_the_proposal(tmp_path, toml, wanted):
    assert contacts(baked(tmp_path, take("push, right"), toml).clips[0]) == wanted


def test_mistyped_joint_names_the_nearest(tmp_path):
    with pytest.raises(XrappError, match="rightHand"):
        baked(tmp_path, walk(), '[[contact]]\njoint = "rightHnad"')


@pytest.mark.parametrize("seed", range(100, 106))
def test_bake_finds_the_contact_of_a_pull_on_the_spot(tmp_path, seed):
    clip, true = pull_on_the_spot(seed)
    (found,) = contacts(baked(tmp_path, clip).clips[0])
    assert (found.name, found.joint) == (true.name, true.joint)
    assert (found.start, found.end) == pytest.approx((true.start, true.end), abs=0.15)


@cache
def library_with_a_pull():
    clip, tag = pull_on_the_spot(101)
    return extend_library(
        default_library(), [replace(clip, name="mine", tags=(Tag("interaction"), tag))]
    ), tag


@pytest.mark.parametrize("hinge", ["left", "right"])
def test_users_clip_plays_with_its_own_timing_and_the_body_stays_upright(hinge):
    (library, tag), case = library_with_a_pull(), trial(hinge=hinge, opens="front")
    world, playing = world_of(library, case.start, door=[case.door]), []
    states = interact(world, each=lambda *_: playing.append(world.inspect_motion().clip))
    held = np.flatnonzero([any(state.doors[0].held) for state in states])
    assert all(playing[tick].startswith("mine") for tick in held)
    assert len(held) / RATE == pytest.approx(tag.end - tag.start, abs=0.2)
    assert went_through(case, states) and misses(states).max() < 0.01 and limb_gaps(case, states).min() > 0
    assert backward_lean(states)[held].max() < 6


def test_users_clip_gives_way_to_a_technique_that_has_room():
    case = trial(opens="front", start=(0.0, 3.0, 0.0))
    corridor = [{"from": [x, 0], "to": [x, 2]} for x in (-0.56, 0.56)]
    states = interact(world_of(library_with_a_pull()[0], case.start, door=[case.door], wall=corridor))
    assert went_through(case, states) and misses(states).max() < 0.01


def test_view_draws_the_baked_point():
    clip = take("push, right")
    subject, drawn = Clips([clip], conformed=True), []
    subject.select(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("xrapp.render.overlay.Overlay.points", lambda _, points, *rest: drawn.append(points))
        subject.overlay(0.3, {"contact point"})
    assert drawn[0][0] == pytest.approx(contact_points(clip, 13)[touches_of(clip)[0].first], abs=1e-4)
