import hashlib
import warnings
from pathlib import Path

import pytest
from takes import play

from xrapp.world import scene_file
from xrapp.world.scene import Kind
from xrapp.world.scene_file import parse_scene

TAKE = Path(__file__).parents[1] / "recording" / "recording_v1.mcap"
SCENE = {
    "wall": [{"from": [0, 0], "to": [1, 0]}],
    "table": [{"position": [2, 2], "interact": {"id": "bell", "position": [0, 1, 0]}}],
    "model": [{"file": "/rooms/cave.glb"}],
    "door": [{"id": "front", "position": [0, -3]}],
    "prop": [{"id": "cube", "position": [0, 1, 0], "size": 0.1}],
    "start": [{"name": "Ann", "position": [0, 1]}],
    "character": [{"name": "Kim", "position": [1, 1], "visits": ["front"]}],
}


def digest(kind="wall", /, **changes):
    return parse_scene(SCENE | {kind: [SCENE[kind][0] | changes]}, "").digest


def test_the_digest_is_that_of_the_values_under_the_files_keys():
    text = b'{"wall": [{"from": [0.0, 0.0], "to": [1.0, 0.0]}]}'
    assert parse_scene({"wall": SCENE["wall"]}, "").digest == hashlib.sha256(text).hexdigest()


def test_other_spellings_of_a_scene_have_its_digest():
    assert {
        digest("wall", height=2.6, to=[1.0, -0.0]),
        digest("model", file="C:\\Users\\ann\\Cave.GLB"),
        digest("door", kind="Single", closer=3, wall=2, locked=False),
        digest("prop", size=[0.1, 0.1, 0.1]),
        digest("start", name="ANN"),
    } == {digest()}


def test_each_change_gives_another_digest():
    changed = [
        digest("wall", height=2.5),
        digest("table", interact={"id": "bell", "position": [0, 1, 0], "link": "front"}),
        digest("model", file="/rooms/hall.glb"),
        digest("model", footprint=[1, 1]),
        digest("door", closer=False),
        digest("door", closer=0),
        digest("door", wall=[2, 1]),
        digest("prop", shape="sphere"),
        digest("start", name="Bob"),
        digest("character", visits=["bell"]),
    ]
    assert len({digest(), *changed}) == len(changed) + 1


def test_a_later_kind_leaves_the_digest_of_an_old_scene(monkeypatch):
    def read(document, scene):
        document.tables("light", ["colour"])
        document.table("environment", ["floor"]).flag("floor", True)

    before = digest()
    monkeypatch.setattr(scene_file, "KINDS", (*scene_file.KINDS, Kind("light", read)))
    assert digest() == before


@pytest.mark.parametrize(("settings", "is_other"), [({}, False), ({"scene": Path("demo")}, True)])
def test_a_first_release_recording_warns_only_of_a_scene_that_differs(settings, is_other):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        play(TAKE, **settings)
    assert any("another scene" in str(each.message) for each in caught) == is_other
