import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from xrapp import cache
from xrapp.errors import XrappWarning

PROGRAM = """
from xrapp.spatial.scalar import wrap
print(round(wrap(7.0), 6), len(wrap.stats.cache_hits))
"""


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A tree of sources and a cache of their own."""
    monkeypatch.setenv("XRAPP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_SOURCE_ROOT", tmp_path)
    monkeypatch.setattr(cache, "_read_source", cache._read_source.__wrapped__)
    monkeypatch.setattr(cache, "module_folder", cache.module_folder.__wrapped__)
    (tmp_path / "xrapp").mkdir()
    for name, text in {
        "a": "from xrapp.b import f",
        "b": "from xrapp import (\n c,\n)",
        "c": "",
        "d": "",
    }.items():
        (tmp_path / "xrapp" / f"{name}.py").write_text(text)
    return tmp_path / "xrapp"


def test_the_folder_changes_with_an_indirect_import_and_with_nothing_else(sources):
    before = cache.module_folder("xrapp.a")
    (sources / "d.py").write_text("x = 1")
    assert cache.module_folder("xrapp.a") == before
    (sources / "c.py").write_text("x = 1")
    assert cache.module_folder("xrapp.a") != before


def test_a_damaged_asset_is_made_again(sources):
    def get():
        return cache.cached_file(
            "xrapp.a", "n", "", lambda p: p.write_text("5"), lambda p: int(p.read_text())
        )

    assert get() == 5
    (cache.module_folder("xrapp.a") / "n").write_text("rubbish")
    with pytest.warns(XrappWarning, match="damaged"):
        assert get() == 5


def test_a_read_only_cache_lends_what_it_has_and_takes_nothing(sources, monkeypatch):
    def get(name, text):
        return cache.cached_file("xrapp.a", name, "", lambda p: p.write_text(text), Path.read_text)

    def refuse(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    get("old", "stored")
    folder = cache.module_folder("xrapp.a")
    monkeypatch.setattr(Path, "touch", refuse)
    monkeypatch.setattr(cache, "_spare_root", cache._spare_root.__wrapped__)
    with pytest.warns(XrappWarning, match="cannot be written"):
        assert (get("old", "made"), get("new", "made")) == ("stored", "made")
    assert [path.name for path in folder.iterdir()] == ["old"]


def test_a_kernel_comes_from_the_cache_and_is_compiled_again_when_that_is_damaged(tmp_path):
    def run():
        environment = os.environ | {"XRAPP_CACHE": str(tmp_path)}
        return subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
        )

    assert [run().stdout, run().stdout] == ["0.716815 0\n", "0.716815 1\n"]
    (compiled,) = tmp_path.rglob("*.bin")
    compiled.write_bytes(compiled.read_bytes()[:-50] + bytes(50))
    result = run()
    assert result.stdout == "0.716815 0\n"
    assert "damaged" in result.stderr
