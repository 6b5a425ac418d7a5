"""A skeleton to fit: a tree of segments and joints that carries markers. Plain, immutable data."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.fit.joints import ExponentialMap, Hinges, Joint
from xrapp.rig import humanoid
from xrapp.spatial.types import Bools, Floats, Ints, Vec3

FREE = (-np.inf, np.inf)


@dataclass(frozen=True)
class Angle:
    """A hinge's angle, or one part of a ball joint's rotation vector. Radians."""

    name: str
    range: tuple[float, float] = FREE
    """The box limit. The root turns freely whatever this says."""
    rest: float = 0.0
    """Where it settles when no marker decides."""
    stiffness: float = 0.0
    """The pull towards `rest`, in m²/rad² beside a marker of average weight."""


@dataclass(frozen=True)
class Segment:
    """A rigid part. With all angles zero, its axes are its parent's."""

    name: str
    parent: str | None
    offset: Vec3
    """Metres: its joint in the parent's space, before `length`. For the root, its place when it stands."""
    joint: Joint = field(default_factory=ExponentialMap)
    angles: tuple[Angle, ...] = ()
    """One for each of the joint's degrees of freedom. Left out, they are free and named by number or axis."""
    length: float = 1.0
    """The coefficient that calibration puts on `offset`."""

    def __post_init__(self) -> None:
        if not self.angles:
            parts = "123" if isinstance(self.joint, Hinges) else "xyz"
            angles = tuple(Angle(f"{self.name}.{part}") for part in parts[: self.joint.freedom])
            object.__setattr__(self, "angles", angles)
        if len(self.angles) != self.joint.freedom:
            raise XrappError(
                f"{self.name} has {len(self.angles)} angles, and its joint needs {self.joint.freedom}."
            )


@dataclass(frozen=True)
class Marker:
    """A point fixed in a segment."""

    name: str
    segment: str
    offset: Vec3
    """Metres, in the segment's space."""
    weight: float = 1.0
    spread: Vec3 = (0.03, 0.03, 0.03)
    """Metres: how far from `offset` calibration expects to find it, along each of the segment's axes."""


@dataclass(frozen=True)
class Coupling:
    """Pulls `angle` towards `ratio * driver + shift`."""

    angle: str
    driver: str
    ratio: float
    shift: float = 0.0
    stiffness: float = 0.01
    """m²/rad² beside a marker of average weight."""


@dataclass(frozen=True)
class Model:
    """A tree whose first segment is its root. A pose is the root's position, then each joint's parameters."""

    name: str
    segments: tuple[Segment, ...]
    """Parents come before their children."""
    markers: tuple[Marker, ...]
    couplings: tuple[Coupling, ...] = ()
    soles: tuple[Marker, ...] = ()
    """The points that may rest on the floor."""
    calibrated: bool = False
    """Whether it already has one person's measures, so that a fit uses it as it is."""

    def __post_init__(self) -> None:
        for kind, names in (
            ("segment", self.segment_names),
            ("marker", self.marker_names),
            ("angle", self.angle_names),
        ):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise XrappError(f"{self.name} has more than one {kind} named {repeated[0]!r}. Rename one.")
        if [index for index, segment in enumerate(self.segments) if segment.parent is None] != [0]:
            raise XrappError(f"{self.name} needs exactly one segment without a parent, and that one first.")
        for index, segment in enumerate(self.segments):
            if self.parents[index] >= index:
                raise XrappError(f"{self.name}: list {segment.parent!r} before its child {segment.name!r}.")
        for point in self.markers + self.soles:
            self.segment_index(point.segment)
        for coupling in self.couplings:
            if self.angle_index(coupling.angle) == self.angle_index(coupling.driver):
                raise XrappError(f"{self.name} couples {coupling.angle!r} with itself. Name another driver.")

    def segment_index(self, name: str) -> int:
        return self._index("segment", name, self.segment_names)

    def angle_index(self, name: str) -> int:
        return self._index("angle", name, self.angle_names)

    @cached_property
    def segment_names(self) -> tuple[str, ...]:
        return tuple(segment.name for segment in self.segments)

    @cached_property
    def marker_names(self) -> tuple[str, ...]:
        return tuple(marker.name for marker in self.markers)

    @cached_property
    def angles(self) -> tuple[Angle, ...]:
        return tuple(angle for segment in self.segments for angle in segment.angles)

    @cached_property
    def angle_names(self) -> tuple[str, ...]:
        return tuple(angle.name for angle in self.angles)

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        """The root's `tx`, `ty` and `tz`, then the angles' names, or numbers where a joint has spare ones."""
        names = [f"{self.segments[0].name}.t{axis}" for axis in "xyz"]
        for segment in self.segments:
            if segment.joint.size == segment.joint.freedom:
                names += [angle.name for angle in segment.angles]
            else:
                names += [f"{segment.name}.{k}" for k in range(segment.joint.size)]
        return tuple(names)

    @cached_property
    def ranges(self) -> Floats:
        """(A, 2) radians: each angle's box limit."""
        ranges = np.array([angle.range for angle in self.angles], float).reshape(-1, 2)
        ranges[: self.segments[0].joint.freedom] = FREE
        return ranges

    @cached_property
    def parents(self) -> Ints:
        """(S,): -1 for the root."""
        return np.array([-1 if s.parent is None else self.segment_index(s.parent) for s in self.segments])

    @cached_property
    def carries(self) -> Floats:
        """(S, S): 1 where the row's segment is the column's, or moves it."""
        carries = np.eye(len(self.segments))
        for child in range(1, len(self.segments)):
            carries[:, child] += carries[:, self.parents[child]]
        return carries

    @cached_property
    def limbs(self) -> Bools:
        """(L, S): the segments of each branch that forks no further. The rest is the trunk."""
        forks = np.bincount(self.parents[1:], minlength=len(self.segments)) > 1
        in_limb = self.carries @ forks == 0
        in_limb[0] = False
        return self.carries[in_limb & ~in_limb[self.parents.clip(0)]] > 0

    @cached_property
    def offsets(self) -> Floats:
        """(S, 3) metres: each joint in its parent's space, with its length coefficient applied."""
        return np.array([np.multiply(segment.offset, segment.length) for segment in self.segments], float)

    @cached_property
    def marker_segments(self) -> Ints:
        return np.array([self.segment_index(marker.segment) for marker in self.markers], np.int64)

    @cached_property
    def marker_offsets(self) -> Floats:
        return np.array([marker.offset for marker in self.markers], float).reshape(-1, 3)

    @cached_property
    def weights(self) -> Floats:
        return np.array([marker.weight for marker in self.markers], float)

    @property
    def is_humanoid(self) -> bool:
        """Whether it has the joints of `rig.humanoid`, and so can drive an avatar."""
        return self.segment_names == humanoid.NAMES and np.array_equal(self.parents, humanoid.PARENTS)

    def pose(self, angles: Floats | None = None) -> Floats:
        """Return the parameters (P,) for `angles` (A,), or for the rest angles, standing at the origin."""
        values = np.array([angle.rest for angle in self.angles]) if angles is None else angles
        each = np.split(values, np.cumsum([segment.joint.freedom for segment in self.segments])[:-1])
        return np.concatenate(
            [self.offsets[0], *(s.joint.from_angles(a) for s, a in zip(self.segments, each))]
        )

    def _index(self, kind: str, name: str, names: tuple[str, ...]) -> int:
        if name not in names:
            raise XrappError(f"{self.name} has no {kind} {name!r}. {suggest(name, names)}")
        return names.index(name)


def as_vec3(values: Floats) -> Vec3:
    """Return three numbers as a model stores them, to the nanometre."""
    x, y, z = (round(float(value), 9) for value in values)
    return (x, y, z)
