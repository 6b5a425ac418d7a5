"""Rooms on real sockets and processes, on loopback."""

import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from unittest import mock

import pytest
from bad_datagrams import malformed_datagrams
from bad_link import AWFUL_WIFI, CLEAR, LossyProxy
from relay_process import free_port, open_room, relay_process
from room_players import TICK, Player, dancer

from xrapp.errors import XrappError
from xrapp.net import server, wire
from xrapp.net.handshake import Caller
from xrapp.net.keys import NO_KEY, new_key
from xrapp.net.relay import Relay
from xrapp.net.udp import UdpPort, open_socket


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.delenv("XRAPP_KEY", raising=False)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def enter(stack):
    return lambda name, **extra: Player(stack.enter_context(closing(open_room(name, **extra))))


def play_until(players, condition):
    deadline = time.perf_counter() + 30
    while not condition():
        assert time.perf_counter() < deadline
        time.sleep(TICK)
        for player in players:
            now = player.driver.port.now()
            player.tick(now, dancer(now))


def sees_a_body(player):
    return any(person.body for person in player.frame.peers)


def test_joiner_may_start_first_and_neither_needs_a_name(enter):
    port = free_port()
    with ThreadPoolExecutor() as pool:
        joining = pool.submit(enter, "me", join=f"localhost:{port}", name_is_default=True)
        time.sleep(0.3)
        host, guest = enter("me", host=str(port), name_is_default=True), joining.result()
    play_until([host, guest], lambda: sees_a_body(host) and sees_a_body(guest))
    assert (host.sees, guest.sees, guest.got("rename")) == (["me-2"], ["me"], [{"name": "me-2"}])
    (person,) = guest.frame.peers
    assert person.head.position == pytest.approx(dancer(person.time).head.position, abs=0.02)
    assert guest.frame.room_time == pytest.approx(time.time(), abs=1)
    host.say("goodbye")
    host.tick(host.frame.time + TICK)
    host.driver.close()
    play_until([guest], lambda: {"connected": False, "reason": "closed"} in guest.got("room_status"))
    assert guest.heard == ["goodbye"] and guest.sees == []


def test_messages_cross_a_bad_link_a_new_address_and_a_flood(stack, enter, tmp_path):
    key = tmp_path / "room.key"
    key.write_text(new_key())
    relay = stack.enter_context(relay_process("--key-file", key))
    proxy = stack.enter_context(LossyProxy(relay.address, AWFUL_WIFI))
    ann, bob = (enter(name, join=proxy.text, key_file=key) for name in ("ann", "bob"))
    flood = malformed_datagrams([data for _, data in proxy.seen], 10_000)
    with open_socket(("127.0.0.1", 0)) as udp:
        for i in range(100):
            ann.say(i)
            if i == 50:
                proxy.change_addresses()
            for _ in range(100):
                udp.sendto(next(flood), relay.address)
            play_until([ann, bob], iter([False, True]).__next__)
    play_until([ann, bob], lambda: len(bob.heard) >= 100 and sees_a_body(bob))
    assert bob.heard == list(range(100))
    assert not bob.got("peer_left") and relay.poll() is None


def test_room_comes_back_after_its_relay_is_killed(stack, enter):
    relay = stack.enter_context(relay_process())
    ann, bob = enter("ann", join=relay.text), enter("bob", join=relay.text)
    ann.grab("door", [0.5])
    play_until([ann, bob], lambda: bob.word("door"))
    relay.kill()
    relay.wait()
    ann.say("meanwhile")
    stack.enter_context(relay_process(port=relay.address[1]))
    play_until([ann, bob], lambda: bob.heard and bob.word("door").owner == "ann" and sees_a_body(bob))
    assert bob.heard == ["meanwhile"]


def test_link_stays_alive_without_any_tick(stack, enter):
    relay = stack.enter_context(relay_process())
    proxy = stack.enter_context(LossyProxy(relay.address, CLEAR))
    ann = enter("ann", join=proxy.text)
    time.sleep(wire.QUIET + 0.2)
    ann.tick(0.0)
    assert ann.got("room_status") == [{"connected": True}]
    assert sum(outward for outward, _ in proxy.seen) > 20


def test_a_tick_gets_fresh_poses_while_the_port_s_thread_is_stuck_in_a_system_call(stack, enter):
    class SlowSocket(socket.socket):
        def recvfrom(self, size):
            if is_slow.is_set() and threading.current_thread() is not threading.main_thread():
                is_stuck.set()
                assert may_go_on.wait(30)
            return super().recvfrom(size)

    is_slow, is_stuck, may_go_on = (threading.Event() for _ in range(3))
    relay = stack.enter_context(relay_process())
    udp = SlowSocket(fileno=open_socket(("127.0.0.1", 0)).detach())
    udp.setblocking(False)
    with mock.patch("xrapp_drivers.room.open_socket", return_value=udp):
        ann = enter("ann", join=relay.text)
    stack.callback(may_go_on.set)
    is_slow.set()
    assert is_stuck.wait(30)
    play_until([ann, enter("bob", join=relay.text)], lambda: sees_a_body(ann))
    assert ann.sees == ["bob"]


def test_killed_host_frees_its_port():
    port = free_port()
    code = (
        "from xrapp.net.server import ChildServer; "
        f"server = ChildServer(('127.0.0.1', {port}), bytes(32), False, ''); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as host:
        host.stdout.readline()
        with pytest.raises(XrappError, match="Cannot listen"):
            open_room("ann", host=str(port))
        host.kill()

    def is_free():
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            try:
                udp.bind(("127.0.0.1", port))
            except OSError:
                return False
        return True

    play_until([], is_free)


def test_errors_that_windows_reports_on_receiving_do_not_stop_a_port(stack):
    class WindowsSocket(socket.socket):
        def recvfrom(self, size):
            if faults:
                raise faults.pop()
            return super().recvfrom(size)

    faults = [ConnectionResetError(10054, "reset"), OSError(10040, "too long")]
    udp = WindowsSocket(fileno=open_socket(("127.0.0.1", 0)).detach())
    udp.setblocking(False)
    port = stack.enter_context(closing(UdpPort(Relay(NO_KEY), udp).start()))
    with open_socket(("127.0.0.1", 0)) as caller:
        caller.settimeout(10)
        caller.sendto(Caller(NO_KEY, b"").datagram, port.address)
        assert caller.recv(2048).startswith(wire.COOKIE) and not faults


def test_commands_make_a_key_and_list_rooms(stack, enter, xrapp_cli, tmp_path):
    xrapp_cli("key", "-o", "room.key")
    assert "exists" in xrapp_cli("key", "-o", "room.key", status=2).stderr
    key = tmp_path / "room.key"
    relay = stack.enter_context(relay_process("--key-file", key))
    enter("ann", join=relay.text, key_file=key, room="lab 2", closed=True)
    assert xrapp_cli("rooms", relay.text, "--key-file", key).stdout.split("\n")[1].split() == [
        *("1/16", "0", "closed", "lab", "2")
    ]
    assert "needs a key" in xrapp_cli("rooms", relay.text, status=2).stderr
    assert "'ann' joined 'lab 2'" in relay.stdout.readline()


def test_serving_beyond_loopback_needs_a_key(monkeypatch):
    monkeypatch.setattr(server, "open_socket", lambda address: pytest.fail("it must refuse before it binds"))
    with pytest.raises(XrappError, match="--no-key"):
        server.Server(("0.0.0.0", 0), NO_KEY)
