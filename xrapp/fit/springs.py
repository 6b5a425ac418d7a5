"""Turns a model's ranges, rest angles and couplings, and any ball limits, into the solver's terms."""

from collections.abc import Sequence

import numpy as np

from xrapp.errors import XrappError
from xrapp.fit.ball_limits import BallLimit, pack_limits
from xrapp.fit.chain import FIRST, Chain
from xrapp.fit.equations import HIGH, LOW, Springs
from xrapp.fit.model import Model
from xrapp.spatial.types import Ints

WALL = 30.0
"""The stiffness of a limit in m²/rad². Five markers 10 cm off on a 30 cm lever bend it by 0.3 degrees."""


def build_springs(model: Model, chain: Chain, limits: str | Sequence[BallLimit], plain: bool) -> Springs:
    """The first term for each angle holds it near a reference. Its stiffness is left at zero."""
    spans: list[tuple[int, int, int, int]] = []
    for segment, first in zip(model.segments, chain.links[:, FIRST]):
        size, freedom = segment.joint.size, segment.joint.freedom
        for k in range(freedom):
            spans.append((len(spans), first + k, 1, 0) if size == freedom else (len(spans), first, size, k))
    alone = (0, 0, 0, 0)
    rows = [((span, alone), (0.0, 0.0, 0.0, 0.0)) for span in spans]
    for span, angle, (low, high) in zip(spans, model.angles, model.ranges):
        if limits != "none" and (np.isfinite(low) or np.isfinite(high)):
            rows.append(((span, alone), (low, high, WALL, 0.0)))
        if angle.stiffness and not plain:
            rows.append(((span, alone), (angle.rest, angle.rest, angle.stiffness, 0.0)))
    for each in () if plain else model.couplings:
        pair = (spans[model.angle_index(each.angle)], spans[model.angle_index(each.driver)])
        rows.append((pair, (each.shift, each.shift, each.stiffness, each.ratio)))

    balls = () if isinstance(limits, str) else limits
    limited = [(model.segment_index(ball.segment), model.segment_index(ball.reference)) for ball in balls]
    for ball, (moved, reference) in zip(balls, limited):
        if moved == reference or not model.carries[reference, moved] or not model.segments[moved].joint.size:
            raise XrappError(
                f"{ball.segment} has no joint that turns it against {ball.reference}, so it takes no limit."
            )
    return Springs(
        np.array([terms for terms, _ in rows], np.int64).reshape(-1, 2, 4),
        np.array([numbers for _, numbers in rows], float).reshape(-1, 4),
        np.array(limited, np.int64).reshape(-1, 2),
        pack_limits(balls),
        WALL,
    )


def rest_rows(springs: Springs, angles: Sequence[int]) -> Ints:
    """Return the row of the spring that pulls each of `angles` to rest. Each must have a stiffness."""
    resting = (springs.table[:, LOW] == springs.table[:, HIGH]) & (springs.terms[:, 1, 2] == 0)
    # The row that holds an angle where it was comes before it.
    return np.array([np.flatnonzero(resting & (springs.terms[:, 0, 0] == k))[-1] for k in angles], np.int64)
