"""What `entry.c` is to Linux, as the bytes of a DLL, since a Windows PC has no compiler."""

import struct

_FILE_ALIGNMENT, _PAGE = 0x200, 0x1000


def entry_dll(name, address):
    """Return a PE32+ library with no imports. Its one export, `name`, jumps to `address`."""
    # The only section lies at _PAGE. It holds the export directory, its three tables, the name and the code.
    functions, names, ordinals, text, code = (_PAGE + offset for offset in (40, 44, 48, 50, 256))
    exports = struct.pack("<12x7I", text, 1, 1, 1, functions, names, ordinals)
    exports += struct.pack("<IIH", code, text, 0) + name.encode() + b"\0"
    jump = b"\x48\xb8" + struct.pack("<Q", address) + b"\xff\xe0"  # mov rax, address; jmp rax
    section = (exports.ljust(code - _PAGE, b"\0") + jump).ljust(_FILE_ALIGNMENT, b"\0")

    dos = struct.pack("<2s58xI", b"MZ", 64)
    # The machine is x86-64, and the file is an executable DLL that takes large addresses.
    coff = struct.pack("<4sHH12xHH", b"PE", 0x8664, 1, 240, 0x2022)
    optional = struct.pack("<H22xQII", 0x20B, 0x1_8000_0000, _PAGE, _FILE_ALIGNMENT)
    # It is a console program for Windows 6.0, which may be loaded at any address.
    optional += struct.pack("<H6xH6xII4xHH36x", 6, 6, 2 * _PAGE, _FILE_ALIGNMENT, 3, 0x160)
    optional += struct.pack("<III120x", 16, _PAGE, len(exports))
    # The section is code that can be read and run.
    table = struct.pack(
        "<8s4I12xI", b".text", len(section), _PAGE, len(section), _FILE_ALIGNMENT, 0x6000_0020
    )
    return (dos + coff + optional + table).ljust(_FILE_ALIGNMENT, b"\0") + section
