import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shoulders import one_of_each, random_rotations

from xrapp.errors import XrappError
from xrapp.formats.limits_file import (
    describe_limits,
    limit_from_data,
    limit_to_data,
    load_limits,
    save_limits,
)
from xrapp.formats.npz import read_npz, write_npz

STORED = Path(__file__).with_name("limits_v1.npz")
Q = random_rotations(50)
ODD_VALUES = [
    None,
    "x",
    [],
    [[1]],
    0,
    -1,
    1e9,
    1e-9,
    np.nan,
    [0, 0],
    [0, 0, 0],
    [0, 0, 0, 0],
    [12, -12, 1],
    [9, 9],
]


def test_file_of_version_1_opens_and_is_written_alike(tmp_path):
    limits = load_limits(STORED)
    for stored, made in zip(limits.values(), one_of_each(), strict=True):
        assert stored.limit.distance(Q) == pytest.approx(made.distance(Q))
    save_limits(tmp_path / "again.npz", limits)
    np.testing.assert_equal(read_npz(tmp_path / "again.npz"), read_npz(STORED))
    assert "head: a cone, half angles 69 and 34" in describe_limits(STORED)[2]


@pytest.mark.parametrize("limit", one_of_each(), ids=lambda limit: limit.kind)
def test_json_keeps_a_limit_bit_for_bit(limit):
    assert np.array_equal(limit_from_data(json.loads(json.dumps(limit_to_data(limit)))).table, limit.table)


def test_other_kind_of_file_is_refused(tmp_path):
    write_npz(tmp_path / "take.npz", {"time": [0.0]})
    with pytest.raises(XrappError, match="'limits' is needed"):
        load_limits(tmp_path / "take.npz")


@pytest.mark.parametrize("value", ODD_VALUES, ids=str)
def test_altered_entry_is_refused_or_still_works(tmp_path, value):
    arrays = read_npz(STORED)
    for key in [key for key in arrays if not key.startswith("format/")]:
        altered = {name: each for name, each in (arrays | {key: value}).items() if each is not None}
        write_npz(tmp_path / "odd.npz", altered, "limits")
        with suppress(XrappError):
            for learned in load_limits(tmp_path / "odd.npz").values():
                assert learned.limit.contains(learned.limit.project(Q[:5])).all(), key


@given(st.integers(0, STORED.stat().st_size - 1), st.booleans())
def test_cut_or_damaged_file_is_refused_or_whole(tmp_path, place, cut):
    content = bytearray(STORED.read_bytes())
    content[place] ^= 0x55
    (tmp_path / "bad.npz").write_bytes(content[:place] if cut else content)
    with suppress(XrappError):
        assert len(load_limits(tmp_path / "bad.npz")) == 4
