"""`xrapp doctor --report`: what a bug report needs, with nothing in it that names its author."""

import getpass
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from xrapp.tracking.finding import Finding
from xrapp.tracking.registry import installed_drivers

_SUBJECT_WIDTH = 17
_SHOWN_VARIABLES = (
    *("XRAPP_CACHE", "XRAPP_BLENDER", "XR_RUNTIME_JSON", "XR_API_LAYER_PATH", "XR_ENABLE_API_LAYERS"),
    *("XDG_SESSION_TYPE", "DRI_PRIME", "__NV_PRIME_RENDER_OFFLOAD", "LIBGL_ALWAYS_SOFTWARE", "LANG"),
    *("NUMBA_DISABLE_JIT", "PYOPENGL_PLATFORM", "PYTHONUTF8"),
)
"""Only these have their values shown. Any other may hold a secret."""
_USER_VARIABLES = ("USERNAME", "USER", "LOGNAME", "SUDO_USER")
_HOST_VARIABLES = ("COMPUTERNAME", "HOSTNAME", "USERDOMAIN", "USERDNSDOMAIN")
_HOME = re.compile(
    r"""(?:[a-z]:)?[\\/]+(?:users|home|documents\ and\ settings)[\\/]+
    (?:[^\\/\n:;"]+(?=[\\/])|[^\s\\/:;"]+)  # A name may have spaces, which only a slash after it can tell.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SHARE = re.compile(r"(?<![\w\\:~>])\\{2,}[\w.$-]+(?=\\)")
_ONEDRIVE = re.compile(r"(?<=OneDrive) - [^\\/\n]+")


def line_of(finding: Finding) -> str:
    subject, verdict, text = finding
    return f"{verdict:<9}{subject + ':':<{_SUBJECT_WIDTH}} {text}"


def report_text(findings: Iterable[Finding], failure: str = "") -> str:
    """Return the report. `failure` is the traceback of whatever stopped the doctor itself."""
    sections = {
        "Findings": [line_of(each._replace(text=anonymise(each.text))) for each in findings],
        "The doctor stopped here": anonymise(failure).splitlines(),
        "System": [f"{name}: {anonymise(value)}" for name, value in _system()],
        "Environment": [f"{name}={anonymise(value)}" for name, value in _environment()],
        "Drivers": [f"{name}: {anonymise(each.value)}" for name, each in sorted(installed_drivers().items())],
        "Packages": [anonymise(each) for each in _packages()],
    }
    parts = [f"xrapp doctor, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"]
    parts += ["\n".join([f"## {title}", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(parts) + "\n"


def anonymise(text: str) -> str:
    """Replace room keys, home folders, and the names of the user and the computer."""
    if key := os.environ.get("XRAPP_KEY", "").strip():
        text = text.replace(key, "<key>")
    text = re.sub(r"(?i)xrapp-key-\w+", "<key>", text)
    homes = [home for home in _homes() if len(home.strip("\\/")) > 2]
    for home in homes:
        # An error's repr doubles backslashes, and Windows takes either slash in either case.
        spelling = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]+", home.rstrip("\\/"))))
        text = re.sub(rf"(?i){spelling}(?!\w)", "~", text)
    text = _ONEDRIVE.sub("", _SHARE.sub(r"\\\\<host>", _HOME.sub("~", text)))
    marks = dict.fromkeys(_spellings(_host_names()), "<host>")
    marks |= dict.fromkeys(
        _spellings([*_user_names(), *(re.split(r"[\\/]", h)[-1] for h in homes)]), "<user>"
    )
    # A short name counts only as a whole word, or "Ann" would be cut out of "cannot".
    names = sorted(marks, key=len, reverse=True)
    patterns = (
        re.escape(name) if len(name) > 4 else rf"(?<![a-z]){re.escape(name)}(?![a-z])" for name in names
    )
    pattern = "|".join(["<(?:user|host|key)>", *(f"({each})" for each in patterns)])
    return re.sub(pattern, lambda m: marks[names[m.lastindex - 1]] if m.lastindex else m[0], text, flags=re.I)


def _spellings(names: Iterable[str]) -> set[str]:
    """Return each name, and its words: `jane.smith` may have a folder called `Smith`."""
    whole = {name.strip() for name in names if re.search(r"[^\W\d]", name)}
    return whole | {word for name in whole for word in re.findall(r"[^\W\d_]{3,}", name)}


def _homes() -> list[str]:
    homes = [os.environ.get(name, "") for name in ("USERPROFILE", "HOME")]
    with suppress(RuntimeError):
        homes.append(str(Path.home()))
    return homes


def _user_names() -> list[str]:
    names = [os.environ.get(name, "") for name in _USER_VARIABLES]
    with suppress(OSError, KeyError, ImportError):
        names.append(getpass.getuser())
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            account = pwd.getpwuid(os.getuid())
            names += [account.pw_name, account.pw_gecos.partition(",")[0]]
    return names


def _host_names() -> list[str]:
    names = [platform.node(), *(os.environ.get(name, "") for name in _HOST_VARIABLES)]
    return [*names, os.environ.get("DISPLAY", "").rpartition(":")[0]]


def _system() -> Iterator[tuple[str, str]]:
    yield "Platform", platform.platform()
    yield "Processor", f"{platform.processor() or platform.machine()}, {os.cpu_count()} threads"
    yield "Python", " ".join(sys.version.split())
    yield "Executable", sys.executable
    yield "Installed in", str(Path(__file__).parents[2])
    yield "Encodings", f"{sys.getfilesystemencoding()} for names, {sys.stdout.encoding} for the terminal"


def _environment() -> Iterator[tuple[str, str]]:
    yield from ((name, os.environ[name]) for name in _SHOWN_VARIABLES if name in os.environ)
    yield "XRAPP_KEY", "(set)" if os.environ.get("XRAPP_KEY") else "(not set)"


def _packages() -> Iterator[str]:
    """Yield the version of each package that xrapp needs, and of those that they load natively."""
    with suppress(metadata.PackageNotFoundError):
        required = [each for each in metadata.requires("xrapp") or () if "extra ==" not in each]
        names = {re.split(r"[^\w.-]", each)[0] for each in required}
        for name in sorted(names | {"xrapp", "glcontext", "llvmlite", "pyopengl"}):
            try:
                yield f"{name} {metadata.version(name)}"
            except metadata.PackageNotFoundError:
                yield f"{name} is not installed"
