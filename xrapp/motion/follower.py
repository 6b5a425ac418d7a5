"""Keep a body's root under a tracked head: tell steps from leaning, and turning from looking round."""

import cmath
import math
from typing import TypeAlias

from xrapp.motion import floor
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.root import Root
from xrapp.motion.steering import Path
from xrapp.motion.trail import Trail
from xrapp.rig.humanoid import HAND, HEAD
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import FORWARD
from xrapp.spatial.springs import damp, ease, spring
from xrapp.spatial.types import Floats, Vec3

Wrists: TypeAlias = list[Vec3 | None]
"""The left and right wrist's position, where it is tracked."""

_LOOK = math.radians(75)
"""How far someone who stands turns the head before the feet follow."""
_GLANCE, _GLANCE_SECONDS = math.radians(10), 0.8
"""How much further the head may turn for a moment."""


class Follower(Stored):
    """Each `head` is the head joint's pose, and each `clip` (22, 7) the pose that is being played."""

    stored = keys(
        "trail base velocity walking hanging split swing height bob gliding slouch gaze gaze_rate "
        "turn_rate strain catching_up"
    )

    def __init__(self) -> None:
        self.trail = Trail()
        self.base = 0j
        """Where the head would be over the floor, but for leaning."""
        self.velocity = 0j
        """The base's, smoothed."""
        self.walking = 0.0
        """From 0 to 1."""
        self.hanging = 0.0
        """From 0 to 1: whether both arms are down, where they tell of the hips and legs."""
        self.split, self.swing = 0j, 0.3
        """From the left wrist to the right, and how fast that changes in m/s, smoothed."""
        self.height, self.bob = 0.0, 0.03
        """The head's, and how fast that changes in m/s, smoothed."""
        self.gliding = 0.0
        """From 0 to 1: whether the stick moves the head, and not the person's own legs."""
        self.slouch = 0j
        """In root space, how far the hips are from where the clip has them under the head."""
        self.gaze = self.gaze_rate = 0.0
        """The head's heading, and how fast it turns."""
        self.turn_rate = 0.0
        """What is added to the clip's own turning."""
        self.strain = 0.0
        """Seconds for which the head has been turned further than is comfortable."""
        self.catching_up = False
        """Whether the hips are on their way round to a head that turned too far."""

    @property
    def striding(self) -> float:
        """From 0 to 1: whether the head travels with the bob of a gait, which wheels and the stick lack."""
        return self.walking * (1 - self.gliding) * ease(self.bob, 0.035, 0.07)

    def take_over(self, root: Root, base: complex) -> None:
        """Start a new follower from the way that `root` moves now."""
        self.base, self.gaze = base, root.heading
        self.velocity, self.walking = root.velocity, ease(abs(root.velocity), 0.2, 0.6)

    def carry(self, by: Pose) -> None:
        self.trail.carry(by)
        self.base = floor.moved(self.base, by)
        self.velocity *= floor.turn(by.heading)
        self.split *= floor.turn(by.heading)
        self.gaze += by.heading

    def watch_head(self, dt: float, head: Pose, stick: complex, standing: float, heading: float) -> None:
        """Move the base. `standing` is the head's usual height in metres, and `heading` the root's."""
        lean, sunk = _flat(head.position) - self.base, standing - head.position[1]
        to_root = floor.turn(-heading)
        self.gliding = damp(self.gliding, ease(abs(stick), 0.05, 0.3), 0.1, dt)
        room = _room_to_lean(head, lean * to_root, sunk) * (1 - self.walking) * (1 - self.gliding)
        # The stick carries the base with the head, also in a crouch.
        moved = (
            stick * dt
            if room > abs(lean)
            else lean * (1 - room / (abs(lean) + 1e-12)) * (1 - 0.5 ** (dt / 0.012))
        )
        self.base += moved
        if dt > 0 and self.trail.count:
            self.velocity = damp(self.velocity, moved / dt, 0.06 if self.trail.count > 1 else 0.01, dt)
            self.gaze_rate = damp(self.gaze_rate, floor.wrap(head.heading - self.gaze) / dt, 0.1, dt)
            self.bob = damp(self.bob, min(abs(head.position[1] - self.height) / dt, 0.2), 0.25, dt)
        self.gaze, self.height = head.heading, head.position[1]
        self.walking = damp(self.walking, ease(abs(self.velocity), 0.3, 0.7), 0.15, dt)

    def watch_wrists(self, dt: float, head: Vec3, wrists: Wrists, clip: Floats, standing: float) -> None:
        """Add to the trail. An untracked wrist is noted where the clip would have it."""
        left, right = (wrist or _wrist_of(clip, side, head) for side, wrist in enumerate(wrists))
        hanging = 0.0
        if wrists[0] and wrists[1]:
            # Runners carry their hands higher.
            low = (0.36 - 0.2 * (1 - self.gliding) * ease(abs(self.velocity), 1.5, 2.2)) * standing
            hanging = ease(head[1] - max(left[1], right[1]), low - 0.12, low)
        self.hanging = (
            damp(self.hanging, hanging, 0.15 if hanging > self.hanging else 0.06, dt)
            if self.trail.count
            else hanging
        )
        split = _flat(right) - _flat(left)
        if dt > 0 and self.trail.count:
            self.swing = damp(self.swing, min(abs(split - self.split) / dt, 1.0), 0.25, dt)
        self.split = split
        self.trail.add(dt, (self.base.real, head[1], self.base.imag), left, right)

    def emphasis(self) -> dict[str, float]:
        """Return a factor for the weight of features, by how much the head and wrists say of the legs."""
        own, moving = 1 - self.gliding, ease(abs(self.velocity), 0.1, 0.3)
        wrists = self.hanging * own * (1 - self.walking * ease(self.swing, 0.25, 0.08))
        head = own * moving * ease(self.bob, 0.01, 0.03)
        # With no swing or bob to keep time by, the legs keep their own.
        legs = 1 + 2 * moving * (1 - max(wrists, head))
        return {
            "wrist_swing": wrists,
            "wrist_velocities": wrists,
            "wrist_centre": wrists,
            "head_bob": head * (3 - 2 * wrists),
            "head_sway": head * (5 - 4 * wrists),
            "head_path": 1 - 0.7 * self.gliding,
            "course": 1 + 4 * self.gliding,
            "turning": 3 - 2 * self.walking,
            "unrest": 0.5 * ease(abs(self.velocity) + abs(self.turn_rate), 0.2, 0.05),
            "stance": legs,
            "stride": legs,
        }

    def path(self, root: Root, stick: complex) -> Path:
        """Return where the root is likely to go: on as it does now, or as a stick that carries it asks."""
        velocity = self.velocity + (stick - self.velocity) * self.gliding
        look = floor.wrap(self.gaze - root.heading)
        turn = look if self.catching_up else self.walking * look + 0.3 * self.turn_rate
        return [(velocity * t, spring(0.0, 0.0, turn, 0.25, t)[0]) for t in PATH_TIMES]

    def turn_root(
        self, dt: float, root: Root, wrists: Wrists, clip: Floats, velocity: complex, turn: float
    ) -> None:
        """Turn the root towards where head, hands and travel say that the hips face.

        `velocity` (in root space) and `turn` are the clip's own.
        """
        look = floor.wrap(self.gaze - root.heading)
        limit = _LOOK + 0.45 * self.hanging
        self.strain = self.strain + dt if abs(look) > limit else 0.0
        if abs(look) > limit + _GLANCE or self.strain > _GLANCE_SECONDS:
            self.catching_up = True
        elif abs(look) < 0.15 and abs(self.gaze_rate) < 0.5:
            self.catching_up = False
        rate = 20 * math.copysign(max(abs(look) - limit - _GLANCE, 0.0), look)
        rate += look * 4.0 * (self.catching_up + self.walking * (1 - 0.5 * self.hanging))
        left, right = wrists
        if left and right:
            rate += self._turn_by_hands(_flat(left), _flat(right), clip, root.heading, look)
        travel = self.velocity * (velocity * floor.turn(root.heading)).conjugate()
        rate -= 1.5 * self.walking * travel.imag / (abs(travel) + 0.3)
        self.turn_rate = damp(self.turn_rate, 9 * math.tanh(rate / 9), 0.04, dt)
        root.heading += (self.turn_rate + 0.65 * self.walking * turn) * min(dt, 0.1)

    def place_root(self, dt: float, root: Root, wrists: Wrists, clip: Floats) -> None:
        """Put the root under the head, for a `clip` that stands on the origin."""
        left, right = wrists
        turn, head, goal = floor.turn(root.heading), _joint(clip, HEAD), 0j
        if left and right:  # Hanging hands flank the hips, so they tell how this person carries the head.
            own = (_joint(clip, HAND[0]) + _joint(clip, HAND[1])) / 2 - head
            gap = ((_flat(left) + _flat(right)) / 2 - self.base - own) / turn
            goal = complex(0.8 * gap.real, 0.55 * gap.imag) * (self.hanging * ease(abs(gap), 0.35, 0.2))
        self.slouch = damp(self.slouch, floor.soft_limit(goal, 0.1), 0.35, dt)
        root.position, root.velocity = self.base - head + self.slouch * turn, self.velocity

    def _turn_by_hands(
        self, left: complex, right: complex, clip: Floats, heading: float, look: float
    ) -> float:
        line, own = right - left, _joint(clip, HAND[1]) - _joint(clip, HAND[0])
        rate = -math.sin(cmath.phase(line * own.conjugate())) * ease(abs(line), 0.15, 0.3)
        rate *= (3.0 - 2.3 * self.walking) * self.hanging
        ahead = (left + right) / 2 - self.base
        off = floor.wrap(floor.heading_of(ahead) - heading)
        if off * look > 0:  # Hands that work in front, on the side that the head looks to.
            gain = 2.0 * (1 - self.hanging) * ease(abs(ahead), 0.15, 0.3)
            rate += gain * math.copysign(max(min(abs(off), abs(look)) - 0.3, 0.0), look)
        return rate


def _room_to_lean(head: Pose, lean: complex, sunk: float) -> float:
    """Return how far a head may be from its base, along `lean` in root space, without a step.

    A head that leans swings about the hips, so it also sinks, and in a deep bow it looks down.
    It goes far backwards only on its way to a seat.
    """
    room = math.sqrt(1.6 * max(sunk - 0.01, 0.0) + 0.0009) - 0.03
    room = min(room, 0.33 + 0.45 * ease(-head.rotate(FORWARD)[1], 0.2, 0.7))
    backwards = max(lean.imag, 0.0) / (abs(lean) + 1e-9)
    return room - backwards * max(room - 0.1 - 0.3 * ease(sunk, 0.15, 0.35), 0.0)


def _flat(point: Vec3) -> complex:
    return complex(point[0], point[2])


def _joint(clip: Floats, joint: int) -> complex:
    return complex(clip.item(joint, 0), clip.item(joint, 2))


def _wrist_of(clip: Floats, side: int, head: Vec3) -> Vec3:
    x, y, z = (head[k] + clip.item(HAND[side], k) - clip.item(HEAD, k) for k in range(3))
    return (x, y, z)
