"""Whole `xrapp run` processes in one room."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from relay_process import free_port
from room_players import fingertip_errors

from xrapp.app.loop import Loop
from xrapp.recording.reader import Recording
from xrapp.settings import RunSettings


def numbers(person):
    parts = [person.body, *(shown and shown.hand for shown in person.hands)]
    return person.name, person.head, repr(person.time), [part and part.joints.tobytes() for part in parts]


def test_host_sees_a_joiner_and_replays_them_exactly_offline(data, xrapp_cli, tmp_path, monkeypatch):
    port, capture = str(free_port()), data / "hands" / "quest3_capture.json"
    guest = ("--input", capture, "--join", port, "--record", "guest.mcap", "--seconds", 8)
    with Loop(RunSettings(headless=True, host=port, record=tmp_path / "host.mcap")) as loop:
        with ThreadPoolExecutor() as pool:
            visit = pool.submit(xrapp_cli, "run", "--headless", *guest)
            while not visit.done():
                loop.tick()
        visit.result()
    sent = [state.me for state in Recording(tmp_path / "guest.mcap").states()]
    states = list(Recording(tmp_path / "host.mcap").states())
    shown = [person for state in states for person in state.others if person.body and person.time < 7.9]
    assert (states[-1].me.name, sent[-1].name, shown[0].name) == ("me", "me-2", "me-2")
    assert fingertip_errors(sent, shown).mean() < 0.001
    times = [person.time for person in sent]
    joints = np.array([person.body.positions.ravel() for person in sent])
    expected = np.array([np.interp([person.time for person in shown], times, each) for each in joints.T]).T
    assert (
        np.median(np.abs(expected - [person.body.positions.ravel() for person in shown]).max(axis=1)) < 0.001
    )

    monkeypatch.delattr(socket, "socket")
    with Loop(RunSettings(inputs=(str(tmp_path / "host.mcap"),), headless=True)) as loop:
        again = list(loop)
    assert [list(map(numbers, s.others)) for s in again] == [list(map(numbers, s.others)) for s in states]
