import runpy
from pathlib import Path

import pytest

DEV = runpy.run_path(str(Path(__file__).resolve().parents[1] / "dev.py"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("", ""), ("--input openxr", "run --input openxr"), ("doctor --warm", "doctor --warm"), ("-h", "-h")],
)
def test_options_without_a_command_go_to_xrapp_run(typed, meant):
    assert DEV["xrapp_arguments"](typed.split()) == meant.split()
