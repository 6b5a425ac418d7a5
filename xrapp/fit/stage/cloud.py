"""The points of one stage frame that may belong to a subject."""

import numpy as np

from xrapp.spatial.types import Floats, Ints

_FAR = 1e3
"""Metres. No stage is this large, so a point beyond is a fault."""


def gather_cloud(
    labelled: Floats, unlabelled: Floats, columns: Ints, all_labels: bool
) -> tuple[Floats, Ints]:
    """Return the visible points (N, 3), and for each marker the one that the stage gave its label, or -1.

    `columns` (K,) has each marker's row of `labelled`, or -1. With `all_labels`, the other rows join the
    unlabelled points, since a file may call those anything.
    """
    named = np.flatnonzero(columns >= 0)
    rest = (np.delete(labelled, columns[named], axis=0),) if all_labels else ()
    points = np.concatenate([labelled[columns[named]], unlabelled, *rest])
    seen = np.abs(points).max(axis=1) < _FAR
    given = np.full(len(columns), -1)
    given[named[seen[: len(named)]]] = np.arange(np.count_nonzero(seen[: len(named)]))
    return points[seen], given
