"""Recorded times against a wall clock that the test reads itself."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from takes import RECORDINGS, arrays, bits, play, stored

import xrapp
from xrapp.recording.device_clock import DeviceClock


class Watch(xrapp.Driver):
    """A head whose x is the time of its measurement."""

    def __init__(self):
        self.zero = time.perf_counter()

    def read(self, frame):
        now = time.perf_counter()
        frame.head, frame.device_time = xrapp.Pose(((now - self.zero) / 10, 1.6, 0.0)), now


def mark(run):
    """Return the wall clock just before and just after a mark."""
    before = time.perf_counter()
    run.mark("x")
    return before, time.perf_counter()


def check_marks(data, spans):
    marks, (before, after) = data["events/time"][data["events/name"] == "mark"], np.array(spans).T
    assert np.max(before - marks) <= np.min(after - marks) + 1e-4


def test_marks_and_samples_keep_to_the_wall_clock_through_blocks_and_a_slow_loop(tmp_path):
    with xrapp.run(drivers=[Watch()], headless=True, record=tmp_path / "a.mcap") as run:
        spans = [mark(run)]
        for seconds in (0.05, 0.2, 1.3, *[0.02] * 20):
            run.wait(0.02)
            spans.append(mark(run))
            time.sleep(seconds)
            spans.append(mark(run))
    data, raw = xrapp.load(tmp_path / "a.mcap"), xrapp.load(tmp_path / "a.mcap", raw=True)
    check_marks(data, spans)
    late = data["head/position"][:, 0] * 10 - data["time"]
    assert np.percentile(late, 80) - late.min() < 1 / 90  # A busy machine may pause one within its tick.
    assert np.diff(data["time"]).max() > 1.3
    assert np.ptp(raw["head/position"][:, 0] * 10 - raw["head/time"]) < 1e-6
    assert bits(play(tmp_path / "a.mcap")) == bits(stored(tmp_path / "a.mcap"))


def test_a_wait_counts_from_its_call():
    with xrapp.run(drivers=[Watch()], headless=True) as run:
        run.wait(0.01)
        time.sleep(0.2)
        began = time.perf_counter()
        assert run.wait_for("pinch_start", timeout=0.15) is None
        assert time.perf_counter() - began > 0.149


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal that pauses")
def test_a_pause_by_signal_is_a_gap(tmp_path):
    script = """
import time, xrapp
with xrapp.run(headless=True, realtime=True, record="a.mcap") as run:
    run.wait(0.05)
    print(flush=True)
    last = run.state.time
    for state in run:
        run.mark("x", wall=time.perf_counter())
        if state.time - last > 0.45:
            break
        last = state.time
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.2)
        os.kill(child.pid, signal.SIGSTOP)
        time.sleep(0.5)
        os.kill(child.pid, signal.SIGCONT)
    marks = [e for state in stored(tmp_path / "a.mcap") for e in state.events if e.name == "mark"]
    assert np.diff([each.time for each in marks]).max() > 0.45
    lags = [each.time - each.data["wall"] for each in marks]
    assert abs(lags[-1] - np.median(lags)) < 0.002


@pytest.mark.filterwarnings("ignore:.*this replay may differ")
def test_a_file_on_the_virtual_clock_keeps_its_own_times(tmp_path):
    with xrapp.run(RECORDINGS / "hands.mcap", headless=True, record=tmp_path / "a.mcap") as run:
        called = run.wait(0.5).time
        time.sleep(0.1)
        run.mark("late")
        assert run.wait_for("mark", label="late").time == run.state.time == pytest.approx(called + 1 / 30)
    times = arrays(tmp_path / "a.mcap")["time"]
    assert np.array_equal(times, arrays(RECORDINGS / "hands.mcap")["time"][: len(times)])


def placed(stamps, ticks):
    clock = DeviceClock(is_real_time=True)
    for stamp, tick in zip(stamps, ticks):
        clock.note(stamp, tick, np.nan)
    return clock.times()[0]


def test_samples_that_waited_out_a_stall_keep_the_times_of_their_measurement():
    truth = np.arange(1000) / 100
    read = np.ceil(np.maximum(truth, 0.4) * 90) / 90
    read[abs(truth - 4.5) < 1.5] = 6.0
    assert np.abs(placed(truth + 5000, read) - truth).max() < 0.002


def test_a_drifting_clock_stays_within_a_tick_for_an_hour():
    truth = np.arange(36_000) / 10
    read = truth + np.random.default_rng(0).exponential(0.01, len(truth))
    assert np.abs(placed(truth * (1 + 60e-6), read) - truth).max() < 0.002


@pytest.mark.parametrize("jump", [-4000.0, -3.0, 30.0])
def test_a_clock_that_is_set_anew_moves_no_sample(jump):
    truth = np.arange(1000) / 100
    assert placed(truth + np.where(truth > 5, jump, 0), truth) == pytest.approx(truth)
