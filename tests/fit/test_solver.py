import copy
from dataclasses import replace

import numpy as np
import pytest
from marker_trials import swaying, with_joints
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.fit.ball_limits import BallLimit
from xrapp.fit.calibration import shape_jacobian
from xrapp.fit.equations import solve_damped
from xrapp.fit.joints import BALLS, ExponentialMap, Hinges
from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.model import Coupling
from xrapp.fit.observations import FloorPin, SeenBody, SeenPoint
from xrapp.fit.shape import shape_of, with_shape
from xrapp.fit.solver import Solver
from xrapp.rig import humanoid
from xrapp.rig.limits.kinds import Surface
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

HUMAN = builtin_model("cmu")
ACROSS = Coupling("leftLowerLeg.flexion", "rightUpperArm.x", 0.5, 0.1)
every_joint = pytest.mark.parametrize("joint", [Hinges(), *BALLS], ids=lambda joint: joint.label)


def ball_round(segment, reference, centre, radians):
    return BallLimit(segment, reference, Surface(np.array([centre]), np.array([radians])))


def random_pose(model, spread=0.4):
    return model.pose(np.random.default_rng(3).normal(0, spread, len(model.angles)))


def markers_of(solver, pose):
    return solver.motion(pose[None]).points[0, : len(solver.model.markers)]


def differences(function, values, size=1e-6):
    steps = size * np.eye(len(values))
    return np.stack([(function(values + s) - function(values - s)) / (2 * size) for s in steps], axis=-1)


def test_kinematics_match_scipy():
    model = with_joints(HUMAN, ExponentialMap())
    angles = np.random.default_rng(0).normal(0, 0.5, len(model.angles))
    frames, values = Solver(model).motion(model.pose(angles)[None]).frames[0], iter(angles)
    world = {None: (np.zeros(3), Rotation.identity())}
    for segment, frame in zip(model.segments, frames):
        position, outer = world[segment.parent]
        turn, own = outer, [next(values) for _ in segment.angles]
        hinged = isinstance(segment.joint, Hinges)
        for vector in segment.joint.hinge_axes * np.c_[own] if hinged else [own]:
            turn = turn * Rotation.from_rotvec(vector)
        world[segment.name] = (position + outer.apply(segment.offset), turn)
        assert frame[:3] == pytest.approx(world[segment.name][0])
        assert quat.angle_between(frame[3:], turn.as_quat()) < 1e-6


@every_joint
def test_marker_jacobian_and_normal_matrix_match_differences(joint):
    solver = Solver(with_joints(HUMAN, joint), plain=True)
    pose = random_pose(solver.model)
    expected = differences(lambda p: markers_of(solver, p), pose)
    assert solver.jacobian(pose) == pytest.approx(expected, abs=1e-6)
    rows = expected.reshape(-1, len(pose))
    assert solver.linearize(pose, solver.markers)[2] == pytest.approx(rows.T @ rows, abs=1e-6)


@every_joint
def test_gradient_of_every_term_matches_differences(joint):
    model = replace(with_joints(HUMAN, joint), couplings=(*HUMAN.couplings, ACROSS))
    limit = ball_round("leftUpperArm", "upperChest", (0, 0, 0, 1), 0.2)
    body = SeenBody("head", pose=Pose((0.1, 1.5, 0.0)))
    solver = Solver(model, [limit], observations=[body, FloorPin("leftFoot", (0, -0.08, 0), (0.1, 0.2))])
    solver.set_floor(0.5)
    pose, markers = random_pose(model), solver.markers
    markers[5] = np.nan
    expected = differences(lambda p: solver.linearize(p, markers)[0], pose)
    assert 2 * solver.linearize(pose, markers)[1] == pytest.approx(expected, abs=2e-6)


def test_shape_jacobian_matches_differences():
    pose, shape = random_pose(HUMAN), shape_of(HUMAN)
    expected = differences(
        lambda s: markers_of(Solver(with_shape(HUMAN, s.reshape(-1, 3))), pose), shape.ravel(), 1e-3
    )
    found = shape_jacobian(HUMAN, Solver(HUMAN).motion(pose[None]).frames[0])
    assert found.reshape(expected.shape) == pytest.approx(expected, abs=1e-5)


def test_sparse_solve_matches_a_dense_one_with_a_coupling_across_branches():
    solver = Solver(replace(HUMAN, couplings=(ACROSS,)))
    pose = random_pose(HUMAN)
    _, gradient, matrix = solver.linearize(pose, solver.markers)
    knee, arm = (solver.model.parameter_names.index(name) for name in (ACROSS.angle, ACROSS.driver))
    assert matrix[knee, arm] == pytest.approx(-ACROSS.ratio * ACROSS.stiffness)
    solve_damped(solver.chain.order, solver.equations.matrix, solver.equations.descent, 1e-3)
    expected = np.linalg.solve(matrix + 1e-3 * np.eye(len(pose)), -gradient)
    assert solver.equations.descent == pytest.approx(expected, abs=1e-8)


@every_joint
def test_every_rotation_type_reaches_scipys_minimum(joint):
    markers = swaying(seconds=0.1, noise=0.003)[0].positions[0].astype(float)
    reference = Solver(with_joints(HUMAN, ExponentialMap()), plain=True)
    solver = Solver(with_joints(HUMAN, joint), plain=True)
    for each in (reference, solver):
        each.tolerance = 1e-10
        each.find_pose(markers)
        cost = each.solve(markers, 3000)
    best = least_squares(
        lambda p: (markers_of(reference, p) - markers).ravel(), reference.parameters, max_nfev=20
    )
    assert cost == pytest.approx(2 * best.cost, rel=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_first_pose_is_found_whichever_way_the_subject_lies(seed):
    trial, motion = swaying(seconds=0.1, reach=1.0, seed=seed)
    turn, solver = Rotation.random(None, seed), Solver(HUMAN)
    solver.find_pose(turn.apply(trial.positions[0]) + 5)
    assert solver.positions == pytest.approx(turn.apply(motion.frames[0, :, :3]) + 5, abs=0.03)


def test_limits_hold_against_markers_to_within_a_degree():
    angles = np.zeros(len(HUMAN.angles))
    knee = HUMAN.angle_index("leftLowerLeg.flexion")
    angles[knee], angles[HUMAN.angle_index("rightUpperArm.z")] = -0.8, 1.3
    solver = Solver(HUMAN, [ball_round("rightUpperArm", "upperChest", (0, 0, 0, 1), 0.5)])
    markers = markers_of(solver, HUMAN.pose(angles))
    solver.set_robust_scale(0)
    solver.find_pose(markers)
    arm = quat.angle_between(*solver.rotations[[humanoid.UPPER_ARM[1], humanoid.UPPER_CHEST]])
    assert arm == pytest.approx(0.5, abs=np.radians(1))
    assert solver.angles[knee] > HUMAN.ranges[knee, 0] - np.radians(1)
    free = Solver(HUMAN, "none")
    free.parameters = HUMAN.pose(angles)
    free.solve(markers)
    assert free.angles[knee] < -0.7


def test_observations_place_what_markers_do_not_see():
    head = SeenBody("head", Pose((0.0, 0.1, -0.1)), weight=10)
    pin, point = (
        FloorPin("leftFoot", (0, -0.08, 0), np.array((-0.2, -0.1))),
        SeenPoint("rightHand", (0, 0, 0), np.array((0.3, 1.1, -0.3))),
    )
    solver = Solver(HUMAN, observations=[head, pin, point])
    markers = solver.markers
    markers[:, 1] -= 0.03  # So that the foot can reach.
    markers[HUMAN.marker_segments != humanoid.HIPS] = np.nan
    head.pose = Pose.on_floor(0, 0, 0.5) @ Pose((0.0, 1.61, -0.12))
    solver.solve(markers, 100)
    poses = [Pose.of_row(row) for row in np.hstack([solver.positions, solver.rotations])]
    assert quat.angle_between(poses[humanoid.HEAD].rotation, head.pose.rotation) < 0.01
    assert poses[humanoid.FOOT[0]].apply(pin.offset) == pytest.approx((-0.2, 0, -0.1), abs=0.003)
    assert poses[humanoid.HAND[1]].position == pytest.approx(point.position, abs=0.003)


def test_no_iterations_and_no_markers_leave_the_pose():
    solver = Solver(HUMAN, plain=True)
    before, markers = solver.parameters.copy(), solver.markers + 0.1
    assert solver.solve(markers, iterations=0) == pytest.approx(0.03 * len(markers))
    solver.solve(markers * np.nan)
    assert np.array_equal(solver.parameters, before)


def test_mistakes_are_named():
    with pytest.raises(XrappError, match="none, box, cone"):
        Solver(HUMAN, "bx")
    with pytest.raises(XrappError, match="takes no limit"):
        Solver(HUMAN, [ball_round("head", "leftFoot", (0, 0, 0, 1), 1)])
    with pytest.raises(ValueError, match="41 markers"):
        Solver(HUMAN).solve(np.zeros((40, 3)))


def test_one_call_a_frame_gives_the_poses_of_one_call_for_all():
    model = builtin_model("plug-in-gait")
    together, apart = Solver(model), Solver(model)
    markers = together.markers + np.random.default_rng(0).normal(0, 0.01, (5, *together.markers.shape))
    markers[2, :4] = np.nan
    for frame, pose, cost in zip(markers, *together.follow(markers)):
        apart = copy.deepcopy(apart) if np.isnan(frame).any() else apart
        assert apart.solve(frame.tolist()) == cost
        assert np.array_equal(apart.parameters, pose)
    with pytest.raises(ValueError, match="markers"):
        apart.solve(markers[0, 1:])
    with pytest.raises(ValueError, match="parameters"):
        apart.motion(np.zeros((1, 3)))
