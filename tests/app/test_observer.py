"""The observer's roster and window, and sound through a real player."""

import subprocess
import sys

import pytest
from bad_link import CLEAR
from gl import virtual_display
from handovers import TICK, Member, gather, hand_at
from requirements import need_tool
from simulated_network import SimulatedNetwork

from xrapp.spatial.pose import Pose
from xrapp.ui.roster import Roster

IN_A_WINDOW = """
import subprocess, wave, xrapp

def do(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)
    run.wait(0.4)

with xrapp.run(host=0, observer=True) as run:
    link = run._link
    run.wait(0.5)
    do("mousemove", 995, 46)
    do("mousedown", 1)
    do("mouseup", 1)
    run.wait_until(lambda _: run.recordings, timeout=20)
    print("recordings", len(run.recordings))

    before = link.loop.viewer.camera.focus
    do("keydown", "w")
    run.wait_until(lambda _: link.loop.viewer.camera.focus != before, timeout=20)
    print("flew", link.loop.viewer.camera.focus != before)
    subprocess.run(["xdotool", "keyup", "w", "key", "F6"])
    print(run.wait_for("colocation_asked", timeout=20).name)

    with wave.open("bell.wav", "wb") as file:
        file.setparams((2, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000))
    run.play("bell.wav")
    run.beep(seconds=0.25)
    print("sounds", sum(run.wait_for("sound_on", timeout=20) is not None for _ in range(2)))
"""


def test_the_roster_tells_who_has_lost_what_and_for_how_long():
    network, roster = SimulatedNetwork(), Roster()
    ann, bob = gather(network, ("ann", "bob"), CLEAR, {})
    eve, other = (Member({}, name, network.join(name, observer=True), True) for name in ("eve", "other"))
    head, hand = Pose((0.0, 1.6, 0.0)), hand_at((0, 1, 0))
    for tick in range(270):
        network.advance(TICK)
        ann.tick(hand if tick < 90 else None, head=head)
        if tick < 135:
            bob.tick(hand, head=head)
        other.tick()
        roster.observe(eve.tick())
        if tick == 80:
            assert {name: list(lost) for name, lost in roster.lost.items()} == {
                "ann": ["left"],
                "bob": ["left"],
            }
    assert roster.lost["ann"] == pytest.approx({"left": 3, "right": 2}, abs=0.1)
    assert roster.lost["bob"]["head"] == pytest.approx(1, abs=0.15)


def test_the_window_records_flies_lines_up_and_plays(tmp_path):
    need_tool("xdotool")
    with virtual_display() as env:
        command = [sys.executable, "-c", IN_A_WINDOW]
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)
    assert result.stdout.splitlines() == [
        "recordings 1",
        "flew True",
        "colocation_asked",
        "sounds 2",
    ], result.stderr
