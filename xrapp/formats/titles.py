"""What a trial, clip or model is called when only its file names it."""

import os
from pathlib import Path

from xrapp.files import decode_text


def title_of(path: Path) -> str:
    """Return a file's stem as proper text, which Python's own is not if the locale lacks its letters."""
    return decode_text(os.fsencode(path.stem))
