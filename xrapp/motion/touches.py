"""Contact tags as features.

A clip holds only the actor. So the place where a tagged joint is on its tag's first frame stands for the
object, and that point is baked into every frame, relative to the root. At run time the same numbers come
from the real object.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xrapp.motion import floor
from xrapp.motion.database import Database
from xrapp.motion.features import STICK_FEATURES, Feature
from xrapp.motion.floor import Complexes
from xrapp.motion.library import RATE
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import HAND
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

COLUMNS = {
    "contact_position": slice(0, 3),
    "contact_velocity": slice(3, 5),
    "contact_acceleration": slice(5, 7),
    "contact_angle": slice(7, 9),
    "contact_travel": slice(9, 11),
    "contact_hands": slice(11, 13),
    "contact_phase": slice(13, 14),
}
"""What `describe` gives for a frame."""

GAIT = ("foot_positions", "foot_velocities", "hip_velocity", "path_positions", "path_directions")
"""The ordinary features that also count near an object."""

LEAST_TRAVEL = 0.15
"""Metres. A contact point that moves less does not tell which way its object faces."""


class Touch(NamedTuple):
    """One contact, by one joint or by several at once."""

    kind: str
    """Such as push or pull."""
    first: int
    last: int
    """Frames."""
    path: Floats
    """(last - first + 1, 3) metres: the contact point in the clip's world, or the mean of several."""
    hands: tuple[bool, bool]

    def facing(self, headings: Floats) -> float:
        """Return the heading that looks squarely at the object. A door starts to move along that line."""
        moved = floor.flatten(self.path - self.path[0])
        distance = np.abs(moved)
        if distance.max() < LEAST_TRAVEL:
            return float(headings[self.first])
        near, far = (moved[np.argmax(distance >= share * distance.max())] for share in (0.3, 0.6))
        # On an arc, the chord turns evenly away from the tangent at its start.
        tangent = complex(near * near / far)
        return floor.heading_of(-tangent if self.kind == "pull" else tangent)

    def travel(self, headings: Floats) -> complex:
        """Return how far the point moves to the right (real) and towards the actor (imaginary)."""
        return complex(floor.flatten(self.path[-1] - self.path[0])) * floor.turn(-self.facing(headings))


def is_contact(tag: Tag) -> bool:
    return bool(tag.joint) or tag.place is not None


def contact_points(clip: Clip, joint: int) -> Floats:
    """Return (T, 3) where a joint touches things: a hand at its grip point, and any other at itself."""
    holders, bones = [joint], [humanoid.PALM_FROM_HAND[HAND.index(joint)] if joint in HAND else (0, 0, 0)]
    while holders[-1] != humanoid.HIPS:
        bones.append(clip.offsets[holders[-1]])
        holders.append(humanoid.PARENTS[holders[-1]])
    return clip.hips + quat.rotate(clip.rotations[:, holders], np.array(bones, float)).sum(axis=1)


def touches_of(clip: Clip) -> list[Touch]:
    """Return a clip's contacts in order. Tags that overlap in time are one contact."""
    groups: list[list[Tag]] = []
    for tag in sorted(filter(is_contact, clip.tags), key=lambda tag: tag.start):
        if groups and tag.start <= groups[-1][0].end:
            groups[-1].append(tag)
        elif tag.start < clip.seconds:
            groups.append([tag])
    return [_touch(clip, tags) for tags in groups]


def _touch(clip: Clip, tags: list[Tag]) -> Touch:
    first = min(round(tags[-1].start * clip.rate), len(clip) - 2)
    last = max(round(min(clip.seconds, *(tag.end for tag in tags)) * clip.rate), first + 1)
    held = replace(clip, hips=clip.hips[first : last + 1], rotations=clip.rotations[first : last + 1])
    paths = [
        np.tile(tag.place, (len(held), 1)) if tag.place else contact_points(held, humanoid.INDEX[tag.joint])
        for tag in tags
    ]
    left, right = (any(tag.joint == humanoid.NAMES[hand] for tag in tags) for hand in HAND)
    return Touch(tags[0].name, first, last, np.mean(paths, axis=0), (left, right))


def describe(touch: Touch, root: Complexes, headings: Floats) -> Floats:
    """Return the `COLUMNS` (T, 14) for a root that moves as given at 60 Hz."""
    x, y, z = touch.path[0]
    point = (complex(x, z) - root) * np.exp(1j * headings)
    velocity = np.gradient(point) * RATE
    angle = floor.AHEAD * np.exp(1j * (headings - touch.facing(headings)))
    frames = np.arange(len(root))
    table = np.empty((len(root), 14))
    table[:, 0], table[:, 1], table[:, 2] = point.real, y, point.imag
    table[:, 3:9] = floor.columns(np.column_stack([velocity, np.gradient(velocity) * RATE, angle]))
    travel = touch.travel(headings)
    table[:, 9:13] = travel.real, travel.imag, *touch.hands
    # Seconds until the contact, then its share that is done, then seconds since: a pause has no other clock.
    keys = (touch.first - 1.5 * RATE, touch.first, touch.last, touch.last + 1.5 * RATE)
    table[:, 13] = np.interp(frames, keys, (-1.5, 0.0, 1.0, 2.5))
    return table


@lru_cache(maxsize=2)
def baked_contacts(database: Database) -> Floats:
    """Return `describe` (N, 14) for each frame's nearest contact, and NaN in clips without one."""
    table = np.full((len(database), 14), np.nan, np.float32)
    for clip, start, end in zip(database.clips, database.starts, database.starts[1:]):
        since = 0
        for touch in touches_of(clip):
            begin = (since + touch.first) // 2 if since else 0
            table[start + begin : end] = describe(
                touch, database.root[start:end], database.heading[start:end]
            )[begin:]
            since = touch.last
    return table


def _baked(name: str) -> Callable[[Database], Floats]:
    return lambda database: baked_contacts(database)[:, COLUMNS[name]]


# Each feature's weight, and the difference that counts as 1.
_CONTACT_FEATURES = {
    "contact_position": (1.0, 0.2),
    "contact_velocity": (1.0, 0.6),
    "contact_acceleration": (0.5, 2.0),
    "contact_angle": (1.0, 0.4),
    "contact_travel": (2.0, 0.25),
    "contact_hands": (4.0, 0.5),
    "contact_phase": (1.0, 0.2),
}
INTERACTION_FEATURES = (
    *(feature for feature in STICK_FEATURES if feature.name in GAIT),
    *(Feature(name, weight, _baked(name), spread) for name, (weight, spread) in _CONTACT_FEATURES.items()),
)
"""What a character is matched on near an object."""
