"""The public API, used as a script would."""

import subprocess
import sys
import warnings
import wave
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from relay_process import relay_process
from takes import bits, stored

import xrapp
from xrapp.recording.reader import Recording

PINCHER = """
[[step]]
seconds = 0.2
head = { position = [0.0, 1.6, 0.0] }
right = { position = [0.1, 1.2, -0.3], pose = "flat" }
[[step]]
seconds = 0.3
right = { pose = "pinch" }
[[step]]
seconds = 0.2
right = { lost = true }
"""


@pytest.fixture
def pincher(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pinch.toml").write_text(PINCHER)
    return "simulator:pinch.toml"


def events(path, name):
    return [event.data for state in stored(path) for event in state.events if event.name == name]


def python(tmp_path, code, *arguments):
    (tmp_path / "mine.py").write_text(code)
    command = [sys.executable, "mine.py", *arguments]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)


def test_importing_is_light_and_every_name_is_there(tmp_path):
    code = "import sys, xrapp; print({'numpy', 'numba', 'typer'} & set(sys.modules))"
    assert python(tmp_path, code).stdout.strip() == "set()"
    assert [getattr(xrapp, name).__name__ for name in xrapp.__all__] == xrapp.__all__
    assert not hasattr(xrapp, "Loop")


def test_live_joints_equal_the_recordings_arrays(pincher):
    with xrapp.run(pincher, headless=True, record="a.mcap") as run:
        live = [(run.joints("right").positions, run.joints("left").confidence, run.lost()) for _ in run]
    positions, confidences, lost = zip(*live)
    np.testing.assert_array_equal(positions, xrapp.load("a.mcap")["hand/right/positions"])
    assert np.isfinite(positions[0]).all() and np.isnan(positions[-1]).all() and not any(confidences)
    assert (lost[0], lost[-1]) == (("left",), ("left", "right"))
    assert "hand/right/time" in xrapp.load("a.mcap", raw=True)


def test_objects_and_text_come_move_and_go(pincher):
    with xrapp.run(pincher, headless=True) as run:
        run.add("ball", np.array([0, 1, -1]), shape="sphere", size=np.float32(0.25))
        run.add("target", (1, 1, -1), fixed=True)
        run.move("target", (2, 1, -1))
        run.show_text("Grüße")
        state = run.state
        assert [(shape.kind, shape.pose.position) for shape in state.shapes] == [
            ("box", (2, 1, -1)),
            ("sphere", (0, 1, -1)),
        ]
        assert [prop.id for prop in state.props] == ["ball"]
        assert state.labels[0].text == "Grüße" and state.labels[0].position[2] == pytest.approx(-1.5)
        run.remove("ball")
        run.remove("target")
        run.show_text("")
        state = run.wait(0.1)
        assert (state.shapes, state.props, state.labels, state.time) == ((), (), (), pytest.approx(0.1))


def test_waiting_times_out_finds_each_event_once_and_ends_the_block_with_the_run(pincher):
    with xrapp.run(pincher, headless=True) as run:
        assert run.wait_for("pinch_start", timeout=0.1) is None
        assert run.wait_for("pinch_start", hand="right").data["person"] == "me"
        for number in range(2):
            run.mark("trial", number=number)
        assert [run.wait_for("mark").data["number"] for _ in range(2)] == [0, 1]
        assert run.wait_until(lambda state: state.time > 0.55).time < 0.57
        run.wait_for("mark")
        pytest.fail("the run is over")
    with pytest.raises(xrapp.XrappError, match="closed"):
        run.mark("late")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.add("a", (0, 1)), "position must be 3 numbers"),
        (lambda run: run.add("a", (0, 1, np.nan)), "position must be 3 numbers"),
        (lambda run: run.add("a", (0, 1, 0), shape="cylindre"), "Did you mean 'cylinder'"),
        (lambda run: run.add("a", (0, 1, 0), colour=(255, 0, 0)), "from 0 to 1"),
        (lambda run: run.add("a", (0, 1, 0), rotation=(0, 90, 0)), "rotation must be 4"),
        (lambda run: (run.add("cube", (0, 1, 0)), run.move("cbe", (0, 1, 0))), "Did you mean 'cube'"),
        (lambda run: (run.add("a", (0, 1, 0)), run.remove("a"), run.remove("a")), "no object 'a'"),
        (lambda run: run.joints("rigth"), "Did you mean 'right'"),
        (lambda run: run.mark("a", what=object()), "object is none of these"),
        (lambda run: run.mark("a", person="Ann"), "fills in 'person'"),
        (lambda run: run.send("a", "x" * 70_000), "at most"),
        (lambda run: run.show_text(3), "must be a string"),
        (lambda run: run.play("absent.wav"), "does not exist"),
        (lambda run: run.play("pinch.toml"), "16-bit PCM WAV"),
        (lambda run: run.vibrate(strength=2), "from 0 to 1"),
        (lambda run: run.interact("door"), "There are none"),
        (lambda run: run.set_weights(stai=0.5), "Did you mean 'stay'"),
        (lambda run: run.set_tags("wlak"), "Did you mean 'walk'"),
        (lambda run: run.set_tags("run", excluded=["run"]), "No frame has"),
        (lambda run: run.wait("1"), "seconds must be a number"),
        (lambda run: xrapp.run(recrod="a.mcap"), "Did you mean 'record'"),
        (lambda run: xrapp.run(drivers=[xrapp.Driver]), "instance of a subclass"),
        (lambda run: xrapp.load(["a.mcap"]), "argument of its own"),
    ],
)
def test_a_mistake_is_refused_at_the_call(pincher, call, message):
    with xrapp.run(pincher, headless=True) as run, pytest.raises(xrapp.XrappError, match=message):
        call(run)


def study(source, chance=0.0, **options):
    with xrapp.run(source, headless=True, **options) as run:
        run.describe(age=np.int64(31))
        run.add("cube", (chance, 1, 0))
        run.wait_for("pinch_start")
        run.mark("pinched", at=run.joints("right").positions[10])
        run.beep()
        run.move("cube", (chance, 2, 0))
        run.wait(0.1)
        run.remove("cube")
        run.wait(0.1)
        run.mark("end")


def test_the_same_script_on_its_own_recording_does_nothing_twice(pincher):
    study(pincher, record="a.mcap")
    with warnings.catch_warnings(action="error", category=xrapp.XrappWarning):
        study("a.mcap", record="b.mcap")
    assert [mark["label"] for mark in events("a.mcap", "mark")] == ["pinched", "end"]
    assert (len(events("a.mcap", "sound")), events("a.mcap", "details")) == (1, [{"age": 31}])
    assert bits(stored("b.mcap")) == bits(stored("a.mcap"))


def test_a_replay_keeps_to_the_recording_where_the_script_draws_lots(pincher):
    study(pincher, record="a.mcap")
    with pytest.warns(xrapp.XrappWarning, match="keeps to what was recorded"):
        study("a.mcap", chance=0.5, record="b.mcap")
    assert bits(stored("b.mcap")) == bits(stored("a.mcap"))


def test_another_script_adds_to_a_replay_only_what_is_new(pincher, monkeypatch):
    study(pincher, record="a.mcap")
    monkeypatch.setitem(globals(), "__file__", "renamed.py")
    study("a.mcap", record="b.mcap")
    assert bits(stored("b.mcap")) == bits(stored("a.mcap"))
    with xrapp.run("a.mcap", headless=True, record="c.mcap") as run:
        run.mark("scored")
        list(run)
    assert [mark["label"] for mark in events("c.mcap", "mark")] == ["scored", "pinched", "end"]


def test_each_take_has_the_details_and_replays_what_was_shown_before_it(pincher):
    with xrapp.run(pincher, headless=True) as run:
        run.describe(id="P07")
        run.add("cube", (0, 1, 0))
        run.add("target", (1, 1, 0), fixed=True)
        run.show_text("Go")
        for _ in range(2):
            run.wait(0.05)
            run.start_recording("block")
            run.wait(0.1)
            run.stop_recording()
    assert [events(path, "details") for path in run.recordings] == [[{"id": "P07"}]] * 2
    with xrapp.run(run.recordings[1], headless=True) as again:
        assert bits(again) == bits(stored(run.recordings[1]))


def test_a_mark_after_the_inputs_have_ended_is_recorded(pincher):
    with xrapp.run(pincher, headless=True, record="a.mcap") as run:
        count = len(list(run))
        run.mark("total", ticks=count)
    assert events("a.mcap", "mark")[0]["ticks"] == count == len(stored("a.mcap")) - 1


def test_break_without_a_with_block_closes_the_recording(pincher):
    for state in xrapp.run(pincher, headless=True, record="a.mcap"):
        if state.time > 0.3:
            break
    with warnings.catch_warnings(action="error", category=xrapp.XrappWarning):
        assert stored("a.mcap")[-1].time == state.time


@pytest.mark.parametrize(
    ("opening", "ending", "error"),
    [
        ("with xrapp.run(command_line=True) as run:", "1 / 0", "ZeroDivisionError"),
        (
            "with xrapp.run(command_line=True) as run:",
            "signal.raise_signal(signal.SIGINT)",
            "KeyboardInterrupt",
        ),
        ("if run := xrapp.run(command_line=True):", "1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_failing_script_leaves_a_whole_recording_and_its_own_traceback(tmp_path, opening, ending, error):
    # A suite that runs in the background passes on an ignored SIGINT.
    start = "import signal, xrapp; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f"{start}\n{opening}\n    run.wait(0.5)\n    run.mark('last')\n    {ending}\n"
    lines = python(tmp_path, code, "--headless", "--record", "a.mcap").stderr.strip().splitlines()
    assert [line.split("mine.py")[-1] for line in lines if "File" in line] == ['", line 5, in <module>']
    assert lines[-1].startswith(error)
    with warnings.catch_warnings(action="error", category=xrapp.XrappWarning):
        assert events(tmp_path / "a.mcap", "mark")[0]["label"] == "last"


def test_the_command_line_replaces_the_scripts_options(pincher, capsys):
    words = ["--input", pincher, "--name", "Bob", "--record", "a.mcap"]
    with xrapp.run("openxr", name="Ann", seconds=0.1, headless=True, command_line=words) as run:
        assert [state.me.name for state in run] == ["Bob"] * 9
    assert Recording(run.recordings[0]).header.settings["script"] == "test_api.py"
    with xrapp.run(headless=True, hand_controls=False, command_line=["--hand-controls"]) as again:
        assert again._link.loop.settings.hand_controls
    for mistake, message in ((["--recrod"], "No such option"), (words, "error: a.mcap exists")):
        with pytest.raises(SystemExit, match="2"):
            xrapp.run(headless=True, command_line=mistake)
        assert message in capsys.readouterr().err


def test_a_character_walks_until_told_to_stop():
    with xrapp.run(headless=True) as run:
        run.place((2, 0))
        run.walk((0, -1.2))
        run.wait(3)
        run.walk((0, 0))
        stopped, later = (run.wait(1.5).me.body.positions[0] for _ in range(2))
    assert stopped[::2] == pytest.approx((2, -3.6), abs=0.4)
    assert later == pytest.approx(stopped, abs=0.05)


def test_the_matchers_settings_reach_the_body(pincher):
    def hips(call):
        with xrapp.run(headless=True) as run:
            call(run)
            run.walk((0, -1.2))
            return tuple(run.wait(1.5).me.body.positions[0])

    calls = (bool, lambda run: run.set_tags("run"), lambda run: run.set_weights(path_positions=np.float32(0)))
    assert len(set(map(hips, calls))) == 3
    Path("child.toml").write_text("step = [{ seconds = 0, head.position = [0, 1.1, 0] }, { seconds = 1 }]")
    with xrapp.run("simulator:child.toml", headless=True) as run:
        before = run.wait(0.1).me.body.offsets
        run.calibrate_height()
        assert run.wait(0.8).me.body.offsets[0, 1] < 0.9 * before[0, 1]


def test_sounds_and_buzzes_are_events_when_headless(pincher):
    with wave.open("bell.wav", "wb") as file:
        file.setparams((1, 3, 44100, 0, "NONE", ""))
        file.writeframes(bytes(3000))
    with xrapp.run(pincher, headless=True) as run:
        run.play("bell.wav", 0.5)
        run.vibrate("left")
        assert run.wait_for("sound").data == {"file": "bell.wav", "volume": 0.5}
        assert run.wait_for("haptic").data == {
            "hand": "left",
            "seconds": 0.1,
            "strength": 0.5,
            "person": "me",
        }


def test_an_observer_records_everyone_even_latecomers_and_messages_arrive(pincher):
    def tick_until(runs, condition):
        for _ in range(3000):
            if condition(*[next(iter(run)) for run in runs]):
                return
        pytest.fail("it never happened")

    def has(state, name, **data):
        return any(each.name == name and data.items() <= each.data.items() for each in state.events)

    with (
        relay_process() as relay,
        xrapp.run(join=relay.text, headless=True, observer=True, name="Eve") as eve,
    ):
        eve.start_recording("pilot")
        eve.wait(0.05)
        with xrapp.run(join=relay.text, headless=True, name="Ann") as ann:
            ann.describe(age=31)
            tick_until((eve, ann), lambda state, _: has(state, "recording_status", person="Ann", on=True))
            ann.send("score", {"hits": np.arange(2)})
            tick_until(
                (eve, ann), lambda state, _: has(state, "message", sender="Ann", data={"hits": [0, 1]})
            )
            assert eve.state.me.body is None and eve.lost("Ann") == ("head", "left", "right")
            eve.add("cube", (0, 1, 0))
            tick_until((eve, ann), lambda _, state: state.props)
            eve.remove("cube")
            tick_until((eve, ann), lambda _, state: not state.props)
            ann.remove("cube")
            eve.set_room(closed=True)
            eve.stop_recording()
            tick_until((eve, ann), lambda state, _: has(state, "recording_status", person="Ann", on=False))
            with pytest.raises(xrapp.XrappError, match="closed"):
                xrapp.run(join=relay.text, headless=True, name="Bob")
    assert [events(run.recordings[0], "details") for run in (ann, eve)] == [[{"age": 31}], []]


def test_a_baked_library_drives_a_character(data, tmp_path):
    library = xrapp.bake(data / "locomotion" / "female1" / "*_B03_*", output=tmp_path / "walks.npz")
    with xrapp.run(library=library, headless=True) as run:
        run.walk((0, -1))
        assert run.wait(3).me.body.positions[0, 2] < -1.5


def test_markers_are_fitted(data, tmp_path):
    trial = min(data.rglob("cmu*.c3d"), key=lambda path: path.stat().st_size)
    fit = xrapp.fit_markers(trial, output=tmp_path / "fit.bvh")
    assert np.nanmedian(fit["fit/residuals"]) < 0.03
    assert (
        len(fit["body/positions"])
        == len(xrapp.load(trial)["time"])
        == len(xrapp.load(tmp_path / "fit.bvh")["time"])
    )


def test_calls_take_what_a_python_programmer_would_try(pincher):
    with xrapp.run(pincher, headless=True) as run:
        run.mark("cue", file=Path("bell.wav"), day=date(2020, 2, 1), order=range(2))
        assert run.wait_for("mark", timeout=None, file="bell.wav").data["day"] == "2020-02-01"
        assert run.wait_until(lambda _: run.joints(xrapp.Side.RIGHT).confidence, timeout=None)
        with pytest.raises(xrapp.XrappError, match="takes a function"):
            run.wait_until(run.state.time > 1)
    with pytest.raises(xrapp.XrappError, match="list of words"):
        xrapp.run(command_line="--headless --seconds 1")


def test_a_raw_export_has_the_marks_on_its_own_time(pincher):
    with xrapp.run(pincher, headless=True) as run:
        run.wait(0.1)
        run.start_recording()
        marked = run.wait(0.1).time + 1 / 90
        run.mark("trial")
    raw = xrapp.load(*run.recordings, raw=True)
    assert raw["events/time"][raw["events/name"] == "mark"] == pytest.approx(marked - raw["run_start"])
    assert raw["head/time"][0] == 0 < raw["run_start"]
