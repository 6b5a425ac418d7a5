import numpy as np
import pytest
from door_trials import RATE, joints, play, trial, trunk_clearance, world_of
from walks import pop

from xrapp.interact import obstacles
from xrapp.interact.arrival import Motion, walk
from xrapp.motion.generated.library import default_library
from xrapp.rig.humanoid import HIPS
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Intent


def points(rng, count):
    return (rng.uniform(-3, 3, (count, 2)) @ (1, 1j)).tolist()


def test_clearance_agrees_with_dense_sampling():
    rng, shares = np.random.default_rng(0), np.linspace(0, 1, 400)
    for _ in range(50):
        p, q, a, b = points(rng, 4)
        nearest = np.abs((p + (q - p) * shares)[:, None] - (a + (b - a) * shares)).min()
        found = obstacles.clearance(p, q, obstacles.stack([obstacles.between(a, b, 0.1)]))
        assert found == pytest.approx(min(nearest - 0.1, 1.0), abs=0.015)


def test_route_keeps_clear_of_random_walls():
    rng, found = np.random.default_rng(1), 0
    for _ in range(40):
        walls = obstacles.stack(
            [obstacles.between(a, a + b / 2, 0.06) for a, b in zip(points(rng, 6), points(rng, 6))]
        )
        if route := obstacles.find_route(-6 + 0j, 6 + 0j, walls):
            found += 1
            assert (
                min(obstacles.clearance(a, b, walls) for a, b in zip([-6 + 0j, *route], route))
                >= obstacles.BODY
            )
    assert found == 40


@pytest.mark.parametrize(
    "start", [Motion(4j, 0.0), Motion(3 + 1j, 2.5, 1.5j, 1.0), Motion(0.2 + 0j, 3.0), Motion(0j, 0.0)]
)
def test_arrival_goes_on_from_the_start_and_stops_on_the_spot(start):
    positions, headings = walk(start, [0j], Motion(0j, 0.5))
    velocities = np.diff(positions) * 60
    assert positions[0] == pytest.approx(start.position) and abs(velocities[0] - start.velocity) < 0.15
    assert abs(positions[-1]) < 1e-9 and abs(velocities[-1]) < 0.02
    assert np.cos(headings[-1] - 0.5) == pytest.approx(1)


@pytest.mark.parametrize("move", [(0.0, -1.3), (0.0, -4.0), (0.5, -1.2), (-2.0, -3.0)])
def test_stick_slides_a_character_along_a_wall_and_a_closed_leaf(move):
    case = trial(start=(-move[0] / 2, 3.0, 0.0))
    states = play(
        world_of(default_library(), case.start, door=[case.door | {"wall": 20}]), 4, intent=Intent(move=move)
    )
    hips = joints(states)[:, HIPS]
    assert 0.2 < hips[:, 2].min() < 0.5 and trunk_clearance(case, states) > 0.12
    assert hips[-1, 0] - hips[0, 0] == pytest.approx(3.6 * move[0], abs=0.4)
    assert pop(joints(states), RATE) < 0.03


def test_character_walks_through_a_gap_and_stops_in_a_corner():
    walls = [
        {"from": a, "to": b}
        for a, b in (([-3, 0], [-0.4, 0]), ([0.4, 0], [3, 0]), ([-2, -1], [0, -4]), ([2, -1], [0, -4]))
    ]
    hips = joints(
        play(world_of(default_library(), (0.2, 2.0, 0.0), wall=walls), 7, intent=Intent(move=(0, -1.4)))
    )[:, HIPS]
    assert -3.7 < hips[-1, 2] < -3.2 and np.ptp(hips[-45:], axis=0).max() < 0.03


def test_stick_does_not_carry_a_tracked_head_through_but_feet_can():
    world, ahead = world_of(default_library(), door=[trial().door]), Intent(stick=(0.0, 3.0))
    head = play(world, 2, head=Pose((0.0, 1.65, 0.0)), intent=ahead)[-1].me.head.position
    assert head[2] == pytest.approx(0.2, abs=0.01)
    head = play(world, 0.5, head=Pose((0.0, 1.65, 0.0)), intent=Intent(stick=(2.0, 1.0)))[-1].me.head.position
    assert head[2] > 0.19 and head[0] > 0.8
    assert play(world, 0.1, head=Pose((0.0, 1.65, -1.0)))[-1].me.head.position[2] < -0.7
