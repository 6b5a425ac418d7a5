"""The kinds of file that hold motion, told by their extension."""

from collections.abc import Mapping, Sequence
from enum import Enum
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.files import check_readable
from xrapp.formats.clips.files import CLIP_SUFFIXES
from xrapp.formats.markers.files import TRIAL_SUFFIXES


class Kind(Enum):
    """Each value lists its extensions. A glTF file is of two kinds."""

    RECORDING = (".mcap",)
    CAPTURE = (".json", ".jsonl")
    """A headset's tracking: an emulator capture, or hands in OVR form."""
    ARCHIVE = (".npz",)
    """Arrays, a library or limits, which only the content tells apart."""
    MODEL = (".gltf", ".glb", ".vrm")
    CLIPS = CLIP_SUFFIXES
    TRIAL = TRIAL_SUFFIXES

    def includes(self, path: Path) -> bool:
        return path.suffix.lower() in self.value


def find_kind(path: Path, kinds: Sequence[Kind], verb: str, hints: Mapping[str, str] = {}) -> Kind:
    """Return the first of `kinds` that a readable file is. A refusal ends with the hint for its extension."""
    check_readable(path, None)
    for kind in kinds:
        if kind.includes(path):
            return kind
    known = ", ".join(dict.fromkeys(suffix for kind in kinds for suffix in kind.value))
    hint = hints.get(path.suffix.lower(), "")
    raise XrappError(f"{path} is of no kind that xrapp {verb}. Those end in {known}. {hint}".rstrip())
