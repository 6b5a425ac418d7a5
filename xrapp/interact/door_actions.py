"""From a technique to what one visitor does at one door: its width, its handle and how far it stands open."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xrapp.interact.arrival import Motion
from xrapp.interact.door_techniques import TECHNIQUES, USUAL_WIDTH, Technique, grip_points
from xrapp.interact.interactable import Refusal, Visitor, touching
from xrapp.interact.leaves import INSET, LEVER_DROP, DoorSpec, Leaf
from xrapp.interact.plan import RETURN_SECONDS, Action, Hold
from xrapp.motion import floor
from xrapp.motion.floor import Complexes
from xrapp.motion.generated.signals import RATE, ease
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Floats

PASSABLE = math.radians(72)
"""A leaf that is this far open needs no hand."""
LEAST_WIDTH = 0.58
"""Metres: the narrowest opening that a person fits through."""
SWUNG = math.radians(95)
_SHUT = math.radians(1)
_WIDE_GAP = 0.64
"""Metres between the edges of two leaves that stand ajar, from which nobody bothers to open them further."""
_LEAST_MOVE = math.radians(14)
_LONGEST_COAST = 0.8
"""Seconds in which a leaf that is let go covers two thirds of the rest of its way, at most."""
_SHOULDER = 0.18
_USUAL_STANCE = Visitor(Motion(0j, 0.0)).stance(1.0)


class _View(NamedTuple):
    """A leaf as one side sees it."""

    leaf: Leaf
    back: complex
    """The unit vector from the door to that side."""

    @property
    def swing(self) -> int:
        """1 if the leaf comes this way, and -1 if it goes away."""
        return 1 if (self.leaf.opening / self.back).real > 0 else -1

    @property
    def handedness(self) -> int:
        """1 for a hinge on the left, and -1 for its mirror image."""
        return 1 if (self.back / self.leaf.along).imag > 0 else -1

    @property
    def facing(self) -> float:
        return floor.heading_of(-self.back)

    def to_world(self, points: Complexes) -> Complexes:
        return self.leaf.hinge + self.leaf.along * points.real + self.back * points.imag

    def corners(self, *points: complex) -> tuple[complex, ...]:
        return tuple(self.to_world(np.array(points, complex)).tolist())

    def hand(self, side: Side) -> Side:
        return side if self.handedness > 0 else Side(1 - side)


def door_actions(
    spec: DoorSpec,
    angles: Sequence[float],
    visitor: Visitor,
    back: complex,
    techniques: Sequence[Technique] = TECHNIQUES,
) -> Iterator[Action]:
    """Yield the ways through a door whose leaves rest at `angles`, from the side that `back` points to."""
    views, then = [_View(leaf, back) for leaf in spec.leaves], visitor.then
    swing, widest = views[0].swing, int(np.argmax(angles))
    wide = [index for index, view in enumerate(views) if view.leaf.width >= LEAST_WIDTH]
    if then and not wide:
        raise Refusal("unreachable: its leaves are too narrow to hold or close")
    pair = len(views) == 2 and spec.width >= LEAST_WIDTH and not then
    gap = abs(views[0].leaf.edge(angles[0]) - views[-1].leaf.edge(angles[-1]))

    def options(kind: str, beyond: float, face: int = 1, below: float = math.inf) -> list[Action]:
        found = [
            _contact(spec, views, indices, angles, visitor, each, beyond)
            for each in (*visitor.techniques, *techniques)
            if (each.kind, each.swing, each.face) == (kind, swing, face)
            for indices in ([(0, 1)] * pair if each.hand is None else [(index,) for index in wide])
            if each.hinge in (0, views[indices[0]].handedness) and (kind != "close" or indices == (widest,))
            if max(angles[i] for i in indices) < below and np.ptp([angles[i] for i in indices]) < 0.35
        ]
        return sorted(found, key=lambda action: _effort(action, visitor))

    for beyond in (1.0, 0.6):  # Where the room behind the door is small, the walk ends early.
        if then == "hold":
            yield from options("hold", beyond)
        elif then == "shut":
            left = "shut" if sum(angle > _SHUT for angle in angles) > 1 else ""
            yield from (replace(action, then=left) for action in options("close", beyond))
        elif then and swing > 0 and angles[widest] >= PASSABLE:
            yield from options("close", beyond, face=-1)
        else:
            found = []
            if pair and (min(angles) >= PASSABLE or gap >= _WIDE_GAP):
                middle = views[0].leaf.to_own(sum(map(Leaf.edge, spec.leaves, angles)) / 2)
                found.append(_passage(spec, views[0], angles, visitor, middle.real, beyond))
            for index in wide:
                if angles[index] >= PASSABLE:
                    found.append(
                        _passage(spec, views[index], angles, visitor, _lane(views[index].leaf), beyond)
                    )
            found += options("pull" if swing > 0 else "push", beyond, below=PASSABLE)
            yield from (replace(action, then=then and ("close" if swing > 0 else "shut")) for action in found)


def trying(spec: DoorSpec, visitor: Visitor, back: complex) -> Iterator[Action]:
    """Yield the ways to try the handle of a locked door. The lever gives a little, twice."""
    for index, leaf in enumerate(spec.leaves):
        view = _View(leaf, back)
        grip = leaf.grip(0.0, view.swing)
        for side in (Side.RIGHT, Side.LEFT):
            palm = (grip.real, spec.handle_height, grip.imag)
            action = touching(visitor, palm, view.facing, view.hand(side), "handle", 0.8)
            assert action.hold is not None
            values = np.zeros((len(action.hold.palms), 2 * len(spec.leaves)))
            lever = 0.5 * np.sin(np.linspace(0, math.tau, len(values))) ** 2
            values[:, len(spec.leaves) + index] = lever
            action.hold.palms[..., 1] -= LEVER_DROP * lever[:, None]
            yield replace(action, failure="locked", values=values)


def _effort(action: Action, visitor: Visitor) -> float:
    """A user's clip is best, then both hands for two leaves, and then the stance that lies on the way.

    One who can pull from beside the door does so, and the hand that carries something is spared.
    """
    hold = action.hold
    assert hold is not None
    way, hands = complex(hold.positions[0]) - visitor.motion.position, np.isfinite(hold.palms[0, :, 0])
    turn = abs(floor.wrap(hold.headings[0] - floor.heading_of(way)))
    retreat = abs(hold.positions[-1] - hold.positions[0]) * (action.kind == "pull")
    busy = 40 * bool(visitor.busy >= 0 and hands[visitor.busy])
    return abs(way) + 0.3 * turn + 4 * retreat + busy - 10 * bool(hands.all()) - 20 * (action.take >= 0)


def _lane(leaf: Leaf) -> float:
    """Return where a person crosses the doorway: a little further from the open leaf than from the jamb."""
    return leaf.width / 2 + 0.03


def _depth(view: _View, beyond: float) -> float:
    """Return how far behind the door the walk ends: where there is room, out of the closing leaf's way."""
    return beyond * (max(view.leaf.width + 0.45, 1.2) if view.swing < 0 else 1.2)


def _passage(
    spec: DoorSpec, view: _View, angles: Sequence[float], visitor: Visitor, lane: float, beyond: float
) -> Action:
    before = min(((visitor.motion.position - spec.place) / view.back).real, 0.3)
    past_edge = max(lane, view.leaf.width * math.cos(max(angles)) + 0.35) if view.swing < 0 else lane
    corners = view.corners(
        complex(lane, before), complex(lane, -0.1), complex(past_edge, -_depth(view, beyond))
    )
    point = (corners[1].real, spec.handle_height, corners[1].imag)
    values = np.array([[*angles, *(0.0 for _ in angles)]])
    return Action("pass", point, view.facing, corners=corners, values=values, leaves=spec.leaves)


def _course(
    technique: Technique, width: float, ajar: float, visitor: Visitor, height: float
) -> tuple[Floats, Complexes, Floats]:
    """Return the leaf's angles, the root and its headings, for a leaf of this width that stands at `ajar`."""
    own, is_captured = technique.angles, technique.take >= 0
    sign = 1 if own[-1] > own[0] else -1
    # A leaf that stands open leaves out the first part. One that is beyond the end turns the whole with it.
    further = max(ajar - own[-1] + _LEAST_MOVE, 0.0) if technique.kind in ("push", "pull") else 0.0
    reached = np.flatnonzero(sign * (own + further - ajar) > -_SHUT)
    cut = int(reached[0]) if len(reached) else int(np.argmax(own > own[-1] - _SHUT))
    cut = min(cut, len(own) - round(0.3 * RATE))
    pace = 1.0 if is_captured else math.sqrt(USUAL_WIDTH / width)
    is_flowing = technique.swing < 0 or not cut
    lag = 0.0 if is_flowing else 0.25 * RATE
    steps = np.arange(round((len(own) - 1 - cut) / pace + lag) + 1.0)
    steps -= lag * (1 - np.exp(-steps / max(lag, 1e-9)))
    frames = cut + steps * (len(own) - 1 - cut) / steps[-1]
    angles: Floats = np.interp(frames, np.arange(len(own)), own)
    offsets = np.interp(frames, np.arange(len(own)), technique.offsets)
    headings: Floats = np.interp(frames, np.arange(len(own)), technique.headings)
    angles = angles * ((USUAL_WIDTH - INSET) / (width - INSET) if is_captured and not cut else 1.0) + further
    turn = technique.swing * further * (technique.hand is not None)
    size = visitor.scale if is_captured else visitor.stance(height) / _USUAL_STANCE
    start = ease(np.arange(len(angles)), 0.0, 0.3 * RATE)
    if sign < 0:
        angles = angles + (ajar - angles[0]) * angles / max(angles[0], 1e-9)
    roots = grip_points(width, technique.swing, technique.face, angles) + offsets * size * np.exp(1j * turn)
    if cut and sign > 0:
        angles = ajar + np.maximum(angles - ajar, 0.0) * start
    return angles, roots, headings - turn


def _forearm_clear(
    technique: Technique, width: float, angles: Floats, roots: Complexes, turns: Floats
) -> int:
    """Return for how many frames a puller's arm stays clear of the leaf's edge."""
    shoulders = roots + _SHOULDER * (2 * (technique.hand or 0) - 1) * np.exp(-1j * turns)
    arm = (shoulders - grip_points(width, 1, 1, angles)) * np.exp(-1j * angles)
    is_round_the_edge = (arm.imag < -0.1 * np.abs(arm.real)) & (angles > angles[0] + _LEAST_MOVE)
    return int(np.append(is_round_the_edge, True).argmax())


def _contact(
    spec: DoorSpec,
    views: list[_View],
    indices: tuple[int, ...],
    angles: Sequence[float],
    visitor: Visitor,
    technique: Technique,
    beyond: float,
) -> Action:
    view, kind, height = views[indices[0]], technique.kind, spec.handle_height
    width, ajar, swing = view.leaf.width, max(angles[i] for i in indices), technique.swing
    held, roots, turns = _course(technique, width, ajar, visitor, height)
    lane = _lane(view.leaf)
    if technique.hand is None:
        # Hands that are far apart reach less far ahead.
        apart = np.maximum(width - grip_points(width, swing, 1, held).real - 0.35, 0.0)
        roots, lane = width + 1j * (roots.imag - 0.7 * apart * (swing > 0)), width
    elif kind == "pull":
        count = _forearm_clear(technique, width, held, roots, turns)
        held, roots, turns = held[:count], roots[:count], turns[:count]
    frames = len(held)
    since = np.arange(1, 3 * round(RATE)) / RATE
    left = max(SWUNG - held[-1], 0.0) * (kind in ("push", "pull"))
    # Friction brings a leaf that is let go to rest wide open.
    coast = min(left / max((held[-1] - held[-2]) * RATE, 1e-6), _LONGEST_COAST) + 1e-9
    whole = np.append(held, held[-1] + left * (1 - np.exp(-since / coast)))
    times = np.arange(len(whole)) / RATE
    lever = (
        ease(times, 0.0, 0.17)
        * ease(whole, 0.4, 0.12)
        * ease(times, times[frames - 1], times[frames - 1] - 0.2)
    )
    values = np.tile(np.array([*angles, *(0.0 for _ in angles)]), (len(whole), 1))
    shown = frames + round(RETURN_SECONDS * RATE) * (kind == "pull" and technique.hand == Side.LEFT)
    palms, normals = np.full((shown, 2, 3), np.nan), np.zeros((shown, 2))
    for index in indices:
        own = views[index]
        values[:, index] = whole + (angles[index] - ajar) * ease(times, 0.6, 0.15)
        values[:, len(angles) + index] = lever
        side, turned = (
            own.hand(Side.LEFT if technique.hand is None else technique.hand),
            values[:shown, index],
        )
        # A puller's hand slips off round the edge, and trails where the leaf has left it.
        after = np.maximum(times[:shown] - times[frames - 1], 0.0)
        turned = np.interp(times[:shown] - after + 0.2 * np.tanh(after / 0.2), times[:shown], turned)
        grips = own.to_world(grip_points(width + 0.3 * ease(after, 0.0, 0.26), swing, technique.face, turned))
        heights = (
            height - LEVER_DROP * lever[:shown] + 0.04 * ease(after, 0.0, 0.12) - 0.14 * ease(after, 0.2, 0.6)
        )
        palms[:, side] = np.column_stack([grips.real, heights, grips.imag])
        normals[:, side] = own.facing + own.handedness * (
            math.pi * (technique.face < 0) - swing * turned + 2.6 * ease(after, 0.0, 0.5)
        )
    end, last = complex(lane, -_depth(view, beyond)), complex(roots[-1])
    if kind == "hold" or (kind == "pull" and visitor.then):
        corners = view.corners()
    elif kind == "close":
        corners = view.corners(last + 0.75j * beyond * technique.face)
    elif swing > 0:
        corners = view.corners(complex(max(lane, last.real - 0.4), 0.35), complex(lane, -0.1), end)
    else:
        corners = view.corners(complex(last.real, min(end.imag, last.imag - 0.2)))
    x, y, z = np.nanmean(palms[0], axis=0).tolist()
    headings = view.facing + view.handedness * turns
    hold = Hold(view.to_world(roots), headings, palms, normals, reach=visitor.level_reach(height))
    facing = (
        view.facing + math.pi * (kind == "close" and technique.face > 0) if corners else float(headings[-1])
    )
    take = technique.take if ajar < _SHUT else -1
    return Action(kind, (x, y, z), facing, hold, corners, values=values, leaves=spec.leaves, take=take)
