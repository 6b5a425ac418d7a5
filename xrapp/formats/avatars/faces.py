"""Finds what a model's face can do: VRM's expressions, morphs with ARKit's names, or VALID's."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from xrapp.formats.gltf.document import Document
from xrapp.rig.avatars.expressions import ARKIT, FULL_LOOK, FaceRig, plain
from xrapp.rig.mesh import MorphTarget

Recipe = dict[str, float]
"""Shares of ARKit's expressions."""


def _both(stem: str, share: float = 1.0) -> Recipe:
    return {stem + "Left": share / 2, stem + "Right": share / 2}


_ARKIT: dict[str, Recipe] = {plain(name): {name: 1.0} for name in ARKIT}
_VRM: dict[str, Recipe] = {
    "blink": _both("eyeBlink"),
    "blinkleft": {"eyeBlinkLeft": 1.0},
    "blinkright": {"eyeBlinkRight": 1.0},
    "lookup": _both("eyeLookUp"),
    "lookdown": _both("eyeLookDown"),
    "lookleft": {"eyeLookOutLeft": 1.0},
    "lookright": {"eyeLookOutRight": 1.0},
    "aa": {"jawOpen": 1.0, "mouthClose": -1.0},
    "ou": {"mouthPucker": 1.0},
    "oh": {"mouthFunnel": 1.0},
    "ee": _both("mouthStretch"),
    # The moods move the whole face, and often shut the eyes, so they are only hinted at.
    "happy": _both("mouthSmile", 0.6),
    "sad": _both("mouthFrown", 0.6),
    "angry": _both("browDown", 0.6),
    "surprised": _both("eyeWide", 0.6),
}
_VRM_0 = {"a": "aa", "u": "ou", "o": "oh", "e": "ee", "joy": "happy", "sorrow": "sad"}
_VALID: dict[str, Recipe] = {
    plain(name.replace("*", side[0]) + "_h"): {key.replace("*", side): share for key, share in recipe.items()}
    for side in ("Left", "Right")
    for names, recipe in {
        "*eyeClose": {"eyeBlink*": 1.0},
        "*eyeOpen": {"eyeWide*": 1.0},
        "*squint": {"cheekSquint*": 0.6},
        "*lowLid": {"eyeSquint*": 1.0},
        "*browUp": {"browInnerUp": 1.0},
        "**browUp": {"browOuterUp*": 1.0},
        "*browDown **browDown": {"browDown*": 1.0},
        "*disgust": {"noseSneer*": 0.8},
        "*blow": {"cheekPuff": 1.0},
        "*smileClose": {"mouthSmile*": 1.0},
        "*mouthSad": {"mouthFrown*": 1.0},
        "*lipCorner": {"mouthStretch*": 0.7, "mouthDimple*": 0.5},
        "*lipUp": {"mouthUpperUp*": 1.0},
        "*lipDown": {"mouthLowerDown*": 1.0},
        "*jaw t_*jaw": {"jaw*": 1.0},
        "JawFront t_JawFront": {"jawForward": 1.0},
        "MouthOpen t_MouthOpen": {"jawOpen": 1.0, "mouthClose": -1.0},
        "Kiss": {"mouthPucker": 1.0},
        "SH_CH t_SH_CH": {"mouthFunnel": 0.8},
        "MPB_Up": {"mouthRollUpper": 1.0} | _both("mouthPress", 0.5),
        "MPB_Down": {"mouthRollLower": 1.0} | _both("mouthPress", 0.5),
        "Chin": {"mouthShrugLower": 1.0},
        "OutMiddle_tg": {"tongueOut": 1.0},
    }.items()
    for name in names.split()
}
"""The morphs of Autodesk's Character Generator, which made VALID. A star stands for either side."""
_ONLY_BLINKS = {name: _both("eyeBlink") for name in ("blink", "eyeblink", "eyesblink", "eyesclosed")}


class _Control(NamedTuple):
    name: str
    binds: dict[MorphTarget, float]
    is_binary: bool = False


def read_face(document: Document, targets: Sequence[MorphTarget], has_eye_bones: bool) -> FaceRig | None:
    """Return the face of a model whose `morph_targets` are `targets`, or None if nothing in it can move."""
    with document.checking():
        extensions = document.root.get("extensions", {})
        expressions = [each for each in _expressions(extensions, targets) if each.binds]
        gains = _eye_gains(extensions) if has_eye_bones else None
    morphs = [_Control(plain(target.name), {target: 1.0}) for target in targets]
    controls: list[_Control] = []
    recipes: list[Recipe] = []
    # The finest way comes first, and a coarser one only does what is still missing.
    ways = (
        (expressions, _ARKIT),
        (morphs, _ARKIT),
        (morphs, _VALID),
        (expressions, _VRM),
        (morphs, _ONLY_BLINKS),
    )
    for offered, known in ways:
        done = {name for recipe in recipes for name in recipe}
        found = [each for each in offered if each.name in known and not done & known[each.name].keys()]
        if {"blinkleft", "blinkright"} <= {each.name for each in found}:
            found = [each for each in found if each.name != "blink"]
        controls += found
        recipes += [known[each.name] for each in found]
    if not controls and gains is None:
        return None
    binds = [[each.binds.get(target, 0.0) for each in controls] for target in targets]
    is_binary = np.array([each.is_binary for each in controls], bool)
    return FaceRig(FaceRig.mixes(recipes), is_binary, np.reshape(binds, (len(targets), len(controls))), gains)


def _expressions(extensions: dict[str, Any], targets: Sequence[MorphTarget]) -> Iterator[_Control]:
    by_node = {(target.node, target.number): target for target in targets}
    for group in ("preset", "custom"):
        for name, entry in extensions.get("VRMC_vrm", {}).get("expressions", {}).get(group, {}).items():
            binds = (
                (by_node.get((b["node"], b["index"])), b["weight"]) for b in entry.get("morphTargetBinds", [])
            )
            yield _Control(plain(name), {t: _share(w) for t, w in binds if t}, bool(entry.get("isBinary")))
    for entry in extensions.get("VRM", {}).get("blendShapeMaster", {}).get("blendShapeGroups", []):
        preset = entry.get("presetName", "unknown")
        name = plain(str(entry.get("name", "") if preset in ("unknown", "") else preset))
        weights = {
            (bind["mesh"], bind["index"]): bind.get("weight", 0) / 100 for bind in entry.get("binds", [])
        }
        moved = {t: _share(weights[t.mesh, t.number]) for t in targets if (t.mesh, t.number) in weights}
        yield _Control(_VRM_0.get(name, name), moved, bool(entry.get("isBinary")))


def _eye_gains(extensions: dict[str, Any]) -> tuple[float, float, float] | None:
    """A VRM says how far its eyes may turn, since large painted ones leave their sockets early."""
    ways = ("HorizontalOuter", "VerticalUp", "VerticalDown")
    if look := extensions.get("VRMC_vrm", {}).get("lookAt"):
        is_by_bone = look.get("type", "bone") == "bone"
        ranges = [look.get("rangeMap" + way, {}).get("outputScale", 10) for way in ways]
    elif look := extensions.get("VRM", {}).get("firstPerson"):
        is_by_bone = look.get("lookAtTypeName", "Bone") == "Bone"
        ranges = [look.get("lookAt" + way, {}).get("yRange", 10) for way in ways]
    else:
        return 1.0, 1.0, 0.75  # Lower lids do not make way, so an iris would sink out of sight.
    # The file's most is for a target straight to the side. Here it is reached where real eyes end.
    sideways, up, down = (_share(math.radians(degrees) / FULL_LOOK) for degrees in ranges)
    return (sideways, up, down) if is_by_bone else None


def _share(value: float) -> float:
    return min(float(value), 1.0) if value > 0 else 0.0
