"""The stimuli of `run.show`: where each is, and when it ends. `app/onsets.py` tells when it was seen."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from xrapp.errors import XrappError
from xrapp.formats import values
from xrapp.snapshot import Snapshot, Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Quat, Vec3
from xrapp.world.panels import facing
from xrapp.world.part import Context, Part
from xrapp.world.parts.stimuli import MAX_LETTERS, MAX_SHOWN, before_the_eyes
from xrapp.world.shapes import colour_of
from xrapp.world.stimulus import Placement, Stimulus, StimulusKind
from xrapp.world.tick import Tick

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_AHEAD = (0.0, 0.0, -1.5)
_USUAL_TICK = 1 / 90


class Order(NamedTuple):
    """The checked arguments of a `show` command."""

    id: str
    number: int
    kind: StimulusKind
    source: str
    position: Vec3 | None
    rotation: Quat | None
    size: Vec3
    colour: Vec3
    placement: Placement
    seconds: float | None


def order_of(**given: Any) -> Order:
    order = Order(**given)
    if order.kind not in get_args(StimulusKind) or order.placement not in get_args(Placement):
        raise XrappError(f"A stimulus cannot be {order.kind!r:.80} on {order.placement!r:.80}.")
    if not isinstance(order.source, str) or not 0 < len(order.source) <= MAX_LETTERS:
        raise XrappError(
            f"text must be a string of 1 to {MAX_LETTERS:,} characters, not {order.source!r:.80}."
        )
    return order._replace(
        id=values.identifier("id", order.id),
        number=int(values.number("number", order.number, 0, 2**32 - 1)),
        position=None if order.position is None else values.numbers("position", order.position, 3),
        rotation=None if order.rotation is None else values.pose_of((0, 0, 0), order.rotation).rotation,
        size=values.numbers("size", order.size, 3, 1e-9, 1e9),
        colour=colour_of(order.colour),
        seconds=None if order.seconds is None else values.number("seconds", order.seconds, 0, 1e6),
    )


def _restored(stored: Snapshot) -> dict[str, tuple[Order, Pose | None, float]]:
    return {
        id: (Order(*frozen(order)), pose and Pose.restored(pose), start)
        for id, (order, pose, start) in stored.items()
    }


class Presentation(Part):
    name = "presentation"
    stored = keys(shown=Via("_shown", _restored))

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._shown: dict[str, tuple[Order, Pose | None, float]] = {}
        """Each with its pose, which is None until its first State, and the time of that."""

    @property
    def is_idle(self) -> bool:
        return not self._shown

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"show": self._show, "hide": self._hide}

    def step(self, tick: Tick) -> None:
        now = tick.frame.time
        for id, (order, pose, start) in list(self._shown.items()):
            if pose is None:
                pose = _first_pose(order, tick)
                self._shown[id] = (order, pose, start)
            # It ends with the frame that is nearest to its time, also after a dropped one.
            elif order.seconds is not None and now - start > order.seconds - min(tick.dt, _USUAL_TICK) / 2:
                del self._shown[id]
                continue
            if order.placement == "head":
                pose = (tick.me.head or Pose((0.0, 1.6, 0.0))) @ pose
            tick.stimuli.append(Stimulus(*order[:4], pose, order.size, order.colour, order.placement, start))

    def _show(self, tick: Tick, **given: Any) -> None:
        order = order_of(**given)
        self._hide(tick, order.id)
        if len(self._shown) >= MAX_SHOWN:
            raise XrappError(f"{MAX_SHOWN:,} are shown already, which is the limit. Hide some.")
        self._shown[order.id] = (order, None, tick.frame.time)

    def _hide(self, tick: Tick, id: str | None = None) -> None:
        for each in list(self._shown) if id is None else [id] * (id in self._shown):
            order, pose, _ = self._shown.pop(each)
            if pose is None:
                tick.report(
                    "stimulus_missed", id=each, number=order.number, drawn=False, reason="hidden at once"
                )


def _first_pose(order: Order, tick: Tick) -> Pose:
    """Return it in the head's space or in the world. Without a rotation, it turns level to the person."""
    if order.placement != "world":
        return Pose(order.position or _AHEAD, order.rotation or _UPRIGHT)
    position = order.position or before_the_eyes(tick.me)
    if order.rotation is not None or (order.kind == "model" and order.position):
        return Pose(position, order.rotation or _UPRIGHT)
    head = tick.me.head or Pose()
    # It is square to the nearest of the world's axes, so that a row of pictures lies in one plane.
    heading = facing(position, (head.position[0], position[1], head.position[2])).heading
    heading = round(heading / (math.pi / 2)) * math.pi / 2 if order.position else head.heading
    return Pose(position, Pose.on_floor(0.0, 0.0, heading).rotation)
