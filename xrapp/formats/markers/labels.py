"""Telling markers from unlabelled points and from a model's outputs by their labels."""

import re
from collections.abc import Sequence

from xrapp.files import decode_text
from xrapp.tracking.trial import label_of, subject_of

_UNLABELLED = re.compile(r"(.*:)?(\*\d*|U_\d+|New \d{4,})?|un(labell?ed|identified|named)\W?_?\d*", re.I)
_QUANTITY = re.compile(r"[LR]?[A-Z].+?(Angle|Force|Moment|Power|GRF)s?", re.I)
_UNITS = {"angle": "deg", "force": "N", "moment": "Nmm", "power": "W", "grf": ""}
_VIRTUAL = re.compile(r"V_.+|Cent(re|er)OfMass.*|[LR][HKASEW]JC|PELO|.+_JC", re.I)
_ACCLAIM = re.compile(
    r"[A-Z]{3}0|[LR](FEM|TIB|FOO|TOE|HUM|ULN|HN|FI|TB|E|R)\d+|([LU]BK|[LU]NK|TH|MH)\d"
    r"|[LR](SI|I[CSTP]|RT|CL)|COX|SPU|SCJ|CIJ|XIF|TV8|NOZ|CHN"
)
"""The bone outlines that Vicon's Acclaim model adds, as in CMU's files."""


def decode_labels(labels: Sequence[bytes]) -> list[str]:
    """Decode a binary file's labels together, since one is too short to tell its encoding by."""
    lines = b"\n".join(label.replace(b"\n", b" ").strip() for label in labels)
    # A file's unused descriptions often hold stray bytes, which are no reason to refuse it.
    return (decode_text(lines) or lines.decode("ascii", "replace")).split("\n")[: len(labels)]


def is_unlabelled(name: str) -> bool:
    """Return whether a label is a stage's placeholder, such as `*12` or `Unlabeled:108`."""
    return _UNLABELLED.fullmatch(name) is not None


def quantity_unit(name: str) -> str | None:
    """Return the usual unit of a label such as `LKneeAngles`, or None for a position."""
    label = label_of(name)
    match = _QUANTITY.fullmatch(label)
    # `RScapulaAngle` and `InferiorAngle` are landmarks. Plug-in Gait has one angle in the singular.
    if match is None or (label.casefold().endswith("angle") and "absankle" not in label.casefold()):
        return None
    return _UNITS[match[1].casefold()]


def find_modelled(names: Sequence[str]) -> set[int]:
    """Return the positions that the well-known models compute."""
    present = {(subject_of(name), label_of(name).upper()) for name in names}
    found = set()
    for index, name in enumerate(names):
        subject, label = subject_of(name), label_of(name).upper()
        # Plug-in Gait gives each bone four points: its origin, and one along each axis.
        bone = len(label) == 4 and label[3] in "OALP"
        if (
            (bone and all((subject, label[:3] + end) in present for end in "OALP"))
            or ((subject, "PEL0") in present and _ACCLAIM.fullmatch(label))
            or _VIRTUAL.fullmatch(label)
        ):
            found.add(index)
    return found


def make_unique(names: Sequence[str]) -> list[str]:
    """Return the names with `_2`, `_3` and so on after the second and later uses of one."""
    taken = set(names)
    uses: dict[str, int] = {}
    unique = []
    for name in names:
        uses[name] = uses.get(name, 0) + 1
        while uses[name] > 1 and f"{name}_{uses[name]}" in taken:
            uses[name] += 1
        unique.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
        taken.add(unique[-1])
    return unique
