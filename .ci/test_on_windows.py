"""The installed product under Windows Python. Run it with `pytest .ci/test_on_windows.py`.

The tests themselves run on Linux, and judge what the Windows processes print and write.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gl import virtual_display
from PIL import Image
from relay_process import free_port
from requirements import need_data
from room_players import fingertip_errors
from windows_libraries import is_debug_runtime, needed_libraries

import xrapp
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.recording.reader import Recording

HERE = Path(__file__).parent
SUPPORT = HERE.parent / "tests" / "support"
SCRIPTS = HERE / "windows"
PATIENCE = 900


class Windows:
    """Starts Windows Python in `folder`. Linux's root is its drive Z."""

    def __init__(self, folder, environment):
        self.folder, self.library_lists = folder, folder / "libraries"
        self.library_lists.mkdir()
        # Without xrapp's variables it uses Windows' own folders, and so compiles and generates all by itself.
        self._environment = {name: value for name, value in environment.items() if not name.startswith("XR")}
        self._environment |= {
            "LC_ALL": "C.UTF-8",
            "PYTHONPATH": f"Z:{SCRIPTS};Z:{SUPPORT}",
            "LOADED_LIBRARIES": f"Z:{self.library_lists}",
        }

    def start(self, *arguments, **variables):
        words = [f"Z:{each}" if isinstance(each, Path) else str(each) for each in arguments]
        return subprocess.Popen(
            [HERE / "windows-python", *words],
            cwd=self.folder,
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="cp1252",
            errors="replace",
        )

    def python(self, *arguments, status=0, **variables):
        return output_of(self.start(*arguments, **variables), status)

    def xrapp(self, *arguments, **options):
        return self.python("-m", "xrapp", *arguments, **options)


def output_of(process, status=0):
    with process:
        try:
            output = process.communicate(timeout=PATIENCE)[0]
        finally:
            process.terminate()
    assert process.returncode == status and "Traceback" not in output, output
    return output


def verdicts(report):
    """Return each line of the doctor's by its subject."""
    lines = re.findall(r"^(ok|note|missing) +(.+?): +(.*)", report, re.MULTILINE)
    return {subject: f"{verdict} {text}" for verdict, subject, text in lines}


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    subprocess.run([HERE / "windows-python", "--install", HERE.parent], check=True)
    # The name has a space, a letter of the ANSI code page, and one that it lacks.
    folder = tmp_path_factory.mktemp("windows") / "Zoë's 実験"
    folder.mkdir()
    with virtual_display() as environment:
        yield Windows(folder, environment)


@pytest.fixture(scope="module")
def first_report(windows):
    """This compiles the kernels, once for all the tests."""
    return verdicts(windows.xrapp("doctor", "--warm"))


@pytest.fixture(scope="module")
def capture():
    return need_data() / "hands" / "quest3_capture.json"


@pytest.fixture(scope="module")
def headset_run(windows, first_report, capture):
    """Zoë plays the whole capture in the headset, in a room that Bob hosts. Return what her run printed."""
    port = free_port()
    common = ("--scene", SUPPORT / "bare_floor.toml", "--name")
    bob = ("Bob", "--headless", "--rate", 30, "--host", port, "--record", "bob.mcap")
    zoe = ("Zoë", "--input", "openxr", "--join", port, "--record", "zoë.mcap")
    host = windows.start(SCRIPTS / "host.py", *common, *bob)
    try:
        assert "ready\n" in iter(host.stdout.readline, ""), "the host did not start"
        seconds = len(read_capture(capture)) / 90
        output = windows.python(SCRIPTS / "headset.py", capture, "run", *common, *zoe, "--seconds", seconds)
        output_of(host)
    finally:
        host.terminate()
    return output


@pytest.fixture(scope="module")
def take(windows, headset_run):
    return windows.folder / "zoë.mcap"


def test_the_doctor_misses_only_a_runtime(first_report):
    assert "on Windows" in first_report["xrapp"] and first_report["Kernel cache"].startswith("ok")
    assert first_report["OpenXR loader"].startswith("ok")
    assert [subject for subject, line in first_report.items() if line.startswith("missing")] == ["Runtime"]
    assert "No OpenXR runtime is active" in first_report["Runtime"]


def test_the_doctor_finds_the_runtime_in_the_registry(windows, capture):
    report = verdicts(windows.python(SCRIPTS / "headset.py", capture, "doctor"))
    assert re.fullmatch(r"ok Oculus .*runtime\.json", report["Runtime"])
    assert report["Session"].startswith("ok")
    assert not [line for line in report.values() if line.startswith("missing")]


def test_an_administrator_is_told_that_the_loader_ignores_their_choice(windows):
    output = windows.xrapp("run", "--input", "openxr", status=2, XR_RUNTIME_JSON="chosen.json")
    assert "no effect as administrator" in output and "No OpenXR runtime is active" in output


def test_a_pc_without_the_cpp_runtime_is_told_what_to_install(windows):
    output = windows.xrapp("doctor", status=2, WINEDLLOVERRIDES="msvcp140=d")
    assert "Visual C++ Redistributable" in output


def test_the_headset_gets_each_picture_that_it_asks_for(headset_run):
    assert "was shown 60 pictures, and no rule was broken" in headset_run
    assert "warning" not in headset_run


def test_the_performance_counter_gives_the_ticks_the_headsets_period(take):
    np.testing.assert_allclose(np.diff(xrapp.load(take)["time"]), 1 / 90, atol=1e-6)


def test_the_recorded_hands_are_within_a_tenth_of_a_millimetre(take, capture):
    errors = []
    # The session gets its input from the second frame on.
    for frame, given in list(zip(Recording(take).frames(), read_capture(capture), strict=True))[1:]:
        assert np.allclose(frame.head.position, given.head.position, rtol=0, atol=1e-4)
        for hand, wanted in zip(frame.hands, given.hands):
            assert (hand is None) == (wanted is None)
            if hand is not None:
                errors.append(np.linalg.norm(hand.positions - wanted.positions, axis=1).max())
    print(f"{len(errors)} hands, at most {max(errors) * 1000:.5f} mm off")
    assert len(errors) > 1400 and max(errors) < 1e-4


# Each system generates the built-in library, and the two differ in their last bits.
@pytest.mark.filterwarnings("ignore:.*recorded with another library")
def test_the_body_is_matched_as_it_is_on_linux(take):
    arrays = xrapp.load(take)
    body, names = arrays["body/positions"][1:], list(arrays["body/names"])
    feet = [names.index("leftFoot"), names.index("rightFoot")]
    assert np.isfinite(body).all() and (arrays["body/source"][1:, feet] == 0).all()
    assert np.median(body[:, feet, 1]) < 0.15
    assert np.linalg.norm(body[:, names.index("head")] - arrays["head/position"][1:], axis=1).max() < 0.2
    with xrapp.run(take, headless=True) as run:
        again = np.array([state.me.body.positions for state in run if state.time > 0])
    differences = np.linalg.norm(again - body, axis=2).max(axis=1)
    print(f"The body's worst joint is a median {np.median(differences) * 1000:.4f} mm from Linux's")
    assert np.median(differences) < 0.005


def test_a_second_process_sees_the_same_person(take):
    states = list(Recording(take).states())
    sent, times = [state.me for state in states[1:]], [state.me.time for state in states[1:]]
    others = (person for state in Recording(take.with_name("bob.mcap")).states() for person in state.others)
    shown = [person for person in others if person.body and times[0] < person.time < times[-1]]
    assert {person.name for person in shown} == {"Zoë"} and shown[-1].time - shown[0].time > 19
    assert {person.name for state in states for person in state.others} == {"Bob"}

    joints = np.array([person.body.positions.ravel() for person in sent])
    expected = np.array([np.interp([person.time for person in shown], times, each) for each in joints.T]).T
    body = np.median(np.abs(expected - [person.body.positions.ravel() for person in shown]).max(axis=1))
    fingertips = fingertip_errors(sent, shown)
    print(
        f"The peer's body is {body * 1000:.2f} mm off, and fingertips {np.median(fingertips) * 1000:.2f} mm"
    )
    # These are medians, because Zoë's machine is slower than her clock and Bob must often guess ahead.
    assert body < 0.001 and len(fingertips) > 1000 and np.median(fingertips) < 0.0005


def test_a_conversion_holds_what_linux_reads_from_the_recording(windows, take):
    windows.xrapp("convert", take.name, "zoë.npz")
    windows.xrapp("convert", take.name, "zoë.csv")
    expected = xrapp.load(take)
    with np.load(take.with_suffix(".npz")) as arrays:
        for key in ("time", "head/position", "hand/right/positions", "body/positions"):
            np.testing.assert_allclose(arrays[key], expected[key], atol=1e-6)
    with take.with_suffix(".head.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    heights = [float(row[rows[0].index("y_m")]) for row in rows if row[rows[0].index("person")] == "Zoë"]
    wanted = expected["head/position"][:, 1]
    np.testing.assert_allclose(heights, wanted[np.isfinite(wanted)], atol=1e-5)


def test_a_screenshot_looks_as_it_does_on_linux(windows, take):
    view = ("view", take.name, "--at", "15", "--screenshot")
    windows.xrapp(*view, "windows.png")
    env = os.environ | {"XRAPP_STATE": str(take.with_name("state"))}
    subprocess.run([sys.executable, "-m", "xrapp", *view, "linux.png"], cwd=take.parent, env=env, check=True)
    ours, theirs = (
        np.asarray(Image.open(take.with_name(f"{each}.png")), int) for each in ("windows", "linux")
    )
    assert ours.std() > 10 and (np.abs(ours - theirs).max(axis=2) > 12).mean() < 0.005


def test_a_fit_of_two_trials_at_once_gives_what_linux_gives(windows, first_report):
    names = ("cmu_02_01_walk", "pig_d_stoop_lift")
    trials = [shutil.copy(need_data() / "markers" / "body" / f"{name}.c3d", windows.folder) for name in names]
    windows.xrapp("fit", "*.c3d", "-o", "fits", "-f", "npz", "-f", "bvh", "-j", 2, "--report")
    for name, trial in zip(names, trials):
        expected = xrapp.fit_markers(trial)["body/positions"]
        with np.load(windows.folder / "fits" / f"{name}.npz") as fit:
            assert np.isfinite(expected).all()
            np.testing.assert_allclose(fit["body/positions"], expected, atol=1e-3)
        assert (windows.folder / "fits" / f"{name}.bvh").read_text(encoding="utf-8").startswith("HIERARCHY")


def test_no_library_that_was_loaded_needs_a_debug_runtime(windows):
    """It comes last, to judge the libraries of all the processes above as well."""
    windows.python(SCRIPTS / "import_all.py")
    lines = {
        line for each in windows.library_lists.iterdir() for line in each.read_text("utf-8").splitlines()
    }
    # Those on drive C are Wine's stand-ins for Windows' own.
    paths = {Path(line[2:].replace("\\", "/")) for line in lines if line.upper().startswith("Z:")}
    needs = {path: needed_libraries(path) for path in paths if path.is_file()}
    assert {"openxr_loader.dll", "llvmlite.dll", "python311.dll"} <= {path.name for path in needs}
    print(f"{len(needs)} libraries")
    assert not {path: name for path, names in needs.items() for name in names if is_debug_runtime(name)}
