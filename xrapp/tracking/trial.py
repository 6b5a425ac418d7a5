"""A Trial: the markers of one capture, as a marker file holds them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.spatial.types import Floats, Ints
from xrapp.tracking.analog import Analog, ForcePlates, TrialEvent
from xrapp.tracking.markers import MarkerFrame


@dataclass(eq=False)
class Trial:
    """Marker paths at a steady rate: metres, +Y up, float32, NaN in gaps."""

    name: str
    rate: float
    """Frames a second."""
    names: tuple[str, ...]
    """Unique labels, as `subject:label` where the file names subjects."""
    positions: Floats
    """(T, M, 3)."""
    unlabelled: Floats = field(default_factory=lambda: np.empty((0, 0, 3)))
    """(T, N, 3). A column need not be one physical point throughout."""
    outputs: dict[str, Floats] = field(default_factory=dict)
    """What a model computed and no camera saw, each (T, 3): joint centres, angles, forces."""
    output_units: dict[str, str] = field(default_factory=dict)
    """The file's unit of each output that is no position. Those are kept as stored."""
    body_names: tuple[str, ...] = ()
    bodies: Floats = field(default_factory=lambda: np.empty((0, 0, 7)))
    """(T, B, 7): rigid bodies' positions, then rotations."""
    stored_units: str = "m"
    stored_up: str = "Y"
    """The file's own unit of length and up axis, which have been converted from."""
    usual_up: str = "Y"
    """The axis that is up in most files of its format."""
    start_time: float = 0.0
    first_frame: int = 1
    """The time in seconds and the number that the file gives its first frame."""
    analog: Analog | None = None
    plates: ForcePlates | None = None
    events: tuple[TrialEvent, ...] = ()
    header: Mapping[str, Any] = field(default_factory=dict)
    """A C3D file's other groups of parameters. They may name the person, so only a copy gets them."""

    def __post_init__(self) -> None:
        self.names = tuple(self.names)
        self.positions = np.ascontiguousarray(self.positions, np.float32)
        if self.unlabelled.size == 0:
            self.unlabelled = np.empty((len(self), 0, 3))
        if self.bodies.size == 0:
            self.bodies = np.empty((len(self), 0, 7))
        self.unlabelled = np.ascontiguousarray(self.unlabelled, np.float32)
        self.bodies = np.ascontiguousarray(self.bodies, np.float32)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def times(self) -> Floats:
        """(T,) seconds, on the file's own clock."""
        return self.start_time + np.arange(len(self)) / self.rate

    @property
    def frame_numbers(self) -> Ints:
        """(T,) as the file counts them."""
        return self.first_frame + np.arange(len(self))

    @property
    def subjects(self) -> tuple[str, ...]:
        """The labels' prefixes in order of appearance, with "" for the labels that have none."""
        return tuple(dict.fromkeys(subject_of(name) for name in self.names))

    def find_subject(self, name: str) -> str:
        """Return the subject that a user means by `name`, in any letter case."""
        alike = [each for each in self.subjects if each.casefold() == name.casefold()]
        if not alike:
            raise XrappError(
                f"{self.name} has no subject {name!r}. {suggest(name, filter(None, self.subjects))}"
            )
        return name if name in alike else alike[0]

    def subject(self, name: str) -> "Trial":
        """Return one subject's markers and outputs without their prefix, and all unlabelled points.

        Nothing in it names the person.
        """
        name = self.find_subject(name)
        others = set(self.subjects) - {name, ""}
        columns = [i for i, each in enumerate(self.names) if subject_of(each) == name]
        return replace(
            self,
            names=tuple(label_of(self.names[i]) for i in columns),
            positions=self.positions if len(columns) == len(self.names) else self.positions[:, columns],
            outputs={label_of(k): v for k, v in self.outputs.items() if subject_of(k) == name},
            output_units={label_of(k): v for k, v in self.output_units.items() if subject_of(k) == name},
            events=tuple(
                e._replace(subject="", description="") for e in self.events if e.subject not in others
            ),
            header={},
        )

    def cut(self, start: int, stop: int | None = None) -> "Trial":
        """Return the frames from `start` up to `stop`, with their own times and numbers."""
        skipped = range(len(self))[start:stop].start
        return replace(
            self,
            positions=self.positions[start:stop],
            unlabelled=self.unlabelled[start:stop],
            outputs={name: values[start:stop] for name, values in self.outputs.items()},
            bodies=self.bodies[start:stop],
            start_time=self.start_time + skipped / self.rate,
            first_frame=self.first_frame + skipped,
            analog=self.analog and replace(self.analog, values=self.analog.values[start:stop]),
        )

    def marker_frame(self, index: int) -> MarkerFrame:
        """Return one frame as a stage would have streamed it."""
        points = self.unlabelled[index]
        seen = points[np.isfinite(points[:, 0])]
        return MarkerFrame(
            index / self.rate, self.names, self.positions[index], seen, self.body_names, self.bodies[index]
        )

    def marker_frames(self) -> Iterator[MarkerFrame]:
        """Yield every frame as a stage would have streamed it."""
        return map(self.marker_frame, range(len(self)))


def subject_of(name: str) -> str:
    """Return the `subject` of `subject:label`, or ""."""
    return name.rpartition(":")[0]


def label_of(name: str) -> str:
    """Return the `label` of `subject:label`."""
    return name.rpartition(":")[2]


def short_names(names: Sequence[str]) -> list[str]:
    """Return the names without their subject, but for those that two subjects share."""
    uses = Counter(map(label_of, names))
    return [label_of(name) if uses[label_of(name)] == 1 else name for name in names]
