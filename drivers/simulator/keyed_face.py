"""A face that one key takes through a few expressions."""

from collections.abc import Collection

import numpy as np

from xrapp.tracking.streams.face import EXPRESSIONS, Face

HELP = {"9": "smile, surprise, frown, shut eyes, rest"}

_LOOKS: tuple[dict[str, float], ...] = (
    {},
    {"lip_corner_puller": 0.8, "cheek_raiser": 0.5},
    {"jaw_drop": 0.6, "inner_brow_raiser": 0.8, "outer_brow_raiser": 0.8, "upper_lid_raiser": 0.6},
    {"brow_lowerer": 0.8, "lip_corner_depressor": 0.6},
    {"eyes_closed": 1.0},
)
"""A name without its side stands for both."""
_WEIGHTS = np.array(
    [[look.get(name.removesuffix("_l").removesuffix("_r"), 0.0) for name in EXPRESSIONS] for look in _LOOKS]
)
_HALF_LIFE = 0.06


class KeyedFace:
    def __init__(self) -> None:
        self._look, self._weights = 0, _WEIGHTS[0]

    def step(self, seconds: float, pressed: Collection[str]) -> Face:
        self._look = (self._look + ("9" in pressed)) % len(_LOOKS)
        wanted = _WEIGHTS[self._look]
        self._weights = wanted + (self._weights - wanted) * 0.5 ** (seconds / _HALF_LIFE)
        return Face(EXPRESSIONS, self._weights)
