"""The page in Debian's Chromium, with Meta's emulator as its headset. It needs `npm install` in browser/."""

import csv
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from requirements import missing, need_data, need_tool
from scipy.spatial import cKDTree

import xrapp
from xrapp.formats.hands.emulator_capture import read_capture

TOOLS = Path(__file__).parent / "browser"
ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "drivers" / "webxr" / "page"
SCENE = """
[[table]]
position = [0.7, -1.2]
[[prop]]
id = "ball"
shape = "sphere"
position = [0.9, 1.0, -1.2]
size = 0.25
colour = [1.0, 0.0, 0.0]
[[door]]
id = "front"
position = [-2.0, -3.0]
"""


@pytest.fixture(scope="module", autouse=True)
def _installed(tmp_path_factory):
    if not (TOOLS / "node_modules").exists():
        missing("needs `npm install --no-package-lock` in .ci/browser")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XRAPP_STATE", str(tmp_path_factory.mktemp("state")))
        patch.setattr(
            "xrapp_drivers.headset.listening.which", lambda _: None
        )  # A real headset is left alone.
        yield


@pytest.fixture(scope="module")
def browser():
    command = [need_tool("node"), TOOLS / "headset.js", need_tool("chromium")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(*words):
            print(json.dumps(words, default=str), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer["result"]

        yield ask


@contextmanager
def served(browser, address="0", **settings):
    """Yield a run, its driver, and a function that gives the browser a command while the run goes on."""
    with (
        xrapp.run(inputs=f"webxr:{address}", headless=True, **settings) as run,
        ThreadPoolExecutor() as pool,
    ):

        def do(*words):
            answer = pool.submit(browser, *words)
            run.wait_until(lambda _: answer.done())
            return answer.result()

        do.pool = pool
        yield run, run._link.loop.drivers[0], do


def enter(run, driver, do, size=(64, 32)):
    do("open", driver.url)
    do("resize", *size)
    do("click", "#enter")
    reach(run, driver, "streaming")


def reach(run, driver, status):
    assert run.wait_until(lambda _: driver.status()["status"] == status, timeout=60), driver.status()


def normalise(numbers, start):
    numbers[start : start + 4] = (
        np.array(numbers[start : start + 4]) / np.linalg.norm(numbers[start : start + 4])
    ).tolist()


def test_the_code_of_the_page_is_clean():
    # ESLint reads nothing outside the folder of its settings.
    copy = shutil.copytree(PAGE, TOOLS / "page", dirs_exist_ok=True)
    try:
        done = subprocess.run(
            [TOOLS / "node_modules/.bin/eslint", "page"], cwd=TOOLS, capture_output=True, text=True
        )
    finally:
        shutil.rmtree(copy)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_real_capture_reaches_the_raw_export_through_a_cut(browser, tmp_path):
    source = need_data() / "hands" / "quest3_capture.json"
    capture = json.loads(source.read_text())
    # Its first 900 frames have no hands. The emulator would use three-decimal quaternions as they are.
    capture["frames"] = capture["frames"][900:1760]
    for frame in capture["frames"]:
        normalise(frame, 4)
        for entry in frame[8:]:
            normalise(entry, 4)
    (tmp_path / "capture.json").write_text(json.dumps(capture))
    with served(browser, record=tmp_path / "take.mcap") as (run, driver, do):
        enter(run, driver, do)
        do("play", tmp_path / "capture.json", 200)
        run.wait(0.5)
        status, seen = driver.status(), do("seen")
    assert status["disconnections"] >= 1 and "dropped samples" not in status
    assert not seen["errors"]
    assert {each.split("/")[2] for each in seen["requests"]} == {driver.url.split("/")[2]}

    subprocess.run(
        [sys.executable, "-m", "xrapp", "convert", "take.mcap", "raw.npz", "--raw"], cwd=tmp_path, check=True
    )
    raw, ticks, frames = (
        np.load(tmp_path / "raw.npz"),
        xrapp.load(tmp_path / "take.mcap"),
        read_capture(source),
    )
    losses = 0
    for side, name in enumerate(("left", "right")):
        numbers = [number for number, frame in enumerate(frames) if frame.hands[side]]
        truth = np.array([frames[number].hands[side].positions for number in numbers])
        got, times = raw[f"hand/{name}/positions"], raw[f"hand/{name}/time"]
        _, nearest = cKDTree(got.reshape(len(got), -1)).query(truth.reshape(len(truth), -1))
        errors = np.linalg.norm(got[nearest] - truth, axis=2).max(axis=1)
        print(
            f"{name}: {(errors < 1e-4).sum()} of {len(errors)}, the worst {errors[errors < 1e-4].max():.2g} m"
        )
        assert (errors < 1e-4).mean() >= 0.99 and (np.diff(times) > 0).all()
        for before in np.flatnonzero(np.diff(numbers) > 30):
            start, end = times[nearest[before - 1]], times[nearest[before + 1]]
            assert ((times > start) & (times < end)).sum() <= 2
            lost = (ticks["time"] > start + 0.3) & (ticks["time"] < end - 0.1)
            assert lost.any() and np.isnan(ticks[f"hand/{name}/positions"][lost]).all()
            losses += 1
    assert losses


def test_both_eyes_see_a_prop_a_picture_and_a_question_which_a_controller_answers(browser, tmp_path):
    (tmp_path / "scene.toml").write_text(SCENE)
    picture = Image.new("RGB", (64, 64), (10, 200, 30))
    picture.paste((200, 10, 220), (0, 0, 32, 32))
    picture.save(tmp_path / "cue.tiff")
    with served(browser, scene=tmp_path / "scene.toml") as (run, driver, do):
        run.preload(tmp_path / "cue.tiff")
        run.add_character("Ada", position=(2.2, -2.5), heading=150)
        enter(run, driver, do, (1200, 600))
        do("evaluate", "device.primaryInputMode = 'hand'")
        cue = run.show("cue", tmp_path / "cue.tiff", position=(-0.6, 1.95, -1.2), size=0.4)
        run.show("words", text="Look <b>here</b>, là", position=(0.4, 2.1, -1.5), colour=(0, 0, 0))
        assert run.wait_for("stimulus_on", id="cue", timeout=60).data["display"] == "browser"
        assert cue.drawn and cue.onset < run.state.time

        def look_and_answer():
            browser("frames", 10)
            browser("screenshot", tmp_path / "eyes.png")
            # Large pictures are slow in software. The question also outlasts a new page.
            browser("open", driver.url)
            browser("click", "#enter")
            browser("says", "Streaming")
            panel = run.state.panels[0]
            x, y, z = panel.pose.apply((*next(w.centre for w in panel.widgets if w.text == "5"), 0.3))
            aim = f"hand.position.set({x}, {y}, {z}); hand.quaternion.set{panel.pose.rotation}"
            browser(
                "evaluate",
                f"device.primaryInputMode = 'controller'; hand = device.controllers.right; {aim}; 0",
            )
            for level in (0, 1):
                browser("frames", 20)
                browser("evaluate", f"hand.updateButtonValue('trigger', {level})")

        looking = do.pool.submit(look_and_answer)
        answer = run.ask("It felt like my hand.", scale=7, labels=("No", "Yes"), button=None, timeout=90)
        looking.result()
        assert answer == 5 and not do("seen")["errors"]

    middles = []
    for eye in np.split(np.asarray(Image.open(tmp_path / "eyes.png").convert("RGB")).astype(int), 2, axis=1):
        green, purple, board = (
            np.argwhere((eye == colour).all(axis=2))
            for colour in ((10, 200, 30), (200, 10, 220), (28, 31, 38))
        )
        ball = np.argwhere((eye[..., 0] > 100) & (eye[..., 1:].max(axis=2) < 5))
        assert min(map(len, (green, purple, board, ball))) > 500
        assert (purple.mean(axis=0) < green.mean(axis=0)).all()
        middles.append(purple[:, 1].mean())
    # The eyes are 63 mm apart, and see 90 degrees in 600 pixels.
    assert middles[0] - middles[1] == pytest.approx(300 * 0.063 / 1.2, abs=1.5)


def test_over_https_a_typed_code_pairs_and_a_recentre_is_undone(browser):
    with served(browser, "127.0.0.2:0") as (run, driver, do):
        origin, _, code = driver.url.rpartition("/")
        assert origin.startswith("https://127.0.0.2:")
        do("open", origin, False)
        do("says", "Type the pairing code")
        do("open", f"{origin}/{(int(code) + 1) % 10**6:06d}")
        do("says", "code is wrong")
        do("fill", "#code", f"{code[:3]} {code[3:]}")
        do("click", "#pairing button")
        do("says", "not entered yet")
        do("evaluate", "device.position.set(0.8, 1.6, -0.5); device.quaternion.set(0, 0.6, 0, 0.8); 0")
        do("click", "#enter")
        reach(run, driver, "streaming")
        before = run.wait_until(lambda _: "head" not in run.lost()).me.head
        recentring = do.pool.submit(browser, "evaluate", "device.recenter()")
        assert run.wait_for("device_status", status="recentred", timeout=30)
        recentring.result()
        run.wait(0.3)
        after = run.wait_until(lambda _: "head" not in run.lost()).me.head
        assert after.position == pytest.approx(before.position, abs=1e-3)
        assert after.heading == pytest.approx(before.heading, abs=1e-3)
        for state, status in (("hidden", "asleep"), ("visible", "streaming")):
            do("evaluate", f"device.updateVisibilityState('{state}')")
            reach(run, driver, status)
        do("open", driver.url, False)
        do("says", "has no headset")
        reach(run, driver, "unsupported")


def test_the_reaching_example_runs_unchanged(browser, tmp_path):
    script, results = ROOT / "examples" / "reaching" / "study.py", tmp_path / "reaching.csv"
    command = [
        sys.executable,
        script,
        "--input",
        "webxr:0",
        "--headless",
        "--repeats",
        "1",
        "--seconds",
        "240",
    ]
    without_adb = os.environ | {"PATH": ""}
    with subprocess.Popen(command, cwd=tmp_path, env=without_adb, stdout=subprocess.PIPE, text=True) as study:
        try:
            browser("open", study.stdout.readline().split()[-1])
            browser("click", "#enter")
            browser("says", "Streaming")
            browser("evaluate", (TOOLS / "participant.js").read_text())
            assert study.wait() == 0
        finally:
            study.kill()
    trials = list(csv.DictReader(results.read_text("utf-8-sig").splitlines()))
    hits = [trial for trial in trials if trial["outcome"] == "hit"]
    print(*trials, sep="\n")
    # A busy machine draws so slowly that a cue can be missed.
    assert len(trials) == 12 and len(hits) >= 8
    assert all(0 < float(hit[key]) < 1.5 for hit in hits for key in ("reaction_s", "movement_s"))
