"""From what an object asks of a visitor to a plan: where the root and the hands should be, and when."""

import math
from dataclasses import dataclass, field

import numpy as np

from xrapp.interact.arrival import SPEED, Motion, walk
from xrapp.interact.leaves import THICKNESS, Leaf
from xrapp.interact.obstacles import BODY, clearance, clearances, find_route, way_out
from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.floor import Complexes
from xrapp.motion.generated.signals import RATE, ease
from xrapp.motion.touches import Touch, describe
from xrapp.snapshot import Snapshot, Stored, frozen, keys
from xrapp.spatial.types import Floats, Vec3

REACH_SECONDS = 0.65
RETURN_SECONDS = 0.6
_TIGHT = 0.18
"""Metres from the root to a surface, below which a plan is no good."""
_ELBOW_ROOM = 0.3
"""Metres that the root keeps from a leaf or a jamb where there is room."""
_MOST_BENT = 0.22
"""Metres by which a technique's path may be moved to fit a door."""
_WAITS = (0.0, 0.12, 0.25, 0.4, 0.6, 0.9)
"""Seconds for which a person may let a leaf swing clear."""
SETTLING_SECONDS = 0.6
"""A leaf that still swings as a plan begins goes as far as its speed would take it in this time."""
_BELL = np.hanning(47) / np.hanning(47).sum()
_PASSING = 0.3
"""A contact without a hold lasts while the root is within this many metres of the point's plane."""


@dataclass(frozen=True, slots=True, eq=False)
class Hold:
    """The frames of a contact at 60 Hz, in the world. The walk arrives moving as the first two do."""

    positions: Complexes
    headings: Floats
    """(H,): the root."""
    palms: Floats
    """(H or more, 2, 3): each grip point, or NaN for a free hand. Further rows lead the hand away."""
    normals: Floats
    """For each of those, the heading that looks squarely at each hand's surface."""
    fingers: str = "handle"
    """One of `hands.poses.POSES`."""
    reach: float = math.inf
    """Metres, measured level, that a shoulder may be from its grip point."""


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    """One way to use an object, as the object prepares it."""

    kind: str
    """Of motion: push, pull, hold, close, press, duck, or pass for a plain walk."""
    point: Vec3
    """The contact point."""
    facing: float
    """The heading that looks squarely at the object."""
    hold: Hold | None = None
    corners: tuple[complex, ...] = ()
    """Where the visitor goes after the hold, or instead of one."""
    wait: float = 0.0
    """Seconds before they set off for those corners."""
    speed: float = SPEED
    values: Floats = field(default_factory=lambda: np.zeros((1, 0)))
    """(V, K): the object's own timeline at 60 Hz from the first contact, for `Interactable.follow_plan`."""
    failure: str = ""
    """Why the interaction fails once it is done, as at a locked door."""
    leaves: tuple[Leaf, ...] = ()
    """The leaves whose angles are the first columns of `values`."""
    then: str = ""
    """What is left to do after it, as `Visitor.then`."""
    take: int = -1
    """The frame of the database that must play as the contact begins, or -1 for whichever matches."""


@dataclass(slots=True, eq=False)
class Plan(Stored):
    """All arrays have one row for each sixtieth of a second."""

    kind: str
    point: Vec3
    first: int
    last: int
    """The frames of the contact."""
    hands: tuple[bool, bool]
    fingers: str
    failure: str
    course: Floats
    """(T, 3): the root's x, z and heading."""
    reaches: Floats
    """(T, 9): for each hand its grip point and its surface's heading, and then how far the hands reach."""
    values: Floats
    """(T, K): the object's timeline."""
    features: Floats
    """(T, 14): as `touches.describe`."""
    leaves: Floats = field(default_factory=lambda: np.zeros((1, 0, 5)))
    """(T, L, 5): the leaves as obstacles."""
    then: str = ""
    take: int = -1

    stored = keys(
        "kind point first last hands fingers failure course reaches values features leaves then take"
    )

    @property
    def positions(self) -> Complexes:
        return self.course[:, 0] + 1j * self.course[:, 1]

    @staticmethod
    def restored(snapshot: Snapshot) -> "Plan":
        return Plan(**{key: frozen(snapshot[key]) for key in Plan.stored if key in snapshot})


def make_plan(start: Motion, action: Action, fixed: Floats, moving: Floats) -> Plan | None:
    """Return a plan that keeps clear of all obstacles, or None. `moving` are those that the action moves."""
    hold = action.hold
    everything = np.vstack([fixed, _leaves(action, 1, 0)[0] if action.leaves else moving])
    if hold is not None and clearances(hold.positions, fixed).min() < _TIGHT:
        return None
    entry = Motion(action.corners[-1], action.facing) if hold is None else _motion(hold, 0, 1)
    stops = list(action.corners) if hold is None else _lead_in(start, entry, everything)
    corners = [start.position]
    for stop in stops:
        if clearance(stop, stop, everything) < _TIGHT or not (
            leg := find_route(corners[-1], stop, everything)
        ):
            return None
        corners += leg
    least = min(_TIGHT, clearance(start.position, start.position, everything) - 0.03)
    for haste in (1.0, 0.6):  # A slower walk cuts corners less.
        speed, wait = (action.speed, action.wait) if hold is None else (SPEED, 0.0)
        positions, headings = walk(start, corners[1:-1], entry, speed * haste, wait)
        if clearances(positions, everything).min() >= least:
            break
    else:
        return None
    if hold is None:
        beyond = ((positions - complex(*action.point[::2])) * floor.turn(-action.facing)).imag
        last = max(int(np.flatnonzero(beyond >= min(-_PASSING, beyond.max()))[-1]), 1)
        first = int(np.flatnonzero(np.append(True, beyond[1:last] >= _PASSING))[-1])
        positions += _bending(action, positions, headings, first, fixed) if action.leaves else 0.0
        return _finish(action, positions, headings, first, last)
    first, laps = len(positions) - 1, headings[-1] - entry.heading
    positions = np.concatenate([positions[:-1], hold.positions])
    headings = np.concatenate([headings[:-1], hold.headings + laps])
    last = len(positions) - 1
    if action.kind != "hold":
        way_on, turns = _way_on(action, hold)
        positions, headings = np.append(positions, way_on[1:]), np.append(headings, turns[1:] + laps)
    if action.leaves:
        positions += (bent := _bending(action, positions, headings, first, fixed))
        if np.abs(bent[first : last + 1]).max() > _MOST_BENT:
            return None
    if clearances(positions[first:], fixed).min() < _TIGHT:
        return None
    return _finish(action, positions, headings, first, last)


def _motion(hold: Hold, frame: int, inwards: int) -> Motion:
    positions, headings = hold.positions[frame::inwards], hold.headings[frame::inwards]
    velocity, turn_rate = ((each[1] - each[0]) * RATE * inwards for each in (positions, headings))
    return Motion(complex(positions[0]), float(headings[0]), complex(velocity), float(turn_rate))


def _lead_in(start: Motion, entry: Motion, obstacles: Floats) -> list[complex]:
    """End with a step towards the object, where there is room for that."""
    before = entry.position - 0.3 * floor.AHEAD * floor.turn(entry.heading) - 0.3 * entry.velocity
    has_room = (
        abs(start.position - entry.position) > 1.2 and clearance(before, entry.position, obstacles) >= BODY
    )
    return [before, entry.position] if has_room else [entry.position]


def _way_on(action: Action, hold: Hold) -> tuple[Complexes, Floats]:
    """Return the walk after the contact, which sets off as soon as the leaves let it."""
    leaving = _motion(hold, -1, -1)
    *corners, end = action.corners or (leaving.position + 0.1 * leaving.velocity,)
    for wait in _WAITS:
        way = walk(leaving, corners, Motion(end, action.facing), action.speed, action.wait + wait)
        leaves = _leaves(action, len(way[0]), 1 - len(hold.positions))
        gaps = [clearance(at, at, rows) for at, rows in zip(way[0][::6].tolist(), leaves[::6])]
        if min(gaps) > min(gaps[0], BODY) - 0.02:
            break
    return way


def _leaves(action: Action, frames: int, first: int) -> Floats:
    """Return the leaves as obstacles (T, L, 5), for a contact that begins at the frame `first`."""
    rows = np.empty((frames, len(action.leaves), 5))
    values = action.values[np.clip(np.arange(frames) - first, 0, len(action.values) - 1)]
    for index, (hinge, along, opening, width) in enumerate(action.leaves):
        edges = hinge + width * (along * np.cos(values[:, index]) + opening * np.sin(values[:, index]))
        rows[:, index] = hinge.real, hinge.imag, 0.0, 0.0, THICKNESS / 2
        rows[:, index, 2], rows[:, index, 3] = edges.real, edges.imag
    return rows


def _bending(action: Action, positions: Complexes, headings: Floats, first: int, fixed: Floats) -> Complexes:
    """Return smooth moves (T,) that make room beside leaves and jambs, and keep the handle in reach."""
    anchors, hold, reach = np.full(len(positions), np.nan, complex), action.hold, math.inf
    if hold is not None:
        held, side = slice(first, first + len(hold.positions)), int(np.isfinite(hold.palms[0, 1, 0]))
        shoulders = (0.36 * side - 0.18) * np.exp(-1j * headings[held])
        anchors[held], reach = floor.flatten(hold.palms[: len(shoulders), side]) - shoulders, hold.reach
    frames = np.arange(len(positions))
    freedom = ease(frames, 0.0, 0.7 * RATE) * ease(frames, first - 2 * RATE, first - RATE)
    leaves, bent = _leaves(action, len(positions), first), np.zeros(len(positions), complex)
    for _ in range(10):
        moves = _bend(positions + bent, anchors, reach, leaves, fixed) * freedom
        if np.abs(moves).max() < 0.004:
            break
        bent += 1.3 * np.convolve(np.pad(moves, len(_BELL) // 2, "edge"), _BELL, "valid") * freedom
    return bent


@kernel
def _bend(positions: Complexes, anchors: Complexes, reach: float, leaves: Floats, fixed: Floats) -> Complexes:
    moves = np.empty(len(positions), np.complex128)
    for t in range(len(positions)):
        moves[t] = way_out(positions[t], _ELBOW_ROOM, fixed) + way_out(positions[t], _ELBOW_ROOM, leaves[t])
        way = anchors[t] - positions[t]
        if abs(way) > reach:
            moves[t] += way * (1 - reach / abs(way))
    return moves


def _finish(action: Action, positions: Complexes, headings: Floats, first: int, last: int) -> Plan:
    frames, hold = np.arange(len(positions)), action.hold
    reaches = np.zeros((len(frames), 9))
    hands, path = (False, False), np.tile(action.point, (last - first + 1, 1))
    if hold is not None:
        left, right = np.isfinite(hold.palms[0, :, 0]).tolist()
        hands, path = (left, right), np.nanmean(hold.palms[: last - first + 1], axis=1)
        led = first + len(hold.palms) - 1
        held = np.clip(frames, first, led)
        before, after = (first - frames) / RATE, (frames - last) / RATE
        reaches[:, 8] = ease(before, REACH_SECONDS, 0.0) * ease(after, RETURN_SECONDS, 0.06)
        if led > last:
            reaches[:, 8] = ease(before, REACH_SECONDS, 0.0) * ease(after, RETURN_SECONDS + 0.3, 0.3)
            after = (frames - led) / RATE
        # A hand meets and leaves a handle from above and behind. Away from it, it goes along with the body.
        apart = np.maximum(np.maximum(before, after), 0)
        lift = 0.05 * ease(apart, 0.0, 0.2)
        carried = (positions - positions[np.minimum(held, frames[-1])]) * ease(apart, 0.0, 0.3)
        for side in np.flatnonzero(hands):
            palms = hold.palms[held - first, side]
            palms += (hold.palms[-1, side] - hold.palms[-2, side]) * RATE * _coast(after)[:, None]
            moved = carried + 1j * np.exp(-1j * hold.normals[held - first, side]) * 1.2 * lift
            inwards = positions[last] - complex(*hold.palms[-1, side, ::2])
            moved += 0.5 * inwards * ease(after, 0.0, 0.3) * (led == last)  # It draws back as it lets go.
            palms += np.column_stack([moved.real, lift, moved.imag])
            reaches[:, 4 * side : 4 * side + 4] = np.column_stack([palms, hold.normals[held - first, side]])
    return Plan(
        action.kind,
        action.point,
        first,
        last,
        hands,
        hold.fingers if hold else "relaxed",
        action.failure,
        np.column_stack([positions.real, positions.imag, headings]),
        reaches,
        action.values[np.clip(frames - first, 0, len(action.values) - 1)],
        describe(Touch(action.kind, first, last, path, hands), positions, headings),
        _leaves(action, len(frames), first),
        action.then,
        action.take,
    )


def _coast(seconds: Floats) -> Floats:
    """Return the way of a hand that lets go at 1 m/s, and soon stops following."""
    return 0.08 * (1 - np.exp(-np.maximum(seconds, 0) / 0.08))
