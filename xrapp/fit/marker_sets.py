"""The built-in marker sets, with the places that their protocols give each label, and users' name maps."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from xrapp.errors import suggest
from xrapp.fit.human import human_model
from xrapp.fit.identify.sites import INDEX, SITES
from xrapp.fit.labels import match_labels
from xrapp.fit.model import Marker, Model, as_vec3
from xrapp.formats.toml_table import Table

# label: (segment, offset, spread), in millimetres, on a T-pose 1.74 m tall: x right, y up, z back.
# A label that starts with * is a pair, given for the right side. Markers on bony landmarks have a small
# spread and place the joints. The others may sit anywhere along their limb.
_Places = dict[str, tuple[str, tuple[int, int, int], tuple[int, int, int]]]
_SHARED: _Places = {
    "*FHD": ("head", (62, 115, -75), (12, 15, 12)),
    "*BHD": ("head", (60, 105, 70), (15, 20, 15)),
    "C7": ("upperChest", (0, 185, 70), (6, 15, 10)),
    "T10": ("upperChest", (0, -50, 120), (8, 45, 20)),
    "CLAV": ("upperChest", (0, 120, -60), (6, 15, 10)),
    "STRN": ("upperChest", (0, -45, -115), (8, 35, 20)),
    "RBAK": ("upperChest", (85, 50, 120), (50, 60, 25)),
    "*SHO": ("Shoulder", (140, 60, 0), (10, 7, 8)),
    "*UPA": ("UpperArm", (150, 50, 5), (60, 20, 35)),
    "*ELB": ("UpperArm", (288, 44, 3), (5, 5, 5)),
    "*FRM": ("LowerArm", (120, 35, -15), (60, 30, 35)),
    "*WRA": ("LowerArm", (255, 18, -38), (6, 5, 15)),
    "*WRB": ("LowerArm", (255, 18, 38), (6, 5, 15)),
    "*FIN": ("Hand", (75, 26, -10), (15, 4, 6)),
    "*THI": ("UpperLeg", (85, -240, -5), (35, 80, 45)),
    "*KNE": ("UpperLeg", (60, -415, 0), (5, 5, 5)),
    "*ANK": ("LowerLeg", (45, -405, 0), (4, 4, 5)),
    "*HEE": ("Foot", (0, -35, 70), (5, 12, 8)),
    "*TOE": ("Foot", (0, -30, -130), (6, 10, 15)),
    "*MT5": ("Foot", (52, -45, -95), (10, 10, 20)),
}
_PLUG_IN_GAIT: _Places = {
    "*ASI": ("hips", (122, 30, -65), (8, 7, 7)),
    "*PSI": ("hips", (45, 55, 125), (15, 12, 20)),
    "SACR": ("hips", (0, 50, 130), (6, 15, 20)),
    **_SHARED,
    "*ELB": ("UpperArm", (288, 46, -12), (5, 5, 5)),
    "*WRA": ("LowerArm", (255, 30, -38), (6, 5, 15)),
    "*WRB": ("LowerArm", (255, 30, 38), (6, 5, 15)),
    "*FIN": ("Hand", (75, 32, -10), (15, 4, 6)),
    # The protocol puts these wands in the plane of their limb's joints and its lateral marker.
    "*THI": ("UpperLeg", (90, -240, 0), (35, 80, 2)),
    "*TIB": ("LowerLeg", (70, -220, 0), (35, 80, 2)),
    "*KNE": ("UpperLeg", (62, -418, 0), (5, 3, 2)),
    "*ANK": ("LowerLeg", (45, -405, -6), (4, 4, 2)),
    "*KNM": ("UpperLeg", (-60, -415, 0), (5, 5, 5)),
    "*MED": ("LowerLeg", (-45, -400, 0), (4, 5, 5)),
}
_CMU: _Places = {
    "*FWT": ("hips", (125, 30, -75), (25, 15, 15)),
    "*BWT": ("hips", (80, 55, 115), (35, 15, 15)),
    **{label.replace("RBAK", "RBAC"): place for label, place in _SHARED.items()},
    "*SHN": ("LowerLeg", (45, -200, -20), (35, 80, 45)),
    "*TOE": ("Foot", (-10, -30, -150), (12, 10, 25)),
}
MARKER_SETS = {"plug-in-gait": _PLUG_IN_GAIT, "cmu": _CMU}
MIN_MARKERS = 6
NO_BASE = "none"
"""A name map's base when no protocol's habits apply: each marker then has its site's usual place."""
UNUSED = "unused"
"""In a name map, the key for the labels that are not on the person."""
_REGIONS = {"UPA": "UpperArm", "FRM": "Forearm", "THI": "Thigh", "TIB": "Shank", "SHN": "Shank"}


@cache
def builtin_model(name: str) -> Model:
    """Return the uncalibrated humanoid with every marker of one of `MARKER_SETS`."""
    markers = []
    for label, (segment, offset, spread) in MARKER_SETS[name].items():
        for letter, side, sign in (
            (("L", "left", -1), ("R", "right", 1)) if label[0] == "*" else (("", "", 1),)
        ):
            markers.append(
                Marker(
                    label.replace("*", letter),
                    side + segment if segment[0].isupper() else segment,
                    as_vec3(np.multiply(offset, (sign, 1, 1)) / 1000),
                    spread=as_vec3(np.divide(spread, 1000)),
                )
            )
    return human_model(name, tuple(markers))


@dataclass(frozen=True)
class NameMap(Model):
    """A built-in model under a user's labels, which remembers the sites that the user chose."""

    base: str = "plug-in-gait"
    places: tuple[tuple[str, str], ...] = ()
    """Each label of the map with the name of its site, or with `UNUSED`."""
    builtin: tuple[tuple[str, str], ...] = ()
    """Each built-in marker's name with its label."""


def site_name(marker: str) -> str:
    """Return the landmark or the region of a built-in marker."""
    if marker[1:] in _REGIONS:
        return {"L": "left", "R": "right"}[marker[0]] + _REGIONS[marker[1:]]
    return marker.replace("RBAC", "RBAK")


def mapped_model(top: Table, name: str) -> NameMap:
    """Return the built-in model that a name map describes, under the user's labels."""
    base_name, table = top.choice("base", [*MARKER_SETS, NO_BASE], "plug-in-gait"), top.table("names", None)
    base = human_model(name, ()) if base_name == NO_BASE else _with_all_markers(builtin_model(base_name))
    valid = list(dict.fromkeys([*base.marker_names, *INDEX, UNUSED]))
    places: dict[str, str] = {}
    builtin: dict[str, str] = {}
    for key, row in zip(table.values, match_labels(list(table.values), valid).tolist()):
        value = table.values[key]
        if row < 0:
            swapped = isinstance(value, str) and value.upper() in valid
            hint = "Put the built-in name on the left of the = sign." if swapped else suggest(key, valid)
            raise table.error(f"{key!r} is not a built-in marker, a landmark or a region. {hint}")
        many = not valid[row].isupper() and isinstance(value, list)
        for label in value if many else [table.text(key)]:
            if not isinstance(label, str):
                raise table.error(f"{key} must list labels in quotes.")
            if label in places:
                raise table.error(f"{label!r} is given for two markers. Keep one.")
            places[label] = site_name(valid[row])
            if valid[row] in base.marker_names:
                builtin[valid[row]] = label
    # Markers that the map leaves out keep their usual labels, unless the map gives those away.
    taken = {label.casefold() for label in places}
    markers = [
        replace(marker, name=builtin.get(marker.name, marker.name))
        for marker in base.markers
        if marker.name in builtin or marker.name.casefold() not in taken
    ]
    markers += [
        SITES[INDEX[site]].marker(label)
        for label, site in places.items()
        if site != UNUSED and label not in builtin.values()
    ]
    parts = (top.text("name", name), base.segments, tuple(markers), base.couplings, base.soles)
    return NameMap(*parts, base=base_name, places=tuple(places.items()), builtin=tuple(builtin.items()))


def _with_all_markers(model: Model) -> Model:
    for name in MARKER_SETS:
        other = builtin_model(name)
        new = match_labels(other.marker_names, model.marker_names) < 0
        model = replace(
            model, markers=model.markers + tuple(m for m, is_new in zip(other.markers, new) if is_new)
        )
    return model
