"""What surrounds people and only changes the picture: sky, sun, floor, lamps and models' animations."""

import json
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from xrapp.rig.light import Light
from xrapp.snapshot import frozen
from xrapp.spatial.types import Vec3
from xrapp.tracking.fields import Text

DAY, PASSTHROUGH = "day", "passthrough"
FLOORS = ("grid", "wood")
SUN = Light(None, (0.58 / 0.99905, -0.76 / 0.99905, -0.29 / 0.99905), (1.0, 0.93, 0.82), 3.3)


class Environment(NamedTuple):
    floor: str | Vec3 | None = FLOORS[0]
    """One of `FLOORS`, or an sRGB colour. None draws no floor."""
    sky: str | Vec3 = DAY
    """`DAY`, `PASSTHROUGH`, the absolute path of a panorama, or an sRGB colour."""
    sun: Light | None = SUN
    ambient: float | Vec3 = 1.0
    """A factor on the light that the sky gives, or the sRGB colour of an even light in its place."""


class Playing(NamedTuple):
    """An animation of a model, which has been started."""

    model: int
    """Its place in `Scene.models`."""
    animation: str
    """Empty for the file's first."""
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
def scenery_text(scenery: Scenery | None) -> str:
    """Return JSON, in which fields are known by their order. So a new one goes last, with a default."""
    return "" if scenery is None else json.dumps(scenery, separators=(",", ":"))


@lru_cache(maxsize=64)
def scenery_from(text: str) -> Scenery | None:
    if not text:
        return None
    (floor, sky, sun, *rest), lights, playing = frozen(json.loads(text))
    return Scenery(
        Environment(floor, sky, sun and Light(*sun), *rest),
        tuple((id, Light(*light)) for id, light in lights),
        tuple(Playing(*each) for each in playing),
    )


@dataclass(frozen=True, eq=False)
class SceneryField(Text):
    def dump(self, value: Scenery | None) -> str:
        return scenery_text(value)

    def load(self, stored: str) -> Scenery | None:
        return scenery_from(stored)
