"""People to send through a room, and the least of a World that a room driver needs."""

import dataclasses

import numpy as np
from bad_link import CLEAR
from simulated_network import SimulatedNetwork

from xrapp.formats.clips.files import read_clips
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.hand import TIPS, ShownHand
from xrapp.hands.hinges import HINGE_RANGES, from_hinges
from xrapp.net.messages import Member
from xrapp.net.peer import Peer, encode_profile
from xrapp.net.pose_codec import encode_pose
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.state import Event, State

TICK = 1 / 90


def random_hand(rng, side=Side.LEFT, place=(0.0, 1.0, 0.0)):
    wrist = Pose.of(place, rng.normal(size=4))
    return from_hinges(side, wrist, rng.uniform(*HINGE_RANGES.T), rng.uniform(0.8, 1.2))


def dancer(time, name="me"):
    """A whole person who walks in a circle and flexes their fingers."""
    stance = Pose.on_floor(2 + np.sin(time), np.cos(time), time)
    body = Body.t_pose()
    body = Body(stance.apply_rows(body.joints), body.offsets)
    angles = HINGE_RANGES @ (0.5, 0.5) + 0.3 * np.sin(3 * time)
    left, right = (ShownHand(from_hinges(side, body.wrist(side), angles)) for side in Side)
    return Person(name, body.eyes, (left, right), body, time)


def captured_people(data):
    """The real Quest capture from just before its hands appear, with a real walk for a body."""
    frames = read_capture(data / "hands" / "quest3_capture.json")
    with_hands = [i for i, frame in enumerate(frames) if any(frame.hands)]
    frames = frames[with_hands[0] - 20 : with_hands[-1] + 20]
    (clip,) = read_clips(sorted((data / "locomotion" / "female1").glob("*_B*"))[2])
    return [
        Person(
            "me",
            frame.head,
            tuple(ShownHand(hand) if hand else None for hand in frame.hands),
            clip.body(i // 3 % len(clip)),
            frame.time - frames[0].time,
        )
        for i, frame in enumerate(frames)
    ]


def shown_from(data, offsets=humanoid.DEFAULT_OFFSETS):
    peer = Peer(Member(0, "ann", False, "a"))
    peer.take_profile(encode_profile(offsets, ""))
    peer.take_pose(data, 0.0)
    return peer.show(0.0)


def hand_bytes(hand):
    """Return a hand's size on the wire, without the two bytes that say how it is shown."""
    hands = (None, ShownHand(hand)) if hand.side else (ShownHand(hand), None)
    pose = encode_pose(0.0, 0.0, Person("", hands=hands))
    anchor = 6 * bool(pose[12] & 4)
    return len(pose) - len(encode_pose(0.0, 0.0, Person(""))) - anchor - 2


def through_the_wire(person):
    offsets = person.body.offsets if person.body else humanoid.DEFAULT_OFFSETS
    return shown_from(encode_pose(0.0, 1.5, person), offsets)


def fingertip_errors(sent, shown):
    """Return metres from each shown fingertip to the sender's at the time shown, linear between ticks."""
    times, errors = np.array([person.time for person in sent]), []
    for side in Side:
        tips = np.array(
            [
                p.hands[side].hand.positions[TIPS, :] if p.hands[side] else np.full((5, 3), np.nan)
                for p in sent
            ]
        )
        for person in shown:
            if person.hands[side]:
                i = np.clip(np.searchsorted(times, person.time + 1e-5) - 1, 0, len(times) - 2)
                share = (person.time - times[i]) / (times[i + 1] - times[i])
                # A hand is shown until the pose that lacks it is due.
                ends = [
                    each for each in tips[[i, i + 1, *range(i - 1, i - 9, -1)]] if np.isfinite(each).all()
                ]
                is_between = np.isfinite(tips[i : i + 2]).all()
                truth = ends[0] + (ends[1] - ends[0]) * share if is_between else ends[0]
                errors += list(np.linalg.norm(person.hands[side].hand.positions[TIPS, :] - truth, axis=1))
    return np.array(errors)


def turn_errors(a, b):
    """Degrees between the rotations in two arrays of poses."""
    return np.degrees(quat.angle_between(quat.normalize(a[..., 3:]), quat.normalize(b[..., 3:])))


class Player:
    """Ticks a room driver, and keeps the World's side of the contract for shared objects."""

    def __init__(self, driver):
        self.driver, self.name = driver, driver.session.request.name
        self.commands, self.mine, self.frame = [], {}, Frame(0.0)
        self._events = []

    def tick(self, time, me=None):
        self.frame = Frame(time)
        self.driver.read(self.frame)
        self.commands += [(command.name, command.arguments) for command in self.frame.commands]
        for word in self.frame.shared:
            if word.id in self.mine and word.owner != self.name and word.grab >= self.mine[word.id].grab:
                del self.mine[word.id]
        me = dataclasses.replace(me, name=self.name) if me else Person(self.name)
        events, self._events = tuple(self._events), []
        self.driver.observe(State(time, Pose(), me, events=events, shared=tuple(self.mine.values())))
        return self.frame

    def emit(self, name, /, **data):
        self._events.append(Event.of(name, **data))

    def say(self, data, topic="chat"):
        self.emit("message_sent", topic=topic, data=data)

    def grab(self, id, values=(0.0,), passable=False):
        word = self.word(id)
        self.mine[id] = SharedObject(id, self.name, values, True, (word.grab if word else 0) + 1, passable)

    def move(self, id, **changes):
        self.mine[id] = dataclasses.replace(self.mine[id], **changes)

    def word(self, id):
        return next((word for word in self.frame.shared if word.id == id), None)

    def got(self, command):
        return [arguments for name, arguments in self.commands if name == command]

    @property
    def heard(self):
        return [arguments["data"] for arguments in self.got("message")]

    @property
    def sees(self):
        return sorted(person.name for person in self.frame.peers)


def play(network, players, seconds, person=None):
    """Tick everyone on a `SimulatedNetwork`. `person(time)` is what they all look like."""
    for _ in range(round(seconds / TICK)):
        network.advance(TICK)
        for player in players:
            time = player.driver.port.now()
            player.tick(time, person and person(time))


def show_through(people, weather, seed=0, sender_weather=CLEAR):
    """Send `people`, each at its `time`, and return what a receiver with `weather` shows at those times."""
    network = SimulatedNetwork(seed)
    sender, receiver = (
        Player(network.join("ann", sender_weather)),
        Player(network.join("bob", weather, clock_offset=3600)),
    )
    start, shown = network.time, []
    for person in people:
        network.advance(start + person.time - network.time)
        sender.tick(person.time, person)
        shown += receiver.tick(person.time).peers
    return shown


def race_for_doors(weather, doors, seed):
    """Two people grab each door within 50 ms. Return each door's winner, or None if anyone disagrees."""
    network, rng = SimulatedNetwork(seed), np.random.default_rng(seed)
    players = [Player(network.join(name, weather)) for name in ("ann", "bob", "watcher")]
    ticks = rng.integers(0, 5, (doors, 2)) + np.arange(doors)[:, None]
    for tick in range(ticks.max() + 1):
        for door, racer in np.argwhere(ticks == tick):
            players[racer].grab(f"door{door}")
        play(network, players, TICK)
    play(network, players, 2.5)
    winners = []
    for door in (f"door{door}" for door in range(doors)):
        owners = {word.owner if (word := player.word(door)) else None for player in players}
        holders = [player.name for player in players if door in player.mine]
        winners.append(holders[0] if holders == list(owners) and len(holders) == 1 else None)
    return winners
