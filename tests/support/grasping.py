"""Seeded hands that pick things up and put them down, with tracking noise and losses, and a mug for them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from handovers import TICK, Member, gather, together
from scipy.spatial.transform import Rotation
from simulated_network import SimulatedNetwork
from touching import finger_at

from xrapp.hands.hand import INDEX_TIP, THUMB_TIP
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.world.looks import model_size

TABLE = {"position": [0.0, 0.0], "size": [1.6, 1.2]}
TOP = 0.75
_WIDE = np.radians(
    [(-22, -22, -8, -10), (2, -2, 14, 10), (0, 0, 14, 10), (1, 0, 12, 10), (0, 0, 12, 10)]
).ravel()
_SHUT = np.r_[POSES["pinch"][:8], np.radians([(0, 42, 46, 28), (1, 30, 40, 20), (0, 20, 32, 17)]).ravel()]


def write_mug(path):
    """A hollow mug with a handle to +X, 76 mm wide and 90 mm high, whose origin is under its base."""
    import trimesh

    outline = [(0, 0), (0.038, 0), (0.038, 0.09), (0.034, 0.09), (0.034, 0.006), (0, 0.006)]
    cup = trimesh.creation.revolve(outline, sections=32)
    cup.apply_transform(trimesh.transformations.rotation_matrix(-math.pi / 2, (1, 0, 0)))
    angles = np.linspace(0, 2 * math.pi, 11)
    ring = np.column_stack([0.026 + 0.005 * np.cos(angles), 0.005 * np.sin(angles)])
    ring[-1] = ring[0]
    handle = trimesh.creation.revolve(ring, angle=math.pi, cap=False, sections=12)
    handle.apply_transform(trimesh.transformations.rotation_matrix(-math.pi / 2, (0, 0, 1)))
    handle.apply_translation((0.036, 0.047, 0))
    trimesh.Scene([cup, handle]).export(path)
    return str(path)


def model_prop(id, path, position, **more):
    """A `[[prop]]` as it is once its scene file has been read."""
    return {"id": id, "model": path, "position": position, "size": list(model_size(path, None)), **more}


class Gripper:
    """A hand whose thumb and index finger close along `across` round a point, which they reach `along`."""

    def __init__(self, width, across, along, side=Side.RIGHT, scale=1.0):
        self.side, self.scale = side, scale
        shares = np.linspace(0, 1, 21)
        self._apertures = [-math.dist(*self._tips(share)) for share in shares], shares
        thumb, index = self._tips(self._share(width))
        line, self._middle = index - thumb, (thumb + index) / 2
        from_hand = self._middle - (0, 0, -0.05)
        self._turn = Rotation.align_vectors([across, along], [line, from_hand], [np.inf, 1])[0]

    def at(self, point, aperture):
        """The hand with its tip joints `aperture` metres apart, or as near to that as it can."""
        share = self._share(aperture)
        middle = np.mean(self._tips(share), axis=0)
        wrist = Pose.of(point - self._turn.apply(middle), self._turn.as_quat())
        return from_hinges(self.side, wrist, _WIDE + (_SHUT - _WIDE) * share, self.scale)

    def _share(self, aperture):
        return np.interp(-aperture, *self._apertures)

    def _tips(self, share):
        hand = from_hinges(self.side, Pose(), _WIDE + (_SHUT - _WIDE) * share, self.scale)
        return hand.positions[[THUMB_TIP, INDEX_TIP]].astype(float)


def shaken(hand, rng, metres):
    """Each joint is off by `metres` (SD on each axis), of which half the variance is the whole hand's."""
    joints = hand.joints.copy()
    joints[:, :3] += (rng.normal(size=3) + rng.normal(size=(26, 3))) * metres / math.sqrt(2)
    return replace(hand, joints=joints)


@dataclass
class Carry:
    thing: str
    is_carried: bool
    """Whether it was taken once, never left the hand on the way, and rests within 3 cm of its goal."""
    flew_off: bool
    """Whether it went faster than 1 m/s out of the hand, or left the table."""
    member: Member
    lifted: object
    """The State at the top of the way."""


def carry(seed, mug, noise=0.003):
    """Reach for a cube, a ball or the mug, close on it, carry it 30 cm and put it down."""
    rng, thing = np.random.default_rng(seed), ("cube", "ball", "mug")[seed % 3]
    side, heading = Side(rng.integers(2)), rng.uniform(-math.pi, math.pi)
    turn, slant = Pose.on_floor(0, 0, heading), rng.uniform(0, 0.7)
    if thing == "mug":
        width, height, along = 0.076, 0.055, turn.rotate((0.0, -0.3 * slant, -1.0))
        prop = model_prop("it", mug, [0, TOP, 0], heading=math.degrees(heading) + 90, mass=0.3)
    else:
        width, along = rng.uniform(0.025, 0.07), turn.rotate((0.0, -1.0, -slant))
        height, askew = width / 2, rng.uniform(-10, 10)
        prop = {
            "id": "it",
            "position": [0, TOP + height, 0],
            "heading": math.degrees(heading) + askew,
            "size": width,
        }
        prop["shape"] = "box" if thing == "cube" else "sphere"
    # People stop at the surface that they see, or close on through it.
    shut = width + 0.008 - rng.choice([rng.uniform(0, 0.008), rng.uniform(0, width)])
    wide, across = width + rng.uniform(0.035, 0.06), turn.rotate((2.0 * side - 1, 0.0, 0.0))
    gripper = Gripper(width + 0.008, across, along, side, rng.uniform(0.95, 1.1))
    start = np.array([0, TOP + height, 0]) + rng.uniform(-0.004, 0.004, 3)
    way = np.array(Pose.on_floor(0, 0, rng.uniform(-3, 3)).rotate((0.3, rng.uniform(-0.008, 0.004), 0.0)))
    back = -0.15 * np.divide(along, np.linalg.norm(along))
    closed = 0.5 + rng.uniform(0.15, 0.4)
    down = closed + 0.1 + rng.uniform(0.6, 1.0)
    opened = down + 0.1 + rng.uniform(0.1, 0.3)
    losses = [(at, at + rng.uniform(0.03, 0.25)) for at in rng.uniform(0.1, opened, 2)]
    me, speeds, holders, lifted = Member({"table": [TABLE], "prop": [prop]}), [0.0], [], None
    last = np.array(prop["position"])
    for time in np.arange(0, opened + 1.2, TICK):
        share = ease(time, closed + 0.1, down)
        point = start + way * share + (0, 0.12 * math.sin(math.pi * share), 0)
        point += back * (1 - ease(time, 0, 0.5) + ease(time, opened, opened + 0.4))
        aperture = wide + (shut - wide) * (ease(time, 0.45, closed) - ease(time, down + 0.1, opened))
        hand = (
            None if any(a <= time < b for a, b in losses) else shaken(gripper.at(point, aperture), rng, noise)
        )
        was_held = bool(me.state and me.prop("it").holder)
        state = me.tick(*((hand, None) if side == Side.RIGHT else (None, hand)))
        if not was_held and not me.prop("it").holder:
            speeds.append(math.dist(me.prop("it").pose.position, last) / TICK)
        last = me.prop("it").pose.position
        holders += [me.prop("it").holder] * bool(0.3 < share < 0.95)
        lifted = state if share < 0.5 else lifted
    goal = np.add(prop["position"], way * (1, 0, 1))
    is_upright = thing != "mug" or me.prop("it").pose.rotate((0, 1, 0))[1] > 0.99
    is_there = math.dist(last, goal) < 0.03 and is_upright and not me.prop("it").holder
    is_carried = len(me.heard("prop_grabbed")) == 1 and all(holders) and is_there
    return Carry(thing, is_carried, max(speeds) > 1.0 or last[1] < TOP - 0.01, me, lifted)


def tower(count, size=0.05):
    return [{"id": str(i), "position": [0, TOP + size * (i + 0.5), 0], "size": size} for i in range(count)]


def pile(count, across=2, size=0.05):
    """Cubes in square layers, with 1 mm between neighbours."""
    cells = [(i % across, i // across**2, i // across % across) for i in range(count)]
    places = (np.array(cells) - np.array([1, 0, 1]) * (across - 1) / 2) * (size + 0.001, size, size + 0.001)
    return [
        {"id": str(i), "position": (place + (0, TOP + size / 2, 0)).tolist(), "size": size}
        for i, place in enumerate(places)
    ]


def push_one_pile(seed, props):
    """Two people push at once, on bad Wi-Fi. Return the metres by which they disagree, and that it went."""
    network, rng = SimulatedNetwork(seed), np.random.default_rng(seed)
    members = gather(network, ("ann", "bob"), scene={"table": [TABLE], "prop": props})
    together(network, members, 1.0)
    turns = [Pose.on_floor(0, 0, heading) for heading in (0.0, rng.uniform(1.5, 3.1))]
    aims = [(rng.uniform(-0.03, 0.03), TOP + rng.uniform(0.02, 0.1), rng.uniform(0.1, 0.15)) for _ in turns]
    for time in np.arange(0, 1.6, TICK):
        way = 0.16 * math.sin(math.pi * time / 1.6)
        hands = (finger_at((x, y, z - way)).moved(turn) for (x, y, z), turn in zip(aims, turns))
        together(network, members, TICK, *hands)
    together(network, members, 4.0)
    assert not any(member.state.shared for member in members), "it has not come to rest"
    corners = [
        [
            prop.pose.apply(corner)
            for prop in member.state.props
            for corner in ((0.025,) * 3, (-0.025, 0.025, 0))
        ]
        for member in members
    ]
    moved = max(
        math.dist(now.pose.position, was["position"]) for now, was in zip(members[0].state.props, props)
    )
    return np.linalg.norm(np.subtract(*corners), axis=1).max(), moved
