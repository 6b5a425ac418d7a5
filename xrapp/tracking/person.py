"""One type for the local user, a peer, a marker subject and a scripted character."""

import math
from dataclasses import dataclass

from xrapp.hands.hand import ShownHand
from xrapp.rig.body import Body
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.tracking.streams import OptionalSamples


@dataclass(slots=True, eq=False)
class Person(OptionalSamples):
    """Someone as they are shown, in world space. An observer has no head, hands or body."""

    name: str
    head: Pose | None = None
    """Between the eyes. `body.source` tells whether it was tracked."""
    hands: tuple[ShownHand | None, ShownHand | None] = (None, None)
    """Left and right. None leaves the hand to the body: it has never been tracked, or has faded."""
    body: Body | None = None
    time: float = math.nan
    """The moment shown, in seconds on the time line of the process that owns this person."""
    jumps: int = 0
    """How often their origin has jumped. Nobody interpolates between two poses where this differs."""
    avatar: str = ""
    """The name of their avatar's file without folder or extension, or empty for the mannequin."""
    looks_at: Vec3 | None = None
    """The point at which their avatar's eyes are drawn looking while no `gaze` is measured."""
    name_tag: bool = True
    """Whether their name is drawn above them."""
    undistorted: tuple[ShownHand | None, ShownHand | None] | None = None
    """What `hands` would be, while `run.distort` changes them. Only their own machine has this."""

    @property
    def real_hands(self) -> tuple[ShownHand | None, ShownHand | None]:
        """The hands without any distortion."""
        return self.undistorted or self.hands
