"""Takes like the door captures that users have: a pull on the spot, with no rest before the grab, and noise.

No real one is openly licensed. These vary about one's figures: the wrist 1.07 m high and 0.3 m ahead, a
pull of 0.9 s, and hips that give way by 0.27 m and turn by up to 83 degrees.
"""

from dataclasses import replace

import numpy as np

from xrapp.motion.bake.conform import resample
from xrapp.motion.generated.acting import Acting, Reach
from xrapp.motion.generated.route import Route
from xrapp.motion.generated.signals import RATE, ease, smooth
from xrapp.motion.generated.synthesis import synthesise
from xrapp.rig import humanoid
from xrapp.rig.clip import Tag
from xrapp.spatial import quat


def pull_on_the_spot(seed):
    """Return a clip without tags, and the tag that is true of it."""
    rng = np.random.default_rng(seed)
    side, grab, seconds = seed % 2, rng.uniform(0.7, 1.3), rng.uniform(0.75, 1.2)
    out, times = 2 * side - 1, np.arange(round((grab + seconds + 1.3) * RATE)) / RATE

    def wobble(size, width=0.15):
        noise = smooth(rng.normal(size=len(times)), width)
        return size * noise / noise.std()

    # The hinge is on the side of the hand, and the actor turns towards it.
    given = ease(times, grab - 0.1, grab + seconds + 0.2)
    root = given * rng.uniform(0.2, 0.32) * np.exp(1j * rng.uniform(-0.3, 0.3)) * 1j
    headings = -out * np.radians(rng.uniform(45, 83)) * ease(times, grab - 0.2, grab + seconds + 0.3)
    handle, radius = complex(out * rng.uniform(0.1, 0.25), -rng.uniform(0.35, 0.43)), rng.uniform(0.65, 0.9)
    share = np.clip((times - grab) / seconds, 0, 1.15)
    angle = np.radians(rng.uniform(38, 52)) * (0.25 * share + 0.75 * share**2 * (1.7 - 0.7 * share))
    palm = handle + out * radius * (1 - np.exp(-1j * out * angle))
    palm += 0.25j * np.maximum(grab - times, 0)  # The hand is still on its way out as it closes.
    heights = rng.uniform(1.0, 1.1) + wobble(0.008) + rng.uniform(-0.03, 0.03) * share
    weight = ease(times, grab - 0.65, grab + 0.05) * ease(times, grab + seconds + 0.6, grab + seconds - 0.08)
    reach = Reach(np.column_stack([palm.real + wobble(0.004), heights, palm.imag + wobble(0.004)]), weight)
    route = Route(np.column_stack([root.real, root.imag]), headings)
    clip = synthesise(f"pull {seed}", route, Acting(*[(reach, None), (None, reach)][side]), seed=seed)
    jitter = quat.from_rotvec(rng.normal(0, np.radians(0.25), (*clip.rotations.shape[:2], 3)))
    hips = clip.hips + rng.normal(0, 0.0007, clip.hips.shape)
    clip = replace(clip, hips=hips, rotations=quat.mul(jitter, clip.rotations), contacts=None)
    tag = Tag("pull", grab, grab + seconds, humanoid.NAMES[humanoid.HAND[side]])
    return resample(clip, (30.0, 60.0, 120.0)[seed % 3]), tag
