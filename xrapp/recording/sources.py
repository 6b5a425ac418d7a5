"""Any file that can be replayed, as Frames."""

from collections.abc import Callable, Iterable
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.files import check_readable
from xrapp.formats.emulator_capture import read_capture
from xrapp.formats.marker_files import TRIAL_SUFFIXES, read_trial
from xrapp.formats.ovr_lines import read_ovr_lines
from xrapp.recording.array_input import read_array_frames
from xrapp.recording.reader import Recording
from xrapp.tracking.frame import Frame


def _read_marker_frames(path: Path) -> Iterable[Frame]:
    trial = read_trial(path)
    return (Frame(tick / trial.rate, markers=(each,)) for tick, each in enumerate(trial.marker_frames()))


READERS: dict[str, Callable[[Path], Iterable[Frame]]] = {
    ".mcap": lambda path: Recording(path).frames(),
    ".json": read_capture,
    ".jsonl": read_ovr_lines,
    ".npz": read_array_frames,
    **{suffix: _read_marker_frames for suffix in TRIAL_SUFFIXES if suffix != ".npz"},
}


def read_frames(path: Path) -> Iterable[Frame]:
    """Return a file's Frames in order of time. A file that cannot be read is refused at once."""
    check_readable(path, None)
    suffix = path.suffix.lower()
    if suffix not in READERS:
        hints = {
            ".toml": f" For a script, write simulator:{path}",
            ".bvh": " Bake clips into a library with `xrapp bake`, and pass that as --library.",
        }
        raise XrappError(
            f"{path} cannot be replayed. Inputs end in {', '.join(READERS)}.{hints.get(suffix, '')}"
        )
    return READERS[suffix](path)
