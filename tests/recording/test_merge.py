import json
from dataclasses import replace

import numpy as np
import pytest
from bad_link import BAD_WIFI
from simulated_network import SimulatedNetwork
from takes import arrays, write_take

from xrapp.errors import XrappError, XrappWarning
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.state import Event, PropState, State

SPEED = 2.0


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Two people whose heads move with the true time, on clocks that are an hour apart and drift."""
    network, folder = SimulatedNetwork(seed=3), tmp_path_factory.mktemp("room")
    drivers = {
        "ann": network.join("ann", BAD_WIFI),
        "bob": network.join("bob", BAD_WIFI, clock_offset=3600, drift=50e-6),
    }
    spans, states = {"ann": (0, 35), "bob": (2, 40)}, {"ann": [], "bob": []}
    zeros, began = {name: driver.port.now() for name, driver in drivers.items()}, network.time
    for _ in range(40 * 45):
        for (name, driver), wait in zip(drivers.items(), (0.0152, 0.007)):
            network.advance(wait)
            frame, true = Frame(driver.port.now() - zeros[name]), network.time - began
            driver.read(frame)
            events = [Event.of("mark", person=name, label=true)] if len(states[name]) == 500 else []
            events += [
                Event.of(c.arguments["name"], person=c.arguments["sender"])
                for c in frame.commands
                if c.name == "peer_event"
            ]
            me = Person(name, Pose((SPEED * true, 1.6, 0.0)), time=frame.time)
            state = State(frame.time, Pose(), me, frame.peers, tuple(events), room_time=frame.room_time)
            driver.observe(state)
            if spans[name][0] <= true <= spans[name][1]:
                states[name].append(state)
    return [write_take(folder / f"{name}.mcap", states[name], name=name) for name in states]


def test_merged_recordings_line_up_within_2_ms(takes):
    merged = arrays(*takes)
    ann, bob = (merged[key][:, 0] / SPEED for key in ("head/position", "peer/bob/head/position"))
    both = (merged["time"] > 2.1) & (merged["time"] < 34.9)
    assert np.abs(ann - bob)[both].max() < 0.002
    assert merged["time"][[0, -1]] == pytest.approx([0, 40], abs=0.1)
    assert (np.diff(merged["time"]) > 0).all()


def test_each_event_comes_once_from_its_own_persons_file(takes):
    merged = arrays(*takes)
    assert len(merged["events/name"]) == 2
    assert all('"label"' in data for data in merged["events/data"])


def test_recordings_that_do_not_belong_together_are_refused(takes, tmp_path):
    with pytest.raises(XrappError, match="both recordings of 'ann'"):
        arrays(takes[0], takes[0])
    later = write_take(tmp_path / "cy.mcap", [State(0.0, Pose(), Person("cy"))], name="cy", utc_start=1.9e9)
    with (
        pytest.raises(XrappError, match="after the others end"),
        pytest.warns(XrappWarning, match="not recorded in a room"),
    ):
        arrays(takes[0], later)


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
