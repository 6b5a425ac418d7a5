"""`[environment]` and `[[light]]`, and the part through which a script changes them and plays animations."""

import math
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from xrapp.errors import XrappError, suggest
from xrapp.files import folded
from xrapp.formats.toml_table import Table
from xrapp.formats.values import identifier, number, numbers
from xrapp.rig.light import EVERY_WAY, Light
from xrapp.rig.material import linear
from xrapp.snapshot import Via, keys
from xrapp.spatial.types import Vec3
from xrapp.world.objects.model import find_named, models_called
from xrapp.world.part import Context, Part
from xrapp.world.scene import Kind, Scene, by_id, read_colour, read_position
from xrapp.world.scenery import (
    DAY,
    FLOORS,
    PASSTHROUGH,
    SUN,
    Environment,
    Playing,
    Scenery,
    model_key,
    scenery_from,
)
from xrapp.world.tick import Tick

ENVIRONMENT_KEYS = ("floor", "sky", "sun", "ambient")
LIGHT_KEYS = ("id", "position", "direction", "colour", "intensity", "range", "cone")
MAX_LAMPS = 1000

_WHITE = (1.0, 1.0, 1.0)
_SOFT_EDGE = 0.25
"""The share of a spot's cone over which it fades."""


def read_environment(table: Table, before: Environment) -> Environment:
    """Return `before` with what `table` says."""
    given, changed = table.values, before
    if isinstance(given.get("floor"), bool):
        changed = changed._replace(floor=FLOORS[0] if table.flag("floor") else None)
    elif "floor" in given:
        is_named = isinstance(given["floor"], str)
        changed = changed._replace(
            floor=table.choice("floor", FLOORS) if is_named else _colour(table, "floor")
        )
    if (word := sky_word(given.get("sky"))) is not None:
        changed = changed._replace(sky=table.choice("sky", (word,), DAY))
    elif isinstance(given.get("sky"), str):
        changed = changed._replace(sky=table.text("sky"))
        table.parsed["sky"] = folded(
            PureWindowsPath(table.text("sky")).name
        )  # Its folder differs by machine.
    elif "sky" in given:
        changed = changed._replace(sky=_colour(table, "sky"))
    if isinstance(given.get("sun"), dict):
        sun = table.table("sun", ("direction", "colour", "intensity"))
        changed = changed._replace(sun=_read_sun(sun, before.sun or SUN))
    elif "sun" in given:
        changed = changed._replace(sun=SUN if table.flag("sun", before.sun == SUN) else None)
    if isinstance(given.get("ambient"), list | tuple):
        changed = changed._replace(ambient=_colour(table, "ambient"))
    elif "ambient" in given:
        changed = changed._replace(ambient=table.number("ambient", 1.0, 0, 100))
    return changed


def read_light(table: Table) -> Light:
    """Return a lamp, which is a spot if it has a direction or a cone."""
    cone, direction = EVERY_WAY, _direction(table, (0.0, -1.0, 0.0))
    if "direction" in table or "cone" in table:
        outer = math.radians(table.number("cone", 60.0, 1, 180)) / 2
        cone = (outer * (1 - _SOFT_EDGE), outer)
    colour, intensity = _linear(read_colour(table, _WHITE)), table.number("intensity", 10.0, 0)
    return Light(read_position(table), direction, colour, intensity, table.number("range", 0.0, 0), cone)


def sky_word(sky: object) -> str | None:
    """Return `DAY` or `PASSTHROUGH` if `sky` spells one."""
    return word if isinstance(sky, str) and (word := folded(sky).strip()) in (DAY, PASSTHROUGH) else None


def _read_sun(table: Table, before: Light) -> Light:
    colour = _linear(_colour(table, "colour")) if "colour" in table else before.colour
    direction = _direction(table, before.direction)
    return Light(None, direction, colour, table.number("intensity", before.intensity, 0))


def _colour(table: Table, key: str) -> Vec3:
    return table.numbers(key, 3, low=0, high=1)


def _linear(srgb: Vec3) -> Vec3:
    red, green, blue = linear(srgb).tolist()
    return red, green, blue


def _direction(table: Table, default: Vec3) -> Vec3:
    if "direction" not in table:
        return default
    x, y, z = table.checked("direction", default, numbers, 3)
    if (length := math.hypot(x, y, z)) < 1e-9:
        raise table.error("direction has no length. [0, -1, 0] shines straight down.")
    return x / length, y / length, z / length


def _read(document: Table, scene: Scene) -> None:
    environment = read_environment(document.table("environment", ENVIRONMENT_KEYS), Environment())
    scene.scenery = scene.scenery._replace(environment=environment)


def _locate(document: Table, folder: Path) -> None:
    table = document.table("environment", ENVIRONMENT_KEYS)
    if isinstance(sky := table.values.get("sky"), str) and sky_word(sky) is None:
        try:
            panorama = find_named(table, "sky", folder)
        except XrappError as error:
            raise XrappError(f'{error} A sky is a picture, [r, g, b], "{DAY}" or "{PASSTHROUGH}".') from None
        document.values["environment"] = table.values | {"sky": str(panorama.resolve())}


def _read_lights(document: Table, scene: Scene) -> None:
    tables = document.tables("light", LIGHT_KEYS, MAX_LAMPS)
    by_id([table for table in tables if "id" in table])
    lights = tuple((table.text("id", ""), read_light(table)) for table in tables)
    scene.scenery = scene.scenery._replace(lights=lights)


KIND = Kind("environment", _read, locate=_locate)
LIGHT_KIND = Kind("light", _read_lights)


class SceneryPart(Part):
    """What a script has changed is seen by the local person alone."""

    name = "scenery"
    stored = keys(changed=Via("changed", scenery_from))

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.changed: Scenery | None = None

    @property
    def now(self) -> Scenery:
        return self.changed or self.world.scene.scenery

    @property
    def is_idle(self) -> bool:
        return self.changed is None

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "set_environment": self._set_environment,
            "set_light": self._set_light,
            "remove_light": self._remove_light,
            "start_animation": self._start,
            "stop_animation": self._stop,
        }

    def step(self, tick: Tick) -> None:
        tick.scenery = self.changed

    def _set_environment(self, tick: Tick, **values: Any) -> None:
        table = Table(values, "set_environment", ENVIRONMENT_KEYS)
        self.changed = self.now._replace(environment=read_environment(table, self.now.environment))

    def _set_light(self, tick: Tick, id: str, **values: Any) -> None:
        lamp = (identifier("id", id), read_light(Table(values, "set_light", LIGHT_KEYS)))
        others = tuple(each for each in self.now.lights if each[0] != id)
        if len(others) >= MAX_LAMPS:
            raise XrappError(f"There are {MAX_LAMPS:,} lights already, which is the limit. Remove some.")
        self.changed = self.now._replace(lights=(*others, lamp))

    def _remove_light(self, tick: Tick, id: str) -> None:
        if identifier("id", id) not in (known := [name for name, _ in self.now.lights if name]):
            raise XrappError(f"There is no light {id!r}. {suggest(id, known)}")
        self.changed = self.now._replace(lights=tuple(each for each in self.now.lights if each[0] != id))

    def _start(self, tick: Tick, id: str, animation: str, speed: float, loop: bool) -> None:
        """It takes the place of whatever that animation did before, and wins over the model's others."""
        models = [model_key(shape) for shape in models_called(self.world.scene, id)]
        animation, speed = str(animation), number("speed", speed, -100, 100)
        kept = (e for e in self.now.playing if e.model not in models or e.animation != animation)
        started = (Playing(model, animation, tick.frame.time, speed, bool(loop)) for model in models)
        self.changed = self.now._replace(playing=(*kept, *started))

    def _stop(self, tick: Tick, id: str, animation: str | None, reset: bool) -> None:
        models, playing = [model_key(shape) for shape in models_called(self.world.scene, id)], []
        for each in self.now.playing:
            if each.model not in models or animation not in (None, each.animation):
                playing.append(each)
            elif not reset:
                playing.append(each._replace(stop=tick.frame.time) if each.stop is None else each)
        self.changed = self.now._replace(playing=tuple(playing))
