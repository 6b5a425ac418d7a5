"""What a bad network does to datagrams, and a proxy that does it to real ones on loopback."""

import heapq
import random
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from xrapp.net.udp import open_socket


@dataclass(frozen=True)
class Weather:
    """One direction of a link. Jitter reorders datagrams."""

    loss: float = 0.0
    delay: float = 0.0
    jitter: float = 0.0
    """Seconds to either side of `delay`: the bound, or the standard deviation if `gaussian`."""
    duplicates: float = 0.0
    gaussian: bool = False

    def delays(self, rng):
        """Return the delay of each copy of a datagram that arrives."""
        copies = 0 if rng.random() < self.loss else 1 + (rng.random() < self.duplicates)
        spread = (lambda: rng.gauss(0, 1)) if self.gaussian else (lambda: rng.uniform(-1, 1))
        return [max(self.delay + self.jitter * spread(), 0.0) for _ in range(copies)]


CLEAR = Weather(delay=0.0002)
BAD_WIFI = Weather(loss=0.1, delay=0.05, jitter=0.02, duplicates=0.02)
AWFUL_WIFI = Weather(loss=0.2, delay=0.05, jitter=0.02, duplicates=0.05)


class LossyProxy:
    """Stands between clients and `target`. Join `proxy.text` instead of the relay."""

    def __init__(self, target, weather=BAD_WIFI, seed=0):
        self.weather = weather
        self.seen = []
        """(towards the relay?, datagram) for all that was offered."""
        self._target, self._rng = target, random.Random(seed)
        self._front = open_socket(("127.0.0.1", 0))
        self.address = self._front.getsockname()
        self.text = f"127.0.0.1:{self.address[1]}"
        self._backs, self._clients, self._queue = {}, {}, []
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def change_addresses(self):
        """Reach the relay from new ports, as after a NAT has forgotten the old ones."""
        self._backs = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.join()
        for udp in (self._front, *self._clients):
            udp.close()

    def _serve(self):
        while not self._closing:
            wait = min(max(self._queue[0][0] - time.perf_counter(), 0), 0.02) if self._queue else 0.02
            for udp in select.select([self._front, *self._backs.values()], [], [], wait)[0]:
                with suppress(OSError):
                    while True:
                        self._take(udp, *udp.recvfrom(65536))
            while self._queue and self._queue[0][0] <= time.perf_counter():
                *_, udp, data, address = heapq.heappop(self._queue)
                with suppress(OSError):
                    udp.sendto(data, address)

    def _take(self, udp, data, source):
        self.seen.append((udp is self._front, data))
        if udp is self._front:
            back = self._backs.get(source) or self._backs.setdefault(source, open_socket(("127.0.0.1", 0)))
            self._clients[back] = source
            way = (back, data, self._target)
        else:
            way = (self._front, data, self._clients[udp])
        for copy, delay in enumerate(self.weather.delays(self._rng)):
            heapq.heappush(self._queue, (time.perf_counter() + delay, len(self.seen), copy, *way))
