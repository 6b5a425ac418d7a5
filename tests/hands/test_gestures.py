import itertools
import math

import numpy as np
import pytest
from sample_hands import WRIST_POSE, posed_hand, still_hand

from xrapp.hands.gestures import recognise, shape_of
from xrapp.hands.hand import Gesture
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side

GESTURES = {"pinch": Gesture.PINCH, "point": Gesture.POINT} | dict.fromkeys(
    ("fist", "handle", "thumbs_up"), Gesture.GRIP
)


@pytest.mark.parametrize("name", POSES)
def test_poses_are_recognised_on_either_hand_at_any_size(name):
    for side, scale in itertools.product(Side, (0.5, 1.0, 2.0)):
        hand = posed_hand(name, side, scale=scale)
        hand.scale = 1.0  # Most runtimes state none.
        assert recognise(shape_of(hand)) == GESTURES.get(name, Gesture.NONE)


@pytest.mark.parametrize("side", Side)
def test_real_poses_are_recognised(data, side):
    found = [recognise(shape_of(still_hand(data, name, side))) for name in ("fist", "point", "flat", "relax")]
    assert found == [Gesture.GRIP, Gesture.POINT, Gesture.NONE, Gesture.NONE]


@pytest.mark.parametrize("name", ["pinch", "fist", "point"])
def test_trembling_hand_starts_and_ends_a_gesture_once(name):
    shares = np.sin(np.linspace(0, math.pi, 400)) + np.random.default_rng(1).uniform(-0.04, 0.04, 400)
    held = [Gesture.NONE]
    for share in shares:
        angles = POSES["relaxed"] + (POSES[name] - POSES["relaxed"]) * share
        held.append(recognise(shape_of(from_hinges(Side.LEFT, WRIST_POSE, angles)), held[-1]))
    assert [each for each, _ in itertools.groupby(held)] == [Gesture.NONE, GESTURES[name], Gesture.NONE]


def test_fist_is_no_pinch_even_with_the_tips_together():
    shape = shape_of(posed_hand("fist"))._replace(pinch_gap=0.0)
    assert recognise(shape) == recognise(shape, Gesture.PINCH, 1.0) == Gesture.GRIP


def test_pinch_with_the_other_fingers_closed_is_a_pinch():
    angles = np.concatenate([POSES["pinch"][:8], POSES["fist"][8:]])
    assert recognise(shape_of(from_hinges(Side.LEFT, WRIST_POSE, angles))) == Gesture.PINCH


def test_runtimes_pinch_strength_replaces_the_gap():
    apart, together = shape_of(posed_hand("relaxed")), shape_of(posed_hand("pinch"))
    assert recognise(apart, Gesture.NONE, 1.0) == recognise(apart, Gesture.PINCH, 0.75) == Gesture.PINCH
    assert recognise(apart, Gesture.NONE, 0.75) == recognise(together, Gesture.PINCH, 0.1) == Gesture.NONE


def test_shape_agrees_with_plain_geometry():
    hand = posed_hand("handle")
    bones = np.diff(hand.positions[[1, 7, 8, 9, 10]].astype(float), axis=0)
    bones /= np.linalg.norm(bones, axis=1, keepdims=True)
    assert shape_of(hand).index_curl == pytest.approx(np.arccos(np.sum(bones[1:] * bones[:-1], axis=1)).sum())
    gap = np.linalg.norm(hand.positions[5] - hand.positions[10])
    assert shape_of(hand).pinch_gap == pytest.approx(gap, rel=0.002)
