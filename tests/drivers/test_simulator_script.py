import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xrapp
from xrapp.errors import XrappError, XrappWarning
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State
from xrapp_drivers.simulator import open_driver

WALK = """
start = [0.0, 3.0]
heading = 90
[[step]]
seconds = 0.505
move = [0.0, -1.2]
face = 90
[[step]]
seconds = 0.001
mark = "blink"
[[step]]
seconds = 0.494
move = [2.0, 0.0]
"""
HEADSET = """
[[step]]
seconds = 0
head = { position = [0, 1.6, 0] }
[[step]]
seconds = 1
head = { position = [1, 1.2, 0], look = [270, -30] }
right = { position = [0.2, 1.3, -0.4], rotation = [0, 0, 0], pose = "Fist" }
[[step]]
seconds = 0.5
right = { lost = true }
[[step]]
seconds = 0.5
right = { lost = false }
"""
DOOR = "[[step]]\ninteract = 'front'\n[[step]]\nseconds = 1\nmove = [1, 0]\n"


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    path = tmp_path_factory.mktemp("script") / "歩く.toml"

    def opened(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return open_driver(str(path), DriverOptions(headless=True))

    return opened


def play(driver, rate=90, events=None):
    frames = []
    while not driver.finished:
        frames.append(frame := Frame(len(frames) / rate))
        driver.read(frame)
        driver.observe(State(frame.time, Pose(), Person("me"), events=(events or {}).get(frame.time, ())))
    return frames


@pytest.mark.parametrize("rate", [7, 30, 72, 90, 120])
def test_script_asks_for_the_same_way_and_ends_on_time_at_any_rate(script, rate):
    driver = script(WALK)
    frames = play(driver, rate)
    assert not driver.live
    assert len(frames) == rate + 1
    assert np.sum([frame.intent.move for frame in frames[1:]], axis=0) / rate == pytest.approx(
        (0.988, -0.606)
    )
    assert frames[0].commands == (Command.of("place", x=0.0, z=3.0, heading=math.pi / 2),)
    assert [command for frame in frames[1:] for command in frame.commands] == [
        Command.of("mark", label="blink")
    ]
    assert frames[1].intent.face == math.pi / 2
    assert math.isnan(frames[-1].intent.face)
    assert all(frame.head is None and frame.hands == (None, None) for frame in frames)


@pytest.mark.parametrize("ending", ["interaction_end", "interaction_cancelled"])
def test_interaction_lasts_until_it_ends(script, ending):
    frames = play(script(DOOR), 10, {1.0: (Event("pinch_start"),), 3.0: (Event(ending),)})
    assert [frame.commands for frame in frames if frame.commands] == [(Command.of("interact", id="front"),)]
    assert [frame.intent.move[0] for frame in frames] == pytest.approx([0] * 31 + [1] * 10)


def test_failed_interaction_says_why_and_the_script_goes_on(script):
    with pytest.warns(XrappWarning, match=r"\[\[step\]\] 1.*locked"):
        frames = play(script(DOOR), 10, {0.0: (Event.of("interaction_failed", reason="locked"),)})
    assert frames[-1].time == 1


def test_a_repeated_step_is_named_as_the_file_counts_it(script):
    with pytest.warns(XrappWarning) as warnings:
        play(script('repeat = 2\n[[step]]\nseconds = 1\n[[step]]\nwait = "go"\n'), 1)
    places = [re.search(r"\[\[step.*?:", str(each.message))[0] for each in warnings]
    assert places == ["[[step]] 2:", "[[step]] 2 in repeat 2:"]


def test_interaction_that_never_ends_does_not_hang_the_script(script):
    with pytest.warns(XrappWarning, match="had not ended"):
        assert play(script(DOOR), 1)[-1].time == 121


def test_head_and_hand_ease_to_their_places_and_stay(script):
    frames = play(script(HEADSET), 20)
    assert frames[0].head == Pose((0, 1.6, 0))
    assert frames[1].head.position[0] < 0.01
    assert frames[10].head.position == pytest.approx((0.5, 1.4, 0))
    assert math.degrees(frames[10].head.heading) == pytest.approx(135)
    assert frames[-1].head.rotate((0, 0, -1)) == pytest.approx((math.sqrt(0.75), -0.5, 0))
    fist = from_hinges(Side.RIGHT, Pose((0.2, 1.3, -0.4)), POSES["fist"])
    assert np.allclose(frames[-1].hands[1].joints, fist.joints, atol=1e-6)
    assert [frame.hands[1].valid for frame in frames] == [True] * 20 + [False] * 10 + [True] * 11
    assert all(frame.hands[0] is None for frame in frames)


def test_scripts_in_the_manual_play(script):
    manual = (Path(__file__).parents[2] / "docs" / "simulator.md").read_text(encoding="utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert [play(script(text), 10)[-1].time for text in examples] == [3.0, 2.5]


def test_script_is_the_same_from_any_editor(script):
    plain = [frame.intent.move for frame in play(script(WALK))]
    for text, encoding in ((WALK.replace("\n", "\r\n"), "utf-8-sig"), (WALK.upper(), "utf-16")):
        assert [frame.intent.move for frame in play(script(text, encoding))] == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no step"),
        ("[[step]]\nsecnds = 1", r"\[\[step\]\] 1.*Did you mean 'seconds'"),
        ("[[step]]\nmove = [1, 0]", "seconds is missing"),
        ("[[step]]\nseconds = -1", "seconds must be a number from 0"),
        ("[[step]]\nseconds = nan", "seconds must be a number from 0"),
        ("[[step]]\nseconds = 1\nmove = [1, 0, 0]", "move must be 2 numbers"),
        ("[[step]]\nseconds = 1\nmove = [120, 0]", "from -20 to 20"),
        ("[[step]]\nseconds = 1\ninteract = 'a'", "step of its own"),
        ("[[step]]\nseconds = 1\nleft = { pose = 'fsit' }", r"\[left\].*Did you mean 'fist'"),
    ],
)
def test_mistake_names_its_place_and_remedy(script, text, message):
    with pytest.raises(XrappError, match=f"歩く.toml.*{message}"):
        script(text)


@given(
    st.sampled_from([WALK, HEADSET]),
    st.integers(0, 300),
    st.integers(0, 300),
    st.text('0-.e[]{}="\n,a', max_size=3),
)
def test_cut_or_altered_script_is_refused_or_plays(script, text, start, length, patch):
    with suppress(XrappError):
        frame = Frame(0.0)
        script(text[:start] + patch + text[start + length :]).read(frame)
        assert np.isfinite(frame.intent.move).all()
        assert frame.head is None or frame.head.is_finite


def test_a_rewound_script_starts_afresh_and_forgets_earlier_marks(tmp_path):
    path = tmp_path / "cued.toml"
    path.write_text('rewind = "again"\n[[step]]\nmark = "began"\nseconds = 1.0\n[[step]]\nwait = "go"\n')
    with xrapp.run(f"simulator:{path}", headless=True) as run:
        run.mark("go")
        run.wait(0.5)
        run.mark("again")
        assert run.wait_for("mark", label="began").time == pytest.approx(0.52, abs=0.012)
        assert run.wait(3.0).time > 3.5


def test_a_repeated_script_waits_for_each_mark_even_one_that_came_early(tmp_path):
    path = tmp_path / "cued.toml"
    path.write_text('repeat = 2\n[[step]]\nwait = "go"\n[[step]]\nmark = "went"\nseconds = 1.0\n')
    with xrapp.run(f"simulator:{path}", headless=True) as run:
        run.mark("other")
        run.wait(0.5)
        times = []
        for _ in range(2):
            run.mark("go")
            run.wait_for("mark", label="went")
            times.append(run.state.time)
    assert times == pytest.approx([0.52, 1.52], abs=0.012)
