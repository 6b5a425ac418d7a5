import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from xrapp.fit.joints import BALLS, ExponentialMap, Hinges, advance
from xrapp.fit.model import Marker, Model, Segment
from xrapp.fit.solver import Solver
from xrapp.spatial import quat

every_joint = pytest.mark.parametrize("joint", [Hinges(), *BALLS], ids=lambda joint: joint.label)


@every_joint
def test_parameters_give_the_rotation_back(joint):
    for rotation in Rotation.random(20, 0).as_quat():
        assert quat.angle_between(joint.evaluate(joint.parameters(rotation))[0], rotation) < 1e-6


def test_hinges_are_intrinsic_euler_angles():
    expected = Rotation.from_euler("XYZ", [0.3, -1.1, 2.0]).as_quat()
    assert quat.angle_between(Hinges().evaluate([0.3, -1.1, 2.0])[0], expected) < 1e-7


@every_joint
def test_jacobian_matches_differences_also_off_the_normal_form(joint):
    random = np.random.default_rng(1)
    for rotation in [(0, 0, 0, 1), *Rotation.random(10, 2).as_quat()]:
        for drift in (0.0, 0.05):
            values = joint.parameters(rotation) + drift * random.normal(size=joint.size)
            for axis, step in zip(joint.evaluate(values)[1], 1e-6 * np.eye(joint.size)):
                after, before = (Rotation.from_quat(joint.evaluate(values + s)[0]) for s in (step, -step))
                assert axis == pytest.approx((after * before.inv()).as_rotvec() / 2e-6, abs=1e-6)


@every_joint
def test_the_normal_form_is_the_same_rotation(joint):
    values = joint.parameters(Rotation.from_rotvec([2.0, 2.0, 1.0]).as_quat())
    step = np.full(joint.size, 0.2)
    expected = joint.evaluate(values + step)[0]
    advance(joint.kind, values, 0, joint.size, step)
    assert quat.angle_between(joint.evaluate(values)[0], expected) < 1e-6


def test_euler_angles_stall_at_gimbal_lock_and_the_exponential_map_passes():
    """At y = 90 degrees the first and last hinge line up, and none turns about z."""
    locked = Rotation.from_rotvec([0, np.pi / 2, 0])
    markers = tuple(Marker(name, "box", tuple(0.2 * axis)) for name, axis in zip("abc", np.eye(3)))
    markers += (Marker("d", "box", (-0.2, -0.2, -0.2)),)
    turned = Rotation.from_rotvec([0, 0, 0.1]) * locked
    errors, weakest, travel = {}, {}, {}
    for joint in (Hinges(), ExponentialMap()):
        model = Model("box", (Segment("box", None, (0, 0, 0), joint),), markers)
        solver = Solver(model, plain=True)
        start = solver.parameters = model.pose(np.array([0, np.pi / 2, 0]))
        weakest[joint.label] = np.linalg.svd(solver.jacobian(start).reshape(-1, 6))[1].min()
        solver.solve(turned.apply(model.marker_offsets), iterations=3)
        errors[joint.label] = np.degrees(quat.angle_between(solver.rotations[0], turned.as_quat()))
        travel[joint.label] = np.abs(joint.parameters(turned.as_quat()) - start[3:]).max()
    assert weakest["hinges"] < 1e-9 and weakest["exponential-map"] > 0.1
    assert errors["hinges"] > 2 and errors["exponential-map"] < 0.01
    assert travel["hinges"] > 1.5 and travel["exponential-map"] < 0.1
