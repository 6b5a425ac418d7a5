"""Stretches of frames."""

import numpy as np

from xrapp.spatial.types import Bools, Floats


def runs(mask: Bools) -> list[tuple[int, int]]:
    """Return the first frame of each stretch in which `mask` (T,) is true, and the frame after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist()))


def widen(mask: Bools, frames: int) -> Bools:
    """Return `mask` (T,) with each true stretch longer by `frames` at both ends."""
    wide = mask.copy()
    for start, end in runs(mask):
        wide[max(start - frames, 0) : end + frames] = True
    return wide


def lows(values: Floats, frames: int) -> Floats:
    """Return the least of `values` (T,) within `frames` of each frame."""
    padded = np.pad(values, frames, mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * frames + 1).min(axis=1)


def list_frames(mask: Bools) -> str:
    """Return text such as `frames 0-3, 17`."""
    spans = [str(start) if end == start + 1 else f"{start}-{end - 1}" for start, end in runs(mask)]
    listed = ", ".join(spans[:8]) + (f" and {len(spans) - 8} more places" if len(spans) > 8 else "")
    return f"frame{'' if mask.sum() == 1 else 's'} {listed}"
