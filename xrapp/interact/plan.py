"""From what an object asks of a visitor to a plan: where the root and the hands should be, and when."""

from dataclasses import dataclass, field

import numpy as np

from xrapp.interact.arrival import SPEED, Motion, walk
from xrapp.interact.obstacles import BODY, clearance, clearances, find_route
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
_PASSING = 0.3
"""A contact without a hold lasts while the root is within this many metres of the point's plane."""


@dataclass(frozen=True, slots=True, eq=False)
class Hold:
    """The frames of a contact at 60 Hz, in the world. The first is the entry spot, at rest."""

    positions: Complexes
    headings: Floats
    """(H,): the root."""
    palms: Floats
    """(H, 2, 3): the left and the right grip point, or NaN for a hand that stays free."""
    normals: Floats
    """(H, 2): the heading that looks squarely at each hand's surface."""
    fingers: str = "handle"
    """One of `hands.poses.POSES`."""


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    """One way to use an object, as the object prepares it."""

    kind: str
    """Of motion: push, pull, press, duck, or pass for a plain walk."""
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

    stored = keys("kind point first last hands fingers failure course reaches values features")

    @property
    def positions(self) -> Complexes:
        return self.course[:, 0] + 1j * self.course[:, 1]

    @staticmethod
    def restored(snapshot: Snapshot) -> "Plan":
        return Plan(**{str(attribute): frozen(snapshot[key]) for key, attribute in Plan.stored.items()})


def make_plan(start: Motion, action: Action, fixed: Floats, moving: Floats) -> Plan | None:
    """Return a plan that keeps clear of all obstacles, or None. `moving` are those that the action moves."""
    hold, everything = action.hold, np.vstack([fixed, moving])
    if hold is not None and clearances(hold.positions, fixed).min() < _TIGHT:
        return None
    stops = list(action.corners) if hold is None else _lead_in(start, hold, everything)
    corners = [start.position]
    for stop in stops:
        if clearance(stop, stop, everything) < _TIGHT or not (
            leg := find_route(corners[-1], stop, everything)
        ):
            return None
        corners += leg
    least = min(_TIGHT, clearance(start.position, start.position, everything) - 0.03)
    heading = action.facing if hold is None else float(hold.headings[0])
    for haste in (1.0, 0.6):  # A slower walk cuts corners less.
        speed, wait = (action.speed, action.wait) if hold is None else (SPEED, 0.0)
        positions, headings = walk(start, corners[1:], heading, speed * haste, wait)
        if clearances(positions, everything).min() >= least:
            break
    else:
        return None
    if hold is None:
        beyond = ((positions - complex(*action.point[::2])) * floor.turn(-action.facing)).imag
        last = max(int(np.flatnonzero(beyond >= min(-_PASSING, beyond.max()))[-1]), 1)
        first = int(np.flatnonzero(np.append(True, beyond[1:last] >= _PASSING))[-1])
        return _finish(action, positions, headings, first, last)
    first = len(positions) - 1
    positions = np.concatenate([positions[:-1], hold.positions])
    headings = np.concatenate([headings[:-1], hold.headings + (headings[-1] - heading)])
    last = len(positions) - 1
    velocity, turn_rate = ((each[-1] - each[-2]) * RATE for each in (positions, headings))
    leaving = Motion(positions[-1], headings[-1], velocity, turn_rate)
    way_on = walk(
        leaving, list(action.corners) or [leaving.position], action.facing, action.speed, action.wait
    )
    if clearances(way_on[0], fixed).min() < _TIGHT:
        return None
    return _finish(
        action, np.append(positions, way_on[0][1:]), np.append(headings, way_on[1][1:]), first, last
    )


def _lead_in(start: Motion, hold: Hold, obstacles: Floats) -> list[complex]:
    """End with a step towards the object, where there is room for that."""
    entry = complex(hold.positions[0])
    before = entry - 0.3 * floor.AHEAD * floor.turn(hold.headings[0])
    has_room = abs(start.position - entry) > 1.2 and clearance(before, entry, obstacles) >= BODY
    return [before, entry] if has_room else [entry]


def _finish(action: Action, positions: Complexes, headings: Floats, first: int, last: int) -> Plan:
    frames, hold = np.arange(len(positions)), action.hold
    reaches = np.zeros((len(frames), 9))
    hands, path = (False, False), np.tile(action.point, (last - first + 1, 1))
    if hold is not None:
        left, right = np.isfinite(hold.palms[0, :, 0]).tolist()
        hands, path = (left, right), np.nanmean(hold.palms, axis=1)
        held = np.clip(frames, first, last)
        before, after = (first - frames) / RATE, (frames - last) / RATE
        reaches[:, 8] = ease(before, REACH_SECONDS, 0.0) * ease(after, RETURN_SECONDS, 0.06)
        # A hand meets and leaves a handle from above and behind. Away from it, it goes along with the body.
        apart = np.maximum(np.maximum(before, after), 0)
        lift = 0.05 * ease(apart, 0.0, 0.2)
        carried = (positions - positions[held]) * ease(apart, 0.0, 0.3)
        for side in np.flatnonzero(hands):
            palms = hold.palms[held - first, side]
            palms += (hold.palms[-1, side] - hold.palms[-2, side]) * RATE * _coast(after)[:, None]
            moved = carried + 1j * np.exp(-1j * hold.normals[held - first, side]) * 1.2 * lift
            # It draws back as it lets go, which takes it round the edge of a leaf that swings its way.
            inwards = positions[last] - complex(*hold.palms[-1, side, ::2])
            moved += 0.4 * inwards * ease(after, 0.0, 0.3)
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
    )


def _coast(seconds: Floats) -> Floats:
    """Return the way of a hand that lets go at 1 m/s, and soon stops following."""
    return 0.08 * (1 - np.exp(-np.maximum(seconds, 0) / 0.08))
