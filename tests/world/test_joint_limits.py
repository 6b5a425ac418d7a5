import numpy as np
import pytest
from takes import bits, play, stored

from xrapp.errors import XrappError
from xrapp.formats.limits_file import LearnedLimit, limit_from_data, save_limits
from xrapp.formats.npz import write_npz
from xrapp.hands.poses import controller_hand
from xrapp.motion.arms import Arms
from xrapp.rig.body import Body
from xrapp.rig.humanoid import DEFAULT_OFFSETS, HAND, LOWER_ARM
from xrapp.rig.limits.anatomy import builtin_shoulders, shoulder_rotation
from xrapp.rig.limits.joints import SHOULDERS, joint_rotations
from xrapp.rig.limits.kinds import UNLIMITED, Surface
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.world.parts.joint_limits import limits_command

ELBOW_OUT = Surface(shoulder_rotation([0.6], [1.5], [-0.9]), np.array([0.5]))


def reach_along(limit, wrists):
    arms, poses = Arms((limit.mirrored(), limit)), []
    for wrist in wrists:
        poses.append(Body.t_pose().joints.astype(float))
        arms.reach(1 / 90, 1, wrist, 1.0, DEFAULT_OFFSETS, poses[-1])
    return np.array(poses)


def test_elbow_moves_into_the_limit_and_the_hand_stays():
    wrist = Pose((0.25, 1.35, -0.38))
    free, held = (reach_along(limit, [wrist])[0] for limit in (UNLIMITED, ELBOW_OUT))
    assert ELBOW_OUT.distance(joint_rotations(SHOULDERS[1], free[:, 3:])) > 0.2
    assert ELBOW_OUT.contains(joint_rotations(SHOULDERS[1], held[:, 3:]))
    assert held[HAND[1]] == pytest.approx(free[HAND[1]])


def test_builtin_limit_corrects_a_turning_hand_without_a_pop():
    limit, turns = builtin_shoulders()[1], np.linspace(0, 4 * np.pi, 900)
    wrists = [
        Pose.of((0.3 + 0.1 * np.cos(t), 1.2, 0.28 * np.sin(t / 4)), quat.from_rotvec((0, t, 0.5 * t)))
        for t in turns
    ]
    free, held = reach_along(UNLIMITED, wrists), reach_along(limit, wrists)
    outside = [limit.distance(joint_rotations(SHOULDERS[1], each[..., 3:])).max() for each in (free, held)]
    assert outside[0] > 0.15 and outside[1] < 0.05
    assert np.linalg.norm(np.diff(held[:, LOWER_ARM[1], :3], 2, axis=0), axis=1).max() < 0.005


def test_run_keeps_to_a_files_limits_and_replays_without_it(tmp_path):
    hand, count = controller_hand(1, Pose((0.25, 1.3, -0.4)), 0, 0, False, False), 60
    still = {
        "head/position": (0, 1.63, 0),
        "head/rotation": (0, 0, 0, 1),
        "hand/right/positions": hand.positions,
        "hand/right/rotations": hand.rotations,
        "hand/right/confidence": 1,
    }
    arrays = {key: np.repeat(np.array([value], float), count, axis=0) for key, value in still.items()}
    write_npz(tmp_path / "in.npz", arrays | {"time": np.arange(count) / 90})
    save_limits(tmp_path / "mine.npz", {SHOULDERS[1]: LearnedLimit(ELBOW_OUT)})
    default = play(tmp_path / "in.npz")
    limited = play(tmp_path / "in.npz", limits=str(tmp_path / "mine.npz"), record=tmp_path / "take.mcap")
    (tmp_path / "mine.npz").unlink()
    outside = [
        ELBOW_OUT.distance(joint_rotations(SHOULDERS[1], run[-1].me.body.rotations))
        for run in (default, limited)
    ]
    assert outside[0] > 0.1 and outside[1] < 0.02
    assert bits(play(tmp_path / "take.mcap")) == bits(stored(tmp_path / "take.mcap"))


@pytest.mark.parametrize(("choice", "kind"), [("none", "surface"), ("box", "box"), ("Cone", "cone")])
def test_named_choices(choice, kind):
    left, right = (limit_from_data(data) for data in limits_command(choice).arguments["shoulders"])
    assert left.kind == right.kind == kind
    assert right.contains(shoulder_rotation(0.5, 1.0))
    assert (right.volume(2000) > 0.6) == (choice == "none")


def test_mistyped_choice_lists_the_valid_ones():
    with pytest.raises(XrappError, match="takes none, box, cone or a file"):
        limits_command("cones")
