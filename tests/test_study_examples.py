"""The reaching task and the hand illusion: in the simulator, on a replay and on the test runtime."""

import os
import runpy
from contextlib import chdir
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from headset_runs import runtime_of, standing
from on_display import on_display
from requirements import need_module

import xrapp
from xrapp.app.pacer import Pacer
from xrapp.tracking.frame import Frame
from xrapp_drivers.simulator.playback import ScriptDriver

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SHORT = {"reaching": ("--repeats", 1), "illusion": ("--induction", 1.5)}


def run_example(folder, name, *arguments, script="study.py"):
    folder.mkdir(exist_ok=True)
    words = [script, *map(str, (*SHORT[name], *arguments))]
    with chdir(folder), mock.patch("sys.argv", words), mock.patch.dict(os.environ, MPLBACKEND="agg"):
        runpy.run_path(str(EXAMPLES / name / script), run_name="__main__")
    return need_module("pandas").read_csv(folder / f"{name}.csv")


def stand_in(name):
    return "--input", f"simulator:{EXAMPLES / name / 'participant.toml'}"


def check_reaching(table, slack):
    """The stand-in starts 0.25 s after the cue, and takes under 0.1 s to leave the start."""
    assert (table.outcome == "hit").all()
    assert table.reaction_s.between(0.25 - slack, 0.36 + slack).all()
    near, far = table.groupby("distance").movement_s.median()
    assert 0 < near < far < 0.3 + slack


def check_illusion(table, data):
    assert table[["ownership", "agency", "control"]].values.tolist() == [[2, 3, -2]] * len(table)
    tips, shown = (data[key][:, 10] for key in ("hand/right/positions", "shown/hand/right/positions"))
    for trial, start, end in zip(table.itertuples(), data["trials/start"], data["trials/end"]):
        across = (tips - shown)[(data["time"] > start) & (data["time"] < end), 0]
        assert np.nanmax(across) == pytest.approx(trial.offset, abs=1e-4)


@pytest.mark.parametrize("name", SHORT)
def test_a_study_runs_replays_and_ends_in_a_plot(tmp_path, name):
    table = run_example(tmp_path, name, *stand_in(name), "--headless", "--record", "a.mcap")
    data = xrapp.load(tmp_path / "a.mcap")
    if name == "reaching":
        check_reaching(table, 0.0)
        assert len(table) == 12
    else:
        check_illusion(table, data)
        assert list(table.taps) == [2] * 4
    replay = ("--input", tmp_path / "a.mcap", "--headless", "--record", "b.mcap")
    assert run_example(tmp_path / "again", name, *replay).equals(table)
    again = xrapp.load(tmp_path / "again" / "b.mcap")
    for key in data.keys() - {"utc_start"}:
        np.testing.assert_array_equal(again[key], data[key], key)
    run_example(tmp_path, name, script="analysis.py")
    assert (tmp_path / f"{name}.png").stat().st_size > 5000
    for script in (EXAMPLES / name).glob("*.py"):
        assert len(script.read_text().splitlines()) < 60


@pytest.mark.parametrize("name", SHORT)
@on_display
def test_a_study_runs_on_the_test_runtime(tmp_path, name):
    """The stand-in's head and hands reach the study only through the runtime."""
    read = ScriptDriver.read

    def wear_headset(driver, frame):
        read(driver, own := Frame(frame.time))
        runtime.frames = [standing(own.head, hands=own.hands)]
        frame.commands += own.commands

    def shrink(driver, window):
        window.native.set_size(160, 90)
        for panel in window.panels:
            panel.shown = False

    with (
        runtime_of(validate=False, period=40_000_000, eye_size=(48, 48)) as runtime,
        mock.patch.multiple(ScriptDriver, read=wear_headset, start=shrink),
        # The runtime's clock is virtual, so a wait must not count from the real one.
        mock.patch.object(Pacer, "now", property(lambda pacer: pacer._time)),
    ):
        inputs = ("--input", "openxr", *stand_in(name))
        table = run_example(tmp_path, name, *inputs, "--seconds", 6.5, "--record", "a.mcap")
    assert len(table) == 2
    data = xrapp.load(tmp_path / "a.mcap")
    if name == "reaching":
        check_reaching(table, 0.1)  # The mark and the hand each pass through one more tick of 40 ms.
        assert all('"headset"' in each for each in data["events/data"][data["events/name"] == "stimulus_on"])
    else:
        check_illusion(table, data)
