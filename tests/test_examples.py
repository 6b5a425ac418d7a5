"""Every example, and every Python block of docs/python.md, run as its reader would."""

import os
import re
import runpy
import subprocess
import sys
import time
import tomllib
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from handovers import gather, together
from relay_process import relay_process
from requirements import need_module
from room_players import Player
from simulated_network import SimulatedNetwork
from takes import RECORDINGS

import xrapp
from xrapp.recording.reader import Recording
from xrapp.world.objects.prop import Props
from xrapp.world.scene_file import read_scene
from xrapp_drivers import room
from xrapp_drivers.simulator import open_driver

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES, STUDY = ROOT / "examples", ROOT / "examples" / "handover"
SCRIPTED = {"Ann": (0.5, 2.7, 2.0), "Bob": (0.5, 2.5, 2.1)}
"""Seconds from the cue to picking up, releasing and taking, as ann.toml and bob.toml have them."""
LAST_REACH = 0.4
"""Seconds from hearing that the cube is offered to taking it, at the least."""


def start(folder, script, *arguments):
    return subprocess.Popen(
        [sys.executable, script, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0 and "Traceback" not in output, output
    return output


def test_five_lines_print_the_joints_of_the_real_capture(data, tmp_path):
    script, capture = EXAMPLES / "hand_joints.py", data / "hands" / "quest3_capture.json"
    lines = finish(start(tmp_path, script, "--input", capture, "--headless")).splitlines()
    tips = [list(map(float, line.partition("[")[2][:-1].split())) for line in lines if line.endswith("]")]
    np.testing.assert_allclose(tips, xrapp.load(capture)["hand/right/positions"][:, 10], atol=1e-6)
    assert len(script.read_text().splitlines()) == 5


def test_a_driver_of_ones_own_is_recorded(tmp_path):
    output = finish(start(tmp_path, EXAMPLES / "own_driver.py", "--headless", "--record", "a.mcap"))
    assert "Not tracked: left right" in output
    assert np.ptp(xrapp.load(tmp_path / "a.mcap", raw=True)["head/rotation"][:, 1]) > 0.3


def test_an_interactable_of_ones_own_is_pressed_and_replays(tmp_path):
    script = EXAMPLES / "own_interactable.py"
    live = finish(start(tmp_path, script, "--headless", "--record", "a.mcap")).splitlines()[-1]
    assert '"on": true' in live
    assert finish(start(tmp_path, script, "--headless", "--input", "a.mcap")).splitlines()[-1] == live


def run_here(monkeypatch, script, *arguments):
    monkeypatch.setattr(sys, "argv", [script.name, *map(str, arguments)])
    runpy.run_path(str(script), run_name="__main__")


def scripted_times(name, recording):
    """Return a stand-in's seconds from each cue to picking up, releasing and taking, by its script.

    A script waits if its partner's word is late, as it can be on a busy machine.
    """
    heard = defaultdict(list)
    for tick, _, events in Recording(recording).outlines():
        for event in events:
            heard[event.data.get("label")].append(tick)
    (other,), (pick_up, release, take) = SCRIPTED.keys() - {name}, SCRIPTED[name]
    gives, takes = heard["go"][name == "Bob" :: 2], heard["go"][name == "Ann" :: 2]
    holds, offers = np.subtract(heard[f"{other} holds"], gives), np.subtract(heard[f"{other} offers"], takes)
    return pick_up, np.maximum(release, holds), np.maximum(take, offers + LAST_REACH)


@pytest.mark.filterwarnings("ignore:.*did not keep time")
def test_the_study_ends_in_a_table_with_the_scripts_times(tmp_path, monkeypatch):
    pandas = need_module("pandas")
    roles = {name: ("--input", f"simulator:{STUDY / name.lower()}.toml") for name in SCRIPTED}
    with relay_process() as relay, ExitStack() as processes:
        members = []
        for name, role in {**roles, "Eve": ("--observer",)}.items():
            arguments = ("--trials", 2, "--headless", "--join", relay.text, "--name", name, *role)
            members.append(processes.enter_context(start(tmp_path, STUDY / "study.py", *arguments)))
            processes.callback(members[-1].kill)
        for member in members:
            finish(member)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_here(monkeypatch, STUDY / "analysis.py", "handover-*.mcap")

    table = pandas.read_csv("trials.csv")
    assert list(table.giver) == ["Ann", "Bob"] and Path("trials.png").stat().st_size > 5000
    for name in SCRIPTED:
        gave, took = table[table.giver == name], table[table.taker == name]
        measured = (gave.pick_up_s, gave.release_s, took.take_s)
        for times, scripted in zip(measured, scripted_times(name, next(tmp_path.glob(f"handover-{name}-*")))):
            assert times.to_numpy() == pytest.approx(scripted, abs=2 / 90)

    anns = next(tmp_path.glob("handover-Ann-*"))
    run_here(monkeypatch, STUDY / "study.py", "--headless", "--input", anns, "--record", "again.mcap")
    again, first = xrapp.load("again.mcap"), xrapp.load(anns)
    for key in ("events/data", "prop/cube/position", "prop/cube/holder"):
        np.testing.assert_array_equal(again[key], first[key])


@pytest.mark.filterwarnings("ignore::xrapp.XrappWarning")
def test_the_study_has_a_row_for_every_trial_though_a_participant_is_killed(tmp_path, monkeypatch):
    pandas = need_module("pandas")
    with relay_process() as relay, ExitStack() as processes:

        def join(name):
            role = ("--observer",) if name == "Eve" else ("--input", f"simulator:{STUDY / name.lower()}.toml")
            arguments = ("--trials", 3, "--headless", "--join", relay.text, "--name", name, *role)
            member = processes.enter_context(start(tmp_path, STUDY / "study.py", *arguments))
            processes.callback(member.kill)
            return member

        options = xrapp.DriverOptions(
            "watcher", True, read_scene(STUDY / "scene.toml").digest, {"join": relay.text, "observer": True}
        )
        watcher = Player(processes.enter_context(closing(room.open_driver("", options))))
        ann, bob, eve = map(join, ("Ann", "Bob", "Eve"))
        while not any(each["data"].get("label") == "Bob offers" for each in watcher.got("peer_event")):
            assert all(member.poll() is None for member in (ann, bob, eve))
            time.sleep(0.05)
            watcher.tick(watcher.driver.port.now())
        bob.kill()  # In the second trial, with the cube in his hand.
        for member in (join("Bob"), ann, eve):
            finish(member)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_here(monkeypatch, STUDY / "analysis.py", "handover-*.mcap")

    table = pandas.read_csv("trials.csv")
    assert len(list(tmp_path.glob("handover-Bob-*"))) == 2
    assert list(table.trial) == [1, 2, 3] and table.notna().all(axis=None)
    assert table.pick_up_s.to_numpy() == pytest.approx(0.5, abs=2 / 90)


def test_the_held_door_study_finds_its_stand_ins_speeds(tmp_path, monkeypatch, capsys):
    pandas, folder = need_module("pandas"), EXAMPLES / "held_door"
    monkeypatch.chdir(tmp_path)
    flags = f"--headless --rate 30 --repeats 1 --record p.mcap --input simulator:{folder / 'walker.toml'}"
    for script, arguments in (("study.py", flags.split(" ", 8)), ("analysis.py", ["p.mcap"])):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(folder / script), run_name="__main__")
    table = pandas.read_csv("held_door.csv").sort_values("distance")
    assert list(table.distance) == [6, 8, 10] and table.opened_at_m.is_monotonic_increasing
    assert list(table.speed_before) == pytest.approx([1.0] * 3, abs=0.04)
    assert table.speed_after.between(1.04, 1.4).all() and table.speed_after.is_monotonic_decreasing
    assert "speed_after" in capsys.readouterr().out


def test_the_stand_ins_keep_their_times_even_on_bad_wifi():
    network = SimulatedNetwork(1)
    members = gather(network, SCRIPTED, scene=tomllib.loads((STUDY / "scene.toml").read_text()))
    for member in members:
        member.inputs.append(open_driver(f"{STUDY / member.name.lower()}.toml", xrapp.DriverOptions()))
    together(network, members, 1)
    for giver, taker in (members, members[::-1]):
        giver.events, taker.events = [], []
        giver.send("move_prop", id="cube", position=giver.world.me.origin.apply((0.15, 0.925, -0.35)))
        giver.send("mark", label="go")
        together(network, members, 4.5)
        gave, took = (
            {
                name: time
                for time, name, data in each.events
                if (data["label"] == "go" if name == "mark" else data.get("person") == each.name)
            }
            for each in (giver, taker)
        )
        times = [gave["prop_grabbed"], gave["prop_released"], took["prop_grabbed"]]
        scripted = (*SCRIPTED[giver.name][:2], SCRIPTED[taker.name][2])
        assert np.subtract(times, (gave["mark"], gave["mark"], took["mark"])) == pytest.approx(
            scripted, abs=1 / 90
        )
        assert taker.world.part(Props).props["cube"].pose.position[1] == pytest.approx(0.925, abs=0.002)


def test_box_and_block_scores_the_stand_ins_transfers(tmp_path, monkeypatch, capsys):
    pandas, folder = need_module("pandas"), EXAMPLES / "box_and_block"
    monkeypatch.chdir(tmp_path)
    stand_in = f"simulator:{folder / 'stand_in.toml'}"
    run_here(monkeypatch, folder / "study.py", "--headless", "--input", stand_in, "--seconds", 4)
    table = pandas.read_csv("transfers.csv")
    assert "Score: 2 blocks" in capsys.readouterr().out and list(table.scored) == [1, 1]
    assert table.transfer_s.between(0.8, 1.1).all() and table.path_m.between(0.3, 0.4).all()
    assert (table.grip_aperture_m < table.peak_aperture_m).all()


def test_the_manuals_examples_run(data, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL)
    assert len(blocks) >= 4
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        sys, "argv", ["a.py", "--headless", "--input", f"simulator:{RECORDINGS / 'hands.toml'}"]
    )
    trial = min(data.rglob("cmu*.c3d"), key=lambda path: path.stat().st_size)
    (tmp_path / "walk.c3d").write_bytes(trial.read_bytes())
    for block in blocks:
        exec(block, {"xrapp": xrapp})


@pytest.mark.parametrize("page", ["hands.md", "fitting.md"])
def test_the_examples_of_the_ovr_form_and_the_solver_run(page, capsys):
    text = (ROOT / "docs" / page).read_text("utf-8")
    (block,) = re.findall(r"```python\n(import xrapp\n[^`]*?(?:from_ovr|pose_solver).*?)```", text, re.DOTALL)
    exec(block, {})
    printed = capsys.readouterr().out
    assert printed and "nan" not in printed
