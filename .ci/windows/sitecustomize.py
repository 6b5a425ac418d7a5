"""Lists, in the folder $LOADED_LIBRARIES, every library that a Windows process loads or tries to load."""

import atexit
import ctypes
import os
import sys
from ctypes import wintypes
from pathlib import Path

_kernel = ctypes.WinDLL("kernel32")
_paths = set()


def _note_attempt(event, arguments):
    if event == "ctypes.dlopen":
        _paths.add(str(arguments[0]))
    elif event == "import" and arguments[1]:  # Only an extension module comes with its file.
        _paths.add(arguments[1])


@atexit.register
def _write_list():
    modules, size = (wintypes.HMODULE * 4096)(), wintypes.DWORD()
    path, this_process = ctypes.create_unicode_buffer(32768), wintypes.HANDLE(-1)
    _kernel.K32EnumProcessModules(this_process, modules, ctypes.sizeof(modules), ctypes.byref(size))
    for module in modules[: size.value // ctypes.sizeof(wintypes.HMODULE)]:
        _kernel.GetModuleFileNameW(wintypes.HMODULE(module), path, len(path))
        _paths.add(path.value)
    listing = Path(os.environ["LOADED_LIBRARIES"], f"{os.urandom(8).hex()}.txt")
    listing.write_text("\n".join(_paths), encoding="utf-8")


sys.addaudithook(_note_attempt)
