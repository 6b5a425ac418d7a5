"""The declaration of a stream: something that has a sample, or none, at each moment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from xrapp.tracking.fields import Column, Many, Pair, Record

Arrays: TypeAlias = dict[str, NDArray[Any]]


class Table(NamedTuple):
    """A tidy CSV file. It has a row wherever its first column is not NaN."""

    name: str
    columns: tuple[Column, ...]
    axis: str = ""
    """The header of the arrays' second axis, if each sample makes several rows."""
    labels: str | Sequence[str] = ()
    """The names along that axis, or the key of the stream's array that has them. Else it is numbered."""


def _label_array(key: str, labels: list[str]) -> Mapping[str, Sequence[str]]:
    return {key: labels}


@dataclass(frozen=True, eq=False)
class Stream:
    """Its message, arrays, raw arrays and tables all follow from this."""

    key: str
    """What its arrays' keys begin with."""
    slot: Many
    """How its holder has it: a Frame, a Person or a State."""
    tables: tuple[Table, ...]
    _: KW_ONLY
    complete: Callable[[Arrays, str], None] | None = None
    """Changes a block of its holder's arrays in place, given the prefix of this stream's keys there."""
    blend: Callable[[Any, Any, float, float], Any] | None = None
    """Takes the place of `between`, where blending each field by itself would not do."""
    constants: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Arrays of names that go with it."""
    label_arrays: Callable[[str, list[str]], Mapping[str, Sequence[str]]] = _label_array
    """Makes the arrays for a `Labels` field, given its name and every label that it has had."""

    @property
    def record(self) -> Record:
        return self.slot.type

    @cached_property
    def is_paired(self) -> bool:
        return isinstance(self.slot, Pair)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Its key, or its left and right one."""
        return (f"{self.key}/left", f"{self.key}/right") if self.is_paired else (self.key,)

    def between(self, a: Any, b: Any, share: float, seconds: float) -> Any:
        """Return the sample at `share` of the way from `a` to `b`, which is `seconds` later."""
        return self.record.between(a, b, share) if self.blend is None else self.blend(a, b, share, seconds)

    def samples(self, holder: object) -> tuple[Any, ...]:
        """Return the holder's sample, or None, for each of `keys`."""
        value = self.slot.value(holder)
        return value if self.is_paired else (value,)

    def held(self, samples: Sequence[Any]) -> Any:
        """Invert `samples`: return them as their holder has them."""
        return tuple(samples) if self.is_paired else samples[0]
