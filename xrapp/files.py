"""Reading users' files with clear refusals, and writing outputs whole or not at all."""

import codecs
import glob
import os
import re
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xrapp.errors import XrappError

MAX_FILE_BYTES = 4 << 30

# Kana and the common kanji begin with these bytes in Shift JIS. In Western text they are signs, and only
# an apostrophe or a dash within a word also makes valid Shift JIS.
_JAPANESE = re.compile(rb"(?<!\w)[\x81-\x98]|[\x81-\x91\x93-\x95]")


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
    if "\0" in text:
        raise XrappError(f"{path} is not a text file. If it should be one, save it as plain UTF-8 text.")
    # Joined files have a byte-order mark in the middle, and `copy` on Windows ends them with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16, or the Japanese or Western code page of Windows. Accents come composed."""
    return unicodedata.normalize("NFC", _decode(data))


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig", "replace" if data.startswith(codecs.BOM_UTF8) else "strict")
    if _JAPANESE.search(data):
        with suppress(UnicodeDecodeError):
            return data.decode("cp932")
    return data.decode("cp1252", errors="replace")


def folded(name: str) -> str:
    """Return a form in which names are equal whatever their letter case and however they were typed."""
    # Under an ASCII locale, file names and arguments hold their UTF-8 bytes as surrogates.
    with suppress(UnicodeError):
        name = name.encode(errors="surrogateescape").decode()
    return unicodedata.normalize("NFKC", name).casefold()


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
    """Yield a temporary path with the same suffix, which becomes `path` if the block succeeds."""
    if path.is_dir():
        raise XrappError(f"{path} is a folder. Name a file to write.")
    partial = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise XrappError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Check the folder and the free space, and close any program that has the file open."
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def refuse_overwriting(output: Path, inputs: list[Path]) -> None:
    """Refuse an output that is one of the inputs."""
    if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
        raise XrappError(f"{output} is also an input. Choose another name for the output.")


def expand_patterns(paths: list[Path]) -> list[Path]:
    """Expand `*` and `?` in paths, which the shells of Windows leave to the program."""
    found: list[Path] = []
    for path in paths:
        is_pattern = not path.exists() and any(sign in str(path) for sign in "*?")
        matches = glob.glob(str(path).replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        found += sorted(map(Path, matches)) or [path]
    return found
