"""The hts driver, with lines written as the app writes them."""

import socket
import time

import numpy as np
import pytest
from sample_hands import posed_hand

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.gestures import recognise, shape_of
from xrapp.recording.raw import Measurements
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.frame import Frame
from xrapp_drivers.hts import open_driver
from xrapp_drivers.hts.lines import LineReader

SENT = [1, 2, 3, 4, 5, 7, 8, 9, 10, 12, 13, 14, 15, 17, 18, 19, 20, 22, 23, 24, 25]


def lines_of(hand, debug="", joints=SENT):
    (px, py, pz), (x, y, z, w) = hand.wrist
    points = hand.wrist.inverse().apply_rows(hand.joints)[joints, :3] * (1, 1, -1)
    name = hand.side.label.title()
    return [
        f"{name} wrist{debug}:, {px:.4f}, {py:.4f}, {-pz:.4f}, {-x:.3f}, {-y:.3f}, {z:.3f}, {w:.3f}",
        f"{name} landmarks{debug}:, " + ", ".join(f"{each:.4f}" for each in points.ravel()),
    ]


def read_back(hand, **options):
    reader = LineReader()
    return [reader.read(line) for line in lines_of(hand, **options)][1].hands[hand.side]


@pytest.fixture
def driver():
    driver = open_driver("0", DriverOptions())
    driver.start(None)
    yield driver
    driver.close()


def tick(driver, count=0, row="samples"):
    end = time.perf_counter() + 20
    while driver.status().get(row, 0) < count:
        assert time.perf_counter() < end
        time.sleep(0.002)
    frame = Frame(now := time.perf_counter(), instant=now)
    driver.read(frame)
    return frame


def test_a_head_to_the_right_and_ahead_that_turns_right_in_unity_does_so_here():
    head = LineReader().read("Head pose:, 1.0, 1.6, 2.0, 0.000, 0.707, 0.000, 0.707").head
    assert head.position == (1.0, 1.6, -2.0)
    assert head.rotate((0.0, 0.0, -1.0)) == pytest.approx((1, 0, 0), abs=1e-6)


def test_real_hands_keep_their_points_size_and_gesture_and_get_rotations_near_their_own(data):
    hands = [
        hand
        for frame in read_capture(data / "hands/quest3_capture.json")[::9]
        for hand in frame.hands
        if hand
    ]
    assert {hand.side for hand in hands} == set(Side)
    turns = []
    for hand in hands:
        got = read_back(hand)
        assert np.linalg.norm(got.positions - hand.positions, axis=1)[SENT].max() < 5e-4
        assert got.scale == pytest.approx(hand.scale, abs=0.02)
        assert recognise(shape_of(got)) == recognise(shape_of(hand))
        turns.append(np.degrees(quat.angle_between(got.rotations, hand.rotations))[SENT])
    assert np.mean(turns) < 5 and np.max(turns) < 20


def test_a_little_finger_that_begins_at_its_metacarpal_is_put_in_its_place():
    hand = posed_hand(scale=1.1)
    errors = np.linalg.norm(
        read_back(hand, joints=[*SENT[:17], 21, 22, 23, 24]).positions - hand.positions, axis=1
    )
    assert errors[21:25].max() < 0.001 and errors[25] < 0.01


def test_datagrams_give_both_hands_once_and_a_silent_hand_is_lost(driver):
    hands = [posed_hand(side=side, scale=0.9) for side in Side]
    with socket.socket(type=socket.SOCK_DGRAM) as app:
        for hand in hands * 3:
            app.sendto("\n".join(lines_of(hand)).encode(), driver.address)
    frames = [tick(driver, 6), tick(driver)]
    assert driver.status()["status"] == "streaming"
    measured = [(key, hand.scale) for key, hand in Measurements(frames)]
    assert (
        measured
        == [("hand/left", pytest.approx(0.9, abs=0.01)), ("hand/right", pytest.approx(0.9, abs=0.01))] * 3
    )
    time.sleep(0.11)
    assert tick(driver).hands == (None, None)


def test_each_connection_is_read_however_its_lines_are_cut_and_keeps_its_stamps(driver):
    texts = [
        "".join(
            f"{line}\r\n"
            for number in (1, 2, 2, 3)
            for line in lines_of(
                posed_hand(side=side), f" | f = {number} | t = {5_000_000_000 + number * 14_000_000}"
            )
        )
        for side in Side
    ]
    with socket.create_connection(driver.address) as left, socket.create_connection(driver.address) as right:
        for start in range(0, max(map(len, texts)), 97):
            for app, text in zip((left, right), texts):
                app.sendall(text[start : start + 97].encode())
        measurements = Measurements([tick(driver, 6)], is_real_time=True)
    assert len(list(measurements)) == 6
    for times, stamps in measurements.times().values():
        assert stamps == pytest.approx([5.014, 5.028, 5.042]) and np.diff(times) == pytest.approx([0.014] * 2)


def test_wrong_lines_are_counted_and_never_make_a_hand(driver):
    wrist, points = lines_of(posed_hand())
    zeros = "Right landmarks:" + ", 0.0" * 63
    wrong = [
        "hello",
        "Right wrist:, 1, 2",
        wrist.replace(".", ","),
        "Head pose:" + ", nan" * 7,
        "Left pose:, 1",
    ]
    with socket.create_connection(driver.address) as app:
        app.sendall(
            "\n".join([wrist, *wrong, points, wrist, zeros, wrist, points[:-20], ""]).encode() + b"\xff\n"
        )
        assert not tick(driver, 8, "refused: malformed").skipped
        app.sendall(bytes(5000))
        tick(driver, 1, "refused: oversized")
    with socket.create_connection(driver.address) as app:
        app.sendall(f"\ufeff{wrist.upper()},\n\n{points}\n".encode())
        assert tick(driver, 1).skipped[0].hands[1]
