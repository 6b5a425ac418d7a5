"""Fingers that tap things, and the drawn mesh as the reference for when they did."""

from functools import cache

import numpy as np
from handovers import Member

from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import builtin_hand
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

TARGET = {
    "id": "target",
    "shape": "box",
    "position": [0, 1, 0],
    "rotation": [0, 0, 0, 1],
    "size": 0.1,
    "colour": [1, 0, 0],
}


def skin_points(hand):
    """The vertices (V, 3) of the hand as it is drawn."""
    model = builtin_hand(hand.side)
    (mesh,) = model.meshes
    blended = np.einsum("vk,vkij->vij", mesh.weights, model.matrices(hand)[mesh.joints].astype(float))
    return np.einsum("vij,vj->vi", blended[:, :3, :3], mesh.vertices) + blended[:, :3, 3]


@cache
def _foremost(pose, rotation, side, scale):
    points = skin_points(from_hinges(side, Pose((0.0, 0.0, 0.0), rotation), POSES[pose], scale))
    return points[points[:, 2].argmin()]


def finger_at(point, pose="point", rotation=(0.0, 0.0, 0.0, 1.0), side=Side.RIGHT, scale=1.0):
    """A hand whose skin reaches furthest along -Z at `point`."""
    wrist = Pose.of(np.subtract(point, _foremost(pose, rotation, side, scale)), rotation)
    return from_hinges(side, wrist, POSES[pose], scale)


def tap(me, speed, depth, x=0.0, rate=90):
    """Go `depth` metres through z = 0 and back. Return the events."""
    step = speed / rate
    path = -depth + step * np.abs(np.arange(-(count := int((depth + 0.01) / step) + 2), count + 1))
    return [event for z in path for event in me.tick(finger_at((x, 1, z))).events]


def meeting_error(rng, shape, speed, command="add_shape"):
    """Reach for a 10 cm object at a random rate, size and slant. Return the contact's error in seconds."""
    rate, side, scale = rng.uniform(72, 120), Side(rng.integers(2)), rng.uniform(0.85, 1.15)
    rotation = tuple(quat.from_rotvec(rng.uniform(-0.5, 0.5, 3)).tolist())
    start = np.array([0, 1, 0.05 + speed / rate * rng.uniform(3, 4) + 0.002]) + [
        *rng.uniform(-0.01, 0.01, 2),
        0,
    ]
    x, y, z = (skin_points(finger_at(start, "point", rotation, side, scale)) - (0, 1, 0)).T
    with np.errstate(invalid="ignore"):
        front = {
            "box": np.where(np.maximum(abs(x), abs(y)) <= 0.05, 0.05, np.nan),
            "sphere": np.sqrt(0.05**2 - x**2 - y**2),
            "cylinder": np.where(abs(y) <= 0.05, np.sqrt(0.05**2 - x**2), np.nan),
        }[shape]
    me = Member({})
    me.send(command, **TARGET | {"shape": shape})
    for tick in range(200):
        hand = finger_at(start - (0, 0, speed * tick / rate), "point", rotation, side, scale)
        me.time = 1 + tick / rate - 1 / 90
        for event in me.tick(*((hand, None) if side == Side.RIGHT else (None, hand))).events:
            if event.name == "contact_start":
                return event.time - 1 - np.nanmin(z - front) / speed
    return np.inf
