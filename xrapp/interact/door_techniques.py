"""The ways in which a person opens a hinged door and goes through it.

Each is told for a hinge on the person's left, in a space with the hinge at 0, the closed leaf along +x and
the person on the +z side. The body's place is given from the handle, so it can reach any width of door.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xrapp.interact.interactable import Visitor, touching
from xrapp.interact.leaves import INSET, STANDOFF, DoorSpec, Leaf
from xrapp.interact.plan import Action, Hold
from xrapp.motion import floor
from xrapp.motion.floor import Complexes
from xrapp.motion.generated.signals import RATE
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Floats

PASSABLE = math.radians(72)
"""A leaf that is this far open needs no hand."""
_SWUNG = math.radians(95)
_GRASP_SECONDS = 0.15
LEAST_WIDTH = 0.58
"""Metres: the narrowest opening that a person fits through."""
_WIDE_GAP = 0.64
"""Metres between the edges of two leaves that stand ajar, from which nobody bothers to open them further."""


class Technique(NamedTuple):
    kind: str
    hand: Side | None
    """None takes a double door's two handles."""
    release: float
    """Degrees at which the hand lets go, and the leaf swings on."""
    seconds: float
    """From closed to that angle, for a leaf of 0.9 m."""
    offsets: tuple[complex, complex, complex]
    """The root from the grip point, with the leaf closed, half way, and at `release`."""
    headings: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Degrees to the left at the same three moments."""
    wait: float = 0.0
    """Seconds for which the person then lets the leaf swing clear."""


TECHNIQUES = (
    Technique("push", Side.RIGHT, 56, 1.1, (-0.17 + 0.36j, -0.15 + 0.37j, 0.02 + 0.38j), (0, 8, 18)),
    Technique("push", Side.LEFT, 62, 1.15, (-0.09 + 0.34j, -0.14 + 0.35j, 0.04 + 0.35j), (-24, -18, 0)),
    Technique("pull", Side.LEFT, 42, 0.9, (0.21 + 0.32j, 0.33 + 0.23j, 0.41 + 0.08j), (22, 36, 46), 0.15),
    Technique("pull", Side.RIGHT, 46, 1.1, (-0.14 + 0.36j, -0.04 + 0.37j, 0.08 + 0.37j), (0, 20, 42), 0.25),
    Technique("push", None, 42, 1.0, (0.38j, 0.37j, 0.35j)),
    Technique("pull", None, 42, 1.1, (0.38j, 0.37j, 0.33j), wait=0.35),
)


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
        return tuple(self.to_world(np.array(points)).tolist())

    def grips(self, angles: Floats) -> Complexes:
        return complex(self.leaf.width - INSET, STANDOFF) * np.exp(1j * self.swing * angles)

    def hand(self, side: Side) -> Side:
        return side if self.handedness > 0 else Side(1 - side)


def door_actions(
    spec: DoorSpec,
    angles: Sequence[float],
    visitor: Visitor,
    back: complex,
    techniques: Sequence[Technique] = TECHNIQUES,
) -> Iterator[Action]:
    """Yield the ways through a door whose leaves stand at `angles`, from the side that `back` points to."""
    views = [_View(leaf, back) for leaf in spec.leaves]
    kind = "pull" if views[0].swing > 0 else "push"
    pair = len(views) == 2 and spec.width >= LEAST_WIDTH
    wide = [index for index, view in enumerate(views) if view.leaf.width >= LEAST_WIDTH]
    gap = abs(views[0].leaf.edge(angles[0]) - views[-1].leaf.edge(angles[-1]))
    for beyond in (1.0, 0.6):  # Where the room behind the door is small, the walk ends early.
        if pair and (min(angles) >= PASSABLE or gap >= _WIDE_GAP):
            middle = views[0].leaf.to_own(
                spec.leaves[0].edge(angles[0]) / 2 + spec.leaves[1].edge(angles[1]) / 2
            )
            yield _passage(spec, views[0], angles, visitor, middle.real, beyond)
        for index in wide:
            if angles[index] >= PASSABLE:
                yield _passage(spec, views[index], angles, visitor, _lane(views[index].leaf), beyond)
        options = [
            _opening(spec, views, indices, angles, visitor, technique, beyond)
            for technique in techniques
            if technique.kind == kind
            for indices in ([(0, 1)] * pair if technique.hand is None else [(index,) for index in wide])
            if max(angles[i] for i in indices) < PASSABLE and np.ptp([angles[i] for i in indices]) < 0.35
        ]
        yield from sorted(options, key=lambda action: _effort(action, visitor))


def trying(spec: DoorSpec, visitor: Visitor, back: complex) -> Iterator[Action]:
    """Yield the ways to try the handle of a locked door."""
    for leaf in spec.leaves:
        view = _View(leaf, back)
        grip = leaf.grip(0.0, view.swing)
        for side in (Side.RIGHT, Side.LEFT):
            palm = (grip.real, spec.handle_height, grip.imag)
            yield replace(
                touching(visitor, palm, view.facing, view.hand(side), "handle", 0.8), failure="locked"
            )


def _effort(action: Action, visitor: Visitor) -> float:
    """Both hands are best for two leaves. Otherwise, the stance that lies most nearly on the way is."""
    assert action.hold is not None
    way = complex(action.hold.positions[0]) - visitor.motion.position
    turn = abs(floor.wrap(action.hold.headings[0] - floor.heading_of(way)))
    return abs(way) + 0.3 * turn - 10 * bool(np.isfinite(action.hold.palms[0]).all())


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
    return Action("pass", point, view.facing, corners=corners, values=np.array([angles]))


def _opening(
    spec: DoorSpec,
    views: list[_View],
    indices: tuple[int, ...],
    angles: Sequence[float],
    visitor: Visitor,
    technique: Technique,
    beyond: float,
) -> Action:
    view = views[indices[0]]
    width, ajar = view.leaf.width, max(angles[i] for i in indices)
    nominal = math.radians(technique.release)
    release = max(nominal, ajar + math.radians(8 if technique.hand is None else 14))
    seconds = technique.seconds * math.sqrt(width / 0.9) * (0.4 + 0.6 * (release - ajar) / nominal)
    frames = round((_GRASP_SECONDS + seconds) * RATE) + 1
    times = np.arange(frames + 3 * round(RATE)) / RATE - (frames - 1) / RATE
    share = np.clip(1 + times / seconds, 0, 1)
    values = np.tile(np.array(angles, float), (len(times), 1))
    palms, normals = np.full((frames, 2, 3), np.nan), np.zeros((frames, 2))
    for index in indices:
        # The hand speeds the leaf up, and then friction brings it to rest wide open.
        turned, left = release - angles[index], _SWUNG - release
        coast = left * (1 - np.exp(-np.maximum(times, 0) * 1.5 * turned / seconds / left))
        values[:, index] += turned * share**2 * (1.5 - 0.5 * share) + coast
        own, held = views[index], values[:frames, index]
        side, grips = (
            own.hand(Side.LEFT if technique.hand is None else technique.hand),
            own.to_world(own.grips(held)),
        )
        palms[:, side] = np.column_stack([grips.real, np.full(frames, spec.handle_height), grips.imag])
        normals[:, side] = own.facing - own.handedness * own.swing * held
    mean = values[:frames, indices].mean(axis=1)
    # A parabola through the three stances, whose last turns on with a leaf that began wide open.
    phase, further = np.minimum(mean / nominal, 1.0), view.swing * np.maximum(mean - nominal, 0.0)
    shares = np.column_stack(
        [(2 * phase - 1) * (phase - 1), 4 * phase * (1 - phase), phase * (2 * phase - 1)]
    )
    further *= technique.hand is not None
    stance = shares @ np.array(technique.offsets) * np.exp(1j * further)
    roots = view.grips(mean) + stance * visitor.stance(spec.handle_height)
    lane = _lane(view.leaf)
    if technique.hand is None:
        # Hands that are far apart reach less far ahead.
        apart = np.maximum(width - view.grips(mean).real - 0.35, 0.0)
        roots, lane = width + 1j * (roots.imag - 0.7 * apart), width
    headings = view.facing + view.handedness * (np.radians(shares @ np.array(technique.headings)) - further)
    end = complex(lane, -_depth(view, beyond))
    if view.swing > 0:
        corners = view.corners(complex(max(lane, roots[-1].real - 0.4), 0.35), complex(lane, -0.1), end)
    else:
        corners = view.corners(complex(roots[-1].real, min(end.imag, roots[-1].imag - 0.2)))
    x, y, z = np.nanmean(palms[0], axis=0).tolist()
    hold = Hold(view.to_world(roots), headings, palms, normals)
    return Action(technique.kind, (x, y, z), view.facing, hold, corners, technique.wait, values=values)
