"""Arrays that grow by blocks of rows on disk, so that an hour converts in little memory."""

import bisect
import copy
import tempfile
from collections.abc import Mapping
from types import TracebackType
from typing import IO, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError

BLOCK_ROWS = 1024
_IN_MEMORY_BYTES = 64 << 20


def filler(dtype: np.dtype[Any], given: Any = None) -> Any:
    """Return what stands for no value in an array: `given`, or else NaN, zero or empty text."""
    return given if given is not None else np.nan if dtype.kind == "f" else dtype.type()


class _Block(NamedTuple):
    start: int
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class SpooledArray:
    """It is as wide as its widest block. What no block covers is NaN, or else `fill`."""

    def __init__(self, file: IO[bytes], like: NDArray[Any], fill: Any = None) -> None:
        self.shape, self.dtype = (0, *like.shape[1:]), like.dtype
        self._file, self._blocks = file, list[_Block]()
        self._fill = filler(like.dtype, fill)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """numpy's hook: `write_npz` then holds one array in memory at a time."""
        return self[:]

    @property
    def filled(self) -> int:
        """The number of rows that a block covers."""
        return sum(block.shape[0] for block in self._blocks)

    def pad(self, rows: int) -> None:
        self.shape = (rows, *self.shape[1:])

    def filled_rows(self) -> NDArray[np.int64]:
        return np.concatenate([np.arange(block.shape[0]) + block.start for block in self._blocks])

    def without_gaps(self) -> Self:
        """Return an array of the filled rows alone."""
        short, end = copy.copy(self), 0
        short._blocks = []
        for block in self._blocks:
            short._blocks.append(block._replace(start=end))
            end += block.shape[0]
        short.shape = (end, *self.shape[1:])
        return short

    def put(self, start: int, block: NDArray[Any]) -> None:
        """Store rows from `start` on, which is not before the end so far."""
        try:
            self._blocks.append(_Block(start, self._file.seek(0, 2), block.shape, block.dtype))
            self._file.write(block.tobytes())
        except OSError as error:
            raise XrappError(
                f"The temporary folder {tempfile.gettempdir()} cannot be written: {error.strerror}. "
                "Free some space, or set TMP to another folder."
            ) from None
        self.shape = (start + len(block), *map(max, self.shape[1:], block.shape[1:]))
        self.dtype = np.promote_types(self.dtype, block.dtype)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(len(self))
        out = np.full((stop - start, *self.shape[1:]), self._fill, self.dtype)
        first = max(bisect.bisect_right(self._blocks, start, key=lambda block: block.start) - 1, 0)
        for block in map(self._blocks.__getitem__, range(first, len(self._blocks))):
            if block.start >= stop:
                break
            low, high = max(start, block.start), min(stop, block.start + block.shape[0])
            if low < high and np.prod(block.shape):
                self._file.seek(block.offset)
                data = self._file.read(int(np.prod(block.shape)) * block.dtype.itemsize)
                values = np.frombuffer(data, block.dtype).reshape(block.shape)
                place = (slice(low - start, high - start), *map(slice, block.shape[1:]))
                out[place] = values[low - block.start : high - block.start]
        return out


Column: TypeAlias = NDArray[Any] | SpooledArray
Columns: TypeAlias = dict[str, Column]


class Spool:
    """The temporary file behind some `SpooledArray`s, which can be read until it is closed."""

    def __init__(self) -> None:
        self.arrays: dict[str, SpooledArray] = {}
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._file.close()

    def add(self, block: Mapping[str, NDArray[Any]], start: int | None = None) -> None:
        """Add rows to each array that `block` names: from row `start`, or else at its end."""
        for key, values in block.items():
            self.put(key, values, start)

    def put(self, key: str, values: NDArray[Any], start: int | None, fill: Any = None) -> None:
        if key not in self.arrays:
            self.arrays[key] = SpooledArray(self._file, values, fill)
        self.arrays[key].put(len(self.arrays[key]) if start is None else start, values)

    def pad(self, rows: int) -> None:
        """Make every array `rows` long."""
        for array in self.arrays.values():
            array.pad(rows)
