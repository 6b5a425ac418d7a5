import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bad_link import BAD_WIFI, CLEAR, Weather
from simulated_network import SimulatedNetwork
from takes import arrays, write_take

from xrapp.errors import XrappError, XrappWarning
from xrapp.motion.generated.library import default_library
from xrapp.recording.header import Header
from xrapp.recording.merge_copies import Sighting, align
from xrapp.recording.recorder import Recorder
from xrapp.spatial.pose import Pose
from xrapp.tools.convert import convert
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.parts.room import Room
from xrapp.world.scene import Scene
from xrapp.world.state import Event, PropState, State
from xrapp.world.world import World

SPEED = 2.0
pytestmark = pytest.mark.filterwarnings("ignore:The host or relay|Marks and messages|.* come from others")


class Walker:
    """Someone whose head moves with the true time, and who marks that time each second."""

    def __init__(self, network, name, weather=BAD_WIFI, **options):
        self.network, self.name, self.driver = network, name, network.join(name, weather, **options)
        self.world = World(Scene(), default_library(), name, observer=True)
        self.zero, self.ticks, self.marks = self.driver.port.now(), [], []

    def tick(self):
        true = self.network.time
        frame = Frame(self.driver.port.now() - self.zero, instant=true)
        if len(self.ticks) % 45 == 20:
            self.marks.append(true - 0.005)
            frame.commands = (replace(Command.of("mark", label="again"), time=frame.time - 0.005),)
        self.step(frame)

    def step(self, frame):
        true = self.network.time
        self.driver.read(frame)
        snapshot = {"room": self.world.part(Room).snapshot()}
        head = None if self.driver.session.request.observer else Pose((SPEED * true, 1.6, 0.0))
        frame.head, frame.device_time = head, true
        state = replace(self.world.step(frame), me=Person(self.name, head, time=frame.time))
        self.driver.observe(state)
        self.ticks.append((true, snapshot, frame, state))

    def save(self, path, start=0.0, end=np.inf):
        """Record the ticks between two true times."""
        ticks = [tick[1:] for tick in self.ticks if start <= tick[0] <= end]
        recorder = Recorder(path, Header("test", 1.8e9, ticks[0][1].time, self.name), live=False)
        for snapshot, frame, state in ticks:
            recorder.before_step(snapshot.copy)
            recorder.after_step(frame, state)
        recorder.close()
        return path


def walk(network, walkers, until):
    while network.time < until:
        for walker, wait in zip(walkers, (0.0102, 0.007, 0.005)):
            network.advance(wait * 0.0222 / sum((0.0102, 0.007, 0.005)[: len(walkers)]))
            walker.tick()


def marks_of(merged, person):
    data = [json.loads(text) for text in merged["events/data"]]
    return (merged["events/name"] == "mark") & [each.get("person") == person for each in data]


def sources_of(merged, person):
    theirs = merged["sources/person"] == person
    return list(zip(merged["sources/file"][theirs].tolist(), merged["sources/kind"][theirs].tolist()))


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Two people on bad Wi-Fi, with clocks that are an hour apart and drift."""
    network, folder = SimulatedNetwork(seed=3), tmp_path_factory.mktemp("room")
    ann, bob = Walker(network, "ann"), Walker(network, "bob", clock_offset=3600, drift=50e-6)
    walk(network, [ann, bob], 41)
    return [ann.save(folder / "ann.mcap", end=36), bob.save(folder / "bob.mcap", 3)], ann, bob


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """The relay starts again at 4 s with another clock. Bob crashes at 10 s, and is back by 12 s."""
    network, folder, link = SimulatedNetwork(), tmp_path_factory.mktemp("crash"), Weather(0, 0.02, 0.001)
    eve, ann = Walker(network, "eve", link, observer=True), Walker(network, "ann", link, clock_offset=70)
    bob = Walker(network, "bob", link, clock_offset=3600)
    walk(network, [eve, ann, bob], 4)
    network.restart_relay(epoch=-100.0)
    walk(network, [eve, ann, bob], 10)
    bob.driver.port.close()
    walk(network, [eve, ann], 11.6)
    again = Walker(network, "bob", link, clock_offset=5)
    walk(network, [eve, ann, again], 16)
    files = {
        "eve": eve.save(folder / "eve.mcap"),
        "ann": ann.save(folder / "ann.mcap"),
        "ann-take": ann.save(folder / "ann-take.mcap", 2, 8),
        "bob-1": bob.save(folder / "bob-1.mcap", end=8.5),
        "bob-2": again.save(folder / "bob-2.mcap", 13.5),
    }
    return files, ann.marks, bob.marks + again.marks


def test_merged_recordings_line_up_within_2_ms(takes):
    merged = arrays(*takes[0])
    ann, bob = (merged[key][:, 0] / SPEED for key in ("head/position", "peer/bob/head/position"))
    both = (ann > 3.1) & (ann < 35.9)
    assert np.abs(ann - bob)[both].max() < 0.002
    assert merged["time"][[0, -1]] == pytest.approx([0, 41 - ann[0]], abs=0.1)
    assert (np.diff(merged["time"]) > 0).all()


def test_each_mark_comes_once_and_from_its_own_persons_file_where_there_is_one(takes):
    files, ann, bob = takes
    merged = arrays(*files)
    for walker, is_own in ((ann, np.less(ann.marks, 36)), (bob, np.greater(bob.marks, 3))):
        theirs = marks_of(merged, walker.name)
        errors = merged["events/time"][theirs] + ann.ticks[0][0] - walker.marks
        assert np.abs(errors[is_own]).max() < 0.002 and np.abs(errors).max() < 0.003
        assert (merged["events/file"][theirs] == f"{walker.name}.mcap").tolist() == is_own.tolist()


@pytest.mark.parametrize(
    "names",
    [
        ("ann", "bob-1", "bob-2", "eve", "ann-take"),
        ("bob-2", "ann-take", "eve", "bob-1"),
        ("eve", "bob-1"),
        ("eve", "bob-2"),
        ("eve", "eve"),
    ],
)
def test_any_set_of_files_has_every_mark_and_pose_at_its_time_through_a_crash_and_a_restart(crash, names):
    files, anns, bobs = crash
    merged = arrays(*(files[name] for name in names))
    zero = anns[0] - merged["events/time"][marks_of(merged, "ann")][0]
    for person, marks in (("ann", anns), ("bob", bobs)):
        assert merged["events/time"][marks_of(merged, person)] + zero == pytest.approx(marks, abs=0.002)
    assert np.ptp(merged["events/own_time"][marks_of(merged, "bob")] - bobs) < 0.002
    true = merged["time"] + zero
    bob = merged["head/position" if merged["name"] == "bob" else "peer/bob/head/position"][:, 0] / SPEED
    assert np.nanmax(np.abs(bob - true)) < 0.002
    assert np.isfinite(bob[((true > 7) & (true < 9.9)) | ((true > 12.2) & (true < 15.8))]).all()
    assert np.isnan(bob[(true > 10.1) & (true < 11.6)]).all()


def test_a_merge_says_which_file_each_stretch_came_from(crash, tmp_path):
    files = [crash[0][name] for name in ("eve", "bob-1", "bob-2")]
    with pytest.warns(XrappWarning, match=r"3\.\d s of 'bob' come from others"):
        merged = arrays(*files)
    seen = ("eve.mcap", "received")
    assert sources_of(merged, "bob") == [("bob-1.mcap", "own"), seen, seen, ("bob-2.mcap", "own")]
    bobs = merged["sources/person"] == "bob"
    lengths = merged["sources/end"][bobs] - merged["sources/start"][bobs]
    assert lengths[1:] == pytest.approx([1.5, 1.7, 2.5], abs=0.25)
    convert(files, tmp_path / "all.csv")
    lines = (tmp_path / "all.sources.csv").read_text("utf-8-sig").splitlines()
    assert lines[0] == "person,start_s,end_s,file,kind" and len(lines) == 1 + len(merged["sources/file"])


def test_a_script_that_falls_behind_is_placed_when_it_was_played_and_keeps_its_own_intervals(tmp_path):
    network = SimulatedNetwork()
    eve, ann = Walker(network, "eve", CLEAR, observer=True), Walker(network, "ann", CLEAR)
    zero, trues = network.time, []
    for tick in range(100):  # Each tick of 10 ms takes 30 ms.
        walk(network, [eve], network.time + 0.001)
        network.advance(zero + 0.03 * (tick + 1) - network.time)
        frame = Frame(tick / 100, instant=zero + tick / 100)
        if tick in (50, 90):
            frame.commands = (Command.of("mark", label="scripted"),)
        elif tick == 70:
            frame.commands = (replace(Command.of("mark", label="called"), time=network.time - zero),)
        trues += [network.time] * len(frame.commands)
        ann.step(frame)
    walk(network, [eve], network.time + 0.1)
    observers = eve.save(tmp_path / "eve.mcap")
    for other in (observers, ann.save(tmp_path / "ann.mcap")):
        merged = arrays(observers, other)
        start = eve.marks[0] - merged["events/time"][marks_of(merged, "eve")][0]
        assert merged["events/time"][marks_of(merged, "ann")] + start == pytest.approx(trues, abs=0.002)
    first, _, last = merged["events/own_time"][marks_of(merged, "ann")]
    errors = merged["peer/ann/head/position"][:, 0] / SPEED - merged["time"] - start
    assert last - first == pytest.approx(0.4) and np.nanmax(np.abs(errors[10:])) < 0.002


def test_a_raw_merge_has_each_sample_of_each_run_once(crash):
    files = crash[0]
    merged = arrays(*(files[name] for name in ("ann-take", "bob-2", "ann", "bob-1")), raw=True)
    assert len(merged["head/time"]) == len(arrays(files["ann"], raw=True)["head/time"])
    lags = [merged[f"{each}head/time"] - merged[f"{each}head/device_time"] for each in ("", "peer/bob/")]
    assert np.ptp(np.concatenate(lags)) < 0.002 and (np.diff(merged["peer/bob/head/time"]) > 0).all()
    assert sources_of(merged, "bob") == [("bob-1.mcap", "own"), ("bob-2.mcap", "own")]


@pytest.mark.parametrize(
    "names", [("observer", "before", "after"), ("after", "observer"), ("before", "observer")]
)
def test_first_release_files_of_someone_who_crashed_merge_whole(names):
    """Nobody had a name, and `me-2` marked the same thing six times. Its first file lacks the last two."""
    merged = arrays(*(Path(__file__).with_name(f"room_v1_{name}.mcap") for name in names))
    labels = [json.loads(text)["label"] for text in merged["events/data"][marks_of(merged, "me-2")]]
    assert labels == ["again"] * 6 + ["back"]
    head = merged["head/position" if merged["name"] == "me-2" else "peer/me-2/head/position"][:, 0]
    assert np.isfinite(head).sum() == pytest.approx((2.1 + 0.6) * 20, abs=6)


def test_copies_without_numbers_are_told_apart_by_their_order_and_times():
    own = [Sighting(time, content, False) for time, content in zip((1.0, 2.0, 3.0, 4.0), "aaba")]
    arrivals = [Sighting(time, content, True) for time, content in zip((2.1, 7.0, 7.0, 7.0, 8.1), "abaab")]
    merged, new = align(own, arrivals, (1.5, 9.0), lambda time: time < 4.5)
    assert new == [3, 4] and merged == own + arrivals[3:]


@pytest.mark.parametrize("size", [0, 300])
def test_a_file_that_a_crash_left_without_a_tick_stops_no_merge(takes, tmp_path, size):
    (tmp_path / "cut.mcap").write_bytes(takes[0][0].read_bytes()[:size])
    with pytest.warns(XrappWarning, match=r"cut\.mcap .* goes on without it"):
        assert arrays(tmp_path / "cut.mcap", takes[0][1])["name"] == "bob"


@pytest.mark.filterwarnings("ignore:.*not recorded in a room")
def test_recordings_that_do_not_belong_together_are_refused(tmp_path):
    def take(file, name, utc_start):
        states = [State(time / 10, Pose(), Person(name)) for time in range(9)]
        return write_take(tmp_path / f"{file}.mcap", states, name=name, utc_start=utc_start)

    first = take("a", "ann", 1.8e9)
    with pytest.raises(XrappError, match="both recordings of 'ann' at one time"):
        arrays(first, take("b", "ann", 1.8e9 + 0.1))
    with pytest.raises(XrappError, match="Merge recordings of one session"):
        arrays(first, take("c", "cy", 1.9e9))
    with pytest.warns(XrappWarning, match="nothing in it shows that it is of the same session"):
        arrays(first, take("d", "cy", 1.8e9 + 60))


def test_a_prop_comes_from_whoever_grabbed_it_last(tmp_path):
    def take(name, x, grab, listed):
        states = [State(t / 10, Pose(), Person(name), room_time=t / 10) for t in range(9)]
        for tick, state in enumerate(states):
            state.props = (PropState("cube", Pose((x, 0.0, 0.0))),)
            state.shared = (SharedObject("prop/cube", name, np.zeros(1), True, grab),) * (tick in listed)
        return write_take(tmp_path / f"{name}.mcap", states, name=name)

    merged = arrays(take("ann", 1.0, 1, range(5)), take("bob", 2.0, 2, range(3, 7)))
    assert merged["prop/cube/position"][:, 0].tolist() == [1] * 3 + [2] * 6


@pytest.mark.parametrize("raw", [False, True])
def test_everyones_details_and_sounds_are_kept_under_their_name(tmp_path, raw):
    def take(name, age):
        events = (Event.of("details", age=age), Event.of("sound"), Event.of("peer_joined", name="cy"))
        states = [State(t, Pose(), Person(name), (), () if t else events, room_time=t) for t in (0.0, 0.1)]
        return write_take(tmp_path / f"{name}.mcap", states, name=name)

    merged = arrays(take("ann", 31), take("bob", 45), raw=raw)
    assert list(merged["events/name"]) == ["details", "sound", "peer_joined", "details", "sound"]
    details = [json.loads(text) for text in merged["events/data"][merged["events/name"] == "details"]]
    assert details == [{"age": 31, "person": "ann"}, {"age": 45, "person": "bob"}]


def test_a_machine_that_fell_behind_is_named_and_its_events_keep_their_own_time(tmp_path):
    def take(name, start, stall):
        states = [
            State(start + t, Pose(), Person(name), room_time=max(t, stall) if t > 1 else t)
            for t in np.arange(100) / 10
        ]
        states[20] = replace(states[20], events=(Event.of("mark", person=name),))
        return write_take(tmp_path / f"{name}.mcap", states, name=name)

    with pytest.warns(XrappWarning, match=r"bob\.mcap did not keep time") as said:
        merged = arrays(take("ann", 0.0, 0.0), take("bob", 7.0, 3.0))
    assert len(said) == 1 and merged["events/own_time"] == pytest.approx([2.0, 2.0])


def test_a_prop_that_is_put_elsewhere_is_never_in_between(tmp_path):
    def take(name, lead, props):
        states = [State(t / 90, Pose(), Person(name), room_time=lead + t / 90) for t in range(6)]
        for tick, state in enumerate(states if props else ()):
            pose = Pose((float(tick > 2), 1.0, 0.0))
            shared = (SharedObject("prop/cube", name, np.zeros(1), False, 1),)
            states[tick] = replace(state, props=(PropState("cube", pose, ""),), shared=shared)
        return write_take(tmp_path / f"{name}.mcap", states, name=name)

    x = arrays(take("ann", 0.004, False), take("bob", 0.0, True))["prop/cube/position"][:, 0]
    assert set(x[np.isfinite(x)]) == {0.0, 1.0}
