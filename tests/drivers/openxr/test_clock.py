"""Recorded times against the wall clock, on a runtime whose frames follow it."""

import time

import numpy as np
import pytest
from headset_runs import app, bench
from on_display import on_display
from requirements import need_module

from xrapp.recording.reader import Recording
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame

xr = need_module("xr")
TICK, SPEED = 1 / 90, 0.1


@pytest.mark.parametrize("like", ["link", "plain"], ids=["converted", "estimated"])
@on_display
def test_head_samples_keep_to_the_wall_clock_through_blocks_and_a_slow_loop(like, tmp_path):
    take, brackets = tmp_path / "take.mcap", []
    blocks = [0.0] * 20 + [0.05, 0.0, 0.2, 0.0, 3.0 if like == "link" else 0.5, 0.0] + [0.02] * 25
    # The head moves evenly, so its place tells when it was there.
    frames = [Frame(0.0, Pose((SPEED * TICK * frame, 1.6, 0.0))) for frame in range(9000)]
    with app({"record": take, "headless": True}, like=like, frames=frames, keeps_time=True) as (_, loop):
        for seconds in blocks:
            began = time.perf_counter()
            loop.tick()
            brackets.append((began, time.perf_counter()))
            time.sleep(seconds)
    recorded, (began, ended) = list(Recording(take).frames())[15:], np.transpose(brackets[15:])
    times = np.array([frame.time for frame in recorded])
    assert np.ptp(times - [frame.head.position[0] / SPEED for frame in recorded]) < (
        1e-4 if like == "link" else TICK
    )
    # One offset puts every sample within the call that took it, however busy the machine was.
    assert (began - times).max() - (ended - times).min() < (1e-3 if like == "link" else TICK)
    assert (np.diff(times) > np.array(blocks[15:-1]) - TICK).all() and (np.diff(times) > 0).all()


@on_display
def test_a_conversion_that_fails_is_replaced_by_an_estimate():
    from xr_runtime.clock import ClockPart

    with bench(keeps_time=True) as (runtime, run):
        runtime.failures = {
            name: [xr.Result.ERROR_RUNTIME_FAILURE] for name in vars(ClockPart) if "Convert" in name
        }
        began = time.perf_counter()
        run.tick()
        assert began < run.instant - 2 * TICK < time.perf_counter() and "lost" not in run.statuses
        first = run.instant - runtime.time / 1e9
        run.tick(10)
        assert run.instant - runtime.time / 1e9 == pytest.approx(first, abs=1e-3)
