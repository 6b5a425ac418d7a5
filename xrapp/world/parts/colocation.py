"""Lining up headsets in one physical room: everyone touches the same two points.

Each person moves their own origin so that the points lie about an agreed spot in the world. Nobody is the
reference, so it does not matter who finishes first. The residual is what then differs between their points.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.values import number, numbers
from xrapp.hands.hand import INDEX_TIP, Gesture, HandStatus
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.part import Context, Part
from xrapp.world.parts.stimuli import before_the_eyes
from xrapp.world.shapes import Label, Shape
from xrapp.world.tick import Tick

DWELL_SECONDS = 1.0
LEAST_APART = 0.3
"""Metres between the points, seen from above. Nearer ones would leave the heading to chance."""

_STILL = 0.01
_RESULT_SECONDS = 8.0
_GREEN = (0.3, 0.9, 0.4)


class Colocation(Part):
    name = "colocation"
    stored = keys(
        goal=Via("_goal", list),
        touched=Via("_touched", lambda points: list(frozen(points))),
        dwells="_dwells",
        points="_points",
        origin=Via("_origin", Pose.restored),
        result=["_result", "_shown_until"],
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._goal: list[float] | None = None
        """While the person is touching: the world's x and z for the middle, and the heading."""
        self._touched: list[Vec3] = []
        """In tracking space."""
        self._dwells: list[list[float]] = [[], []]
        """By Side: the seconds and the ticks for which the fingertip has been still, and its mean place."""
        self._points: dict[str, list[Vec3]] = {}
        """Of all who have lined up, in the world."""
        self._origin: Pose | None = None
        """While it holds."""
        self._result, self._shown_until = "", -math.inf

    @property
    def is_idle(self) -> bool:
        return self._goal is None and self._origin is None and self._shown_until == -math.inf

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"colocate": self._ask}

    def step(self, tick: Tick) -> None:
        for event in tuple(tick.events):
            if event.name.startswith("colocation_"):
                with suppress(XrappError, KeyError, TypeError, ValueError):
                    self._hear(tick, event.name, event.data)
        if self._goal is not None:
            self._watch(tick, self._goal)
        elif self._origin is not None and self._origin != self.world.me.origin:
            self._origin = None
            self._points.pop(tick.me.name, None)
            tick.say("colocation_lost")
            self._tell(tick, "You have moved the world, and are no longer lined up")
        if tick.frame.time < self._shown_until:
            tick.labels.append(Label(self._result, before_the_eyes(tick.me, -0.3)))

    def _ask(self, tick: Tick, x: float = 0.0, z: float = 0.0, heading: float = 0.0) -> None:
        tick.say("colocation_asked", x=number("x", x), z=number("z", z), heading=number("heading", heading))

    def _hear(self, tick: Tick, name: str, data: dict[str, Any]) -> None:
        if name == "colocation_asked":
            goal = [number(key, data[key]) for key in ("x", "z", "heading")]
            self._goal, self._origin = None if self.world.observer else goal, None
            self._touched, self._dwells, self._points = [], [[], []], {}
        elif name == "colocation_done":
            first, second = data["points"]
            self._points[data["person"]] = [numbers("point", point, 3) for point in (first, second)]
            self._compare(tick, [data["person"]])
        elif name == "colocation_lost":
            self._points.pop(data["person"], None)

    def _watch(self, tick: Tick, goal: list[float]) -> None:
        origin = self.world.me.origin
        for side in Side:
            self._dwell(tick, side)
        seconds, _, x, y, z = max(self._dwells) or (0.0,) * 5
        if seconds >= DWELL_SECONDS:
            self._touched.append((x, y, z))
            self._dwells = [[], []]
            tick.say("colocation_touch", point=len(self._touched))
        elif seconds:
            tick.shapes.append(_ball(origin.apply((x, y, z)), 0.03 * seconds / DWELL_SECONDS))
        if len(self._touched) == 2:
            self._line_up(tick, Pose.on_floor(*goal))
            return
        tick.shapes += [_ball(origin.apply(point), 0.03) for point in self._touched]
        which = "second" if self._touched else "first"
        self._tell(tick, f"Point at the {which} mark, touch it and hold still")

    def _dwell(self, tick: Tick, side: Side) -> None:
        shown, dwell = tick.me.real_hands[side], self._dwells[side]
        self._dwells[side] = []
        if (
            not shown
            or shown.status == HandStatus.LOST
            or not shown.gestures & (Gesture.POINT | Gesture.PINCH)
        ):
            return
        tip = self.world.me.origin.inverse().apply(shown.hand.positions[INDEX_TIP].tolist())
        if any(math.dist(tip[::2], point[::2]) < LEAST_APART for point in self._touched):
            return
        if not dwell or math.dist(tip, dwell[2:]) > _STILL:
            self._dwells[side] = [0.0, 1, *tip]
            return
        seconds, count, *mean = dwell
        mean = [old + (new - old) / (count + 1) for old, new in zip(mean, tip)]
        self._dwells[side] = [seconds + min(tick.dt, 0.1), count + 1, *mean]

    def _line_up(self, tick: Tick, goal: Pose) -> None:
        (ax, _, az), (bx, _, bz) = self._touched
        middle = Pose.on_floor((ax + bx) / 2, (az + bz) / 2, math.atan2(az - bz, bx - ax))
        me, origin = self.world.me, goal @ middle.inverse()
        move = origin @ me.origin.inverse()
        me.move_origin(origin)
        _carry_person(tick, move, me.jumps)
        self._goal, self._origin = None, origin
        points = self._points[tick.me.name] = [origin.apply(point) for point in self._touched]
        tick.say("origin_jump", cause="colocate", position=origin.position, heading=origin.heading)
        tick.say("colocation_done", points=points)
        self._tell(tick, "Lined up")
        self._compare(tick, [name for name in self._points if name != tick.me.name])

    def _compare(self, tick: Tick, others: list[str]) -> None:
        mine = self._points.get(tick.me.name)
        if mine is None or not others:
            return
        residuals = {
            name: _residual(mine, points) for name, points in self._points.items() if points is not mine
        }
        for name in others:
            tick.say("colocation_residual", other=name, metres=residuals[name])
        listed = ", ".join(f"{1000 * metres:.0f} mm from {name}" for name, metres in residuals.items())
        self._tell(tick, f"Lined up: {listed}")

    def _tell(self, tick: Tick, text: str) -> None:
        self._result, self._shown_until = text, tick.frame.time + _RESULT_SECONDS


def _residual(mine: list[Vec3], theirs: list[Vec3]) -> float:
    """Return the root mean square of the metres between two people's points."""
    return float(np.linalg.norm(np.subtract(mine, theirs))) / math.sqrt(len(mine))


def _ball(position: Vec3, size: float) -> Shape:
    return Shape("sphere", Pose(position), (size, size, size), _GREEN)


def _carry_person(tick: Tick, move: Pose, jumps: int) -> None:
    """The person was sensed before the origin moved, and this tick's State must agree with itself."""
    me = tick.me
    left, right, *real = (
        shown and replace(shown, hand=shown.hand.moved(move)) for shown in (*me.hands, *me.real_hands)
    )
    me.undistorted = me.undistorted and (real[0], real[1])
    body = me.body and Body(move.apply_rows(me.body.joints), me.body.offsets, me.body.source)
    tick.me = replace(me, head=me.head and move @ me.head, hands=(left, right), body=body, jumps=jumps)
