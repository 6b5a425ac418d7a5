"""Keep a body's root under a tracked head: tell steps from leaning, and turning from looking round."""

import cmath
import math

from xrapp.motion import floor
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.memory import Memory
from xrapp.motion.root import Root
from xrapp.motion.steering import Path
from xrapp.motion.trail import Trail
from xrapp.rig.humanoid import HAND, HEAD
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import damp, ease, spring
from xrapp.spatial.types import Floats, Vec3

_LOOK = math.radians(70)
"""How far someone who stands turns the head before the feet follow."""
P = dict(line=4.0, linew=1.0, head=3.0, travel=3.0, clip=1.0, vel=0.06)


class Follower(Memory):
    def __init__(self) -> None:
        self.trail = Trail()
        self.base = 0j
        """Where the head would be over the floor, but for leaning."""
        self.velocity = 0j
        """The base's, smoothed."""
        self.walking = 0.0
        """From 0 to 1."""
        self.hanging = 0.0
        """From 0 to 1: whether both arms hang, so that their swing tells of the legs."""
        self.gaze = self.gaze_rate = 0.0
        """The head's heading, and how fast it turns."""
        self.turn_rate = 0.0
        """What is added to the clip's own turning."""
        self.catching_up = False
        """Whether the hips are on their way round to a head that turned too far."""

    def take_over(self, root: Root, head: Pose, clip: Floats) -> None:
        """Start with the root where it is. `clip` (22, 7) is the pose that stands on it."""
        self.trail.count = 0
        self.base = complex(clip.item(HEAD, 0), clip.item(HEAD, 2))
        self.velocity, self.walking = root.velocity, ease(abs(root.velocity), 0.2, 0.6)
        self.gaze, self.gaze_rate, self.turn_rate, self.catching_up = head.heading, 0.0, 0.0, False

    def carry(self, by: Pose) -> None:
        self.trail.carry(by)
        self.base = floor.moved(self.base, by)
        self.velocity *= floor.turn(by.heading)
        self.gaze += by.heading

    def watch(
        self, dt: float, head: Pose, wrists: list[Vec3 | None], clip: Floats, standing: float, heading: float
    ) -> None:
        """Take the head joint and the tracked wrists. `standing` is the head's usual height in metres."""
        x, y, z = head.position
        lean = complex(x, z) - self.base
        # A head that leans swings about the hips, so it also sinks. One that does not sink has stepped.
        sunk = max(standing - y - 0.015, 0.0)
        backwards = max((lean * floor.turn(-heading)).imag, 0.0) / (abs(lean) + 1e-9)
        room = min(math.sqrt(1.6 * sunk + 0.0009) - 0.03, 0.45) * (1 - self.walking) * (1 - 0.6 * backwards)
        excess = max(abs(lean) - room, 0.0)
        moved = lean * (excess / abs(lean)) if excess else 0j
        moved *= 1 - 0.5 ** (dt / 0.012) if self.trail.count > 1 else 1.0
        self.base += moved
        if dt > 0 and self.trail.count:
            self.velocity = damp(self.velocity, moved / dt, P["vel"] if self.trail.count > 1 else 1e-3, dt)
            turned = floor.wrap(head.heading - self.gaze) / dt
            self.gaze_rate = damp(self.gaze_rate, turned, 0.1, dt)
        self.gaze = head.heading
        self.walking = damp(self.walking, ease(abs(self.velocity), 0.3, 0.7), 0.15, dt)
        left, right = (wrist or _near(head.position, clip, side) for side, wrist in enumerate(wrists))
        hanging = 0.0
        if wrists[0] and wrists[1]:
            low = (0.3 - 0.15 * ease(abs(self.velocity), 1.5, 2.2)) * standing
            hanging = ease(y - (left[1] + right[1]) / 2, low - 0.12, low)
        self.hanging = damp(self.hanging, hanging, 0.15 if self.trail.count else 1e-9, max(dt, 1e-6))
        self.trail.add(dt, (self.base.real, y, self.base.imag), left, right)

    def turn_root(
        self,
        dt: float,
        root: Root,
        wrists: list[Vec3 | None],
        clip: Floats,
        clip_velocity: complex,
        clip_turn: float,
    ) -> None:
        """Turn the root with the clip, and towards where head, hands and travel say that the hips face."""
        look = floor.wrap(self.gaze - root.heading)
        limit = _LOOK + 0.5 * self.hanging
        if abs(look) > limit:
            self.catching_up = True
        elif abs(look) < 0.15 and abs(self.gaze_rate) < 0.5:
            self.catching_up = False
        rate = 20 * math.copysign(max(abs(look) - limit - 0.15, 0.0), look)
        rate += look * (4.0 if self.catching_up else 0.0)
        rate += P["head"] * self.walking * look * (1 - 0.5 * self.hanging)
        left, right = wrists
        if left and right:
            line = complex(right[0] - left[0], right[2] - left[2])
            own = complex(
                clip.item(HAND[1], 0) - clip.item(HAND[0], 0), clip.item(HAND[1], 2) - clip.item(HAND[0], 2)
            )
            gain = (
                (P["line"] + (P["linew"] - P["line"]) * self.walking)
                * self.hanging
                * ease(abs(line), 0.15, 0.3)
            )
            rate -= gain * math.sin(cmath.phase(line * own.conjugate()))
            ahead = complex(left[0] + right[0], left[2] + right[2]) / 2 - self.base
            off = floor.wrap(floor.heading_of(ahead) - root.heading)
            if off * look > 0:  # Hands that work in front, on the side that the head looks to.
                gain = 2.0 * (1 - self.hanging) * ease(abs(ahead), 0.15, 0.3)
                rate += gain * math.copysign(max(min(abs(off), abs(look)) - 0.3, 0.0), look)
        travel = self.velocity * (clip_velocity * floor.turn(root.heading)).conjugate()
        rate -= P["travel"] * self.walking * travel.imag / (abs(travel) + 0.3)
        self.turn_rate = damp(self.turn_rate, rate, 0.04, dt)
        root.heading += (self.turn_rate + clip_turn * self.walking * P["clip"]) * min(dt, 0.05)

    def path(self, root: Root, stick: complex) -> Path:
        """Return where the root is likely to go: as it does now, or as a stick that carries it asks."""
        velocity = stick if abs(stick) > abs(self.velocity) else self.velocity
        look = floor.wrap(self.gaze - root.heading)
        turn = look if self.catching_up else self.walking * look + 0.4 * self.turn_rate
        return [(velocity * t, spring(0.0, 0.0, turn, 0.25, t)[0]) for t in PATH_TIMES]


def _near(head: Vec3, clip: Floats, side: int) -> Vec3:
    """Return where the clip would have an untracked wrist."""
    x, y, z = (head[k] + clip.item(HAND[side], k) - clip.item(HEAD, k) for k in range(3))
    return (x, y, z)
