"""One `xrapp relay` under a key: four rooms of 16 people at 90 Hz, then a flood of malformed datagrams.

This process plays all 64 people over loopback. It reads the relay's CPU time and memory from /proc.
"""

import os
import select
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from bad_datagrams import malformed_datagrams
from relay_process import relay_process
from room_players import TICK, dancer

from xrapp.net import wire
from xrapp.net.client import Client
from xrapp.net.keys import load_key, new_key
from xrapp.net.messages import Request
from xrapp.net.pose_codec import encode_pose
from xrapp.net.udp import open_socket

POSE = encode_pose(0.0, 0.0, dancer(0.0))[wire.TIME_BYTES :]


class Member(Client):
    """Sends a whole person each tick. To spare the CPU, only one in each room opens the poses."""

    def __init__(self, relay: wire.Address, room: int, seat: int) -> None:
        super().__init__(relay, load_key(), Request(f"room{room}", f"p{seat}", instance=f"{room}-{seat}"))
        self.socket, self.listens, self.delays = open_socket(("127.0.0.1", 0)), seat == 0, list[float]()

    def send(self, with_pose: bool) -> None:
        if with_pose:
            self.send_records([wire.record(wire.Record.POSE, wire.pack_time(time.perf_counter()) + POSE)])
        for datagram in self.poll(time.perf_counter()):
            self.socket.sendto(*datagram)

    def take(self, everything: bool) -> None:
        data, source = self.socket.recvfrom(2048)
        if everything or self.listens or len(data) < 256:
            self.receive(data, source, time.perf_counter())

    def _take_record(self, kind: int, payload: bytes, now: float) -> None:
        if self.listens:
            self.delays.append(now - wire.unpack_time(payload, 1))


def run(
    members: list[Member], seconds: float, with_poses: bool, flood: Iterator[bytes] | None = None
) -> None:
    """Let the members take turns, spread evenly over each tick."""
    by_file, poller = {member.socket.fileno(): member for member in members}, select.epoll()
    for file in by_file:
        poller.register(file, select.EPOLLIN)
    start = time.perf_counter()
    with poller, open_socket(("127.0.0.1", 0)) as stranger:
        for turn in range(round(seconds / TICK) * len(members)):
            due = start + turn * TICK / len(members)
            while ready := poller.poll(max(due - time.perf_counter(), 0)):
                for file, _ in ready:
                    by_file[file].take(everything=not with_poses)
            members[turn % len(members)].send(with_poses)
            for data in islice(flood or (), 7):
                stranger.sendto(data, members[0].relay)


def usage(process: int) -> tuple[float, float]:
    """Return a process's CPU seconds and resident megabytes."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return cpu, int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6


def measure(name: str, rooms: int, seats: int, flooded: bool = False) -> None:
    with relay_process() as relay:
        members = [Member(relay.address, room, seat) for room in range(rooms) for seat in range(seats)]
        run(members, 8, with_poses=False)  # Until all have joined, and their clocks have settled.
        real = [
            *members[0].link.datagrams([wire.record(wire.Record.POSE, POSE)]),
            Member(relay.address, 9, 9).poll(0)[0][0],
        ]
        flood = iter(list(malformed_datagrams(real, 100_000))) if flooded else None
        run(members, 0.5, with_poses=False)
        (cpu, before), start = usage(relay.pid), time.perf_counter()
        run(members, 10, with_poses=True, flood=flood)
        (cpu_after, after), seconds = usage(relay.pid), time.perf_counter() - start
        run(members, 0.5, with_poses=False)
    delays = 1000 * np.concatenate([member.delays for member in members])
    cells = (
        name,
        f"{900 / seconds:.0f}",
        f"{(cpu_after - cpu) / seconds:.0%}",
        f"{np.median(delays):.1f} / {np.percentile(delays, 99):.1f}",
        f"{len(delays) / (900 * rooms * (seats - 1)):.1%}",
        f"{before:.1f} / {after:.1f}",
    )
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    os.environ["XRAPP_KEY"] = new_key()
    print("| Load | Hz | Of one core | Delay median / p99, ms | Poses delivered | MB before / after |")
    print("|---" * 6 + "|")
    measure("1 room of 2", 1, 2)
    measure("4 rooms of 16", 4, 16)
    measure("1 room of 16 and 100,000 malformed datagrams", 1, 16, flooded=True)


if __name__ == "__main__":
    main()
