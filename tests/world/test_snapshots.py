"""Snapshots that the first release wrote, each with its scene. Never make them again.

In `grasp` the right hand holds a prop and the left is lost, in `door` the character pushes a door, and in
`stage` a marker subject sways.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from xrapp import snapshot
from xrapp.errors import XrappError
from xrapp.motion.generated.library import default_library
from xrapp.motion.playback import Player
from xrapp.motion.variables import Compiled
from xrapp.rig.body import Body
from xrapp.snapshot import Nested, Stored, Via, keys
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp.world.objects.prop import Props
from xrapp.world.parts.interactions import Interactions
from xrapp.world.parts.stage import Stage
from xrapp.world.scene_file import parse_scene
from xrapp.world.world import World

TEXT = gzip.decompress(Path(__file__).with_name("snapshots_v1.json.gz").read_bytes()).decode()


def restored(name):
    """Return a World and the snapshot that it took. A generated library's digest depends on the machine."""
    case = json.loads(TEXT)[name]
    world = World(parse_scene(case["scene"], name), default_library())
    text = json.dumps(case["world"]).replace(case["world"]["me"]["library"], world.me.library.digest)
    world.restore(snapshot.loads(text))
    return world, snapshot.loads(text)


def lost(old, new, path=""):
    """Return the paths of the values in `old` that `new` lacks or has otherwise."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in lost(old[key], new.get(key, ...), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(new) >= len(old):
        return [at for index, each in enumerate(old) for at in lost(each, new[index], f"{path}/{index}")]
    return [] if snapshot.dumps(old) == (new is ... or snapshot.dumps(new)) else [path]


def stored_objects(value):
    if isinstance(value, Stored):
        yield value
        value = getattr(value, "__dict__", {})
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            if not isinstance(each, World):
                yield from stored_objects(each)


@pytest.mark.parametrize("name", ["grasp", "door", "stage"])
def test_every_stored_key_is_read(name):
    world, old = restored(name)
    retired = ("stature/roamed", "stature/seated", "follower/backed")  # Of rules that matching replaced.
    missing = lost(old, snapshot.loads(snapshot.dumps(world.snapshot())))
    assert [path for path in missing if not path.endswith(retired)] == []


def test_the_values_reach_what_they_meant():
    world, _ = restored("grasp")
    cube = world.part(Props).props["cube"]
    assert (cube.mode.name, cube.ownership.is_mine, cube.ownership.grabs) == ("HELD", True, 1)
    world, old = restored("door")
    body = Body(world.me.animator.joints, world.me.animator.stature.offsets)
    state = world.step(Frame(old["time"]))
    assert state.doors[0].held == (True, False)
    assert state.doors[0].angles == pytest.approx((0.0939,), abs=1e-3)
    assert body.eyes.position == pytest.approx((0.279, 1.586, -0.762), abs=0.01)
    (person,) = restored("stage")[0].part(Stage).state.people.values()
    assert person.is_fitted and person.subject.labeller.is_following


def test_the_matcher_declares_all_that_it_remembers():
    world, _ = restored("door")
    found = [
        *stored_objects(world.me.animator),
        *stored_objects(world.part(Interactions).visit.interaction.reach),
    ]
    assert len(found) > 10
    for each in found:
        names = {name for name in vars(each) if name[0] != "_"}
        if isinstance(each, Compiled):
            names = (names - {"variables"}) | set(each.variables.dtype.names)
        if isinstance(each, Player):  # Each step's `advance` writes these before anything reads them.
            names -= {"rows", "velocity", "turn_rate", "contacts"}
        assert names <= set(map(str, each.stored.values())), each


class Lamp(Stored):
    stored = keys("glow", at="pose", timer=["seconds", Via("until", float)], spare=Nested("spare"))

    def __init__(self):
        self.glow, self.pose, self.seconds, self.until, self.spare = np.zeros(2), Pose(), 0.0, None, None


def test_a_snapshot_has_the_declared_keys_and_shares_no_memory():
    lamp, other = Lamp(), Lamp()
    lamp.pose, lamp.until, lamp.spare = Pose((1.0, 2.0, 3.0)), 4.0, Lamp()
    taken = lamp.snapshot()
    other.restore(taken)
    lamp.glow += 1
    other.glow += 2
    assert (list(taken), taken["timer"], taken["glow"].tolist()) == (
        ["glow", "at", "timer", "spare"],
        [0, 4],
        [0, 0],
    )
    assert (other.pose, other.until, other.spare) == (lamp.pose, 4.0, None)


def test_an_older_snapshot_leaves_the_rest_and_a_damaged_one_is_refused():
    lamp = Lamp()
    lamp.restore({"timer": [2.0]})
    assert (lamp.seconds, lamp.pose) == (2.0, Pose())
    with pytest.raises(XrappError, match="'glow' is damaged"):
        lamp.restore({"glow": np.zeros(3)})


def test_a_renamed_attribute_fails_loudly():
    lamp = Lamp()
    taken = lamp.snapshot()
    lamp.spot = vars(lamp).pop("pose")
    for use in (lamp.snapshot, lambda: lamp.restore(taken)):
        with pytest.raises(AttributeError, match="pose"):
            use()
