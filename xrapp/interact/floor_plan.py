"""Where all walls and interactables stand now, as rows of obstacles."""

from collections.abc import Sequence

import numpy as np

from xrapp.interact.fixtures import Beam
from xrapp.interact.interactable import Interactable
from xrapp.interact.obstacles import Obstacle, stack
from xrapp.spatial.types import Floats


class FloorPlan:
    """Each answer is (M, 5) as in `obstacles`. It is worked out when asked for, and kept until it changes."""

    def __init__(self, walls: Sequence[Obstacle] = ()) -> None:
        self.walls = stack(list(walls))
        self.things: dict[str, Interactable] = {}
        self._own: list[Obstacle] = []
        self._rows = self.walls

    def for_bodies(self, but: Interactable | None = None) -> Floats:
        """Return what a character must go round, leaving out one thing's own."""
        return self._with(
            [row for each in self.things.values() if each is not but for row in each.obstacles()]
        )

    def for_heads(self) -> Floats:
        """A tracked person can duck under what a walking character cannot."""
        things = (each for each in self.things.values() if not isinstance(each, Beam))
        return self._with([row for each in things for row in each.obstacles()])

    def _with(self, own: list[Obstacle]) -> Floats:
        if own != self._own:
            self._own, self._rows = own, np.concatenate([self.walls, stack(own)])
        return self._rows
