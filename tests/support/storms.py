"""Seeded studies in which everything goes wrong: whole Worlds, takes and recorders on a simulated network."""

import itertools
import math
import random
from dataclasses import dataclass, field

from bad_link import BAD_WIFI, CLEAR, Weather
from simulated_network import RELAY, SimulatedNetwork

from xrapp.app.takes import Takes
from xrapp.errors import XrappError
from xrapp.motion.generated.library import default_library
from xrapp.net import client, wire
from xrapp.recording.header import Header
from xrapp.recording.reader import Recording
from xrapp.settings import RunSettings
from xrapp.tracking.frame import Command, Frame
from xrapp.world.parts.room import Room
from xrapp.world.scene_file import parse_scene
from xrapp.world.world import World

TICK = 0.2
STORM_SECONDS, CALM_SECONDS = 9.0, 4.0
NAMES = ("Eve", "Ann", "Bob")
"""The first is the observer."""
SCENE = parse_scene({"prop": [{"id": "cube", "position": [0.0, 1.0, 0.0]}]}, "scene")
_DEAD = Weather(loss=1.0)
_UPRIGHT = (0, 0, 0, 1)


def hurry(monkeypatch):
    """Fit time-outs into a short study, and spare it most of the pings, which are most of its work."""
    monkeypatch.setattr(wire, "TIMEOUT", 2.5)
    monkeypatch.setattr(client, "_FIRST_PING_SECONDS", 0.06)
    monkeypatch.setattr(client, "_PING_SECONDS", 0.25)
    monkeypatch.setattr("xrapp.net.clock._ENOUGH_EXCHANGES", 4)
    monkeypatch.setattr("xrapp.net.clock.RoomClock.is_settled", property(lambda clock: clock.is_usable))


@dataclass(eq=False)
class Mark:
    time: float
    """The true time of its call."""
    run: "Run"
    label: str
    knew: list = field(default_factory=list)
    """The runs whose joining its sender had heard of."""


class Run:
    """One start of one person's program. Its World has no body, which would only cost time."""

    def __init__(self, storm, name):
        self.storm, self.name, rng = storm, name, storm.rng
        self.weather = rng.choice([CLEAR, CLEAR, Weather(0.02, 0.005, 0.003), BAD_WIFI])
        self.driver = storm.network.call(
            name,
            self.weather,
            clock_offset=rng.uniform(0, 1e4),
            drift=rng.uniform(-50e-6, 50e-6),
            observer=name == NAMES[0],
            machine=name,
        )
        self.world, self.state = World(SCENE, default_library(), name, observer=True), None
        record = storm.folder / f"{name}-{len(storm.runs)}.mcap" if rng.random() < 0.5 else None
        self.takes = Takes(RunSettings(record=record), name, is_live=False, takes_orders=True)
        self.zero = self.ended = math.nan
        """The true times of its first tick and of its crash."""
        self.events, self.commands, self.knew, self.mends_at = [], [], set(), math.inf

    def send(self, name, /, time=math.nan, **arguments):
        self.commands.append(Command(name, Command.of(name, **arguments).text, time - self.zero))

    def tick(self):
        now = self.storm.network.time
        if math.isnan(self.zero):
            assert not self.driver.session.refusal
            if not self.driver.session.is_connected:
                return
            self.zero = now
        frame, self.commands = Frame(now - self.zero, commands=tuple(self.commands), instant=now), []
        self.driver.read(frame)
        self.takes.before_step(frame, self._header, self.world.snapshot)
        self.state = self.world.step(frame)
        self.driver.observe(self.state)
        self.takes.after_step(frame, self.state)
        self.events += self.state.events
        present = {peer.member.instance for peer in self.driver.session.peers.values()}
        self.knew |= {run for run in self.storm.runs if run.driver.session.request.instance in present}

    def crash(self):
        """The files that are open lose their ends, and perhaps all that they had."""
        self.driver.port.close()
        self.ended = self.storm.network.time
        files = [recorder.path for recorder in (self.takes.whole_run, self.takes.take) if recorder]
        self.takes.close()
        for path in files:
            data = path.read_bytes()
            path.write_bytes(data[: max(len(data) - self.storm.rng.randrange(1, 24_000), 0)])

    @property
    def props(self):
        shapes = {shape.pose: shape.colour for shape in self.state.shapes}
        return {
            prop.id: (tuple(round(each, 3) for each in prop.pose.position), shapes[prop.pose])
            for prop in self.state.props
        }

    @property
    def shared(self):
        return self.world.part(Room).shared

    def _header(self, frame, name):
        return Header("test", 1.8e9 + self.storm.network.time + 100 * NAMES.index(name), frame.time, name)


class Storm:
    """Make one in the folder that it is to record to, which must be the current one."""

    def __init__(self, seed, folder):
        self.rng, self.network, self.folder = random.Random(seed), SimulatedNetwork(seed), folder
        self.runs, self.marks, self.faults = [], [], []
        self.living = {name: self._start(name) for name in NAMES}
        self._due, self._relay_due, self._numbers = {}, math.inf, itertools.count()
        while self.network.time < STORM_SECONDS + CALM_SECONDS:
            is_stormy = self.network.time < STORM_SECONDS
            self._mend(everything=not is_stormy)
            if is_stormy and self.rng.random() < 0.6 * TICK:
                self._break()
            for run in list(self.living.values()):
                self.network.advance(TICK / len(self.living))
                if is_stormy and run.state:
                    self._act(run)
                run.tick()
            self.network.advance(0.0 if self.living else TICK)
        for run in self.living.values():
            run.takes.close()

    @property
    def files(self):
        return [path for run in self.runs for path in run.takes.begun]

    def marks_on_disk(self):
        """Return the marks that some file holds, judging by the files alone."""
        found = set()
        for run in self.runs:
            for path in run.takes.begun:
                try:
                    events = list(Recording(path).events())
                except XrappError:
                    continue
                found |= {
                    self.mark_of(event, run.zero + time) for time, event in events if event.name == "mark"
                }
        return found

    def mark_of(self, event, true_time):
        """Marks with one label and one person are a tick or more apart, which no clock's error reaches."""
        label, person = event.data["label"], event.data["person"]
        alike = [mark for mark in self.marks if (mark.label, mark.run.name) == (label, person)]
        return min(alike, key=lambda mark: abs(mark.time - true_time))

    def _start(self, name):
        self.runs.append(Run(self, name))
        return self.runs[-1]

    def _break(self):
        rng, now = self.rng, self.network.time
        fault = rng.choice(["crash", "crash", "dropout", "dropout", "relay"])
        if fault == "relay" and RELAY in self.network.ports:
            self.network.ports[RELAY].close()
            self._relay_due = now + rng.choice([0.0, 1.0, 3.0])
        elif fault != "relay" and self.living:
            run = rng.choice(list(self.living.values()))
            if fault == "crash":
                self.living.pop(run.name).crash()
                self._due[run.name] = now + rng.choice([0.0, 0.0, 1.0, 3.0])
            else:
                run.driver.port.weather, run.mends_at = _DEAD, now + rng.uniform(0.5, 6.0)
        self.faults.append(fault)

    def _mend(self, everything):
        now = math.inf if everything else self.network.time
        if self._relay_due <= now and RELAY not in self.network.ports:
            self.network.restart_relay(self.rng.choice([0.0, 0.016, -3.0, 500.0]))
        for name in [name for name, due in self._due.items() if due <= now]:
            del self._due[name]
            self.living[name] = self._start(name)
        for run in self.living.values():
            if run.mends_at <= now:
                run.driver.port.weather = run.weather

    def _act(self, run):
        rng, dice = self.rng, self.rng.random()
        if rng.random() < 0.4:
            label = rng.choice(["again", f"mark {next(self._numbers)}"])
            self.marks.append(Mark(self.network.time - rng.uniform(0, 0.005), run, label, list(run.knew)))
            run.send("mark", time=self.marks[-1].time, label=label)
        id, place = rng.choice(["cube", "a", "b"]), (rng.uniform(-5, 5), 1.0, rng.uniform(-5, 5))
        if dice < 0.04:
            look = {"shape": "box", "size": (0.1, 0.1, 0.1), "colour": (rng.random(), 0.0, 0.0)}
            run.send("add_prop", id=id, position=place, rotation=_UPRIGHT, **look)
        elif dice < 0.07:
            run.send("remove_prop", id=id)
        elif dice < 0.1 and id in run.props:
            run.send("move_prop", id=id, position=place)
        elif dice < 0.13:
            run.send("share", **{id: rng.choice([None, next(self._numbers)])})
        elif dice < (0.2 if run.name == NAMES[0] else 0.15):
            run.send("record", on=rng.random() < 0.7, label="take")
