"""What a label says about its marker's site, in any lab's convention.

A label is read as a sequence of known words: a side, a part of the body, and words such as `lateral` that
choose among that part's landmarks. Every shortest reading counts, so `SH` stays both a shoulder and a shank,
and the markers' geometry decides. Costs are negative log probabilities.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from xrapp.fit.identify.sites import IS_CENTRE, IS_LANDMARK, MIRRORED, SEGMENTS, SIDES, SITES
from xrapp.rig import humanoid
from xrapp.spatial.types import Floats, Ints
from xrapp.tracking.trial import label_of

# The parts that some words may mean. Those before a | are likelier than those after it.
_MEANINGS = {
    "VERTEX FOREHEAD OCCIPUT FHD BHD EAR head": "head hd hea tete kopf skull helmet cabeza testa",
    "VERTEX": "vertex hv ariel apex thea",
    "FOREHEAD | head": "forehead sel sellion glabella sgl nasion stirn",
    "OCCIPUT": "occ occiput occipital",
    "FHD EAR": "temple temp tempe ah",
    "BHD": "ph",
    "EAR | head": "ear tragus oreille",
    "head": "chin nose jaw eye cheek",
    "C7 | T2 CLAV thorax": "neck cervical nuque cou",
    "C7 T2 T8 T10 L1 L4 BAK thorax abdomen": "spine spn back bak bac bk dos ruecken",
    "BAK | thorax AI scapula": "offset off",
    "T8 | T10": "mai",
    "CLAV SC clavicle | SHO": "clav clavicle clavicula clavicule cla clv collar",
    "CLAV": "ij sjn jugular jug jn notch manubrium manu man suprasternal sup incisura ssn",
    "STRN CLAV SC | thorax": "sternum stern ster strn str stn stm",
    "TJC": "ijc7 c7ij",
    "XJC": "pxt8 t8px",
    "STRN": "px xp sxs xiph xiphoid xyph xyphoid xyp xip xipho",
    "SC | scapula AI TS": "sc scj",
    "thorax CLAV STRN C7 T2 T8 T10 BAK | abdomen": "chest thorax trunk torso thx trx trk tronc rib ribs ta",
    "abdomen L1 L4": "abdomen belly navel lumbar lumb lum",
    "SHO | AA FSH BSH SJC scapula upperArm": "shoulder sho shld shldr shoul shol epaule schulter hombro",
    "SHO AA | scapula": "acromion acromium acromio acromial acrom acro acr cromion a",
    "SHO": "ac acj caj sae sat",
    "AA": "aa saa angulusacromialis",
    "TS": "ts srs trigonum trig",
    "AI": "ai sia ia angulusinferior",
    "PC": "pc cp scp coracoid cor",
    "scapula AI TS AA | BAK": "scapula scapular scap sca omoplate",
    "scapula TS AA": "scapularspine scapulaspine spinascapulae scapspine",
    "SHO FSH BSH shank": "sh",
    "SJC": "sjc gh gu ghj glenohumeral",
    "upperArm": "upperarm uparm uarm upa ua humerus hum humeral bicep biceps bic tricep triceps tri "
    "deltoid delt del bras oberarm",
    "upperArm | forearm": "arm ar",
    "ELB | ELM EJC OLE": "elbow elb el elbw coude ellbogen codo gomito",
    "ELB ELM KNE KNM": "epicondyle epicondyl epicon epic epi ep epc",
    "ELB": "hle lhe leb",
    "ELM": "hme mhe em epitrochlea meb",
    "EJC": "ejc",
    "OLE": "olecranon olec ole uoa",
    "forearm": "forearm farm frm fra fa fore lowerarm lowarm larm avantbras unterarm wre",
    "WRA WRB WRI | WJC": "wrist wri wr wrs wrst styloid styl sty poignet handgelenk muneca polso",
    "WRA | forearm": "wra rsp rs radius radial rad",
    "WRB | forearm OLE": "wrb usp us ulna ulnar uln",
    "WJC": "wjc",
    "FIN HM2 HM5 hand": "hand hnd han main mano metacarpal mc mcp hm hmh hl knuckle carp",
    "FIN | HM2 HM5 fingers": "fin finger fing",
    "fingers | HM2 HM5 FIN hand": "thumb thmb thm index idx middle ring little pinky pinkie pouce doigt",
    "ASI": "asis asi ias eias sias asp",
    "PSI": "psis psi ips eips sips psp backasis",
    "SACR": "sacrum sacral sacr sac sacro midpsis",
    "FWT BWT ICR SACR | pelvis": "waist wt belt",
    "ICR | pelvis": "iliac crest ilium ilcr ic icr ict crete iliaccrest",
    "pelvis ASI PSI SACR ICR": "pelvis pelvic pelv pel pv plv hips bassin becken",
    "GTR ASI HJC FWT BWT ICR | PSI thigh pelvis": "hip hanche huefte cadera",
    "HJC": "hjc fhc",
    "GTR": "trochanter troch troc tro gt gtr grt gtro ftc ft",
    "thigh | GTR": "thigh thi th thg tgh femur fem upperleg upleg cuisse oberschenkel muslo coscia quad",
    "thigh shank": "leg bar wand",
    "KNE | KNM KJC PAT FIB": "knee kne kn genou knie rodilla ginocchio",
    "KNE KNM | FIB ELB ELM": "condyle cond con fc fe",
    "KNE": "fle",
    "KNM": "fme",
    "KJC": "kjc",
    "PAT": "patella pat rotule",
    "TTU": "tt ttc tta ttb att ttu tuberosity tub tibtub",
    "FIB | shank ANK": "fibula fib fax hf fh fibhead perone",
    "shank | TTU": "shank sha shk shnk sk shin shn tibia tibial tib tb calf lowerleg lowleg jambe "
    "unterschenkel pierna",
    "ANK | MED AJC": "ankle ank an ankl cheville knoechel tobillo caviglia",
    "ANK | MED": "malleolus malleole mall mal ma",
    "ANK": "fal lm",
    "MED": "tam mm sph med",
    "AJC": "ajc",
    "HEE | foot": "heel hee hel calcaneus calcaneum calca calc cal fcc ca talon ferse tallone",
    "TOE HLX MT1 MT5 | toes foot": "toe toes to orteil zeh",
    "TOE MT1 MT5 | foot": "metatarsal metatarsus meta met mt mth mtp mh fm fmh mfh mp pm ball forefoot",
    "MT5": "vmh",
    "TOE": "smh",
    "HLX toes": "hallux hlx hal bigtoe phal phalanx dp",
    "foot TOE MT1 MT5 HEE | HLX toes": "foot foo ft pied fuss pie piede shoe",
    "foot": "midfoot navicular nav cuboid cuneiform instep fmt vmb fmb smb",
}
# Words that choose among a part's landmarks, and the landmarks that each favours.
_CHOICES = {
    "ELB KNE ANK MT5 WRA WRB HM2 HM5 ICR EAR": "lateral lat outer out outside external ext side l o",
    "ELM KNM MED MT1 WRA WRB HM2 HM5": "medial med inner in inside internal int m i",
    "FHD FOREHEAD FWT ASI FSH PAT CLAV STRN TOE": "front anterior ant fr avant f",
    "BHD OCCIPUT BWT PSI SACR BSH HEE OLE C7 T2 T8 T10 BAK": "back rear posterior post arriere b r p",
    "VERTEX SHO C7 T2 CLAV": "top upper up high superior sup t",
    "STRN T10 AI": "lower low down inferior inf bottom",
    "SJC EJC WJC HJC KJC AJC TJC XJC": "centre center cent joint jc jnt",
    "HLX SHO fingers": "tip end",
    "ICR SACR fingers": "mid middle m",
    "fingers": "pip dip ip nail",
    "": "proximal prox distal dist cluster clust marker mkr plate virtual v c",
}
_NUMBERED = {1: "MT1 HM2", 2: "TOE HM2 FIN", 3: "TOE FIN", 5: "MT5 HM5"}
_SIDE_WORDS = {
    -1: "l left lft lt gauche g links li izq sx",
    1: "r right rgt rt droite droit d rechts re der dx",
}
_VERTEBRA = re.compile(r"(c|cv|cervical|t|tv|th|thoracic|l|lv|lumbar|s)(\d\d?)")
_LONGEST_LABEL = 64

LESS_LIKELY = 3.0
OTHER_CHOICE = 3.0
NEARBY = 9.0
"""The cost of a site that the name does not mean, on the same or the next segment."""
ELSEWHERE = 16.0
OTHER_SIDE = 10.0
UNSURE_SIDE = 2.0
"""An L or an R may also be `lateral`, `lower` or `radial`, unless the set has the label for both sides."""
OFF_BODY_COST = 8.0
UNNAMED_LIMB = 20.0


class _Reading(NamedTuple):
    cost: float
    side: int
    side_at: int
    """Where the side's letter is in the label, or -1 if it is spelled out or absent."""
    stems: tuple[str, ...]
    choices: tuple[str, ...]
    number: int


class NameEvidence(NamedTuple):
    costs: Floats
    """(M, S + 1): the cost of each site, and last of being off the body, for each label."""
    known: tuple[bool, ...]
    """Whether a label names a part of the body."""


def read_names(labels: Sequence[str]) -> NameEvidence:
    """Return what one subject's `labels` say about their sites."""
    bare = [label_of(label)[-_LONGEST_LABEL:] for label in labels]
    common = "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*bare)))
    shared = re.match(r".*[_. -]", common) if len(bare) > 3 else None
    if shared and not any(each.stems or each.side for each in _readings(_tokens(shared[0]))):
        bare = [label[shared.end() :] for label in bare]
    tokens = [_tokens(label) for label in bare]
    spellings = {"".join(each) for each in tokens}
    rows, known, firsts = [], [], []
    for own in tokens:
        readings, text = _readings(own), "".join(own)
        readings = [each for each in readings if each.stems] or readings
        readings = [each for each in readings if each.cost < readings[0].cost + 1.2]
        sure = [each for each in readings if _has_twin(text, each, spellings)]
        readings = sure or readings
        least = min((each.cost for each in readings), default=0.0)
        options = [
            _costs(each, bool(sure)) + 3 * (each.cost - least) for each in readings if each.cost < least + 0.9
        ]
        rows.append(np.min(options, axis=0) if options else _unnamed_costs())
        firsts.append(readings[0] if readings else None)
        known.append(any(each.stems for each in readings))
    costs, named = np.array(rows).reshape(len(labels), len(SITES) + 1), np.array(known, bool)
    _keep_to_one_side(costs, firsts)
    if named.sum() >= max(6, len(labels) / 3):
        # A lab that names its markers has not left a whole limb nameless. A chair's legs are no person's.
        # Among many names, a few seem to mean a limb by chance.
        meant = costs[named, :-1] < costs[named, :-1].min(axis=1, keepdims=True) + 1
        votes = (meant @ (_limbs()[:, None] == np.arange(3))).sum(axis=0)
        least = 0.1 * named.sum() * (named.mean() > 0.7) * np.array([0, 1, 1])
        costs[~named, :-1] += UNNAMED_LIMB * (votes <= least)[_limbs()]
    else:
        costs[~named, -1] += OFF_BODY_COST / 2
    return NameEvidence(costs, tuple(known))


def _keep_to_one_side(costs: Floats, readings: Sequence[_Reading | None]) -> None:
    """Where most limb labels have no side, the set is of one limb, and `hand_left` is a place on its hand.

    The labels that spell out a side and have no twin, such as `right_elbow`, then give all `costs` theirs.
    """
    on_limb = np.append(_limbs(), 0)[costs.argmin(axis=1)] > 0
    own = {k: each for k, each in enumerate(readings) if each and each.stems and on_limb[k]}
    spelled = {(each.stems, each.side) for each in own.values() if each.side and each.side_at < 0}
    sides = {side for stems, side in spelled if (stems, -side) not in spelled}
    if len(sides) == 1 and 2 * sum(not each.side for each in own.values()) > len(own):
        rows = list(own)
        costs[rows] = np.minimum(costs[rows], costs[rows][:, MIRRORED])
        costs[rows, :-1] += 2 * OTHER_SIDE * (-sides.pop() == SIDES)


@cache
def _limbs() -> Ints:
    """Return (S,): one number for all sites of the trunk and the head, one for the arms, one for the legs."""
    limbs = (humanoid.UPPER_ARM[0], humanoid.SHOULDER[1], humanoid.UPPER_ARM[1], humanoid.UPPER_LEG[0])
    return np.array([0, 1, 0, 1, 2])[np.digitize(SEGMENTS, limbs)]


def _has_twin(text: str, reading: _Reading, spellings: set[str]) -> bool:
    """Return whether a reading's side is spelled out, or the set has the same label for the other side."""
    at = reading.side_at
    if not reading.side or at < 0:
        return bool(reading.side)
    return text[:at] + {"l": "r", "r": "l", "g": "d", "d": "g"}[text[at]] + text[at + 1 :] in spellings


def _tokens(label: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    return tuple(each.lower() for each in re.findall(r"[A-Z][a-z]{2,}|[A-Z]+(?![a-z]{2})|[a-z]+|\d+", plain))


@cache
def _lexicon() -> dict[str, list[tuple[str, str]]]:
    """Return each word's kinds, and for each its meaning."""
    words: dict[str, list[tuple[str, str]]] = {}
    sides = {str(side): spellings for side, spellings in _SIDE_WORDS.items()}
    for kind, table in (("stem", _MEANINGS), ("choice", _CHOICES), ("side", sides)):
        for meaning, spellings in table.items():
            for word in spellings.split():
                words.setdefault(word, []).append((kind, meaning))
    return words


@lru_cache(maxsize=4096)
def _readings(tokens: tuple[str, ...]) -> list[_Reading]:
    """Return the cheapest ways to spell the tokens with known words. Only a whole token may stay unknown."""
    text, lexicon = "".join(tokens), _lexicon()
    ends = np.cumsum([len(token) for token in tokens], dtype=int).tolist()
    token_end = dict(zip([0, *ends], ends))
    partial: dict[int, list[_Reading]] = {0: [_Reading(0.0, 0, -1, (), (), 0)]}
    for start in range(len(text)):
        before = sorted(partial.pop(start, []))[:24]
        for stop in range(start + 1, len(text) + 1) if before else ():
            word, whole = text[start:stop], token_end.get(start) == stop
            kinds = list(lexicon.get(word, ()))
            if (stop in ends) and (vertebra := _vertebra(word)):
                kinds.append(("vertebra", vertebra))
            if whole:
                kinds.append(("number" if word.isdigit() else "unknown", word))
            for kind, meaning in kinds:
                longer = (_extended(each, kind, meaning, word, start, stop in ends, whole) for each in before)
                partial.setdefault(stop, []).extend(filter(None, longer))
    readings = sorted(partial.get(len(text), []))[:24]
    # A short stem among loose letters can be found in almost any word.
    return [each for each in readings if each.cost < max(4.4, 2.1 * len(tokens))]


def _extended(
    reading: _Reading, kind: str, meaning: str, word: str, at: int, ends: bool, whole: bool
) -> _Reading | None:
    """Add a word to `reading`. It starts `at` a letter, and `ends` a token or is a `whole` one."""
    cost = reading.cost + 1
    if kind == "side":
        if reading.side or (len(word) < 3 and word not in ("l", "r") and not whole):
            return None
        unusual = 0.0 if word in ("l", "r") or len(word) > 3 else 0.6
        return reading._replace(cost=cost + unusual, side=int(meaning), side_at=at if len(word) == 1 else -1)
    if kind == "vertebra":
        # With a side, `TH1` is on the thigh.
        return reading._replace(cost=cost + 3 * abs(reading.side), stems=(*reading.stems, meaning))
    if kind == "stem":
        if len(word) < 3 and ((reading.stems and not ends) or (len(word) == 1 and (at != 1 or not ends))):
            return None
        return reading._replace(cost=cost + 0.7 * bool(reading.stems), stems=(*reading.stems, meaning))
    if kind == "choice":
        cost += 0.3 * (len(word) == 1) + 0.7 * (at == 0 and word in ("l", "r"))
        return reading._replace(cost=cost, choices=(*reading.choices, meaning))
    if kind == "number":
        return reading._replace(cost=cost, number=int(word))
    return reading._replace(cost=cost + 1.5 + 0.6 * min(len(word), 5))


def _vertebra(word: str) -> str:
    if not (match := _VERTEBRA.fullmatch(word)):
        return ""
    column, level = match[1][0], int(match[2])
    if column == "c":
        return "C7" if 5 <= level <= 7 else ""
    if column == "t" and 1 <= level <= 12:
        return ("C7 T2", "T2", "T2 T8", "T8 | T10", "T10 | T8", "T10 L1")[(level - 1) // 2]
    if column == "l" and 1 <= level <= 5:
        return "L1 L4 | SACR"
    return "SACR" if column == "s" and 1 <= level <= 2 else ""


@cache
def _unnamed_costs() -> Floats:
    counts = np.array([site.usage for site in SITES])
    return np.append(-np.log(np.where(IS_LANDMARK, counts / (1 - counts), counts)), 0.0)


@cache
def _among(parts: str) -> Floats:
    """Return (S,): 0 for the parts before a |, a little for those after it, and infinity for the rest."""
    first, _, second = (each.split() for each in parts.partition("|"))
    return np.array([0 if s.part in first else LESS_LIKELY if s.part in second else np.inf for s in SITES])


def _costs(reading: _Reading, sure_of_side: bool) -> Floats:
    costs = _unnamed_costs().copy()
    wrong_side = (reading.side != SIDES) * np.where(SIDES, 1.0, 0.4) * bool(reading.side)
    wrong_side *= OTHER_SIDE if sure_of_side else UNSURE_SIDE
    if reading.stems:
        meant = np.array([_among(stem) for stem in reading.stems])
        # In `Wrist.Rad` both words hold. In `HeadHum` they cannot, and either may be the one that counts.
        both = meant.sum(axis=0)
        named = np.minimum(both, meant.min(axis=0) + NEARBY * np.isfinite(both).any())
        for choice in (*reading.choices, _NUMBERED.get(reading.number, "")):
            favoured = np.isfinite(_among(choice) + named)
            # The markers of a cluster on the foot are numbered too.
            if favoured.any() and (choice in reading.choices or not (named[~IS_LANDMARK] == 0).any()):
                named = np.where(favoured, np.maximum(named - LESS_LIKELY, 0), named + OTHER_CHOICE)
        named -= named.min()
        # Few files hold a computed centre under a plain name, and a marker that is taken for one is lost.
        named += OTHER_CHOICE * (IS_CENTRE & (named > 0))
        own = np.unique(SEGMENTS[named < 1])
        near = np.isin(SEGMENTS, [*own, *humanoid.PARENTS[own]]) | np.isin(humanoid.PARENTS[SEGMENTS], own)
        # Another marker on the named segment is far likelier than a mistake in the name.
        same = np.isin(SEGMENTS, own) & ~IS_LANDMARK
        others = np.where(same, NEARBY - 3, np.where(near, NEARBY, ELSEWHERE)) + 0.5 * costs[:-1].clip(0)
        if len(reading.stems + reading.choices) > 1 and all(
            SITES[k].part == "fingers" for k in np.flatnonzero(named == 0)
        ):
            # A fingertip that stays still is no marker on the back of the hand.
            named, others = np.where(named == 0, 0.0, np.inf), others + NEARBY
        costs = np.append(np.minimum(named + 0.5 * costs[:-1].clip(0) * ~IS_LANDMARK, others), OFF_BODY_COST)
        if IS_CENTRE[named == 0].all():
            # A computed centre that is not where ours is must not pass for a marker on the skin.
            costs = np.append(np.where(named == 0, 0.0, 2 * ELSEWHERE), 0.0)
    costs[:-1] += wrong_side
    return costs
