import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket
from requirements import missing, need_tool
from room_players import Player, dancer, play
from simulated_network import SimulatedNetwork

from xrapp.errors import XrappError
from xrapp.hands.hand import Gesture
from xrapp.net.udp import open_socket
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State
from xrapp_drivers.osc_out import open_driver, state_datagrams

# oscdump listens on every address, so it runs in a network that holds nothing else.
_FEED_OSCDUMP = """
import socket, subprocess, sys, time
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
with subprocess.Popen(["oscdump", "-L", "9000"], stdout=subprocess.PIPE) as dump:
    while ":2328" not in open("/proc/net/udp").read() + open("/proc/net/udp6").read():
        time.sleep(0.01)
    udp = socket.socket(type=socket.SOCK_DGRAM)
    for line in sys.stdin:
        udp.sendto(bytes.fromhex(line), ("127.0.0.1", 9000))
        udp.sendto(b"/end\\0\\0\\0\\0,\\0\\0\\0", ("127.0.0.1", 9000))
        while b" /end" not in (printed := dump.stdout.readline()):
            sys.stdout.buffer.write(printed)
    dump.terminate()
"""


@pytest.fixture
def state():
    me = dancer(0.5)
    me.hands[0].gestures = Gesture.PINCH
    events = (
        Event.of("door_opened", door="front", person="Zoë", angle=0.5, hands=[0, 1], held=True),
        Event.of("message", topic="big", data="x" * 5000),
    )
    return State(0.5, Pose(), me, (dancer(1.0, "Zoë */b"), Person("eve")), events)


def oscdump(datagrams):
    """Return the words of each line that liblo prints, without its time tag."""
    for tool in ("oscdump", "ip", "unshare"):
        need_tool(tool)
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode:
        missing("needs to make a network namespace")
    result = subprocess.run(
        ["unshare", "-rn", sys.executable, "-c", _FEED_OSCDUMP],
        input="\n".join(data.hex() for data in datagrams),
        capture_output=True,
        encoding="utf-8",
        timeout=60,
        check=True,
    )
    assert not result.stderr
    return [line.split()[1:] for line in result.stdout.splitlines()]


def test_state_arrives_as_plain_osc(state):
    with open_socket(("127.0.0.1", 0)) as udp:
        udp.settimeout(5)
        with closing(open_driver(f"127.0.0.1:{udp.getsockname()[1]}", DriverOptions())) as driver:
            driver.observe(state)
        datagrams = [udp.recv(65536) for _ in state_datagrams(state)]
    assert max(map(len, datagrams)) < 1200
    got = {
        each.message.address: each.message.params for data in datagrams for each in OscPacket(data).messages
    }
    assert got["/xrapp/me/head"] == pytest.approx(state.me.head.position + state.me.head.rotation, abs=1e-6)
    assert np.array_equal(got["/xrapp/me/right/positions"], state.me.hands[1].hand.positions.ravel())
    assert np.array_equal(
        got["/xrapp/peer/Zo%C3%AB%20%2A%2Fb/body/rotations"], state.others[0].body.rotations.ravel()
    )
    assert got["/xrapp/me/left/gestures"] == [1, 0, 0]
    assert (got["/xrapp/me/left/tracked"], got["/xrapp/peer/eve/left/tracked"]) == ([1, 1], [0, 0])
    details = got["/xrapp/event/door_opened"]
    assert details == ["angle", 0.5, "door", "front", "hands", "[0, 1]", "held", 1, "person", "Zoë"]
    assert got["/xrapp/event/message"] == ["topic", "big"]


def test_liblo_decodes_the_plain_output(state):
    got = {address: rest for address, *rest in oscdump(state_datagrams(state))}
    assert len(got) == 1 + 13 + 13 + 4 + 2
    types, *values = got["/xrapp/me/left/positions"]
    assert types == "f" * 78
    assert np.allclose(np.array(values, float), state.me.hands[0].hand.positions.ravel(), atol=1e-5)
    assert got["/xrapp/event/door_opened"][:5] == ["sfsssssiss", '"angle"', "0.500000", '"door"', '"front"']


def test_liblo_decodes_every_datagram_of_a_room():
    network, seen = SimulatedNetwork(), []
    network.tap = lambda data, *_: seen.append(data)
    players = [Player(network.join(name)) for name in ("ann", "bob")]
    with pytest.raises(XrappError):
        network.join("eve", key=bytes([1] * 32))
    players[0].say("x" * 3000)
    play(network, players, 0.1, dancer)
    lines = oscdump(seen)
    assert len(lines) == len(seen) and {line[1] for line in lines} == {"b"}
    assert {line[0] for line in lines} == {
        "/xr",
        *(f"/xrapp/{each}" for each in ("hello", "cookie", "join", "refuse")),
    }
