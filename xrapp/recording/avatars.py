"""Which model someone in a recording wore."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from xrapp.errors import warn
from xrapp.files import folded
from xrapp.recording.reader import Recording, is_local

_SUFFIXES = (".vrm", ".glb", ".gltf")


def worn_avatar(paths: Sequence[Path], person: str | None) -> Path | None:
    """Return the model of `person`, or of whoever made the first recording. None stands for the mannequin.

    A recording names its maker's file. Anyone else's, and one that has moved, is looked for by name beside
    that file and beside the recordings.
    """
    recordings = [Recording(path) for path in paths]
    person = person or recordings[0].header.name
    stored = [each.header.settings.get("avatar") for each in recordings]
    own = [path for each, path in zip(recordings, stored) if each.header.name == person]
    if own and is_local(own[0]):
        return Path(str(own[0]))
    if own:
        name = PureWindowsPath(own[0]).stem if isinstance(own[0], str) else ""
    else:
        seen = (
            other for each in recordings for state in each.states(scenery=False) for other in state.others
        )
        name = next((other.avatar for other in seen if other.name == person and other.body is not None), "")
    if not name:
        return None
    folders = [
        *(Path(str(path)).parent for path in stored if is_local(path)),
        *(path.parent for path in paths),
    ]
    for file in (file for folder in folders for file in sorted(folder.glob("*"))):
        if file.suffix.lower() in _SUFFIXES and folded(file.stem) == folded(name):
            return file
    warn(f"{person} wore the avatar {name!r}, which is not here, so the mannequin is used. Give --avatar.")
    return None
