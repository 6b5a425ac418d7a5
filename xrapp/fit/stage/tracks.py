"""Each marker's own track from frame to frame, and what it costs to continue it with a point."""

import math

import numpy as np

from xrapp.fit.stage.matching import SPREAD, surprise
from xrapp.kernels import kernel
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints

PLACE, VELOCITY, SLIP, DOUBT, RUN, COLUMNS = 0, 3, 6, 9, 10, 11
"""A track's columns. SLIP is where it was last seen from its place on the model, and RUN counts frames."""
STAGE_TRUST = 4.0
"""What the stage's own label is worth, beside a pair's cost."""
_MOST_SLIP = 0.03


@kernel
def track_costs(
    tracks: Floats, fitted: Floats, points: Floats, given: Ints, dt: float, is_fitted: bool
) -> Floats:
    """Return each pair's cost (K, N). Until `is_fitted`, the model's markers are still the last frame's."""
    costs = np.zeros((len(tracks), len(points)))
    for k in range(len(tracks)):
        move = (tracks[k, VELOCITY] * dt, tracks[k, VELOCITY + 1] * dt, tracks[k, VELOCITY + 2] * dt)
        ahead = scalar.add(scalar.vec_at(tracks, k), move)
        # Skin slips only so far. A track beyond that may sit on a reflection, and gives way to a rival.
        slip = (tracks[k, SLIP], tracks[k, SLIP + 1], tracks[k, SLIP + 2])
        strain = max(scalar.length(slip) / _MOST_SLIP, 1.0)
        skin = scalar.add(scalar.vec_at(fitted, k), scalar.scale(slip, 0.5 / strain))
        hold = 5 / strain**3
        skin = skin if is_fitted else scalar.add(skin, move)
        loose = math.hypot(SPREAD, tracks[k, DOUBT]) + (0.0 if is_fitted else 0.3 * scalar.length(move))
        tight = 0.003 + 15 * dt * dt + 0.15 * scalar.length(move) + (1.5 * dt if tracks[k, RUN] < 2 else 0.0)
        for n in range(len(points)):
            gap = scalar.sub(scalar.vec_at(points, n), skin)
            if scalar.dot(gap, gap) < 0.09:
                cost = surprise(scalar.dot(gap, gap), loose)
                if tracks[k, RUN] == 0:
                    cost += 2.5  # A hidden marker seldom comes back in any one frame.
                else:
                    gap = scalar.sub(scalar.vec_at(points, n), ahead)
                    own = surprise(scalar.dot(gap, gap), tight)
                    # A track may hold a point against a little strain, and the skeleton overrules it beyond.
                    least = min(cost - hold, max(cost - 5, -1.0)) if is_fitted else -math.inf
                    cost = max(min(own, cost + 2), least)
                costs[k, n] = min(cost, 0.0)
        if given[k] >= 0:
            costs[k, given[k]] = min(costs[k, given[k]], 2.0 - STAGE_TRUST) - 0.5 * STAGE_TRUST
    return costs


@kernel
def update_tracks(
    tracks: Floats, fitted: Floats, points: Floats, chosen: Ints, supports: Floats, dt: float
) -> None:
    """Move the tracks on. A hidden marker goes with the model, the less surely the fewer others hold it."""
    for k in range(len(tracks)):
        held = 0.0
        for other in range(len(tracks)):
            held += supports[k, other] * (chosen[other] >= 0)
        is_seen = chosen[k] >= 0
        steady = dt > 0 and is_seen == (tracks[k, RUN] > 0)
        for i in range(3):
            slip = points[chosen[k], i] - fitted[k, i] if is_seen else tracks[k, SLIP + i] * 0.5 ** (dt / 0.2)
            place = fitted[k, i] + slip
            if steady:
                tracks[k, VELOCITY + i] = scalar.clamp((place - tracks[k, PLACE + i]) / dt, -15.0, 15.0)
            tracks[k, PLACE + i], tracks[k, SLIP + i] = place, slip
        if is_seen:
            tracks[k, RUN] = min(tracks[k, RUN] + 1, 100.0)
            tracks[k, DOUBT] *= 0.6
        else:
            most = 0.06 if held < 1 else 0.03 if held < 2 else 0.015 if held < 3 else 0.005
            tracks[k, RUN], tracks[k, DOUBT] = 0.0, min(tracks[k, DOUBT] + 0.6 * dt, most)
