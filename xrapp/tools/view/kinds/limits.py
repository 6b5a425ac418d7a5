"""Limits files: the ball of rotations with a limit's surface and samples, beside a figure to pose."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np
from imgui_bundle import imgui

from xrapp.fit.limits.ball import RotationBall
from xrapp.formats.limits_file import KIND, LearnedLimit, load_limits
from xrapp.formats.npz import kind_of, read_npz
from xrapp.render import overlay as colours
from xrapp.render.overlay import Overlay
from xrapp.rig import humanoid, kinematics
from xrapp.rig.body import Body
from xrapp.rig.humanoid import DEFAULT_OFFSETS, INDEX, LOWER_ARM, PARENTS, UPPER_ARM, Side
from xrapp.rig.limits.anatomy import shoulder_rotation
from xrapp.rig.limits.joints import LIMIT_JOINTS, SHOULDERS
from xrapp.rig.limits.limit import mirror
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tools.view.subject import Lane, Subject, as_state
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import State

FILES = "limits (.npz)"

_CENTRE, _RADIUS = np.array([1.2, 0.9, -0.85]), 0.85
"""Metres: where the ball hangs, which the first camera sees beside the figure."""
_DOTS = 4000
_TRAIL_SECONDS = 2.0
_BREAK_SECONDS = 0.1
"""The path is not drawn across a longer gap."""
_SLIDERS = (("direction", -180.0, 180.0), ("lift", 0.0, 180.0), ("twist", -180.0, 180.0))


def open_subject(path: Path) -> Subject | None:
    if path.suffix.lower() == ".npz" and kind_of(read_npz(path)) == KIND:
        return Limits(load_limits(path))
    return None


class Limits(Subject):
    """The figure plays the samples until a slider is moved, and then holds the user's pose."""

    layers = ("surface", "samples", "path", "ball")
    shows_help = False

    def __init__(self, limits: dict[str, LearnedLimit]) -> None:
        self._limits, self.parts = limits, list(limits)

    def select(self, part: int) -> None:
        joint = self._joint = self.parts[part]
        learned = self._learned = self._limits[joint]
        self._ball = RotationBall(learned.limit, learned.samples)
        self._skin = self._ball.skin()
        self._points = self._place(learned.samples)
        self._held = learned.limit.contains(learned.samples)
        self._breaks = np.diff(learned.times, prepend=-np.inf) > _BREAK_SECONDS
        self._shares = (learned.limit.volume(50_000), learned.normal_share(joint))
        self._time = 0.0
        self.posed: Floats | None = None
        """The user's rotation of the joint, or None while it follows the samples."""
        self.duration = float(learned.times.max(initial=0.0))
        spans = np.column_stack([learned.times[self._breaks], learned.times[np.roll(self._breaks, -1)]])
        self.lanes = [Lane("samples", spans, colours.ORANGE)]

    def state(self, time: float) -> State:
        return as_state(self._body(self._rotation(time)), time)

    def overlay(self, time: float, layers: set[str]) -> Overlay:
        overlay, skin, limit, q = Overlay(), self._skin, self._learned.limit, self._rotation(time)
        if "ball" in layers:
            _draw_ball(overlay)
        if "surface" in layers:
            starts, ends = (_CENTRE + _RADIUS * skin.vertices[end] for end in skin.contours.T)
            light = 0.65 + 0.35 * skin.normals[skin.contours[:, 0]] @ quat.normalize((-0.3, 0.8, -0.5))
            overlay.lines(starts, ends, np.outer(light, colours.BLUE), 0.004)
        step = len(self._points) // _DOTS + 1
        if "samples" in layers:
            overlay.points(self._points[::step], colours.ORANGE, 0.008)
            overlay.points(self._points[~self._held][::step], colours.RED, 0.014)
        if "path" in layers:
            first, last = np.searchsorted(self._learned.times, (time - _TRAIL_SECONDS, time), "right")
            for stride, part, colour, width in (
                (step, slice(None), colours.ORANGE, 0.002),
                (1, slice(first, last), colours.WHITE, 0.01),
            ):
                points, runs = self._points[part][::stride], np.cumsum(self._breaks[part])[::stride]
                joined = (np.diff(runs) == 0) & (np.linalg.norm(np.diff(points, axis=0), axis=1) < _RADIUS)
                overlay.lines(points[:-1][joined], points[1:][joined], colour, width)
        allowed = limit.contains(q)
        colour = colours.GREEN if allowed else colours.RED
        overlay.points(self._place(q), colour, 0.09)
        overlay.shapes += _sleeve(self._limb(q), colour)
        if not allowed:
            nearest = limit.project(q)
            overlay.path(self._limb(nearest), colours.GREEN, 0.02)
            overlay.path(self._place(np.array([q, nearest])), colours.GREEN, 0.01)
        return overlay

    def facts(self, time: float) -> list[tuple[str, object]]:
        limit, q = self._learned.limit, self._rotation(time)
        outside = math.degrees(quat.angle_between(q, limit.project(q)))
        return [
            ("limit", f"{limit.describe()}°"),
            (
                "samples",
                f"{len(self._held):,}, {self._held.mean():.1%} inside" if len(self._held) else "none",
            ),
            ("allows", f"{self._shares[0]:.1%} of all rotations"),
            ("covers", f"{self._shares[1]:.0%} of a normal range"),
            ("this pose", "allowed" if limit.contains(q) else f"outside by {outside:.0f}°"),
        ]

    def widgets(self) -> None:
        imgui.separator_text("Pose it, in degrees (F1 for keys)")
        if self.posed is None:
            self._angles = _angles_of(self._joint, self._rotation(self._time))
        for index, (name, low, high) in enumerate(_SLIDERS):
            moved, self._angles[index] = imgui.slider_float(name, self._angles[index], low, high, "%.0f")
            if moved:
                self.posed = _rotation_of(self._joint, self._angles)
        changed, follows = imgui.checkbox("follow the samples", self.posed is None)
        if changed:
            self.posed = None if follows else self._rotation(self._time)

    def _rotation(self, time: float) -> Floats:
        self._time, times = time, self._learned.times
        if self.posed is not None or not len(times):
            return self._ball.centre if self.posed is None else self.posed
        return self._learned.samples[max(int(np.searchsorted(times, time, "right")) - 1, 0)]

    def _place(self, rotations: Floats) -> Floats:
        return _CENTRE + _RADIUS * self._ball.points(rotations)

    def _body(self, q: Floats) -> Body:
        """Bend the elbow or knee below the joint, which shows its twist, and let the other arms hang."""
        local, joint = quat.identity(humanoid.JOINT_COUNT), _segment(self._joint)
        for side in Side:
            out, in_use = 2 * side - 1, joint in (UPPER_ARM[side], humanoid.HAND[side])
            local[UPPER_ARM[side]] = quat.from_rotvec((0, 0, -1.35 * out))
            local[LOWER_ARM[side]] = quat.from_rotvec((0, out * (math.pi / 2 if in_use else 0.2), 0))
            local[humanoid.LOWER_LEG[side]] = quat.from_rotvec(
                (-0.6 * (joint == humanoid.UPPER_LEG[side]), 0, 0)
            )
        shared = {"upperChest": 3, "head": 2}.get(self._joint, 1)
        local[joint + 1 - shared : joint + 1] = quat.from_rotvec(quat.to_rotvec(q) / shared)
        world = kinematics.world_rotations(PARENTS, local)
        positions = kinematics.world_positions(PARENTS, DEFAULT_OFFSETS, DEFAULT_OFFSETS[0], world)
        return Body(np.hstack([positions, world]), DEFAULT_OFFSETS)

    def _limb(self, q: Floats) -> Floats:
        """Return the points (N, 3) along what the joint turns."""
        body, joint, ball = self._body(q), _segment(self._joint), LIMIT_JOINTS[self._joint]
        if ball.group in ("shoulder", "glenohumeral", "hip"):
            return body.positions[joint : joint + 3]
        return np.array([body.positions[joint], body.pose(joint).apply(tuple(0.15 * np.array(ball.bone)))])


def _segment(joint: str) -> int:
    """Return the segment of the figure that shows a joint. It has a collarbone in place of a scapula."""
    return INDEX[joint.replace("Scapula", "Shoulder").replace("Glenohumeral", "UpperArm")]


def _frames(joint: str) -> tuple[Floats, Floats]:
    """Return the pose that the sliders count from, and the turn of X on to the bone: a shoulder hangs."""
    if joint in SHOULDERS:
        return shoulder_rotation(0.0, 0.0), quat.IDENTITY
    return quat.IDENTITY, quat.between((1.0, 0.0, 0.0), LIMIT_JOINTS[joint.replace("left", "right")].bone)


def _rotation_of(joint: str, degrees: list[float]) -> Floats:
    (direction, lift, twist), (rest, axes) = np.radians(degrees), _frames(joint)
    swing = quat.from_axis_angle((0.0, math.sin(direction), math.cos(direction)), lift)
    turn = quat.mul(swing, quat.from_rotvec((twist, 0.0, 0.0)))
    right = quat.mul(quat.mul(rest, axes), quat.mul(turn, quat.inverse(axes)))
    return mirror(right) if joint.startswith("left") else right


def _angles_of(joint: str, q: Floats) -> list[float]:
    """Invert `_rotation_of`."""
    (rest, axes), right = _frames(joint), mirror(q) if joint.startswith("left") else q
    turn = quat.mul(quat.inverse(quat.mul(rest, axes)), quat.mul(right, axes))
    x, y, z = quat.rotate(turn, (1.0, 0.0, 0.0))
    twist = math.remainder(2 * math.atan2(turn[0], turn[3]), math.tau)
    return np.degrees([math.atan2(-z, y), math.atan2(math.hypot(y, z), x), twist]).tolist()


def _draw_ball(overlay: Overlay) -> None:
    turn = np.linspace(0, math.tau, 73)
    ring = np.stack([0 * turn, np.cos(turn), np.sin(turn)], axis=1)
    for index, (name, axis) in enumerate(zip("XYZ", np.eye(3))):
        overlay.path(_CENTRE + _RADIUS * np.roll(ring, index, axis=1), (0.8, 0.8, 0.8), 0.004)
        overlay.lines(_CENTRE - _RADIUS * axis, _CENTRE + _RADIUS * axis, (0.6, 0.6, 0.6), 0.003)
        overlay.labels.append(Label(f"about {name}", tuple(_CENTRE + 1.06 * _RADIUS * axis), 0.08))


def _sleeve(points: Floats, colour: Vec3) -> list[Shape]:
    """Return solids that cover the limb along `points`."""
    size = 0.19 if len(points) == 3 and math.dist(points[0], points[1]) > 0.35 else 0.115
    shapes = [Shape("sphere", Pose(tuple(point)), (size, size, size), colour) for point in points.tolist()]
    for start, end in pairwise(points):
        pose = Pose.of((start + end) / 2, quat.between((0.0, 1.0, 0.0), end - start))
        shapes.append(Shape("cylinder", pose, (size, math.dist(start, end), size), colour))
    return shapes
