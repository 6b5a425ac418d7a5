"""What surrounds people and only changes the picture: sky, sun, floor, lamps and models' animations."""

import json
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from xrapp.rig.light import Light
from xrapp.snapshot import frozen
from xrapp.spatial.types import Vec3
from xrapp.tracking.fields import Text
from xrapp.world.shapes import Shape

DAY, PASSTHROUGH = "day", "passthrough"
FLOORS = ("grid", "wood")
SUN = Light(None, (0.58 / 0.99905, -0.76 / 0.99905, -0.29 / 0.99905), (1.0, 0.93, 0.82), 3.3)


class Environment(NamedTuple):
    floor: str | Vec3 | None = ""
    """One of `FLOORS`, an sRGB colour, None for no floor, or empty if nobody has said."""
    sky: str | Vec3 = DAY
    """`DAY`, `PASSTHROUGH`, the absolute path of a panorama, or an sRGB colour."""
    sun: Light | None = SUN
    ambient: float | Vec3 = 1.0
    """A factor on the light that the sky gives, or the sRGB colour of an even light in its place."""

    @property
    def drawn_floor(self) -> str | Vec3 | None:
        """Unless one is asked for, no floor hides the real one."""
        return self.floor if self.floor != "" else None if self.sky == PASSTHROUGH else FLOORS[0]

    @property
    def panorama(self) -> str | None:
        return self.sky if isinstance(self.sky, str) and self.sky not in (DAY, PASSTHROUGH) else None


def model_key(shape: Shape) -> tuple[str | float, ...]:
    """Return what tells a scene's model from the others, even where some of them are missing."""
    return (shape.model, *shape.pose.position, *shape.pose.rotation)


class Playing(NamedTuple):
    """An animation of a model, which has been started."""

    model: tuple[str | float, ...]
    """Its `model_key`."""
    animation: str
    start: float = 0.0
    """In the run's seconds, as is `stop`."""
    speed: float = 1.0
    loop: bool = True
    stop: float | None = None

    def seconds(self, time: float, length: float) -> float:
        """Return how far an animation of `length` seconds has come. A negative speed begins at its end."""
        run = max(min(time, math.inf if self.stop is None else self.stop) - self.start, 0.0) * abs(self.speed)
        run = run % length if self.loop and length else min(run, length)
        return length - run if self.speed < 0 else run


class Scenery(NamedTuple):
    environment: Environment = Environment()
    lights: tuple[tuple[str, Light], ...] = ()
    """With their ids."""
    playing: tuple[Playing, ...] = ()


@lru_cache(maxsize=4)
def _as_text(scenery: Scenery | None) -> str:
    """Return JSON, in which fields are known by their order. So a new one goes last, with a default."""
    return "" if scenery is None else json.dumps(scenery, separators=(",", ":"))


def scenery_from(stored: Any) -> Scenery:
    """Make it again from nested lists."""
    (floor, sky, sun, *rest), lights, playing = frozen(stored)
    return Scenery(
        Environment(floor, sky, sun and Light(*sun), *rest),
        tuple((id, Light(*light)) for id, light in lights),
        tuple(Playing(*each) for each in playing),
    )


@lru_cache(maxsize=64)
def _from_text(text: str) -> Scenery:
    return scenery_from(json.loads(text))


@dataclass(frozen=True, eq=False)
class SceneryField(Text):
    def dump(self, value: Scenery | None) -> str:
        return _as_text(value)

    def load(self, stored: str) -> Scenery | None:
        return _from_text(stored) if stored else None
