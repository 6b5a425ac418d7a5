"""`convert --bids`, read back with pandas and judged by the BIDS validator."""

import json
import subprocess
import sys

import numpy as np
import pytest
from requirements import need_module, need_tool
from takes import RECORDINGS

import xrapp
from xrapp.tools.convert import convert

VALIDATE = "import bids_validator_deno as validator; validator.cli()"
RUN = "sub-P07/motion/sub-P07_task-testbids"


def record(path):
    with xrapp.run(f"simulator:{RECORDINGS / 'hands.toml'}", headless=True, record=path) as run:
        run.describe(age="secret")
        for trial in run.trials({"delay": [0.0, 0.2]}, participant="P-07", order="fixed"):
            run.distort(delay=trial["delay"])
            run.show("cue", text="+", seconds=0.2)
            run.mark('=say "Zoë"', text="a\tb\n")
            run.wait(0.6)
    return path


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    return [record(folder / name) for name in ("a.mcap", "b.mcap")]


def table(path, **options):
    return need_module("pandas").read_csv(path, sep="\t", **options)


def test_the_tables_hold_the_recordings_numbers_and_trials(takes, tmp_path):
    convert(takes[:1], tmp_path, bids=True)
    data = xrapp.load(takes[0])
    for system, key in (("headset", "hand/right"), ("shown", "shown/hand/right")):
        stem = f"{tmp_path / RUN}_tracksys-{system}_run-1"
        motion = table(f"{stem}_motion.tsv", header=None, names=table(f"{stem}_channels.tsv").name)
        np.testing.assert_allclose(motion.latency, data["time"], atol=1e-6)
        np.testing.assert_allclose(motion.right_index_tip_z, data[f"{key}/positions"][:, 10, 2], atol=1e-6)
        np.testing.assert_allclose(motion.right_wrist_quat_w, data[f"{key}/rotations"][:, 1, 3], atol=1e-6)
    events = table(f"{tmp_path / RUN}_run-1_events.tsv")
    trials = events[events.trial_type == "trial"]
    assert list(trials.trial) == [1, 2] and "secret" not in events.to_string()
    np.testing.assert_allclose(trials.onset + trials.duration, data["trials/end"], atol=1e-5)
    assert list(events.duration[events.trial_type == "stimulus_on"]) == pytest.approx([0.2, 0.2])
    marks = events[events.trial_type == '\'=say "Zoë"']
    assert [json.loads(each)["text"] for each in marks.data] == ["a\tb\n"] * 2


def test_a_later_recording_is_added_and_one_converted_again_keeps_its_run(takes, tmp_path):
    first = convert(takes[:1], tmp_path, bids=True)
    assert "run-2" in convert(takes[1:], tmp_path, bids=True)[0].name
    assert convert(takes[:1], tmp_path, bids=True)[0] == first[0]
    first[1].write_text('{"edited": true}')
    with pytest.raises(xrapp.XrappError, match="--force"):
        convert(takes[:1], tmp_path, bids=True)
    assert "edited" in first[1].read_text()


def test_a_forgotten_folder_or_one_of_other_files_is_refused(takes):
    for folder in (takes[1], takes[1].parent):
        with pytest.raises(xrapp.XrappError, match="folder"):
            convert(takes[:1], folder, bids=True)


def test_the_validator_accepts_recordings_a_capture_and_markers(takes, data, tmp_path, xrapp_cli):
    need_module("bids_validator_deno")
    trial = min(data.rglob("cmu*.c3d"), key=lambda path: path.stat().st_size)
    xrapp_cli("convert", *takes, data / "hands" / "quest3_capture.json", trial, "set", "--bids")
    command = [need_tool("unshare"), "-rn", sys.executable, "-c", VALIDATE, tmp_path / "set", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    report = json.loads(result.stdout)
    assert not [each for each in report["issues"]["issues"] if each["severity"] == "error"]
    assert result.returncode == 0 and len(report["summary"]["subjects"]) == 3
