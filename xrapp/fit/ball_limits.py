"""Limits on a ball joint's whole rotation, in the form that the solver's kernels enforce."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xrapp.rig.limits.distance import COLUMNS
from xrapp.rig.limits.joints import BALL_JOINTS
from xrapp.rig.limits.limit import Limit
from xrapp.spatial.types import Floats


@dataclass(frozen=True, eq=False)
class BallLimit:
    """The rotations that `segment` may take against `reference`, which is any of its ancestors."""

    segment: str
    reference: str
    limit: Limit


def humanoid_limits(limits: Mapping[str, Limit]) -> list[BallLimit]:
    """Return the solver's form of limits that are named by the humanoid's joints."""
    return [BallLimit(joint, BALL_JOINTS[joint].base, limit) for joint, limit in limits.items()]


def pack_limits(limits: Sequence[BallLimit]) -> Floats:
    """Return the limits' tables as one array (L, R, 8)."""
    tables = np.zeros((len(limits), max((len(each.limit.table) for each in limits), default=1), COLUMNS))
    for table, each in zip(tables, limits):
        table[: len(each.limit.table)] = each.limit.table
    return tables
