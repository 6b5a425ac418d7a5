import numpy as np
import pytest
from takes import RECORDINGS

from xrapp.errors import XrappError
from xrapp.formats.toml_table import Table
from xrapp.world.scene_file import demo_scene, parse_scene, read_scene

DEMO = (RECORDINGS.parent / "xrapp" / "world" / "demo.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[[wall]]\nfrom = [0, 0]\nto = [1, 0]\n[[wall]]\nhieght = 2",
            r"s.toml, \[\[wall\]\] 2: .*mean 'height'",
        ),
        ("[[wall]]\nfrom = [0, 0]", "to is missing"),
        ("[[wall]]\nfrom = [0, 0]\nto = [1, nan]", "to must be 2 numbers from"),
        ("[[table]]\nposition = [0, 0]\nheight = 0,8", "line 3(.|\n)*decimals with a point"),
        ("[[prop]]\nid = 'a'\nposition = [0, 1, 0]\n" * 2, "'a' is taken"),
        ("[[model]]\nfile = 'absent.glb'", r"\[\[model\]\] 1: .*absent.glb does not exist"),
        ("[[start]]\nposition = [0, 0]\n" * 2, "an earlier start"),
        ("wall = " + "[" * 5000, "too deeply"),
    ],
    ids=range(8),
)
def test_a_mistake_in_a_scene_names_its_place_and_cause(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(XrappError, match=message):
        read_scene(tmp_path / "s.toml")


def test_a_scene_has_one_digest_however_it_is_typed(tmp_path):
    text = "\ufeff\n" + DEMO.replace("position", "Position").replace("[[wall]]", "[[WALL]]").replace(
        "\n", "\r\n\r\n"
    )
    (tmp_path / "部屋.toml").write_bytes(text.encode())
    assert read_scene(tmp_path / "部屋.toml").digest == demo_scene().digest != parse_scene({}, "").digest


def test_an_empty_scene_is_a_floor(tmp_path):
    (tmp_path / "s.toml").touch()
    assert read_scene(tmp_path / "s.toml").shapes() == ()


def test_a_default_may_be_an_array_and_only_other_values_count_as_parsed():
    table = Table({"same": [0, 0], "other": [0, 1]}, "s.toml", None)
    assert [table.numbers(key, 2, np.zeros(2)) for key in ("same", "other")] == [(0, 0), (0, 1)]
    assert table.parsed == {"other": (0, 1)}
