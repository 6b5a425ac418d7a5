"""Which files a command may replace: those that xrapp wrote and that nobody has changed since.

The SHA-256 of each output is listed in the user's state folder. That works for every format, adds nothing to
the file or its folder, still holds after a move, and stops holding at the first edit.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from xrapp.errors import XrappError


def check_output(path: Path, inputs: Iterable[Path] = (), force: bool = False) -> None:
    """Refuse an output that cannot be written or would destroy something. Call it before the work.

    `force` gives up a file that xrapp did not write, but never one of the `inputs`.
    """
    if not path.exists():
        folder = next((parent for parent in path.absolute().parents if parent.exists()), None)
        if folder is None or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise XrappError(
                f"{path} cannot be written, because {folder or path.anchor} "
                "is no folder that you may write in."
            )
    elif not path.is_file():
        raise XrappError(f"{path} is a {'folder' if path.is_dir() else 'device'}. Name a file to write.")
    elif any(os.path.exists(each) and path.samefile(each) for each in inputs):  # noqa: PTH110
        raise XrappError(f"{path} is also an input. Choose another name for the output.")
    elif not force and path.stat().st_size and not is_own_output(path):
        raise XrappError(
            f"{path} exists, and xrapp did not write it on this computer, or it has been changed since. "
            "Choose another name, or replace it with --force (in Python, force=True)."
        )


def is_own_output(path: Path, source: str = "") -> bool:
    """Return whether `note_output` was given this content, with the same `source`."""
    try:
        listing, line = _entry(path, source)
        return line in listing.read_bytes()
    except OSError:
        return False


def note_output(path: Path, source: str = "") -> None:
    """List a file's content as xrapp's own. If that fails, replacing the file will only need `--force`."""
    with suppress(OSError):
        listing, line = _entry(path, source)
        listing.parent.mkdir(parents=True, exist_ok=True)
        with listing.open("ab+") as file:
            file.seek(0)
            if line not in file.read():
                file.write(line)


def _entry(path: Path, source: str) -> tuple[Path, bytes]:
    """Return a file's list and its line. There are 256 lists, so each stays short and is seldom shared."""
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256")
    content.update(os.fsencode(source))
    digest = content.hexdigest()
    return state_folder() / "outputs" / digest[:2], f"{digest}\n".encode()


def state_folder() -> Path:
    """Return where xrapp keeps what it must remember between runs. It may not exist yet."""
    return Path(os.environ.get("XRAPP_STATE") or platformdirs.user_state_dir("xrapp", appauthor=False))
