import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from door_trials import ENDINGS, events, interact, play, trial, world_of
from hypothesis import given
from hypothesis import strategies as st
from takes import arrays

from xrapp import snapshot
from xrapp.app.batch import run_to_end
from xrapp.errors import XrappError
from xrapp.interact import obstacles, reach
from xrapp.interact.interactable import Interactable
from xrapp.interact.obstacles import clearance, stack
from xrapp.motion.generated.library import default_library
from xrapp.settings import RunSettings
from xrapp.world.objects.character import CharacterSpec
from xrapp.world.parts.interactions import Interactions
from xrapp.world.scene_file import demo_scene, parse_scene
from xrapp.world.world import World

DOOR = trial().door


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"door": [DOOR | {"hinges": "left"}]}, "[[door]] 1: unknown key 'hinges'"),
        ({"door": [DOOR, DOOR]}, "[[door]] 2: the id 'front' is taken"),
        ({"door": [DOOR | {"closer": "yes"}]}, "closer must be a number"),
        ({"door": [DOOR], "button": [{"id": "b", "position": [0, 1, 0], "link": "frnt"}]}, "front"),
        ({"character": [{"name": "Kim", "position": [0, 0], "visits": ["x"]}]}, "has the id 'x'"),
    ],
)
def test_mistake_names_its_place(tables, message):
    with pytest.raises(XrappError, match=re.escape(message)):
        parse_scene(tables, "scene.toml")


VALUES = st.recursive(
    st.booleans() | st.floats() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=3)
)


@given(st.data(), VALUES)
def test_altered_scene_is_read_or_refused(data, value):
    source = snapshot.loads(snapshot.dumps(demo_scene().source))
    tables = source[data.draw(st.sampled_from(list(source)))]
    table = tables if isinstance(tables, dict) else data.draw(st.sampled_from(tables))
    table[data.draw(st.sampled_from([*table, "closer", "wall", "interact"]))] = value
    try:
        assert np.isfinite(parse_scene(source, "scene.toml").obstacles).all()
    except XrappError as error:
        assert "scene.toml" in str(error)


def test_doors_wall_leaves_the_next_doorway_free():
    scene = parse_scene({"door": [DOOR, DOOR | {"id": "next", "position": [1.5, 0]}]}, "scene.toml")
    walls = stack(list(scene.obstacles))
    assert [clearance(x + 1j, x - 1j, walls) > 0 for x in (-2.3, 0, 0.75, 1.5, 3.8)] == [0, 1, 0, 1, 0]


def test_scene_without_interactables_keeps_its_library():
    world = world_of(default_library(), wall=[{"from": [0, 0], "to": [1, 0]}])
    assert world.me.library is default_library()
    assert events(interact(world, ""), *ENDINGS)[0][1]["reason"].startswith("nothing")


def test_any_object_becomes_interactable_from_the_scene_file():
    table = {
        "position": [2, 1],
        "heading": 90,
        "interact": {"id": "bell", "position": [0, 0.9, 0.35], "link": "front"},
    }
    world = world_of(default_library(), door=[DOOR | {"locked": True}], table=[table])
    states = interact(world, "bell")
    touch = next(state for state in states if events([state], "touched"))
    assert min(np.linalg.norm(np.subtract(touch.me.body.palm(s), (2.35, 0.9, 1))) for s in (0, 1)) < 0.1
    assert states[-1].doors[0].angles[0] > 0.8


def test_interactable_from_python():
    class Lamp(Interactable):
        def act(self, say):
            say("lamp", on=True)

    world = world_of(default_library())
    play(world, 0.1)
    world.part(Interactions).add(Lamp("lamp", (0.5, 1.3, 0.0)))
    assert [name for name, _ in events(interact(world, "lamp"))][-2:] == ["lamp", "interaction_end"]


def test_demo_character_goes_round_and_never_ends_a_script():
    scene = demo_scene()
    world = World(scene, default_library())
    world.warm_up()
    names = [name for name, _ in events(play(world, 100, rate=20))]
    assert names.count("character_interaction_end") >= len(scene.all(CharacterSpec)[0].visits) - 1
    assert not {*ENDINGS, "character_interaction_failed"} & set(names)
    # A second signature would have been compiled in mid-run.
    kernels = [
        each for module in (obstacles, reach) for each in vars(module).values() if hasattr(each, "py_func")
    ]
    assert max(len(each.signatures) for each in kernels) == 1


def test_script_and_scene_give_the_contracts_arrays(tmp_path):
    (tmp_path / "scene.toml").write_text(
        '[[door]]\nid = "a"\nposition = [0, 0]\nkind = "double"\nwidth = 0.9'
    )
    (tmp_path / "script.toml").write_text('start = [0, 2]\n[[step]]\ninteract = "a"')
    inputs, take = (f"simulator:{tmp_path / 'script.toml'}",), tmp_path / "take.mcap"
    run_to_end(RunSettings(inputs=inputs, scene=tmp_path / "scene.toml", headless=True, record=take))
    found = arrays(take)
    held = found["door/a/held"].all(axis=1)
    assert held.sum() > 30 and found["door/a/angles"][-1].min() > 1.5
    assert np.abs(found["body/palms"][held] - found["door/a/handles"][held, :, 0]).max() < 0.01
    assert found["body/positions"][-1, 0, 2] < -1


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "interactions.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    scene, _, table, _ = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert parse_scene(tomllib.loads(scene + table), "page").interactables["bell"]().link == "front"
