import errno
import itertools
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer
from takes import RECORDINGS, bits, play, stored

import xrapp
from xrapp.app.loop import Loop
from xrapp.errors import XrappError, XrappWarning
from xrapp.recording import chunks, messages, recorder
from xrapp.recording.reader import Recording
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Controller

WALK, HANDS = (f"simulator:{RECORDINGS / name}.toml" for name in ("walk", "hands"))


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    path = tmp_path_factory.mktemp("take") / "walk.mcap"
    return path, bits(play(WALK, record=path))


@pytest.mark.filterwarnings("ignore:.*this replay may differ")
@pytest.mark.parametrize("name", ["hands", "walk"])
def test_stepping_the_frames_again_gives_the_stored_states_bit_for_bit(tmp_path, name):
    shown = play(RECORDINGS / f"{name}.mcap", record=tmp_path / "a.mcap")
    assert bits(stored(tmp_path / "a.mcap")) == bits(shown) == bits(play(tmp_path / "a.mcap"))


@pytest.mark.parametrize(
    ("script", "start"), [(WALK, 1), (WALK, 150), (HANDS, 20), (HANDS, 85)], ids=range(4)
)
def test_a_recording_begun_in_mid_run_replays_bit_for_bit(tmp_path, monkeypatch, script, start):
    monkeypatch.chdir(tmp_path)
    with Loop(RunSettings(inputs=(script,), headless=True, name="ada")) as loop:
        loop.send(Command.of("weights", weights={"stay": 0.3}))
        loop.send(Command.of("turn", radians=0.7))
        for _ in range(start):
            loop.tick()
        loop.send(Command.of("record", on=True))
        shown = list(loop)
    assert len(shown) > 50
    assert bits(play(*loop.takes.begun)) == bits(shown)


def test_what_a_script_does_to_a_state_is_not_recorded(tmp_path):
    with xrapp.run(WALK, headless=True, seconds=0.3, record=tmp_path / "a.mcap") as run:
        shown = []
        for state in run:
            shown += bits([state])
            state.me.body.joints[:] = 0
    assert bits(stored(tmp_path / "a.mcap")) == shown


def test_a_driver_may_fill_its_controller_again(tmp_path):
    class Squeezer(Driver):
        live, controller = False, Controller(Pose(), Pose())

        def read(self, frame):
            self.controller.squeeze, frame.controllers = frame.time, (self.controller, None)

    with Loop(RunSettings(headless=True, seconds=0.3, record=tmp_path / "a.mcap"), (Squeezer(),)) as loop:
        times = [state.time for state in loop]
    assert [frame.controllers[0].squeeze for frame in Recording(tmp_path / "a.mcap").frames()] == times


def test_no_tick_waits_a_tenth_of_a_second_to_be_encoded(tmp_path, monkeypatch):
    encoded, encode = [], messages.frame_pieces
    monkeypatch.setattr(
        messages, "frame_pieces", lambda *given: encoded.append(given[0].time) or encode(*given)
    )
    with Loop(RunSettings(inputs=(WALK,), headless=True, seconds=1.0, record=tmp_path / "a.mcap")) as loop:
        waits = [state.time - encoded[-1] for state in loop]
    assert 0.02 < max(waits) < 0.1


def test_a_stalled_disk_gives_a_gap_and_the_rest_replays_bit_for_bit(tmp_path, monkeypatch):
    moving, add = threading.Event(), Writer.add_message
    monkeypatch.setattr(recorder, "LIVE_BACKLOG", 5)
    monkeypatch.setattr(Writer, "add_message", lambda *arguments: moving.wait(60) and add(*arguments))
    settings = RunSettings(
        inputs=(WALK,), headless=True, realtime=True, seconds=1.5, record=tmp_path / "a.mcap"
    )
    with pytest.warns(XrappWarning, match="could not keep up"), Loop(settings) as loop:
        for _ in loop:
            if loop.takes.dropped >= 10:
                moving.set()
        moving.set()
    kept = stored(tmp_path / "a.mcap")
    assert max(b.time - a.time for a, b in itertools.pairwise(kept)) > 0.1
    assert bits(play(tmp_path / "a.mcap")) == bits(kept)


def test_a_killed_recorder_loses_at_most_its_last_second(tmp_path):
    program = f"""
from pathlib import Path
from xrapp.app.loop import Loop
from xrapp.settings import RunSettings
for state in Loop(RunSettings(headless=True, record=Path({str(tmp_path / "a.mcap")!r}))):
    print(state.time, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as process:
        reached = next(float(line) for line in process.stdout if float(line) > 5)
        process.kill()
        reached = max([reached, *map(float, process.stdout)])
    with pytest.warns(XrappWarning, match="not closed"):
        kept = stored(tmp_path / "a.mcap")
    assert kept[-1].time > reached - 1
    assert len(kept) == round(kept[-1].time * 90) + 1


def test_a_full_disk_ends_the_run_and_keeps_what_was_written(tmp_path, monkeypatch, take):
    flush = Writer.flush

    def fill_up(writer):
        if (tmp_path / "a.mcap").stat().st_size > 60_000:
            raise OSError(errno.ENOSPC, "No space left on device")
        flush(writer)

    monkeypatch.setattr(Writer, "flush", fill_up)
    with pytest.raises(XrappError, match=r"No space left on device. The first [\d.]+ s are in the file"):
        play(WALK, record=tmp_path / "a.mcap")
    with pytest.warns(XrappWarning):
        kept = bits(stored(tmp_path / "a.mcap"))
    assert len(kept) > 30
    assert kept == take[1][: len(kept)]


@given(st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_cut_or_altered_file_gives_true_states_or_a_refusal(tmp_path, take, share, inserted, is_cut):
    content, truth = take[0].read_bytes(), set(take[1])
    at = int(share**3 * len(content))
    (tmp_path / "a.mcap").write_bytes(
        content[:at] + inserted + (b"" if is_cut else content[at + len(inserted) :])
    )
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            read = set(bits(stored(tmp_path / "a.mcap")))
        except XrappError as error:
            assert "a.mcap" in str(error)
            return
    assert read == truth or (read < truth and said)


@pytest.mark.parametrize("chunk", [0, 3])
@pytest.mark.parametrize("at", [0, 1, 8, 200], ids=["kind", "length", "far length", "content"])
def test_damage_to_any_part_of_a_chunk_loses_no_other(tmp_path, take, chunk, at):
    content = bytearray(take[0].read_bytes())
    content[chunks.scan(take[0]).spans[chunk].offset - 9 + at] ^= 0x55
    (tmp_path / "a.mcap").write_bytes(content)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        kept = bits(stored(tmp_path / "a.mcap"))
    assert {"All but that part is read" in str(each.message) for each in said} == {True}
    assert set(kept) <= set(take[1]) and kept[-1] == take[1][-1] and len(kept) > len(take[1]) - 45


def test_any_moment_can_be_read_without_the_rest(take):
    recording = Recording(take[0])
    ticks = [200, 3, len(take[1]) - 1, 0]
    assert bits(recording.state_at(tick / 90 + 0.004) for tick in ticks) == [take[1][tick] for tick in ticks]
    assert abs(recording.header.utc_start - time.time()) < 3600


def test_a_replay_in_another_scene_says_that_it_may_differ(take, tmp_path):
    (tmp_path / "s.toml").write_text("[[table]]\nposition = [9, 9]")
    with pytest.warns(XrappWarning, match="another scene"):
        play(take[0], scene=tmp_path / "s.toml", seconds=0.1)


def test_a_record_command_starts_a_take_with_a_harmless_name_but_not_in_a_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Loop(RunSettings(inputs=(WALK,), headless=True, record=tmp_path / "all.mcap", seconds=0.3)) as loop:
        for tick, _ in enumerate(loop):
            if tick in (5, 10):
                loop.send(Command.of("record", on=tick == 10, label="../trial 1"))
    assert [path.name[:11] for path in loop.takes.begun] == ["all.mcap", "_trial_1-me"]
    play(tmp_path / "all.mcap")
    assert sorted(tmp_path.iterdir()) == sorted(loop.takes.begun)


def test_a_live_run_goes_on_while_a_stalled_disk_finishes_the_take(tmp_path, monkeypatch):
    moving, add = threading.Event(), Writer.add_message
    monkeypatch.setattr(recorder, "LIVE_BACKLOG", 5)
    monkeypatch.setattr(Writer, "add_message", lambda *arguments: moving.wait(60) and add(*arguments))
    with Loop(RunSettings(inputs=(WALK,), headless=True, realtime=True, record=tmp_path / "a.mcap")) as loop:
        shown = list(itertools.islice(loop, 4))
        stopped = loop.takes.whole_run
        loop.send(Command.of("record", on=False))
        shown.append(loop.tick())
        assert loop.tick() and stopped.is_writing
        moving.set()
    assert bits(stored(tmp_path / "a.mcap")) == bits(shown)


def test_a_failure_while_a_live_take_is_finished_is_told(tmp_path, monkeypatch):
    def fill_up(writer):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Writer, "finish", fill_up)
    settings = RunSettings(inputs=(WALK,), headless=True, realtime=True, record=tmp_path / "a.mcap")
    with pytest.raises(XrappError, match="No space left"), Loop(settings) as loop:
        loop.tick()
        loop.send(Command.of("record", on=False))
        loop.tick()


def test_a_live_run_goes_on_while_a_stalled_disk_opens_the_take(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    moving, make = threading.Event(), Path.mkdir
    with Loop(RunSettings(inputs=(WALK,), headless=True, realtime=True)) as loop:
        monkeypatch.setattr(Path, "mkdir", lambda *given, **named: moving.wait(60) and make(*given, **named))
        loop.send(Command.of("record", on=True))
        shown = list(itertools.islice(loop, 5))
        assert not any(tmp_path.iterdir())
        moving.set()
    assert bits(stored(*loop.takes.begun)) == bits(shown)


def test_a_take_that_cannot_be_opened_is_told(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(XrappError, match="cannot be written"):
        play(WALK, record=tmp_path / "file" / "a.mcap")


def test_a_disk_that_is_full_from_the_start_leaves_no_file(tmp_path, monkeypatch):
    def fill_up(writer):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Writer, "flush", fill_up)
    with pytest.raises(XrappError, match="Nothing was recorded"):
        play(WALK, record=tmp_path / "a.mcap")
    assert not any(tmp_path.iterdir())


def test_any_fault_in_the_writing_thread_ends_the_run(tmp_path, monkeypatch):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr(Writer, "add_message", run_out)
    with pytest.raises(MemoryError):
        play(WALK, record=tmp_path / "a.mcap")
