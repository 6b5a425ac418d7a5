"""From a tracked face to a model's morph weights, by way of ARKit's 52 expressions."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from xrapp.spatial import scalar
from xrapp.spatial.types import Bools, Floats, Quat

_FROM_META = {
    "browDown*": "brow_lowerer_*",
    "browInnerUp": "inner_brow_raiser_l inner_brow_raiser_r",
    "browOuterUp*": "outer_brow_raiser_*",
    "cheekPuff": "cheek_puff_l cheek_puff_r",
    "cheekSquint*": "cheek_raiser_*",
    "eyeBlink*": "eyes_closed_*",
    "eyeLookDown*": "eyes_look_down_*",
    "eyeLookInLeft": "eyes_look_right_l",
    "eyeLookInRight": "eyes_look_left_r",
    "eyeLookOutLeft": "eyes_look_left_l",
    "eyeLookOutRight": "eyes_look_right_r",
    "eyeLookUp*": "eyes_look_up_*",
    "eyeSquint*": "lid_tightener_*",
    "eyeWide*": "upper_lid_raiser_*",
    "jawForward": "jaw_thrust",
    "jawLeft": "jaw_sideways_left",
    "jawOpen": "jaw_drop",
    "jawRight": "jaw_sideways_right",
    "mouthClose": "lips_toward",
    "mouthDimple*": "dimpler_*",
    "mouthFrown*": "lip_corner_depressor_*",
    "mouthFunnel": "lip_funneler_lb lip_funneler_lt lip_funneler_rb lip_funneler_rt",
    "mouthLeft": "mouth_left",
    "mouthLowerDown*": "lower_lip_depressor_*",
    "mouthPress*": "lip_pressor_*",
    "mouthPucker": "lip_pucker_l lip_pucker_r",
    "mouthRight": "mouth_right",
    "mouthRollLower": "lip_suck_lb lip_suck_rb",
    "mouthRollUpper": "lip_suck_lt lip_suck_rt",
    "mouthShrugLower": "chin_raiser_b",
    "mouthShrugUpper": "chin_raiser_t",
    "mouthSmile*": "lip_corner_puller_*",
    "mouthStretch*": "lip_stretcher_*",
    "mouthUpperUp*": "upper_lip_raiser_*",
    "noseSneer*": "nose_wrinkler_*",
    "tongueOut": "tongue_out",
}
"""Each of ARKit's expressions is the mean of these of XR_FB_face_tracking2. A star stands for either side."""

_SOURCES = {
    name.replace("*", word): sources.replace("*", word[0].lower()).split()
    for name, sources in _FROM_META.items()
    for word in ("Left", "Right")
}
ARKIT = tuple(_SOURCES)
INDEX = {name: index for index, name in enumerate(ARKIT)}
BLINKS = [INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]]

FULL_LOOK = math.radians(35)
"""How far an eye turns at most, which is where a weight for looking is 1."""
_LOOKS = np.array(
    [
        [INDEX[f"eyeLook{way}"] for way in ways.split()]
        for ways in ("OutLeft InRight", "InLeft OutRight", "UpLeft UpRight", "DownLeft DownRight")
    ]
)
"""(4, 2): both eyes' expressions for looking left, right, up and down."""
_LIDS_FOLLOW = 0.5
"""How far the lids close for a full look down."""


def plain(name: str) -> str:
    """Return a morph's name without its mesh's, its separators and its case. `_L` becomes `left`."""
    name = re.sub(r"[._ -]([lr])$", lambda side: "left" if side[1] == "l" else "right", name.casefold())
    return re.sub(r"[^a-z0-9]", "", name.rpartition(".")[2])


def to_arkit(names: tuple[str, ...], weights: Floats) -> Floats:
    """Return ARKit's weights (52,) for a face with Meta's names or ARKit's. What is not measured is NaN."""
    sources, is_known = _sources(names), np.isfinite(weights)
    counts = sources @ is_known
    return np.divide(
        sources @ np.where(is_known, weights, 0), counts, np.full(len(ARKIT), np.nan), where=counts > 0
    )


def look_of(weights: Floats) -> tuple[float, float]:
    """Return the radians to the left and up that ARKit's weights (52,) look, or NaN."""
    left, right, up, down = weights[_LOOKS].mean(axis=1).tolist()
    return (left - right) * FULL_LOOK, (up - down) * FULL_LOOK


@lru_cache(16)
def _sources(names: tuple[str, ...]) -> Floats:
    """Return (52, W): 1 where an expression is made from a name."""
    given = list(map(plain, names))
    wanted = ({plain(name), *map(plain, sources)} for name, sources in _SOURCES.items())
    return np.array([[name in each for name in given] for each in wanted], float).reshape(len(ARKIT), -1)


@dataclass(frozen=True, slots=True, eq=False)
class FaceRig:
    """What a model's face can do. A control is one of its expressions, or one morph by itself."""

    controls: Floats
    """(C, 52): each control's shares of ARKit's expressions."""
    is_binary: Bools
    """(C,): whether it is either off or fully on."""
    morphs: Floats
    """(M, C): what each control adds to the weights of `morph_targets`."""
    eye_gains: tuple[float, float, float] | None
    """The shares of a look sideways, up and down by which its eye bones turn. None if morphs look."""

    @staticmethod
    def mixes(recipes: Sequence[Mapping[str, float]]) -> Floats:
        """Return `controls` for each control's shares by name."""
        return np.array([[each.get(name, 0.0) for name in ARKIT] for each in recipes]).reshape(-1, len(ARKIT))

    def pose(self, weights: Floats, left: float, up: float) -> tuple[Floats, Quat]:
        """Return the morph weights (M,) and the eyes' turn, for `weights` (52,) and a look in radians."""
        left, up = (max(-FULL_LOOK, min(angle, FULL_LOOK)) for angle in (left, up))
        weights, turn = weights.copy(), scalar.IDENTITY
        if self.eye_gains is None:
            weights[_LOOKS] = [[max(angle, 0) / FULL_LOOK] for angle in (left, -left, up, -up)]
        else:
            weights[_LOOKS] = 0
            for lid in BLINKS:
                weights[lid] = max(weights[lid], -up / FULL_LOOK * _LIDS_FOLLOW)
            yaw, pitch = left * self.eye_gains[0] / 2, up * self.eye_gains[1 + (up < 0)] / 2
            sy, cy, sp, cp = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
            turn = (cy * sp, sy * cp, -sy * sp, cy * cp)
        levels = np.minimum(np.maximum(self.controls @ weights, 0), 1)
        return np.minimum(self.morphs @ np.where(self.is_binary, levels > 0.5, levels), 1), turn
