import dataclasses
import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from room_players import (
    captured_people,
    dancer,
    hand_bytes,
    random_hand,
    shown_from,
    through_the_wire,
    turn_errors,
)
from scipy.spatial.transform import Rotation

from xrapp.formats.clips.files import read_clips
from xrapp.hands.hand import TIPS, Gesture, Hand, HandStatus, ShownHand
from xrapp.net import fields, wire
from xrapp.net.messages import Member
from xrapp.net.peer import Peer, encode_profile
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person

VERSION_1 = (
    "000000000050c300000000001b052720800698cd00fe7fcbfa7f00fff4f59fad0324b5004927c0fe17eeffc1da62a35f4f51"
    "e9f71394eaf514957a3f41a900fff4f59f3d0624b500e310c0ffd791ffc1da62a3decfd0a9f73374fafd0c9d7e3f43a7ac27"
    "e0cc03b8e000feff30ebffe3ff95f57ffcbfb2fe8fff57d6fff1ffcafa3ffe5f59ffc7ff2bebfff8ff96f5fff8ff96f5fff8"
    "7f65fd1fffafacffe3ff5bd6ffe3ff5bd6ffe3ff95f57ffcff30ebffe3ff8759ff1fffafacffe3ff95f57ffcff30ebffe3ff"
    "8759ff1fffafacffe3ff95f57f00"
)


def hand_misses(hand):
    hands = (None, ShownHand(hand)) if hand.side else (ShownHand(hand), None)
    back = through_the_wire(Person("ann", hands=hands)).hands[hand.side].hand
    return np.linalg.norm(back.positions - hand.positions, axis=1), back


@given(
    st.lists(
        st.integers(1, 22).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, 2**n - 1))), min_size=1
    )
)
def test_packed_bits_equal_those_of_one_long_integer(pairs):
    layout, values = np.array(pairs).T.copy()
    whole = sum(int(value) << int(at) for value, at in zip(values, np.cumsum(layout) - layout))
    data = np.empty(fields.byte_count(layout), np.uint8)
    assert fields.pack(values, layout, data, 0) == len(data)
    assert data.tobytes() == whole.to_bytes(fields.byte_count(layout), "little")
    assert fields.unpack(np.frombuffer(data.tobytes(), np.uint8), 0, layout).tolist() == values.tolist()


def test_any_head_keeps_its_place_and_turn():
    for turn in [*Rotation.random(200, 1).as_quat(), (0.5, 0.5, 0.5, -0.5), (1, 0, 0, 0), (0, 0, 0, -1)]:
        head = through_the_wire(Person("ann", Pose.of((-3.2, 1.7, 499.9), turn))).head
        assert head.position == pytest.approx((-3.2, 1.7, 499.9), abs=0.00016)
        assert (Rotation.from_quat(turn).inv() * Rotation.from_quat(head.rotation)).magnitude() < 0.0013


def test_quest_hand_takes_34_bytes_within_a_millimetre_anywhere_within_500_m():
    rng = np.random.default_rng(0)
    for i in range(1000):
        hand = random_hand(rng, Side(i % 2), rng.uniform(-500, 500, 3))
        misses, back = hand_misses(hand)
        assert hand_bytes(hand) == 34
        assert misses[TIPS,].max() < 0.001
        assert misses.max() < 0.0015
        assert turn_errors(back.joints, hand.joints).max() < 3
        assert back.scale == pytest.approx(hand.scale, abs=0.00051)


@pytest.mark.parametrize("place", [(0.0, 0.0, 0.0), (-353.0, 0.0, 353.0)])
def test_every_hand_of_the_real_capture_goes_as_hinges(data, place):
    hands = [shown.hand.moved(Pose(place)) for p in captured_people(data) for shown in p.hands if shown]
    assert {hand_bytes(hand) for hand in hands} == {34}
    assert max(hand_misses(hand)[0][TIPS,].max() for hand in hands) <= 0.00105


def test_hand_of_another_tracker_goes_joint_by_joint():
    rng = np.random.default_rng(1)
    joints = random_hand(rng, Side.RIGHT).joints.copy()
    joints[:, :3] += rng.normal(0, 0.006, (26, 3))
    joints[:, 3:] = Rotation.random(26, 2).as_quat()
    hand = Hand(Side.RIGHT, joints)
    misses, back = hand_misses(hand)
    assert hand_bytes(hand) > 34
    assert misses.max() < 0.0003
    assert turn_errors(back.joints, joints).max() < 0.6


def test_hand_keeps_what_is_known_about_it():
    hand = dataclasses.replace(random_hand(np.random.default_rng(2)), valid=False, confidence=0.49, pinch=0.8)
    sent = ShownHand(hand, HandStatus.LOST, 0.4, Gesture.POINT)
    person = through_the_wire(Person("ann", hands=(sent, None), jumps=3))
    shown = person.hands[0]
    assert (shown.status, shown.gestures, shown.opacity) == (HandStatus.LOST, Gesture.POINT, 0.4)
    assert (shown.hand.valid, shown.hand.pinch) == (False, 0.8)
    assert 0.45 < shown.hand.confidence < 0.5
    assert (person.time, person.jumps, person.head, person.hands[1], person.body) == (
        1.5,
        3,
        None,
        None,
        None,
    )


def test_real_body_keeps_its_wrists_and_feet(data):
    (clip,) = read_clips(next((data / "locomotion" / "male1").glob("*_C*")))
    source = np.arange(22, dtype=np.uint8) % 3
    for frame in range(len(clip)):
        body = dataclasses.replace(clip.body(frame), source=source)
        back = through_the_wire(Person("ann", body=body)).body
        misses = np.linalg.norm(back.positions - body.positions, axis=1)
        assert misses.max() < 0.001
        assert misses[humanoid.FOOT,].max() < 0.0005
        assert turn_errors(back.joints, body.joints).max() < 0.15
        assert np.array_equal(back.source, source)
        assert np.array_equal(back.offsets, body.offsets)


def test_person_far_beyond_500_m_still_arrives():
    person, away = dancer(0.3), Pose((2000.0, 0.0, -900.0))
    body = Body(away.apply_rows(person.body.joints), person.body.offsets)
    hands = tuple(ShownHand(shown.hand.moved(away)) for shown in person.hands)
    back = through_the_wire(Person("ann", away @ person.head, hands, body))
    assert np.allclose(back.body.positions, body.positions, rtol=0, atol=0.002)
    assert np.allclose(back.hands[1].hand.positions, hands[1].hand.positions, rtol=0, atol=0.002)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_parts_that_are_not_finite_are_left_out(bad):
    person = dancer(0.0)
    person.hands[0].hand.joints[9, 4] = person.body.joints[3, 0] = bad
    back = through_the_wire(dataclasses.replace(person, head=Pose((bad, 0.0, 0.0))))
    assert (back.head, back.hands[0], back.body) == (None, None, None)
    assert back.hands[1] is not None


def test_pose_of_version_1_still_decodes():
    data = bytes.fromhex(VERSION_1)
    person = shown_from(data)
    assert np.allclose(person.body.joints[:, :3], dancer(0.5).body.joints[:, :3], atol=0.001)
    assert np.allclose(person.hands[1].hand.positions, dancer(0.5).hands[1].hand.positions, atol=0.001)
    assert wire.VERSION == 2, "Both versions have this form of a pose."


@given(st.integers(0, 127), st.binary(max_size=8))  # The last flag adds a record of any length.
def test_only_one_length_is_a_pose_and_any_bits_of_it_are_finite(flags, seed):
    noise = hashlib.shake_128(seed).digest(700)
    data, people = noise[:12] + bytes([flags]) + noise[13:], []
    peer = Peer(Member(0, "ann", False, "a"))
    for size in range(len(data)):
        try:
            peer.take_pose(data[:size], 0.0)
            people.append(shown_from(data[:size]))
        except wire.Malformed:
            pass
    (person,) = people
    for part in (person.body, *(shown.hand for shown in person.hands if shown)):
        if part:
            assert np.isfinite(part.joints).all()
            assert np.allclose(np.linalg.norm(part.rotations, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("sent", "kept"), [("ロボ 2", "ロボ 2"), ("../x", ""), ("C:x", ""), ("a\\b", ""), ("..", ""), ("a\n", "")]
)
def test_avatar_name_cannot_be_a_path(sent, kept):
    peer = Peer(Member(0, "ann", False, "a"))
    peer.take_profile(encode_profile(humanoid.DEFAULT_OFFSETS, "") + sent.encode())
    assert peer.show(0.0).avatar == kept


@pytest.mark.parametrize("bad", [np.nan, 1e6])
def test_absurd_proportions_are_refused(bad):
    with pytest.raises(wire.Malformed):
        Peer(Member(0, "ann", False, "a")).take_profile(encode_profile(np.full((22, 3), bad), ""))
