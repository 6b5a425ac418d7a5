import numpy as np
import pytest
from scipy.integrate import solve_ivp

from xrapp.spatial.springs import damp, ease, ease_kernel, spring, spring_integral, spring_kernel


def test_damp_halves_the_gap_each_half_life():
    assert damp(5.0, 1.0, 0.2, 0.4) == pytest.approx(2.0)


def test_spring_and_its_integral_solve_the_critically_damped_equation():
    rate = 2 * np.log(2) / 0.3

    def slope(_, state):
        return state[1], state[2], -2 * rate * state[2] - rate**2 * (state[1] - 2.0)

    expected = solve_ivp(slope, (0, 0.7), (0.0, -1.0, 3.0), rtol=1e-10, atol=1e-12).y[:, -1]
    arguments = -1.0, 3.0, 2.0, 0.3, 0.7
    assert (spring_integral(*arguments), *spring(*arguments)) == pytest.approx(expected)
    assert spring_kernel(*arguments) == pytest.approx(expected[1:])


def test_spring_does_not_depend_on_the_time_step():
    state = 1 + 2j, -3j
    for _ in range(50):
        state = spring(*state, 1j, 0.2, 0.01)
    assert state == pytest.approx(spring(1 + 2j, -3j, 1j, 0.2, 0.5))


@pytest.mark.parametrize("function", [ease, ease_kernel])
def test_ease_runs_either_way(function):
    assert [function(x, 1.0, 3.0) for x in (0.0, 2.0, 4.0)] == [0, 0.5, 1]
    assert [function(x, 3.0, 1.0) for x in (0.0, 2.0, 4.0)] == [1, 0.5, 0]
