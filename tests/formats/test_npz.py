import io
import struct
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrapp.errors import XrappError
from xrapp.formats.npz import read_npz, write_npz


def test_numpy_opens_our_archives_without_pickle(tmp_path):
    write_npz(tmp_path / "a.npz", {"peer/山田/time": np.arange(3.0), "names": np.array(["é"])})
    loaded = np.load(tmp_path / "a.npz")
    assert (loaded["peer/山田/time"].tolist(), loaded["names"].tolist()) == ([0, 1, 2], ["é"])


def test_pickle_another_kind_and_a_newer_version_are_refused(tmp_path):
    np.savez(tmp_path / "pickle.npz", a=np.array([{}], object))
    write_npz(tmp_path / "new.npz", {}, "library", 7)
    for name, kind, message in [
        ("pickle", None, "pickle"),
        ("new", "limits", "kind"),
        ("new", "library", "Update"),
    ]:
        with pytest.raises(XrappError, match=message):
            read_npz(tmp_path / f"{name}.npz", kind)


def test_a_header_that_claims_terabytes_is_refused_before_allocating(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("time.npy", header.getvalue())
    with pytest.raises(XrappError, match="shorter than its header"):
        read_npz(tmp_path / "a.npz")


@given(st.integers(0, 900), st.binary(max_size=3))
def test_an_altered_archive_is_refused_or_reads_true(tmp_path, at, inserted):
    path = tmp_path / "a.npz"
    write_npz(path, {"time": np.arange(9.0)})
    content = path.read_bytes()
    path.write_bytes(content[:at] + inserted + content[at + 3 :])
    with suppress(XrappError):
        assert list(read_npz(path).get("time", range(9))) == list(range(9))


def test_a_size_that_the_archive_cannot_hold_is_refused_before_it_is_allocated(tmp_path):
    write_npz(tmp_path / "a.npz", {"a": np.zeros(3)})
    content = bytearray((tmp_path / "a.npz").read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\1\2") + 24, 0xF000_0000)
    (tmp_path / "a.npz").write_bytes(content)
    with pytest.raises(XrappError, match="claims more bytes"):
        read_npz(tmp_path / "a.npz")
