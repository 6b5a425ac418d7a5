"""The work of a tick, drawing aside: `python benchmarks/tick.py [SECONDS] [--rounds N] [--beside PYTHON]`.

Each case is a real `xrapp run --stats`: at 90 Hz, where caches go cold between ticks as they do in use, and
back to back on the virtual clock. At 90 Hz the seven peers are played by one other process through the run's
own relay, with a key. A real room keeps time, so back to back they come over the tests' simulated network.

`--beside` names the Python of an environment in which another checkout is installed with `pip install -e`.
The first four cases then take turns with that checkout's own benchmark.
"""

import argparse
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import xrapp
from xrapp.app.loop import Loop
from xrapp.net import peer, wire
from xrapp.net.addresses import parse_address, source_for
from xrapp.net.keys import load_key
from xrapp.net.pose_codec import encode_pose
from xrapp.net.session import Session
from xrapp.net.udp import UdpPort, open_socket
from xrapp.recording.reader import Recording
from xrapp.settings import RunSettings
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.person import Person
from xrapp.tracking.streams.face import EXPRESSIONS
from xrapp.world.scene_file import demo_scene
from xrapp_drivers.room import make_request

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from simulated_network import SimulatedNetwork

PEERS = 7
POSES = ("flat", "fist", "point", "pinch", "relaxed")
RECORD = ("--record", "take.mcap", "--force")
CASES = {
    "one person: head, two hands, body": ((), False),
    "the same, recording": (RECORD, False),
    "the same in the demo room, with its character at the doors": ((*RECORD, "--scene", "demo"), False),
    "the same with seven peers": ((*RECORD, "--scene", "demo"), True),
}
_OTHERS_CASE = """
import json, pathlib, sys, xrapp
sys.path.insert(0, str(pathlib.Path(xrapp.__file__).parents[1] / "benchmarks"))
import tick
folder, seconds, options, peers = json.loads(sys.argv[1])
print(json.dumps(tick.measure(pathlib.Path(folder), seconds, *options, peers=peers)))
"""


def busy_script(seconds: float, with_face: bool = False) -> str:
    """A headset that paces to and fro and looks about, with both hands always tracked and moving."""
    steps = []
    for n in range(int(seconds) + 1):
        x, sway = 0.7 * abs(n % 6 - 3) - 1, 0.1 * (n % 3)
        steps.append(
            "[[step]]\nseconds = 1.0\n"
            f"head = {{ position = [{x}, 1.62, 1.0], look = [{40 * (n % 3 - 1)}, -10] }}\n"
            f'left = {{ position = [{x - 0.2}, {1.1 + sway}, 0.65], pose = "{POSES[n % 5]}" }}\n'
            f'right = {{ position = [{x + 0.2}, {1.3 - sway}, 0.65], pose = "{POSES[(n + 2) % 5]}" }}\n'
        )
        if with_face:
            steps[-1] += f"gaze = {{ look = [{10 * (n % 3 - 1)}, 0] }}\n"
            steps[-1] += f"expression = {{ {EXPRESSIONS[0]} = {n % 2} }}\n"
    return "\n".join(steps)


def scripted_people(script: str) -> list[Person]:
    with Loop(RunSettings(inputs=(script,), headless=True, seconds=6.0)) as loop:
        return [state.me for state in loop]


def play_peers(script: str, port: str, count: str) -> None:
    """Real peers have machines of their own, so these send poses that were made ahead, and show none."""
    people = scripted_people(script)
    poses = [encode_pose(0.0, 0.0, person)[2 * wire.TIME_BYTES :] for person in people]
    relay, digest = parse_address(port), demo_scene().digest
    room = {"max_players": int(count) + 1}
    requests = (make_request(DriverOptions(f"peer{n}", True, digest, room)) for n in range(int(count)))
    sessions = [Session(relay, load_key(None), request) for request in requests]
    ports = [UdpPort(session, open_socket(source_for(relay))) for session in sessions]
    Session._take_record = lambda *_: None
    began = time.perf_counter()
    for tick in itertools.count():
        time.sleep(max(began + tick / 90 - time.perf_counter(), 0))
        for n, (session, udp) in enumerate(zip(sessions, ports)):
            udp.catch_up()
            if tick % 90 == n:  # Now and then a whole tick, for the proportions that go with the poses.
                session.share(tick / 90, tick / 90, people[(tick + 70 * n) % len(people)], ())
            else:
                pose = 2 * wire.pack_time(tick / 90) + poses[(tick + 70 * n) % len(poses)]
                session.send_records([wire.record(wire.Record.POSE, pose)])
            udp.flush()


def measure_simulated_room(folder: Path, seconds: float) -> dict:
    script, network = f"simulator:{folder / 'busy.toml'}", SimulatedNetwork()
    people, mine = scripted_people(script), network.join("me")
    others = [network.join(f"peer{n}") for n in range(PEERS)]
    for other in others:
        other.session._take_record = lambda *_: None
    mine.live = False
    peer.warm_up()
    settings = RunSettings(
        inputs=(script,), scene=Path("demo"), headless=True, seconds=seconds, record=folder / "simulated.mcap"
    )
    with Loop(settings, (mine,)) as loop:
        for tick, state in enumerate(loop):
            for n, other in enumerate(others):
                other.session.share(network.time, state.time, people[(tick + 70 * n) % len(people)], ())
                other.port.flush()
            network.advance(1 / 90)
        assert sum(bool(each.body) for each in state.others) == PEERS + 1, state.others
        return loop.stats()


def cost_of_waking() -> str:
    """How much of the caches this machine leaves to a process between two ticks."""
    values, times = np.arange(26.0), []
    for _ in range(200):
        time.sleep(0.009)
        times.append([timeit.timeit(lambda: values + values, number=1) for _ in range(3)])
    first, _, again = np.median(times, axis=0) * 1e6
    return (
        f"Adding two small arrays takes {first:.1f} us after a 9 ms wait, and {again:.1f} us when repeated."
    )


def measure(folder: Path, seconds: float, *options: str, peers: bool = False, count: int = PEERS) -> dict:
    script = f"simulator:{folder / 'busy.toml'}"
    program = ["-m", "xrapp"]
    command = [sys.executable, *program, "run", "--headless", "--input", script]
    command += ["--seconds", str(seconds), "--stats", "stats.json", *options]
    with ExitStack() as stack:
        if peers:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 0))
                port = str(probe.getsockname()[1])
            others = subprocess.Popen([sys.executable, __file__, "--peers", script, port, str(count)])
            stack.callback(others.kill)
            command += ["--host", port, "--max-players", str(count + 1)]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    stats = json.loads((folder / "stats.json").read_text())
    assert not peers or stats["drivers"][-1]["peers"] == count, stats
    if peers:
        last = Recording(folder / "take.mcap").state_at(seconds)
        assert sum(bool(each.body and all(each.hands)) for each in last.others) >= count, last.others
    if "demo" in options:
        events = {event.name for _, event in Recording(folder / "take.mcap").events()}
        assert "door_opened" in events, events
    return stats


def run_study(folder: str, seconds: str) -> None:
    """A face and gaze, a character on its round, 20 props, an open question, LSL and a recording."""
    os.chdir(folder)
    Path("study.toml").write_text(busy_script(float(seconds), with_face=True))
    options = [
        "--headless",
        "--input",
        "simulator:study.toml",
        "--scene",
        "demo",
        "--seconds",
        seconds,
        "--lsl",
    ]
    options += [*RECORD, "--stats", "stats.json", "--realtime"]
    with xrapp.run(command_line=options) as run:
        for n in range(20):
            run.add(f"block{n}", (0.25 * (n % 10) - 1.1, 0.9 + 0.3 * (n // 10), 0.5), size=0.06)
        run.ask("How real does this feel?", scale=7, timeout=2 * float(seconds))


def measure_study(folder: Path, seconds: float) -> dict:
    subprocess.run([sys.executable, __file__, "--study", str(folder), str(seconds)], check=True)
    last = Recording(folder / "take.mcap").state_at(seconds)
    assert len(last.props) >= 20 and last.panels and last.others and last.me.face, last
    return json.loads((folder / "stats.json").read_text())


def measure_other(python: str, folder: Path, seconds: float, *options: str, peers: bool) -> dict:
    (folder / "stats.json").unlink()
    case = json.dumps([str(folder), seconds, options, peers])
    stats = json.loads(subprocess.check_output([python, "-c", _OTHERS_CASE, case], cwd=folder))
    (folder / "stats.json").unlink()  # xrapp replaces only what it knows to be its own.
    return stats


def figures(runs: list[dict]) -> np.ndarray:
    return np.median([list(run["step_ms"].values()) for run in runs], axis=0)


def main(seconds: float, rounds: int, beside: str | None) -> None:
    key = subprocess.check_output([sys.executable, "-m", "xrapp", "key"], text=True)
    os.environ["XRAPP_KEY"] = key.strip()
    titles = ["Tick", "At 90 Hz: median / p99 / longest (ms)", "Back to back"]
    titles += ["The other at 90 Hz", "Ratio of median / p99"] * bool(beside)
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")

    def show(title: str, *columns: np.ndarray) -> None:
        cells = [" / ".join(f"{value:.2f}" for value in column) for column in columns]
        print(f"| {' | '.join([title, *cells, *[''] * len(titles)][: len(titles)])} |", flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "busy.toml").write_text(busy_script(seconds))
        for title, (options, peers) in CASES.items():
            own, others = [], []
            for _ in range(rounds):
                own.append(measure(folder, seconds, *options, "--realtime", peers=peers))
                if beside:
                    others.append(measure_other(beside, folder, seconds, *options, "--realtime", peers=peers))
            flat_out = (
                measure_simulated_room(folder, seconds) if peers else measure(folder, seconds, *options)
            )
            compared = (figures(others), (figures(own) / figures(others))[:2]) if beside else ()
            show(title, figures(own), figures([flat_out]), *compared)
        crowd = [
            measure(folder, seconds, *options, "--realtime", peers=True, count=15) for _ in range(rounds)
        ]
        show("the same with 15 peers", figures(crowd))
        study = [measure_study(folder, seconds) for _ in range(rounds)]
        show("a full study", figures(study))
    print(cost_of_waking())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peers"]:
        play_peers(*sys.argv[2:])
    elif sys.argv[1:2] == ["--study"]:
        run_study(*sys.argv[2:])
    else:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("seconds", type=float, nargs="?", default=30.0)
        parser.add_argument("--rounds", type=int, default=1, help="runs of each case, whose median is shown")
        parser.add_argument("--beside", metavar="PYTHON", type=os.path.abspath)
        main(**vars(parser.parse_args()))
