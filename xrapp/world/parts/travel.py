"""Jumps of the local person's origin: placing, snap turn, teleport and recentre."""

import math
from collections.abc import Callable

from xrapp.errors import XrappError
from xrapp.spatial.pose import Pose
from xrapp.world.objects.start import start_of
from xrapp.world.part import Part
from xrapp.world.solid_models import SolidModel
from xrapp.world.tick import Tick


class Travel(Part):
    name = "travel"

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "place": self._place,
            "turn": self._turn,
            "teleport": self._teleport,
            "recentre": self._recentre,
            "set_origin": self._set_origin,
        }

    def _place(self, tick: Tick, x: float, z: float, heading: float = 0.0) -> None:
        self.world.me.place(_spot(x, z, heading))
        self._announce(tick, "place")

    def _turn(self, tick: Tick, radians: float) -> None:
        self._jump(tick, "turn", self.world.me.standpoint(tick.frame) @ _spot(0.0, 0.0, radians))

    def _teleport(self, tick: Tick, x: float, z: float) -> None:
        here = self.world.me.standpoint(tick.frame)
        there, start = _spot(x, z, here.heading), complex(*here.position[::2])
        if any(each.bars_teleport(start, complex(x, z)) for each in self.world.scene.all(SolidModel)):
            raise XrappError("A solid model is in the way.")
        self._jump(tick, "teleport", there)

    def _recentre(self, tick: Tick) -> None:
        self._jump(tick, "recentre", start_of(self.world.scene, self.world.me.name) or Pose())

    def _set_origin(self, tick: Tick, x: float, z: float, heading: float, cause: str = "set_origin") -> None:
        self.world.me.move_origin(_spot(x, z, heading))
        self._announce(tick, cause)

    def _jump(self, tick: Tick, cause: str, spot: Pose) -> None:
        self.world.me.jump_to(tick.frame, spot)
        self._announce(tick, cause)

    def _announce(self, tick: Tick, cause: str) -> None:
        origin = self.world.me.origin
        tick.say("origin_jump", cause=cause, position=origin.position, heading=origin.heading)


def _spot(x: float, z: float, heading: float) -> Pose:
    if not math.isfinite(x + z + heading):
        raise XrappError("Its numbers must be finite.")
    return Pose.on_floor(x, z, heading)
