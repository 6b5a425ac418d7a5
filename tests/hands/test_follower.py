import math
from dataclasses import replace

import numpy as np
import pytest
from sample_hands import WRIST_POSE, posed_hand

from xrapp import snapshot
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.follower import HandFollower
from xrapp.hands.hand import Gesture, HandStatus
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose

DT = 1 / 90


def run(follower, hands):
    steps = [follower.step(DT, hand) for hand in hands]
    return [shown for shown, _ in steps], [event for _, events in steps for event in events]


def broken(rows, value, columns=slice(None)):
    hand = posed_hand()
    hand.joints[rows, columns] = value
    return hand


UNUSABLE = {
    "invalid": lambda: replace(posed_hand(), valid=False),
    "unsure": lambda: replace(posed_hand(), confidence=0.3),
    "no confidence": lambda: replace(posed_hand(), confidence=math.nan),
    "no scale": lambda: replace(posed_hand(), scale=0.0),
    "zeros": lambda: broken(slice(None), 0),
    "collapsed": lambda: broken(slice(None), (0, 1.6, 0), slice(3)),
    "one NaN": lambda: broken(4, math.nan, 1),
    "infinite": lambda: broken(0, math.inf, 0),
    "no rotation": lambda: broken(9, 0, slice(3, 7)),
    "finger at the origin": lambda: broken(15, 0, slice(3)),
    "thumb at the origin": lambda: broken(5, 0, slice(3)),
}


def test_tracked_hand_wins_and_passes_through_untouched():
    tracked = posed_hand()
    shown, events = HandFollower(Side.RIGHT).step(DT, tracked, posed_hand("fist"))
    assert shown.hand is tracked
    assert (shown.status, shown.opacity, events) == (HandStatus.TRACKED, 1.0, ["hand_found"])


@pytest.mark.parametrize("fault", UNUSABLE)
def test_only_a_valid_confident_hand_moves_the_mesh(fault):
    follower, good, posed = HandFollower(Side.RIGHT), posed_hand("flat"), posed_hand("fist")
    shown, _ = run(follower, [UNUSABLE[fault](), good, UNUSABLE[fault]()])
    assert shown[0] is None
    assert (shown[2].hand, shown[2].status) == (good, HandStatus.LOST)
    last, events = follower.step(DT, UNUSABLE[fault](), posed)
    assert (last.hand, last.status, events) == (posed, HandStatus.POSED, ["hand_found", "grip_start"])


def test_hand_stays_where_it_was_lost_fades_and_comes_back_in_place():
    first, later = posed_hand(), posed_hand(wrist=Pose((5.0, 1.0, 5.0)))
    shown, events = run(HandFollower(Side.RIGHT), [first, *[None] * 90, later])
    fading = [each for each in shown[1:-1] if each]
    assert all(each.hand is first for each in fading)
    assert (np.diff([each.opacity for each in fading]) <= 0).all()
    assert (fading[0].opacity, shown[-2]) == (1.0, None)
    assert fading[-1].opacity < 0.05
    assert shown[-1].hand is later
    assert events == ["hand_found", "hand_lost", "hand_found"]


def test_gesture_outlasts_a_short_loss_and_ends_with_the_fade():
    pinch = posed_hand("pinch")
    shown, events = run(HandFollower(Side.RIGHT), [pinch, *[None] * 50, pinch, *[None] * 90])
    assert all(each.gestures == Gesture.PINCH for each in shown if each)
    assert events == ["hand_found", "pinch_start", "hand_lost", "hand_found", "hand_lost", "pinch_end"]


def test_lost_hand_travels_with_the_origin():
    follower = HandFollower(Side.RIGHT)
    run(follower, [posed_hand(), None])
    follower.carry(jump := Pose.on_floor(3, -2, 1.0))
    position = follower.step(DT, None)[0].hand.wrist.position
    np.testing.assert_allclose(position, jump.apply(WRIST_POSE.position), atol=1e-6)


@pytest.mark.parametrize("cut", [0, 1, 3, 40, 95])
def test_restored_follower_continues_bit_for_bit(cut):
    hands = [None, posed_hand("pinch"), *[None] * 95, posed_hand("fist"), None]
    whole, copy = HandFollower(Side.RIGHT), HandFollower(Side.RIGHT)
    run(whole, hands[:cut])
    copy.restore(snapshot.loads(snapshot.dumps(whole.snapshot())))

    def rest(follower):
        shown, events = run(follower, hands[cut:])
        return [s and (s.hand.joints.tobytes(), s.status, s.opacity, s.gestures) for s in shown], events

    assert rest(copy) == rest(whole)


def test_real_left_hand_is_lost_for_its_second_and_never_pinches(data):
    follower, events = HandFollower(Side.LEFT), []
    for frame in read_capture(data / "hands" / "quest3_capture.json"):
        events += [(name, frame.time) for name in follower.step(DT, frame.hands[0])[1]]
    found, lost, again, _ = (time for name, time in events if name.startswith("hand"))
    assert found < lost
    assert again - lost == pytest.approx(1.0, abs=0.02)
    assert {name.split("_")[0] for name, _ in events} == {"hand", "point"}
