"""What a joint's name says about it, across the naming schemes of common rigs."""

import re
import unicodedata
from dataclasses import dataclass

from xrapp.rig.humanoid import Side

_SIDES = {
    Side.LEFT: "l left lft lf links linke linker linkes gauche izq izquierda izquierdo sinistra sinistro sx "
    "esquerda esquerdo 左",
    Side.RIGHT: "r right rgt rt rechts rechte rechter rechtes droit droite der derecha derecho destra destro "
    "dx direita direito 右",
}
# Words that rigs use for different joints, such as `leg`, `shoulder` and `hip`, are settled by geometry.
_PARTS = {
    "hips": "hips pelvis",
    "hip": "hip",
    "spine": "spine chest upperchest abdomen torso thorax back lowerback upperback waist 上半身",
    "neck": "neck lowerneck upperneck necklower neckupper 首",
    "head": "head 頭",
    "eye": "eye faceeye eyeball 目",
    "collar": "collar clavicle clav collarbone scapula 肩",
    "shoulder": "shoulder shldr",
    "upperArm": "upperarm uparm armupper humerus bicep 腕",
    "arm": "arm",
    "lowerArm": "lowerarm lowarm loarm armlower forearm elbow radius ひじ",
    "hand": "hand wrist 手首",
    "upperLeg": "upperleg upleg legupper thigh femur 足",
    "leg": "leg",
    "lowerLeg": "lowerleg lowleg loleg leglower foreleg knee shin calf tibia ひざ",
    "foot": "foot ankle 足首",
    "toes": "toe toes toebase ball forefoot つま先",
    "thumb": "thumb handthumb 親指",
    "index": "index handindex findex 人指",
    "little": "little pinky handpinky fpinky 小指",
}
_SIDE_OF = {word: side for side, words in _SIDES.items() for word in words.split()}
_PART_OF = {word: part for part, words in _PARTS.items() for word in words.split()}
_FILLERS = re.compile(r"\d+|mixamorig|bip|def|org|jnt|joint|bone|bind|bn|fk|cc|base|bend|[jbcm]")
_HELPERS = re.compile(r"twist|roll|ik|pole|target|end|nub|tip|top|site|mch|ctrl|tweak|share|helper|adj|sec")


@dataclass(frozen=True, slots=True)
class JointName:
    side: Side | None
    part: str
    """A key of `_PARTS`; "helper" for a twist bone, a control or a tip; or empty."""
    deforms: bool
    """Whether the name marks it as a bone that moves the skin, in a rig that has others too."""


def parse_name(name: str) -> JointName:
    """Read a name such as `mixamorig:LeftForeArm`, `Bip01 L Calf`, `DEF-shin.L` or `lfemur`."""
    plain = re.split(r"[:|]", unicodedata.normalize("NFKC", name))[-1]
    pattern = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[左右]|[^\W\da-zA-Z_左右]+"
    words = [word.casefold() for word in re.findall(pattern, plain)]
    side = next((_SIDE_OF[word] for word in words if word in _SIDE_OF), None)
    rest = [word for word in words if word not in _SIDE_OF and not _FILLERS.fullmatch(word)]
    if any(_HELPERS.fullmatch(word) for word in rest):
        return JointName(side, "helper", False)
    # Words before the part are a character's or a rig's name.
    for stem in ("".join(rest[start:]) for start in range(len(rest))):
        if stem in _PART_OF:
            return JointName(side, _PART_OF[stem], "def" in words)
        joined = re.fullmatch(r"(left|right|l|r)(.+)", stem)
        if side is None and joined and joined[2] in _PART_OF:
            return JointName(_SIDE_OF[joined[1]], _PART_OF[joined[2]], "def" in words)
    return JointName(side, "", False)
