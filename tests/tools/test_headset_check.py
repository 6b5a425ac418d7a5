"""`xrapp doctor --headset` on the test runtime, whose wearer does as asked, with good or bad gear."""

import itertools
import math
import re
from contextlib import closing
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from headset_runs import runtime_of, spare_window
from on_display import on_display

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.hand import Hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tools.doctor import headset
from xrapp.tools.doctor.command import run_doctor
from xrapp.tools.doctor.headset_checks import check_frame_time, check_hand
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.frame import Controller, Frame
from xrapp.tracking.registry import open_driver

RATE = 90
SUBJECTS = ["Floor", "Left hand", "Right hand", "Left controller", "Right controller", "Frame time"]


def pressed(amount=1.0):
    names = itertools.product(("left", "right"), ("trigger", "squeeze"))
    return {f"{side}/input/{name}/value": amount for side, name in names}


def shortened(seconds):
    return mock.patch.object(headset, "STEPS", [step._replace(seconds=seconds) for step in headset.STEPS])


def hand_at(side, position, time):
    closed = 0.5 - 0.5 * math.cos(5 * time)
    return from_hinges(side, Pose(position), (1 - closed) * POSES["flat"] + closed * POSES["fist"])


def wearer(seconds, touch="finger", has_controllers=True, change_hand=lambda hand, index: hand):
    """Return the Frames of someone with eyes at 1.62 m, who takes `seconds` for each step."""
    frames, count = [], round(seconds * RATE) + 1
    for index in range(4 * count + 10):
        step, time = index // count, index / RATE
        frame = Frame(time, Pose((0.0, 1.62, 0.0)))
        if step == 1:
            hands = (hand_at(side, (0.3 * side - 0.15, 1.35, -0.35), time) for side in Side)
            frame.hands = tuple(change_hand(hand, index) for hand in hands)
        elif step == 2 and touch:
            frame.head = Pose.of((0.0, 0.75, 0.0), quat.from_axis_angle((1.0, 0.0, 0.0), -1.0))
            hand = hand_at(Side.RIGHT, (0.1, 0.3, -0.35), time)
            if touch == "finger":
                frame.hands = (None, hand.moved(Pose((0.0, 0.009 - float(hand.positions[:, 1].min()), 0.0))))
            else:
                height = {"controller": 0.045, "desk": 0.74}[touch]
                frame.controllers = (None, Controller(Pose((0.1, height, -0.35)), Pose()))
        elif step == 2:
            frame.hands = (None, hand_at(Side.RIGHT, (0.25, 0.7, 0.0), time))
        elif step >= 3 and has_controllers:
            grips = (Pose((0.4 * side - 0.2, 1.2, -0.3)) for side in Side)
            frame.controllers = tuple(Controller(grip, grip) for grip in grips)
        frames.append(frame)
    return frames


def guided(floor=0.0, each_tick=lambda runtime, tick: None, work=0.004, offered=None, inputs=None, **acting):
    """Return the findings by subject. The real driver is ticked as the loop does, but nothing is drawn."""
    import xr

    settings = {"frames": wearer(1.0, **acting), "inputs": inputs or pressed()}
    settings |= {"offered": offered} if offered else {}
    clock = itertools.count(step=work)
    with shortened(1.0), runtime_of(**settings) as runtime:
        runtime.origins[xr.ReferenceSpaceType.STAGE] = Pose((0.0, floor, 0.0))
        guide = headset.Guide(lambda text: None, lambda: next(clock))
        with closing(open_driver("openxr", "", DriverOptions())) as driver:
            driver.start(spare_window())
            for tick in range(500):
                each_tick(runtime, tick)
                driver.wait_frame()
                driver.read(frame := Frame(tick / RATE))
                guide.read(frame)
                guide.end_tick()
                if guide.is_done:
                    break
        return {subject: f"{verdict} {text}" for subject, verdict, text in guide.findings(not offered)}


def faults(found):
    return [subject for subject, text in found.items() if not text.startswith("ok")]


@pytest.mark.parametrize("touch", ["finger", "controller"])
@on_display
def test_good_gear_passes_every_check(touch):
    found = guided(touch=touch)
    assert list(found) == SUBJECTS and not faults(found), found
    assert "within 1 cm" in found["Floor"] and "1.62 m" in found["Floor"]
    assert re.search(r"(9[89]|100)% of the time, at 1.00", found["Left hand"])
    assert "90 Hz, with 0.0% of the frames missed. A frame took 4.0 ms" in found["Frame time"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"floor": 0.12}, "missing It is 12 cm too high"),
        ({"floor": -0.07}, "missing It is 7 cm too low"),
        ({"floor": -0.6, "touch": "controller"}, "missing It is 60 cm too low"),
        ({"floor": 1.0, "touch": None}, "missing Your eyes were 0.62 m above it"),
        ({"touch": "desk"}, "note No touch was seen"),
        ({"touch": None}, "note No touch was seen. Your eyes were 1.62 m"),
    ],
)
@on_display
def test_a_wrong_floor_is_measured(settings, words):
    found = guided(**settings)
    assert faults(found) == ["Floor"] and found["Floor"].startswith(words), found
    assert "boundary settings" in found["Floor"]


@on_display
def test_without_hands_the_advice_names_the_switch():
    found = guided(offered={"XR_KHR_opengl_enable"}, touch="controller")
    assert faults(found) == ["Left hand", "Right hand"], found
    for text in (found["Left hand"], found["Right hand"]):
        assert text.startswith("missing Never") and "Developer Runtime" in text


def test_a_controller_that_hides_its_hand_is_named():
    frames = [Frame(0.0, Pose(), controllers=(Controller(Pose(), Pose()), None))]
    assert "controller stayed awake" in check_hand(Side.LEFT, frames).text
    assert "Developer Runtime" in check_hand(Side.LEFT, frames, is_offered=False).text


def resized(hand, factor):
    joints = hand.joints.copy()
    joints[:, :3] = joints[1, :3] + (joints[:, :3] - joints[1, :3]) * factor
    return Hand(hand.side, joints)


SPOILT = {
    "missing It has 1.80 times": lambda hand, index: resized(hand, 1.8),
    "missing It was up to 2.4 m": lambda hand, index: hand.moved(Pose((0.0, 0.0, -2.0))),
    "missing It is mirrored": lambda hand, index: hand_at(Side.RIGHT, hand.wrist.position, index / RATE),
    "missing Its bones change": lambda hand, index: resized(hand, 1 + 0.25 * math.sin(index)),
    "missing It leapt": lambda hand, index: hand.moved(Pose((0.3 * (index % 10 == 0), 0.0, 0.0))),
    "missing Tracked only 3": lambda hand, index: hand if index % 9 < 3 else None,
    "note Tracked only 8": lambda hand, index: hand if index % 6 else None,
    "note Its fingers did not": lambda hand, index: hand_at(Side.LEFT, (index / 1e3, 1.3, -0.3), 0.0),
}


@pytest.mark.parametrize("words", SPOILT)
@on_display
def test_a_bad_left_hand_is_told_from_the_good_right_one(words):
    found = guided(change_hand=lambda hand, index: hand if hand.side else SPOILT[words](hand, index))
    assert faults(found) == ["Left hand"] and found["Left hand"].startswith(words), found


def test_real_quest_hands_are_plausible(data):
    frames = [
        replace(each, device_time=each.time) for each in read_capture(data / "hands" / "quest3_capture.json")
    ]
    for side in Side:
        finding = check_hand(side, frames)
        # Its hands leave the cameras' view now and then, which is all that may be found.
        assert finding.verdict == "ok" or finding.text.startswith("Tracked only"), finding


@on_display
def test_absent_weak_and_drifting_controllers_are_told_apart():
    both = ["Left controller", "Right controller"]
    found = guided(has_controllers=False)
    assert faults(found) == both and found["Right controller"].startswith("note Not seen"), found
    found = guided(inputs=pressed() | {"right/input/trigger/value": 0.4})
    assert faults(found) == both[1:] and found["Right controller"].startswith("note Its trigger never"), found
    found = guided(inputs=pressed() | {"left/input/thumbstick": (0.4, 0.0)})
    assert faults(found) == both[:1] and found["Left controller"].startswith("missing Its stick"), found


@on_display
def test_slow_frames_are_counted():
    def miss_every(count):
        return lambda runtime, tick: setattr(runtime, "period", 11_111_111 * (1 + (tick % count == 0)))

    assert guided(each_tick=miss_every(1))["Frame time"].startswith("missing Only 45 frames a second")
    some = guided(each_tick=miss_every(19))["Frame time"]
    assert some.startswith("note 90 Hz") and 4.7 < float(re.search(r"([\d.]+)% of", some)[1]) < 5.3, some
    slow = guided(work=0.025)["Frame time"]
    assert slow.startswith("missing Only 40 frames a second. A frame took 25.0 ms") and "resolution" in slow


@pytest.mark.parametrize("rate", [72, 80, 90, 120, 144])
def test_any_usual_refresh_rate_passes_despite_jitter(rate):
    intervals = 1 / rate + np.random.default_rng(0).normal(0, 1e-4, 2000)
    finding = check_frame_time(intervals, np.full(2000, 0.005))
    assert finding.verdict == "ok" and finding.text.startswith(f"{rate} Hz"), finding


def test_half_of_a_high_refresh_rate_does_not_pass_for_a_low_one():
    finding = check_frame_time(np.full(100, 1 / 72), np.full(100, 0.008), refresh_rate=144.0)
    assert finding.verdict == "missing" and finding.text.startswith("Only 72 frames"), finding


@on_display
def test_the_steps_wait_while_the_runtimes_menu_is_open():
    import xr

    found = guided(each_tick=lambda runtime, tick: tick == 200 and runtime.go(xr.SessionState.VISIBLE))
    assert faults(found) == ["Guided check"] and "ended in step 3 of 4" in found["Guided check"], found
    assert "Left hand" in found and "Floor" not in found


@on_display
def test_the_command_guides_the_wearer_and_reports(tmp_path):
    from xrapp.app.loop import Loop

    seen, is_in_view, printed, tick = {}, {}, [], Loop.tick

    def watch(loop):
        state = tick(loop)
        if state and state.labels and runtime.shown:
            text = state.labels[0].text[:6]
            seen[text] = [label.text for label in state.labels]
            # Only the text's plate is dark in the upper half of the picture.
            is_in_view.setdefault(text, []).append((runtime.pictures()[0][:52] < 110).all(axis=2).any())
        return state

    with (
        shortened(0.3),
        mock.patch.object(headset, "RESULT_SECONDS", 0.05),
        mock.patch.object(Loop, "tick", watch),
        mock.patch("xrapp.tools.doctor.command._say", printed.append),
        runtime_of(frames=wearer(0.3), inputs=pressed()) as runtime,
    ):
        runtime.origins[next(iter(runtime.origins))] = Pose((0.0, 0.2, 0.0))
        run_doctor(False, True, tmp_path / "doctor.txt", False)
    assert list(seen) == ["Step 1", "Step 2", "Step 3", "Step 4", "Done. "], seen
    # This wearer is in a crouch from one frame to the next, and the text takes a moment to follow.
    assert all(all(each[len(each) // 2 : -2]) for each in is_in_view.values()), is_in_view
    assert seen["Done. "][1].startswith("Floor: It is 20 cm too high"), seen
    assert [line[:2] for line in printed if line[0].isdigit()] == ["1.", "2.", "3.", "4."]
    report = (tmp_path / "doctor.txt").read_text("utf-8")
    assert all(f"{subject}:" in report for subject in SUBJECTS) and "20 cm too high" in report
