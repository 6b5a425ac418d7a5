import numpy as np
import pytest
from takes import RECORDINGS, bits, play

from xrapp.app import pacer
from xrapp.app.loop import Loop
from xrapp.app.pacer import Pace, Pacer
from xrapp.app.stats import Timings
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import Display
from xrapp.tracking.frame import Command, Frame
from xrapp_drivers.replay import ReplayDriver


class Clock:
    now = 100.0

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def file(times, x=0.0):
    frames = [Frame(t, Pose((x, t, 0.0)), commands=(Command(str(n)),)) for n, t in enumerate(times)]
    return ReplayDriver(frames, "file")


def ticks(drivers, rate=None):
    clock, frames = Pacer(drivers, rate, Pace.FLAT_OUT), []
    while not all(driver.finished for driver in drivers):
        frames.append(Frame(clock.wait()))
        for driver in drivers:
            driver.read(frames[-1])
    return frames


def test_the_first_file_sets_the_ticks_and_the_later_input_wins():
    frames = ticks([file([5.0, 5.02, 5.02, 5.1], x=1), file([0.0, 0.01], x=2)])
    assert [(frame.time, frame.head.position[0]) for frame in frames] == [
        (5, 2),
        (5.02, 2),
        (5.02, 1),
        (5.1, 1),
    ]


@pytest.mark.parametrize("rate", [7.0, 50.0, 300.0])
def test_another_rate_delivers_each_command_once(rate):
    frames = ticks([file(np.arange(51) / 50)], rate)
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / rate)
    assert [command.name for frame in frames for command in frame.commands] == list(map(str, range(51)))


def test_a_late_tick_has_its_true_time_and_the_next_keeps_the_beat(monkeypatch):
    monkeypatch.setattr(pacer, "time", clock := Clock())
    paced = Pacer([], 100.0, Pace.REAL)
    assert [paced.wait(), paced.wait(), clock.now] == pytest.approx([0, 0.01, 100.01])
    clock.sleep(0.052)
    assert [paced.wait(), paced.wait()] == pytest.approx([0.062, 0.07])
    clock.sleep(2.008)
    assert [paced.wait(), paced.instant, paced.wait()] == pytest.approx([2.078, 102.078, 2.09])
    assert paced.missed == 4 + 200


def test_a_displays_missed_frames_are_counted_at_its_own_rate_and_not_while_it_sleeps():
    class Headset(Display):
        refresh_rate = 72.0
        frames = iter([0, 1, 2, 4, 5, 9, None, 500, 501])

        def wait_frame(self):
            return None if (frame := next(self.frames)) is None else frame / 72

    paced = Pacer([Headset()], None, Pace.REAL)
    for _ in range(6):
        paced.wait()
    assert paced.missed == 1 + 3
    paced.pace = Pace.FLAT_OUT
    for _ in range(3):
        paced.wait()
    assert paced.missed == 1 + 3


def test_a_headless_script_loses_no_tick_in_a_stall(monkeypatch):
    monkeypatch.setattr(pacer, "time", clock := Clock())
    script, shown = f"simulator:{RECORDINGS / 'hands.toml'}", []
    with Loop(RunSettings(inputs=(script,), headless=True, realtime=True, seconds=1.0)) as loop:
        for state in loop:
            shown.append(state)
            clock.sleep(0.6 if len(shown) == 10 else 0.0)
    assert bits(shown) == bits(play(script, seconds=1.0))
    assert clock.now == pytest.approx(101.0)
    assert loop.stats()["missed_frames"] == pytest.approx(0.6 * 90, abs=2)


def test_timings_match_exact_percentiles():
    timings, seconds = Timings(), np.random.default_rng(0).lognormal(-8, 0.6, 20_000)
    for each in seconds:
        timings.add(each)
    assert list(timings.summary().values()) == pytest.approx(
        np.percentile(seconds, [50, 99, 100]) * 1000, rel=0.01
    )
