"""An object's numbers in one record, so that a kernel can advance them all in a single call.

Between two ticks a processor loses its caches, and then a line of Python costs as much as a whole kernel.
"""

from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.snapshot import Stored
from xrapp.spatial import springs

T = TypeVar("T", bool, int, float, complex)

Variables: TypeAlias = NDArray[np.void]
"""(1,): a record with a field for each `Variable`."""
Own: TypeAlias = Any
"""That record in a kernel, where its fields are attributes."""


class Variable(Generic[T]):
    """An attribute of a `Compiled` object, which Python reads and sets as any other."""

    def __init__(self, initial: T) -> None:
        self.initial: T = initial

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: "Compiled", owner: type | None = None) -> T:
        return instance.variables[self._name].item()

    def __set__(self, instance: "Compiled", value: T) -> None:
        instance.variables[self._name] = value


class Compiled(Stored):
    _initial: ClassVar[Variables]

    def __init_subclass__(cls) -> None:
        values = {name: each.initial for name, each in vars(cls).items() if isinstance(each, Variable)}
        layout = np.dtype([(name, type(value)) for name, value in values.items()], align=True)
        cls._initial = np.array([tuple(values.values())], layout)

    def __init__(self) -> None:
        self.variables = self._initial.copy()


# For use inside kernels.
damp = kernel(springs.damp)
turn = kernel(floor.turn)
heading_of = kernel(floor.heading_of)
soft_limit = kernel(floor.soft_limit)
