import csv
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xrapp.formats.csv_table import Cells, write_rows


def rows_of(columns, keep):
    file = io.BytesIO()
    write_rows(file, columns, np.array(keep))
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))[1:]


@given(st.lists(st.floats(-2e9, 2e9), min_size=1, max_size=20), st.integers(0, 6))
def test_numbers_are_rounded_to_their_decimals(values, decimals):
    rows = rows_of({"x": Cells(values, decimals)}, [True] * len(values))
    assert np.abs(np.array(rows, float)[:, 0] - values).max() <= 0.5 * 10.0**-decimals + 5e-7
    assert all(len(cell.partition(".")[2]) == decimals for (cell,) in rows)


def test_names_stay_text_and_missing_values_are_empty():
    names = ['a,"b"\nc', "=1+1", "山田", "dropped"]
    rows = rows_of(
        {"name": Cells(names), "x": Cells([np.nan, -1e-9, -0.25, 1], 2)}, [True, True, True, False]
    )
    assert rows == [['a,"b"\nc', ""], ["'=1+1", "0.00"], ["山田", "-0.25"]]
