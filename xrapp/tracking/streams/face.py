"""The face, as the weights of named expressions."""

import math
from dataclasses import dataclass

from xrapp.spatial.types import Floats
from xrapp.tracking.fields import Column, Labels, Maybe, Record, Weights
from xrapp.tracking.stream import Stream, Table


def _each(stems: str, endings: str = "l r") -> list[str]:
    return [f"{stem}_{ending}" for stem in stems.split() for ending in endings.split()]


EXPRESSIONS = (
    *_each("brow_lowerer cheek_puff cheek_raiser cheek_suck"),
    *_each("chin_raiser", "b t"),
    *_each("dimpler eyes_closed eyes_look_down eyes_look_left eyes_look_right eyes_look_up"),
    *_each("inner_brow_raiser"),
    *_each("jaw", "drop sideways_left sideways_right thrust"),
    *_each("lid_tightener lip_corner_depressor lip_corner_puller"),
    *_each("lip_funneler", "lb lt rb rt"),
    *_each("lip_pressor lip_pucker lip_stretcher"),
    *_each("lip_suck", "lb lt rb rt"),
    *_each("lip_tightener"),
    "lips_toward",
    *_each("lower_lip_depressor"),
    *_each("mouth", "left right"),
    *_each("nose_wrinkler outer_brow_raiser upper_lid_raiser upper_lip_raiser"),
    *_each("tongue", "tip_interdental tip_alveolar front_dorsal_palate mid_dorsal_palate"),
    *_each("tongue", "back_dorsal_velar out retreat"),
)
"""The 70 names that a headset and the simulator give: those of XR_FB_face_tracking2, in its order."""


@dataclass(slots=True, eq=False)
class Face:
    """How far each expression is made. Another source than a headset may have other names."""

    names: tuple[str, ...]
    weights: Floats
    """(W,) float32 from 0 to 1, and NaN for one that was not measured."""

    def weight(self, name: str) -> float:
        """Return the weight of one expression, or NaN if this face has none of that name."""
        return float(self.weights[self.names.index(name)]) if name in self.names else math.nan


_FACE = Record(
    "Face", Face, (Labels("names", of="weights"), Weights("weights", column=Column("weights", ("weight",))))
)

FACE = Stream("face", Maybe("face", _FACE), (Table("face", _FACE.columns, "expression", "names"),))
