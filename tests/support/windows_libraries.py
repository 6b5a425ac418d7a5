"""What a Windows library needs, read from its PE import tables."""

import re

from requirements import need_module

_DEBUG_RUNTIME = re.compile(
    r"(ucrtbased|(msvc[pr]|vcruntime|concrt|vcomp|vccorlib|mfc)\d+u?(_\d)?d(_\w+)?)\.dll"
)


def needed_libraries(path):
    """Return the lower-case names of the DLLs that it imports, at once or on first use."""
    pefile = need_module("pefile")
    with pefile.PE(str(path), fast_load=True) as library:
        tables = ("DIRECTORY_ENTRY_IMPORT", "DIRECTORY_ENTRY_DELAY_IMPORT")
        library.parse_data_directories(
            [pefile.DIRECTORY_ENTRY[f"IMAGE_{table}"] for table in tables], import_dllnames_only=True
        )
        return {entry.dll.decode().lower() for table in tables for entry in getattr(library, table, ())}


def is_debug_runtime(name):
    """Whether a DLL is one of those that come only with Visual Studio."""
    return _DEBUG_RUNTIME.fullmatch(name) is not None
