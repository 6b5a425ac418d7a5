import re
import subprocess
import sys
from pathlib import Path

import pytest

import xrapp
from xrapp.study.event_names import EVENT_NAMES, warn_if_unknown
from xrapp.world.parts import notices

SOURCE = Path(xrapp.__file__).parent


@pytest.mark.parametrize(("typed", "meant"), [("pinch", "pinch_start"), ("Door_Open", "door_opened")])
def test_a_mistyped_event_gets_the_nearest_name(typed, meant):
    with pytest.warns(xrapp.XrappWarning, match=f"Did you mean '{meant}'"):
        warn_if_unknown(typed)


def test_every_event_that_the_source_names_is_known():
    text = "".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    raised = {*re.findall(r'\b(?:say|report|Event\.of)\(\s*"(\w+)"', text), *notices._OWN, *notices._REPORTED}
    assert len(raised) > 30 and raised <= EVENT_NAMES


def test_a_script_is_warned_in_one_plain_line_and_prints_an_event_with_its_data(tmp_path):
    code = """import xrapp
with xrapp.run(command_line=["--headless"]) as run:
    run.wait_for("go", timeout=0), run.wait_for("go", timeout=0)
    run.mark("go")
    print(run.wait_for("mark"))"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert line.startswith("warning: xrapp raises no event 'go'") and "label='go'" in line
    assert done.stdout.startswith("""Event(name='mark', data={"label": "go\"""")


@pytest.mark.filterwarnings("error")
def test_a_run_with_interactables_of_its_own_may_wait_for_any_name():
    with xrapp.run(interactables=[xrapp.Interactable("bell", (0, 1, -2))], headless=True) as run:
        assert run.wait_for("rang", timeout=0) is None
