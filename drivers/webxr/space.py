"""Tracking space, kept in place when the browser recentres its own."""

from dataclasses import replace

from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Reading

from ..headset.recentring import HeadPath, Jump
from .samples import Sample

_UNMOVED = Pose()


class TrackingSpace:
    """WebXR announces every recentre. Where it leaves out the size, the head's path gives that."""

    def __init__(self) -> None:
        self.offset = _UNMOVED
        """The page's reference space in tracking space."""
        self._path = HeadPath(is_always_told=True)
        self._recentres: int | None = None

    def restart(self) -> None:
        """Hear that another page sends from now on."""
        self._path, self._recentres = HeadPath(is_always_told=True), None

    def follow(self, sample: Sample) -> tuple[Reading, list[Jump]]:
        """Return the sample's reading in tracking space, and the recentres that were undone."""
        reading, jumps, move = sample.reading, [], sample.recentre
        if self._recentres not in (None, sample.recentres):
            if move is None or move == _UNMOVED:
                self._path.announce(reading.device_time)
            else:
                # Only the place and the heading are undone: a new height is a correction of the floor.
                level = Pose.on_floor(move.position[0], move.position[2], move.heading)
                jumps.append(Jump("runtime", self.offset @ level @ self.offset.inverse()))
                self.offset = self.offset @ level
        self._recentres = sample.recentres
        if reading.head is None:
            self._path.interrupt()
        else:
            correction, found = self._path.follow(reading.device_time, self.offset @ reading.head)
            jumps += found
            self.offset = self.offset if correction is None else correction @ self.offset
        return (reading if self.offset == _UNMOVED else _moved(reading, self.offset)), jumps


def _moved(reading: Reading, by: Pose) -> Reading:
    left, right = (hand and hand.moved(by) for hand in reading.hands)
    held = [each and replace(each, grip=by @ each.grip, aim=by @ each.aim) for each in reading.controllers]
    return Reading(reading.device_time, reading.head and by @ reading.head, (left, right), (held[0], held[1]))
