"""Set xrapp up in `.venv` beside this file, if that is still to do, then start it or test it.

python dev.py run                   the simulator
python dev.py run --OPTION...       `xrapp run --OPTION...`
python dev.py run COMMAND...        `xrapp COMMAND...`, such as doctor or --help
python dev.py test [ARGUMENT...]    the tests, or `pytest ARGUMENT...`
"""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
GL_PACKAGES = ["libegl1", "libgl1", "libegl-mesa0", "libglx-mesa0", "libgl1-mesa-dri"]


def install(extras: str) -> None:
    """Install the checkout with `extras`, unless that was done for this `pyproject.toml` and folder."""
    stamp = ENVIRONMENT / f"installed{extras}.txt"
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing xrapp and its dependencies into {ENVIRONMENT}, in a minute or two ...", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", ENVIRONMENT]):
        sys.exit("Python could not make an environment. On Debian or Ubuntu, install python3-venv.")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed, for the reason above.")
    stamp.write_text(digest)


def install_gl() -> None:
    """A Linux server or container has no OpenGL. Install Mesa's where that needs no password."""
    if sys.platform != "linux" or all(map(ctypes.util.find_library, ("GL", "EGL"))):
        return
    if os.geteuid() == 0 and shutil.which("apt-get"):
        print("Installing OpenGL ...", flush=True)
        subprocess.call(["apt-get", "update", "-qq"])
        command = ["apt-get", "install", "-qq", "--yes", "--no-install-recommends", *GL_PACKAGES]
        subprocess.call(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
    else:
        print(f"Drawing needs OpenGL. On Debian or Ubuntu: sudo apt-get install {' '.join(GL_PACKAGES)}")


def xrapp_arguments(arguments: list[str]) -> list[str]:
    """Options with no command before them are those of `xrapp run`."""
    first = arguments[0] if arguments else ""
    is_for_run = first.startswith("-") and first not in ("-h", "--help", "--version")
    return ["run", *arguments] if is_for_run else arguments


def main() -> int:
    action, *arguments = sys.argv[1:] or [""]
    if action not in ("run", "test"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("xrapp needs Python 3.11 or newer.")
    install("[test]" if action == "test" else "")
    install_gl()
    if action == "run":
        child = subprocess.Popen([PYTHON, "-m", "xrapp", *xrapp_arguments(arguments)])
    else:
        child = subprocess.Popen(
            [PYTHON, "-m", "pytest", *(arguments or ["-n", "auto", "--maxprocesses", "4"])], cwd=ROOT
        )
    while True:
        try:
            return child.wait()
        except KeyboardInterrupt:
            pass  # The child has heard it too, and is closing its recording.


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on with the installation.")
