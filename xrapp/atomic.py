"""Writing a file whole or not at all. Every kernel depends on this module, so an edit recompiles them all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xrapp.errors import XrappError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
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
