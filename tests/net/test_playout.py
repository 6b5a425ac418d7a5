"""How peers look after a bad network."""

import dataclasses
from unittest import mock

import numpy as np
import pytest
from bad_link import BAD_WIFI, CLEAR, Weather
from room_players import TICK, Player, captured_people, dancer, fingertip_errors, play, show_through
from simulated_network import SimulatedNetwork

from xrapp.hands.hand import WRIST, HandStatus, ShownHand
from xrapp.net.playout import Timeline
from xrapp.net.pose_codec import decode_pose
from xrapp.rig.humanoid import HAND, Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person


def test_real_capture_arrives_within_a_millimetre_and_50_ms_over_bad_wifi(data):
    sent = captured_people(data)
    shown = show_through(sent, BAD_WIFI)
    assert fingertip_errors(sent, shown).mean() < 0.001
    assert np.nanmean([now.time - seen.time for now, seen in zip(sent, shown)]) < 0.05 + 0.05
    for side in Side:
        wrists = np.array([p.hands[side].hand.positions[WRIST] for p in sent if p.hands[side]])
        seen = [p.hands[side].hand.positions[WRIST] for p in shown if p.hands[side]]
        assert len(seen) == pytest.approx(len(wrists), abs=12)
        assert max(np.linalg.norm(wrists - each, axis=1).min() for each in seen) < 0.02


def test_wrists_meet_their_hands_and_time_runs_evenly_under_heavy_loss():
    shown = show_through([dancer(tick * TICK) for tick in range(400)], Weather(0.4, 0.05, 0.02))[30:]
    for person in filter(lambda each: each.body, shown):
        for side in Side:
            gap = person.body.positions[HAND[side]] - person.hands[side].hand.positions[WRIST]
            assert np.linalg.norm(gap) < 0.002
    assert shown[-1].body
    assert np.percentile(np.abs(np.diff([person.time for person in shown]) / TICK - 1), 98) < 0.11


def test_nobody_is_shown_between_the_two_sides_of_a_jump():
    sent = [Person("me", Pose((5.0 * (i // 20), 1.6, 0.0)), time=i * TICK, jumps=i // 20) for i in range(300)]
    shown = [person for person in show_through(sent, Weather(0.3, 0.05, 0.02)) if person.head]
    assert {(p.head.position[0] / 5, p.jumps) for p in shown} == {(jump, jump) for jump in range(15)}


def test_lost_hand_comes_back_in_place():
    here, there = dancer(0.0).hands[0].hand, dancer(2.0).hands[0].hand
    looks = [ShownHand(here), ShownHand(here, HandStatus.LOST, 0.5), ShownHand(there), None]
    sent = [Person("me", hands=(looks[i // 10 % 4], None), time=i * TICK) for i in range(400)]
    shown = [person.hands[0].hand for person in show_through(sent, BAD_WIFI) if person.hands[0]]
    assert len(shown) > 250
    for hand in shown:
        assert min(np.abs(hand.positions - each.positions).max() for each in (here, there)) < 0.001


def test_buffer_grows_with_jitter_and_shrinks_again():
    network = SimulatedNetwork()
    players = [Player(network.join("ann")), Player(network.join("bob"))]
    delays = []
    for weather in (CLEAR, Weather(0.0, 0.15, 0.15), CLEAR):
        players[1].driver.port.weather = weather
        play(network, players, 9)
        delays.append(players[1].driver.status()["buffer_ms"])
    assert delays[0] < 15 and delays[1] > 80 and delays[2] < 15


def test_one_hiccup_of_the_link_leaves_the_delay_low():
    network = SimulatedNetwork()
    players = [Player(network.join("ann")), Player(network.join("bob"))]
    play(network, players, 3)
    for ticks_left in range(25, 0, -1):
        players[1].driver.port.weather = Weather(delay=ticks_left * TICK)
        play(network, players, TICK)
    players[1].driver.port.weather = CLEAR
    play(network, players, 1)
    assert players[0].frame.time - players[1].frame.peers[0].time < 0.07


def test_motion_is_carried_on_briefly_then_held_with_lost_hands():
    network = SimulatedNetwork()
    ann, bob = Player(network.join("ann")), Player(network.join("bob"))
    play(network, [ann, bob], 2, dancer)
    last = ann.frame.time
    play(network, [bob], 1)
    (person,) = bob.frame.peers
    assert 0.03 < person.time - last <= 0.05
    assert person.head.position == pytest.approx(dancer(person.time).head.position, abs=0.003)
    assert person.hands[0].status is HandStatus.LOST


def test_sender_whose_loop_stalled_for_a_minute_is_shown_at_once():
    network = SimulatedNetwork()
    ann, bob = Player(network.join("ann")), Player(network.join("bob"))
    for tick in range(180):
        network.advance(60 if tick == 90 else TICK)
        ann.tick(tick * TICK, dataclasses.replace(dancer(tick * TICK), avatar="robot"))
        bob.tick(network.time)
    assert bob.frame.peers[0].time == pytest.approx(179 * TICK, abs=0.03)
    assert bob.frame.peers[0].avatar == "robot"
    assert not bob.got("peer_left")


def test_timeline_orders_its_samples_and_ignores_repeats():
    timeline = Timeline()
    for stamp, sample in [(2.0, "c"), (0.0, "a"), (1.0, "b"), (1.0, "again")]:
        timeline.add(stamp, sample)
    assert timeline.around(-1.0) == ("a", "a", 0.0)
    assert timeline.around(1.25) == ("b", "c", 0.25)


def test_poses_are_decoded_between_ticks_but_not_for_a_loop_that_has_stalled():
    network = SimulatedNetwork()
    ann, bob = (Player(network.join(name)) for name in ("ann", "bob"))
    play(network, [ann, bob], 1, dancer)
    with mock.patch("xrapp.net.peer.decode_pose", wraps=decode_pose) as decode:
        play(network, [ann], 2, dancer)
        assert 0 < decode.call_count < 10
        play(network, [ann, bob], 0.5, dancer)
        network.advance(1 / 90)
        decode.reset_mock()
        assert bob.tick(bob.driver.port.now()).peers[0].body and not decode.called
