"""Recentres that are told on time, late or never, while the head moves; and all that only looks like one."""

import math

import numpy as np
import pytest
from headset_runs import app, bench, standing
from on_display import on_display
from requirements import need_module

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.recording.reader import Recording
from xrapp.render.camera import looking
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp_drivers.headset.recentring import HeadPath

xr = need_module("xr")
STAGE = xr.ReferenceSpaceType.STAGE
TELLINGS = ["pose", "time", "late", "late pose", "never"]
LARGE, SMALL = Pose.on_floor(1.5, -2.0, math.radians(46)), Pose.on_floor(0.04, 0.02, math.radians(-3))


def brisk(time):
    """A head that sways at up to 1.3 m/s, and shakes at up to 330 degrees a second, across the back."""
    place = (1.0 + 0.3 * math.sin(4.3 * time), 1.6 + 0.03 * math.sin(11 * time), 0.2 * math.cos(3.1 * time))
    return looking(place, math.pi + 0.8 * math.sin(7.2 * time), 0.3 * math.sin(5 * time))


def frames_of(motion, count, rate=90):
    return [Frame(0.0, motion(frame / rate)) for frame in range(count)]


def error_of(found, true):
    """Return the greatest of the centimetres at the head and at the origin, and the degrees, that are off."""
    left = found @ true.inverse()
    metres = max(math.dist(found.position, true.position), math.hypot(*left.position))
    return max(100 * metres, abs(math.degrees(left.heading)))


def recentres(run):
    return [each.arguments for each in run.commands if each.arguments.get("status") == "recentred"]


def alarms_in(heads, times=None):
    """Return the recentres found in a path, and the correction that they have left. None is a lost head."""
    path, jumps, left = HeadPath(), [], Pose()
    for time, head in zip(np.arange(len(heads)) / 90 if times is None else times, heads):
        if head is None:
            path.interrupt()
            continue
        correction, found = path.follow(time, left @ head)
        jumps, left = jumps + found, (correction or Pose()) @ left
    return jumps, left


@pytest.mark.parametrize("tells", TELLINGS)
@pytest.mark.parametrize(("move", "rate"), [(LARGE, 72), (SMALL, 90)], ids=["large", "small"])
@on_display
def test_a_recentre_is_undone_while_the_head_moves_briskly(tells, move, rate):
    settings = {"frames": frames_of(brisk, 220, rate), "period": round(1e9 / rate), "validate": False}
    with bench(tells_recentre=tells, **settings) as (runtime, run):
        run.tick(15)
        for count in range(1, 6):
            runtime.recentre(STAGE, runtime.origins[STAGE] @ move)
            errors = [error_of(run.tick().head, runtime.now.head) for _ in range(37)]
            # A large one never shows, and a small one for a few frames at most.
            assert max(errors[7:]) < 1 and (move is SMALL or max(errors) < 3), errors
            assert len(recentres(run)) == count
        if "pose" in tells:
            assert errors[-1] < 0.01


@pytest.mark.parametrize("tells", ["time", "late"])
@on_display
def test_an_announced_recentre_is_found_even_if_it_is_smaller_than_a_frames_motion(tells):
    with bench(frames=frames_of(brisk, 70), tells_recentre=tells) as (runtime, run):
        run.tick(30)
        runtime.recentre(STAGE, Pose.on_floor(0.012, 0.0, math.radians(0.2)))
        assert error_of(run.tick(25).head, runtime.now.head) < 0.2 and len(recentres(run)) == 1


@on_display
def test_an_event_for_a_space_that_did_not_move_moves_nothing():
    with bench(like="virtual_desktop", frames=frames_of(brisk, 70)) as (runtime, run):
        run.tick(30)
        runtime.recentre(STAGE, Pose())
        assert error_of(run.tick(25).head, runtime.now.head) < 0.001
        assert [(each["x"], each["z"], each["degrees"]) for each in recentres(run)] == [(0, 0, 0)]


@on_display
def test_a_recentre_from_the_runtimes_menu_is_undone_too():
    with bench(like="link", tells_recentre="never") as (runtime, run):
        run.tick(5)
        runtime.go(xr.SessionState.VISIBLE)
        runtime.recentre(STAGE, LARGE)
        run.tick(10)
        runtime.go(xr.SessionState.FOCUSED)
        assert error_of(run.tick().head, runtime.now.head) < 0.01


@pytest.mark.parametrize(("seconds", "source"), [(1, "guess"), (8, "none")])
@on_display
def test_a_recentre_in_a_stall_is_guessed_or_left_and_says_so(seconds, source):
    with bench(like="virtual_desktop") as (runtime, run):
        run.tick(10)
        runtime.miss_frames(90 * seconds)
        runtime.recentre(STAGE, LARGE, frames_ahead=0)
        wanted = runtime.now.head if source == "guess" else LARGE.inverse() @ runtime.now.head
        assert error_of(run.tick(20).head, wanted) < 0.01
        assert [each["source"] for each in recentres(run)] == [source]
        assert any("could not be followed" in str(each.message) for each in runtime.warned)


@on_display
def test_a_late_recentre_is_in_the_recording_as_an_event_and_not_as_a_jump(tmp_path):
    take, frames = tmp_path / "take.mcap", [standing()]
    with app({"record": take, "headless": True}, like="virtual_desktop", frames=frames) as (runtime, loop):
        for tick in range(30):
            if tick == 10:
                runtime.recentre(STAGE, LARGE)
            loop.tick()
    recorded = list(Recording(take).frames())[1:]
    assert max(error_of(frame.head, frames[0].head) for frame in recorded) < 0.01
    assert (
        max(np.abs(frame.hands[0].positions - frames[0].hands[0].positions).max() for frame in recorded)
        < 1e-4
    )
    events = [each.data for state in Recording(take).states() for each in state.events]
    (event,) = (each for each in events if each.get("status") == "recentred")
    assert (event["source"], event["x"], event["z"], event["degrees"]) == ("head", 1.5, -2.0, 46.0)


@pytest.mark.parametrize("flags", [0b0000, 0b0111], ids=["lost", "only turning"])
@on_display
def test_a_head_that_is_found_again_is_where_the_runtime_says(flags):
    with bench() as (runtime, run):
        run.tick(10)
        runtime.location_flags = flags
        run.tick(2)
        runtime.location_flags, runtime.frames = 0b1111, [standing(looking((1.0, 1.6, -1.0), 1.0, 0.0))]
        assert error_of(run.tick(10).head, runtime.now.head) < 0.001 and not recentres(run)


def test_the_real_quest_capture_holds_no_recentre_at_any_pace(data):
    frames = list(read_capture(data / "hands" / "quest3_capture.json"))
    heads, times = [frame.head for frame in frames], [frame.time for frame in frames]
    for stride in (1, 2, 3, 9):
        assert alarms_in(heads[::stride], times[::stride]) == ([], Pose())
    # On an even clock its dropped frames are steps along the path, and at three times the speed large ones.
    assert alarms_in(heads) == alarms_in(heads[::3]) == ([], Pose())


@pytest.mark.parametrize("seed", range(4))
def test_stalls_and_a_stream_that_hangs_are_no_recentres(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.choice([1, 2, 5, 9, 18, 45, 270], 800, p=[0.88] + [0.02] * 6)) / 90
    assert alarms_in([brisk(time) for time in times], times) == ([], Pose())
    heads = [brisk(frame / 90) for frame in range(800)]
    for start in range(20 + seed, 760, 37):
        length = int(random.integers(1, 20))
        heads[start : start + length] = [heads[start - 1]] * length
    assert alarms_in(heads) == ([], Pose())


def test_one_wrong_pose_leaves_tracking_space_exactly_as_it_was():
    heads = [brisk(frame / 90) for frame in range(60)]
    heads[30] = LARGE @ heads[30]
    assert error_of(alarms_in(heads)[1], Pose()) < 1e-6


def test_a_jump_in_tilt_or_from_the_floor_is_no_recentre():
    for first in (Pose(), looking((0.0, 1.6, 0.0), 0.0, -0.5)):
        assert alarms_in([first] * 20 + [looking((0.5, 1.6, 0.5), 1.0, 0.0)] * 20) == ([], Pose())


def test_a_small_silent_step_is_found_in_a_walk_but_a_twitch_in_a_slow_loop_is_not():
    walk = [looking((0.0, 1.6 + 0.02 * math.sin(frame / 7), -frame / 65), 0.0, 0.0) for frame in range(60)]
    move = Pose.on_floor(0.015, -0.045)
    jumps, left = alarms_in(walk[:30] + [move @ head for head in walk[30:]])
    assert len(jumps) == 1 and error_of(left @ move, Pose()) < 0.1
    twitch = [looking((0.0, 1.6, 0.0), math.radians(4) * (frame >= 30), 0.0) for frame in range(60)]
    assert alarms_in(twitch, np.arange(60) / 30) == ([], Pose())
