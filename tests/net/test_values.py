"""What a room holds for those who were not there: its props, and the values that scripts share."""

import itertools

import pytest
from bad_link import CLEAR, Weather
from handovers import Member, gather
from simulated_network import SimulatedNetwork

from xrapp.errors import XrappWarning
from xrapp.net import values
from xrapp.net.values import ValueTable
from xrapp.world.parts.room import Room

pytestmark = pytest.mark.filterwarnings("ignore:The host or relay")
LOOK = {"shape": "box", "size": [0.1, 0.1, 0.1], "colour": [1, 0, 0], "rotation": [0, 0, 0, 1]}
DEAD = Weather(loss=1.0)


def pass_time(network, members, seconds):
    for _ in range(2 * seconds):
        network.advance(0.5)
        for member in members:
            member.tick()


def ids(member):
    return sorted(prop.id for prop in member.state.props)


def shared(member):
    return member.world.part(Room).shared


@pytest.mark.parametrize("meanwhile", ["nothing", "the relay restarts", "the remover leaves"])
def test_a_prop_that_was_removed_while_someone_was_away_stays_removed(meanwhile):
    network = SimulatedNetwork()
    members = ann, bob = gather(network, ("ann", "bob"), CLEAR)
    ann.send("add_prop", id="ball", position=[1, 1, 1], **LOOK)
    pass_time(network, members, 1)
    bob.driver.port.weather = DEAD
    pass_time(network, members, 11)
    for id in ("ball", "cube"):
        ann.send("remove_prop", id=id)
    bob.send("add_prop", id="cone", position=[2, 1, 1], **LOOK)
    pass_time(network, members, 1)
    if meanwhile == "the relay restarts":
        network.restart_relay()
    elif meanwhile == "the remover leaves":
        members.pop(0).driver.close()
    bob.driver.port.weather = CLEAR
    pass_time(network, members, 4)
    members.append(Member(None, "late", network.join("late")))
    pass_time(network, members, 1)
    assert [ids(member) for member in members] == [["cone"]] * len(members)


def test_a_late_joiner_has_the_shared_values_in_its_first_tick():
    network = SimulatedNetwork()
    (ann,) = gather(network, ("ann",), CLEAR)
    ann.send("share", trial=1, phase="practice")
    ann.send("share", trial=2, phase=None)
    pass_time(network, [ann], 1)
    late = Member(None, "late", network.join("late"))
    late.tick()
    assert shared(late) == shared(ann) == {"trial": "2"}


def test_the_next_study_in_a_room_starts_afresh_though_someone_crashed_in_the_last():
    network = SimulatedNetwork()
    (ann,) = gather(network, ("ann",), CLEAR)
    ann.send("share", trial=7)
    ann.send("remove_prop", id="cube")
    pass_time(network, [ann], 1)
    ann.driver.port.close()
    network.advance(11)
    (again,) = gather(network, ("ann",), CLEAR)
    pass_time(network, [again], 1)
    assert (shared(again), ids(again)) == ({}, ["cube"])


def test_two_who_set_one_value_at_once_agree():
    network = SimulatedNetwork()
    members = ann, bob = gather(network, ("ann", "bob"), CLEAR)
    ann.send("share", turn="ann")
    ann.tick()
    network.advance(0.01)
    bob.send("share", turn="bob")  # The same tick also brings ann's.
    pass_time(network, members, 1)
    assert shared(ann) == shared(bob) == {"turn": '"bob"'}


def test_tables_agree_whatever_the_order():
    source = ValueTable()
    changes = []
    for time, data in ((5.0, 1), (2.0, None), (2.0, 3), (9.0, None)):
        source.change("key", data, time, bytes(8))
        changes.append(source.values["key"])
    for order in itertools.permutations(changes):
        table = ValueTable()
        for value in order:
            table.take(value)
        assert table.values == source.values and table.values["key"].data is None


def test_a_table_is_bounded_and_its_writer_hears_of_it(monkeypatch):
    monkeypatch.setattr(values, "MAX_REMOVED", 3)
    table = ValueTable()
    for i in range(10):
        table.change(str(i), None, 0.0, bytes(8))
    assert list(table.values) == ["7", "8", "9"]
    monkeypatch.setattr(values, "MAX_BYTES", 100)
    (ann,) = gather(SimulatedNetwork(), ("ann",), CLEAR)
    ann.send("share", text="x" * 200)
    with pytest.warns(XrappWarning, match="does not share 'shared/text'"):
        ann.tick()
