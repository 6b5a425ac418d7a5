import math
import re
from pathlib import Path

import numpy as np
import pytest
from rigs import Rig, walk

import xrapp
from xrapp.render.appearances import Appearances
from xrapp.render.people import People
from xrapp.tools.convert import convert


def test_script_directs_a_character_and_its_replay_is_exact(tmp_path):
    def study(**settings):
        with xrapp.run(headless=True, **settings) as run:
            ada = run.add_character("Ada", position=(0, -4), heading=180, name_tag=False)
            ada.walk_to(run.state.me.name, stop=1.2)
            assert run.wait_for("character_arrived", person="Ada", timeout=9).data["target"] == "me"
            ada.look_at(run.state.me.name)
            assert ada.wait().name == "character_looking"
            assert not People(Appearances()).name_tags(run.state)
            return math.dist(ada.person.head.position[::2], run.state.me.head.position[::2])

    assert study(record=tmp_path / "a.mcap") == pytest.approx(1.2, abs=0.03)
    study(inputs=[f"replay:{tmp_path / 'a.mcap'}"], record=tmp_path / "b.mcap")
    first, second = xrapp.load(tmp_path / "a.mcap"), xrapp.load(tmp_path / "b.mcap")
    assert np.array_equal(first["peer/Ada/body/positions"], second["peer/Ada/body/positions"])
    assert not first["peer/Ada/head/tracked"].any() and not [key for key in first if "gaze" in key]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda run, ada: ada.walk_to("mee"), "'me'"),
        (lambda run, ada: ada.walk_to("Ada"), "itself"),
        (lambda run, ada: ada.walk_to((1, 2), stop=-1), "stop must be"),
        (lambda run, ada: ada.look_at(3), "must be a name"),
        (lambda run, ada: ada.interact("front"), "Nothing that can be used"),
        (lambda run, ada: ada.play("none.bvh"), "none.bvh"),
        (lambda run, ada: ada.wait(), "nothing to wait for"),
        (lambda run, ada: (ada.remove(), ada.stop()), "no character"),
        (lambda run, ada: run.add_character("Ada", (0, 0)), "already"),
        (lambda run, ada: run.add_character("me", (0, 0)), "person's name"),
        (lambda run, ada: run.add_character("Bob", (0, 0), avatar="none.glb"), "none.glb"),
        (lambda run, ada: run.character("ada"), "'Ada'"),
    ],
)
def test_bad_call_is_refused_at_once(call, words):
    with xrapp.run(headless=True) as run, pytest.raises(xrapp.XrappError, match=words):
        call(run, run.add_character("Ada", (0, -2)))


def test_character_plays_a_clip_and_a_recorded_person(tmp_path):
    clip = walk()
    Rig(scheme="mixamo", up="+z").write(tmp_path / "walk.bvh", clip)
    with xrapp.run(headless=True, record=tmp_path / "take.mcap") as run:
        ada = run.add_character("Ada", (1, -2), heading=90)
        ada.play(tmp_path / "walk.bvh")
        assert ada.wait().name == "character_played"
        assert run.state.time == pytest.approx(clip.seconds, abs=0.1)
        run.wait(1)
        way = np.linalg.norm(clip.hips[-1, ::2] - clip.hips[0, ::2])
        assert ada.person.body.positions[0, ::2] == pytest.approx((1 - way, -2), abs=0.15)
    first = xrapp.load(tmp_path / "take.mcap")["peer/Ada/body/positions"]
    assert np.linalg.norm(np.diff(first, 2, axis=0), axis=-1).max() < 0.04
    with xrapp.run(headless=True) as run:
        bob = run.add_character("Bob", (0, -2))
        bob.play(tmp_path / "take.mcap", person="Ada", part="upper", end=clip.seconds)
        joints = np.array([run.wait(0.05).others[0].body.positions for _ in range(round(clip.seconds * 15))])
        assert np.ptp(joints[:, 16], axis=0).max() < 0.01 and np.ptp(joints[:, 9, 2]) > 0.1


def test_scene_character_wears_its_avatar(tmp_path):
    with xrapp.run(headless=True, record=tmp_path / "take.mcap", seconds=0.1) as run:
        list(run)
    convert([tmp_path / "take.mcap"], tmp_path / "Ada model.glb")
    scene = tmp_path / "scene.toml"
    scene.write_text('[[character]]\nname = "Ada"\nposition = [0, -2]\navatar = "Ada model.glb"')
    with xrapp.run(headless=True, scene=scene) as run:
        assert run.character("Ada").person.avatar == "Ada model"
    appearances = Appearances()
    appearances.add(tmp_path / "Ada model.glb")
    assert appearances.peer_avatar("Ada model") is not appearances.mannequin


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "characters.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
