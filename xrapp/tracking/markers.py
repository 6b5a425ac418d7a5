"""What an optical stage reports."""

from dataclasses import dataclass, field

import numpy as np

from xrapp.spatial.types import Floats


@dataclass(slots=True, eq=False)
class MarkerFrame:
    """One camera frame in the stage's space: metres, +Y up, float32."""

    time: float
    """Seconds on the stage's own clock."""
    names: tuple[str, ...] = ()
    """Marker labels, as `subject:label` where the stream names subjects."""
    positions: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """(M, 3), NaN while hidden."""
    unlabelled: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """(N, 3)."""
    body_names: tuple[str, ...] = ()
    """The rigid bodies' names."""
    bodies: Floats = field(default_factory=lambda: np.empty((0, 7)))
    """(B, 7): position, then rotation. NaN while hidden."""

    def __post_init__(self) -> None:
        self.positions = np.ascontiguousarray(self.positions, np.float32).reshape(-1, 3)
        self.unlabelled = np.ascontiguousarray(self.unlabelled, np.float32).reshape(-1, 3)
        self.bodies = np.ascontiguousarray(self.bodies, np.float32).reshape(-1, 7)
