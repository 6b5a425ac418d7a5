"""The body's place on the floor."""

from xrapp.motion import floor
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose


class Root(Stored):
    stored = keys("position heading velocity")

    def __init__(self) -> None:
        self.position = 0j
        self.heading = 0.0
        self.velocity = 0j
        """In m/s, in the world."""

    @property
    def pose(self) -> Pose:
        return Pose.on_floor(self.position.real, self.position.imag, self.heading)

    def carry(self, by: Pose) -> None:
        self.position = floor.moved(self.position, by)
        self.heading += by.heading
        self.velocity *= floor.turn(by.heading)
