from dataclasses import replace

import numpy as np
import pytest
from rigs import walk

from xrapp.motion.bake.coverage import describe_coverage, measure_coverage
from xrapp.spatial import quat


def held(clip):
    return {kind: amount for kind, (amount, _) in measure_coverage([clip]).items() if amount >= 0.3}


def test_a_straight_walk_is_all_that_a_straight_walk_holds():
    assert held(walk(5)) == {"straight walk, 0.8 to 1.7 m/s": pytest.approx(5, abs=0.1)}
    lines = describe_coverage([walk(5)])
    assert {"  standing", "  straight run, over 2.8 m/s", "  stops"} <= set(lines[lines.index("It lacks:") :])


def test_a_walk_played_in_reverse_goes_backwards():
    clip = walk(5)
    assert list(held(replace(clip, hips=clip.hips[::-1]))) == ["backwards at 0.3 to 1.3 m/s"]


def test_a_turn_is_counted_by_its_size_and_pace():
    clip = walk(5)
    turn = quat.from_heading(np.interp(np.arange(len(clip)), (60, 90), (0, -np.pi / 2)))
    turned = replace(clip, hips=clip.hips * (0, 1, 0), rotations=quat.mul(turn[:, None], clip.rotations))
    assert held(turned)["turns of 70 to 130 degrees on the spot"] == 1
