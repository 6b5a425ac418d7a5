"""Stretches of frames."""

import numpy as np

from xrapp.spatial.types import Bools


def runs(mask: Bools) -> list[tuple[int, int]]:
    """Return the first frame of each stretch in which `mask` (T,) is true, and the frame after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist()))
