import numpy as np
import pytest

import xrapp
from xrapp.app.convert import convert
from xrapp.errors import XrappError
from xrapp.formats.marker_files import read_trial, write_trial
from xrapp.tracking.trial import Trial


def trial(path, height):
    write_trial(path, Trial("t", 100.0, ("A", "B", "C"), np.full((5, 3, 3), height)))
    return path


def test_a_pattern_that_matches_two_files_converts_neither_onto_the_other(tmp_path):
    first, second = trial(tmp_path / "a.trc", 1.0), trial(tmp_path / "b.trc", 1.5)
    with pytest.raises(XrappError, match="--force"):
        convert([first], second, units="mm", up="Y")
    assert read_trial(second, "mm", "Y").positions.max() == 1.5
    convert([first], second, units="mm", up="Y", force=True)
    assert read_trial(second, "mm", "Y").positions.max() == 1.0


def test_an_output_in_another_folder_is_replaced_as_any_other(tmp_path):
    source, output = trial(tmp_path / "a.trc", 1.0), trial(tmp_path / "out" / "a.trc", 1.5)
    convert([source], output, units="mm", up="Y")
    assert read_trial(output, "mm", "Y").positions.max() == 1.0


def test_only_a_c3d_file_that_xrapp_wrote_is_replaced(tmp_path):
    source, ours = trial(tmp_path / "a.trc", 1.0), trial(tmp_path / "ours.c3d", 1.5)
    theirs, content = tmp_path / "theirs.C3D", ours.read_bytes().replace(b"xrapp", b"Nexus")
    theirs.write_bytes(content)
    with pytest.raises(XrappError, match="did not write"):
        convert([source], theirs, force=True)
    with pytest.raises(XrappError, match="did not write"):
        xrapp.fit_markers(source, output=theirs)
    assert theirs.read_bytes() == content
    convert([source], ours, units="mm", up="Y")
    assert read_trial(ours, "mm", "Z").positions.max() == 1.0
