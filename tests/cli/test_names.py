"""A name that matches nothing is never a quiet default."""

import pytest
from takes import RECORDINGS

import xrapp
from xrapp.app.setup import Setup
from xrapp.errors import XrappError, XrappWarning
from xrapp.settings import RunSettings
from xrapp.world.objects.start import start_of

SCENE = """
[[start]]
name = "Šárka"
position = [1, 2]
[[start]]
name = "P01"
position = [3, 4]
[[door]]
id = "front"
position = [0, -3]
"""
RUN = ("run", "--headless", "--seconds", "1", "--scene", "lab.toml", "--record", "a.mcap")
pytestmark = pytest.mark.filterwarnings("error::xrapp.errors.XrappWarning")


@pytest.fixture(autouse=True)
def scene(tmp_path):
    (tmp_path / "lab.toml").write_bytes(SCENE.encode("cp1252"))
    return tmp_path / "lab.toml"


def test_a_name_from_a_western_code_page_finds_its_start(scene):
    assert start_of(Setup(RunSettings(scene=scene, name="šárka")).scene, "šárka").position == (1, 0, 2)


def test_a_name_without_a_start_is_refused_with_the_nearest(refusal):
    assert "Did you mean 'Šárka'?" in refusal(*RUN, "--name", "Sarka")


def test_a_scene_too_short_to_tell_its_encoding_gives_the_start_or_the_remedy(scene):
    scene.write_bytes('[[start]]\nname = "Hélène"\nposition = [1, 2]'.encode("cp1252"))
    try:
        assert start_of(Setup(RunSettings(scene=scene, name="Hélène")).scene, "Hélène").position == (1, 0, 2)
    except XrappError as error:
        assert "save the scene as UTF-8" in str(error)


def test_no_name_is_refused_in_a_room_and_warned_of_alone(scene):
    with pytest.raises(XrappError, match=r"Give --name.*Šárka, P01"):
        Setup(RunSettings(scene=scene, host="0"))
    with pytest.warns(XrappWarning, match="origin"):
        Setup(RunSettings(scene=scene))


def test_an_observer_and_a_replay_need_no_start(scene):
    assert Setup(RunSettings(scene=scene, name="Eve", observer=True)).name == "Eve"
    assert Setup(RunSettings(scene=scene, inputs=(str(RECORDINGS / "walk.mcap"),))).name == "me"


def test_the_start_without_a_name_serves_the_others_and_warns_of_a_misread_accent(scene):
    scene.write_text(SCENE + "[[start]]\nposition = [5, 6]", encoding="utf-8")
    assert start_of(Setup(RunSettings(scene=scene, name="P02")).scene, "P02").position == (5, 0, 6)
    with pytest.warns(XrappWarning, match="Šárka"):
        Setup(RunSettings(scene=scene, name="Sarka"))


def test_a_script_with_an_unknown_id_is_refused_before_the_run(tmp_path, refusal):
    (tmp_path / "s.toml").write_text("[[step]]\nseconds = 1\n[[step]]\ninteract = 'frnt'")
    message = refusal(*RUN, "--name", "P01", "--input", "simulator:s.toml")
    assert "s.toml, [[step]] 2" in message and "Did you mean 'front'?" in message


def test_a_script_may_name_an_interactable_from_python(tmp_path):
    (tmp_path / "s.toml").write_text("[[step]]\ninteract = 'levr'")
    lever = xrapp.Interactable("lever", (0.0, 1.0, -1.0), 0.0)
    with pytest.raises(XrappError, match="Did you mean 'lever'"):
        xrapp.run(f"simulator:{tmp_path / 's.toml'}", headless=True, interactables=[lever])


@pytest.mark.parametrize("option", ["--person", "--clip"])
def test_convert_refuses_a_choice_that_it_would_ignore(refusal, option):
    assert option in refusal("convert", str(RECORDINGS / "walk.mcap"), "a.csv", option, "Ann")


def test_a_name_of_bytes_that_are_no_letters_is_refused(refusal):
    assert "UTF-8" in refusal(*RUN, "--name", "M\udcfcller")
