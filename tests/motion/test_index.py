import numpy as np
import pytest

from xrapp import cache
from xrapp.errors import XrappWarning
from xrapp.motion import index
from xrapp.motion.database import Database
from xrapp.motion.features import STICK_FEATURES
from xrapp.motion.generated.library import default_library
from xrapp.motion.library import Library

FEATURES = STICK_FEATURES[:4]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    default_library()
    monkeypatch.setattr(index, "_WORTH_CACHING", 0)
    for module in (cache, index):
        monkeypatch.setattr(module, "module_folder", lambda module: tmp_path)
    return tmp_path


def database_of(count):
    return Database(Library(default_library().clips[:count]))


def answers(made):
    queries = np.random.default_rng(0).normal(size=(20, made.points.shape[1]))
    return [made.tree.nearest(query, made.weights({})) for query in queries], made.columns


def test_a_cached_index_answers_as_a_fresh_one_and_is_not_made_again(folder, monkeypatch):
    database = database_of(2)
    fresh = answers(index.Index(database, FEATURES))
    assert answers(index.Index(database, FEATURES, "any")) == fresh
    monkeypatch.delattr(index, "_make")
    assert answers(index.Index(database, FEATURES, "any")) == fresh


def test_an_altered_index_is_made_again(folder):
    database = database_of(2)
    fresh = answers(index.Index(database, FEATURES, "any"))
    (path,) = folder.iterdir()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.warns(XrappWarning, match="damaged"):
        assert answers(index.Index(database, FEATURES, "any")) == fresh


def test_only_the_newest_indexes_are_kept(folder, monkeypatch):
    monkeypatch.setattr(index, "_MOST_CACHED", 2)
    sizes = [len(index.Index(database_of(count), FEATURES, "any").points) for count in (1, 2, 3)]
    assert len(set(sizes)) == 3
    assert len(list(folder.iterdir())) == 2
