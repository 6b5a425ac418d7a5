import json
import warnings

import pytest
from takes import bits, play, stored

import xrapp
from xrapp.recording.reader import Recording


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def marks(path):
    data = xrapp.load(path)
    return [json.loads(text)["label"] for text in data["events/data"][data["events/name"] == "mark"]]


class Inbox(xrapp.Driver):
    """Gives a batch of commands each tick, as a room does."""

    live, finite = False, False

    def __init__(self, *batches):
        self.batches = iter(batches)

    def read(self, frame):
        frame.commands += tuple(next(self.batches, ()))


def from_observer(name, **data):
    return xrapp.Command.of("peer_event", sender="eve", name=name, data=data)


EVE_JOINS = xrapp.Command.of("peer_joined", name="eve", observer=True)


@pytest.mark.parametrize("pause", [0.0, 0.05])
def test_each_take_has_the_marks_between_its_start_and_its_end(pause):
    with xrapp.run(headless=True) as run:
        run.describe(participant=7)
        for take in "abc":
            run.start_recording(take)
            run.mark(f"{take} begins")
            if pause:
                run.wait(pause)
            run.mark(f"{take} ends")
            if take == "b":
                run.stop_recording()
                run.mark("between")
    assert [path.name[0] for path in run.recordings] == list("abc")
    first, second, third = map(marks, run.recordings)
    assert (first, second) == (["a begins", "a ends"], ["b begins", "b ends"])
    assert third == ["between", "c begins", "c ends"]  # It shares the take's first tick.
    for path in run.recordings:
        assert list(xrapp.load(path)["events/name"]).count("details") == 1
        assert bits(play(path)) == bits(stored(path))


def test_an_observers_takes_leave_a_participants_own_file_open():
    inbox = Inbox(
        [EVE_JOINS, from_observer("record", on=True, label="a"), from_observer("mark", label="start")],
        [from_observer("record", on=True, label="a", reminder=True), from_observer("mark", label="on")],
        [from_observer("record", on=False), from_observer("record", on=False)],
        [],
        [from_observer("mark", label="after")],
    )
    with xrapp.run(drivers=[inbox], headless=True, record="own.mcap") as run:
        run.wait(0.2)
    own, take = run.recordings
    assert (marks(own), marks(take)) == (["start", "on", "after"], ["start", "on"])
    assert xrapp.load(own)["time"][-1] == pytest.approx(0.2)


def test_a_participant_cannot_start_anothers_take():
    with xrapp.run(drivers=[Inbox([from_observer("record", on=True)])], headless=True) as run:
        run.wait(0.05)
    assert run.recordings == []


def test_a_file_has_the_name_that_the_room_gave():
    inbox = Inbox([xrapp.Command.of("rename", name="me-2")])
    with xrapp.run(drivers=[inbox], headless=True, record="own.mcap") as run:
        run.start_recording("t")
        run.wait(0.05)
    assert [Recording(path).header.name for path in run.recordings] == ["me-2", "me-2"]
    assert run.recordings[1].name.startswith("t-me-2-")


def test_a_live_script_hears_once_of_marks_that_reach_no_file():
    with warnings.catch_warnings(record=True) as said, xrapp.run(headless=True, realtime=True) as run:
        warnings.simplefilter("always")
        for label in ("lost", "lost too", "kept"):
            if label == "kept":
                run.start_recording()
            run.mark(label)
            run.wait(0.03)
    assert [str(each.message)[:48] for each in said] == ["Nothing is being recorded, so the mark 'lost' is"]
