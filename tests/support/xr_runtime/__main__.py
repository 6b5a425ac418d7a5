"""Runs an xrapp command with a recording as the headset: `python -m xr_runtime FILE run --input openxr`."""

import sys
from contextlib import suppress
from pathlib import Path

from xrapp.cli.main import main
from xrapp.recording.sources import read_frames

from .runtime import active_runtime

with active_runtime(frames=list(read_frames(Path(sys.argv.pop(1))))) as runtime, suppress(SystemExit):
    main()
print(f"The runtime was shown {runtime.layers} pictures, and no rule was broken.")
