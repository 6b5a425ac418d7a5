"""What a script can do to the sky, the light and the models' animations. Only the local person sees it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from xrapp.errors import XrappError, suggest
from xrapp.files import is_on_network
from xrapp.formats.model import animation_called
from xrapp.formats.pictures import read_panorama
from xrapp.formats.toml_table import Table
from xrapp.formats.values import identifier, number
from xrapp.study.script import ScriptLink, as_json
from xrapp.world.objects.environment import (
    ENVIRONMENT_KEYS,
    LIGHT_KEYS,
    read_environment,
    read_light,
    sky_word,
)
from xrapp.world.objects.model import models_called
from xrapp.world.scenery import Environment


class SceneryActions:
    """Each call is checked at once, and takes effect in the next tick."""

    def __init__(self, link: ScriptLink) -> None:
        self._link, self._world = link, link.loop.world
        self._light_ids = {id for id, _ in self._world.scene.scenery.lights if id}

    def set_environment(
        self,
        *,
        floor: bool | str | ArrayLike | None = None,
        sky: str | os.PathLike[str] | ArrayLike | None = None,
        sun: bool | Mapping[str, Any] | None = None,
        ambient: ArrayLike | None = None,
    ) -> None:
        """Change what is given of the scene's `[environment]`, and leave the rest."""
        if isinstance(sky, str | os.PathLike) and sky_word(sky) is None:
            sky = os.path.abspath(sky)  # noqa: PTH100 - resolving would turn a drive's letter into its host.
            if is_on_network(sky):
                raise XrappError(f"{sky} is on the network. Copy it here, or give its folder a drive letter.")
            read_panorama(Path(sky))
        values = _given(floor=floor, sky=sky, sun=sun, ambient=ambient)
        read_environment(Table(values, "set_environment", ENVIRONMENT_KEYS), Environment())
        self._link.send("set_environment", **values)

    def set_light(
        self,
        id: str,
        position: ArrayLike,
        *,
        colour: ArrayLike | None = None,
        intensity: float | None = None,
        range: float | None = None,
        direction: ArrayLike | None = None,
        cone: float | None = None,
    ) -> None:
        """Add a lamp with the keys of a `[[light]]`, in place of any with the same id."""
        values = _given(position=position, colour=colour, intensity=intensity, range=range)
        values |= _given(direction=direction, cone=cone)
        read_light(Table(values, "set_light", LIGHT_KEYS))
        self._link.send("set_light", id=identifier("id", id), **values)
        self._light_ids.add(id)

    def remove_light(self, id: str) -> None:
        if identifier("id", id) not in self._light_ids:
            raise XrappError(f"There is no light {id!r}. {suggest(id, sorted(self._light_ids))}")
        self._link.send("remove_light", id=id)
        self._light_ids.remove(id)

    def start_animation(
        self, id: str, animation: str | None = None, *, loop: bool = True, speed: float = 1.0
    ) -> None:
        """Play a `[[model]]`'s animation, or its first, from the start. A negative speed reverses it."""
        name, speed = self._animation(id, animation), number("speed", speed, -100, 100)
        self._link.send("start_animation", id=id, animation=name, speed=speed, loop=bool(loop))

    def stop_animation(self, id: str, animation: str | None = None, *, reset: bool = False) -> None:
        """Hold a model's animation, or all of them, where it is. `reset` puts the model back at rest."""
        name = self._animation(id, animation)
        self._link.send("stop_animation", id=id, animation=animation and name, reset=bool(reset))

    def _animation(self, id: str, name: str | None) -> str:
        return animation_called(Path(models_called(self._world.scene, id)[0].model), name)


def _given(**values: Any) -> dict[str, Any]:
    return as_json("values", {key: value for key, value in values.items() if value is not None})
