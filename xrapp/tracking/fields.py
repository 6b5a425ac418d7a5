"""The terms in which data is declared: a `Record` is a row of `Field`s.

The kind of a field says how its value is stored, tabulated, moved into another space and blended. Its
name is what files hold, and never changes. `get` leads to the value in Python, and may.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError
from xrapp.spatial import blend
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Quat, Vec3

MAX_LABELS = 256
"""In a stream that goes with each pose."""
_LONGEST_LABEL = 64
_MOST_LABEL_BYTES = 12_000
"""Of all of a stream's labels, so that they fit in a room's profile."""


class Column(NamedTuple):
    """One array of a stream, and its cells in a table."""

    key: str
    headers: tuple[str, ...] = ()
    """One for each number that a row of the table takes from the array. Without any it is in no table."""
    decimals: int = 6
    words: tuple[str, ...] = ()
    """What a table shows for the values 0, 1 and so on."""
    absent: Any = None
    """What the array holds where there is no sample, if not NaN, zero or empty text."""
    assumed: Any = None
    """What a table takes it to hold if there is no such array. None leaves its cells out."""


def point_column(key: str, prefix: str = "") -> Column:
    return Column(key, tuple(f"{prefix}{axis}_m" for axis in "xyz"))


def rotation_column(key: str, prefix: str = "") -> Column:
    return Column(key, tuple(f"{prefix}q{axis}" for axis in "xyzw"), 7)


@dataclass(frozen=True, eq=False)
class Field:
    """Unless its kind says otherwise, a value is stored as it is, is in no array, and does not blend."""

    name: str
    type: str
    """As `ros2msg` writes it."""
    _: KW_ONLY
    get: str | Callable[[Any], Any] = ""
    """The path of attributes to the value, if that is not `name`, or a function of the object."""
    default: Any = None
    """The value in a file that is older than this field."""

    dump: ClassVar[Any] = None
    """A method that takes a value to what is stored, where the two differ. `load` is its inverse."""
    load: ClassVar[Any] = None

    @property
    def keyword(self) -> str:
        """The name under which the record's maker is given the value."""
        return self.get if isinstance(self.get, str) and self.get.isidentifier() else self.name

    @cached_property
    def value(self) -> Callable[[Any], Any]:
        return self.get if callable(self.get) else attrgetter(self.get or self.name)

    @cached_property
    def size(self) -> int:
        """How many numbers it has, if its type says."""
        return int(self.type.partition("[")[2].rstrip("]") or 1)

    @property
    def columns(self) -> tuple[Column, ...]:
        return ()

    def settled(self, value: Any) -> Any:
        """Return a value from outside in its stored precision, or None if it is no measurement."""
        return float(value)

    def split(self, values: Any) -> Sequence[NDArray[Any]]:
        """Return an array (N, ...) for each of `columns`, given N values."""
        return (np.asarray(values),)

    def join(self, *rows: NDArray[Any]) -> Any:
        """Return the value that one row of each of `columns` stands for."""
        return rows[0].item() if rows[0].ndim == 0 else tuple(rows[0].tolist())

    def moved(self, value: Any, by: Pose) -> Any:
        """Take a value from the space `by` to that space's parent."""
        return value

    def between(self, a: Any, b: Any, share: float) -> Any:
        return a if share < 0.5 else b


@dataclass(frozen=True, eq=False)
class Number(Field):
    type: str = "float64"
    _: KW_ONLY
    default: Any = math.nan
    column: Column | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return () if self.column is None else (self.column,)

    def split(self, values: Any) -> Sequence[NDArray[Any]]:
        return (np.asarray(values, self.dtype),)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type.partition("[")[0].replace("string", "str"))


@dataclass(frozen=True, eq=False)
class Derived(Number):
    """An array that follows from the other fields, and is not stored."""


@dataclass(frozen=True, eq=False)
class Code(Number):
    """One of `values`, stored as its place among them."""

    type: str = "uint8"
    _: KW_ONLY
    values: Sequence[Any]

    def load(self, stored: int) -> Any:
        return self.values[stored]


@dataclass(frozen=True, eq=False)
class Choice(Code):
    """A `Code` whose values are not their own places, as words are not."""

    def dump(self, value: Any) -> int:
        return self.values.index(value)


@dataclass(frozen=True, eq=False)
class Text(Number):
    type: str = "string"
    _: KW_ONLY
    default: Any = ""


@dataclass(frozen=True, eq=False)
class Point(Field):
    """Metres."""

    type: str = "float64[3]"

    @property
    def columns(self) -> tuple[Column, ...]:
        return (point_column(self.name),)

    def settled(self, value: Any) -> Vec3 | None:
        x, y, z = map(float, value)
        return (x, y, z) if math.isfinite(x + y + z) else None

    def moved(self, value: Vec3, by: Pose) -> Vec3:
        return by.apply(value)

    def between(self, a: Vec3, b: Vec3, share: float) -> Vec3:
        return blend.points(a, b, share)


@dataclass(frozen=True, eq=False)
class Direction(Point):
    """Of unit length."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.name, tuple(f"{self.name}_{axis}" for axis in "xyz"), 7),)

    def settled(self, value: Any) -> Vec3 | None:
        x, y, z = vector = super().settled(value) or (0.0, 0.0, 0.0)
        length = math.hypot(x, y, z)
        # What is of unit length already keeps its bits, so that a replay is exact.
        return vector if abs(length - 1) < 1e-12 else (x / length, y / length, z / length) if length else None

    def moved(self, value: Vec3, by: Pose) -> Vec3:
        return by.rotate(value)

    def between(self, a: Vec3, b: Vec3, share: float) -> Vec3:
        return self.settled(blend.points(a, b, share)) or a


@dataclass(frozen=True, eq=False)
class Rotation(Field):
    """A unit quaternion x, y, z, w."""

    type: str = "float64[4]"

    @property
    def columns(self) -> tuple[Column, ...]:
        return (rotation_column(self.name),)

    def moved(self, value: Quat, by: Pose) -> Quat:
        return (by @ Pose(rotation=value)).rotation

    def between(self, a: Quat, b: Quat, share: float) -> Quat:
        return blend.rotations(a, b, share)


@dataclass(frozen=True, eq=False)
class Array(Number):
    """A NumPy array of `shape`, stored flat. The first size is -1 where the type has no length."""

    _: KW_ONLY
    shape: tuple[int, ...] = (-1,)

    def dump(self, value: NDArray[Any]) -> bytes:
        return value.tobytes()

    def load(self, stored: bytes) -> NDArray[Any]:
        # A copy, because kernels are compiled for arrays that can be written.
        return np.frombuffer(bytearray(stored), self.dtype).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Weights(Array):
    """(N,) float32 from 0 to 1, with `Labels`. One that was not measured is NaN."""

    type: str = "float32[]"

    def settled(self, value: Any) -> Floats | None:
        weights = np.array(value, np.float32).reshape(-1)
        known = [each for each in weights.tolist() if each == each]
        if not known:
            return None
        least, most = min(known), max(known)
        # A tracker may overshoot a little, but per cent would be cut to a face of zeros and ones.
        if least < -0.5 or most > 1.5:
            raise ValueError(f"its {self.name} must be from 0 to 1, or NaN. Divide per cent by 100")
        return weights.clip(0, 1) if least < 0 or most > 1 else weights

    def join(self, *rows: NDArray[Any]) -> Any:
        return rows[0]

    def between(self, a: Floats, b: Floats, share: float) -> Floats:
        """A weight that is lost on the way stays as in `a`."""
        return np.where(np.isnan(b), a, (a + (b - a) * np.float32(share)).clip(0, 1))


@dataclass(frozen=True, eq=False)
class Poses(Array):
    """(J, 7) float32: each row a position in metres and a rotation."""

    _: KW_ONLY
    shape: tuple[int, ...] = (-1, 7)
    prefix: str = ""
    """Of its two arrays' keys."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return point_column(f"{self.prefix}positions"), rotation_column(f"{self.prefix}rotations")

    def split(self, values: Any) -> Sequence[NDArray[Any]]:
        rows = np.asarray(values)
        rows = rows.reshape(len(rows), rows[0].size // 7, 7)
        # As one item each, the 3 and the 4 numbers are copied in a quarter of the time.
        pairs = rows.view([("position", "V12"), ("rotation", "V16")])
        return [pairs[key].copy().view(np.float32) for key in ("position", "rotation")]

    def settled(self, value: Any) -> Floats | None:
        rows = np.array(value, np.float32, order="C").reshape(self.size // 7, 7)
        return rows if np.isfinite(rows).all() else None

    def moved(self, value: Floats, by: Pose) -> Floats:
        return by.apply_rows(value)

    def between(self, a: Floats, b: Floats, share: float) -> Floats:
        return blend.rows(a, b, share)


@dataclass(frozen=True, eq=False)
class Labels(Field):
    """A name for each row of the field `of`. They are stored as one text, each with a line feed."""

    type: str = "string"
    _: KW_ONLY
    default: Any = ()
    of: str

    def settled(self, value: Any) -> tuple[str, ...]:
        return _checked_labels(tuple(value))

    def dump(self, value: tuple[str, ...]) -> str:
        return _joined(value)

    def load(self, stored: str) -> tuple[str, ...]:
        return _parted(stored)


@lru_cache(maxsize=64)
def _checked_labels(names: tuple[Any, ...]) -> tuple[str, ...]:
    texts = tuple(map(str, names))
    if len(texts) > MAX_LABELS or not all(
        0 < len(each) <= _LONGEST_LABEL and each.isprintable() for each in texts
    ):
        raise ValueError(f"it can have {MAX_LABELS} names, of 1 to {_LONGEST_LABEL} visible characters each")
    if len("".join(texts).encode()) > _MOST_LABEL_BYTES:
        raise ValueError(f"its names can have {_MOST_LABEL_BYTES:,} bytes in all")
    if len(set(texts)) < len(texts):
        raise ValueError("two of its names are the same")
    return texts


@lru_cache(maxsize=64)
def _joined(names: tuple[str, ...]) -> str:
    return "".join(name.replace("\n", " ") + "\n" for name in names)


@lru_cache(maxsize=64)
def _parted(text: str) -> tuple[str, ...]:
    return tuple(text.split("\n")[:-1])


@dataclass(frozen=True, eq=False)
class One(Field):
    """Another record. Its arrays' keys and its headers begin with `prefix`."""

    type: "Record"  # type: ignore[assignment]
    _: KW_ONLY
    prefix: str = ""

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            each._replace(key=self.prefix + each.key, headers=tuple(self.prefix + h for h in each.headers))
            for each in self.type.columns
        )

    def split(self, values: Any) -> Sequence[NDArray[Any]]:
        return list(self.type.arrays(lambda field: list(map(field.value, values))).values())

    def moved(self, value: Any, by: Pose) -> Any:
        return self.type.moved(value, by)

    def between(self, a: Any, b: Any, share: float) -> Any:
        return self.type.between(a, b, share)


@dataclass(frozen=True, eq=False)
class Many(Field):
    """A tuple of another record."""

    type: "Record"  # type: ignore[assignment]
    _: KW_ONLY
    default: Any = ()
    recurs: bool = False
    """Whether an item is often the very object of the last message, which is then coded only once."""


@dataclass(frozen=True, eq=False)
class Maybe(Many):
    """Another record or None, stored as a sequence of one or none."""

    _: KW_ONLY
    default: Any = None


@dataclass(frozen=True, eq=False)
class Pair(Many):
    """A left and a right one of a record that has `SIDE`, each or None. Those present are stored."""

    _: KW_ONLY
    default: Any = (None, None)


SIDE = Field("side", "uint8")
"""The place of an item in its `Pair`: 0 is left. The pair knows it, so the item need not."""


@dataclass(frozen=True, eq=False)
class Record:
    """A type that is stored. `make` is given each field's value by its keyword."""

    name: str
    make: Callable[..., Any]
    fields: tuple[Field, ...]
    is_packed: bool = False
    """Whether reading gives the bytes that these fields make, and not an object."""

    def __getitem__(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)

    def column(self, key: str) -> Column:
        return next(column for column in self.columns if column.key == key)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(column for field in self.fields for column in field.columns)

    @cached_property
    def stored(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not isinstance(field, Derived))

    def arrays(self, values_of: Callable[[Field], Any]) -> dict[str, NDArray[Any]]:
        """Return `columns` by key, given a function that returns a field's N values."""
        return {
            column.key: values
            for field in self.fields
            if field.columns
            for column, values in zip(field.columns, field.split(values_of(field)))
        }

    def settled(self, sample: Any) -> Any:
        """Return a copy of a driver's or a peer's sample in its stored precision, or None if it is empty."""
        try:
            values = {field.name: field.settled(field.value(sample)) for field in self.stored}
            if any(value is None for value in values.values()):
                return None
            if any(len(values[each.name]) != len(values[each.of]) for each in self._labels):
                raise ValueError("its names and its values differ in number")
        except (AttributeError, TypeError, ValueError) as error:
            raise XrappError(f"A {self.name} cannot be used: {error}.") from None
        return self.made(values.values())

    def moved(self, sample: Any, by: Pose) -> Any:
        """Take a sample from the space `by` to that space's parent."""
        return self.made(field.moved(field.value(sample), by) for field in self.stored)

    def between(self, a: Any, b: Any, share: float) -> Any:
        """Blend two samples field by field. `share` runs from 0 at `a` to 1 at `b`."""
        if any(each.value(a) != each.value(b) for each in self._labels):
            return a
        return self.made(field.between(field.value(a), field.value(b), share) for field in self.stored)

    def altered(self, make: Callable[..., Any] | None = None, **changes: Field | None) -> "Record":
        """Return another way to read the same stored type: with fields replaced, or left out by None."""
        fields = (changes.get(field.name, field) for field in self.fields)
        return replace(self, make=make or self.make, fields=tuple(filter(None, fields)))

    def made(self, values: Iterable[Any]) -> Any:
        """Return the sample that has `values` for its stored fields."""
        return self.make(**{field.keyword: value for field, value in zip(self.stored, values)})

    @cached_property
    def _labels(self) -> list[Labels]:
        return [field for field in self.fields if isinstance(field, Labels)]


POSE = Record("Pose", Pose, (Point("position"), Rotation("rotation")))
