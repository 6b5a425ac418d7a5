"""A wait for a hand's event is met or refused, and never times out over a spelling."""

import pytest

import xrapp


@pytest.fixture
def run(tmp_path):
    script = tmp_path / "pinch.toml"
    script.write_text(
        '[[step]]\nseconds = 0.2\nright = { pose = "flat" }\n'
        '[[step]]\nseconds = 0.3\nright = { pose = "pinch" }\n[[step]]\nseconds = 5\n'
    )
    with xrapp.run(f"simulator:{script}", headless=True, rate=30) as run:
        yield run


@pytest.mark.parametrize("hand", ["Right", xrapp.Side.RIGHT])
def test_a_hand_is_named_as_a_table_of_conditions_has_it(run, hand):
    assert run.wait_for("pinch_start", hand=hand, timeout=1).data["hand"] == "right"
    assert run.joints(hand).confidence == 1


def test_data_that_the_event_never_has_are_refused(run):
    for name, data, words in (
        ("pinch_start", {"side": "right"}, "no 'side'.*hand"),
        ("prop_grabbed", {"hand": "R"}, "left, right"),
        ("contact_start", {"finger": "pinky"}, "little"),
    ):
        with pytest.raises(xrapp.XrappError, match=words):
            run.wait_for(name, timeout=0, **data)


def test_a_marks_own_data_are_taken_as_they_are(run):
    run.mark("cue", hand="Dominant")
    assert run.wait_for("mark", hand="Dominant", timeout=1)
