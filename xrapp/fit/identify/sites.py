"""The sites at which labs put markers: bony landmarks, which hold one marker each, and regions of skin."""

from typing import NamedTuple

import numpy as np

from xrapp.fit.model import Marker, as_vec3
from xrapp.rig import humanoid
from xrapp.spatial.types import Bools, Floats, Ints

_Mm = tuple[int, int, int]
# Places are in millimetres on a T-pose 1.74 m tall: x right, y up, z back. A name that starts with * is a
# pair, given for the right side. A row is the segment, the offset, its spread among people and labs, how many
# markers an unknown set has there on average, and the words for it.
_LANDMARKS: dict[str, tuple[str, _Mm, _Mm, float, str]] = {
    "VERTEX": ("head", (0, 190, 0), (12, 15, 30), 0.15, "top of the head"),
    "FOREHEAD": ("head", (0, 110, -100), (10, 25, 12), 0.1, "forehead"),
    "OCCIPUT": ("head", (0, 90, 100), (10, 30, 15), 0.05, "back of the head"),
    "*FHD": ("head", (62, 115, -75), (12, 15, 12), 0.4, "front of the head"),
    "*BHD": ("head", (60, 105, 70), (15, 20, 15), 0.4, "back of the head"),
    "*EAR": ("head", (80, 70, -10), (10, 30, 25), 0.1, "side of the head"),
    "C7": ("upperChest", (0, 185, 70), (6, 15, 10), 0.7, "seventh cervical vertebra"),
    "T2": ("upperChest", (0, 135, 95), (6, 25, 12), 0.1, "upper thoracic spine"),
    "T8": ("upperChest", (0, 0, 122), (8, 30, 18), 0.1, "middle thoracic spine"),
    "T10": ("upperChest", (0, -50, 120), (8, 45, 20), 0.5, "lower thoracic spine"),
    "CLAV": ("upperChest", (0, 120, -60), (6, 15, 10), 0.6, "jugular notch"),
    "STRN": ("upperChest", (0, -45, -115), (8, 35, 20), 0.5, "xiphoid process"),
    "TJC": ("upperChest", (0, 152, 5), (3, 15, 8), 0.002, "middle of the jugular notch and C7"),
    "XJC": ("upperChest", (0, -22, 4), (3, 30, 12), 0.002, "middle of the xiphoid process and T8"),
    "*SC": ("upperChest", (30, 115, -62), (15, 18, 12), 0.05, "sternoclavicular joint"),
    "*BAK": ("upperChest", (85, 50, 120), (35, 60, 25), 0.25, "back"),
    "L1": ("chest", (0, -10, 110), (8, 35, 20), 0.05, "top of the lumbar spine"),
    "L4": ("spine", (0, 15, 110), (8, 30, 20), 0.05, "lower lumbar spine"),
    "*SHO": ("Shoulder", (140, 60, 0), (10, 7, 8), 0.8, "acromioclavicular joint"),
    "*AA": ("Shoulder", (150, 35, 40), (15, 12, 12), 0.03, "acromial angle"),
    "*TS": ("Shoulder", (50, 15, 105), (20, 20, 18), 0.02, "root of the scapular spine"),
    "*AI": ("Shoulder", (70, -110, 118), (25, 25, 20), 0.02, "inferior angle of the scapula"),
    "*PC": ("Shoulder", (105, 10, -50), (15, 15, 15), 0.01, "coracoid process"),
    "*FSH": ("Shoulder", (135, 5, -65), (25, 25, 15), 0.08, "front of the shoulder"),
    "*BSH": ("Shoulder", (135, 10, 75), (30, 30, 18), 0.1, "back of the shoulder"),
    "*SJC": ("UpperArm", (0, 0, 0), (6, 6, 6), 0.01, "shoulder centre"),
    "*ELB": ("UpperArm", (288, 44, 3), (5, 5, 5), 0.85, "lateral humeral epicondyle"),
    "*ELM": ("UpperArm", (288, -44, 3), (6, 6, 6), 0.25, "medial humeral epicondyle"),
    "*EJC": ("UpperArm", (290, 0, 0), (4, 4, 4), 0.01, "elbow centre"),
    "*OLE": ("LowerArm", (5, 0, 40), (15, 15, 10), 0.02, "olecranon"),
    "*WRA": ("LowerArm", (255, 12, -38), (8, 10, 12), 0.6, "radial styloid"),
    "*WRB": ("LowerArm", (255, 12, 38), (8, 10, 12), 0.6, "ulnar styloid"),
    "*WRI": ("LowerArm", (252, 28, 0), (10, 6, 10), 0.25, "back of the wrist"),
    "*WJC": ("LowerArm", (260, 0, 0), (4, 4, 4), 0.01, "wrist centre"),
    "*FIN": ("Hand", (75, 26, -10), (15, 4, 6), 0.5, "back of the hand"),
    "*HM2": ("Hand", (80, 24, -28), (14, 6, 8), 0.15, "second metacarpal head"),
    "*HM5": ("Hand", (70, 20, 36), (14, 6, 8), 0.15, "fifth metacarpal head"),
    "*ASI": ("hips", (122, 30, -65), (8, 7, 7), 0.7, "anterior superior iliac spine"),
    "*PSI": ("hips", (45, 55, 125), (15, 12, 20), 0.6, "posterior superior iliac spine"),
    "SACR": ("hips", (0, 50, 130), (6, 15, 20), 0.35, "sacrum"),
    "*FWT": ("hips", (125, 30, -75), (25, 15, 15), 0.2, "front of the waist"),
    "*BWT": ("hips", (80, 55, 115), (35, 15, 15), 0.2, "back of the waist"),
    "*ICR": ("hips", (155, 80, 20), (15, 25, 25), 0.1, "iliac crest"),
    "*HJC": ("hips", (90, -50, 0), (8, 8, 8), 0.02, "hip centre"),
    "*GTR": ("UpperLeg", (90, -10, 10), (15, 20, 18), 0.2, "greater trochanter"),
    "*KNE": ("UpperLeg", (60, -415, 0), (5, 5, 5), 0.85, "lateral femoral epicondyle"),
    "*KNM": ("UpperLeg", (-60, -415, 0), (5, 5, 5), 0.25, "medial femoral epicondyle"),
    "*PAT": ("UpperLeg", (0, -385, -65), (12, 30, 12), 0.04, "kneecap"),
    "*KJC": ("UpperLeg", (0, -415, 0), (4, 4, 4), 0.02, "knee centre"),
    "*TTU": ("LowerLeg", (5, -70, -55), (12, 18, 10), 0.15, "tibial tuberosity"),
    "*FIB": ("LowerLeg", (58, -60, 15), (8, 15, 12), 0.1, "head of the fibula"),
    "*ANK": ("LowerLeg", (45, -405, 0), (4, 4, 5), 0.85, "lateral malleolus"),
    "*MED": ("LowerLeg", (-45, -400, 0), (4, 5, 8), 0.25, "medial malleolus"),
    "*AJC": ("LowerLeg", (0, -405, 0), (4, 4, 4), 0.02, "ankle centre"),
    "*HEE": ("Foot", (0, -35, 70), (5, 12, 8), 0.85, "heel"),
    "*TOE": ("Foot", (-3, -30, -135), (8, 10, 20), 0.7, "second metatarsal head"),
    "*MT1": ("Foot", (-45, -40, -125), (10, 10, 18), 0.3, "first metatarsal head"),
    "*MT5": ("Foot", (52, -45, -100), (10, 10, 20), 0.5, "fifth metatarsal head"),
    "*HLX": ("Toes", (-12, 18, -50), (18, 10, 18), 0.15, "tip of the toes"),
}
# A region is a few patches, each with an offset, a spread and an average number of markers.
_REGIONS: dict[str, tuple[str, list[tuple[_Mm, _Mm, float]]]] = {
    "head": ("head", [((0, 100, -10), (60, 55, 70), 0.3)]),
    "thorax": ("upperChest", [((0, 40, -100), (60, 70, 25), 0.3), ((0, 50, 125), (60, 80, 30), 0.4)]),
    "abdomen": ("chest", [((0, -30, 110), (60, 60, 25), 0.1), ((0, -40, -120), (70, 60, 35), 0.03)]),
    "pelvis": ("hips", [((0, 45, 145), (70, 45, 35), 0.3), ((0, 30, -30), (130, 40, 55), 0.1)]),
    "*scapula": ("Shoulder", [((115, 45, 30), (40, 25, 35), 0.1), ((70, -20, 105), (35, 55, 22), 0.05)]),
    "*clavicle": ("Shoulder", [((65, 20, -40), (40, 18, 20), 0.05)]),
    "*upperArm": (
        "UpperArm",
        [
            ((145, 52, 0), (65, 18, 30), 0.8),
            ((160, 10, -48), (55, 28, 15), 0.15),
            ((160, 10, 50), (55, 28, 15), 0.2),
            ((180, -45, 0), (50, 14, 25), 0.02),
        ],
    ),
    "*forearm": ("LowerArm", [((135, 35, 0), (60, 20, 32), 0.7), ((135, -15, 0), (60, 25, 35), 0.1)]),
    "*hand": ("Hand", [((55, 25, 0), (25, 12, 28), 0.2)]),
    "*fingers": ("Hand", [((120, -10, -10), (35, 35, 42), 0.1)]),
    "*thigh": (
        "UpperLeg",
        [
            ((90, -170, -5), (25, 55, 40), 0.5),
            ((85, -285, -5), (28, 45, 40), 0.7),
            ((20, -230, -82), (35, 75, 18), 0.5),
            ((20, -230, 80), (35, 75, 20), 0.08),
            ((-65, -280, -10), (18, 60, 35), 0.03),
        ],
    ),
    "*shank": (
        "LowerLeg",
        [
            ((68, -150, 5), (25, 45, 35), 0.5),
            ((58, -270, 5), (28, 45, 32), 0.6),
            ((8, -200, -45), (25, 75, 16), 0.5),
            ((10, -210, 68), (30, 70, 20), 0.1),
            ((-50, -200, 0), (15, 75, 30), 0.04),
        ],
    ),
    "*foot": (
        "Foot",
        [
            ((5, -10, -75), (25, 18, 35), 0.3),
            ((48, -42, -25), (12, 15, 50), 0.3),
            ((-40, -38, -25), (12, 15, 50), 0.1),
            ((0, -25, 65), (22, 22, 18), 0.05),
        ],
    ),
    "*toes": ("Toes", [((10, 15, -30), (35, 12, 22), 0.05)]),
}
_LOOSE = {"AA": 1.5, "TS": 2.5, "AI": 3.0, "PC": 1.5, "FSH": 1.5, "BSH": 1.5, "GTR": 1.5, "PAT": 1.5}
_LOOSE |= {"scapula": 2.0, "fingers": 3.0, "abdomen": 1.5}
"""How many times more than usual a marker there moves on its segment."""

_COMPANIONS = {"WRA": "WRB", "WRB": "WRA", "ELM": "ELB", "KNM": "KNE", "MED": "ANK", "FIB": "KNE"}
"""Labs seldom use the first landmark without the second."""


class Site(NamedTuple):
    """A landmark, such as `LKNE`, or one patch of a region, such as `leftThigh`."""

    name: str
    part: str
    """The name without its side: `KNE` or `thigh`."""
    side: int
    """-1 on the left, 1 on the right, and 0 in the middle."""
    segment: str
    offset: Floats
    """(3,) metres, in the segment's space, for a person of average build."""
    spread: Floats
    """(3,) metres: the standard deviation of `offset`."""
    usage: float
    """How many markers an unknown set has here, on average."""
    words: str

    @property
    def is_landmark(self) -> bool:
        return self.part.isupper()

    @property
    def is_centre(self) -> bool:
        """Whether it is a joint's centre, where only a computed point can lie."""
        return self.part.endswith("JC")

    def marker(self, label: str) -> Marker:
        """Return a model's marker at this site. One that slides much on its segment weighs less."""
        weight = round(_LOOSE.get(self.part, 1.0) ** -2, 2)
        return Marker(label, self.segment, as_vec3(self.offset), weight, as_vec3(self.spread))


def _sites() -> tuple[Site, ...]:
    rows = [(name, *row) for name, row in _LANDMARKS.items()]
    for name, (segment, patches) in _REGIONS.items():
        rows += [(name, segment, *patch, name.lstrip("*").replace("upperA", "upper a")) for patch in patches]
    sites = []
    for key, segment, offset, spread, count, words in rows:
        part = key.lstrip("*")
        for side, word in ((-1, "left"), (1, "right")) if key != part else ((0, ""),):
            name = (
                word[:1].upper() + part if part.isupper() or not side else word + part[0].upper() + part[1:]
            )
            own = word + segment if segment[0].isupper() else segment
            place = np.multiply(offset, (side or 1, 1, 1)) / 1000
            sites.append(
                Site(name, part, side, own, place, np.divide(spread, 1000), count, f"{word} {words}".strip())
            )
    return tuple(sites)


SITES = _sites()
OFF_BODY = len(SITES)
"""Stands where a site's index would, for a marker that is not on the person."""
INDEX = {site.name: index for index, site in reversed(list(enumerate(SITES)))}
"""Each landmark, and each region's first patch."""

SEGMENTS: Ints = np.array([humanoid.INDEX[site.segment] for site in SITES])
OFFSETS: Floats = np.array([site.offset for site in SITES])
SPREADS: Floats = np.hypot([site.spread for site in SITES], 0.006)
"""(S, 3) metres: wider than calibration's, since labs differ in what they mean by a landmark."""
LOOSENESS: Floats = np.array([_LOOSE.get(site.part, 1.0) for site in SITES])
IS_LANDMARK: Bools = np.array([site.is_landmark for site in SITES])
IS_CENTRE: Bools = np.array([site.is_centre for site in SITES])
SIDES: Ints = np.array([site.side for site in SITES])
MIRRORED: Ints = np.append(np.arange(len(SITES)) - SIDES, OFF_BODY)
"""(S + 1,): each site's twin on the other side."""
GROUPS: Ints = np.array([*(INDEX[site.name] for site in SITES), OFF_BODY])
"""(S + 1,): the same number for all patches of one region."""
COMPANIONS: Ints = np.array(
    [INDEX[s.name[0] + _COMPANIONS[s.part]] if s.part in _COMPANIONS else k for k, s in enumerate(SITES)]
)
"""(S,): the site that usually has a marker if this one has, or else itself."""
