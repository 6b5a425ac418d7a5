"""Seats and `set_body`, through the public API."""

from pathlib import Path

import pytest

import xrapp
from xrapp.errors import XrappError
from xrapp.render.seats import seat_tops, stool
from xrapp.rig.humanoid import HIPS, LOWER_LEG, eye_height
from xrapp.world.scene_file import read_scene


@pytest.fixture(autouse=True)
def sitter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sit.toml").write_text("step = [{ seconds = 0, head.position = [0, 1.2, 0] }, { seconds = 3 }]")


def test_a_scenes_seat_is_sat_on_and_needs_no_stool():
    Path("room.toml").write_text('[[seat]]\nid = "chair"\nposition = [0.1, 0.2]\nheight = 0.44')
    with xrapp.run("simulator:sit.toml", scene="room.toml", headless=True) as run:
        body = run.wait(1.0).me.body
    assert body.positions[HIPS] == pytest.approx((0.1, 0.54, 0.2), abs=0.04)
    assert list(stool(body)) and not list(stool(body, seat_tops(read_scene(Path("room.toml")).shapes())))


def test_a_seat_that_a_model_shows_is_not_drawn_but_is_walked_round():
    Path("room.toml").write_text('[[seat]]\nid = "sofa"\nposition = [0, 1]\ndrawn = false')
    scene = read_scene(Path("room.toml"))
    assert not scene.shapes() and len(scene.obstacles) == 1


def test_a_stated_body_is_shown_and_replayed():
    with xrapp.run("simulator:sit.toml", headless=True, record="take.mcap") as run:
        run.set_body(height=1.9, posture="kneeling")
        body = run.wait(2.0).me.body
    assert eye_height(body.offsets) == pytest.approx(1.77, abs=0.02)
    assert body.positions[LOWER_LEG, 1].min() < 0.12
    with xrapp.run("take.mcap", headless=True) as run:
        assert [state.me.body for state in run][-1].positions == pytest.approx(body.positions, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"height": 175}, "in metres"), ({"posture": "siting"}, "sitting")]
)
def test_a_body_that_nobody_has_is_refused(arguments, message):
    with xrapp.run(headless=True) as run, pytest.raises(XrappError, match=message):
        run.set_body(**arguments)
