"""OpenXR's functions as plain calls that return its result codes.

pyopenxr gives the structures and the loader. Its wrappers are left alone: they raise on some success
codes and on unknown events, allocate on every call, and pass no buffers for hands.
"""

import ctypes
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import xr
from xr.library import openxr_loader_library

from xrapp.spatial.pose import Pose

HEADER = "=16x"
"""The `struct` format of the type and next pointer that start a structure. Outputs are read by the
layouts that OpenXR fixes, which is several times faster than through ctypes."""
POSE_VALID = 0b0011
"""The location flags for a valid orientation and position."""
STEREO = xr.ViewConfigurationType.PRIMARY_STEREO

_GET_ADDRESS = ctypes.cast(openxr_loader_library.xrGetInstanceProcAddr, xr.PFN_xrGetInstanceProcAddr)
_NAMES = {result.value: f"XR_{result.name}" for result in xr.Result}
_FARTHEST = 1e4
_STALE_NANOSECONDS = 250_000_000


class CallError(Exception):
    """An OpenXR function returned an error."""

    def __init__(self, function: str, result: int) -> None:
        super().__init__(f"{function} gave {_NAMES.get(result, result)}")
        self.result = result


class Api:
    """The functions of one instance, as attributes: `api.xrWaitFrame(...)`. An error raises CallError.

    `tolerant` gives a function that returns errors too.
    """

    def __init__(self, instance: Any = None) -> None:
        self.instance = instance or xr.Instance()

    def __getattr__(self, name: str) -> Callable[..., int]:
        function = self.tolerant(name)

        def checked(*arguments: Any) -> int:
            if (result := function(*arguments)) < 0:
                raise CallError(name, result)
            return result

        setattr(self, name, checked)
        return checked

    def tolerant(self, name: str) -> Callable[..., int]:
        address = xr.PFN_xrVoidFunction()
        if (result := _GET_ADDRESS(self.instance, name.encode(), address)) < 0 or not address:
            raise CallError(name, result or xr.Result.ERROR_FUNCTION_UNSUPPORTED)
        return ctypes.cast(address, getattr(xr, f"PFN_{name}"))

    def create(self, kind: Any, parent: Any, info: Any, function: str = "") -> Any:
        """Return a new handle of `kind`, which goes when its parent is destroyed."""
        handle = kind()
        getattr(self, function or f"xrCreate{kind.__name__}")(parent, info, handle)
        return handle

    def enumerate(self, function: str, kind: Any, *arguments: Any, base: Any = None) -> list[Any]:
        """Ask for the count, and then for that many of `kind`. `base` is the type that it is passed as."""
        call, count = getattr(self, function), ctypes.c_uint32()
        call(*arguments, 0, count, None)
        items = array_of(kind, [kind() for _ in range(count.value)])
        if count.value:
            call(*arguments, count.value, count, ctypes.cast(items, ctypes.POINTER(base or kind)))
        return list(items[: count.value])

    def path(self, text: str) -> int:
        path = xr.Path()
        self.xrStringToPath(self.instance, text.encode(), path)
        return path.value


def array_of(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def chain(*structures: Any) -> Any:
    """Link each structure to the next, and return the first. The caller keeps them all alive."""
    for first, second in itertools.pairwise(structures):
        ctypes.c_void_p.from_buffer(first, 8).value = ctypes.addressof(second)
    return structures[0]


def pose_from(values: Sequence[float]) -> Pose | None:
    """Return an XrPosef's seven numbers as a Pose, or None if they are not one."""
    x, y, z, w, px, py, pz = values
    if not (0.9 < math.hypot(x, y, z, w) < 1.1 and math.hypot(px, py, pz) < _FARTHEST):
        return None
    return Pose.of((px, py, pz), (x, y, z, w))


def is_stale(sampled: int, asked: int) -> bool:
    """Whether a tracker has stopped, and repeats an old sample. A runtime that keeps no time gives 0."""
    return sampled > 0 and asked - sampled > _STALE_NANOSECONDS


def posef(pose: Pose) -> Any:
    return xr.Posef(xr.Quaternionf(*pose.rotation), xr.Vector3f(*pose.position))
