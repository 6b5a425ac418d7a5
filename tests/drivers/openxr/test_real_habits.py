"""What real runtimes do in their own ways: a headset on the desk, quitting, depth and the refresh rate."""

import numpy as np
import pytest
from headset_runs import HEAD, app, bench, standing
from on_display import on_display
from requirements import need_module

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.recording.reader import Recording
from xrapp.recording.summary import describe_recording
from xrapp.render.camera import looking
from xrapp.rig.humanoid import HIPS
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command, Frame

xr = need_module("xr")
RUNTIMES = ["link", "virtual_desktop", "steamvr", "plain"]
DESK = looking((0.7, 0.8, -0.2), 0.5, -0.2)


def statuses_in(take):
    events = (each for state in Recording(take).states() for each in state.events)
    return [each.data["status"] for each in events if each.name == "device_status"]


def lowered(share):
    share = min(max(share, 0.0), 1.0)
    share *= share * (3 - 2 * share)
    return looking(tuple(np.add(HEAD.position, share * np.subtract(DESK.position, HEAD.position))), 0.0, 0.0)


@pytest.mark.parametrize("like", RUNTIMES)
@on_display
def test_a_headset_that_is_put_on_the_desk_is_no_head(like, tmp_path):
    take = tmp_path / "take.mcap"
    frames = [Frame(0.0, lowered((frame - 20) / 60)) for frame in range(100)] + [Frame(0.0, HEAD)]
    with app({"record": take, "headless": True}, like=like, frames=frames, period=33_333_333) as (
        runtime,
        loop,
    ):
        states = [loop.tick() for _ in range(20)]
        runtime.set_worn(False)
        states += [loop.tick() for _ in range(80)]
        runtime.set_worn(True)
        states += [loop.tick() for _ in range(3)]
    hips = np.array([state.me.body.positions[HIPS] for state in states[19:]])
    assert np.ptp(hips, axis=0).max() < 0.05
    has_head = [frame.head is not None for frame in Recording(take).frames()]
    assert has_head[1:] == [True] * 19 + [False] * 80 + [True] * 3
    assert [each for each in statuses_in(take) if each in ("taken_off", "put_on", "recentred")] == [
        "taken_off",
        "put_on",
    ]


@pytest.mark.parametrize("height", [0.8, 1.6], ids=["desk", "shelf at eye height"])
@on_display
def test_a_headset_that_already_lies_when_the_focus_goes_is_no_head(height):
    random = np.random.default_rng(0)
    lying = [
        Pose.of(random.normal((0.3, height, 0.2), 1e-4), random.normal((0, 0, 0, 1), 1e-4)) for _ in range(90)
    ]
    frames = [Frame(0.0, head) for head in [HEAD] * 60 + lying]
    with bench(like="link", frames=frames, period=33_333_333) as (runtime, run):
        run.tick(70)
        runtime.set_worn(False)
        assert all(run.tick().head is None for _ in range(75)) and run.statuses[-1] == "taken_off"


@on_display
def test_a_real_head_comes_back_while_the_menu_is_open(data):
    heads = [frame.head for frame in read_capture(data / "hands" / "quest3_capture.json")]
    with bench(like="link", frames=[Frame(0.0, head) for head in heads], validate=False) as (runtime, run):
        run.tick(400)
        runtime.go(xr.SessionState.VISIBLE)
        has_head = [run.tick().head is not None for _ in range(800)]
        assert not any(has_head[:40]) and all(has_head[90:]) and "taken_off" not in run.statuses


@pytest.mark.parametrize("like", RUNTIMES)
@on_display
def test_quitting_ends_the_run_with_a_whole_recording(like, tmp_path):
    take = tmp_path / "take.mcap"
    with app({"record": take, "headless": True}, like=like) as (runtime, loop):
        states = [loop.tick() for _ in range(5)]
        runtime.quit_from_menu()
        states.append(loop.tick())
        assert loop.tick() is None and not any("lost" in str(each.message) for each in runtime.warned)
    assert statuses_in(take)[-1] == "exiting" and "lost" not in statuses_in(take)
    assert Recording(take).is_whole and len(list(Recording(take).frames())) == len(states)


@pytest.mark.parametrize(
    ("like", "loss"), [("virtual_desktop", "cable"), ("virtual_desktop", "restart"), ("link", "moment")]
)
@on_display
def test_a_real_loss_is_not_taken_for_quitting(like, loss):
    with bench(like=like) as (runtime, run):
        run.tick()
        runtime.lose_instance() if loss == "restart" else runtime.pull_cable()
        runtime.is_connected = loss != "cable"
        run.tick()
        runtime.is_connected = True
        assert run.until_tracked() and "reconnected" in run.statuses and not run.driver.finished


@pytest.mark.parametrize("like", RUNTIMES[:3])
@on_display
def test_the_submitted_depth_is_that_of_a_wall_the_floor_and_the_sky(like, tmp_path):
    from xr_runtime.tracking import EYE_GAP, FIELDS

    scene, (width, height) = tmp_path / "scene.toml", (96, 104)
    scene.write_text(
        "[[wall]]\nfrom = [-9.0, -3.0]\nto = [9.0, -3.0]\nheight = 2.5\nthickness = 0.2\n", "utf-8"
    )
    head = looking((0.0, 1.6, 0.0), 0.3, 0.0)
    with app({"scene": scene}, like=like, frames=[standing(head, hands=(None, None))]) as (runtime, loop):
        in_world = [loop.tick() for _ in range(5)][-1].me.head
        assert len(runtime.distances()) == 2
        for eye, found in enumerate(runtime.distances()):
            left, right, up, down = np.tan(FIELDS[eye])
            across = left + (right - left) * (np.arange(width) + 0.5) / width
            along = up + (down - up) * (np.arange(height) + 0.5) / height
            rays = np.stack([*np.meshgrid(across, along), -np.ones((height, width))], -1)
            rays = rays @ in_world.matrix()[:3, :3].T
            _, y, z = in_world.apply(((eye - 0.5) * EYE_GAP, 0.0, 0.0))
            to_wall, to_floor = (-2.9 - z) / rays[..., 2], -y / rays[..., 1]
            level = y + to_wall * rays[..., 1]
            wall, floor, sky = (level > 0.2) & (level < 2.3), (level < -0.2) & (to_floor > 1.3), level > 2.7
            assert min(wall.sum(), floor.sum(), sky.sum()) > 500
            # A pixel's depth is that of one sample, which is not at its centre.
            assert np.abs(found[wall] / to_wall[wall] - 1).max() < 0.01
            assert np.abs(found[floor] / to_floor[floor] - 1).max() < 0.04 and found[sky].min() > 299


@pytest.mark.parametrize("why", ["no extension", "no format", "refused"])
@on_display
def test_the_picture_goes_on_without_depth(why):
    settings = {
        "no extension": {"like": "plain"},
        "no format": {"formats": [0x8C43]},
        "refused": {"failures": {"xrCreateSwapchain": [None] * 3 + [xr.Result.ERROR_RUNTIME_FAILURE]}},
    }
    with bench(**settings[why]) as (runtime, run):
        run.tick()
        assert [eye.depth for eye in run.eyes] == [None, None] and runtime.layers == 1
        assert not runtime.distances() and run.driver.status()["depth"] == "not taken"


@pytest.mark.parametrize("like", ["link", "plain"])
@on_display
def test_the_headset_describes_itself_and_each_change(like):
    with bench(like=like, period=13_888_889, headset="Quest 3") as (runtime, run):
        wanted = {"runtime": runtime.name, "runtime_version": "1.0.0"}
        wanted |= {"headset": "Quest 3", "refresh_rate": 72.0}
        assert run.driver.describe() == wanted and run.commands[0].arguments == wanted | {
            "device": "openxr",
            "status": "starting",
        }
        runtime.period *= 2  # The app is held to every other refresh.
        run.tick(2)
        assert run.driver.describe() == wanted and "changed" not in run.statuses
        runtime.set_refresh_rate(120.0) if like == "link" else setattr(runtime, "period", 8_333_333)
        run.tick(2)
        wanted["refresh_rate"] = 120.0
        assert run.commands[-1].arguments == wanted | {"device": "openxr", "status": "changed"}
        runtime.pull_cable()
        run.tick()
        assert run.driver.describe() == wanted
        runtime.headset, runtime.is_connected = "Quest Pro", True
        run.until_tracked()
        starts = [each.arguments for each in run.commands if each.arguments["status"] == "starting"]
        assert starts[-1]["headset"] == run.driver.describe()["headset"] == "Quest Pro"


@on_display
def test_every_take_says_which_headset_made_it(tmp_path):
    first = tmp_path / "first.mcap"
    with app({"record": first, "headless": True}, like="link", headset="Quest 3") as (runtime, loop):
        loop.tick()
        runtime.set_refresh_rate(120.0)
        loop.tick()
        loop.send(Command.of("record", on=True, label="later"))
        loop.tick()
    (later,) = tmp_path.glob("later*.mcap")
    wanted = {"runtime": "Oculus", "runtime_version": "1.0.0", "headset": "Quest 3"}
    wanted["upper_body"] = "XR_FB_body_tracking"
    assert Recording(first).header.devices == {"openxr": wanted | {"refresh_rate": 90.0}}
    assert Recording(later).header.devices == {"openxr": wanted | {"refresh_rate": 120.0}}
    assert "changed" in statuses_in(first)
    assert "headset 'Quest 3', refresh rate 120.0" in "".join(describe_recording(Recording(later)))
