"""Sessions that stop, lose the focus, are unplugged and are recentred."""

import ctypes
import math
import time
from unittest.mock import Mock

import numpy as np
import pytest
from headset_runs import HEAD, WRISTS, app, bench, standing
from on_display import on_display
from requirements import need_module

from xrapp.errors import XrappError
from xrapp.recording.reader import Recording
from xrapp.rig import humanoid
from xrapp.spatial.pose import Pose

xr = need_module("xr")
State, Result, Kind = xr.SessionState, xr.Result, xr.ReferenceSpaceType


def is_in_place(frame):
    poses = ((frame.head, HEAD), (frame.hands[0].wrist, WRISTS[0]))
    return all(np.allclose(found.matrix(), wanted.matrix(), atol=1e-5) for found, wanted in poses)


@on_display
def test_a_session_starts_and_paces_the_loop():
    with bench(period=13_888_889) as (runtime, run):
        frame = run.tick()
        assert run.statuses == ["starting", "hidden", "unfocused", "focused"]
        assert is_in_place(frame) and len(run.eyes) == 2
        assert frame.device_time == runtime.time / 1e9
        assert (before := run.instant) == pytest.approx(runtime.instant(runtime.time), abs=1e-6)
        runtime.time += runtime.period
        run.tick()
        assert run.instant - before == pytest.approx(2 / 72, abs=1e-6)


@on_display
def test_without_the_focus_there_is_a_picture_but_no_input():
    with bench() as (runtime, run):
        runtime.go(State.VISIBLE)
        frame = run.tick()
        assert frame.head and run.eyes and frame.hands == (None, None) and run.statuses[-1] == "unfocused"
        runtime.go(State.SYNCHRONIZED)
        run.tick()
        assert not run.eyes and run.instant is not None
        runtime.go(State.VISIBLE, State.FOCUSED)
        assert is_in_place(run.tick())


@pytest.mark.parametrize("times", [1, 2])
@on_display
def test_a_stopped_session_begins_again_even_if_states_arrive_twice(times):
    with bench() as (runtime, run):
        run.tick()
        runtime.go(
            *np.repeat([State.VISIBLE, State.SYNCHRONIZED, State.STOPPING, State.IDLE], times).tolist()
        )
        frame = run.tick(3)
        assert run.instant is None and frame.head is None and not runtime.is_running
        assert not run.driver.finished and run.statuses.count("stopped") == 1
        runtime.go(*[State.READY] * times)
        assert is_in_place(run.tick(2)) and run.instant is not None


@on_display
def test_a_headset_that_is_taken_off_gives_no_head():
    with bench() as (runtime, run):
        runtime.set_worn(False)
        assert run.tick().head is None and run.statuses[-1] == "taken_off"
        runtime.set_worn(True)
        assert is_in_place(run.tick()) and run.statuses[-1] == "put_on"


@on_display
def test_quitting_from_the_headset_ends_the_run():
    with app() as (runtime, loop):
        loop.tick()
        runtime.go(State.VISIBLE, State.SYNCHRONIZED, State.STOPPING, State.IDLE, State.EXITING)
        assert loop.tick().events[-1].data["status"] == "exiting" and loop.tick() is None


LOSSES = {
    "loss pending": lambda runtime: runtime.pull_cable(),
    "session lost": lambda runtime: runtime.pull_cable(announced=False),
    "instance lost": lambda runtime: runtime.lose_instance(),
    "loss pending from the wait": ("xrWaitFrame", Result.SESSION_LOSS_PENDING),
    "lost at the begin": ("xrBeginFrame", Result.ERROR_SESSION_LOST),
    "lost between the eyes": ("xrWaitSwapchainImage", Result.ERROR_SESSION_LOST),
    "no image comes": ("xrWaitSwapchainImage", *[Result.TIMEOUT_EXPIRED] * 20),
    "lost at the release": ("xrReleaseSwapchainImage", Result.ERROR_SESSION_LOST),
    "failure at the end": ("xrEndFrame", Result.ERROR_RUNTIME_FAILURE),
    "instance lost unannounced": ("xrPollEvent", Result.ERROR_INSTANCE_LOST),
}


@pytest.mark.parametrize("loss", LOSSES)
@on_display
def test_a_lost_session_is_rebuilt(loss):
    with bench() as (runtime, run):
        run.tick()
        generation, fault = run.eyes[0].generation, LOSSES[loss]
        if callable(fault):
            fault(runtime)
        else:
            runtime.failures[fault[0]] = list(fault[1:])
        runtime.is_connected = False
        frame = run.tick(2)
        assert run.statuses[-1] == "lost" and frame.head is None and frame.hands == (None, None)
        assert runtime.session is None and not run.driver.finished
        runtime.is_connected = True
        assert is_in_place(run.until_tracked()) and "reconnected" in run.statuses
        assert run.eyes[0].generation != generation


@on_display
def test_a_headset_that_stays_away_and_then_fails_to_start_is_tried_again():
    with bench() as (runtime, run):
        runtime.pull_cable()
        while runtime.calls["xrCreateInstance"] < 3:
            run.tick()
            time.sleep(0.002)
        runtime.failures["xrCreateSwapchain"], runtime.is_connected = [Result.ERROR_RUNTIME_FAILURE], True
        assert is_in_place(run.until_tracked())


@on_display
def test_a_run_can_end_in_mid_frame_or_while_the_headset_is_away():
    with bench() as (runtime, run):
        run.driver.wait_frame()
        assert run.driver.acquire_eyes()
    with bench() as (runtime, run):
        runtime.pull_cable()
        run.tick(2)
    assert runtime.instance is None


@on_display
def test_odd_results_and_unknown_events_cost_at_most_a_frame():
    with bench() as (runtime, run):
        unknown = xr.EventDataBuffer()
        ctypes.c_int.from_buffer(unknown).value = 1_000_999_000
        runtime.events.extend([unknown, xr.EventDataEventsLost(lost_event_count=3)])
        runtime.failures["xrWaitSwapchainImage"] = [Result.TIMEOUT_EXPIRED] * 3
        runtime.failures["xrEndFrame"] = [Result.ERROR_POSE_INVALID]  # The next begin says FRAME_DISCARDED.
        for name in ("xrLocateHandJointsEXT", "xrLocateSpace", "xrLocateViews", "xrSyncActions"):
            runtime.failures[name] = [Result.ERROR_TIME_INVALID]
        assert is_in_place(run.tick(4)) and run.eyes and "lost" not in run.statuses


@on_display
def test_an_untracked_head_gives_no_pose_and_no_layer():
    with bench() as (runtime, run):
        run.tick()
        runtime.frames, layers = [standing(head=None)], runtime.layers
        assert run.tick(3).head is None and runtime.layers == layers


@pytest.mark.parametrize("tells", ["pose", "time", "late", "late pose", "never"])
@on_display
def test_recentring_leaves_the_person_in_place(tells):
    with bench() as (runtime, run):
        for spot in (Pose.on_floor(1.0, -2.0, 0.8), Pose.on_floor(-0.5, 0.3, -2.5)):
            runtime.recentre(Kind.STAGE, spot, tells)
            runtime.recentre(Kind.LOCAL, spot, tells)
            assert all(is_in_place(run.tick()) for _ in range(5))
        assert run.statuses.count("recentred") == 2
        runtime.pull_cable()
        run.tick()
        runtime.is_connected = True
        assert is_in_place(run.until_tracked())


@on_display
def test_a_corrected_floor_is_taken_over():
    with bench() as (runtime, run):
        runtime.recentre(Kind.STAGE, Pose((0.4, 0.1, 0.0)))
        assert run.tick(4).head.position == pytest.approx((0.3, 1.5, 0.2), abs=1e-5)


@pytest.mark.parametrize("stage", ["unlisted", "refused", "unlocatable"])
@on_display
def test_without_a_stage_the_floor_is_guessed(stage):
    origins = {Kind.LOCAL: Pose((0.0, 1.6, 0.0))} | ({} if stage == "unlisted" else {Kind.STAGE: None})
    refusal = [None, None, Result.ERROR_REFERENCE_SPACE_UNSUPPORTED] * (stage == "refused")
    with bench(origins=origins, failures={"xrCreateReferenceSpace": refusal}) as (runtime, run):
        height = run.tick(95 if stage == "unlocatable" else 1).head.position[1]
        assert height == pytest.approx(humanoid.eye_height(humanoid.DEFAULT_OFFSETS), abs=1e-5)
        assert any("no floor" in str(each.message) for each in runtime.warned)


@on_display
def test_the_local_floor_stands_in_for_a_stage():
    origins, offered = (
        {Kind.LOCAL: Pose(), Kind.LOCAL_FLOOR: Pose()},
        {"XR_KHR_opengl_enable", "XR_EXT_local_floor"},
    )
    with bench(origins=origins, offered=offered) as (_, run):
        assert math.dist(run.tick().head.position, HEAD.position) < 1e-5
        assert run.driver.status()["floor"] == "local floor"


@on_display
def test_the_world_the_recording_and_the_room_go_on_without_the_headset(tmp_path):
    settings = {"record": tmp_path / "take.mcap", "host": "127.0.0.1:0", "no_key": True}
    with app(settings, is_like_steamvr=True) as (runtime, loop):
        states = [loop.tick() for _ in range(4)]
        before = runtime.pictures()
        runtime.pull_cable()
        states += [loop.tick() for _ in range(20)]
        runtime.is_connected, layers = True, runtime.layers
        while runtime.layers < layers + 4:
            states.append(loop.tick())
        assert np.abs(np.subtract(runtime.pictures(), before, dtype=int)).mean() < 3
    assert (np.diff([state.time for state in states]) > 0).all()
    assert all(math.isfinite(state.room_time) for state in states[20:])
    hands = [shown.hand for state in states for shown in state.me.hands if shown]
    assert hands and all(math.dist(hand.wrist.position, state_wrist(states, hand)) < 1e-4 for hand in hands)
    recording = Recording(settings["record"])
    assert len(list(recording.frames())) == len(states)
    said = [
        each.data["status"]
        for state in recording.states()
        for each in state.events
        if each.name == "device_status"
    ]
    assert said.index("lost") < said.index("reconnected")


def state_wrist(states, hand):
    return (states[-1].origin @ WRISTS[hand.side]).position


@on_display
def test_a_headless_run_tracks_and_draws_nothing():
    with app({"headless": True}) as (runtime, loop):
        state = [loop.tick() for _ in range(3)][-1]
        assert state.me.hands[0] is not None and runtime.layers == 0


def test_an_instance_that_cannot_be_replaced_is_asked_until_the_headset_is_back(monkeypatch):
    from xrapp_drivers.openxr import connection

    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.001)
    lost = Mock(runtime=Mock(is_replaceable=False))
    lost.runtime.find_headset.side_effect = [XrappError("no headset")] * 20 + [None]
    search = connection.Search(lost, is_instance_sound=False)
    search._thread.join(10)
    assert search.found is lost
    lost.runtime.close.assert_not_called()
