"""Calling a kernel without numba's choice among its signatures."""

from collections.abc import Callable
from typing import Any

import numba


class DirectCall:
    """Calls the code that was compiled for the first call's types, which every later call must share.

    numba works out the type of every array in every named tuple at each call. For the solver's twenty
    arrays, that takes as long as solving a frame.
    """

    def __init__(self, kernel: Callable[..., None]) -> None:
        self._kernel: Any = kernel
        self.call: Callable[..., None] = kernel if numba.config.DISABLE_JIT else self._first_call

    def _first_call(self, *arguments: object) -> None:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        self.call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return DirectCall, (self._kernel,)
