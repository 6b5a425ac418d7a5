"""Hands through the loader: the real capture, and every way in which runtimes are known to get them wrong."""

import math
from dataclasses import replace

import numpy as np
import pytest
from headset_runs import HEAD, WRISTS, app, bench, standing
from on_display import on_display
from requirements import need_module

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.hand import CONFIDENT, WRIST, HandStatus
from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import builtin_hand
from xrapp.hands.poses import POSES
from xrapp.recording.reader import Recording
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import skin
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

xr = need_module("xr")
PLAIN = {"XR_KHR_opengl_enable", "XR_EXT_hand_tracking"}


def turns(first, second):
    """Return the degrees between rotations (..., 4)."""
    cosines = np.abs(
        (quat.normalize(first.astype(float)) * quat.normalize(second.astype(float))).sum(axis=-1)
    )
    return np.degrees(2 * np.arccos(np.minimum(cosines, 1)))


@on_display
def test_the_real_capture_arrives_within_a_tenth_of_a_millimetre(data):
    frames = read_capture(data / "hands" / "quest3_capture.json")
    # The runtime's stage is elsewhere after a recentring, so the numbers are not merely copied through.
    with bench(frames=frames) as (runtime, run):
        runtime.recentre(xr.ReferenceSpaceType.STAGE, Pose.on_floor(1.3, -0.7, 2.0), frames_ahead=300)
        count = 0
        for given in frames[1:]:
            frame = run.tick()
            assert math.dist(frame.head.position, given.head.position) < 1e-4
            assert turns(np.array(frame.head.rotation), np.array(given.head.rotation)) < 0.01
            for hand, wanted in zip(frame.hands, given.hands):
                assert (hand is None) == (wanted is None)
                if hand is not None:
                    assert np.linalg.norm(hand.positions - wanted.positions, axis=1).max() < 1e-4
                    assert turns(hand.rotations, wanted.rotations).max() < 0.01 and hand.confidence == 1
                    count += 1
        assert count > 1400


def set_field(name, value, joints=slice(None)):
    def spoil(rows):
        rows[name][joints] = value

    return spoil


def zero(rows):
    rows["position"], rows["rotation"] = 0, 0


def move_to(place):
    def spoil(rows):
        rows["position"] += place - rows["position"][WRIST]

    return spoil


WILD = {
    "active with every joint invalid": set_field("flags", 0),
    "one joint invalid": set_field("flags", 0, 10),
    "orientations only": set_field("flags", 0b0101),
    "all joints zero": zero,
    "all joints at the origin": set_field("position", 0),
    "one joint at the origin": set_field("position", 0, 15),
    "not a number": set_field("position", np.nan, 3),
    "every joint on the head": set_field("position", HEAD.position),
    "snapped to the head": move_to(HEAD.position),
    "snapped to the origin": move_to((0, 0, 0)),
    "wholly inferred": set_field("flags", 0b0011),
}


@on_display
def test_a_broken_hand_stays_where_it_was_lost():
    with app({"headless": True}) as (runtime, loop):
        loop.tick()
        for name, spoil in WILD.items():
            runtime.spoil_hand = None
            assert loop.tick().me.hands[0].status == HandStatus.TRACKED
            runtime.spoil_hand = spoil
            for shown, wrist in zip(loop.tick().me.hands, WRISTS):
                assert shown.status == HandStatus.LOST, name
                assert math.dist(shown.hand.wrist.position, wrist.position) < 1e-5, name


@on_display
def test_confidence_falls_as_joints_are_inferred():
    with bench() as (runtime, run):
        found = []
        for joints in ([], [10], range(7, 26), range(1, 10), range(26)):
            runtime.spoil_hand = set_field("flags", 0b0011, list(joints))
            found.append(run.tick().hands[0].confidence)
        assert found == sorted(set(found), reverse=True) and (found[0], found[-1]) == (1, 0)
        assert found[2] >= CONFIDENT > found[3]


@on_display
def test_a_frozen_hand_with_all_bits_set_loses_its_confidence():
    moving = [from_hinges(Side.LEFT, Pose((0.001 * tick, 1.2, -0.3)), POSES["flat"]) for tick in range(40)]
    with bench(frames=[standing(hands=(hand, None)) for hand in moving]) as (runtime, run):
        assert run.tick(70).hands[0].confidence == 1
        assert run.tick(20).hands[0].confidence < CONFIDENT
        runtime.frames = [standing()]
        assert run.tick().hands[0].confidence == 1


@pytest.mark.parametrize("is_plain", [True, False])
@on_display
def test_scale_and_pinch_are_the_runtimes_or_else_ours(is_plain):
    # The runtime's scale differs a little from the bones', to tell which of the two is taken.
    hand = replace(from_hinges(Side.LEFT, WRISTS[0], POSES["flat"], 1.15), scale=1.1, pinch=0.75)
    settings = {"offered": PLAIN} if is_plain else {}
    with bench(frames=[standing(hands=(hand, None))], **settings) as (runtime, run):
        runtime.spoil_hand = set_field("radius", 0.01)
        found, right = run.tick().hands
        assert right is None and found.scale == pytest.approx(1.15 if is_plain else 1.1, abs=1e-4)
        assert math.isnan(found.pinch) if is_plain else found.pinch == 0.75
        assert (run.driver.hand_models == (None, None)) == is_plain


@on_display
def test_the_systems_own_pinch_is_not_ours():
    hand = replace(from_hinges(Side.LEFT, WRISTS[0], POSES["pinch"]), pinch=1.0)
    flags = xr.HandTrackingAimFlagsFB
    with bench(
        frames=[standing(hands=(hand, None))], aim_status=flags.VALID_BIT | flags.SYSTEM_GESTURE_BIT
    ) as (_, run):
        assert run.tick().hands[0].pinch == 0


@pytest.mark.parametrize(("joints", "degrees"), [(slice(2, 6), 90), (slice(2, 6), -90), (slice(2, 26), 180)])
@on_display
def test_another_runtimes_joint_rolls_are_undone(joints, degrees):
    def roll(rows):
        turn = quat.from_axis_angle((0.0, 0.0, 1.0), math.radians(degrees))
        rows["rotation"][joints] = quat.mul(rows["rotation"][joints], turn)

    with bench(spoil_hand=roll) as (runtime, run):
        for pose in ("flat", "fist", "pinch"):
            hands = tuple(from_hinges(side, WRISTS[side], POSES[pose]) for side in Side)
            runtime.frames = [standing(hands=hands)]
            for found, given in zip(run.tick().hands, hands):
                assert np.allclose(found.positions, given.positions, atol=1e-6)
                assert turns(found.rotations, given.rotations).max() < 20, pose


@pytest.mark.parametrize("why", ["not offered", "not supported", "not permitted"])
@on_display
def test_a_runtime_without_hands_says_how_to_get_them(why):
    settings = {
        "not offered": {"offered": {"XR_KHR_opengl_enable", "XR_FB_hand_tracking_aim"}},
        "not supported": {"supports_hands": False},
        "not permitted": {"failures": {"xrCreateHandTrackerEXT": [xr.Result.ERROR_PERMISSION_INSUFFICIENT]}},
    }[why]
    with bench(name="Oculus", **settings) as (runtime, run):
        frame = run.tick()
        assert frame.head and frame.hands == (None, None)
        assert any("turn on Developer Runtime Features" in str(each.message) for each in runtime.warned)


@on_display
def test_the_runtimes_mesh_skins_like_the_one_that_it_was_made_from():
    with bench() as (_, run):
        for hand, model in zip(run.tick().hands, run.driver.hand_models):
            ours = builtin_hand(hand.side)
            found, wanted = (skin(each.meshes[0], each.matrices(hand))[0] for each in (model, ours))
            assert model is not ours and np.abs(found - wanted).max() < 1e-5
            assert (model.meshes[0].triangles == ours.meshes[0].triangles).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("indices", 32000),
        ("vertex_blend_indices", 40),
        ("vertex_positions", math.nan),
        ("joint_bind_poses", 0),
    ],
)
@on_display
def test_a_broken_mesh_leaves_ours(name, value):
    with bench(spoil_mesh=lambda arrays: arrays[name].fill(value)) as (_, run):
        assert run.tick().hands[0] is not None and run.driver.hand_models == (None, None)


@on_display
def test_the_runtimes_mesh_is_drawn_but_not_recorded(tmp_path):
    def swell(arrays):
        arrays["vertex_positions"] += 0.01 * arrays["vertex_normals"]

    pictures, sizes = [], []
    for index, settings in enumerate([{"spoil_mesh": swell}, {"failures": {"xrGetHandMeshFB": [-2] * 9}}]):
        path = tmp_path / f"{index}.mcap"
        with app({"record": path}, **settings) as (runtime, loop):
            states = [loop.tick() for _ in range(3)]
            pictures.append(runtime.pictures()[0].astype(int))
        assert len(list(Recording(path).states())) == len(states)
        sizes.append(path.stat().st_size)
    assert (np.abs(pictures[0] - pictures[1]).max(axis=-1) > 30).sum() > 20
    assert abs(sizes[0] - sizes[1]) < 200
