"""Puts a Python object behind the loader. Its methods named xr... are the runtime's functions."""

import atexit
import ctypes
import functools
import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import xr

import xrapp_drivers.openxr.loading

from .entry_dll import entry_dll

Result = xr.Result
_current = None


class Refusal(Exception):
    """Returns `result` to the app. With a `reason`, the app broke a rule, and that fails the test."""

    def __init__(self, result, reason=""):
        self.result, self.reason = result, reason


def require(condition, result, reason):
    if not condition:
        raise Refusal(result, reason)


def install(runtime, validate=True):
    """Make `runtime` the active one for this process. Return the file that the validation layer writes."""
    global _current
    _current = runtime
    report = manifest().with_name("validation.txt")
    report.write_text("")
    os.environ["XR_RUNTIME_JSON"] = str(manifest())
    os.environ["XR_ENABLE_API_LAYERS"] = "XR_APILAYER_LUNARG_core_validation" if validate else ""
    os.environ["XR_CORE_VALIDATION_EXPORT_TYPE"] = "text"
    os.environ["XR_CORE_VALIDATION_FILE_NAME"] = str(report)
    if sys.platform == "win32":
        # The loader ignores these variables in an elevated process, which every process under Wine is.
        names = ("XR_RUNTIME_JSON", "XR_API_LAYER_PATH")
        values = [xr.LoaderInitPropertyValueEXT(name, os.environ[name]) for name in names]
        xr.initialize_loader_khr(xr.LoaderInitInfoPropertiesEXT(property_values=values))
        xrapp_drivers.openxr.loading.is_elevated = lambda: False
    return report


@functools.cache
def manifest():
    """Build the runtime's library, which works in this process only, and return its manifest's path."""
    folder = Path(tempfile.mkdtemp(prefix="xr-runtime-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = ctypes.cast(_negotiate, ctypes.c_void_p).value
    if sys.platform == "win32":
        library = folder / "runtime.dll"
        library.write_bytes(entry_dll("xrNegotiateLoaderRuntimeInterface", address))
    else:
        library, source = folder / "runtime.so", Path(__file__).with_name("entry.c")
        subprocess.run(
            ["gcc", "-shared", "-fPIC", f"-DNEGOTIATE={address}", "-o", library, source], check=True
        )
    path = folder / "runtime.json"
    path.write_text(json.dumps({"file_format_version": "1.0.0", "runtime": {"library_path": str(library)}}))
    return path


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_char * 40))
def _negotiate(loader, request):
    """Fill in an XrNegotiateRuntimeRequest: the interface's version, the API's, and the way in."""
    answer = (1, xr.Version(1, 0, 47).number(), address_of("xrGetInstanceProcAddr"))
    struct.pack_into("=I4xQQ", request.contents, 16, *answer)
    return Result.SUCCESS


def address_of(name):
    return ctypes.cast(_callback(name), ctypes.c_void_p).value


@functools.cache
def _callback(name):
    """Handles and character buffers arrive as integers, and structures as themselves."""

    def call(*arguments):
        runtime, began = _current, time.perf_counter()
        try:
            runtime.enter(name)
            values = [each[0] if deref and each else each for each, deref in zip(arguments, is_structure)]
            return int(getattr(runtime, name)(*values) or 0)
        except Refusal as refusal:
            if refusal.reason:
                runtime.violations.append(f"{name}: {refusal.reason}")
            return int(refusal.result)
        except Exception:
            runtime.violations.append(traceback.format_exc())
            return int(Result.ERROR_RUNTIME_FAILURE)
        finally:
            runtime.seconds += time.perf_counter() - began

    kinds = [_plain(kind) for kind in getattr(xr, f"PFN_{name}")._argtypes_]
    is_structure = [
        isinstance(getattr(k, "_type_", None), type) and hasattr(k._type_, "_fields_") for k in kinds
    ]
    return ctypes.CFUNCTYPE(ctypes.c_int, *kinds)(call)


def _plain(kind):
    target = getattr(kind, "_type_", None)
    if issubclass(kind, xr.handle.HandleMixin) or target is ctypes.c_char:
        return ctypes.c_uint64
    if isinstance(target, type) and issubclass(target, xr.handle.HandleMixin | ctypes._CFuncPtr):
        return ctypes.POINTER(ctypes.c_uint64)
    return kind


def number(handle):
    return ctypes.cast(handle, ctypes.c_void_p).value or 0


def chained(structure):
    """Return the address of each structure that hangs on `structure`, by its type."""
    found, address = {}, structure._next
    while address:
        header = xr.SessionCreateInfo.from_address(address)
        found[header._type], address = address, header._next
    return found


def fill(capacity, count, first, items, kind=None, write=None):
    """Answer the two-call idiom. `first` is a pointer to numbers, or the first of the structures `kind`."""
    count[0] = len(items)
    if capacity:
        require(capacity >= len(items), Result.ERROR_SIZE_INSUFFICIENT, "the buffer is too small")
        for index, item in enumerate(items):
            if kind is None:
                first[index] = item
                continue
            each = kind.from_address(ctypes.addressof(first) + index * ctypes.sizeof(kind))
            require(
                each._type == kind()._type, Result.ERROR_VALIDATION_FAILURE, "an element has the wrong type"
            )
            write(each, item)
