from dataclasses import replace

import numpy as np
import pytest
from rigs import walk

from xrapp.formats.clips.files import read_clips
from xrapp.motion.bake.contacts import find_contacts
from xrapp.spatial import quat


@pytest.mark.parametrize("rate", [30.0, 72.0, 120.0])
@pytest.mark.parametrize("slope", [0.0, 0.02])
def test_planted_feet_are_found_at_any_rate_and_on_a_slope(rate, slope):
    clip = walk(5, rate)
    found = find_contacts(replace(clip, hips=clip.hips + slope * clip.hips[:, 2:] * (0, 1, 0)))
    assert found[clip.contacts].mean() > 0.97
    assert found[~clip.contacts].mean() < 0.15


def test_a_foot_that_is_held_up_is_not_planted():
    clip = walk()
    clip.rotations[24, 14:18] = quat.from_axis_angle((1, 0, 0), 0.6)
    held = replace(clip, hips=clip.hips[[24] * 60], rotations=clip.rotations[[24] * 60])
    assert (find_contacts(held) == [False, True]).all()


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("female1/Female1_B03_Walk1", 0.5, 0.72),
        ("male1/Male1_B3_Walk", 0.4, 0.72),
        ("female1/Female1_C03_Run", 0.12, 0.4),
        ("male1/Male1_C03_Run", 0.12, 0.4),
    ],
)
def test_real_feet_are_down_for_the_usual_share_of_a_stride(data, name, low, high):
    shares = find_contacts(read_clips(data / "locomotion" / f"{name}.bvh")[0]).mean(axis=0)
    assert low < np.min(shares) and np.max(shares) < high
