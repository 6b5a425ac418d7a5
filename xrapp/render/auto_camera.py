"""The camera that finds a good view of a State by itself, until the user takes over."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from xrapp.render.camera import ELEVATION, FIELD, WALL_MARGIN, Orbit, lens, looking
from xrapp.render.controls import Controls, Gaze
from xrapp.render.sight import Obstacles
from xrapp.rig import humanoid
from xrapp.settings import Viewpoint
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.driver import View
from xrapp.tracking.person import Person
from xrapp.world.shapes import Shape
from xrapp.world.state import State

_THREE_QUARTER = math.radians(35)
_COMPANY_METRES = 7.0
"""Someone farther from the local person would make both too small, and is left out of the framing."""
_TURNS = np.radians([35, -35, 20, -20, 55, -55, 0, 80, -80, 110, -110, 145, -145, 180])
"""From the way that the person faces, best first."""
_CRAMPED_METRES, _PARTED_SECONDS = 2.0, 5.0
"""Where walls leave less room than this to show everyone, the main person is shown alone for a while."""
_TALLEST_FURNITURE = 1.35
"""Metres. The middle of two people is often in the table between them, which is no wall to dodge."""
_FIELDS = {"first": math.radians(80), "third": math.radians(52)}
_IN_THE_HEAD = 0.22
"""Metres from the eyes within which a camera would see the inside of the head."""
_CHASE_PITCH, _CHASE_HALF_LIFE = -0.2, 0.4

ORBIT_HELP = {"Drag": "orbit", "Wheel": "zoom", "Right drag": "pan, and stop following", "F": "follow again"}


def person_points(person: Person) -> Floats:
    """Return the finite points (N, 3) that a picture of `person` must hold."""
    parts = [shown.hand.positions for shown in person.hands if shown is not None]
    parts += [] if person.body is None else [person.body.positions]
    parts += [] if person.head is None else [np.array([person.head.position])]
    points = np.concatenate([np.empty((0, 3)), *parts])
    return points[np.isfinite(points).all(axis=1)]


def facing(person: Person) -> float:
    """Return the heading of a person's trunk, or else of their head."""
    pose = (person.head or Pose()) if person.body is None else person.body.pose(humanoid.HIPS)
    return pose.heading if pose.is_finite else 0.0


def subjects(state: State) -> tuple[list[Floats], float]:
    """Return the points (N, 3) of each thing to show, the main one first, and the heading of that one."""
    seen = [(person, points) for person in state.people if len(points := person_points(person))]
    if seen:
        main, centre = seen[0][0], seen[0][1].mean(axis=0)
        near = [points for _, points in seen if math.dist(points.mean(axis=0), centre) < _COMPANY_METRES]
        return near, facing(main)
    if state.markers is not None:
        for points in (state.markers.positions, state.markers.unlabelled, state.markers.bodies[:, :3]):
            if (found := np.isfinite(points).all(axis=1)).any():
                return [points[found].astype(float)], 0.0
    return [np.array(state.origin.position) + np.array([(-1.0, 0, -1), (1, 1.7, 1)])], math.pi


class AutoCamera:
    """Follows people from the front three-quarter, gliding, and cuts to another side when a wall intrudes.

    The user may take over its direction (`turn`), its distance (`zoom`) and its target (`pan`), and a
    driver may ask it to `accompany` the local person instead.
    """

    def __init__(
        self,
        shapes: Iterable[Shape] = (),
        zoom: float = 1.0,
        elevation: float = ELEVATION,
        viewpoint: Viewpoint = "auto",
    ) -> None:
        self._viewpoint = viewpoint
        self._field = _FIELDS["third"] if isinstance(viewpoint, tuple) else FIELD
        self._fixed, self._first_zoom, self._elevation = Obstacles(shapes), zoom, elevation
        self.reset()

    def reset(self) -> None:
        """Take back all control, and frame the next State afresh."""
        self.orbit: Orbit | None = None
        self._chase: Orbit | None = None
        self._steered = self._free = False
        self._zoom, self._time, self._turn = self._first_zoom, math.nan, _THREE_QUARTER
        self._blocked_share, self._parted_at = 1.0, math.nan
        self._chase_heading = 0.0
        if isinstance(self._viewpoint, tuple):
            x, y, z, at_x, at_y, at_z = self._viewpoint
            self.orbit = Orbit.through((x, y, z), (at_x, at_y, at_z))
            self._steered = self._free = True

    @property
    def focus(self) -> Vec3 | None:
        """What it looks at, unless it is with the local person."""
        return None if self.orbit is None else self.orbit.target

    def steer(self, controls: Controls) -> None:
        """Obey the mouse as `ORBIT_HELP` says."""
        if "F" in controls.pressed:
            self.reset()
        if any(controls.left_drag):
            self.turn(-3.5 * controls.left_drag[0], -2.5 * controls.left_drag[1])
        if any(controls.right_drag):
            self.pan(-0.7 * controls.right_drag[0], -0.7 * controls.right_drag[1])
        self.zoom(0.9**controls.scroll)

    def fly(self, controls: Controls, seconds: float) -> None:
        """Obey W A S D, Q and E, as held for `seconds`."""
        way = (controls.axis("A", "D"), controls.axis("Q", "E"), controls.axis("S", "W"))
        if any(way):
            self.pan(*(each * seconds * (2.0 if "SHIFT" in controls.held else 0.6) for each in way))

    def turn(self, right: float, up: float) -> None:
        """Swing the camera round its target, in radians."""
        if self.orbit is not None:
            elevation = min(max(self.orbit.elevation + up, 0.0), 1.55)
            self.orbit = replace(self.orbit, bearing=self.orbit.bearing + right, elevation=elevation)
            self._steered = True

    def zoom(self, factor: float) -> None:
        """Multiply the distance."""
        self._zoom = min(max(self._zoom * factor, 0.05), 20.0)

    def pan(self, right: float, up: float, ahead: float = 0.0) -> None:
        """Move the target by shares of the distance, and stop following."""
        if self.orbit is not None:
            size = self.orbit.distance * self._zoom
            level = looking(self.orbit.target, self.orbit.bearing + math.pi, 0.0)
            x, y, z = level.apply((right * size, up * size, -ahead * size))
            self.orbit = replace(self.orbit, target=(x, max(y, 0.05), z))
            self._steered = self._free = True

    def choose(self, state: State, aspect: float, gaze: Gaze | None = None) -> tuple[View, bool]:
        """Return the view that a driver's `gaze` or the viewpoint asks for, and whether it is in the head.

        While the local person has no head, first and third person give way to the automatic view.
        """
        head = state.me.head
        if head is None or not head.is_finite:
            return self.view(state, aspect), False
        if gaze is None and self._viewpoint == "first":
            gaze = Gaze("first", head.heading, 0.0, worn=True)
        elif gaze is None and self._viewpoint == "third":
            # The trunk swings with each step, which the camera should not.
            elapsed = state.time - self._time
            share = 1 - 0.5 ** (elapsed / _CHASE_HALF_LIFE) if 0 <= elapsed < 0.5 else 1.0
            self._chase_heading += share * math.remainder(facing(state.me) - self._chase_heading, math.tau)
            gaze = Gaze("third", self._chase_heading, _CHASE_PITCH)
        if gaze is not None:
            return self.accompany(state, head, gaze, aspect)
        view = self.view(state, aspect)
        return view, math.dist(view.pose.position, head.position) < _IN_THE_HEAD

    def view(self, state: State, aspect: float) -> View:
        if self.orbit is None and isinstance(self._viewpoint, tuple):
            self.reset()
        if self.orbit is None or not self._free:
            self.orbit = self._follow(state, aspect)
        self._time = state.time
        shown = replace(self.orbit, distance=self.orbit.distance * self._zoom)
        if self._steered:
            return lens(shown.pose, aspect, self._field)
        # Where no side has room, come closer and widen the lens to show as much.
        x, y, z = shown.target
        over_furniture = replace(shown, target=(x, max(y, _TALLEST_FURNITURE), z)).clear_of(self._fixed)
        clear = replace(shown, distance=over_furniture.distance)
        field = 2 * math.atan(math.tan(FIELD / 2) * shown.distance / max(clear.distance, 1e-3))
        return lens(clear.pose, aspect, min(field, math.radians(100)))

    def accompany(self, state: State, head: Pose, gaze: Gaze, aspect: float) -> tuple[View, bool]:
        """Return a view from or behind the local person's `head`, and whether it is inside that."""
        self.orbit = None
        if gaze.mode == "first":
            pose = head if gaze.worn else looking(head.position, gaze.heading, gaze.pitch)
            return lens(pose, aspect, _FIELDS["first"]), True
        x, y, z = head.position
        wanted = Orbit((x, y - 0.45, z), gaze.heading + math.pi, -gaze.pitch, gaze.distance)
        if self._chase is not None and 0 <= (elapsed := state.time - self._time) < 0.5:
            # The head bobs and sways, which the camera should not; and it backs away from a wall slowly.
            eased = _glide(self._chase, wanted, elapsed) if self._chase.distance > 0.5 else wanted
            wanted = replace(
                wanted, target=(x, eased.target[1], z), distance=min(eased.distance, gaze.distance)
            )
        above_floor = (wanted.target[1] - 0.1) / max(math.sin(gaze.pitch), 1e-6)
        wanted = replace(wanted, distance=max(min(wanted.distance, above_floor), 0.0))
        orbit = self._chase = wanted.clear_of(self._fixed).clear_of(Obstacles(state.shapes))
        self._time = state.time
        if orbit.distance < 0.45:
            return lens(looking(head.position, gaze.heading, gaze.pitch), aspect, _FIELDS["third"]), True
        return lens(orbit.pose, aspect, _FIELDS["third"]), False

    def _follow(self, state: State, aspect: float) -> Orbit:
        groups, heading = subjects(state)
        if 0 <= state.time - self._parted_at < _PARTED_SECONDS:
            groups = groups[:1]
        points = np.concatenate(groups)
        margin = 0.42 if state.others else 0.32  # Name tags need room, and so do cartoons' heads.
        last, elapsed = self.orbit, abs(state.time - self._time)
        if last is not None and self._steered:
            return _glide(last, last.fitted(points, aspect, margin), elapsed)
        # Of each person, a point at the chest and one at the head.
        centres = np.array([group.mean(axis=0) for group in groups])
        tops = np.array([group[group[:, 1].argmax()] for group in groups])
        sights = np.stack([centres, tops], axis=1)
        obstacles = (self._fixed, Obstacles(state.shapes))
        if last is not None:
            wanted = replace(last, bearing=heading + self._turn).fitted(points, aspect, margin)
            # It turns no faster for a jump along the timeline, or scrubbing would spin it.
            bearing = _glide(last, replace(wanted, target=last.target), min(elapsed, 0.1)).bearing
            glided = _glide(last, replace(last, bearing=bearing).fitted(points, aspect, margin), elapsed)
            glided = replace(glided, bearing=bearing)
            if _seen(sights[:1], [glided], obstacles).min() >= self._blocked_share:
                return glided
        options = [
            Orbit((0, 0, 0), heading + turn, self._elevation).fitted(points, aspect, margin)
            for turn in _TURNS.tolist()
        ]
        eyes = np.array([option.pose.position for option in options])
        seen = _seen(sights, options, obstacles)
        score = 8 * seen[:, 0] + 2 * (seen[:, 0] >= 1) + 2 * (seen >= 1).mean(axis=1)
        score -= _overlap(centres, eyes) + 0.04 * np.arange(len(options))
        best = int(score.argmax())
        if len(groups) > 1 and seen[best, 0] < min(1.0, _CRAMPED_METRES / options[best].distance):
            self._parted_at = state.time
            return self._follow(state, aspect)
        self._turn, self._blocked_share = (
            float(_TURNS[best]),
            1.0 if seen[best, 0] >= 1 else seen[best, 0] * 0.7,
        )
        return options[best]


def _seen(sights: Floats, orbits: list[Orbit], obstacles: tuple[Obstacles, Obstacles]) -> Floats:
    """Return the free share (E, P) of the way to each orbit's camera from each person's points (P, K, 3).

    `obstacles` are the fixed and the moving ones. A wall before the orbit's target draws the camera in to
    there, so it hides everyone.
    """
    eyes, targets = np.array([(orbit.pose.position, orbit.target) for orbit in orbits]).swapaxes(0, 1)
    starts, ends = np.broadcast_arrays(sights, eyes[:, None, None])
    seen = np.min([each.clear_share(starts, ends, WALL_MARGIN) for each in obstacles], axis=(0, 3))
    return np.minimum(seen, obstacles[0].clear_share(targets, eyes, WALL_MARGIN)[:, None])


def _overlap(centres: Floats, eyes: Floats) -> Floats:
    """Return from 0 to 1 (E,) how much one person (P, 3) stands in front of another, seen from each eye."""
    rays = (centres - eyes[:, None])[..., ::2]
    rays /= np.maximum(np.linalg.norm(rays, axis=-1, keepdims=True), 1e-9)
    apart = np.linalg.norm(rays[:, :, None] - rays[:, None], axis=-1) + np.eye(len(centres))
    return np.clip(1 - apart.min(axis=(1, 2)) / 0.15, 0, 1)


def _glide(last: Orbit, wanted: Orbit, seconds: float) -> Orbit:
    """Move towards `wanted`, or jump there after a jump in time or place."""
    if not 0 <= seconds < 0.5 or math.dist(last.target, wanted.target) > 0.6 * last.distance:
        return wanted
    quick, slow = 1 - 0.5 ** (seconds / 0.12), 1 - 0.5 ** (seconds / 0.9)
    x, y, z = (a + (b - a) * share for a, b, share in zip(last.target, wanted.target, (quick, slow, quick)))
    bearing = last.bearing + math.remainder(wanted.bearing - last.bearing, math.tau) * slow
    rate = slow if wanted.distance < last.distance else 1 - 0.5 ** (seconds / 0.25)
    return Orbit((x, y, z), bearing, last.elevation, last.distance + (wanted.distance - last.distance) * rate)
