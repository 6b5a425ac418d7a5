import math

import numpy as np
import pytest
from bad_link import BAD_WIFI
from character_trials import character, order, person
from door_trials import trial
from handovers import Member, gather, together
from simulated_network import SimulatedNetwork
from takes import arrays

from xrapp.motion.generated.library import default_library
from xrapp.recording.header import Header
from xrapp.recording.recorder import Recorder
from xrapp.tools.offline import load
from xrapp.world.world import World

SCENE = {"character": [character("Ada", 0.0, -4.0, 180)]}
ADDED = {"name": "Ada", "position": [0.0, -4.0], "heading": 180.0, "avatar": "ada", "name_tag": False}


def direct(member, *arguments, **values):
    member.send("direct", **order("Ada", *arguments, **values).arguments)


def owners(members):
    return [each.name for each in members if any(item.id == "character/Ada" for item in each.state.shared)]


def test_one_member_owns_a_character_and_all_see_the_same_and_may_direct_it():
    network = SimulatedNetwork(1)
    members = gather(network, ("ann", "bob"), scene=SCENE)
    together(network, members, 1.5)
    (owner,) = (each for each in members if each.name in owners(members))
    other = next(each for each in members if each is not owner)
    direct(other, "walk_to", target=[3.0, -2.0])
    direct(other, "point_at", 2, target=[9.0, 1.0, 0.0])
    sent, seen = [], []
    for _ in range(450):
        together(network, members, 1 / 90)
        sent.append(person(owner.state)), seen.append(person(other.state))
    times, joints = [each.time for each in sent], np.array([each.body.positions.ravel() for each in sent])
    for shown in seen[30::10]:
        true = [np.interp(shown.time, times, column) for column in joints.T]
        assert np.abs(shown.body.positions.ravel() - true).max() < 0.02
    assert any(any(each.hands) for each in seen) and owners(members) == [owner.name]
    assert [[data["person"] for data in each.heard("character_arrived")] for each in members] == [["Ada"]] * 2


@pytest.mark.parametrize("is_added", [False, True])
def test_another_member_goes_on_when_the_owner_leaves(is_added):
    network, scene = SimulatedNetwork(2), {} if is_added else SCENE
    (ann,) = gather(network, ["ann"], scene=scene)
    if is_added:
        ann.send("add_character", **ADDED)
    direct(ann, "walk_to", target=[5.0, -4.0])
    together(network, [ann], 1)
    rest = gather(network, ("bob", "cyd"), scene=scene)
    if is_added:
        rest[0].send("add_character", **ADDED)
    together(network, [ann, *rest], 2)
    assert owners([ann, *rest]) == ["ann"] and person(rest[1].state).name_tag != is_added
    ann.driver.close()
    hips = []
    for _ in range(420):
        together(network, rest, 1 / 90)
        hips.append([person(each.state).body.positions[0] for each in rest])
    assert len(owners(rest)) == 1 and np.linalg.norm(np.diff(hips, axis=0), axis=-1).max() < 0.1
    assert all(math.dist(each[::2], (5, -4)) < 0.05 for each in hips[-1])
    assert [len(each.heard("character_arrived")) for each in rest] == [1, 1]
    rest[0].send("remove_character", name="Ada")
    together(network, rest, 1)
    assert [len(each.state.others) for each in rest] == [1, 1]


def test_sitter_stays_seated_under_a_new_owner():
    network, scene = (
        SimulatedNetwork(4),
        SCENE | {"seat": [{"id": "chair", "position": [0, -4.6], "heading": 180}]},
    )
    (ann,) = gather(network, ["ann"], scene=scene)
    direct(ann, "sit", id="chair")
    together(network, [ann], 3)
    (bob,) = gather(network, ["bob"], scene=scene)
    together(network, [ann, bob], 1.5)
    ann.driver.close()
    together(network, [bob], 1)
    assert owners([bob]) == ["bob"]
    assert person(bob.state).body.positions[0] == pytest.approx((0, 0.56, -4.6), abs=0.02)


def test_merge_has_the_character_from_its_owner_and_each_of_its_events_once(tmp_path):
    network, scene = SimulatedNetwork(3), SCENE | {"door": [trial(position=[0, -2]).door]}
    ann = Member(scene, "ann", network.join("ann", BAD_WIFI))
    together(network, [ann], 0.3)
    bob = Member(scene, "bob", network.join("bob", BAD_WIFI))
    direct(ann, "interact", id="front")
    recorders = []
    for each in (ann, bob):
        header = Header("0", network.time, each.time, each.name, each.world.scene.source, {}, {})
        recorders.append(Recorder(tmp_path / f"{each.name}.mcap", header))
        recorders[-1].before_step(each.world.snapshot)
    start = bob.world.snapshot()
    for _ in range(720):
        together(network, [ann, bob], 1 / 90)
        for each, recorder in zip((ann, bob), recorders):
            recorder.after_step(each.frames[-1], each.state)
    for recorder in recorders:
        recorder.close()
    merged, own = load(tmp_path / "bob.mcap", tmp_path / "ann.mcap"), arrays(tmp_path / "ann.mcap")
    names = merged["events/name"].tolist()
    assert names.count("door_grabbed") == names.count("character_interaction_end") == 1
    assert set(merged["sources/file"][merged["sources/person"] == "Ada"]) == {"ann.mcap"}
    true = np.interp(merged["room_time"], own["room_time"], own["peer/Ada/body/positions"][:, 0, 2])
    assert np.nanmax(np.abs(merged["peer/Ada/body/positions"][:, 0, 2] - true)) < 0.02
    again = World(bob.world.scene, default_library(), "bob")
    again.restore(start)
    last = [again.step(frame) for frame in bob.frames][-1]
    assert np.array_equal(person(last).body.joints, person(bob.state).body.joints)
