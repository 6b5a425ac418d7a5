import pytest

from xrapp.errors import XrappError
from xrapp.files import expand_patterns, find_file, read_text, whole_file


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Müller 歩く", "utf-8"),
        ("Müller 歩く", "utf-8-sig"),
        ("Müller 歩く", "utf-16"),
        ("Müller", "cp1252"),
        ("Ann’s général", "cp1252"),  # noqa: RUF001
        ("歩く", "cp932"),
        ("L_膝", "cp932"),
        ("山田:左膝", "cp932"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, text, encoding, end):
    (tmp_path / "a").write_bytes(f"{text}{end}1{end}".encode(encoding))
    assert read_text(tmp_path / "a") == f"{text}\n1\n"


START = """[[wall]]
from = [0, 0]
to = [4, 0]
[[door]]
id = "front"
position = [0, -2]
[[start]]
name = "{}"
position = [1, 2]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Šárka", "Müller", "Hélène", "Søren", "Núñez", "90°", "5 µm"])
def test_one_western_name_in_a_short_scene_reads_right(tmp_path, name, encoding):
    (tmp_path / "a").write_bytes(START.format(name).encode(encoding))
    assert read_text(tmp_path / "a") == START.format(name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_name_far_down_a_long_file_reads_right(tmp_path, encoding):
    text = START.format("Ann") * 500 + START.format("Šárka")
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a") == text


def test_bytes_that_fit_no_encoding_are_refused(tmp_path):
    (tmp_path / "a").write_bytes(b"name = \x81 \x8d\n")
    with pytest.raises(XrappError, match="UTF-8"):
        read_text(tmp_path / "a")


def test_joined_files_and_decomposed_accents_read_as_plain_text(tmp_path):
    (tmp_path / "a").write_bytes("\ufeffe\u0301\n\ufeffか\u3099\n\x1a".encode())
    assert read_text(tmp_path / "a") == "é\nが\n"


def test_a_file_is_found_however_another_system_spelled_it(tmp_path):
    (tmp_path / "Models").mkdir()
    (tmp_path / "Models" / "Cafe\u0301.GLB").write_text("x")
    assert find_file(tmp_path, "models\\café.glb").read_text() == "x"
    assert not find_file(tmp_path, "models/other.glb").exists()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.npz"
    path.write_text("old")
    with pytest.raises(XrappError, match="No space left"), whole_file(path) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out.npz", "old")]


def test_an_output_inside_a_file_is_refused(tmp_path):
    (tmp_path / "file").write_text("x")
    with pytest.raises(XrappError, match="cannot be written"), whole_file(tmp_path / "file" / "out.npz"):
        pass


def test_patterns_expand_as_a_shell_would(tmp_path):
    for name in ("b.c3d", "a.c3d", "a.trc"):
        (tmp_path / name).touch()
    found = expand_patterns([tmp_path / "*.c3d", tmp_path / "*.bvh"])
    assert [path.name for path in found] == ["a.c3d", "b.c3d", "*.bvh"]
    assert expand_patterns([tmp_path.parent / f"{tmp_path.name[:-1]}?" / "a.trc"]) == [tmp_path / "a.trc"]
