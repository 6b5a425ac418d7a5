"""Whole `xrapp run` processes in one room."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from relay_process import free_port
from room_players import fingertip_errors

from xrapp.app.loop import Loop
from xrapp.app.settings import RunSettings
from xrapp.recording.reader import Recording


def numbers(person):
    parts = [shown.hand.joints for shown in person.hands if shown] + [person.body.joints] * bool(person.body)
    return person.name, person.head, repr(person.time), [part.tobytes() for part in parts]


def test_joiner_sees_the_host_and_replays_it_exactly_without_a_network(
    data, xrapp_cli, tmp_path, monkeypatch
):
    port, capture = free_port(), data / "hands" / "quest3_capture.json"
    host = ("--input", capture, "--host", port, "--record", "host.mcap", "--seconds", 9)
    with ThreadPoolExecutor() as pool:
        hosting = pool.submit(xrapp_cli, "run", "--headless", *host)
        xrapp_cli(
            "run", "--headless", "--join", f"127.0.0.1:{port}", "--record", "guest.mcap", "--seconds", 9
        )
        hosting.result()
    sent = [state.me for state in Recording(tmp_path / "host.mcap").states()]
    states = list(Recording(tmp_path / "guest.mcap").states())
    shown = [person for state in states for person in state.others if person.body and person.time < 8.9]
    assert (states[-1].me.name, shown[0].name) == ("me-2", "me")
    assert fingertip_errors(sent, shown).mean() < 0.001
    times = [person.time for person in sent]
    joints = np.array([person.body.positions.ravel() for person in sent])
    expected = np.array([np.interp([person.time for person in shown], times, each) for each in joints.T]).T
    assert (
        np.median(np.abs(expected - [person.body.positions.ravel() for person in shown]).max(axis=1)) < 0.001
    )

    monkeypatch.delattr(socket, "socket")
    with Loop(RunSettings(inputs=(str(tmp_path / "guest.mcap"),), headless=True)) as loop:
        again = list(loop)
    assert [list(map(numbers, s.others)) for s in again] == [list(map(numbers, s.others)) for s in states]
