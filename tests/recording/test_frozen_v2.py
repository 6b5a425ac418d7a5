"""Files of format 2, which every later version must read as this one does. Never make them again.

The take began in mid-run. It has gaze, a face, a shifted right hand, a character, a prop, a light, and one
trial with a stimulus, a logged sample and a question. The arrays are what `xrapp convert` made of it.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from takes import arrays, assert_holds, play, stored

from xrapp.recording.reader import Recording

TAKE, ARRAYS = (Path(__file__).with_name(name) for name in ("recording_v2.mcap", "arrays_v2.npz"))


@pytest.mark.parametrize("path", [TAKE, ARRAYS])
def test_both_hold_what_was_put_in(path):
    data = arrays(path)
    assert data["hand/right/positions"][-1, 1] == pytest.approx((0.2, 1.2, -0.3), abs=1e-6)
    assert data["shown/hand/right/positions"][-1, 1] == pytest.approx((0.3, 1.2, -0.3), abs=1e-6)
    assert data["gaze/direction"][-1] == pytest.approx((0, 0, -1))
    assert data["face/weights"][-1, list(data["face/names"]).index("jaw_drop")] == 0.5
    assert data["prop/cube/position"][-1] == pytest.approx((1, 0.5, -1))
    assert data["peer/Ada/head/position"][-1, ::2] == pytest.approx((0, -3), abs=0.2)
    assert (data["log/grip/newtons"].tolist(), data["trials/finished"].tolist()) == ([12.5], [True])
    events = dict(zip(data["events/name"], map(json.loads, data["events/data"])))
    assert (events["stimulus_on"]["source"], events["trial_end"]["results"]) == ("Go", {"rating": 5})


def test_the_take_converts_to_the_stored_arrays():
    assert Recording(TAKE).header.format == 2
    assert_holds(arrays(TAKE), arrays(ARRAYS))


@pytest.mark.filterwarnings("ignore:.*this replay may differ")
def test_the_take_goes_on_from_its_snapshot():
    shown, again = stored(TAKE)[-1], play(TAKE)
    assert not [event for state in again for event in state.events if event.name == "command_failed"]
    assert ([each.name for each in again[-1].others], again[-1].props[0].pose) == (
        ["Ada"],
        shown.props[0].pose,
    )
    np.testing.assert_allclose(again[-1].me.hands[1].hand.joints, shown.me.hands[1].hand.joints, atol=1e-6)
