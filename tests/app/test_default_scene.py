import pytest

from xrapp.app.setup import Setup
from xrapp.settings import RunSettings
from xrapp.study.script import ScriptSettings


@pytest.mark.parametrize(
    ("settings", "is_demo"),
    [
        (RunSettings(), True),
        (RunSettings(headless=True), False),
        (RunSettings(join="9000"), False),
        (ScriptSettings(), False),
    ],
)
def test_only_someone_who_plays_alone_with_no_script_gets_the_demo_room(settings, is_demo):
    assert bool(Setup(settings).scene.interactables) == is_demo
