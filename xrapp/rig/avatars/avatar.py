"""Meshes that follow a Body."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from xrapp.rig.avatars.bones import Fingers, pose_bones, skin_matrices
from xrapp.rig.body import Body
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial.types import Floats, Vec2, Vec3

_NO_HAND = np.zeros((0, 7), np.float32)
_PEOPLE_REMEMBERED = 64


@dataclass(frozen=True, slots=True, eq=False)
class Tailoring:
    """An avatar made to one person's measure."""

    binds: Floats
    """(B, 4, 4): from the mesh to each bone of `avatar_bones`."""
    fingers: Fingers = Fingers()  # noqa: RUF009
    follow: Callable[[Floats], Floats] | None = None
    """Takes the body's joints (22, 7) to the avatar's, where their proportions differ."""
    shoulder_shift: Vec2 = (0.0, 0.0)
    """Metres outwards and upwards from the body's shoulder joints to the avatar's."""


class Avatar:
    """A figure that any number of people can wear at once."""

    def __init__(
        self,
        meshes: tuple[SkinnedMesh, ...],
        tailor: Callable[[Floats], Tailoring],
        neck_base: Vec3,
        has_hands: bool,
    ) -> None:
        """`tailor` takes a person's offsets (22, 3). `neck_base` is in the meshes' space."""
        self.meshes = meshes
        self.has_hands = has_hands
        self._neck_base = neck_base

        @lru_cache(_PEOPLE_REMEMBERED)
        def tailored(offsets: bytes) -> Tailoring:
            return tailor(np.frombuffer(offsets, np.float32).reshape(-1, 3).astype(float))

        self._tailored = tailored

    def matrices(
        self,
        body: Body,
        hands: tuple[Floats | None, Floats | None] = (None, None),
        hide_head: bool = False,
    ) -> Floats:
        """Return the skin matrices (B, 4, 4) float32. A hand is the joints (26, 7) of a `Hand`.

        The fingers take the hands' shapes, and the wrists stay the body's. `hide_head` is for the view
        from this body's own eyes.
        """
        binds = self._tailored(body.offsets.tobytes()).binds
        matrices = np.empty(binds.shape, np.float32)
        skin_matrices(self.bones(body, hands), binds, self._neck_base, hide_head, matrices)
        return matrices

    def bones(self, body: Body, hands: tuple[Floats | None, Floats | None] = (None, None)) -> Floats:
        """Return the avatar's own bones (B, 8), the humanoid's joints first: a pose and a stretch along X."""
        tailoring = self._tailored(body.offsets.tobytes())
        left, right = hands
        bones = np.empty((len(tailoring.binds), 8))
        pose_bones(
            tailoring.follow(body.joints) if tailoring.follow else body.joints,
            tailoring.shoulder_shift,
            *tailoring.fingers,
            _NO_HAND if left is None else np.ascontiguousarray(left, np.float32),
            _NO_HAND if right is None else np.ascontiguousarray(right, np.float32),
            bones,
        )
        return bones
