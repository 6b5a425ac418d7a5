import numpy as np
import pytest
from shoulders import random_rotations

from xrapp.rig.limits.anatomy import builtin_shoulders, is_normal, normal_rotations, shoulder_rotation
from xrapp.rig.limits.limit import mirror
from xrapp.rig.limits.swivel import best_swivel
from xrapp.spatial import quat

POSSIBLE = {
    "hanging": (0, 0, 0),
    "overhead from the front": (90, 170, -20),
    "overhead from the side": (0, 170, 100),
    "extended": (-90, 55, 0),
    "about to throw": (0, 90, 90),
    "scarecrow": (0, 90, -70),
    "hand behind the back": (-90, 40, -90),
    "hand on the other shoulder": (120, 70, -70),
}
IMPOSSIBLE = {
    "level behind the back": (-100, 100, 0),
    "through the chest": (180, 90, 0),
    "hanging with the forearm backwards": (0, 0, 170),
    "ahead with the forearm outwards": (90, 90, 90),
}


@pytest.mark.parametrize("name", POSSIBLE | IMPOSSIBLE)
def test_builtin_shoulder_tells_real_poses_from_impossible_ones(name):
    left, right = builtin_shoulders()
    q = shoulder_rotation(*np.radians((POSSIBLE | IMPOSSIBLE)[name]))
    assert right.contains(q) == left.contains(mirror(q)) == (name in POSSIBLE)


def test_builtin_shoulder_holds_the_normal_range_and_not_much_more():
    normal = normal_rotations("rightUpperArm")
    assert builtin_shoulders()[1].contains(normal).mean() > 0.98
    assert builtin_shoulders()[1].volume(40_000) < 1.35 * len(normal) / 40_000


@pytest.mark.parametrize(
    ("joint", "degrees"),
    [
        ("rightUpperLeg", (100, 0, 0)),
        ("leftUpperLeg", (30, 0, -38)),
        ("upperChest", (-65, 0, 0)),
        ("leftFoot", (-45, 0, 0)),
    ],
)
def test_other_joints_go_further_one_way_than_the_other(joint, degrees):
    assert is_normal(joint, quat.from_rotvec(np.radians([degrees, np.negative(degrees)]))).tolist() == [
        True,
        False,
    ]


def test_elbow_swings_no_further_than_a_search_finds_needful():
    limit, swings, tried = builtin_shoulders()[1], np.linspace(-1.5, 1.5, 301), 0
    for q in random_rotations(300):
        axis = quat.rotate(q, (0.8, 0.0, -0.6))
        outside = limit.distance(quat.mul(quat.from_axis_angle(axis, swings), q))
        found = best_swivel(limit.table, tuple(q), tuple(axis), 0.0)
        if outside[150] < -0.02:
            assert found == 0
        elif outside.min() < -0.1:
            tried += 1
            assert limit.distance(quat.mul(quat.from_axis_angle(axis, found), q)) < 0.03
            assert abs(found) < np.abs(swings[outside < -0.02]).min() + 0.01
    assert tried > 20
