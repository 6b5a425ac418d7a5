"""Arrays and tables are as large as what they hold."""

import csv
import json

import numpy as np
import pytest
from takes import write_take

import xrapp
from xrapp.spatial.pose import Pose
from xrapp.tools.convert import convert
from xrapp.tracking.person import Person
from xrapp.world.state import Event, PropState, State


def states(count, **parts):
    return [
        State(i / 90, Pose(), Person("me"), **{k: of(i) for k, of in parts.items()}) for i in range(count)
    ]


def test_one_long_mark_does_not_widen_the_others(tmp_path):
    notes = ["é" * (30_000 if tick == 7 else 1) for tick in range(2000)]
    take = write_take(tmp_path / "a.mcap", states(2000, events=lambda i: (Event.of("mark", note=notes[i]),)))
    convert([take], tmp_path / "a.npz")
    convert([tmp_path / "a.npz"], tmp_path / "a.csv")
    for data in map(xrapp.load, (take, tmp_path / "a.npz")):
        assert [
            json.loads(text)["note"] for text in data["events/data"][data["events/name"] == "mark"]
        ] == notes
        assert data["events/data"].nbytes < 100_000
    with np.load(tmp_path / "a.npz") as file:
        assert file["events/data/utf8"].size < 100_000 and len(file["events/data/ends"]) == 2000
    assert notes[7] in (tmp_path / "a.events.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(("trials", "rows"), [(4, 1200), (300, 4)])
def test_passing_props_have_a_row_for_every_tick_unless_that_is_mostly_padding(tmp_path, trials, rows):
    def props(tick):
        return PropState("stays", Pose()), PropState(
            f"p{tick * trials // 1200}", Pose((tick, 0.0, 0.0)), "me"
        )

    take = write_take(tmp_path / "a.mcap", states(1200, props=props))
    data, last = xrapp.load(take), f"prop/p{trials - 1}/"
    time, x = data.get(last + "time", data["time"]), data[last + "position"][:, 0]
    assert (len(time), len(data[last + "holder"]), len(data["prop/stays/position"])) == (rows, rows, 1200)
    assert np.isfinite(x).sum() == 1200 // trials and np.nanmax(np.abs(x - 90 * time)) < 1e-9
    convert([take], tmp_path / "a.csv")
    table = [line.split(",") for line in (tmp_path / "a.props.csv").read_text().splitlines() if ",me" in line]
    assert [(round(90 * float(row[0])), float(row[2])) for row in table] == [(i, i) for i in range(1200)]


def test_two_blocks_of_numbered_marks_and_a_long_one_become_a_table(tmp_path):
    """Sorting these texts with NumPy 2.4 ends the process."""
    notes = [f"trial {number:04}" for number in (*range(500), *range(500))] + ["x" * 60_000]
    take = write_take(tmp_path / "a.mcap", states(1001, events=lambda i: (Event.of("mark", note=notes[i]),)))
    convert([take], tmp_path / "a.csv")
    with (tmp_path / "a.events.csv").open(encoding="utf-8", newline="") as file:
        assert [json.loads(row["data"])["note"] for row in csv.DictReader(file)] == notes
