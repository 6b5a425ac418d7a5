"""A character who keeps walking as a command last asked, until the stick or another command takes over."""

import math
from collections.abc import Callable

from xrapp.formats.values import number, numbers
from xrapp.motion.goal import MAX_SPEED
from xrapp.snapshot import keys
from xrapp.world.part import Context, Part
from xrapp.world.tick import Tick


class Walking(Part):
    name = "walking"
    stored = keys(velocity="_velocity", face="_face")

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._velocity, self._face = (0.0, 0.0), math.nan

    @property
    def is_idle(self) -> bool:
        return self._velocity == (0.0, 0.0) and math.isnan(self._face)

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"walk": self._walk}

    def steer(self, tick: Tick) -> None:
        goal = tick.goal
        if goal.head is None and goal.velocity == (0.0, 0.0) and math.isnan(goal.facing):
            goal.velocity, goal.facing = self._velocity, self._face

    def _walk(self, tick: Tick, velocity: list[float], face: float | None = None) -> None:
        self._velocity = numbers("velocity", velocity, 2, -MAX_SPEED, MAX_SPEED)
        self._face = math.nan if face is None else number("face", face)
