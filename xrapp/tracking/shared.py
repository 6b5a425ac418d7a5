"""How the World and a room talk about a door or prop, which has one owner at a time."""

from dataclasses import dataclass

import numpy as np

from xrapp.spatial.types import Floats

MAX_VALUES = 96
CHARACTER_PREFIX = "character/"
"""What the id of a character's pose begins with."""
OWNER_KEY = "character_owner"
"""In an event whose `person` is a character: the member whose machine raised it."""


@dataclass(slots=True, eq=False)
class SharedObject:
    """In a State, an object that this side moves or wants to. In a Frame, the room's word on one.

    The World acts on a grab at once and lists the object. The room answers with the owner that everyone
    agrees on, and with that owner's values at the moment at which the owner is shown. An object that a
    State stops listing is given up, and the room keeps its last values for those who join later.
    """

    id: str
    owner: str
    """A person's name, or empty for an object that nobody moves."""
    values: Floats
    """(N,) float32, N <= MAX_VALUES: its state, which only the object interprets. A room interpolates
    them linearly while `owner`, `grab` and `held` stay the same."""
    held: bool = False
    """Whether it is in the owner's hand. One that only swings or flies goes to whoever grabs it."""
    grab: int = 0
    """Counts grabs: a claim names the last count that it saw, plus 1. Of two claims with the same count
    the room grants the first to arrive, so a claim is settled once the room's count has reached it."""
    passable: bool = False
    """Whether a grab may take it out of another person's hand, as with a prop but not a door."""

    def __post_init__(self) -> None:
        self.values = np.ascontiguousarray(self.values, np.float32)
