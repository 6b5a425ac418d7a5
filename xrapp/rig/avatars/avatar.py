"""Meshes that follow a Body."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig.avatars.bones import BONE_COLUMNS, pose_bones, pose_eyes, skin_matrices
from xrapp.rig.avatars.digits import Fingers, pose_fingers, shrink_hand
from xrapp.rig.avatars.expressions import FaceRig
from xrapp.rig.body import Body
from xrapp.rig.humanoid import HAND, HAND_FROM_WRIST, SIDES
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec2, Vec3

MOST_OVERREACH = 0.25
"""Metres that a model's arm goes beyond the body's, whose length is an estimate, to a tracked wrist."""

Hands = tuple[Floats | None, Floats | None]
"""Left and right: the joints (26, 7) of a `Hand`, in the body's space."""

_NO_HAND = np.zeros((0, 7), np.float32)
_WRIST = 1
_TO_HAND = (HAND_FROM_WRIST[0].rotation, HAND_FROM_WRIST[1].rotation)
_PEOPLE_REMEMBERED = 64


@dataclass(frozen=True, slots=True, eq=False)
class Tailoring:
    """An avatar made to one person's measure."""

    binds: Floats
    """(B, 4, 4): from the mesh to each bone of `Avatar.bones`."""
    fingers: Fingers = Fingers()  # noqa: RUF009
    follow: Callable[[Floats], Floats] | None = None
    """Takes the body's joints (22, 7) to the avatar's (22, 8), each with a stretch along X."""
    shoulder_shift: Vec2 = (0.0, 0.0)
    """Metres outwards and upwards from the body's shoulder joints to the avatar's."""
    eyes: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    """(E, 3): each eye's bone in the head's space."""


class Avatar:
    """A figure that any number of people can wear at once."""

    def __init__(
        self,
        meshes: tuple[SkinnedMesh, ...],
        tailor: Callable[[Floats], Tailoring],
        neck_base: Vec3,
        fingers: Fingers | None = None,
    ) -> None:
        """`tailor` takes a person's offsets (22, 3). `neck_base` is in the meshes' space.

        Without `fingers`, even none, the arms end at the wrists.
        """
        self.meshes = meshes
        self.has_hands = fingers is not None
        self._can_pinch = [fingers is not None and fingers.can_pinch(side) for side in SIDES]
        self._neck_base = neck_base
        self.face: FaceRig | None = None

        @lru_cache(_PEOPLE_REMEMBERED)
        def tailored(offsets: bytes) -> Tailoring:
            return tailor(np.frombuffer(offsets, np.float32).reshape(-1, 3).astype(float))

        self._tailored = tailored

    def tailoring(self, body: Body) -> Tailoring:
        return self._tailored(body.offsets.tobytes())

    def shows(self, body: Body, side: int, hand: Floats, weight: float = 1.0) -> bool:
        """Whether the model's own hand can be put on `hand` (26, 7). If not, a hand mesh must stand in."""
        return self._can_pinch[side] and (
            weight < 1
            or math.dist(hand[_WRIST, :3].tolist(), body.joints[HAND[side], :3].tolist()) <= MOST_OVERREACH
        )

    def matrices(
        self,
        body: Body,
        hands: Hands = (None, None),
        hide_head: bool = False,
        weights: Vec2 = (1.0, 1.0),
        look: Quat = scalar.IDENTITY,
    ) -> Floats:
        """Return the skin matrices (B, 4, 4) float32 of `bones`. `hide_head` is for this body's own view."""
        tailoring = self.tailoring(body)
        matrices = np.empty(tailoring.binds.shape, np.float32)
        bones = self.bones(body, hands, weights, look)
        skin_matrices(bones, tailoring.binds, self._neck_base, len(tailoring.eyes), hide_head, matrices)
        return matrices

    def bones(
        self,
        body: Body,
        hands: Hands = (None, None),
        weights: Vec2 = (1.0, 1.0),
        look: Quat = scalar.IDENTITY,
    ) -> Floats:
        """Return the avatar's own bones (B, 10), the humanoid's joints first: a pose and a scale.

        Wrists and fingers go the share `weights` of the way to `hands`, and a hand that the model cannot
        show shrinks away as far. `look` turns the eyes in the head's space.
        """
        tailoring = self.tailoring(body)
        joints, fingers = body.joints, tailoring.fingers
        tracked = [_NO_HAND if hand is None else np.ascontiguousarray(hand, np.float32) for hand in hands]
        if tailoring.follow:
            joints = joints.copy()
            for side, hand in enumerate(tracked):
                if len(hand):
                    _take_wrist(side, hand, float(weights[side]), joints)
            joints = tailoring.follow(joints)
        bones = np.empty((len(tailoring.binds), BONE_COLUMNS))
        pose_bones(joints, tailoring.shoulder_shift, bones)
        if self.has_hands:
            pose_eyes(tailoring.eyes, look, bones)
            for side, hand in enumerate(tracked):
                weight = float(weights[side]) if len(hand) else 0.0
                is_replaced = weight > 0 and not self.shows(body, side, hand, weight)
                pose_fingers(side, *fingers, hand, 0.0 if is_replaced else weight, bones)
                # Called for no change too, so that it is compiled before a run needs it.
                shrink_hand(side, fingers.links, 1 - weight * is_replaced, bones)
        return bones


@kernel
def _take_wrist(side: int, hand: Floats, weight: float, joints: Floats) -> None:
    own = scalar.vec_at(joints, HAND[side])
    gap = scalar.sub(scalar.vec_at(hand, _WRIST), own)
    share = weight * min(1.0, MOST_OVERREACH / (scalar.length(gap) + 1e-9))
    scalar.put(joints, HAND[side], scalar.add(own, scalar.scale(gap, share)))
    turn = scalar.mul(scalar.quat_at(hand, _WRIST, 3), _TO_HAND[side])
    scalar.put(joints, HAND[side], scalar.nlerp(scalar.quat_at(joints, HAND[side], 3), turn, weight), 3)
