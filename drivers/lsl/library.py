"""Loading liblsl so that it keeps to this computer, and tying its clock to the run's."""

import os
import re
import socket
import sys
import time
from configparser import ConfigParser
from configparser import Error as ConfigError
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError, warn
from xrapp.files import read_text
from xrapp.tracking.frame import Frame

_CONFIG_FILES = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")
"""Where liblsl looks, after the file that LSLAPICFG names."""
_LOOPBACK = {
    "ports": {"IPv6": "disable"},
    "multicast": {"ResolveScope": "machine", "ListenAddress": "127.0.0.1", "MachineAddresses": "{127.0.0.1}"},
    "lab": {"KnownPeers": "{127.0.0.1}"},
}


def load_pylsl(on_network: bool) -> Any:
    """Return the module. liblsl takes its settings once in a process, at its first use."""
    try:
        import pylsl
    except ImportError:
        raise XrappError("Lab Streaming Layer needs pylsl. Install it with `pip install pylsl`.") from None
    except RuntimeError:
        raise XrappError(
            "pylsl has no liblsl for this system. Install that with `conda install -c conda-forge liblsl`."
        ) from None
    try:
        pylsl.set_config_content(settings_text(on_network))
    except (AttributeError, NotImplementedError):
        raise XrappError("This pylsl or its liblsl is too old. Run `pip install --upgrade pylsl`.") from None
    return pylsl


def settings_text(on_network: bool) -> str:
    """Return the user's own settings, which have the lab's ports and session, less any way to the network."""
    config = ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=(";",))
    config.optionxform = str  # type: ignore[assignment, method-assign]
    config.read_dict({"log": {"level": "-2"}})  # Errors only.
    paths = (Path(each).expanduser() for each in (os.environ.get("LSLAPICFG", ""), *_CONFIG_FILES))
    if path := next(filter(Path.is_file, paths), None):
        try:
            config.read_string(read_text(path, 1 << 20), str(path))
        except ConfigError as error:
            raise XrappError(f"LSL's settings cannot be read. {error}") from None
    if not on_network:
        config.remove_section("multicast")
        config.read_dict(_LOOPBACK)
    config.write(text := StringIO())
    return text.getvalue()


def confine(outlet: Any) -> None:
    """Close an outlet to other computers.

    Whatever its settings, liblsl serves data on every interface. Only Linux can narrow a bound socket.
    """
    if sys.platform == "linux":
        ports = set(map(int, re.findall(r"<v4(?:data|service)_port>(\d+)", outlet.get_info().as_xml())))
        for entry in Path("/proc/self/fd").iterdir():
            with suppress(OSError):  # Another thread may close one meanwhile.
                if str(entry.readlink()).startswith("socket:"):
                    _bind_to_loopback(int(entry.name), ports)


def _bind_to_loopback(descriptor: int, ports: set[int]) -> None:
    if sys.platform == "linux":
        with socket.socket(fileno=os.dup(descriptor)) as copy:
            if copy.family == socket.AF_INET and copy.getsockname()[1] in ports:
                try:
                    copy.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                except OSError as error:
                    warn(f"LSL's port {copy.getsockname()[1]} stays open to the network: {error.strerror}.")


def clock_at_zero(pylsl: Any, frame: Frame) -> float:
    """Return LSL's clock at the time 0 of the run. Both count the same ticks, so they do not drift."""
    readings = [(time.perf_counter(), pylsl.local_clock(), time.perf_counter()) for _ in range(8)]
    before, clock, after = min(readings, key=lambda each: each[2] - each[0])
    return float(clock - (before + after) / 2 + frame.instant - frame.time)
