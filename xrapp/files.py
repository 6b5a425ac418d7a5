"""Reading users' files with clear refusals, and writing outputs whole or not at all."""

import glob
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xrapp.atomic import atomic_write
from xrapp.errors import XrappError
from xrapp.outputs import note_output

MAX_FILE_BYTES = 4 << 30

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "cp932"]
"""Among all code pages, a file with one accented name has too little to tell by. Without "ascii", the
library would not stop at valid UTF-8."""


def check_readable(path: Path, limit: int | None = MAX_FILE_BYTES) -> None:
    """Refuse a file that is missing, a folder, unreadable, empty or larger than `limit` bytes."""
    try:
        if path.is_dir():
            raise XrappError(f"{path} is a folder. Name a file in it.")
        size = path.stat().st_size
        if path.is_file():
            path.open("rb").close()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise XrappError(f"{path} does not exist. Check the name and the current folder.") from None
    except OSError as error:
        raise _unreadable(path, error) from None
    if size == 0:
        raise XrappError(f"{path} is empty. Export or copy it again.")
    if limit is not None and size > limit:
        raise XrappError(f"{path} has {size / 2**20:,.1f} MB, and the limit is {limit / 2**20:,.0f} MB.")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return the content of a user's file."""
    check_readable(path, limit)
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: OSError) -> XrappError:
    return XrappError(f"{path} cannot be read: {error.strerror}. Close any program that has it open.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a user's text file with `\\n` line ends, however an editor or spreadsheet encoded it."""
    text = decode_text(read_bytes(path, limit))
    if text is None or "\0" in text:
        raise XrappError(
            f"{path} is not a text file, or its encoding is unclear. Save it as plain UTF-8 text."
        )
    # Joined files have a byte-order mark in the middle, and `copy` on Windows ends them with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_text(data: bytes) -> str | None:
    """Decode UTF-8, UTF-16, Windows-1252 or Shift JIS, with accents composed. Return None if none fits."""
    from charset_normalizer import from_bytes

    # Names stand at the top of a file, and samples from further down would hold only numbers.
    match = from_bytes(
        data, steps=1, chunk_size=1024, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return None if match is None else unicodedata.normalize("NFC", str(match))


def folded(name: str) -> str:
    """Return a form in which names are equal whatever their letter case and however they were typed."""
    return unicodedata.normalize("NFKC", name).casefold()


def is_on_network(path: str) -> bool:
    """Whether Windows would log in to a host to look at `path`."""
    return path.replace("\\", "/")[:2] in ("//", "/?")


def find_file(folder: Path, name: str) -> Path:
    """Return the path that a file in `folder` means by `name`, on whichever system it was written.

    Either slash will do, and so will another letter case if no file has the exact name.
    """
    path = folder
    for part in Path(name.replace("\\", "/")).parts:
        alike = []
        if not os.path.lexists(path / part):
            with suppress(OSError, ValueError):
                alike = sorted(each for each in path.iterdir() if folded(each.name) == folded(part))
        path = alike[0] if alike else path / part
    return path


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which becomes the output `path` if the block succeeds.

    The command calls `check_output` before its work, and a later one may replace what is written here.
    """
    with atomic_write(path) as partial:
        try:
            yield partial
        except UnicodeEncodeError as error:
            raise XrappError(
                f"{path} cannot be written: a file's name or an option holds {error.object[error.start]!a}, "
                "which is no letter. Rename it, or use a UTF-8 locale."
            ) from None
        note_output(partial)


def expand_patterns(paths: list[Path]) -> list[Path]:
    """Expand `*` and `?` in paths, which the shells of Windows leave to the program."""
    found: list[Path] = []
    for path in paths:
        is_pattern = not path.exists() and any(sign in str(path) for sign in "*?")
        matches = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        found += sorted(map(Path, matches)) or [path]
    return found
