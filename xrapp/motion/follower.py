"""Keep a body's root under a tracked head: tell steps from leaning, and turning from looking round."""

import cmath
import math
from typing import TypeAlias

from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.playback import Player, pose_clip
from xrapp.motion.root import Root
from xrapp.motion.steering import Path
from xrapp.motion.trail import Trail, add_row
from xrapp.motion.variables import Compiled, Own, Variable, Variables, damp, heading_of, soft_limit, turn
from xrapp.rig.humanoid import HAND, HEAD
from xrapp.snapshot import keys
from xrapp.spatial import scalar, springs
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import FORWARD, wrap
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.types import Floats, Quat, Vec3

Wrists: TypeAlias = list[Vec3 | None]
"""The left and right wrist's position, where it is tracked."""

_LOOK = math.radians(75)
"""How far someone who stands turns the head before the feet follow."""
_GLANCE, _GLANCE_SECONDS = math.radians(10), 0.8
"""How much further the head may turn for a moment."""
_UNTRACKED = (math.nan, math.nan, math.nan)


class Follower(Compiled):
    """Each `head` is the head joint's pose, and each `clip` (22, 7) the pose that is being played."""

    stored = keys(
        "trail base velocity walking hanging split swing height bob gliding slouch gaze gaze_rate "
        "turn_rate strain catching_up"
    )

    base = Variable(0j)
    """Where the head would be over the floor, but for leaning."""
    velocity = Variable(0j)
    """The base's, smoothed."""
    walking = Variable(0.0)
    """From 0 to 1."""
    hanging = Variable(0.0)
    """From 0 to 1: whether both arms are down, where they tell of the hips and legs."""
    split, swing = Variable(0j), Variable(0.3)
    """From the left wrist to the right, and how fast that changes in m/s, smoothed."""
    height, bob = Variable(0.0), Variable(0.03)
    """The head's, and how fast that changes in m/s, smoothed."""
    gliding = Variable(0.0)
    """From 0 to 1: whether the stick moves the head, and not the person's own legs."""
    slouch = Variable(0j)
    """In root space, how far the hips are from where the clip has them under the head."""
    gaze, gaze_rate = Variable(0.0), Variable(0.0)
    """The head's heading, and how fast it turns."""
    turn_rate = Variable(0.0)
    """What is added to the clip's own turning."""
    strain = Variable(0.0)
    """Seconds for which the head has been turned further than is comfortable."""
    catching_up = Variable(False)
    """Whether the hips are on their way round to a head that turned too far."""

    def __init__(self) -> None:
        super().__init__()
        self.trail = Trail()

    def pace(self, stick: complex) -> tuple[float, float]:
        """Return the m/s that the person's own legs make, and `striding`."""
        return _pace(self.variables, stick)

    @property
    def striding(self) -> float:
        """From 0 to 1: whether the head travels with the bob of a gait, which wheels and the stick lack."""
        return self.pace(0j)[1]

    def take_over(self, root: Root, base: complex) -> None:
        """Start a new follower from the way that `root` moves now."""
        self.base, self.gaze = base, root.heading
        self.velocity, self.walking = root.velocity, springs.ease(abs(root.velocity), 0.2, 0.6)

    def carry(self, by: Pose) -> None:
        self.trail.carry(by)
        self.base = floor.moved(self.base, by)
        self.velocity *= floor.turn(by.heading)
        self.split *= floor.turn(by.heading)
        self.gaze += by.heading

    def watch(
        self,
        dt: float,
        head: Pose,
        wrists: Wrists,
        stick: complex,
        heights: tuple[float, float],
        heading: float,
        clip: Floats,
    ) -> int:
        """Move the base, add to the trail, and return how many rows that has had.

        `heights` are the head's in metres with the trunk upright and when standing. `heading` is the root's.
        """
        left, right = wrists[0] or _UNTRACKED, wrists[1] or _UNTRACKED
        memory = self.variables, self.trail.variables, self.trail.rows
        return _watch(*memory, dt, *head, left, right, stick, *heights, heading, clip)

    def emphasis(self) -> dict[str, float]:
        """Return a factor for the weight of features, by how much the head and wrists say of the legs."""
        return dict(zip(_EMPHASISED, _emphasis(self.variables)))

    def path(self, root: Root, stick: complex) -> Path:
        """Return where the root is likely to go: on as it does now, or as a stick that carries it asks."""
        velocity, turned = _course(self.variables, root.heading, stick)
        return [(velocity * t, turned * share) for t, share in _TURN_SHARES]

    def move_root(
        self,
        dt: float,
        root: Root,
        wrists: Wrists,
        player: Player,
        scale: float,
        offsets: Floats,
        clip: Floats,
    ) -> None:
        """Turn the root and put it under the head, and write the player's pose on it to `clip`."""
        left, right = wrists[0] or _UNTRACKED, wrists[1] or _UNTRACKED
        played = player.velocity * scale, player.turn_rate, player.rows
        root.position, root.heading, root.velocity = _move_root(
            self.variables, dt, root.heading, left, right, *played, scale, offsets, clip
        )


@kernel
def _pace(variables: Variables, stick: complex) -> tuple[float, float]:
    own = variables[0]
    speed = abs(own.velocity - stick) * (1 - own.gliding)
    return speed, own.walking * (1 - own.gliding) * ease(own.bob, 0.035, 0.07)


@kernel
def _watch(
    variables: Variables,
    trail: Variables,
    rows: Floats,
    dt: float,
    head: Vec3,
    gaze: Quat,
    left: Vec3,
    right: Vec3,
    stick: complex,
    upright: float,
    standing: float,
    heading: float,
    clip: Floats,
) -> int:
    """An untracked wrist is NaN, and is noted where the clip would have it."""
    own, has_past = variables[0], trail[0].count > 0
    lean = complex(head[0], head[2]) - own.base
    own.gliding = damp(own.gliding, ease(abs(stick), 0.05, 0.3), 0.1, dt)
    room = (
        _room_to_lean(gaze, lean * turn(-heading), upright - head[1]) * (1 - own.walking) * (1 - own.gliding)
    )
    # The stick carries the base with the head, also in a crouch.
    moved = stick * dt
    if room <= abs(lean):
        moved = lean * (1 - room / (abs(lean) + 1e-12)) * (1 - 0.5 ** (dt / 0.012))
    own.base += moved
    facing = scalar.heading(gaze)
    if dt > 0 and has_past:
        own.velocity = damp(own.velocity, moved / dt, 0.06 if trail[0].count > 1 else 0.01, dt)
        own.gaze_rate = damp(own.gaze_rate, wrap(facing - own.gaze) / dt, 0.1, dt)
        own.bob = damp(own.bob, min(abs(head[1] - own.height) / dt, 0.2), 0.25, dt)
    own.gaze, own.height = facing, head[1]
    own.walking = damp(own.walking, ease(abs(own.velocity), 0.3, 0.7), 0.15, dt)

    hanging = 0.0
    if not math.isnan(left[0] + right[0]):
        # Runners carry their hands higher.
        low = (0.36 - 0.2 * (1 - own.gliding) * ease(abs(own.velocity), 1.5, 2.2)) * standing
        hanging = ease(head[1] - max(left[1], right[1]), low - 0.12, low)
    own.hanging = (
        damp(own.hanging, hanging, 0.15 if hanging > own.hanging else 0.06, dt) if has_past else hanging
    )
    left, right = _wrist_or_clips(left, clip, 0, head), _wrist_or_clips(right, clip, 1, head)
    split = complex(right[0] - left[0], right[2] - left[2])
    if dt > 0 and has_past:
        own.swing = damp(own.swing, min(abs(split - own.split) / dt, 1.0), 0.25, dt)
    own.split = split
    return add_row(trail, rows, dt, (own.base.real, head[1], own.base.imag), left, right)


_EMPHASISED = (
    *("wrist_swing", "wrist_velocities", "wrist_centre", "head_bob", "head_sway", "head_path"),
    *("course", "turning", "unrest", "stance", "stride"),
)


@kernel
def _emphasis(variables: Variables) -> tuple[float, ...]:
    own = variables[0]
    on_foot, moving = 1 - own.gliding, ease(abs(own.velocity), 0.1, 0.3)
    wrists = own.hanging * on_foot * (1 - own.walking * ease(own.swing, 0.25, 0.08))
    head = on_foot * moving * ease(own.bob, 0.01, 0.03)
    # With no swing or bob to keep time by, the legs keep their own.
    legs = 1 + 2 * moving * (1 - max(wrists, head))
    bob, sway, path = head * (3 - 2 * wrists), head * (5 - 4 * wrists), 1 - 0.7 * own.gliding
    course, turning = 1 + 4 * own.gliding, 3 - 2 * own.walking
    unrest = 0.5 * ease(abs(own.velocity) + abs(own.turn_rate), 0.2, 0.05)
    return wrists, wrists, wrists, bob, sway, path, course, turning, unrest, legs, legs


_TURN_SHARES = [(t, springs.spring(0.0, 0.0, 1.0, 0.25, t)[0]) for t in PATH_TIMES]
"""How much of a turn has been made at each of the path's times."""


@kernel
def _course(variables: Variables, heading: float, stick: complex) -> tuple[complex, float]:
    own = variables[0]
    look = wrap(own.gaze - heading)
    turned = look if own.catching_up else own.walking * look + 0.3 * own.turn_rate
    return own.velocity + (stick - own.velocity) * own.gliding, turned


@kernel
def _move_root(
    variables: Variables,
    dt: float,
    heading: float,
    left_wrist: Vec3,
    right_wrist: Vec3,
    velocity: complex,
    turn_rate: float,
    played: Floats,
    scale: float,
    offsets: Floats,
    clip: Floats,
) -> tuple[complex, float, complex]:
    """Return the root's position, heading and velocity, given the clip's `velocity` in root space."""
    own = variables[0]
    left, right = complex(left_wrist[0], left_wrist[2]), complex(right_wrist[0], right_wrist[2])
    has_hands = not math.isnan(left.real + right.real)
    # Turn towards where head, hands and travel say that the hips face.
    look, limit = wrap(own.gaze - heading), _LOOK + 0.45 * own.hanging
    own.strain = own.strain + dt if abs(look) > limit else 0.0
    if abs(look) > limit + _GLANCE or own.strain > _GLANCE_SECONDS:
        own.catching_up = True
    elif abs(look) < 0.15 and abs(own.gaze_rate) < 0.5:
        own.catching_up = False
    rate = 20 * math.copysign(max(abs(look) - limit - _GLANCE, 0.0), look)
    rate += look * 4.0 * (own.catching_up + own.walking * (1 - 0.5 * own.hanging))
    if has_hands:
        rate += _turn_by_hands(own, left, right, clip, heading, look)
    travel = own.velocity * (velocity * turn(heading)).conjugate()
    rate -= 1.5 * own.walking * travel.imag / (abs(travel) + 0.3)
    own.turn_rate = damp(own.turn_rate, 9 * math.tanh(rate / 9), 0.04, dt)
    heading += (own.turn_rate + 0.65 * own.walking * turn_rate) * min(dt, 0.1)

    pose_clip(played, 0j, heading, scale, offsets, clip)
    head, goal = _joint(clip, HEAD), 0j
    if has_hands:  # Hanging hands flank the hips, so they tell how this person carries the head.
        middle = (_joint(clip, HAND[0]) + _joint(clip, HAND[1])) * 0.5 - head
        gap = ((left + right) * 0.5 - own.base - middle) * turn(-heading)
        goal = complex(0.8 * gap.real, 0.55 * gap.imag) * (own.hanging * ease(abs(gap), 0.35, 0.2))
    own.slouch = damp(own.slouch, soft_limit(goal, 0.1), 0.35, dt)
    position = own.base - head + own.slouch * turn(heading)
    for joint in range(len(clip)):
        clip[joint, 0] += position.real
        clip[joint, 2] += position.imag
    return position, heading, own.velocity


@kernel
def _turn_by_hands(
    own: Own, left: complex, right: complex, clip: Floats, heading: float, look: float
) -> float:
    line, clips = right - left, _joint(clip, HAND[1]) - _joint(clip, HAND[0])
    rate = -math.sin(cmath.phase(line * clips.conjugate())) * ease(abs(line), 0.15, 0.3)
    rate *= (3.0 - 2.3 * own.walking) * own.hanging
    ahead = (left + right) * 0.5 - own.base
    off = wrap(heading_of(ahead) - heading)
    if off * look > 0:  # Hands that work in front, on the side that the head looks to.
        gain = 2.0 * (1 - own.hanging) * ease(abs(ahead), 0.15, 0.3)
        rate += gain * math.copysign(max(min(abs(off), abs(look)) - 0.3, 0.0), look)
    return rate


@kernel
def _room_to_lean(gaze: Quat, lean: complex, sunk: float) -> float:
    """Return how far a head may be from its base, along `lean` in root space, without a step.

    A head that leans swings about the hips, so it also sinks, and in a deep bow it looks down.
    It goes far backwards only on its way to a seat.
    """
    room = math.sqrt(1.6 * max(sunk - 0.01, 0.0) + 0.0009) - 0.03
    room = min(room, 0.33 + 0.45 * ease(-scalar.rotate(gaze, FORWARD)[1], 0.2, 0.7))
    backwards = max(lean.imag, 0.0) / (abs(lean) + 1e-9)
    return room - backwards * max(room - 0.1 - 0.3 * ease(sunk, 0.15, 0.35), 0.0)


@kernel
def _joint(clip: Floats, joint: int) -> complex:
    return complex(clip[joint, 0], clip[joint, 2])


@kernel
def _wrist_or_clips(wrist: Vec3, clip: Floats, side: int, head: Vec3) -> Vec3:
    if not math.isnan(wrist[0]):
        return wrist
    return scalar.sub(scalar.add(head, scalar.vec_at(clip, HAND[side], 0)), scalar.vec_at(clip, HEAD, 0))
