import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from takes import RECORDINGS

from xrapp.recording.reader import Recording


@pytest.mark.parametrize(
    "suffix", [".mcap", ".json", ".jsonl", ".npz", ".bvh", ".c3d", ".trc", ".glb", ".xyz"]
)
@pytest.mark.parametrize(
    "content", [None, b"", b"\x89MCAP0\r\n\x01", b'{"a": [1, 2]}\n', bytes(range(256))], ids=range(5)
)
def test_a_missing_empty_cut_or_wrong_file_gets_one_message_and_no_output(tmp_path, refusal, suffix, content):
    name = f"in{suffix}"
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert name in refusal("run", "--headless", "--input", name, "--record", "out.mcap", "--stats", "s.json")
    assert name in refusal("run", "--headless", "--seconds", "1", "--library", name, "--record", "out.mcap")
    assert name in refusal("run", "--headless", "--seconds", "1", "--avatar", name)
    assert name in refusal("convert", name, "out.npz")
    assert name in refusal("info", name)


def test_no_recording_is_replaced_unasked_and_no_input_ever(tmp_path, refusal):
    (tmp_path / "a.mcap").write_bytes((RECORDINGS / "walk.mcap").read_bytes())
    assert "--force" in refusal("run", "--headless", "--seconds", "1", "--record", "a.mcap")
    assert "also an input" in refusal(
        "run", "--headless", "--input", "a.mcap", "--record", "a.mcap", "--force"
    )
    assert "also an input" in refusal("convert", "a.mcap", "a.mcap", "--force")
    run = ("run", "--headless", "--seconds", "1")
    assert "only --record" in refusal(*run, "--stats", "a.mcap")
    assert "also an input" in refusal(*run, "--key-file", "a.mcap", "--stats", "./a.mcap")
    assert "two outputs" in refusal(*run, "--screenshot", "b.webp", "--video", "b.webp")
    os.link(tmp_path / "a.mcap", tmp_path / "b.hands.csv")
    assert "b.hands.csv is also an input" in refusal("convert", "a.mcap", "b.csv")


def test_a_run_that_nothing_would_end_is_refused(refusal):
    assert "--seconds" in refusal("run", "--headless", "--record", "a.mcap")


def test_run_info_and_convert_work_together_in_the_c_locale(tmp_path, xrapp_cli):
    plain = os.environ | {"LC_ALL": "C"}
    script = f"simulator:{RECORDINGS / 'hands.toml'}"
    options = ["--seconds", 1.8, "--rate", 60, "--record", "記録.mcap", "--stats", "s.json", "--name", "山田"]
    xrapp_cli("run", "--headless", "--input", script, *options, env=plain)
    stats = json.loads((tmp_path / "s.json").read_text())
    assert stats["frames"] == 108
    assert 0 < stats["step_ms"]["median"] <= stats["step_ms"]["p99"] <= stats["step_ms"]["max"]
    assert 0 < stats["pose_to_submit_ms"]["median"] <= stats["step_ms"]["median"]
    assert stats["missed_frames"] == 0
    (left,) = [
        line for line in xrapp_cli("info", "記録.mcap", env=plain).stdout.splitlines() if "hand/left" in line
    ]
    assert left.split() == ["hand/left", "48", "60.0", "Hz", "44.4%", "1", "1.00", "s"]
    assert xrapp_cli("convert", "記録.mcap", "é.npz", env=plain).stdout.strip() == "Wrote é.npz"
    assert np.load(tmp_path / "é.npz")["name"] == "山田"
    assert np.load(tmp_path / "é.npz")["hand/left/positions"].shape == (108, 26, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends Ctrl-C to a whole console only")
def test_ctrl_c_even_twice_closes_the_recording_whole_and_says_so(tmp_path):
    path = tmp_path / "a.mcap"
    command = [
        sys.executable,
        "-m",
        "xrapp",
        "run",
        "--headless",
        "--realtime",
        "--seconds",
        "120",
        "--record",
        path,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 20_000):
            time.sleep(0.05)
        for _ in range(2):
            process.send_signal(signal.SIGINT)
            time.sleep(0.005)
        report = process.communicate()[0]
    recording = Recording(path)
    assert recording.is_whole
    assert f"Interrupted after {len(list(recording.states())):,} ticks" in report


@pytest.mark.parametrize("fate", ["raised", "turned", "dropped"])
def test_ctrl_c_elsewhere_gives_one_line_whatever_a_library_makes_of_it(tmp_path, fate):
    program = f"""
import signal, time, weakref, pathlib, xrapp.cli.main as cli, xrapp.files
def press(*_):
    signal.raise_signal(signal.SIGINT)
def raised():
    press()
def turned():
    try: press()
    except BaseException: raise ImportError
def dropped():
    weakref.finalize(lambda: 0, press)
    for _ in range(3000): time.sleep(0.01)
def command():
    with xrapp.files.whole_file(pathlib.Path("a.npz")) as partial:
        partial.touch()
        {fate}()
cli._run_command = command
cli.main()
"""
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n"), list(tmp_path.iterdir())) == (130, 1, [])
    assert result.stderr.startswith("Interrupted")


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full")
def test_output_to_a_full_disk_gives_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "xrapp", "--version"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and "No space left" in result.stderr


def test_help_imports_nothing_slow():
    program = "import sys, xrapp.cli.main, xrapp.cli._app as app; app.build_app()\n"
    program += "print({'numpy', 'numba', 'xr'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
