"""Reading users' files with clear refusals, and writing outputs whole or not at all."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xrapp.errors import XrappError

MAX_FILE_BYTES = 4 << 30


def check_readable(path: Path, limit: int | None = MAX_FILE_BYTES) -> None:
    """Refuse a file that is missing, a folder, unreadable, empty or larger than `limit` bytes."""
    try:
        if path.is_dir():
            raise XrappError(f"{path} is a folder. Name a file in it.")
        size = path.stat().st_size
        if path.is_file():
            path.open("rb").close()
    except (FileNotFoundError, NotADirectoryError):
        raise XrappError(f"{path} does not exist. Check the name and the current folder.") from None
    except OSError as error:
        raise XrappError(f"{path} cannot be read: {error.strerror}.") from None
    if size == 0:
        raise XrappError(f"{path} is empty. Export or copy it again.")
    if limit is not None and size > limit:
        raise XrappError(f"{path} has {size / 2**20:,.0f} MB, and the limit is {limit / 2**20:,.0f} MB.")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return the content of a user's file."""
    check_readable(path, limit)
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a user's text file with `\\n` line ends, however an editor or spreadsheet encoded it."""
    text = decode_text(read_bytes(path, limit))
    if "\0" in text:
        raise XrappError(f"{path} is not a text file. Check that it is what its extension says.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_text(data: bytes) -> str:
    """Decode UTF-8 or UTF-16, and fall back on the Japanese and Western code pages of Windows."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        japanese = data.decode("cp932", errors="replace")
    # Western accents often decode as stray kanji, but never as kana.
    if "\ufffd" not in japanese and any("\u3040" <= letter <= "\u30ff" for letter in japanese):
        return japanese
    return data.decode("cp1252", errors="replace")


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
        if os.path.lexists(partial):
            partial.unlink()


def refuse_overwriting(output: Path, inputs: list[Path]) -> None:
    """Refuse an output that is one of the inputs."""
    if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
        raise XrappError(f"{output} is also an input. Choose another name for the output.")


def expand_patterns(paths: list[Path]) -> list[Path]:
    """Expand `*` and `?` in file names, which the shells of Windows leave to the program."""
    found: list[Path] = []
    for path in paths:
        is_pattern = not path.exists() and any(sign in path.name for sign in "*?")
        found += (sorted(path.parent.glob(path.name)) if is_pattern else []) or [path]
    return found
