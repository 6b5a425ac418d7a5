"""The webxr driver, with a Python client as its page. `.ci/test_in_browser.py` has the real one."""

import io
import json
import math
import socket
import ssl
import struct
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection

import numpy as np
import pytest
from browser_page import CLOCK_AHEAD, Page
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sample_hands import posed_hand
from websockets.exceptions import InvalidStatus

import xrapp
from xrapp.errors import XrappError
from xrapp.outputs import state_folder
from xrapp.recording.raw import Measurements
from xrapp.recording.reader import Recording
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.frame import Button, Frame
from xrapp_drivers.headset.inbox import MAX_QUEUED
from xrapp_drivers.webxr import credentials, open_driver
from xrapp_drivers.webxr.samples import read_sample

HAND = posed_hand().joints


@pytest.fixture
def driver():
    driver = open_driver("0", DriverOptions())
    driver.start(None)
    yield driver
    driver.close()


@contextmanager
def served(**settings):
    with xrapp.run(inputs="webxr:0", headless=True, **settings) as run:
        yield run, run._link.loop.drivers[0]


def tick(driver):
    frame = Frame(now := time.perf_counter(), instant=now)
    driver.read(frame)
    return frame


def until(condition):
    end = time.perf_counter() + 20
    while not (found := condition()):
        assert time.perf_counter() < end
        time.sleep(0.002)
    return found


def reach(driver, status):
    until(lambda: tick(driver) and driver.status()["status"] == status)


def arrived(driver, count):
    until(lambda: driver.status()["samples"] >= count)
    return tick(driver)


def fetch(driver, path):
    connection = HTTPConnection("127.0.0.1", int(driver.url.split(":")[2].split("/")[0]), timeout=20)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.headers, response.read()


def shifted(x):
    return Pose((x, 0.0, 0.0)).apply_rows(HAND)


def row(pose):
    return pose.position + pose.rotation


def test_one_line_gives_the_address_and_the_page_is_served_from_there(capsys):
    driver = open_driver("0", DriverOptions())
    driver.start(None)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.split()[-1] == driver.url and driver.url.startswith("http://localhost:")
    status, headers, body = fetch(driver, driver.url[-7:])
    assert status == 200 and b'id="enter"' in body
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert fetch(driver, "/main.js")[1]["Content-Type"].startswith("text/javascript")
    assert {fetch(driver, path)[0] for path in ("/../driver.py", "/asset/x", "/link.py")} == {404}
    assert driver.url[-6:] not in json.dumps([driver.status(), driver.describe()])
    driver.close()


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(XrappError, match="cannot listen on"):
        open_driver(str(taken.getsockname()[1]), DriverOptions())


def test_a_burst_is_recorded_whole_at_its_own_times_and_only_its_newest_pose_is_live(driver):
    page, now = Page(driver.url), time.perf_counter()
    instants = now - 0.3 + np.arange(27) / 90
    for index, instant in enumerate(instants):
        page.send(instant, right=shifted(index / 100))
    frames = [arrived(driver, 27), tick(driver)]
    assert frames[0].hands[1].positions[1:] == pytest.approx(shifted(0.26)[1:, :3])
    measurements = Measurements(frames, is_real_time=True)
    hands = [hand for key, hand in measurements if key == "hand/right"]
    assert [hand.positions[1, 0] for hand in hands] == pytest.approx(HAND[1, 0] + np.arange(27) / 100)
    times, stamps = measurements.times()["hand/right"]
    assert stamps == pytest.approx(instants + CLOCK_AHEAD, abs=1e-6, rel=0)
    assert times == pytest.approx(instants, abs=0.05, rel=0)
    reach(driver, "stalled")
    assert tick(driver).hands == (None, None)


def test_after_a_cut_the_page_is_told_where_to_go_on_and_nothing_counts_twice(driver):
    page = Page(driver.url)
    samples = [page.pack(time.perf_counter() - 3 + index / 90, right=HAND) for index in range(6)]
    for sample in samples[:3]:
        page.socket.send(sample)
    assert arrived(driver, 3).hands == (None, None), "Samples that are seconds old move nobody."
    page.cut()
    reach(driver, "lost")
    page.connect()
    assert page.confirmed == 3
    for sample in samples[1:]:
        page.socket.send(sample)
    page.number += 2
    page.send(right=HAND)
    assert len(arrived(driver, 7).skipped) == 4
    assert (driver.status()["disconnections"], driver.status()["dropped samples"]) == (1, 2)


def test_a_script_that_does_not_tick_fills_no_memory(tmp_path):
    with served(record=tmp_path / "take.mcap") as (run, driver):
        page, start = Page(driver.url), run.state.time
        for _ in range(MAX_QUEUED + 10):
            page.send()
        until(lambda: driver.status()["samples"] == MAX_QUEUED + 10)
        assert run.wait(0.05).time > start and driver.status()["dropped samples"] == 10
    assert sum(len(frame.skipped) for frame in Recording(tmp_path / "take.mcap").frames()) == MAX_QUEUED


def test_the_status_and_the_terminal_say_why_data_is_missing(driver, capsys, monkeypatch):
    monkeypatch.setattr("xrapp_drivers.headset.reports._LASTING", -1.0)
    monkeypatch.setattr("xrapp_drivers.webxr.driver._UNSEEN", 0.1)
    reach(driver, "waiting")
    page = Page(driver.url, "not_entered")
    for status, words in {
        "insecure": "no secure context",
        "denied": "no permission to enter",
        "not_entered": "not entered yet",
        "hands_denied": "no permission for hand tracking",
        "asleep": "asleep",
    }.items():
        page.tell(status)
        reach(driver, status)
        assert words in driver.status()["cause"] and words in capsys.readouterr().err
    page.tell("entered")
    for status, hand in (("no_hands", np.zeros((26, 7))), ("streaming", HAND)):
        until(lambda s=status, h=hand: page.send(left=h) or (tick(driver) and driver.status()["status"] == s))
    assert driver.status()["refused: empty"]


def test_wrong_codes_pause_pairing_but_not_a_page_that_has_paired(driver, monkeypatch):
    paired = Page(driver.url)
    paired.cut()
    wrong = f"{driver.url[:-6]}{(int(driver.url[-6:]) + 1) % 10**6:06d}"
    assert Page(driver.url[:-6]).refusal == "no_code"
    assert [Page(wrong).refusal for _ in range(6)] == ["wrong_code"] * 5 + ["locked"]
    assert Page(driver.url).refusal == "locked"
    assert driver.status()["refused: wrong_code"] == 5
    causes = [command.arguments.get("cause") for command in tick(driver).commands]
    assert causes.count("wrong_code") == 1
    paired.connect()
    assert paired.refusal is None
    assert credentials.Pairing().refusal("", paired.token) is None, "It is admitted to the next run too."
    paired.cut()
    reach(driver, "lost")
    later = time.monotonic() + 31
    monkeypatch.setattr(credentials, "time", type("Later", (), {"monotonic": lambda: later}))
    assert Page(driver.url).refusal is None


@pytest.mark.parametrize("origin", [None, "null", "http://localhost:1", "https://example.invalid"])
def test_another_origin_gets_no_socket(driver, origin):
    with pytest.raises(InvalidStatus, match="403"):
        Page(driver.url, origin=origin)
    assert driver.status()["refused: other_origin"] == 1


def test_a_second_browser_takes_over_only_from_one_that_is_not_entered(driver):
    desktop = Page(driver.url, "unsupported")
    headset = Page(driver.url)
    assert until(lambda: desktop.refusal) == "replaced"
    assert Page(driver.url).refusal == "second_browser"
    headset.send(right=HAND)
    assert arrived(driver, 1).hands[1] and driver.status()["refused: second_browser"] == 1


def test_bad_messages_are_counted_and_the_stream_goes_on(driver):
    page = Page(driver.url)
    pong = {"type": "pong", "sent": math.nan, "time": 0}
    texts = ["", "{", "[]", "1", "[" * 9000, '{"type": "status", "status": []}', json.dumps(pong)]
    whole = page.pack(right=HAND)
    bad = [*texts, b"", whole[:-4], whole[:-1], b"\xff" * 64, page.pack(1e9), page.pack(math.nan)]
    for message in bad:
        page.socket.send(message)
    page.send(right=HAND)
    assert arrived(driver, 1).hands[1] and driver.status()["refused: malformed"] == len(bad)
    page.socket.send(bytes(20_000))
    until(lambda: driver.status().get("refused: oversized"))
    page.connect()
    page.send(left=HAND)
    assert arrived(driver, 2).hands[0]


@given(st.integers(0, 127), st.binary(min_size=8, max_size=64))
def test_no_sample_gives_a_number_that_is_not_finite(bits, noise):
    message = struct.pack("<IHHdd", 1, bits, 0, 1.0, 0.0) + (noise * 220)[:1700]
    reading = read_sample(message).reading
    assert reading.head is None or reading.head.is_finite
    assert all(np.isfinite(hand.joints).all() for hand in reading.hands if hand)


def test_controllers_bring_their_buttons_and_sticks(driver):
    page, grip = Page(driver.url), (0.2, 1.0, -0.3, 0, 0, 0, 1)
    page.send(
        left_controller=(*grip, *grip, 0, 0, 0, 0, 1), right_controller=(*grip, *grip, 0.5, 1, 17, 1, 0)
    )
    until(lambda: driver._link.sticks)
    frame = tick(driver)
    right = frame.controllers[1]
    assert (right.trigger, right.squeeze, right.buttons) == (0.5, 1.0, Button.PRIMARY | Button.THUMB_RESTS)
    assert frame.intent.stick == pytest.approx((0.0, 1.5))
    assert [each.arguments for each in frame.commands if each.name == "turn"] == [{"radians": -math.pi / 6}]


@pytest.mark.parametrize("telling", ["size", "time", "never"])
def test_a_recentre_is_undone_and_no_other_jump_is(driver, telling):
    page, start = Page(driver.url), time.perf_counter() - 0.6
    origin, heads = Pose.on_floor(0.7, -0.4, 1.1), []
    for index in range(50):
        heads.append(
            head := Pose((0.7 + index / 300, 1.6, -0.4), Pose.on_floor(0, 0, 1 + index / 200).rotation)
        )
        space = origin.inverse() if index >= 25 else Pose()
        page.recentres = int(index >= 25 and telling != "never")
        size = row(origin) if (index, telling) == (25, "size") else None
        page.send(start + index / 90, head=row(space @ head), right=space.apply_rows(HAND), recentre=size)
    frame = arrived(driver, 50)
    events = [each.arguments for each in frame.commands if each.arguments["status"] == "recentred"]
    if telling == "never":
        assert not events and row(frame.skipped[-1].head) == pytest.approx(row(space @ head), abs=1e-6)
        return
    assert [each["source"] for each in events] == ["runtime" if telling == "size" else "head"]
    assert (events[0]["x"], events[0]["degrees"]) == pytest.approx((0.7, 63.03), abs=0.01)
    for reading, head in zip(frame.skipped, heads):
        assert reading.head.position == pytest.approx(head.position, abs=1e-3)
        assert reading.hands[1].positions[1:] == pytest.approx(HAND[1:, :3], abs=1e-3)


def test_the_page_gets_the_world_and_gives_a_stimulus_its_onset(tmp_path):
    Image.new("RGB", (8, 4), (1, 2, 3)).save(tmp_path / "cue.bmp")
    with served(scene="demo", record=tmp_path / "take.mcap") as (run, driver):
        page = Page(driver.url)
        run.preload(tmp_path / "cue.bmp")
        cue = run.show("cue", tmp_path / "cue.bmp", position=(0, 0, -1), on_head=True)
        run.wait_until(lambda _: page.send(right=HAND, lacking=[1]) or page.view.get("stimuli"), timeout=20)
        assert page.view["fixed"]["box"] and page.view["shapes"]["box"] and page.view["people"]
        (shown,) = page.view["stimuli"]
        assert shown["pose"] == pytest.approx((0, 0, -1, 0, 0, 0, 1), abs=1e-6)
        assert until(lambda: page.images) == [shown["image"]]
        assert Image.open(io.BytesIO(fetch(driver, shown["image"])[2])).getpixel((7, 3)) == (1, 2, 3, 255)
        run.wait(0.05)
        assert math.isnan(cue.onset)
        page.send(displayed := time.perf_counter() + 0.5, right=HAND)
        assert run.wait_for("stimulus_on", timeout=20).data["display"] == "browser"
        assert cue.onset == pytest.approx(run._link.loop.pacer.unbounded_time_of(displayed), abs=0.05)
    assert "from a browser" in Recording(tmp_path / "take.mcap").header.devices["webxr"]["hands"]
    with xrapp.run(inputs=str(tmp_path / "take.mcap"), headless=True) as replay:
        tips = [replay.joints("right").positions[10] for _ in replay]
    recorded = xrapp.load(tmp_path / "take.mcap")["hand/right/positions"][:, 10]
    assert np.isfinite(recorded).any() and np.array_equal(tips, recorded, equal_nan=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_any_other_address_has_https_with_a_certificate_that_is_kept():
    seen = []
    for is_damaged in (False, False, True):
        for path in state_folder().glob("webxr/*.pem") if is_damaged else ():
            path.write_text("cut")
        driver = open_driver("127.0.0.2:0", DriverOptions())
        driver.start(None)
        (path,) = state_folder().glob("webxr/*.pem")
        page = Page(driver.url, ssl=ssl.create_default_context(cafile=path))
        assert driver.url.startswith("https://127.0.0.2:") and page.refusal is None
        assert path.stat().st_mode & 0o077 == 0
        seen.append(path.read_bytes())
        driver.close()
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_adb_is_run_until_its_tunnel_stands(tmp_path, monkeypatch):
    adb = tmp_path / "adb"
    adb.write_text(f'#!/bin/sh\necho "$@" >> {adb}.log\necho "adb: no devices" >&2\ntest -e {adb}.plugged\n')
    adb.chmod(0o700)
    monkeypatch.setattr("xrapp_drivers.headset.listening.which", lambda _: str(adb))
    monkeypatch.setattr("xrapp_drivers.headset.listening._ADB_EVERY", 0.02)
    driver = open_driver("0", DriverOptions())
    driver.start(None)
    until(lambda: driver.status()["usb"] == "adb: no devices")
    adb.with_suffix(".plugged").touch()
    until(lambda: driver.status()["usb"] == "ready")
    driver.close()
    port = driver.url.split(":")[2][:-7]
    assert set(adb.with_suffix(".log").read_text().splitlines()) == {f"reverse tcp:{port} tcp:{port}"}
