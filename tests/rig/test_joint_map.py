import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import SCHEMES

from xrapp.errors import XrappError
from xrapp.formats.clips.bvh import read_bvh
from xrapp.rig import humanoid
from xrapp.rig.humanoid import INDEX, NAMES, PARENTS, Side
from xrapp.rig.retargeting.joint_map import map_joints, map_upper_body
from xrapp.rig.retargeting.joint_names import parse_name

POINTS = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)


def extended(scheme, *extra):
    """Return a rig with further joints, each as (name, parent, offset from it)."""
    names, parents, points = list(SCHEMES[scheme]), list(PARENTS), list(POINTS)
    for name, parent, offset in extra:
        parents.append(-1 if parent is None else names.index(parent))
        points.append(np.add(offset, 0 if parent is None else points[parents[-1]]))
        names.append(name)
    return names, parents, np.array(points)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_naming_scheme_is_mapped_in_any_joint_order(scheme):
    order = np.random.default_rng(0).permutation(22)
    place = np.argsort(order)
    parents = np.where(PARENTS[order] < 0, -1, place[PARENTS[order]])
    found = map_joints([SCHEMES[scheme][joint] for joint in order], parents, POINTS[order])
    assert found == dict(zip(NAMES, place))


@pytest.mark.parametrize(
    ("name", "side", "part"),
    [
        ("mixamorig1:LeftForeArm", Side.LEFT, "lowerArm"),
        ("mixamorigRightUpLeg", Side.RIGHT, "upperLeg"),
        ("Bip001 R Calf", Side.RIGHT, "lowerLeg"),
        ("CC_Base_L_Upperarm", Side.LEFT, "upperArm"),
        ("lowerback", None, "spine"),
        ("lradius", Side.LEFT, "lowerArm"),
        ("root", None, ""),
        ("LeftHandIndex1", Side.LEFT, "index"),
        ("ik_foot_l", Side.LEFT, "helper"),
        ("HeadTop_End", None, "helper"),
        ("右ひざ", Side.RIGHT, "lowerLeg"),
    ],
)
def test_names_are_read(name, side, part):
    assert (parse_name(name).side, parse_name(name).part) == (side, part)


def test_twist_bones_and_ik_targets_are_passed_over():
    rig = extended(
        "unreal", ("ik_foot_l", None, (-0.09, 0.08, 0)), ("lowerarm_twist_01_l", "lowerarm_l", (-0.13, 0, 0))
    )
    assert map_joints(*rig) == INDEX


def test_a_tail_and_long_hair_are_no_limbs():
    extra = [("t0", "Bone000", (0, 0, 0.1)), *((f"t{n + 1}", f"t{n}", (0, -0.1, 0.2)) for n in range(4))]
    for side, x in (("a", -0.05), ("b", 0.05)):
        extra += [(f"{side}0", SCHEMES["numbered"][humanoid.HEAD], (x, 0.1, 0.1))]
        extra += [(f"{side}{n + 1}", f"{side}{n}", (0, -0.1, 0)) for n in range(4)]
    assert map_joints(*extended("numbered", *extra)) == INDEX


def test_a_biped_hangs_its_thighs_from_the_spine_and_its_collarbones_from_the_neck():
    parents = PARENTS.copy()
    parents[[*humanoid.UPPER_LEG, *humanoid.SHOULDER]] = [humanoid.SPINE] * 2 + [humanoid.NECK] * 2
    assert map_joints(SCHEMES["biped"], parents, POINTS) == INDEX


def test_limbs_that_hang_from_a_root_are_found_by_name():
    names, parents, points = extended("rigify", ("root", None, (0, 0, 0)))
    for joint in (humanoid.HIPS, *humanoid.UPPER_LEG, *humanoid.SHOULDER, *humanoid.UPPER_ARM):
        parents[joint] = 22
    assert map_joints(names, parents, points) == INDEX


def test_a_joint_that_the_user_names_wins():
    rig = extended("motionbuilder", ("Skull", "Head", (0, 0.02, 0)))
    assert map_joints(*rig, given={"head": "skull"})["head"] == 22
    with pytest.raises(XrappError, match="Did you mean 'Skull'"):
        map_joints(*rig, given={"head": "Skul"})


def test_a_missing_limb_is_named_with_the_remedy():
    keep = [joint for joint in range(22) if joint not in (20, 21)]
    with pytest.raises(
        XrappError, match=r"(?s)walk.bvh has no joint that looks like a right foot.*walk.toml.*rightFoot ="
    ):
        map_joints([NAMES[joint] for joint in keep], PARENTS[keep], POINTS[keep], source="walk.bvh")


def test_a_hand_is_no_humanoid():
    fingers = [(finger - 2, 3 + bone, 0) for finger in range(5) for bone in range(4)]
    parents = [-1, *(0 if bone == 0 else 4 * finger + bone for finger in range(5) for bone in range(4))]
    with pytest.raises(XrappError, match="no joint that looks like"):
        map_joints([f"b{n}" for n in range(21)], parents, np.array([(0, 0, 0), *fingers], float))


@given(st.data())
def test_any_tree_is_mapped_or_refused(data):
    count = data.draw(st.integers(1, 30))
    parents = [data.draw(st.integers(-1, joint - 1)) for joint in range(count)]
    names = data.draw(st.lists(st.sampled_from([*NAMES, "", "x"]), min_size=count, max_size=count))
    try:
        found = map_joints(names, parents, np.random.default_rng(count).integers(0, 3, (count, 3)))
    except XrappError:
        return
    assert {"hips", "head", "leftHand", "rightFoot"} <= set(found)


def test_the_shape_alone_finds_what_the_names_do_in_real_files(data):
    paths = [path for path in sorted((data / "bvh").glob("*.bvh")) if path.stat().st_size > 10_000]
    for path in [*paths, *sorted(data.glob("locomotion/*/*_A*1_Stand.bvh"))]:
        take = read_bvh(path)
        pose = take.positions[len(take) // 2]
        blank = [f"n{joint}" + "_End" * name.endswith("_End") for joint, name in enumerate(take.names)]
        named, shaped = (map_joints(names, take.parents, pose) for names in (take.names, blank))
        assert named.keys() == shaped.keys(), path.name
        np.testing.assert_allclose(
            pose[list(shaped.values())],
            pose[list(named.values())],
            atol=0.03 * np.ptp(pose, axis=0).max(),
            err_msg=path.name,
        )


@pytest.mark.parametrize("across", [0.0, 0.02])
def test_a_connector_named_after_the_thigh_is_not_the_hip(across):
    connectors = [
        (f"__{side}UpLeg", "Hips", (x, -0.03, 0)) for side, x in (("Left", -across), ("Right", across))
    ]
    names, parents, points = extended("motionbuilder", *connectors)
    parents[14], parents[18] = 22, 23
    assert map_joints(names, parents, points) == INDEX


def test_hips_on_one_point_are_refused_unless_the_user_names_them():
    names, parents, points = extended("motionbuilder")
    points[[14, 18], 0] = 0
    with pytest.raises(XrappError, match=r"(?s)'LeftUpLeg' and 'RightUpLeg'.*one point.*leftUpperLeg ="):
        map_joints(names, parents, points)
    assert (
        map_joints(names, parents, points, {"leftUpperLeg": "LeftUpLeg", "rightUpperLeg": "RightUpLeg"})
        == INDEX
    )


def test_a_node_on_the_upper_arm_is_never_the_hand():
    names, parents, points = extended("unreal", ("Arm_l", "upperarm_l", (0.05, 0, 0)))
    names[9] = "paw"
    assert map_joints(names, parents, points)["leftHand"] == 9


def test_legs_with_unknown_names_do_not_make_a_half_body():
    names = [*SCHEMES["mixamo"][:14], *SCHEMES["french"][14:]]
    assert map_upper_body(names, PARENTS, POINTS, {}, "a.glb") is None
    assert map_upper_body(names[:14], PARENTS[:14], POINTS[:14], {}, "a.glb")["rightHand"] == 13
