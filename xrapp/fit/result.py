"""A Fit: the motion that was found for one trial, and how well it explains the markers."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError
from xrapp.fit.identify.conclusion import Identification
from xrapp.fit.model import Model
from xrapp.fit.swaps import Swap
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Bools, Floats, Ints


class Scapula(NamedTuple):
    """One shoulder blade in the world. Its X is to the right along its spine, and its Y up the blade."""

    positions: Floats
    """(T, 3) float32 metres: the acromial angle."""
    rotations: Floats
    """(T, 4) float32."""
    measured: Bools
    """(T,): whether its markers decide it. Elsewhere it is bridged, and glides on the ribs."""
    thorax: Floats
    """(T, 4) float32: the upper chest's rotations by its own markers, free of the arm's pull on it."""
    humerus: Floats
    """(T, 4) float32: the upper arm's rotations, about a joint that the scapula carries."""


@dataclass(frozen=True, eq=False)
class Fit:
    """One row for each frame of the trial, in its space. With no marker seen, a pose is bridged."""

    name: str
    rate: float
    model: Model
    """As it was fitted: calibrated, and with the trial's own markers and labels."""
    parameters: Floats
    """(T, P), as `model.parameter_names`."""
    positions: Floats
    """(T, S, 3) float32 metres: the joints."""
    rotations: Floats
    """(T, S, 4) float32: the segments' world rotations."""
    markers: Floats
    """(T, K, 3) float32 metres: the model's markers."""
    residuals: Floats
    """(T, K) float32 metres from each observed marker, rejected ones included. NaN in gaps."""
    bridged: Bools
    """(T, K): the samples that were missing, or rejected as stray."""
    contacts: Bools | None = None
    """(T, 2): whether a humanoid's left and right foot was pinned to the floor."""
    swaps: tuple[Swap, ...] = ()
    """The stretches in which two labels were traded back. Their residuals are those after the trade."""
    identification: Identification | None = field(default=None, kw_only=True)
    """Where the markers were found to sit, unless the model that was given says so itself."""
    scapulae: dict[Side, Scapula] = field(default_factory=dict, kw_only=True)
    """Those of a humanoid that carry markers."""
    hands: dict[Side, "Fit"] = field(default_factory=dict, kw_only=True)
    """The fit of each hand with markers on its fingers. Its model is `fingers.bare_hand`'s."""

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def segment_names(self) -> tuple[str, ...]:
        return self.model.segment_names

    @property
    def parents(self) -> Ints:
        return self.model.parents

    @property
    def marker_names(self) -> tuple[str, ...]:
        return self.model.marker_names

    @property
    def inferred(self) -> Bools:
        """(T, S): where no marker on a segment or below it was used."""
        below = self.model.carries[:, self.model.marker_segments] > 0
        return np.stack([self.bridged[:, own].all(axis=1) for own in below], axis=1)

    @property
    def swapped(self) -> Bools:
        """(T, K): the samples that were taken from another label."""
        swapped = np.zeros_like(self.bridged)
        for during, *pair in self.swaps:
            swapped[during, pair] = True
        return swapped

    @property
    def rms(self) -> float:
        """Metres, over the samples that were used."""
        return self._rms(np.ones(len(self.marker_names)), ~self.bridged)

    @property
    def rms_with_strays(self) -> float:
        """Metres, over every observed sample."""
        return self._rms(np.ones(len(self.marker_names)), np.isfinite(self.residuals))

    @property
    def rejected(self) -> Bools:
        """(T, K): the samples that were observed, and left out as stray."""
        return self.bridged & np.isfinite(self.residuals)

    @property
    def weighted_rms(self) -> float:
        """Metres: `sqrt(sum w e² / sum w)` with the model's weights."""
        return self._rms(self.model.weights, ~self.bridged)

    def describe_strays(self) -> str:
        """Return text such as `31 samples, most of LHEE; with them the RMS is 22.70 mm`, or none."""
        counts = self.rejected.sum(axis=0)
        if not counts.any():
            return ""
        total = int(counts.sum())
        return (
            f"{total:,} sample{'s' * (total > 1)}, most of {self.marker_names[counts.argmax()]}; "
            f"with them the RMS is {self.rms_with_strays * 1000:.2f} mm"
        )

    def describe_swaps(self) -> str:
        """Return text such as `LKNE and RKNE in 343 frames`, for the pairs that were traded longest."""
        names, frames = self.marker_names, Counter[tuple[int, int]]()
        for during, first, second in self.swaps:
            frames[first, second] += during.stop - during.start
        listed = [
            f"{names[first]} and {names[second]} in {count:,} frame{'s' * (count > 1)}"
            for (first, second), count in frames.most_common(8)
        ]
        return ", ".join(listed) + ", ..." * (len(frames) > 8)

    def clip(self) -> Clip:
        """Return the motion of a humanoid model, for avatars and libraries."""
        if not self.model.is_humanoid:
            raise XrappError(
                f"The model {self.model.name} is not the humanoid, so it cannot drive an avatar or be baked. "
                "Fit with a built-in model or a name map."
            )
        hips, rotations = self.positions[:, 0].astype(float), self.rotations.astype(float)
        return Clip(self.name, self.rate, self.model.offsets, hips, rotations)

    def _rms(self, weights: Floats, counted: Bools) -> float:
        squares = np.sum(self.residuals**2, axis=0, dtype=float, where=counted)
        total = weights @ counted.sum(axis=0)
        return float(np.sqrt(weights @ squares / total)) if total else np.nan
