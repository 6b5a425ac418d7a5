"""What a room does to a person: bytes, error, delay, agreement, the clock, and the cost of a tick.

Rows marked "real" use processes and sockets on loopback, through a seeded proxy. The others run the same
drivers on a simulated network. Name sections to run only those: python benchmarks/rooms.py coding tick
"""

import multiprocessing
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from bad_link import AWFUL_WIFI, BAD_WIFI, CLEAR, LossyProxy, Weather
from relay_process import open_room, relay_process
from requirements import DATA
from room_players import (
    TICK,
    Player,
    captured_people,
    fingertip_errors,
    hand_bytes,
    play,
    race_for_doors,
    random_hand,
    show_through,
    through_the_wire,
)
from sample_hands import still_hand
from simulated_network import SimulatedNetwork

from xrapp.formats.clips.files import read_clips
from xrapp.hands.hand import TIPS, Hand, ShownHand
from xrapp.hands.skeleton import measure_scale
from xrapp.net.hand_codec import HINGED_BYTES
from xrapp.rig.humanoid import FOOT, HAND, TOES, Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp.tracking.person import Person
from xrapp.world.state import State

Row = tuple[str, ...]
GAUSSIAN = Weather(0.1, 0.05, 0.02, 0.02, gaussian=True)


def millimetres(errors: np.ndarray) -> str:
    return " / ".join(
        f"{1000 * each:.2f}" for each in (errors.mean(), np.percentile(errors, 99), errors.max())
    )


def coding() -> Iterator[Row]:
    yield "What is coded", "Bytes", "As hinges", "Error mean / p99 / max, mm"
    rng = np.random.default_rng(0)
    captured = [shown.hand for person in captured_people(DATA) for shown in person.hands if shown]
    still = [
        still_hand(DATA, path.stem, side) for path in DATA.glob("hands/poses/*.handpose") for side in Side
    ]
    sets: dict[str, list[Hand]] = {
        f"Fingertips: {len(captured):,} captured hands": captured,
        "The same, up to 500 m away": [hand.moved(Pose.of(rng.uniform(-500, 500, 3))) for hand in captured],
        f"{len(still)} real still poses": [
            replace(hand, scale=measure_scale(hand.positions)) for hand in still
        ],
        "5,000 random hinge poses, up to 500 m away": [
            random_hand(rng, Side(i % 2), rng.uniform(-500, 500, 3)) for i in range(5000)
        ],
    }
    for name, hands in sets.items():
        sizes = np.array([hand_bytes(hand) for hand in hands])
        misses = []
        for hand in hands:
            pair = (None, ShownHand(hand)) if hand.side else (ShownHand(hand), None)
            back = through_the_wire(Person("", hands=pair)).hands[hand.side].hand
            misses.append(np.linalg.norm(back.positions - hand.positions, axis=1)[TIPS,])
        yield (
            name,
            f"{sizes.mean():.1f}",
            f"{np.mean(sizes == HINGED_BYTES):.2%}",
            millimetres(np.array(misses)),
        )
    (clip,) = read_clips(DATA / "locomotion" / "female1" / "Female1_B03_Walk1.bvh")
    bodies = [clip.body(frame) for frame in range(len(clip))]
    moved = np.array(
        [through_the_wire(Person("", body=body)).body.positions - body.positions for body in bodies]
    )
    yield "Wrists of a captured walk", "116", "", millimetres(np.linalg.norm(moved[:, HAND], axis=2))
    yield "Its feet and toes", "", "", millimetres(np.linalg.norm(moved[:, FOOT + TOES], axis=2))


def _paced(times: list[float], start: float) -> Iterator[int]:
    for tick, due in enumerate(times):
        time.sleep(max(start + due - time.perf_counter(), 0))
        yield tick


def _send_capture(address: str, pipe: Connection) -> None:
    people = captured_people(DATA)
    with closing(open_room("ann", join=address)) as driver:
        player, start = Player(driver), time.perf_counter() + 0.5
        pipe.send(start)
        for tick in _paced([person.time for person in people], start):
            player.tick(people[tick].time, people[tick])


def _show_for_real(people: list[Person], weather: Weather) -> list[Person]:
    ours, theirs = multiprocessing.Pipe()
    with (
        relay_process() as relay,
        LossyProxy(relay.address, weather) as proxy,
        closing(open_room("bob", join=proxy.text)) as driver,
    ):
        sender = multiprocessing.get_context("spawn").Process(target=_send_capture, args=(relay.text, theirs))
        sender.start()
        player, times = Player(driver), [person.time for person in people]
        shown = [(*player.tick(times[tick]).peers, Person(""))[0] for tick in _paced(times, ours.recv())]
        sender.join()
    return shown


def _hold_at_10_hz(people: list[Person]) -> tuple[np.ndarray, float]:
    """Return the fingertip errors against the sender one mean delay ago, and the mean age of the pose."""
    rng, times = np.random.default_rng(0), np.array([person.time for person in people])
    sent = [(p.time + 0.05 + rng.uniform(-0.02, 0.02), p) for p in people[::9] if rng.random() >= 0.1]
    shown, ages = [], []
    for now in times:
        if arrived := [person for arrival, person in sent if arrival <= now]:
            then = people[np.searchsorted(times, now - 0.05)]
            hands = tuple(held if true else None for held, true in zip(arrived[-1].hands, then.hands))
            shown.append(Person("", hands=hands, time=then.time))
            ages.append(now - arrived[-1].time)
    return fingertip_errors(people, shown), float(np.mean(ages))


def smoothness() -> Iterator[Row]:
    yield "The captured hands over", "Fingertips mean / p99 / max, mm", "Age beyond the link's mean delay, ms"
    people = captured_people(DATA)
    for name, weather, show in (
        ("a clear link (real)", CLEAR, _show_for_real),
        ("10 % loss, 50 +/- 20 ms (real)", BAD_WIFI, _show_for_real),
        ("10 % loss, 50 +/- 20 ms", BAD_WIFI, show_through),
        ("the same with Gaussian jitter, sigma 20 ms", GAUSSIAN, show_through),
        ("20 % loss, 50 +/- 20 ms", AWFUL_WIFI, show_through),
    ):
        shown = show(people, weather)
        age = np.nanmean([now.time - seen.time for now, seen in zip(people, shown)])
        yield name, millimetres(fingertip_errors(people, shown)), f"{1000 * (age - weather.delay):.0f}"
    shown = show_through(people, BAD_WIFI, sender_weather=BAD_WIFI)
    age = np.nanmean([now.time - seen.time for now, seen in zip(people, shown)])
    name = "10 % loss, 50 +/- 20 ms on both links"
    yield name, millimetres(fingertip_errors(people, shown)), f"{1000 * (age - 2 * BAD_WIFI.delay):.0f}"
    errors, age = _hold_at_10_hz(people)
    yield (
        "Peer: the last pose held, at 10 Hz, same bad link",
        millimetres(errors),
        f"{1000 * (age - 0.05):.0f}",
    )


def agreement() -> Iterator[Row]:
    yield "With 20 % loss and 50 +/- 20 ms on every link", "Result"
    sent = [[i, "x" * (60_000 if i % 250 == 0 else 20)] for i in range(1000)]
    with (
        relay_process() as relay,
        LossyProxy(relay.address, AWFUL_WIFI) as proxy,
        closing(open_room("ann", join=proxy.text)) as first,
        closing(open_room("bob", join=proxy.text)) as second,
    ):
        ann, bob = Player(first), Player(second)
        for tick in _paced([tick * TICK for tick in range(810)], time.perf_counter()):
            for data in sent[2 * tick : 2 * tick + 2]:
                ann.say(data)
            ann.tick(tick * TICK)
            bob.tick(tick * TICK)
    yield "1,000 messages, four of 60 kB (real)", f"{len(bob.heard):,} arrived; in order: {bob.heard == sent}"
    winners = [winner for seed in range(100) for winner in race_for_doors(AWFUL_WIFI, 10, seed)]
    wins = f"{winners.count('ann')} to {winners.count('bob')}"
    yield "1,000 races for a door, from 100 seeds", f"{1000 - winners.count(None):,} agreed ({wins})"


def clock() -> Iterator[Row]:
    yield "Clocks an hour and 50 ppm apart, 3 min, 3 seeds", "Error after 5 s, mean / p99 / max, ms"
    for name, weather in (
        ("2 +/- 1 ms", Weather(0, 0.002, 0.001)),
        ("50 +/- 20 ms", BAD_WIFI),
        ("Gaussian", GAUSSIAN),
    ):
        errors = []
        for seed in range(3):
            network = SimulatedNetwork(seed)
            player = Player(network.join("ann", weather, clock_offset=3600, drift=50e-6))
            for step in range(1800):
                network.advance(0.1)
                error = player.tick(player.driver.port.now()).room_time - network.time
                errors += [abs(error)] if step >= 50 else []
        yield name, millimetres(np.array(errors))


def tick() -> Iterator[Row]:
    yield "Seven whole peers", "Median, ms", "p99, ms"
    people = [person for person in captured_people(DATA) if all(person.hands)]
    network = SimulatedNetwork(key=bytes(range(32)))
    me, others = network.join("me"), [Player(network.join(f"peer{n}")) for n in range(7)]
    receive, receiving, costs = me.session.receive, [], []

    def timed_receive(*arguments: object) -> None:
        start = time.thread_time()
        receive(*arguments)
        receiving.append(time.thread_time() - start)

    me.session.receive = timed_receive
    for person in people:
        play(network, others, TICK, lambda _, person=person: person)
        start = time.thread_time()
        me.read(Frame(network.time))
        middle = time.thread_time()
        me.observe(State(network.time, Pose(), person))
        end = time.thread_time()
        costs.append((middle - start, end - middle, end - start, sum(receiving)))
        receiving.clear()
    names = ("read", "observe, without the system call", "both", "receiving, in the socket's thread")
    for name, seconds in zip(names, np.array(costs[30:]).T):
        yield name, f"{1000 * np.median(seconds):.3f}", f"{1000 * np.percentile(seconds, 99):.3f}"


def main() -> None:
    for section in (coding, smoothness, agreement, clock, tick):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            for number, row in enumerate(section()):
                print(
                    "| " + " | ".join(row) + " |" + ("" if number else "\n" + "|---" * len(row) + "|"),
                    flush=True,
                )
            print()


if __name__ == "__main__":
    main()
