import random

import numpy as np
import pytest
from bad_link import BAD_WIFI, Weather

from xrapp.net.clock import RoomClock, TickClock


def clock_errors(weather, seconds, busy_until=0.0):
    """The error at each ping, with clocks that differ by an hour and drift by 50 ppm."""
    rng, clock, time, errors = random.Random(0), RoomClock(), 0.0, []
    while time < seconds:
        time += 0.05 if clock.is_settled else 0.01
        there, back = weather.delays(rng), weather.delays(rng)
        if there and back:
            returned = time + there[0] + back[0] + rng.uniform(0.005, 0.03) * (time < busy_until)
            clock.add(3600 + time * 1.00005, 1.8e9 + time + there[0], 3600 + returned * 1.00005)
        errors.append((time, clock.room_time(3600 + time * 1.00005) - 1.8e9 - time))
    return np.array(errors).T


@pytest.mark.parametrize(
    ("weather", "limit"),
    [(Weather(0, 0.002, 0.001), 0.0002), (BAD_WIFI, 0.001), (Weather(0.1, 0.05, 0.02, gaussian=True), 0.002)],
)
def test_room_clock_follows_a_drifting_relay(weather, limit):
    times, errors = clock_errors(weather, 400)
    assert np.abs(errors[times > 10]).max() < limit
    assert (np.diff((times + errors)[times > 2]) > 0).all()


def test_room_clock_recovers_at_once_from_a_busy_start():
    times, errors = clock_errors(Weather(0, 0.002, 0.001), 60, busy_until=40)
    assert np.abs(errors[times > 45]).max() < 0.0005


def test_ticks_that_run_late_keep_their_due_times():
    clock, rng = TickClock(), random.Random(0)
    times = [
        clock.local_time(tick / 90, 7 + tick / 90 + rng.choice([0, 0.003, 0.008])) for tick in range(200)
    ]
    assert np.allclose(times[20:], 7 + np.arange(20, 200) / 90)


def test_ticks_follow_the_real_clock_after_a_stall():
    clock = TickClock()
    clock.local_time(0.0, 7.0)
    assert clock.local_time(0.01, 67.0) == pytest.approx(67.0)


def test_ticks_of_a_loop_that_is_too_slow_follow_the_real_clock_evenly():
    clock = TickClock()
    times = [clock.local_time(tick / 90, tick / 30) for tick in range(100)]
    assert np.allclose(times[5:], np.arange(5, 100) / 30)
