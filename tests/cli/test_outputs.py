"""No command replaces a file that xrapp did not write."""

import shutil

import numpy as np
import pytest
from marker_trials import swaying
from takes import RECORDINGS

import xrapp
from xrapp.errors import XrappError
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.tools.convert import convert
from xrapp.tracking.trial import Trial


def trial(path, height):
    write_trial(path, Trial("t", 100.0, ("A", "B", "C"), np.full((5, 3, 3), height)))
    return path


def test_a_pattern_that_matches_two_files_converts_neither_onto_the_other(tmp_path):
    first, second = trial(tmp_path / "a.trc", 1.0), trial(tmp_path / "b.trc", 1.5)
    with pytest.raises(XrappError, match="--force"):
        convert([first], second, units="mm", up="Y")
    assert read_trial(second, "mm", "Y").positions.max() == 1.5
    convert([first], second, units="mm", up="Y", force=True)
    assert read_trial(second, "mm", "Y").positions.max() == 1.0


def test_an_output_in_another_folder_is_replaced_as_any_other(tmp_path):
    source, output = trial(tmp_path / "a.trc", 1.0), trial(tmp_path / "out" / "a.trc", 1.5)
    convert([source], output, units="mm", up="Y")
    assert read_trial(output, "mm", "Y").positions.max() == 1.0


def test_converting_beside_the_input_can_be_repeated(tmp_path):
    source = trial(tmp_path / "a.trc", 1.0)
    for _ in range(2):
        assert convert([source], tmp_path / "b.trc", units="mm", up="Y") == [tmp_path / "b.trc"]


@pytest.fixture
def inputs(tmp_path):
    write_trial(tmp_path / "walk.c3d", swaying(seconds=0.5)[0])
    shutil.copy(RECORDINGS / "walk.mcap", tmp_path / "take.mcap")


RUN = "run --headless --seconds 0.1 --record new.mcap"


@pytest.mark.parametrize(
    ("line", "theirs"),
    [
        *((f"fit walk.c3d -o . -f bvh -f {kind}", f"walk.{kind}") for kind in ("csv", "trc", "glb", "npz")),
        ("fit walk.c3d -o a.c3d", "a.c3d"),
        ("fit walk.c3d -o a.bvh --report", "a.html"),
        ("fit walk.c3d -o a.bvh --report b.html", "b.html"),
        ("fit walk.c3d -o a.bvh --save-model lab.toml", "lab.toml"),
        *((f"convert take.mcap a.{kind}", f"a.{kind}") for kind in ("npz", "bvh", "glb", "c3d", "trc")),
        ("convert take.mcap a.csv", "a.events.csv"),
        ("convert walk.c3d a.mcap", "a.mcap"),
        ("bake walk.c3d -o a.npz", "a.npz"),
        ("limits walk.c3d -o a.npz", "a.npz"),
        ("key -o a.key", "a.key"),
        ("view take.mcap --screenshot a.png", "a.png"),
        (f"{RUN} --screenshot a.png", "a.png"),
        (f"{RUN} --video a.gif", "a.gif"),
        (f"{RUN} --stats a.json", "a.json"),
        (f"{RUN} --input walk.c3d --save-model lab.toml", "lab.toml"),
    ],
)
def test_a_file_of_the_user_stops_the_command_before_it_writes_anything(
    tmp_path, inputs, refusal, line, theirs
):
    (tmp_path / theirs).write_text("The lab's own.")
    message = refusal(*line.split())
    assert theirs in message and "--force" in message


def test_the_python_api_keeps_them_too(tmp_path, inputs):
    theirs, walk = tmp_path / "a.npz", tmp_path / "walk.c3d"
    theirs.write_text("The lab's own.")
    for call in (xrapp.fit_markers, xrapp.bake):
        with pytest.raises(XrappError, match="force=True"):
            call(walk, output=theirs)
    with pytest.raises(XrappError, match="force=True"):
        xrapp.run(headless=True, stats=theirs)
    assert theirs.read_text() == "The lab's own."
    xrapp.fit_markers(walk, output=theirs, force=True)
    assert "fit/angles" in np.load(theirs)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("fit . -o . -f csv -f trc -f glb --report --save-model m.toml", "walk.html"),
        ("convert take.mcap a.csv", "a.events.csv"),
        ("run --headless --seconds 0.1 --stats a.json", "a.json"),
    ],
)
def test_a_command_replaces_its_own_outputs_until_one_is_edited(
    tmp_path, inputs, command, refusal, line, output
):
    assert command(*line.split()) == 0
    names = sorted(tmp_path.iterdir())
    assert command(*line.split()) == 0
    assert sorted(tmp_path.iterdir()) == names
    with (tmp_path / output).open("a") as file:
        file.write("A remark.")
    assert "changed since" in refusal(*line.split())
    assert command(*line.split(), "--force") == 0
    assert "A remark." not in (tmp_path / output).read_text(encoding="utf-8")


def test_an_output_is_still_known_after_a_move(tmp_path):
    source = trial(tmp_path / "a.trc", 1.0)
    moved = trial(tmp_path / "b.c3d", 1.5).rename(tmp_path / "c.c3d")
    convert([source], moved, units="mm", up="Y")
    assert read_trial(moved, "mm", "Z").positions.max() == 1.0


def test_no_other_command_replaces_a_key(command, refusal):
    assert command("key", "-o", "lab.key") == 0
    assert "--force" in refusal("run", "--headless", "--seconds", "1", "--stats", "lab.key")


def test_without_a_state_folder_files_are_written_and_then_kept(
    tmp_path, inputs, command, refusal, monkeypatch
):
    monkeypatch.setenv("XRAPP_STATE", str(tmp_path / "walk.c3d"))
    assert command("convert", "walk.c3d", "a.trc") == 0
    assert "--force" in refusal("convert", "walk.c3d", "a.trc")


def test_an_output_that_cannot_be_written_is_refused_before_the_work(inputs, refusal):
    assert "no folder" in refusal("fit", "walk.c3d", "-o", "walk.c3d/a.bvh")
