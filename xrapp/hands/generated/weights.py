"""Skin weights for the built-in hand, as smooth functions of a point's place in the bind pose."""

import numpy as np

from xrapp.hands.generated.anatomy import JOINTS, digit_distances, limb, past
from xrapp.hands.hand import JOINT_COUNT, WRIST
from xrapp.hands.skeleton import KNUCKLES
from xrapp.rig.avatars.sculpting import ramp
from xrapp.rig.avatars.surfaces import strongest_four
from xrapp.spatial.types import Floats, Ints


def skin_weights(points: Floats) -> tuple[Ints, Floats]:
    """Return the four joints (N, 4) that move each of the points (N, 3), and their weights."""
    distances = digit_distances(points)
    weights = np.zeros((len(points), JOINT_COUNT))

    # Neighbouring fingers share their web, and nothing further up.
    fingers = distances[1:]
    reach = np.array([past(points, knuckle)[0] for knuckle in KNUCKLES])
    softness = 0.3 + 3.4 * ramp(reach[fingers.argmin(axis=0), np.arange(len(points))], 30, 10)
    shares = np.exp((fingers.min(axis=0) - fingers) / softness)
    shares *= ramp(distances[0] - fingers.min(axis=0), -4, 12) / shares.sum(axis=0)
    for knuckle, share in zip(KNUCKLES, shares):
        moved = share * _beyond(points, knuckle, back=(-7, 15), front=(-13, 17))
        _share_out(weights, points, knuckle, moved, [((-4, 5), (-7, 7)), ((-3.5, 4), (-5.5, 5.5))])

    thumb = _thumb_share(points) * (1 - weights.sum(axis=1))
    _share_out(weights, points, 2, thumb, [((-7, 8), (-9, 13)), ((-4.5, 5), (-7, 7))])
    weights[:, WRIST] = 1 - weights.sum(axis=1)
    return strongest_four(np.indices(weights.shape)[1], np.maximum(weights, 0))


Span = tuple[float, float]


def _beyond(points: Floats, joint: int, back: Span, front: Span) -> Floats:
    """Return how much points follow `joint`, which grows over a span of millimetres along the digit.

    The span is short on the back, where a knuckle must stay sharp, and long in the flesh in front.
    """
    ahead, up = past(points, joint)
    start, end = (front + np.subtract(back, front) * ramp(up, -8, 6)[:, None]).T
    return ramp(ahead, start, end)


def _share_out(
    weights: Floats, points: Floats, first: int, share: Floats, spans: list[tuple[Span, Span]]
) -> None:
    """Divide a digit's `share` of each point among its bones."""
    for joint, (back, front) in enumerate(spans, first):
        further = share * _beyond(points, joint + 1, back, front)
        weights[:, joint], share = share - further, further
    weights[:, first + len(spans)] = share


def _thumb_share(points: Floats) -> Floats:
    """The thenar pad and the web go with the thumb by how much nearer to it they are than to the palm."""
    bones = [limb(JOINTS[joint], JOINTS[joint + 1], (0, 0)) for joint in (2, 3, 4)]
    palm = [
        limb((12, 0, 30), (8, 0, -8), (8, 4)),
        limb((8, 0, -8), JOINTS[7], (4, 0)),
        limb((-6, -12, -10), (0, -12, -95), (0, 0)),
        limb(JOINTS[7], JOINTS[8], (0, 0)),
    ]
    to_thumb, to_palm = (np.min([each.distance(points) for each in part], axis=0) for part in (bones, palm))
    return ramp(to_palm / (to_palm + to_thumb), 0.24, 0.78)
