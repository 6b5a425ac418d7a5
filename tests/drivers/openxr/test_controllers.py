"""Controllers through the runtime's actions."""

import math

import numpy as np
import pytest
from headset_runs import HEAD, WRISTS, app, bench, standing
from on_display import on_display
from requirements import need_module

from xrapp.hands.hand import Gesture, HandStatus
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Button, Controller
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State

xr = need_module("xr")
HELD = tuple(Controller(wrist @ Pose((0, 0, -0.07)), wrist @ Pose((0, 0, -0.12))) for wrist in WRISTS)
HOLDING = [standing(hands=(None, None), controllers=HELD)]


@on_display
def test_each_touch_input_reaches_its_place():
    with bench(frames=HOLDING) as (runtime, run):
        runtime.inputs = {"left/input/trigger/value": 0.25, "right/input/squeeze/value": 0.5}
        left, right = run.tick().controllers
        assert (left.trigger, left.squeeze, right.trigger, right.squeeze) == (0.25, 0, 0, 0.5)
        assert np.allclose(
            [right.grip.position, right.aim.position], [HELD[1].grip.position, HELD[1].aim.position]
        )
        for path, button in {
            "left/input/x/click": Button.PRIMARY,
            "right/input/b/click": Button.SECONDARY,
            "left/input/menu/click": Button.MENU,
            "right/input/thumbstick/click": Button.STICK,
            "left/input/thumbrest/touch": Button.THUMB_RESTS,
            "right/input/trigger/touch": Button.INDEX_RESTS,
        }.items():
            runtime.inputs = {path: True}
            wanted = [button, Button.NONE] if path.startswith("left") else [Button.NONE, button]
            assert [each.buttons for each in run.tick().controllers] == wanted, path


@on_display
def test_the_simple_controller_pinches_and_points():
    profile = "/interaction_profiles/khr/simple_controller"
    with app({"headless": True}, frames=HOLDING, profile=profile) as (runtime, loop):
        loop.tick()
        assert [shown.gestures for shown in loop.tick().me.hands] == [Gesture.NONE] * 2
        runtime.inputs = {"left/input/select/click": True, "right/input/menu/click": True}
        assert [shown.gestures for shown in loop.tick().me.hands] == [Gesture.PINCH, Gesture.POINT]


@on_display
def test_the_left_stick_walks_and_the_right_one_turns_once_a_push():
    with app({"headless": True}, frames=HOLDING) as (runtime, loop):

        def push(left, right, ticks):
            runtime.inputs = {"left/input/thumbstick": left, "right/input/thumbstick": right}
            return [loop.tick() for _ in range(ticks)][-1].me.head

        assert math.dist(push((0.1, 0.1), (0.3, 0), 10).position, HEAD.position) < 1e-5
        assert push((0, 1), (0, 0), 30).position == pytest.approx((0.3, 1.6, -0.3), abs=1e-4)
        assert math.degrees(push((0, 0), (1, 0), 10).heading) == pytest.approx(-30)
        push((0, 0), (0, 0), 1)
        head = push((0, 0), (-1, 0), 3)
        assert head.heading == pytest.approx(0, abs=1e-6) and head.position[2] == pytest.approx(
            -0.3, abs=1e-4
        )


@on_display
def test_people_switch_between_hands_and_controllers():
    table = tuple(Controller(Pose((x, 0.75, -0.6)), Pose((x, 0.75, -0.6))) for x in (0.0, 0.2))
    with app({"headless": True}) as (runtime, loop):

        def status(**parts):
            runtime.frames = [standing(**parts)]
            return [loop.tick() for _ in range(2)][-1].me.hands[1].status

        assert status() == HandStatus.TRACKED
        assert status(hands=(None, None), controllers=HELD) == HandStatus.POSED
        assert status(controllers=table) == HandStatus.TRACKED
        assert status(hands=(None, None), controllers=table) == HandStatus.LOST
        assert status(hands=(None, None), controllers=HELD) == HandStatus.POSED
        runtime.hand_source = xr.HandTrackingDataSourceEXT.CONTROLLER
        assert status(controllers=HELD) == HandStatus.POSED


@on_display
def test_a_controller_made_up_from_a_bare_hand_does_not_stand_in_for_it():
    with bench(frames=[standing(controllers=HELD)]) as (runtime, run):
        assert all(run.tick().hands)
        runtime.frames, runtime.inputs = HOLDING, {"right/input/trigger/value": 1.0}
        assert run.tick(2).controllers == (None, None)
        runtime.inputs = {"right/input/trigger/touch": True}
        run.tick()
        runtime.inputs = {}
        assert [each is not None for each in run.tick().controllers] == [False, True]


@on_display
def test_only_the_local_persons_events_are_felt():
    with bench(frames=HOLDING) as (runtime, run):

        def felt(*events):
            run.tick()
            runtime.pulses.clear()
            run.driver.observe(State(0.0, Pose(), Person("ann"), events=events))
            return runtime.pulses

        assert felt(Event.of("prop_grabbed", person="ann", hand="right")) == [("right", 0.04, 0.6)]
        assert felt(Event.of("prop_grabbed", person="bob", hand="right")) == []
        assert felt(Event.of("haptic", hand="left", seconds=0.5, strength=7)) == [("left", 0.5, 1.0)]
        assert [pulse[0] for pulse in felt(Event.of("haptic"))] == ["left", "right"]
        assert felt(Event.of("haptic", seconds="long"), Event.of("haptic", strength=math.nan)) == []
        runtime.go(xr.SessionState.VISIBLE)
        assert felt(Event.of("haptic")) == []
