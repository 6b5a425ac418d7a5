from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import RESTS, SCHEMES, UPS, Rig, walk

from xrapp.formats.clips.files import convert_files, open_file, read_clips
from xrapp.formats.clips.glb_writer import write_skeleton_glb
from xrapp.rig import humanoid, kinematics
from xrapp.rig.retargeting.placement import UNITS
from xrapp.spatial import quat

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")

rigs = st.builds(
    Rig,
    scheme=st.sampled_from(list(SCHEMES)),
    unit=st.sampled_from(list(UNITS.values())),
    up=st.sampled_from(list(UPS)),
    rest=st.sampled_from(RESTS),
    rest_heading=st.sampled_from([0, np.pi / 2, np.pi]),
    order=st.sampled_from(["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]),
    without=st.lists(st.sampled_from(["Toes", "neck", "upperChest", "Shoulder"]), unique=True).map(tuple),
    twist_bones=st.booleans(),
    root_on_floor=st.booleans(),
    floor=st.sampled_from([0, -0.9, 0.07]),
    right_first=st.booleans(),
)


def through(rig, clip, folder):
    (found,) = read_clips(rig.write(folder / "walk.bvh", clip))
    return found


@settings(max_examples=60)
@given(rig=rigs)
def test_any_rig_gives_the_motion_that_was_put_on_it(tmp_path, rig):
    truth = rig.limited(walk(1.5))
    found = through(rig, truth, tmp_path)
    real = [joint for joint in range(22) if joint not in rig.missing]
    error = np.abs(found.positions() - truth.positions())[:, real]
    assert error[..., ::2].max() < 1e-4
    assert error[..., 1].max() < (0.02 if "Toes" in rig.without else 0.004)
    turned = np.degrees(quat.angle_between(found.rotations, truth.rotations))[:, real]
    assert turned.max() < (0.01 if rig.rest in ("t-pose", "a-pose", "hanging") else 6)


@pytest.mark.parametrize("rest", RESTS)
def test_left_handed_axes_are_mirrored_back(tmp_path, rest):
    found = through(Rig(left_handed=True, rest=rest), walk(), tmp_path)
    np.testing.assert_allclose(found.positions(), walk().positions(), atol=0.004)


def test_an_unknown_unit_gives_a_person_of_usual_height(tmp_path):
    found = through(Rig(unit=0.0157), walk(), tmp_path)
    assert humanoid.eye_height(found.offsets) == pytest.approx(1.625, abs=0.03)


def test_a_short_person_in_a_known_unit_keeps_their_height(tmp_path):
    small = replace(walk(), offsets=walk().offsets * 0.8, hips=walk().hips * 0.8)
    np.testing.assert_allclose(through(Rig(), small, tmp_path).offsets[1:], small.offsets[1:], atol=1e-6)


def test_someone_who_lies_on_the_floor_is_not_stood_up(tmp_path):
    clip = walk()
    clip.rotations[:, 14:] = quat.IDENTITY
    lying = replace(
        clip,
        hips=0 * clip.hips + (0, 0.12, 0),
        rotations=quat.mul(quat.from_axis_angle((1, 0, 0), np.pi / 2), clip.rotations),
    )
    assert (
        np.degrees(
            quat.angle_between(through(Rig(), lying, tmp_path).rotations[:, 0], lying.rotations[:, 0])
        ).max()
        < 1
    )


def test_a_bowed_head_stays_bowed_when_the_rest_pose_can_be_believed(tmp_path):
    clip = walk()
    clip.rotations[:, humanoid.HEAD] = quat.from_axis_angle((1, 0, 0), -0.6)
    assert quat.angle_between(through(Rig(), clip, tmp_path).rotations, clip.rotations).max() < 1e-4


def test_a_t_pose_in_the_first_frame_stands_in_for_a_useless_rest_pose(tmp_path):
    clip = walk()
    clip.rotations[:, humanoid.HEAD] = quat.from_axis_angle((1, 0, 0), -0.6)
    clip.rotations[0] = quat.IDENTITY
    found = through(Rig(rest="scrambled"), clip, tmp_path)
    assert quat.angle_between(found.rotations, clip.rotations).max() < 1e-4


def test_files_of_one_skeleton_share_one_t_pose(tmp_path):
    level, bowed = walk(9), walk(1)
    bowed.rotations[:, humanoid.HEAD] = quat.from_axis_angle((1, 0, 0), -0.6)
    paths = [
        Rig(rest="scrambled").write(tmp_path / f"{n}.bvh", clip) for n, clip in enumerate((level, bowed))
    ]
    found = convert_files([open_file(path) for path in paths])[1].clips[0]
    assert np.degrees(quat.angle_between(found.rotations, bowed.rotations)).max() < 6


@pytest.mark.parametrize(
    "name",
    [
        "3dsmax_cmu",
        "acclaim_names_cmu",
        "blender_6ch_makehuman_tpose",
        "custom_rig_72fps",
        "daz_cmu",
        "mixed_orders_zup_fingers",
        "motionbuilder_cmu",
        "pymo_xyz",
        "xsens_style_yxz",
    ],
)
def test_real_files_stand_upright_on_the_floor_with_left_on_the_left(data, name):
    (clip,) = read_clips(data / "bvh" / f"{name}.bvh")
    joints = clip.positions()
    assert 1.35 < humanoid.eye_height(clip.offsets) < 1.85
    assert np.median(joints[:, humanoid.HEAD, 1]) > 0.9 * clip.offsets[: humanoid.HEAD + 1, 1].sum()
    assert np.percentile(joints[:, humanoid.TOES, 1].min(axis=1), 10) == pytest.approx(0.02, abs=0.015)
    rest = humanoid.rest_positions(clip.offsets)
    assert rest[humanoid.HAND[0], 0] < -0.5 < 0.5 < rest[humanoid.HAND[1], 0]
    assert (clip.offsets[humanoid.TOES, 2] < -0.08).all()
    local = kinematics.local_rotations(humanoid.PARENTS, clip.rotations)
    bends = np.median(quat.to_rotvec(local), axis=0)
    assert (bends[humanoid.LOWER_LEG, 0] < 0.1).all()
    assert (
        np.degrees(np.linalg.norm(bends[[*humanoid.HAND, *humanoid.FOOT, humanoid.HEAD]], axis=1)).max() < 60
    )


@pytest.mark.parametrize("name", ["female1/Female1_A01_Stand", "male1/Male1_A1_Stand"])
def test_a_real_actor_who_stands_has_a_level_head_and_flat_feet(data, name):
    (clip,) = read_clips(data / "locomotion" / f"{name}.bvh")
    upright = [*range(humanoid.HEAD + 1), *humanoid.SHOULDER, *humanoid.FOOT]
    assert np.median(quat.rotate(clip.rotations[:, upright], (0, 1, 0))[..., 1], axis=0).min() > np.cos(
        np.radians(12)
    )
    palms = quat.rotate(
        quat.mul(quat.inverse(clip.rotations[:, :1]), clip.rotations[:, humanoid.HAND]), (0, -1, 0)
    )
    assert palms[:, 0, 0].min() > 0.5 and palms[:, 1, 0].max() < -0.5  # They face the thighs.


def crawl(heading):
    """Return someone on hands and knees, who moves half a metre the way that their head points."""
    clip = walk(2)
    clip.rotations[:] = quat.from_axis_angle((1, 0, 0), -np.pi / 2)
    clip.rotations[:, humanoid.UPPER_LEG] = quat.IDENTITY
    clip.rotations[:, [16, 17, 20, 21]] = quat.from_axis_angle((1, 0, 0), -2.8)
    for side, sign in enumerate((1, -1)):
        clip.rotations[:, humanoid.UPPER_ARM[side] : humanoid.HAND[side]] = quat.from_axis_angle(
            (0, 0, 1), sign * 0.85
        )
    turn = quat.from_heading(heading)
    hips = quat.rotate(turn, clip.hips * (0, 0, 0.25) + (0, 0.465, 0)) + np.array((2.5, 0, 1.5))
    return replace(clip, hips=hips, rotations=quat.mul(turn, clip.rotations))


@pytest.mark.parametrize("heading", [0, np.pi / 2, np.pi, 4.0])
@pytest.mark.parametrize("rig", [Rig(rest="scrambled"), Rig(floor=-0.9), Rig(up="+z", floor=-0.12)])
def test_someone_who_crawls_throughout_stays_on_hands_and_knees(tmp_path, rig, heading):
    truth = crawl(heading)
    np.testing.assert_allclose(through(rig, truth, tmp_path).positions(), truth.positions(), atol=0.06)


@pytest.mark.parametrize("floor", [0, -0.9])
def test_a_brief_dip_below_the_floor_leaves_the_rest_on_it(tmp_path, floor):
    clip = walk(3)
    clip.hips[30:54, 1] -= 0.2 * np.minimum(3 * np.hanning(24), 1)
    np.testing.assert_allclose(through(Rig(floor=floor), clip, tmp_path).hips, clip.hips, atol=0.004)


@pytest.mark.parametrize(("floor", "frames"), [(-0.9, slice(20, None)), (0, np.r_[:30, 54:91])])
def test_the_floor_beside_a_platform_is_no_dip(tmp_path, floor, frames):
    clip = walk(3)
    clip.hips[frames, 1] += 0.3
    np.testing.assert_allclose(through(Rig(floor=floor), clip, tmp_path).hips, clip.hips, atol=0.004)


@pytest.mark.parametrize("fingers", [(), ("Thumb1", "Index1", "Middle1")])
def test_a_rig_without_wrists_gets_them_beyond_its_forearms(tmp_path, fingers):
    clip, kept = walk(), [joint for joint in range(22) if joint not in humanoid.HAND]
    names, offsets = [SCHEMES["rigify"][joint] for joint in kept], list(clip.offsets[kept])
    parents, turners = [kept.index(p) if p >= 0 else -1 for p in humanoid.PARENTS[kept]], list(kept)
    for forearm, letter, sign in zip(humanoid.LOWER_ARM, "LR", (-1, 1)):
        for finger, (along, ahead) in zip(fingers, ((0.29, 0.04), (0.35, 0.01), (0.35, -0.01))):
            names, parents = [*names, f"{finger}.{letter}"], [*parents, kept.index(forearm)]
            offsets, turners = [*offsets, (sign * along, 0, -ahead)], [*turners, forearm]
    parents, offsets, rotations = np.array(parents), np.array(offsets), clip.rotations[:, turners]
    positions = kinematics.world_positions(parents, offsets, clip.hips, rotations)
    write_skeleton_glb(
        tmp_path / "a.glb", names, parents, offsets, np.arange(len(clip)) / 30, positions, rotations
    )
    np.testing.assert_allclose(read_clips(tmp_path / "a.glb")[0].positions(), clip.positions(), atol=0.005)
