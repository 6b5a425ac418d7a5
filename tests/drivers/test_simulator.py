"""The keyboard simulator against the real World, with the keys given as data."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from xrapp.hands.hand import Gesture
from xrapp.motion.generated.library import default_library
from xrapp.render.controls import Controls
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.frame import Command, Frame
from xrapp.world.scene import Scene
from xrapp.world.world import World
from xrapp_drivers.simulator import open_driver


class Desk:
    def __init__(self):
        self.window = SimpleNamespace(
            controls=Controls(), help={}, gaze=None, captured=False, first_camera="third"
        )
        self.driver, self.world = open_driver("", DriverOptions()), World(Scene(), default_library())
        self.driver.start(self.window)
        self.frames, self.states = [], []
        self.run(0.2)

    def run(self, seconds, hold="", press="", **mouse):
        """Press some keys, hold others, and return the last State."""
        for tick in range(round(seconds * 90)):
            once = {} if tick else {"pressed": press.split(), **mouse}
            self.window.controls = Controls(held=set(hold.split()), **once)
            self.frames.append(Frame(len(self.frames) / 90))
            self.driver.read(self.frames[-1])
            self.states.append(self.world.step(self.frames[-1]))
            self.driver.observe(self.states[-1])
        return self.states[-1]

    def events(self):
        return [event.name for state in self.states for event in state.events]


@pytest.fixture
def desk():
    return Desk()


def way(before, after):
    return np.subtract(after.me.head.position, before.me.head.position)


@pytest.mark.parametrize("mode", ["", "H"])
@pytest.mark.parametrize(("keys", "velocity"), [("W", (-1.3, 0)), ("D SHIFT", (0, -3.5))])
def test_keys_move_relative_to_where_the_mouse_looks(desk, mode, keys, velocity):
    desk.run(0.1, press=mode, left_drag=(-math.pi / 2 / 2.4, 0.0))
    before, after = desk.run(2, keys), desk.run(2, keys)
    assert way(before, after)[::2] / 2 == pytest.approx(velocity, abs=0.15)
    assert (desk.frames[-1].head is not None) == bool(mode)
    assert math.dist(after.origin.position[::2], after.me.head.position[::2]) < 0.5


def test_switching_between_character_and_headset_makes_no_jump(desk):
    desk.run(1.5, "A")
    desk.run(1.5)
    start, gaze = len(desk.states) - 1, desk.window.gaze.heading
    for _ in range(3):
        desk.run(1.5, press="H")
        assert math.remainder(desk.window.gaze.heading - gaze, math.tau) == pytest.approx(0, abs=1e-6)
    joints = np.array([state.me.body.positions for state in desk.states[start:]])
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() < 0.05
    assert np.linalg.norm(way(desk.states[start], desk.states[-1])) < 0.35


def test_character_has_hands_only_while_they_are_raised(desk):
    assert desk.frames[-1].hands == (None, None)
    left, right = desk.run(1, press="Z").me.hands
    assert right is None
    assert left.hand.wrist.position[0] < 0
    assert left.hand.wrist.position[1] > 1.2
    assert desk.run(3, press="0").me.hands == (None, None)


@pytest.mark.parametrize(
    ("key", "gesture"), [("3", Gesture.PINCH), ("4", Gesture.POINT), ("5", Gesture.GRIP)]
)
def test_number_keys_make_gestures(desk, key, gesture):
    assert [shown.gestures for shown in desk.run(1, press=f"B {key}").me.hands] == [gesture] * 2


def test_keys_move_and_turn_only_the_picked_hand(desk):
    before = [shown.hand.wrist for shown in desk.run(1, press="H X").me.hands]
    desk.run(0.4, "I L")
    desk.run(0.5, "SHIFT O")
    left, right = (shown.hand.wrist for shown in desk.run(0.5).me.hands)
    assert left.position == pytest.approx(before[0].position, abs=1e-3)
    assert np.subtract(right.position, before[1].position) == pytest.approx((0.2, 0.2, 0), abs=0.02)
    assert (before[1].inverse() @ right).rotation == pytest.approx(
        (0, 0, -math.sin(0.5), math.cos(0.5)), abs=0.01
    )


def test_cut_hand_is_lost_and_comes_back_in_place(desk):
    before = desk.run(1, press="H X").me.hands[1]
    assert desk.run(3, press="T").me.hands[1] is None
    assert np.allclose(desk.run(1, press="T").me.hands[1].hand.positions, before.hand.positions, atol=1e-3)
    assert desk.events().count("hand_lost") == 1


def test_crouching_leaning_and_stepping_move_the_head_but_not_the_room(desk):
    upright = desk.run(1, press="H")
    assert way(upright, desk.run(2, "C"))[1] < -0.5
    assert way(upright, desk.run(2, "PERIOD"))[0] > 0.2
    desk.run(1, "CTRL W")
    assert way(upright, desk.run(2)) == pytest.approx((0, 0, -0.7), abs=0.03)
    assert desk.states[-1].origin == upright.origin


def test_snap_turn_and_teleport_take_the_view_along(desk):
    before = desk.run(1, press="H")
    desk.run(0.1, press="Q Q")
    assert way(before, desk.run(0.1, press="G")) == pytest.approx((-2, 0, 0), abs=0.1)
    assert desk.window.gaze.heading == pytest.approx(math.pi / 2, abs=0.05)


def test_e_asks_for_an_interaction(desk):
    desk.run(1 / 90, press="E")
    assert desk.frames[-1].commands == (Command.of("interact"),)


def test_without_a_window_someone_stands_on_the_virtual_clock():
    driver, world = open_driver("", DriverOptions(headless=True)), World(Scene(), default_library())
    driver.start(None)
    for tick in range(180):
        driver.read(frame := Frame(tick / 90))
        driver.observe(state := world.step(frame))
    assert not driver.live
    assert state.me.head.position == pytest.approx((0, 1.6, 0), abs=0.2)
