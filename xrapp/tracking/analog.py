"""What a lab records beside its markers: analog channels, force plates and events."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from xrapp.spatial.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Analog:
    """Channels that are sampled a whole number of times in each frame, in the file's own units."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    descriptions: tuple[str, ...]
    values: Floats
    """(T, N, A) float32: N samples a frame, of which the first has the frame's time."""


@dataclass(frozen=True, eq=False)
class ForcePlates:
    """Where the plates lie, and how their channels give forces and moments, as C3D defines it."""

    types: Ints
    """(F,): C3D's numbers for the kinds of plate."""
    corners: Floats
    """(F, 4, 3) metres, in the trial's space."""
    origins: Floats
    """(F, 3) metres, in each plate's own axes."""
    channels: Ints
    """(F, C): indices into the analog channels, and -1 where a plate has fewer than C."""
    calibration: Floats
    """(F, C, 6) for the plates that need a matrix, with a row for each channel. Else it is empty."""
    baseline: tuple[int, int] = (1, 0)
    """The first and last frame that give the plates' zero. (1, 0) and (0, 0) mean none."""
    length_unit: str = "mm"
    """The unit of length in the channels' moments."""

    def turned(self, rotation: Floats, scale: float) -> "ForcePlates":
        """Return the plates turned by a 3x3 matrix and scaled."""
        return replace(self, corners=self.corners @ rotation.T * scale, origins=self.origins * scale)


class TrialEvent(NamedTuple):
    """A moment that the lab marked, such as a foot strike."""

    time: float
    """Seconds, on the clock of `Trial.times`."""
    label: str
    context: str = ""
    """Mostly `Left`, `Right` or `General`."""
    subject: str = ""
    description: str = ""
    icon: int = 0
