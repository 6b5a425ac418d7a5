"""Props as rigid bodies: stacks, pushes, grasps, models, snapshots and rooms."""

import math

import numpy as np
import pytest
from grasping import TABLE, TOP, Gripper, carry, model_prop, pile, push_one_pile, tower, write_mug
from handovers import TICK, Member, gather, hand_at, together
from requirements import need_module
from simulated_network import SimulatedNetwork
from touching import TARGET, finger_at, meeting_error, skin_points

import xrapp
from xrapp import snapshot
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.interact.prop_physics import GRAVITY
from xrapp.render.grasps import with_grasps
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Controller, Frame
from xrapp.world.objects.prop import Props
from xrapp.world.scene_file import read_scene

CUBE = {"id": "cube", "position": [0.0, TOP + 0.025, 0.0], "size": 0.05}


@pytest.fixture(scope="module")
def mug(tmp_path_factory):
    need_module("trimesh")
    return write_mug(tmp_path_factory.mktemp("models") / "mug.glb")


def on_table(*props):
    return Member({"table": [TABLE], "prop": list(props)})


def places(me):
    return np.array([prop.pose.position for prop in me.state.props])


def poke(me, height, start=0.06, end=-0.08, speed=0.3):
    for z in np.arange(start, end, -speed * TICK):
        me.tick(finger_at((0, height, z)))


def move(me, start, end, seconds, pose="pinch"):
    shares = np.linspace(0, 1, round(seconds / TICK))[:, None]
    return [me.tick(hand_at(point, pose)) for point in np.add(start, shares * np.subtract(end, start))]


def drop(me, id):
    me.world.part(Props).loosen(id)


def test_a_tower_stands_while_it_is_simulated_and_falls_when_pushed():
    me = on_table(*tower(10))
    me.tick()
    start = places(me)
    for _ in range(180):
        for prop in me.state.props:
            drop(me, prop.id)
        me.tick()
    assert np.abs(places(me) - start).max() < 0.001
    poke(me, TOP + 0.175, speed=0.5)
    me.hold(3)
    assert places(me)[:, 1].max() < TOP + 0.2 and me.state.shared == ()


@pytest.mark.parametrize("speed", [0.015, 0.1])
def test_a_finger_pushes_a_row_and_what_it_does_not_reach_stays_exactly(speed):
    row = [CUBE | {"id": str(i), "position": [0, TOP + 0.025, -0.05 * i]} for i in range(3)]
    me = on_table(*row, CUBE | {"position": [0.0, TOP + 0.2, -0.2]})
    poke(me, TOP + 0.02, start=0.03, end=-0.025, speed=speed)
    me.hold(1.5)
    assert places(me)[:3, 2] == pytest.approx([-0.05, -0.1, -0.15], abs=0.012)
    assert me.prop().pose.position == (0.0, TOP + 0.2, -0.2)


@pytest.mark.parametrize("speed", [0.05, 2.0])
def test_a_prop_that_gives_way_still_has_the_time_of_the_first_touch(speed):
    assert abs(meeting_error(np.random.default_rng(1), "box", speed, "add_prop")) < 0.003


def test_a_flat_palm_carries_a_prop_through_a_brief_loss():
    def palm_at(x, y):
        return from_hinges(Side.RIGHT, Pose((x, y, 0.075), (0.0, 0.0, 1.0, 0.0)), POSES["flat"])

    me = Member({"prop": [CUBE | {"position": [0, 1, 0]}]})
    for y in np.linspace(0.9, 1.05, 60):
        me.tick(palm_at(0, y))
    me.hold(0.2)
    for share in np.linspace(0, math.pi, 120):
        me.tick(palm_at(0.15 - 0.15 * math.cos(share), 1.05))
    assert me.prop().pose.position == pytest.approx((0.3, 1.1, 0), abs=0.025) and not me.prop().holder
    me.hold(3)
    assert me.prop().pose.position[1] < 0.03


@pytest.mark.parametrize("under", [[], [CUBE | {"id": "base", "size": [0.2, 0.05, 0.2]}]])
def test_a_held_prop_stops_at_a_table_or_another_prop_and_comes_back(under):
    me, high = on_table(CUBE | {"position": [0, 1, 0]}, *under), (0, 1, 0)
    me.hold(0.1, hand_at(high))
    lowest = min(state.props[0].pose.position[1] for state in move(me, high, (0, TOP - 0.05, 0), 0.4))
    assert lowest == pytest.approx(TOP + 0.025 + 0.05 * len(under), abs=0.003)
    move(me, (0, TOP - 0.05, 0), high, 0.4)
    me.hold(0.2, hand_at(high))
    assert me.prop().holder == "me" and me.prop().pose.position == pytest.approx(high, abs=1e-5)


def test_a_quick_carry_starts_and_ends_no_contact():
    me, gripper = on_table(CUBE), Gripper(0.058, (1, 0, 0), (0, -1, 0))
    for aperture in (*np.linspace(0.1, 0.05, 30), *[0.05] * 20):
        me.tick(gripper.at(np.array(CUBE["position"]), aperture))
    me.events.clear()
    for tick in range(30):
        me.tick(gripper.at(np.add(CUBE["position"], (0.02 * tick, 0.005 * tick, 0)), 0.05))
    assert me.prop().holder == "me" and me.events == []


def test_a_thrown_ball_does_not_go_through_a_palm():
    me = Member({"prop": [CUBE | {"shape": "sphere", "position": [0, 1.8, 0]}]})
    drop(me, "cube")
    states = me.hold(0.5, from_hinges(Side.RIGHT, Pose((0, 1, 0.075), (0.0, 0.0, 1.0, 0.0)), POSES["flat"]))
    assert min(state.props[0].pose.position[1] for state in states) > 1.0 and me.heard("contact_start")


def test_a_pinch_beside_a_prop_takes_nothing():
    me = on_table(CUBE)
    me.hold(0.2, hand_at((0, TOP + 0.08, 0)))
    assert not me.heard("prop_grabbed")


@pytest.mark.parametrize("seed", range(6))
def test_noisy_hands_carry_cubes_balls_and_a_mug(seed, mug):
    outcome = carry(seed, mug)
    assert outcome.is_carried and not outcome.flew_off


def test_fingers_that_close_on_a_prop_take_it_without_a_pinch_and_are_drawn_on_it():
    me, gripper = on_table(CUBE), Gripper(0.058, (1, 0, 0), (0, -1, 0))
    for aperture in (*np.linspace(0.1, 0.04, 30), *[0.04] * 5):
        state = me.tick(gripper.at(np.array(CUBE["position"]), aperture))
    assert me.prop().holder == "me" and not me.heard("pinch_start")

    def deepest(person):
        points = np.array(
            [me.prop().pose.inverse().apply(each) for each in skin_points(person.hands[1].hand)]
        )
        return (0.025 - np.abs(points).max(axis=1)).max()

    assert deepest(state.me) > 0.005 and abs(deepest(with_grasps(state.me, state))) < 0.002


@pytest.mark.parametrize("button", ["trigger", "squeeze"])
def test_a_controller_comes_up_to_a_prop_and_lifts_it(button):
    me = on_table(CUBE)
    path = [*((0.2 - 0.005 * i, 0.0) for i in range(41)), *((0.0, i / 9) for i in range(10))]
    for tick, (rise, amount) in enumerate([*path, *((0.005 * i, 1.0) for i in range(21))]):
        # The handle lies level, and the palm faces down.
        grip = Pose((0.0, TOP + 0.025 + rise, 0.02 * (button == "trigger")), (0.5, 0.5, 0.5, 0.5))
        held = Controller(grip=grip, aim=grip, **{button: amount}, buttons=255)
        me.state = me.world.step(Frame(tick * TICK, controllers=(None, held)))
    assert me.prop().holder == "me" and me.prop().pose.position[1] == pytest.approx(TOP + 0.125, abs=0.02)


@pytest.mark.parametrize("bounce", [0.0, 0.5, 0.8])
def test_a_ball_comes_back_as_high_as_its_bounce_says(bounce):
    me = Member({"prop": [CUBE | {"shape": "sphere", "position": [0, 1.025, 0], "bounce": bounce}]})
    drop(me, "cube")
    heights = [state.props[0].pose.position[1] - 0.025 for state in me.hold(1.1)]
    assert max(heights[45:]) == pytest.approx(bounce**2, abs=0.03)


@pytest.mark.parametrize("friction", [0.2, 0.6])
@pytest.mark.parametrize("rate", [72, 120])
def test_a_slide_ends_where_friction_says_at_any_rate(friction, rate):
    me = Member({"prop": [CUBE | {"position": [0, 0.025, 0], "friction": friction}]})
    drop(me, "cube")
    me.world.part(Props).props["cube"].velocity = (1.0, 0.0, 0.0)
    last = [me.world.step(Frame(tick / rate)) for tick in range(rate)][-1]
    assert last.props[0].pose.position[0] == pytest.approx(1 / (2 * friction * GRAVITY), rel=0.03)


@pytest.mark.parametrize(("mass", "tips"), [(0.01, False), (2.0, True)])
def test_mass_decides_whether_a_plank_tips_off_the_table(mass, tips):
    plank = {"id": "plank", "position": [0.75, TOP + 0.005, 0], "size": [0.4, 0.01, 0.1], "mass": 0.2}
    me = on_table(plank, CUBE | {"position": [0.9, TOP + 0.04, 0], "mass": mass})
    drop(me, "cube")
    me.hold(1.5)
    assert (me.prop().pose.position[1] < 0.5) == tips


def test_a_mug_stands_on_its_base_and_holds_a_ball(mug):
    ball = {"id": "ball", "shape": "sphere", "size": 0.02, "position": [0, TOP + 0.15, 0]}
    me = on_table(model_prop("mug", mug, [0, TOP, 0]), ball)
    drop(me, "ball")
    me.hold(3)
    assert me.prop("mug").pose.position == pytest.approx((0, TOP, 0), abs=0.002)
    assert me.prop("ball").pose.position == pytest.approx((0, TOP + 0.016, 0), abs=0.03)
    assert me.prop("ball").pose.position[1] < TOP + 0.025
    assert (me.state.shapes[0].kind, me.state.shapes[0].model) == ("model", mug)


def test_a_prop_rests_on_the_triangles_of_a_solid_model(mug, tmp_path):
    text = (
        f"[[model]]\nfile = '{mug}'\nscale = 10\nsolid = true\n[[prop]]\nid = 'cube'\nposition = [0, 0.5, 0]"
    )
    (tmp_path / "scene.toml").write_text(text)
    me = Member(read_scene(tmp_path / "scene.toml").source)
    drop(me, "cube")
    me.hold(2)
    assert me.prop().pose.position[1] == pytest.approx(0.09, abs=0.001) and me.state.shared == ()


def test_a_prop_falls_when_the_fixed_shelf_under_it_goes():
    me = Member({"prop": [CUBE | {"position": [0, 1.1, 0]}]})
    me.send("add_shape", **TARGET)
    drop(me, "cube")
    me.hold(6.5)
    assert me.prop().pose.position[1] == pytest.approx(1.075, abs=0.001)
    assert me.world.snapshot()["props"]["dynamics"]["simulation"] is None
    me.send("remove_shape", id="target")
    me.hold(2)
    assert me.prop().pose.position[1] == pytest.approx(0.025, abs=0.001)


def test_a_snapshot_in_mid_collapse_continues_bit_for_bit():
    scene, saved = {"table": [TABLE], "prop": tower(6)}, {}
    me = Member(scene)
    for tick in range(100):
        if tick % 20 == 3:
            saved[tick] = snapshot.dumps(me.world.snapshot())
        me.time += 0.001 * (tick % 3)
        me.tick(finger_at((0, TOP + 0.075, 0.07 - 0.004 * tick)))
    for start, text in saved.items():
        again = Member(scene).world
        again.restore(snapshot.loads(text))
        last = [again.step(frame) for frame in me.frames[start:]][-1]
        assert [prop.pose for prop in last.props] == [prop.pose for prop in me.state.props]


def test_a_snapshot_from_another_version_of_the_library_goes_on_from_the_props():
    me = Member({"prop": [CUBE]})
    drop(me, "cube")
    me.hold(0.1)
    stored = snapshot.loads(snapshot.dumps(me.world.snapshot()))
    stored["props"]["dynamics"]["simulation"] |= {"version": "0.1", "world": np.zeros(3, np.uint8)}
    me.world.restore(stored)
    me.hold(0.1)
    assert me.prop().pose.position[1] == pytest.approx(TOP + 0.025 - GRAVITY * 0.19**2 / 2, abs=0.005)


def test_two_who_push_one_pile_agree_on_it():
    apart, moved = push_one_pile(0, pile(12))
    assert apart < 0.001 and moved > 0.02


@pytest.mark.parametrize("has_file", [True, False])
def test_a_peer_gets_a_models_name_and_matter_but_not_its_folder(mug, monkeypatch, tmp_path, has_file):
    monkeypatch.chdir(mug.removesuffix("mug.glb") if has_file else tmp_path)
    network = SimulatedNetwork(1)
    members = ann, bob = gather(network, ("ann", "bob"), scene={})
    ann.send("add_prop", **TARGET, model=mug, mass=0.3)
    together(network, members, 1.5)
    assert bob.heard("prop_added")[0]["model"] == "mug.glb"
    assert bob.world.part(Props).props["target"].matter.mass == 0.3
    assert bob.state.shapes[0].kind == ("model" if has_file else "box")


def test_a_script_adds_a_model_and_its_recording_replays(mug, tmp_path):
    with xrapp.run(headless=True, record=tmp_path / "a.mcap") as run:
        run.add("mug", (0, 1, -1), model=mug, size=0.2, mass=0.3)
        run.add("shelf", (1, 1, -1), model=mug, fixed=True)
        run.wait(0.05)
        shown = [each for each in run.state.shapes if each.kind == "model"]
    assert [each.size[0] for each in shown] == pytest.approx([1.0, 0.2 / 0.105], rel=0.01)
    with xrapp.run(inputs=[tmp_path / "a.mcap"], headless=True) as again:
        assert [each for each in list(again)[-1].shapes if each.kind == "model"] == shown


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("mass = 0", "mass must be a number from 0.001 to 1000"),
        ("mass = 1e9", "mass must be a number from 0.001 to 1000"),
        ("size = 500", "size must be a number from 0.001 to 10"),
        ("bounce = 3", "bounce must be"),
        ("model = 'flat.glb'", "is flat, so it cannot be a solid object"),
        ("model = 'millimetres.glb'", "is 80 m long"),
        ("model = 'none.glb'", "none.glb"),
    ],
)
def test_an_absurd_prop_is_refused(tmp_path, keys, words):
    trimesh = need_module("trimesh")
    trimesh.Trimesh([(0, 0, 0), (1, 0, 0), (0, 1, 1)], [(0, 1, 2)]).export(tmp_path / "flat.glb")
    trimesh.creation.box((80, 80, 80)).export(tmp_path / "millimetres.glb")
    (tmp_path / "scene.toml").write_text(f"[[prop]]\nid = 'a'\nposition = [0, 1, 0]\n{keys}")
    with pytest.raises(xrapp.XrappError, match=words):
        read_scene(tmp_path / "scene.toml")
