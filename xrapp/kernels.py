"""The decorator that compiles a function with numba and caches it on disk."""

import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize

from xrapp.atomic import atomic_write
from xrapp.cache import cache_root, module_folder
from xrapp.errors import XrappError, warn
from xrapp.progress import explain_wait

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use, with IEEE arithmetic: dividing by zero gives inf or NaN."""
    return _compile(function, fastmath=False)


def fast_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered and fused so that they vectorise. NaN still works."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compile(function: F, fastmath: bool | set[str]) -> F:
    # numba misses an edit to a callee in another file, so the folder is named after all the sources.
    folder = module_folder(function.__module__)
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(function, cache=True, error_model="numpy", fastmath=fastmath)
    finally:
        numba.config.CACHE_DIR = before
    if hasattr(getattr(compiled, "_cache", None), "_cache_file"):
        compiled._cache._cache_file = _CompiledFiles(folder, function.__qualname__)
        compiled.get_call_template = _without_literals(compiled.get_call_template)
    return cast(F, compiled)


def _without_literals(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """numba would compile a kernel anew for each constant that another kernel passes to it."""
    return lambda arguments, named: resolve(tuple(map(numba.types.unliteral, arguments)), named)


class _CompiledFiles:
    """One checksummed file for each signature of a kernel.

    numba's own store numbers its files through an index, so two processes that start together can file
    code under each other's signature, and it raises on a damaged file or a full disk.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name

    def load(self, key: object) -> object:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            explain_wait("Compiling for this first use ... (`xrapp doctor --warm` does that ahead of time)")
            return None
        if content[:4] != _checksum(content[4:]) or len(content) == 4:
            warn("The cache of compiled kernels was damaged, and is made again.")
            return None
        return pickle.loads(content[4:])  # numba's own form, from the user's own cache.

    def save(self, key: object, data: object) -> None:
        content = serialize.dumps(data)
        try:
            with atomic_write(self._path(key)) as partial:
                partial.write_bytes(_checksum(content) + content)
        except XrappError:
            # On Windows, another process may be reading the same kernel's file, which is as good.
            if not self._path(key).exists():
                warn(f"Compiled code cannot be kept in {cache_root()}, so starts stay slow. Free some space.")

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}-*.bin"):
            path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        identity = repr((key, numba.__version__, np.__version__, sys.version_info[:2]))
        return self._folder / f"{self._name}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.bin"


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")
