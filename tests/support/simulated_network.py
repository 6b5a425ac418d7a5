"""A relay and whole room drivers on a seeded network and clock, with no socket, thread or waiting.

network = SimulatedNetwork(seed=1)
ann, bob = network.join("ann"), network.join("bob", BAD_WIFI, clock_offset=3600, drift=50e-6)
for tick in range(900):
    network.advance(1 / 90)
    ...  # For each driver: read(frame), step its World, observe(state).
"""

import heapq
import itertools
import math
import random
from contextlib import nullcontext

from bad_link import CLEAR

from xrapp.errors import XrappError
from xrapp.net.keys import NO_KEY
from xrapp.net.relay import Relay
from xrapp.net.session import Session
from xrapp.tracking.driver import DriverOptions
from xrapp_drivers.room import RoomDriver, make_request

RELAY = ("relay", 9000)


class SimulatedPort:
    """A `Port` with its own clock. Its weather acts on what it sends and on what it receives."""

    lock = nullcontext()

    def __init__(self, network, endpoint, address, weather=CLEAR, clock_offset=0.0, drift=0.0):
        self.network, self.endpoint, self.address, self.weather = network, endpoint, address, weather
        self._offset, self._rate = clock_offset, 1 + drift
        self.due = network.time
        network.ports[address] = self

    def now(self):
        return self._offset + self.network.time * self._rate

    def local_time(self, instant):
        """An instant is the true time here."""
        return self._offset + instant * self._rate

    def catch_up(self):
        """The network delivers each datagram when it is due."""

    def flush(self):
        for data, address in self.endpoint.poll(self.now()):
            self.network.send(data, self.address, address)
        self.due = self.network.time + min(max(self.endpoint.due - self.now(), 1e-6), 0.05)

    def wait_for(self, condition, seconds):
        end = self.network.time + seconds
        while not condition() and self.network.time < end:
            self.network.advance(0.005)
        return bool(condition())

    def move(self):
        """Take another address."""
        self.close()
        self.address = self.network.new_address()
        self.network.ports[self.address] = self

    def close(self):
        """Vanish, as a killed process does."""
        self.network.ports.pop(self.address, None)


class SimulatedNetwork:
    """`time` is the true time, which is also the room's clock."""

    def __init__(self, seed=0, key=NO_KEY):
        self.time, self.key, self.ports = 0.0, key, {}
        self.tap = None
        """Called with (datagram, source, destination) for all that is sent."""
        self._rng, self._queue, self._numbers = random.Random(seed), [], itertools.count()
        self.restart_relay()

    def restart_relay(self, epoch=0.0):
        """`epoch` is how far the new relay's clock is ahead of the true time."""
        self.relay = Relay(self.key, epoch)
        SimulatedPort(self, self.relay, RELAY)

    def new_address(self, machine=None):
        number = next(self._numbers)
        return (machine or f"host{number}", 5000 + number)

    def call(
        self, name, weather=CLEAR, *, clock_offset=0.0, drift=0.0, key=None, scene="", machine=None, **extra
    ):
        """Return a `RoomDriver` that is about to join, with its `SimulatedPort` as `port`.

        `extra` is as in `DriverOptions`: room, observer, max_players and so on.
        """
        request = make_request(DriverOptions(name, True, scene, extra))
        session = Session(RELAY, key or self.key, request)
        port = SimulatedPort(self, session, self.new_address(machine), weather, clock_offset, drift)
        return RoomDriver(session, port)

    def join(self, *arguments, **options):
        """The same, once it has joined."""
        driver = self.call(*arguments, **options)
        try:
            driver.wait_until_joined()
        except XrappError:
            driver.close()
            raise
        return driver

    def send(self, data, source, destination):
        if self.tap:
            self.tap(data, source, destination)
        far_end = self.ports.get(source if destination == RELAY else destination)
        for delay in (far_end.weather if far_end else CLEAR).delays(self._rng):
            heapq.heappush(self._queue, (self.time + delay, next(self._numbers), data, source, destination))

    def advance(self, seconds):
        end = self.time + seconds
        while True:
            port = min(self.ports.values(), key=lambda each: each.due, default=None)
            arrival, due = self._queue[0][0] if self._queue else math.inf, port.due if port else math.inf
            if min(arrival, due) > end:
                break
            self.time = max(self.time, min(arrival, due))
            if arrival <= due:
                _, _, data, source, destination = heapq.heappop(self._queue)
                if port := self.ports.get(destination):
                    port.endpoint.receive(data, source, port.now())
            if port:
                port.flush()
        self.time = end
