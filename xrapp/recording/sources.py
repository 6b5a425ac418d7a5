"""Any file that can be replayed, as Frames."""

from collections.abc import Iterable
from pathlib import Path

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.formats.hands.ovr_lines import read_ovr_lines
from xrapp.formats.markers.files import read_trial
from xrapp.recording.array_input import read_array_frames
from xrapp.recording.kinds import Kind, find_kind
from xrapp.recording.reader import Recording
from xrapp.tracking.frame import Frame

_REPLAYED = (Kind.RECORDING, Kind.CAPTURE, Kind.ARCHIVE, Kind.TRIAL)
_BAKE_FIRST = "Bake clips into a library with `xrapp bake`, and pass that as --library."


def read_frames(path: Path, units: str | None = None, up: str | None = None) -> Iterable[Frame]:
    """Return a file's Frames in order of time. A file that cannot be read is refused at once.

    `units` and `up` are a marker file's, where they are found wrongly.
    """
    hints = dict.fromkeys(Kind.CLIPS.value, _BAKE_FIRST) | {".toml": f"For a script, write simulator:{path}"}
    match find_kind(path, _REPLAYED, "replays", hints):
        case Kind.RECORDING:
            return Recording(path).frames()
        case Kind.CAPTURE:
            return read_capture(path) if path.suffix.lower() == ".json" else read_ovr_lines(path)
        case Kind.ARCHIVE:
            return read_array_frames(path)
        case _:
            return (Frame(each.time, markers=(each,)) for each in read_trial(path, units, up).marker_frames())
