"""The user's cache folder, for what xrapp compiles and generates. Deleting it is always safe."""

import atexit
import errno
import hashlib
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import platformdirs

from xrapp.atomic import atomic_write
from xrapp.errors import XrappError, warn
from xrapp.progress import progress

T = TypeVar("T")

_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^\s*from (xrapp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_STALE_SECONDS = 30 * 24 * 3600


def cache_root() -> Path:
    """Return the cache folder: `XRAPP_CACHE`, or the platform's own place."""
    return Path(os.environ.get("XRAPP_CACHE") or platformdirs.user_cache_dir("xrapp", appauthor=False))


@cache
def module_folder(module: str) -> Path:
    """Return a folder for what `module` makes. Its name changes with any source that `module` imports."""
    sources, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imports = _read_source(name)
            waiting += imports
    digest = hashlib.sha256("".join(sources[name] for name in sorted(sources)).encode()).hexdigest()
    folder = cache_root() / module / digest[:12]
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            _remove_stale(folder.parent)
        _check_writable(folder)
    except OSError:
        spare = _spare_root() / module
        spare.mkdir(exist_ok=True)
        with suppress(OSError):
            for path in filter(Path.is_file, folder.iterdir()):
                shutil.copyfile(path, spare / path.name)
        return spare
    return folder


def cached_file(
    module: str, name: str, label: str, write: Callable[[Path], None], read: Callable[[Path], T]
) -> T:
    """Return a generated asset, and make it first if the cache lacks it or holds a damaged one.

    `module` is the `__name__` of the generator, and `label` is shown while `write` runs.
    """
    path = module_folder(module) / name
    if path.exists():
        try:
            return read(path)
        except Exception:  # Damage can surface as any error of the reader.
            warn(f"The cached {name} was damaged, and is made again.")
    with progress(label):
        try:
            with atomic_write(path) as partial:
                write(partial)
        except XrappError:
            path = _spare_root() / name
            with atomic_write(path) as partial:
                write(partial)
    return read(path)


@cache
def _read_source(module: str) -> tuple[str, list[str]]:
    """Return the text of one of our modules and the names that it imports; nothing for other names."""
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return "", []
    text = path.read_text(encoding="utf-8")
    imports = []
    for package, names in _IMPORT.findall(text):
        imports += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return text, imports


def _check_writable(folder: Path) -> None:
    """Only trying tells on Windows. It also dates the folder, so that one in use never counts as stale."""
    probe = folder / f".{secrets.token_hex(4)}"
    try:
        probe.touch()
    except OSError as error:
        if error.errno != errno.ENOSPC:  # A full disk has no room for a copy either.
            raise
    with suppress(OSError):
        probe.unlink()


def _remove_stale(parent: Path) -> None:
    for folder in parent.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _STALE_SECONDS:
                shutil.rmtree(folder)


@cache
def _spare_root() -> Path:
    warn(
        f"The cache folder {cache_root()} cannot be written, so each start makes again what it lacks. "
        "Free some space, or set XRAPP_CACHE to another folder."
    )
    folder = tempfile.mkdtemp(prefix="xrapp-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
