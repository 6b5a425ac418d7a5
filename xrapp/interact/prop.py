"""One prop: where it is, what moves it, and how it follows the room when someone else does."""

import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from xrapp.interact.ownership import Ownership
from xrapp.interact.prop_shape import Form
from xrapp.interact.surface import distance
from xrapp.snapshot import Snapshot, Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.tracking.shared import SharedObject

if TYPE_CHECKING:
    from xrapp.world.shapes import ShapeKind

SHARED_PREFIX = "prop/"

_ZERO = (0.0, 0.0, 0.0)
_NO_GAP = Pose()
_GAP_HALF_LIFE = 0.06
_CALM_SPEED, _CALM_GAP = 0.5, 0.4
"""A gap closes at no more than this many m/s, unless the prop was loose and is more metres off than this."""
_WIDEST_GAP = 2.0


class Mode(IntEnum):
    RESTING = 0
    HELD = 1
    OFFERED = 2
    """Let go beside someone's hand. It waits in the air, since news of their grab may be on its way."""
    FLYING = 3
    PLACED = 4
    """Put somewhere by a command, in this tick."""
    CARRIED = 5
    """By a tracked rigid body."""


IN_HAND = (Mode.HELD, Mode.OFFERED)
_FLAGS = [[float(each == mode) for each in Mode] for mode in Mode]


class Matter(NamedTuple):
    mass: float = 0.0
    """Kg, or 0 for that of wood."""
    friction: float = 0.6
    bounce: float = 0.25
    """The share of its speed that it keeps when it hits something fixed."""

    @staticmethod
    def usual(kind: str) -> "Matter":
        return Matter(bounce=0.55) if kind == "sphere" else Matter()


@dataclass(slots=True, eq=False)
class Prop(Stored):
    id: str
    kind: "ShapeKind"
    size: Vec3
    colour: Vec3
    pose: Pose
    """As it is shown."""
    mode: Mode = Mode.RESTING
    ownership: Ownership = field(default_factory=Ownership)
    velocity: Vec3 = _ZERO
    spin: Vec3 = _ZERO
    seconds: float = 0.0
    """How long it has been in its mode."""
    gap: Pose = _NO_GAP
    """What is left of the world-space move and turn from the room's pose to the shown one."""
    is_calm: bool = True
    model: str = ""
    """The path of a glTF file that is scaled to `size`."""
    matter: Matter = field(default_factory=Matter)
    is_placed: bool = True
    """Whether nothing has touched it since a scene or a script put it there."""
    form: Form = field(init=False)

    stored = keys(
        "id kind size colour pose mode velocity spin seconds gap is_calm model matter is_placed",
        is_mine="ownership.is_mine",
        owner="ownership.owner",
        grab="ownership.grabs",
        heard="ownership.adopted",
    )

    def __post_init__(self) -> None:
        self.form = Form.of(self.kind, self.size, self.model)

    def distance(self, point: Vec3) -> float:
        """Return the metres from `point` to the prop, which are 0 inside it."""
        return max(distance(self.form.surface, self.pose.inverse().apply(point)), 0.0)

    def claim(self, mode: Mode) -> None:
        """Move it from here on. The room may still give it to someone who was quicker."""
        self.ownership.take(anew=True)
        self.ownership.adopt(None)
        self.gap, self.is_placed = _NO_GAP, mode == Mode.PLACED
        self.enter(mode)

    def enter(self, mode: Mode, velocity: Vec3 = _ZERO, spin: Vec3 = _ZERO) -> None:
        self.mode, self.velocity, self.spin, self.seconds = mode, velocity, spin, 0.0

    def move_to(self, pose: Pose) -> None:
        """A room blends rotations number by number, so their sign must not flip."""
        self.pose = Pose.of(pose.position, _beside(pose.rotation, self.pose.rotation))

    def listed(self, name: str) -> SharedObject:
        """Each mode has a value of its own, so that no blend of two reads as a third."""
        values = np.array([*self.pose.position, *self.pose.rotation, *_FLAGS[self.mode]], np.float32)
        held = self.mode not in (Mode.RESTING, Mode.FLYING)
        return SharedObject(
            SHARED_PREFIX + self.id, name, values, held, self.ownership.grabs, self.mode != Mode.CARRIED
        )

    def receive(self, update: SharedObject, me: str, dt: float) -> bool:
        """Follow the room's update, unless it is ours, stale or settled. Return whether it counted."""
        own = self.ownership
        if update.grab < own.grabs or not (own.is_overruled_by(update, me) and own.is_news(update)):
            return False
        own.grabs, values = update.grab, update.values.tolist()
        pose = Pose.of(values[:3], values[3:7]) if len(values) == 7 + len(Mode) else None
        if pose is None or not pose.is_finite:
            return False
        mode = max(Mode, key=lambda each: values[7 + each])
        if own.is_mine or update.owner != own.owner or mode == Mode.PLACED:
            self._open_gap(pose, mode)
        own.yield_to(update)
        self.mode, self.velocity = mode, _ZERO
        self.is_placed = mode == Mode.PLACED or (self.is_placed and mode == Mode.RESTING)
        self._close_gap(dt)
        self.pose = Pose(self.gap.position) @ Pose(pose.position, (self.gap @ pose).rotation)
        if not update.owner and mode in (*IN_HAND, Mode.FLYING):
            self.claim(Mode.FLYING)  # Its owner has left.
        elif not update.owner:
            self.mode = Mode.RESTING
            own.adopt(update if self.gap == _NO_GAP else None)
        return True

    @staticmethod
    def restored(snapshot: Snapshot) -> "Prop":
        prop = Prop("", "box", _ZERO, _ZERO, Pose())
        prop.restore({"matter": Matter.usual(snapshot["kind"])} | snapshot)
        prop.__post_init__()
        return prop

    def _open_gap(self, pose: Pose, mode: Mode) -> None:
        """Two owners saw it at different moments. It stays where it is shown, and glides to the new pose."""
        apart = math.dist(self.pose.position, pose.position)
        if mode == Mode.PLACED or apart > _WIDEST_GAP or self.mode == mode == Mode.RESTING:
            self.gap = _NO_GAP
            return
        self.is_calm = self.mode in IN_HAND or apart < _CALM_GAP
        move = (shown - true for shown, true in zip(self.pose.position, pose.position))
        self.gap = Pose.of(move, _beside((self.pose @ pose.inverse()).rotation, _NO_GAP.rotation))

    def _close_gap(self, dt: float) -> None:
        (x, y, z), (i, j, k, w) = self.gap
        apart, turned = math.hypot(x, y, z), 0.5 ** (dt / _GAP_HALF_LIFE)
        if apart < 1e-4 and math.hypot(i, j, k) < 1e-3:
            self.gap = _NO_GAP
            return
        left = max(turned, 1 - _CALM_SPEED * dt / apart) if self.is_calm and apart else turned
        rotation = (i * turned, j * turned, k * turned, 1 + (w - 1) * turned)
        self.gap = Pose.of((x * left, y * left, z * left), rotation)


def _beside(rotation: tuple[float, ...], other: tuple[float, ...]) -> list[float]:
    """Return `rotation` with the sign that puts it nearer to `other`."""
    sign = math.copysign(1.0, sum(a * b for a, b in zip(rotation, other)))
    return [sign * each for each in rotation]
