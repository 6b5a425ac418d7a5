import pytest

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.avatars import reader as avatar
from xrapp.render.appearances import PALETTE, Appearances


@pytest.fixture
def appearances(tmp_path, monkeypatch):
    """One whose avatars are the names of their files."""

    def load(path):
        if path.stem == "broken":
            raise XrappError("It is cut.")
        return path.name

    (tmp_path / "ours").mkdir()
    for name in ("ours/mine.glb", "ours/Zoë.VRM", "ours/broken.glb", "ours/notes.txt", "outside.glb"):
        (tmp_path / name).touch()
    monkeypatch.setattr(avatar, "load_avatar", load)
    return Appearances(tmp_path / "ours" / "mine.glb")


def test_peer_wears_the_model_of_that_name_beside_ours(appearances):
    assert [appearances.peer_avatar(name) for name in ("zoë", "mine")] == ["Zoë.VRM", "mine.glb"]


def test_peers_name_for_an_avatar_is_never_a_path(appearances, tmp_path):
    for name in ("", "../outside", "..\\outside", str(tmp_path / "outside"), "notes", "*", "a\0b"):
        assert appearances.peer_avatar(name) is appearances.mannequin


def test_peers_broken_avatar_warns_and_becomes_the_mannequin(appearances):
    with pytest.warns(XrappWarning, match="cut"):
        assert appearances.peer_avatar("broken") is appearances.mannequin


def test_preloaded_models_are_ready_and_a_broken_one_warns_only_when_worn(appearances, recwarn):
    appearances.preload()
    assert (appearances.loaded, recwarn.list) == (["zoë"], [])
    with pytest.warns(XrappWarning, match="cut"):
        assert appearances.peer_avatar("broken") is appearances.mannequin


def test_a_folder_full_of_models_is_not_preloaded(appearances, tmp_path):
    for number in range(9):
        (tmp_path / "ours" / f"{number}.glb").touch()
    crowded = Appearances(tmp_path / "ours" / "mine.glb")
    crowded.preload()
    assert not crowded.loaded
    assert crowded.peer_avatar("3") == "3.glb"


def test_eight_people_get_eight_colours_and_keep_them():
    appearances = Appearances()
    colours = [appearances.colour(f"person {n}") for n in range(8)]
    assert set(colours) == set(PALETTE)
    assert colours == [appearances.colour(f"person {n}") for n in range(8)]
